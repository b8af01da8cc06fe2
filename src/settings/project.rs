//! A snapshot with its settings applied: which files are scripts, and which settings each task gets.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use encoding_rs::UTF_8;

use super::edge_list::EdgeList;
use super::file::RawVariable;
use super::{
    Entries, List, Located, Paths, Patterns, Settings, SourceSettings, TableSettings, TaskEntry, TaskSettings, yaml,
};
use crate::model::{
    Cadence, Calendar, ClockTime, DateMacros, Error, Grain, HashMap, Name, Namespace, Result, SourceFile, TableName,
    TaskId, Variable, Variables, built_in_variables,
};
use crate::repo::{Decoded, Snapshot, decode, is_foreign, is_generated, nearest_folder_with};

pub const SETTINGS_FILE: &str = "sqldag.yml";
pub const BASELINE_FILE: &str = "sqldag-baseline.json";

pub struct Project {
    pub snapshot: Snapshot,
    pub settings: Settings,
    pub settings_file: Arc<SourceFile>,
    pub calendar: Calendar,
    pub namespace: Namespace,
    pub edge_list: EdgeList,
    /// The built-in variables and the project's.
    pub variables: Arc<Variables>,
    /// The same variables, as an hourly task has them.
    pub hourly_variables: Arc<Variables>,
    pub source_keys: Patterns,
    /// The keys of `tables`.
    pub checked_tables: Patterns,
    pub functions: Patterns,
    default_settings: Arc<TaskSettings>,
    task_keys: Patterns,
    /// The entries of `tasks`, by the table that each one's key would name.
    table_keys: HashMap<TableName, Vec<usize>>,
    by_file_name: OnceLock<HashMap<String, Vec<String>>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Excluded,
    Schema,
    Scheduled(Cadence),
    Unscheduled,
}

/// A task as the settings give it.
#[derive(Clone)]
pub struct TaskSpec {
    pub id: TaskId,
    /// The id without the name of the instance.
    pub base: TaskId,
    pub settings: Arc<TaskSettings>,
    pub variables: Arc<Variables>,
    /// The entries of `tasks` that apply, in order.
    pub entries: Vec<usize>,
    pub grain: Grain,
}

/// What a task may be named by in the settings, besides its id, and the settings in its script.
#[derive(Clone, Copy, Default)]
pub struct ScriptKeys<'a> {
    pub path: Option<&'a str>,
    pub tables: &'a [TableName],
    pub headers: &'a [TaskEntry],
}

/// The nearest folder at or above `start` with settings or else with scripts, within the git repository.
pub fn find_root(start: &Path) -> Option<PathBuf> {
    nearest_folder_with(start, &[SETTINGS_FILE, "sqldag.yaml"])
        .or_else(|| nearest_folder_with(start, &["daily", "weekly", "monthly"]))
}

impl Project {
    pub fn open(mut snapshot: Snapshot) -> Result<Self> {
        snapshot.admit(|path| path == SETTINGS_FILE);
        let settings_file = settings_file(&snapshot)?;
        let settings: Settings = yaml::parse(&settings_file.text, &settings_file, 0)?;
        settings.validate()?;
        snapshot.admit(|path| is_record(&settings, path));
        let namespace = Namespace::new(&settings.default_catalog, &settings.default_database);
        let mut table_keys: HashMap<TableName, Vec<usize>> = HashMap::default();
        for (index, (key, _)) in
            settings.tasks.iter().enumerate().filter(|(_, (key, entry))| entry.command.is_none() || key.contains('.'))
        {
            table_keys.entry(raw_table(key, namespace)).or_default().push(index);
        }
        let [variables, hourly_variables] = [Cadence::Daily, Cadence::Hourly].map(|cadence| {
            let mut variables = built_in_variables(cadence);
            add_variables(&mut variables, &settings.vars, settings.calendar().macros(cadence.grain()));
            Arc::new(variables)
        });
        Ok(Self {
            task_keys: key_patterns(&settings.tasks, str::to_owned)?,
            source_keys: key_patterns(&settings.sources, |key| table_pattern(key, namespace))?,
            checked_tables: key_patterns(&settings.tables, |key| table_pattern(key, namespace))?,
            functions: function_patterns(&settings.functions)?,
            edge_list: settings
                .edges
                .as_ref()
                .map(|path| edge_list(path, &snapshot, &settings))
                .transpose()?
                .unwrap_or_default(),
            variables,
            hourly_variables,
            calendar: settings.calendar(),
            snapshot,
            settings,
            settings_file,
            namespace,
            table_keys,
            default_settings: Arc::default(),
            by_file_name: OnceLock::new(),
        })
    }

    /// Returns what a path is to the project. `daily` comes last, so that it may be given a glob that holds the others.
    pub fn role(&self, path: &str) -> Role {
        let Settings { exclude, schemas, checks, schedule, .. } = &self.settings;
        if self.is_fixture(path) {
            return Role::Excluded;
        }
        let roles = [
            (exclude, Role::Excluded),
            (schemas, Role::Schema),
            (&schedule.monthly.paths, Role::Scheduled(Cadence::Monthly)),
            (&schedule.weekly.paths, Role::Scheduled(Cadence::Weekly)),
            (&schedule.hourly.paths, Role::Scheduled(Cadence::Hourly)),
            (&schedule.daily.paths, Role::Scheduled(Cadence::Daily)),
            (checks, Role::Scheduled(Cadence::Daily)),
        ];
        roles.into_iter().find(|(paths, _)| paths.is_match(path)).map_or(Role::Unscheduled, |(_, role)| role)
    }

    /// Returns the variables that every task of that grain has.
    pub fn variables_of(&self, grain: Grain) -> &Arc<Variables> {
        match grain {
            Grain::Day => &self.variables,
            Grain::Hour => &self.hourly_variables,
        }
    }

    /// A folder that happens to be called `fixtures` holds tasks if the schedule or `schemas` names it.
    pub fn is_fixture(&self, path: &str) -> bool {
        let Settings { fixtures, schedule, schemas, .. } = &self.settings;
        let others =
            [&schedule.daily.paths, &schedule.weekly.paths, &schedule.monthly.paths, &schedule.hourly.paths, schemas];
        let names_it = |paths: &&Paths| {
            paths.is_match(path) && paths.raw.iter().any(|glob| glob.trim_start_matches("./").starts_with("fixtures"))
        };
        fixtures.is_match(path) && !others.iter().any(names_it)
    }

    /// The settings and the baseline are UTF-8, whatever the other files are.
    pub fn encoding_of(&self, path: &str) -> &'static encoding_rs::Encoding {
        if [SETTINGS_FILE, BASELINE_FILE].contains(&path) { UTF_8 } else { self.settings.encoding.0 }
    }

    /// Returns whether a path is one of the history's files.
    pub fn is_history(&self, path: &str) -> bool {
        is_history(&self.settings, path)
    }

    /// Returns whether `schedule.files` has its extension.
    pub fn is_script(&self, path: &str) -> bool {
        let is_listed = |extension: &str| {
            self.settings
                .schedule
                .files
                .iter()
                .any(|listed| listed.trim_start_matches(['*', '.']).eq_ignore_ascii_case(extension))
        };
        path.rsplit_once('.').is_some_and(|(_, extension)| is_listed(extension))
    }

    /// Schemas and checks are read from `*.sql` and `*.hql` files too, whatever is scheduled.
    pub fn script_paths(&self) -> Vec<&str> {
        self.snapshot.paths().filter(|path| self.is_compiled(path)).collect()
    }

    /// The files that would be tasks or schemas if git did not ignore them.
    pub fn ignored_scripts(&self) -> impl Iterator<Item = &str> {
        let ignored = self.snapshot.ignored.iter().map(String::as_str);
        ignored.filter(|path| self.is_compiled(path) && self.role(path) != Role::Unscheduled)
    }

    /// Returns whether a file at that path is read as a script or a schema.
    fn is_compiled(&self, path: &str) -> bool {
        let Settings { schemas, checks, .. } = &self.settings;
        let is_sql = [".sql", ".hql"].iter().any(|end| path.ends_with(end));
        (self.is_script(path) || is_sql && (schemas.is_match(path) || checks.is_match(path)))
            && !self.settings.exclude.is_match(path)
            && !self.is_fixture(path)
            && !self.is_generated(path)
    }

    /// Returns whether it is one of the DAG files that sqldag writes.
    pub fn is_generated(&self, path: &str) -> bool {
        path.ends_with(".py") && self.snapshot.bytes(path).is_ok_and(|bytes| is_generated(&bytes))
    }

    /// The paths of the files with that name, in any folder.
    pub fn files_named(&self, name: &str) -> &[String] {
        let index = self.by_file_name.get_or_init(|| {
            let mut index: HashMap<String, Vec<String>> = HashMap::default();
            for path in self.snapshot.paths() {
                index.entry(path.rsplit('/').next().unwrap_or(path).into()).or_default().push(path.into());
            }
            index
        });
        index.get(name).map_or(&[], Vec::as_slice)
    }

    /// The exports of the metastore.
    pub fn metastore_paths(&self) -> Vec<&str> {
        self.snapshot.paths().filter(|path| is_csv(path) && self.role(path) == Role::Schema).collect()
    }

    /// Returns whether runs may have to be told apart by their hour.
    pub fn has_hours(&self) -> bool {
        let settings = &self.settings;
        !settings.schedule.hourly.paths.raw.is_empty()
            || settings.tasks.iter().any(|(_, entry)| entry.is_hourly_command())
    }

    /// Returns whether a key of `tasks` names the table.
    pub fn has_settings_for(&self, table: TableName) -> bool {
        self.table_keys.contains_key(&table)
    }

    /// The task of that id, or one for each of its instances.
    pub fn tasks_named(&self, base: TaskId, script: ScriptKeys<'_>) -> Vec<TaskSpec> {
        let entries = self.entries(base, base, script);
        match self.applying(&entries, script).filter_map(TaskEntry::instances).last() {
            None => vec![self.task(base, base, entries, script, None)],
            Some(instances) => {
                let instance = |(name, variables)| {
                    let id = TaskId::new(&format!("{base}.{name}"));
                    self.task(id, base, self.entries(id, base, script), script, Some(variables))
                };
                instances.iter().map(instance).collect()
            }
        }
    }

    /// An entry of `tasks` applies by the task's id, its script's path, or the exact name of a table that it writes.
    fn entries(&self, id: TaskId, base: TaskId, script: ScriptKeys<'_>) -> Vec<usize> {
        let by_path = script.path.into_iter().flat_map(|path| self.task_keys.matching(path));
        let mut entries: Vec<usize> = by_path.filter(|entry| self.settings.tasks.0[*entry].0.contains('/')).collect();
        entries.extend(self.task_keys.matching(&id));
        entries.extend(if id == base { Vec::new() } else { self.task_keys.matching(&base) });
        entries.extend(script.tables.iter().filter_map(|table| self.table_keys.get(table)).flatten());
        entries.sort_unstable();
        entries.dedup();
        entries
    }

    fn applying<'a>(&'a self, entries: &[usize], script: ScriptKeys<'a>) -> impl Iterator<Item = &'a TaskEntry> {
        entries.iter().map(|entry| &self.settings.tasks.0[*entry].1).chain(script.headers)
    }

    fn task(
        &self,
        id: TaskId,
        base: TaskId,
        entries: Vec<usize>,
        script: ScriptKeys<'_>,
        instance: Option<&Entries<RawVariable>>,
    ) -> TaskSpec {
        let mut settings = Arc::clone(&self.default_settings);
        for entry in self.applying(&entries, script) {
            Arc::make_mut(&mut settings).apply(entry);
        }
        let by_path = || {
            script
                .path
                .filter(|path| self.settings.schedule.hourly.paths.is_match(path))
                .is_some_and(|path| self.role(path) == Role::Scheduled(Cadence::Hourly))
        };
        let grain = if settings.cadence.map_or_else(by_path, Cadence::is_hourly) { Grain::Hour } else { Grain::Day };
        let mut variables = Arc::clone(self.variables_of(grain));
        let fires_at = settings.cron.as_ref().map(|cron| cron.time());
        if grain == Grain::Day && fires_at > Some(self.calendar.start) {
            Arc::make_mut(&mut settings).not_before = settings.not_before.max(fires_at);
        }
        if let Some(length) = settings.due_after {
            Arc::make_mut(&mut settings).deadline =
                Some(ClockTime(i32::from(self.calendar.minute) + (length.0 / 60).min(48 * 60) as i32));
        }
        for added in self
            .applying(&entries, script)
            .map(TaskEntry::variables)
            .chain(instance)
            .filter(|added| !added.0.is_empty())
        {
            add_variables(Arc::make_mut(&mut variables), added, self.calendar.macros(grain));
        }
        TaskSpec { id, base, settings, variables, entries, grain }
    }

    /// The settings of a source, where any entry of `sources` matches it.
    pub fn source(&self, table: &str) -> Option<SourceSettings> {
        let entries = self.source_keys.matching(&self.table(table));
        let mut settings = (!entries.is_empty()).then(SourceSettings::default)?;
        for entry in &entries {
            settings.apply(&self.settings.sources.0[*entry].1);
        }
        Some(settings)
    }

    /// What the entries of `tables` ask of a table, where any matches it.
    pub fn table_settings(&self, table: TableName) -> Option<TableSettings> {
        let entries = &self.settings.tables.0;
        let matching = self.checked_tables.matching(&table);
        let mut settings = TableSettings::at(entries[*matching.last()?].0.place.clone());
        for entry in matching {
            settings.apply(&entries[entry].1);
        }
        Some(settings)
    }

    /// Returns those among `tables` that an entry of the setting `tables` matches.
    pub fn tables_with_settings(&self, tables: impl Iterator<Item = TableName>) -> BTreeSet<TableName> {
        if self.settings.tables.0.is_empty() {
            return BTreeSet::new();
        }
        tables.filter(|table| self.checked_tables.is_match(table)).collect()
    }

    /// The tables that the entries of `tasks` name under `writes`.
    pub fn declared_writes(&self) -> impl Iterator<Item = TableName> {
        let lists = self.settings.tasks.iter().filter_map(|(_, entry)| entry.writes.as_ref());
        lists.flat_map(List::iter).map(|name| self.table(name))
    }

    /// A table's name as a user typed it in the settings or on the command line.
    pub fn table(&self, raw: &str) -> TableName {
        raw_table(raw, self.namespace)
    }

    /// Compiles globs over table names. One that does not compile matches nothing, and so is reported as stale.
    pub fn table_patterns<'a>(&self, raw: impl IntoIterator<Item = &'a str>) -> Patterns {
        Patterns::of_names(raw.into_iter().map(|pattern| table_pattern(pattern, self.namespace))).unwrap_or_default()
    }

    /// The top-level keys with their values, whatever the comments and the layout.
    pub fn raw_settings(&self) -> BTreeMap<String, serde_json::Value> {
        yaml::parse(&self.settings_file.text, &self.settings_file, 0).unwrap_or_default()
    }
}

fn add_variables(variables: &mut Variables, added: &Entries<RawVariable>, macros: DateMacros) {
    let meant = |value: &Variable| {
        value.text().and_then(|text| macros.read(text)).map_or_else(|| value.clone(), Variable::Date)
    };
    variables.extend(added.iter().map(|(name, value)| (Name::from(name), meant(&value.0))));
}

fn key_patterns<T>(entries: &Entries<T>, pattern: impl Fn(&str) -> String) -> Result<Patterns> {
    Patterns::of_names(entries.keys().map(&pattern)).map_err(|error| {
        let culprit = entries.0.iter().find(|(key, _)| Patterns::of_names([pattern(key)]).is_err());
        Error { place: culprit.map(|(key, _)| key.place.clone()), ..error }
    })
}

fn function_patterns(names: &List) -> Result<Patterns> {
    Patterns::of_names(names.iter().map(str::to_lowercase)).map_err(|error| error.at(names.0[0].place.clone()))
}

fn raw_table(raw: &str, namespace: Namespace) -> TableName {
    namespace.table(&raw.replace('`', ""))
}

/// The baseline, the history, the edge list and exports of the metastore hold only names and times. Machines write them,
/// so they are often kept out of git, and they are read all the same.
fn is_record(settings: &Settings, path: &str) -> bool {
    path == BASELINE_FILE
        || is_history(settings, path)
        || settings.edges.as_ref().is_some_and(|edges| edges.trim_start_matches("./") == path)
        || is_csv(path) && settings.schemas.is_match(path)
}

fn is_history(settings: &Settings, path: &str) -> bool {
    let with_lower_extension = || match path.rsplit_once('.') {
        Some((stem, extension)) => format!("{stem}.{}", extension.to_lowercase()),
        None => path.to_owned(),
    };
    settings.history.is_match(path)
        || path.contains(char::is_uppercase) && settings.history.is_match(&with_lower_extension())
}

fn is_csv(path: &str) -> bool {
    path.rsplit_once('.').is_some_and(|(_, extension)| extension.eq_ignore_ascii_case("csv"))
}

fn table_pattern(raw: &str, namespace: Namespace) -> String {
    raw_table(raw, if raw.starts_with('*') { Namespace::default() } else { namespace }).to_string()
}

fn edge_list(path: &Located<String>, snapshot: &Snapshot, settings: &Settings) -> Result<EdgeList> {
    let relative = path.trim_start_matches("./");
    // What no snapshot lists, such as `../edges.csv`, comes from the disk.
    if !snapshot.contains(relative) && Path::new(relative).is_relative() && !relative.split('/').any(is_foreign) {
        return Err(
            path.error(format!("there is no file {path}"), "correct the name; if the file is new, `git add` it")
        );
    }
    let bytes = snapshot.bytes(relative).map_err(|error| error.at(path.place.clone()))?;
    let Decoded { file, error, .. } = decode(path, &bytes, settings.encoding.0);
    EdgeList::read(&error.map_or(Ok(file), Err)?)
}

/// The settings are UTF-8, or else in the `encoding` that they name themselves.
fn settings_file(snapshot: &Snapshot) -> Result<Arc<SourceFile>> {
    if !snapshot.contains(SETTINGS_FILE) {
        if snapshot.contains("sqldag.yaml") {
            return Err(Error::new("sqldag.yaml is not read").help(format!("rename it to {SETTINGS_FILE}")));
        }
        return Ok(SourceFile::new(SETTINGS_FILE, String::new()));
    }
    match decode(SETTINGS_FILE, &snapshot.bytes(SETTINGS_FILE)?, UTF_8) {
        Decoded { file, error: None, .. } => Ok(file),
        Decoded { file, error: Some(error), .. } => {
            let settings: Settings = yaml::parse(&file.text, &file, 0).map_err(|_| error)?;
            snapshot.text(SETTINGS_FILE, settings.encoding.0)
        }
    }
}
