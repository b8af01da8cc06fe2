//! The shell scripts that repeat some runs, for those who cannot reach Airflow's API with `rerun --execute`.

use super::{Dag, helpers, task_id};
use crate::graph::{Analysis, Graph, Node, Repeat};
use crate::model::{HashSet, join};

/// For each major, a shell function that prints the state of the run of the DAG `$1` at `$2`.
/// Another prints the state of the task `$3` in that run.
const STATE_IN_2: &str = concat!(
    r#"state() { airflow dags state "$1" "$2" | tail -n 1; }; "#,
    r#"task_state() { airflow tasks state "$1" "$3" "$2" | tail -n 1; }"#,
);
const STATE_IN_3: &str = concat!(
    r#"api() { path=$1; shift; curl -fsS -H "Authorization: Bearer $AIRFLOW_TOKEN" "$AIRFLOW_URL/api/v2/dags/$path" "$@"; }; "#,
    r#"state() { api "$1/dagRuns" -G --data-urlencode "logical_date_gte=$2" --data-urlencode "logical_date_lte=$2" "#,
    r#"| grep -o '"state": *"[a-z]*"' || echo unknown; }; "#,
    r#"task_state() { api "$1/dagRuns/~/taskInstances" -G --data-urlencode "task_id=$3" "#,
    r#"--data-urlencode "logical_date_gte=$2" --data-urlencode "logical_date_lte=$2" | grep -o '"state": *"[a-z]*"'; }; "#,
    // Without this field, Airflow runs the script as it was on that day. Airflow 3.0 has no such field, and refuses it.
    r#"case $(api ../version) in *'"3.0.'*) latest=;; *) latest='"run_on_latest_version":true,';; esac; "#,
    r#"clear_tasks() { printf '{%s%s}' "$latest" "$2" | api "$1/clearTaskInstances" -o /dev/null "#,
    r#"-H 'Content-Type: application/json' --data-binary @-; }"#,
);
/// So many ids keep one argument well within the 128 KB that Linux allows.
const IDS_IN_A_COMMAND: usize = 200;
const FINISH: &str = concat!(
    r#"finish() { while :; do case $(state "$@") in *queued*|*running*) sleep 10;; *success*) break;; "#,
    r#"*) echo "$1 has not succeeded at $2: stopping" >&2; return 1;; esac; done; "#,
    r#"case $(task_state "$@") in *success*) ;; *) echo "$3 has not run at $2: use --execute" >&2; return 1;; esac; }"#,
);

/// A shell script that clears the runs one day or hour at a time, since nothing in the DAGs keeps those in order.
pub fn clear_commands(analysis: &Analysis, repeats: &[Repeat], major: u8) -> Vec<String> {
    let Analysis { project, graph, .. } = analysis;
    let mut commands = ["set -e", if major == 2 { STATE_IN_2 } else { STATE_IN_3 }, FINISH].map(str::to_owned).to_vec();
    for run in repeats.chunk_by(|a, b| a.period == b.period) {
        let slot = project.calendar.rfc3339(project.calendar.slot(run[0].period));
        let of_dag = |dag: Dag| (dag.id(project), ids_to_clear(graph, run.iter().map(|repeat| repeat.task), dag));
        let dags: Vec<_> = Dag::ALL.into_iter().rev().map(of_dag).filter(|(_, ids)| !ids.is_empty()).collect();
        for (dag, ids) in &dags {
            commands.extend(ids.chunks(IDS_IN_A_COMMAND).map(|ids| clear_command(dag, &slot, ids, major)));
        }
        for (dag, ids) in &dags {
            // Airflow reports no error when it is asked to clear a task that the run does not have.
            let first_task = ids.iter().find(|id| !id.starts_with(super::WAIT)).unwrap_or(&ids[0]);
            commands.push(format!("finish {dag} {slot} {first_task}"));
        }
    }
    commands
}

fn clear_command(dag: &str, slot: &str, ids: &[String], major: u8) -> String {
    if major == 2 {
        let pattern = join(ids, "|").replace('.', "\\.");
        return format!("airflow tasks clear {dag} --yes -s {slot} -e {slot} -t '^({pattern})$'");
    }
    // Airflow 3's command line picks tasks by substring, which would clear too many.
    let body = serde_json::json!({
        "dry_run": false,
        "only_failed": false,
        "start_date": slot,
        "end_date": slot,
        "task_ids": ids,
    });
    format!("clear_tasks {dag} '{}'", body.to_string().trim_matches(['{', '}']))
}

/// What to clear in one of the DAGs so that some tasks run again, in the order of `tasks`.
pub fn ids_to_clear(graph: &Graph, tasks: impl Iterator<Item = Node>, dag: Dag) -> Vec<String> {
    let mut ids = Vec::new();
    for task in tasks.filter(|task| Dag::of(&graph.tasks[*task]) == dag) {
        // The sensors before a task must look again, or it would start ahead of its repeated inputs.
        ids.extend(helpers::before(graph, task));
        ids.push(task_id(graph, task));
    }
    let mut seen = HashSet::default();
    ids.retain(|id| seen.insert(id.clone()));
    ids
}
