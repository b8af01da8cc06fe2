//! The tasks that a change can affect, by column lineage.
//!
//! A task that has changed may alter some columns of its tables, or their rows. A task below it is affected if it takes
//! rows from such a table, or names such a column. What it makes of them has then changed in turn.

use std::collections::{BTreeMap, BTreeSet};

use crate::diff::TaskChanges;
use crate::graph::{Analysis, Direction, Edge, Graph, Node};
use crate::lineage::columns::{Origin, Output, Source, Use, row_makers};
use crate::model::{HashSet, Name, TableName};

#[derive(Clone, Default)]
pub struct Changes {
    /// The tables that may have other rows altogether.
    rows: BTreeSet<TableName>,
    columns: BTreeMap<TableName, BTreeSet<Name>>,
}

impl Changes {
    /// Notes that a table's rows may differ, and returns whether that was not known yet.
    pub fn add_rows(&mut self, table: TableName) -> bool {
        self.rows.insert(table)
    }

    /// Notes that a column may differ, and returns whether that was not known yet.
    pub fn add_column(&mut self, table: TableName, column: Name) -> bool {
        self.columns.entry(table).or_default().insert(column) && !self.rows.contains(&table)
    }

    fn touch(&self, source: &Source) -> bool {
        match source.origin {
            Origin::Column(table, name) => self.columns.get(&table).is_some_and(|changed| changed.contains(&name)),
            Origin::Namesake(table) | Origin::AnyColumn(table) => self.columns.contains_key(&table),
            Origin::Rows(_) | Origin::Shared(_) => false,
        }
    }
}

pub struct Reach<'a> {
    before: &'a Analysis,
    after: &'a Analysis,
    pub tasks: TaskChanges,
    /// The tables whose DDL differs.
    pub reshaped: HashSet<TableName>,
    pub changes: Changes,
}

impl<'a> Reach<'a> {
    pub fn of(before: &'a Analysis, after: &'a Analysis) -> Self {
        let tasks = TaskChanges::between(before, after);
        let mut reach = Self { before, after, tasks, reshaped: HashSet::default(), changes: Changes::default() };
        let old = &before.scripts.catalog;
        let new = &after.scripts.catalog;
        for (table, now) in new.schemas().filter(|(table, schema)| schema.certain && !new.is_view(*table)) {
            let then = old.schema(table).map_or(&[][..], |schema| &schema.columns);
            if then != &now.columns[..] || old.partitions(table) != new.partitions(table) {
                reach.reshaped.insert(table);
                let differing =
                    then.iter().chain(now.columns.iter()).filter(|it| !then.contains(it) || !now.columns.contains(it));
                for (column, _) in differing {
                    reach.changes.add_column(table, *column);
                }
            }
        }
        for task in &reach.tasks.removed {
            reach.changes.rows.extend(before.graph.tasks[*task].access.written_tables());
        }
        reach
    }

    /// The tasks of the branch that stand for those which these tasks needed in the base. A change may have cut that tie.
    pub fn needed_by_the_base(&self, tasks: &BTreeSet<Node>, follows: fn(&Graph, &Edge) -> bool) -> Vec<Node> {
        let graph = &self.before.graph;
        let starts = tasks.iter().filter_map(|task| self.tasks.predecessor[*task]).chain(self.tasks.removed.clone());
        let above = graph.search(starts, Direction::Up, |edge| follows(graph, edge));
        let is_needed = |task: &Node| self.tasks.predecessor[*task].is_some_and(|was| above.reached(was));
        (0..self.after.graph.tasks.len()).filter(is_needed).collect()
    }

    /// The affected tasks of the branch.
    pub fn affected(&mut self) -> BTreeSet<Node> {
        let graph = &self.after.graph;
        let edited: HashSet<Node> = self
            .tasks
            .changed
            .iter()
            .filter(|(task, what)| self.bears_on_rows(*task, what))
            .map(|(task, _)| *task)
            .collect();
        let has_other_options =
            self.before.project.settings.engine.options != self.after.project.settings.engine.options;
        let mut affected = BTreeSet::new();
        for &node in &graph.order {
            let task = &graph.tasks[node];
            let is_edited = self.tasks.predecessor[node].is_none() || edited.contains(&node) || has_other_options;
            if is_edited {
                self.add_edit(node);
            }
            let writes_reshaped = task.access.results().any(|write| self.reshaped.contains(&write.table));
            if self.follow(node) || is_edited || writes_reshaped {
                affected.insert(node);
            }
        }
        affected
    }

    fn bears_on_rows(&self, task: Node, differences: &[&str]) -> bool {
        let Some(was) = self.tasks.predecessor[task] else { return true };
        let old = self.before.graph.tasks[was].settings();
        let new = self.after.graph.tasks[task].settings();
        let is_started_otherwise =
            old.args != new.args || old.env != new.env || old.engine != new.engine || old.command != new.command;
        is_started_otherwise
            || differences.iter().any(|what| !["cadence", "core", "deadline", "owner", "settings"].contains(what))
    }

    /// Adds what an edit of the task does by itself.
    fn add_edit(&mut self, node: Node) {
        let task = &self.after.graph.tasks[node];
        let new = task.script(&self.after.scripts);
        let old =
            self.tasks.predecessor[node].and_then(|was| self.before.graph.tasks[was].script(&self.before.scripts));
        let Some((old, new)) = old.zip(new).filter(|(old, new)| old.doubt().is_none() && new.doubt().is_none()) else {
            return self.changes.rows.extend(task.access.written_tables());
        };
        let makers = [row_makers(&self.before.scripts.bound(old)), row_makers(&self.after.scripts.bound(new))];
        for table in old.access().written_tables().union(&new.access().written_tables()) {
            let [then, now] = [old, new].map(|script| {
                let outputs = script.columns().outputs.iter().filter(|output| output.table == Some(*table));
                outputs.flat_map(|output| &output.columns).map(|it| (it.name, it.fingerprint)).collect::<BTreeSet<_>>()
            });
            // An edit that shows in no column, as of a variable or a setting, may have changed anything.
            if makers[0].get(table) != makers[1].get(table) || then == now {
                self.changes.add_rows(*table);
            }
            for (column, _) in then.symmetric_difference(&now) {
                self.changes.add_column(*table, *column);
            }
        }
    }

    /// Adds what the task makes of its inputs' changes. Says whether it has any such input.
    fn follow(&mut self, node: Node) -> bool {
        let task = &self.after.graph.tasks[node];
        let read = task.access.read_tables();
        // A script's lineage ends at a view, so any change below one counts as a change of all of it.
        let mut behind_views = task.access.reads.iter().filter(|read| read.via.is_some());
        let has_other_rows = read.iter().any(|table| self.changes.rows.contains(table))
            || behind_views.any(|read| self.changes.columns.contains_key(&read.table));
        if !has_other_rows && !read.iter().any(|table| self.changes.columns.contains_key(table)) {
            return false;
        }
        let script = task.script(&self.after.scripts).filter(|script| script.doubt().is_none());
        let Some(columns) = script.filter(|_| !has_other_rows).map(|script| script.columns()) else {
            self.changes.rows.extend(task.access.written_tables());
            return true;
        };
        let mut is_affected =
            columns.expand(columns.mentions.iter(), Use::Repeats).iter().any(|it| self.changes.touch(it));
        for Output { table, columns: outputs, unnamed, rows, .. } in &columns.outputs {
            let Some(table) = *table else { continue };
            if columns.expand(rows.iter().chain(unnamed.iter()), Use::Repeats).iter().any(|it| self.changes.touch(it)) {
                self.changes.add_rows(table);
                is_affected = true;
            }
            for column in outputs {
                if columns.expand(column.sources.iter(), Use::Repeats).iter().any(|it| self.changes.touch(it)) {
                    self.changes.add_column(table, column.name);
                    is_affected = true;
                }
            }
        }
        // A `*` loses a column that is dropped without naming it.
        is_affected || read.iter().any(|table| self.reshaped.contains(table)) && self.has_other_columns(node)
    }

    fn has_other_columns(&self, node: Node) -> bool {
        let count = |analysis: &Analysis, task: Node| {
            let script = analysis.graph.tasks[task].script(&analysis.scripts)?;
            Some((
                script.compiled.findings.len(),
                script.columns().outputs.iter().map(|it| it.columns.len()).sum::<usize>(),
            ))
        };
        self.tasks.predecessor[node].and_then(|was| count(self.before, was)) != count(self.after, node)
    }
}
