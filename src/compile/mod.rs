//! Takes every script through `sql`, `bind` and `lineage`, in parallel. The cache stands here, around those stages:
//! none of them knows of it.

mod checks;
mod concrete;
mod dags;
mod doubt;
mod export;
mod facts;
mod order;
mod parts;
mod secrets;

use std::cell::RefCell;
use std::sync::Arc;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::bind::bound::Bound;
use crate::bind::{self, Catalog, Declarer, Fault, History, Outline, Schema};
use crate::cache::{Cache, Lazy};
use crate::lineage::Access;
use crate::lineage::columns::{self, Columns, IdleJoin, Use};
use crate::lineage::keys::{self, Stored};
use crate::model::{
    Cadence, Dialect, Finding, HashMap, HashSet, Name, Place, Result, SourceFile, Span, TableName, Variable, Variables,
    key_of,
};
use crate::script::{Followed, Form, Outside, ScriptFile, folder_of};
use crate::secret::without_secrets;
use crate::settings::{Launch, Project, Role, TaskSpec};
use crate::sql::ProblemKind;
use crate::sql::plan::Plan;
use crate::sql::{Problem, Unit};
pub use checks::{Check, Proved};
pub use concrete::Concrete;
pub use dags::{DagFile, possible_dag_files};
pub use doubt::Doubt;
pub use parts::Part;
pub use secrets::secret_variables;

pub struct Scripts {
    pub all: Vec<Script>,
    pub catalog: Catalog,
    /// The team's own. The scripts of their tasks are among `all`.
    pub dag_files: Vec<DagFile>,
    /// What the SQL alone shows of each table that it fills.
    pub inferred: HashMap<TableName, facts::Inferred>,
    /// What the settings ask of tables, and no check needs to test.
    pub proved: Vec<Proved>,
}

/// A script under one set of variables.
pub struct Script {
    pub source: Arc<ScriptFile>,
    /// `Schema` for a file of plain CREATE TABLE statements, wherever it stands.
    pub role: Role,
    /// Its settings, which make it a task if its role is to be scheduled.
    pub spec: TaskSpec,
    pub unit: Arc<Unit>,
    pub outside: Outside,
    /// Another script is made of it, and it is no task of its own.
    pub part: Option<Part>,
    pub check: Option<Arc<Check>>,
    pub outline: Outline,
    pub compiled: Compiled,
}

/// What binding and the folds make of one script.
#[derive(Default, Serialize, Deserialize)]
pub struct Compiled {
    pub access: Arc<Access>,
    pub columns: Lazy<Columns>,
    /// The tables that `columns` draws on, which can be told without unpacking it.
    pub source_tables: Vec<TableName>,
    pub idle_joins: Vec<IdleJoin>,
    pub faults: Vec<Fault>,
    pub stored: Vec<Stored>,
    problems: Vec<Problem>,
    schemas: Vec<(TableName, Option<Schema>)>,
}

/// Why a unit is bound. The cache keeps one result of it for each.
#[derive(Clone, Copy, PartialEq, Hash)]
enum Purpose {
    Plain,
    /// The settings ask for checks, which a proof could spare.
    WithProofs,
    /// Only to see what it does by itself, before there is a catalog.
    Alone,
}

/// A script that is yet to be bound, with its plan if that had to be made for its outline.
type Outlined = (Script, Option<Plan>);

impl Scripts {
    pub fn of_project(project: &Project, cache: &Cache) -> Result<Self> {
        let compared = &project.settings.compare;
        let named = project.snapshot.paths().filter(|path| !compared.typed.is_empty() && compared.is_match(path));
        let (dag_files, of_dags) = dags::load(project, &possible_dag_files(project, named), cache)?;
        let (taken, mut paths): (HashSet<&str>, _) =
            (dag_files.iter().map(|file| file.path.as_str()).collect(), project.script_paths());
        paths.retain(|path| !taken.contains(path));
        let mut files =
            outline_files(project, &paths, |path| ScriptFile::read(project, path), &Variables::new(), cache)?;
        files.push(of_dags);
        let mut scripts = Self { dag_files, ..Self::bind(project, files, cache)? };
        let checks = &project.settings.checks;
        for script in scripts.all.iter_mut().filter(|it| !checks.typed.is_empty() && checks.is_match(it.path())) {
            script.check = Some(Arc::default());
        }
        scripts.add_table_checks(project, cache);
        Ok(scripts)
    }

    /// `overrides` win over every task's variables.
    pub fn compile(
        project: &Project,
        paths: &[&str],
        read: impl Fn(&str) -> Result<ScriptFile> + Sync,
        overrides: &Variables,
        cache: &Cache,
    ) -> Result<Self> {
        Self::bind(project, outline_files(project, paths, read, overrides, cache)?, cache)
    }

    /// Tasks that are given from outside, and those of some DAG files, with the project's schemas.
    pub fn of_tasks(
        project: &Project,
        tasks: Vec<(Arc<ScriptFile>, TaskSpec)>,
        dag_files: &[String],
        cache: &Cache,
    ) -> Result<Self> {
        let (dag_files, of_dags) = dags::load(project, dag_files, cache)?;
        let none = Variables::new();
        let mut all: Vec<Outlined> =
            tasks.into_par_iter().map(|(source, spec)| outlined(project, &source, spec, &none, cache)).collect();
        for path in project.script_paths().into_iter().filter(|path| project.role(path) == Role::Schema) {
            all.extend(instances(project, &Arc::new(ScriptFile::read(project, path)?), &none, cache));
        }
        Ok(Self { dag_files, ..Self::bind(project, vec![all, of_dags], cache)? })
    }

    fn bind(project: &Project, files: Vec<Vec<Outlined>>, cache: &Cache) -> Result<Self> {
        let count = files.iter().map(Vec::len).sum();
        let mut lists: (Vec<Script>, Vec<Option<Plan>>) = (Vec::with_capacity(count), Vec::with_capacity(count));
        lists.extend(files.into_iter().flatten());
        let (mut all, mut plans) = lists;
        parts::set_aside(&mut all, project, cache);
        let at_export = |history: &History| export::history_at_export(project, history, cache);
        let mut catalog = Catalog::declared_in(
            &declarers(&all),
            export::metastore(project)?,
            at_export,
            project.settings.schema_changes,
        );
        let order = order::Order::of(&all, &catalog);
        let mut learner = facts::Learner::new(project, &all, &mut catalog);
        let purpose = if project.settings.tables.0.is_empty() { Purpose::Plain } else { Purpose::WithProofs };
        for level in &order.levels {
            let work: Vec<_> = level.iter().map(|index| (&*all[*index].unit, plans[*index].take())).collect();
            let results: Vec<Compiled> =
                work.into_par_iter().map(|(unit, plan)| compiled(unit, plan, &catalog, cache, purpose)).collect();
            for (&index, mut compiled) in level.iter().zip(results) {
                let script = &mut all[index];
                for (table, schema) in
                    std::mem::take(&mut compiled.schemas).into_iter().filter(|(table, _)| order.defines(index, *table))
                {
                    catalog.define(table, schema, &script.unit);
                }
                script.outline.problems.append(&mut compiled.problems);
                script.compiled = compiled;
                learner.take_in(script, &mut catalog);
                for problem in &mut script.outline.problems {
                    let place = Place::new(&script.unit.file, problem.span);
                    problem.message = without_secrets(&problem.message, &place);
                    problem.help = without_secrets(&problem.help, &place);
                }
            }
        }
        Ok(Self { all, catalog, dag_files: Vec::new(), inferred: learner.inferred, proved: Vec::new() })
    }

    /// Binds a script again, for what is too seldom needed to be kept.
    pub fn bound(&self, script: &Script) -> Bound {
        bind::bind(&script.unit.parse(), &script.unit, &|table| self.catalog.entry(table))
    }
}

fn outline_files(
    project: &Project,
    paths: &[&str],
    read: impl Fn(&str) -> Result<ScriptFile> + Sync,
    overrides: &Variables,
    cache: &Cache,
) -> Result<Vec<Vec<Outlined>>> {
    let outline = |path: &&str| Ok(instances(project, &Arc::new(read(path)?), overrides, cache));
    // Of several errors the first is given, whichever thread comes upon one first.
    paths.par_iter().map(outline).collect::<Vec<_>>().into_iter().collect()
}

fn declarers(scripts: &[Script]) -> Vec<Declarer<'_>> {
    let in_use = scripts.iter().enumerate().filter(|(_, script)| script.role != Role::Unscheduled);
    in_use.map(|(index, it)| Declarer { index, unit: &it.unit, outline: &it.outline, role: it.role }).collect()
}

/// A key of `tasks` may name a table, and only the outline tells which tables a script writes.
fn instances(project: &Project, source: &Arc<ScriptFile>, overrides: &Variables, cache: &Cache) -> Vec<Outlined> {
    let outline = |spec: TaskSpec| outlined(project, source, spec, overrides, cache);
    let first: Vec<Outlined> = source.tasks(project, &[]).into_iter().map(outline).collect();
    if !first.iter().flat_map(|(script, _)| &script.outline.outputs).any(|table| project.has_settings_for(*table)) {
        return first;
    }
    let with_table_keys = |(script, plan): Outlined| {
        let tables: Vec<TableName> =
            script.outline.outputs.iter().copied().filter(|table| project.has_settings_for(*table)).collect();
        if tables.is_empty() {
            return vec![(script, plan)];
        }
        let is_instance = script.spec.id != script.spec.base;
        source
            .tasks(project, &tables)
            .into_iter()
            .filter(|spec| !is_instance || spec.id == script.spec.id)
            .map(outline)
            .collect()
    };
    first.into_iter().flat_map(with_table_keys).collect()
}

fn outlined(
    project: &Project,
    source: &Arc<ScriptFile>,
    mut spec: TaskSpec,
    overrides: &Variables,
    cache: &Cache,
) -> Outlined {
    overrides.iter().for_each(|(name, value)| _ = Arc::make_mut(&mut spec.variables).insert(*name, value.clone()));
    let (unit, outside) = source.unit(project, &spec, None);
    outline_of_followed(Arc::clone(source), Followed { spec, unit, outside }, cache)
}

fn outline_of_followed(source: Arc<ScriptFile>, Followed { spec, unit, outside }: Followed, cache: &Cache) -> Outlined {
    let unit = Arc::new(unit);
    let (mut outline, plan) = outline(&unit, cache);
    if let Some(error) = &source.error {
        let span = error.place.as_ref().map_or(Span::default(), |place| place.span);
        outline.problems = vec![Problem::syntax(span, &error.message, error.help.clone().unwrap_or_default())];
    }
    let role = source.role;
    let mut script =
        Script { source, role, spec, unit, outside, part: None, check: None, outline, compiled: Compiled::default() };
    // A program, or a script that uses a date, has work to do each night, even if all its SQL does is create a table.
    let only_declares = script.outline.only_declares.is_some()
        && script.error().is_none()
        && !script.uses_date()
        && !script.source.form.is_program();
    script.role = match (role, script.spec.settings.run) {
        (Role::Scheduled(_), Some(true)) => role,
        (Role::Scheduled(_), Some(false)) => Role::Schema,
        _ if only_declares => Role::Schema,
        _ => role,
    };
    (script, plan)
}

/// Also gives the plan, if that had to be made.
fn outline(unit: &Unit, cache: &Cache) -> (Outline, Option<Plan>) {
    let mut plan = None;
    let outline = cache.get_or_make(key_of(("outline", unit.key)), || Outline::of(plan.insert(unit.parse())));
    (outline, plan)
}

/// The result depends on the unit and on the names that the binder looks up, which are recorded as it runs.
fn compiled(unit: &Unit, plan: Option<Plan>, catalog: &Catalog, cache: &Cache, purpose: Purpose) -> Compiled {
    cache.get_or_trace(
        key_of(("compiled", purpose, unit.key)),
        |table| catalog.key(*table),
        || {
            let (plan, looked_up) = (plan.unwrap_or_else(|| unit.parse()), RefCell::new(HashSet::default()));
            let look_up = |table| {
                looked_up.borrow_mut().insert(table);
                catalog.entry(table)
            };
            let mut bound = bind::bind(&plan, unit, &look_up);
            let (access, wants_proofs) = (Access::of(&bound), purpose == Purpose::WithProofs);
            let (stored, faults) = keys::infer(&bound, &access, &look_up, unit.context.dialect, wants_proofs);
            bound.faults.extend(faults);
            (looked_up.take().into_iter().collect(), Compiled::of(bound, access, stored))
        },
    )
}

impl Compiled {
    fn of(bound: Bound, access: Access, stored: Vec<Stored>) -> Self {
        let (columns, idle_joins) = columns::trace(&bound);
        let sources = columns
            .outputs
            .iter()
            .flat_map(columns::Output::all_sources)
            .chain(columns.shared.iter().chain([&columns.mentions]).flat_map(|set| set.iter()));
        let source_tables = sources
            .filter(|source| source.usage != Use::Repeats)
            .filter_map(|source| source.origin.table())
            .collect::<HashSet<_>>();
        let Bound { faults, problems, schemas, .. } = bound;
        Self {
            access: Arc::new(access),
            source_tables: source_tables.into_iter().collect(),
            columns: columns.into(),
            idle_joins,
            faults,
            stored,
            problems,
            schemas,
        }
    }
}

impl Script {
    /// The first problem that leaves its tables in doubt.
    pub fn error(&self) -> Option<&Problem> {
        self.outline.error()
    }

    pub fn cadence(&self) -> Cadence {
        let by_place = if let Role::Scheduled(cadence) = self.role { cadence } else { Cadence::Daily };
        self.spec.settings.cadence.unwrap_or(by_place)
    }

    /// Whether its SQL, its arguments or its environment depend on the run day.
    pub fn uses_date(&self) -> bool {
        let is_date = |name: &Name| matches!(self.spec.variables.get(name), Some(Variable::Date(_)));
        let settings = &self.spec.settings;
        let given = || settings.args.iter().map(|word| &word.value).chain(settings.env.values());
        let is_argument = |name: &Name| given().any(|word| word.contains(&format!("{{{name}}}")));
        self.outline.variables.iter().any(is_date)
            || self.unit.context.assembly.as_ref().is_some_and(|assembly| !assembly.dates.is_empty())
            || self.spec.variables.keys().any(|name| is_argument(name) && is_date(name))
    }

    /// A problem in DDL that is never run costs only a schema. One in a view hides what its readers read.
    pub fn is_harmless(&self, problem: &Problem) -> bool {
        self.role == Role::Schema && (!problem.bears_on_view || problem.kind == ProblemKind::Misread)
    }

    /// How it is started.
    pub fn launch(&self, project: &Project) -> Launch {
        let (launch, settings) = (project.launch(&self.spec.settings), &self.spec.settings);
        let is_spark = self
            .unit
            .context
            .assembly
            .iter()
            .flat_map(|assembly| &assembly.calls)
            .any(|call| call.dialect == Dialect::Spark)
            && self.source.file.text.contains("pyspark");
        let program = match self.source.form {
            Form::Sql | Form::Jinja => return launch,
            Form::Shell => "bash",
            Form::Python if is_spark => "spark-submit",
            Form::Python | Form::Notebook => "python",
            Form::DataX => "datax.py",
        };
        let mut launch = Launch::of_program(
            program,
            settings,
            if self.outside.starts_at_root { "" } else { folder_of(self.path()) },
        );
        // `bash FILE` does not look at the file's first line.
        let is_strict =
            self.source.file.text.lines().take(1).any(|line| line.starts_with("#!") && line.contains(" -e"));
        launch.options.extend((is_strict && program == "bash").then(|| "-e".into()));
        launch
    }

    pub fn access(&self) -> &Access {
        &self.compiled.access
    }

    pub fn columns(&self) -> &Columns {
        &self.compiled.columns
    }

    pub fn path(&self) -> &str {
        &self.source.file.path
    }

    /// Its file, marked with what may be shown of it.
    pub fn typed_file(&self) -> &SourceFile {
        self.outside.script.as_ref().unwrap_or(&self.source.file)
    }

    /// Its SQL.
    pub fn text(&self) -> &str {
        &self.unit.file.text
    }

    /// The stretches of its text between comments.
    pub fn code(&self) -> impl Iterator<Item = &str> {
        let (text, mut from) = (self.text(), 0);
        let ends = crate::sql::comments(text).map(Span::range).chain(std::iter::once(text.len()..text.len()));
        ends.map(move |comment| &text[std::mem::replace(&mut from, comment.end)..comment.start])
    }

    /// With no span, the file as a whole.
    pub fn place(&self, span: impl Into<Option<Span>>) -> Place {
        let entry = self.check.as_ref().and_then(|check| check.entry.clone());
        entry.unwrap_or_else(|| Place::new(&self.unit.file, span.into().unwrap_or_default()))
    }

    pub fn finding(
        &self,
        span: impl Into<Option<Span>>,
        message: impl Into<String>,
        help: impl Into<String>,
    ) -> Finding {
        Finding::new(self.place(span), message, help)
            .task(matches!(self.role, Role::Scheduled(_)).then_some(self.spec.id))
    }
}
