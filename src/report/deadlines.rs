//! A run day's latest starts, expected finishes and critical paths.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;

use super::{chain, header, hours, markup, table};
use crate::graph::Node;
use crate::history::Instant;
use crate::model::{Length, count, join};
use crate::timing::{Latest, Night, Timing};

pub struct Deadlines<'a> {
    timing: &'a Timing<'a>,
    night: Night,
    targets: Vec<(Node, Instant)>,
    latest: Vec<Option<Latest>>,
    tasks: Vec<Node>,
}

#[derive(Serialize, JsonSchema)]
pub struct DeadlinesJson {
    date: String,
    tasks: Vec<TaskTimesJson>,
    /// The critical path of each task with a deadline.
    #[serde(serialize_with = "super::as_map")]
    #[schemars(with = "BTreeMap<String, Vec<String>>")]
    critical_paths: Vec<(&'static str, Vec<String>)>,
    /// The tasks with no run in three months.
    left_out: Vec<&'static str>,
    /// The hourly tasks with a deadline. Under `tasks` each has the times of the day's last hour.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    hourly: Vec<hours::PunctualityJson>,
}

#[derive(Serialize, JsonSchema)]
struct TaskTimesJson {
    id: String,
    duration_s: i64,
    /// These are null for a task that leads to no deadline.
    latest_start: Option<String>,
    latest_finish: Option<String>,
    expected_finish: String,
    slack_s: Option<i64>,
    /// The task whose deadline sets the latest times.
    driven_by: Option<String>,
    suggested_deadline: Option<String>,
    /// The task has no history.
    guess: bool,
}

impl<'a> Deadlines<'a> {
    /// Prepares the table. With `only`, it has just those targets and what leads to them.
    pub fn new(timing: &'a Timing<'a>, night: Night, only: Option<Vec<(Node, Instant)>>) -> Self {
        let shows_all = only.is_none();
        let mut targets = only.unwrap_or_else(|| timing.deadlines(&night));
        targets.sort_by_key(|(task, deadline)| (*deadline, *task));
        let latest = timing.work_back(&night, &targets);
        let tasks = (0..timing.graph.tasks.len())
            .filter(|task| night.due[*task] && (shows_all || latest[*task].is_some()))
            .collect();
        Self { timing, night, targets, latest, tasks }
    }

    fn left_out(&self) -> Vec<&'static str> {
        (0..self.timing.graph.tasks.len())
            .filter(|task| self.timing.usual[*task].idle)
            .map(|task| self.timing.graph.name(task))
            .collect()
    }

    fn task_json(&self, task: Node) -> TaskTimesJson {
        let timing = self.timing;
        let latest = self.latest[task];
        let duration = self.night.duration[task];
        let time = |instant: Instant| timing.rfc3339(instant);
        TaskTimesJson {
            id: timing.graph.name(task).into(),
            duration_s: duration,
            latest_start: latest.map(|latest| time(latest.finish - duration)),
            latest_finish: latest.map(|latest| time(latest.finish)),
            expected_finish: time(self.night.finish[task]),
            slack_s: latest.map(|latest| latest.finish - self.night.finish[task]),
            driven_by: latest.map(|latest| timing.graph.name(latest.driven_by).into()),
            suggested_deadline: timing.suggested_deadline(task, self.night.day).map(time),
            guess: timing.usual[task].guess,
        }
    }

    pub fn to_json(&self) -> DeadlinesJson {
        let graph = self.timing.graph;
        let critical_paths = self
            .targets
            .iter()
            .map(|(task, _)| (graph.name(*task), graph.names(&self.night.critical_path(*task))))
            .collect();
        let tasks = self.tasks.iter().map(|task| self.task_json(*task)).collect();
        DeadlinesJson {
            date: self.night.day.to_string(),
            tasks,
            critical_paths,
            left_out: self.left_out(),
            hourly: hours::punctuality_json(self.timing, &self.tasks),
        }
    }

    pub fn csv(&self) -> String {
        let mut writer = csv::Writer::from_writer(Vec::new());
        for task in self.tasks.iter().map(|task| self.task_json(*task)) {
            let row = TaskTimesJson {
                id: markup::csv_cell(&task.id),
                driven_by: task.driven_by.as_deref().map(markup::csv_cell),
                ..task
            };
            writer.serialize(row).expect("memory takes any row");
        }
        String::from_utf8_lossy(&writer.into_inner().unwrap_or_default()).into_owned()
    }

    fn clock(&self, instant: Instant) -> String {
        self.timing.clock(self.night.day, instant).to_string()
    }

    /// One line for each deadline.
    pub fn summary(&self) -> String {
        let row = |&(task, deadline): &(Node, Instant)| {
            let finish = self.night.finish[task];
            let path = self.night.critical_path(task);
            let is_guess = path.iter().any(|node| !self.night.arrives[*node] && self.timing.usual[*node].guess);
            let slack =
                format!("{}{}", Length::between(finish, deadline), if finish > deadline { " (late)" } else { "" });
            let expected = format!("{}{}", self.clock(finish), if is_guess { " (a guess)" } else { "" });
            vec![
                self.timing.graph.name(task).to_owned(),
                self.clock(deadline),
                expected,
                slack,
                self.clock(deadline - self.night.duration[task]),
            ]
        };
        table(
            &std::iter::once(header(&["task", "deadline", "expected", "slack", "latest start"]))
                .chain(self.targets.iter().map(row))
                .collect::<Vec<_>>(),
        )
    }

    pub fn human(&self) -> String {
        let timing = self.timing;
        let graph = self.timing.graph;
        let day = self.night.day;
        let mut tasks = self.tasks.clone();
        tasks.sort_by_key(|task| {
            (
                self.latest[*task].map_or(Instant::MAX, |latest| latest.finish - self.night.duration[*task]),
                self.night.finish[*task],
            )
        });
        let row = |task: &Node| {
            let latest = self.latest[*task];
            let duration = self.night.duration[*task];
            let finish = self.night.finish[*task];
            let cells = [
                Some(graph.name(*task).to_owned()),
                Some(format!("{}{}", Length(duration), if timing.usual[*task].guess { " (guess)" } else { "" })),
                latest.map(|latest| self.clock(latest.finish - duration)),
                latest.map(|latest| self.clock(latest.finish)),
                Some(self.clock(finish)),
                latest.map(|latest| Length::between(finish, latest.finish).to_string()),
                timing.suggested_deadline(*task, day).map(|time| self.clock(time)),
                latest.map(|latest| graph.name(latest.driven_by).to_owned()),
            ];
            cells.map(|cell| cell.unwrap_or("-".into())).to_vec()
        };
        let titles =
            header(&["task", "takes", "latest start", "latest finish", "expected", "slack", "suggested", "driven by"]);
        let mut text = format!("{} ({})\n\n", day.strftime("%A %F"), timing.project.calendar.zone_name());
        text += &table(&std::iter::once(titles).chain(tasks.iter().map(row)).collect::<Vec<_>>());
        for &(task, deadline) in &self.targets {
            let path = chain(&graph.names(&self.night.critical_path(task)));
            text += &format!(
                "\n{}, due {}, expected {}\n  {path}\n",
                graph.name(task),
                self.clock(deadline),
                self.clock(self.night.finish[task])
            );
        }
        text += &hours::punctuality(timing, &self.tasks);
        let guesses = tasks.iter().filter(|task| timing.usual[**task].guess).count();
        let left_out = self.left_out();
        let notes = [
            self.targets
                .is_empty()
                .then(|| "No task that is due has a `deadline`; `--for TASK` works back from any task.".to_owned()),
            (guesses > 0).then(|| {
                format!(
                    "{} with no history: guessed at {} each (`timing.default_duration`).",
                    count(guesses, "task"),
                    timing.project.settings.timing.default_duration
                )
            }),
            (!left_out.is_empty()).then(|| format!("Left out, with no run in three months: {}.", join(left_out, ", "))),
        ];
        text + &notes.iter().flatten().map(|note| format!("\n{note}\n")).collect::<String>()
    }
}
