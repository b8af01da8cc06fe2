//! Airflow's REST API: v1 of Airflow 2, and v2 of Airflow 3.

use std::collections::BTreeMap;

use base64::Engine;
use jiff::Timestamp;
use jiff::civil::Date;
use serde_json::{Value, json};

use super::http::{Client, encoded};
use crate::airflow::{dag_id, ids_to_clear, task_id};
use crate::graph::{Analysis, Node};
use crate::history::{Run, State};
use crate::model::{Error, HashMap, Name, Result};

pub enum Login {
    Token(String),
    Password { user: String, password: String },
}

pub struct Airflow {
    client: Client,
    api: String,
    is_v2: bool,
}

impl Airflow {
    pub fn connect(url: &str, login: &Login) -> Result<Self> {
        let url = url.trim_end_matches('/').trim_end_matches("/api/v1").trim_end_matches("/api/v2");
        let client = Client::new("Airflow", if let Login::Password { password, .. } = login { password } else { "" });
        let answers = |version: &str| {
            client
                .attempt("GET", &format!("{url}/api/{version}/version"), None)
                .map(|reply| reply.json()["version"].is_string())
        };
        let is_v2 = answers("v2")?;
        if !is_v2 && !answers("v1")? {
            return Err(Error::new("no Airflow API answers at this address")
                .help("give the address of Airflow's web pages, such as https://airflow.example.com"));
        }
        let authorization = match login {
            Login::Token(token) => format!("Bearer {token}"),
            Login::Password { user, password } if is_v2 => {
                let reply = client.send(
                    "POST",
                    &format!("{url}/auth/token"),
                    Some(&json!({ "username": user, "password": password })),
                )?;
                format!(
                    "Bearer {}",
                    reply.json()["access_token"].as_str().ok_or_else(|| client.error("it gave no token"))?
                )
            }
            Login::Password { user, password } => {
                format!("Basic {}", base64::engine::general_purpose::STANDARD.encode(format!("{user}:{password}")))
            }
        };
        Ok(Self {
            client: client.authorized("Authorization", authorization),
            api: format!("{url}/api/{}", if is_v2 { "v2" } else { "v1" }),
            is_v2,
        })
    }

    /// Every item of a list, by its `id` field. The server may cut a page short, and v1 has no fixed order.
    fn list(&self, path: &str, key: &str, id: &str) -> Result<Option<BTreeMap<String, Value>>> {
        let (mut items, mut offset) = (BTreeMap::new(), 0);
        loop {
            let reply = self.client.attempt("GET", &format!("{}/{path}limit=100&offset={offset}", self.api), None)?;
            if reply.status == 404 {
                return Ok(None);
            }
            let page = self.client.accepted(reply)?.json();
            let listed =
                page[key].as_array().ok_or_else(|| self.client.error("its reply is not the list asked for"))?;
            items.extend(listed.iter().map(|item| (item[id].as_str().unwrap_or_default().to_owned(), item.clone())));
            offset += listed.len() as u64;
            if listed.is_empty() || page["total_entries"].as_u64().is_some_and(|total| offset >= total) {
                return Ok(Some(items));
            }
        }
    }

    /// The attempts of both DAGs on the run days from `since` on. A source's sensor stands for its arrival.
    pub fn runs(&self, analysis: &Analysis, since: Date) -> Result<Vec<Run>> {
        let Analysis { project, graph, .. } = analysis;
        let is_timed = |node: &Node| graph.source(*node).is_none_or(|source| source.settings().sensor.is_some());
        let nodes: HashMap<String, Node> =
            (0..graph.node_count()).filter(is_timed).map(|node| (task_id(graph, node), node)).collect();
        let from = encoded(&project.calendar.instant(since, crate::model::ClockTime(0)).to_string());
        let (mut runs, mut arrivals, mut dags_found) = (Vec::new(), BTreeMap::new(), 0);
        for dag in [true, false].map(|core| format!("dags/{}", encoded(&dag_id(project, core)))) {
            if self.client.attempt("GET", &format!("{}/{dag}", self.api), None)?.status == 404 {
                continue;
            }
            dags_found += 1;
            let filter = if self.is_v2 {
                format!("order_by=id&run_after_gte={from}")
            } else {
                format!("order_by=id&execution_date_gte={from}")
            };
            for (id, run) in
                self.list(&format!("{dag}/dagRuns?{filter}&"), "dag_runs", "dag_run_id")?.unwrap_or_default()
            {
                let Some(day) = time(&run["logical_date"])
                    .or(time(&run["run_after"]))
                    .map(|time| project.calendar.zone.to_datetime(time).date())
                else {
                    continue;
                };
                let path = format!("{dag}/dagRuns/{}/taskInstances", encoded(&id));
                let instances = self.list(
                    &format!("{path}?{}", if self.is_v2 { "order_by=id&" } else { "" }),
                    "task_instances",
                    "task_id",
                )?;
                for (id, instance) in instances.into_iter().flatten().filter(|_| day >= since) {
                    let Some(&node) = nodes.get(&id) else { continue };
                    let task = Name::from(graph.name(node));
                    if graph.source(node).is_none() {
                        runs.extend(
                            self.tries(&path, &id, instance)?
                                .iter()
                                .filter_map(|attempt| attempt_of(task, day, attempt)),
                        );
                    } else if let Some(end) =
                        time(&instance["end_date"]).filter(|_| instance["state"] == "success").map(Timestamp::as_second)
                    {
                        arrivals
                            .entry((task, day))
                            .and_modify(|first: &mut i64| *first = end.min(*first))
                            .or_insert(end);
                    }
                }
            }
        }
        if dags_found == 0 {
            return Err(Error::new(format!("this Airflow has no DAG {}", dag_id(project, false)))
                .help("deploy the DAGs first, or correct `name` in sqldag.yml"));
        }
        runs.extend(arrivals.into_iter().map(|((task, day), end)| Run {
            day,
            task,
            start: end,
            end: Some(end),
            state: State::Success,
        }));
        Ok(runs)
    }

    /// Has a run day's tasks run again. With `only_failed`, those of them that failed, or whose inputs did.
    pub fn clear(
        &self,
        Analysis { project, graph, .. }: &Analysis,
        day: Date,
        tasks: &[Node],
        only_failed: bool,
    ) -> Result<()> {
        let slot = project.calendar.instant(day, project.calendar.start);
        for core in [true, false] {
            let ids =
                ids_to_clear(graph, tasks.iter().copied().filter(|task| graph.tasks[*task].in_core == core), core);
            let body = json!({
                "dry_run": false,
                "only_failed": only_failed,
                "reset_dag_runs": true,
                "start_date": slot,
                "end_date": slot,
                "task_ids": ids,
            });
            if !ids.is_empty() {
                self.client.send(
                    "POST",
                    &format!("{}/dags/{}/clearTaskInstances", self.api, encoded(&dag_id(project, core))),
                    Some(&body),
                )?;
            }
        }
        Ok(())
    }

    fn tries(&self, path: &str, task: &str, latest: Value) -> Result<Vec<Value>> {
        let is_only_try = latest["try_number"].as_u64() <= Some(1)
            && (latest["start_date"].is_null()
                || matches!(latest["state"].as_str(), Some("success" | "failed" | "running" | "skipped")));
        if is_only_try {
            return Ok(vec![latest]);
        }
        let mut all = self.client.send("GET", &format!("{}/{path}/{}/tries", self.api, encoded(task)), None)?.json();
        Ok(all["task_instances"]
            .as_array_mut()
            .map(std::mem::take)
            .unwrap_or_default()
            .into_iter()
            .chain([latest])
            .collect())
    }
}

fn time(value: &Value) -> Option<Timestamp> {
    value.as_str()?.parse().ok()
}

fn attempt_of(task: Name, day: Date, instance: &Value) -> Option<Run> {
    let state = State::named(instance["state"].as_str()?).filter(|state| *state != State::Skip)?;
    let start = time(&instance["start_date"])?.as_second();
    let end = if state == State::Running { None } else { Some(time(&instance["end_date"])?.as_second().max(start)) };
    Some(Run { day, start, task, end, state })
}
