//! The runs of one file in a form that the cache stores small and reads fast.

use jiff::civil::Date;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use super::{History, Run, State};
use crate::model::Name;

/// A run as its year, month and day, its start counted from the one before, its length, whether it succeeded, and its
/// hour.
type PackedRun = (i16, i8, i8, i64, Option<i64>, bool, Option<i8>);

/// For each task, its last run alone and all its runs.
#[derive(Serialize, Deserialize)]
pub struct Packed(Vec<(Name, [ByteBuf; 2])>);

impl Packed {
    pub fn of(history: &History) -> Self {
        let pack = |runs: &[Run]| {
            let before = std::iter::once(0).chain(runs.iter().map(|run| run.start));
            let one = |(run, before): (&Run, i64)| {
                (
                    run.day.year(),
                    run.day.month(),
                    run.day.day(),
                    run.start - before,
                    run.end.map(|end| end - run.start),
                    run.state == State::Success,
                    run.hour,
                )
            };
            postcard::to_stdvec(&runs.iter().zip(before).map(one).collect::<Vec<PackedRun>>()).unwrap_or_default()
        };
        Self(
            history
                .runs
                .par_iter()
                .map(|(task, runs)| (*task, [&runs[runs.len() - 1..], runs].map(|runs| pack(runs).into())))
                .collect(),
        )
    }

    pub fn unpack(self, is_wanted: &(impl Fn(&str) -> bool + Sync)) -> Option<History> {
        let unpack = |(task, [last, all]): (Name, [ByteBuf; 2])| {
            let packed: Vec<PackedRun> = postcard::from_bytes(if is_wanted(&task) { &all } else { &last }).ok()?;
            let mut runs = Vec::with_capacity(packed.len());
            let mut start = 0;
            for (year, month, day, step, length, has_succeeded, hour) in packed {
                start += step;
                let state =
                    if has_succeeded { State::Success } else { length.map_or(State::Running, |_| State::Failed) };
                runs.push(Run {
                    day: Date::new(year, month, day).ok()?,
                    start,
                    task,
                    end: length.map(|length| start + length),
                    state,
                    hour,
                });
            }
            Some((task, runs))
        };
        Some(History { runs: self.0.into_par_iter().map(unpack).collect::<Option<_>>()?, ..History::default() })
    }
}
