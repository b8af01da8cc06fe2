//! How far a rerun has come, kept in a file until all of it is done.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::model::{Error, Key, Result};
use crate::repo::{Lock, lock_folder, read_if_present, remove_file, write_atomically};

#[derive(Default, Serialize, Deserialize)]
pub struct Journal {
    /// Both are by the time of the period's run, and the task's id. This one has when each ended.
    pub(super) done: BTreeMap<String, Timestamp>,
    pub(super) started: BTreeMap<String, Started>,
    #[serde(skip)]
    pub path: PathBuf,
    #[serde(skip)]
    _lock: Option<Lock>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Started {
    /// The id of the run that has it.
    pub run: String,
    /// When it had last started in that run before it was cleared.
    pub earlier_start: Option<Timestamp>,
}

impl Journal {
    /// Waits for any other rerun from the same folder, since two could put different days into one table. `request` tells
    /// one rerun from another.
    pub fn open(state_folder: &Path, request: Key) -> Result<Self> {
        // This makes the state folder in the way that keeps it out of git.
        drop(lock_folder(state_folder)?);
        let folder = state_folder.join("reruns");
        let (lock, path) = (lock_folder(&folder)?, folder.join(format!("{:016x}.json", request as u64)));
        let unreadable = |cause: &dyn std::fmt::Display| {
            Error::cannot(format!("read {}", path.display()), cause).help("delete it to start the rerun afresh")
        };
        let journal = match read_if_present(&path).map_err(|error| unreadable(&error))? {
            Some(bytes) => serde_json::from_slice(&bytes).map_err(|error| unreadable(&error))?,
            None => Self::default(),
        };
        Ok(Self { path, _lock: Some(lock), ..journal })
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
