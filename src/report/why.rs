//! The answer to `why`.

use schemars::JsonSchema;
use serde::Serialize;

use super::findings::PlaceJson;
use super::graph::{DroppedJson, EdgeJson};
use crate::graph::{Analysis, Dropped, Edge, Graph, Link};

#[derive(Serialize, JsonSchema)]
pub struct WhyJson {
    /// The chain of tasks between the two. It is empty if there is none.
    chain: Vec<&'static str>,
    edges: Vec<StepJson>,
    /// The direct edges between the two that a proof or a setting removed.
    dropped: Vec<DroppedJson>,
}

#[derive(Serialize, JsonSchema)]
struct StepJson {
    #[serde(flatten)]
    edge: EdgeJson,
    reads: Vec<ReadJson>,
}

#[derive(Serialize, JsonSchema)]
struct ReadJson {
    /// The table that is read. It is null if a setting made the edge.
    table: Option<&'static str>,
    view: Option<&'static str>,
    days: (u32, Option<u32>),
    /// How many hours back an hourly reader reads.
    #[serde(skip_serializing_if = "Option::is_none")]
    hours: Option<crate::model::Hours>,
    reason: &'static str,
    #[serde(flatten)]
    place: PlaceJson,
}

pub fn chain(Analysis { graph, project, .. }: &Analysis, edges: &[&Edge]) -> String {
    let step = |edge: &&Edge| {
        let link = |link: &Link| {
            let table = link.table.map_or(String::new(), |table| {
                format!(
                    "{table}{}, {}: ",
                    link.via.map_or(String::new(), |view| format!(" through the view {view}")),
                    link.days
                )
            });
            format!("    {}  {table}{}\n", graph.place_of_link(edge, link, project), link.reason.explain())
        };
        let mut links: Vec<String> = edge.links.iter().map(link).collect();
        links.dedup();
        format!("  ↓ {}\n{}{}\n", edge.kind().as_str(), links.concat(), graph.name(edge.to))
    };
    format!(
        "{}\n{}",
        edges.first().map_or("", |edge| graph.name(edge.from)),
        edges.iter().map(step).collect::<String>()
    )
}

pub fn dropped(graph: &Graph, dropped: &[Dropped]) -> String {
    let one = |dropped: &Dropped| {
        let reader = &graph.tasks[dropped.to];
        let reason = dropped.reason.explain();
        let reads: String = dropped
            .reads
            .iter()
            .map(|(table, span)| format!("    {}  {table}: {reason}\n", reader.place(*span)))
            .collect();
        format!(
            "{}\n  ✗ no edge\n{}{}\n",
            dropped.from,
            if reads.is_empty() { format!("    {reason}\n") } else { reads },
            reader.id
        )
    };
    dropped.iter().map(one).collect()
}

pub fn to_json(Analysis { graph, project, .. }: &Analysis, edges: &[&Edge], dropped: &[Dropped]) -> WhyJson {
    let step = |edge: &&Edge| {
        let read = |link: &Link| ReadJson {
            table: link.table.map(|table| table.as_str()),
            view: link.via.map(|view| view.as_str()),
            days: (link.days.nearest, link.days.farthest),
            hours: link.days.hours,
            reason: link.reason.explain(),
            place: PlaceJson::of(&graph.place_of_link(edge, link, project)),
        };
        StepJson { edge: EdgeJson::of(graph, edge), reads: edge.links.iter().map(read).collect() }
    };
    let nodes = edges.first().map(|edge| edge.from).into_iter().chain(edges.iter().map(|edge| edge.to));
    WhyJson {
        chain: nodes.map(|node| graph.name(node)).collect(),
        edges: edges.iter().map(step).collect(),
        dropped: dropped.iter().map(|dropped| DroppedJson::of(graph, dropped)).collect(),
    }
}
