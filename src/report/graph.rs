//! The graph, or a selection of its nodes, as JSON, DOT and Mermaid.

use schemars::JsonSchema;
use serde::Serialize;

use super::markup;
use crate::graph::{Dropped, Edge, EdgeKind, Graph, Node, Task};
use crate::model::{Cadence, Hours, TableName};

pub struct Selection<'a> {
    pub graph: &'a Graph,
    /// Whether each node is selected.
    pub selected: Vec<bool>,
}

#[derive(Serialize, JsonSchema)]
pub struct GraphJson<'a> {
    tasks: Vec<TaskJson<'a>>,
    sources: Vec<SourceJson>,
    edges: Vec<EdgeJson>,
    /// The edges that a proof or a setting removed.
    dropped: Vec<DroppedJson>,
}

#[derive(Serialize, JsonSchema)]
struct TaskJson<'a> {
    id: &'static str,
    /// Null for a job with no script.
    path: Option<&'a str>,
    cadence: Cadence,
    core: bool,
    /// The length of the longest chain of tasks that ends with this one.
    depth: usize,
    reads: Vec<&'static str>,
    writes: Vec<&'static str>,
}

#[derive(Serialize, JsonSchema)]
struct SourceJson {
    table: &'static str,
    unreliable: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct EdgeJson {
    from: &'static str,
    to: &'static str,
    kind: EdgeKind,
    tables: Vec<&'static str>,
    /// How many run days back the nearest and the farthest partition was written; null for no bound.
    days: (u32, Option<u32>),
    /// The same in hours, where either end is hourly. A daily run counts from its run day's midnight.
    #[serde(skip_serializing_if = "Option::is_none")]
    hours: Option<Hours>,
}

#[derive(Serialize, JsonSchema)]
pub struct DroppedJson {
    from: &'static str,
    to: &'static str,
    tables: Vec<&'static str>,
    reason: &'static str,
}

pub(super) fn table_names(tables: impl IntoIterator<Item = TableName>) -> Vec<&'static str> {
    tables.into_iter().map(TableName::as_str).collect()
}

impl EdgeJson {
    pub fn of(graph: &Graph, edge: &Edge) -> Self {
        let days = edge.days();
        let whole_days = (days.nearest * 24, days.farthest.map(|back| back * 24 + 23));
        Self {
            from: graph.name(edge.from),
            to: graph.name(edge.to),
            kind: edge.kind(),
            tables: table_names(edge.tables()),
            days: (days.nearest, days.farthest),
            hours: days.hours.or(graph.cadence(edge.from).is_hourly().then_some(whole_days)),
        }
    }
}

impl DroppedJson {
    pub fn of(graph: &Graph, dropped: &Dropped) -> Self {
        Self {
            from: dropped.from,
            to: graph.name(dropped.to),
            tables: table_names(dropped.reads.iter().map(|(table, _)| *table)),
            reason: dropped.reason.explain(),
        }
    }
}

impl<'a> Selection<'a> {
    pub fn nodes(&self) -> impl Iterator<Item = Node> {
        (0..self.selected.len()).filter(|node| self.selected[*node])
    }

    fn edges(&self) -> impl Iterator<Item = &Edge> {
        self.graph.edges.iter().filter(|edge| self.selected[edge.from] && self.selected[edge.to])
    }

    /// Returns the selection as JSON. `dropped` are the dropped edges into the selected tasks, from wherever they come.
    pub fn to_json(&self, dropped: &[Dropped]) -> GraphJson<'a> {
        let graph = self.graph;
        let task = |task: &'a Task| TaskJson {
            id: task.id.as_str(),
            path: task.path(),
            cadence: task.cadence,
            core: task.in_core,
            depth: task.depth,
            reads: table_names(task.access.read_tables()),
            writes: table_names(task.access.written_tables()),
        };
        let sources = self.nodes().filter_map(|node| graph.source(node));
        GraphJson {
            tasks: self.nodes().filter_map(|node| graph.tasks.get(node)).map(task).collect(),
            sources: sources
                .map(|source| SourceJson { table: source.table.as_str(), unreliable: source.is_unreliable() })
                .collect(),
            edges: self.edges().map(|edge| EdgeJson::of(graph, edge)).collect(),
            dropped: dropped.iter().map(|dropped| DroppedJson::of(graph, dropped)).collect(),
        }
    }

    fn label(&self, node: Node) -> String {
        let name = self.graph.name(node);
        let cadence = self.graph.cadence(node);
        match self.graph.source(node) {
            Some(source) if source.is_unreliable() => format!("{name} (unreliable)"),
            _ if cadence != Cadence::Daily && !name.starts_with(cadence.as_str()) => {
                format!("{name} ({})", cadence.as_str())
            }
            _ => name.to_owned(),
        }
    }

    pub fn dot(&self) -> String {
        let name = |node: Node| markup::dot(self.graph.name(node));
        let node = |node: Node| {
            let look = self
                .graph
                .tasks
                .get(node)
                .map_or(", shape=cylinder", |task| if task.in_core { ", penwidth=3" } else { "" });
            format!("  {} [label={}{look}];\n", name(node), markup::dot(&self.label(node)))
        };
        let edge = |edge: &Edge| {
            let look =
                if edge.is_same_run() { String::new() } else { format!(" [style=dashed, label=\"{}\"]", edge.days()) };
            format!("  {} -> {}{look};\n", name(edge.from), name(edge.to))
        };
        format!(
            "digraph sqldag {{\n  rankdir=LR;\n  node [shape=box];\n{}}}\n",
            self.nodes().map(node).chain(self.edges().map(edge)).collect::<String>()
        )
    }

    pub fn mermaid(&self) -> String {
        let node = |node: Node| mermaid_node(self.graph, node, &format!("n{node}"), &self.label(node));
        let arrow = |edge: &Edge| if edge.is_same_run() { "-->".to_owned() } else { format!("-. {} .->", edge.days()) };
        let edge = |edge: &Edge| format!("  n{} {} n{}\n", edge.from, arrow(edge), edge.to);
        format!("flowchart LR\n{}", self.nodes().map(node).chain(self.edges().map(edge)).collect::<String>())
    }
}

/// Spells a node for Mermaid. A source is a cylinder, and a core task has double sides.
pub(super) fn mermaid_node(graph: &Graph, node: Node, id: &str, label: &str) -> String {
    let (open, close) =
        graph.tasks.get(node).map_or(("[(", ")]"), |task| if task.in_core { ("[[", "]]") } else { ("[", "]") });
    format!("  {id}{open}{}{close}\n", markup::mermaid(label))
}
