//! Finds tasks that can only fail, however good the night is.

use super::Context;
use crate::compile::Script;
use crate::graph::Task;
use crate::model::Finding;
use crate::script::{Form, ScriptFile};
use crate::settings::Project;
use crate::sql;

pub(super) fn check(&Context { project, scripts, graph, .. }: &Context<'_>) -> Vec<Finding> {
    let mut findings = Vec::new();
    for line in &project.settings.undecided.0 {
        let help = "make the task do what the old job did, or decide that it need not; then remove this line";
        findings.push(Finding::new(line.place.clone(), format!("this is still undecided: {line}"), help));
    }
    for task in graph.tasks.iter().filter(|task| !task.is_foreign()) {
        let settings = task.settings();
        let script = task.script(scripts);
        let has_own_command = settings.command.is_some() || settings.engine.command.is_some();
        let is_missing = |folder: &&String| *folder != "." && project.snapshot.paths_below(folder).next().is_none();
        let (message, help) = match script {
            _ if let Some(folder) = settings.folder.as_ref().filter(is_missing) => {
                (format!("{} starts in {folder}, and the project has no such folder", task.id), "correct its `folder`")
            }
            Some(script)
                if script.source.form == Form::Notebook && !has_own_command && settings.engine.program.is_none() =>
            {
                (
                    format!("{} is a Databricks notebook, and no DAG can start it yet", script.path()),
                    "under `tasks`, give it an `engine.command` that runs `{script}` on Databricks and waits for it",
                )
            }
            Some(script)
                if script.check.is_some() && (script.source.form != Form::Sql || settings.command.is_some()) =>
            {
                (format!("{} is a check, and only plain SQL can be one", task.id), "take it out of `checks`")
            }
            Some(script) if let Some((flaw, help)) = flaw_of_check(script) => (format!("{} {flaw}", task.id), help),
            Some(script) if script.side_effects.defines_dags && !has_own_command => (
                format!("{} is a DAG file of Airflow's, and running it would run none of its tasks", script.path()),
                "take it out of the scheduled paths, and list it under `compare`",
            ),
            Some(script) if script.side_effects.always_fails && !has_own_command => {
                (format!("started like this, {} always fails", task.id), "check its `args` and its `env`")
            }
            None if command_always_fails(task, project) => {
                (format!("the command of {} always fails", task.id), "give it the `command` that does its work")
            }
            _ => continue,
        };
        findings.push(Finding::new(task.place(None), message, help).task(task.id));
    }
    findings
}

/// What keeps a check from doing its job, with the remedy.
fn flaw_of_check(script: &Script) -> Option<(&'static str, &'static str)> {
    if script.check.is_none() || script.error().is_some() {
        return None;
    }
    let queries: Vec<&str> = sql::outlined(&script.source.file.text).into_iter().filter_map(|it| it.query).collect();
    if queries.is_empty() || !script.access().writes.is_empty() || script.access().exports {
        return Some((
            "is a check, so it must have a query and store nothing",
            "let it select the rows that are wrong, or take it out of `checks`",
        ));
    }
    if queries.iter().any(|query| sql::is_one_total(query) && !sql::asserts(query)) {
        return Some((
            "is a check that always fails: a total is one row, even of no rows",
            "select the wrong rows themselves, or add a HAVING, as in `HAVING count(*) > 0`",
        ));
    }
    None
}

fn command_always_fails(task: &Task, project: &Project) -> bool {
    let Some(command) = &task.settings().command else { return false };
    let mut command = command.clone();
    for name in task.spec.variables.keys() {
        command = command.replace(&format!("${{{name}}}"), &format!("{{{name}}}"));
        command = command.replace(&format!("{{{name}}}"), &format!("${{{name}}}"));
    }
    let (_, side_effects) =
        ScriptFile::embedded(task.id.to_string(), command, Form::Shell).unit(project, &task.spec, None);
    side_effects.always_fails
}
