//! Which runs of a rerun must wait for which. Those that wait for none of each other go side by side.
//!
//! Say `orders` writes one partition a day, and `total` adds that day to its own result of the day before. Then all days of
//! `orders` can run at once, and the days of `total` go one after another.

use std::collections::BTreeSet;

use crate::graph::{Graph, Node, Repeat};
use crate::model::{HashMap, Period};

/// The tasks that one task's runs come after.
#[derive(Default)]
struct Before {
    /// The task reads what these write in the same period.
    same_period: Vec<Node>,
    /// The task may read what these write in any earlier period.
    earlier_inputs: Vec<Node>,
    /// The earlier periods of these tasks must be over, since the task would replace what they use.
    earlier_turns: Vec<Node>,
}

pub struct RepeatOrder {
    before: HashMap<Node, Before>,
    /// The periods in which each task is repeated.
    periods: HashMap<Node, BTreeSet<Period>>,
}

impl RepeatOrder {
    pub fn of(graph: &Graph, repeats: &[Repeat]) -> Self {
        let mut periods: HashMap<Node, BTreeSet<Period>> = HashMap::default();
        for repeat in repeats {
            periods.entry(repeat.task).or_default().insert(repeat.period);
        }
        let mut before: HashMap<Node, Before> = periods.keys().map(|task| (*task, Before::default())).collect();
        for &task in periods.keys() {
            if graph.tasks[task].holds_one_run() || graph.tasks[task].has_unknown_effects() {
                before.entry(task).or_default().earlier_turns.push(task);
            }
            for edge in graph.edges_into(task).filter(|edge| periods.contains_key(&edge.from)) {
                let writer = graph.due(edge.from);
                let reader = graph.due(task);
                let reaches_back = edge.links.iter().any(|link| link.days.farthest != Some(0) || link.days.ahead > 0)
                    || edge.links.iter().any(|link| link.days.hours.is_some_and(|(_, farthest)| farthest != Some(0)));
                let is_undated = graph.tasks[edge.from].holds_one_run();
                let own = before.entry(task).or_default();
                if edge.is_same_run() {
                    own.same_period.push(edge.from);
                }
                if writer != reader || reaches_back && !(is_undated && edge.is_same_run()) {
                    own.earlier_inputs.push(edge.from);
                }
                // A read with no last day would meet a later day while that is being written.
                if is_undated || edge.is_same_run() && edge.links.iter().any(|link| link.days.farthest.is_none()) {
                    before.entry(edge.from).or_default().earlier_turns.push(task);
                }
            }
        }
        Self { before, periods }
    }

    pub fn has(&self, (period, task): (Period, Node)) -> bool {
        self.periods.get(&task).is_some_and(|periods| periods.contains(&period))
    }

    pub fn last_period(&self, task: Node) -> Option<Period> {
        self.periods.get(&task)?.last().copied()
    }

    fn earlier(&self, tasks: &[Node], period: Period) -> Vec<(Period, Node)> {
        let of_task = |task: &Node| self.periods[task].range(..period).map(|it| (*it, *task)).collect::<Vec<_>>();
        tasks.iter().flat_map(of_task).collect()
    }

    /// The runs of the rerun whose results a run reads. It must not start if one of them fails.
    pub fn inputs(&self, task: Node, period: Period) -> Vec<(Period, Node)> {
        let before = &self.before[&task];
        let mut inputs = self.earlier(&before.earlier_inputs, period);
        let same = before.same_period.iter().filter(|input| self.periods[input].contains(&period));
        inputs.extend(same.map(|input| (period, *input)));
        inputs
    }

    /// Returns the runs that must be over before this one starts, however they end.
    pub fn turns(&self, task: Node, period: Period) -> Vec<(Period, Node)> {
        self.earlier(&self.before[&task].earlier_turns, period)
    }
}
