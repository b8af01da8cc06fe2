//! Finds reads that can get no rows, because no writer fills what they ask for.

use std::collections::BTreeSet;

use super::Context;
use crate::graph::{Edge, Graph, Link, Miss, MissedRead, Reason};
use crate::model::{Finding, Name, TableName, join, nearest};
use crate::sql::ParseFindingKind;

const MAX_PARTITIONS_SHOWN: usize = 6;

pub(super) fn check(context: &Context<'_>) -> Vec<Finding> {
    let graph = context.graph;
    let doubted = context.scripts.doubted_tables();
    let misses =
        graph.misses.iter().filter(|MissedRead { table, miss, .. }| *miss == Miss::EveryWriter && !doubted(*table));
    let filtered_out = misses.map(|&MissedRead { reader: node, table, span, .. }| {
        let task = &graph.tasks[node];
        let written = written_constants(graph, table);
        let atoms = task
            .access
            .reads
            .iter()
            .filter(|read| read.span == span && read.table == table)
            .flat_map(|read| read.filter.atoms());
        let mut asked = atoms
            .filter_map(|atom| atom.bound.constant())
            .filter(|value| written.iter().all(|(_, known)| known != value));
        let near = asked.find_map(|value| nearest(&value, written.iter().map(|(_, known)| known.as_str())));
        let partitions = join(
            written.iter().take(MAX_PARTITIONS_SHOWN).map(|(column, value)| format!("{column} = '{value}'")),
            ", ",
        );
        let help = format!(
            "{}the tasks write {partitions}; if the rest comes from outside, name {table} under `sources`",
            near.map_or(String::new(), |near| format!("did you mean '{near}'? Here ")),
        );
        Finding::new(task.place(span), format!("no task writes the partitions of {table} that this reads"), help)
            .task(task.id)
    });
    let links = graph.edges.iter().flat_map(|edge| edge.links.iter().map(move |link| (edge, link)));
    let mut findings = super::syntax::parse_findings(context, &[ParseFindingKind::UnquotedDate]);
    findings.extend(filtered_out);
    findings.extend(links.filter_map(|(edge, link)| emptied_before(graph, edge, link)));
    findings
}

fn written_constants(graph: &Graph, table: TableName) -> BTreeSet<(Name, String)> {
    let writes = graph.tables.writers(table).iter().map(|(task, write)| &graph.tasks[*task].access.writes[*write]);
    writes
        .filter(|write| write.fills)
        .flat_map(|write| &write.values)
        .filter_map(|(column, value)| Some((*column, value.constant()?)))
        .collect()
}

/// Reports a reader that waits for a task which empties the table after all those that fill it.
fn emptied_before(graph: &Graph, edge: &Edge, link: &Link) -> Option<Finding> {
    let table = link.table.filter(|_| link.reason == Reason::RemovesRows)?;
    let write = |&(task, index): &(usize, usize)| (task, &graph.tasks[task].access.writes[index]);
    let writes = || graph.tables.writers(table).iter().map(write);
    let (_, removal) = writes().rfind(|(task, _)| *task == edge.from).filter(|(_, write)| write.empties_table())?;
    let fills_later = |task: usize| {
        graph
            .edge(edge.from, task)
            .is_some_and(|edge| edge.links.iter().any(|link| link.reason == Reason::ClearedFirst))
    };
    let mut fillers = writes().filter(|(_, write)| write.fills).map(|(task, _)| task).peekable();
    if fillers.peek().is_none() || fillers.any(fills_later) {
        return None;
    }
    let remover = &graph.tasks[edge.from];
    let reader = &graph.tasks[edge.to];
    let message = format!("{} empties {table} after it is filled, and before this reads it", remover.id);
    let finding = Finding::new(
        reader.place(link.span),
        message,
        format!("to read it first, give {} `depends_on: [{}]`", remover.id, reader.id),
    );
    Some(finding.task(reader.id).label(remover.place(removal.span), "it is emptied here"))
}
