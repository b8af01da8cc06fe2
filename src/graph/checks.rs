//! Readers wait for the checks of what they read, and a check joins the core set with its table.

use super::{Edge, EdgeKind, Graph, Link, Node, Reason};
use crate::model::{Days, HashMap, TableName};

/// Makes whoever waits for a table's writer also wait for each check of that writer's rows of tonight.
pub(super) fn link_readers(graph: &mut Graph) {
    let mut checks: HashMap<(Node, TableName), Vec<Node>> = HashMap::default();
    for edge in graph.edges.iter().filter(|edge| graph.tasks[edge.to].check.is_some()) {
        for table in edge.links.iter().filter(|link| link.kind() == EdgeKind::SameRun).filter_map(|link| link.table) {
            // A writer that reads the table again passes its rows on to all else that it writes.
            let writer =
                graph.tasks.get(edge.from).filter(|writer| writer.access.reads.iter().any(|it| it.table == table));
            for table in writer.iter().flat_map(|writer| writer.access.written_tables()).chain([table]) {
                let known = checks.entry((edge.from, table)).or_default();
                if known.last() != Some(&edge.to) {
                    known.push(edge.to);
                }
            }
        }
    }
    if checks.is_empty() {
        return;
    }
    let mut added: indexmap::IndexMap<(Node, Node), Vec<Link>> = indexmap::IndexMap::new();
    for edge in graph.edges.iter().filter(|edge| graph.tasks[edge.to].check.is_none()) {
        let reader = &graph.tasks[edge.to];
        for link in edge.links.iter().filter(|link| link.carries_data() && link.reason != Reason::LatestComplete) {
            for &check in link.table.and_then(|table| checks.get(&(edge.from, table))).into_iter().flatten() {
                let is_hourly = graph.tasks[check].cadence.is_hourly();
                let days = if is_hourly == graph.cadence(edge.from).is_hourly() {
                    link.days
                } else if !is_hourly && !reader.cadence.is_hourly() && link.kind() == EdgeKind::SameRun {
                    Days::TONIGHT
                } else {
                    continue;
                };
                // A check may need what the reader makes, and then has to run after it.
                let wait = Link { days, reason: Reason::Checked, is_soft: true, ..link.clone() };
                let links = added.entry((check, edge.to)).or_default();
                if !reader.settings().ignore.contains(&graph.tasks[check].id) && !links.contains(&wait) {
                    links.push(wait);
                }
            }
        }
    }
    for edge in &mut graph.edges {
        edge.links.extend(added.swap_remove(&(edge.from, edge.to)).into_iter().flatten());
    }
    let new = added.into_iter().filter(|(_, links)| !links.is_empty());
    graph.edges.extend(new.map(|((from, to), links)| Edge { from, to, links }));
    graph.edges.sort_by_key(|edge| (edge.to, edge.from));
}

/// Adds the checks of core tables to the core set. Such a table is checked in an emergency too, even if no core task
/// reads it.
pub(super) fn add_to_core(graph: &mut Graph) {
    let is_core = |node: Node| match graph.tasks.get(node) {
        Some(task) => task.in_core,
        None => graph.edges_from(node).any(|edge| graph.tasks[edge.to].in_core),
    };
    let checks = (0..graph.tasks.len()).filter(|task| graph.tasks[*task].check.is_some());
    let joining: Vec<Node> =
        checks.filter(|check| graph.edges_into(*check).map(|edge| is_core(edge.from)).min() == Some(true)).collect();
    for check in joining {
        graph.tasks[check].in_core = true;
    }
}
