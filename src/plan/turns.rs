//! What keeps a task's runs in order when several days are caught up at once.

use crate::graph::{Graph, Node, Staging};

pub struct Turns {
    /// The writers of the staging tables that the task reads or fills. None of them may have run for a later period.
    pub staged_by: Vec<Node>,
    /// The tasks whose previous run must have ended before this one starts.
    pub after_previous: Vec<Node>,
}

impl Turns {
    pub fn of(graph: &Graph, staging: &Staging<'_>, node: Node) -> Self {
        let task = &graph.tasks[node];
        let is_same_kind = |other: &Node| graph.cadence(*other).grain() == task.cadence.grain();
        let inputs = graph.edges_into(node).filter(|edge| staging.passes_one(edge)).map(|edge| edge.from);
        let mut turns = Self { staged_by: inputs.filter(is_same_kind).collect(), after_previous: Vec::new() };
        if staging.fills_one(node) {
            turns.staged_by.push(node);
            // The core never waits for the rest, which may be paused.
            let readers = graph.edges_from(node).filter(|edge| staging.passes_one(edge)).map(|edge| edge.to);
            let is_beside = |reader: &Node| is_same_kind(reader) && graph.tasks[*reader].in_core == task.in_core;
            turns.after_previous.extend(readers.filter(is_beside));
        }
        if staging.fills_one(node) || task.has_unknown_effects() {
            turns.after_previous.push(node);
        }
        turns
    }
}
