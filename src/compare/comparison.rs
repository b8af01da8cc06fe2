//! Every job of every schedule as a task of one graph, and what that graph says of the schedules.

use std::collections::BTreeSet;

use rayon::prelude::*;

use super::order::Order;
use super::waits::{self, Resolved};
use super::{Draft, Found, Gap, Job, JobId, Schedule, Scheduler, Work, WrongDay, airflow, days, verdict};
use crate::cache::Cache;
use crate::compile::{Doubt, Script, Scripts};
use crate::graph::{Edge, Graph, Node, Task};
use crate::model::{Error, HashMap, Result, TaskId};
use crate::script::{Form, folder_of};
use crate::settings::{Project, Role};

/// The tasks that the jobs stand for.
pub struct JobGraph {
    pub scripts: Scripts,
    pub graph: Graph,
}

pub struct Comparison<'a> {
    pub schedules: Vec<Schedule>,
    pub scripts: &'a Scripts,
    pub graph: &'a Graph,
    /// The missing edges, in the order of their readers.
    pub gaps: Vec<Gap>,
    pub wrong_days: Vec<WrongDay>,
    /// The order of each schedule's jobs, by its own edges.
    pub(super) orders: Vec<Order>,
    pub(super) waits: HashMap<JobId, Vec<Resolved>>,
    /// The schedules that wait for something outside themselves.
    pub(super) waiting_schedules: BTreeSet<usize>,
    nodes: Vec<Vec<Option<Node>>>,
}

fn task_id((schedule, job): JobId) -> TaskId {
    TaskId::new(&format!("{schedule} {job}"))
}

fn job_ids(schedules: &[Schedule]) -> impl Iterator<Item = JobId> {
    schedules.iter().enumerate().flat_map(|(index, schedule)| (0..schedule.jobs.len()).map(move |job| (index, job)))
}

impl JobGraph {
    pub fn of(found: &Found, project: &Project, cache: &Cache) -> Result<Self> {
        let task = |id: JobId| {
            let schedule = &found.schedules[id.0];
            Draft::of(&schedule.jobs[id.1], schedule).into_task(task_id(id), &schedule.jobs[id.1], project)
        };
        let tasks: Vec<_> = Vec::from_iter(job_ids(&found.schedules)).into_par_iter().map(task).collect();
        let tasks = tasks.into_iter().filter_map(Result::transpose).collect::<Result<_>>()?;
        let scripts = Scripts::of_tasks(project, tasks, &found.dag_files, cache)?;
        Ok(Self { graph: Graph::build(project, &scripts, Default::default())?, scripts })
    }
}

impl<'a> Comparison<'a> {
    /// Compares the `schedules`, and those of the DAG files among `scripts`, with the graph.
    pub fn of(mut schedules: Vec<Schedule>, scripts: &'a Scripts, graph: &'a Graph, project: &Project) -> Result<Self> {
        schedules.extend(airflow::schedules(scripts));
        if schedules.is_empty() {
            return Err(super::no_schedule());
        }
        let mut orders = Vec::new();
        for schedule in &mut schedules {
            let order = Order::with_loose_edges(schedule.jobs.len(), &schedule.edges, &schedule.loose_edges);
            if let Some(job) = order.stuck.map(|job| &schedule.jobs[job]) {
                let error = Error::new(format!("{} is in or below a cycle of jobs that wait for each other", job.name));
                let error = error.help("remove one of those waits").at(job.place.clone());
                // Airflow refuses only that one DAG, and goes on with the others.
                if schedule.scheduler != Scheduler::Airflow {
                    return Err(error);
                }
                schedule.findings.push(error);
            }
            orders.push(order);
        }
        let mut nodes = vec![Vec::new(); schedules.len()];
        for id in job_ids(&schedules) {
            let task = if let Work::OfDag(task) = schedules[id.0].jobs[id.1].action.work { task } else { task_id(id) };
            nodes[id.0].push(graph.task_node(&task));
        }
        let mut comparison = Self {
            schedules,
            scripts,
            graph,
            gaps: Vec::new(),
            wrong_days: Vec::new(),
            orders,
            waits: HashMap::default(),
            waiting_schedules: BTreeSet::new(),
            nodes,
        };
        comparison.waits = waits::resolve(&comparison, project);
        comparison.waiting_schedules = comparison.waits.keys().map(|(schedule, _)| *schedule).collect();
        for (schedule, job) in
            comparison.waits.values().flatten().filter(|it| it.tables.is_empty()).flat_map(|it| &it.jobs)
        {
            comparison.schedules[*schedule].jobs[*job].is_awaited = true;
        }
        comparison.gaps = verdict::gaps(&comparison, project);
        comparison.wrong_days = days::check(&comparison, project);
        Ok(comparison)
    }

    pub fn job_ids(&self) -> impl Iterator<Item = JobId> {
        job_ids(&self.schedules)
    }

    pub fn job(&self, (schedule, job): JobId) -> &Job {
        &self.schedules[schedule].jobs[job]
    }

    pub(super) fn is_sensor(&self, id: JobId) -> bool {
        self.job(id).is_sensor
    }

    pub fn has_jobs_before(&self, (schedule, job): JobId) -> bool {
        !self.orders[schedule].before[job].is_empty()
    }

    pub(super) fn node(&self, (schedule, job): JobId) -> Option<Node> {
        self.nodes[schedule][job]
    }

    pub fn task(&self, id: JobId) -> Option<&'a Task> {
        self.node(id).map(|node| &self.graph.tasks[node])
    }

    /// Returns the id that a task of a DAG file has in the project's own graph.
    pub fn task_of_dag(&self, id: JobId) -> Option<TaskId> {
        if let Work::OfDag(task) = self.job(id).action.work { Some(task) } else { None }
    }

    pub fn script(&self, id: JobId) -> Option<&'a Script> {
        self.task(id)?.script(self.scripts)
    }

    /// The edge that the SQL alone puts between two jobs.
    pub(super) fn edge(&self, writer: JobId, reader: JobId) -> Option<&'a Edge> {
        self.graph.edge(self.node(writer)?, self.node(reader)?)
    }

    fn gaps_between(&self, first: JobId, end: JobId) -> &[Gap] {
        let before = |id: JobId| self.gaps.partition_point(|gap| gap.reader < id);
        &self.gaps[before(first)..before(end)]
    }

    pub fn gaps_of(&self, reader: JobId) -> &[Gap] {
        self.gaps_between(reader, (reader.0, reader.1 + 1))
    }

    /// Returns the missing edges whose reader is in this schedule.
    pub fn gaps_into(&self, schedule: usize) -> &[Gap] {
        self.gaps_between((schedule, 0), (schedule + 1, 0))
    }

    /// Returns whether a missing edge is an error. DAGs are meant to wait for each other by sensors, but other
    /// schedulers' flows are often left to the clock on purpose.
    pub fn is_error(&self, gap: &Gap) -> bool {
        gap.writer.0 == gap.reader.0 || self.schedules[gap.reader.0].scheduler == Scheduler::Airflow
    }

    /// Why some of a job's tables may be unknown.
    pub fn doubt(&self, id: JobId) -> Option<Doubt> {
        match &self.job(id).action.work {
            Work::Unknown(why) => {
                Some(Doubt { reason: "the job names no script that is in the repository", detail: why.clone() })
            }
            _ => self.script(id)?.doubt(),
        }
    }

    /// Returns whether any job is known to touch a table. If none is, nothing has been compared.
    pub fn has_any_table(&self) -> bool {
        self.job_ids()
            .filter_map(|id| self.task(id))
            .any(|task| !task.access.reads.is_empty() || !task.access.writes.is_empty() || task.access.exports)
    }

    /// Scripts that stand beside those of the jobs, and that no job runs.
    pub fn idle_scripts<'p>(&self, project: &'p Project) -> Vec<&'p str> {
        let run: BTreeSet<&str> = self.job_ids().filter_map(|id| self.job(id).script()).collect();
        let used: BTreeSet<&str> = self
            .scripts
            .all
            .iter()
            .flat_map(|script| &script.side_effects.files)
            .map(|file| file.path.as_str())
            .collect();
        let folders: BTreeSet<&str> = run.iter().map(|path| folder_of(path)).collect();
        let is_script =
            |path: &str| Form::of(path).is_some_and(|form| form != Form::DataX) && project.role(path) != Role::Schema;
        let is_idle = |path: &&str| {
            folders.contains(folder_of(path)) && is_script(path) && !run.contains(path) && !used.contains(path)
        };
        project.snapshot.paths().filter(is_idle).collect()
    }
}
