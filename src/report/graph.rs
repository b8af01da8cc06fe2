//! The graph, or a selection of its nodes, as JSON, DOT and Mermaid.

use serde_json::{Value, json};

use super::markup;
use crate::graph::{Edge, Graph, Node};

pub struct Selection<'a> {
    pub graph: &'a Graph,
    /// For each node.
    pub selected: Vec<bool>,
}

pub fn edge_json(graph: &Graph, edge: &Edge) -> Value {
    json!({
        "from": graph.name(edge.from),
        "to": graph.name(edge.to),
        "kind": edge.kind(),
        "tables": edge.tables(),
        "days": edge.days(),
    })
}

impl Selection<'_> {
    pub fn nodes(&self) -> impl Iterator<Item = Node> {
        (0..self.selected.len()).filter(|node| self.selected[*node])
    }

    fn edges(&self) -> impl Iterator<Item = &Edge> {
        self.graph.edges.iter().filter(|edge| self.selected[edge.from] && self.selected[edge.to])
    }

    pub fn to_json(&self) -> Value {
        let task = |task: &crate::graph::Task| {
            let (reads, writes) = (task.access.read_tables(), task.access.written_tables());
            json!({
                "id": task.id,
                "path": task.path(),
                "cadence": task.cadence,
                "core": task.in_core,
                "depth": task.depth,
                "reads": reads,
                "writes": writes,
            })
        };
        let sources = self.nodes().filter_map(|node| self.graph.source(node));
        json!({
            "tasks": self.nodes().filter_map(|node| self.graph.tasks.get(node)).map(task).collect::<Value>(),
            "sources": sources.map(|source| json!({
                "table": source.table,
                "unreliable": source.is_unreliable(),
            })).collect::<Value>(),
            "edges": self.edges().map(|edge| edge_json(self.graph, edge)).collect::<Value>(),
        })
    }

    fn label(&self, node: Node) -> String {
        let (name, cadence) = (self.graph.name(node), self.graph.cadence(node));
        match self.graph.source(node) {
            Some(source) if source.is_unreliable() => format!("{name} (unreliable)"),
            _ if cadence.skips_days() && !name.starts_with(cadence.as_str()) => {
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

/// A source is a cylinder, and a core task has double sides.
pub(super) fn mermaid_node(graph: &Graph, node: Node, id: &str, label: &str) -> String {
    let (open, close) =
        graph.tasks.get(node).map_or(("[(", ")]"), |task| if task.in_core { ("[[", "]]") } else { ("[", "]") });
    format!("  {id}{open}{}{close}\n", markup::mermaid(label))
}
