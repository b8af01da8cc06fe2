//! How past nights went: what finished, what stopped, and why each deadline was missed.

use std::collections::BTreeSet;

use jiff::civil::Date;
use rayon::prelude::*;

use super::causes::{Cause, Delays};
use super::{NightState, Progress, needs_a_person};
use crate::graph::Node;
use crate::history::{History, Instant};
use crate::model::add_days;
use crate::timing::Timing;

const MAX_NIGHTS: usize = 400;

/// One night, as the history's last row leaves it.
pub struct Hindsight {
    pub state: NightState,
    /// For each node that never ended: itself, or the one above it at which the night stopped.
    pub stopped_by: Vec<Option<Node>>,
    pub outcomes: Vec<Outcome>,
    /// The history ends before the next night begins, so what has not ended may still do so.
    pub is_newest: bool,
}

/// How a task with a deadline turned out.
pub struct Outcome {
    pub task: Node,
    /// When the task ended, if it ever did.
    pub end: Option<Instant>,
    /// Why the deadline was missed, if it was.
    pub miss: Option<Cause>,
}

impl Hindsight {
    pub fn of(timing: &Timing<'_>, history: &History, day: Date, last_row: Instant) -> Self {
        let graph = timing.graph;
        let state = NightState::at(timing, history, day, last_row.max(timing.origin(day)));
        let mut stopped_by: Vec<Option<Node>> = vec![None; graph.node_count()];
        let mut finishes = state.usual.finish.clone();
        for node in (graph.tasks.len()..graph.node_count())
            .chain(graph.order.iter().copied())
            .filter(|node| state.usual.due[*node])
        {
            let above = timing
                .inputs(node)
                .find_map(|input| stopped_by[input])
                .filter(|_| state.progress[node] == Progress::Waiting);
            // A task that was added later has missed nothing. One whose first run came as soon as it could was there.
            let first_day = timing.days_on_schedule(history, node).next();
            let had_no_chance = |blocker: Node| {
                !timing.past[blocker].iter().any(|run| run.day > day && first_day.is_none_or(|first| run.day < first))
            };
            let existed = first_day.is_some_and(|first| first <= day) || above.is_some_and(had_no_chance);
            stopped_by[node] = above.or(Some(node)).filter(|_| existed && state.progress[node].end().is_none());
            finishes[node] = state.progress[node].end().unwrap_or(finishes[node]);
        }
        let delays = Delays::new(timing, &state, &finishes, state.pace());
        let outcome = |(task, deadline): (Node, Instant)| match (state.progress[task], stopped_by[task]) {
            (Progress::Done { end, .. }, _) => Some(Outcome {
                task,
                end: Some(end),
                miss: (end > deadline).then(|| delays.cause(task, true, deadline)),
            }),
            // The newest night may still be in time, unless it stands still until somebody acts.
            (_, Some(node)) if last_row > deadline || has_given_up(timing, &state, node) => {
                Some(Outcome { task, end: None, miss: Some(Cause::Nodes(vec![node])) })
            }
            _ => None,
        };
        let outcomes = timing.deadlines(&state.usual).into_iter().filter_map(outcome).collect();
        Self { is_newest: last_row < timing.origin(add_days(day, 1)), state, stopped_by, outcomes }
    }

    /// Returns whether a node that has not ended is merely still to come, when the history ends.
    pub fn is_still_to_come(&self, timing: &Timing<'_>, node: Node) -> bool {
        self.is_newest && self.stopped_by[node].is_some_and(|stopper| !has_given_up(timing, &self.state, stopper))
    }

    /// Applies `keep` to each night from the history's first to its last, even to one on which nothing ran.
    pub fn of_each<T: Send>(timing: &Timing<'_>, history: &History, keep: impl Fn(Self) -> T + Sync) -> Vec<T> {
        let with_rows = nights(timing, history);
        let last_row = history.last_row().unwrap_or(0);
        let Some((first, last)) = with_rows.first().zip(with_rows.last()) else { return Vec::new() };
        // Hourly rows may go on through nights on which no other task has run.
        let last = (*last).max(add_days(timing.project.calendar.run_day(crate::timing::timestamp(last_row)), -1));
        let days: Vec<Date> = first.series(jiff::Span::new().days(1)).take_while(|day| *day <= last).collect();
        days[days.len().saturating_sub(MAX_NIGHTS)..]
            .par_iter()
            .map(|day| keep(Self::of(timing, history, *day, last_row)))
            .collect()
    }

    /// Returns the number of causes behind the missed deadlines. A night that is slow as a whole counts as one.
    pub fn true_causes(&self) -> usize {
        self.outcomes
            .iter()
            .filter_map(|outcome| Some(outcome.miss.as_ref()?.nodes().first().copied()))
            .collect::<BTreeSet<_>>()
            .len()
    }
}

fn has_given_up(timing: &Timing<'_>, state: &NightState, node: Node) -> bool {
    matches!(state.progress[node], Progress::Failed { attempts, .. } if needs_a_person(&timing.graph.tasks[node], attempts))
}

/// The run days on which a task that is not hourly ran in its own time.
pub fn nights(timing: &Timing<'_>, history: &History) -> Vec<Date> {
    let nightly = (0..timing.graph.node_count()).filter(|node| !timing.graph.cadence(*node).is_hourly());
    let days: crate::model::HashSet<Date> = nightly.flat_map(|node| timing.days_on_schedule(history, node)).collect();
    days.into_iter().collect::<BTreeSet<_>>().into_iter().collect()
}
