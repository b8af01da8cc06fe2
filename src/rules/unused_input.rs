//! Finds joins and named queries that add a wait, and give the result nothing.

use std::collections::BTreeSet;

use super::Context;
use crate::lineage::columns::Use;
use crate::model::{Finding, HashSet, TableName, join};

pub(super) fn check(context: &Context<'_>) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (node, task, script) in context.sound_tasks() {
        let joins = script.compiled.idle_joins.iter().map(|idle| {
            (
                idle.span,
                &idle.tables,
                "this outer join".to_owned(),
                "remove the join, unless it is meant to repeat rows",
            )
        });
        let queries = task
            .access
            .unused
            .iter()
            .map(|query| (query.span, &query.tables, format!("`{}`", query.name), "remove it, or use it"));
        let mut used: Option<HashSet<TableName>> = None;
        for (span, tables, what, help) in joins.chain(queries) {
            let used = used.get_or_insert_with(|| {
                script.columns().all_sources(Use::Condition).iter().filter_map(|source| source.origin.table()).collect()
            });
            let links = context.graph.edges_into(node).filter(|edge| edge.from != node).flat_map(|edge| &edge.links);
            let awaited: BTreeSet<_> = links
                .filter_map(|link| link.via.or(link.table))
                .filter(|table| tables.contains(table) && !used.contains(table))
                .collect();
            if !awaited.is_empty() {
                findings.push(script.finding(
                    span,
                    format!("{what} adds a wait for {}, and no data", join(awaited, ", ")),
                    help,
                ));
            }
        }
    }
    findings
}
