//! `sqldag.yml` as written, with its defaults.

use std::fmt;
use std::str::FromStr;

use encoding_rs::Encoding;
use jiff::civil::Weekday;
use jiff::tz::TimeZone;
use schemars::JsonSchema;
use serde::de::{self, MapAccess, Visitor, value::MapAccessDeserializer};
use serde::{Deserialize, Deserializer};

use super::table::TableEntry;
use super::task::{SourceEntry, TaskEntry};
use super::values::{located_parsed, parsed, section, sections, some_parsed};
use super::watch::{ForecastSettings, Watch};
use super::{Entries, Import, List, Located, Paths};
use crate::model::{
    Calendar, ClockTime, DateStep, DateVariable, Dialect, Error, Length, Result, Severity, Variable, Version,
};

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub version: Located<u32>,
    pub name: Located<String>,
    pub dialect: Dialect,
    pub default_database: String,
    /// The catalog of the tables that are named by two parts.
    pub default_catalog: String,
    #[serde(deserialize_with = "parsed")]
    #[schemars(with = "String")]
    pub encoding: TextEncoding,
    #[serde(deserialize_with = "parsed")]
    #[schemars(with = "String")]
    timezone: Zone,
    #[serde(deserialize_with = "section")]
    pub schedule: Schedule,
    pub schemas: Paths,
    /// Who runs the statements that a change of the DDL needs.
    pub schema_changes: SchemaChanges,
    /// Globs over the functions that the cluster adds.
    pub functions: List,
    pub history: Paths,
    pub rules: Entries<RuleSettings>,
    pub exclude: Paths,
    pub vars: Entries<RawVariable>,
    /// `jinja` renders every script as Airflow would. Files that end in `.j2` are always rendered.
    pub templates: Option<Templates>,
    /// Schedules that are kept by hand, which `check` compares with the SQL.
    pub compare: Paths,
    /// What `init --from` could not carry over. No DAG is generated until each has been dealt with and removed.
    pub undecided: List,
    pub edges: Option<Located<String>>,
    #[serde(deserialize_with = "sections")]
    pub sources: Entries<SourceEntry>,
    /// What must be true of tables each night, by name or pattern.
    #[serde(deserialize_with = "sections")]
    pub tables: Entries<TableEntry>,
    /// SQL files that must return no row.
    pub checks: Paths,
    /// The rows that `try` gives a local Spark: files named db.table.csv, and SQL files of INSERTs.
    pub fixtures: Paths,
    /// The unit tests of scripts.
    pub tests: Paths,
    #[serde(deserialize_with = "sections")]
    pub tasks: Entries<TaskEntry>,
    #[serde(deserialize_with = "section")]
    pub engine: Engine,
    #[serde(deserialize_with = "section")]
    pub airflow: Airflow,
    #[serde(deserialize_with = "section")]
    pub release: Release,
    #[serde(deserialize_with = "section")]
    pub timing: TimingSettings,
    #[serde(deserialize_with = "section")]
    pub import: Import,
    #[serde(deserialize_with = "section")]
    pub forecast: ForecastSettings,
    #[serde(deserialize_with = "section")]
    pub watch: Watch,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            version: Located::nowhere(1),
            name: Located::nowhere("warehouse".into()),
            dialect: Dialect::Spark,
            default_database: "default".into(),
            default_catalog: "spark_catalog".into(),
            encoding: TextEncoding(encoding_rs::UTF_8),
            timezone: Zone(TimeZone::UTC),
            schedule: Schedule::default(),
            schemas: Paths::by_default("ddl/**"),
            schema_changes: SchemaChanges::Show,
            functions: List::default(),
            history: Paths::by_default("history/*.csv"),
            rules: Entries::default(),
            exclude: Paths::default(),
            vars: Entries::default(),
            templates: None,
            compare: Paths::default(),
            undecided: List::default(),
            edges: None,
            sources: Entries::default(),
            tables: Entries::default(),
            checks: Paths::default(),
            fixtures: Paths::by_default("fixtures/**"),
            tests: Paths::by_default("tests/**/*.yml"),
            tasks: Entries::default(),
            engine: Engine::default(),
            airflow: Airflow::default(),
            release: Release::default(),
            timing: TimingSettings::default(),
            import: Import::default(),
            forecast: ForecastSettings::default(),
            watch: Watch::default(),
        }
    }
}

impl Settings {
    pub fn calendar(&self) -> Calendar {
        Calendar {
            zone: self.timezone.0.clone(),
            start: self.schedule.start(),
            weekday: self.schedule.weekly.day.0,
            day_of_month: *self.schedule.monthly.day,
            minute: *self.schedule.hourly.minute,
        }
    }

    /// Refuses the mistakes that the types alone cannot refuse.
    pub(super) fn validate(&self) -> Result<()> {
        let name = &self.name;
        let start = self.schedule.start();
        let day = &self.schedule.monthly.day;
        if *self.version != 1 {
            return Err(self
                .version
                .error("this sqldag reads settings of version 1", "upgrade sqldag, or write `version: 1`"));
        }
        if name.is_empty()
            || name.len() > 200
            || name.starts_with('.')
            || !name.chars().all(|c| c.is_alphanumeric() || "_-.".contains(c))
        {
            return Err(name.error("the name cannot be a DAG's id", "use letters, digits, `_`, `-` and `.`"));
        }
        if let Some(start) = self.schedule.start.as_ref().filter(|start| start.0 >= 24 * 60) {
            return Err(start.error("a run starts on its run day", "give a time before 24:00"));
        }
        if !(1..=31).contains(&day.value) {
            return Err(day.error("no month has this day", "give 1 to 31; 31 is the last day of every month"));
        }
        if !(0..60).contains(&*self.schedule.hourly.minute) {
            return Err(self.schedule.hourly.minute.error("no hour has this minute", "give 0 to 59"));
        }
        if !self.schedule.hourly.paths.raw.is_empty() && self.timezone.shifts_by_part_of_an_hour() {
            return Err(Error::new("hourly tasks cannot follow a time zone whose clocks change by half an hour")
                .help("give a `timezone` that keeps one time all year"));
        }
        for (_, source) in self.sources.iter() {
            source.validate(start)?;
        }
        for (_, task) in self.tasks.iter() {
            task.validate(start)?;
        }
        self.forecast.validate()?;
        self.watch.validate()
    }
}

pub fn check_after_start(time: Option<ClockTime>, start: ClockTime) -> Result<()> {
    match time {
        Some(time) if time < start => Err(Error::new(format!("{time} is before the run starts, at {start}"))
            .help(format!("for the next morning add 24 hours: \"{}\"", ClockTime(time.0 + 24 * 60)))),
        _ => Ok(()),
    }
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Schedule {
    #[serde(deserialize_with = "located_parsed")]
    start: Option<Located<ClockTime>>,
    /// The extensions of the files that are scripts.
    pub files: List,
    #[serde(deserialize_with = "section")]
    pub hourly: Hourly,
    #[serde(deserialize_with = "section")]
    pub daily: Daily,
    #[serde(deserialize_with = "section")]
    pub weekly: Weekly,
    #[serde(deserialize_with = "section")]
    pub monthly: Monthly,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Hourly {
    pub paths: Paths,
    /// The minute of each hour at which the run starts.
    minute: Located<i8>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Daily {
    pub paths: Paths,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Weekly {
    pub paths: Paths,
    #[serde(deserialize_with = "parsed")]
    #[schemars(with = "String")]
    day: DayOfWeek,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Monthly {
    pub paths: Paths,
    day: Located<i8>,
}

impl Schedule {
    fn start(&self) -> ClockTime {
        self.start.as_deref().copied().unwrap_or(ClockTime(0))
    }
}

impl Default for Schedule {
    fn default() -> Self {
        Self {
            start: None,
            files: List::of(&["sql", "hql"]),
            hourly: Hourly::default(),
            daily: Daily::default(),
            weekly: Weekly::default(),
            monthly: Monthly::default(),
        }
    }
}

impl Default for Hourly {
    fn default() -> Self {
        Self { paths: Paths::default(), minute: Located::nowhere(5) }
    }
}

impl Default for Daily {
    fn default() -> Self {
        Self { paths: Paths::by_default("daily/**") }
    }
}

impl Default for Weekly {
    fn default() -> Self {
        Self { paths: Paths::by_default("weekly/**"), day: DayOfWeek(Weekday::Monday) }
    }
}

impl Default for Monthly {
    fn default() -> Self {
        Self { paths: Paths::by_default("monthly/**"), day: Located::nowhere(1) }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Templates {
    Jinja,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum SchemaChanges {
    /// `release` lists them, and stops until you say that they have been run.
    Show,
    /// A task creates and extends its own tables, and replaces changed views, just before it writes.
    Apply,
}

/// How scripts are run.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Engine {
    /// `spark-sql`, `hive`, `beeline`, or a path to one of them.
    pub program: Option<String>,
    pub options: Option<List>,
    /// Files that the engine runs before each script, as with `-i`.
    pub init: Option<List>,
    /// A shell command of the user's, with `{script}`, `{vars}` and `{options}`.
    pub command: Option<String>,
    /// The engine's version, such as "3.5". With none, SQL passes if any supported version accepts it.
    #[serde(deserialize_with = "some_parsed")]
    #[schemars(with = "Option<String>")]
    pub version: Option<Version>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Airflow {
    /// The project's folder on the workers; by default it is found from the DAG file's own place.
    pub root: Option<String>,
    #[serde(deserialize_with = "parsed")]
    pub poke_interval: Length,
    /// How long to wait for the core DAG, for earlier runs, and for sources without a `timeout`.
    #[serde(deserialize_with = "parsed")]
    pub wait_timeout: Length,
    pub max_active_tasks: Option<u32>,
}

impl Default for Airflow {
    fn default() -> Self {
        Self { root: None, poke_interval: Length(60), wait_timeout: Length(24 * 3600), max_active_tasks: None }
    }
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Release {
    /// Tracked files that the tasks need, though no script or setting names their path.
    pub include: Paths,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct TimingSettings {
    /// The duration of a task that has no history.
    #[serde(deserialize_with = "parsed")]
    pub default_duration: Length,
    /// This is added to the 85th percentile of past finishes to suggest a deadline.
    #[serde(deserialize_with = "parsed")]
    pub margin: Length,
}

impl Default for TimingSettings {
    fn default() -> Self {
        Self { default_duration: Length(600), margin: Length(1800) }
    }
}

/// A severity alone, or a mapping of `severity` and the rule's parameters.
#[derive(Debug, Default)]
pub struct RuleSettings {
    pub severity: Option<Severity>,
    pub parameters: Vec<(Located<String>, serde_json::Value)>,
}

impl<'de> Deserialize<'de> for RuleSettings {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Either;
        impl<'de> Visitor<'de> for Either {
            type Value = RuleSettings;
            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("error, warning, off, or a mapping of parameters")
            }
            fn visit_str<E: de::Error>(self, text: &str) -> Result<RuleSettings, E> {
                let severity = Some(Severity::deserialize(de::value::StrDeserializer::new(text))?);
                Ok(RuleSettings { severity, parameters: Vec::new() })
            }
            fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<RuleSettings, A::Error> {
                let mut rule = RuleSettings::default();
                while let Some(key) = map.next_key::<Located<String>>()? {
                    if *key == "severity" {
                        rule.severity = map.next_value()?;
                    } else {
                        rule.parameters.push((key, map.next_value()?));
                    }
                }
                Ok(rule)
            }
        }
        deserializer.deserialize_any(Either)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct RawVariable(pub Variable);

impl<'de> Deserialize<'de> for RawVariable {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct TextOrDate;
        impl<'de> Visitor<'de> for TextOrDate {
            type Value = Variable;
            // A decimal is refused because YAML would turn 1.10 into 1.1.
            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("text in quotes, a whole number, or a date such as { days: -1 }")
            }
            fn visit_str<E: de::Error>(self, text: &str) -> Result<Variable, E> {
                Ok(Variable::Text(text.to_owned()))
            }
            fn visit_i64<E: de::Error>(self, number: i64) -> Result<Variable, E> {
                self.visit_str(&number.to_string())
            }
            fn visit_u64<E: de::Error>(self, number: u64) -> Result<Variable, E> {
                self.visit_str(&number.to_string())
            }
            fn visit_bool<E: de::Error>(self, value: bool) -> Result<Variable, E> {
                self.visit_str(&value.to_string())
            }
            fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Variable, A::Error> {
                let date = DateVariable::deserialize(MapAccessDeserializer::new(map))?;
                if let Some(step) = date.then.split_whitespace().find(|step| DateStep::named(step).is_none()) {
                    return Err(de::Error::custom(format!("`{step}` is not a step such as `days:-1` or `month`")));
                }
                if !date.has_valid_format() {
                    let known =
                        crate::model::join(DateVariable::DIRECTIVES.chars().map(|letter| format!("%{letter}")), " ");
                    return Err(de::Error::custom(format!(
                        "`{}` is not a format such as \"%Y-%m-%d\"; it may use {known} %-m %-d %-H",
                        date.format
                    )));
                }
                Ok(Variable::Date(date))
            }
        }
        deserializer.deserialize_any(TextOrDate).map(Self)
    }
}

#[derive(Clone, Debug)]
pub struct TextEncoding(pub &'static Encoding);

impl FromStr for TextEncoding {
    type Err = String;
    fn from_str(label: &str) -> Result<Self, String> {
        Encoding::for_label(label.as_bytes())
            .map(Self)
            .ok_or_else(|| format!("`{label}` is not an encoding such as utf-8 or gbk"))
    }
}

#[derive(Debug)]
pub(super) struct Zone(pub TimeZone);

impl Zone {
    /// Returns whether the zone's winter and summer differ by part of an hour, in a year for which its present rules
    /// hold.
    fn shifts_by_part_of_an_hour(&self) -> bool {
        let [january, july] = ["2040-01-01T00:00Z", "2040-07-01T00:00Z"]
            .map(|time| time.parse().map_or(0, |time| self.0.to_offset(time).seconds()));
        (january - july) % 3600 != 0
    }
}

impl FromStr for Zone {
    type Err = String;
    fn from_str(name: &str) -> Result<Self, String> {
        TimeZone::get(name).map(Self).map_err(|_| format!("`{name}` is not a time zone such as Asia/Shanghai"))
    }
}

#[derive(Debug)]
struct DayOfWeek(Weekday);

impl FromStr for DayOfWeek {
    type Err = String;
    fn from_str(name: &str) -> Result<Self, String> {
        let raw = name.to_lowercase();
        let named = |day: &Weekday| raw.len() >= 3 && format!("{day:?}").to_lowercase().starts_with(&raw);
        Weekday::Monday
            .cycle_forward()
            .take(7)
            .find(named)
            .map(Self)
            .ok_or_else(|| format!("`{name}` is not a weekday such as monday"))
    }
}
