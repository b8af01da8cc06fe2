//! Speaks once when an hourly task starts to miss its deadline, and once when it has caught up.

use super::channels::Channels;
use super::state::State;
use crate::forecast::needs_a_person;
use crate::history::{Instant, Live, State as RunState};
use crate::model::{Name, count, join};
use crate::report::alerts::{Message, Severity, rerun_command};
use crate::report::hours::time_of_day;
use crate::timing::Timing;
use crate::timing::hours::HourStatus;

pub fn queue_alerts(timing: &Timing<'_>, live: Option<&Live>, now: Instant, channels: &Channels, state: &mut State) {
    let graph = timing.graph;
    let project = timing.project;
    // Each piece of news has its task's owner, and says whether it is good.
    let mut news: Vec<(Option<&str>, bool, String)> = Vec::new();
    for hours in timing.hours_at(now) {
        let Some(task) = hours.first().map(|hour| hour.task) else { continue };
        let has_failed = |hour: &HourStatus| {
            hour.run
                .is_some_and(|run| run.state == RunState::Failed && needs_a_person(&graph.tasks[task], run.attempts))
        };
        let is_open = |hour: &&HourStatus| hour.run.is_none_or(|run| run.end.is_none());
        let behind: Vec<&HourStatus> =
            hours.iter().filter(is_open).filter(|hour| hour.due < now || has_failed(hour)).collect();
        // One late hour after another is the same trouble.
        let keeps_time = hours.iter().rfind(|hour| !is_open(hour)).is_some_and(|hour| hour.chance_late == 0.0);
        let id = graph.name(task);
        let owner = graph.owner(task);
        let is_paused = live.is_some_and(|live| live.paused.contains_key(&Name::from(id)));
        match behind.first() {
            Some(_) if is_paused || state.is_muted(id, now) => {}
            Some(hour) if state.late_hours.insert(id.to_owned()) => {
                let run = project.calendar.label(hour.period);
                let due = time_of_day(timing, hour.due);
                let state = if has_failed(hour) {
                    format!("has failed: fix the cause, and run {}", rerun_command(graph, task, &run, ""))
                } else {
                    "has not ended".to_owned()
                };
                news.push((owner, false, format!("- {id}, run of {run}, due {due}: {state}")));
            }
            None if keeps_time && state.late_hours.remove(id) => news.push((owner, true, format!("- {id}"))),
            _ => {}
        }
    }
    for (name, channel) in channels.listeners() {
        for (is_good, words) in [(false, "late"), (true, "on time again")] {
            let lines: Vec<_> =
                news.iter().filter(|(owner, good, _)| *good == is_good && channel.hears(*owner)).collect();
            let subject = format!("{}: {} {words}", project.settings.name, count(lines.len(), "hourly task"));
            let text = join(lines.iter().map(|(.., line)| line), "\n");
            // All hourly tasks share one key, which is resolved once the last of them has caught up.
            let key = format!("{}/hourly", project.settings.name);
            let is_any_late =
                state.late_hours.iter().any(|id| channel.hears(graph.node(id).and_then(|it| graph.owner(it))));
            let message = if is_good && !is_any_late {
                Message::resolving(key, subject, text)
            } else {
                Message::triggering(key, Severity::Warning, subject, text)
            };
            if !lines.is_empty() {
                state.outbox.push((name.to_owned(), message));
            }
        }
    }
}
