//! The day or the hour that a run stands for, and how far back a read reaches from it.

use std::fmt::{self, Display};

use jiff::civil::{Date, DateTime};
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::{Calendar, ClockTime, Due, Grain, add_days};

const HOUR: SignedDuration = SignedDuration::from_hours(1);

/// The day or the hour of one run. Periods sort in the order of their turns: the hours of a run day come before the
/// daily run that takes them in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Period {
    pub run_day: Date,
    pub part: Part,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Part {
    /// When the run is scheduled. Its data hour is the one before, and lies on the day before `run_day`.
    Hour(Timestamp),
    Day,
}

impl Period {
    pub fn day(run_day: Date) -> Self {
        Self { run_day, part: Part::Day }
    }

    pub fn grain(self) -> Grain {
        if self.is_hour() { Grain::Hour } else { Grain::Day }
    }

    pub fn is_hour(self) -> bool {
        self.part != Part::Day
    }
}

fn plus_hours(time: Timestamp, hours: i64) -> Timestamp {
    time.checked_add(SignedDuration::from_hours(hours)).unwrap_or(time)
}

impl Calendar {
    /// The hourly run that is scheduled within the same hour of the wall clock.
    pub fn hour_at(&self, time: Timestamp) -> Period {
        let wall = self.zone.to_datetime(time);
        let seconds = time.as_second() + i64::from(self.minute - wall.minute()) * 60 - i64::from(wall.second());
        let slot = Timestamp::from_second(seconds).unwrap_or(time);
        Period { run_day: add_days(self.zone.to_datetime(plus_hours(slot, -1)).date(), 1), part: Part::Hour(slot) }
    }

    /// The run that is scheduled in an hour of a calendar day. Of a repeated hour, the first.
    pub fn hour(&self, day: Date, hour: i8) -> Period {
        self.hour_at(self.instant(day, ClockTime(i32::from(hour) * 60)))
    }

    /// Returns the period of that grain whose run has started last.
    pub fn period_at(&self, grain: Grain, time: Timestamp) -> Period {
        match grain {
            Grain::Day => Period::day(self.run_day(time)),
            Grain::Hour => self.hour_at(time),
        }
    }

    /// Returns the period of that grain which is scheduled on a day. The hour counts only for an hourly one.
    pub fn period_on(&self, grain: Grain, day: Date, hour: i8) -> Period {
        match grain {
            Grain::Day => Period::day(day),
            Grain::Hour => self.hour(day, hour),
        }
    }

    pub fn hours_later(&self, period: Period, hours: i64) -> Period {
        self.hour_at(plus_hours(self.slot(period), hours))
    }

    /// The runs that belong to a run day: at most one, or of an hourly task at most 25.
    pub fn periods(&self, due: Due<'_>, run_day: Date) -> Vec<Period> {
        if !due.is_hourly() {
            return self.is_due(due, run_day).then(|| Period::day(run_day)).into_iter().collect();
        }
        let midnight = self.instant(add_days(run_day, -1), ClockTime(0));
        let hours = (0..27).map(|hours| self.hour_at(plus_hours(midnight, hours)));
        hours.filter(|hour| hour.run_day == run_day && self.is_due_in(due, *hour)).collect()
    }

    pub fn is_due_in(&self, due: Due<'_>, period: Period) -> bool {
        match period.part {
            Part::Hour(slot) => self.is_due_at(due, self.zone.to_datetime(slot)),
            Part::Day => self.is_due(due, period.run_day),
        }
    }

    /// Returns the nearest hourly run in which a task is due, going by `step` hours from `period`, which counts too.
    pub fn due_hour_from(&self, due: Due<'_>, mut period: Period, step: i64) -> Period {
        while !self.is_due_in(due, period) && self.hours_later(period, step) != period {
            period = self.hours_later(period, step);
        }
        period
    }

    /// Returns when the period's run is scheduled, which is its logical date in Airflow.
    pub fn slot(&self, period: Period) -> Timestamp {
        if let Part::Hour(slot) = period.part { slot } else { self.start_of(period.run_day) }
    }

    pub fn wall_clock_of_run(&self, period: Period) -> DateTime {
        self.zone.to_datetime(self.slot(period))
    }

    /// Spells the period as `--date` takes it.
    pub fn label(&self, period: Period) -> String {
        match period.part {
            Part::Day => period.run_day.to_string(),
            Part::Hour(slot) => self.zone.to_datetime(slot).strftime("%FT%H").to_string(),
        }
    }

    /// The wall clock so many hours after a run day's midnight, or after an hourly run's hour. Hours are counted from
    /// the data hour as the clock shows them, a skipped one not at all and a repeated one once, so that a running total
    /// neither loses an hour nor takes itself in.
    pub fn wall_clock(&self, period: Period, hours: i16) -> DateTime {
        let Part::Hour(slot) = period.part else {
            return period.run_day.at(0, 0, 0, 0).saturating_add(HOUR * i32::from(hours));
        };
        let data = self.zone.to_datetime(plus_hours(slot, -1));
        let steps = i32::from(hours) + 1;
        let exists =
            |wall: &DateTime| self.zone.to_timestamp(*wall).is_ok_and(|time| self.zone.to_datetime(time) == *wall);
        let start = data.date().at(data.hour(), 0, 0, 0);
        let clock = std::iter::successors(Some(start), |wall| wall.checked_add(HOUR * steps.signum()).ok());
        clock.filter(exists).nth(steps.unsigned_abs() as usize).unwrap_or(start)
    }
}

/// How many run days back the partitions of a read were written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Days {
    pub nearest: u32,
    pub farthest: Option<u32>,
    /// For an hourly reader, the same in hours. A run is read only if it lies within both.
    pub hours: Option<Hours>,
    /// For a nightly reader of an hourly table: how many hours of the run day itself it reads.
    pub ahead: u32,
    /// An hourly reader of a nightly table may not mean the run that starts in its own hour. It then waits for that run
    /// only if this makes no cycle.
    pub newest_is_doubtful: bool,
}

/// The nearest and the farthest hour back. A daily run counts from its run day's midnight.
pub type Hours = (u32, Option<u32>);

fn hull(a: Hours, b: Hours) -> Hours {
    (a.0.min(b.0), a.1.zip(b.1).map(|(a, b)| a.max(b)))
}

impl Days {
    pub const TONIGHT: Self = Self { farthest: Some(0), ..Self::ANY };
    pub const ANY: Self = Self { nearest: 0, farthest: None, hours: None, ahead: 0, newest_is_doubtful: false };

    /// Returns the range in the reader's own periods.
    pub fn periods(self) -> Hours {
        self.hours.unwrap_or((self.nearest, self.farthest))
    }

    /// Returns whether the range leaves out the reader's own run.
    pub fn is_past(self) -> bool {
        self.periods().0 > 0
    }

    /// The smallest range that holds both.
    pub fn hull(self, other: Self) -> Self {
        let (nearest, farthest) = hull((self.nearest, self.farthest), (other.nearest, other.farthest));
        let hours = self.hours.or(other.hours).map(|_| hull(self.periods(), other.periods()));
        Self {
            nearest,
            farthest,
            hours: hours.filter(|hours| *hours != (0, None) || self.hours.and(other.hours).is_some()),
            ahead: self.ahead.max(other.ahead),
            newest_is_doubtful: self.newest_is_doubtful || other.newest_is_doubtful,
        }
    }

    /// The same range, moved off the reader's own run.
    pub fn before_tonight(self) -> Self {
        let moved = |(nearest, farthest): Hours| (nearest.max(1), farthest.map(|back| back.max(1)));
        let (nearest, farthest) = moved((self.nearest, self.farthest));
        match self.hours {
            None => Self { nearest, farthest, ..Self::ANY },
            // The hour before may be yesterday's.
            Some(hours @ (0, Some(0))) => Self { farthest, hours: Some(moved(hours)), ..self },
            Some(hours) if self.newest_is_doubtful => Self { nearest, hours: Some(moved(hours)), ..self },
            Some(hours) => Self { hours: Some(moved(hours)), ..self },
        }
    }
}

impl Display for Days {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (unit, own) = if self.hours.is_some() { ("hour", "the same hour") } else { ("day", "tonight") };
        match self.periods() {
            (0, Some(0)) => f.write_str(own),
            (0, None) => write!(f, "any {unit}"),
            (1, Some(1)) => write!(f, "1 {unit} back"),
            (nearest, None) => write!(f, "{nearest} or more {unit}s back"),
            (nearest, Some(farthest)) if nearest == farthest => write!(f, "{nearest} {unit}s back"),
            (nearest, Some(farthest)) => write!(f, "{nearest} to {farthest} {unit}s back"),
        }?;
        if self.ahead > 0 { write!(f, ", up to {:02}:00 on the run day", self.ahead) } else { Ok(()) }
    }
}
