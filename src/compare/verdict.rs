//! The edges that the schedules lack, or have the wrong way round.

use std::collections::BTreeSet;

use super::order::Order;
use super::waits::Upstream;
use super::{Comparison, JobId, Schedule, Scheduler};
use crate::graph::{Edge, Link, Reason};
use crate::model::{HashMap, HashSet, Place, TableName};
use crate::settings::Project;

/// A reader that does not wait for its writer.
pub struct Gap {
    pub writer: JobId,
    pub reader: JobId,
    pub tables: Vec<TableName>,
    pub write: Place,
    pub read: Place,
    /// The writer waits for the reader.
    pub is_reversed: bool,
    /// No run holds both jobs, so only the clock orders them.
    pub is_across_flows: bool,
    /// The reader's filter takes in tonight's partition, and nothing that we cannot follow may wait for it.
    pub is_proved: bool,
    /// A wait that names the writer, but an earlier run of it.
    pub stale_wait: Option<Place>,
}

/// Returns the missing edges, in the order of their readers.
pub fn gaps(comparison: &Comparison<'_>, project: &Project) -> Vec<Gap> {
    let jobs: HashMap<usize, JobId> = comparison.job_ids().filter_map(|id| Some((comparison.node(id)?, id))).collect();
    let mut filled: HashSet<(usize, TableName)> = HashSet::default();
    for (node, id) in &jobs {
        filled.extend(comparison.graph.tasks[*node].access.result_tables().into_iter().map(|table| (id.0, table)));
    }
    let mut gaps = Vec::new();
    for reader in comparison.job_ids().filter(|id| !comparison.is_sensor(*id)) {
        let Some(node) = comparison.node(reader) else { continue };
        let mut upstream: Option<Upstream<'_>> = None;
        let mut edges: Vec<(JobId, &Edge)> =
            comparison.graph.edges_into(node).filter_map(|edge| Some((*jobs.get(&edge.from)?, edge))).collect();
        edges.sort_by_key(|(writer, _)| *writer);
        for (writer, edge) in edges {
            let is_within = writer.0 == reader.0;
            let is_manual = |id: JobId| comparison.schedules[id.0].firing.is_manual;
            if if is_within { is_settled(comparison, writer, reader) } else { is_manual(writer) || is_manual(reader) } {
                continue;
            }
            let upstream = upstream.get_or_insert_with(|| comparison.upstream_of(reader));
            // A schedule that fills a table itself does not wait for another copy of that job.
            let is_open = |table: TableName| {
                is_within || !upstream.has_wait_for(table, writer) && !filled.contains(&(reader.0, table))
            };
            let links: Vec<&Link> =
                rows_handed_on(comparison, edge).filter(|link| link.table.is_some_and(is_open)).collect();
            if !links.is_empty() && !upstream.jobs.contains(&writer) {
                gaps.extend(gap(comparison, (writer, reader), edge, &links, upstream, project));
            }
        }
    }
    gaps
}

/// Returns the links by which one job brings rows and the other takes them. No other link counts.
fn rows_handed_on<'a>(comparison: &'a Comparison<'_>, edge: &'a Edge) -> impl Iterator<Item = &'a Link> {
    let writes = &comparison.graph.tasks[edge.from].access.writes;
    edge.links.iter().filter(move |link| {
        let is_written = writes.iter().any(|write| Some(write.table) == link.table && !write.is_maintenance());
        let is_named = link.table.is_some_and(|table| !table.contains("${unknown}"));
        matches!(link.reason, Reason::NoProof | Reason::Tonight) && !link.is_soft && is_written && is_named
    })
}

/// Returns whether two jobs of one schedule need no further edge.
fn is_settled(comparison: &Comparison<'_>, writer: JobId, reader: JobId) -> bool {
    let order = &comparison.orders[reader.0];
    if order.is_before(writer.1, reader.1) || writer == reader {
        return true;
    }
    if !order.is_before(reader.1, writer.1) {
        return exclude_each_other(&comparison.schedules[reader.0], order, writer.1, reader.1);
    }
    // Two jobs that both write a table, or that feed each other, may run in either order, as long as they have one.
    let links = |from: JobId, to: JobId| {
        comparison.edge(from, to).into_iter().flat_map(|edge| rows_handed_on(comparison, edge))
    };
    let written = comparison.task(reader).map(|task| task.access.written_tables()).unwrap_or_default();
    links(writer, reader).filter_map(|link| link.table).all(|table| written.contains(&table))
        || links(reader, writer).next().is_some()
}

fn exclude_each_other(schedule: &Schedule, order: &Order, first: usize, second: usize) -> bool {
    let leads_to =
        |branch: &Vec<usize>, job: usize| branch.iter().any(|start| *start == job || order.is_before(*start, job));
    schedule.decisions.iter().any(|branches| {
        let has_only =
            |one: usize, other: usize| branches.iter().any(|branch| leads_to(branch, one) && !leads_to(branch, other));
        has_only(first, second) && has_only(second, first)
    })
}

fn gap(
    comparison: &Comparison<'_>,
    (writer, reader): (JobId, JobId),
    edge: &Edge,
    links: &[&Link],
    upstream: &Upstream<'_>,
    project: &Project,
) -> Option<Gap> {
    let graph = comparison.graph;
    let schedule = &comparison.schedules[reader.0];
    let task = &graph.tasks[edge.from];
    let write =
        task.access.writes.iter().find(|write| Some(write.table) == links[0].table && !write.is_maintenance())?;
    let tables: BTreeSet<TableName> = links.iter().filter_map(|link| link.table).collect();
    let is_within = writer.0 == reader.0;
    let has_unknown_wait = upstream.waits.iter().any(|resolved| resolved.jobs.is_empty() && resolved.tables.is_empty());
    let stale = upstream.waits.iter().find(|resolved| resolved.is_stale() && resolved.jobs.contains(&writer));
    Some(Gap {
        writer,
        reader,
        tables: tables.into_iter().collect(),
        write: task.place(write.span),
        read: graph.place_of_link(edge, links[0], project),
        is_reversed: is_within && comparison.orders[reader.0].is_before(reader.1, writer.1),
        is_across_flows: !is_within
            || schedule.scheduler == Scheduler::AzkabanJobs
                && schedule.flows[writer.1].is_disjoint(&schedule.flows[reader.1]),
        is_proved: !has_unknown_wait && links.iter().any(|link| link.reason == Reason::Tonight),
        stale_wait: stale.map(|resolved| resolved.wait.place.clone()),
    })
}
