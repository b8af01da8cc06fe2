//! Maintenance never makes a cycle. Where a reader must run before a task that only removes or registers rows, the two are
//! in order already, and the edge from that task is weakened. So is the edge from an export to an import before it.

use petgraph::algo::{DfsSpace, has_path_connecting, kosaraju_scc};
use petgraph::graph::{DiGraph, NodeIndex};

use super::{Edge, EdgeKind, Graph, Link, Reason};
use crate::model::TableName;

pub(super) fn maintenance_edges(graph: &mut Graph) {
    for edge in graph.edges.iter_mut().filter(|edge| edge.links.iter().any(|link| link.is_soft)) {
        drop_needless_links(edge);
    }
    let count = graph.tasks.len();
    let is_wait = |edge: &Edge| edge.from < count && edge.is_same_run();
    let is_soft = |edge: &Edge| {
        is_wait(edge) && edge.links.iter().all(|link| link.is_soft || link.kind() == EdgeKind::EarlierRun)
    };
    if !graph.edges.iter().any(is_soft) {
        return;
    }
    let mut group_of = vec![0; count];
    for (index, group) in
        kosaraju_scc(&waits(count, graph.edges.iter().filter(|edge| is_wait(edge)))).into_iter().enumerate()
    {
        for task in group {
            group_of[task.index()] = index;
        }
    }
    let in_a_cycle = |edge: &&mut Edge| is_wait(edge) && group_of[edge.from] == group_of[edge.to];
    let (mut doubtful, firm): (Vec<&mut Edge>, Vec<&mut Edge>) =
        graph.edges.iter_mut().filter(in_a_cycle).partition(|edge| is_soft(edge));
    // Emptying a table before it is filled matters most. Then a repair, which a reader cannot do without. A wait for a
    // check gives way to all others.
    doubtful.sort_by_key(|edge| {
        let has = |reason: Reason| edge.links.iter().any(|link| link.reason == reason);
        (has(Reason::Checked), !has(Reason::ClearedFirst), !has(Reason::RegistersRows))
    });
    let mut kept = waits(count, firm.iter().map(|edge| &**edge));
    let mut space = DfsSpace::new(&kept);
    for edge in doubtful {
        let from = NodeIndex::new(edge.from);
        let to = NodeIndex::new(edge.to);
        if has_path_connecting(&kept, to, from, Some(&mut space)) {
            give_way(edge);
        } else {
            kept.add_edge(from, to, ());
        }
    }
    graph.edges.retain(|edge| !edge.links.is_empty());
}

/// The tasks as nodes, with these edges between them.
pub(super) fn waits<'a>(tasks: usize, edges: impl Iterator<Item = &'a Edge>) -> DiGraph<(), ()> {
    let mut waits = DiGraph::with_capacity(tasks, 0);
    for _ in 0..tasks {
        _ = waits.add_node(());
    }
    waits.extend_with_edges(edges.map(|edge| (NodeIndex::new(edge.from), NodeIndex::new(edge.to))));
    waits
}

/// Drops the links that another covers. A script that empties a partition and then fills it gives one reason to wait,
/// and not two.
fn drop_needless_links(edge: &mut Edge) {
    let firm: Vec<Link> = edge.links.iter().filter(|link| !link.is_soft).cloned().collect();
    let is_covered = |link: &Link| {
        firm.iter().any(|other| {
            (other.table, other.span) == (link.table, link.span) && other.days.hull(link.days) == other.days
        })
    };
    edge.links.retain(|link| !link.is_soft || !is_covered(link));
}

fn give_way(edge: &mut Edge) {
    edge.links.retain(|link| !matches!(link.reason, Reason::ClearedFirst | Reason::WaitsForReader | Reason::Checked));
    for link in edge.links.iter_mut().filter(|link| link.kind() == EdgeKind::SameRun) {
        link.reason = match link.reason {
            Reason::MayBeSameTable => Reason::MayBeSameTable,
            _ if link.table.is_some_and(TableName::is_outside_warehouse) => Reason::ExportComesLater,
            _ if link.days.newest_is_doubtful => Reason::EarlierPartitions,
            _ => Reason::MaintenanceComesLater,
        };
        link.days = link.days.before_tonight();
    }
}
