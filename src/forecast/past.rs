//! What the nights before one day say about each node: its times, its retries, and when it counts as late.

use jiff::civil::Date;

use super::model::Model;
use super::slots::{self, Slots};
use super::state::needs_a_person;
use super::{NightState, Progress};
use crate::graph::Node;
use crate::history::{History, Instant, State};
use crate::model::{ClockTime, add_days};
use crate::timing::statistics::{mean_and_deviation, median};
use crate::timing::{PastRun, Timing};

const MAX_NIGHTS: usize = 180;
const BENCHMARK_DAYS: i32 = 60;
/// This is the default of Airflow's `retry_delay`.
const DEFAULT_RETRY_SECONDS: i64 = 300;
/// How long a person may take to fix a task, where the history has no such case.
const DEFAULT_REPAIR_SECONDS: [i64; 4] = [1800, 3600, 7200, 14_400];

pub struct Past<'a> {
    pub timing: &'a Timing<'a>,
    pub nights: Vec<Date>,
    pub model: Model,
    pub slots: Vec<Slots>,
    /// For each node, the latest finish that is still usual, in seconds after the run's start.
    benchmarks: Vec<Option<i64>>,
    /// The past times from a failure to the next attempt: first those of retries, then those of repairs by hand.
    gaps: [Vec<i64>; 2],
}

impl<'a> Past<'a> {
    pub fn before(day: Date, timing: &'a Timing<'a>, history: &History) -> Self {
        let graph = timing.graph;
        let days: crate::model::HashSet<Date> =
            timing.past.iter().flatten().map(|run| run.day).filter(|earlier| *earlier < day).collect();
        let mut nights: Vec<Date> = days.into_iter().collect();
        nights.sort_unstable();
        nights.drain(..nights.len().saturating_sub(MAX_NIGHTS));
        let first = nights.last().map(|last| add_days(*last, -BENCHMARK_DAYS));
        let benchmark = |runs: &Vec<PastRun>| {
            let (mean, deviation) = mean_and_deviation(
                runs.iter().filter(|run| Some(run.day) > first && run.day < day).map(|run| run.finish() as f64),
            )?;
            Some((mean + timing.project.settings.forecast.deviations.value * deviation).round() as i64)
        };
        let (model, slots) = rayon::join(|| Model::fit(timing, &nights), || slots::of(timing, &nights));
        let mut past = Self {
            timing,
            model,
            slots,
            benchmarks: timing.past.iter().map(benchmark).collect(),
            gaps: Default::default(),
            nights,
        };
        for task in 0..graph.tasks.len() {
            for attempts in
                timing.runs(history, task).chunk_by(|a, b| a.day == b.day).filter(|attempts| attempts[0].day < day)
            {
                for (index, pair) in attempts.windows(2).enumerate().filter(|(_, pair)| pair[0].state == State::Failed)
                {
                    let by_hand = needs_a_person(&graph.tasks[task], index as u32 + 1);
                    past.gaps[usize::from(by_hand)].extend(pair[0].end.map(|end| (pair[1].start - end).max(0)));
                }
            }
        }
        past
    }

    /// How long a task that has failed so many times may stand before its next attempt.
    pub fn gaps(&self, task: Node, attempts: u32) -> Vec<i64> {
        let by_hand = needs_a_person(&self.timing.graph.tasks[task], attempts);
        match (self.timing.graph.tasks[task].settings().retry_delay, &self.gaps[usize::from(by_hand)]) {
            (Some(delay), _) if !by_hand => vec![delay.0],
            (_, seen) if !seen.is_empty() => seen.clone(),
            _ if by_hand => DEFAULT_REPAIR_SECONDS.to_vec(),
            _ => vec![DEFAULT_RETRY_SECONDS],
        }
    }

    /// How long a person may take to fix what has stopped.
    pub fn repairs(&self) -> &[i64] {
        if self.gaps[1].is_empty() { &DEFAULT_REPAIR_SECONDS } else { &self.gaps[1] }
    }

    /// For each node, the time after which it is late.
    pub fn thresholds(&self, tonight: &NightState) -> Vec<Instant> {
        let timing = self.timing;
        let grace = self.timing.project.settings.forecast.grace.0;
        let threshold = |node: Node| {
            let deadline: Option<ClockTime> = timing.graph.tasks.get(node).and_then(|task| task.settings().deadline);
            let benchmark =
                self.benchmarks[node].map_or(tonight.usual.finish[node], |seconds| tonight.origin + seconds);
            deadline.map_or(benchmark + grace, |time| timing.instant(tonight.usual.day, time))
        };
        (0..timing.graph.node_count()).map(threshold).collect()
    }

    /// Returns the sources, and then each task after its inputs.
    pub fn order(&self) -> impl Iterator<Item = Node> {
        let graph = self.timing.graph;
        (graph.tasks.len()..graph.node_count()).chain(graph.order.iter().copied())
    }

    /// For each node, its finish if all that is left takes its usual time.
    pub fn forward_pass(&self, tonight: &NightState) -> Vec<Instant> {
        let usual = &tonight.usual;
        let now = tonight.now;
        let mut finish = usual.earliest.clone();
        for node in self.order() {
            finish[node] = match tonight.progress[node] {
                Progress::NotDue => tonight.origin,
                Progress::Done { end, .. } | Progress::Assumed { end } => end,
                Progress::Waiting if usual.arrives[node] => usual.earliest[node].max(now),
                Progress::Waiting => {
                    let ready = tonight
                        .inputs(self.timing, node)
                        .map(|input| finish[input])
                        .fold(usual.earliest[node], i64::max);
                    (ready + usual.wait[node]).max(now) + usual.duration[node]
                }
                Progress::Running { start, .. } => (start + usual.duration[node]).max(now),
                Progress::Failed { since, attempts, .. } => {
                    (since + median(self.gaps(node, attempts)).unwrap_or(0)).max(now) + usual.duration[node]
                }
            };
        }
        finish
    }
}
