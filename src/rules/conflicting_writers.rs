//! Finds tasks that write the same partitions of a table in no fixed order.

use std::collections::{BTreeMap, BTreeSet};

use super::Context;
use crate::graph::{Direction, Graph, Node};
use crate::lineage::{Prover, Reach, Write, WriteKind};
use crate::model::{Finding, Span, TableName};

pub(super) fn check(context: &Context<'_>) -> Vec<Finding> {
    let graph = context.graph;
    let prover = Prover::new(&context.project.calendar, &context.graph.proofs);
    let mut findings = shared_scratch(context);
    // Two names with the same unset variable in them need not be one table.
    let is_known = |task: Node| graph.tasks[task].script(context.scripts).is_none_or(|script| script.error().is_none());
    let is_named = |table: &TableName| {
        !table.contains("${") || graph.tables.writers(*table).iter().all(|(task, _)| is_known(*task))
    };
    for table in graph.tables.written().filter(|table| graph.tables.writers(*table).len() > 1).filter(is_named) {
        let writes =
            graph.tables.writers(table).iter().map(|(task, write)| (*task, &graph.tasks[*task].access.writes[*write]));
        let mut told = BTreeSet::new();
        for group in by_static_partition(
            writes
                .filter(|(_, write)| {
                    write.kind != WriteKind::View
                        && write.kind != WriteKind::MayClear
                        && (write.fills
                            || write.kind.removes()
                            || matches!(write.kind, WriteKind::Append | WriteKind::Overwrite))
                })
                .collect(),
        ) {
            for (index, &(task, write)) in group.iter().enumerate() {
                let collides = |&&(other, theirs): &&(Node, &Write)| {
                    let reach = || prover.reach(&write.as_filter(), graph.due(task), &theirs.values, graph.due(other));
                    other != task
                        && may_erase(write, theirs)
                        && matches!(reach(), Reach::Days(days) if days.nearest == 0)
                        && context.project.calendar.share_a_day(graph.due(task), graph.due(other))
                        && !are_ordered(graph, task, other)
                };
                if let Some(&(other, theirs)) = group[..index].iter().find(collides).filter(|_| told.insert(task)) {
                    let message = format!(
                        "{} and {} may overwrite the same rows of {table}, in no fixed order",
                        graph.name(other),
                        graph.name(task)
                    );
                    let help = "give each its own static partition, or order them with `depends_on`";
                    findings.push(finding(context, (task, write.span), (other, theirs.span), message, help));
                }
            }
        }
    }
    findings
}

/// Groups the writes by their static partitions. Those in different groups cannot meet, so thousands need not be
/// compared in pairs.
fn by_static_partition(writes: Vec<(Node, &Write)>) -> Vec<Vec<(Node, &Write)>> {
    let constant = |write: &Write, column| {
        let text = write.values.iter().find(|(name, _)| *name == column)?.1.constant()?;
        // `hr = '01'` and `hr = 1` may be one partition.
        Some(text.parse::<i64>().map_or(text, |number| number.to_string()))
    };
    let columns = writes.first().into_iter().flat_map(|(_, write)| write.values.iter().map(|(column, _)| *column));
    let shared: Vec<_> =
        columns.filter(|column| writes.iter().all(|(_, write)| constant(write, *column).is_some())).collect();
    let mut groups: BTreeMap<Vec<Option<String>>, Vec<_>> = BTreeMap::new();
    for &(task, write) in &writes {
        groups.entry(shared.iter().map(|column| constant(write, *column)).collect()).or_default().push((task, write));
    }
    groups.into_values().collect()
}

fn may_erase(first: &Write, second: &Write) -> bool {
    let replaces = |write: &Write| write.kind == WriteKind::Overwrite || write.kind.removes();
    let mut pairs = first.values.iter().flat_map(|(column, value)| {
        second.values.iter().filter(move |(other, _)| other == column).map(move |(_, other)| (value, other))
    });
    let one_is_a_fixed_day = pairs.any(|(a, b)| {
        a.follows_run_day() && b.fixed_year().is_some() || b.follows_run_day() && a.fixed_year().is_some()
    });
    (replaces(first) || replaces(second)) && !(first.kind.removes() && second.kind.removes()) && !one_is_a_fixed_day
}

fn shared_scratch(context: &Context<'_>) -> Vec<Finding> {
    let graph = context.graph;
    let mut users: BTreeMap<TableName, Vec<(Node, Option<Span>)>> = BTreeMap::new();
    let mut findings = Vec::new();
    for (node, task) in graph.tasks.iter().enumerate() {
        for &(table, span) in &task.access.scratch {
            let writers = || {
                graph
                    .tables
                    .writers(table)
                    .iter()
                    .map(|(task, write)| (*task, graph.tasks[*task].access.writes[*write].span))
                    .collect()
            };
            let earlier = users.entry(table).or_insert_with(writers);
            if let Some(&other) = earlier.iter().find(|(other, _)| !are_ordered(graph, node, *other)) {
                let message = format!(
                    "{} and {} can run at once, and both use the scratch table {table}",
                    graph.name(other.0),
                    task.id
                );
                findings.push(finding(
                    context,
                    (node, Some(span)),
                    other,
                    message,
                    "give each its own name, or use a temporary view",
                ));
            }
            earlier.push((node, Some(span)));
        }
    }
    findings
}

fn are_ordered(graph: &Graph, first: Node, second: Node) -> bool {
    let (early, late) =
        if graph.tasks[first].depth < graph.tasks[second].depth { (first, second) } else { (second, first) };
    let may_lead_there = |node: Node| graph.tasks.get(node).is_some_and(|task| task.depth >= graph.tasks[early].depth);
    graph.search([late], Direction::Up, |edge| edge.is_same_run() && may_lead_there(edge.from)).reached(early)
}

fn finding(
    &Context { graph, .. }: &Context<'_>,
    this: (Node, Option<Span>),
    other: (Node, Option<Span>),
    message: String,
    help: &str,
) -> Finding {
    let place = |(task, span): (Node, Option<Span>)| graph.tasks[task].place(span);
    Finding::new(place(this), message, help)
        .task(graph.tasks[this.0].id)
        .label(place(other), format!("{} writes it here", graph.name(other.0)))
}
