//! Finds waits that can never end.

use super::Context;
use crate::graph::{Direction, Edge, Graph, Reason, Source};
use crate::model::{Finding, Grain, Name};
use crate::settings::{Project, Sensor};

pub(super) fn check(&Context { graph, project, .. }: &Context<'_>) -> Vec<Finding> {
    let finding = |source: &Source| {
        let sensor = source.declared.as_ref()?.sensor.as_ref()?;
        let (message, help) = why_it_never_ends(sensor, source.settings().cadence.grain(), project)?;
        Some(Finding::new(sensor.place.clone(), message, help))
    };
    let waits_for_itself = |edge: &Edge| {
        let link = edge.links.iter().find(|link| link.days.ahead > 0).filter(|_| holds_up_its_hours(graph, edge))?;
        let reader = graph.tasks[edge.to].id;
        let writer = graph.name(edge.from);
        let message = format!(
            "{reader} waits for the hours of {writer} up to {:02}:00, and those wait for {reader}",
            link.days.ahead
        );
        let help =
            "let the hourly task read an earlier day of the daily table, or name no day so that it takes the latest";
        Some(Finding::new(graph.place_of_link(edge, link, project), message, help).task(reader))
    };
    graph.sources.iter().filter_map(finding).chain(graph.edges.iter().filter_map(waits_for_itself)).collect()
}

/// Returns whether the run day's first hours, which the edge's nightly reader waits for, wait in turn for that night.
fn holds_up_its_hours(graph: &Graph, edge: &Edge) -> bool {
    let is_soon = |next: &Edge| match (graph.cadence(next.from).is_hourly(), graph.cadence(next.to).is_hourly()) {
        (true, false) => false,
        (false, false) => next.is_same_run(),
        (_, true) => next
            .links
            .iter()
            .any(|link| link.reason != Reason::LatestComplete && link.days.periods().0 <= edge.days().ahead),
    };
    graph.search([edge.to], Direction::Down, is_soon).reached(edge.from)
}

fn why_it_never_ends(sensor: &Sensor, grain: Grain, project: &Project) -> Option<(String, &'static str)> {
    let name = &project.settings.name.value;
    let text = match sensor {
        Sensor::Dag { dag, .. }
            if dag == name
                || *dag == format!("{name}_core")
                || project.has_hours() && dag.trim_end_matches("_core") == format!("{name}_hourly") =>
        {
            return Some((
                format!("this sensor waits for {dag}, which may itself be waiting for the sensor"),
                "for a task of this project, use `writes` on that task or `depends_on`",
            ));
        }
        Sensor::Dag { .. } => return None,
        Sensor::Command(text) | Sensor::Partition { spec: text, .. } | Sensor::Sql { query: text, .. } => text,
    };
    let variables = project.variables_of(grain);
    let placeholders = text
        .match_indices('{')
        .filter(|(at, _)| !text[..*at].ends_with('$'))
        .filter_map(|(at, _)| Some(text[at + 1..].split_once('}')?.0));
    let mut unknown = placeholders.filter(|name| *name != "table" && !variables.contains_key(&Name::from(name)));
    // Braces are also the shell's and awk's, so there only a near miss counts.
    let is_typo = |name: &&str| {
        let is_near = || {
            crate::model::nearest(
                name.trim_matches(['{', ' ']),
                variables.keys().map(|name| -> &str { name }).chain(["table"]),
            )
            .is_some()
        };
        matches!(sensor, Sensor::Partition { .. })
            || name.starts_with(|c: char| c.is_alphabetic()) && is_near()
            || name.starts_with("{ ds")
            || *name == "hour"
    };
    let message = format!("`{{{}}}` has no value, so this sensor would never pass", unknown.find(is_typo)?);
    Some((
        message,
        "a sensor may use `{table}`, `{ds}`, `{ds_nodash}`, the variables under `vars`, and with `cadence: hourly`, `{hour}`",
    ))
}
