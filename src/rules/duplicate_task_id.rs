//! Finds scripts that would get the same task id.

use super::Context;
use crate::graph::Task;
use crate::model::Finding;

pub(super) fn check(&Context { graph, .. }: &Context<'_>) -> Vec<Finding> {
    let finding = |task: &Task| {
        let second = task.place(None);
        let first = graph.tasks[graph.task_node(&task.id)?].place(None);
        let message = format!("{} and {} both give the task id {}", first.path(), second.path(), task.id);
        Some(
            Finding::new(second, message, "rename one: an id is the path without its extension, with `.` for `/`")
                .task(task.id),
        )
    };
    graph.duplicates.iter().filter_map(finding).collect()
}
