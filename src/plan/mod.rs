//! The run plan: all that a scheduler must know of a night, in terms that name no scheduler.
//!
//! `waits` turns each task's edges into the runs and deliveries that it waits for. `turns` says which runs must not overlap
//! when several days run at once. `repeats` puts the runs of a rerun in order. The generated DAGs only interpret these.

mod repeats;
mod turns;
mod waits;

use crate::graph::Graph;
use crate::model::ClockTime;
pub use repeats::RepeatOrder;
pub use turns::Turns;
pub use waits::{Delivery, Runs, Waits, is_awaited};

/// For each task, the earliest deadline among it and all that wait for it. It decides who gets a slot first.
pub fn earliest_deadlines(graph: &Graph) -> Vec<Option<ClockTime>> {
    let mut earliest: Vec<Option<ClockTime>> = graph.tasks.iter().map(|task| task.settings().deadline).collect();
    for &task in graph.order.iter().rev() {
        let below = graph.edges_from(task).filter(|edge| edge.is_same_run()).filter_map(|edge| earliest[edge.to]);
        earliest[task] = below.chain(earliest[task]).min();
    }
    earliest
}
