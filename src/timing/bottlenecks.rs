//! Where a night runs serially, and what making a task faster or dropping an edge would really gain.

use std::collections::BTreeSet;
use std::ops::Range;

use jiff::civil::Date;
use rayon::prelude::*;

use super::{Night, ORDINARY_DAY, Timing};
use crate::graph::Node;
use crate::history::Instant;
use crate::model::{Error, HashMap, Result};

/// A lull shorter than this is not worth anyone's time.
const MIN_WINDOW_MINUTES: usize = 15;
/// Each candidate costs a pass over the graph, so only the longest are tried.
const MAX_CANDIDATES: usize = 300;

/// When each task ran, beside the model that gains are worked out on.
pub struct Layout {
    pub night: Night,
    pub runs: Vec<(Node, Range<Instant>)>,
}

pub struct Window {
    pub time: Range<Instant>,
    /// The longest chain among the tasks that run in the window.
    pub chain: Vec<Node>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Saving {
    Task(Node),
    Edge(Node, Node),
}

/// Seconds gained if a task took no time, or an edge were gone.
pub struct Gain {
    pub saving: Saving,
    pub night: i64,
    /// The task with a deadline that gains most.
    pub deadline: Option<(Node, i64)>,
}

impl Gain {
    pub fn most(&self) -> i64 {
        self.night.max(self.deadline.map_or(0, |(_, gain)| gain))
    }
}

impl Layout {
    /// How many tasks run in each minute, from the first start to the last end.
    pub fn profile(&self) -> Vec<(Instant, usize)> {
        let minutes = |run: &Range<Instant>| run.start.div_euclid(60)..(run.end + 59).div_euclid(60);
        let Some(first) = self.runs.iter().map(|(_, run)| minutes(run).start).min() else { return Vec::new() };
        let last = self.runs.iter().map(|(_, run)| minutes(run).end).max().unwrap_or(first);
        let mut changes = vec![0isize; (last - first) as usize + 1];
        // A task counts in the minutes whose start it spans, so that a hand-over is not two tasks at once.
        for (_, run) in &self.runs {
            changes[((run.start + 59).div_euclid(60) - first) as usize] += 1;
            changes[(minutes(run).end - first) as usize] -= 1;
        }
        let running = changes.iter().scan(0, |running, change| {
            *running += change;
            Some(*running as usize)
        });
        (first..last).map(|minute| minute * 60).zip(running).collect()
    }
}

/// The segments in which at most a quarter as many tasks run as at the peak, or only one.
pub fn low_windows(profile: &[(Instant, usize)]) -> Vec<Range<Instant>> {
    let low = (profile.iter().map(|(_, running)| *running).max().unwrap_or(0) / 4).max(1);
    let is_low = |minute: &(Instant, usize)| minute.1 <= low;
    let segments = profile.chunk_by(|a, b| is_low(a) == is_low(b));
    let lulls = segments.filter(|minutes| {
        is_low(&minutes[0]) && minutes.len() >= MIN_WINDOW_MINUTES && minutes.iter().any(|minute| minute.1 > 0)
    });
    lulls.map(|minutes| minutes[0].0..minutes[minutes.len() - 1].0 + 60).collect()
}

impl Timing<'_> {
    /// A night as it ran, or as it should go if the history does not reach it; by default the typical one.
    /// With it come the words that say which.
    pub fn layout(&self, day: Option<Date>) -> Result<(Layout, String)> {
        match (day, self.newest_day) {
            (None, _) => {
                Ok((self.usual_layout(self.kinds_of_day()[0].1), format!("as they typically run on {ORDINARY_DAY}")))
            }
            (Some(day), Some(newest)) if day <= newest => match self.past_layout(day) {
                layout if layout.runs.is_empty() => {
                    Err(Error::new(format!("the history has no finished run on {day}"))
                        .help(format!("its newest day is {newest}")))
                }
                layout => Ok((layout, format!("as they ran on {day}"))),
            },
            (Some(day), _) => Ok((self.usual_layout(day), format!("as expected on {day}"))),
        }
    }

    pub fn usual_layout(&self, day: Date) -> Layout {
        let night = self.usual_night(day);
        let runs = (0..self.graph.tasks.len())
            .filter(|task| night.due[*task])
            .map(|task| (task, night.start(task)..night.finish[task]))
            .collect();
        Layout { night, runs }
    }

    /// A night as the history has it. A task's retries count as part of its time.
    pub fn past_layout(&self, day: Date) -> Layout {
        let mut night = self.usual_night(day);
        let mut runs = Vec::new();
        for node in 0..self.graph.node_count() {
            let run = self.past_run(node, day);
            night.due[node] = run.is_some() || self.graph.source(node).is_some() && self.past[node].is_empty();
            let Some(run) = run else { continue };
            night.duration[node] = run.end - run.start;
            if night.arrives[node] {
                night.earliest[node] = run.end;
            } else {
                night.wait[node] = run.start - self.inputs_ready(node, run).max(night.earliest[node]);
            }
            if node < self.graph.tasks.len() {
                runs.push((node, run.start..run.end));
            }
        }
        self.work_forward(&mut night, None);
        Layout { night, runs }
    }

    pub fn window(&self, layout: &Layout, time: Range<Instant>) -> Window {
        let inside = layout.runs.iter().filter(|(_, run)| run.start < time.end && run.end > time.start);
        let seconds_within: HashMap<Node, i64> =
            inside.map(|(task, run)| (*task, run.end.min(time.end) - run.start.max(time.start))).collect();
        let mut longest: HashMap<Node, (i64, Option<Node>)> = HashMap::default();
        for task in self.graph.order.iter().filter(|task| seconds_within.contains_key(task)) {
            let before = self.inputs(*task).filter_map(|input| Some((longest.get(&input)?.0, input))).max();
            longest.insert(
                *task,
                (seconds_within[task] + before.map_or(0, |(length, _)| length), before.map(|(_, input)| input)),
            );
        }
        let last = longest.iter().max_by_key(|(task, (length, _))| (*length, **task)).map(|(task, _)| *task);
        let mut chain: Vec<Node> = std::iter::successors(last, |task| longest[task].1).collect();
        chain.reverse();
        Window { time, chain }
    }

    /// Returns the gains, the largest first. Only what lies on a critical path can gain anything, and no more than
    /// until the path moves.
    pub fn gains(&self, night: &Night) -> Vec<Gain> {
        let last = (0..self.graph.tasks.len()).filter(|task| night.due[*task]).max_by_key(|task| night.finish[*task]);
        let targets = self.deadlines(night).into_iter().map(|(task, _)| task).chain(last);
        let mut critical = BTreeSet::new();
        for target in targets {
            let mut next = Some(target);
            while let Some(node) = next
                && critical.insert(node)
            {
                next = night.gate[node];
            }
        }
        let mut critical: Vec<Node> = critical.into_iter().filter(|node| !night.arrives[*node]).collect();
        critical.sort_by_key(|task| std::cmp::Reverse(night.duration[*task]));
        let savings = critical
            .into_iter()
            .take(MAX_CANDIDATES)
            .flat_map(|task| [Some(Saving::Task(task)), night.gate[task].map(|gate| Saving::Edge(gate, task))]);
        let savings: Vec<Saving> = savings.flatten().collect();
        let mut gains: Vec<Gain> =
            savings.into_par_iter().map(|saving| self.gain(night, saving)).filter(|gain| gain.most() >= 60).collect();
        gains.sort_by_key(|gain| (std::cmp::Reverse((gain.most(), gain.night)), gain.saving));
        gains
    }

    pub fn gain(&self, night: &Night, saving: Saving) -> Gain {
        let mut changed = night.clone();
        match saving {
            Saving::Task(task) => changed.duration[task] = 0,
            Saving::Edge(..) => {}
        }
        self.work_forward(&mut changed, if let Saving::Edge(from, to) = saving { Some((from, to)) } else { None });
        let due = (0..self.graph.tasks.len()).filter(|task| night.due[*task]);
        let end = |night: &Night| due.clone().map(|task| night.finish[task]).max().unwrap_or(0);
        let targets = due.clone().filter(|task| self.graph.tasks[*task].settings().deadline.is_some());
        let deadline = targets
            .map(|task| (task, night.finish[task] - changed.finish[task]))
            .filter(|(_, gain)| *gain > 0)
            .max_by_key(|(task, gain)| (*gain, std::cmp::Reverse(*task)));
        Gain { saving, night: end(night) - end(&changed), deadline }
    }
}
