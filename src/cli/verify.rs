//! Has the user's Python, and Airflow where it is installed, load the generated files.

use std::process::{Command, Stdio};

use crate::airflow::DagFile;
use crate::airflow::verify::{PROGRAM, Verified, expectations};
use crate::graph::Analysis;
use crate::model::{Error, Result};

pub fn verify(analysis: &Analysis, files: &[DagFile], python: &str) -> Result<Verified> {
    let run = || -> std::io::Result<Verified> {
        let scratch = tempfile::tempdir()?;
        let dags = scratch.path().join("dags");
        let result = scratch.path().join("result.json");
        std::fs::create_dir(&dags)?;
        for file in files {
            std::fs::write(dags.join(&file.name), &file.text)?;
        }
        let mut expected = tempfile::tempfile()?;
        serde_json::to_writer(std::io::BufWriter::new(&mut expected), &expectations(analysis))?;
        std::io::Seek::rewind(&mut expected)?;
        let output = Command::new(python)
            .args(["-c", PROGRAM])
            .args([&dags, &result])
            .current_dir(scratch.path())
            .env("AIRFLOW_HOME", scratch.path())
            .env("AIRFLOW__CORE__LOAD_EXAMPLES", "False")
            .stdin(Stdio::from(expected))
            .output()?;
        if !output.status.success() {
            let cause = String::from_utf8_lossy(&output.stderr).lines().last().unwrap_or_default().to_owned();
            return Ok(Verified { airflow: None, findings: vec![format!("{python} failed: {cause}")] });
        }
        Ok(serde_json::from_slice(&std::fs::read(result)?)?)
    };
    run().map_err(|error| {
        Error::cannot(format!("verify with {python}"), error).help("name the Python that Airflow uses with `--python`")
    })
}
