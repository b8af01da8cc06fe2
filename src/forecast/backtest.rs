//! Replays past nights, each forecast made from the history as it stood at that moment.

use std::collections::BTreeMap;

use jiff::civil::Date;
use rayon::prelude::*;

use super::{Chances, Forecast};
use crate::graph::Node;
use crate::history::{History, Instant};
use crate::model::ClockTime;
use crate::timing::Timing;
use crate::timing::statistics::median;

/// A forecast that is made less than this before a task counts as late warns nobody in time.
const MIN_LEAD_SECONDS: i64 = 1800;
const ALARM: f64 = 0.5;
const CALIBRATION_BINS: usize = 5;

type Method = fn(&Chances) -> f64;

pub const METHODS: [(&str, Method); 5] = [
    ("blend", |chances| chances.blend),
    ("simulation", |chances| chances.simulation),
    ("network", |chances| chances.network),
    ("forward pass", |chances| chances.forward),
    ("always on time", |_| 0.0),
];

/// One forecast for one task, and how the task turned out.
pub struct Case {
    pub task: Node,
    pub day: Date,
    pub now: Instant,
    pub lead: i64,
    pub chances: Chances,
    pub was_late: bool,
}

pub struct Scores {
    pub accuracy: f64,
    /// The precision is `None` if there was no alarm, and the recall if nothing was late.
    pub precision: Option<f64>,
    pub recall: Option<f64>,
    pub f1: f64,
    pub brier: f64,
    pub brier_range: [f64; 2],
    /// The median time from the first alarm until the task counted as late, over the late runs that got an alarm.
    pub warning_seconds: Option<i64>,
    pub calibration: Vec<Bin>,
}

pub struct Bin {
    pub range: [f64; 2],
    pub forecasts: usize,
    pub mean_chance: f64,
    pub share_late: f64,
    pub share_late_range: [f64; 2],
}

/// Judges the tasks with a deadline, or all where none has one. `step` is called after each forecast.
pub fn replay(
    timing: &Timing<'_>,
    history: &History,
    days: &[Date],
    times: &[ClockTime],
    step: impl Fn() + Sync,
) -> Vec<Case> {
    let judges_all = timing.graph.tasks.iter().all(|task| task.settings().deadline.is_none());
    let cases_at = |(day, time): (Date, ClockTime)| {
        let now = timing.instant(day, time);
        let known = history.as_of(now);
        let then = Timing::new(timing.graph, timing.project, &known);
        let forecast = Forecast::new(&then, &known, day, now);
        let open = forecast.outlooks.iter().filter(|outlook| {
            forecast.tonight.progress[outlook.task].end().is_none() && outlook.late_after - now >= MIN_LEAD_SECONDS
        });
        let case = |outlook: &super::Outlook| {
            let has_failed = || timing.stopped_by(outlook.task, day).map(|_| true);
            let was_late =
                timing.past_run(outlook.task, day).map(|run| run.end > outlook.late_after).or_else(has_failed)?;
            Some(Case {
                task: outlook.task,
                day,
                now,
                lead: outlook.late_after - now,
                chances: outlook.chances,
                was_late,
            })
        };
        step();
        open.filter(|outlook| judges_all || outlook.deadline.is_some()).filter_map(case).collect::<Vec<_>>()
    };
    // A day's forecasts run side by side, and the days in turn, so that few copies of the history are held at once.
    days.iter()
        .flat_map(|day| times.par_iter().flat_map_iter(|time| cases_at((*day, *time))).collect::<Vec<_>>())
        .collect()
}

/// The 5th and 95th percentile of a mean, with whole nights drawn afresh, since a night's forecasts fail together.
fn interval<'a>(cases: impl Iterator<Item = &'a Case>, value: impl Fn(&Case) -> f64) -> [f64; 2] {
    let mut nights: BTreeMap<Date, (f64, f64)> = BTreeMap::new();
    for case in cases {
        let (sum, count) = nights.entry(case.day).or_default();
        *sum += value(case);
        *count += 1.0;
    }
    let nights = Vec::from_iter(nights.into_values());
    let mut random = fastrand::Rng::with_seed(1);
    let mean = |_| {
        let (sum, count) = nights
            .iter()
            .filter_map(|_| random.choice(&nights))
            .fold((0.0, 0.0), |all, night| (all.0 + night.0, all.1 + night.1));
        sum / count
    };
    let mut means: Vec<f64> = (0..1000).map(mean).collect();
    means.sort_by(f64::total_cmp);
    [means[50], means[949]]
}

impl Scores {
    pub fn of(cases: &[Case], method: Method) -> Self {
        let chance = |case: &Case| method(&case.chances);
        let count = |alarm: bool, late: bool| {
            cases.iter().filter(|case| (chance(case) > ALARM, case.was_late) == (alarm, late)).count() as f64
        };
        let hits = count(true, true);
        let false_alarms = count(true, false);
        let misses = count(false, true);
        let all = cases.len() as f64;
        let mut warnings: BTreeMap<(Date, Node), i64> = BTreeMap::new();
        for case in cases.iter().filter(|case| case.was_late && chance(case) > ALARM) {
            warnings.entry((case.day, case.task)).and_modify(|lead| *lead = case.lead.max(*lead)).or_insert(case.lead);
        }
        let bin = |index: usize| {
            let inside: Vec<&Case> = cases
                .iter()
                .filter(|case| ((chance(case) * CALIBRATION_BINS as f64) as usize).min(CALIBRATION_BINS - 1) == index)
                .collect();
            let mean =
                |of: &dyn Fn(&Case) -> f64| inside.iter().map(|case| of(case)).sum::<f64>() / inside.len() as f64;
            let range = [index, index + 1].map(|edge| edge as f64 / CALIBRATION_BINS as f64);
            (!inside.is_empty()).then(|| Bin {
                range,
                forecasts: inside.len(),
                mean_chance: mean(&chance),
                share_late: mean(&|case| u8::from(case.was_late).into()),
                share_late_range: interval(inside.iter().copied(), |case| u8::from(case.was_late).into()),
            })
        };
        Self {
            accuracy: 1.0 - (false_alarms + misses) / all,
            precision: (hits + false_alarms > 0.0).then(|| hits / (hits + false_alarms)),
            recall: (hits + misses > 0.0).then(|| hits / (hits + misses)),
            f1: 2.0 * hits / (2.0 * hits + false_alarms + misses).max(1.0),
            brier: cases.iter().map(|case| (chance(case) - f64::from(u8::from(case.was_late))).powi(2)).sum::<f64>()
                / all,
            brier_range: interval(cases.iter(), |case| (chance(case) - f64::from(u8::from(case.was_late))).powi(2)),
            warning_seconds: median(warnings.into_values()),
            calibration: (0..CALIBRATION_BINS).filter_map(bin).collect(),
        }
    }
}
