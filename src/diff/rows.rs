//! Finds the tables whose rows a change alters, says why, and lists the tables below them.

use std::collections::{BTreeMap, BTreeSet};

use super::tasks::TaskChanges;
use crate::graph::{Analysis, Direction, Graph, Node};
use crate::lineage::columns::{Clause, Makers, row_makers};
use crate::model::{Name, TableName, join};

/// Following a table costs a pass over the graph, and a reviewer reads only so many.
const MAX_FOLLOWED: usize = 50;

pub struct RowChange {
    pub table: TableName,
    pub reason: String,
    /// The tables that are made of this one, directly or through others. The final ones come first.
    pub readers: Vec<TableName>,
}

pub(super) fn changed(before: &Analysis, after: &Analysis, tasks: &TaskChanges) -> Vec<RowChange> {
    let mut clauses: BTreeMap<TableName, BTreeSet<Clause>> = BTreeMap::new();
    for (task, was) in tasks.changed.iter().filter_map(|(task, _)| Some((*task, tasks.predecessor[*task]?))) {
        let (Some(old), Some(new)) = (makers(before, was), makers(after, task)) else { continue };
        for table in after.graph.tasks[task].access.result_tables() {
            let (Some(then), Some(now)) = (old.get(&table), new.get(&table)) else { continue };
            let differing = then.keys().chain(now.keys()).filter(|clause| then.get(clause) != now.get(clause));
            clauses.entry(table).or_default().extend(differing);
        }
    }
    let mut reasons: BTreeMap<TableName, Vec<String>> = BTreeMap::new();
    for (table, clauses) in clauses.into_iter().filter(|(_, clauses)| !clauses.is_empty()) {
        reasons
            .entry(table)
            .or_default()
            .push(format!("a change to {}", join(clauses.iter().map(|it| it.as_str()), ", and to ")));
    }
    for (table, key) in lost_keys(before, after) {
        reasons.entry(table).or_default().push(format!("it loses its key ({})", join(key, ", ")));
    }
    let change = |(index, (table, reasons)): (usize, (TableName, Vec<String>))| {
        let readers = if index < MAX_FOLLOWED { tables_below(&after.graph, table) } else { Vec::new() };
        RowChange { table, reason: reasons.join("; "), readers }
    };
    reasons.into_iter().enumerate().map(change).collect()
}

fn makers(analysis: &Analysis, task: Node) -> Option<BTreeMap<TableName, Makers>> {
    let script = analysis.graph.tasks[task].script(&analysis.scripts).filter(|script| script.error().is_none())?;
    Some(row_makers(&analysis.scripts.bound(script)))
}

/// Each key that the SQL gave a table and no longer does, without the partition columns.
fn lost_keys(before: &Analysis, after: &Analysis) -> Vec<(TableName, Vec<Name>)> {
    // A script that cannot be read proves nothing, and has a finding of its own.
    if after
        .scripts
        .all
        .iter()
        .any(|script| script.error().is_some() && before.graph.task_node(&script.spec.id).is_some())
    {
        return Vec::new();
    }
    let mut lost = Vec::new();
    for (table, then) in &before.scripts.inferred {
        let Some(now) = after.scripts.inferred.get(table) else { continue };
        let Some(key) = then.facts.believed.keys.iter().find(|key| !now.facts.believed.has_key_among(key)) else {
            continue;
        };
        let own: Vec<Name> = key.iter().filter(|column| !then.partitions.contains(column)).copied().collect();
        lost.push((*table, if own.is_empty() { key.clone() } else { own }));
    }
    lost
}

fn tables_below(graph: &Graph, table: TableName) -> Vec<TableName> {
    let writers = graph.tables.writers(table).iter().flat_map(|(writer, _)| graph.edges_from(*writer));
    let readers = writers.filter(|edge| edge.from != edge.to && edge.tables().contains(&table)).map(|edge| edge.to);
    let carries_rows = |edge: &crate::graph::Edge| {
        graph.tasks[edge.to].check.is_none() && edge.links.iter().any(|it| it.carries_data())
    };
    let below = graph.search(readers.filter(|task| graph.tasks[*task].check.is_none()), Direction::Down, carries_rows);
    let mut tables = BTreeMap::new();
    for task in below.found {
        let feeds_others = graph.edges_from(task).any(|edge| edge.to != task && carries_rows(edge));
        tables.extend(graph.tasks[task].access.result_tables().into_iter().map(|table| (table, feeds_others)));
    }
    tables.remove(&table);
    let mut tables: Vec<(TableName, bool)> = tables.into_iter().collect();
    tables.sort_by_key(|(_, feeds_others)| *feeds_others);
    tables.into_iter().map(|(table, _)| table).collect()
}
