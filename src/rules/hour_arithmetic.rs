//! Finds arithmetic on `${hour}` that goes wrong around midnight.

use super::Context;
use crate::graph::Task;
use crate::lineage::{Filter, Read};
use crate::model::Finding;
use crate::sql::plan::Comparison;

pub(super) fn check(context: &Context<'_>) -> Vec<Finding> {
    let hourly = context.sound_tasks().map(|(_, task, _)| task).filter(|task| task.cadence.is_hourly());
    hourly.flat_map(|task| task.access.reads.iter().flat_map(move |read| mistakes(task, read, &read.filter))).collect()
}

/// Returns the findings in a filter. Under an OR there are none, since another branch may see to midnight.
fn mistakes(task: &Task, read: &Read, filter: &Filter) -> Vec<Finding> {
    let atom = match filter {
        Filter::All(parts) => return parts.iter().flat_map(|part| mistakes(task, read, part)).collect(),
        Filter::Either(parts) if is_list(parts) => {
            return parts.iter().flat_map(|part| mistakes(task, read, part)).collect();
        }
        Filter::Atom(atom) if read.via.is_none() => atom,
        _ => return Vec::new(),
    };
    let hour = match (atom.comparison, atom.bound.range_over_hours()) {
        (Comparison::Equal | Comparison::GreaterOrEqual, Some((least @ ..0, _))) => least,
        (Comparison::Greater, Some((least @ ..-1, _))) => least + 1,
        (Comparison::Equal, Some((_, greatest @ 24..))) => greatest,
        _ => return Vec::new(),
    };
    let message =
        format!("around midnight this asks {} for the hour {hour}, and misses the other day's rows", read.table);
    let help = format!(
        "take both the day and the hour from date variables, such as `other_ds: {{hours: {0}}}` and `other_hour: {{hours: \
         {0}, format: \"%H\"}}`",
        if hour < 0 { hour - 1 } else { hour - 24 }
    );
    vec![Finding::new(task.place(atom.span), message, help).task(task.id)]
}

/// Returns whether the alternatives are a list of values, as `IN` makes them.
fn is_list(parts: &[Filter]) -> bool {
    parts.iter().all(|part| matches!(part, Filter::Atom(atom) if atom.bound.follows_run_day() && atom.comparison == Comparison::Equal))
}
