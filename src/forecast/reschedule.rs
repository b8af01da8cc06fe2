//! Which tasks have stood failed or stuck for long enough to be started again.

use super::{Forecast, Progress};
use crate::graph::{Direction, Node};
use crate::model::TableName;

pub struct Stalled {
    pub task: Node,
    /// The task is still running. Otherwise it has failed.
    pub is_stuck: bool,
    /// Why the task must be left to a person.
    pub danger: Option<Danger>,
    /// The tasks below this one that have not started, and that its failure has marked as failed too.
    pub held_up: Vec<Node>,
}

pub enum Danger {
    CountsTwice(TableName),
    /// Nothing tells what a command, or a script that cannot be read, does when it is repeated.
    Unknown,
}

impl Forecast<'_> {
    /// A task is stuck once it has outlasted its longest run on record, and twice its usual one, by `patience`.
    pub fn stalled(&self, patience: i64, is_readable: impl Fn(usize) -> bool) -> Vec<Stalled> {
        let timing = self.timing;
        let graph = self.timing.graph;
        let tonight = &self.tonight;
        let stalled = |node: Node| {
            let task = &graph.tasks[node];
            let settings = graph.tasks[node].settings();
            let (since, is_stuck) = match tonight.progress[node] {
                Progress::Failed { since, attempts, .. } => (
                    since
                        + settings
                            .retry_delay
                            .filter(|_| Some(attempts) <= settings.retries)
                            .map_or(0, |delay| delay.0),
                    false,
                ),
                Progress::Running { start, .. } => (
                    start
                        + timing
                            .recent(node)
                            .iter()
                            .map(|run| run.duration)
                            .max()?
                            .max(2 * tonight.usual.duration[node]),
                    true,
                ),
                _ => return None,
            };
            (tonight.now >= since + patience).then(|| {
                let is_known =
                    settings.command.is_none() && task.script.as_ref().is_some_and(|(script, _)| is_readable(*script));
                let below = graph
                    .search([node], Direction::Down, |edge| {
                        edge.is_same_run() && tonight.progress[edge.to] == Progress::Waiting
                    })
                    .found;
                let danger =
                    task.unsafe_to_repeat().map(Danger::CountsTwice).or((!is_known).then_some(Danger::Unknown));
                Stalled {
                    task: node,
                    is_stuck,
                    danger,
                    held_up: if is_stuck { Vec::new() } else { below[1..].to_vec() },
                }
            })
        };
        (0..graph.tasks.len()).filter_map(stalled).collect()
    }
}
