//! Decides when `watch` speaks and to whom, and remembers what it has said.
//!
//! A scan forecasts the nights under way, and compares the deadlines at risk with what each channel has been told. The
//! news goes into an outbox in the state file, and is struck off once it is delivered, so a crash loses nothing.

mod channels;
mod hours;
mod pauses;
mod reschedule;
mod state;

use std::path::Path;

use jiff::Timestamp;
use jiff::civil::Date;

use crate::forecast::Forecast;
use crate::forecast::alerts::{DeadlineStatus, SentAlerts};
use crate::graph::Analysis;
use crate::history::{History, Instant};
use crate::model::{Length, Result, add_days};
use crate::net::airflow::Airflow;
use crate::net::slack::Slack;
use crate::net::webhook::send_heartbeat;
use crate::report::alerts::{Addresses, Message, Severity, heading, message};
use crate::settings::Project;
use crate::timing::{Timing, timestamp};
pub use channels::Channels;
use state::{State, StateFile};
pub use state::{default_state_file, mute};

/// What a scan needs of the process that it runs in.
pub trait World {
    fn secret(&self, variable: &str) -> Option<String>;
    fn slack_bot(&self, channel: Option<String>) -> Option<Slack>;
    fn clock(&self) -> Timestamp;
    fn show(&self, message: &Message) -> Result<()>;
    /// The project as it is now, with its history as it stood at `now`, and Airflow where that is watched live.
    fn read_night(&self, now: Instant) -> Result<(Analysis, History, Option<Airflow>)>;
}

pub struct Scan<'a> {
    pub world: &'a dyn World,
    pub now: Instant,
    pub state_file: &'a Path,
    pub is_dry_run: bool,
    /// The time until the next scan.
    pub interval: Length,
}

impl Scan<'_> {
    /// Alerts are stored before they are sent, and struck off after, so that a crash loses none.
    pub fn run(&self, project: &Project) -> Result<()> {
        let channels = Channels::of(project, self.is_dry_run, self.world);
        let (file, mut state) = StateFile::open(self.state_file, self.is_dry_run)?;
        state.mutes.retain(|_, until| self.now < *until);
        let looked = self.look(&channels, &mut state, &file);
        let blindness = match &looked {
            Ok(seen) => seen.silence.clone(),
            Err(error) => Some(format!("The night cannot be read: {error}.")),
        };
        if blindness.is_some() != state.is_blind {
            state.is_blind = blindness.is_some();
            let name = &project.settings.name;
            let key = format!("{name}/blind");
            let news = |news: &str| format!("{name}: {news}");
            let subject =
                if looked.is_err() { "the night cannot be watched" } else { "the run history has stopped updating" };
            let message = match blindness {
                Some(reason) => Message::triggering(key, Severity::Critical, news(subject), reason),
                None => Message::resolving(key, news("the run history is updating again"), String::new()),
            };
            channels.queue(&message, |_| true, &mut state);
        }
        file.save(&state)?;
        let delivered = channels.deliver(&mut state, &file, self.world);
        let seen = channels.all_usable().and(delivered).and(looked)?;
        if self.is_dry_run { Ok(()) } else { self.show_signs_of_life(project, &channels, seen.airflow.as_ref()) }
    }

    /// Shows that `watch` is alive. Only a scan that has seen the night and delivered its alerts does so, so that
    /// others speak up where it cannot.
    fn show_signs_of_life(&self, project: &Project, channels: &Channels, airflow: Option<&Airflow>) -> Result<()> {
        if let Some(airflow) = airflow.filter(|_| channels.has_one_for_everything()) {
            let until = self.world.clock().as_second() + 3 * self.interval.0.max(60);
            // With a login that may only read, the DAGs go on telling of late tasks themselves, which does no harm.
            _ = airflow.set_variable(&format!("sqldag_{}_watched_until", project.settings.name), &until.to_string());
        }
        self.world.secret("SQLDAG_HEARTBEAT_URL").map_or(Ok(()), |url| send_heartbeat(&url))
    }

    /// Queues the alerts of the nights under way.
    fn look(&self, channels: &Channels, state: &mut State, file: &StateFile) -> Result<Seen> {
        let (analysis, history, airflow) = self.world.read_night(self.now)?;
        let now = self.now;
        let analysis = &analysis;
        let history = &history;
        let timing = Timing::without_cycles(analysis, history)?;
        if let Some(live) = &history.live {
            pauses::queue_alerts(&analysis.project, live, now, channels, state);
        }
        let today = analysis.project.calendar.run_day(timestamp(now));
        let yesterday = add_days(today, -1);
        state.nights.retain(|day, _| *day >= yesterday);
        let reaches_today = timing
            .deadlines(&timing.usual_night(yesterday))
            .iter()
            .any(|(_, deadline)| *deadline > timing.origin(today) - 3600);
        // On the day of a first deployment, there was no run yesterday that could have missed anything.
        let ran_before_today = history.runs.values().any(|runs| runs.first().is_some_and(|run| run.day < today));
        let reaches_today = reaches_today && ran_before_today;
        let is_under_way = |day: &Date| {
            *day == today
                || reaches_today
                || state.nights.get(day).is_some_and(|night| night.sent.values().any(SentAlerts::is_open))
        };
        let mut silence = None;
        for day in [yesterday, today].into_iter().filter(is_under_way).collect::<Vec<_>>() {
            let forecast = Forecast::new(&timing, history, day, now);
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
            let address = airflow.as_ref().map(Airflow::address);
            let is_in_project = self.state_file == default_state_file(&analysis.project.snapshot.root);
            let addresses =
                Addresses { airflow: address.as_deref(), state_file: (!is_in_project).then_some(self.state_file) };
            queue_alerts(&forecast, addresses, silence.is_some(), channels, state);
            if let Some(airflow) = airflow.as_ref().filter(|_| !self.is_dry_run) {
                reschedule::restart_stalled(analysis, &forecast, airflow, channels, state, file)?;
            }
        }
        if silence.is_none() {
            hours::queue_alerts(&timing, history.live.as_ref(), now, channels, state);
        }
        state.last_row = history.last_row();
        Ok(Seen { silence, airflow })
    }
}

struct Seen {
    /// Why the history seems to have stopped, if it does.
    silence: Option<String>,
    airflow: Option<Airflow>,
}

/// Queues what each channel has yet to hear of one night's deadlines.
fn queue_alerts(
    forecast: &Forecast<'_>,
    addresses: Addresses<'_>,
    is_stale: bool,
    channels: &Channels,
    state: &mut State,
) {
    let graph = forecast.timing.graph;
    let tonight = &forecast.tonight;
    let statuses = forecast.statuses();
    let is_muted = |status: &DeadlineStatus<'_>| {
        [status.outlook.task].iter().chain(&status.cause()).any(|node| state.is_muted(graph.name(*node), tonight.now))
    };
    let muted: Vec<bool> = statuses.iter().map(is_muted).collect();
    let heading = heading(forecast.timing.project, tonight.usual.day);
    for (name, channel) in channels.listeners() {
        let night = state.nights.entry(tonight.usual.day).or_default();
        let is_undelivered = |(to, message): &(String, Message)| to == name && message.subject.starts_with(&heading);
        // After an outage a channel hears what is true now, and not what it missed.
        if let Some(delivered) = night.delivered.remove(name).filter(|_| state.outbox.iter().any(is_undelivered)) {
            state.outbox.retain(|queued| !is_undelivered(queued));
            night.sent.insert(name.to_owned(), delivered);
        }
        let sent = night.sent.entry(name.to_owned()).or_default();
        let before = sent.clone();
        let mut watched = Vec::new();
        for (status, is_muted) in statuses.iter().zip(&muted) {
            let task = status.outlook.task;
            let cares = [task].iter().chain(&status.cause()).any(|node| channel.hears(graph.owner(*node)));
            // What has been told is always closed, so that no pager is left with it.
            let is_known = sent.knows(graph.name(task));
            let is_closing = is_known && tonight.progress[task].end().is_some();
            if is_closing || !is_muted && (cares || is_known) {
                watched.push(status);
            }
        }
        for alert in forecast.alerts(watched.into_iter(), sent) {
            night.delivered.insert(name.to_owned(), before.clone());
            let mut message = message(&alert, forecast, addresses);
            if is_stale && !alert.is_recovery {
                message.text += "\nCaution: the history has stopped updating, so tasks may look later than they are.";
            }
            state.outbox.push((name.to_owned(), message));
        }
    }
}
