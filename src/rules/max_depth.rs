//! Finds chains of tasks that are longer than the limit.

use super::Context;
use crate::graph::Node;
use crate::model::{Finding, HashSet};

pub(super) fn check(&Context { graph, project, parameters, .. }: &Context<'_>) -> Vec<Finding> {
    let limit = parameters.limit;
    let depth = |node: Node| graph.tasks.get(node).map_or(0, |task| task.depth);
    let above = |task: &Node| {
        graph
            .edges_into(*task)
            .find(|edge| edge.is_same_run() && depth(edge.from) > 0 && depth(edge.from) + 1 == depth(*task))
            .map(|edge| edge.from)
    };
    let goes_on = |task: Node| graph.edges_from(task).any(|edge| edge.is_same_run() && depth(edge.to) > depth(task));
    let mut ends: Vec<Node> = (0..graph.tasks.len()).filter(|task| depth(*task) > limit && !goes_on(*task)).collect();
    ends.sort_by_key(|task| (std::cmp::Reverse(depth(*task)), *task));
    // A chain that meets a longer one past the limit is fixed with it.
    let mut told = HashSet::default();
    let mut findings = Vec::new();
    for end in ends {
        let mut past_limit = std::iter::successors(Some(end), above).take_while(|task| depth(*task) > limit);
        if !past_limit.all(|task| told.insert(task)) {
            continue;
        }
        let mut chain: Vec<Node> = std::iter::successors(Some(end), above).collect();
        chain.reverse();
        let first = chain.iter().copied().find(|task| depth(*task) > limit).unwrap_or(end);
        let read = above(&first)
            .and_then(|from| graph.edge(from, first))
            .map(|edge| graph.place_of_link(edge, edge.main_link(), project));
        let place = read.unwrap_or_else(|| graph.tasks[first].place(None));
        let message =
            format!("the chain to {} is {} tasks deep, and the limit is {limit}", graph.name(end), depth(end));
        let help = "read from an earlier layer, or merge steps that only pass data on; `rules: {max-depth: {limit: \
                    N}}` sets the limit";
        let finding = Finding::new(place.clone(), message, help)
            .label(place, format!("this makes {} task number {}", graph.name(first), depth(first)));
        findings.push(finding.task(graph.tasks[first].id).chain(graph.names(&chain)));
    }
    findings
}
