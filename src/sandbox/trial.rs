//! `try`: chooses the tasks, and runs them on each side.

use std::collections::BTreeSet;

use jiff::civil::Date;

use super::Cause;
use super::findings::{Ran, TableResult, look_at, written_tables};
use super::fixtures::Fixtures;
use super::reach::Reach;
use super::runner::{State, TaskResult};
use super::session::{Sandbox, Site};
use super::shape::Shape;
use super::world::World;
use crate::graph::{Analysis, Direction, Edge, Graph, Node, Task};
use crate::model::{Period, Result, TableName, join};

pub struct Request<'a> {
    pub branch: &'a Analysis,
    pub base: Option<&'a Analysis>,
    /// The tasks that the user has named. With none, all count.
    pub named: Vec<Node>,
    pub day: Date,
    /// The hour for which hourly tasks run.
    pub hour: i8,
    pub site: Site,
}

#[derive(Default)]
pub struct Trial {
    /// The tasks, in the order in which they ran.
    pub tasks: Vec<TaskResult>,
    pub tables: Vec<TableResult>,
}

/// The tasks of the branch, each list in an order in which it can run.
struct Plan {
    /// On a local Spark, these make the inputs of the others from the fixtures, once for both sides.
    feeding: Vec<Node>,
    tried: Vec<Node>,
}

pub(super) fn carries_rows(graph: &Graph, edge: &Edge) -> bool {
    edge.is_same_run() && graph.tasks.get(edge.from).is_none_or(|task| task.check.is_none())
}

impl Request<'_> {
    pub fn period(&self) -> Period {
        Period::day(self.day)
    }

    fn period_of(&self, task: &Task) -> Period {
        self.branch.project.calendar.period_on(task.cadence.grain(), self.day, self.hour)
    }

    /// Returns whether any task has to run. If none does, no engine has to be started.
    pub fn has_work(&self) -> bool {
        let Some(base) = self.base else { return true };
        let mut reach = Reach::of(base, self.branch);
        !self.named.is_empty() || !reach.tasks.removed.is_empty() || !reach.affected().is_empty()
    }

    /// Runs the trial. Lineage says which columns an edit changes, and if the data shows more, the tasks below those
    /// are run as well.
    pub fn run(&self, sandbox: &mut Sandbox<'_>) -> Result<Trial> {
        let mut reach = self.base.map(|base| Reach::of(base, self.branch));
        let mut chosen = self.chosen(reach.as_mut());
        for round in 1.. {
            let trial = self.run_once(&chosen, reach.as_ref(), round, sandbox)?;
            let Some(reach) = &mut reach else { return Ok(trial) };
            for (table, found) in trial.tables.iter().filter_map(|it| Some((it.name, it.comparison.as_ref()?))) {
                let is_keyed = matches!(found.matching, super::Matching::ByKey(_));
                if found.rows_before != found.rows_after || found.added > 0 && (is_keyed || found.columns.is_empty()) {
                    reach.changes.add_rows(table);
                }
                for column in &found.columns {
                    reach.changes.add_column(table, column.name);
                }
            }
            let more = self.chosen(Some(reach));
            if more == chosen {
                return Ok(trial);
            }
            chosen = more;
        }
        unreachable!("each round adds a task, and there are only so many")
    }

    fn chosen(&self, reach: Option<&mut Reach<'_>>) -> BTreeSet<Node> {
        let graph = &self.branch.graph;
        let mut chosen: BTreeSet<Node> = match reach {
            Some(reach) => reach.affected(),
            None if self.named.is_empty() => (0..graph.tasks.len()).collect(),
            None => BTreeSet::new(),
        };
        if !self.named.is_empty() {
            let above = graph.search(self.named.iter().copied(), Direction::Up, |edge| carries_rows(graph, edge));
            chosen.retain(|task| above.reached(*task));
            chosen.extend(&self.named);
        }
        chosen
    }

    fn plan(&self, chosen: &BTreeSet<Node>, reach: Option<&Reach<'_>>, fixtures: &Fixtures) -> Plan {
        let Analysis { graph, scripts, .. } = self.branch;
        let mut tried = chosen.clone();
        let written: BTreeSet<TableName> =
            tried.iter().flat_map(|task| graph.tasks[*task].access.result_tables()).collect();
        let checks_one = |task: &Task| task.check.is_some() && !task.access.read_tables().is_disjoint(&written);
        tried.extend((0..graph.tasks.len()).filter(|task| checks_one(&graph.tasks[*task])));
        let mut needed = reach.map_or(Vec::new(), |reach| reach.needed_by_the_base(&tried, carries_rows));
        needed.retain(|_| self.site == Site::Local);
        needed.extend(&tried);
        let above = graph.search(needed, Direction::Up, |edge| carries_rows(graph, edge));
        let below = graph.search(tried.iter().copied(), Direction::Down, |edge| carries_rows(graph, edge));
        // Beside production, a task that the change leaves alone has its result there already.
        let runs_all_between = self.site == Site::Local || self.base.is_none();
        let mut plan = Plan { feeding: Vec::new(), tried: Vec::new() };
        let mut filled = fixtures.tables.clone();
        for &node in graph.order.iter().filter(|node| above.reached(**node)) {
            let task = &graph.tasks[node];
            let read = task.access.read_tables();
            let results = task.access.result_tables();
            // With no rows to work on, a task would only empty the fixture of its own table.
            let has_rows = read.is_empty() && results.is_disjoint(&fixtures.tables) || !read.is_disjoint(&filled);
            let makes_a_shape = results.iter().any(|table| Shape::selected(*table, &scripts.catalog, &[]).is_none());
            if tried.contains(&node) || below.reached(node) && runs_all_between && task.check.is_none() {
                plan.tried.push(node);
            } else if self.site == Site::Local && task.check.is_none() && (has_rows || makes_a_shape) {
                plan.feeding.push(node);
            }
            if has_rows {
                filled.extend(results);
            }
        }
        // A table that no fixture fills is empty, which says nothing about the data.
        let has_data = |task: &Task| self.site == Site::Scratch || !task.access.read_tables().is_disjoint(&filled);
        let asks_for_rows =
            |task: &Task| task.check.iter().flat_map(|it| &it.meanings).any(|it| it.starts_with("empty"));
        plan.tried.retain(|node| has_data(&graph.tasks[*node]) || !asks_for_rows(&graph.tasks[*node]));
        plan
    }

    fn run_once(
        &self,
        chosen: &BTreeSet<Node>,
        reach: Option<&Reach<'_>>,
        round: usize,
        sandbox: &mut Sandbox<'_>,
    ) -> Result<Trial> {
        let graph = &self.branch.graph;
        let period = self.period();
        let fixtures =
            if self.site == Site::Local { Fixtures::read(self.branch, period)? } else { Fixtures::default() };
        let plan = self.plan(chosen, reach, &fixtures);
        let mut of_base = Vec::new();
        if let Some(base) = self.base
            && let Some(reach) = reach
        {
            let mut wanted: BTreeSet<Node> =
                plan.tried.iter().filter_map(|task| reach.tasks.predecessor[*task]).collect();
            wanted.extend(reach.tasks.removed.iter().filter(|_| self.named.is_empty()));
            let is_wanted = |task: &&Node| wanted.contains(task) && base.graph.tasks[**task].check.is_none();
            of_base.extend(base.graph.order.iter().filter(is_wanted));
        }
        let mut night = Night { request: self, done: 0, total: plan.feeding.len() + plan.tried.len() + of_base.len() };
        let mut inputs = World::new(self.branch, &format!("input{round}"), period, None);
        if !fixtures.tables.is_empty() {
            let tasks = plan.feeding.iter().chain(&plan.tried).map(|task| &graph.tasks[*task]);
            let of_base = self.base.iter().flat_map(|base| of_base.iter().map(|task: &Node| &base.graph.tasks[*task]));
            let mut wanted = BTreeSet::new();
            for task in tasks.chain(of_base) {
                wanted.extend(task.access.read_tables());
                // The rows that a table has already are what tells an append from an overwrite.
                wanted.extend(task.access.written_tables());
            }
            fixtures.load(&wanted, &mut inputs, sandbox)?;
        }
        let mut results = night.run(&mut inputs, &plan.feeding, &[], "", sandbox)?;
        let reshaped = reach.map(|reach| reach.reshaped.clone()).unwrap_or_default();
        let mut branch = World::new(self.branch, &format!("branch{round}"), period, Some(&inputs));
        branch.reshaped.clone_from(&reshaped);
        let mut branch = Ran { results: night.run(&mut branch, &plan.tried, &results, "", sandbox)?, world: branch };
        let mut base = None;
        if let Some(analysis) = self.base {
            let mut world = World::new(analysis, &format!("base{round}"), period, Some(&inputs));
            world.reshaped = reshaped;
            base = Some(Ran { results: night.run(&mut world, &of_base, &[], " on the base", sandbox)?, world });
        }
        let mut tables = Vec::new();
        for table in written_tables(&branch, base.as_ref()) {
            sandbox.engine.show_progress(&format!("Looking at {table}"));
            let found = look_at(table, &mut branch, base.as_mut(), sandbox);
            tables.push(found.map_err(|stop| stop.into_error(&format!("compare {table}")))?);
        }
        results.extend(branch.results);
        Ok(Trial { tasks: results, tables })
    }
}

/// The tasks of one trial as they run.
struct Night<'a> {
    request: &'a Request<'a>,
    done: usize,
    total: usize,
}

impl Night<'_> {
    fn run(
        &mut self,
        world: &mut World<'_>,
        tasks: &[Node],
        earlier: &[TaskResult],
        side: &str,
        sandbox: &mut Sandbox<'_>,
    ) -> Result<Vec<TaskResult>> {
        let graph = &world.analysis.graph;
        let mut results: Vec<TaskResult> = Vec::new();
        for &node in tasks {
            let task = &graph.tasks[node];
            self.done += 1;
            sandbox.engine.show_progress(&format!("[{}/{}] {}{side}", self.done, self.total, task.id));
            let above = graph.search([node], Direction::Up, |edge| carries_rows(graph, edge));
            let is_above = |result: &&TaskResult| graph.task_node(&result.id).is_some_and(|other| above.reached(other));
            let above: Vec<&TaskResult> = earlier.iter().chain(&results).filter(is_above).collect();
            let mut result = match above.iter().find(|result| result.state == State::Failed) {
                Some(failed) => {
                    let cause = Cause { message: format!("{} has failed above it", failed.id), place: None };
                    TaskResult { id: task.id, state: State::Blocked, cause: Some(cause), notes: Vec::new() }
                }
                None => world.run_task(task, self.request.period_of(task), sandbox)?,
            };
            let version = if self.request.site == Site::Local { "the fixtures'" } else { "production's" };
            for skipped in above.iter().filter(|other| other.state == State::Skipped && result.state.has_run()) {
                let tables = graph.task_node(&skipped.id).map(|other| graph.tasks[other].access.result_tables());
                if let Some(tables) = tables.filter(|tables| !tables.is_empty()) {
                    result.notes.push(format!(
                        "it depends on {version} version of {}, as {} was skipped",
                        join(tables, ", "),
                        skipped.id
                    ));
                }
            }
            results.push(result);
        }
        Ok(results)
    }
}
