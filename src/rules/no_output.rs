use super::Context;
use crate::graph::Task;
use crate::model::{Finding, Span};
use crate::resolve::Script;
use crate::sql::plan::Action;

pub(super) fn check(context: &Context<'_>) -> Vec<Finding> {
    let help = "store the result with INSERT or CREATE TABLE AS, or list the script under `exclude`";
    let idle = context.sound_tasks().filter(|(_, task, script)| !has_output(task, script));
    idle.map(|(_, task, script)| script.finding(Span::default(), format!("{} writes nothing", task.id), help)).collect()
}

fn has_output(task: &Task, script: &Script) -> bool {
    let lasting = script
        .plan
        .actions()
        .filter_map(Action::target)
        .any(|table| !table.temporary && task.access.scratch.iter().all(|(own, _)| *own != table.name));
    let only_upkeep = lasting && !script.plan.actions().any(|action| matches!(action, Action::Query(_)));
    !task.access.writes.is_empty() || task.access.exports || task.settings().command.is_some() || only_upkeep
}
