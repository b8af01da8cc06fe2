//! Finds tasks that leave nothing behind.

use super::Context;
use crate::compile::Script;
use crate::graph::Task;
use crate::model::Finding;

pub(super) fn check(context: &Context<'_>) -> Vec<Finding> {
    let help = |script: &Script| {
        if crate::sql::asserts(script.text()) {
            "it only asserts: list it under `checks`, and the readers of its tables will wait for it"
        } else {
            "store the result with INSERT or CREATE TABLE AS; list a script that looks for bad rows under `checks`, and \
            any other under `exclude`"
        }
    };
    let idle = context
        .sound_tasks()
        .filter(|(_, task, _)| !has_output(task) && task.check.is_none())
        .filter(|(.., script)| script.side_effects.notes.iter().all(|note| !note.kind.leaves_doubt()))
        .filter(|(.., script)| script.outline.dropped_databases.is_empty() && !script.side_effects.always_fails);
    idle.map(|(_, task, script)| script.finding(None, format!("{} writes nothing", task.id), help(script))).collect()
}

fn has_output(task: &Task) -> bool {
    let access = &task.access;
    let is_only_maintenance = access.leaves_a_mark && !access.shows_rows;
    access.results().next().is_some() || access.exports || task.settings().command.is_some() || is_only_maintenance
}
