//! What `verify.py` is to find when the user's Airflow loads the generated files.

use serde::{Deserialize, Serialize};

use super::{Dag, helpers, task_id};
use crate::graph::Analysis;
use crate::plan::Waits;

pub const PROGRAM: &str = include_str!("verify.py");

#[derive(Serialize)]
pub struct Expected {
    /// The id of each task's DAG, and the task's own id.
    tasks: Vec<(String, String)>,
    edges: Vec<(String, String)>,
}

#[derive(Deserialize)]
pub struct Verified {
    /// The version that loaded the files; `None` where they were only compiled.
    pub airflow: Option<String>,
    pub findings: Vec<String>,
}

pub fn expectations(Analysis { project, graph, .. }: &Analysis) -> Expected {
    let mut tasks = Vec::new();
    let mut edges = Vec::new();
    for (node, task) in graph.tasks.iter().enumerate() {
        let id = task_id(graph, node);
        let waits = Waits::of(graph, node);
        let same_run = waits.tasks.iter().map(|other| task_id(graph, *other));
        let sources = helpers::for_sources(graph, &waits);
        let earlier =
            waits.earlier.iter().chain(&waits.hours).map(|runs| format!("earlier {}", task_id(graph, runs.writer)));
        edges.extend(same_run.chain(sources).chain(earlier).map(|from| (from, id.clone())));
        tasks.push((Dag::of(task).id(project), id));
    }
    Expected { tasks, edges }
}
