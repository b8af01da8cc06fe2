//! One model of all run times, and another of the same form of all waits.
//!
//! The logarithm of a time is the sum of the task's own **level**, an effect of the weekday, the night's **load** times the
//! task's slope, and noise. Each part is fitted in turn to what the others leave. Tonight's load is then inferred from the
//! times that tonight has shown so far.
//!
//! Say a task usually takes 20 minutes and has a slope of 1. If the tasks that have ended tonight took half as long again
//! as usual, the load is about ln 1.5, and the task's draws lie around 30 minutes.

use fastrand::Rng;
use jiff::civil::Date;
use rayon::prelude::*;

use super::late_sources::LateSources;
use super::shrinking::{Estimate, deviation, exponential, jitter, mean, middle, shrunk};
use crate::graph::Node;

/// A stuck job must not pass for a slow night, so a residual counts as at most so many deviations.
const CLIP: f32 = 2.5;
const MIN_DEVIATION: f32 = 0.03;
const FITTING_ROUNDS: usize = 4;
/// So many runs of its own make a task's noise count as much as that of all tasks.
const OWN_RUNS: f32 = 30.0;
const RECENT_RUNS: usize = 7;
const LOADS_TRIED: usize = 80;
/// More finished tasks than this tell nothing further about the load.
const MAX_SIGNS: usize = 1000;
const MAX_POOL: usize = 50_000;
/// A draw takes its past night from so many on either side of its load.
const NIGHTS_ALIKE: usize = 8;
/// The chance that a residual comes from the draw's own past night.
const SAME_NIGHT_CHANCE: f32 = 0.5;

#[derive(Clone, Copy, PartialEq)]
pub enum TimeKind {
    Runs,
    Waits,
}

pub struct Times {
    kind: TimeKind,
    weekdays: Vec<usize>,
    /// A series for each node.
    series: Vec<Series>,
    /// The load of each night.
    loads: Vec<f32>,
    /// The residuals of all nodes, each in its own deviations, in order.
    noise: Vec<f32>,
    late: LateSources,
}

#[derive(Default)]
struct Series {
    /// The node's value on each night, or NaN if it did not run. Once the fit is done, these are the residuals.
    values: Vec<f32>,
    level: f32,
    slope: f32,
    by_weekday: [f32; 7],
    deviation: f32,
    /// The residuals in order.
    sorted: Vec<f32>,
}

/// A time that tonight has shown.
pub struct Sign {
    pub node: Node,
    pub seconds: i64,
    /// The run or the wait has ended. Otherwise it is still going on, and will be longer.
    pub is_over: bool,
}

/// What one draw of the night assumes.
#[derive(Clone, Copy, Default)]
pub struct Scenario {
    load: f32,
    /// A past night with about that load. Some residuals come from it, so that tasks that were slow together are so again.
    night: usize,
}

pub fn weekday(day: Date) -> usize {
    day.weekday().to_monday_zero_offset() as usize
}

impl TimeKind {
    /// Returns the seconds that are added before the logarithm is taken, so that no time counts as infinitely short.
    fn offset(self) -> f32 {
        if self == Self::Runs { 10.0 } else { 60.0 }
    }

    fn logarithm(self, seconds: f32) -> f32 {
        if seconds.is_nan() { seconds } else { (seconds.max(0.0) + self.offset()).ln() }
    }

    fn seconds(self, logarithm: f32) -> f32 {
        logarithm.min(14.0).exp() - self.offset()
    }
}

impl Series {
    fn expected(&self, weekday: usize, load: f32) -> f32 {
        self.level + self.by_weekday[weekday] + self.slope * load
    }

    fn residuals<'a>(&'a self, weekdays: &'a [usize], loads: &'a [f32]) -> impl Iterator<Item = f32> + Clone + 'a {
        self.values.iter().zip(weekdays).zip(loads).map(|((value, day), load)| value - self.expected(*day, *load))
    }

    fn width(&self) -> f32 {
        self.deviation.max(MIN_DEVIATION)
    }

    fn clipped(&self, residual: f32) -> f32 {
        residual.clamp(-CLIP * self.width(), CLIP * self.width())
    }

    fn estimate_slope(&self, weekdays: &[usize], loads: &[f32]) -> Estimate {
        let mut together = 0.0;
        let mut alone = 1e-9;
        for (residual, load) in self.residuals(weekdays, loads).zip(loads).filter(|(it, _)| !it.is_nan()) {
            together += self.clipped(residual) * load;
            alone += load * load;
        }
        Estimate { value: self.slope + together / alone, variance: self.width().powi(2) / alone }
    }

    fn estimate_weekdays(&self, weekdays: &[usize], loads: &[f32]) -> [Estimate; 7] {
        let mut sums = [0.0; 7];
        let mut counts = [0.0f32; 7];
        for (residual, day) in self.residuals(weekdays, loads).zip(weekdays).filter(|(it, _)| !it.is_nan()) {
            sums[*day] += self.clipped(residual);
            counts[*day] += 1.0;
        }
        std::array::from_fn(|day| Estimate {
            value: self.by_weekday[day] + sums[day] / counts[day].max(1.0),
            variance: self.width().powi(2) / counts[day],
        })
    }

    /// Keeps only the residuals. After a rewrite of the script the last runs stand clearly apart, and set the level.
    fn finish(&mut self, weekdays: &[usize], loads: &[f32]) {
        self.values = self.residuals(weekdays, loads).collect();
        self.sorted = self.values.iter().copied().filter(|residual| !residual.is_nan()).collect();
        let shift = middle(self.sorted.iter().rev().take(RECENT_RUNS).copied());
        if self.sorted.len() >= RECENT_RUNS && shift.abs() > (1.5 * self.deviation).max(0.1) {
            self.level += shift;
            self.values.fill(f32::NAN);
            // The steps from one run to the next show the noise, whatever the level was.
            self.sorted = self.sorted.windows(2).map(|pair| (pair[1] - pair[0]) / std::f32::consts::SQRT_2).collect();
            self.deviation = deviation(self.sorted.iter().copied());
        }
        self.sorted.sort_by(f32::total_cmp);
    }
}

impl Times {
    /// Fits the model. `seconds` has each node's time on each night, or NaN. A source is a node that waits for no
    /// other.
    pub fn fit(
        kind: TimeKind,
        mut seconds: Vec<Vec<f32>>,
        nights: &[Date],
        is_source: impl Fn(Node) -> bool + Sync,
    ) -> Self {
        let late = LateSources::take_from(&mut seconds, &is_source);
        let series = |(node, seconds): (Node, Vec<f32>)| {
            let values: Vec<f32> = seconds.into_iter().map(|time| kind.logarithm(time)).collect();
            let level = mean(values.iter().copied());
            let deviation = deviation(values.iter().copied());
            let slope = f32::from(!is_source(node) && deviation > 1e-3);
            Series { values, level, deviation, slope, ..Series::default() }
        };
        let mut times = Self {
            kind,
            weekdays: nights.iter().copied().map(weekday).collect(),
            series: seconds.into_par_iter().enumerate().map(series).collect(),
            loads: vec![0.0; nights.len()],
            noise: Vec::new(),
            late,
        };
        for _ in 0..FITTING_ROUNDS {
            times.fit_loads();
            times.fit_series();
        }
        times.series.par_iter_mut().for_each(|series| series.finish(&times.weekdays, &times.loads));
        for series in times.series.iter().filter(|series| series.deviation > 1e-3) {
            if times.noise.len() < MAX_POOL {
                times.noise.extend(series.sorted.iter().map(|residual| residual / series.deviation));
            }
        }
        times.noise.sort_by(f32::total_cmp);
        times
    }

    fn fit_loads(&mut self) {
        let mut sums = vec![0.0; self.loads.len()];
        let mut weights = vec![1e-6; self.loads.len()];
        for series in &self.series {
            let weight = series.slope / series.width().powi(2);
            for (night, residual) in series.residuals(&self.weekdays, &self.loads).enumerate() {
                if !residual.is_nan() {
                    sums[night] += weight * series.clipped(residual);
                    weights[night] += weight * series.slope;
                }
            }
        }
        for (night, load) in self.loads.iter_mut().enumerate() {
            *load += sums[night] / weights[night];
        }
        let centre = mean(self.loads.iter().copied());
        for load in &mut self.loads {
            *load -= centre;
        }
    }

    fn fit_series(&mut self) {
        let weekdays = &self.weekdays;
        let loads = &self.loads;
        self.series.par_iter_mut().for_each(|series| {
            series.level += mean(series.residuals(weekdays, loads));
            series.deviation = mean(series.residuals(weekdays, loads).map(|residual| residual.powi(2))).sqrt();
        });
        // A job either shares the cluster or does not, so each slope is shrunk toward the nearer of 1 and 0.
        let mut slopes: Vec<Estimate> = self.series.par_iter().map(|it| it.estimate_slope(weekdays, loads)).collect();
        for (series, slope) in self.series.iter_mut().zip(&mut slopes) {
            series.slope = f32::from(slope.value > 0.5 - slope.variance);
            slope.value -= series.slope;
        }
        for (series, difference) in self.series.iter_mut().zip(shrunk(&slopes)) {
            series.slope += difference;
        }
        let effects: Vec<[Estimate; 7]> =
            self.series.par_iter().map(|it| it.estimate_weekdays(weekdays, loads)).collect();
        for day in 0..7 {
            let of_day: Vec<Estimate> = effects.iter().map(|effect| effect[day]).collect();
            for (series, effect) in self.series.iter_mut().zip(shrunk(&of_day)) {
                series.by_weekday[day] = effect;
            }
        }
    }

    /// The loads of the past nights, as they would have been on this weekday.
    fn loads_on(&self, today: usize) -> Vec<f32> {
        let variance = deviation(self.loads.iter().copied()).powi(2);
        let effect = |day: usize| {
            let own = self.loads.iter().zip(&self.weekdays).filter(|(_, other)| **other == day).map(|(load, _)| *load);
            let value = mean(own.clone());
            let nights = own.count() as f32;
            // An effect within two standard errors of zero counts as none.
            if value == 0.0 { 0.0 } else { value * (1.0 - 4.0 * variance / nights / value.powi(2)).max(0.0) }
        };
        let effects: [f32; 7] = std::array::from_fn(effect);
        self.loads.iter().zip(&self.weekdays).map(|(load, day)| load - effects[*day] + effects[today]).collect()
    }

    /// The logarithm of how likely a load makes a sign. The tails are fat, so that one stuck job counts for little.
    fn log_likelihood(&self, sign: &Sign, today: usize, load: f32) -> f32 {
        let series = &self.series[sign.node];
        let apart = (self.kind.logarithm(sign.seconds as f32) - series.expected(today, load)) / series.width();
        if sign.is_over {
            -4.0 * (apart * apart / 6.0).ln_1p()
        } else {
            (0.01 + 1.0 / (1.0 + (1.75 * apart).exp())).ln()
        }
    }

    /// Returns a scenario for each draw, from the lightest load to the heaviest. A load is likely if many past nights
    /// had about that load, and if it explains tonight's signs well.
    pub fn scenarios(&self, mut signs: Vec<Sign>, today: usize, count: usize, random: &mut Rng) -> Vec<Scenario> {
        let past = self.loads_on(today);
        if past.is_empty() {
            return vec![Scenario::default(); count];
        }
        signs.retain(|sign| !self.series[sign.node].sorted.is_empty());
        let signs: Vec<&Sign> = signs.iter().step_by(signs.len() / MAX_SIGNS + 1).collect();
        let lowest = past.iter().fold(-0.5f32, |lowest, load| lowest.min(load - 0.3));
        let highest = past.iter().fold(1.0f32, |highest, load| highest.max(load + 0.5));
        let step = (highest - lowest) / LOADS_TRIED as f32;
        let spread = deviation(past.iter().copied());
        let width = (0.25 * spread).max(step / 2.0);
        let tried: Vec<f32> = (0..LOADS_TRIED).map(|index| ((lowest / step).round() + index as f32) * step).collect();
        let score = |load: &f32| {
            let nearness = mean(past.iter().map(|other| (-0.5 * ((load - other) / width).powi(2)).exp()));
            (nearness + 1e-4).ln() + signs.iter().map(|sign| self.log_likelihood(sign, today, *load)).sum::<f32>()
        };
        let scores: Vec<f32> = tried.iter().map(score).collect();
        let best = scores.iter().copied().fold(f32::MIN, f32::max);
        let mut running_totals = Vec::new();
        let mut total = 0.0;
        for score in scores {
            total += (score - best).exp();
            running_totals.push(total);
        }
        let mut nights: Vec<usize> = (0..past.len()).collect();
        nights.sort_by(|a, b| past[*a].total_cmp(&past[*b]));
        let scenario = |index: usize| {
            let at = running_totals.partition_point(|sum| *sum < total * (index as f32 + 0.5) / count as f32);
            let load = tried[at.min(LOADS_TRIED - 1)] + (random.f32() - 0.5) * step.min(spread);
            let rank = nights.partition_point(|night| past[*night] < load);
            let alike = rank.saturating_sub(NIGHTS_ALIKE)..nights.len().min(rank + NIGHTS_ALIKE);
            Scenario { load, night: nights[random.usize(alike)] }
        };
        (0..count).map(scenario).collect()
    }

    /// Draws a time for each scenario, of at least the seconds that have been `spent`. `usual` stands in for a node
    /// with no history.
    pub fn draw(
        &self,
        node: Node,
        today: usize,
        scenarios: &[Scenario],
        usual: i64,
        spent: i64,
        random: &mut Rng,
    ) -> Vec<f32> {
        let series = &self.series[node];
        let spent = spent.max(0) as f32;
        if series.sorted.is_empty() {
            let overrun = 0.5 * (spent - usual as f32).max(0.0);
            return scenarios.iter().map(|_| spent.max(usual as f32) + overrun * exponential(random)).collect();
        }
        let lateness = self.late.lateness(node, spent);
        let mut times = Vec::with_capacity(scenarios.len());
        for scenario in scenarios {
            let expected = series.expected(today, scenario.load);
            let floor = if spent > 0.0 { self.kind.logarithm(spent) - expected - 1e-4 } else { f32::MIN };
            let pools = Pools::above(floor, series, &self.noise);
            // Now and then a run outlasts all that have been seen. For a source, that is a late night.
            let beyond = match &lateness {
                Some(lateness) => lateness.weight,
                None if spent > 0.0 => 0.1 / (series.sorted.len() + 1) as f32,
                None => 0.0,
            };
            let pick = random.f32() * (pools.weight() + beyond);
            let of_its_night = series.values.get(scenario.night).filter(|residual| **residual >= floor);
            let residual = match (&lateness, of_its_night) {
                (Some(lateness), _) if pick >= pools.weight() => {
                    times.push(lateness.draw(random).max(spent));
                    continue;
                }
                // The further a run is past its record, the less its usual spread says about the time that is left.
                _ if pick >= pools.weight() => {
                    let overrun = floor - series.sorted[series.sorted.len() - 1];
                    floor.max(0.0) + series.deviation.max(0.5 * overrun) * exponential(random)
                }
                (_, Some(residual)) if random.f32() < SAME_NIGHT_CHANCE => *residual,
                _ if pick < pools.own_weight => {
                    0.98 * pools.own[random.usize(..pools.own.len())] + 0.2 * series.deviation * jitter(random)
                }
                _ => pools.shared[random.usize(..pools.shared.len())] * series.deviation,
            };
            times.push(self.kind.seconds(expected + residual).max(spent));
        }
        times
    }
}

/// The residuals that are still possible for one node, and how likely each pool makes the time that it has spent.
struct Pools<'a> {
    own: &'a [f32],
    own_weight: f32,
    shared: &'a [f32],
    shared_weight: f32,
}

impl<'a> Pools<'a> {
    fn above(floor: f32, series: &'a Series, noise: &'a [f32]) -> Self {
        let mut own = &series.sorted[..];
        let mut shared = noise;
        if floor > f32::MIN {
            own = &own[own.partition_point(|residual| *residual < floor)..];
            shared = &shared[shared.partition_point(|residual| residual * series.deviation < floor)..];
        }
        let all = series.sorted.len() as f32 + OWN_RUNS;
        let shared_weight = OWN_RUNS / all * shared.len() as f32 / noise.len().max(1) as f32;
        Self { own, own_weight: own.len() as f32 / all, shared, shared_weight }
    }

    fn weight(&self) -> f32 {
        self.own_weight + self.shared_weight
    }
}
