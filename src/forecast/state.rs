//! A night as it stands at one moment.

use jiff::civil::Date;

use crate::graph::{Link, Node, Task};
use crate::history::{History, Instant, Run, State};
use crate::model::{Name, add_days};
use crate::timing::statistics::median;
use crate::timing::{Night, PastRun, Timing};

/// An hourly job's run that ends this close to the usual time of the day's last one is that one.
const HALF_AN_HOUR: i64 = 1800;
const MAX_DAYS_BACK: u32 = 92;

pub struct NightState {
    pub usual: Night,
    pub origin: Instant,
    pub now: Instant,
    pub progress: Vec<Progress>,
    /// For each task that has not started: what outside tonight's run keeps it from doing so.
    pub holds: Vec<Option<Hold>>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Hold {
    /// A run of an earlier day, which the task waits for, stands failed.
    FailedRun(Node, Date),
    Paused,
    /// The scheduler has given the task up, since something before it failed. This holds the task's own helper, if that
    /// is what failed.
    Stranded(Option<Name>),
}

/// How far a node has got tonight. `first` is the start of its first attempt.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Progress {
    NotDue,
    Waiting,
    Running {
        first: Instant,
        start: Instant,
    },
    Failed {
        first: Instant,
        since: Instant,
        attempts: u32,
    },
    Done {
        first: Instant,
        start: Instant,
        end: Instant,
    },
    /// The history has no row for the node, and nothing shows that it holds anything up.
    Assumed {
        end: Instant,
    },
}

impl Progress {
    fn of(attempts: &[Run], now: Instant) -> Self {
        let attempts = &attempts[..attempts.partition_point(|run| run.start <= now)];
        let (Some(first), Some(last)) = (attempts.first().map(|run| run.start), attempts.last()) else {
            return Self::Waiting;
        };
        let ended = |run: &Run| run.end.filter(|end| *end <= now);
        match (
            attempts.iter().filter(|run| run.state == State::Success).find_map(|run| Some((run.start, ended(run)?))),
            ended(last),
        ) {
            (Some((start, end)), _) => Self::Done { first, start, end },
            (None, Some(since)) => Self::Failed { first, since, attempts: attempts.len() as u32 },
            (None, None) => Self::Running { first, start: last.start },
        }
    }

    /// Does what `of` does for a day with one successful attempt, without searching for the day's attempts.
    fn of_one_success(&PastRun { start, end, .. }: &PastRun, now: Instant) -> Self {
        if end <= now {
            Self::Done { first: start, start, end }
        } else if start <= now {
            Self::Running { first: start, start }
        } else {
            Self::Waiting
        }
    }

    pub fn first_start(self) -> Option<Instant> {
        match self {
            Self::Running { first, .. } | Self::Failed { first, .. } | Self::Done { first, .. } => Some(first),
            _ => None,
        }
    }

    pub fn end(self) -> Option<Instant> {
        match self {
            Self::Done { end, .. } | Self::Assumed { end } => Some(end),
            _ => None,
        }
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::NotDue | Self::Waiting => "waiting",
            Self::Running { .. } => "running",
            Self::Failed { .. } => "failed",
            Self::Done { .. } | Self::Assumed { .. } => "success",
        }
    }
}

impl NightState {
    /// For each task that cannot end unless someone acts: the task that has failed for good, or the first paused one.
    pub fn stoppers(&self, timing: &Timing<'_>) -> Vec<Option<Node>> {
        let mut stoppers = vec![None; self.progress.len()];
        let mut first_paused = None;
        for &task in timing.graph.order.iter().filter(|task| !self.usual.arrives[**task]) {
            let has_given_up = match self.progress[task] {
                Progress::Failed { attempts, .. } => needs_a_person(&timing.graph.tasks[task], attempts),
                Progress::Waiting => false,
                _ => continue,
            };
            let above = timing.inputs(task).find_map(|input| stoppers[input]);
            stoppers[task] = match self.holds[task] {
                _ if has_given_up => Some(task),
                Some(Hold::FailedRun(failed, _)) => Some(failed),
                Some(Hold::Stranded(_)) => above.or(Some(task)),
                Some(Hold::Paused) => above.or_else(|| Some(*first_paused.get_or_insert(task))),
                None => above,
            };
        }
        stoppers
    }

    /// What outside tonight's run makes a node the cause.
    pub fn hold_of(&self, node: Node) -> Option<Hold> {
        let mut holds = self.holds.iter().flatten().copied();
        holds
            .find(|hold| matches!(hold, Hold::FailedRun(failed, _) if *failed == node))
            .or(self.holds[node].filter(|hold| !matches!(hold, Hold::FailedRun(..))))
    }

    pub fn at(timing: &Timing<'_>, history: &History, day: Date, now: Instant) -> Self {
        let graph = timing.graph;
        let usual = timing.usual_night(day);
        // Airflow would have told of such a source's arrival.
        let is_sensed = |node: Node| {
            history.live.is_some() && graph.source(node).is_some_and(|source| source.settings().sensor.is_some())
        };
        let recorded = |node: Node| {
            let attempts = |day: Date| timing.attempts(history, node, day);
            let progress = if timing.is_hourly_elsewhere(node) {
                let earlier = attempts(add_days(day, -1));
                let has_moved_on = Progress::of(attempts(day), now) != Progress::Waiting;
                let last = Progress::of(&earlier[earlier.len().saturating_sub(1)..], now);
                if has_moved_on || last.end() > Some(usual.earliest[node] - HALF_AN_HOUR) {
                    last
                } else {
                    Progress::Waiting
                }
            } else {
                match timing.past_run(node, day).filter(|run| run.end - run.duration == run.start) {
                    Some(only) => Progress::of_one_success(only, now),
                    None => Progress::of(attempts(day), now),
                }
            };
            match progress {
                _ if !usual.due[node] => Progress::NotDue,
                Progress::Waiting if usual.arrives[node] && timing.past[node].is_empty() && !is_sensed(node) => {
                    Progress::Assumed { end: usual.earliest[node] }
                }
                Progress::Running { .. } | Progress::Failed { .. } if usual.arrives[node] => Progress::Waiting,
                other => other,
            }
        };
        let mut progress: Vec<Progress> = (0..graph.node_count()).map(recorded).collect();
        for &task in graph.order.iter().rev() {
            let Some(end) = progress[task].first_start().or(progress[task].end()) else { continue };
            for input in timing.inputs(task).filter(|input| usual.arrives[*input] || timing.usual[*input].guess) {
                if progress[input] == Progress::Waiting && end >= usual.earliest[input].min(now) {
                    progress[input] = Progress::Assumed { end };
                }
            }
        }
        let follows_a_failure = timing.has_failure_within(add_days(day, -(MAX_DAYS_BACK as i32))..day);
        let hold = |node: Node| {
            let task = graph.tasks.get(node).filter(|task| {
                progress[node] == Progress::Waiting && !task.is_only_listed() && !task.cadence.is_hourly()
            })?;
            let awaited = graph
                .edges_into(node)
                .filter(|edge| follows_a_failure && edge.from < graph.tasks.len())
                .flat_map(|edge| {
                    let back = |link: &Link| {
                        link.days.nearest.max(1)..=link.days.farthest.unwrap_or(link.days.nearest).min(MAX_DAYS_BACK)
                    };
                    edge.links.iter().flat_map(back).map(|back| (edge.from, add_days(day, -(back as i32))))
                });
            let mut unfinished = awaited.filter(|(writer, earlier)| {
                timing.past_run(*writer, *earlier).is_none()
                    && Progress::of(timing.attempts(history, *writer, *earlier), now).end().is_none()
            });
            let failed = unfinished
                .find_map(|(writer, earlier)| Some(Hold::FailedRun(timing.stopped_by(writer, earlier)?, earlier)));
            let Some(live) = &history.live else { return failed };
            let id = Name::from(&task.id);
            let stranded = live.stranded.get(&(id, day)).map(|helper| Hold::Stranded(*helper));
            if live.paused.contains_key(&id) { Some(Hold::Paused) } else { failed.or(stranded) }
        };
        Self { holds: (0..graph.node_count()).map(hold).collect(), usual, origin: timing.origin(day), now, progress }
    }

    /// What a task is waiting on at this moment: the first node on the way to it that has not ended. It needs no history.
    pub fn first_unfinished(&self, timing: &Timing<'_>, task: Node) -> Node {
        let mut node = task;
        while self.progress[node] == Progress::Waiting && !self.usual.arrives[node] {
            match self.inputs(timing, node).find(|input| self.progress[*input].end().is_none()) {
                Some(input) => node = input,
                None => break,
            }
        }
        node
    }

    /// The inputs that are due tonight.
    pub fn inputs(&self, timing: &Timing<'_>, task: Node) -> impl Iterator<Item = Node> + Clone {
        timing.inputs(task).filter(|input| self.usual.due[*input])
    }

    /// The input that a task waits for last, given each node's finish.
    pub(super) fn gate(&self, timing: &Timing<'_>, task: Node, finishes: &[Instant]) -> Option<Node> {
        self.inputs(timing, task)
            .filter(|input| finishes[*input] > self.usual.earliest[task])
            .max_by_key(|input| finishes[*input])
    }

    /// When a task could have started, once all its inputs have ended.
    pub fn ready(&self, timing: &Timing<'_>, task: Node) -> Option<Instant> {
        self.inputs(timing, task)
            .try_fold(self.usual.earliest[task], |ready, input| Some(ready.max(self.progress[input].end()?)))
    }

    /// The median ratio of the finished tasks' times to their usual ones; 1 while too few have finished.
    pub fn pace(&self) -> f64 {
        let ratio = |(node, progress): (Node, &Progress)| match progress {
            Progress::Done { first, end, .. } if !self.usual.arrives[node] => {
                ((end - first) * 1000).checked_div(self.usual.duration[node])
            }
            _ => None,
        };
        let ratios: Vec<i64> = self.progress.iter().enumerate().filter_map(ratio).collect();
        if ratios.len() < 5 { 1.0 } else { median(ratios).unwrap_or(1000) as f64 / 1000.0 }
    }
}

/// Returns whether a task has used up its retries. Those of another scheduler's job are not known.
pub fn needs_a_person(task: &Task, attempts: u32) -> bool {
    task.settings().retries.or((!task.is_only_listed()).then_some(0)).is_some_and(|retries| attempts > retries)
}
