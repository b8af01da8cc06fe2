//! Which unwritten tables come from outside, and which are more likely a typo.

use std::collections::{BTreeMap, BTreeSet};

use crate::graph::{Analysis, Graph};
use crate::model::{TableName, join, nearest};
use crate::report::json_line as quoted;

/// The database in which most of the short names that meet nothing would meet another script's.
pub fn default_database(Analysis { graph, .. }: &Analysis) -> Option<&'static str> {
    let written: BTreeSet<TableName> = graph.tables.written().collect();
    let mut votes: BTreeMap<&str, usize> = BTreeMap::new();
    for source in graph.sources.iter().map(|source| source.table).filter(|table| !written.contains(table)) {
        // A task that copies one to the other shows that they are two.
        let is_copy = |table: TableName| {
            graph
                .tables
                .writers(table)
                .iter()
                .any(|(task, _)| graph.tasks[*task].access.read_tables().contains(&source))
        };
        for pair in written
            .iter()
            .filter(|table| table.bare() == source.bare() && !is_copy(**table))
            .filter(|table| !table.is_outside_warehouse() && !source.is_outside_warehouse())
            .map(|table| [source.database(), table.database()])
        {
            if let [Some("default"), Some(other)] | [Some(other), Some("default")] = pair {
                *votes.entry(other).or_default() += 1;
            }
        }
    }
    let all: usize = votes.values().sum();
    votes.into_iter().find(|(_, count)| count * 2 > all).map(|(database, _)| database)
}

/// Returns the written table that a source is most likely a typo of. The same name in another database counts, unless
/// its writer reads the source, as when a table is copied.
fn near_miss(graph: &Graph, source: TableName, written: &[TableName]) -> Option<&'static str> {
    let node = graph.source_node(source)?;
    let others = || {
        written.iter().filter(|table| {
            **table != source && graph.tables.writers(**table).iter().all(|(task, _)| graph.edge(node, *task).is_none())
        })
    };
    let is_close =
        |table: &&TableName| table.database() == source.database() && strsim::osa_distance(table, &source) <= 2;
    let elsewhere = others().find(|table| table.bare() == source.bare());
    elsewhere
        .map(|table| table.as_str())
        .or_else(|| nearest(&source, others().filter(is_close).map(|table| table.as_str())))
}

/// Returns the text of `sources`, and the near misses. A database that no task fills gets one glob. In any other, each
/// source is named, so that a later typo shows.
pub fn propose(Analysis { graph, .. }: &Analysis) -> (String, Vec<String>) {
    let written: Vec<TableName> = graph.tables.written().filter(|table| graph.source_node(*table).is_none()).collect();
    let filled: BTreeSet<_> = written.iter().map(|table| table.database()).chain([Some("default")]).collect();
    let key = |table: TableName| {
        table
            .database()
            .filter(|database| !filled.contains(&Some(*database)))
            .map_or(table.to_string(), |database| format!("{database}.*"))
    };
    let mut keys = BTreeSet::new();
    let mut doubts = Vec::new();
    for table in
        graph.sources.iter().map(|source| source.table).filter(|table| !table.contains("${") || table.contains("${ds"))
    {
        match near_miss(graph, table, &written) {
            Some(near) => doubts.push(format!("{table}, which is close to {near}")),
            None => _ = keys.insert(key(table)),
        }
    }
    let head =
        "# Tables that no script fills. To wait for one, give it `ready_by: \"01:00\"` or a `sensor`.\nsources:\n";
    (
        if keys.is_empty() {
            String::new()
        } else {
            format!("{head}{}", join(keys.iter().map(|key| format!("  {}: {{}}\n", quoted(key))), ""))
        },
        doubts,
    )
}
