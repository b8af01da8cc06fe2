//! A change as JSON.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::Serialize;

use super::findings::{self, FindingJson};
use super::graph::EdgeJson;
use super::migration::{self, StepJson};
use crate::diff::{Blame, ColumnChange, ColumnChangeKind, Diff, MovedDeadline, RowChange};
use crate::graph::{Edge, Graph, Node};
use crate::model::Calendar;
use crate::timing::timestamp;

#[derive(Serialize, JsonSchema)]
pub struct DiffJson<'a> {
    tasks: TaskChangesJson,
    edges: EdgeChangesJson,
    /// The tasks that enter and leave the core set.
    core: CoreChangesJson,
    deadlines: Vec<MovedDeadlineJson>,
    /// The findings that are new.
    findings: Vec<FindingJson<'a>>,
    columns: Vec<ColumnChangeJson>,
    /// The tables whose rows change.
    rows: Vec<RowChangeJson<'a>>,
    /// What `migrate` prints.
    migration: Vec<StepJson<'a>>,
    /// The length of the longest chain of tasks.
    depth: DepthJson,
    /// The top-level keys of the settings that changed.
    settings: &'a [String],
    owners: &'a BTreeSet<&'a str>,
}

/// A renamed task is also among the added and the removed.
#[derive(Serialize, JsonSchema)]
struct TaskChangesJson {
    added: BTreeSet<&'static str>,
    removed: BTreeSet<&'static str>,
    changed: BTreeSet<&'static str>,
    renamed: Vec<RenameJson>,
}

#[derive(Serialize, JsonSchema)]
struct RenameJson {
    from: &'static str,
    to: &'static str,
}

/// An edge whose kind changed is also among the added and the removed.
#[derive(Serialize, JsonSchema)]
struct EdgeChangesJson {
    added: Vec<EdgeJson>,
    removed: Vec<EdgeJson>,
    changed: Vec<EdgeJson>,
}

#[derive(Serialize, JsonSchema)]
struct CoreChangesJson {
    added: Vec<String>,
    removed: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
struct MovedDeadlineJson {
    task: &'static str,
    deadline: String,
    /// The expected finish; null for a new task.
    before: Option<String>,
    after: String,
    blame: Option<BlameJson>,
}

/// The edge, or the task's schedule, that moved it.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum BlameJson {
    Added([&'static str; 2]),
    Removed([&'static str; 2]),
    SettingOf(&'static str),
}

#[derive(Serialize, JsonSchema)]
struct ColumnChangeJson {
    column: String,
    added: bool,
    dropped: bool,
    /// Null where the type is the same, or unknown.
    #[serde(rename = "type")]
    ty: Option<TypeChangeJson>,
    readers: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
struct RowChangeJson<'a> {
    table: &'a str,
    reason: &'a str,
    /// The tables that are made from this one.
    readers: Vec<&'a str>,
}

#[derive(Serialize, JsonSchema)]
struct TypeChangeJson {
    before: String,
    after: String,
}

#[derive(Serialize, JsonSchema)]
struct DepthJson {
    before: usize,
    after: usize,
}

impl<'a> DiffJson<'a> {
    pub fn of(diff: &'a Diff<'a>, calendar: &Calendar) -> Self {
        let Diff { before, after, tasks, .. } = diff;
        let time = |instant| calendar.rfc3339(timestamp(instant));
        let deadline = |moved: &MovedDeadline| MovedDeadlineJson {
            task: after.name(moved.task),
            deadline: time(moved.deadline),
            before: moved.before.map(time),
            after: time(moved.after),
            blame: moved.blame.as_ref().map(|blame| match *blame {
                Blame::NowWaits(from, to) => BlameJson::Added([after.name(from), after.name(to)]),
                Blame::NoLongerWaits(from, to) => BlameJson::Removed([before.name(from), before.name(to)]),
                Blame::Setting(node) => BlameJson::SettingOf(after.name(node)),
            }),
        };
        let column = |change: &ColumnChange| ColumnChangeJson {
            column: format!("{}.{}", change.table, change.column),
            added: change.kind == ColumnChangeKind::Added,
            dropped: change.kind == ColumnChangeKind::Dropped,
            ty: change
                .types
                .as_ref()
                .map(|[then, now]| TypeChangeJson { before: then.to_string(), after: now.to_string() }),
            readers: after.names(&change.readers),
        };
        let rows = |change: &'a RowChange| RowChangeJson {
            table: change.table.as_str(),
            reason: &change.reason,
            readers: change.readers.iter().map(|table| table.as_str()).collect(),
        };
        let renamed: Vec<RenameJson> = tasks
            .renamed
            .iter()
            .map(|(from, to)| RenameJson { from: before.name(*from), to: after.name(*to) })
            .collect();
        Self {
            tasks: TaskChangesJson {
                added: tasks
                    .added
                    .iter()
                    .map(|task| after.name(*task))
                    .chain(renamed.iter().map(|task| task.to))
                    .collect(),
                removed: tasks
                    .removed
                    .iter()
                    .map(|task| before.name(*task))
                    .chain(renamed.iter().map(|task| task.from))
                    .collect(),
                changed: tasks.changed.iter().map(|(task, _)| after.name(*task)).collect(),
                renamed,
            },
            edges: EdgeChangesJson {
                added: only_in(after, before),
                removed: only_in(before, after),
                changed: diff.changed_edges.iter().map(|(_, edge)| EdgeJson::of(after, edge)).collect(),
            },
            core: CoreChangesJson { added: after.names(&diff.entered_core), removed: before.names(&diff.left_core) },
            deadlines: diff.deadlines.iter().map(deadline).collect(),
            findings: findings::to_json(&diff.findings),
            columns: diff.columns.iter().map(column).collect(),
            rows: diff.rows.iter().map(rows).collect(),
            migration: migration::to_json(&diff.migration),
            depth: DepthJson { before: diff.depths()[0], after: diff.depths()[1] },
            settings: &diff.settings,
            owners: &diff.owners,
        }
    }
}

fn only_in(graph: &Graph, other: &Graph) -> Vec<EdgeJson> {
    let twin = |node: Node| {
        graph.source(node).map_or_else(|| other.task_node(graph.name(node)), |source| other.source_node(source.table))
    };
    let is_shared = |edge: &Edge| {
        twin(edge.from)
            .zip(twin(edge.to))
            .and_then(|(from, to)| other.edge(from, to))
            .is_some_and(|twin| twin.kind() == edge.kind())
    };
    graph.edges.iter().filter(|edge| !is_shared(edge)).map(|edge| EdgeJson::of(graph, edge)).collect()
}
