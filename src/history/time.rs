//! Days and times as exports spell them.

use jiff::Timestamp;
use jiff::civil::{Date, DateTime, Time};
use jiff::tz::{AmbiguousOffset, TimeZone};

use super::Instant;

const MONTHS: [&str; 12] = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];

/// The earliest and the latest instant that a text can mean. They differ in the hour that a clock change repeats.
pub fn instants(text: &str, zone: &TimeZone) -> Result<(Instant, Instant), String> {
    let exact = |time: Timestamp| Ok((time.as_second(), time.as_second()));
    if let Ok(time) = text.parse() {
        return exact(time);
    }
    let whole = text.split_once('.').map_or(text, |(whole, _)| whole);
    if let (Ok(number), length @ (10 | 13 | 16)) = (whole.parse::<i64>(), whole.len()) {
        let seconds = number / 10i64.pow(length as u32 - 10);
        return Ok((seconds, seconds));
    }
    if let Ok(time) = jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(text) {
        return exact(time);
    }
    let (wall, offset) = split_offset(text);
    let wall = match wall_clock(wall)? {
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

/// A run day. One given as an instant, as Airflow's logical date is, is that instant's local day.
pub fn day(text: &str, zone: &TimeZone) -> Result<Date, String> {
    let is_instant = split_offset(text).1.is_some()
        || matches!(text.len(), 10 | 13) && text.bytes().all(|byte| byte.is_ascii_digit());
    if is_instant {
        let instant = Timestamp::from_second(instants(text, zone)?.0).map_err(|error| error.to_string())?;
        return Ok(zone.to_datetime(instant).date());
    }
    text.parse().or_else(|_| wall_clock(text).map(|(day, _)| day))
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

fn wall_clock(text: &str) -> Result<(Date, Option<Time>), String> {
    let unreadable = || format!("`{text}` is not a date or time such as 2026-03-02 00:41:07");
    let lower = text.to_lowercase();
    let words: Vec<&str> = lower.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty()).collect();
    let named_month = words.iter().find_map(|word| MONTHS.iter().position(|month| word.starts_with(month)));
    let is_known = |word: &&str| {
        ["t", "am", "pm", "st", "nd", "rd", "th"].contains(word)
            || word.chars().all(|c| "年月日时時分秒点上下午晚星期周一二三四五六天".contains(c))
            || MONTHS
                .iter()
                .chain(&["mon", "tue", "wed", "thu", "fri", "sat", "sun"])
                .any(|name| word.starts_with(name))
    };
    if !words.iter().all(is_known) {
        return Err(unreadable());
    }
    let mut fields: Vec<&str> = lower.split(|c: char| !c.is_ascii_digit()).filter(|field| !field.is_empty()).collect();
    if let Some(packed) = fields.first().copied().filter(|first| matches!(first.len(), 8 | 12 | 14)) {
        fields.splice(
            0..1,
            std::iter::once(&packed[..4]).chain((4..packed.len()).step_by(2).map(|at| &packed[at..at + 2])),
        );
    }
    match fields[..] {
        [year, month, day, time] if time.len() == 6 => {
            fields = vec![year, month, day, &time[..2], &time[2..4], &time[4..]]
        }
        // As `date` prints it, with the year last.
        [_, _, _, _, year] if named_month.is_some() && year.len() == 4 => fields.rotate_right(1),
        _ => {}
    }
    let number = |index: usize| fields.get(index).and_then(|field| field.parse::<i16>().ok()).ok_or_else(unreadable);
    let is_year = |index: usize| fields.get(index).is_some_and(|field| field.len() == 4);
    let ((year, month, day), clock) = match named_month.map(|month| month as i16 + 1) {
        Some(month) if is_year(0) => ((number(0)?, month, number(1)?), 2),
        Some(month) if is_year(1) => ((number(1)?, month, number(0)?), 2),
        None if is_year(0) => ((number(0)?, number(1)?, number(2)?), 3),
        // With dots the day always comes first; with slashes only a day above 12 tells.
        None if is_year(2)
            && (number(0)? > 12
                || number(0)? == number(1)?
                || lower.split_whitespace().next().is_some_and(|day| day.contains('.'))) =>
        {
            ((number(2)?, number(1)?, number(0)?), 3)
        }
        None if is_year(2) && number(1)? > 12 => ((number(2)?, number(0)?, number(1)?), 3),
        None if is_year(2) => return Err(format!("`{text}` is ambiguous: the day or the month may come first")),
        _ => return Err(unreadable()),
    };
    let small = |number: i16| i8::try_from(number).unwrap_or(-1);
    let day =
        Date::new(year, small(month), small(day)).map_err(|_| format!("`{text}` names a day that does not exist"))?;
    if fields.len() <= clock {
        return Ok((day, None));
    }
    let hour = match number(clock)? {
        hour @ 1..=12 if words.contains(&"pm") || lower.contains("下午") || lower.contains("晚上") => {
            hour % 12 + 12
        }
        12 if words.contains(&"am") || lower.contains("上午") => 0,
        hour => hour,
    };
    let time = Time::new(small(hour), small(number(clock + 1)?), small(number(clock + 2).unwrap_or(0)), 0);
    Ok((day, Some(time.map_err(|_| format!("`{text}` names a time that does not exist"))?)))
}
