//! The length of the period that one run handles.
//!
//! Weekly and monthly tasks run within the daily DAG, so their grain is a day too.

use super::{DateStep, DateVariable};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Grain {
    #[default]
    Day,
    Hour,
}

impl Grain {
    pub fn hours(self) -> usize {
        match self {
            Self::Day => 24,
            Self::Hour => 1,
        }
    }

    /// Returns the step from the time of a run back to the period whose data it handles.
    pub fn step_back(self) -> DateStep {
        match self {
            Self::Day => DateStep::Days(-1),
            Self::Hour => DateStep::Hours(-1),
        }
    }

    /// Returns the date of a run's data. For a source that is delivered late, `lag_days` moves it further back.
    pub fn data_date(self, lag_days: u16, format: &str) -> DateVariable {
        let days = -(lag_days.min(9999) as i16);
        match self {
            Self::Day => DateVariable::new(days - 1, format),
            Self::Hour => DateVariable { hours: -1, ..DateVariable::new(days, format) },
        }
    }
}
