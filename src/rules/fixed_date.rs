//! Finds a partition that is picked by a fixed date, where the run's date was most likely meant.

use super::Context;
use super::wall_clock_date::{Choice, partition_choices};
use crate::lineage::Term;
use crate::model::Finding;
use crate::sql::plan::Comparison;

/// Years outside these mark "for ever" or "never".
const REAL_YEARS: std::ops::Range<i16> = 1971..2099;

pub(super) fn check(context: &Context<'_>) -> Vec<Finding> {
    // A fixed start, as in "since the launch", still takes in each new day.
    let pins_a_day = |comparison, value: &Term| {
        matches!(comparison, Comparison::Equal | Comparison::Less | Comparison::LessOrEqual)
            && value.fixed_year().is_some_and(|year| REAL_YEARS.contains(&year))
    };
    let finding = |choice: Choice<'_>| {
        let message = format!(
            "a fixed date picks the partition `{}` of {}, so every run takes the same day",
            choice.column, choice.table
        );
        choice.script.finding(
            choice.span,
            message,
            "use `${ds}`; if the date is meant, add `-- sqldag: {allow: [fixed-date]}`",
        )
    };
    partition_choices(context, pins_a_day).into_iter().filter(|choice| !choice.moves_anyway).map(finding).collect()
}
