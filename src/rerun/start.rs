//! Starts the repeats whose turn has come.

use std::collections::BTreeSet;

use jiff::Timestamp;

use super::journal::Started;
use super::tonight::Tonight;
use super::{Execution, Key};
use crate::airflow::{Dag, task_id, valid_id};
use crate::graph::{Direction, Edge, Repeat};
use crate::model::{Period, Result};
use crate::net::airflow::{Airflow, DagRun, Instance, InstanceState};

/// What one repeat needs now.
enum Action {
    /// The task has run by itself since its inputs ended.
    Accept(Timestamp),
    /// The task will run by itself, or does so now.
    Follow(Started),
    Clear(Started, InstanceState),
    ExtraRun,
    Delay(String),
    Refuse(String),
}

/// The runs that a period has in one DAG.
struct PeriodRuns<'a> {
    airflow: &'a Airflow,
    dag: String,
    runs: Vec<DagRun>,
}

impl PeriodRuns<'_> {
    fn own(&self, task: &str) -> Result<Option<(&DagRun, Instance)>> {
        let Some(run) = self.runs.first().filter(|run| run.offset == 0) else { return Ok(None) };
        Ok(self.airflow.instance(&self.dag, &run.id, task)?.map(|instance| (run, instance)))
    }

    fn has_a_success_of(&self, task: &str) -> Result<bool> {
        for run in &self.runs {
            if self.airflow.instance(&self.dag, &run.id, task)?.is_some_and(|it| it.state == InstanceState::Success) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

impl Execution<'_> {
    pub(super) fn start_what_is_ready(&mut self, airflow: &Airflow, now: Timestamp) -> Result<()> {
        let remaining = self.remaining();
        let key_of = |repeat: &Repeat| (repeat.period, repeat.task);
        let mut busy: BTreeSet<Period> =
            remaining.iter().filter(|it| self.is_started(key_of(it))).map(|it| it.period).collect();
        let mut tonight = Tonight::new(self.analysis, airflow, now);
        let mut delay = None;
        for key in remaining.iter().map(key_of) {
            if self.is_started(key) || self.is_over(key) || !self.is_ready(key, &BTreeSet::new()) {
                continue;
            }
            // A repair of the night under way is what that night itself is waiting for.
            if !tonight.is_current(key.0) && !busy.contains(&key.0) && busy.len() >= tonight.room()? {
                if busy.is_empty() {
                    delay = Some("Waiting, as tonight's tasks are short of slots".to_owned());
                }
                continue;
            }
            let runs = self.period_runs(airflow, key)?;
            match self.action(key, &runs, &mut tonight)? {
                Action::Accept(end) => self.finish(key, end),
                Action::Follow(started) => self.mark_started(key, started),
                Action::Clear(started, state) => {
                    self.clear(airflow, key, started, state, tonight.is_current(key.0))?;
                }
                Action::ExtraRun => self.start_extra_run(key, &runs, &mut tonight)?,
                Action::Delay(reason) => _ = delay.get_or_insert(format!("{} waits, as {reason}", self.name(key))),
                Action::Refuse(reason) => self.fail(key, reason),
            }
            if self.is_started(key) {
                busy.insert(key.0);
                self.journal.save()?;
            }
        }
        if delay != self.last_delay {
            self.news.extend(delay.clone());
            self.last_delay = delay;
        }
        Ok(())
    }

    /// Returns whether a repeat may start. Airflow keeps the order among the repeats that run `along` with it.
    fn is_ready(&self, (period, task): Key, along: &BTreeSet<Key>) -> bool {
        self.order.inputs(task, period).into_iter().all(|input| self.is_done(input) || along.contains(&input))
            && self.order.turns(task, period).into_iter().all(|earlier| self.is_over(earlier))
    }

    fn period_runs<'a>(&self, airflow: &'a Airflow, (period, task): Key) -> Result<PeriodRuns<'a>> {
        let dag = self.dag_id(task);
        Ok(PeriodRuns { airflow, runs: airflow.runs_at(&dag, self.analysis.project.calendar.slot(period))?, dag })
    }

    /// Returns whether a task has succeeded for the period. It looks in both DAGs and under earlier ids, since tasks
    /// move and are renamed.
    fn has_succeeded(&self, airflow: &Airflow, (period, task): Key) -> Result<bool> {
        let graph = &self.analysis.graph;
        let project = &self.analysis.project;
        let earlier_ids = graph.tasks[task].settings().renamed_from.iter().map(valid_id);
        let ids: Vec<String> = earlier_ids.chain([task_id(graph, task)]).collect();
        for dag in Dag::ALL.into_iter().filter(|dag| dag.grain == period.grain()).map(|dag| dag.id(project)) {
            if airflow.dag(&dag)?.is_none() {
                continue;
            }
            let runs = PeriodRuns { airflow, runs: airflow.runs_at(&dag, project.calendar.slot(period))?, dag };
            for id in &ids {
                if runs.has_a_success_of(id)? {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    /// Returns when the last of the repeats before this one ended, if it has any.
    fn ready_since(&self, (period, task): Key) -> Option<Timestamp> {
        let before = self.order.inputs(task, period).into_iter().chain(self.order.turns(task, period));
        before.filter_map(|key| Some(self.journal.done.get(&self.journal_key(key))?.end)).max()
    }

    /// Decides what to do about one task in one period. A refusal comes first. Next, an attempt that Airflow has made by
    /// itself is used if it can be. Only a new attempt has to be safe to repeat, and to wait for its inputs and for tonight.
    fn action(&self, key: Key, runs: &PeriodRuns<'_>, tonight: &mut Tonight<'_>) -> Result<Action> {
        let graph = &self.analysis.graph;
        let id = task_id(&self.analysis.graph, key.1);
        let own = runs.own(&id)?;
        let obstacle = self.unplanned_obstacle(key, runs.airflow)?;
        if let Some(refusal @ Action::Refuse(_)) = obstacle {
            return Ok(refusal);
        }
        if let Some((run, instance)) = own {
            // The attempt has read the new data if it started after this rerun had repeated its inputs.
            let is_fresh = self.ready_since(key).is_some_and(|since| instance.start >= Some(since));
            let under_way = Started { run: run.id.clone(), earlier_start: None };
            match instance.state {
                InstanceState::Success if is_fresh && !self.must_run.contains(&key) => {
                    return Ok(Action::Accept(instance.end.unwrap_or_default()));
                }
                InstanceState::Running if !is_fresh => {
                    return Ok(Action::Delay("it is running on the old data".into()));
                }
                state if !state.is_over() && !run.is_over => return Ok(Action::Follow(under_way)),
                _ => {}
            }
        }
        if let Some(table) = graph.tasks[key.1].unsafe_to_repeat().filter(|_| !self.is_forced)
            && self.has_succeeded(runs.airflow, key)?
        {
            let reason = format!("refused, as a second run would count rows of {table} twice");
            return Ok(Action::Refuse(format!("{reason}: remove those rows, and add `--force`")));
        }
        if let Some(delay) = obstacle {
            return Ok(delay);
        }
        if let Some(reason) = tonight.collision(key)? {
            return Ok(Action::Delay(reason));
        }
        Ok(match own {
            Some((run, instance)) if !run.is_over || instance.state != InstanceState::Success => {
                Action::Clear(Started { run: run.id.clone(), earlier_start: instance.start }, instance.state)
            }
            _ => Action::ExtraRun,
        })
    }

    /// An input that is no part of the plan, and that has not succeeded in the period's own run.
    fn unplanned_obstacle(&self, (period, task): Key, airflow: &Airflow) -> Result<Option<Action>> {
        let graph = &self.analysis.graph;
        let calendar = &self.analysis.project.calendar;
        let planned = self.order.inputs(task, period);
        for input in graph.edges_into(task).filter(|edge| edge.is_same_run()).map(|edge| edge.from) {
            let is_of_this_run = graph.tasks.get(input).is_some_and(|it| it.cadence.grain() == period.grain());
            if !is_of_this_run || !calendar.is_due_in(graph.due(input), period) || planned.contains(&(period, input)) {
                continue;
            }
            let runs = self.period_runs(airflow, (period, input))?;
            let id = task_id(graph, input);
            match runs.own(&id)?.map(|(_, instance)| instance.state) {
                None | Some(InstanceState::Success) => {}
                Some(_) if self.has_succeeded(airflow, (period, input))? => {}
                Some(state) if state.is_over() => {
                    let reason = format!("left out, as its input {} has not succeeded: rerun that", graph.name(input));
                    return Ok(Some(Action::Refuse(reason)));
                }
                Some(_) => return Ok(Some(Action::Delay(format!("its input {} has not ended", graph.name(input))))),
            }
        }
        Ok(None)
    }

    fn clear(
        &mut self,
        airflow: &Airflow,
        key: Key,
        started: Started,
        state: InstanceState,
        is_tonight: bool,
    ) -> Result<()> {
        let (period, task) = key;
        let graph = &self.analysis.graph;
        let has_failed = matches!(state, InstanceState::Failed | InstanceState::UpstreamFailed);
        // Tonight, the planned tasks that its failure has stopped go on with it, even if this command is interrupted.
        // Those of an earlier period wait for their turn, since they could replace what tonight uses.
        let goes_along =
            |edge: &Edge| has_failed && is_tonight && edge.is_same_run() && self.order.has((period, edge.to));
        let below = graph.search([task], Direction::Down, goes_along);
        if !airflow.clear(self.analysis, period, &below.found, has_failed)? {
            self.fail(key, format!("Airflow did not clear it in the run {}", started.run));
            return Ok(());
        }
        self.news.push(format!("{}: cleared", self.name(key)));
        self.mark_started(key, started);
        Ok(())
    }

    /// Starts an extra run, which takes along the later tasks of the same DAG and period that need nothing else.
    fn start_extra_run(&mut self, first: Key, runs: &PeriodRuns<'_>, tonight: &mut Tonight<'_>) -> Result<()> {
        let graph = &self.analysis.graph;
        let period = first.0;
        let mut along = BTreeSet::from([first]);
        for Repeat { task, .. } in self.remaining().into_iter().filter(|repeat| repeat.period == period) {
            let key = (period, task);
            let is_beside = Dag::of(&graph.tasks[task]) == Dag::of(&graph.tasks[first.1]);
            if is_beside
                && key != first
                && !self.is_started(key)
                && self.is_ready(key, &along)
                && matches!(self.action(key, runs, tonight)?, Action::ExtraRun)
            {
                along.insert(key);
            }
        }
        let ids: Vec<String> = along.iter().map(|(_, task)| task_id(graph, *task)).collect();
        let slot = self.analysis.project.calendar.slot(period);
        let run = runs.airflow.start_extra_run(&runs.dag, slot, &runs.runs, &ids)?;
        for key in along {
            self.news.push(format!("{}: started, in the run {run}", self.name(key)));
            self.mark_started(key, Started { run: run.clone(), earlier_start: None });
        }
        Ok(())
    }
}
