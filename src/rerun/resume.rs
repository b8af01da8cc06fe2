//! Decides what an interrupted rerun has to do once more, though it was done.
//!
//! Say that `stage` filled its undated table with the 20th, `fact` failed on that, and `stage` then put the latest day
//! back. To go on with `fact`, the 20th has to be staged again, and the latest day after it.

use std::collections::BTreeSet;

use super::{Execution, Key};
use crate::graph::Staging;

impl Execution<'_> {
    pub(super) fn reopen_what_no_longer_holds(&mut self) {
        if !self.journal.is_resumed() {
            return;
        }
        let keys: Vec<Key> = self.repeats.iter().map(|repeat| (repeat.period, repeat.task)).collect();
        let mut again: BTreeSet<Key> = BTreeSet::new();
        // The repeats are in order, so one pass reaches all that was made from the result of an edited script.
        for &(period, task) in &keys {
            let Some(done) = self.journal.done.get(&self.journal_key((period, task))) else { continue };
            let has_new_input = self.order.inputs(task, period).iter().any(|input| again.contains(input));
            if done.script != self.script_version(task) || has_new_input {
                again.insert((period, task));
            }
        }
        let graph = &self.analysis.graph;
        let staging = Staging::of(graph);
        let is_to_start = |key: &Key| again.contains(key) || !self.is_done(*key) && !self.is_started(*key);
        let mut open: Vec<Key> = keys.iter().copied().filter(is_to_start).collect();
        while let Some((period, task)) = open.pop() {
            let staged = graph.edges_into(task).filter(|edge| staging.passes_one(edge)).map(|edge| (period, edge.from));
            let restored = self.last_repeat_of(task).filter(|_| graph.tasks[task].holds_one_run());
            for key in staged.chain(restored).filter(|key| self.order.has(*key) && !self.is_started(*key)) {
                if again.insert(key) {
                    open.push(key);
                }
            }
        }
        for key in &again {
            self.journal.done.remove(&self.journal_key(*key));
        }
        self.must_run = again;
    }
}
