//! Days and times as exports spell them.

use std::sync::{LazyLock, OnceLock};

use jiff::Timestamp;
use jiff::civil::{Date, DateTime, Time};
use jiff::fmt::strtime::BrokenDownTime;
use jiff::tz::{AmbiguousOffset, TimeZone};
use regex_lite::Regex;

use super::Instant;
use crate::model::join;

const DAYS: [&str; 14] = [
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%Y.%m.%d",
    "%Y%m%d",
    "%Y年%m月%d日",
    "%Y 年 %m 月 %d 日",
    "%d.%m.%Y",
    "%d-%b-%Y",
    "%d %b %Y",
    "%d %B %Y",
    "%b %d %Y",
    "%B %d %Y",
    "%Y-%b-%d",
    "%b %d %H:%M:%S %Y",
];
const DAY_FIRST: [&str; 2] = ["%d/%m/%Y", "%d-%m-%Y"];
const MONTH_FIRST: [&str; 2] = ["%m/%d/%Y", "%m-%d-%Y"];
const TIMES: [&str; 16] = [
    "%H:%M:%S%.f",
    "%H:%M",
    "%H:%M:%S %f",
    "%I:%M:%S%.f %p",
    "%I:%M %p",
    "%p %I:%M:%S",
    "%p %I:%M",
    "%H",
    "%H%M",
    "%H%M%S",
    "%H.%M.%S%.f",
    "%H-%M-%S",
    "%H时%M分%S秒",
    "%H时%M分",
    "%H点%M分",
    "%p %I点%M分",
];

/// Whether a file writes the day or the month first, as far as any of its dates can tell.
pub struct DayOrder<'a> {
    text: &'a str,
    is_day_first: OnceLock<Option<bool>>,
}

impl<'a> DayOrder<'a> {
    pub fn of(text: &'a str) -> Self {
        Self { text, is_day_first: OnceLock::new() }
    }

    fn is_day_first(&self) -> Option<bool> {
        *self.is_day_first.get_or_init(|| {
            let mut words =
                self.text.split(|c: char| !c.is_ascii_digit() && c != '/' && c != '-').filter(|word| word.len() >= 8);
            let only = |word: &str, these, those| parse(word, these).is_some() && parse(word, those).is_none();
            let day_first = words.clone().any(|word| only(word, &DAY_FIRST, &MONTH_FIRST));
            (day_first != words.any(|word| only(word, &MONTH_FIRST, &DAY_FIRST))).then_some(day_first)
        })
    }
}

/// The earliest and the latest instant that a text can mean. They differ in the hour that a clock change repeats.
pub fn instants(text: &str, zone: &TimeZone, order: &DayOrder<'_>) -> Result<(Instant, Instant), String> {
    let exact = |time: Timestamp| Ok((time.as_second(), time.as_second()));
    if let Ok(time) = text.parse() {
        return exact(time);
    }
    let whole = text.split_once('.').map_or(text, |(whole, _)| whole);
    if let Some(number) = whole.parse::<i64>().ok().filter(|_| is_epoch(text)) {
        let seconds = number / 10i64.pow(whole.len() as u32 - 10);
        return Ok((seconds, seconds));
    }
    if let Ok(time) = jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(text) {
        return exact(time);
    }
    let (wall, offset) = split_offset(text);
    let wall = match wall_clock(wall, order)? {
        (day, Some(time)) => DateTime::from_parts(day, time),
        (_, None) => return Err(format!("`{text}` has no time of day")),
    };
    let out_of_range = |_| format!("`{text}` is out of range");
    if let Some(offset) = offset {
        // `GMT+8` has an hour of one digit.
        let is_short = offset.split(':').next().is_some_and(|hours| hours.len() == 2);
        let offset = if is_short { format!("{}0{}", &offset[..1], &offset[1..]) } else { offset.to_owned() };
        return exact(format!("{wall}{offset}").parse().map_err(out_of_range)?);
    }
    let time = zone.to_ambiguous_timestamp(wall);
    if matches!(time.offset(), AmbiguousOffset::Gap { .. }) {
        return Err(format!(
            "`{text}` never happened in {}: the clocks skipped it",
            zone.iana_name().unwrap_or("this zone")
        ));
    }
    Ok((time.earlier().map_err(out_of_range)?.as_second(), time.later().map_err(out_of_range)?.as_second()))
}

/// A run day, with the time of day if it has one. One given as an instant, as Airflow's logical date is, is that instant's local day.
pub fn day(text: &str, zone: &TimeZone, order: &DayOrder<'_>) -> Result<(Date, Option<Time>), String> {
    let is_instant = split_offset(text).1.is_some() || is_epoch(text);
    if is_instant {
        let instant = Timestamp::from_second(instants(text, zone, order)?.0).map_err(|error| error.to_string())?;
        return Ok((zone.to_datetime(instant).date(), Some(zone.to_datetime(instant).time())));
    }
    match text.parse::<DateTime>() {
        Ok(time) => Ok((time.date(), (text.len() > "2026-03-02".len()).then(|| time.time()))),
        Err(_) => wall_clock(text, order),
    }
}

fn split_offset(text: &str) -> (&str, Option<&str>) {
    if let Some(wall) = ["Z", "z", "UTC", "GMT"].iter().find_map(|name| text.strip_suffix(name)) {
        return (wall, Some("Z"));
    }
    let clock = text.find(':').unwrap_or(text.len());
    text[clock..].find(['+', '-']).map_or((text, None), |sign| {
        (text[..clock + sign].trim_end_matches(['U', 'T', 'C', 'G', 'M']), Some(&text[clock + sign..]))
    })
}

fn is_epoch(text: &str) -> bool {
    let whole = text.split_once('.').map_or(text, |(whole, _)| whole);
    // Ten digits that start with 20 are a day and an hour, or else seconds up to a time after 2033.
    matches!(whole.len(), 10 | 13 | 16) && whole.bytes().all(|byte| byte.is_ascii_digit()) && !whole.starts_with("20")
}

/// Returns the text without the words that add nothing, and with those for the halves of a day in English.
fn plain(text: &str) -> String {
    static NOISE: LazyLock<Regex> = LazyLock::new(|| {
        let weekday = r"\b(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\b|(?:星期|周)[一二三四五六日天]";
        Regex::new(&format!(r"(?i){weekday}|,|(\d)(?:st|nd|rd|th)\b")).expect("it is constant")
    });
    let text = NOISE.replace_all(text, "$1 ").replace("上午", "AM").replace("下午", "PM").replace("晚上", "PM");
    join(text.replace('：', ":").split_whitespace(), " ")
}

fn parse(text: &str, days: &[&str]) -> Option<(Date, Option<Time>)> {
    let time = |rest: &str| TIMES.iter().find_map(|format| Time::strptime(format, rest).ok());
    let with = |format: &&str| {
        let (parsed, length) = BrokenDownTime::parse_prefix(format, text).ok()?;
        let day = parsed.to_date().ok().filter(|day| day.year() >= 1000)?;
        match text[length..].trim_start_matches([' ', 'T', 't', '_', '-']) {
            "" => Some((day, parsed.to_time().ok())),
            rest => Some((day, Some(time(rest)?))),
        }
    };
    days.iter().find_map(with)
}

fn wall_clock(raw: &str, order: &DayOrder<'_>) -> Result<(Date, Option<Time>), String> {
    if let Some(time) = raw.contains(':').then(|| raw.parse::<DateTime>().ok()).flatten() {
        return Ok((time.date(), Some(time.time())));
    }
    let text = plain(raw);
    match (parse(&text, &DAY_FIRST), parse(&text, &MONTH_FIRST)) {
        (Some(day_first), Some(month_first)) if day_first != month_first => match order.is_day_first() {
            Some(is_day_first) => Ok(if is_day_first { day_first } else { month_first }),
            None => Err(format!("`{raw}` is ambiguous: the day or the month may come first, and no other row tells")),
        },
        (day_first, month_first) => day_first
            .or(month_first)
            .or_else(|| parse(&text, &DAYS))
            .ok_or_else(|| format!("`{raw}` is not a date or time that exists, such as 2026-03-02 00:41:07")),
    }
}
