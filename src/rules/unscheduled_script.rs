//! Finds scripts that look as if they were meant to run, and are no task.

use super::Context;
use crate::compile::{Part, Script};
use crate::lineage::{Write, WriteKind};
use crate::model::{Finding, HashSet, Place, Severity, SourceFile};
use crate::repo::is_generated;
use crate::script::Form;
use crate::settings::{Project, Role, Sensor};

pub(super) fn check(context: &Context<'_>) -> Vec<Finding> {
    let causes = [outside_the_schedule, of_other_kinds, ignored, resets, unclear];
    causes.iter().flat_map(|find| find(context)).collect()
}

/// Scripts that another task runs in part, so that only the user can say whether they are tasks too.
pub(super) fn unclear(&Context { scripts, .. }: &Context<'_>) -> Vec<Finding> {
    let mut findings = Vec::new();
    for script in &scripts.all {
        let Some(Part::Unclear { user, doubt }) = &script.part else { continue };
        let message = format!("it is not clear whether {} is a task of its own: {user} {doubt}", script.path());
        let help = format!(
            "under `tasks`, give {} `run: true` if it must also run by itself, or `run: false` if it must not",
            script.spec.base
        );
        findings.push(Finding { severity: Severity::Error, ..script.finding(None, message, help) });
    }
    findings
}

/// Reports the scripts that git ignores. One that a task opens is reported where that happens.
fn ignored(&Context { project, scripts, .. }: &Context<'_>) -> Vec<Finding> {
    let opened: HashSet<&str> =
        scripts.all.iter().flat_map(|script| &script.side_effects.ignored).map(String::as_str).collect();
    let finding = |path: &str| {
        Finding::new(
            Place::whole(&SourceFile::new(path, String::new())),
            format!("git ignores {path}, so it is not read, and is in no DAG"),
            "add it to git, or list it under `exclude`",
        )
    };
    project.ignored_scripts().filter(|path| !opened.contains(path)).map(finding).collect()
}

fn outside_the_schedule(context: &Context<'_>) -> Vec<Finding> {
    let help = "move it under a scheduled folder, add its folder to `schedule.daily.paths`, or list it under `exclude`";
    let unscheduled =
        context.scripts.all.iter().filter(|script| script.role == Role::Unscheduled && script.part.is_none());
    unscheduled.map(|script| script.finding(None, format!("{} is in no DAG", script.path()), help)).collect()
}

/// The files in a scheduled folder that look like scripts, and whose extension `schedule.files` does not list.
pub fn unlisted_files(project: &Project) -> Vec<&str> {
    let is_passed_over = |path: &&str| {
        !project.is_script(path)
            && Form::of(path).is_some_and(|form| form != Form::DataX)
            && matches!(project.role(path), Role::Scheduled(_))
    };
    project.snapshot.paths().filter(is_passed_over).collect()
}

/// The words of a script that look like the name of another.
pub fn file_names_in(script: &Script) -> impl Iterator<Item = &str> {
    script.code().flat_map(file_names)
}

fn file_names(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| c.is_whitespace() || "\"';,=()".contains(c)).filter(|word| Form::of(word).is_some())
}

/// The unlisted files that neither the settings nor a task make use of.
fn of_other_kinds(&Context { project, scripts, graph, .. }: &Context<'_>) -> Vec<Finding> {
    let paths = unlisted_files(project);
    if paths.is_empty() {
        return Vec::new();
    }
    let commands = graph
        .tasks
        .iter()
        .flat_map(|task| [&task.settings().command, &task.settings().engine.command])
        .chain([&project.settings.engine.command]);
    let sensors = graph.sources.iter().filter_map(|source| {
        if let Sensor::Command(command) = source.declared.as_ref()?.sensor.as_deref()? { Some(command) } else { None }
    });
    let of_settings = commands.flatten().chain(sensors).flat_map(|command| file_names(command));
    let words: HashSet<&str> = of_settings.chain(scripts.all.iter().flat_map(file_names_in)).collect();
    let is_named = |path: &str| {
        let file = path.rsplit('/').next().unwrap_or(path);
        words.contains(file)
            || words.iter().any(|word| {
                word.ends_with(file)
                    && (word.ends_with(path) || path.ends_with(word.trim_start_matches("./")) || word.contains("://"))
            })
    };
    let parts: HashSet<&str> =
        scripts.all.iter().flat_map(|script| &script.side_effects.files).map(|file| file.path.as_str()).collect();
    let does_work = |path: &str| {
        project.snapshot.bytes(path).is_ok_and(|bytes| !bytes.trim_ascii().is_empty() && !is_generated(&bytes))
    };
    let finding = |path: &str| {
        let extension = path.rsplit('.').next().unwrap_or_default();
        let help = format!("add `{extension}` to `schedule.files`");
        Finding::new(
            Place::whole(&SourceFile::new(path, String::new())),
            format!("{path} is in a scheduled folder, and is in no DAG"),
            format!("{help}, or list the file under `exclude`"),
        )
    };
    paths.into_iter().filter(|path| !parts.contains(path) && !is_named(path) && does_work(path)).map(finding).collect()
}

/// Reports a script that only drops and creates a table, and so counts as DDL. If a task appends to that table, the
/// script was meant to run.
fn resets(&Context { scripts, graph, .. }: &Context<'_>) -> Vec<Finding> {
    let passed_over = scripts.all.iter().filter(|script| {
        script.role == Role::Schema
            && matches!(script.source.role, Role::Scheduled(_))
            && script.spec.settings.run.is_none()
    });
    let mut findings = Vec::new();
    for script in passed_over {
        for &(table, span) in script.outline.only_declares.iter().flatten() {
            let mut writes = graph
                .tables
                .writers(table)
                .iter()
                .map(|(task, write)| (&graph.tasks[*task], &graph.tasks[*task].access.writes[*write]));
            let adds_rows =
                |write: &Write| write.is_unguarded_append() || write.kind == WriteKind::Amend && write.fills;
            let Some((task, write)) = writes.find(|(_, write)| adds_rows(write)) else { continue };
            let message = format!(
                "{} only drops and creates {table}, so it never runs, and the rows that {} appends pile up",
                script.path(),
                task.id
            );
            let help = format!(
                "to drop the table each night, set `run: true` for {} under `tasks`; to keep its rows, set `run: false`",
                script.spec.base
            );
            findings.push(script.finding(span, message, help).label(task.place(write.span), "rows are appended here"));
        }
    }
    findings
}
