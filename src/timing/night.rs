//! One run day worked forward to expected finishes, and back from its deadlines to latest starts.

use jiff::civil::Date;

use super::Timing;
use crate::graph::Node;
use crate::history::Instant;

/// One run day as it is expected to go. Each list has an entry for every node.
#[derive(Clone)]
pub struct Night {
    pub day: Date,
    pub due: Vec<bool>,
    pub duration: Vec<i64>,
    pub wait: Vec<i64>,
    /// The run's start or `not_before`; for what merely arrives, its arrival.
    pub earliest: Vec<Instant>,
    /// Whether the node is a source or an hourly job, whose time does not follow from its inputs.
    pub arrives: Vec<bool>,
    pub finish: Vec<Instant>,
    /// The input that the node waited for last.
    pub gate: Vec<Option<Node>>,
}

#[derive(Clone, Copy)]
pub struct Latest {
    pub finish: Instant,
    /// The task whose deadline demands it.
    pub driven_by: Node,
}

impl Timing<'_> {
    /// The day as it would go if everything took its usual time.
    pub fn usual_night(&self, day: Date) -> Night {
        let graph = self.graph;
        let origin = self.origin(day);
        let nodes = || 0..graph.node_count();
        let earliest = |node: Node| {
            let set = graph.source(node).map_or_else(
                || graph.tasks[node].settings().not_before,
                |source| source.declared.as_ref().and_then(|settings| settings.ready_by),
            );
            self.usual[node]
                .arrival
                .map(|arrival| origin + arrival)
                .or(set.map(|time| self.instant(day, time)))
                .unwrap_or_else(|| if self.hours[node].is_some() { self.scheduled(node, day) } else { origin })
        };
        let mut night = Night {
            day,
            due: nodes()
                .map(|node| self.project.calendar.has_run_on(graph.due(node), day) && !self.usual[node].idle)
                .collect(),
            duration: self.usual.iter().map(|usual| usual.duration).collect(),
            wait: self.usual.iter().map(|usual| usual.wait).collect(),
            earliest: nodes().map(earliest).collect(),
            arrives: nodes().map(|node| graph.source(node).is_some() || self.usual[node].arrival.is_some()).collect(),
            finish: Vec::new(),
            gate: Vec::new(),
        };
        self.work_forward(&mut night, None);
        night
    }

    /// Fills in `finish` and `gate`, as if the edge `without` were gone.
    pub fn work_forward(&self, night: &mut Night, without: Option<(Node, Node)>) {
        night.finish.clone_from(&night.earliest);
        night.gate = vec![None; night.due.len()];
        for &task in self.graph.order.iter().filter(|task| night.due[**task] && !night.arrives[**task]) {
            let is_before = |input: &Node| {
                self.graph.tasks.get(*input).is_none_or(|input| input.depth < self.graph.tasks[task].depth)
            };
            let inputs = self
                .inputs(task)
                .filter(|input| night.due[*input] && without != Some((*input, task)))
                .filter(is_before);
            // A source that is simply there from the start holds nothing up.
            let holds = |input: &Node| {
                night.finish[*input] > night.earliest[task]
                    || !night.arrives[*input] && night.finish[*input] == night.earliest[task]
            };
            let gate = inputs.filter(holds).max_by_key(|input| (night.finish[*input], std::cmp::Reverse(*input)));
            night.gate[task] = gate;
            night.finish[task] = gate.map_or(night.earliest[task], |input| night.finish[input])
                + night.wait[task]
                + night.duration[task];
        }
    }

    /// The deadlines of the tasks that are due.
    pub fn deadlines(&self, night: &Night) -> Vec<(Node, Instant)> {
        let due = self.graph.tasks.iter().enumerate().filter(|(node, _)| night.due[*node]);
        due.filter_map(|(node, task)| Some((node, self.instant(night.day, task.settings().deadline?)))).collect()
    }

    /// For each node, the latest finish that keeps every target. The earliest demand wins.
    pub fn work_back(&self, night: &Night, targets: &[(Node, Instant)]) -> Vec<Option<Latest>> {
        let mut latest: Vec<Option<Latest>> = vec![None; night.due.len()];
        for &(task, finish) in targets {
            latest[task] = Some(Latest { finish, driven_by: task });
        }
        for &task in self.graph.order.iter().rev().filter(|task| !night.arrives[**task]) {
            let Some(bound) = latest[task] else { continue };
            let demand = Latest { finish: bound.finish - night.duration[task] - night.wait[task], ..bound };
            for input in self.inputs(task).filter(|input| night.due[*input]) {
                if latest[input].is_none_or(|known| demand.finish < known.finish) {
                    latest[input] = Some(demand);
                }
            }
        }
        latest
    }
}

impl Night {
    pub fn start(&self, task: Node) -> Instant {
        self.finish[task] - self.duration[task]
    }

    /// The chain that decides when `target` ends, first node first.
    pub fn critical_path(&self, target: Node) -> Vec<Node> {
        let mut path: Vec<Node> = std::iter::successors(Some(target), |node| self.gate[*node]).collect();
        path.reverse();
        path
    }
}
