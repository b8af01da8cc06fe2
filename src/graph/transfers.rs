//! Joins a job that exports to a table of another database with the jobs that import from that table.

use std::sync::Arc;

use super::Task;
use crate::compile::Scripts;
use crate::lineage::{Read, Write};
use crate::model::{HashMap, TableName};
use crate::script::Transfer;

pub(super) fn link(tasks: &mut [Task], scripts: &Scripts) {
    let mut transfers: Vec<(usize, &Transfer)> = Vec::new();
    for (node, task) in tasks.iter().enumerate() {
        let own = task.script(scripts).into_iter().flat_map(|script| &script.side_effects.transfers);
        transfers.extend(own.map(|transfer| (node, transfer)));
    }
    let mut imports: HashMap<&str, Vec<(usize, TableName)>> = HashMap::default();
    for (node, import) in transfers.iter().filter(|(_, transfer)| !transfer.is_export) {
        imports.entry(import.table.bare()).or_default().push((*node, import.table));
    }
    for (node, &Transfer { table, is_export, span }) in transfers {
        let access = Arc::make_mut(&mut tasks[node].access);
        if !is_export {
            access.reads.push(Read { span: Some(span), ..Read::declared(table) });
            continue;
        }
        access.exports = true;
        for &(importer, imported) in imports.get(table.bare()).into_iter().flatten() {
            let is_new = access.writes.iter().all(|write| write.table != imported);
            if importer != node && is_new && may_be_one(table, imported) {
                // The database's own programs may fill the table too, so it stays a source.
                access.writes.push(Write { span: Some(span), fills: false, ..Write::declared(imported) });
            }
        }
    }
}

/// Returns whether two tables with the same bare name may be one. A job does not always tell which database it connects
/// to.
fn may_be_one(first: TableName, second: TableName) -> bool {
    let lacks_database = |table: TableName| table.database() == Some("jdbc");
    first == second || lacks_database(first) || lacks_database(second)
}
