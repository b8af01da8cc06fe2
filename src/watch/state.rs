//! What `watch` remembers between scans.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use crate::forecast::alerts::SentAlerts;
use crate::history::Instant;
use crate::model::{Error, Result};
use crate::repo::{Lock, STATE_FOLDER, lock_folder, read_if_present, write_atomically};
use crate::report::alerts::Message;

const VERSION: u32 = 1;

#[derive(Default, Serialize, Deserialize)]
pub struct State {
    version: u32,
    pub nights: BTreeMap<Date, Night>,
    /// Each message that is still to be delivered, with its channel's name.
    pub outbox: Vec<(String, Message)>,
    /// By channel, how often it has refused its next message.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub refusals: BTreeMap<String, u32>,
    /// The hourly tasks that have been reported late, and have not caught up.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub late_hours: BTreeSet<String>,
    /// The DAGs that have been reported paused.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub paused_dags: BTreeSet<String>,
    /// Until when each cause is muted.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub mutes: BTreeMap<String, Instant>,
    /// The channels have been told that the history has stopped.
    pub is_blind: bool,
    pub last_row: Option<Instant>,
}

impl State {
    pub fn is_muted(&self, cause: &str, now: Instant) -> bool {
        self.mutes.get(cause).is_some_and(|until| now < *until)
    }
}

pub fn default_state_file(root: &Path) -> PathBuf {
    root.join(STATE_FOLDER).join("alerts.json")
}

pub fn mute(state_file: &Path, causes: &[String], until: Instant) -> Result<()> {
    let (file, mut state) = StateFile::open(state_file, false)?;
    state.mutes.extend(causes.iter().map(|cause| (cause.clone(), until)));
    file.save(&state)
}

#[derive(Default, Serialize, Deserialize)]
pub struct Night {
    /// The alerts that have been sent, by channel.
    #[serde(rename = "heard")]
    pub sent: BTreeMap<String, SentAlerts>,
    /// The same, as it stood before the alerts that are still in the outbox.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub delivered: BTreeMap<String, SentAlerts>,
    /// The restarts, by task id.
    pub restarts: BTreeMap<String, Restarts>,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Restarts {
    pub count: u32,
    pub last: Instant,
    pub given_up: bool,
}

/// The state file with its lock, so that scans which overlap take turns. In a dry run it holds and writes nothing.
pub struct StateFile(Option<(PathBuf, Lock)>);

impl StateFile {
    pub fn open(path: &Path, is_dry_run: bool) -> Result<(Self, State)> {
        let lock = (!is_dry_run).then(|| lock_folder(path.parent().unwrap_or(Path::new(".")))).transpose()?;
        let unreadable = |cause: &dyn std::fmt::Display| {
            Error::cannot(format!("read {}", path.display()), cause)
                .help("move it away to start afresh; tonight's alerts are then sent again")
        };
        let state = match read_if_present(path).map_err(|error| unreadable(&error))? {
            Some(bytes) => serde_json::from_slice(&bytes).map_err(|error| unreadable(&error))?,
            None => State { version: VERSION, ..State::default() },
        };
        if state.version != VERSION {
            return Err(unreadable(&"a newer sqldag wrote it"));
        }
        Ok((Self(lock.map(|lock| (path.to_owned(), lock))), state))
    }

    pub fn save(&self, state: &State) -> Result<()> {
        if let Some((path, _)) = &self.0 {
            write_atomically(path, crate::report::json(state).as_bytes())?;
        }
        Ok(())
    }
}
