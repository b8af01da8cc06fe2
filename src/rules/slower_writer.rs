//! Finds a reader whose table a change has made to be filled less often.

use super::{Base, Context};
use crate::graph::{Edge, Graph, Link, Node, Reason};
use crate::model::{Cadence, Finding, TableName, count};

pub(super) fn check(context: &Context<'_>) -> Vec<Finding> {
    let Some(base) = context.base else { return Vec::new() };
    (0..context.graph.tasks.len()).filter_map(|writer| finding(context, base, writer)).collect()
}

fn finding(&Context { graph, project, .. }: &Context<'_>, base: Base<'_>, node: Node) -> Option<Finding> {
    let writer = &graph.tasks[node];
    let own_before = base.predecessor[node].map(|old| base.analysis.graph.cadence(old));
    let mut starved: Vec<(&Edge, &Link, Cadence)> = Vec::new();
    for edge in graph.edges_from(node) {
        let reader = &graph.tasks[edge.to];
        let may_starve = reader.cadence != writer.cadence
            && (writer.cadence > Cadence::Daily || reader.cadence.is_hourly())
            && !reader.settings().allow.contains("slower-writer");
        if !may_starve {
            continue;
        }
        starved.extend(edge.links.iter().filter(|link| names_its_days(link)).find_map(|link| {
            let before = own_before.filter(|before| *before < writer.cadence);
            let before = before.or_else(|| cadence_that_is_gone(graph, base, edge.to, link.table?))?;
            (before < writer.cadence).then_some((edge, link, before))
        }));
    }
    let &(edge, link, before) = starved.first()?;
    let reader = &graph.tasks[edge.to];
    let now = writer.cadence.as_str();
    let others =
        if starved.len() > 1 { format!(" and {}", count(starved.len() - 1, "other task")) } else { String::new() };
    let (change, place) = if own_before == Some(before) {
        (format!("{} is now {now}", writer.id), writer.place_or(&writer.settings().places.cadence))
    } else {
        let write = writer.access.writes.iter().find(|write| Some(write.table) == link.table);
        let change = format!("the {now} {} has taken over from a {} writer", writer.id, before.as_str());
        (change, writer.place(write.and_then(|write| write.span)))
    };
    let message =
        format!("{change}, so {}{others} would read partitions of {} that no run writes", reader.id, link.table?);
    let help = format!(
        "keep it {}, or have its readers take its latest partition; if this is meant, add `-- sqldag: {{allow: \
         [slower-writer]}}` to the script",
        before.as_str()
    );
    let finding = Finding::new(place, message, help).task(writer.id);
    Some(finding.label(graph.place_of_link(edge, link, project), format!("read {}", reader.cadence.as_str())))
}

fn names_its_days(link: &Link) -> bool {
    matches!(link.reason, Reason::Tonight | Reason::EarlierPartitions) && link.days.farthest.is_some()
}

/// How often the reader's table was filled before the change, if nothing fills it as often any more. That is so where a
/// statement has moved from one script into another.
fn cadence_that_is_gone(graph: &Graph, base: Base<'_>, reader: Node, table: TableName) -> Option<Cadence> {
    let before = fastest_filler(&base.analysis.graph, base.predecessor[reader], table)?;
    (before < fastest_filler(graph, Some(reader), table)?).then_some(before)
}

/// Returns the shortest cadence among the tasks that fill the table for this reader, or with no reader, for any.
fn fastest_filler(graph: &Graph, reader: Option<Node>, table: TableName) -> Option<Cadence> {
    let feeds_reader = |task: Node| {
        reader.is_none_or(|reader| graph.edge(task, reader).is_some_and(|edge| edge.tables().contains(&table)))
    };
    let writers = graph.tables.writers(table).iter();
    let fillers = writers.filter(|(task, write)| graph.tasks[*task].access.writes[*write].fills && feeds_reader(*task));
    fillers.map(|(task, _)| graph.cadence(*task)).min()
}
