//! With `schema_changes: apply`: which task looks after which table and view.
//!
//! A task creates and extends the tables that it fills, and replaces the views that it reads. A view that no task reads
//! is replaced by the task that fills the last of its tables.

use std::collections::BTreeSet;

use super::spelling::{self, Alter, Statements};
use super::views::is_kept_view;
use super::{Planner, Runner, is_lasting};
use crate::graph::{Analysis, Direction, Node, Task};
use crate::model::{HashMap, HashSet, Name, TableName, join};
use crate::secret::masked_sql;
use crate::sql::plan::{ColumnDefinition, ColumnPosition};
use crate::sql::table_in_sql;

pub type Duties = HashMap<Node, Duty>;

#[derive(Default)]
pub struct Duty {
    pub tables: Vec<TableDuty>,
    /// The views, each after those that it reads.
    pub views: Vec<ViewDuty>,
}

pub struct TableDuty {
    pub name: TableName,
    pub create: String,
    pub describe: String,
    /// The columns, in the order for which the scripts were checked.
    pub columns: Vec<ColumnDuty>,
    /// The statement that adds a column, in two halves between which the column goes.
    pub add: [String; 2],
}

pub struct ColumnDuty {
    pub name: Name,
    /// The type as DESCRIBE spells it: in lower case, and without blanks.
    pub ty: String,
    /// The text that goes into the statement which adds the column, if an ALTER can add it.
    pub definition: Option<String>,
    /// The statement that widens a narrower column to it, where the engine has one.
    pub widen: Option<String>,
}

#[derive(Clone)]
pub struct ViewDuty {
    pub name: TableName,
    pub replace: String,
    /// The columns of the view. It has to be made again when they change, even if its text does not.
    pub columns: String,
}

/// Returns whether a statement may go into a DAG, which it may only if it needs no value and holds no secret.
fn can_be_stored(sql: &str) -> bool {
    !sql.contains("${") && masked_sql(sql, str::to_owned) == sql
}

fn filled_tables(task: &Task) -> BTreeSet<TableName> {
    task.access.results().map(|write| write.table).collect()
}

impl Duty {
    pub fn of_tasks(analysis: &Analysis) -> Duties {
        let statements = Statements::new(&analysis.scripts);
        let mut duties = Duties::default();
        for (node, task) in analysis.graph.tasks.iter().enumerate() {
            for table in filled_tables(task) {
                if let Some(duty) = table_duty(table, analysis, &statements) {
                    duties.entry(node).or_default().tables.push(duty);
                }
            }
        }
        add_views(&mut duties, analysis, &statements);
        duties
    }
}

fn table_duty(name: TableName, analysis: &Analysis, statements: &Statements<'_>) -> Option<TableDuty> {
    let catalog = &analysis.scripts.catalog;
    let definition = catalog.history.definitions(name).first().filter(|_| is_lasting(name, &catalog.history))?;
    let table = catalog.history.table_of(definition)?;
    let create = statements.creation(name, definition).map(|creation| creation.sql).filter(|sql| can_be_stored(sql))?;
    let alter = Alter { name, table, dialect: analysis.project.settings.dialect };
    let alterable: HashMap<Name, &ColumnDefinition> =
        table.alterable_columns().into_iter().map(|it| (it.name, it)).collect();
    let mut columns = Vec::new();
    let mut position = ColumnPosition::First;
    for (column, ty) in catalog.schema(name)?.columns.iter() {
        let declared = alterable.get(column);
        let placed = |column: &&ColumnDefinition| {
            if alter.can_insert_between() {
                format!("{} {}", spelling::column(column), spelling::position(position))
            } else {
                spelling::column(column)
            }
        };
        columns.push(ColumnDuty {
            name: *column,
            ty: ty.to_string().to_lowercase().replace(' ', ""),
            definition: declared.map(placed),
            widen: declared
                .filter(|it| alter.can_widen() && it.ty == *ty && !ty.is_complex())
                .map(|it| alter.retype(it)),
        });
        position = ColumnPosition::After(*column);
    }
    let adding = alter.add("\0");
    let (head, tail) = adding.rsplit_once('\0')?;
    let describe = format!("DESCRIBE {}", table_in_sql(name));
    Some(TableDuty { name, create, describe, columns, add: [head.to_owned(), tail.to_owned()] })
}

fn add_views(duties: &mut Duties, Analysis { scripts, graph, .. }: &Analysis, statements: &Statements<'_>) {
    let catalog = &scripts.catalog;
    let history = &scripts.catalog.history;
    let is_kept = |view: &TableName| is_lasting(*view, history) && is_kept_view(history.definitions(*view));
    let names: BTreeSet<TableName> =
        catalog.view_names().filter(|it| !history.definitions(*it).is_empty()).filter(is_kept).collect();
    let mut views: Vec<ViewDuty> = Vec::new();
    // For each view, the indices of the views that it needs with its own, and the tables below it.
    let mut below: HashMap<TableName, (BTreeSet<usize>, BTreeSet<TableName>)> = HashMap::default();
    for (name, creation) in statements.in_order_of_use(&names, history) {
        if creation.is_materialized || !can_be_stored(&creation.sql) {
            continue;
        }
        let mut needed = BTreeSet::from([views.len()]);
        let mut tables = BTreeSet::new();
        for used in creation.uses {
            match below.get(&used) {
                Some((inner_views, inner_tables)) => {
                    needed.extend(inner_views);
                    tables.extend(inner_tables);
                }
                None => _ = tables.insert(used),
            }
        }
        let columns = catalog.schema(name).into_iter().flat_map(|schema| schema.columns.iter());
        let columns = join(columns.map(|(column, ty)| format!("{column} {ty}")), ", ");
        views.push(ViewDuty { name, replace: creation.sql, columns });
        below.insert(name, (needed, tables));
    }
    let mut assigned: HashMap<Node, BTreeSet<usize>> = HashMap::default();
    for (node, task) in graph.tasks.iter().enumerate() {
        for (needed, _) in task.script(scripts).iter().flat_map(|it| &it.outline.tables).filter_map(|it| below.get(it))
        {
            assigned.entry(node).or_default().extend(needed);
        }
    }
    let read: HashSet<usize> = assigned.values().flatten().copied().collect();
    for (_, view) in views.iter().enumerate().filter(|(index, _)| !read.contains(index)) {
        let (needed, tables) = &below[&view.name];
        let writers: BTreeSet<Node> =
            tables.iter().flat_map(|it| graph.tables.writers(*it)).map(|(task, _)| *task).collect();
        let waits_for_the_others = |last: &&Node| {
            let above = graph.search([**last], Direction::Up, |edge| edge.is_same_run());
            writers.iter().all(|writer| above.reached(*writer))
        };
        if let Some(last) = writers.iter().max_by_key(|task| graph.tasks[**task].depth).filter(waits_for_the_others) {
            assigned.entry(*last).or_default().extend(needed);
        }
    }
    for (node, needed) in assigned {
        duties.entry(node).or_default().views = needed.into_iter().map(|index| views[index].clone()).collect();
    }
}

impl Planner<'_> {
    /// Marks the steps that a task will make in time for all who need them.
    pub(super) fn leave_to_tasks(&mut self) {
        let mut keepers: HashMap<TableName, Vec<Node>> = HashMap::default();
        for (node, duty) in Duty::of_tasks(self.after) {
            for name in duty.tables.iter().map(|table| table.name).chain(duty.views.iter().map(|view| view.name)) {
                keepers.entry(name).or_default().push(node);
            }
        }
        let changed: HashSet<TableName> = self.migration.awaited().map(|step| step.table).collect();
        // The steps of one table are in order, so a task makes either all of them or none.
        let by_hand: HashSet<TableName> =
            self.migration.awaited().filter(|step| !step.is_safe).map(|step| step.table).collect();
        let is_left = |table: &TableName| {
            let Some(keepers) = keepers.get(table).filter(|_| !by_hand.contains(table)) else { return false };
            self.after.scripts.catalog.is_view(*table) || self.readers_wait_for(*table, keepers, &changed)
        };
        let left: HashSet<TableName> = changed.iter().copied().filter(is_left).collect();
        for step in &mut self.migration.steps {
            if step.runner == Runner::UserBeforeRelease && left.contains(&step.table) {
                step.runner = Runner::Task;
            }
        }
    }

    /// Returns whether each changed reader of the table runs after one of its `keepers`. Only then does it get the new
    /// table.
    fn readers_wait_for(&self, table: TableName, keepers: &[Node], changed: &HashSet<TableName>) -> bool {
        let graph = &self.after.graph;
        let old = &self.before.graph;
        let fingerprint =
            |task: &Task, analysis: &Analysis| task.script(&analysis.scripts).map(|it| it.outline.fingerprint);
        graph.tasks.iter().enumerate().all(|(node, task)| {
            let mut reads = task.access.reads.iter().filter(|read| read.table == table).peekable();
            if reads.peek().is_none() || keepers.contains(&node) {
                return true;
            }
            let then = old.task_node(&task.id).map(|was| fingerprint(&old.tasks[was], self.before));
            let is_unchanged = then == Some(fingerprint(task, self.after))
                && self.old_definition(table).is_some()
                && reads.all(|read| read.via.is_none_or(|view| !changed.contains(&view)));
            let runs_before = |keeper: &Node| {
                let is_always_due =
                    !graph.due(*keeper).skips_runs() || graph.due(*keeper).as_str() == task.due().as_str();
                is_always_due && graph.edge(*keeper, node).is_some_and(|edge| edge.is_same_run())
            };
            is_unchanged || keepers.iter().any(runs_before)
        })
    }
}
