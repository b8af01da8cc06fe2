//! Alerts as plain text, which every channel can carry.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::markup::percent;
use crate::airflow::Dag;
use crate::forecast::alerts::{Alert, DeadlineStatus, Level};
use crate::forecast::{Cause, Forecast, Hold, Progress};
use crate::graph::{Graph, Node};
use crate::model::{Length, count};
use crate::settings::{Project, shell_word};
use jiff::civil::Date;

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Message {
    pub subject: String,
    pub text: String,
    /// The key is the same for all messages about one cause, from the first to the one that resolves it.
    #[serde(default)]
    pub key: String,
    #[serde(default)]
    pub severity: Severity,
    #[serde(default)]
    pub event: Event,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "AlertSeverity")]
pub enum Severity {
    Info,
    #[default]
    Warning,
    /// A deadline is missed, or somebody has to act.
    Critical,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Event {
    #[default]
    Trigger,
    Resolve,
}

impl Severity {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Info => "info",
            Self::Warning => "warning",
            Self::Critical => "critical",
        }
    }
}

impl Event {
    pub fn as_str(self) -> &'static str {
        if self == Self::Trigger { "trigger" } else { "resolve" }
    }
}

impl Message {
    pub fn triggering(key: String, severity: Severity, subject: String, text: String) -> Self {
        Self { subject, text, key, severity, event: Event::Trigger }
    }

    pub fn resolving(key: String, subject: String, text: String) -> Self {
        Self { subject, text, key, severity: Severity::Info, event: Event::Resolve }
    }

    pub fn whole(&self) -> String {
        format!("{}\n{}", self.subject, self.text).trim_end().to_owned()
    }
}

/// How the subject of each alert about a night starts.
pub fn heading(project: &Project, day: Date) -> String {
    format!("{}, run of {day}: ", project.settings.name)
}

/// Returns the key of the alerts about one cause. The DAGs give their own alerts about a task the same key.
pub fn key_of_cause(project: &Project, day: Date, cause: &str) -> String {
    format!("{}/{day}/{cause}", project.settings.name)
}

/// The command that repairs one run of a task, and all that it has stopped.
pub fn rerun_command(graph: &Graph, task: Node, date: &str, options: &str) -> String {
    format!("`sqldag rerun {} --date {date} --execute{options}`", shell_word(graph.name(task)))
}

/// What the commands in an alert need besides the project.
#[derive(Clone, Copy)]
pub struct Addresses<'a> {
    pub airflow: Option<&'a str>,
    /// The file of `watch --state`, unless it is the default one.
    pub state_file: Option<&'a std::path::Path>,
}

pub fn message(alert: &Alert<'_>, forecast: &Forecast<'_>, addresses: Addresses<'_>) -> Message {
    let graph = forecast.timing.graph;
    let project = forecast.timing.project;
    let missed = alert.statuses.iter().filter(|status| status.level == Some(Level::Missed)).count();
    let at_risk = alert.statuses.iter().filter(|status| status.level.is_some()).count() - missed;
    let news = match (missed, at_risk) {
        _ if alert.is_recovery && missed == 0 => "recovered".to_owned(),
        _ if alert.is_recovery => "finished late".to_owned(),
        (0, _) => format!("{} at risk", count(at_risk, "deadline")),
        (_, 0) => format!("{} missed", count(missed, "deadline")),
        _ => format!("{} missed and {at_risk} at risk", count(missed, "deadline")),
    };
    let cause = match &alert.cause {
        Some(cause) if alert.is_recovery => format!(", after the delay of {cause}"),
        Some(cause) => format!(" because of {cause}"),
        None => String::new(),
    };
    let node = alert.cause.as_deref().and_then(|cause| graph.node(cause));
    let is_too_early =
        !forecast.is_thin() && alert.statuses.iter().all(|status| matches!(status.outlook.cause, Cause::Deadline));
    let slow = || match forecast.pace {
        _ if forecast.is_thin() => "No single task is the cause.".to_owned(),
        _ if is_too_early => "No task is at fault: a usual night ends after the deadline too.".to_owned(),
        pace @ 1.1.. => format!("No single task is the cause; tonight's have taken {pace:.2} times their usual time."),
        _ => "No single task is the cause.".to_owned(),
    };
    let why = (!alert.is_recovery).then(|| node.map_or_else(slow, |node| state_of_cause(node, forecast)));
    let other_cause = |status: &DeadlineStatus<'_>| {
        let cause =
            status.cause().filter(|cause| !alert.is_recovery && status.stopped_by.is_none() && Some(*cause) != node);
        cause.map_or(String::new(), |cause| format!("; delayed by {}", graph.name(cause)))
    };
    let task = node
        .and_then(|node| graph.tasks.get(node))
        .or(alert.statuses.first().map(|status| &graph.tasks[status.outlook.task]));
    let in_airflow =
        addresses.airflow.zip(task).map(|(address, task)| format!("{address}/dags/{}", Dag::of(task).id(project)));
    let link = project.settings.watch.link.clone().or(in_airflow).filter(|_| !alert.is_recovery);
    let lines: Vec<String> = why
        .into_iter()
        .chain(alert.statuses.iter().map(|status| line(status, forecast) + &other_cause(status)))
        .chain((!alert.is_recovery).then(|| next_step(node, is_too_early, forecast, addresses)))
        .chain(link)
        .collect();
    let day = forecast.tonight.usual.day;
    let key = key_of_cause(project, day, alert.cause.as_deref().unwrap_or("night"));
    let subject = format!("{}{news}{cause}", heading(project, day));
    let text = lines.join("\n");
    if alert.is_recovery {
        return Message::resolving(key, subject, text);
    }
    let is_critical = missed > 0 || alert.statuses.iter().any(|status| status.stopped_by.is_some());
    Message::triggering(key, if is_critical { Severity::Critical } else { Severity::Warning }, subject, text)
}

fn next_step(cause: Option<Node>, is_too_early: bool, forecast: &Forecast<'_>, addresses: Addresses<'_>) -> String {
    let graph = forecast.timing.graph;
    let tonight = &forecast.tonight;
    let Some((node, name)) = cause.map(|node| (node, graph.name(node))) else {
        return if is_too_early {
            "Next: move the deadline, or see with `sqldag bottlenecks` what would shorten the night.".into()
        } else {
            "Next: look at the cluster's load, and tell the owners above. `sqldag forecast` shows every task.".into()
        };
    };
    let rerun = |day: Date| {
        let is_emergency = tonight.holds.contains(&Some(Hold::Paused)) && graph.tasks[node].in_core;
        let address = addresses.airflow.map_or(String::new(), |address| format!(" --airflow {}", shell_word(address)));
        let date = forecast.timing.project.calendar.label(forecast.timing.deciding_run(node, day));
        rerun_command(graph, node, &date, &(address + if is_emergency { " --core" } else { "" }))
    };
    let is_ours = graph.tasks.get(node).is_some_and(|task| !task.is_only_listed() && !task.is_foreign());
    match (tonight.hold_of(node), tonight.progress[node]) {
        (Some(Hold::FailedRun(..)), _) | (_, Progress::Failed { .. }) if !is_ours => {
            format!("Next: read the log of {name}, fix the cause, and run it again with the tasks below it.")
        }
        (Some(Hold::FailedRun(_, day)), _) => {
            format!("Next: read the log of {name} on {day}, fix the cause, and run {}", rerun(day))
        }
        (Some(Hold::Stranded(Some(helper))), _) => {
            format!("Next: read the log of {helper}, fix the cause, and run {}", rerun(tonight.usual.day))
        }
        (Some(Hold::Stranded(None)), _) => format!("Next: run {}", rerun(tonight.usual.day)),
        (_, Progress::Failed { .. }) => {
            format!("Next: read the log of {name}, fix the cause, and run {}", rerun(tonight.usual.day))
        }
        (_, Progress::Running { .. }) => format!("Next: see whether {name} is stuck or short of resources."),
        (_, Progress::Waiting) if tonight.usual.arrives[node] => {
            let owner = graph.owner(node).unwrap_or("its owner");
            let state = addresses.state_file.map(|file| format!(" --state {}", shell_word(&file.to_string_lossy())));
            let mute = format!("sqldag mute {} --until 2h{}", shell_word(name), state.unwrap_or_default());
            format!("Next: ask {owner} when {name} will come. To hear no more until then, run `{mute}`")
        }
        (_, Progress::Waiting) => format!("Next: see why the scheduler has not started {name}."),
        _ => "Next: tell the owners above. `sqldag forecast` shows every task.".into(),
    }
}

fn with_owner(node: Node, forecast: &Forecast<'_>) -> String {
    let graph = forecast.timing.graph;
    format!("{}{}", graph.name(node), graph.owner(node).map_or(String::new(), |owner| format!(" ({owner})")))
}

fn state_of_cause(node: Node, forecast: &Forecast<'_>) -> String {
    let tonight = &forecast.tonight;
    let usual = &forecast.tonight.usual;
    let clock = |instant| forecast.timing.clock(usual.day, instant);
    let usually = |words: String| if forecast.is_thin() { String::new() } else { format!(", and usually {words}") };
    let usually_at = |instant| usually(format!("does at {}", clock(instant)));
    let state = match tonight.progress[node] {
        _ if let Some(Hold::FailedRun(_, day)) = tonight.hold_of(node) => {
            format!("stands failed on {day}, and tonight waits for that run")
        }
        _ if let Some(Hold::Stranded(helper)) = tonight.hold_of(node) => match helper {
            Some(helper) => format!("will not start, as {helper} has failed"),
            None => "will not start, as Airflow still has it as upstream_failed".into(),
        },
        Progress::Running { start, .. } => {
            let takes = usually(format!("takes {}", Length(usual.duration[node])));
            format!("has been running for {}{takes}", Length::between(start, tonight.now))
        }
        Progress::Failed { since, attempts, .. } => format!("failed at {}, on attempt {attempts}", clock(since)),
        Progress::Done { end, .. } | Progress::Assumed { end } => {
            let verb = if usual.arrives[node] { "arrived" } else { "ended" };
            format!("{verb} at {}{}", clock(end), usually_at(usual.finish[node]))
        }
        _ if usual.arrives[node] => format!("has not arrived{}", usually_at(usual.finish[node])),
        _ => format!("has not started{}", usually_at(usual.start(node))),
    };
    format!("{} {state}.", with_owner(node, forecast))
}

fn line(status: &DeadlineStatus<'_>, forecast: &Forecast<'_>) -> String {
    let outlook = status.outlook;
    let clock = |instant| forecast.timing.clock(forecast.tonight.usual.day, instant);
    let state = match (forecast.tonight.progress[outlook.task].end(), status.level) {
        (Some(end), None) => format!("finished in time, at {}", clock(end)),
        (Some(end), Some(_)) => format!("finished {} late", Length::between(outlook.late_after, end)),
        (None, level) if let Some(failed) = status.stopped_by => {
            let missed = if level == Some(Level::Missed) { "missed, and " } else { "" };
            format!("{missed}cannot finish until {} is repaired", forecast.timing.graph.name(failed))
        }
        (None, Some(Level::Missed)) if forecast.is_thin() => "missed".to_owned(),
        (None, _) if forecast.is_thin() => "has not finished".to_owned(),
        (None, Some(Level::Missed)) => format!("missed, now expected at {}", clock(outlook.expected)),
        (None, _) => {
            format!("expected at {}, {} likely to be late", clock(outlook.expected), percent(outlook.chances.blend))
        }
    };
    let overdue = status.overdue.filter(|_| status.level == Some(Level::NotStarted));
    let overdue = overdue.map_or(String::new(), |(task, latest)| {
        format!("; {} had to start by {}", forecast.timing.graph.name(task), clock(latest))
    });
    format!("- {}, due {}: {state}{overdue}", with_owner(outlook.task, forecast), clock(outlook.late_after))
}
