//! Replays past nights scan by scan, to count what `watch` would have said.

use jiff::civil::Date;
use rayon::prelude::*;

use super::alerts::SentAlerts;
use super::hindsight::Hindsight;
use super::{Blend, Forecast, NightState, Past};
use crate::history::History;
use crate::timing::Timing;

/// The model is fitted once a night, as of this long after the night's start.
const FITTED_AT_SECONDS: i64 = 2 * 3600;

pub struct ReplayedNight {
    pub day: Date,
    pub messages: usize,
    /// The number of causes behind missed deadlines. It is 0 on a night when every deadline held.
    pub true_causes: usize,
    /// For each missed deadline, how many seconds before it the first warning came; 0 with none.
    pub warnings: Vec<i64>,
}

pub fn replay(timing: &Timing<'_>, history: &History, days: &[Date], step: impl Fn() + Sync) -> Vec<ReplayedNight> {
    let interval = timing.project.settings.watch.interval().0.max(60);
    let last_row = history.last_row().unwrap_or(0);
    let night = |&day: &Date| {
        let origin = timing.origin(day);
        let known = history.as_of(timing.origin(day));
        let then = Timing::new(timing.graph, timing.project, &known);
        let past = Past::before(day, &then, &known);
        let blend = Blend::fit(&past, &known, FITTED_AT_SECONDS);
        let truth = Hindsight::of(timing, history, day, last_row);
        let end = truth
            .outcomes
            .iter()
            .map(|outcome| outcome.end.unwrap_or(origin + 86_400))
            .max()
            .unwrap_or(origin)
            .min(origin + 86_400);
        let mut sent = SentAlerts::default();
        let mut messages = 0;
        let mut first_told = crate::model::HashMap::default();
        for now in (origin..end + interval).step_by(interval as usize) {
            let forecast = Forecast::of(&past, &blend, NightState::at(&then, history, day, now));
            let statuses = forecast.statuses();
            for alert in forecast.alerts(statuses.iter(), &mut sent) {
                messages += 1;
                for status in alert.statuses.iter().filter(|status| status.level.is_some()) {
                    first_told.entry(status.outlook.task).or_insert((status.outlook.late_after - now).max(0));
                }
            }
        }
        step();
        let missed = truth.outcomes.iter().filter(|outcome| outcome.miss.is_some());
        ReplayedNight {
            day,
            messages,
            true_causes: truth.true_causes(),
            warnings: missed.map(|outcome| first_told.get(&outcome.task).copied().unwrap_or(0)).collect(),
        }
    };
    days.par_iter().map(night).collect()
}
