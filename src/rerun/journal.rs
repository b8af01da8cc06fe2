//! How far a rerun has come, kept in a file until all of it is done.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use crate::model::{Error, Key, Result};
use crate::repo::{Lock, files_in, lock_folder, read_if_present, remove_file, try_lock_folder, write_atomically};

/// After so long, the same command is more likely a new request than the rest of an old one.
const LIFE: SignedDuration = SignedDuration::from_hours(72);

#[derive(Default, Serialize, Deserialize)]
pub struct Journal {
    /// The repeats that are done. The keys of this and of `started` hold the time of the period's run, and the task's
    /// id.
    pub(super) done: BTreeMap<String, Done>,
    pub(super) started: BTreeMap<String, Started>,
    /// The tasks whose undated tables hold an earlier day, each with the time since which they do.
    pub(super) stale: BTreeMap<String, Timestamp>,
    pub(super) saved: Timestamp,
    #[serde(skip)]
    pub path: PathBuf,
    #[serde(skip)]
    _lock: Option<Lock>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Done {
    pub end: Timestamp,
    /// The fingerprint of the script that ran.
    pub script: Option<u64>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Started {
    /// The id of the run that has the task.
    pub run: String,
    /// When the task had last started in that run, before it was cleared.
    pub earlier_start: Option<Timestamp>,
}

/// Reruns of one lane take turns, since two could put different days into one table.
#[derive(Clone, Copy)]
pub enum Lane {
    /// A repair of the runs under way, which touches no table that holds an earlier day. It waits for no backfill.
    Tonight,
    EarlierDays,
}

fn folder_of(lane: Lane, state_folder: &Path) -> PathBuf {
    match lane {
        Lane::Tonight => state_folder.join("reruns/tonight"),
        Lane::EarlierDays => state_folder.join("reruns"),
    }
}

impl Journal {
    /// Opens the journal of a `request`. `on_wait` is called if another rerun has to end first.
    pub fn open(state_folder: &Path, lane: Lane, request: Key, now: Timestamp, on_wait: impl FnOnce()) -> Result<Self> {
        // This makes the state folder in the way that keeps it out of git.
        drop(lock_folder(state_folder)?);
        let folder = folder_of(lane, state_folder);
        let lock = match try_lock_folder(&folder)? {
            Some(lock) => lock,
            None => {
                on_wait();
                lock_folder(&folder)?
            }
        };
        let path = folder.join(format!("{:016x}.json", request as u64));
        let journal = Self::read(&path)?.filter(|journal| now < journal.saved + LIFE).unwrap_or_default();
        Ok(Self { path, _lock: Some(lock), ..journal })
    }

    fn read(path: &Path) -> Result<Option<Self>> {
        let unreadable = |cause: &dyn std::fmt::Display| {
            Error::cannot(format!("read {}", path.display()), cause).help("delete it to start that rerun afresh")
        };
        let bytes = read_if_present(path).map_err(|error| unreadable(&error))?;
        bytes.map(|bytes| serde_json::from_slice(&bytes).map_err(|error| unreadable(&error))).transpose()
    }

    /// The tasks whose undated tables an unfinished rerun has left with an earlier day, at or after `since`.
    pub fn stale_tasks(state_folder: &Path, since: Timestamp) -> Result<BTreeSet<String>> {
        let mut tasks = BTreeSet::new();
        for path in files_in(&folder_of(Lane::EarlierDays, state_folder), "json") {
            let stale = Self::read(&path)?.unwrap_or_default().stale;
            tasks.extend(stale.into_iter().filter(|(_, time)| *time >= since).map(|(task, _)| task));
        }
        Ok(tasks)
    }

    pub fn is_resumed(&self) -> bool {
        !self.done.is_empty() || !self.started.is_empty()
    }

    pub(super) fn save(&self) -> Result<()> {
        write_atomically(&self.path, crate::report::json(self).as_bytes())
    }

    pub(super) fn remove(&self) -> Result<()> {
        remove_file(&self.path)
    }
}
