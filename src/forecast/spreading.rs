//! How lateness has passed along each edge, and from that the network's view of a task.

use super::network::Features;
use super::{NightState, Progress};
use crate::graph::Node;
use crate::history::Instant;
use crate::timing::Timing;

/// The slack counts as at least this, so that a task with none does not make every second look large.
const MIN_SLACK_SECONDS: i64 = 600;

pub struct Spreading {
    /// For each task: how often it was late, and how often when each of its inputs was.
    rates: Vec<(f32, Vec<f32>)>,
}

impl Spreading {
    /// Learns from past nights. Each tells for every node whether it was late, where that is known.
    pub fn learn(timing: &Timing<'_>, nights: &[&[Option<bool>]]) -> Self {
        let rates = |task: Node| {
            let rate = |counts: &dyn Fn(&[Option<bool>]) -> bool, prior: f32| {
                let outcomes = nights.iter().filter(|late| counts(late)).filter_map(|late| late[task]);
                let (late, all) =
                    outcomes.fold((2.0 * prior, 2.0), |(late, all), was_late| (late + f32::from(was_late), all + 1.0));
                late / all
            };
            let base_rate = rate(&|_| true, 0.1);
            (base_rate, timing.inputs(task).map(|input| rate(&|late| late[input] == Some(true), base_rate)).collect())
        };
        Self { rates: (0..timing.graph.tasks.len()).map(rates).collect() }
    }

    /// Returns the network's inputs for a task. An input task that has not ended counts as late if the forward pass
    /// says so.
    pub fn features(
        &self,
        timing: &Timing<'_>,
        tonight: &NightState,
        forward: &[Instant],
        thresholds: &[Instant],
        task: Node,
    ) -> Features {
        let usual = &tonight.usual;
        let (own_rate, given_input) = &self.rates[task];
        let inputs = timing.inputs(task).zip(given_input).filter(|(input, _)| usual.due[*input]);
        let late = inputs.clone().filter(|(input, _)| forward[*input] > thresholds[*input]);
        let share = |count: usize| count as f32 / inputs.clone().count().max(1) as f32;
        let by_slack = |seconds: i64| {
            (seconds as f32 / (thresholds[task] - usual.finish[task]).max(MIN_SLACK_SECONDS) as f32).clamp(-2.0, 3.0)
        };
        let last = |finishes: &[Instant]| inputs.clone().map(|(input, _)| finishes[input]).max().unwrap_or(0);
        [
            *own_rate,
            late.clone().map(|(_, rate)| rate - own_rate).fold(0.0, f32::max),
            share(late.clone().count()),
            share(inputs.clone().filter(|(input, _)| tonight.progress[*input].end().is_some()).count()),
            by_slack(last(forward) - last(&usual.finish)),
            by_slack(forward[task] - thresholds[task]),
            by_slack(forward[task] - tonight.now) / 3.0,
            f32::from(tonight.progress[task] != Progress::Waiting),
        ]
    }
}
