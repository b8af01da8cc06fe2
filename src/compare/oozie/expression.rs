//! The variables and functions that Oozie gives to each `${…}`.

use std::cell::Cell;

use jiff::Timestamp;
use jiff::tz::TimeZone;

use crate::compare::expression::{self, Scope, Value, number};
use crate::compare::placeholder;
use crate::compare::properties::{MAX_LOOKUPS, MAX_NESTING, Properties};
use crate::model::{DateStep, DateVariable, Grain, strftime_of};
use crate::secret::is_secret_name;

/// How Oozie spells a time.
const TIME_FORMAT: &str = "%Y-%m-%dT%H:%MZ";

/// A coordinator's nominal time, which Oozie counts in UTC.
#[derive(Clone, Copy)]
pub struct Clock {
    /// The hours since the run day's midnight, or since the hour of an hourly run.
    pub hours: i16,
    pub minute: i32,
    pub grain: Grain,
    /// The first run, at which the offsets of time zones are taken.
    pub start: Timestamp,
}

pub struct Values<'a> {
    properties: &'a Properties,
    clock: Option<Clock>,
    depth: Cell<usize>,
    lookups: Cell<usize>,
}

impl<'a> Values<'a> {
    pub fn new(properties: &'a Properties, clock: Option<Clock>) -> Self {
        Self { properties, clock, depth: Cell::new(0), lookups: Cell::new(0) }
    }

    pub fn filled(&self, text: &str) -> String {
        if self.depth.get() == 0 {
            self.lookups.set(0);
        }
        let mut filled = String::new();
        let mut rest = text;
        while let Some((before, inside)) = rest.split_once("${") {
            let Some((raw, after)) = inside.split_once('}') else { break };
            let name = raw.trim();
            filled += before;
            rest = after;
            match expression::evaluate(inside, self) {
                // Hadoop fills a name with dots in it before the expression is read.
                _ if self.properties.contains_key(name) => {
                    filled += &self.variable(name).unwrap_or_else(|| placeholder::open(name));
                }
                Some((value, after)) if after.starts_with('}') => {
                    let is_name = name.chars().all(|it| it.is_alphanumeric() || it == '_');
                    let otherwise = if is_name { placeholder::from_launch_form } else { placeholder::open };
                    filled += &value.unwrap_or_else(|| otherwise(name));
                    rest = &after[1..];
                }
                // A reference such as `${hiveconf:day}` is meant for Hive, and stays.
                _ => filled += &format!("${{{raw}}}"),
            }
        }
        filled + rest
    }

    fn time_function(&self, name: &str, arguments: &[Value]) -> Value {
        let clock = self.clock?;
        let time = || placeholder::as_date(arguments.first()?.as_ref()?);
        let text = |at: usize| arguments.get(at)?.as_deref();
        let moved = match name {
            "nominalTime" | "actualTime" => DateVariable::of_hour(clock.hours, TIME_FORMAT),
            "formatTime" => {
                return Some(placeholder::formatted(time()?, &strftime_of(text(1)?)?, clock.minute, clock.grain));
            }
            "dateTzOffset" => {
                let offset = TimeZone::get(text(1)?).ok()?.to_offset(clock.start);
                time()?.then(DateStep::of_seconds(offset.seconds().into())?)
            }
            "dateOffset" => {
                let amount = i16::try_from(number(arguments.get(1)?)?).ok()?;
                time()?.then(match text(2)?.to_uppercase().as_str() {
                    "MINUTE" => DateStep::of_seconds(i64::from(amount) * 60)?,
                    "HOUR" => DateStep::Hours(amount),
                    "DAY" => DateStep::Days(amount),
                    "WEEK" => DateStep::Days(amount.checked_mul(7)?),
                    "MONTH" => DateStep::Months(amount),
                    "YEAR" => DateStep::Months(amount.checked_mul(12)?),
                    _ => return None,
                })
            }
            _ => return None,
        };
        Some(placeholder::formatted(moved, TIME_FORMAT, clock.minute, clock.grain))
    }
}

impl Scope for Values<'_> {
    fn variable(&self, name: &str) -> Value {
        self.lookups.set(self.lookups.get() + 1);
        // A password stays a reference, so that it is copied nowhere.
        if is_secret_name(name) || self.depth.get() > MAX_NESTING || self.lookups.get() > MAX_LOOKUPS {
            return None;
        }
        let raw = self.properties.get(name)?;
        self.depth.set(self.depth.get() + 1);
        let value = self.filled(raw);
        self.depth.set(self.depth.get() - 1);
        Some(value)
    }

    fn call(&self, name: &str, arguments: &[Value]) -> Value {
        let text = |at: usize| arguments.get(at)?.as_deref();
        match name {
            "wf:conf" | "coord:conf" => self.variable(text(0)?),
            "concat" => Some(format!("{}{}", text(0)?, text(1)?)),
            "trim" => Some(text(0)?.trim().to_owned()),
            "firstNotNull" => arguments.first()?.clone(),
            "replaceAll" => {
                let pattern = regex_lite::Regex::new(text(1)?).ok()?;
                let replacement = text(2)?;
                match placeholder::as_date(text(0)?) {
                    // Only what stands between the fields of a date can be replaced without knowing the day.
                    Some(date) if text(1)?.chars().all(|it| "-/:[]|".contains(it)) && !date.format.contains("%-") => {
                        Some(placeholder::date(date.with_format(&pattern.replace_all(&date.format, replacement))))
                    }
                    _ if placeholder::has_any(text(0)?) => None,
                    _ => Some(pattern.replace_all(text(0)?, replacement).into_owned()),
                }
            }
            // A frequency keeps its unit.
            "coord:minutes" | "coord:hours" | "coord:days" | "coord:months" | "coord:endOfDays"
            | "coord:endOfMonths" => {
                Some(format!("{} {}", number(arguments.first()?)?, name.trim_start_matches("coord:")))
            }
            _ => self.time_function(name.strip_prefix("coord:")?, arguments),
        }
    }
}
