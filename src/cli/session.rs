//! What every command needs: where it runs, its project, its two outputs, the environment and the clock.

use std::io::{IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use jiff::Timestamp;
use jiff::civil::Date;

use super::Outcome;
use crate::cache::Cache;
use crate::compile::Script;
use crate::graph::Analysis;
use crate::history::History;
use crate::model::{Error, HashSet, Result, count, join};
use crate::net::slack::Slack;
use crate::repo::Snapshot;
use crate::report::findings;
use crate::report::terminal::Terminal;
use crate::rules;
use crate::settings::{Project, Role, find_root};
use crate::timing::Timing;

pub struct Session {
    /// Where paths on the command line start.
    pub directory: PathBuf,
    pub root: PathBuf,
    pub cache: Cache,
    analyses: boxcar::Vec<Arc<Analysis>>,
}

impl Session {
    pub fn start(directory: Option<PathBuf>, has_cache: bool) -> Result<Self> {
        let raw = directory.unwrap_or(".".into());
        let directory =
            raw.join(".").canonicalize().map_err(|error| Error::cannot(format!("enter {}", raw.display()), error))?;
        let root = find_root(&directory).unwrap_or(directory.clone());
        let cache = if has_cache { cache_of(&root).unwrap_or_default() } else { Cache::default() };
        Ok(Self { cache, root, directory, analyses: boxcar::Vec::new() })
    }

    pub fn analyse(&self, snapshot: Snapshot) -> Result<&Analysis> {
        let _shown = progress("Reading the scripts", None);
        Ok(self.keep(Arc::new(Analysis::of(snapshot, &self.cache)?)))
    }

    /// Keeps an analysis for as long as the session, so that results can refer to it.
    pub fn keep(&self, analysis: Arc<Analysis>) -> &Analysis {
        &self.analyses[self.analyses.push(analysis)]
    }

    pub fn work_tree(&self) -> Result<&Analysis> {
        self.analyse(Snapshot::work_tree(&self.root)?)?.with_tasks()
    }

    /// Prints an answer about the work tree. One that depends on scripts that could not be read may lack edges, and
    /// fails.
    pub fn answer(&self, answer: impl FnOnce(&Analysis) -> Result<String>) -> Result<Outcome> {
        let analysis = self.work_tree()?;
        let unreadable = rules::unreadable(&analysis.scripts);
        if !unreadable.is_empty() {
            // One finding in a file that several scripts use stands for all of them.
            let is_blind = |script: &&Script| {
                script.role != Role::Unscheduled && script.error().is_some_and(|error| !script.is_harmless(error))
            };
            let blind: HashSet<&str> = analysis.scripts.all.iter().filter(is_blind).map(Script::path).collect();
            note(
                findings::human(&unreadable, terminal(&std::io::stderr()))
                    + &format!(
                        "{} could not be read, so the answer may lack edges.",
                        count(blind.len().max(unreadable.len()), "script")
                    ),
            );
        }
        print(answer(analysis)?)?;
        Ok(Outcome::failed_if(!unreadable.is_empty()))
    }

    /// Prints an answer that needs an order among the tasks, and their history.
    pub fn answer_with_timing(&self, answer: impl FnOnce(&Timing<'_>) -> Result<String>) -> Result<Outcome> {
        self.answer(|analysis| answer(&timing(analysis, &self.history(analysis)?)?))
    }

    pub fn history(&self, analysis: &Analysis) -> Result<History> {
        Ok(History::load(&analysis.project, &self.cache, |_| true)?.following_renames(analysis))
    }

    pub fn timing_for_rules<'a>(&self, analysis: &'a Analysis) -> Result<Timing<'a>> {
        crate::workspace::timing_for_rules(analysis, &self.cache)
    }

    /// A script may be named by its path from where the user stands.
    pub fn name(&self, raw: &str) -> String {
        let file = self.path(raw.as_ref()).canonicalize().ok().filter(|file| file.is_file());
        file.and_then(|file| file.strip_prefix(&self.root).ok().map(crate::repo::slashed)).unwrap_or(raw.to_owned())
    }

    /// Outside a project, the folder in which these files find those that they name.
    pub fn surroundings(&self, files: &[PathBuf]) -> Option<PathBuf> {
        let holds_all = |folder: &&Path| {
            folder.is_dir() && folder.parent().is_some() && files.iter().all(|file| file.starts_with(folder))
        };
        let mut folders = files.first()?.ancestors().filter(holds_all);
        let top = folders
            .clone()
            .find(|folder| folder.join(".git").exists())
            .or(folders.clone().find(|folder| *folder == self.directory));
        top.or(folders.next()).map(Path::to_owned)
    }

    pub fn path(&self, raw: &Path) -> PathBuf {
        self.directory.join(raw)
    }
}

/// Opens a project's cache. It lies outside the project, so that no command leaves anything there.
pub fn cache_of(root: &Path) -> Option<Cache> {
    let users = variable("XDG_CACHE_HOME")
        .or(variable("LOCALAPPDATA"))
        .map(PathBuf::from)
        .or_else(|| Some(std::env::home_dir()?.join(".cache")));
    let folder = variable("SQLDAG_CACHE_DIR").map(PathBuf::from).or(users.map(|folder| folder.join("sqldag")))?;
    let program = std::env::current_exe().and_then(std::fs::metadata).ok()?;
    Some(Cache::in_folder(&folder, root, (env!("CARGO_PKG_VERSION"), program.len(), program.modified().ok()?)))
}

pub fn timing<'a>(analysis: &'a Analysis, history: &History) -> Result<Timing<'a>> {
    let timing = Timing::without_cycles(analysis, history)?;
    if !timing.unmatched.is_empty() {
        let names = join(timing.unmatched.iter().take(3), ", ");
        note(format!(
            "note: left out of the history, as no task or source has them: {}, such as {names}",
            count(timing.unmatched.len(), "name")
        ));
    }
    Ok(timing)
}

/// Prints a result on standard output. A reader that has gone away, as `head` does, is no error.
pub fn print(text: impl AsRef<str>) -> Result<()> {
    let mut stdout = std::io::stdout().lock();
    match stdout.write_all(text.as_ref().as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => Err(Error::cannot("write the result", error)),
        _ => Ok(()),
    }
}

pub fn note(text: impl AsRef<str>) {
    // There is nowhere left to report a failure to write here.
    _ = writeln!(std::io::stderr(), "{}", text.as_ref());
}

pub fn terminal(stream: &impl IsTerminal) -> Terminal {
    let width =
        terminal_size::terminal_size().map(|(width, _)| usize::from(width.0).max(40)).filter(|_| stream.is_terminal());
    Terminal {
        colour: stream.is_terminal() && variable("NO_COLOR").is_none() && variable("TERM").as_deref() != Some("dumb"),
        width,
    }
}

/// Returns an environment variable, unless it is empty. CI systems set a variable that does not apply to the empty
/// string.
pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

pub fn today(project: &Project) -> Date {
    project.calendar.run_day(Timestamp::now())
}

pub fn parse_day(text: &str) -> Result<Date, String> {
    let day: Date = text.parse().map_err(|_| "give a day as 2026-03-02".to_owned())?;
    if (1970..9000).contains(&day.year()) { Ok(day) } else { Err("give a day from 1970 on".into()) }
}

/// A run day, or the hour of a day in which an hourly run is scheduled.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct When(pub Date, pub Option<i8>);

pub fn parse_when(text: &str) -> Result<When, String> {
    let day = text.split(['T', 't', ' ']).next().unwrap_or(text);
    let hour = |hour: &str| hour.split(':').next()?.parse().ok().filter(|hour| (0..24).contains(hour));
    let hour = text.get(day.len() + 1..).map(|text| hour(text).ok_or("give an hour as 2026-03-02T05")).transpose()?;
    Ok(When(parse_day(day)?, hour))
}

pub fn slack_bot(channel: Option<String>) -> Option<Slack> {
    let api = variable("SLACK_API_URL").unwrap_or("https://slack.com/api".into());
    Some(Slack::Bot { api, token: variable("SLACK_BOT_TOKEN")?, channel: channel? })
}

/// Returns a progress bar, which shows only on a terminal and is gone once it is dropped.
pub fn progress(work: &str, steps: Option<usize>) -> ProgressBar {
    let template = format!("{work} {}", if steps.is_some() { "{bar:30} {pos}/{len}" } else { "{spinner} {elapsed}" });
    let style = ProgressStyle::with_template(&template).unwrap_or_else(|_| ProgressStyle::default_spinner());
    let bar = ProgressBar::new(steps.unwrap_or(0) as u64).with_style(style).with_finish(ProgressFinish::AndClear);
    if !bar.is_hidden() {
        bar.enable_steady_tick(std::time::Duration::from_millis(200));
    }
    bar
}

pub fn state_file(raw: Option<&Path>, session: &Session) -> PathBuf {
    raw.map_or(crate::watch::default_state_file(&session.root), |path| session.path(path))
}

pub fn history_copy(state_file: &Path) -> PathBuf {
    state_file.with_extension("history.csv")
}
