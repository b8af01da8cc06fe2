//! The columns that a change adds, drops, computes differently or gives another type, and who reads them.

use std::collections::BTreeMap;

use super::tasks::TaskChanges;
use crate::graph::{Analysis, Node};
use crate::model::{HashMap, HashSet, Name, TableName, Type};

/// Following a column costs a pass over the project, and a reviewer reads only so many.
const MAX_FOLLOWED: usize = 50;

pub struct ColumnChange {
    pub table: TableName,
    pub column: Name,
    pub kind: ColumnChangeKind,
    /// The type before and after, if they differ.
    pub types: Option<[Type; 2]>,
    /// The tasks that use the column, directly or through other tables.
    pub readers: Vec<Node>,
}

/// The kinds of change, with the gravest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum ColumnChangeKind {
    Dropped,
    Changed,
    Added,
}

pub(super) fn changed(before: &Analysis, after: &Analysis, tasks: &TaskChanges) -> Vec<ColumnChange> {
    let mut changes: BTreeMap<(TableName, Name), ColumnChangeKind> = BTreeMap::new();
    for (task, was) in tasks.changed.iter().filter_map(|(task, _)| Some((*task, tasks.predecessor[*task]?))) {
        let (Some(old), Some(new)) = (fingerprints(before, was), fingerprints(after, task)) else { continue };
        let written: HashSet<TableName> = new.keys().map(|(table, _)| *table).collect();
        changes.extend(old.iter().filter(|((table, _), _)| written.contains(table)).filter_map(|(column, then)| {
            match new.get(column) {
                Some(now) => (now != then).then_some((*column, ColumnChangeKind::Changed)),
                None => Some((*column, ColumnChangeKind::Dropped)),
            }
        }));
        let written_before: HashSet<TableName> = old.keys().map(|(table, _)| *table).collect();
        for column in new.keys().filter(|column| written_before.contains(&column.0) && !old.contains_key(column)) {
            let was_declared = before.scripts.catalog.schema(column.0).is_some_and(|schema| schema.has(column.1));
            changes.insert(*column, if was_declared { ColumnChangeKind::Changed } else { ColumnChangeKind::Added });
        }
    }
    let mut types = HashMap::default();
    for (table, old) in before.scripts.catalog.schemas().filter(|(_, schema)| schema.certain) {
        let Some(new) =
            after.scripts.catalog.schema(table).filter(|schema| schema.certain && schema.columns != old.columns)
        else {
            continue;
        };
        let kept: HashMap<Name, &Type> = new.columns.iter().map(|(name, ty)| (*name, ty)).collect();
        let known: HashSet<Name> = old.names().collect();
        for column in new.names().filter(|column| !known.contains(column)) {
            changes.insert((table, column), ColumnChangeKind::Added);
        }
        for (column, then) in old.columns.iter() {
            match kept.get(column) {
                None => _ = changes.insert((table, *column), ColumnChangeKind::Dropped),
                Some(now) if now.differs_from(then) => {
                    changes.entry((table, *column)).or_insert(ColumnChangeKind::Changed);
                    types.insert((table, *column), [then.clone(), Type::clone(now)]);
                }
                Some(_) => {}
            }
        }
    }
    let mut changes: Vec<_> = changes.into_iter().collect();
    changes.sort_by_key(|(column, kind)| (*kind, !types.contains_key(column)));
    let change = |(index, ((table, column), kind)): (usize, ((TableName, Name), ColumnChangeKind))| {
        let impact = (index < MAX_FOLLOWED).then(|| after.graph.column_impact(&[(table, column)], &after.scripts));
        ColumnChange {
            table,
            column,
            kind,
            types: types.remove(&(table, column)),
            readers: impact.into_iter().flat_map(|impact| impact.tasks.into_keys()).collect(),
        }
    };
    changes.into_iter().enumerate().map(change).collect()
}

/// For each column that a task stores, a fingerprint from each statement that stores it.
fn fingerprints(analysis: &Analysis, task: Node) -> Option<BTreeMap<(TableName, Name), Vec<u64>>> {
    let task = &analysis.graph.tasks[task];
    let script = task.script(&analysis.scripts).filter(|script| script.error().is_none())?;
    let written = task.access.written_tables();
    let mut fingerprints: BTreeMap<_, Vec<u64>> = BTreeMap::new();
    for (table, output) in script
        .columns()
        .outputs
        .iter()
        .filter_map(|output| Some((output.table.filter(|table| written.contains(table))?, output)))
    {
        for column in &output.columns {
            fingerprints.entry((table, column.name)).or_default().push(column.fingerprint);
        }
    }
    for all in fingerprints.values_mut() {
        all.sort_unstable();
    }
    Some(fingerprints)
}
