//! Cron expressions, and when a task or a source is due.

use std::collections::BTreeMap;
use std::str::FromStr;
use std::sync::{Mutex, PoisonError};

use croner::parser::{CronParser, Seconds, Year};
use jiff::civil::Date;

use super::{Cadence, ClockTime, Name};

/// The days of each expression, by its last three fields. Working them out takes long, and thousands of tasks share a
/// few.
static DAYS: Mutex<BTreeMap<String, [[u32; 7]; 13]>> = Mutex::new(BTreeMap::new());

/// The hours and days of a five-field expression, worked out once, so that the DAGs need no parser of their own.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cron {
    pub text: Name,
    pub minute: i8,
    pub hours: Vec<i8>,
    /// For each month, with a leap year's February last, and for each weekday on which it can start: a bit for each day.
    pub days: [[u32; 7]; 13],
}

/// The DAG that has a task, and the runs of that DAG in which it is not skipped.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Due<'a> {
    pub cadence: Cadence,
    /// A cron expression takes the place of the cadence's own days.
    pub cron: Option<&'a Cron>,
}

/// The days of 28 years, which hold every kind of month: starting on each weekday, and with either kind of February.
pub(super) fn every_kind_of_day() -> impl Iterator<Item = Date> {
    jiff::civil::date(2000, 1, 1).series(jiff::Span::new().days(1)).take_while(|day| day.year() < 2028)
}

fn kind_of_month(day: Date) -> (usize, usize) {
    let month = if day.month() == 2 && day.in_leap_year() { 12 } else { day.month() as usize - 1 };
    (month, day.first_of_month().weekday().to_monday_zero_offset() as usize)
}

impl FromStr for Cron {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parser = CronParser::builder().seconds(Seconds::Disallowed).year(Year::Disallowed).sloppy_ranges(true);
        let parsed = parser.build().parse(text).map_err(|_| {
            format!("`{text}` is not a minute, an hour, a day, a month and a weekday, as in \"30 3 * * MON-FRI\"")
        })?;
        let minutes: Vec<i8> = (0..60).filter(|it| parsed.pattern.minute_match(*it as u32) == Ok(true)).collect();
        let hours: Vec<i8> = (0..24).filter(|it| parsed.pattern.hour_match(*it as u32) == Ok(true)).collect();
        let (&[minute], Some(&hour)) = (&minutes[..], hours.first()) else {
            return Err(format!("`{text}` fires more than once in an hour, and no task can run that often"));
        };
        let of_days = super::join(text.split_whitespace().skip(if text.starts_with('@') { 0 } else { 2 }), " ");
        let mut known = DAYS.lock().unwrap_or_else(PoisonError::into_inner);
        let days = *known.entry(of_days).or_insert_with(|| {
            let mut days = [[0; 7]; 13];
            for day in
                every_kind_of_day().filter(|day| parsed.is_time_matching(&day.at(hour, minute, 0, 0)) == Ok(true))
            {
                let (month, weekday) = kind_of_month(day);
                days[month][weekday] |= 1 << day.day();
            }
            days
        });
        if days == [[0; 7]; 13] {
            return Err(format!("`{text}` names no day of any year"));
        }
        Ok(Self { text: Name::from(super::join(text.split_whitespace(), " ")), minute, hours, days })
    }
}

impl Cron {
    pub fn has_day(&self, day: Date) -> bool {
        let (month, weekday) = kind_of_month(day);
        self.days[month][weekday] >> day.day() & 1 == 1
    }

    pub fn has_every_day(&self) -> bool {
        self.days.as_flattened().iter().map(|days| days.count_ones()).sum::<u32>() == 7 * (365 + 29)
    }

    /// Returns the first time of a day at which the expression fires.
    pub fn time(&self) -> ClockTime {
        ClockTime(i32::from(self.hours[0]) * 60 + i32::from(self.minute))
    }
}

impl From<Cadence> for Due<'_> {
    fn from(cadence: Cadence) -> Self {
        Self { cadence, cron: None }
    }
}

impl Due<'_> {
    pub fn is_hourly(self) -> bool {
        self.cadence.is_hourly()
    }

    pub fn skips_days(self) -> bool {
        self.cron.map_or(self.cadence > Cadence::Daily, |cron| !cron.has_every_day())
    }

    /// Returns whether some runs of the task's DAG skip it.
    pub fn skips_runs(self) -> bool {
        self.skips_days() || self.is_hourly() && self.cron.is_some_and(|cron| cron.hours.len() < 24)
    }

    /// Returns a value that is equal for two tasks if they are due alike.
    pub fn key(self) -> (Cadence, Option<Name>) {
        (self.cadence, self.cron.map(|cron| cron.text))
    }

    /// Returns the cadence or the cron expression, as the settings have it.
    pub fn as_str(self) -> &'static str {
        self.cron.map_or(self.cadence.as_str(), |cron| cron.text.as_str())
    }
}
