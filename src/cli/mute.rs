//! `sqldag mute` silences one cause of alerts for a while.

use std::path::PathBuf;

use clap::Args;
use jiff::Timestamp;

use super::Outcome;
use super::forecast::moment;
use super::session::{Session, note, print, state_file};
use crate::airflow::Dag;
use crate::graph::Analysis;
use crate::history::Instant;
use crate::model::{Calendar, ClockTime, Error, Length, Result, add_days};
use crate::timing::timestamp;

/// Silence the alerts of `watch` about one cause for a while
#[derive(Args)]
#[command(after_help = "Examples:\n  \
    sqldag mute ods.orders --until 09:00\n  \
    sqldag mute daily.dwd.orders --until 2h\n  \
    sqldag mute ods.orders --until 0s    # hear of it again")]
pub struct Mute {
    /// The task, source or DAG that the alert names
    cause: String,
    /// A time such as 09:00 or 2026-03-02T09:00, or a length such as 2h
    #[arg(long, value_name = "T")]
    until: String,
    /// As for `watch` [default: .sqldag/alerts.json, in the project]
    #[arg(long, value_name = "FILE")]
    state: Option<PathBuf>,
}

impl Mute {
    pub fn run(self, session: &Session) -> Result<Outcome> {
        let Analysis { project, graph, .. } = session.work_tree()?;
        let causes: Vec<String> = if Dag::of_project(graph).any(|dag| dag.id(project) == self.cause) {
            vec![self.cause.clone()]
        } else {
            graph.names(&graph.find(&session.name(&self.cause), project)?)
        };
        let now = Timestamp::now().as_second();
        let until = self.end(&project.calendar)?;
        let file = state_file(self.state.as_deref(), session);
        if !file.exists() {
            note(format!("note: no `watch` has used {} yet; give both commands the same `--state`", file.display()));
        }
        crate::watch::mute(&file, &causes, until)?;
        let names = causes.join(", ");
        print(if until > now {
            format!("Muted {names} until {}.\n", project.calendar.rfc3339(timestamp(until)))
        } else {
            format!("{names} is not muted.\n")
        })?;
        Ok(Outcome::Fine)
    }

    /// Returns when the mute ends. A time of day means the next such time.
    fn end(&self, calendar: &Calendar) -> Result<Instant> {
        let now = Timestamp::now();
        if let Ok(time) = self.until.parse::<ClockTime>() {
            let days = (0..3).map(|days| add_days(calendar.run_day(now), days));
            let next = days.map(|day| calendar.instant(day, time)).find(|instant| *instant > now);
            return Ok(next.unwrap_or(now).as_second());
        }
        if let Ok(length) = self.until.parse::<Length>() {
            return Ok(now.as_second() + length.0);
        }
        let wrong = |_| {
            Error::new(format!("`{}` is no time", self.until)).help("give one such as 09:00, or a length such as 2h")
        };
        moment(Some(&self.until), calendar).map_err(wrong)
    }
}
