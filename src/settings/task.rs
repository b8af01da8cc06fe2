//! The settings of one task or source, which several entries may add up to.

use std::collections::BTreeMap;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;

use super::file::RawVariable;
use super::values::{located_parsed, section, some_parsed};
use super::{Engine, Entries, List, Located, OnFailure, check_after_start};
use crate::model::{Cadence, ClockTime, Cron, Length, Place, Result};

/// Takes each field that `$entry` sets. Those after the `;` have a default, and so are no `Option`.
macro_rules! take_fields {
    ($settings:expr, $entry:expr, $($optional:ident),*; $($defaulted:ident),*) => {
        $(if $entry.$optional.is_some() {
            $settings.$optional.clone_from(&$entry.$optional);
        })*
        $(if let Some(value) = &$entry.$defaulted {
            $settings.$defaulted.clone_from(value);
        })*
    };
}

/// An entry of `tasks`, or a script's header.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct TaskEntry {
    core: Option<Located<bool>>,
    #[serde(deserialize_with = "located_parsed")]
    #[schemars(with = "Option<String>")]
    deadline: Option<Located<Deadline>>,
    #[serde(deserialize_with = "located_parsed")]
    not_before: Option<Located<ClockTime>>,
    owner: Option<String>,
    retries: Option<u32>,
    #[serde(deserialize_with = "some_parsed")]
    retry_delay: Option<Length>,
    #[serde(deserialize_with = "some_parsed")]
    timeout: Option<Length>,
    pool: Option<String>,
    #[serde(deserialize_with = "section")]
    engine: Engine,
    ignore: Option<List>,
    depends_on: Option<List>,
    reads_previous: Option<List>,
    allow: Option<List>,
    vars: Entries<RawVariable>,
    instances: Option<Located<Entries<Entries<RawVariable>>>>,
    /// The arguments of a shell or Python script, or the `-D` values of a DataX job. They may use `{ds}` and the like.
    #[schemars(with = "Option<Vec<String>>")]
    args: Option<Vec<Located<String>>>,
    /// Variables of its environment, or the widgets of a notebook. The values may use `{ds}` and the like.
    #[schemars(with = "BTreeMap<String, String>")]
    env: Entries<Located<String>>,
    /// The folder of the project in which the script starts.
    folder: Option<String>,
    /// The variables whose `${name}` is replaced in the text of a shell or Python script before it runs.
    fill: Option<List>,
    pub command: Option<String>,
    reads: Option<List>,
    pub(super) writes: Option<List>,
    /// Whether a check's failure holds back the readers.
    on_failure: Option<OnFailure>,
    cadence: Option<Located<Cadence>>,
    /// When the task is due, such as "30 3 * * MON-FRI". With several hours, its cadence must be hourly.
    #[serde(deserialize_with = "located_parsed")]
    #[schemars(with = "Option<String>")]
    cron: Option<Located<Cron>>,
    /// Whether a script in a scheduled folder runs. By default it does, unless it only drops and creates tables.
    run: Option<bool>,
    /// The ids that the task had before, by which the history and the baseline may still know it.
    renamed_from: Option<List>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct TaskSettings {
    pub core: bool,
    /// The deadline. For an hourly task it is that of a day's last hour.
    pub deadline: Option<ClockTime>,
    /// How long after its scheduled time each run of an hourly task is due.
    pub due_after: Option<Length>,
    pub not_before: Option<ClockTime>,
    pub owner: Option<String>,
    pub retries: Option<u32>,
    pub retry_delay: Option<Length>,
    pub timeout: Option<Length>,
    pub pool: Option<String>,
    pub engine: Engine,
    pub ignore: List,
    pub depends_on: List,
    pub reads_previous: List,
    pub allow: List,
    pub args: Vec<Located<String>>,
    pub env: BTreeMap<String, String>,
    pub folder: Option<String>,
    pub fill: List,
    pub command: Option<String>,
    pub reads: List,
    pub writes: List,
    pub on_failure: Option<OnFailure>,
    pub cadence: Option<Cadence>,
    pub cron: Option<Arc<Cron>>,
    pub run: Option<bool>,
    pub renamed_from: List,
    pub places: TaskPlaces,
}

#[derive(Clone, Copy, Debug)]
enum Deadline {
    At(ClockTime),
    After(Length),
}

impl std::str::FromStr for Deadline {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let length =
            |error| text.parse().ok().filter(|_| text.contains(char::is_alphabetic)).map(Self::After).ok_or(error);
        text.parse().map(Self::At).or_else(length)
    }
}

/// Where the plain values that findings point at were set.
#[derive(Clone, Debug, Default)]
pub struct TaskPlaces {
    pub core: Option<Place>,
    pub deadline: Option<Place>,
    pub cadence: Option<Place>,
    pub cron: Option<Place>,
}

/// A setting is the same wherever it stands.
impl PartialEq for TaskPlaces {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl TaskEntry {
    pub fn with_arguments(arguments: &[String]) -> Self {
        Self { args: Some(arguments.iter().cloned().map(Located::nowhere).collect()), ..Self::default() }
    }

    pub fn with_cadence(cadence: Cadence) -> Self {
        Self { cadence: Some(Located::nowhere(cadence)), ..Self::default() }
    }

    pub fn validate(&self, start: ClockTime) -> Result<()> {
        if let Some(Located { value: Deadline::At(time), place }) = &self.deadline {
            after_start(&Located { value: *time, place: place.clone() }, start)?;
        }
        if let Some(time) = &self.not_before {
            after_start(time, start)?;
        }
        let is_name = |name: &str| {
            !name.starts_with(|first: char| first.is_ascii_digit())
                && !name.is_empty()
                && name.chars().all(|it| it.is_ascii_alphanumeric() || it == '_')
        };
        if let Some((name, _)) = self.env.0.iter().find(|(name, _)| !is_name(name)) {
            return Err(name
                .error(format!("`{name}` cannot name a variable of the environment"), "use letters, digits and `_`"));
        }
        match self.instances.as_ref().filter(|instances| instances.0.is_empty()) {
            Some(none) => {
                Err(none.error("with no instance the script would never run", "name one, or remove `instances`"))
            }
            None => Ok(()),
        }
    }

    /// Returns whether it has an effect on a file that is no task.
    pub fn serves_any_file(&self) -> bool {
        self.allow.is_some() || self.instances.is_some() || !self.vars.0.is_empty() || self.run == Some(false)
    }

    pub(super) fn is_hourly_command(&self) -> bool {
        self.command.is_some() && self.cadence.as_deref().is_some_and(|cadence| cadence.is_hourly())
    }

    pub(super) fn variables(&self) -> &Entries<RawVariable> {
        &self.vars
    }

    pub(super) fn instances(&self) -> Option<&Entries<Entries<RawVariable>>> {
        self.instances.as_deref()
    }
}

fn after_start(time: &Located<ClockTime>, start: ClockTime) -> Result<()> {
    check_after_start(Some(time.value), start).map_err(|error| error.at(time.place.clone()))
}

impl TaskSettings {
    /// Returns the deadline as it was written: a time of day, or a length.
    pub fn deadline_text(&self) -> Option<String> {
        self.due_after.map(|length| length.to_string()).or(self.deadline.map(|time| time.to_string()))
    }

    pub(super) fn apply(&mut self, entry: &TaskEntry) {
        take_fields!(self, entry, owner, retries, retry_delay, timeout, pool, command, run, folder, on_failure;);
        take_fields!(self, entry, ; ignore, depends_on, reads_previous, allow, args, reads, writes, renamed_from, fill);
        self.engine.override_with(&entry.engine);
        self.env.extend(entry.env.iter().map(|(name, value)| (name.to_owned(), value.value.clone())));
        self.not_before = entry.not_before.as_deref().copied().or(self.not_before);
        if let Some(core) = &entry.core {
            self.core = core.value;
            self.places.core = Some(core.place.clone());
        }
        if let Some(deadline) = &entry.deadline {
            (self.deadline, self.due_after) = match deadline.value {
                Deadline::At(time) => (Some(time), None),
                Deadline::After(length) => (None, Some(length)),
            };
            self.places.deadline = Some(deadline.place.clone());
        }
        if let Some(cron) = &entry.cron {
            self.cron = Some(Arc::new(cron.value.clone()));
            self.places.cron = Some(cron.place.clone());
        }
        if let Some(cadence) = &entry.cadence {
            self.cadence = Some(cadence.value);
            self.places.cadence = Some(cadence.place.clone());
        }
    }
}

/// An entry of `sources`.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct SourceEntry {
    unreliable: Option<bool>,
    lag: Option<u16>,
    #[serde(deserialize_with = "located_parsed")]
    ready_by: Option<Located<ClockTime>>,
    #[serde(deserialize_with = "some_parsed")]
    timeout: Option<Length>,
    sensor: Option<Located<Sensor>>,
    cadence: Option<Cadence>,
    owner: Option<String>,
}

#[derive(Clone, Debug, Default)]
pub struct SourceSettings {
    pub unreliable: bool,
    pub lag: u16,
    pub ready_by: Option<ClockTime>,
    pub timeout: Option<Length>,
    pub sensor: Option<Located<Sensor>>,
    pub cadence: Cadence,
    pub owner: Option<String>,
}

impl SourceEntry {
    pub(super) fn validate(&self, start: ClockTime) -> Result<()> {
        if let Some(time) = &self.ready_by {
            after_start(time, start)?;
        }
        Ok(())
    }
}

impl SourceSettings {
    pub(super) fn apply(&mut self, entry: &SourceEntry) {
        take_fields!(self, entry, timeout, sensor, owner; unreliable, lag, cadence);
        self.ready_by = entry.ready_by.as_deref().copied().or(self.ready_by);
    }
}

/// How to tell that a source has delivered. Texts may use `{table}` and the date variables, such as `{ds}`.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(try_from = "RawSensor")]
pub enum Sensor {
    Command(String),
    Partition {
        spec: String,
        connection: Option<String>,
    },
    Sql {
        query: String,
        connection: String,
    },
    /// `offset` is how long before our run's start their run's logical date lies.
    Dag {
        dag: String,
        task: Option<String>,
        offset: Length,
    },
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct RawSensor {
    command: Option<String>,
    partition: Option<String>,
    sql: Option<String>,
    connection: Option<String>,
    dag: Option<String>,
    task: Option<String>,
    offset: Option<String>,
}

impl TryFrom<RawSensor> for Sensor {
    type Error = String;

    fn try_from(raw: RawSensor) -> Result<Self, String> {
        let RawSensor { command, partition, sql, connection, dag, task, offset } = raw;
        let only_for_dag = task.is_some() || offset.is_some();
        match (command, partition, sql, dag, connection) {
            (Some(command), None, None, None, None) if !only_for_dag => Ok(Self::Command(command)),
            (None, Some(spec), None, None, connection) if !only_for_dag => Ok(Self::Partition { spec, connection }),
            (None, None, Some(query), None, Some(connection)) if !only_for_dag => Ok(Self::Sql { query, connection }),
            (None, None, None, Some(dag), None) => {
                let offset = offset.as_deref().unwrap_or("0s");
                let length: Length = offset.trim_start_matches('-').parse()?;
                Ok(Self::Dag { dag, task, offset: Length(if offset.starts_with('-') { -length.0 } else { length.0 }) })
            }
            _ => Err("a sensor is one of {command}, {partition, connection}, {sql, connection} or {dag, task, offset}"
                .into()),
        }
    }
}
