//! `sqldag watch` scans the night again and again, and gives the scans their clock, their secrets and their history.

use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use jiff::Timestamp;

use super::forecast::{Copy, history_at, moment};
use super::history::connect;
use super::session::{Session, history_copy, note, print, slack_bot, state_file, terminal, variable};
use super::{Format, Outcome};
use crate::cache::Cache;
use crate::graph::Analysis;
use crate::history::{History, Instant};
use crate::model::{Error, Length, Result};
use crate::net::airflow::Airflow;
use crate::net::slack::Slack;
use crate::repo::Snapshot;
use crate::report::alerts::Message;
use crate::report::json_line;
use crate::settings::Project;
use crate::watch::{Channels, Scan, World};

/// Alert when a deadline is at risk or missed, once for each cause
#[derive(Args)]
#[command(after_help = "Examples:\n  \
    sqldag watch --airflow https://airflow.example.com\n  \
    sqldag watch --once\n  \
    sqldag watch --once --dry-run --now 2026-03-02T03:00")]
pub struct Watch {
    /// Scan once and exit, as from cron
    #[arg(long)]
    once: bool,
    /// The time between scans [default: the setting `watch.interval`]
    #[arg(long, value_name = "LENGTH", conflicts_with = "once")]
    interval: Option<Length>,
    /// Read tonight and the history from Airflow, with the login of `history import`
    #[arg(long, value_name = "URL")]
    airflow: Option<String>,
    /// Replay this moment: whatever happened after it is hidden
    #[arg(long, value_name = "T", requires = "once")]
    now: Option<String>,
    /// Print the alerts, but send, clear and remember nothing
    #[arg(long, requires = "once")]
    dry_run: bool,
    /// Where to remember what has been told [default: .sqldag/alerts.json, in the project]
    #[arg(long, value_name = "FILE")]
    state: Option<PathBuf>,
    /// json prints one object a line
    #[arg(long, value_enum, default_value = "human")]
    format: Format,
}

impl Watch {
    pub fn run(self, session: &Session) -> Result<Outcome> {
        let open = || Project::open(Snapshot::work_tree(&session.root)?);
        let mut project = open()?;
        if project.settings.watch.reschedule.is_some() && self.airflow.is_none() && !self.dry_run {
            return Err(Error::new("`watch.reschedule` needs Airflow's API")
                .help("give `--airflow URL`, or remove the setting"));
        }
        let state_file = state_file(self.state.as_deref(), session);
        let world = &Process { watch: &self, session };
        let scan = |project: &Project| {
            Scan {
                world,
                now: moment(self.now.as_deref(), &project.calendar)?,
                state_file: &state_file,
                is_dry_run: self.dry_run,
                interval: self.interval.unwrap_or(project.settings.watch.interval()),
            }
            .run(project)
        };
        if self.once {
            return scan(&project).map(|()| Outcome::Fine);
        }
        // A watcher with nowhere to send to should stop now, while someone is looking.
        Channels::of(&project, false, world).all_usable()?;
        loop {
            scan(&project).unwrap_or_else(|error| report(&error));
            let interval = self.interval.unwrap_or(project.settings.watch.interval());
            std::thread::sleep(Duration::from_secs(interval.0.max(1) as u64));
            // Settings that have broken meanwhile are told through the channels of the last good ones.
            project = open().unwrap_or(project);
        }
    }
}

struct Process<'a> {
    watch: &'a Watch,
    session: &'a Session,
}

impl World for Process<'_> {
    fn secret(&self, name: &str) -> Option<String> {
        variable(name)
    }

    fn slack_bot(&self, channel: Option<String>) -> Option<Slack> {
        slack_bot(channel)
    }

    fn clock(&self) -> Timestamp {
        Timestamp::now()
    }

    fn show(&self, message: &Message) -> Result<()> {
        print(if self.watch.format == Format::Json { json_line(message) + "\n" } else { message.whole() + "\n\n" })
    }

    /// Reads the project without a cache, which would only grow in a process that runs for weeks.
    fn read_night(&self, now: Instant) -> Result<(Analysis, History, Option<Airflow>)> {
        let analysis = Analysis::of(Snapshot::work_tree(&self.session.root)?, &Cache::default())?;
        let airflow = self.watch.airflow.as_deref().map(connect).transpose()?;
        let path = &history_copy(&state_file(self.watch.state.as_deref(), self.session));
        let copy = Copy { path, is_kept_up: !self.watch.dry_run && self.watch.now.is_none() };
        let history = history_at(now, analysis.with_tasks()?, airflow.as_ref(), copy, &Cache::default())?;
        Ok((analysis, history, airflow))
    }
}

fn report(error: &Error) {
    note(terminal(&std::io::stderr()).error(error).trim_end());
}
