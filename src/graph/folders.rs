//! Joins jobs that hand each other files. A folder counts as the table that keeps its files there, or else as a table
//! of its own, named by its path.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::Task;
use crate::compile::Scripts;
use crate::lineage::{Read, Write};
use crate::model::{HashMap, Span, TableName};
use crate::settings::Role;
use crate::sql::{Folder, FolderRole, FolderUse};

/// Folders by their parts up to the first that has a date or something unknown in it.
pub struct FolderIndex<'a, T>(BTreeMap<Vec<String>, Vec<(&'a Folder, T)>>);

fn certain_start(folder: &Folder) -> &[String] {
    &folder.0[..folder.0.iter().take_while(|part| !part.contains(['*', '#'])).count()]
}

impl<'a> FolderIndex<'a, TableName> {
    /// Indexes the folders in which tables keep their files.
    pub fn of_locations(scripts: &'a Scripts) -> Self {
        let in_use = scripts.all.iter().filter(|script| script.role != Role::Unscheduled);
        Self::of(in_use.flat_map(|script| &script.outline.folders).filter_map(|used| {
            if let FolderRole::LocationOf(table) = used.role { Some((&used.folder, table)) } else { None }
        }))
    }
}

impl<'a, T: Copy> FolderIndex<'a, T> {
    pub fn of(entries: impl Iterator<Item = (&'a Folder, T)>) -> Self {
        let mut index = Self(BTreeMap::new());
        for (folder, value) in entries {
            index.0.entry(certain_start(folder).to_vec()).or_default().push((folder, value));
        }
        index
    }

    /// Returns the entries above the folder, and those within it.
    pub fn meeting(&self, folder: &Folder) -> impl Iterator<Item = (&'a Folder, T)> {
        let start = certain_start(folder);
        let above = (0..start.len()).filter_map(move |length| self.0.get(&start[..length]));
        let within = self.0.range(start.to_vec()..).take_while(move |(key, _)| key.starts_with(start));
        above.chain(within.map(|(_, entries)| entries)).flatten().copied().filter(|(other, _)| other.meets(folder))
    }
}

pub(super) fn link(tasks: &mut [Task], scripts: &Scripts) {
    let uses = |(node, task): (usize, &Task)| {
        task.script(scripts)
            .into_iter()
            .flat_map(move |script| script.outline.folders.iter().map(move |used| (node, used)))
    };
    let uses: Vec<(usize, &FolderUse)> = tasks.iter().enumerate().flat_map(uses).collect();
    let locations = FolderIndex::of_locations(scripts);
    let written = FolderIndex::of(
        uses.iter()
            .filter(|(_, used)| used.role == FolderRole::Write)
            .map(|(node, used)| (&used.folder, (*node, used.span))),
    );
    let mut by_name: HashMap<&str, Vec<TableName>> = HashMap::default();
    for table in tasks.iter().filter(|_| !uses.is_empty()).flat_map(|task| task.access.written_tables()) {
        by_name.entry(table.bare()).or_default().push(table);
    }
    for (node, FolderUse { role, folder, span }) in uses {
        let mut tables: Vec<TableName> = locations.meeting(folder).map(|(_, table)| table).collect();
        let files: Vec<_> = written.meeting(folder).filter(|(_, (writer, _))| *writer != node).collect();
        if tables.is_empty() {
            tables = by_layout(folder, &by_name, *role == FolderRole::Read && files.is_empty());
            tables.retain(|table| !tasks[node].access.written_tables().contains(table));
        }
        match role {
            FolderRole::LocationOf(_) | FolderRole::Mark => {}
            FolderRole::Write => {
                Arc::make_mut(&mut tasks[node].access).exports = true;
                for table in tables {
                    add_write(&mut tasks[node], table, *span);
                }
            }
            FolderRole::Read => {
                for (other, (writer, span)) in files {
                    tables.push(TableName::new(&other.name()));
                    add_write(&mut tasks[writer], TableName::new(&other.name()), span);
                }
                // A job that loads a folder into the table that keeps its files there does not read that table.
                tables.retain(|table| !tasks[node].access.written_tables().contains(table));
                for table in tables {
                    add_read(&mut tasks[node], table, *span);
                }
            }
        }
    }
}

/// Returns the tables that a folder holds by Hive's layout, which keeps `sales.orders` in `sales.db/orders`. With
/// `by_bare_name`, a folder that is named like a table counts too.
fn by_layout(folder: &Folder, written: &HashMap<&str, Vec<TableName>>, by_bare_name: bool) -> Vec<TableName> {
    let in_database = folder
        .0
        .windows(2)
        .find_map(|pair| Some(TableName::new(&format!("{}.{}", pair[0].strip_suffix(".db")?, pair[1]))));
    let named =
        || written.get(folder.name().rsplit('/').find(|part| !part.contains('='))?).filter(|_| by_bare_name).cloned();
    in_database.filter(|table| !table.contains(['*', '#'])).map(|table| vec![table]).or_else(named).unwrap_or_default()
}

fn add_read(task: &mut Task, table: TableName, span: Span) {
    Arc::make_mut(&mut task.access).reads.push(Read { span: Some(span), ..Read::declared(table) });
}

fn add_write(task: &mut Task, table: TableName, span: Span) {
    if task.access.writes.iter().all(|write| write.table != table || !write.fills) {
        Arc::make_mut(&mut task.access).writes.push(Write { span: Some(span), ..Write::declared(table) });
    }
}
