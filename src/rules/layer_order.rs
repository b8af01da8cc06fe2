//! Finds a task that reads from a higher layer than the one that it writes to.

use super::Context;
use crate::lineage::Purpose;
use crate::model::{Finding, HashSet, TableName};
use crate::settings::Patterns;

pub(super) fn check(context: &Context<'_>) -> Vec<Finding> {
    let names = &context.parameters.layers;
    let patterns = |layer: &String| match layer.to_lowercase() {
        glob if Patterns::is_glob(&glob) => context.project.table_patterns([glob.as_str()]),
        word => context.project.table_patterns([format!("{word}.*").as_str(), &format!("*.{word}_*")]),
    };
    let layers: Vec<Patterns> = names.iter().map(patterns).collect();
    let by_database = |table: TableName| {
        names.iter().position(|name| table.database().is_some_and(|database| name.eq_ignore_ascii_case(database)))
    };
    let layer =
        |table: TableName| by_database(table).or_else(|| layers.iter().position(|layer| layer.is_match(&table)));
    let mut findings = Vec::new();
    for (_, task, script) in context.sound_tasks().filter(|_| !names.is_empty()) {
        let mut told: HashSet<TableName> = task.access.result_tables().into_iter().collect();
        let Some((position, target)) = told.iter().filter_map(|table| Some((layer(*table)?, *table))).max() else {
            continue;
        };
        for read in
            task.access.reads.iter().filter(|read| read.purpose != Purpose::Maintenance && told.insert(read.table))
        {
            findings.extend(layer(read.table).filter(|later| *later > position).map(|later| {
                let message = format!(
                    "{target} is in the layer {}, and reads {} of the later layer {}",
                    names[position], read.table, names[later]
                );
                script.finding(
                    read.span,
                    message,
                    format!("read from {} or an earlier layer, or move this table up", names[position]),
                )
            }));
        }
    }
    findings
}
