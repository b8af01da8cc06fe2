//! The runs and deliveries that a task waits for, from its edges.

use crate::graph::{Edge, Graph, Node, Reason, Source};
use crate::model::{Cadence, Days};

#[derive(Default)]
pub struct Waits {
    /// The tasks that come before this one in the same run.
    pub tasks: Vec<Node>,
    /// The newest delivery that the task reads of each source.
    pub sources: Vec<Delivery>,
    /// The deliveries before the newest, if the task reads several.
    pub earlier_deliveries: Vec<Runs>,
    /// The runs that the task looks up with a sensor of its own.
    pub earlier: Vec<Runs>,
    /// Whole days of an hourly task, whose sensor all their readers share.
    pub hours: Vec<Runs>,
}

/// What a source must have delivered.
pub struct Delivery {
    pub source: Node,
    /// How many of the source's periods back the delivery lies.
    pub back: u32,
    /// The hours of the run day that are read besides.
    pub ahead: u32,
    /// For an hourly reader of a nightly source: the delivery is that of the day so many hours before the reader's run.
    pub hours_back: Option<u32>,
}

/// A writer's runs that must have succeeded, or a source's deliveries, from the nearest to the farthest back.
pub struct Runs {
    pub writer: Node,
    pub days: (u32, u32),
    pub hours: Option<(u32, u32)>,
    pub ahead: u32,
    /// All earlier runs are read too. They are checked back to the reader's last success.
    pub reads_all: bool,
}

impl Waits {
    pub fn of(graph: &Graph, task: Node) -> Self {
        let mut waits = Self::default();
        for edge in graph.edges_into(task) {
            let awaited = edge.links.iter().filter(|link| link.reason != Reason::LatestComplete);
            let Some(days) = awaited.map(|link| link.days).reduce(Days::hull) else { continue };
            match graph.source(edge.from) {
                Some(source) => waits.add_source(graph, edge, source, days),
                None => waits.add_task(graph, edge, days),
            }
        }
        waits
    }

    fn add_source(&mut self, graph: &Graph, edge: &Edge, source: &Source, days: Days) {
        let writer = graph.cadence(edge.from);
        let reader = graph.cadence(edge.to);
        let (back, hours_back) = match days.hours {
            Some((hours, _)) if writer.is_hourly() => (hours, None),
            // An hour must not wait for tomorrow's delivery if there is any other that it may mean.
            Some((hours, _)) if days.farthest != Some(0) => (days.nearest, Some(hours)),
            _ => (days.nearest, None),
        };
        let is_today = back <= u32::from(reader.is_hourly()) && !(reader.is_hourly() && writer.is_hourly());
        if is_awaited(source, is_today) {
            self.sources.push(Delivery { source: edge.from, back, ahead: days.ahead, hours_back });
        }
        let runs = Runs::of(edge, days, writer);
        let reads_several = match runs.hours {
            Some((nearest, farthest)) => farthest - nearest >= if writer.is_hourly() { 1 } else { 24 },
            None => runs.days.1 > runs.days.0,
        };
        if reads_several && is_awaited(source, false) {
            self.earlier_deliveries.push(runs);
        }
    }

    fn add_task(&mut self, graph: &Graph, edge: &Edge, days: Days) {
        let writer = graph.cadence(edge.from);
        let reader = graph.cadence(edge.to);
        let runs = Runs::of(edge, days, writer);
        if !reader.is_hourly() && edge.from != edge.to && reads_all_days(graph, edge) {
            // This range starts behind the nearest day, and is empty for as long as the reader succeeds each night.
            let days = (runs.days.0 + 1, runs.days.0);
            self.earlier.push(Runs { days, ahead: 0, reads_all: true, ..runs });
        }
        if writer.grain() == reader.grain() {
            if edge.is_same_run() {
                self.tasks.push(edge.from);
            }
            let reaches_back = runs.hours.unwrap_or(runs.days).1 > 0;
            let writes = graph.due(edge.from);
            let reads = graph.due(edge.to);
            let may_rest_on_last_due_run =
                writes.skips_runs() && writes != reads && edge.links.iter().any(|link| link.carries_data());
            if reaches_back || may_rest_on_last_due_run {
                self.earlier.push(runs);
            }
        } else if writer.is_hourly() {
            self.hours.push(runs);
        } else {
            self.earlier.push(runs);
        }
    }
}

/// Returns whether the reader takes in every day of a table to which the writer adds one in each run.
fn reads_all_days(graph: &Graph, edge: &Edge) -> bool {
    let mut unbounded = edge.links.iter().filter(|link| link.days.farthest.is_none() && link.carries_data());
    unbounded.any(|link| link.table.is_some_and(|table| graph.tasks[edge.from].accumulates(table)))
}

impl Runs {
    /// Returns the runs that a read waits for. A read with no earliest run gives only its newest one, so that it does
    /// not hide the bound of another read.
    fn of(edge: &Edge, days: Days, writer: Cadence) -> Self {
        let bounded = edge.links.iter().map(|link| link.days).filter(|days| days.farthest.is_some()).reduce(Days::hull);
        let mut farthest = bounded.and_then(|days| days.farthest).unwrap_or(0).max(days.nearest);
        let mut hours = None;
        if let Some((nearest_hour, _)) = days.hours {
            let mut farthest_hour = bounded.and_then(|days| days.hours?.1).unwrap_or(0).max(nearest_hour);
            if days.farthest.is_none() {
                // The newest run of an earlier day lies farther back as the day goes on.
                let newest = if writer.is_hourly() { days.nearest * 24 } else { nearest_hour + 23 };
                farthest_hour = farthest_hour.max(newest);
                farthest = farthest.max(farthest_hour.div_ceil(24));
            }
            hours = Some((nearest_hour, farthest_hour));
        }
        Self { writer: edge.from, days: (days.nearest, farthest), hours, ahead: days.ahead, reads_all: false }
    }
}

/// Returns whether there is anything to wait for. The `ready_by` of an earlier day has always passed.
pub fn is_awaited(source: &Source, is_today: bool) -> bool {
    source
        .declared
        .as_ref()
        .is_some_and(|settings| settings.sensor.is_some() || settings.ready_by.is_some() && is_today)
}
