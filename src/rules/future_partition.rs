//! Finds reads of partitions that only a later run writes.

use super::Context;
use crate::graph::{Edge, Miss, MissedRead};
use crate::model::Finding;

pub(super) fn check(&Context { graph, .. }: &Context<'_>) -> Vec<Finding> {
    let finding = |&MissedRead { reader: task, table, span, .. }: &MissedRead| {
        let help = match graph
            .source_node(table)
            .and_then(|node| Some(graph.source(node)?.settings().lag))
            .filter(|lag| *lag > 0)
        {
            Some(lag) => {
                format!("the source has a lag of {lag}, so its newest day is `date_sub('${{ds}}', {lag})`")
            }
            None => "compare the filter with the partition that the writer fills; the newest day is usually \
                         `${ds}`"
                .into(),
        };
        let task = &graph.tasks[task];
        Finding::new(task.place(span), format!("this reads a day of {table} that nothing has written yet"), help)
            .task(task.id)
    };
    let stalls = |edge: &Edge| {
        let task = &graph.tasks[edge.to];
        let writer = graph.cadence(edge.from);
        let is_awaited = graph.source(edge.from).is_none_or(|source| {
            source.declared.as_ref().is_some_and(|it| it.sensor.is_some() || it.ready_by.is_some())
        });
        let link = edge
            .links
            .iter()
            .find(|link| link.days.farthest == Some(0) && task.runs_hourly() && !writer.is_hourly() && is_awaited)?;
        let message = format!("each hour waits here until the next night, when its day of {} is written", link.table?);
        let help = match graph.source(edge.from) {
            Some(_) => "if the source comes every hour, give it `cadence: hourly`; if not, read `date_sub('${ds}', 1)`",
            None => "in an hourly task `${ds}` is the day under way: read `date_sub('${ds}', 1)`",
        };
        Some(Finding::new(task.place(link.span), message, help).task(task.id))
    };
    let misses = graph.misses.iter().filter(|MissedRead { miss, .. }| *miss == Miss::Future);
    misses.map(finding).chain(graph.edges.iter().filter_map(stalls)).collect()
}
