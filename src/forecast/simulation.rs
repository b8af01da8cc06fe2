//! Plays the rest of a night many times. Each time is one **draw**, and a chance is the share of the draws.
//!
//! The nodes are taken in order, each for all draws at once: a task is ready when its last input ends, waits a drawn time,
//! queues for a slot where those are limited, and runs a drawn time.

use fastrand::Rng;
use fixedbitset::FixedBitSet;

use super::model::Model;
use super::past::Past;
use super::times::{Scenario, Sign, weekday};
use super::{Hold, NightState, Progress};
use crate::graph::Node;
use crate::history::Instant;

const SEED: u64 = 0x5eed;

pub struct Draws {
    origin: Instant,
    /// For each node, its finish in each draw, in seconds after the night's start. A known finish stands only once.
    finishes: Vec<Vec<f32>>,
}

struct Simulation<'a> {
    past: &'a Past<'a>,
    model: &'a Model,
    tonight: &'a NightState,
    /// What each draw assumes about the night's load.
    of_runs: Vec<Scenario>,
    of_waits: Vec<Scenario>,
    /// For each limit and each draw, when each slot is free.
    slots: Vec<Vec<Vec<f32>>>,
    random: Rng,
}

pub fn simulate(past: &Past<'_>, model: &Model, tonight: &NightState, count: usize) -> Draws {
    let today = weekday(tonight.usual.day);
    let mut random = Rng::with_seed(SEED);
    let mut simulation = Simulation {
        past,
        model,
        tonight,
        of_runs: model.runs.scenarios(signs_of_runs(tonight), today, count, &mut random),
        of_waits: model.waits.scenarios(signs_of_waits(past, tonight), today, count, &mut random),
        slots: past.slots.iter().map(|slots| vec![vec![0.0; slots.count]; count]).collect(),
        random,
    };
    let mut finishes = vec![Vec::new(); tonight.progress.len()];
    for node in order_of_starts(past, tonight) {
        finishes[node] = simulation.finishes(node, &finishes);
    }
    Draws { origin: tonight.origin, finishes }
}

fn signs_of_runs(tonight: &NightState) -> Vec<Sign> {
    let sign = |(node, progress): (Node, &Progress)| match *progress {
        Progress::Done { end, .. } if tonight.usual.arrives[node] => {
            Some(Sign { node, seconds: end - tonight.origin, is_over: true })
        }
        Progress::Done { start, end, .. } => Some(Sign { node, seconds: end - start, is_over: true }),
        Progress::Running { start, .. } => Some(Sign { node, seconds: tonight.now - start, is_over: false }),
        _ => None,
    };
    tonight.progress.iter().enumerate().filter_map(sign).collect()
}

fn signs_of_waits(past: &Past<'_>, tonight: &NightState) -> Vec<Sign> {
    let sign = |node: Node| {
        let ready = tonight.ready(past.timing, node)?;
        let start = tonight.progress[node].first_start();
        let is_waiting =
            tonight.progress[node] == Progress::Waiting && tonight.holds[node].is_none() && ready < tonight.now;
        let until = start.or(is_waiting.then_some(tonight.now))?;
        Some(Sign { node, seconds: until - ready, is_over: start.is_some() })
    };
    (0..past.timing.graph.tasks.len()).filter(|task| !tonight.usual.arrives[*task]).filter_map(sign).collect()
}

/// Returns the nodes in the order in which they get slots: first the tasks that have one already, then the others as
/// they are likely to be ready.
fn order_of_starts(past: &Past<'_>, tonight: &NightState) -> Vec<Node> {
    let mut order: Vec<Node> = past.order().collect();
    if past.slots.is_empty() {
        return order;
    }
    let forward = past.forward_pass(tonight);
    let mut ready = vec![Instant::MIN; order.len()];
    for &node in &order {
        if matches!(tonight.progress[node], Progress::Waiting | Progress::Failed { .. }) {
            let own = forward[node] - tonight.usual.duration[node];
            ready[node] = past.timing.inputs(node).map(|input| ready[input]).fold(own, Instant::max);
        }
    }
    order.sort_by_key(|node| ready[*node]);
    order
}

impl Draws {
    pub fn chance_after(&self, node: Node, threshold: Instant) -> f64 {
        let draws = &self.finishes[node];
        let threshold = (threshold - self.origin) as f32 + 0.5;
        draws.iter().filter(|finish| **finish > threshold).count() as f64 / draws.len() as f64
    }

    /// Returns the draws in which the node ends after the threshold.
    pub fn late(&self, node: Node, threshold: Instant, count: usize) -> FixedBitSet {
        let draws = self.finishes[node].iter().cycle().take(count);
        let threshold = (threshold - self.origin) as f32 + 0.5;
        let mut late = FixedBitSet::with_capacity(count);
        late.extend(draws.enumerate().filter(|(_, finish)| **finish > threshold).map(|(draw, _)| draw));
        late
    }

    pub fn quantiles<const N: usize>(&self, node: Node, shares: [f64; N]) -> [Instant; N] {
        let mut draws = self.finishes[node].clone();
        let count = draws.len() as f64;
        shares.map(|share| {
            self.origin + draws.select_nth_unstable_by((share * count) as usize, f32::total_cmp).1.round() as i64
        })
    }
}

impl Simulation<'_> {
    fn since_origin(&self, instant: Instant) -> f32 {
        (instant - self.tonight.origin) as f32
    }

    fn finishes(&mut self, node: Node, finishes: &[Vec<f32>]) -> Vec<f32> {
        let tonight = self.tonight;
        let usual = &self.tonight.usual;
        let (starts, spent) = match tonight.progress[node] {
            Progress::NotDue => return vec![0.0],
            Progress::Done { end, .. } | Progress::Assumed { end } => return vec![self.since_origin(end)],
            Progress::Waiting if usual.arrives[node] => {
                return self.lengths(node, usual.earliest[node] - tonight.origin, tonight.now - tonight.origin);
            }
            Progress::Running { start, .. } => {
                (vec![self.since_origin(start); self.of_runs.len()], tonight.now - start)
            }
            Progress::Failed { since, attempts, .. } => (self.restarts(node, since, attempts), 0),
            Progress::Waiting => (self.starts(node, finishes), 0),
        };
        let lengths = self.lengths(node, usual.duration[node], spent);
        self.in_slots(node, starts, &lengths)
    }

    fn restarts(&mut self, task: Node, failed: Instant, attempts: u32) -> Vec<f32> {
        let stood = self.tonight.now - failed;
        let gaps: Vec<i64> = self.past.gaps(task, attempts).into_iter().filter(|gap| *gap >= stood).collect();
        let mut starts = vec![self.since_origin(failed); self.of_runs.len()];
        for start in &mut starts {
            *start += match self.random.choice(&gaps) {
                Some(gap) => *gap as f32,
                // A task that has stood for longer than any on record may well stand as long again.
                None => stood as f32 / self.random.f32().max(0.05),
            };
        }
        starts
    }

    fn starts(&mut self, task: Node, finishes: &[Vec<f32>]) -> Vec<f32> {
        let past = self.past;
        let tonight = self.tonight;
        let usual = &self.tonight.usual;
        let mut starts = vec![self.since_origin(usual.earliest[task]); self.of_runs.len()];
        for input in tonight.inputs(past.timing, task) {
            for (start, finish) in starts.iter_mut().zip(finishes[input].iter().cycle()) {
                *start = start.max(*finish);
            }
        }
        let mut waited = tonight.ready(past.timing, task).map_or(0, |ready| tonight.now - ready);
        if let Some(hold) = tonight.holds[task] {
            let repeat = if let Hold::FailedRun(failed, _) = hold { usual.duration[failed] } else { 0 };
            for start in &mut starts {
                let repair = self.random.choice(past.repairs()).unwrap_or(&0);
                *start = start.max(self.since_origin(tonight.now + repair + repeat));
            }
            waited = 0;
        }
        let today = weekday(usual.day);
        let waits = self.model.waits.draw(task, today, &self.of_waits, usual.wait[task], waited, &mut self.random);
        for (start, wait) in starts.iter_mut().zip(waits) {
            *start += wait;
        }
        starts
    }

    fn lengths(&mut self, node: Node, usual: i64, spent: i64) -> Vec<f32> {
        let today = weekday(self.tonight.usual.day);
        let mut lengths = self.model.runs.draw(node, today, &self.of_runs, usual, spent, &mut self.random);
        for length in &mut lengths {
            if self.random.f32() < self.model.retry_chances[node] {
                *length += self.random.choice(&self.model.retry_costs).unwrap_or(&0.0);
            }
        }
        lengths
    }

    /// The finishes, once each run has waited for a slot wherever there is a limit.
    fn in_slots(&mut self, node: Node, mut times: Vec<f32>, lengths: &[f32]) -> Vec<f32> {
        let limits = self.slots.iter_mut().zip(&self.past.slots);
        let mut limits: Vec<_> =
            limits.filter(|(_, it)| it.tasks.binary_search(&node).is_ok()).map(|(it, _)| it).collect();
        let has_its_slots = matches!(self.tonight.progress[node], Progress::Running { .. });
        for (draw, (time, length)) in times.iter_mut().zip(lengths).enumerate() {
            if limits.is_empty() {
                *time += length;
                continue;
            }
            let first_free = limits.iter_mut().filter_map(|draws| draws[draw].iter_mut().min_by(|a, b| a.total_cmp(b)));
            let slots: Vec<&mut f32> = first_free.collect();
            if !has_its_slots {
                *time = slots.iter().fold(*time, |start, free| start.max(**free));
            }
            *time += length;
            for slot in slots {
                *slot = *time;
            }
        }
        times
    }
}
