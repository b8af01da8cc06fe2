//! Reports tasks that wait for each other, with the reads that close the loop.

use super::Context;
use crate::graph::{Edge, Graph, Reason};
use crate::model::{Finding, join};

/// A longer loop is still named in full by its chain.
const MAX_READS_SHOWN: usize = 12;

pub(super) fn check(&Context { graph, project, .. }: &Context<'_>) -> Vec<Finding> {
    let finding = |cycle: &Vec<usize>| {
        let edges: Vec<&Edge> = cycle.iter().map(|edge| &graph.edges[*edge]).collect();
        let chain = graph.names(&edges.iter().map(|edge| edge.from).chain([edges[0].from]).collect::<Vec<_>>());
        let place = |edge: &Edge| graph.place_of_link(edge, edge.main_link(), project);
        let closing = edges[edges.len() - 1];
        let message = match edges.len() {
            1 => format!("{} waits for itself", chain[0]),
            2..=4 => format!("{} wait for each other", chain[..edges.len()].join(", ")),
            length => format!("{length} tasks wait for each other, from {} on", chain[0]),
        };
        let finding =
            Finding::new(place(closing), message, remedy(graph, &edges)).task(graph.tasks[closing.to].id).chain(chain);
        [closing]
            .iter()
            .chain(&edges[..edges.len() - 1])
            .take(MAX_READS_SHOWN)
            .fold(finding, |finding, edge| finding.label(place(edge), describe(graph, edge)))
    };
    graph.cycles.iter().map(finding).collect()
}

fn describe(graph: &Graph, edge: &Edge) -> String {
    let link = edge.main_link();
    match link.table.filter(|_| link.carries_data()) {
        Some(table) => format!("reads {table}, which {} writes", graph.name(edge.from)),
        None => format!("{} waits for {}: {}", graph.name(edge.to), graph.name(edge.from), link.reason.explain()),
    }
}

fn remedy(graph: &Graph, edges: &[&Edge]) -> String {
    let by_setting = |edge: &Edge| matches!(edge.main_link().reason, Reason::DependsOn | Reason::Listed(_));
    match edges {
        _ if edges.iter().all(|edge| by_setting(edge)) => "remove one of these dependencies".into(),
        [first, second] if first.tables() == second.tables() && !by_setting(first) => format!(
            "both read and write {}; say which goes first, as with `depends_on: [{}]` on {}",
            join(first.tables(), ", "),
            graph.name(first.from),
            graph.name(first.to)
        ),
        _ if edges.iter().any(|edge| !edge.main_link().carries_data()) => {
            "`reads_previous` makes the writer wait for a reader that already waits for it; partition the table by day \
             and read yesterday's partition instead"
                .into()
        }
        _ => "if one of these reads wants yesterday's data, filter on its partition (`dt = date_sub('${ds}', 1)`) or \
              list the table under `reads_previous`; if not, split a script in two"
            .into(),
    }
}
