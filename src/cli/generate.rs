//! `sqldag generate` checks the project, writes its DAG files, and prints its deadlines.

use std::path::{Component, Path, PathBuf};

use clap::Args;

use super::session::{Session, note, print, terminal};
use super::{Format, Outcome};
use crate::airflow::{self, DAGS_FOLDER, Dag, DagFile};
use crate::model::{Error, Result, count, join};
use crate::repo::{Git, is_generated, remove_leftovers, slashed, write_together};
use crate::report::deadlines::Deadlines;
use crate::report::receipts::{Generated, GeneratedFile};
use crate::report::{self, findings};
use crate::rules::vet;
use crate::timing::Timing;

const SOURCES_NAMED: usize = 10;

/// Check, then write the Airflow DAGs; writes nothing on an error
#[derive(Args)]
#[command(after_help = "Examples:\n  \
    sqldag generate\n  \
    sqldag generate --check\n  \
    sqldag generate --verify --python /opt/airflow/bin/python")]
pub struct Generate {
    /// The folder for the DAG files [default: dags, in the project]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Write nothing, and fail if the files on disk are stale
    #[arg(long)]
    check: bool,
    /// Compile the files; where Airflow is installed, load them and compare them with the graph
    #[arg(long)]
    verify: bool,
    /// The Python for --verify
    #[arg(long, value_name = "PROGRAM", default_value = "python3")]
    python: String,
    #[arg(long, value_enum, default_value = "human")]
    format: Format,
}

impl Generate {
    pub fn run(self, session: &Session) -> Result<Outcome> {
        let analysis = session.work_tree()?;
        if let Ok(tracked) = Git::around(&session.root).and_then(|git| git.staged()) {
            airflow::release::require_whole(&analysis.project, &tracked)?;
        }
        let timing = session.timing_for_rules(analysis)?;
        let findings = vet(analysis, &timing)?;
        let out = self.out.as_deref().map_or(session.root.join(DAGS_FOLDER), |out| session.path(out));
        let mut lines = Vec::new();
        let mut states = Vec::new();
        let mut failed = findings::has_error(&findings);
        let files = if failed { Vec::new() } else { airflow::generate(analysis, &way_between(&out, &session.root))? };
        if self.verify && !failed {
            let python = if self.python.contains('/') {
                slashed(&session.path(self.python.as_ref()))
            } else {
                self.python.clone()
            };
            let verified = super::verify::verify(analysis, &files, &python)?;
            failed = !verified.findings.is_empty();
            lines.extend(verified.findings.iter().map(|finding| format!("Verification failed: {finding}")));
            if !failed {
                lines.push(match verified.airflow {
                    Some(version) => format!(
                        "Verified: Airflow {version} loads the DAGs, with every task once, the graph's edges and no \
                     cycle."
                    ),
                    None => format!("Verified only that the files compile: {} cannot import Airflow.", self.python),
                });
            }
        }
        let stale = files.iter().map(|file| is_stale(&out, file)).collect::<Result<Vec<bool>>>()?;
        if !failed && !self.check {
            let changed = files.iter().zip(&stale).filter(|(_, is_stale)| **is_stale);
            remove_leftovers(&out);
            write_together(&changed.map(|(file, _)| (out.join(&file.name), &file.text)).collect::<Vec<_>>())?;
        }
        for (file, is_stale) in files.iter().zip(&stale).filter(|_| !failed) {
            let path = out.join(&file.name);
            let state = match (is_stale, self.check) {
                (false, _) => "Up to date",
                (true, true) => "Stale",
                (true, false) => "Wrote",
            };
            let shown = slashed(path.strip_prefix(&session.directory).unwrap_or(&path));
            lines.push(format!("{state}: {shown} ({})", count(file.tasks, "task")));
            states.push(GeneratedFile { path: shown, state: state.to_lowercase(), tasks: file.tasks });
        }
        let names = Dag::ALL.map(|dag| dag.file_name(&analysis.project));
        let is_ours = |name: &&String| {
            std::fs::read_to_string(out.join(name))
                .is_ok_and(|text| text.replace('\r', "").starts_with(&airflow::first_lines(&analysis.project)))
        };
        let obsolete: Vec<&String> = names
            .iter()
            .filter(|name| !failed && files.iter().all(|file| file.name != **name))
            .filter(is_ours)
            .collect();
        for name in &obsolete {
            if !self.check {
                std::fs::remove_file(out.join(name)).map_err(|error| Error::cannot(format!("remove {name}"), error))?;
            }
            lines.push(format!(
                "{}: {name}, as no task is hourly any more",
                if self.check { "Stale" } else { "Removed" }
            ));
        }
        let is_out_of_date = self.check && (stale.contains(&true) || !obsolete.is_empty());
        lines.extend(
            [(failed, "Nothing was written."), (is_out_of_date, "Run `sqldag generate` to bring them up to date.")]
                .iter()
                .filter(|(applies, _)| *applies)
                .map(|(_, line)| line.to_string()),
        );
        let proved = analysis.scripts.proved.iter().filter(|_| !failed);
        lines.extend(
            proved.map(|it| format!("Proved by the SQL, so no query checks it: {} of {}.", it.claim, it.table)),
        );
        let not_awaited = airflow::sources_not_awaited(&analysis.graph);
        if self.format == Format::Json {
            for line in &lines {
                note(line);
            }
            print(report::json(&Generated {
                findings: findings::to_json(&findings),
                files: states,
                sources_not_awaited: not_awaited,
            }))?;
        } else {
            let tally =
                format!("Checked {}: {}.\n", count(analysis.graph.tasks.len(), "task"), findings::tally(&findings));
            let summary = if failed { String::new() } else { summary(&timing, &not_awaited) };
            print(format!(
                "{}{tally}{}\n{summary}",
                findings::human(&findings, terminal(&std::io::stdout())),
                lines.join("\n")
            ))?;
        }
        Ok(Outcome::failed_if(failed || is_out_of_date))
    }
}

fn summary(timing: &Timing<'_>, not_awaited: &[&str]) -> String {
    let mut text = String::new();
    if !not_awaited.is_empty() {
        let more = not_awaited
            .len()
            .checked_sub(SOURCES_NAMED + 1)
            .map_or(String::new(), |more| format!(" and {} more", more + 1));
        text += &format!(
            "\nNot waited for, as they have no `sensor` or `ready_by`: {}{more}.\n",
            join(not_awaited.iter().take(SOURCES_NAMED), ", ")
        );
    }
    // A later kind of day is shown for the deadlines that no earlier one has.
    let mut shown = crate::model::HashSet::default();
    for (kind, day) in timing.kinds_of_day() {
        let night = timing.usual_night(day);
        let targets: Vec<_> = timing.deadlines(&night).into_iter().filter(|(task, _)| shown.insert(*task)).collect();
        if !targets.is_empty() {
            text += &format!(
                "\nDeadlines on {kind} ({}):\n{}",
                timing.project.calendar.zone_name(),
                Deadlines::new(timing, night, Some(targets)).summary()
            );
        }
    }
    text
}

fn is_stale(folder: &Path, file: &DagFile) -> Result<bool> {
    let path = folder.join(&file.name);
    match std::fs::read(&path) {
        // A checkout on Windows may have changed the line ends.
        Ok(old) if is_generated(&old) || old.is_empty() => {
            Ok(String::from_utf8_lossy(&old).replace("\r\n", "\n") != file.text)
        }
        Ok(_) => Err(Error::new(format!("{} was not written by sqldag", path.display()))
            .help("move it away, or set another `name` in sqldag.yml")),
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(true),
        Err(error) => Err(Error::cannot(format!("read {}", path.display()), error)),
    }
}

/// The relative path from a folder, which need not exist yet, to the project.
fn way_between(from: &Path, to: &Path) -> String {
    let real = from
        .ancestors()
        .find_map(|part| Some(part.canonicalize().ok()?.join(from.strip_prefix(part).ok()?)))
        .unwrap_or(from.to_owned());
    let shared = real.components().zip(to.components()).take_while(|(a, b)| a == b).count();
    // Folders with only the top of the disk in common do not move together.
    let way: PathBuf = if shared <= 1 {
        to.to_owned()
    } else {
        real.components().skip(shared).map(|_| Component::ParentDir).chain(to.components().skip(shared)).collect()
    };
    if way.as_os_str().is_empty() { ".".into() } else { slashed(&way) }
}
