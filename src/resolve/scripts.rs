//! Every script of a project, planned in parallel and resolved against the others.

use std::sync::{Arc, OnceLock};

use rayon::prelude::*;

use super::columns::{self, ScriptColumns};
use super::{Access, Catalog, follow};
use crate::model::{Cadence, Finding, Name, Place, Result, Span, TableName, Variable, Variables};
use crate::repo::cache::{Cache, Key, key_of};
use crate::repo::{Project, Role, ScriptFile, TaskSpec};
use crate::sql::plan::{Action, Plan, Problem};
use crate::sql::{self, Context};

/// A script under one set of variables.
pub struct Script {
    pub source: Arc<ScriptFile>,
    /// Perhaps only its outline: see `whole_plan`.
    pub plan: Plan,
    /// `Schema` for a file of plain CREATE TABLE statements, wherever it stands.
    pub role: Role,
    pub task: Option<TaskSpec>,
    /// Scripts with equal keys have equal plans.
    pub(super) key: Key,
    context: Context,
    whole: OnceLock<Box<Plan>>,
}

impl Script {
    /// One for each instance. `overrides` win over every task's own variables.
    pub fn instances(
        project: &Project,
        source: Arc<ScriptFile>,
        overrides: &Variables,
        default_database: Option<Name>,
    ) -> Vec<Script> {
        let script = |mut task: TaskSpec| {
            overrides
                .iter()
                .for_each(|(name, value)| _ = Arc::make_mut(&mut task.variables).insert(*name, value.clone()));
            let context =
                Context { dialect: project.settings.dialect, default_database, variables: Arc::clone(&task.variables) };
            let key = key_of(("plan", &source.file.text, &context));
            let mut plan = project.cache.get_or_make(key, || sql::plan(&source.file.text, &context));
            if let Some(error) = &source.error {
                let span = error.place.as_ref().map_or(Span::default(), |place| place.span);
                plan.problems = vec![Problem::syntax(span, &error.message, error.help.clone().unwrap_or_default())];
            }
            let role = if only_declares_tables(&plan, &task.variables) { Role::Schema } else { source.role };
            Script {
                source: Arc::clone(&source),
                plan,
                role,
                task: matches!(role, Role::Scheduled(_)).then_some(task),
                key,
                context,
                whole: OnceLock::new(),
            }
        };
        project.tasks_of_script(&source).into_iter().map(script).collect()
    }

    /// The plan with the bodies of its queries.
    pub fn whole_plan(&self) -> &Plan {
        if self.plan.has_queries {
            &self.plan
        } else {
            self.whole.get_or_init(|| Box::new(sql::plan(&self.source.file.text, &self.context)))
        }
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
    pub access: Vec<Arc<Access>>,
    pub columns: Vec<ScriptColumns>,
}

impl Scripts {
    pub fn read(project: &Project) -> Result<Vec<Script>> {
        let database = Some(Name::from(&project.settings.default_database));
        let read = |path: &&str| {
            Ok(Script::instances(
                project,
                Arc::new(project.script(path, |text| sql::comments(text).collect())?),
                &Variables::new(),
                database,
            ))
        };
        let files: Vec<Result<Vec<Script>>> = project.script_paths().par_iter().map(read).collect();
        Ok(files.into_iter().collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
    }

    pub fn resolve(all: Vec<Script>, cache: &Cache) -> Self {
        let mut catalog = Catalog::declared_in(&all);
        // A read through a view may rest on any view, and on any table that one names.
        let definers = catalog.view_scripts().into_iter().map(|index| &all[index]);
        let views = key_of(
            definers
                .map(|script| (script.key, script.runs_daily(), script.path(), catalog.key_for(script)))
                .collect::<Vec<_>>(),
        );
        let access = |script: &Script| {
            let through_views = script
                .plan
                .tables
                .iter()
                .any(|table| catalog.is_view(*table))
                .then(|| (views, script.path(), script.task.as_ref().map(|task| task.id.as_str())));
            cache.get_or_make(key_of(("access", script.key, catalog.key_for(script), through_views)), || {
                follow::of_script(script, &all, &catalog)
            })
        };
        let access: Vec<Arc<Access>> = all.par_iter().map(access).map(Arc::new).collect();
        let columns = columns::trace(&all, &access, &mut catalog, cache);
        Self { all, catalog, access, columns }
    }

    /// Whether a script that could not be read has `keyword` and names the table, and so may be what acts on it.
    pub fn doubted_tables(&self, keyword: &str) -> impl Fn(TableName) -> bool + use<> {
        let broken = self.all.iter().filter(|script| script.role != Role::Unscheduled && script.plan.error().is_some());
        let broken = broken.filter(|script| script.source.file.text.to_lowercase().contains(keyword));
        let words =
            broken.clone().flat_map(|script| script.source.file.text.split(|c: char| !c.is_alphanumeric() && c != '_'));
        let words: crate::model::HashSet<String> = words.map(str::to_lowercase).collect();
        // A name with an unknown variable in it may be any that starts and ends like it.
        let open_names = broken
            .flat_map(|script| script.plan.actions())
            .filter_map(|action| action.target())
            .map(|table| table.name.as_str());
        let open_names: Vec<(&str, &str)> =
            open_names.filter_map(|name| Some((name.split_once("${")?.0, name.rsplit_once('}')?.1))).collect();
        move |table| {
            words.contains(table.bare())
                || open_names.iter().any(|(start, end)| table.starts_with(start) && table.ends_with(end))
        }
    }
}

/// A script that uses a date has work to do each night, even if all it does is create a table.
fn only_declares_tables(plan: &Plan, variables: &Variables) -> bool {
    let created = |name: TableName| {
        plan.actions().any(|action| matches!(action, Action::Create(table) if table.target.name == name))
    };
    let declares = |action: &Action| match action {
        Action::Create(table) => table.query.is_none(),
        Action::Drop(table) | Action::AlterColumns { target: table, .. } => created(table.name),
        _ => false,
    };
    let uses_date = plan.variables.iter().any(|name| matches!(variables.get(name), Some(Variable::Date(_))));
    plan.error().is_none() && !uses_date && plan.actions().next().is_some() && plan.actions().all(declares)
}
