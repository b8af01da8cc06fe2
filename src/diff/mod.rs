//! Compares two analyses: of the base, and of the change.
//!
//! `tasks` first pairs the nodes of the two graphs, so that a renamed task is no new one. The other files each compare
//! one thing along those pairs: columns, rows and deadlines.

mod columns;
mod deadlines;
mod rows;
mod tasks;

use std::collections::{BTreeMap, BTreeSet};

use crate::compile::Scripts;
use crate::graph::{Analysis, Direction, Edge, Graph, Node};
use crate::history::History;
use crate::migrate::Migration;
use crate::model::{Finding, HashSet, Identity, Name, Result, Severity};
use crate::rules::{self, baseline};
use crate::settings::Role;
use crate::timing::Timing;
pub use columns::{ColumnChange, ColumnChangeKind};
pub use deadlines::{Blame, MovedDeadline};
pub use rows::RowChange;
pub use tasks::TaskChanges;

/// What a change does. A node or an edge that is gone belongs to the graph of `before`, and all others to that of
/// `after`.
pub struct Diff<'a> {
    pub before: &'a Graph,
    pub scripts_before: &'a Scripts,
    pub project_before: &'a crate::settings::Project,
    pub after: &'a Graph,
    pub findings: Vec<Finding>,
    pub fixed_findings: usize,
    pub deadlines: Vec<MovedDeadline>,
    pub entered_core: Vec<Node>,
    pub left_core: Vec<Node>,
    pub columns: Vec<ColumnChange>,
    pub rows: Vec<RowChange>,
    pub migration: Migration,
    pub tasks: TaskChanges,
    pub added_edges: Vec<&'a Edge>,
    pub removed_edges: Vec<&'a Edge>,
    /// Each edge before and after, if its kind, its days or its tables differ.
    pub changed_edges: Vec<(&'a Edge, &'a Edge)>,
    /// The keys of the settings that differ, besides those of single tasks.
    pub settings: Vec<String>,
    /// The paths of the files of DDL that differ.
    pub schemas: Vec<String>,
    /// Tasks of `before` whose deadline is gone.
    pub dropped_deadlines: Vec<Node>,
    /// The owners of the tasks that changed, and of all below them.
    pub owners: BTreeSet<&'a str>,
}

/// Compares two analyses. Both are timed with the same history.
pub fn compare<'a>(before: &'a Analysis, after: &'a Analysis, mut history: History) -> Result<Diff<'a>> {
    let old = &before.graph;
    let new = &after.graph;
    let tasks = TaskChanges::between(before, after);
    let as_stored: HashSet<Name> = history.runs.keys().copied().collect();
    for (from, to) in &tasks.renamed {
        for [known, other] in
            [[old.name(*from), new.name(*to)], [new.name(*to), old.name(*from)]].map(|ids| ids.map(Name::from))
        {
            let runs = history.runs.get(&known).cloned();
            if let Some(runs) = runs {
                _ = history.runs.entry(other).or_insert(runs);
            }
        }
    }
    let (then, mut now) =
        rayon::join(|| Timing::new(old, &before.project, &history), || Timing::new(new, &after.project, &history));
    now.unmatched.retain(|name| as_stored.contains(name));
    // The history ran under the old edges. Measured against the new ones, a removed wait would pass for a queue.
    for (from, to) in tasks.kept() {
        now.usual[to].wait = then.usual[from].wait;
    }

    let migration = Migration::between(before, after);
    let base = rules::Base { analysis: before, predecessor: &tasks.predecessor, migration: &migration };
    let (known, findings) =
        rayon::join(|| rules::check(before, &then), || rules::check_against(Some(base), after, &now));
    let renamed = |finding: &Finding| {
        tasks.renamed.iter().fold(finding.identity(), |identity, (from, to)| {
            identity.renamed((old.name(*from), old.tasks[*from].path()), (new.name(*to), new.tasks[*to].path()))
        })
    };
    let findings = findings?;
    let mut known = known.unwrap_or_default();
    // A warning that has become an error counts as new.
    let is_error = |finding: &&Finding| finding.severity == Severity::Error;
    let errors: HashSet<Identity> = findings.iter().filter(is_error).map(Finding::identity).collect();
    known.retain(|finding| is_error(&finding) || !errors.contains(&renamed(finding)));
    let (findings, fixed) = baseline::subtract(findings, known.iter().map(renamed).collect());

    let mut old_edges: BTreeMap<(Option<Node>, Option<Node>, usize), &Edge> = BTreeMap::new();
    for (index, edge) in old.edges.iter().enumerate() {
        let ends = (tasks.successor[edge.from], tasks.successor[edge.to]);
        old_edges.insert((ends.0, ends.1, if ends.0.is_some() && ends.1.is_some() { 0 } else { index }), edge);
    }
    let mut added_edges = Vec::new();
    let mut changed_edges = Vec::new();
    for edge in &new.edges {
        match old_edges.remove(&(Some(edge.from), Some(edge.to), 0)) {
            None => added_edges.push(edge),
            Some(was) if (was.days(), was.tables()) != (edge.days(), edge.tables()) => changed_edges.push((was, edge)),
            Some(_) => {}
        }
    }
    let was_core = |task: Node| tasks.predecessor[task].is_some_and(|task| old.tasks[task].in_core);
    let is_core = |task: Node| tasks.successor[task].is_some_and(|task| new.tasks[task].in_core);
    let has_deadline = |graph: &Graph, task: Node| graph.tasks[task].settings().deadline.is_some();
    let mut diff = Diff {
        before: old,
        after: new,
        scripts_before: &before.scripts,
        project_before: &before.project,
        findings,
        fixed_findings: fixed.len(),
        deadlines: deadlines::moved(&then, &now, &tasks),
        entered_core: (0..new.tasks.len()).filter(|task| new.tasks[*task].in_core && !was_core(*task)).collect(),
        left_core: (0..old.tasks.len()).filter(|task| old.tasks[*task].in_core && !is_core(*task)).collect(),
        columns: columns::changed(before, after, &tasks),
        rows: rows::changed(before, after, &tasks),
        // A plan with a part missing must not pass for the whole.
        migration: if migration.findings.iter().all(|found| found.is_doubtful) {
            migration
        } else {
            Migration::default()
        },
        removed_edges: old_edges.into_values().collect(),
        added_edges,
        changed_edges,
        settings: if old.tasks.is_empty() { Vec::new() } else { changed_settings(before, after) },
        schemas: changed_schemas(before, after),
        dropped_deadlines: (0..old.tasks.len())
            .filter(|task| {
                has_deadline(old, *task) && !tasks.successor[*task].is_some_and(|task| has_deadline(new, task))
            })
            .collect(),
        owners: BTreeSet::new(),
        tasks,
    };
    let below = new.search(diff.touched(), Direction::Down, |_| true).found;
    let affected = below
        .iter()
        .filter_map(|task| new.tasks.get(*task))
        .chain(diff.tasks.removed.iter().map(|task| &old.tasks[*task]));
    diff.owners = affected.filter_map(|task| task.settings().owner.as_deref()).collect();
    Ok(diff)
}

impl Diff<'_> {
    /// The tasks of `after` that are new or differ, themselves or in their inputs.
    pub fn touched(&self) -> BTreeSet<Node> {
        let edited = self
            .tasks
            .added
            .iter()
            .copied()
            .chain(self.tasks.changed.iter().map(|(task, _)| *task))
            .chain(self.tasks.renamed.iter().map(|(_, task)| *task));
        let readers =
            self.added_edges.iter().chain(self.changed_edges.iter().map(|(_, edge)| edge)).map(|edge| edge.to);
        edited
            .chain(readers)
            .chain(self.removed_edges.iter().filter_map(|edge| self.tasks.successor[edge.to]))
            .collect()
    }

    pub fn depths(&self) -> [usize; 2] {
        [self.before, self.after].map(|graph| graph.tasks.iter().map(|task| task.depth).max().unwrap_or(0))
    }
}

fn changed_settings(before: &Analysis, after: &Analysis) -> Vec<String> {
    let [old, new] = [before, after].map(|analysis| analysis.project.raw_settings());
    let keys: BTreeSet<&String> = old.keys().chain(new.keys()).filter(|key| *key != "tasks").collect();
    keys.into_iter().filter(|key| old.get(*key) != new.get(*key)).cloned().collect()
}

fn changed_schemas(before: &Analysis, after: &Analysis) -> Vec<String> {
    let [old, new] = [before, after].map(|analysis| {
        let schemas = analysis.scripts.all.iter().filter(|script| script.role == Role::Schema);
        schemas.map(|script| (script.path(), script.outline.fingerprint)).collect::<BTreeSet<_>>()
    });
    let mut paths: BTreeSet<&str> = old.symmetric_difference(&new).map(|(path, _)| *path).collect();
    let exports = [before, after].into_iter().flat_map(|analysis| analysis.project.metastore_paths());
    paths.extend(
        exports.filter(|path| before.project.snapshot.bytes(path).ok() != after.project.snapshot.bytes(path).ok()),
    );
    paths.into_iter().map(str::to_owned).collect()
}
