//! The moves on the calendar by which scripts work out one date from another.

use std::fmt::{self, Display};

use jiff::civil::DateTime;
use jiff::{SignedDuration, Span};

use super::add_days;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DateStep {
    Hours(i16),
    Days(i16),
    /// Adds months. A day that the month lacks becomes its last.
    Months(i16),
    /// Adds months as GNU `date` does, so that a month before 31 March is 3 March.
    MonthsRunningOver(i16),
    StartOfDay,
    StartOfWeek,
    StartOfMonth,
    StartOfYear,
}

impl DateStep {
    /// Returns the step of so many seconds, if they make whole hours.
    pub fn of_seconds(seconds: i64) -> Option<Self> {
        match (seconds % 86_400, seconds % 3600) {
            (0, _) => i16::try_from(seconds / 86_400).ok().map(Self::Days),
            (_, 0) => i16::try_from(seconds / 3600).ok().map(Self::Hours),
            _ => None,
        }
    }

    pub fn apply(self, time: DateTime) -> DateTime {
        let day = time.date();
        match self {
            Self::Hours(hours) => time.saturating_add(SignedDuration::from_hours(hours.into())),
            Self::Days(days) => add_days(day, days.into()).to_datetime(time.time()),
            Self::Months(months) => time.saturating_add(Span::new().months(months)),
            Self::MonthsRunningOver(months) => {
                let first = day.first_of_month().saturating_add(Span::new().months(months));
                add_days(first, i32::from(day.day()) - 1).to_datetime(time.time())
            }
            Self::StartOfDay => day.into(),
            Self::StartOfWeek => add_days(day, -i32::from(day.weekday().to_monday_zero_offset())).into(),
            Self::StartOfMonth => day.first_of_month().into(),
            Self::StartOfYear => day.first_of_year().into(),
        }
    }

    pub fn named(word: &str) -> Option<Self> {
        let (name, amount) = word.split_once(':').unwrap_or((word, "0"));
        let amount = amount.parse().ok()?;
        Some(match name {
            "hours" => Self::Hours(amount),
            "days" => Self::Days(amount),
            "months" => Self::Months(amount),
            "months_over" => Self::MonthsRunningOver(amount),
            "day" => Self::StartOfDay,
            "week" => Self::StartOfWeek,
            "month" => Self::StartOfMonth,
            "year" => Self::StartOfYear,
            _ => return None,
        })
    }
}

/// A step is spelled as the DAGs read it.
impl Display for DateStep {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Hours(hours) => write!(f, "hours:{hours}"),
            Self::Days(days) => write!(f, "days:{days}"),
            Self::Months(months) => write!(f, "months:{months}"),
            Self::MonthsRunningOver(months) => write!(f, "months_over:{months}"),
            Self::StartOfDay => f.write_str("day"),
            Self::StartOfWeek => f.write_str("week"),
            Self::StartOfMonth => f.write_str("month"),
            Self::StartOfYear => f.write_str("year"),
        }
    }
}
