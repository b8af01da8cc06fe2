//! What the name of a column or a variable says about dates. Every guess from a name is made here.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DateName {
    /// `dt`, `ds` or `pt`, which mean the day's partition wherever they stand.
    Partition,
    /// One part of a date that is split over several columns.
    Year,
    Month,
    Day,
    /// A whole day, such as `biz_date` or `yyyymmdd`.
    Date,
    /// Any other time, such as `stat_month` or `created_ts`.
    Time,
}

const DAY_WORDS: &[&str] = &["dt", "ds", "pt", "date", "day", "yesterday", "today", "yyyymmdd", "ymd", "dd"];
const TIME_WORDS: &[&str] =
    &["year", "quarter", "month", "mon", "week", "time", "timestamp", "ts", "interval", "yyyy", "yyyymm", "ym"];
/// These words are often joined to a date's word with no `_`, as in `bizdate`.
const PREFIXES: &[&str] = &[
    "v", "p", "do", "biz", "etl", "stat", "data", "tx", "log", "event", "run", "load", "part", "report", "create",
    "order", "start", "end", "last", "cur", "date",
];
/// These prefixes name the day whose data a run handles.
const DATA_DAY_PREFIXES: &[&str] = &["", "do", "biz", "etl", "stat", "data", "tx"];

impl DateName {
    /// Tells what a name means. It goes by whole words, so `dept` and `candidate` are no dates.
    pub fn of(name: &str) -> Option<Self> {
        let name = name.to_ascii_lowercase();
        let is_among = |word: &str, known: &[&str]| {
            let is_known = |word: &str| {
                known.contains(&word) || word.strip_suffix('s').is_some_and(|one| one.len() > 2 && known.contains(&one))
            };
            is_known(word) || PREFIXES.iter().filter_map(|prefix| word.strip_prefix(prefix)).any(is_known)
        };
        let has = |known: &[&str]| name.split(|c: char| !c.is_ascii_alphabetic()).any(|word| is_among(word, known));
        match name.as_str() {
            "dt" | "ds" | "pt" => Some(Self::Partition),
            "year" | "y" | "yyyy" => Some(Self::Year),
            "month" | "m" | "mm" => Some(Self::Month),
            "day" | "d" | "dd" => Some(Self::Day),
            _ if has(DAY_WORDS) => Some(Self::Date),
            _ => has(TIME_WORDS).then_some(Self::Time),
        }
    }

    /// Returns whether the name is a date's beyond doubt. This is stricter than `of`, for where a wrong guess would
    /// hide a warning: `date_type` and `is_last_day` hold no date.
    pub fn is_plainly_a_date(name: &str) -> bool {
        let mut words = name.rsplit('_').skip_while(|word| matches!(*word, "id" | "key" | "str" | "no"));
        let is_flag = name.starts_with("is_") || name.starts_with("has_");
        !is_flag && words.next().is_some_and(|last| Self::of(last).is_some())
    }

    /// Returns whether the name is that of the hour of a day.
    pub fn is_hour(name: &str) -> bool {
        matches!(name.rsplit('_').next(), Some("hr" | "hour" | "hh" | "h"))
    }

    /// The names that are trusted to be a table's partitions with no DDL: one of the first, or all of the second.
    pub const USUAL_PARTITIONS: ([&str; 3], [&str; 3]) = (["dt", "ds", "pt"], ["year", "month", "day"]);

    /// Returns whether a variable of this name most likely stands for the data day.
    pub fn is_data_day(variable: &str) -> bool {
        let name = variable.to_ascii_lowercase().replace(['_', '-'], "");
        let name = name.trim_start_matches('v').trim_end_matches("nodash");
        let mut words = DATA_DAY_PREFIXES.iter().filter_map(|prefix| name.strip_prefix(prefix));
        words.any(|word| !matches!(word, "today" | "dd") && DAY_WORDS.contains(&word))
    }
}
