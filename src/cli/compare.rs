//! `sqldag compare` compares another scheduler's edges with those that the SQL calls for.

use std::path::{Path, PathBuf};

use clap::Args;

use super::session::{Session, note, print, progress};
use super::{Format, Outcome};
use crate::compare::{self, Comparison, Found, JobGraph};
use crate::history::History;
use crate::model::{Error, HashSet, Namespace, Result};
use crate::repo::{Snapshot, slashed};
use crate::report::{
    self,
    compare::{human, to_json},
};
use crate::settings::{Project, SETTINGS_FILE};

/// Compare an existing schedule with the dependencies in its SQL; needs no settings
#[derive(Args)]
#[command(after_help = "Examples:\n  \
    sqldag compare dags/\n  \
    sqldag compare azkaban/daily.flow\n  \
    sqldag compare jobs/ oozie/workflow.xml --format json")]
pub struct Compare {
    /// Airflow's DAG files, Azkaban's .job or .flow files, Oozie's XML, DolphinScheduler's JSON, a CSV of
    /// job,command,upstream, or folders of them
    #[arg(required = true, value_name = "FILE")]
    paths: Vec<PathBuf>,
    #[arg(long, value_enum, default_value = "human")]
    format: Format,
}

impl Compare {
    pub fn run(self, session: &Session) -> Result<Outcome> {
        let files = located(&self.paths, session)?;
        let settled = Some(session.root.clone())
            .filter(|root| root.join(SETTINGS_FILE).exists() && files.iter().all(|file| file.starts_with(root)));
        let root = settled.clone().or_else(|| session.surroundings(&files)).ok_or_else(|| {
            Error::new("these files are in no one repository")
                .help("run it in the repository that holds the schedules and their scripts")
        })?;
        let mut project = Project::open(snapshot_with(&root, &files)?)?;
        if settled.is_none() {
            project.namespace = Namespace::default();
        }
        let shown = progress("Reading the jobs", None);
        let found = schedules(&project, &files)?;
        let jobs = JobGraph::of(&found, &project, &session.cache)?;
        let comparison = Comparison::of(found.schedules, &jobs.scripts, &jobs.graph, &project)?;
        drop(shown);
        let idle = comparison.idle_scripts(&project);
        let history = History::load(&project, &session.cache, |_| true)?;
        print(match self.format {
            Format::Human => human(&comparison, &idle, &history),
            Format::Json => report::json(&to_json(&comparison, &idle, &history)),
        })?;
        if !comparison.has_any_table() {
            note("No table was found in any job, so nothing was compared.");
        }
        let has_error = comparison.gaps.iter().any(|gap| comparison.is_error(gap))
            || comparison.wrong_days.iter().any(|wrong| wrong.is_too_early());
        Ok(Outcome::failed_if(has_error || !comparison.has_any_table()))
    }
}

/// The work tree, and the files that the user has named, even if git ignores them.
pub fn snapshot_with(root: &Path, files: &[PathBuf]) -> Result<Snapshot> {
    let mut snapshot = Snapshot::work_tree(root)?;
    snapshot.admit(|path| files.contains(&root.join(path)));
    Ok(snapshot)
}

pub fn located(paths: &[PathBuf], session: &Session) -> Result<Vec<PathBuf>> {
    paths
        .iter()
        .map(|raw| {
            session.path(raw).canonicalize().map_err(|error| Error::cannot(format!("read {}", raw.display()), error))
        })
        .collect()
}

pub fn relative(file: &Path, root: &Path) -> Result<String> {
    let outside =
        |_| Error::new(format!("{} is outside the project", file.display())).help("copy it into the project first");
    file.strip_prefix(root).map(slashed).map_err(outside)
}

/// Reads the schedules in these files and folders.
pub fn schedules(project: &Project, files: &[PathBuf]) -> Result<Found> {
    let named: Vec<String> = files.iter().map(|file| relative(file, &project.snapshot.root)).collect::<Result<_>>()?;
    let names: HashSet<&str> = named.iter().map(String::as_str).collect();
    let is_named = |path: &&str| {
        let folders = path.match_indices('/').map(|(end, _)| &path[..end]);
        folders.chain(["", path]).any(|name| names.contains(name))
    };
    compare::read(project, &project.snapshot.paths().filter(is_named).collect::<Vec<_>>(), &named)
}
