//! `sqldag history import` adds the runs of a file, or of Airflow, to the project's history.

use std::path::{Path, PathBuf};

use clap::{Args, Subcommand};
use jiff::civil::Date;

use super::session::{Session, note, parse_day, print, today, variable};
use super::{Format, Outcome};
use crate::history::{self, Merged, Reader, Run};
use crate::model::{Error, Result, add_days, count, join};
use crate::net::airflow::{Airflow, Login};
use crate::repo::{Decoded, Snapshot, decode, slashed};
use crate::report;
use crate::settings::Project;

pub const DEFAULT_DAYS: i32 = 92;

/// Keep the run history
#[derive(Subcommand)]
pub enum History {
    /// Add runs from exports or from Airflow's API; importing twice adds nothing
    #[command(after_help = "Examples:\n  \
    sqldag history import export.csv\n  \
    AIRFLOW_USERNAME=… AIRFLOW_PASSWORD=… sqldag history import --airflow https://airflow.example.com")]
    Import(Import),
}

#[derive(Args)]
pub struct Import {
    /// CSV, JSON Lines or a JSON array; `import` in sqldag.yml maps their columns, codes and names
    #[arg(value_name = "FILE", required_unless_present = "airflow")]
    files: Vec<PathBuf>,
    /// Airflow's address; log in with AIRFLOW_USERNAME and AIRFLOW_PASSWORD, or with AIRFLOW_TOKEN
    #[arg(long, value_name = "URL")]
    airflow: Option<String>,
    /// The first run day to take [default: from Airflow, the last three months; from files, all]
    #[arg(long, value_name = "D", value_parser = parse_day)]
    since: Option<Date>,
    /// The history file to add to, within the project [default: from the `history` setting]
    #[arg(long, value_name = "PATH")]
    into: Option<String>,
    #[arg(long, value_enum, default_value = "human")]
    format: Format,
}

pub fn connect(url: &str) -> Result<Airflow> {
    let password = variable("AIRFLOW_USERNAME")
        .zip(variable("AIRFLOW_PASSWORD"))
        .map(|(user, password)| Login::Password { user, password });
    Airflow::connect(url, &variable("AIRFLOW_TOKEN").map(Login::Token).into_iter().chain(password).collect::<Vec<_>>())
}

impl History {
    pub fn run(self, session: &Session) -> Result<Outcome> {
        let Self::Import(import) = self;
        let project = Project::open(Snapshot::work_tree(&session.root)?)?;
        let target = history::file_to_add_to(import.into.clone(), &project)?;
        let mut runs = Vec::new();
        for file in &import.files {
            runs.extend(
                read(file, &project, session)?
                    .into_iter()
                    .filter(|run| import.since.is_none_or(|since| run.day >= since)),
            );
        }
        if let Some(url) = &import.airflow {
            let since = import.since.unwrap_or(add_days(today(&project), -DEFAULT_DAYS));
            runs.extend(connect(url)?.runs(session.work_tree()?, since)?.0);
        }
        let read = runs.len();
        let Merged { added, corrected } = history::merge_into(&target, runs, &project)?;
        let corrections =
            if corrected > 0 { format!(" Corrected {}.", count(corrected, "run")) } else { String::new() };
        print(match import.format {
            Format::Human => format!("Read {}, and added {added} to {target}.{corrections}\n", count(read, "run")),
            Format::Json => report::json(&report::receipts::Imported { read, added, corrected, path: target }),
        })?;
        Ok(Outcome::Fine)
    }
}

fn read(path: &Path, project: &Project, session: &Session) -> Result<Vec<Run>> {
    let bytes =
        std::fs::read(session.path(path)).map_err(|error| Error::cannot(format!("read {}", path.display()), error))?;
    let Decoded { file, error, .. } = decode(&slashed(path), &bytes, project.settings.encoding.0);
    let file = error.map_or(Ok(file), Err)?;
    let mut runs = Vec::new();
    let mut reader = Reader::new(&file, &project.settings.import, project);
    reader.now = Some(jiff::Timestamp::now().as_second());
    reader.read_export(|run| runs.push(run))?;
    let skipped = reader.skipped;
    if !skipped.is_empty() {
        note(format!(
            "note: {}: left out rows that are no attempt: {}",
            path.display(),
            join(skipped.iter().map(|(state, rows)| format!("{rows} `{state}`")), ", ")
        ));
    }
    if runs.is_empty() {
        Err(Error::new(format!("{} holds no runs", path.display()))
            .help("check the export, and `import` in sqldag.yml"))
    } else {
        Ok(runs)
    }
}
