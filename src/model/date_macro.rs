//! The dates of other schedulers: `$[yyyyMMdd-1]`, `$[time(yyyy-MM-dd,-1d)]`, `${system.biz.date}` and their kin.

use std::ops::Range;

use super::{ClockTime, DateStep, DateVariable};

/// Reads macros for runs that are scheduled at one time of day, or for hourly runs, at one minute.
#[derive(Clone, Copy)]
pub struct DateMacros(pub ClockTime);

impl DateMacros {
    /// Finds the known macros in a script. `$[0]` is a JSON path, and `${yyyymmdd}` a variable like any other.
    pub fn all_in(self, text: &str) -> Vec<(Range<usize>, DateVariable)> {
        let at = |(start, _): (usize, &str)| {
            let rest = &text[start..];
            let close = if rest.starts_with("$[") { ']' } else { rest.starts_with("${system.").then_some('}')? };
            let end = start + rest[..rest.floor_char_boundary(120)].find(close)? + 1;
            Some((start..end, self.read(&text[start..end])?))
        };
        text.match_indices('$').filter_map(at).collect()
    }

    /// Reads a text that is one macro and nothing else.
    pub fn read(self, text: &str) -> Option<DateVariable> {
        match text {
            "${system.biz.date}" | "$bizdate" => self.date("yyyyMMdd", &[DateStep::Days(-1)]),
            "${system.biz.curdate}" => self.date("yyyyMMdd", &[]),
            "${system.datetime}" | "$cyctime" => self.date("yyyyMMddHHmmss", &[]),
            _ => match text.strip_prefix("$[") {
                Some(inside) => self.in_brackets(inside.strip_suffix(']')?.trim()),
                None => self.of_data_day(text.strip_prefix("${")?.strip_suffix('}')?),
            },
        }
    }

    fn in_brackets(self, inside: &str) -> Option<DateVariable> {
        let Some((function, arguments)) = inside.strip_suffix(')').and_then(|call| call.split_once('(')) else {
            let (pattern, offset) = split_offset(inside);
            return self.date(pattern, &[DateStep::of_seconds(seconds_of_days(offset)?)?]);
        };
        let (pattern, amount) = arguments.rsplit_once(',').unwrap_or((arguments, "0"));
        let pattern = pattern.trim();
        let amount = amount.trim();
        if function == "time" {
            let number: i16 = amount.trim_end_matches(char::is_alphabetic).parse().ok()?;
            let step = match amount.trim_start_matches(|c: char| !c.is_alphabetic()) {
                "d" | "D" | "" => DateStep::Days(number),
                "h" | "H" => DateStep::Hours(number),
                "w" => DateStep::Days(number.checked_mul(7)?),
                "M" => DateStep::Months(number),
                "y" | "Y" => DateStep::Months(number.checked_mul(12)?),
                _ => return None,
            };
            return self.date(pattern, &[step]);
        }
        let number: i16 =
            amount.split('*').try_fold(1i16, |product, factor| product.checked_mul(factor.trim().parse().ok()?))?;
        let month_end = [DateStep::StartOfMonth, DateStep::Months(1), DateStep::Days(-1)];
        let weeks = DateStep::Days(number.checked_mul(7)?);
        let steps = match function {
            "this_day" => vec![],
            "last_day" => vec![DateStep::Days(-1)],
            "add_months" => vec![DateStep::Months(number)],
            "month_first_day" => vec![DateStep::Months(number), DateStep::StartOfMonth],
            "month_last_day" => [&[DateStep::Months(number)], &month_end[..]].concat(),
            "week_first_day" => vec![weeks, DateStep::StartOfWeek],
            "week_last_day" => vec![weeks, DateStep::StartOfWeek, DateStep::Days(6)],
            "month_begin" => vec![DateStep::StartOfMonth, DateStep::Days(number)],
            "month_end" => [&month_end[..], &[DateStep::Days(number)]].concat(),
            "week_begin" => vec![DateStep::StartOfWeek, DateStep::Days(number)],
            "week_end" => vec![DateStep::StartOfWeek, DateStep::Days(number.checked_add(6)?)],
            _ => return None,
        };
        self.date(pattern, &steps)
    }

    /// DataWorks counts `${yyyymm-1}` from the day before the run, in the pattern's smallest unit.
    fn of_data_day(self, inside: &str) -> Option<DateVariable> {
        let (pattern, offset) = split_offset(inside);
        let number = i16::try_from(seconds_of_days(offset)? / 86_400).ok().filter(|_| pattern.starts_with("yy"))?;
        let step = if pattern.contains("dd") {
            DateStep::Days(number)
        } else if pattern.contains("mm") {
            DateStep::Months(number)
        } else {
            DateStep::Months(number.checked_mul(12)?)
        };
        self.date(pattern, &[DateStep::Days(-1), step])
    }

    /// The scheduled time, moved by `steps`, in a pattern of Java's or of DataWorks'.
    pub fn date(self, pattern: &str, steps: &[DateStep]) -> Option<DateVariable> {
        let is_dataworks = pattern.contains("hh24")
            || pattern.contains("mi")
            || !pattern.contains(['M', 'H']) && (pattern.contains("yy") || pattern.contains("dd"));
        let pattern = if is_dataworks {
            pattern.replace("mm", "MM").replace("hh24", "HH").replace("mi", "mm")
        } else {
            pattern.to_owned()
        };
        let format = strftime_of(&pattern)?.replace("%M", &format!("{:02}", self.0.0 % 60)).replace("%S", "00");
        let counts_hours = format.contains('H') || steps.iter().any(|step| matches!(step, DateStep::Hours(_)));
        let start = DateStep::Hours(if counts_hours { (self.0.0 / 60) as i16 } else { 0 });
        let date = steps.iter().fold(DateVariable::default().then(start), |date, step| date.then(*step));
        Some(date.with_format(&format)).filter(DateVariable::has_valid_format)
    }
}

/// A date pattern of Java's as strftime directives.
pub fn strftime_of(pattern: &str) -> Option<String> {
    let directive = |run: &[u8]| {
        Some(
            match str::from_utf8(run).ok()? {
                "yyyy" | "YYYY" | "y" => "%Y",
                "yy" => "%y",
                "MM" => "%m",
                "M" => "%-m",
                "dd" => "%d",
                "d" => "%-d",
                "HH" => "%H",
                "H" => "%-H",
                "mm" => "%M",
                "ss" => "%S",
                "SSS" => "000",
                "'" => "",
                "T" => "T",
                other => {
                    return (!other.contains(|c: char| c.is_ascii_alphabetic() || "%[]()".contains(c)))
                        .then(|| other.to_owned());
                }
            }
            .to_owned(),
        )
    };
    pattern.as_bytes().chunk_by(|a, b| a == b || !a.is_ascii() && !b.is_ascii()).map(directive).collect()
}

/// Takes offsets such as `-1` and `-1/24` off the end of a pattern. The `-01` of `yyyy-MM-01-1` is a day, and stays.
fn split_offset(inside: &str) -> (&str, &str) {
    let mut end = inside.len();
    while let Some(sign) = inside[..end].rfind(['+', '-']) {
        let amount = inside[sign + 1..end].trim();
        let is_day = end < inside.len() && amount.starts_with('0');
        if is_day || !amount.starts_with(|c: char| c.is_ascii_digit()) {
            break;
        }
        end = sign;
    }
    (inside[..end].trim_end(), &inside[end..])
}

/// The sum of offsets such as `-1-1/24`.
fn seconds_of_days(offsets: &str) -> Option<i64> {
    let mut seconds = 0i64;
    let mut rest = offsets;
    while let Some(sign) = rest.rfind(['+', '-']) {
        seconds = seconds.checked_add(seconds_of_offset(&rest[sign..].replace(' ', ""))?)?;
        rest = &rest[..sign];
    }
    Some(seconds)
}

/// Returns the seconds of one offset in days, such as `-7*2` or `-1/24`.
fn seconds_of_offset(offset: &str) -> Option<i64> {
    let mut seconds = 86_400i64;
    let mut divides = false;
    for part in offset.split_inclusive(['*', '/']) {
        let number: i64 = part.trim_end_matches(['*', '/']).trim().parse().ok()?;
        seconds = if divides { seconds.checked_div(number)? } else { seconds.checked_mul(number)? };
        divides = part.ends_with('/');
    }
    Some(seconds)
}
