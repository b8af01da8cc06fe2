use super::Context;
use crate::model::{Finding, nearest};

/// Each suggestion compares every name, and nobody reads this many.
const MAX_SUGGESTIONS: usize = 200;

pub(super) fn check(&Context { graph, project, scripts, .. }: &Context<'_>) -> Vec<Finding> {
    if project.settings.sources.0.is_empty() {
        return Vec::new();
    }
    let doubted = scripts.doubted_tables("");
    let declared = graph.sources.iter().filter(|source| source.declared.is_some()).map(|source| source.table);
    let named = project
        .settings
        .sources
        .keys()
        .filter(|key| !crate::repo::Patterns::is_glob(key))
        .map(|key| project.table(key));
    let known: Vec<_> =
        graph.tables.written().chain(declared).chain(named).chain(scripts.catalog.view_names()).collect();
    let unknown = graph.sources.iter().filter(|source| {
        source.declared.is_none() && graph.tables.writers(source.table).is_empty() && !doubted(source.table)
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
