//! Finds core tasks that wait for an unreliable source, and says whether they need it.

use rayon::prelude::*;

use super::Context;
use crate::graph::{Direction, Need, Node, Search, Split};
use crate::model::{Finding, Verdict, join};

const CURES: &str = "read its partition of the day before, or move that part of the report to a task that is not core";

pub(super) fn check(context: &Context<'_>) -> Vec<Finding> {
    let graph = context.graph;
    let of_source = |source: Node| {
        let exposed = graph.search([source], Direction::Down, |edge| edge.is_same_run());
        let core = exposed.found[1..].iter().filter(|task| graph.tasks[**task].is_marked_core());
        core.map(|task| finding(context, *task, source, &exposed)).collect::<Vec<_>>()
    };
    (0..graph.node_count())
        .into_par_iter()
        .filter(|node| graph.source(*node).is_some_and(|source| source.is_unreliable()))
        .flat_map_iter(of_source)
        .collect()
}

fn finding(context: &Context<'_>, task: Node, source: Node, exposed: &Search) -> Finding {
    let Context { graph, project, scripts, .. } = *context;
    let mut chain = exposed.path_to(task);
    let (verdict, outcome, help) = match graph.need(task, source, exposed, scripts) {
        Need::Needed { chain: needed, path } => {
            if needed.windows(2).all(|pair| graph.edge(pair[0], pair[1]).is_some()) {
                chain = needed;
            }
            (Verdict::Needed, "and needs it", format!("it uses {}; {CURES}", path.join(" → ")))
        }
        Need::Avoidable { splits, assumes_unique_key } => {
            let caveat = if assumes_unique_key {
                "; this assumes that the join key is unique, so that the join repeats no rows"
            } else {
                ""
            };
            (
                Verdict::Avoidable,
                "but uses nothing from it",
                join(splits.iter().map(|split| advice(context, split)), "; ") + caveat,
            )
        }
        Need::Unknown { schemas, opaque } => {
            let doubt = match opaque {
                Some(opaque) => format!("no SQL shows how {} uses its inputs", graph.name(opaque)),
                None if schemas.is_empty() => {
                    "name the table of each column on this chain to settle whether it is needed".into()
                }
                None => {
                    format!("a CREATE TABLE for {} in ddl/ would settle whether it is needed", join(schemas, " and "))
                }
            };
            (Verdict::Unknown, "and may need it", format!("{doubt}; if it is needed, {CURES}"))
        }
    };
    let read =
        |pair: &[Node]| graph.edge(pair[0], pair[1]).map(|edge| graph.place_of_link(edge, edge.main_link(), project));
    let place = read(&chain[chain.len() - 2..])
        .unwrap_or_else(|| graph.tasks[task].place_or(&graph.tasks[task].settings().places.core));
    let message =
        format!("core task {} waits for the unreliable source {}, {outcome}", graph.name(task), graph.name(source));
    let finding = Finding::new(place, message, help)
        .task(graph.tasks[task].id)
        .chain(graph.names(&chain))
        .about(graph.name(source));
    Finding {
        verdict: Some(verdict),
        ..read(&chain).into_iter().fold(finding, |finding, entry| finding.label(entry, "the source enters here"))
    }
}

fn advice(&Context { graph, scripts, .. }: &Context<'_>, split: &Split) -> String {
    if split.tables.is_empty() {
        return format!("remove the read in {} that leads to it", graph.name(split.task));
    }
    let of_table = |(table, columns): &(_, Vec<_>)| {
        let impact = graph.column_impact(&columns.iter().map(|column| (*table, *column)).collect::<Vec<_>>(), scripts);
        let users = join(
            impact
                .tasks
                .iter()
                .filter(|(task, cause)| cause.is_none() && **task != split.task)
                .map(|(task, _)| graph.name(*task)),
            ", ",
        );
        let users = if users.is_empty() { "no task reads them".into() } else { format!("still needed by {users}") };
        format!("split {table}: move {} to a table of their own ({users})", join(columns, ", "))
    };
    join(split.tables.iter().map(of_table), "; ")
}
