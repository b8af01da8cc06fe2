//! GNU `date`.

use std::sync::LazyLock;

use regex_lite::Regex;

use super::Run;
use crate::model::DateStep;
use crate::script::holes::Holes;
use crate::script::text::{Text, WORD};
use crate::script::time::Time;

static ITEM: LazyLock<Regex> = LazyLock::new(|| {
    let items = [
        r"(?<day>\d{4}[-/]\d\d?[-/]\d\d?|\d{8,})",
        r"t?(?<clock>\d\d?:\d\d(?::\d\d)?)",
        r"(?<amount>last|next|this|[+-]*\s*\d*)[\s-]*(?<unit>year|month|fortnight|week|day|hour|minute|min|second|sec)s?(?<ago>\s+ago)?",
        r"(?<word>yesterday|tomorrow|today|now)",
        r"(?<hour>\d\d?)",
    ];
    Regex::new(&format!(r"^\s*(?:{})\s*", items.join("|"))).expect("it is constant")
});

pub fn date(run: &mut Run<'_, '_, '_>) -> Option<Text> {
    let mut operand = Text::default();
    let mut format = None;
    let mut words = run.words.iter();
    let mut is_followed = run.shell.content("TZ").is_none();
    while let Some(word) = words.next() {
        match word.after("--date=").or(word.after("-d")).or(word.is("--date").then(Text::default)) {
            Some(joined) if joined.is_empty() && !word.is("--date=") => operand = words.next()?.clone(),
            Some(joined) => operand = joined,
            None if word.is("-I") || word.is("--iso-8601") => format = Some("%F".into()),
            None if word.after("+").is_some() => format = word.after("+")?.known(),
            None => is_followed = false,
        }
    }
    let now = run.shell.reader.now();
    let holes = &mut run.shell.reader.holes;
    let format = format?;
    // Another zone moves the clock, and does not move a day that is given.
    let time = time_of(holes, &operand, now).filter(|_| {
        is_followed
            || run.words.len() <= 3
                && time_of(holes, &operand, Time::Fixed(Default::default())) == time_of(holes, &operand, now)
                && operand.after("@").is_none()
    });
    let printed = match time {
        Some(time) => holes.format(time, &format, run.location),
        None if format.contains([' ', 'T', 'c']) => return None,
        None => Text::hole(WORD, run.location),
    };
    Some(printed.and("\n"))
}

fn time_of(holes: &Holes, operand: &Text, now: Time) -> Option<Time> {
    if let Some(seconds) = operand.after("@") {
        return holes.time_of_epoch(&seconds);
    }
    let plain = |value: char| {
        if holes.digit(value).is_some() {
            '9'
        } else if value.is_ascii() {
            value.to_ascii_lowercase()
        } else {
            '?'
        }
    };
    let shape: String = operand.iter().map(|character| plain(character.value)).collect();
    let mut at = shape.len() - shape.trim_start().len();
    let mut follows_clock = false;
    let mut day = None;
    let mut clock = Text::default();
    let mut months = 0i64;
    let mut days = 0i64;
    let mut seconds = 0i64;
    while at < shape.len() {
        let item = ITEM.captures(&shape[at..])?;
        let part = |name: &str| item.name(name).map(|found| Text::from(&operand[at + found.start()..at + found.end()]));
        if let Some(unit) = item.name("unit") {
            let raw = part("amount")?.known()?.to_lowercase().replace(' ', "");
            // After a time of day, a number with a sign is a time zone.
            if follows_clock && raw.starts_with(['+', '-']) {
                return None;
            }
            let amount: i64 = match raw.trim_start_matches(['+', '-']) {
                "" | "next" => 1,
                "last" => -1,
                "this" => 0,
                digits => digits.parse::<i32>().ok()?.into(),
            };
            let is_back = raw.trim_end_matches(char::is_numeric).ends_with('-') && raw.ends_with(char::is_numeric);
            let (sum, size) = match unit.as_str() {
                "year" => (&mut months, 12),
                "month" => (&mut months, 1),
                "fortnight" => (&mut days, 14),
                "week" => (&mut days, 7),
                "day" => (&mut days, 1),
                "hour" => (&mut seconds, 3600),
                "minute" | "min" => (&mut seconds, 60),
                _ => (&mut seconds, 1),
            };
            *sum += amount * size * if is_back != item.name("ago").is_some() { -1 } else { 1 };
        }
        days += item
            .name("word")
            .map_or(0, |word| i64::from(word.as_str() == "tomorrow") - i64::from(word.as_str() == "yesterday"));
        day = part("day").filter(|day| day.len() <= 10).or(day);
        if !(item.name("day").is_none() || day.is_some()) {
            return None;
        }
        clock = part("clock").or(part("hour")).unwrap_or(clock);
        follows_clock = item.name("clock").is_some();
        at += item[0].len();
    }
    let start = match day {
        Some(day) => holes.time_of(&day.and(" ").plus(&clock))?,
        None => clock.is_empty().then_some(now)?,
    };
    start
        .then(DateStep::MonthsRunningOver(months.try_into().ok()?))
        .then(DateStep::Days(days.try_into().ok()?))
        .plus_seconds(seconds)
}
