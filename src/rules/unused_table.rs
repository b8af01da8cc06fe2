//! Finds tables that are written and that nothing reads.

use super::Context;
use crate::lineage::{Read, Write};
use crate::model::{Finding, HashSet, TableName};

pub(super) fn check(context: &Context<'_>) -> Vec<Finding> {
    let graph = context.graph;
    let doubted = context.scripts.doubted_tables();
    let mut findings = Vec::new();
    for (node, task, script) in context.sound_tasks().filter(|(_, task, _)| !task.in_core) {
        let links = graph
            .edges_from(node)
            .filter(|edge| edge.to != node && graph.tasks[edge.to].check.is_none())
            .flat_map(|edge| &edge.links);
        let mut read: HashSet<TableName> =
            links.filter(|link| link.carries_data()).filter_map(|link| link.table).collect();
        // A step on the way to another of the script's own tables is in use.
        let feeds_another = |read: &&Read| {
            task.access.writes.iter().any(|write| write.statement == read.statement && write.table != read.table)
        };
        read.extend(task.access.reads.iter().filter(feeds_another).map(|read| read.table));
        let is_dated = |write: &Write| write.shape.is_some() && graph.edges_from(node).next().is_some();
        let unread =
            task.access.results().filter(|write| !is_dated(write) && !doubted(write.table) && read.insert(write.table));
        let help = "retire it; if people or other tools read it, add `-- sqldag: {allow: [unused-table]}`";
        findings.extend(unread.map(|write| script.finding(write.span, format!("no task reads {}", write.table), help)));
    }
    findings
}
