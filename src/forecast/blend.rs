//! Trains the network on older nights, and gives it as much weight as it earns against the simulation on recent ones.

use jiff::civil::Date;
use rayon::prelude::*;

use super::NightState;
use super::model::Model;
use super::network::Network;
use super::past::Past;
use super::simulation::simulate;
use super::spreading::Spreading;
use crate::graph::Node;
use crate::history::{History, Instant};
use crate::timing::statistics::mean_and_deviation;

const MIN_HELD_BACK: usize = 10;
const MAX_HELD_BACK: usize = 30;
const MAX_TRAINING_NIGHTS: usize = 90;
/// Training looks at far fewer examples than this, so a large project gives them from only some of its nights.
const MAX_EXAMPLES: usize = 100_000;
/// Each held-back night is played so often. A large project gets fewer draws, as the errors of its many tasks even out.
const DRAWS: std::ops::RangeInclusive<usize> = 30..=100;
const DRAWS_OF_ALL_TASKS: usize = 300_000;
/// The network never has the last word: it cannot know that a task has no time left.
const MAX_WEIGHT: f64 = 0.5;

#[derive(Default)]
pub struct Blend {
    learned: Option<(Spreading, Network)>,
    /// The network's share.
    pub weight: f64,
}

/// A past night, stopped at the same time of night as now.
struct Replay {
    tonight: NightState,
    forward: Vec<Instant>,
    thresholds: Vec<Instant>,
    was_late: Vec<Option<bool>>,
}

impl Blend {
    pub fn fit(past: &Past<'_>, history: &History, elapsed: i64) -> Self {
        let timing = past.timing;
        let held_back = (past.nights.len() / 4).min(MAX_HELD_BACK);
        if held_back < MIN_HELD_BACK {
            return Self::default();
        }
        let replay = |day: &Date| Replay::of(past, history, *day, elapsed);
        let nights = &past.nights[past.nights.len().saturating_sub(MAX_TRAINING_NIGHTS + held_back)..];
        let (training, trial) = nights.split_at(nights.len() - held_back);
        let step =
            (training.len() * timing.graph.tasks.len()).div_ceil(MAX_EXAMPLES).clamp(1, training.len() / MIN_HELD_BACK);
        let training: Vec<Replay> = training.par_iter().step_by(step).map(replay).collect();
        let trial: Vec<Replay> = trial.par_iter().map(replay).collect();
        let spreading = Spreading::learn(timing, &training.iter().map(|night| &night.was_late[..]).collect::<Vec<_>>());
        let features = |night: &Replay, task: Node| {
            spreading.features(timing, &night.tonight, &night.forward, &night.thresholds, task)
        };
        let examples: Vec<_> = training
            .par_iter()
            .flat_map_iter(|night| night.open_cases(past).map(|(task, late)| (features(night, task), late)))
            .collect();
        let Some(network) = Network::train(&examples) else { return Self::default() };
        let model = Model::fit(timing, &past.nights[..past.nights.len() - held_back]);
        // Moving a share w to the network changes a night's squared error by w² × apart − 2w × toward.
        let judge = |night: &Replay| {
            let count = (DRAWS_OF_ALL_TASKS / timing.graph.tasks.len().max(1)).clamp(*DRAWS.start(), *DRAWS.end());
            let draws = simulate(past, &model, &night.tonight, count);
            let mut toward = 0.0;
            let mut apart = 0.0;
            for (task, was_late) in night.open_cases(past) {
                let simulated = draws.chance_after(task, night.thresholds[task]);
                let step = network.chance(&features(night, task)) - simulated;
                toward += step * (f64::from(u8::from(was_late)) - simulated);
                apart += step * step;
            }
            (toward, apart)
        };
        let judged: Vec<(f64, f64)> = trial.par_iter().map(judge).collect();
        let (toward, deviation) = mean_and_deviation(judged.iter().map(|night| night.0)).unwrap_or_default();
        let apart = judged.iter().map(|night| night.1).sum::<f64>() / held_back as f64;
        // One standard error is taken off, so that luck on a few nights earns no weight.
        let weight = (toward - deviation / (held_back as f64).sqrt()) / (apart + f64::EPSILON);
        Self { learned: Some((spreading, network)), weight: weight.clamp(0.0, MAX_WEIGHT) }
    }

    /// Returns the network's chance for each task whose outcome is open, if there was enough to learn from.
    pub fn network_chances(
        &self,
        past: &Past<'_>,
        tonight: &NightState,
        forward: &[Instant],
        thresholds: &[Instant],
    ) -> Vec<Option<f64>> {
        let chance = |task: Node| {
            let (spreading, network) = self.learned.as_ref().filter(|_| is_open(tonight, thresholds, task))?;
            Some(network.chance(&spreading.features(past.timing, tonight, forward, thresholds, task)))
        };
        (0..past.timing.graph.tasks.len()).map(chance).collect()
    }

    pub fn of(&self, simulation: f64, network: f64) -> f64 {
        simulation + self.weight * (network - simulation)
    }
}

impl Replay {
    fn of(past: &Past<'_>, history: &History, day: Date, elapsed: i64) -> Self {
        let timing = past.timing;
        let tonight = NightState::at(timing, history, day, timing.origin(day) + elapsed);
        let thresholds = past.thresholds(&tonight);
        let was_late =
            (0..thresholds.len()).map(|node| Some(timing.past_run(node, day)?.end > thresholds[node])).collect();
        Self { forward: past.forward_pass(&tonight), tonight, thresholds, was_late }
    }

    /// Each task whose outcome was still open, with how it turned out.
    fn open_cases(&self, past: &Past<'_>) -> impl Iterator<Item = (Node, bool)> {
        (0..past.timing.graph.tasks.len())
            .filter(|task| is_open(&self.tonight, &self.thresholds, *task))
            .filter_map(|task| Some((task, self.was_late[task]?)))
    }
}

fn is_open(tonight: &NightState, thresholds: &[Instant], task: Node) -> bool {
    tonight.usual.due[task] && tonight.progress[task].end().is_none() && thresholds[task] > tonight.now
}
