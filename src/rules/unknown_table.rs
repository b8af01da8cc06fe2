//! Finds tables that a task reads, and that are neither written nor declared as a source.

use super::Context;
use crate::model::{Finding, nearest};
use crate::settings::Patterns;

/// At most so many findings get a suggestion. Each compares every name, and nobody reads more.
const MAX_SUGGESTIONS: usize = 200;

pub(super) fn check(context: &Context<'_>) -> Vec<Finding> {
    let mut findings = in_other_catalog(context);
    if !context.project.settings.sources.0.is_empty() {
        let told: Vec<_> = findings.iter().map(|finding| (finding.task, finding.place.span)).collect();
        findings.extend(
            undeclared(context).into_iter().filter(|finding| !told.contains(&(finding.task, finding.place.span))),
        );
    }
    findings
}

/// Only the cluster knows whether `lake.db.t` is `db.t`. The reader waits as if it were, but its columns go unchecked.
fn in_other_catalog(&Context { graph, project, .. }: &Context<'_>) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (node, source) in (graph.tasks.len()..).zip(&graph.sources) {
        let table = source.table;
        let Some(other) = graph.possible_twin(table, project) else { continue };
        let longer = if table.len() > other.len() { table } else { other };
        let catalog = longer.split('.').next().unwrap_or_default();
        let message = format!("no task writes {table}, and it is not a declared source");
        let help = format!(
            "{} writes {other}; if that is the same table, set `default_catalog: {catalog}`, and if not, name {table} under `sources`",
            graph.name(graph.tables.writers(other)[0].0)
        );
        for edge in graph.edges_from(node) {
            let place = graph.place_of_link(edge, edge.main_link(), project);
            findings.push(Finding::new(place, &message, &help).task(graph.tasks[edge.to].id));
        }
    }
    findings
}

fn undeclared(&Context { graph, project, scripts, .. }: &Context<'_>) -> Vec<Finding> {
    let doubted = scripts.doubted_tables();
    let declared = graph.sources.iter().filter(|source| source.declared.is_some()).map(|source| source.table);
    let named = project.settings.sources.keys().filter(|key| !Patterns::is_glob(key)).map(|key| project.table(key));
    let known: Vec<_> =
        graph.tables.written().chain(declared).chain(named).chain(scripts.catalog.view_names()).collect();
    let unknown = graph.sources.iter().filter(|source| {
        let only_removes = |(task, write): &(usize, usize)| graph.tasks[*task].access.writes[*write].kind.removes();
        source.declared.is_none()
            && !source.table.is_outside_warehouse()
            && graph.tables.writers(source.table).iter().all(only_removes)
            && !doubted(source.table)
    });
    let mut findings = Vec::new();
    for (index, table) in unknown.map(|source| source.table).enumerate() {
        let candidates = known.iter().filter(|_| index < MAX_SUGGESTIONS);
        let in_other_database =
            || candidates.clone().filter(|other| other.bare() == table.bare()).min().map(|other| other.as_str());
        let near =
            nearest(&table, candidates.clone().map(|table| -> &str { table.as_str() })).or_else(in_other_database);
        let remedy = "if it is filled from outside, declare it under `sources` in sqldag.yml";
        let help = near.map_or(remedy.to_owned(), |near| format!("did you mean `{near}`? Or, {remedy}"));
        for edge in graph.source_node(table).into_iter().flat_map(|source| graph.edges_from(source)) {
            let place = graph.place_of_link(edge, edge.main_link(), project);
            findings.push(
                Finding::new(place, format!("no task writes {table}, and it is not a declared source"), &help)
                    .task(graph.tasks[edge.to].id),
            );
        }
    }
    findings
}
