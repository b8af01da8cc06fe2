//! A schedule as its file has it, with forks, decisions and embedded flows, flattened to jobs and edges.

use std::collections::BTreeSet;

use fixedbitset::FixedBitSet;

use super::order::Order;
use super::{Action, Firing, Job, Schedule, Scheduler};
use crate::model::{Error, HashMap, HashSet, Place};
use crate::script::Wait;

/// How deep flows may embed each other.
pub const MAX_NESTING: usize = 20;
/// The most steps of one schedule. An embedded flow counts as often as it is embedded.
pub const MAX_STEPS: usize = 200_000;

pub struct FlowStep {
    pub name: String,
    /// The name by which the other steps of its level refer to this one.
    pub key: String,
    /// The key of the step's workflow, if other schedules can wait for that.
    pub workflow: Option<String>,
    pub place: Place,
    pub kind: StepKind,
    /// The keys of the steps of the same level that this one waits for.
    pub after: Vec<String>,
}

pub enum StepKind {
    Job(Box<Action>),
    /// The step only passes order on.
    Pass,
    /// The steps that follow this one wait for something outside the schedule.
    Waits(Vec<Wait>),
    /// Only one of the steps that follow this one runs.
    Decision,
    Flow(Vec<FlowStep>),
}

impl FlowStep {
    pub fn new(name: &str, place: Place, kind: StepKind) -> Self {
        Self { name: name.into(), key: name.into(), workflow: None, place, kind, after: Vec::new() }
    }
}

impl StepKind {
    pub fn job(action: Action) -> Self {
        Self::Job(Box::new(action))
    }
}

/// A job, or a step that only passes order on.
#[derive(Default)]
struct Point {
    job: Option<usize>,
    next: Vec<usize>,
}

#[derive(Default)]
struct Flat {
    jobs: Vec<Job>,
    points: Vec<Point>,
    decisions: Vec<usize>,
    waits: Vec<(usize, Vec<Wait>)>,
    undecided: Vec<String>,
    findings: Vec<Error>,
}

impl Flat {
    fn point(&mut self) -> usize {
        self.points.push(Point::default());
        self.points.len() - 1
    }

    /// Adds the steps of one level. Gives the points with which it starts, and those with which it ends.
    fn add(&mut self, steps: Vec<FlowStep>, prefix: &str, outer_keys: &[(String, String)]) -> (Vec<usize>, Vec<usize>) {
        let mut last_points = HashMap::default();
        let mut waiting = Vec::new();
        for FlowStep { name, key, workflow, place, kind, after } in steps {
            let keys: Vec<_> =
                outer_keys.iter().cloned().chain(workflow.map(|workflow| (workflow, key.clone()))).collect();
            let (first, last) = self.add_step(format!("{prefix}{name}"), &place, keys, kind);
            if last_points.insert(key, last).is_some() {
                let error = Error::new(format!("two jobs are called {prefix}{name}")).help("rename one");
                self.findings.push(error.at(place.clone()));
            }
            waiting.push((name, place, after, first, last));
        }
        for (name, place, after, first, _) in &waiting {
            for key in after {
                match last_points.get(key) {
                    Some(before) => self.points[*before].next.push(*first),
                    None => {
                        let error = Error::new(format!("{name} waits for {key}, and there is no such job"));
                        self.findings.push(error.help("correct the name").at(place.clone()));
                    }
                }
            }
        }
        let starts = waiting.iter().filter(|(_, _, after, ..)| after.is_empty()).map(|(.., first, _)| *first);
        let ends = waiting.iter().map(|(.., last)| *last).filter(|last| self.points[*last].next.is_empty());
        (starts.collect(), ends.collect())
    }

    /// Adds one step, and returns its first and its last point.
    fn add_step(&mut self, name: String, place: &Place, keys: Vec<(String, String)>, kind: StepKind) -> (usize, usize) {
        let first = self.point();
        match kind {
            StepKind::Job(action) => {
                self.points[first].job = Some(self.jobs.len());
                let defined_in = place.path().to_owned();
                let place = place.clone();
                self.jobs.push(Job {
                    name,
                    place,
                    defined_in,
                    keys,
                    waits: Vec::new(),
                    is_sensor: false,
                    is_awaited: false,
                    hands_on_result: false,
                    action: *action,
                });
            }
            StepKind::Pass => {}
            StepKind::Waits(waits) => self.waits.push((first, waits)),
            StepKind::Decision => {
                self.decisions.push(first);
                self.undecided.push(format!("{name} chooses among the jobs after it, and all of them would now run"));
            }
            StepKind::Flow(inner) => {
                let (starts, ends) = self.add(inner, &format!("{name}:"), &keys);
                let last = self.point();
                self.points[first].next = if starts.is_empty() { vec![last] } else { starts };
                for end in ends {
                    self.points[end].next.push(last);
                }
                return (first, last);
            }
        }
        (first, first)
    }

    /// The first job on each way from these points.
    fn jobs_from(&self, starts: &[usize]) -> Vec<usize> {
        let mut open = starts.to_vec();
        let mut seen = HashSet::default();
        let mut jobs = Vec::new();
        while let Some(point) = open.pop() {
            match self.points[point].job {
                _ if !seen.insert(point) => {}
                Some(job) => jobs.push(job),
                None => open.extend(&self.points[point].next),
            }
        }
        jobs
    }

    /// For each job, the last points that it leads to.
    fn ends_of_jobs(&self) -> Vec<FixedBitSet> {
        let pairs =
            self.points.iter().enumerate().flat_map(|(at, point)| point.next.iter().map(move |next| (at, *next)));
        let order = Order::of(self.points.len(), &pairs.collect());
        let ends: FixedBitSet = (0..self.points.len()).filter(|at| self.points[*at].next.is_empty()).collect();
        let of_job = |at: usize| {
            let mut reached = order.later(at).clone();
            reached.insert(at);
            reached.intersect_with(&ends);
            reached
        };
        (0..self.points.len()).filter(|at| self.points[*at].job.is_some()).map(of_job).collect()
    }
}

impl Schedule {
    pub(super) fn empty(path: &str, scheduler: Scheduler) -> Self {
        Self {
            path: path.into(),
            name: None,
            scheduler,
            jobs: Vec::new(),
            edges: BTreeSet::new(),
            decisions: Vec::new(),
            flows: Vec::new(),
            firing: Firing::default(),
            undecided: Vec::new(),
            doubts: Vec::new(),
            findings: Vec::new(),
            hopeless_waits: Vec::new(),
            loose_edges: BTreeSet::new(),
            has_unknown_edges: false,
        }
    }

    pub(super) fn of(path: &str, scheduler: Scheduler, steps: Vec<FlowStep>) -> Self {
        let mut flat = Flat::default();
        flat.add(steps, "", &[]);
        let mut edges = BTreeSet::new();
        for (job, point) in flat.points.iter().filter_map(|point| Some((point.job?, point))) {
            edges.extend(flat.jobs_from(&point.next).into_iter().map(|later| (job, later)));
        }
        for (point, waits) in std::mem::take(&mut flat.waits) {
            for job in flat.jobs_from(&[point]) {
                flat.jobs[job].waits.extend(waits.iter().cloned());
            }
        }
        let branches = |point: &usize| flat.points[*point].next.iter().map(|first| flat.jobs_from(&[*first])).collect();
        Self {
            edges,
            decisions: flat.decisions.iter().map(branches).collect(),
            flows: if scheduler == Scheduler::AzkabanJobs { flat.ends_of_jobs() } else { Vec::new() },
            jobs: flat.jobs,
            undecided: flat.undecided,
            findings: flat.findings,
            ..Self::empty(path, scheduler)
        }
    }

    /// Gives these waits to the schedule's first jobs.
    pub(super) fn start_after(&mut self, waits: &[Wait]) {
        let later: HashSet<usize> = self.edges.iter().map(|(_, job)| *job).collect();
        for (_, job) in self.jobs.iter_mut().enumerate().filter(|(at, _)| !later.contains(at)) {
            job.waits.extend(waits.iter().cloned());
        }
    }
}

pub fn too_many_steps(place: Place) -> Error {
    Error::new(format!("with the flows that it embeds, this schedule has more than {MAX_STEPS} steps"))
        .help("compare its flows one by one")
        .at(place)
}
