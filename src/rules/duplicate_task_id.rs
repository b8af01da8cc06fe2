use super::Context;
use crate::graph::Task;
use crate::model::{Finding, Span};

pub(super) fn check(&Context { graph, project, .. }: &Context<'_>) -> Vec<Finding> {
    let finding = |task: &Task| {
        let (own, first) = (
            task.place(Span::default(), project),
            graph.tasks[graph.task_node(&task.id)?].place(Span::default(), project),
        );
        let message = format!("{} and {} both give the task id {}", first.path(), own.path(), task.id);
        Some(
            Finding::new(own, message, "rename one: an id is the path without its extension, with `.` for `/`")
                .task(task.id),
        )
    };
    graph.duplicates.iter().filter_map(finding).collect()
}
