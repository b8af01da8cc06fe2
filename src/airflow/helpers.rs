//! The ids of the helper tasks, which are the sensors that a task waits behind.

use super::{WAIT, task_id};
use crate::graph::{Analysis, Graph, Node};
use crate::plan::{Delivery, Runs, Waits};

fn suffix(word: &str, number: u32) -> String {
    if number == 0 { String::new() } else { format!(".{word}_{number}") }
}

pub fn for_core(graph: &Graph, task: Node) -> String {
    format!("{WAIT}core.{}", task_id(graph, task))
}

pub fn for_earlier_runs(graph: &Graph, reader: Node) -> String {
    format!("{WAIT}earlier.{}", task_id(graph, reader))
}

/// Returns the id of the sensor that waits for whole days of an hourly task.
pub fn for_hours(graph: &Graph, runs: &Runs) -> String {
    let back = if runs.days == (0, 0) { String::new() } else { format!(".back_{}_{}", runs.days.0, runs.days.1) };
    format!("{WAIT}hours.{}{back}{}", task_id(graph, runs.writer), suffix("ahead", runs.ahead))
}

pub fn for_delivery(graph: &Graph, delivery: &Delivery) -> String {
    // The usual reader counts whole days from its data hour, and needs no more than `back` to tell it apart.
    let unusual_hours = delivery.hours_back.filter(|hours| hours % 24 != 1).unwrap_or(0);
    let suffixes = [suffix("back", delivery.back), suffix("hours", unusual_hours), suffix("ahead", delivery.ahead)];
    task_id(graph, delivery.source) + &suffixes.concat()
}

pub fn for_earlier_deliveries(graph: &Graph, runs: &Runs) -> String {
    let (word, (nearest, farthest)) = runs.hours.map_or(("back", runs.days), |hours| ("hours", hours));
    format!("{}.{word}_{nearest}_{farthest}", task_id(graph, runs.writer))
}

pub fn for_sources(graph: &Graph, waits: &Waits) -> Vec<String> {
    let newest = waits.sources.iter().map(|delivery| for_delivery(graph, delivery));
    newest.chain(waits.earlier_deliveries.iter().map(|runs| for_earlier_deliveries(graph, runs))).collect()
}

/// Returns the id of the sensor for a task's `not_before`, with the minute of the day that it waits for.
pub fn for_clock(graph: &Graph, task: Node) -> Option<(String, i32)> {
    let minutes = graph.tasks[task].settings().not_before?.0;
    Some((format!("{WAIT}until.{:02}{:02}", minutes / 60, minutes % 60), minutes))
}

/// Returns the id of the sensor that holds back an hourly task with a `cron`, with the minute of the hour that it waits
/// for.
pub fn for_minute(Analysis { graph, project, .. }: &Analysis, task: Node) -> Option<(String, i32)> {
    let due = graph.due(task);
    let minute = i32::from(due.cron.filter(|_| due.is_hourly())?.minute);
    (minute > i32::from(project.calendar.minute)).then(|| (format!("{WAIT}minute.{minute:02}"), minute))
}

/// Returns the ids of the sensors that wait for a task's data. They have to look again when the task is repeated.
pub fn before(graph: &Graph, task: Node) -> Vec<String> {
    let waits = Waits::of(graph, task);
    let in_core = waits.tasks.iter().filter(|other| graph.tasks[**other].in_core != graph.tasks[task].in_core);
    let mut ids: Vec<String> = in_core.map(|other| for_core(graph, *other)).collect();
    ids.extend(for_sources(graph, &waits));
    if !waits.earlier.is_empty() {
        ids.push(for_earlier_runs(graph, task));
    }
    ids.extend(waits.hours.iter().map(|runs| for_hours(graph, runs)));
    ids
}
