//! What `try` finds in each table that either side has written.

use std::collections::{BTreeMap, BTreeSet};

use super::Stop;
use super::compare::{Comparer, Comparison, Side};
use super::runner::TaskResult;
use super::session::{Sandbox, number};
use super::shape::Shape;
use super::trial::carries_rows;
use super::world::{Own, World};
use crate::graph::Direction;
use crate::model::{Name, TableName, TaskId, join};
use crate::sql::{name_in_sql, table_in_sql};

const SAMPLE_ROWS: usize = 5;

pub struct TableResult {
    pub name: TableName,
    /// The number of rows that the branch has written.
    pub rows: u64,
    /// There is no comparison without a base, or if one side could not be run in full.
    pub comparison: Option<Comparison>,
    /// The columns that depend on chance, and were not compared.
    pub by_chance: Vec<Name>,
    pub by_clock: Vec<Name>,
    pub schema_changes: Vec<String>,
    pub notes: Vec<String>,
}

/// One side, once its tasks have run.
pub(super) struct Ran<'a> {
    pub world: World<'a>,
    pub results: Vec<TaskResult>,
}

impl Ran<'_> {
    fn has_stopped_writer(&self, table: TableName) -> bool {
        let graph = &self.world.analysis.graph;
        let writers: BTreeSet<TaskId> =
            graph.tables.writers(table).iter().map(|(task, _)| graph.tasks[*task].id).collect();
        self.results.iter().any(|result| !result.state.has_run() && writers.contains(&result.id))
    }

    /// A task that has not run to its end, and that writes the table or leads to it.
    fn stopped_above(&self, table: TableName) -> Option<&TaskResult> {
        let graph = &self.world.analysis.graph;
        let writers = graph.tables.writers(table).iter().map(|(task, _)| *task);
        let above = graph.search(writers, Direction::Up, |edge| carries_rows(graph, edge));
        let is_above = |result: &TaskResult| graph.task_node(&result.id).is_some_and(|task| above.reached(task));
        self.results.iter().find(|result| !result.state.has_run() && is_above(result))
    }

    fn written(&self, table: TableName) -> Option<Own> {
        self.world.tables.get(&table).filter(|own| own.is_written && own.shape.is_some()).cloned()
    }

    /// The rows that this side has written, with those that were there and that only the other side has replaced. So
    /// a change that appends where the base overwrites, or that wipes earlier days, shows in the rows.
    fn rows_to_compare(
        &mut self,
        table: TableName,
        shape: &Shape,
        other: Option<&Own>,
        sandbox: &mut Sandbox<'_>,
    ) -> Result<String, Stop> {
        let columns = join(shape.columns.iter().map(|column| name_in_sql(&column.name)), ", ");
        let own = self.written(table);
        let mut parts = Vec::new();
        if let Some(copy) = own.as_ref().or(other) {
            let filter = if own.is_some() { "" } else { " WHERE false" };
            parts.push(format!("SELECT {columns} FROM {}{filter}", table_in_sql(copy.name)));
        }
        if let Some(other) = other {
            parts.extend(self.world.spared_rows(table, shape, &other.hides, sandbox)?);
        }
        Ok(format!("({})", parts.join(" UNION ALL ")))
    }
}

/// Returns the written tables in the order of their writers. One that only the base writes comes last.
pub(super) fn written_tables(branch: &Ran<'_>, base: Option<&Ran<'_>>) -> Vec<TableName> {
    let graph = &branch.world.analysis.graph;
    let mut ranks: BTreeMap<TableName, usize> = BTreeMap::new();
    for (rank, task) in branch.results.iter().filter_map(|result| graph.task_node(&result.id)).enumerate() {
        ranks.extend(graph.tasks[task].access.written_tables().into_iter().map(|table| (table, rank)));
    }
    let own = [Some(branch), base].into_iter().flatten().flat_map(|side| &side.world.tables);
    let written: BTreeSet<TableName> = own.filter(|(_, own)| own.is_written).map(|(table, _)| *table).collect();
    let mut tables: Vec<TableName> = written.into_iter().filter(|it| !branch.has_stopped_writer(*it)).collect();
    tables.sort_by_key(|table| ranks.get(table).copied().unwrap_or(usize::MAX));
    tables
}

pub(super) fn look_at(
    table: TableName,
    branch: &mut Ran<'_>,
    base: Option<&mut Ran<'_>>,
    sandbox: &mut Sandbox<'_>,
) -> Result<TableResult, Stop> {
    let mut result = TableResult {
        name: table,
        rows: 0,
        comparison: None,
        by_chance: Vec::new(),
        by_clock: Vec::new(),
        schema_changes: Vec::new(),
        notes: Vec::new(),
    };
    if let Some(base) = base {
        let on_branch = branch.stopped_above(table).map(|task| (task, "branch"));
        let Some((task, side)) = on_branch.or(base.stopped_above(table).map(|task| (task, "base"))) else {
            compare(&mut result, base, branch, sandbox)?;
            return Ok(result);
        };
        let cause = task.cause.as_ref().map_or(String::new(), |cause| format!(": {cause}"));
        result.notes.push(format!("it was not compared, as {} did not run on the {side}{cause}", task.id));
    }
    if let Some(new) = written_side(table, &branch.world) {
        result.rows = number(&sandbox.select_one("", &["count(*)".to_owned()], &format!("FROM {}", new.from))?[0]);
    }
    Ok(result)
}

fn compare(
    result: &mut TableResult,
    base: &mut Ran<'_>,
    branch: &mut Ran<'_>,
    sandbox: &mut Sandbox<'_>,
) -> Result<(), Stop> {
    let table = result.name;
    let of_base = base.written(table);
    let of_branch = branch.written(table);
    let shape = |own: &Option<Own>, other: &Option<Own>| own.as_ref().or(other.as_ref())?.shape.clone();
    let Some((old_shape, new_shape)) = shape(&of_base, &of_branch).zip(shape(&of_branch, &of_base)) else {
        return Ok(());
    };
    let from = base.rows_to_compare(table, &old_shape, of_branch.as_ref(), sandbox)?;
    let old = Side { from, columns: &old_shape.columns };
    // Where the branch writes nothing, the rows that production happens to have must not pass for its result.
    let from = match &of_branch {
        Some(_) => branch.rows_to_compare(table, &new_shape, of_base.as_ref(), sandbox)?,
        None => format!("(SELECT * FROM {} unwritten WHERE false)", old.from),
    };
    let new = Side { from, columns: &new_shape.columns };
    match (&of_base, &of_branch) {
        (None, _) => result.notes.push("the base does not write it".to_owned()),
        (_, None) => result.notes.push("the branch no longer writes it".to_owned()),
        (Some(old), Some(new)) if old.hides != new.hides => {
            result
                .notes
                .push("the two sides replace other rows of those that are there, so these count too".to_owned());
        }
        _ => {}
    }
    result.schema_changes = schema_changes(&old, &new);
    let worlds = [&branch.world, &base.world];
    for column in new.columns {
        if worlds.iter().any(|world| world.by_chance.columns.contains(&(table, column.name))) {
            result.by_chance.push(column.name);
        } else if worlds.iter().any(|world| world.by_clock.columns.contains(&(table, column.name))) {
            result.by_clock.push(column.name);
        }
    }
    if worlds.iter().any(|world| world.by_chance.rows.contains(&table)) {
        result.notes.push("chance picks its rows, so they may differ with no change at all".to_owned());
    }
    let keys = worlds.map(|world| keys_of(table, world)).concat();
    let comparison = Comparer::new(sandbox, [old, new], &result.by_chance).compare(&keys, SAMPLE_ROWS)?;
    result.rows = comparison.rows_after;
    result.comparison = Some(comparison);
    Ok(())
}

/// The rows that a world's tasks have written to a table.
pub(super) fn written_side<'w>(table: TableName, world: &'w World<'_>) -> Option<Side<'w>> {
    let own = world.tables.get(&table).filter(|own| own.is_written)?;
    Some(Side { from: table_in_sql(own.name), columns: &own.shape.as_ref()?.columns })
}

/// Returns a table's keys, with the declared one first.
fn keys_of(table: TableName, world: &World<'_>) -> Vec<Vec<Name>> {
    let Some(entry) = world.analysis.scripts.catalog.entry(table) else { return Vec::new() };
    let mut keys = entry.facts.believed.keys.clone();
    let declared = &entry.facts.declared_key;
    keys.sort_by_key(|key| !declared.iter().all(|column| key.contains(column)));
    keys
}

fn schema_changes(old: &Side<'_>, new: &Side<'_>) -> Vec<String> {
    let mut changes = Vec::new();
    for column in new.columns {
        match old.columns.iter().find(|was| was.name == column.name) {
            None => changes.push(format!("{} is added", column.name)),
            Some(was) if was.data_type().differs_from(&column.data_type()) => {
                changes.push(format!("{} goes from {} to {}", column.name, was.data_type(), column.data_type()));
            }
            Some(_) => {}
        }
    }
    let dropped = old.columns.iter().filter(|was| new.columns.iter().all(|column| column.name != was.name));
    changes.extend(dropped.map(|was| format!("{} is dropped", was.name)));
    changes
}
