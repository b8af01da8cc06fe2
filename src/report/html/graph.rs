//! The graph and its column lineage, as the page's data. Nodes are known by their index.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use crate::diff::Diff;
use crate::graph::{Analysis, Edge, Graph, Node};
use crate::lineage::columns::{Origin, Output, Sources, Use};
use crate::model::{Cadence, Days, HashMap, Name, TableName};
use crate::report::graph::table_names;
use crate::settings::Role;

#[derive(Serialize)]
pub struct PageNode<'a> {
    id: &'a str,
    cadence: Cadence,
    owner: Option<&'a str>,
    depth: usize,
    writes: Vec<&'a str>,
    #[serde(flatten)]
    kind: NodeKind<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    change: Option<Change>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum NodeKind<'a> {
    Source { source: bool, unreliable: bool },
    Task { core: bool, path: Option<&'a str>, command: Option<String>, deadline: Option<i32> },
}

/// An edge from each of some nodes to each of others. A table's writers and readers are then listed once, and not
/// once for each pair.
#[derive(Serialize)]
pub struct Bundle {
    from: Vec<Node>,
    to: Vec<Node>,
    earlier: bool,
    days: String,
    tables: Vec<TableName>,
    change: Option<Change>,
}

/// What edges must have in common to be drawn as one bundle.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Traits {
    earlier: bool,
    days: Days,
    tables: Vec<TableName>,
    change: Option<Change>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
enum Change {
    New,
    Changed,
    Renamed,
    Removed,
}

#[derive(Default, Serialize)]
pub struct PageColumns {
    /// Each column as its table and its name. One with no name stands for which rows the table has, or for a
    /// set of sources that many of its columns share.
    names: Vec<(TableName, Name)>,
    /// Pairs of indices, from a column to one whose value is made from it.
    values: BTreeSet<(usize, usize)>,
    /// Pairs of indices, from a column to one whose rows it filters, joins or groups.
    conditions: BTreeSet<(usize, usize)>,
    #[serde(skip)]
    indices: HashMap<(TableName, Name), usize>,
}

/// Lists the nodes and the edges. What a change removes comes after all that is still there.
pub fn nodes_and_edges<'a>(
    Analysis { graph, .. }: &'a Analysis,
    change: Option<&Diff<'a>>,
) -> (Vec<PageNode<'a>>, Vec<Bundle>) {
    let mut nodes: Vec<PageNode<'_>> = (0..graph.node_count()).map(|node| page_node(graph, node)).collect();
    let mut marks = HashMap::default();
    let mut gone = Vec::new();
    if let Some(diff) = change {
        for task in diff.touched() {
            nodes[task].change = Some(Change::Changed);
        }
        for (_, task) in &diff.tasks.renamed {
            nodes[*task].change = Some(Change::Renamed);
        }
        for node in (0..graph.node_count()).filter(|node| diff.tasks.predecessor[*node].is_none()) {
            nodes[node].change = Some(Change::New);
        }
        marks.extend(diff.added_edges.iter().map(|edge| ((edge.from, edge.to), Change::New)));
        marks.extend(diff.changed_edges.iter().map(|(_, edge)| ((edge.from, edge.to), Change::Changed)));
        let index_now = |old: Node| {
            diff.tasks.successor[old].unwrap_or_else(|| {
                nodes.push(PageNode { change: Some(Change::Removed), ..page_node(diff.before, old) });
                nodes.len() - 1
            })
        };
        let indices: Vec<Node> = (0..diff.before.node_count()).map(index_now).collect();
        gone.extend(
            diff.removed_edges.iter().map(|edge| (indices[edge.from], indices[edge.to], *edge, Some(Change::Removed))),
        );
    }
    let edges = graph.edges.iter().map(|edge| (edge.from, edge.to, edge, marks.get(&(edge.from, edge.to)).copied()));
    (nodes, bundles(edges.chain(gone)))
}

fn page_node(graph: &Graph, node: Node) -> PageNode<'_> {
    let (depth, writes, kind) = match graph.source(node) {
        Some(source) => {
            (0, vec![graph.name(node)], NodeKind::Source { source: true, unreliable: source.is_unreliable() })
        }
        None => {
            let task = &graph.tasks[node];
            let settings = graph.tasks[node].settings();
            let kind = NodeKind::Task {
                core: task.in_core,
                path: task.path(),
                command: settings.command.as_deref().map(crate::secret::masked_command),
                deadline: settings.deadline.map(|time| time.0),
            };
            (task.depth, table_names(task.access.written_tables()), kind)
        }
    };
    PageNode {
        id: graph.name(node),
        cadence: graph.cadence(node),
        owner: graph.owner(node),
        depth,
        writes,
        kind,
        change: None,
    }
}

fn bundles<'a>(edges: impl Iterator<Item = (Node, Node, &'a Edge, Option<Change>)>) -> Vec<Bundle> {
    let mut inputs: BTreeMap<(Node, Traits), Vec<Node>> = BTreeMap::new();
    for (from, to, edge, change) in edges {
        let traits = Traits { earlier: !edge.is_same_run(), days: edge.days(), tables: edge.tables(), change };
        inputs.entry((to, traits)).or_default().push(from);
    }
    let mut readers: BTreeMap<(Vec<Node>, Traits), Vec<Node>> = BTreeMap::new();
    for ((to, traits), from) in inputs {
        readers.entry((from, traits)).or_default().push(to);
    }
    let bundle = |((from, Traits { earlier, days, tables, change }), to): ((_, Traits), _)| Bundle {
        from,
        to,
        earlier,
        days: days.to_string(),
        tables,
        change,
    };
    readers.into_iter().map(bundle).collect()
}

pub fn columns(Analysis { scripts, graph, .. }: &Analysis) -> PageColumns {
    let mut page = PageColumns::default();
    for columns in scripts.all.iter().filter(|script| script.role != Role::Unscheduled).map(|script| script.columns()) {
        for output in &columns.outputs {
            page.add(output, &columns.shared);
        }
    }
    let of_sources: BTreeMap<_, _> =
        scripts.catalog.schemas().filter(|(table, _)| graph.source_node(*table).is_some()).collect();
    for (table, schema) in of_sources {
        for name in schema.names() {
            _ = page.index(table, name);
        }
    }
    page
}

impl PageColumns {
    fn index(&mut self, table: TableName, name: Name) -> usize {
        *self.indices.entry((table, name)).or_insert_with(|| {
            self.names.push((table, name));
            self.names.len() - 1
        })
    }

    fn add(&mut self, output: &Output, shared: &[Sources]) {
        let Some(table) = output.table else { return };
        let rows = self.index(table, Name::default());
        let mut open = vec![(rows, &output.rows)];
        for column in &output.columns {
            let to = self.index(table, column.name);
            self.conditions.insert((rows, to));
            open.push((to, &column.sources));
        }
        let mut sets: HashMap<u32, usize> = HashMap::default();
        while let Some((to, sources)) = open.pop() {
            let origins: BTreeSet<(Origin, Use)> = sources.iter().map(|source| (source.origin, source.usage)).collect();
            for (origin, usage) in origins.into_iter().filter(|(_, usage)| *usage <= Use::Condition) {
                let from = match origin {
                    Origin::Column(table, name) => self.index(table, name),
                    Origin::Shared(set) => *sets.entry(set).or_insert_with(|| {
                        open.push((self.names.len(), &shared[set as usize]));
                        self.names.push((table, Name::default()));
                        self.names.len() - 1
                    }),
                    _ => continue,
                };
                let flows = if usage == Use::Value { &mut self.values } else { &mut self.conditions };
                flows.insert((from, to));
            }
        }
    }
}
