//! Has the user's own Python, and Airflow where it is installed, load the generated files.

use std::io::Write;
use std::process::{Command, Stdio};

use serde::Deserialize;
use serde_json::{Value, json};

use super::waits::Waits;
use super::{DagFile, dag_id, sensor_id, task_id};
use crate::graph::Analysis;
use crate::model::{Error, Result};

#[derive(Deserialize)]
pub struct Verified {
    /// The version that loaded the files; `None` where they were only compiled.
    pub airflow: Option<String>,
    pub faults: Vec<String>,
}

pub fn verify(analysis: &Analysis, files: &[DagFile], python: &str) -> Result<Verified> {
    let run = || -> std::io::Result<Verified> {
        let scratch = tempfile::tempdir()?;
        let (dags, result) = (scratch.path().join("dags"), scratch.path().join("result.json"));
        std::fs::create_dir(&dags)?;
        files.iter().try_for_each(|file| std::fs::write(dags.join(&file.name), &file.text))?;
        let mut expected = tempfile::tempfile()?;
        expected.write_all(expectations(analysis).to_string().as_bytes())?;
        std::io::Seek::rewind(&mut expected)?;
        let output = Command::new(python)
            .args(["-c", include_str!("verify.py")])
            .args([&dags, &result])
            .current_dir(scratch.path())
            .env("AIRFLOW_HOME", scratch.path())
            .env("AIRFLOW__CORE__LOAD_EXAMPLES", "False")
            .stdin(Stdio::from(expected))
            .output()?;
        if !output.status.success() {
            let cause = String::from_utf8_lossy(&output.stderr).lines().last().unwrap_or_default().to_owned();
            return Ok(Verified { airflow: None, faults: vec![format!("{python} failed: {cause}")] });
        }
        Ok(serde_json::from_slice(&std::fs::read(result)?)?)
    };
    run().map_err(|error| {
        Error::cannot(format!("verify with {python}"), error).help("name the Python that Airflow uses with `--python`")
    })
}

fn expectations(Analysis { project, graph, .. }: &Analysis) -> Value {
    let (mut tasks, mut edges) = (Vec::new(), Vec::new());
    for (node, task) in graph.tasks.iter().enumerate() {
        let (id, waits) = (task_id(graph, node), Waits::of(graph, node));
        let same_run = graph
            .edges_into(node)
            .filter(|edge| edge.is_same_run() && graph.source(edge.from).is_none())
            .map(|edge| task_id(graph, edge.from));
        let sources = waits.sources.iter().map(|&(source, back)| sensor_id(graph, source, back));
        let earlier = waits.earlier.iter().map(|(writer, ..)| format!("earlier {}", task_id(graph, *writer)));
        edges.extend(same_run.chain(sources).chain(earlier).map(|from| (from, id.clone())));
        tasks.push((dag_id(project, task.in_core), id));
    }
    json!({ "tasks": tasks, "edges": edges })
}
