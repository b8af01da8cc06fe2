//! `sqldag forecast` says how tonight is likely to end. `watch` shares its way of reading tonight's history.

use std::path::Path;

use clap::Args;
use jiff::Timestamp;
use jiff::civil::Date;

use super::history::{DEFAULT_DAYS, connect};
use super::session::{Session, history_copy, note, parse_day, state_file, timing};
use super::{Format, Outcome};
use crate::cache::Cache;
use crate::forecast;
use crate::graph::Analysis;
use crate::history::{self, History, Instant};
use crate::model::{Calendar, ClockTime, Error, Result, add_days};
use crate::net::airflow::Airflow;
use crate::report;
use crate::timing::timestamp;

/// Each task's expected finish and chance of being late tonight, with the cause
#[derive(Args)]
#[command(after_help = "Examples:\n  \
    sqldag forecast\n  \
    sqldag forecast --now 2026-06-20T04:10\n  \
    sqldag forecast --airflow https://airflow.example.com")]
pub struct Forecast {
    /// Replay this moment: whatever happened after it is hidden
    #[arg(long, value_name = "T")]
    now: Option<String>,
    /// The run day [default: the one that started last]
    #[arg(long, value_name = "D", value_parser = parse_day)]
    date: Option<Date>,
    /// Read tonight's state live from Airflow, with the login of `history import`
    #[arg(long, value_name = "URL")]
    airflow: Option<String>,
    /// List every task, not only those with a deadline or in trouble
    #[arg(long)]
    all: bool,
    #[arg(long, value_enum, default_value = "human")]
    format: Format,
}

impl Forecast {
    pub fn run(self, session: &Session) -> Result<Outcome> {
        session.answer(|analysis| {
            let calendar = &analysis.project.calendar;
            let now = moment(self.now.as_deref(), calendar)?;
            let day = self.date.unwrap_or(calendar.run_day(timestamp(now)));
            let airflow = self.airflow.as_deref().map(connect).transpose()?;
            let copy = Copy { path: &history_copy(&state_file(None, session)), is_kept_up: false };
            let history = history_at(now, analysis, airflow.as_ref(), copy, &session.cache)?;
            let timing = timing(analysis, &history)?;
            let forecast = forecast::Forecast::new(&timing, &history, day, now);
            if let Some(caution) = report::forecast::stale_history(&forecast, &history) {
                note(format!("note: {caution}"));
            }
            Ok(match self.format {
                Format::Human => report::forecast::human(&forecast, self.all),
                Format::Json => {
                    if let Some(warning) = report::forecast::thin_history(&forecast) {
                        note(warning);
                    }
                    report::json(&report::forecast::to_json(&forecast))
                }
            })
        })
    }
}

/// The value of `--now`: a date with a time, or a time of today's run. By default, the clock's.
pub fn moment(raw: Option<&str>, calendar: &Calendar) -> Result<Instant> {
    let Some(raw) = raw else { return Ok(Timestamp::now().as_second()) };
    let of_today =
        raw.parse::<ClockTime>().map(|time| calendar.instant(calendar.run_day(Timestamp::now()), time).as_second());
    of_today
        .or_else(|_| history::instants(raw, &calendar.zone, &history::DayOrder::of(raw)).map(|(first, _)| first))
        .map_err(|cause| Error::new(cause).help("give `--now` a time such as 2026-03-02T02:00"))
}

/// The file in which `watch` keeps the runs that it has read from Airflow.
pub struct Copy<'a> {
    pub path: &'a Path,
    /// The file is brought up to date. Otherwise it is only read.
    pub is_kept_up: bool,
}

/// The history as it stood at `now`. Airflow, where one is given, adds the last two run days and all that the copy lacks.
pub fn history_at(
    now: Instant,
    analysis: &Analysis,
    airflow: Option<&Airflow>,
    copy: Copy<'_>,
    cache: &Cache,
) -> Result<History> {
    let project = &analysis.project;
    let stored = History::load(project, cache, |_| true)?;
    let Some(airflow) = airflow else { return Ok(stored.following_renames(analysis).as_of(now)) };
    let today = project.calendar.run_day(timestamp(now));
    let copied = history::read_copy(copy.path, project)?;
    let copied_until = copied.as_ref().map(|runs| runs.iter().map(|run| run.day).max().unwrap_or(today));
    let since = match copied_until {
        _ if !copy.is_kept_up => add_days(today, -1),
        Some(day) => add_days(day.min(today), -1),
        None => add_days(today, -DEFAULT_DAYS),
    };
    let (fresh, live) = airflow.runs(analysis, since)?;
    let mut runs = copied.unwrap_or_default();
    runs.retain(|run| run.day < since);
    let is_behind = runs.is_empty() || copied_until < Some(today);
    runs.extend(fresh);
    // The last two days are read afresh each time, so writing once a day is enough.
    if copy.is_kept_up && is_behind {
        history::write_copy(copy.path, runs.clone(), today, project)?;
    }
    let history = History { live: Some(live), ..History::of(stored.runs.into_values().flatten().chain(runs)) };
    Ok(history.following_renames(analysis).as_of(now))
}
