//! Checks: tasks whose queries must return no row. One is a file under `checks`, or is written here from an entry of
//! `tables`. Either is a script like any other, so its reads give it its place after the table's writers.

mod tonight;

use std::sync::Arc;

use super::{Compiled, Outlined, Purpose, Script, Scripts, outline};
use crate::cache::Cache;
use crate::model::{Cadence, DateName, HashMap, Name, Place, TableName, TaskId, Variables, join};
use crate::script::{Form, ScriptFile};
use crate::settings::{Project, Role, ScriptKeys, TableSettings, TaskEntry, TaskSpec};
use tonight::Tonight;

/// What makes a script a check.
#[derive(Default)]
pub struct Check {
    /// The place of the entry, for a check that is written from the settings.
    pub entry: Option<Place>,
    /// What the rows of each query mean, for a check that is written from the settings.
    pub meanings: Vec<String>,
    /// A partitioned table whose `not_empty` counts all its rows, since tonight's cannot be told.
    pub counts_all_days_of: Option<TableName>,
}

/// Something that the settings ask of a table, and that its writers' SQL already makes sure of.
pub struct Proved {
    pub table: TableName,
    pub claim: String,
}

/// The queries that test one table.
#[derive(Default)]
struct Tests {
    sql: String,
    meanings: Vec<String>,
    proved: Vec<String>,
}

pub(super) fn quoted(name: &str) -> String {
    format!("`{}`", name.replace('`', ""))
}

impl Scripts {
    /// Adds the check of each table that has settings, unless the SQL proves all of them.
    pub(super) fn add_table_checks(&mut self, project: &Project, cache: &Cache) {
        // A team's own DAGs would not run them.
        if project.settings.tables.0.is_empty() || !self.dag_files.is_empty() {
            return;
        }
        let mut users: HashMap<TableName, Vec<&Script>> = HashMap::default();
        for script in self.all.iter().filter(|script| matches!(script.role, Role::Scheduled(_))) {
            let access = script.access();
            for table in access.read_tables().union(&access.result_tables()).filter(|it| !access.is_scratch(**it)) {
                users.entry(*table).or_default().push(script);
            }
        }
        let known = users.keys().copied().chain(project.declared_writes());
        let mut checks = Vec::new();
        let mut proved = Vec::new();
        for table in project.tables_with_settings(known).into_iter().filter(|table| !table.is_outside_warehouse()) {
            let Some(settings) = project.table_settings(table) else { continue };
            let users = users.get(&table).map_or(&[][..], Vec::as_slice);
            let tonight = Tonight::of(table, users, &self.catalog, project);
            let tests = self.tests(table, &settings, &tonight);
            proved.extend(tests.proved.iter().map(|claim| Proved { table, claim: claim.clone() }));
            if !tests.meanings.is_empty() {
                checks.push(self.check_script(table, settings, tonight, tests, (project, cache)));
            }
        }
        self.all.extend(checks);
        self.proved = proved;
    }

    fn tests(&self, table: TableName, settings: &TableSettings, tonight: &Tonight) -> Tests {
        let known = self.inferred.get(&table).map(|inferred| inferred.facts.proved.clone()).unwrap_or_default();
        let from = format!("FROM {}", join(table.split('.').map(quoted), "."));
        let rows = |more: Option<String>| {
            let conditions: Vec<String> = tonight.filter.iter().cloned().chain(more).collect();
            if conditions.is_empty() { from.clone() } else { format!("{from} WHERE {}", conditions.join(" AND ")) }
        };
        let mut tests = Tests::default();
        let mut add = |meaning: String, query: String| {
            tests.meanings.push(meaning);
            tests.sql += &format!("{query};\n");
        };
        let others = tonight.partitions.iter().filter(|column| !settings.key.contains(column));
        let key: Vec<Name> = settings.key.iter().chain(others).copied().collect();
        let columns = join(key.iter().map(|name| quoted(name)), ", ");
        let key_words = join(&settings.key, ", ");
        let is_unique = known.has_key_among(&key);
        if !settings.key.is_empty() && !is_unique {
            let query = format!(
                "SELECT {columns}, count(*) AS row_count {} GROUP BY {columns} HAVING count(*) > 1",
                rows(None)
            );
            add(format!("values of the key ({key_words}) that {table} has more than once"), query);
        }
        let (filled, open): (Vec<Name>, Vec<Name>) =
            settings.not_null.iter().partition(|it| known.not_null.contains(it));
        if !open.is_empty() {
            let any_null = join(open.iter().map(|name| format!("{} IS NULL", quoted(name))), " OR ");
            let query = format!("SELECT * {}", rows(Some(format!("({any_null})"))));
            add(format!("rows of {table} with NULL in {}", join(&open, " or ")), query);
        }
        if settings.not_empty {
            let mut parts: Vec<String> = tonight.each_partition.iter().map(|it| format!("{from} WHERE {it}")).collect();
            if parts.is_empty() {
                parts.push(rows(None));
            }
            for part in parts {
                let query =
                    format!("SELECT row_count FROM (SELECT count(*) AS row_count {part}) counted WHERE row_count = 0");
                add(format!("empty deliveries of {table}"), query);
            }
        }
        if !settings.key.is_empty() && is_unique {
            tests.proved.push(format!("key ({key_words})"));
        }
        if !filled.is_empty() {
            tests.proved.push(format!("not_null ({})", join(&filled, ", ")));
        }
        tests
    }

    fn check_script(
        &self,
        table: TableName,
        settings: TableSettings,
        tonight: Tonight,
        tests: Tests,
        (project, cache): (&Project, &Cache),
    ) -> Script {
        let id = TaskId::new(&format!("check.{table}"));
        let has_days = tonight.partitions.iter().any(|column| DateName::of(column).is_some());
        let counts_all_days_of = (settings.not_empty && has_days && tonight.filter.is_none()).then_some(table);
        let mut source = ScriptFile::embedded(id.to_string(), tests.sql, Form::Sql);
        source.role = Role::Scheduled(Cadence::Daily);
        let headers = [TaskEntry::with_cadence(tonight.cadence)];
        let own = project.tasks_named(id, ScriptKeys { headers: &headers, ..ScriptKeys::default() }).swap_remove(0);
        let mut spec = TaskSpec { id, variables: Arc::new(tonight.variables), ..own };
        let task = Arc::make_mut(&mut spec.settings);
        task.cron = tonight.cron;
        task.owner = task.owner.take().or(tonight.owner);
        task.on_failure = task.on_failure.or(Some(settings.on_failure));
        // These settings are meant for the team's own scripts, and reach a check only through a wide pattern.
        task.command = None;
        task.run = None;
        let Outlined { mut script, progress } =
            outline::of_task(project, &Arc::new(source), spec, &Variables::new(), cache);
        let compiled = Compiled::cached(&script.unit, progress.into_plan(), &self.catalog, cache, Purpose::Plain);
        script.compiled = Arc::new(compiled);
        script.check =
            Some(Arc::new(Check { entry: Some(settings.place), meanings: tests.meanings, counts_all_days_of }));
        script
    }
}
