//! Reads the DAGs' runs as a history.

use std::collections::BTreeMap;

use jiff::civil::{Date, DateTime};
use serde_json::Value;

use super::{Airflow, time};
use crate::airflow::{Dag, helpers, task_id};
use crate::graph::{Analysis, Node};
use crate::history::{Instant, Live, Run, State};
use crate::model::{ClockTime, Error, Grain, HashMap, Name, Result};
use crate::net::http::encoded;

/// What is gathered from the runs of all the DAGs.
struct Gathered<'a> {
    analysis: &'a Analysis,
    /// The tasks, and the sources that have a sensor, by their ids in Airflow.
    nodes: HashMap<String, Node>,
    attempts: Vec<Run>,
    /// Several DAGs may wait for one delivery, and the first to see it tells when it came.
    arrivals: BTreeMap<(Name, Date, Option<i8>), Instant>,
    live: Live,
}

impl Airflow {
    /// The attempts on the run days from `since` on, and what else stands in the way of the tasks now.
    pub fn runs(&self, analysis: &Analysis, since: Date) -> Result<(Vec<Run>, Live)> {
        let Analysis { project, graph, .. } = analysis;
        let is_timed = |node: &Node| graph.source(*node).is_none_or(|source| source.settings().sensor.is_some());
        let nodes = (0..graph.node_count()).filter(is_timed).map(|node| (task_id(graph, node), node)).collect();
        let mut gathered =
            Gathered { analysis, nodes, attempts: Vec::new(), arrivals: BTreeMap::new(), live: Live::default() };
        let mut has_any = false;
        for dag in Dag::of_project(graph).rev() {
            let Some(deployed) = self.dag(&dag.id(project))? else { continue };
            has_any = true;
            let own = graph.tasks.iter().filter(|task| Dag::of(task) == dag);
            for task in own.filter(|_| deployed.is_paused) {
                gathered.live.paused.insert(Name::from(&task.id), dag.id(project));
            }
            self.gather(dag, since, &mut gathered)?;
        }
        if !has_any {
            return Err(Error::new(format!("this Airflow has no DAG {}", project.settings.name.value))
                .help("deploy the DAGs first, or correct `name` in sqldag.yml"));
        }
        let Gathered { mut attempts, arrivals, live, .. } = gathered;
        for ((task, day, hour), end) in arrivals {
            attempts.push(Run { hour, day, task, start: end, end: Some(end), state: State::Success });
        }
        Ok((attempts, live))
    }

    fn gather(&self, dag: Dag, since: Date, gathered: &mut Gathered<'_>) -> Result<()> {
        let Analysis { project, graph, .. } = gathered.analysis;
        let path = format!("dags/{}/dagRuns", encoded(&dag.id(project)));
        let from = encoded(&project.calendar.instant(since, ClockTime(0)).to_string());
        let filter = format!("order_by=id&{}_gte={from}&", if self.is_v2 { "run_after" } else { "execution_date" });
        // A task that has moved may still be in the other DAG's earlier runs.
        let is_elsewhere = |node: Node| graph.tasks.get(node).is_some_and(|task| Dag::of(task) != dag);
        let mut expected: Vec<(bool, String)> =
            gathered.nodes.iter().map(|(id, node)| (is_elsewhere(*node), id.clone())).collect();
        expected.sort();
        let expected: Vec<&String> = expected.iter().map(|(_, id)| id).collect();
        for (id, run) in self.list(&path, &filter, "dag_runs", "dag_run_id", &[])? {
            let Some(slot) = time(&run["logical_date"]).or(time(&run["run_after"])) else { continue };
            let slot = project.calendar.zone.to_datetime(slot);
            if slot.date() >= since {
                let path = format!("{path}/{}/taskInstances", encoded(&id));
                let order = if self.is_v2 { "order_by=id&" } else { "" };
                let instances = self.list(&path, order, "task_instances", "task_id", &expected)?;
                self.gather_run(dag, slot, &path, &instances, gathered)?;
            }
        }
        Ok(())
    }

    fn gather_run(
        &self,
        dag: Dag,
        slot: DateTime,
        path: &str,
        instances: &BTreeMap<String, Value>,
        gathered: &mut Gathered<'_>,
    ) -> Result<()> {
        let Analysis { project, graph, .. } = gathered.analysis;
        let day = slot.date();
        for (id, instance) in instances {
            let Some(&node) = gathered.nodes.get(id) else { continue };
            let task = Name::from(graph.name(node));
            // A day's wait for an hourly source ends with the hour that is scheduled at midnight.
            let has_hour = graph.cadence(node).is_hourly() && project.has_hours();
            let hour = has_hour.then_some(if dag.grain == Grain::Hour { slot.hour() } else { 0 });
            if graph.source(node).is_some() {
                if let Some(end) = time(&instance["end_date"]).filter(|_| instance["state"] == "success") {
                    let first = gathered.arrivals.entry((task, day, hour)).or_insert(end.as_second());
                    *first = end.as_second().min(*first);
                }
                continue;
            }
            if instance["state"] == "upstream_failed" && dag.grain == Grain::Day {
                let has_failed = |helper: &String| instances.get(helper).is_some_and(|it| it["state"] == "failed");
                let helper = helpers::before(graph, node).into_iter().find(has_failed);
                gathered.live.stranded.insert((task, day), helper.map(Name::from));
            }
            for attempt in self.tries(path, id, instance.clone())? {
                gathered.attempts.extend(attempt_of(task, day, hour, &attempt));
            }
        }
        Ok(())
    }

    fn tries(&self, path: &str, task: &str, latest: Value) -> Result<Vec<Value>> {
        let is_settled = latest["start_date"].is_null()
            || matches!(latest["state"].as_str(), Some("success" | "failed" | "running" | "skipped"));
        if latest["try_number"] == 0 || latest["try_number"].as_u64() <= Some(1) && is_settled {
            return Ok(vec![latest]);
        }
        let listed = self.get(&format!("{path}/{}/tries", encoded(task)))?.unwrap_or_default();
        let mut tries = listed["task_instances"].as_array().cloned().unwrap_or_default();
        tries.push(latest);
        Ok(tries)
    }
}

fn attempt_of(task: Name, day: Date, hour: Option<i8>, instance: &Value) -> Option<Run> {
    let state = State::named(instance["state"].as_str()?).filter(|state| *state != State::Skip)?;
    let start = time(&instance["start_date"])?.as_second();
    let end = if state == State::Running { None } else { Some(time(&instance["end_date"])?.as_second().max(start)) };
    Some(Run { day, start, task, end, state, hour })
}
