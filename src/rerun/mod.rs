//! Carries out a rerun through Airflow's API.
//!
//! Each task of each period is one **repeat**. It starts once the repeats that it reads are done, in one of two ways:
//!
//! - Where the period's own run is still going, or the task has not succeeded in it, the task is **cleared** there. That
//!   repairs the run itself, and frees the tasks that its failure had stopped.
//! - Otherwise it gets an **extra run** of its DAG, in which only the planned tasks run. That works for a new task, and for a
//!   day that has no run, and it cannot wake other tasks of an old run.
//!
//! `Execution::step` is called every few seconds. It sees what has ended, and starts what `tonight` has room for. The
//! `journal` keeps its progress, so that the same command goes on where an earlier one stopped.

mod estimate;
mod journal;
mod resume;
mod start;
mod tonight;

use std::collections::{BTreeMap, BTreeSet};

use crate::airflow::{Dag, RERUN_KEY, task_id};
use crate::graph::{Analysis, Node, Repeat};
use crate::model::{Error, Period, Result, join};
use crate::net::airflow::{Airflow, InstanceState};
use crate::plan::RepeatOrder;
pub use estimate::expected_length;
use journal::Done;
pub use journal::{Journal, Lane};

/// So many periods run side by side, which leaves most of a DAG's 16 active runs to the schedule.
const MAX_PERIODS: usize = 4;

/// A repeat, by its period and its task.
type Key = (Period, Node);

pub struct Execution<'a> {
    analysis: &'a Analysis,
    repeats: Vec<Repeat>,
    order: RepeatOrder,
    journal: Journal,
    /// The repeats that have failed or cannot run, each with the reason.
    failed: BTreeMap<Key, String>,
    /// The repeats for which no earlier success counts, as what it made has been replaced or is out of date.
    must_run: BTreeSet<Key>,
    /// A task that is unsafe to repeat may run even where it has succeeded before.
    is_forced: bool,
    /// The lines that are still to be shown.
    news: Vec<String>,
    last_delay: Option<String>,
}

impl<'a> Execution<'a> {
    pub fn new(analysis: &'a Analysis, repeats: Vec<Repeat>, journal: Journal, is_forced: bool) -> Self {
        let order = RepeatOrder::of(&analysis.graph, &repeats);
        let mut execution = Self {
            analysis,
            repeats,
            order,
            journal,
            failed: BTreeMap::new(),
            must_run: BTreeSet::new(),
            is_forced,
            news: Vec::new(),
            last_delay: None,
        };
        execution.reopen_what_no_longer_holds();
        execution
    }

    /// Takes the plan as it is once another night or hour has begun. What is done stays done.
    pub fn replan(&mut self, repeats: Vec<Repeat>) {
        self.order = RepeatOrder::of(&self.analysis.graph, &repeats);
        self.repeats = repeats;
    }

    /// Refuses what could only hang, run nothing, or run too much.
    pub fn require_deployed(&self, airflow: &Airflow) -> Result<()> {
        let Analysis { project, graph, .. } = self.analysis;
        let tasks: BTreeMap<Node, Dag> =
            self.repeats.iter().map(|it| (it.task, Dag::of(&graph.tasks[it.task]))).collect();
        for dag in Dag::ALL.into_iter().filter(|dag| tasks.values().any(|own| own == dag)) {
            let id = dag.id(project);
            let Some(deployed) = airflow.dag(&id)?.filter(|it| it.description.contains(RERUN_KEY)) else {
                return Err(Error::new(format!("this Airflow has no DAG {id} that can run some tasks alone"))
                    .help("release and deploy the DAGs of this version of sqldag first"));
            };
            if deployed.is_paused {
                let help =
                    if dag.is_core { "unpause it" } else { "add `--core` to leave its tasks out, or unpause it" };
                return Err(Error::new(format!("the DAG {id} is paused")).help(help));
            }
        }
        for (task, dag) in tasks {
            if !airflow.has_task(&dag.id(project), &task_id(graph, task))? {
                let message = format!("the DAG {} in Airflow has no task {}", dag.id(project), graph.name(task));
                return Err(Error::new(message).help(
                    "release and deploy it first, or run this in the deployed checkout; \
                     Airflow can take a minute to show a task that has just been deployed",
                ));
            }
        }
        Ok(())
    }

    /// The repeats that are neither done nor given up.
    pub fn remaining(&self) -> Vec<Repeat> {
        self.repeats.iter().copied().filter(|repeat| !self.is_over((repeat.period, repeat.task))).collect()
    }

    /// Returns what has happened since the last step.
    pub fn step(&mut self, airflow: &Airflow, now: jiff::Timestamp) -> Result<Vec<String>> {
        self.journal.saved = now;
        self.follow(airflow)?;
        self.give_up_on_readers_of_failures();
        self.start_what_is_ready(airflow, now)?;
        self.journal.save()?;
        Ok(std::mem::take(&mut self.news))
    }

    fn name(&self, (period, task): Key) -> String {
        format!("{} {}", self.analysis.project.calendar.label(period), self.analysis.graph.name(task))
    }

    /// Returns a repeat's key in the journal. Unlike its name, the key tells apart the two runs of an hour that the
    /// clocks repeat.
    fn journal_key(&self, (period, task): Key) -> String {
        format!("{} {}", self.analysis.project.calendar.slot(period), self.analysis.graph.name(task))
    }

    fn dag_id(&self, task: Node) -> String {
        Dag::of(&self.analysis.graph.tasks[task]).id(&self.analysis.project)
    }

    fn script_version(&self, task: Node) -> Option<u64> {
        Some(self.analysis.graph.tasks[task].script(&self.analysis.scripts)?.outline.fingerprint)
    }

    fn last_repeat_of(&self, task: Node) -> Option<Key> {
        Some((self.order.last_period(task)?, task))
    }

    fn mark_started(&mut self, key: Key, started: journal::Started) {
        self.journal.started.insert(self.journal_key(key), started);
        let task = &self.analysis.graph.tasks[key.1];
        if task.holds_one_run() && self.last_repeat_of(key.1) != Some(key) {
            self.journal.stale.insert(task.id.to_string(), self.journal.saved);
        }
    }

    pub fn is_done(&self, key: Key) -> bool {
        self.journal.done.contains_key(&self.journal_key(key))
    }

    fn is_over(&self, key: Key) -> bool {
        self.failed.contains_key(&key) || self.is_done(key)
    }

    fn is_started(&self, key: Key) -> bool {
        self.journal.started.contains_key(&self.journal_key(key))
    }

    fn finish(&mut self, key: Key, end: jiff::Timestamp) {
        self.journal.started.remove(&self.journal_key(key));
        self.journal.done.insert(self.journal_key(key), Done { end, script: self.script_version(key.1) });
        if self.last_repeat_of(key.1) == Some(key) {
            self.journal.stale.remove(self.analysis.graph.name(key.1));
        }
        self.news.push(format!("{}: done", self.name(key)));
    }

    fn fail(&mut self, key: Key, reason: String) {
        self.journal.started.remove(&self.journal_key(key));
        self.news.push(format!("{}: {reason}", self.name(key)));
        self.failed.insert(key, reason);
    }

    /// Looks at the repeats that have been started. One is done only once Airflow shows a success that began after
    /// that.
    fn follow(&mut self, airflow: &Airflow) -> Result<()> {
        for Repeat { period, task, .. } in self.remaining() {
            let key = (period, task);
            let Some(started) = self.journal.started.get(&self.journal_key(key)) else { continue };
            // Asking for the tasks of an extra run one by one would be slow, so a task is looked at in its turn.
            if self.order.inputs(task, period).into_iter().any(|input| !self.is_done(input)) {
                continue;
            }
            let dag = self.dag_id(task);
            let has_run_ended = airflow.has_ended(&dag, &started.run)?;
            let instance = airflow.instance(&dag, &started.run, &task_id(&self.analysis.graph, task))?;
            match instance.map(|instance| (instance.state, instance)) {
                // The scheduler has ended the run just as the task was cleared, so that has to be done again.
                Some((InstanceState::Waiting, _)) if has_run_ended => {
                    self.journal.started.remove(&self.journal_key(key));
                }
                Some((state, _)) if !state.is_over() => {}
                Some((InstanceState::Success, it)) if it.start != started.earlier_start => {
                    self.finish(key, it.end.or(it.start).unwrap_or_default());
                }
                Some((InstanceState::Failed, _)) => self.fail(key, format!("failed, in the run {}", started.run)),
                Some((InstanceState::UpstreamFailed, _)) => {
                    self.fail(key, format!("did not run, as something before it failed in the run {}", started.run));
                }
                _ => self.fail(key, format!("Airflow did not run it in the run {}", started.run)),
            }
        }
        Ok(())
    }

    fn give_up_on_readers_of_failures(&mut self) {
        for Repeat { period, task, .. } in if self.failed.is_empty() { Vec::new() } else { self.remaining() } {
            if let Some(input) = self.order.inputs(task, period).into_iter().find(|it| self.failed.contains_key(it)) {
                self.fail((period, task), format!("left out, as {} is not done", self.name(input)));
            }
        }
    }

    pub fn failure(&self, key: Key) -> Option<&str> {
        self.failed.get(&key).map(String::as_str)
    }

    pub fn repeats(&self) -> &[Repeat] {
        &self.repeats
    }

    /// Returns the closing words, and whether all went well. The journal stays only where there is something to resume.
    pub fn close(&mut self) -> Result<(String, bool)> {
        let done = self.repeats.iter().filter(|repeat| self.is_done((repeat.period, repeat.task))).count();
        let mut text = format!("{done} of {} done.", crate::model::count(self.repeats.len(), "run"));
        if done == self.repeats.len() {
            return self.journal.remove().map(|()| (text, true));
        }
        if !self.journal.started.is_empty() {
            text += " What has been started goes on in Airflow.";
        }
        if !self.journal.stale.is_empty() {
            let stale = join(self.journal.stale.keys(), ", ");
            text += &format!(" Until the rest is done, the undated tables of {stale} hold an earlier day.");
        }
        let first = if self.failed.is_empty() { "Run" } else { "Fix the cause, and run" };
        Ok((format!("{text} {first} the same command again to go on."), false))
    }
}
