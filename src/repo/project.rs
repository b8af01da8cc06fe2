//! A snapshot with its settings applied: which files are scripts, and which settings each task gets.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use encoding_rs::{Encoding, UTF_8};

use super::cache::Cache;
use super::header::{self, Header};
use super::settings::Settings;
use super::snapshot::is_foreign;
use super::yaml::{self, Document};
use super::{EdgeList, Patterns, Snapshot, SourceSettings, TaskSettings, decode};
use crate::model::{
    Cadence, Calendar, Error, Name, Place, Result, SourceFile, Span, TableName, TaskId, Variables, built_in_variables,
};

pub const SETTINGS_FILE: &str = "sqldag.yml";

pub struct Project {
    pub snapshot: Snapshot,
    pub cache: Arc<Cache>,
    pub settings: Settings,
    pub calendar: Calendar,
    pub edge_list: EdgeList,
    /// The built-in variables and the project's.
    pub variables: Arc<Variables>,
    pub document: Document,
    pub task_keys: Patterns,
    pub source_keys: Patterns,
    roles: Vec<(Patterns, Role)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Excluded,
    Schema,
    Scheduled(Cadence),
    Unscheduled,
}

pub struct ScriptFile {
    pub file: Arc<SourceFile>,
    pub role: Role,
    /// The encoding of a file that an engine could not read as it is.
    pub encoding: Option<&'static Encoding>,
    pub headers: Vec<Header>,
    /// Why the text or its headers could not be read.
    pub error: Option<Error>,
}

/// A task as the settings give it, before any SQL is read.
#[derive(Clone)]
pub struct TaskSpec {
    pub id: TaskId,
    /// The id without the name of the instance.
    pub base: TaskId,
    pub settings: TaskSettings,
    pub variables: Arc<Variables>,
    /// The entries of `tasks` that apply, in order.
    pub entries: Vec<usize>,
}

/// The nearest folder at or above `start` with settings or else with scripts, within the git repository.
pub fn find_root(start: &Path) -> Option<PathBuf> {
    let within =
        start.ancestors().position(|folder| folder.join(".git").exists()).map_or(usize::MAX, |depth| depth + 1);
    let having = |names: &[&str]| {
        start.ancestors().take(within).find(|folder| names.iter().any(|name| folder.join(name).exists()))
    };
    having(&[SETTINGS_FILE, "sqldag.yaml"]).or_else(|| having(&["daily", "weekly", "monthly"])).map(Path::to_owned)
}

pub fn is_sql(path: &str) -> bool {
    path.rsplit_once('.')
        .is_some_and(|(_, extension)| extension.eq_ignore_ascii_case("sql") || extension.eq_ignore_ascii_case("hql"))
}

impl Project {
    pub fn open(snapshot: Snapshot, cache: Arc<Cache>) -> Result<Self> {
        let file = settings_file(&snapshot)?;
        let settings: Settings = yaml::parse(&file.text, &file, 0)?;
        let document = Document::new(file);
        settings.validate(&document)?;
        let at = |key: &'static str| {
            let document = &document;
            move |error: Error| error.at(document.place(&[key]))
        };
        let schedule = &settings.schedule;
        // The rarer cadence wins, so that `daily` may be given a glob that holds the others.
        let roles = [
            ("exclude", &settings.exclude, Role::Excluded),
            ("schemas", &settings.schemas, Role::Schema),
            ("schedule", &schedule.monthly.paths, Role::Scheduled(Cadence::Monthly)),
            ("schedule", &schedule.weekly.paths, Role::Scheduled(Cadence::Weekly)),
            ("schedule", &schedule.daily.paths, Role::Scheduled(Cadence::Daily)),
        ];
        let roles = roles
            .into_iter()
            .map(|(key, paths, role)| Ok((Patterns::of_paths(&paths.0).map_err(at(key))?, role)))
            .collect::<Result<_>>()?;
        let task_keys = Patterns::of_names(settings.tasks.keys()).map_err(at("tasks"))?;
        let source_keys = Patterns::of_names(settings.sources.keys().map(|key| table_pattern(key, &settings)))
            .map_err(at("sources"))?;
        let variables = Arc::new(
            built_in_variables()
                .into_iter()
                .chain(settings.vars.0.iter().map(|(name, value)| (Name::from(name), value.0.clone())))
                .collect(),
        );
        let edge_list = match &settings.edges {
            Some(path) => {
                let relative = path.trim_start_matches("./");
                // What no snapshot lists, such as `../edges.csv`, comes from the disk.
                if !snapshot.contains(relative)
                    && Path::new(relative).is_relative()
                    && !relative.split('/').any(is_foreign)
                {
                    return Err(at("edges")(
                        Error::new(format!("there is no file {path}"))
                            .help("correct the name; if the file is new, `git add` it"),
                    ));
                }
                let bytes = snapshot.bytes(relative).map_err(at("edges"))?;
                let (file, _, error) = decode(path, &bytes, settings.encoding.0);
                EdgeList::read(&error.map_or(Ok(file), Err)?)?
            }
            None => EdgeList::default(),
        };
        Ok(Self {
            snapshot,
            cache,
            variables,
            calendar: settings.calendar(),
            settings,
            edge_list,
            document,
            task_keys,
            source_keys,
            roles,
        })
    }

    pub fn role(&self, path: &str) -> Role {
        self.roles.iter().find(|(patterns, _)| patterns.is_match(path)).map_or(Role::Unscheduled, |(_, role)| *role)
    }

    pub fn script_paths(&self) -> Vec<&str> {
        let (excluded, _) = &self.roles[0];
        self.snapshot.paths().filter(|path| is_sql(path) && !excluded.is_match(path)).collect()
    }

    /// `comments` finds the comments of a text, which takes knowing SQL.
    pub fn script(&self, path: &str, comments: impl Fn(&str) -> Vec<Span>) -> Result<ScriptFile> {
        let bytes = self.snapshot.bytes(path)?;
        let (file, actual, mut error) = decode(path, &bytes, self.settings.encoding.0);
        let is_plain = Encoding::for_bom(&bytes).is_none() && (actual == UTF_8 || bytes.is_ascii());
        let comments = if header::may_have_one(&file.text) { comments(&file.text) } else { Vec::new() };
        let headers = header::read(&file, comments.into_iter(), self.calendar.start).unwrap_or_else(|header_error| {
            error.get_or_insert(header_error);
            Vec::new()
        });
        Ok(ScriptFile { role: self.role(path), encoding: (!is_plain).then_some(actual), headers, error, file })
    }

    /// The task of a script, or one for each of its instances.
    pub fn tasks_of_script(&self, script: &ScriptFile) -> Vec<TaskSpec> {
        let path = &script.file.path;
        let id = path.rsplit_once('.').map_or(path.as_str(), |(stem, _)| stem).replace('/', ".");
        self.tasks_named(TaskId::new(&id), Some(script))
    }

    pub fn tasks_named(&self, base: TaskId, script: Option<&ScriptFile>) -> Vec<TaskSpec> {
        let plain = self.task(base, base, script, &[]);
        match &plain.settings.instances {
            Some(instances) => instances
                .keys()
                .map(|name| self.task(TaskId::new(&format!("{base}.{name}")), base, script, &[]))
                .collect(),
            None => vec![plain],
        }
    }

    /// An entry of `tasks` applies by the task's id, its script's path, or the exact name of a table it writes.
    pub fn task(&self, id: TaskId, base: TaskId, script: Option<&ScriptFile>, writes: &[TableName]) -> TaskSpec {
        let by_path =
            script.map(|script| script.file.path.as_str()).into_iter().flat_map(|path| self.task_keys.matching(path));
        let mut entries: Vec<usize> = by_path.filter(|entry| self.settings.tasks.0[*entry].0.contains('/')).collect();
        entries.extend(self.task_keys.matching(&id));
        entries.extend(if id == base { Vec::new() } else { self.task_keys.matching(&base) });
        entries.extend(writes.iter().flat_map(|table| self.task_keys.naming(table)));
        entries.sort_unstable();
        entries.dedup();
        let mut settings = TaskSettings::default();
        entries.iter().for_each(|entry| settings.override_with(&self.settings.tasks.0[*entry].1));
        script.iter().flat_map(|script| &script.headers).for_each(|header| settings.override_with(&header.settings));
        let instance = settings.instances.as_ref().and_then(|instances| instances.get(id.get(base.len() + 1..)?));
        let own = settings.vars.0.iter().chain(instance.iter().flat_map(|variables| &variables.0));
        let mut variables = Arc::clone(&self.variables);
        own.for_each(|(name, value)| _ = Arc::make_mut(&mut variables).insert(Name::from(name), value.0.clone()));
        TaskSpec { id, base, settings, variables, entries }
    }

    /// Where a task got a setting: `path` is its key, and an item of it where it is a list.
    pub fn place_of_setting(&self, task: &TaskSpec, script: Option<&ScriptFile>, path: &[&str]) -> Option<Place> {
        let mut headers = script.into_iter().flat_map(|script| script.headers.iter().rev());
        let header = headers.find(|header| path.iter().all(|part| header.place.text().contains(part)));
        header.map(|header| header.place.clone()).or_else(|| {
            task.entries
                .iter()
                .rev()
                .find_map(|entry| self.document.find(&[&["tasks", &self.settings.tasks.0[*entry].0], path].concat()))
        })
    }

    /// The settings of a source, where any entry of `sources` matches it.
    pub fn source(&self, table: &str) -> Option<SourceSettings> {
        let entries = self.source_keys.matching(&self.table(table));
        let mut settings = (!entries.is_empty()).then(SourceSettings::default)?;
        entries.iter().for_each(|entry| settings.override_with(&self.settings.sources.0[*entry].1));
        Some(settings)
    }

    /// A table's name as a user typed it in the settings or on the command line.
    pub fn table(&self, typed: &str) -> TableName {
        TableName::new(&typed.replace('`', ""), Some(&self.settings.default_database))
    }

    /// Globs over table names; one that does not compile matches nothing, and so is reported as stale.
    pub fn table_patterns(&self, typed: &[String]) -> Patterns {
        Patterns::of_names(typed.iter().map(|pattern| table_pattern(pattern, &self.settings))).unwrap_or_default()
    }
}

fn table_pattern(typed: &str, settings: &Settings) -> String {
    let database = (!typed.starts_with('*')).then_some(settings.default_database.as_str());
    TableName::new(&typed.replace('`', ""), database).to_string()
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
        (file, _, None) => Ok(file),
        (file, _, Some(error)) => {
            let settings: Settings = yaml::parse(&file.text, &file, 0).map_err(|_| error)?;
            snapshot.text(SETTINGS_FILE, settings.encoding.0)
        }
    }
}
