//! How long a rerun will take.

use std::collections::BTreeMap;

use super::{Key, MAX_PERIODS};
use crate::graph::Repeat;
use crate::model::{Length, Period};
use crate::plan::RepeatOrder;
use crate::timing::Timing;

/// The longest chain of repeats at their usual times, or, if that is more, the time that all periods need in their lanes.
pub fn expected_length(repeats: &[Repeat], timing: &Timing<'_>) -> Length {
    let order = RepeatOrder::of(timing.graph, repeats);
    let mut finishes: BTreeMap<Key, i64> = BTreeMap::new();
    let mut finishes_alone: BTreeMap<Key, i64> = BTreeMap::new();
    let mut lengths: BTreeMap<Period, i64> = BTreeMap::new();
    for &Repeat { period, task, .. } in repeats {
        let before = [order.inputs(task, period), order.turns(task, period)].concat();
        let last = |finishes: &BTreeMap<Key, i64>, since: Option<Period>| {
            before.iter().filter(|key| Some(key.0) >= since).filter_map(|key| finishes.get(key)).copied().max()
        };
        let duration = timing.usual[task].duration;
        finishes.insert((period, task), last(&finishes, None).unwrap_or(0) + duration);
        let alone = last(&finishes_alone, Some(period)).unwrap_or(0) + duration;
        finishes_alone.insert((period, task), alone);
        let length = lengths.entry(period).or_default();
        *length = alone.max(*length);
    }
    let in_lanes = lengths.values().sum::<i64>() / MAX_PERIODS as i64;
    Length(finishes.into_values().fold(in_lanes, i64::max))
}
