//! The Airflow commands that repeat some runs.

use std::collections::BTreeSet;

use super::waits::Waits;
use super::{WAIT, dag_id, sensor_id, task_id};
use crate::graph::{Analysis, Graph, Node, Repeat};
use crate::model::join;

/// A shell script that clears the runs. A task waits for the earlier runs that it reads only once those are
/// cleared, so the DAGs stay paused until all are.
pub fn clear_commands(analysis: &Analysis, repeats: &[Repeat], major: u8) -> Vec<String> {
    let Analysis { project, graph, .. } = analysis;
    let dags: BTreeSet<String> =
        repeats.iter().map(|repeat| dag_id(project, graph.tasks[repeat.task].in_core)).collect();
    let mut commands: Vec<String> = dags.iter().map(|dag| format!("airflow dags pause {dag}")).collect();
    for day in repeats.chunk_by(|a, b| a.day == b.day) {
        let slot = project.calendar.rfc3339(project.calendar.instant(day[0].day, project.calendar.start));
        for core in [true, false] {
            let ids = ids_to_clear(graph, day.iter().map(|repeat| repeat.task), core);
            let dag = dag_id(project, core);
            commands.extend((!ids.is_empty()).then(|| match major {
                2 => format!("airflow tasks clear {dag} --yes -s {slot} -e {slot} -t '^({})$'", join(&ids, "|").replace('.', "\\.")),
                // Airflow 3's command line picks tasks by substring, which would clear too many.
                _ => {
                    let body = serde_json::json!({
                        "dry_run": false,
                        "only_failed": false,
                        "start_date": slot,
                        "end_date": slot,
                        "task_ids": ids,
                    });
                    format!("curl -fsS -o /dev/null -H \"Authorization: Bearer $AIRFLOW_TOKEN\" --json '{body}' \"$AIRFLOW_URL/api/v2/dags/{dag}/clearTaskInstances\"")
                }
            }));
        }
    }
    commands.extend(dags.iter().rev().map(|dag| format!("airflow dags unpause {dag}")));
    commands
}

/// What to clear in one of the DAGs so that some tasks run again.
pub fn ids_to_clear(graph: &Graph, tasks: impl Iterator<Item = Node>, core: bool) -> BTreeSet<String> {
    let mut ids = BTreeSet::new();
    for task in tasks.filter(|task| graph.tasks[*task].in_core == core) {
        // The sensors before a task must look again, or it would start ahead of its repeated inputs.
        let waits = Waits::of(graph, task);
        let in_core = waits.tasks.iter().filter(|other| !core && graph.tasks[**other].in_core);
        ids.extend(in_core.map(|other| format!("{WAIT}core.{}", task_id(graph, *other))));
        ids.extend(waits.sources.iter().map(|&(source, back)| sensor_id(graph, source, back)));
        ids.extend((!waits.earlier.is_empty()).then(|| format!("{WAIT}earlier.{}", task_id(graph, task))));
        ids.insert(task_id(graph, task));
    }
    ids
}
