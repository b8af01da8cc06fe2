//! Forecasts each task's chance of being late tonight.
//!
//! `past` gathers what earlier nights say, and `model` fits run times and waits to them. `state` is tonight as it
//! stands. `simulation` plays the rest of the night from the two, and `blend` lets a small `network` correct the
//! chances that it gives. `causes` traces each delay to where it arises, and `alerts` decides what is worth a message.
//!
//! Say that a report is due at 06:00, takes about an hour, and waits for a feed that has not come by 04:30. Each of
//! 1,000 draws picks an arrival for the feed from the past delays that were at least this long, and then a wait and a
//! run time for the report. If 700 draws end after 06:00, the simulation's chance is 70%. If the network says 50%, and
//! has earned a weight of 0.2, the forecast is 66%.

pub mod alert_replay;
pub mod alerts;
pub mod backtest;
mod blend;
mod causes;
pub mod hindsight;
mod late_sources;
mod model;
mod network;
mod past;
pub mod reschedule;
mod shrinking;
mod simulation;
mod slots;
mod spreading;
mod state;
mod times;

use jiff::civil::Date;
use rayon::prelude::*;

use crate::graph::Node;
use crate::history::{History, Instant};
use crate::timing::Timing;
use crate::timing::bottlenecks::Layout;
use blend::Blend;
pub use causes::Cause;
use fixedbitset::FixedBitSet;
use past::Past;
pub use state::needs_a_person;
pub use state::{Hold, NightState, Progress};

const DRAWS: usize = 1000;
/// With fewer past nights than this, a chance of one in ten cannot be told from none.
const ENOUGH_NIGHTS: usize = 14;

pub struct Forecast<'a> {
    pub timing: &'a Timing<'a>,
    pub tonight: NightState,
    /// An outlook for each task that is due.
    pub outlooks: Vec<Outlook>,
    /// How many past nights the forecast is made from.
    pub nights: usize,
    /// How long tonight's runs take against the usual, as a factor.
    pub pace: f64,
    pub network_weight: f64,
    /// For each node, its median finish.
    expected: Vec<Instant>,
}

pub struct Outlook {
    pub task: Node,
    pub deadline: Option<Instant>,
    /// The deadline, or else the benchmark time and the grace after it.
    pub late_after: Instant,
    pub expected: Instant,
    /// The 10th and 90th percentiles of the task's finish.
    pub range: [Instant; 2],
    pub chances: Chances,
    pub cause: Cause,
    /// The task on the way to this one that has failed for good or is paused. The times then assume that someone
    /// repairs it.
    pub stopped_by: Option<Node>,
    /// The draws in which the task is late.
    late_draws: FixedBitSet,
}

/// The chance of being late, by each method.
#[derive(Clone, Copy)]
pub struct Chances {
    pub blend: f64,
    pub forward: f64,
    pub simulation: f64,
    pub network: f64,
}

impl<'a> Forecast<'a> {
    /// Makes the forecast. `history` and `timing` must hold nothing from after `now`.
    pub fn new(timing: &'a Timing<'a>, history: &History, day: Date, now: Instant) -> Self {
        let past = Past::before(day, timing, history);
        let tonight = NightState::at(timing, history, day, now);
        let (blend, draws) = rayon::join(
            || Blend::fit(&past, history, now - tonight.origin),
            || simulation::simulate(&past, &past.model, &tonight, DRAWS),
        );
        Self::with_draws(&past, &blend, tonight, &draws)
    }

    fn of(past: &Past<'a>, blend: &Blend, tonight: NightState) -> Self {
        let draws = simulation::simulate(past, &past.model, &tonight, DRAWS);
        Self::with_draws(past, blend, tonight, &draws)
    }

    fn with_draws(past: &Past<'a>, blend: &Blend, tonight: NightState, draws: &simulation::Draws) -> Self {
        let timing = past.timing;
        let forward = past.forward_pass(&tonight);
        let thresholds = past.thresholds(&tonight);
        let network = blend.network_chances(past, &tonight, &forward, &thresholds);
        let spread: Vec<[Instant; 3]> =
            (0..timing.graph.node_count()).into_par_iter().map(|node| draws.quantiles(node, [0.1, 0.5, 0.9])).collect();
        let expected: Vec<Instant> = spread.iter().map(|[_, median, _]| *median).collect();
        let pace = tonight.pace();
        let delays = causes::Delays::new(timing, &tonight, &expected, pace);
        let stoppers = tonight.stoppers(timing);
        let outlook = |task: Node| {
            let late_after = thresholds[task];
            let simulation = draws.chance_after(task, thresholds[task]);
            let network = network[task].unwrap_or(simulation);
            let forward = f64::from(u8::from(forward[task] > late_after));
            let chances = Chances { blend: blend.of(simulation, network), forward, simulation, network };
            let cause = match stoppers[task] {
                Some(stopper) => Cause::Nodes(vec![stopper]),
                None => delays.cause(task, expected[task] > late_after || chances.blend > 0.5, late_after),
            };
            let deadline = timing.graph.tasks[task].settings().deadline.map(|_| late_after);
            Outlook {
                task,
                deadline,
                late_after,
                expected: expected[task],
                range: [spread[task][0], spread[task][2]],
                chances,
                cause,
                stopped_by: stoppers[task],
                late_draws: draws.late(task, late_after, DRAWS),
            }
        };
        let outlooks = (0..timing.graph.tasks.len()).filter(|task| tonight.usual.due[*task]).map(outlook).collect();
        Self { timing, outlooks, nights: past.nights.len(), pace, network_weight: blend.weight, tonight, expected }
    }

    /// The night as it has gone so far, and as it is expected to go on.
    pub fn layout(&self) -> Layout {
        let tonight = &self.tonight;
        let mut night = self.tonight.usual.clone();
        night.finish.clone_from(&self.expected);
        let mut runs = Vec::new();
        for task in self.outlooks.iter().map(|outlook| outlook.task).filter(|task| !tonight.usual.arrives[*task]) {
            night.gate[task] = tonight.gate(self.timing, task, &self.expected);
            let ready = night.gate[task].map_or(night.earliest[task], |gate| self.expected[gate]);
            let start = tonight.progress[task]
                .first_start()
                .unwrap_or((ready + night.wait[task]).max(tonight.now))
                .min(night.finish[task]);
            night.duration[task] = night.finish[task] - start;
            runs.push((task, start..night.finish[task]));
        }
        Layout { night, runs }
    }

    pub fn is_thin(&self) -> bool {
        self.nights < ENOUGH_NIGHTS
    }
}
