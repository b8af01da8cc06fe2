//! The history of past runs.
//!
//! `read` turns the rows of a file into runs, whichever scheduler wrote them, and `store` merges new runs into the
//! project's files. A `History` holds all the runs by their task's name, and knows nothing of the graph until `renames`
//! moves some of them to a task's new id.

mod live;
mod packed;
mod read;
mod renames;
mod store;
mod time;

use jiff::civil::Date;
use rayon::prelude::*;

use crate::cache::Cache;
use crate::model::{HashMap, Key, Name, Result, key_of};
use crate::settings::{Import, Project};
pub use live::{Live, read_copy, write_copy};
use packed::Packed;
pub use read::Reader;
pub use store::{Merged, file_to_add_to, merge_into};
pub use time::{DayOrder, instants};

/// Seconds since 1970.
pub type Instant = i64;

/// One attempt of a task, or the arrival of a source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Run {
    /// For a run with an hour, the calendar day of its schedule.
    pub day: Date,
    pub start: Instant,
    pub task: Name,
    pub end: Option<Instant>,
    pub state: State,
    /// The hour in which an hourly run was scheduled, if the row says so.
    pub hour: Option<i8>,
}

pub use crate::settings::RunState as State;

#[derive(Default)]
pub struct History {
    /// Each task's runs, in order of run day and start, with no attempt twice.
    pub runs: HashMap<Name, Vec<Run>>,
    /// What Airflow has said of tonight, if it has just been asked.
    pub live: Option<Live>,
}

impl History {
    /// Loads the project's history. Of a task that is not wanted, only the last attempt is kept.
    pub fn load(project: &Project, cache: &Cache, is_wanted: impl Fn(&str) -> bool + Sync) -> Result<Self> {
        let paths: Vec<&str> = project.snapshot.paths().filter(|path| project.is_history(path)).collect();
        let fingerprint = |path: &&str| {
            let Some(version) = project.snapshot.version(path) else { return project.snapshot.fingerprint(path) };
            cache
                .get(version)
                .map_or_else(|| project.snapshot.fingerprint(path).inspect(|key| cache.put(version, key)), Ok)
        };
        let key = || {
            Ok(key_of((
                "history",
                paths.iter().map(fingerprint).collect::<Result<Vec<_>>>()?,
                project.calendar.zone_name(),
                project.calendar.start.0,
                project.has_hours(),
                project.settings.encoding.0.name(),
            )))
        };
        let before: Key = if cache.is_in_use() { key()? } else { 0 };
        if let Some(history) = cache.get(before).and_then(|packed: Packed| packed.unpack(&is_wanted)) {
            return Ok(history);
        }
        let read = |path: &&str| {
            let file = project.snapshot.text(path, project.settings.encoding.0)?;
            Reader::new(&file, &Import::default(), project).read_parts()
        };
        let files: Vec<_> = paths.par_iter().map(read).collect();
        let mut history = Self::of(files.into_iter().collect::<Result<Vec<_>>>()?.into_iter().flatten().flatten());
        // An import may have replaced a file meanwhile.
        if cache.is_kept() && key()? == before {
            cache.put(before, &Packed::of(&history));
        }
        for (_, runs) in history.runs.iter_mut().filter(|(task, _)| !is_wanted(task)) {
            runs.drain(..runs.len() - 1);
        }
        Ok(history)
    }

    pub fn of(runs: impl IntoIterator<Item = Run>) -> Self {
        let mut history = Self::default();
        for run in runs {
            history.runs.entry(run.task).or_default().push(run);
        }
        history.runs.par_iter_mut().for_each(|(_, runs)| {
            // Of two rows for one attempt, the one that has ended knows more.
            runs.sort_by_key(|run| (run.day, run.start, std::cmp::Reverse(run.end), run.state));
            runs.dedup_by(|later, kept| {
                (later.day, later.start) == (kept.day, kept.start) && (later.end.is_none() || later.end == kept.end)
            });
        });
        history
    }

    /// The history as it stood at `now`: later attempts are gone, and those that ended later are still running.
    pub fn as_of(&self, now: Instant) -> Self {
        let then = |run: &Run| {
            if run.end.is_some_and(|end| end > now) { Run { end: None, state: State::Running, ..*run } } else { *run }
        };
        let of_task = |(task, runs): (&Name, &Vec<Run>)| {
            let mut earlier = Vec::with_capacity(runs.len());
            earlier.extend(runs.iter().filter(|run| run.start <= now).map(then));
            (!earlier.is_empty()).then_some((*task, earlier))
        };
        Self { runs: self.runs.par_iter().filter_map(of_task).collect(), live: self.live.clone() }
    }

    /// When the last attempt started or ended.
    pub fn last_row(&self) -> Option<Instant> {
        self.runs.values().flatten().map(|run| run.end.unwrap_or(run.start)).max()
    }

    /// The newest run day, from which every look-back counts.
    pub fn newest_day(&self) -> Option<Date> {
        self.runs.values().filter_map(|runs| runs.last()).map(|run| run.day).max()
    }
}
