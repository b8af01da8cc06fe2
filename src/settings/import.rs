//! How another scheduler's export maps onto run history.

use jiff::tz::TimeZone;
use schemars::JsonSchema;
use serde::Deserialize;

use super::file::Zone;
use super::values::{Entries, section, some_parsed};

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Import {
    #[serde(deserialize_with = "section")]
    pub columns: Columns,
    /// What each of the scheduler's status codes means.
    pub states: Entries<RunState>,
    /// The start of the scheduler's job names, and what to put in its place.
    pub prefixes: Entries<String>,
    /// The days to add to the scheduler's date to get the run day: 1 where it gives the data day.
    pub add_days: i16,
    /// The zone of the scheduler's times that have no offset, if it is not the project's.
    #[serde(deserialize_with = "some_parsed")]
    #[schemars(with = "Option<String>")]
    timezone: Option<Zone>,
}

impl Import {
    pub fn zone(&self) -> Option<&TimeZone> {
        self.timezone.as_ref().map(|zone| &zone.0)
    }
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Columns {
    pub task: Option<String>,
    pub date: Option<String>,
    pub start: Option<String>,
    pub end: Option<String>,
    pub state: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum RunState {
    Success,
    Failed,
    Running,
    /// No attempt was made, so the row is left out.
    Skip,
}

impl RunState {
    /// Reads our own words for a state, Airflow's, and their plain synonyms.
    pub fn named(word: &str) -> Option<Self> {
        let names: [(Self, &[&str]); 4] = [
            (Self::Success, &["success", "succeeded", "ok", "成功"]),
            (Self::Failed, &["failed", "failure", "error", "killed", "up_for_retry", "失败"]),
            (Self::Running, &["running", "运行中"]),
            (
                Self::Skip,
                &[
                    "skipped",
                    "upstream_failed",
                    "removed",
                    "scheduled",
                    "queued",
                    "deferred",
                    "restarting",
                    "up_for_reschedule",
                ],
            ),
        ];
        names
            .into_iter()
            .find(|(_, names)| names.iter().any(|name| name.eq_ignore_ascii_case(word)))
            .map(|(state, _)| state)
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Success => "success",
            Self::Failed => "failed",
            Self::Running => "running",
            Self::Skip => "skipped",
        }
    }
}
