//! What a task's edges become in a DAG.

use crate::graph::{Graph, Node, Source};
use crate::model::Days;

#[derive(Default)]
pub struct Waits {
    /// The tasks that come before it in the same run.
    pub tasks: Vec<Node>,
    /// Each with how many run days back its partition was delivered.
    pub sources: Vec<(Node, u32)>,
    /// Each writer with the nearest and farthest run days back whose due runs must have succeeded.
    pub earlier: Vec<(Node, u32, u32)>,
}

impl Waits {
    pub fn of(graph: &Graph, task: Node) -> Self {
        let mut waits = Self::default();
        for edge in graph.edges_into(task) {
            let days = edge.days();
            if let Some(source) = graph.source(edge.from) {
                waits.sources.extend(is_awaited(source, days.nearest).then_some((edge.from, days.nearest)));
                continue;
            }
            waits.tasks.extend(edge.is_same_run().then_some(edge.from));
            // A read with no bound must not hide the bound of another.
            let bounded =
                edge.links.iter().map(|link| link.days).filter(|days| days.farthest.is_some()).reduce(Days::hull);
            let farthest = bounded.and_then(|days| days.farthest).unwrap_or(0).max(days.nearest);
            let (writer, reader) = (graph.cadence(edge.from), graph.cadence(task));
            let may_rest_on_last_due_run =
                writer.skips_days() && writer != reader && edge.links.iter().any(|link| link.carries_data());
            waits.earlier.extend((farthest > 0 || may_rest_on_last_due_run).then_some((
                edge.from,
                days.nearest,
                farthest,
            )));
        }
        waits
    }
}

/// The `ready_by` of an earlier day has always passed.
pub fn is_awaited(source: &Source, days_back: u32) -> bool {
    source
        .declared
        .as_ref()
        .is_some_and(|settings| settings.sensor.is_some() || settings.ready_by.is_some() && days_back == 0)
}
