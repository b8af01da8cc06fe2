//! Runs one task in a world, statement by statement, and leaves the session as it found it.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::rewrite::rewritten;
use super::script::{self, Call, ScriptStep, StepKind};
use super::session::{Sandbox, Site, number};
use super::shape::Shape;
use super::world::{Hidden, Own, View, World};
use super::{Cause, Stop};
use crate::bind::BindFindingKind;
use crate::compile::{Check, Concrete};
use crate::graph::Task;
use crate::model::{Dialect, Name, Period, Result, Span, TableName, TaskId, join};
use crate::settings::OnFailure;
use crate::sql::plan::{
    Action, Create, CreateKind, Cte, ExprKind, Format, Insert, OverwriteMode, PartitionValue, Statement, TableRef,
};
use crate::sql::{self, name_in_sql, table_in_sql, text_in_sql};

const NEEDS_THE_CLUSTER: &str = "it calls a function that only the cluster has, so only `try --scratch` can run it";

#[derive(Clone, Copy, PartialEq, serde::Serialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Ok,
    /// The task is a check that has failed, and only warns.
    Warned,
    Failed,
    /// The sandbox cannot run the task safely.
    Skipped,
    /// A task above this one has failed.
    Blocked,
}

pub struct TaskResult {
    pub id: TaskId,
    pub state: State,
    pub cause: Option<Cause>,
    /// What to keep in mind when reading the task's numbers.
    pub notes: Vec<String>,
}

impl State {
    pub fn has_run(self) -> bool {
        matches!(self, Self::Ok | Self::Warned)
    }
}

impl World<'_> {
    pub(super) fn run_task(&mut self, task: &Task, period: Period, sandbox: &mut Sandbox<'_>) -> Result<TaskResult> {
        let (state, cause) = match self.outcome_of(task, period, sandbox) {
            Ok(None) => (State::Ok, None),
            Ok(Some(verdict)) if task.settings().on_failure == Some(OnFailure::Warn) => (State::Warned, Some(verdict)),
            Ok(Some(cause)) | Err(Stop::Failed(cause)) => (State::Failed, Some(cause)),
            Err(Stop::Skipped(cause)) => (State::Skipped, Some(cause)),
            Err(Stop::Broken(error)) => return Err(error),
        };
        let note =
            |view: TableName| format!("it reads production through the view {view}, which the project does not define");
        let notes = std::mem::take(&mut self.foreign_views).into_iter().map(note).collect();
        // A script that sqldag writes from the settings stands in no file.
        let cause = cause.map(|cause| Cause { place: cause.place.filter(|_| !task.is_table_check()), ..cause });
        Ok(TaskResult { id: task.id, state, cause, notes })
    }

    /// Returns the verdict of a check that has found bad rows.
    fn outcome_of(&mut self, task: &Task, period: Period, sandbox: &mut Sandbox<'_>) -> Result<Option<Cause>, Stop> {
        let Some(source) = task.file().filter(|_| task.settings().command.is_none()) else {
            return Err(Stop::skipped("it is a command, and has no SQL"));
        };
        if task.is_foreign() {
            return Err(Stop::skipped("it stands in one of your own DAG files"));
        }
        let (unit, side_effects) = script::unit_on(&self.analysis.project, source, &task.spec, period);
        let calls = script::calls(&unit, &side_effects, &self.analysis.scripts.catalog)?;
        let declares_more = !task.settings().writes.is_empty();
        if declares_more {
            return Err(Stop::skipped("it writes tables without SQL"));
        }
        if calls.is_empty() {
            return Err(Stop::skipped("it hands no SQL to an engine"));
        }
        self.require_no_overwritten_input(task)?;
        self.clock = self.analysis.project.calendar.wall_clock_of_run(period);
        if sandbox.site == Site::Local && self.needs_the_cluster(task) {
            return Err(Stop::skipped(NEEDS_THE_CLUSTER));
        }
        self.run_calls(calls, task.check.as_deref(), sandbox)
    }

    /// Fails a task that overwrites its input. In the sandbox it reads one table and writes another, so the engine
    /// would not object.
    fn require_no_overwritten_input(&self, task: &Task) -> Result<(), Stop> {
        let Some(script) = task.script(&self.analysis.scripts) else { return Ok(()) };
        match script.compiled.findings.iter().find(|it| it.kind == BindFindingKind::OverwrittenInput && !it.is_doubtful)
        {
            Some(finding) => Err(Stop::failed(&finding.message).at(script.place(finding.span))),
            None => Ok(()),
        }
    }

    fn needs_the_cluster(&self, task: &Task) -> bool {
        let functions = &self.analysis.project.functions;
        let text = task.script(&self.analysis.scripts).map_or("", |script| script.text());
        sql::words_of_statements(text).flatten().any(|word| functions.is_match(&word))
    }

    pub(super) fn run_calls(
        &mut self,
        calls: Vec<Call>,
        check: Option<&Check>,
        sandbox: &mut Sandbox<'_>,
    ) -> Result<Option<Cause>, Stop> {
        let mut verdict = None;
        for Call { concrete, settings, steps } in calls {
            let actions = concrete.plan.statements.iter().flat_map(|statement| &statement.actions);
            self.about_to_change = actions.filter_map(Action::target).map(|table| table.name).collect();
            let script = Rc::new(concrete);
            let mut runner = Runner {
                world: self,
                sandbox,
                script: &script,
                check,
                queries: 0,
                verdict: &mut verdict,
                named: BTreeSet::new(),
                undo: BTreeSet::new(),
                missing_functions: BTreeSet::new(),
            };
            let outcome = runner.run(&settings, &steps);
            if !matches!(outcome, Err(Stop::Broken(_))) {
                runner.leave_no_trace()?;
            }
            // The readers of a skipped task get production's version, and never half of tonight's.
            for table in std::mem::take(&mut self.about_to_change) {
                if matches!(outcome, Err(Stop::Skipped(_))) && self.tables.contains_key(&table) {
                    self.reserve(table, sandbox)?;
                }
            }
            outcome?;
            self.by_chance.take_in(&script.bound);
            self.by_clock.take_in(&script.bound);
        }
        Ok(verdict)
    }
}

struct Runner<'r, 'w, 'e> {
    world: &'r mut World<'w>,
    sandbox: &'r mut Sandbox<'e>,
    script: &'r Rc<Concrete>,
    check: Option<&'r Check>,
    /// How many of a check's queries have run.
    queries: usize,
    verdict: &'r mut Option<Cause>,
    /// The tables that the script's temporary views read.
    named: BTreeSet<TableName>,
    /// The statements that take back what the script has done to the session.
    undo: BTreeSet<String>,
    /// The functions that the script creates from a jar, which a local Spark does not have.
    missing_functions: BTreeSet<Name>,
}

impl Runner<'_, '_, '_> {
    fn run(&mut self, settings: &[(String, String)], steps: &[ScriptStep]) -> Result<(), Stop> {
        for (key, value) in settings {
            match self.sandbox.run(&format!("SET {key}={value}")) {
                Ok(_) => _ = self.undo.insert(format!("RESET {key}")),
                Err(Stop::Broken(error)) => return Err(error.into()),
                // Some settings can be given only as the engine starts.
                Err(_) => {}
            }
        }
        for step in steps {
            self.step(step).map_err(|stop| stop.at(step.place()))?;
        }
        Ok(())
    }

    fn leave_no_trace(&mut self) -> Result<(), Stop> {
        for action in self.script.plan.statements.iter().flat_map(|statement| &statement.actions) {
            if let Action::Create(table) = action
                && table.target.temporary
            {
                self.world.reserve(table.target.name, self.sandbox)?;
            }
        }
        for view in self.sandbox.fence.temporary_views.clone().into_keys() {
            self.drop_temporary_view(view)?;
        }
        for statement in &self.undo {
            self.sandbox.run(statement).map(drop)?;
        }
        Ok(())
    }

    fn drop_temporary_view(&mut self, view: Name) -> Result<(), Stop> {
        if let Some(statement) = self.sandbox.fence.temporary_views.get(&view).cloned() {
            self.sandbox.run(&statement)?;
            self.sandbox.fence.temporary_views.remove(&view);
        }
        Ok(())
    }

    fn note_temporary_view(&mut self, view: &Cte, statement: &Statement) -> Result<(), Stop> {
        let head = self.script.text(Span { start: statement.span.start, end: view.span.start });
        let is_global = head.split_whitespace().any(|word| word.eq_ignore_ascii_case("global"));
        let drop = format!("DROP VIEW {}{}", if is_global { "global_temp." } else { "" }, self.script.text(view.span));
        self.sandbox.fence.temporary_views.insert(view.name, sql::for_a_prompt(&drop).map_err(Stop::skipped)?);
        Ok(())
    }

    fn step(&mut self, step: &ScriptStep) -> Result<(), Stop> {
        match &step.kind {
            StepKind::Setting(key) => {
                self.sandbox.run(&step.text)?;
                self.undo.insert(format!("RESET {key}"));
                Ok(())
            }
            StepKind::Resource if self.sandbox.site == Site::Local => Ok(()),
            StepKind::Resource => self.sandbox.run(&step.text).map(drop),
            StepKind::Statement(index) => self.statement(*index, step),
        }
    }

    fn statement(&mut self, index: usize, step: &ScriptStep) -> Result<(), Stop> {
        let statement = &self.script.plan.statements[index];
        let words = sql::words(&step.text).unwrap_or_default();
        if words.windows(2).any(|pair| self.missing_functions.contains(&pair[0].name) && pair[1].is("(")) {
            return Err(Stop::skipped(NEEDS_THE_CLUSTER));
        }
        match &statement.actions[..] {
            [Action::Function(function)] if function.body.is_none() && self.sandbox.site == Site::Local => {
                self.missing_functions.insert(function.name.raw);
                Ok(())
            }
            [] if words.iter().any(|word| self.missing_functions.contains(&word.name)) => Ok(()),
            [Action::RenameView { from, .. }] => self.drop_temporary_view(*from),
            [Action::Create(create)] if create.kind == CreateKind::Table => self.create_table(create, statement, step),
            [Action::Create(view)] if view.if_not_exists && self.world.view(view.target.name).is_some() => Ok(()),
            [Action::Create(view)] => {
                let definition = View { script: Rc::clone(self.script), statement: index };
                self.world.define_view(view.target.name, definition, self.sandbox)
            }
            [Action::Drop(table)] => self.world.drop(table.name, self.sandbox),
            [Action::Move { from, to, .. }] => self.rename(from.name, to.name),
            [Action::Query(_)] if self.check.is_some() && !sql::asserts(&step.text) => {
                self.count_bad_rows(statement, step)
            }
            all @ [Action::Clear { .. }, ..] => all.iter().try_for_each(|action| self.clear(action)),
            _ => self.run_rewritten(statement, step),
        }
    }

    /// A part of a statement with the sandbox's names in it.
    fn with_own_names(&mut self, statement: &Statement, span: Span) -> Result<String, Stop> {
        let targets: Vec<&TableRef> = statement.actions.iter().filter_map(Action::target).collect();
        for table in self.named.clone() {
            self.world.readable(table, self.sandbox)?;
        }
        let mut renamed = Vec::new();
        for table in self.script.references(span) {
            let name = if targets.iter().any(|target| target.span == table.span) {
                self.world.writable(table.name, self.sandbox)?.name
            } else {
                self.world.readable(table.name, self.sandbox)?
            };
            if matches!(statement.actions[..], [Action::DefineView { .. }]) {
                self.named.insert(table.name);
            }
            renamed.push((table, name));
        }
        rewritten(self.script, span, statement.session.namespace, &renamed, self.world.clock)
    }

    fn send(&mut self, text: &str, step: &ScriptStep) -> Result<(), Stop> {
        self.sandbox.run_from(text, |lines| step.place_from_the_end(lines)).map(drop)
    }

    fn run_rewritten(&mut self, statement: &Statement, step: &ScriptStep) -> Result<(), Stop> {
        for action in &statement.actions {
            self.prepare_for(action)?;
        }
        let text = self.with_own_names(statement, statement.span)?;
        self.send(&text, step)?;
        for action in &statement.actions {
            match action {
                Action::Insert(insert) => self.note_insert(insert, statement)?,
                Action::Change(change) => self.world.writable(change.target.name, self.sandbox)?.is_written = true,
                Action::Alter { target, .. } => {
                    let own = self.world.writable(target.name, self.sandbox)?;
                    own.shape = self.sandbox.describe(own.name)?.map(|described| described.shape);
                }
                Action::DefineView { view, .. } => self.note_temporary_view(view, statement)?,
                Action::Function(function) => {
                    let is_macro = function.body.is_some() && self.sandbox.fence.dialect == Dialect::Hive;
                    let kind = if is_macro { "MACRO" } else { "FUNCTION" };
                    self.undo.insert(format!("DROP TEMPORARY {kind} IF EXISTS {}", name_in_sql(&function.name.raw)));
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn prepare_for(&mut self, action: &Action) -> Result<(), Stop> {
        let Some(target) = action.target() else { return Ok(()) };
        if self.sandbox.fence.temporary_views.contains_key(&target.raw) || self.world.view(target.name).is_some() {
            return Err(Stop::skipped(format!("it writes through the view {}", target.raw)));
        }
        let changes_in_place = match action {
            Action::Insert(insert) => insert.replace_where.is_some(),
            other => matches!(other, Action::Change(_)),
        };
        if changes_in_place && self.sandbox.site == Site::Local {
            return Err(Stop::skipped("a plain Spark cannot merge, update or delete rows; use --scratch"));
        }
        if changes_in_place || matches!(action, Action::Alter { .. }) {
            self.world.take_over(target.name, self.sandbox)?;
        }
        Ok(())
    }

    /// Notes an INSERT. An overwrite hides the rows from below that it would have replaced.
    fn note_insert(&mut self, insert: &Insert, statement: &Statement) -> Result<(), Stop> {
        let own = self.world.writable(insert.target.name, self.sandbox)?;
        own.is_written = true;
        if !insert.overwrite {
            return Ok(());
        }
        let (Some(shape), Hidden::Rows(hidden)) = (&own.shape, &mut own.hides) else {
            return Ok(());
        };
        let fixed = conditions(self.script, &insert.partition);
        let mode = shape.storage.overwrite_mode.or(statement.session.overwrite_mode);
        let spares_other_partitions = !matches!(shape.storage.format, Format::Files | Format::Lakehouse)
            || self.sandbox.fence.dialect == Dialect::Hive
            || mode == Some(OverwriteMode::Dynamic);
        if fixed.len() < shape.partitions.len() && spares_other_partitions {
            let parts =
                shape.partitions.iter().map(|name| format!("coalesce(CAST({} AS STRING), '')", name_in_sql(name)));
            let label = format!("concat_ws('/', {})", join(parts, ", "));
            let filled = format!("FROM (SELECT DISTINCT {label} AS label FROM {}) filled", table_in_sql(own.name));
            let mut labels: Vec<String> =
                self.sandbox.select(&["label".to_owned()], &filled)?.into_iter().flatten().flatten().collect();
            labels.sort();
            if !labels.is_empty() {
                hidden.insert(format!("{label} IN ({})", join(labels.iter().map(|it| text_in_sql(it)), ", ")));
            }
        } else if fixed.is_empty() {
            own.hides = Hidden::Everything;
        } else {
            hidden.insert(fixed.join(" AND "));
        }
        Ok(())
    }

    fn clear(&mut self, action: &Action) -> Result<(), Stop> {
        let Action::Clear { target, partition } = action else { return Ok(()) };
        self.prepare_for(action)?;
        let own = self.world.writable(target.name, self.sandbox)?;
        let name = table_in_sql(own.name);
        let fixed = conditions(self.script, partition);
        if own.is_written && fixed.is_empty() {
            self.sandbox.run(&format!("TRUNCATE TABLE {name}"))?;
        } else if own.is_written {
            self.sandbox.run(&format!("ALTER TABLE {name} DROP IF EXISTS PARTITION ({})", fixed.join(", ")))?;
        }
        match &mut own.hides {
            Hidden::Rows(hidden) if !fixed.is_empty() => _ = hidden.insert(fixed.join(" AND ")),
            hides => *hides = Hidden::Everything,
        }
        own.is_written = true;
        Ok(())
    }

    fn create_table(&mut self, create: &Create, statement: &Statement, step: &ScriptStep) -> Result<(), Stop> {
        let table = create.target.name;
        let catalog = &self.world.analysis.scripts.catalog;
        let is_declared = create.query.is_none() && Shape::declared(table, catalog).is_some();
        let was_dropped = self.world.tables.get(&table).is_some_and(|own| own.shape.is_none());
        if create.external && (was_dropped || !create.if_not_exists) && !self.overwrites(table) {
            return Err(Stop::skipped(format!("{table} stands over files that the sandbox does not have")));
        }
        if create.if_not_exists && !was_dropped && (is_declared || self.world.has(table, self.sandbox)?) {
            return Ok(());
        }
        // A table with a date in its name is there once its day has run, which is no error.
        let stays_the_same = self.world.analysis.scripts.catalog.history.is_remade_by_a_task(table);
        let must_be_new = !create.if_not_exists && !create.replaces && !create.target.temporary;
        if must_be_new && stays_the_same && self.sandbox.site == Site::Scratch && self.world.has(table, self.sandbox)? {
            return Err(Stop::failed(format!("{table} exists already, and nothing drops it first")));
        }
        let mut shape = match &create.like {
            Some(original) if create.query.is_none() => self.world.shape_of(original.name, self.sandbox)?,
            _ => Shape::created(create),
        };
        let query = match (create.query_span, shape.columns.is_empty()) {
            (Some(span), _) => format!(" AS {}", self.with_own_names(statement, span)?),
            (None, true) => return Err(Stop::skipped(format!("the statement does not list the columns of {table}"))),
            (None, false) => String::new(),
        };
        let clauses = shape.clauses(self.world.analysis.project.settings.dialect, self.sandbox.site)?;
        let name = self.world.reserve(table, self.sandbox)?;
        self.send(&format!("CREATE TABLE {} {clauses}{query}", table_in_sql(name)), step)?;
        if shape.columns.is_empty() {
            shape.columns = self.sandbox.describe(name)?.map(|described| described.shape.columns).unwrap_or_default();
        }
        let own = Own { name, shape: Some(shape), hides: Hidden::Everything, is_written: !query.is_empty() };
        self.world.tables.insert(table, own);
        Ok(())
    }

    /// Returns whether the script fills the table itself, and does not look for partitions in its folder.
    fn overwrites(&self, table: TableName) -> bool {
        let actions = self.script.plan.statements.iter().flat_map(|statement| &statement.actions);
        let mut own = actions.filter(|action| action.target().is_some_and(|target| target.name == table));
        let fills = |action: &Action| match action {
            Action::Insert(insert) => insert.overwrite,
            Action::Create(create) => create.query.is_some(),
            _ => false,
        };
        own.clone().any(fills) && !own.any(|action| matches!(action, Action::Register { .. }))
    }

    fn rename(&mut self, from: TableName, to: TableName) -> Result<(), Stop> {
        if let Some(view) = self.world.view(from) {
            self.world.drop(from, self.sandbox)?;
            return self.world.define_view(to, view, self.sandbox);
        }
        self.world.take_over(from, self.sandbox)?;
        let old = self.world.writable(from, self.sandbox)?.clone();
        let name = self.world.reserve(to, self.sandbox)?;
        self.sandbox.run(&format!("ALTER TABLE {} RENAME TO {}", table_in_sql(old.name), table_in_sql(name)))?;
        self.world.tables.insert(from, Own { shape: None, is_written: false, ..old.clone() });
        self.world.tables.insert(to, Own { name, is_written: true, ..old });
        Ok(())
    }

    /// Runs a check's query. Only the number of its rows leaves the engine, since they may be personal data.
    fn count_bad_rows(&mut self, statement: &Statement, step: &ScriptStep) -> Result<(), Stop> {
        let text = self.with_own_names(statement, statement.span)?;
        let Some(sql::Outlined { head, query: Some(query) }) = sql::outlined(&text).pop() else {
            return self.send(&text, step);
        };
        let counted = self.sandbox.select_one(head, &["count(*)".to_owned()], &format!("FROM ({query}) checked"))?;
        let meaning = self.check.and_then(|check| check.meanings.get(self.queries));
        self.queries += 1;
        if number(&counted[0]) > 0 {
            let message =
                format!("{}: {}", meaning.map_or("rows that should not be there", String::as_str), number(&counted[0]));
            self.verdict.get_or_insert(Cause { message, place: Some(step.place()) });
        }
        Ok(())
    }
}

/// The parts of a PARTITION clause that have a value.
fn conditions(script: &Concrete, partition: &[PartitionValue]) -> Vec<String> {
    let condition = |part: &PartitionValue| {
        let (_, value) = part.value.as_ref()?;
        let column: Name = part.column.name;
        Some(match value.kind {
            // `PARTITION (channel = web)` holds a word, and no column.
            ExprKind::Column(_) => format!("{} = {}", name_in_sql(&column), text_in_sql(script.text(value.span))),
            _ => script.text(part.column.span.to(value.span)).to_owned(),
        })
    };
    partition.iter().filter_map(condition).collect()
}
