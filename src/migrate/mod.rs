//! The statements that take one commit's tables and views to another's.
//!
//! Each side's catalog has replayed its DDL to a definition of each table. `replay` passes on the statements of new
//! migrations, and `production` keeps track of what they leave. `tables` turns the remaining differences into ALTERs, or into
//! a rebuild where the engine has no ALTER for them. `views` replaces the views that differ. No statement is ever run here.

mod duty;
mod findings;
mod production;
mod rebuild;
mod replay;
mod spelling;
mod tables;
mod views;

use std::collections::BTreeSet;
use std::rc::Rc;

use crate::bind::{Definition, History, Shape};
use crate::graph::Analysis;
use crate::model::{Finding, HashMap, HashSet, Place, TableName, key_of};
use crate::secret::masked_sql;
use crate::settings::{Role, SchemaChanges};
use crate::sql::table_in_sql;
pub use duty::{Duties, Duty, TableDuty};
use production::Stored;
use spelling::Statements;

#[derive(Default)]
pub struct Migration {
    /// The steps, in the order in which they have to run.
    pub steps: Vec<MigrationStep>,
    /// The changes that no ALTER can make rightly.
    pub hazards: Vec<Hazard>,
    /// DDL that the change has made unreadable, so that steps may be missing. One that is doubtful is about no table
    /// that the project uses.
    pub findings: Vec<Finding>,
}

pub struct MigrationStep {
    pub table: TableName,
    /// The statement, with its secrets masked.
    pub sql: String,
    /// The step neither loses nor moves data.
    pub is_safe: bool,
    pub runner: Runner,
    /// What the user has to know about the step, such as why a table is rebuilt.
    pub remarks: Vec<String>,
}

/// Who runs a step.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Runner {
    /// The user must run the step first, since the new scripts fail or go wrong without it.
    UserBeforeRelease,
    /// The user may run the step later, since no script depends on it.
    UserAtAnyTime,
    /// A task runs the step, as it does with `schema_changes: apply`.
    Task,
}

pub struct Hazard {
    pub table: TableName,
    pub place: Place,
    pub message: String,
    pub safe_way: String,
    /// The engine may have a way that we do not know.
    pub is_doubtful: bool,
}

struct Planner<'a> {
    before: &'a Analysis,
    after: &'a Analysis,
    statements: Statements<'a>,
    /// The tables and views that the work tree defines, and that outlive the night.
    lasting: Rc<BTreeSet<TableName>>,
    /// What the steps so far have changed.
    production: HashMap<TableName, Stored>,
    /// The tables for which a migration has had an unsafe step.
    by_hand: HashSet<TableName>,
    migration: Migration,
}

impl Migration {
    pub fn between(before: &Analysis, after: &Analysis) -> Self {
        let history = &after.scripts.catalog.history;
        let lasting = history.defined().map(|(table, _)| table).filter(|table| is_lasting(*table, history));
        let names: Rc<BTreeSet<TableName>> = Rc::new(lasting.collect());
        let mut planner = Planner {
            before,
            after,
            statements: Statements::new(&after.scripts),
            lasting: Rc::clone(&names),
            production: HashMap::default(),
            by_hand: HashSet::default(),
            migration: Self::default(),
        };
        planner.check_definitions();
        let statements = planner.new_statements();
        let reshaped = planner.reshaped_by(&statements);
        // A migration may fill a column that an edited CREATE TABLE adds, so those edits come first.
        planner.plan_tables(&names.difference(&reshaped).copied().collect());
        for statement in &statements {
            planner.replay(statement);
        }
        planner.plan_tables(&names.intersection(&reshaped).copied().collect());
        planner.plan_views(&names);
        planner.plan_copies(&names);
        planner.plan_drops();
        planner.doubt_missing_databases();
        if after.project.settings.schema_changes == SchemaChanges::Apply {
            planner.leave_to_tasks();
        }
        planner.add_databases();
        planner.migration
    }

    /// The steps that somebody must have run before the new scripts do.
    pub fn awaited(&self) -> impl Iterator<Item = &MigrationStep> {
        self.steps.iter().filter(|step| step.runner == Runner::UserBeforeRelease)
    }

    /// Returns a code that stands for just the awaited steps, so that confirming one release cannot let another's steps
    /// pass.
    pub fn confirmation(&self) -> Option<String> {
        let statements: Vec<&str> = self.awaited().map(|step| step.sql.as_str()).collect();
        (!statements.is_empty()).then(|| format!("{:08x}", key_of(statements) as u32))
    }
}

/// Returns whether a table or view outlives the night, so that only a statement can change it.
fn is_lasting(table: TableName, history: &History) -> bool {
    !table.ends_with("()")
        && !table.contains("${")
        && !table.is_outside_warehouse()
        && !history.is_remade_by_a_task(table)
}

impl<'a> Planner<'a> {
    fn old_definition(&self, table: TableName) -> Option<&'a Definition> {
        self.before.scripts.catalog.history.definitions(table).first()
    }

    fn new_definition(&self, table: TableName) -> &'a Definition {
        &self.after.scripts.catalog.history.definitions(table)[0]
    }

    fn add(&mut self, table: TableName, sql: String, is_safe: bool, runner: Runner) {
        // A statement with a variable left in it has to be completed by hand.
        let is_safe = is_safe && !sql.contains("${");
        let sql = masked_sql(&sql, str::to_owned);
        self.migration.steps.push(MigrationStep { table, sql, is_safe, runner, remarks: Vec::new() });
    }

    /// DDL with no database is often run with `--database`. The scripts then name its table with one.
    fn doubt_missing_databases(&mut self) {
        let tasks = self.after.scripts.all.iter().filter(|script| script.role != Role::Schema);
        let used: BTreeSet<TableName> = tasks.flat_map(|script| &script.outline.tables).copied().collect();
        for step in &mut self.migration.steps {
            let has_no_database = self.after.project.table(step.table.bare()) == step.table;
            if has_no_database
                && !used.contains(&step.table)
                && let Some(other) = used.iter().find(|other| other.bare() == step.table.bare())
            {
                step.is_safe = false;
                step.remarks.push(format!("Its DDL names no database, and the scripts use {other}. Check the name."));
            }
        }
    }

    /// Returns whether nobody has to create a table that the base does not define.
    fn comes_by_itself(&self, table: TableName) -> bool {
        let catalog = &self.after.scripts.catalog;
        catalog.metastore.has(table)
            || catalog.history.definitions(table).iter().any(|it| it.source.role != Role::Schema)
    }

    /// Drops what no script names any more. A table whose DDL has merely been deleted stays.
    fn plan_drops(&mut self) {
        let old = &self.before.scripts.catalog.history;
        let new = &self.after.scripts.catalog.history;
        let tasks = &self.after.graph.tasks;
        let mut in_use: HashSet<TableName> = tasks.iter().flat_map(|task| task.access.read_tables()).collect();
        in_use.extend(tasks.iter().flat_map(|task| task.access.written_tables()));
        in_use.extend(tasks.iter().filter_map(|it| it.script(&self.after.scripts)).flat_map(|it| &it.outline.tables));
        for (table, definitions) in new.defined() {
            in_use.extend(definitions.iter().flat_map(|it| &it.former_names).chain([&table]));
        }
        let may_be_hidden = self.after.scripts.doubted_tables();
        let mut gone: Vec<(bool, TableName)> = Vec::new();
        for (table, definitions) in old.defined() {
            if is_lasting(table, old)
                && !in_use.contains(&table)
                && !may_be_hidden(table)
                && self.stored(table).exists()
            {
                gone.push((!matches!(definitions[0].shape, Shape::Query { .. }), table));
            }
        }
        // Views go before the tables that they may read.
        gone.sort_unstable();
        for (is_table, table) in gone {
            let sql = format!("DROP {} IF EXISTS {}", if is_table { "TABLE" } else { "VIEW" }, table_in_sql(table));
            self.add(table, sql, false, Runner::UserAtAnyTime);
        }
    }

    /// Creates each database that the base never names, since it may not exist.
    fn add_databases(&mut self) {
        let scripts = &self.before.scripts;
        let named = scripts.all.iter().flat_map(|script| &script.outline.tables).copied();
        let exported = self.after.scripts.catalog.metastore.table_names();
        let mut known: HashSet<&str> = named.chain(exported).filter_map(TableName::database).collect();
        known.insert("default");
        let mut steps = Vec::new();
        for step in self.migration.steps.iter().filter(|step| step.runner != Runner::UserAtAnyTime) {
            if let Some(database) = step.table.database().filter(|database| known.insert(database)) {
                let sql = masked_sql(&self.statements.create_database(database), str::to_owned);
                let runner = Runner::UserBeforeRelease;
                steps.push(MigrationStep { table: step.table, sql, is_safe: true, runner, remarks: Vec::new() });
            }
        }
        self.migration.steps.splice(0..0, steps);
    }
}
