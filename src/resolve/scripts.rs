//! Every script of a project, planned in parallel and resolved against the others.

use std::sync::{Arc, Mutex, PoisonError};

use rayon::prelude::*;

use super::columns::{self, ScriptColumns};
use super::{Access, Catalog, access};
use crate::model::{Cadence, Finding, HashMap, Name, Place, Result, Span, TableName, Variable, Variables};
use crate::repo::{Project, Role, ScriptFile, TaskSpec};
use crate::sql::plan::{Action, Plan, Problem};
use crate::sql::{self, Context};

/// Plans by content, so that instances and snapshots that share a script read it once.
#[derive(Default)]
pub struct PlanStore(Mutex<HashMap<u128, Arc<Plan>>>);

impl PlanStore {
    pub fn plan(&self, script: &ScriptFile, context: Context<'_>) -> Arc<Plan> {
        let read = || sql::plan(&script.file.text, context);
        if let Some(error) = &script.error {
            let span = error.place.as_ref().map_or(Span::default(), |place| place.span);
            let problems = vec![Problem::syntax(span, &error.message, error.help.clone().unwrap_or_default())];
            return Arc::new(Plan { problems, ..read() });
        }
        let key = sql::plan_key(&script.file.text, context);
        let plans = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let known = plans().get(&key).cloned();
        known.unwrap_or_else(|| {
            let plan = Arc::new(read());
            Arc::clone(plans().entry(key).or_insert(plan))
        })
    }
}

/// A script under one set of variables.
pub struct Script {
    pub source: Arc<ScriptFile>,
    pub plan: Arc<Plan>,
    /// `Schema` for a file of plain CREATE TABLE statements, wherever it stands.
    pub role: Role,
    pub task: Option<TaskSpec>,
}

impl Script {
/// One for each instance. `overrides` win over every task's own variables.
pub fn instances(project: &Project, source: Arc<ScriptFile>, plans: &PlanStore, overrides: &Variables, default_database: Option<Name>) -> Vec<Script> {
    let script = |mut task: TaskSpec| {
        task.variables.extend(overrides.clone());
        let plan = plans.plan(&source, Context { dialect: project.settings.dialect, default_database, variables: &task.variables });
        let role = if only_declares_tables(&plan, &task.variables) { Role::Schema } else { source.role };
        Script { source: Arc::clone(&source), plan, role, task: matches!(role, Role::Scheduled(_)).then_some(task) }
    };
    project.tasks_of_script(&source).into_iter().map(script).collect()
}

    pub fn place(&self, span: Span) -> Place {
        Place::new(&self.source.file, span)
    }

    pub fn finding(&self, span: Span, message: impl Into<String>, help: impl Into<String>) -> Finding {
        Finding::new(self.place(span), message, help).task(self.task.as_ref().map(|task| task.id))
    }

    pub fn path(&self) -> &str {
        &self.source.file.path
    }

    pub(super) fn runs_daily(&self) -> bool {
        self.role == Role::Scheduled(Cadence::Daily)
    }
}

/// `access` and `columns` have one entry for each script.
pub struct Scripts {
    pub all: Vec<Script>,
    pub catalog: Catalog,
    pub access: Vec<Access>,
    pub columns: Vec<ScriptColumns>,
}

impl Scripts {
    pub fn read(project: &Project, plans: &PlanStore) -> Result<Vec<Script>> {
 let database = Some(Name::from(&project.settings.default_database));
        let read = |path: &&str| Ok(Script::instances(project, Arc::new(project.script(path, |text| sql::comments(text).collect())?), plans, &Variables::new(), database));
        let files: Vec<Result<Vec<Script>>> = project.script_paths().par_iter().map(read).collect();
        Ok(files.into_iter().collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
    }

    pub fn resolve(all: Vec<Script>) -> Self {
        let mut catalog = Catalog::declared_in(&all);
        let access: Vec<Access> = all.par_iter().map(|script| access::of_script(script, &all, &catalog)).collect();
        let columns = columns::trace(&all, &access, &mut catalog);
        Self { all, catalog, access, columns }
    }

    /// Whether a script that could not be read has `keyword` and names the table, and so may be what acts on it.
    pub fn doubted_tables(&self, keyword: &str) -> impl Fn(TableName) -> bool + use<> {
        let broken = self.all.iter().filter(|script| script.role != Role::Unscheduled && script.plan.error().is_some());
        let broken = broken.filter(|script| script.source.file.text.to_lowercase().contains(keyword));
        let words = broken.clone().flat_map(|script| script.source.file.text.split(|c: char| !c.is_alphanumeric() && c != '_'));
        let words: crate::model::HashSet<String> = words.map(str::to_lowercase).collect();
        // A name with an unknown variable in it may be any that starts and ends like it.
        let open_names = broken.flat_map(|script| script.plan.actions()).filter_map(|action| action.target()).map(|table| table.name.as_str());
        let open_names: Vec<(&str, &str)> = open_names.filter_map(|name| Some((name.split_once("${")?.0, name.rsplit_once('}')?.1))).collect();
        move |table| words.contains(table.bare()) || open_names.iter().any(|(start, end)| table.starts_with(start) && table.ends_with(end))
    }
}

/// A script that uses a date has work to do each night, even if all it does is create a table.
fn only_declares_tables(plan: &Plan, variables: &Variables) -> bool {
    let created = |name: TableName| plan.actions().any(|action| matches!(action, Action::Create(table) if table.target.name == name));
    let declares = |action: &Action| match action {
        Action::Create(table) => table.query.is_none(),
        Action::Drop(table) | Action::AlterColumns { target: table, .. } => created(table.name),
        _ => false,
    };
    let uses_date = plan.variables.iter().any(|name| matches!(variables.get(name), Some(Variable::Date(_))));
    plan.error().is_none() && !uses_date && plan.actions().next().is_some() && plan.actions().all(declares)
}
