//! Opens a sandbox for `try` and `test`, and leaves nothing of it behind.
//!
//! Beside production, each table is noted in a journal before it is made. A run that ends drops them and removes its journal.
//! One that is killed cannot, so the next run in that database does it. A run that is alive holds a lock on its journal.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{IsTerminal, Write};
use std::path::{Path, PathBuf};

use indicatif::ProgressBar;

use super::engine::{self, Client};
use super::session::{note, progress};
use crate::model::{Dialect, Error, Period, Result};
use crate::repo::{STATE_FOLDER, lock_folder};
use crate::sandbox::{Engine, Fence, Made, Reply, Sandbox, Site};
use crate::settings::Project;

const JOURNAL_END: &str = "made.jsonl";

struct Process {
    client: Client,
    journal: Option<Journal>,
    bar: ProgressBar,
}

struct Journal {
    path: PathBuf,
    file: File,
    /// The prefix of the tables that the run's `Fence` allows.
    prefix: String,
}

impl Engine for Process {
    fn execute(&mut self, statement: &str) -> Result<Reply> {
        self.client.execute(statement)
    }

    fn note(&mut self, made: &Made) -> Result<()> {
        let Some(Journal { path, file, .. }) = &mut self.journal else { return Ok(()) };
        writeln!(file, "{}", crate::report::json_line(made))
            .map_err(|error| Error::cannot(format!("write {}", path.display()), error))
    }

    fn show_progress(&mut self, work: &str) {
        if std::io::stderr().is_terminal() { self.bar.set_message(work.to_owned()) } else { note(work) }
    }
}

fn announce(work: &str) -> ProgressBar {
    let bar = progress("{msg}", None).with_message(work.to_owned());
    if !std::io::stderr().is_terminal() {
        note(work);
    }
    bar
}

pub fn locally<T>(project: &Project, work: impl FnOnce(&mut Sandbox<'_>) -> Result<T>) -> Result<T> {
    engine::catch_interruptions()?;
    let folder = tempfile::Builder::new()
        .prefix("sqldag-")
        .tempdir()
        .map_err(|error| Error::cannot("make a temporary folder", error))?;
    let bar = announce("Starting a local Spark");
    let mut process =
        Process { client: Client::start(engine::local_spark(folder.path(), project))?, journal: None, bar };
    let fence = Fence::new("sqldag_sandbox", Dialect::Spark);
    let mut sandbox = Sandbox::new(&mut process, fence, Site::Local);
    sandbox.open()?;
    work(&mut sandbox)
}

pub fn beside_production<T>(
    project: &Project,
    database: &str,
    period: Period,
    work: impl FnOnce(&mut Sandbox<'_>) -> Result<T>,
) -> Result<T> {
    engine::catch_interruptions()?;
    let start = || Client::start(engine::teams_engine(project, period)?);
    let bar = announce("Starting the engine");
    let fence = Fence::new(database, project.settings.dialect);
    let client = start()?;
    let (journal, leftovers) = journals(&project.snapshot.root.join(STATE_FOLDER), &fence)?;
    let mut process = Process { client, journal: None, bar };
    for journal in leftovers {
        process.show_progress("Dropping what an earlier run has left");
        clean_up(journal, database, project, &mut process)?;
    }
    process.journal = Some(journal);
    let mut sandbox = Sandbox::new(&mut process, fence, Site::Scratch);
    let outcome = sandbox.open().and_then(|()| work(&mut sandbox));
    let journal = process.journal.take().expect("it was put there above");
    process.show_progress("Dropping the sandbox's tables");
    let mut cleaned = || {
        if !process.client.is_running() {
            process.client = start()?;
        }
        Ok(())
    };
    if let Err(error) = cleaned().and_then(|()| clean_up(journal, database, project, &mut process)) {
        note(format!("note: tables may be left in {database}, which the next run there will drop: {error}"));
    }
    outcome
}

/// A new journal for this run, and those of the runs in the same database that have died.
fn journals(folder: &Path, fence: &Fence) -> Result<(Journal, Vec<Journal>)> {
    let _lock = lock_folder(folder)?;
    let open = |prefix: &str| -> std::io::Result<Journal> {
        let path = folder.join(format!("{}-{prefix}{JOURNAL_END}", fence.database));
        let file = File::options().create(true).append(true).open(&path)?;
        file.try_lock()?;
        Ok(Journal { path, file, prefix: prefix.to_owned() })
    };
    let mut leftovers = Vec::new();
    for entry in std::fs::read_dir(folder).into_iter().flatten().flatten() {
        let name = entry.file_name().to_string_lossy().into_owned();
        let prefix = name.strip_prefix(&format!("{}-", fence.database)).and_then(|rest| rest.strip_suffix(JOURNAL_END));
        leftovers.extend(prefix.filter(|prefix| prefix.starts_with("sqldag_")).and_then(|prefix| open(prefix).ok()));
    }
    let own = open(&fence.prefix).map_err(|error| Error::cannot(format!("write in {}", folder.display()), error))?;
    Ok((own, leftovers))
}

fn clean_up(journal: Journal, database: &str, project: &Project, process: &mut Process) -> Result<()> {
    let failed = |error| Error::cannot(format!("use {}", journal.path.display()), error);
    let text = std::fs::read_to_string(&journal.path).map_err(failed)?;
    // A line that a crash has cut short stands for nothing that was made.
    let made: BTreeSet<Made> = text.lines().filter_map(|line| serde_json::from_str(line).ok()).collect();
    let fence = Fence::with_prefix(database, project.settings.dialect, &journal.prefix);
    let left = Sandbox::new(process, fence, Site::Scratch).clean_up(&made)?;
    for failure in &left {
        note(format!("note: the next run will try this again: {failure}"));
    }
    if left.is_empty() { std::fs::remove_file(&journal.path).map_err(failed) } else { Ok(()) }
}
