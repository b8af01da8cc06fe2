//! Run days, cadences, clock times and lengths of time.

use std::fmt::{self, Display};
use std::str::FromStr;

use jiff::civil::{Date, DateTime, Weekday};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp, ToSpan};
use serde::{Deserialize, Serialize};

use super::{Due, Grain};

pub fn add_days(day: Date, days: i32) -> Date {
    day.saturating_add(SignedDuration::from_hours(i64::from(days) * 24))
}

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, schemars::JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum Cadence {
    Hourly,
    #[default]
    Daily,
    Weekly,
    Monthly,
}

impl Cadence {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Hourly => "hourly",
            Self::Daily => "daily",
            Self::Weekly => "weekly",
            Self::Monthly => "monthly",
        }
    }

    pub fn grain(self) -> Grain {
        if self.is_hourly() { Grain::Hour } else { Grain::Day }
    }

    pub fn is_hourly(self) -> bool {
        self == Self::Hourly
    }
}

/// When a project's runs start, and on which run days each cadence is due.
#[derive(Clone, Debug)]
pub struct Calendar {
    pub zone: TimeZone,
    pub start: ClockTime,
    pub weekday: Weekday,
    pub day_of_month: i8,
    /// The minute of each hour at which the hourly runs start.
    pub minute: i8,
}

impl Default for Calendar {
    fn default() -> Self {
        Self { zone: TimeZone::UTC, start: ClockTime(0), weekday: Weekday::Monday, day_of_month: 1, minute: 0 }
    }
}

impl Calendar {
    /// Returns whether a task is due on a day. For an hourly task, `day` is that of the wall clock.
    pub fn is_due(&self, due: Due<'_>, day: Date) -> bool {
        match due.cadence {
            _ if let Some(cron) = due.cron => cron.has_day(day),
            Cadence::Hourly | Cadence::Daily => true,
            Cadence::Weekly => day.weekday() == self.weekday,
            Cadence::Monthly => day.day() == self.day_of_month.min(day.days_in_month()),
        }
    }

    /// Returns whether a task is due in the run of its DAG that is scheduled on this day, or in this hour.
    pub fn is_due_at(&self, due: Due<'_>, time: DateTime) -> bool {
        let has_hour = !due.is_hourly() || due.cron.is_none_or(|cron| cron.hours.contains(&time.hour()));
        has_hour && self.is_due(due, time.date())
    }

    /// Returns whether any of a task's runs belongs to a run day.
    pub fn has_run_on(&self, due: Due<'_>, run_day: Date) -> bool {
        !due.skips_days() || !self.periods(due, run_day).is_empty()
    }

    /// Returns whether there is a day on which both are due.
    pub fn share_a_day(&self, first: Due<'_>, second: Due<'_>) -> bool {
        super::cron::every_kind_of_day().any(|day| self.is_due(first, day) && self.is_due(second, day))
    }

    /// Returns the first run day on or after `day` to which one of a task's runs belongs.
    pub fn next_due(&self, due: Due<'_>, day: Date) -> Date {
        day.series(1.day()).find(|day| self.has_run_on(due, *day)).unwrap_or(day)
    }

    /// The instant of a wall-clock time of a run day.
    pub fn instant(&self, day: Date, time: ClockTime) -> Timestamp {
        let wall = day.at(0, 0, 0, 0).saturating_add(SignedDuration::from_mins(time.0.into()));
        self.zone.to_ambiguous_timestamp(wall).compatible().unwrap_or(Timestamp::MAX)
    }

    /// When a day's run is scheduled. In an hour that the clocks repeat, Airflow takes the second pass.
    pub fn start_of(&self, day: Date) -> Timestamp {
        let wall = day.at(0, 0, 0, 0).saturating_add(SignedDuration::from_mins(self.start.0.into()));
        self.zone.to_ambiguous_timestamp(wall).later().unwrap_or(Timestamp::MAX)
    }

    /// The run day whose run started last before `time`.
    pub fn run_day(&self, time: Timestamp) -> Date {
        let day = self.zone.to_datetime(time).date();
        if time < self.start_of(day) { add_days(day, -1) } else { day }
    }

    /// The wall clock at `time`, counted from the midnight of a run day, so tomorrow's 01:00 is 25:00.
    pub fn clock(&self, day: Date, time: Timestamp) -> ClockTime {
        ClockTime(self.zone.to_datetime(time).duration_since(day.at(0, 0, 0, 0)).as_secs().div_euclid(60) as i32)
    }

    pub fn rfc3339(&self, time: Timestamp) -> String {
        time.display_with_offset(self.zone.to_offset(time)).to_string()
    }

    pub fn macros(&self, grain: Grain) -> super::DateMacros {
        super::DateMacros(if grain == Grain::Hour { ClockTime(self.minute.into()) } else { self.start })
    }

    pub fn zone_name(&self) -> &str {
        self.zone.iana_name().unwrap_or("UTC")
    }
}

/// Minutes on the wall clock since the midnight of a run day.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ClockTime(pub i32);

impl FromStr for ClockTime {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parts: Option<Vec<u8>> = text.trim().split([':', '：']).map(|part| part.parse().ok()).collect();
        match parts.as_deref() {
            Some([hour @ 0..48, minute @ 0..60] | [hour @ 0..48, minute @ 0..60, 0]) => {
                Ok(Self(i32::from(*hour) * 60 + i32::from(*minute)))
            }
            _ => Err(format!("`{text}` is not a time from \"00:00\" to \"47:59\"")),
        }
    }
}

impl Display for ClockTime {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let days_before = -self.0.div_euclid(24 * 60).min(0);
        let minutes = self.0 + days_before * 24 * 60;
        write!(f, "{:02}:{:02}", minutes / 60, minutes % 60)?;
        if days_before > 0 { write!(f, " -{days_before}d") } else { Ok(()) }
    }
}

/// A length of time in seconds, written as `90s`, `45m` or `1h 30m`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Length(pub i64);

impl Length {
    /// Returns the length from one instant to another. It agrees with their clock times, which drop the seconds.
    pub fn between(from: i64, to: i64) -> Self {
        let minutes = to.div_euclid(60) - from.div_euclid(60);
        Self(if minutes == 0 { to - from } else { minutes * 60 })
    }
}

impl FromStr for Length {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let days_are_24_hours = jiff::SpanRelativeTo::days_are_24_hours();
        match text.trim().parse::<jiff::Span>().and_then(|span| span.to_duration(days_are_24_hours)) {
            Ok(length) if !length.is_negative() => Ok(Self(length.as_secs())),
            _ => Err(format!("`{text}` is not a length of time such as 90s, 45m or 2h")),
        }
    }
}

impl Display for Length {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sign = if self.0 < 0 { "-" } else { "" };
        let minutes = (self.0.abs() + 30) / 60;
        match (minutes / 60, minutes % 60) {
            _ if self.0.abs() < 60 => write!(f, "{}s", self.0),
            (0, minutes) => write!(f, "{sign}{minutes}m"),
            (hours, 0) => write!(f, "{sign}{hours}h"),
            (hours, minutes) => write!(f, "{sign}{hours}h{minutes:02}m"),
        }
    }
}
