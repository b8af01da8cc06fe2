use super::Context;
use crate::model::{Finding, HashSet, TableName, join};
use crate::resolve::columns::{Fault, Output, Use};

pub(super) fn check(context: &Context<'_>) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (node, task, script) in context.sound_tasks() {
        let columns = task.script.iter().map(|(index, _)| &context.scripts.columns[*index]);
        let joins = columns.clone().flat_map(|columns| &columns.faults).filter_map(|fault| match fault {
            Fault::IdleJoin { span, tables } => Some((
                *span,
                tables,
                "this outer join".to_owned(),
                "remove the join, unless it is meant to repeat rows",
            )),
            _ => None,
        });
        let queries = task.access.unused.iter().map(|(index, tables)| {
            let query = &script.plan.named[*index];
            (query.span, tables, format!("`{}`", query.name), "remove it, or use it")
        });
        for (span, tables, what, help) in joins.chain(queries) {
            let sources = columns.clone().flat_map(|columns| columns.outputs.iter()).flat_map(Output::all_sources);
            let used: HashSet<TableName> = sources
                .filter(|source| source.usage != Use::Repeats)
                .filter_map(|source| source.origin.table())
                .collect();
            let links = context.graph.edges_into(node).filter(|edge| edge.from != node).flat_map(|edge| &edge.links);
            let named = links.filter_map(|link| link.via.or(link.table));
            let awaited: std::collections::BTreeSet<_> =
                named.filter(|table| tables.contains(table) && !used.contains(table)).collect();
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
