//! Joins the graph with its history, to tell how long things take, when they must start, and what makes the night long.
//!
//! `Timing` has each node's past runs and its usual duration. `night` works one day forward from those to expected
//! finishes, and back from the deadlines to latest starts. `bottlenecks` and `audit` ask their questions of that night.

pub mod audit;
pub mod bottlenecks;
pub mod hours;
mod night;

pub mod statistics;

use jiff::civil::Date;
use rayon::prelude::*;

use crate::graph::{Analysis, Direction, Graph, Node, Task};
use crate::history::{History, Instant, Run, State};
use crate::model::{Cadence, ClockTime, Error, HashMap, Name, Result, add_days};
use crate::settings::Project;
use hours::Hours;
pub use night::{Latest, Night};
use statistics::{median, quantile};

/// Finishes are judged over this many days before the newest row, and idle jobs are left out after as many.
const LOOK_BACK_DAYS: i32 = 92;

/// A run that starts this long after its day's tells nothing of when nights end.
const BACKFILL_SECONDS: i64 = 48 * 3600;

pub const ORDINARY_DAY: &str = "an ordinary day";

pub struct Timing<'a> {
    pub graph: &'a Graph,
    pub project: &'a Project,
    /// For each node.
    pub usual: Vec<Usual>,
    /// For each node, its finished run days in order.
    pub past: Vec<Vec<PastRun>>,
    /// For each node, the position in `past` at which the look-back starts.
    first_recent: Vec<usize>,
    /// For each node, the `day_number` of the first of its `past`.
    first_day_numbers: Vec<i64>,
    /// For each node, those that it waits for in the same run.
    inputs: Vec<Vec<Node>>,
    /// For each node, the run days on which it still stands failed.
    failed_days: Vec<Vec<Date>>,
    pub newest_day: Option<Date>,
    /// Names in the history that are no task or source.
    pub unmatched: Vec<Name>,
    /// For each node, what the history calls it.
    names: Vec<Option<Name>>,
    /// For each node that is known hour by hour.
    pub hours: Vec<Option<Hours>>,
}

/// How a node usually runs. Lengths are in seconds.
#[derive(Clone, Copy, Default)]
pub struct Usual {
    pub duration: i64,
    /// The time from the moment at which it could start until it does.
    pub wait: i64,
    /// How long after the run's start the data of a source or an hourly job is there.
    pub arrival: Option<i64>,
    /// The node has no history, so `duration` is the default.
    pub guess: bool,
    /// The node is a job of the edge list that no longer runs.
    pub idle: bool,
    /// How many of its last attempts failed at its timeout.
    pub timed_out: usize,
}

/// A run day that ended in success.
#[derive(Clone, Copy)]
pub struct PastRun {
    pub day: Date,
    /// When that day's run of the whole project began.
    pub origin: Instant,
    /// The start of the first attempt.
    pub start: Instant,
    pub end: Instant,
    /// The duration of the attempt that succeeded.
    pub duration: i64,
}

impl PastRun {
    pub fn finish(&self) -> i64 {
        self.end - self.origin
    }
}

impl<'a> Timing<'a> {
    /// Works as `new` does, but refuses a cycle, for answers that need an order among the tasks.
    pub fn without_cycles(Analysis { graph, project, .. }: &'a Analysis, history: &History) -> Result<Self> {
        let Some(edge) = graph.cycles.first().map(|cycle| &graph.edges[cycle[0]]) else {
            return Ok(Self::new(graph, project, history));
        };
        let error = Error::new(format!("{} is in a cycle, so its times cannot be worked out", graph.name(edge.to)));
        Err(error.help("`sqldag check` shows the cycle").at(graph.place_of_link(edge, edge.main_link(), project)))
    }

    pub fn new(graph: &'a Graph, project: &'a Project, history: &History) -> Self {
        let mut runs: Vec<&[Run]> = vec![&[]; graph.node_count()];
        let mut unmatched = Vec::new();
        let mut known_as = vec![None; graph.node_count()];
        let mut names: Vec<_> = history.runs.keys().map(|name| (graph.task_node(name), name)).collect();
        // A node's own name goes last, to win over its path or its table.
        names.sort_unstable();
        for (task, name) in names {
            let by_other_name = || graph.tasks_named(name, project).first().copied();
            match task.or_else(|| graph.source_node(project.table(name))).or_else(by_other_name) {
                Some(node) => {
                    runs[node] = &history.runs[name];
                    known_as[node] = Some(*name);
                }
                None => unmatched.push(*name),
            }
        }
        let by_hour = |known: &mut HashMap<_, _>, (node, runs): (Node, &&[Run])| {
            let has_hours = || graph.cadence(node).is_hourly() && runs.iter().any(|run| run.hour.is_some());
            graph
                .tasks
                .get(node)
                .map_or_else(has_hours, |task| task.runs_hourly())
                .then(|| Hours::of(runs, graph.due(node), &project.calendar, known))
        };
        let same_run_inputs =
            |node| graph.edges_into(node).filter(|edge| edge.is_same_run()).map(|edge| edge.from).collect();
        let mut timing = Self {
            hours: runs.par_iter().enumerate().map_init(HashMap::default, by_hour).collect(),
            graph,
            project,
            usual: Vec::new(),
            past: Vec::new(),
            first_recent: Vec::new(),
            first_day_numbers: Vec::new(),
            inputs: (0..graph.node_count()).into_par_iter().map(same_run_inputs).collect(),
            failed_days: Vec::new(),
            newest_day: history.newest_day(),
            unmatched,
            names: known_as,
        };
        let nodes = || (0..graph.node_count()).into_par_iter();
        timing.failed_days = nodes().map(|node| failed_days(timing.runs(history, node))).collect();
        timing.past = nodes()
            .map_init(HashMap::default, |origins, node| timing.past_runs(node, timing.runs(history, node), origins))
            .collect();
        let first = timing.newest_day.map(|day| add_days(day, -LOOK_BACK_DAYS));
        timing.first_recent =
            timing.past.iter().map(|runs| runs.partition_point(|run| Some(run.day) < first)).collect();
        timing.first_day_numbers =
            timing.past.iter().map(|runs| runs.first().map_or(0, |run| day_number(run.day))).collect();
        timing.usual = runs.par_iter().enumerate().map(|(node, runs)| timing.summarise(node, runs)).collect();
        timing
    }

    /// Returns a node's runs. Of an hourly task it gives only those that decide its nights.
    pub fn runs<'h>(&'h self, history: &'h History, node: Node) -> &'h [Run] {
        let stored = || self.names[node].and_then(|name| history.runs.get(&name));
        self.hours[node].as_ref().map(|hours| &hours.nights).or_else(stored).map_or(&[], Vec::as_slice)
    }

    /// Returns whether a job runs every hour under another scheduler, so that only the end of each of its days is of
    /// use.
    pub fn is_hourly_elsewhere(&self, node: Node) -> bool {
        self.graph.cadence(node).is_hourly() && self.hours[node].is_none()
    }

    /// When a task may start at the earliest: with its run, which for an hourly task is the day's last.
    pub fn scheduled(&self, task: Node, day: Date) -> Instant {
        let calendar = &self.project.calendar;
        if self.hours[task].is_some() { calendar.slot(self.last_hour(task, day)).as_second() } else { self.origin(day) }
    }

    pub fn attempts<'h>(&'h self, history: &'h History, node: Node, day: Date) -> &'h [Run] {
        let runs = self.runs(history, node);
        let from = &runs[runs.partition_point(|run| run.day < day)..];
        &from[..from.iter().take_while(|run| run.day == day).count()]
    }

    /// The run days on which a node ran in its own time, and not in a backfill. They are in order, with repeats.
    pub fn days_on_schedule<'h>(&'h self, history: &'h History, node: Node) -> impl Iterator<Item = Date> + 'h {
        // Nearly every run starts within its day in UTC, which spares the slow look at the time zone.
        let is_early = |run: &&Run| {
            run.start - day_number(run.day) * 86_400 < BACKFILL_SECONDS / 2
                || run.start - self.origin(run.day) < BACKFILL_SECONDS
        };
        self.runs(history, node).iter().filter(is_early).map(|run| run.day)
    }

    pub fn has_history(&self) -> bool {
        self.past.iter().any(|runs| !runs.is_empty())
    }

    pub fn instant(&self, day: Date, time: ClockTime) -> Instant {
        self.project.calendar.instant(day, time).as_second()
    }

    pub fn origin(&self, day: Date) -> Instant {
        self.instant(day, self.project.calendar.start)
    }

    pub fn clock(&self, day: Date, instant: Instant) -> ClockTime {
        self.project.calendar.clock(day, timestamp(instant))
    }

    pub fn rfc3339(&self, instant: Instant) -> String {
        self.project.calendar.rfc3339(timestamp(instant))
    }

    fn past_runs(&self, node: Node, runs: &[Run], origins: &mut HashMap<Date, Instant>) -> Vec<PastRun> {
        let is_hourly = self.is_hourly_elsewhere(node);
        let one_day = |attempts: &[Run]| {
            let mut successes = attempts.iter().filter(|run| run.state == State::Success);
            // An hourly job's last run of a day is what the next day's tasks wait for. Of others, a later success is a
            // rerun.
            let (run, day) = if is_hourly {
                (successes.next_back()?, add_days(attempts[0].day, 1))
            } else {
                (successes.next()?, attempts[0].day)
            };
            let origin = *origins.entry(day).or_insert_with(|| self.origin(day));
            Some(PastRun {
                day,
                origin,
                start: if is_hourly { run.start } else { attempts[0].start },
                end: run.end?,
                duration: run.end? - run.start,
            })
        };
        let days = runs.chunk_by(|a, b| a.day == b.day).filter_map(one_day);
        let mut past = Vec::with_capacity(if is_hourly { 0 } else { runs.len() });
        past.extend(days.filter(|run| run.start - run.origin < BACKFILL_SECONDS));
        past
    }

    fn summarise(&self, node: Node, runs: &[Run]) -> Usual {
        let window = match self.graph.due(node) {
            due if due.is_hourly() => 24,
            due if due.skips_days() => 3,
            _ => 7,
        };
        let successes = runs.iter().rev().filter(|run| run.state == State::Success);
        let duration = median(successes.filter_map(|run| Some(run.end? - run.start)).take(window));
        let recent = self.past[node].iter().rev().take(window.min(7));
        let task = self.graph.tasks.get(node);
        let timeout = task.and_then(|task| task.settings().timeout);
        let hit_timeout = |run: &&Run| {
            run.state == State::Failed
                && run.end.zip(timeout).is_some_and(|(end, timeout)| (end - run.start - timeout.0).abs() <= 60)
        };
        let stopped = |newest: Date| runs.last().is_none_or(|run| run.day < add_days(newest, -LOOK_BACK_DAYS));
        Usual {
            duration: duration.unwrap_or(self.project.settings.timing.default_duration.0),
            wait: task
                .and_then(|_| {
                    median(recent.clone().filter_map(|run| Some((run.start - self.could_start(node, run)?).max(0))))
                })
                .unwrap_or(0),
            arrival: median(recent.map(PastRun::finish)).filter(|_| task.is_none() || self.is_hourly_elsewhere(node)),
            guess: duration.is_none(),
            timed_out: runs.iter().rev().take(window).filter(hit_timeout).count(),
            idle: task.is_some_and(|task| task.is_only_listed() && task.settings().command.is_none())
                && self.newest_day.is_some_and(stopped),
        }
    }

    pub fn past_run(&self, node: Node, day: Date) -> Option<&PastRun> {
        let runs = &self.past[node];
        // Most nodes run every day, so the days since the first say where to look. This is asked millions of times.
        let guess = runs.get((day_number(day) - self.first_day_numbers[node]) as usize).filter(|run| run.day == day);
        guess.or_else(|| runs.binary_search_by_key(&day, |run| run.day).ok().map(|index| &runs[index]))
    }

    /// Returns whether any node still stands failed on one of those days.
    pub fn has_failure_within(&self, days: std::ops::Range<Date>) -> bool {
        self.failed_days.iter().flatten().any(|day| days.contains(day))
    }

    /// For a task that never succeeded on a day, returns the task or source whose failure is to blame. That may be the
    /// task itself.
    pub fn stopped_by(&self, task: Node, day: Date) -> Option<Node> {
        let above = self
            .graph
            .search([task], Direction::Up, |edge| edge.is_same_run() && self.past_run(edge.from, day).is_none());
        above.found.into_iter().find(|node| self.failed_days[*node].contains(&day))
    }

    /// The past runs within the look-back.
    pub fn recent(&self, node: Node) -> &[PastRun] {
        &self.past[node][self.first_recent[node]..]
    }

    pub fn inputs(&self, task: Node) -> impl Iterator<Item = Node> + Clone {
        self.inputs[task].iter().copied()
    }

    /// When a task's inputs were all there on a past day. A source with no row counts from its `ready_by`.
    pub fn inputs_ready(&self, task: Node, run: &PastRun) -> Instant {
        let promised =
            |input: Node| Some(self.instant(run.day, self.graph.source(input)?.declared.as_ref()?.ready_by?));
        self.inputs(task)
            .filter_map(|input| self.past_run(input, run.day).map(|input| input.end).or_else(|| promised(input)))
            .fold(if self.hours[task].is_some() { self.scheduled(task, run.day) } else { run.origin }, i64::max)
    }

    /// Returns when a task could have started. It is `None` where the row of an input that usually has one is missing,
    /// which would pass for a long wait.
    pub fn could_start(&self, task: Node, run: &PastRun) -> Option<Instant> {
        let is_missing = |input: Node| {
            self.past_run(input, run.day).is_none()
                && !self.recent(input).is_empty()
                && self.project.calendar.has_run_on(self.graph.due(input), run.day)
        };
        let held_until =
            self.graph.tasks[task].settings().not_before.map_or(Instant::MIN, |time| self.instant(run.day, time));
        (!self.inputs(task).any(is_missing)).then(|| self.inputs_ready(task, run).max(held_until))
    }

    /// A quantile of a node's past finishes, on the wall clock of `day`.
    pub fn finish_quantile(&self, node: Node, share: f64, day: Date) -> Option<Instant> {
        let midnight_to =
            |day: Date, instant: Instant| i64::from(self.clock(day, instant).0) * 60 + instant.rem_euclid(60);
        let seconds = quantile(self.recent(node).iter().map(|run| midnight_to(run.day, run.end)), share)?;
        Some(self.instant(day, ClockTime(seconds.div_euclid(60) as i32)) + seconds.rem_euclid(60))
    }

    /// The 85th percentile of past finishes plus the margin, up to a whole minute.
    pub fn suggested_deadline(&self, node: Node, day: Date) -> Option<Instant> {
        Some((self.finish_quantile(node, 0.85, day)? + self.project.settings.timing.margin.0 + 59).div_euclid(60) * 60)
    }

    /// The kinds of day that differ in which tasks are due, each with the first such day after the history.
    pub fn kinds_of_day(&self) -> Vec<(&'static str, Date)> {
        let mut kinds = self.kinds_by_cadence();
        let calendar = &self.project.calendar;
        let first = kinds.iter().map(|(_, day)| *day).min().unwrap_or_default();
        for due in self.graph.tasks.iter().map(Task::due) {
            if kinds.iter().all(|(_, day)| !calendar.has_run_on(due, *day)) {
                let kind = Name::from(format!("a day of `{}`", due.as_str()));
                kinds.push((kind.as_str(), calendar.next_due(due, first)));
            }
        }
        kinds
    }

    fn kinds_by_cadence(&self) -> Vec<(&'static str, Date)> {
        let calendar = &self.project.calendar;
        let first = self.newest_day.map_or(Date::constant(2026, 1, 1), |day| add_days(day, 1));
        let has = |cadence: Cadence| self.graph.tasks.iter().any(|task| task.due() == cadence.into());
        let kinds = [
            (ORDINARY_DAY, false, false),
            ("a weekly day", true, false),
            ("a monthly day", false, true),
            ("a day that is both weekly and monthly", true, true),
        ];
        let kinds = kinds
            .into_iter()
            .filter(|(_, weekly, monthly)| (!weekly || has(Cadence::Weekly)) && (!monthly || has(Cadence::Monthly)));
        let find = |(name, weekly, monthly)| {
            let is_such = |day: &Date| {
                [Cadence::Weekly, Cadence::Monthly].map(|it| calendar.is_due(it.into(), *day)) == [weekly, monthly]
            };
            Some((name, (0..1000).map(|days| add_days(first, days)).find(is_such)?))
        };
        kinds.filter_map(find).collect()
    }
}

/// The days since 1970.
fn day_number(day: Date) -> i64 {
    day.duration_since(Date::constant(1970, 1, 1)).as_secs() / 86_400
}

fn failed_days(runs: &[Run]) -> Vec<Date> {
    let days = runs.chunk_by(|a, b| a.day == b.day);
    days.filter(|attempts| attempts.iter().all(|run| run.state == State::Failed))
        .map(|attempts| attempts[0].day)
        .collect()
}

pub fn timestamp(instant: Instant) -> jiff::Timestamp {
    jiff::Timestamp::from_second(instant).unwrap_or(jiff::Timestamp::MAX)
}
