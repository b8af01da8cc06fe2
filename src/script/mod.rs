//! Takes a script's file, of any form, to its settings and to the SQL that engines get from it. Nothing is ever run.
//!
//! Plain SQL needs no more than decoding. Shell, Python and Jinja are **followed**: an interpreter for each goes
//! through the program with values that may be dates, choices or unknown. The interpreters share one `Reader`, which
//! takes note of each text that reaches an engine. `assemble` then joins those texts into one unit of SQL, with a map
//! back to where each character was written.

mod assemble;
mod budget;
mod calls;
mod combine;
mod comparison;
mod dag_graph;
mod dags;
mod date_text;
mod disk;
mod files;
mod flow;
mod fork;
mod form;
mod format;
mod gathered;
mod guard;
mod handed;
mod header;
mod holes;
mod local;
mod merge;
mod noting;
mod plain;
mod python;
mod reader;
mod session;
mod shell;
mod side_effects;
mod start;
mod text;
mod time;
mod transfer;
mod words;

use std::sync::Arc;

use encoding_rs::{Encoding, UTF_8};

use crate::model::{
    Client, Dialect, Error, Key, Name, Period, Place, Result, SourceFile, Span, TableName, Variables, key_of,
};
use crate::repo::{Decoded, decode};
use crate::settings::{Launch, Project, Role, ScriptKeys, TaskEntry, TaskSpec};
use crate::sql::{self, Context, Unit};
pub use dag_graph::{Awaited, Dag, DagTask, StartRule, Wait};
pub use dags::{Followed, may_define_dags};
use files::MAX_PROGRAM_BYTES;
pub use files::{find_file, folder_of, resolved};
use form::starts_notebook;
pub use form::{Form, task_id};
use python::jinja;
use reader::{Languages, Reader};
pub use side_effects::{ProgramFinding, ProgramFindingKind, SideEffects, Transfer};

const LANGUAGES: Languages = Languages { shell: shell::run_line, python: python::run };

/// A program with one of these in it is meant to store something.
const SIGNS_OF_SQL: [&str; 5] = ["insert overwrite", "load data inpath", ".sql(", ".saveastable(", ".insertinto("];

pub struct ScriptFile {
    pub file: Arc<SourceFile>,
    pub form: Form,
    pub role: Role,
    /// The encoding of a file that an engine could not read as it is.
    pub encoding: Option<&'static Encoding>,
    /// If the settings give the script no `args`, it may be started with any.
    pub has_any_arguments: bool,
    /// The file is one of the team's own Airflow DAG files, whose tasks are its scripts.
    pub is_dag_file: bool,
    /// The script's arguments only show how it is started, so a date among them stands for any day.
    has_example_arguments: bool,
    headers: Vec<TaskEntry>,
    /// A hash of the comments in which the script's headers stand.
    pub header_key: Key,
    /// Why the text or its headers could not be read.
    pub error: Option<Error>,
}

impl ScriptFile {
    pub fn read(project: &Project, path: &str) -> Result<Self> {
        Ok(Self::of(project, path, &project.snapshot.bytes(path)?))
    }

    pub fn of(project: &Project, path: &str, bytes: &[u8]) -> Self {
        let Decoded { file, encoding: actual, mut error } = decode(path, bytes, project.settings.encoding.0);
        let is_plain = Encoding::for_bom(bytes).is_none() && (actual == UTF_8 || bytes.is_ascii());
        let form = match Form::of(path) {
            Some(Form::Sql | Form::Python) if starts_notebook(&file.text) => Form::Notebook,
            Some(Form::Sql) | None
                if project.settings.templates.is_some()
                    && ["{{", "{%", "{#"].iter().any(|mark| file.text.contains(mark)) =>
            {
                Form::Jinja
            }
            None if file.text.starts_with("#!") => {
                if file.text.lines().take(1).any(|line| line.contains("python")) {
                    Form::Python
                } else {
                    Form::Shell
                }
            }
            form => form.unwrap_or(Form::Sql),
        };
        let file = if form.is_program() { file } else { file.marked_as_sql() };
        if form != Form::Sql && file.text.len() > MAX_PROGRAM_BYTES {
            let message = format!(
                "the file is larger than {} MB, which is the limit for one that is not plain SQL",
                MAX_PROGRAM_BYTES >> 20
            );
            error.get_or_insert(
                Error::new(message).help("split it, or list it under `exclude`").at(Place::whole(&file)),
            );
        }
        let has_hash_comments = form.is_program() && !file.text.starts_with("--");
        let comments: Vec<Span> = match header::may_have_one(&file.text) {
            true if has_hash_comments => header::hash_comments(&file.text),
            true => sql::comments(&file.text).collect(),
            false => Vec::new(),
        };
        let header_key = key_of(comments.iter().map(|span| &file.text[span.range()]).collect::<Vec<_>>());
        let headers =
            header::read(&file, comments.into_iter(), project.calendar.start).unwrap_or_else(|header_error| {
                error.get_or_insert(header_error);
                Vec::new()
            });
        Self {
            header_key,
            role: project.role(path),
            form,
            encoding: (!is_plain).then_some(actual),
            has_any_arguments: false,
            is_dag_file: false,
            has_example_arguments: false,
            headers,
            error,
            file,
        }
    }

    /// Makes a script from a text that stands inside another file.
    pub fn embedded(name: String, text: String, form: Form) -> Self {
        let file = SourceFile::new(name, text);
        Self {
            file: if form.is_program() { file } else { file.marked_as_sql() },
            form,
            role: Role::Unscheduled,
            encoding: None,
            has_any_arguments: false,
            is_dag_file: false,
            has_example_arguments: false,
            headers: Vec::new(),
            header_key: 0,
            error: None,
        }
    }

    /// Prepares a file that is looked at alone, with no settings to say how it is run.
    pub fn on_its_own(mut self, arguments: &[String]) -> Self {
        if !arguments.is_empty() {
            self.headers.push(TaskEntry::with_arguments(arguments));
        }
        let form =
            if self.form == Form::Sql && jinja::seems_a_template(&self.file.text) { Form::Jinja } else { self.form };
        let has_any_arguments = !matches!(self.role, Role::Scheduled(_));
        Self { form, has_any_arguments, has_example_arguments: !arguments.is_empty(), ..self }
    }

    /// Returns the script's task, or one for each of its instances. `tables` are those that it is known to write.
    pub fn tasks(&self, project: &Project, tables: &[TableName]) -> Vec<TaskSpec> {
        let path = &self.file.path;
        project.tasks_named(task_id(path), ScriptKeys { path: Some(path), tables, headers: &self.headers })
    }

    /// Follows the script to its SQL. With a `run`, the dates of a program or a template are those of that run.
    pub fn unit(&self, project: &Project, task: &TaskSpec, run: Option<Period>) -> (Unit, SideEffects) {
        self.followed(project, task, || Reader::new(project, self, task, run, LANGUAGES))
    }

    /// Follows the script as on a night on which every program that it starts succeeds.
    pub fn unit_of_a_good_night(&self, project: &Project, task: &TaskSpec, run: Option<Period>) -> (Unit, SideEffects) {
        self.followed(project, task, || {
            let mut reader = Reader::new(project, self, task, run, LANGUAGES);
            reader.assumes_success = true;
            reader
        })
    }

    fn context(&self, project: &Project, task: &TaskSpec, launch: &Launch) -> Context {
        let mut namespace = project.namespace;
        let entered = launch.database.clone().or_else(|| launch.database_in_options());
        if let Some(database) = entered.filter(|_| !self.form.is_program()) {
            namespace.enter_database(&database.to_lowercase());
        }
        let dialect = match launch.client {
            Client::SparkSql if task.settings.engine.program.is_some() && !self.form.is_program() => Dialect::Spark,
            Client::Hive if task.settings.engine.program.is_some() && !self.form.is_program() => Dialect::Hive,
            _ => project.settings.dialect,
        };
        let setting = |option: &str| {
            option
                .trim_start_matches("--conf")
                .trim_start_matches([' ', '='])
                .split_once('=')
                .map(|(key, value)| (key.to_owned(), value.to_owned()))
        };
        Context {
            dialect,
            client: launch.client,
            namespace,
            version: task.settings.engine.version.or(project.settings.engine.version),
            functions: project.settings.functions.iter().map(|name| Name::from(&name.to_lowercase())).collect(),
            variables: Arc::clone(&task.variables),
            settings: launch
                .options
                .iter()
                .filter(|_| !self.form.is_program())
                .filter_map(|option| setting(option))
                .collect(),
            environment: task
                .settings
                .env
                .iter()
                .map(|(name, value)| (name.clone(), as_references(value, task)))
                .collect(),
            assembly: None,
        }
    }

    fn followed<'a>(&self, project: &Project, task: &TaskSpec, fresh: impl Fn() -> Reader<'a>) -> (Unit, SideEffects) {
        let launch = project.launch(&task.settings);
        let context = self.context(project, task, &launch);
        let text = &self.file.text;
        let has_macros = || {
            (text.contains("$[") || text.contains("${system."))
                && !project.calendar.macros(task.grain).all_in(text).is_empty()
        };
        if self.error.is_some() || self.form == Form::Sql && launch.init.is_empty() && !has_macros() {
            return (Unit::new(Arc::clone(&self.file), context), SideEffects::default());
        }
        let follow = || {
            let mut reader = fresh();
            let macros = self.follow(&mut reader, context.dialect, &launch.init, &fresh);
            let (unit, side_effects) = assemble::unit(&mut reader, &task.settings, context.clone());
            (unit, SideEffects { macros, ..side_effects })
        };
        guard::guarded(follow).unwrap_or_else(|place| {
            let mut reader = fresh();
            reader.unknown_sql(0, format!("sqldag failed on this file, or on one that it uses, at {place}"));
            assemble::unit(&mut reader, &task.settings, context)
        })
    }

    /// Follows the script in its own language, and returns the date macros that it has.
    fn follow<'a>(
        &self,
        reader: &mut Reader<'a>,
        dialect: Dialect,
        init: &[String],
        fresh: impl Fn() -> Reader<'a>,
    ) -> Variables {
        let script = reader.files.script();
        let text = reader.script_text();
        match self.form {
            Form::Sql => return plain::read(reader, dialect, script.text(), init),
            Form::Jinja => {
                let sql = jinja::render(reader);
                return plain::read(reader, dialect, sql, init);
            }
            Form::Shell => shell::read(reader, fresh),
            Form::Python | Form::Notebook => {
                let start = reader.start();
                reader.always_fails = !python::run(reader, &text, Some(&script), start);
            }
            Form::DataX => {
                let definition =
                    |(name, value): (&str, text::Text)| text::Text::from("-D").and(name).and("=").plus(&value);
                let values: Vec<_> =
                    reader.variables().into_iter().map(definition).chain(reader.start().arguments).collect();
                transfer::datax(reader, &text, &values);
            }
        }
        let has_done_nothing = reader.gathered.calls.iter().all(|call| call.parts.is_empty())
            && reader.gathered.transfers.is_empty()
            && reader.gathered.findings.is_empty()
            && reader.gathered.errors.is_empty();
        if has_done_nothing && !reader.always_fails && self.seems_to_hold_sql() {
            reader.note(
                ProgramFindingKind::Unreached,
                0,
                "it holds SQL, but with these `args` none of that reaches an engine",
            );
        }
        Variables::new()
    }

    pub fn seems_to_hold_sql(&self) -> bool {
        let mut code = self.file.text.lines().filter(|line| !line.trim_start().starts_with('#')).map(str::to_lowercase);
        code.any(|line| SIGNS_OF_SQL.iter().any(|sign| line.contains(sign)))
    }
}

/// Returns the value with each `{name}` of a variable spelled as SQL refers to it.
fn as_references(value: &str, task: &TaskSpec) -> String {
    let spelled = |text: String, name: &Name| {
        text.replace(&format!("${{{name}}}"), &format!("{{{name}}}"))
            .replace(&format!("{{{name}}}"), &format!("${{{name}}}"))
    };
    task.variables.keys().fold(value.to_owned(), spelled)
}
