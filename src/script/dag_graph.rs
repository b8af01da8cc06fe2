//! The tasks, edges and waits that one of a team's own DAG files defines.

use std::collections::BTreeSet;

use crate::model::{Cadence, Place, TaskId};

pub struct Dag {
    pub id: String,
    pub place: Place,
    pub cadence: Cadence,
    /// The DAG has a schedule by the clock.
    pub is_timed: bool,
    /// The logical date of a daily run, in seconds from its run day's midnight.
    pub logical_date: Option<i64>,
    /// The assets whose updates start the DAG.
    pub assets: Vec<String>,
    pub tasks: Vec<DagTask>,
    pub edges: BTreeSet<(usize, usize)>,
    /// The DAG may have more edges than were found, or fewer.
    pub has_unknown_edges: bool,
}

pub struct DagTask {
    /// The task's id within its DAG.
    pub id: String,
    pub place: Place,
    pub is_sensor: bool,
    /// The task chooses which of the tasks after it run.
    pub is_branch: bool,
    pub start: StartRule,
    /// The task is a sensor that is skipped when its time is up, and does not fail.
    pub fails_softly: bool,
    /// Another task is given this one's result.
    pub hands_on_result: bool,
    pub waits: Vec<Wait>,
    /// The assets that the task updates.
    pub outlets: Vec<String>,
    /// The DAGs that the task starts, each with whether it waits for that run to end.
    pub triggers: Vec<(String, bool)>,
    /// The id of the task's script. A task that certainly touches no table has none.
    pub script: Option<TaskId>,
}

/// When a task starts, by its `trigger_rule`.
#[derive(Clone, Copy, PartialEq)]
pub enum StartRule {
    AllSucceeded,
    NoneFailed,
    AllEnded,
    OneEnded,
    AtOnce,
}

/// What a job waits for outside its own schedule.
#[derive(Clone)]
pub struct Wait {
    pub target: Awaited,
    /// The day that the wait names, counted from the run day.
    pub day: Option<i32>,
    pub place: Place,
}

#[derive(Clone)]
pub enum Awaited {
    /// A job or a group of jobs, or with no name, the whole schedule. `logical_date` counts as that of a `Dag` does.
    Job { schedule: String, name: Option<String>, logical_date: Option<i64> },
    /// A table, with each partition column for which the wait names a fixed value.
    Table(String, Vec<(String, String)>),
    /// A path, with `#` for each date and `*` for what is not known.
    Files(String),
    /// Something else, of which only these words are known.
    Other(String),
}
