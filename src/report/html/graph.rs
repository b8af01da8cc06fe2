//! The graph and its column lineage, as the page's data. Nodes are known by their index.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::diff::Diff;
use crate::graph::{Analysis, Edge, Graph, Node};
use crate::model::{HashMap, Name, TableName, join};
use crate::resolve::columns::{Origin, Use};

/// What a change removes comes after all that is still there.
pub fn nodes_and_edges(Analysis { graph, .. }: &Analysis, change: Option<&Diff<'_>>) -> (Vec<Value>, Vec<Value>) {
    let mut nodes: Vec<Value> = (0..graph.node_count()).map(|own| node(graph, own)).collect();
    let mut marks: HashMap<(Node, Node), &str> = HashMap::default();
    let mut gone = Vec::new();
    if let Some(diff) = change {
        diff.touched().into_iter().for_each(|task| nodes[task]["change"] = "changed".into());
        diff.tasks.renamed.iter().for_each(|(_, task)| nodes[*task]["change"] = "renamed".into());
        (0..graph.node_count())
            .filter(|own| diff.tasks.predecessor[*own].is_none())
            .for_each(|own| nodes[own]["change"] = "new".into());
        marks.extend(
            diff.added_edges
                .iter()
                .map(|edge| ((edge.from, edge.to), "new"))
                .chain(diff.changed_edges.iter().map(|(_, edge)| ((edge.from, edge.to), "changed"))),
        );
        let mut index_now = |old: Node| {
            diff.tasks.successor[old].unwrap_or_else(|| {
                nodes.push(node(diff.before, old));
                let index = nodes.len() - 1;
                nodes[index]["change"] = "removed".into();
                index
            })
        };
        let indices: Vec<Node> = (0..diff.before.node_count()).map(&mut index_now).collect();
        gone.extend(
            diff.removed_edges.iter().map(|own| edge(own, indices[own.from], indices[own.to], Some("removed"))),
        );
    }
    let edges = graph.edges.iter().map(|own| edge(own, own.from, own.to, marks.get(&(own.from, own.to)).copied()));
    (nodes, edges.chain(gone).collect())
}

fn node(graph: &Graph, node: Node) -> Value {
    let (id, cadence, owner) = (graph.name(node), graph.cadence(node), graph.owner(node));
    match graph.source(node) {
        Some(source) => {
            json!({
                "id": id,
                "cadence": cadence,
                "owner": owner,
                "source": true,
                "unreliable": source.is_unreliable(),
                "depth": 0,
                "writes": [id],
            })
        }
        None => {
            let task = &graph.tasks[node];
            json!({
                "id": id,
                "cadence": cadence,
                "owner": owner,
                "core": task.in_core,
                "depth": task.depth,
                "path": task.path(),
                "command": task.settings().command,
                "deadline": task.settings().deadline.map(|time| time.0), "writes": task.access.written_tables(),
            })
        }
    }
}

fn edge(edge: &Edge, from: Node, to: Node, change: Option<&str>) -> Value {
    json!({
        "from": from,
        "to": to,
        "earlier": !edge.is_same_run(),
        "days": edge.days().to_string(),
        "tables": join(edge.tables(), ", "),
        "change": change,
    })
}

/// `names` holds each column as its table and its own name; `flows` holds pairs of indices, from a value to its use.
pub fn columns(Analysis { scripts, .. }: &Analysis) -> Value {
    let (mut names, mut indices, mut flows) = (Vec::new(), HashMap::default(), BTreeSet::new());
    let mut index = |column: (TableName, Name)| {
        *indices.entry(column).or_insert_with(|| {
            names.push(column);
            names.len() - 1
        })
    };
    let in_use =
        scripts.all.iter().zip(&scripts.columns).filter(|(script, _)| script.role != crate::repo::Role::Unscheduled);
    for output in in_use.flat_map(|(_, columns)| columns.outputs.iter()) {
        let Some(table) = output.table else { continue };
        for (name, sources) in &output.columns {
            let to = index((table, *name));
            let values = sources.iter().filter(|source| source.usage == Use::Value);
            let mut from: Vec<_> = values
                .filter_map(|source| {
                    if let Origin::Column(table, column) = source.origin { Some((table, column)) } else { None }
                })
                .collect();
            from.sort_unstable();
            flows.extend(from.into_iter().map(|column| (index(column), to)));
        }
    }
    json!({ "names": names, "flows": flows })
}
