//! The scheduled runs that are under way, to which a rerun gives way.

use jiff::{SignedDuration, Timestamp};

use super::{Key, MAX_PERIODS};
use crate::airflow::{Dag, task_id};
use crate::graph::{Analysis, Node};
use crate::model::{Grain, Period, Result, add_days};
use crate::net::airflow::Airflow;

/// An undated table is not touched this shortly before the next night starts. For an hourly task it is a tenth of this.
const MARGIN: SignedDuration = SignedDuration::from_hours(1);

pub(super) struct Tonight<'a> {
    analysis: &'a Analysis,
    airflow: &'a Airflow,
    now: Timestamp,
    /// Each DAG whose current run has not ended, with that run's id. Airflow is asked only once it matters.
    under_way: Option<Vec<(Dag, String)>>,
    room: Option<usize>,
}

impl<'a> Tonight<'a> {
    pub fn new(analysis: &'a Analysis, airflow: &'a Airflow, now: Timestamp) -> Self {
        Self { analysis, airflow, now, under_way: None, room: None }
    }

    fn current(&self, grain: Grain) -> Period {
        self.analysis.project.calendar.period_at(grain, self.now)
    }

    pub fn is_current(&self, period: Period) -> bool {
        period == self.current(period.grain())
    }

    fn under_way(&mut self) -> Result<Vec<(Dag, String)>> {
        let Analysis { project, graph, .. } = self.analysis;
        if self.under_way.is_none() {
            let mut found = Vec::new();
            for dag in Dag::of_project(graph) {
                let id = dag.id(project);
                let slot = project.calendar.slot(self.current(dag.grain));
                let own = self.airflow.runs_at(&id, slot)?.into_iter().find(|run| run.offset == 0 && !run.is_over);
                // The run of a paused DAG stands still, and needs nothing.
                if let Some(run) = own
                    && self.airflow.dag(&id)?.is_some_and(|deployed| !deployed.is_paused)
                {
                    found.push((dag, run.id));
                }
            }
            self.under_way = Some(found);
        }
        Ok(self.under_way.clone().unwrap_or_default())
    }

    /// Returns how many earlier periods may run at once. That is `MAX_PERIODS` as a rule, one while tonight's run is
    /// under way, and none while a scheduled run lacks slots.
    pub fn room(&mut self) -> Result<usize> {
        if let Some(room) = self.room {
            return Ok(room);
        }
        let mut room = MAX_PERIODS;
        for (dag, run) in self.under_way()? {
            if self.airflow.lacks_slots(&dag.id(&self.analysis.project), &run)? {
                room = 0;
            } else if dag.grain == Grain::Day {
                room = room.min(1);
            }
        }
        Ok(*self.room.insert(room))
    }

    /// Why a repeat of an earlier period must not run now: it would put an old day into a table that tonight uses, or take
    /// tonight's day out of one.
    pub fn collision(&mut self, (period, task): Key) -> Result<Option<String>> {
        let Analysis { project, graph, .. } = self.analysis;
        let inputs = graph.edges_into(task).filter(|edge| edge.is_same_run()).map(|edge| edge.from);
        let is_undated = |node: &Node| graph.tasks.get(*node).is_some_and(|it| it.holds_one_run());
        let mut users: Vec<Node> = inputs.filter(is_undated).collect();
        if is_undated(&task) || graph.tasks[task].has_unknown_effects() {
            users.push(task);
            users.extend(graph.edges_from(task).filter(|_| is_undated(&task)).map(|edge| edge.to));
        }
        if users.is_empty() || self.is_current(period) {
            return Ok(None);
        }
        let current = self.current(period.grain());
        let (next, margin) = if period.is_hour() {
            (project.calendar.hours_later(current, 1), MARGIN / 10)
        } else {
            (Period::day(add_days(current.run_day, 1)), MARGIN)
        };
        if self.now + margin > project.calendar.slot(next) {
            return Ok(Some("the next scheduled run is about to use the same undated table".to_owned()));
        }
        for (dag, run) in self.under_way()? {
            for &user in users.iter().filter(|user| Dag::of(&graph.tasks[**user]) == dag) {
                let instance = self.airflow.instance(&dag.id(project), &run, &task_id(graph, user))?;
                if instance.is_some_and(|instance| !instance.state.is_over()) {
                    return Ok(Some(format!("tonight's {} has yet to use the same undated table", graph.name(user))));
                }
            }
        }
        Ok(None)
    }
}
