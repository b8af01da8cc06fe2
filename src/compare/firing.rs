//! When a schedule starts.

use std::sync::Arc;

use jiff::civil::Date;

use crate::model::{Cadence, ClockTime, Cron, DateMacros, Grain, join};
use crate::settings::Project;

#[derive(Clone, Default)]
pub struct Firing {
    /// The cron expression, if the schedule's files give one.
    pub cron: Option<Arc<Cron>>,
    /// The time zone that the schedule's files name.
    pub zone: Option<String>,
    /// The schedule never starts by itself.
    pub is_manual: bool,
    /// For a daily DAG of Airflow's: its logical date, in seconds from its run day's midnight.
    pub logical_date: Option<i64>,
    pub is_hourly_dag: bool,
    /// The day after which the schedule no longer starts.
    pub end: Option<Date>,
}

impl Firing {
    /// Reads a cron expression of five fields. What no task can follow is noted in `undecided`.
    pub(super) fn of_cron(text: &str, undecided: &mut Vec<String>) -> Self {
        let cron = text.parse().ok().or_else(|| {
            let (_, hours_and_days) = text.trim().split_once(' ').unwrap_or_default();
            let hourly: Option<Cron> = format!("0 {hours_and_days}").parse().ok();
            let instead = if hourly.is_some() { "at most once an hour" } else { "daily" };
            undecided.push(format!("no task can follow the cron `{text}`, and it would now run {instead}"));
            hourly
        });
        Self { cron: cron.map(Arc::new), ..Self::default() }
    }

    /// Quartz starts with the second, may end with the year, and counts weekdays from Sunday as 1.
    pub(super) fn of_quartz(text: &str, undecided: &mut Vec<String>) -> Self {
        let fields: Vec<&str> = text.split_whitespace().collect();
        let (second, five, year) = match fields[..] {
            [_, _, _, _, _] => ("0", &fields[..], "*"),
            [second, _, _, _, _, _] => (second, &fields[1..], "*"),
            [second, _, _, _, _, _, year] => (second, &fields[1..6], year),
            _ => return Self::of_cron(text, undecided),
        };
        if second.parse::<u8>().is_err() || !matches!(year, "*" | "?") {
            undecided.push(format!("the seconds and the years of the cron `{text}` are not carried over"));
        }
        Self::of_cron(&without_quartz_spellings(five), undecided)
    }

    /// Returns the cadence, which says which DAG has the task. The cron says on which days the task is due.
    pub fn cadence(&self) -> Cadence {
        if self.cron.as_ref().is_some_and(|cron| cron.hours.len() > 1) { Cadence::Hourly } else { Cadence::Daily }
    }

    pub(super) fn macros(&self, project: &Project) -> DateMacros {
        match &self.cron {
            Some(cron) if self.cadence().is_hourly() => DateMacros(ClockTime(cron.minute.into())),
            Some(cron) => DateMacros(cron.time()),
            None => project.calendar.macros(Grain::Day),
        }
    }
}

/// Rewrites five fields of Quartz's as those of a plain cron expression.
pub(super) fn without_quartz_spellings(fields: &[&str]) -> String {
    let weekdays = regex_lite::Regex::new(r"([#/]?)(\d)").expect("it is constant");
    let one_less = |found: &regex_lite::Captures<'_>| match found[2].parse::<u8>() {
        Ok(number) if found[1].is_empty() => number.saturating_sub(1).to_string(),
        _ => found[0].to_owned(),
    };
    let spelled = |(at, field): (usize, &&str)| match (at, *field) {
        (_, "?") => "*".into(),
        (4, "L") => "SAT".into(),
        (4, _) => weekdays.replace_all(field, one_less).into_owned(),
        _ => (*field).to_owned(),
    };
    join(fields.iter().enumerate().map(spelled), " ")
}
