//! Finds deadlines that a usual night would miss.

use super::Context;
use crate::model::{Finding, HashSet, Length, count};

pub(super) fn check(&Context { graph, timing, .. }: &Context<'_>) -> Vec<Finding> {
    let mut told = HashSet::default();
    let mut findings = Vec::new();
    for (kind, day) in timing.kinds_of_day() {
        let night = timing.usual_night(day);
        for (task, deadline) in
            timing.deadlines(&night).into_iter().filter(|(task, deadline)| night.finish[*task] > *deadline)
        {
            let path = night.critical_path(task);
            let guessed: Vec<_> =
                path.iter().filter(|node| !night.arrives[**node] && timing.usual[**node].guess).collect();
            // With no history at all, only what the settings themselves hold back is certain.
            let depends_on_guesses =
                night.finish[task] - guessed.iter().map(|node| night.duration[**node]).sum::<i64>() <= deadline;
            if depends_on_guesses && !timing.has_history() || !told.insert(task) {
                continue;
            }
            let finish = timing.clock(day, night.finish[task]);
            let due = timing.clock(day, deadline);
            let late = Length::between(deadline, night.finish[task]);
            let message = match graph.tasks[task].settings().due_after {
                Some(length) => {
                    format!("each hour, {} is expected {late} after its deadline of {length}", graph.name(task))
                }
                None => format!(
                    "on {kind}, {} is expected at {finish}, {late} after its deadline of {due}",
                    graph.name(task)
                ),
            };
            let caveat = if guessed.is_empty() {
                String::new()
            } else {
                format!(" ({} on it with no history)", count(guessed.len(), "task"))
            };
            let help = format!(
                "shorten this critical path{caveat}, or move the deadline; `sqldag bottlenecks --date {day}` ranks \
                 what would help"
            );
            let task = &graph.tasks[task];
            findings.push(
                Finding::new(task.place_or(&task.settings().places.deadline), message, help)
                    .task(task.id)
                    .chain(graph.names(&path))
                    .about(kind),
            );
        }
    }
    findings
}
