//! Looks at single runs, clears their tasks, and starts extra ones.

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::{Airflow, time};
use crate::airflow::{Dag, RERUN_KEY, ids_to_clear, task_id};
use crate::graph::{Analysis, Node};
use crate::model::{Error, Period, Result, Version};
use crate::net::http::encoded;

const RUNS_ON_LATEST_VERSION: Version = Version(3, 1);
/// Two runs of a DAG cannot share a logical date, so an extra run is dated up to so many seconds after its period's own.
const MAX_OFFSET_SECONDS: i64 = 59;

#[derive(Clone)]
pub struct DagRun {
    pub id: String,
    /// The seconds by which the run's date lies after the period's. They are 0 for the period's own run.
    pub offset: i64,
    pub is_over: bool,
}

/// One task in one run.
#[derive(Clone, Copy)]
pub struct Instance {
    pub state: InstanceState,
    pub start: Option<Timestamp>,
    pub end: Option<Timestamp>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum InstanceState {
    /// The task waits for its inputs.
    Waiting,
    /// The task waits for a slot.
    Queued,
    Running,
    Success,
    Failed,
    UpstreamFailed,
    Skipped,
}

impl InstanceState {
    pub fn is_over(self) -> bool {
        !matches!(self, Self::Waiting | Self::Queued | Self::Running)
    }
}

impl Instance {
    /// Returns `None` for a task that the DAG no longer has.
    fn of(instance: &Value) -> Option<Self> {
        let state = match instance["state"].as_str().unwrap_or_default() {
            "removed" => return None,
            "scheduled" | "queued" => InstanceState::Queued,
            "running" | "restarting" => InstanceState::Running,
            "success" => InstanceState::Success,
            "failed" => InstanceState::Failed,
            "upstream_failed" => InstanceState::UpstreamFailed,
            "skipped" => InstanceState::Skipped,
            _ => InstanceState::Waiting,
        };
        Some(Self { state, start: time(&instance["start_date"]), end: time(&instance["end_date"]) })
    }
}

fn is_over(run: &Value) -> bool {
    matches!(run["state"].as_str(), Some("success" | "failed"))
}

fn instances_path(dag: &str, run: &str) -> String {
    format!("dags/{}/dagRuns/{}/taskInstances", encoded(dag), encoded(run))
}

impl Airflow {
    /// A period's own run and its extra ones, in that order.
    pub fn runs_at(&self, dag: &str, slot: Timestamp) -> Result<Vec<DagRun>> {
        let field = if self.is_v2 { "logical_date" } else { "execution_date" };
        let [from, to] =
            [slot, slot + SignedDuration::from_secs(MAX_OFFSET_SECONDS)].map(|it| encoded(&it.to_string()));
        let query = format!("order_by=id&{field}_gte={from}&{field}_lte={to}&");
        let mut runs = Vec::new();
        for (id, run) in self.list(&format!("dags/{}/dagRuns", encoded(dag)), &query, "dag_runs", "dag_run_id", &[])? {
            let offset = time(&run["logical_date"]).map_or(0, |date| date.duration_since(slot).as_secs());
            runs.push(DagRun { id, offset, is_over: is_over(&run) });
        }
        runs.sort_by_key(|run| run.offset);
        Ok(runs)
    }

    pub fn has_ended(&self, dag: &str, run: &str) -> Result<bool> {
        let run = self.get(&format!("dags/{}/dagRuns/{}", encoded(dag), encoded(run)))?.unwrap_or_default();
        Ok(is_over(&run))
    }

    /// Returns `None` where the run does not have the task.
    pub fn instance(&self, dag: &str, run: &str, task: &str) -> Result<Option<Instance>> {
        Ok(self.get(&format!("{}/{}", instances_path(dag, run), encoded(task)))?.as_ref().and_then(Instance::of))
    }

    /// Returns whether some task of the run could start, and has no slot.
    pub fn lacks_slots(&self, dag: &str, run: &str) -> Result<bool> {
        let page = self.get(&format!("{}?state=scheduled&limit=1", instances_path(dag, run)))?.unwrap_or_default();
        Ok(page["task_instances"].as_array().is_some_and(|listed| !listed.is_empty()))
    }

    /// Starts an extra run in which only `tasks` run, and gives its id. `others` are the runs that the period has.
    pub fn start_extra_run(&self, dag: &str, slot: Timestamp, others: &[DagRun], tasks: &[String]) -> Result<String> {
        let Some(offset) = (1..=MAX_OFFSET_SECONDS).find(|offset| others.iter().all(|run| run.offset != *offset))
        else {
            return Err(Error::new(format!("{dag} has {MAX_OFFSET_SECONDS} extra runs for {slot} already"))
                .help("delete some of the runs whose ids start with `sqldag_rerun`"));
        };
        let date = slot + SignedDuration::from_secs(offset);
        let id = format!("{RERUN_KEY}__{}", date.strftime("%Y%m%dT%H%M%S"));
        let body = json!({ "dag_run_id": id, "logical_date": date, "conf": { RERUN_KEY: tasks } });
        self.post(&format!("dags/{}/dagRuns", encoded(dag)), &body)?;
        Ok(id)
    }

    /// Has tasks of a period's own run start again. With `only_failed`, those of them that failed, or whose inputs did.
    /// Says whether Airflow cleared the first.
    pub fn clear(&self, analysis: &Analysis, period: Period, tasks: &[Node], only_failed: bool) -> Result<bool> {
        let Analysis { project, graph, .. } = analysis;
        let first = tasks.first().map(|task| task_id(graph, *task));
        let slot = project.calendar.slot(period);
        let mut is_cleared = false;
        for dag in Dag::ALL.into_iter().rev().filter(|dag| dag.grain == period.grain()) {
            let ids = ids_to_clear(graph, tasks.iter().copied(), dag);
            if ids.is_empty() {
                continue;
            }
            let mut body = json!({
                "dry_run": false,
                "only_failed": only_failed,
                "reset_dag_runs": true,
                "start_date": slot,
                "end_date": slot,
                "task_ids": ids,
            });
            if self.version >= RUNS_ON_LATEST_VERSION {
                body["run_on_latest_version"] = true.into();
            }
            let reply = self.post(&format!("dags/{}/clearTaskInstances", encoded(&dag.id(project))), &body)?;
            let mut cleared = reply["task_instances"].as_array().into_iter().flatten();
            is_cleared |= cleared.any(|instance| instance["task_id"].as_str() == first.as_deref());
        }
        Ok(is_cleared)
    }
}
