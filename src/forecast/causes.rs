//! Traces a task's delay to where it arises, along the inputs that it waits for last.

use super::{Hold, NightState, Progress};
use crate::graph::Node;
use crate::history::Instant;
use crate::timing::Timing;

/// A smaller delay is the usual wobble, and has no cause worth naming.
const MIN_DELAY_SECONDS: i64 = 600;
const MAX_CAUSES: usize = 3;

/// Why a task is late.
#[derive(Clone)]
pub enum Cause {
    /// The nodes at which the delay arises, with the largest part first. The list is empty if there is hardly any
    /// delay.
    Nodes(Vec<Node>),
    /// The whole night is slow, and nothing stands out. This holds the node that adds most, if any does.
    Pace(Option<Node>),
    /// The task would be late on a usual night too.
    Deadline,
}

impl Cause {
    pub fn nodes(&self) -> &[Node] {
        if let Self::Nodes(nodes) = self { nodes } else { &[] }
    }
}

pub struct Delays {
    usual: Vec<Instant>,
    gates: Vec<Option<Node>>,
    /// For each node, how much later than usual it ends.
    totals: Vec<i64>,
    /// For each node, those of its chain that add most to its delay, each with what it adds beyond tonight's pace.
    culprits: Vec<Vec<(i64, Node)>>,
}

impl Delays {
    pub fn new(timing: &Timing<'_>, tonight: &NightState, expected: &[Instant], pace: f64) -> Self {
        let usual = &tonight.usual;
        let count = expected.len();
        let totals = (0..count).map(|node| expected[node] - usual.finish[node]).collect();
        let mut delays =
            Self { usual: usual.finish.clone(), gates: vec![None; count], totals, culprits: vec![Vec::new(); count] };
        for node in (timing.graph.tasks.len()..count).chain(timing.graph.order.iter().copied()) {
            let mut delay = delays.totals[node];
            let mut is_seen = true;
            if !usual.arrives[node] {
                let gate = tonight.gate(timing, node, expected);
                let takes = usual.wait[node] as f64 + usual.duration[node] as f64 * pace.max(1.0);
                delay = expected[node] - gate.map_or(usual.earliest[node], |gate| expected[gate]) - takes as i64;
                is_seen = tonight.progress[node] != Progress::Waiting
                    || tonight.ready(timing, node).is_some_and(|ready| ready < tonight.now);
                delays.gates[node] = gate;
            }
            let culprit = if let Some(Hold::FailedRun(failed, _)) = tonight.holds[node] { failed } else { node };
            let mut culprits = delays.gates[node].map(|gate| delays.culprits[gate].clone()).unwrap_or_default();
            if (is_seen || tonight.holds[node].is_some()) && delay > 0 {
                culprits.push((delay, culprit));
            }
            culprits.sort_by_key(|(delay, _)| -delay);
            culprits.truncate(MAX_CAUSES);
            delays.culprits[node] = culprits;
        }
        delays
    }

    /// Returns why a task is late. A node counts as a cause if it adds a quarter of the delay.
    pub fn cause(&self, task: Node, is_at_risk: bool, threshold: Instant) -> Cause {
        let total = self.totals[task];
        let stands_out =
            |(delay, _): &&(i64, Node)| delay * 4 >= total.max(MIN_DELAY_SECONDS).max(self.usual[task] - threshold);
        let marked: Vec<Node> = self.culprits[task].iter().filter(stands_out).map(|(_, node)| *node).collect();
        let is_too_early = self.usual[task] - threshold > total.max(0);
        if is_at_risk && is_too_early {
            Cause::Deadline
        } else if is_at_risk && marked.is_empty() {
            Cause::Pace(self.culprits[task].first().map(|(_, node)| *node).or(self.gates[task]))
        } else if is_at_risk || total >= MIN_DELAY_SECONDS {
            Cause::Nodes(marked)
        } else {
            Cause::Nodes(Vec::new())
        }
    }
}
