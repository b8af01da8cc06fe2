//! Order, depth and cycles, over same-run edges.

use petgraph::graph::NodeIndex;

use super::{Direction, Edge, Graph, Node};

/// A large tangle is searched for its shortest loop from this many of its tasks.
const MAX_LOOP_SEARCHES: usize = 1000;

pub(super) fn arrange(graph: &mut Graph) {
    let count = graph.tasks.len();
    let between_tasks = |edge: &&Edge| edge.from < count && edge.is_same_run();
    let waits = super::settle::waits(count, graph.edges.iter().filter(between_tasks));
    let mut group_of = vec![usize::MAX; graph.node_count()];
    for (index, group) in petgraph::algo::kosaraju_scc(&waits).into_iter().rev().enumerate() {
        let mut group: Vec<Node> = group.into_iter().map(NodeIndex::index).collect();
        group.sort_unstable();
        for task in &group {
            group_of[*task] = index;
        }
        // A cycle counts as one step, so that it sets off no finding about depth.
        let inputs = group.iter().flat_map(|task| graph.edges_into(*task)).filter(between_tasks);
        let depth = 1 + inputs.map(|edge| graph.tasks[edge.from].depth).max().unwrap_or(0);
        for task in &group {
            graph.tasks[*task].depth = depth;
        }
        let cycle = shortest_loop(graph, &group, |edge| {
            edge.is_same_run() && group_of[edge.from] == index && group_of[edge.to] == index
        });
        graph.cycles.extend(cycle);
        graph.order.extend(group);
    }
    graph.order.sort_by_key(|task| (graph.tasks[*task].depth, *task));
    graph.cycles.sort();
}

fn shortest_loop(graph: &Graph, group: &[Node], inside: impl Fn(&Edge) -> bool) -> Option<Vec<usize>> {
    let through = |start: &Node| {
        let mut closing = graph.edges_into(*start).filter(|edge| inside(edge)).peekable();
        closing.peek()?;
        let search = graph.search([*start], Direction::Down, &inside);
        closing.map(|edge| search.path_to(edge.from)).min_by_key(Vec::len)
    };
    let tasks = group.iter().take(MAX_LOOP_SEARCHES).filter_map(through).min_by_key(Vec::len)?;
    let edge =
        |(from, to): (&Node, &Node)| graph.incoming[*to].iter().copied().find(|edge| graph.edges[*edge].from == *from);
    tasks.iter().zip(tasks.iter().cycle().skip(1)).map(edge).collect()
}
