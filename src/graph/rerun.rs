//! What to run again, and in which order, once a task's or a source's data for some days has changed.

use std::collections::BTreeSet;

use jiff::ToSpan;
use jiff::civil::Date;

use super::{Analysis, Edge, Graph, Link, Node, Reason};
use crate::lineage::{Purpose, Replaced, Write, WriteKind};
use crate::model::{Calendar, DateName, HashMap, Name, Period, TableName, add_days};
use crate::settings::Project;

pub struct Rerun {
    /// The runs to repeat, by period, and within one period in the order of the graph.
    pub repeats: Vec<Repeat>,
    /// Tasks that would count rows twice, with the table.
    pub unsafe_tasks: Vec<(Node, TableName)>,
}

/// How far a rerun goes.
pub struct Extent<'a> {
    /// The last run day that has run.
    pub latest: Date,
    pub last_hour: Period,
    /// What was made from the changed runs is repeated too.
    pub follows_readers: bool,
    pub is_core_only: bool,
    /// The tasks whose undated tables hold an earlier day just now.
    pub stale: &'a [Node],
}

#[derive(Clone, Copy)]
pub struct Repeat {
    pub period: Period,
    pub task: Node,
    /// The task runs only to leave an undated table holding the latest day.
    pub restores_latest: bool,
}

fn is_dated(write: &Write) -> bool {
    let is_dynamic = |column: &&Name| write.values.iter().all(|(known, _)| known != *column);
    let may_be_a_day = |column: &Name| DateName::is_plainly_a_date(column) || DateName::is_hour(column);
    write.values.iter().any(|(_, value)| value.follows_run_day())
        || write.partitioned_by.iter().filter(is_dynamic).any(may_be_a_day)
}

impl Analysis {
    /// Returns how many days a task's run day lies after its data day. That is 1, unless the project gives `ds` another
    /// meaning.
    pub fn days_from_data_to_run(&self, node: Node, data_day: Date) -> i32 {
        let digits = |text: String| -> String { text.chars().filter(char::is_ascii_digit).collect() };
        let has_it = |days: &i32| {
            let ds = self.graph.data_day(node, Period::day(add_days(data_day, *days)), &self.project);
            digits(ds) == digits(data_day.to_string())
        };
        (0..=31).find(has_it).filter(|_| !self.graph.cadence(node).is_hourly()).unwrap_or(1)
    }
}

/// Which tasks fill a **staging table**: one that holds only the day of its writer's last run.
pub struct Staging<'a> {
    graph: &'a Graph,
    fills_one: Vec<bool>,
}

impl<'a> Staging<'a> {
    /// Finds the staging tables. A table that is made from one holds one day too, though its writer names no day.
    pub fn of(graph: &'a Graph) -> Self {
        let mut staging = Self { graph, fills_one: vec![false; graph.tasks.len()] };
        for &node in &graph.order {
            let task = &graph.tasks[node];
            staging.fills_one[node] = task.holds_one_run()
                && task.unsafe_to_repeat().is_none()
                && (task.uses_date || graph.edges_into(node).any(|edge| staging.passes_one(edge)));
        }
        staging
    }

    pub fn fills_one(&self, task: Node) -> bool {
        self.fills_one[task]
    }

    /// Returns whether the edge's reader takes a staging table from the same run of its writer.
    pub fn passes_one(&self, edge: &Edge) -> bool {
        let is_staged = |link: &Link| {
            link.carries_data() && link.table.is_some_and(|table| self.graph.tasks[edge.from].replaces(table))
        };
        self.fills_one.get(edge.from) == Some(&true) && edge.is_same_run() && edge.links.iter().any(is_staged)
    }
}

impl super::Task {
    /// Returns whether each run replaces the rows that the run before it left in the table.
    fn replaces(&self, table: TableName) -> bool {
        let writes = || self.access.writes.iter().filter(|write| write.table == table);
        let stores = || writes().filter(|write| !write.is_maintenance());
        let overwrites = |write: &Write| {
            write.kind == WriteKind::Overwrite || write.kind == WriteKind::Append && write.after_clearing
        };
        let is_emptied = writes().any(|write| write.empties_table() && !is_dated(write));
        is_emptied || stores().any(overwrites) && !stores().any(is_dated)
    }

    /// Returns whether some table of the task's is left with the rows of whichever run came last.
    pub fn holds_one_run(&self) -> bool {
        self.access.writes.iter().any(|write| self.replaces(write.table))
    }

    /// Returns whether the task is a command or an export. What those do with their rows is unknown, so their days must
    /// not overlap.
    pub fn has_unknown_effects(&self) -> bool {
        self.script.is_none() || self.access.exports
    }

    /// Returns whether each run adds a day's rows to those of the runs before it, so that a failed one leaves a gap.
    pub fn accumulates(&self, table: TableName) -> bool {
        let mut stores = self.access.writes.iter().filter(|write| write.table == table && !write.is_maintenance());
        !self.replaces(table) && stores.any(|write| is_dated(write) || write.is_unguarded_append())
    }

    /// The first INSERT INTO that nothing before it makes room for.
    pub fn unguarded_append(&self) -> Option<&Write> {
        self.access.writes.iter().find(|write| write.is_unguarded_append())
    }

    /// The table that a second run for the same day would leave with some rows counted twice.
    pub fn unsafe_to_repeat(&self) -> Option<TableName> {
        let feeds_itself = |write: &&Write| {
            self.replaces(write.table)
                && self.access.reads.iter().any(|read| {
                    read.table == write.table && read.replaced == Replaced::No && read.purpose == Purpose::Query
                })
        };
        self.unguarded_append().or(self.access.writes.iter().find(feeds_itself)).map(|write| write.table)
    }
}

impl Graph {
    /// What `${ds}` is in one run of a task. For an hourly run, its data hour comes with it.
    pub fn data_day(&self, node: Node, period: Period, project: &Project) -> String {
        let variables = self.tasks.get(node).map_or(&project.variables, |task| &task.spec.variables);
        let value = variables.get(&Name::from("ds")).map(|ds| ds.on(period, &project.calendar));
        let day = value
            .as_ref()
            .and_then(|value| value.text())
            .map_or(add_days(period.run_day, -1).to_string(), str::to_owned);
        if period.is_hour() {
            format!("{day}, hour {:02}", project.calendar.wall_clock(period, -1).hour())
        } else {
            day
        }
    }

    /// Plans a rerun. `changed` are the runs whose data has changed.
    pub fn rerun(&self, changed: Vec<(Period, Node)>, extent: &Extent<'_>, calendar: &Calendar) -> Rerun {
        let Extent { latest, last_hour, .. } = *extent;
        let has_run = |period: &Period| if period.is_hour() { *period <= last_hour } else { period.run_day <= latest };
        let last_run = |task: Node| {
            if self.tasks[task].runs_hourly() {
                Some(calendar.due_hour_from(self.due(task), last_hour, -1))
            } else {
                latest.series(-1.day()).find(|day| calendar.is_due(self.due(task), *day)).map(Period::day)
            }
        };
        let mut runs: BTreeSet<(Period, Node)> = changed.iter().copied().collect();
        let mut open = changed;
        while let Some((period, writer)) = open.pop().filter(|_| extent.follows_readers) {
            for edge in self.edges_from(writer) {
                for link in edge.links.iter().filter(|link| link.carries_data()) {
                    let readers = self.runs_that_read(edge, link, period, last_hour.run_day.max(latest), calendar);
                    open.extend(
                        readers
                            .into_iter()
                            .filter(has_run)
                            .map(|period| (period, edge.to))
                            .filter(|run| runs.insert(*run)),
                    );
                }
            }
        }
        runs.retain(|(_, node)| self.tasks.get(*node).is_some_and(|task| task.in_core || !extent.is_core_only));
        let is_earlier = |period: Period| if period.is_hour() { period < last_hour } else { period.run_day < latest };
        let staging = Staging::of(self);
        let mut restores: BTreeSet<(Period, Node)> = BTreeSet::new();
        let mut open: Vec<(Period, Node)> = runs.iter().copied().collect();
        while let Some((period, task)) = open.pop() {
            // The day must be put back into a staging table before it is read.
            for writer in self.edges_into(task).filter(|edge| staging.passes_one(edge)).map(|edge| edge.from) {
                let has_a_turn = self.periods(writer, period.run_day, calendar).contains(&period);
                if has_a_turn && (is_earlier(period) || extent.stale.contains(&writer)) && runs.insert((period, writer))
                {
                    open.push((period, writer));
                }
            }
            // An undated table must end up with its latest day, and that run has staging tables of its own.
            if let Some(last) = last_run(task).filter(|_| self.tasks[task].holds_one_run())
                && !runs.contains(&(last, task))
                && restores.insert((last, task))
            {
                open.push((last, task));
            }
        }
        let tasks: BTreeSet<Node> = runs.iter().map(|(_, task)| *task).collect();
        let repeat = |&(period, task): &(Period, Node)| Repeat {
            period,
            task,
            restores_latest: !runs.contains(&(period, task)),
        };
        let mut repeats: Vec<Repeat> = runs.union(&restores).map(repeat).collect();
        let rank: HashMap<Node, usize> = self.order.iter().enumerate().map(|(rank, task)| (*task, rank)).collect();
        repeats.sort_by_key(|repeat| (repeat.period, rank[&repeat.task]));
        Rerun {
            repeats,
            unsafe_tasks: tasks
                .into_iter()
                .filter_map(|task| Some((task, self.tasks[task].unsafe_to_repeat()?)))
                .collect(),
        }
    }

    /// A node's runs that belong to a run day. Another scheduler's hourly job counts as one.
    pub fn periods(&self, node: Node, run_day: Date, calendar: &Calendar) -> Vec<Period> {
        let is_foreign = self.tasks.get(node).is_some_and(|task| task.cadence.is_hourly() && !task.runs_hourly());
        if is_foreign { vec![Period::day(run_day)] } else { calendar.periods(self.due(node), run_day) }
    }

    /// The reader's runs, up to a run day, in which a link takes in what the writer made in `period`.
    fn runs_that_read(
        &self,
        edge: &Edge,
        link: &Link,
        period: Period,
        until: Date,
        calendar: &Calendar,
    ) -> Vec<Period> {
        let writer = edge.from;
        let day = period.run_day;
        let later = |day: Date, days: u32| add_days(day, days as i32);
        let until_next_run = add_days(calendar.next_due(self.due(writer), add_days(day, 1)), -1);
        // What a writer has left in its table is read until it runs again.
        let hours_until_next_run = || {
            let next = calendar.due_hour_from(self.due(writer), calendar.hours_later(period, 1), 1);
            calendar.slot(next).duration_since(calendar.slot(period)).as_hours() as u32
        };
        let hours_skipped = if period.is_hour() { hours_until_next_run().saturating_sub(1) } else { 0 };
        let is_replaced = self.tasks.get(writer).zip(link.table).is_some_and(|(task, table)| task.replaces(table));
        let takes_one_run = link.table.is_none() || is_replaced || link.reason == Reason::LatestComplete;
        let hours = link.days.hours.filter(|_| period.is_hour());
        let last = match link.days.farthest {
            // The hour after may be tomorrow's.
            _ if takes_one_run => later(until_next_run, link.days.nearest + u32::from(hours.is_some())),
            Some(farthest) => later(day, farthest),
            None => until,
        };
        let is_within_hours = |reader: &Period| {
            let back = calendar.slot(*reader).duration_since(calendar.slot(period)).as_hours();
            // Where the clocks change, a count of days is off by an hour.
            let shift =
                calendar.zone.to_offset(calendar.slot(*reader)) != calendar.zone.to_offset(calendar.slot(period));
            hours.is_none_or(|(nearest, farthest)| {
                let farthest = if takes_one_run { Some(nearest + hours_skipped) } else { farthest };
                let slack = i64::from(shift && farthest != Some(0));
                back >= (i64::from(nearest) - slack).max(0)
                    && farthest.is_none_or(|farthest| back <= i64::from(farthest) + slack)
            })
        };
        let is_ahead = calendar.wall_clock(period, -1).hour() < link.days.ahead as i8;
        let days = (if is_ahead { add_days(day, -1) } else { later(day, link.days.nearest) })
            .series(1.day())
            .take_while(|day| *day <= last.min(until));
        days.flat_map(|day| self.periods(edge.to, day, calendar)).filter(is_within_hours).collect()
    }
}
