//! The settings of one task or source, which several entries may add up to.

use schemars::JsonSchema;
use serde::Deserialize;

use super::settings::{Engine, TypedVariable, check_after_start};
use super::yaml::{Entries, List, some_parsed};
use crate::model::{Cadence, ClockTime, Error, Length};

/// Takes each field that `$later` sets.
macro_rules! override_fields {
    ($own:expr, $later:expr, $($field:ident),+) => {
        $(if $later.$field.is_some() {
            $own.$field.clone_from(&$later.$field);
        })+
    };
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct TaskSettings {
    pub core: Option<bool>,
    #[serde(deserialize_with = "some_parsed")]
    pub deadline: Option<ClockTime>,
    #[serde(deserialize_with = "some_parsed")]
    pub not_before: Option<ClockTime>,
    pub owner: Option<String>,
    pub retries: Option<u32>,
    #[serde(deserialize_with = "some_parsed")]
    pub retry_delay: Option<Length>,
    #[serde(deserialize_with = "some_parsed")]
    pub timeout: Option<Length>,
    pub pool: Option<String>,
    pub engine: Engine,
    pub ignore: Option<List>,
    pub depends_on: Option<List>,
    pub reads_previous: Option<List>,
    pub allow: Option<List>,
    pub vars: Entries<TypedVariable>,
    pub instances: Option<Entries<Entries<TypedVariable>>>,
    pub command: Option<String>,
    pub reads: Option<List>,
    pub writes: Option<List>,
    pub cadence: Option<Cadence>,
}

impl TaskSettings {
    pub(super) fn override_with(&mut self, later: &Self) {
        override_fields!(self, later, core, deadline, not_before, owner, retries, retry_delay, timeout, pool);
        override_fields!(
            self,
            later,
            ignore,
            depends_on,
            reads_previous,
            allow,
            instances,
            command,
            reads,
            writes,
            cadence
        );
        self.engine.override_with(&later.engine);
        self.vars.0.extend(later.vars.0.iter().cloned());
    }

    /// An error comes with the key that it is about.
    pub(super) fn validate(&self, start: ClockTime) -> Result<(), (&'static str, Error)> {
        check_after_start(self.deadline, start).map_err(|error| ("deadline", error))?;
        check_after_start(self.not_before, start).map_err(|error| ("not_before", error))?;
        if self.instances.as_ref().is_some_and(|instances| instances.0.is_empty()) {
            return Err((
                "instances",
                Error::new("with no instance the script would never run").help("name one, or remove `instances`"),
            ));
        }
        Ok(())
    }

    /// One of the lists that name tables, tasks or rules, by its key.
    pub fn list(&self, key: &str) -> &[String] {
        let list = match key {
            "ignore" => &self.ignore,
            "depends_on" => &self.depends_on,
            "reads_previous" => &self.reads_previous,
            "allow" => &self.allow,
            "reads" => &self.reads,
            "writes" => &self.writes,
            _ => &None,
        };
        list.as_ref().map_or(&[], |list| &list.0)
    }
}

impl Engine {
    /// Options add up, so that a task's own come after the project's. A program replaces a command.
    pub fn override_with(&mut self, later: &Self) {
        if later.program.is_some() {
            self.command = None;
        }
        override_fields!(self, later, program, command);
        if let Some(options) = &later.options {
            self.options.get_or_insert_default().0.extend(options.0.iter().cloned());
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct SourceSettings {
    pub unreliable: Option<bool>,
    pub lag: Option<u16>,
    #[serde(deserialize_with = "some_parsed")]
    pub ready_by: Option<ClockTime>,
    #[serde(deserialize_with = "some_parsed")]
    pub timeout: Option<Length>,
    pub sensor: Option<Sensor>,
    pub cadence: Option<Cadence>,
    pub owner: Option<String>,
}

impl SourceSettings {
    pub(super) fn override_with(&mut self, later: &Self) {
        override_fields!(self, later, unreliable, lag, ready_by, timeout, sensor, cadence, owner);
    }
}

/// How to tell that a source has delivered. Texts may use `{table}` and the date variables, such as `{ds}`.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(try_from = "TypedSensor")]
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
struct TypedSensor {
    command: Option<String>,
    partition: Option<String>,
    sql: Option<String>,
    connection: Option<String>,
    dag: Option<String>,
    task: Option<String>,
    offset: Option<String>,
}

impl TryFrom<TypedSensor> for Sensor {
    type Error = String;

    fn try_from(typed: TypedSensor) -> Result<Self, String> {
        let TypedSensor { command, partition, sql, connection, dag, task, offset } = typed;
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
