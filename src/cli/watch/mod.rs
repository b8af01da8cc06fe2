mod channels;
mod reschedule;
mod state;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use clap::Args;
use jiff::civil::Date;

use super::forecast::{history_at, moment};
use super::history::connect;
use super::session::{Session, note, terminal, timing};
use super::{Format, Outcome};
use crate::forecast::{Forecast, alerts};
use crate::graph::Analysis;
use crate::history::Instant;
use crate::model::{Error, Length, Result, add_days};
use crate::repo::{Project, STATE_FOLDER, Snapshot};
use crate::report::alerts::{Message, message};
use crate::timing::timestamp;
use channels::Channels;
use state::{State, StateFile};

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
    /// Read tonight's state live from Airflow, with the login of `history import`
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
        let open = || Project::open(Snapshot::work_tree(&session.root)?, Arc::default());
        let mut project = open()?;
        if project.settings.watch.reschedule.is_some() && self.airflow.is_none() && !self.dry_run {
            return Err(Error::new("`watch.reschedule` needs Airflow's API")
                .help("give `--airflow URL`, or remove the setting"));
        }
        if self.once {
            return self.scan(&project, session).map(|()| Outcome::Fine);
        }
        // A watcher with nowhere to send to should stop now, while someone is looking.
        Channels::of(&project, false).all_usable()?;
        loop {
            self.scan(&project, session).unwrap_or_else(|error| report(&error));
            let interval = self.interval.unwrap_or(project.settings.watch.interval);
            std::thread::sleep(Duration::from_secs(interval.0.max(1) as u64));
            // Settings that have broken meanwhile are told through the channels of the last good ones.
            project = open().unwrap_or(project);
        }
    }

    /// Alerts are stored before they are sent, and struck off after, so that a crash loses none.
    fn scan(&self, project: &Project, session: &Session) -> Result<()> {
        let (now, channels) = (moment(self.now.as_deref(), &project.calendar)?, Channels::of(project, self.dry_run));
        let path = self
            .state
            .as_deref()
            .map_or(session.root.join(STATE_FOLDER).join("alerts.json"), |path| session.path(path));
        let (file, mut state) = StateFile::open(&path, self.dry_run)?;
        let looked = Snapshot::work_tree(&session.root)
            .and_then(|files| Analysis::of(files, &Arc::default()))
            .and_then(|analysis| self.look(analysis.with_tasks()?, now, &channels, &mut state, &file));
        let blindness = looked.clone().unwrap_or_else(|error| Some(format!("The night cannot be read: {error}.")));
        if blindness.is_some() != state.is_blind {
            state.is_blind = blindness.is_some();
            let news = match &looked {
                Err(_) => "the night cannot be watched",
                Ok(Some(_)) => "the run history has stopped updating",
                Ok(None) => "the run history is updating again",
            };
            channels.queue(
                &Message { subject: format!("{}: {news}", project.settings.name), text: blindness.unwrap_or_default() },
                |_| true,
                &mut state,
            );
        }
        file.save(&state)?;
        let delivered = channels.deliver(&mut state, &file, self.format);
        channels.all_usable().and(delivered).and(looked.map(drop))
    }

    /// Queues the alerts of the nights under way. Says why the history seems to have stopped, if it does.
    fn look(
        &self,
        analysis: &Analysis,
        now: Instant,
        channels: &Channels,
        state: &mut State,
        file: &StateFile,
    ) -> Result<Option<String>> {
        let airflow = self.airflow.as_deref().map(connect).transpose()?;
        let history = history_at(now, analysis, airflow.as_ref())?;
        let (timing, graph) = (timing(analysis, &history)?, &analysis.graph);
        let today = analysis.project.calendar.run_day(timestamp(now));
        let yesterday = add_days(today, -1);
        state.nights.retain(|day, _| *day >= yesterday);
        let reaches_today = timing
            .deadlines(&timing.usual_night(yesterday))
            .iter()
            .any(|(_, deadline)| *deadline > timing.origin(today) - 3600);
        let is_under_way = |day: &Date| {
            *day == today
                || reaches_today
                || state.nights.get(day).is_some_and(|night| night.heard.values().any(alerts::Heard::is_open))
        };
        let mut silence = None;
        for day in [yesterday, today].into_iter().filter(is_under_way).collect::<Vec<_>>() {
            let forecast = Forecast::new(&timing, &history, day, now);
            let stakes = forecast.stakes();
            if day == today
                && airflow.is_none()
                && (forecast.has_gone_quiet(history.last_row())
                    || state.is_blind
                        && history.last_row() == state.last_row
                        && history.last_row() < Some(timing.origin(today)))
            {
                let since =
                    history.last_row().map_or("so far".into(), |last| format!("since {}", timing.rfc3339(last)));
                silence = Some(format!(
                    "Nothing has started or ended {since}. Either its import has stopped, or the scheduler has."
                ));
            }
            for (name, channel) in channels.listeners() {
                let cares = |stake: &&alerts::Stake<'_>| {
                    [stake.outlook.task].iter().chain(&stake.cause()).any(|node| channel.hears(graph.owner(*node)))
                };
                let heard = state.nights.entry(day).or_default().heard.entry(name.to_owned()).or_default();
                let own: Vec<_> =
                    stakes.iter().filter(|stake| cares(stake) || heard.knows(graph.name(stake.outlook.task))).collect();
                for alert in forecast.alerts(own.into_iter(), heard) {
                    state.outbox.push((name.to_owned(), message(&alert, &forecast)));
                }
            }
            if let Some(airflow) = airflow.as_ref().filter(|_| !self.dry_run) {
                reschedule::restart_stalled(analysis, &forecast, airflow, channels, state, file)?;
            }
        }
        state.last_row = history.last_row();
        Ok(silence)
    }
}

fn report(error: &Error) {
    note(terminal(&std::io::stderr()).error(error).trim_end());
}
