//! Times as programs work them out: as a function of the run, or as a fixed moment.

use jiff::civil::DateTime;

use crate::model::{DateStep, DateVariable};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Time {
    Fixed(DateTime),
    /// A function of the run. A script that asks the wall clock is taken to run on its day.
    OfRun {
        date: DateVariable,
        is_clock: bool,
    },
}

impl Time {
    pub fn then(self, step: DateStep) -> Self {
        match self {
            Self::Fixed(time) => Self::Fixed(step.apply(time)),
            Self::OfRun { date, is_clock } => Self::OfRun { date: date.then(step), is_clock },
        }
    }

    pub fn plus_seconds(self, seconds: i64) -> Option<Self> {
        match self {
            Self::Fixed(time) => time.checked_add(jiff::SignedDuration::from_secs(seconds)).ok().map(Self::Fixed),
            Self::OfRun { .. } => Some(self.then(DateStep::of_seconds(seconds)?)),
        }
    }

    pub(super) fn in_run(self, run: DateTime) -> DateTime {
        match self {
            Self::Fixed(time) => time,
            Self::OfRun { date, .. } => date.steps().fold(run, |time, step| step.apply(time)),
        }
    }

    /// Returns whether it has the minutes and seconds of the wall clock.
    pub fn is_moment(self) -> bool {
        let is_midnight = |step: DateStep| step == DateStep::StartOfDay;
        matches!(self, Self::OfRun { date, is_clock: true } if !date.steps().any(is_midnight))
    }
}

/// Returns the seconds between two times if they are the same in every run. They are where both times start from one
/// point and only add hours and days to it.
pub fn seconds_between(from: Time, to: Time) -> Option<i64> {
    match (from, to) {
        (Time::Fixed(from), Time::Fixed(to)) => Some(to.duration_since(from).as_secs()),
        (Time::OfRun { date: first, .. }, Time::OfRun { date: second, .. }) => {
            let (start, hours) = start_and_hours(first);
            let (other_start, other_hours) = start_and_hours(second);
            // Two readings of the clock are never quite the same.
            let is_steady = from.is_moment() == to.is_moment() && (!from.is_moment() || hours != other_hours);
            (start == other_start && is_steady).then_some((other_hours - hours) * 3600)
        }
        _ => None,
    }
}

/// The steps to the point from which a date only adds a fixed number of hours, and that number.
fn start_and_hours(date: DateVariable) -> (Vec<DateStep>, i64) {
    let mut start = Vec::new();
    let mut hours = 0i64;
    for step in date.steps() {
        match step {
            DateStep::Hours(more) => hours += i64::from(more),
            DateStep::Days(more) => hours += 24 * i64::from(more),
            // Whole days can be added before or after going back to midnight.
            DateStep::StartOfDay if hours % 24 == 0 && start.last() == Some(&DateStep::StartOfDay) => {}
            DateStep::StartOfDay if hours % 24 == 0 => start.push(step),
            _ => {
                start.extend([DateStep::Days((hours / 24) as i16), DateStep::Hours((hours % 24) as i16), step]);
                // These end at midnight, so going there once more changes nothing.
                if !matches!(step, DateStep::Months(_) | DateStep::MonthsRunningOver(_)) {
                    start.push(DateStep::StartOfDay);
                }
                hours = 0;
            }
        }
    }
    (start, hours)
}
