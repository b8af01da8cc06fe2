//! Compares schedules that are kept by hand with what their jobs read and write.
//!
//! Each scheduler's reader turns its files into a `Schedule`. Every field of a job is then part of its `Action`, or is
//! known not to matter, or is noted as undecided. A `Draft` spells an action as one of our tasks. `compare` analyses
//! that task and `init --from` writes it down, so the task that is checked is the one that runs.

mod airflow;
mod azkaban;
mod command;
mod comparison;
mod csv;
mod days;
mod dolphin;
mod draft;
mod expression;
mod fields;
mod firing;
mod needless;
mod oozie;
mod order;
mod outline;
mod placeholder;
mod properties;
mod remedy;
mod verdict;
mod waits;

use std::collections::{BTreeMap, BTreeSet};

use fixedbitset::FixedBitSet;

use crate::model::{Error, Length, Place, Result, TaskId};
use crate::script::{Form, Wait};
use crate::settings::Project;
pub use comparison::{Comparison, JobGraph};
pub use days::WrongDay;
pub use draft::Draft;
pub use firing::Firing;
pub use needless::Needs;
pub use verdict::Gap;

pub struct Schedule {
    /// A file, or a folder of `.job` files.
    pub path: String,
    /// The schedule's name, if its file holds several.
    pub name: Option<String>,
    pub scheduler: Scheduler,
    pub jobs: Vec<Job>,
    /// The edges between jobs. Forks, joins and decisions have been taken out.
    pub edges: BTreeSet<(usize, usize)>,
    /// The edges that do not hold their second job back, because its trigger rule lets it start without the first.
    loose_edges: BTreeSet<(usize, usize)>,
    /// The schedule may have more edges than were found.
    pub has_unknown_edges: bool,
    /// For each decision, the first jobs of each of its branches.
    decisions: Vec<Vec<Vec<usize>>>,
    /// For each job, the flows that it leads to. Only a folder of Azkaban's jobs has these: there, each last step ends
    /// a flow.
    flows: Vec<FixedBitSet>,
    pub firing: Firing,
    /// What the schedule says, and no setting can express.
    pub undecided: Vec<String>,
    /// Why the schedule may have more jobs than were found.
    pub doubts: Vec<String>,
    /// What is wrong with the schedule itself.
    pub findings: Vec<Error>,
    /// Sensors that look for a run that never exists.
    pub hopeless_waits: Vec<Error>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Scheduler {
    Airflow,
    AzkabanJobs,
    AzkabanFlow,
    Oozie,
    Dolphin,
    Csv,
}

pub struct Job {
    pub name: String,
    pub place: Place,
    /// The file that declares the job.
    pub defined_in: String,
    /// Each pair of a schedule's key and a job's key by which another schedule's wait may name it.
    keys: Vec<(String, String)>,
    pub waits: Vec<Wait>,
    is_sensor: bool,
    /// Another schedule waits for the job, or it decides which jobs run. So it stands for all that comes before it.
    is_awaited: bool,
    /// A later job is given what this one returns.
    hands_on_result: bool,
    pub action: Action,
}

/// What a job does, and how it is started. Its texts may hold placeholders.
#[derive(Clone, Default)]
pub struct Action {
    pub work: Work,
    /// The variables that the job's SQL gets.
    variables: BTreeMap<String, String>,
    environment: BTreeMap<String, String>,
    /// The program that gets the script, and that program's options.
    program: Option<String>,
    options: Vec<String>,
    /// The whole command line, if a launcher of the team's own starts the script.
    launcher: Option<String>,
    /// The folder of the project in which the job starts.
    folder: Option<String>,
    pub retries: Option<u32>,
    pub retry_delay: Option<Length>,
    pub timeout: Option<Length>,
    /// How long the job waits before it starts.
    pub delay: Option<Length>,
    /// The export does not say which database the job's SQL starts in.
    pub hides_database: bool,
    pub undecided: Vec<String>,
}

#[derive(Clone, Default)]
pub enum Work {
    /// The job only waits, or passes order on.
    #[default]
    Nothing,
    /// The job runs one of the project's scripts, with these arguments.
    Script(String, Vec<String>),
    /// The job runs a script that stands in the schedule itself. A command line counts as a shell script.
    Embedded(Form, String),
    /// A script that touches the job's tables, and that could not run in its place.
    Sketch(Form, String),
    /// A task of a DAG file, by the id of its script.
    OfDag(TaskId),
    /// The job cannot be read, for this reason.
    Unknown(String),
}

/// The index of a schedule, and that of a job in it.
pub type JobId = (usize, usize);

/// What some files hold. DAG files are programs, so their schedules come from compiling them.
pub struct Found {
    pub schedules: Vec<Schedule>,
    pub dag_files: Vec<String>,
}

impl From<Work> for Action {
    fn from(work: Work) -> Self {
        Self { work, ..Self::default() }
    }
}

impl Job {
    pub fn script(&self) -> Option<&str> {
        if let Work::Script(path, _) = &self.action.work { Some(path) } else { None }
    }
}

/// The schedules among these files of the project. Files of other kinds are passed over.
pub fn read(project: &Project, paths: &[&str], folders: &[String]) -> Result<Found> {
    let having = |extensions: &[&str]| -> Vec<&str> {
        let is_wanted = |end: &str| extensions.contains(&end.to_lowercase().as_str());
        paths.iter().copied().filter(|path| path.rsplit_once('.').is_some_and(|(_, end)| is_wanted(end))).collect()
    };
    let shared = properties::Shared::of(project);
    let mut schedules = azkaban::job_folders(&shared, &having(&["job"]), folders)?;
    for path in having(&["flow"]) {
        schedules.push(azkaban::flow(&shared, path)?);
    }
    schedules.extend(oozie::read(&shared, &having(&["xml", "properties"]))?);
    schedules.extend(dolphin::read(project, &having(&["json", "txt"]))?);
    for path in having(&["csv", "tsv"]) {
        schedules.extend(csv::read(project, path)?);
    }
    schedules.retain(|schedule| !schedule.jobs.is_empty());
    let dag_files = crate::compile::possible_dag_files(project, paths.iter().copied());
    if schedules.is_empty() && dag_files.is_empty() {
        return Err(no_schedule());
    }
    Ok(Found { schedules, dag_files })
}

fn no_schedule() -> Error {
    let help = "name Airflow's DAG files, Azkaban's .job or .flow files, Oozie's XML, an export of DolphinScheduler, or \
        a CSV that starts `job,command,upstream`";
    Error::new("these files hold no schedule with a job in it").help(help)
}

/// Reads the schedules that the setting `compare` names.
pub fn read_settled(project: &Project) -> Result<Found> {
    let named = &project.settings.compare;
    let paths: Vec<&str> = project.snapshot.paths().filter(|path| named.is_match(path)).collect();
    let folders: Vec<String> = named.raw.iter().map(|folder| folder.trim_matches('/').to_owned()).collect();
    read(project, &paths, &folders)
}
