//! The deadlines of hourly tasks: how they are kept, and how the hour under way stands.

use schemars::JsonSchema;
use serde::Serialize;

use super::markup::percent;
use super::{header, table};
use crate::graph::Node;
use crate::history::Instant;
use crate::timing::hours::HourStatus;
use crate::timing::{Timing, timestamp};

#[derive(Serialize, JsonSchema)]
pub struct PunctualityJson {
    id: &'static str,
    /// The deadline and the usual finish both count from the scheduled time.
    deadline_s: i64,
    usual_finish_s: Option<i64>,
    /// How many hours were on time, over the last three months.
    on_time: usize,
    runs: usize,
}

#[derive(Serialize, JsonSchema)]
pub struct HourJson {
    id: &'static str,
    /// The day and the hour for which the run is scheduled.
    date: String,
    state: &'static str,
    deadline: String,
    expected_finish: Option<String>,
    p_late: f64,
}

pub fn punctuality_json(timing: &Timing<'_>, tasks: &[Node]) -> Vec<PunctualityJson> {
    let rows = timing.punctuality().into_iter().filter(|row| tasks.binary_search(&row.task).is_ok()).map(|row| {
        PunctualityJson {
            id: timing.graph.name(row.task),
            deadline_s: row.deadline.0,
            usual_finish_s: row.usual.map(|length| length.0),
            on_time: row.on_time,
            runs: row.runs,
        }
    });
    rows.collect()
}

pub fn punctuality(timing: &Timing<'_>, tasks: &[Node]) -> String {
    let rows = timing.punctuality().into_iter().filter(|row| tasks.binary_search(&row.task).is_ok()).map(|row| {
        let usual = row.usual.map_or("-".into(), |length| length.to_string());
        vec![
            timing.graph.name(row.task).into(),
            row.deadline.to_string(),
            usual,
            format!("{} of {}", row.on_time, row.runs),
        ]
    });
    section(
        "Every hour (the times above are those of the day's last hour):",
        &["task", "deadline", "usually done after", "on time"],
        rows,
    )
}

fn section(title: &str, titles: &[&str], rows: impl Iterator<Item = Vec<String>>) -> String {
    let rows: Vec<Vec<String>> = std::iter::once(header(titles)).chain(rows).collect();
    if rows.len() == 1 { String::new() } else { format!("\n{title}\n{}", table(&rows)) }
}

/// Each task's newest hour, and the earlier ones that have not ended.
fn open_hours(timing: &Timing<'_>, now: Instant) -> impl Iterator<Item = HourStatus> {
    timing.hours_at(now).into_iter().flat_map(|hours| {
        let newest = hours.last().map(|hour| hour.period);
        hours
            .into_iter()
            .filter(move |hour| Some(hour.period) == newest || hour.run.is_some_and(|run| run.end.is_none()))
    })
}

fn state(hour: &HourStatus) -> &'static str {
    hour.run.map_or("waiting", |run| if run.end.is_some() { "success" } else { run.state.as_str() })
}

pub fn forecast_json(timing: &Timing<'_>, now: Instant) -> Vec<HourJson> {
    let rows = open_hours(timing, now).map(|hour| HourJson {
        id: timing.graph.name(hour.task),
        date: timing.project.calendar.label(hour.period),
        state: state(&hour),
        deadline: timing.rfc3339(hour.due),
        expected_finish: hour.expected.map(|time| timing.rfc3339(time)),
        p_late: (hour.chance_late * 1e4).round() / 1e4,
    });
    rows.collect()
}

pub fn time_of_day(timing: &Timing<'_>, instant: Instant) -> String {
    timing.project.calendar.zone.to_datetime(timestamp(instant)).strftime("%H:%M").to_string()
}

pub fn forecast(timing: &Timing<'_>, now: Instant) -> String {
    let rows = open_hours(timing, now).map(|hour| {
        vec![
            timing.graph.name(hour.task).into(),
            timing.project.calendar.label(hour.period),
            state(&hour).into(),
            time_of_day(timing, hour.due),
            hour.expected.map_or("-".into(), |time| time_of_day(timing, time)),
            percent(hour.chance_late),
        ]
    });
    section("Hourly deadlines:", &["task", "run", "state", "deadline", "expected", "late"], rows)
}
