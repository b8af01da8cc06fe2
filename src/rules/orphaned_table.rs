//! Finds a table that is still read after a change has removed its writer.

use super::{Base, Context};
use crate::graph::{Edge, Link, Node};
use crate::model::{Finding, TableName};

pub(super) fn check(&Context { graph, project, scripts, base, .. }: &Context<'_>) -> Vec<Finding> {
    let Some(Base { analysis: before, predecessor, .. }) = base else { return Vec::new() };
    let old = &before.graph;
    let doubted = scripts.doubted_tables();
    // A glob that was there before says nothing about this table.
    let is_declared = |table: TableName| {
        let is_new =
            |entry: &usize| before.project.settings.sources.get(&project.settings.sources.0[*entry].0).is_none();
        !project.source_keys.naming(&table).is_empty() || project.source_keys.matching(&table).iter().any(is_new)
    };
    // This finds the task that the same reader got the table from before. For a new reader, it is whatever made the
    // table.
    let maker = |table: TableName, reader: Option<Node>| {
        let fed_it = |task: Node| reader.is_none_or(|reader| old.edge(task, reader).is_some());
        let is_gone = |task: Node| !graph.tables.writers(table).iter().any(|(now, _)| predecessor[*now] == Some(task));
        let filler = old
            .tables
            .writers(table)
            .iter()
            .filter(|(task, write)| old.tasks[*task].access.writes[*write].fills && is_gone(*task))
            .max_by_key(|(task, _)| fed_it(*task));
        let view = || before.scripts.catalog.place(table).filter(|_| before.scripts.catalog.is_view(table));
        filler.map(|(task, _)| old.name(*task).to_owned()).or_else(|| Some(view()?.path().to_owned()))
    };
    let finding = |edge: &Edge| {
        let table = graph.source(edge.from)?.table;
        let link: &Link = edge.links.iter().find(|link| link.span.is_some()).unwrap_or(edge.main_link());
        let maker = old
            .source_node(table)
            .is_none()
            .then(|| maker(table, predecessor[edge.to]))?
            .filter(|_| !is_declared(table) && !doubted(table))?;
        let message = format!("{table} is still read here, and {maker} no longer makes it");
        let help = format!(
            "bring that back, or change this reader; if {table} now comes from outside, name it under `sources`"
        );
        Some(Finding::new(graph.place_of_link(edge, link, project), message, help).task(graph.tasks[edge.to].id))
    };
    graph.edges.iter().filter_map(finding).collect()
}
