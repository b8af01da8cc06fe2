//! Answers to `impact`, `why` and `rerun`.

use serde_json::{Value, json};

use super::graph::edge_json;
use crate::graph::{Analysis, Edge, Graph, Impact, Link, Node, Rerun, Task};
use crate::model::{HashMap, count, join};

/// Deeper branches of the tree are no longer indented.
const MAX_INDENT: usize = 30;

fn marks(task: &Task) -> String {
    let settings = task.settings();
    let marks = [
        task.in_core.then(|| "core".to_owned()),
        settings.deadline.map(|time| format!("due {time}")),
        settings.owner.as_ref().map(|owner| format!("owner {owner}")),
    ];
    let marks = join(marks.into_iter().flatten(), ", ");
    if marks.is_empty() { marks } else { format!("  [{marks}]") }
}

fn column_names(impact: &Impact) -> Vec<String> {
    impact.columns.iter().map(|(table, column)| format!("{table}.{column}")).collect()
}

pub fn tree(graph: &Graph, subject: &str, impact: &Impact) -> String {
    let mut below: HashMap<Option<Node>, Vec<Node>> = HashMap::default();
    impact.tasks.iter().rev().for_each(|(task, cause)| below.entry(*cause).or_default().push(*task));
    let mut text = format!("{subject}\n");
    let mut branches = |cause: Option<Node>, indent: &str| -> Vec<(Node, String, bool)> {
        below
            .remove(&cause)
            .into_iter()
            .flatten()
            .enumerate()
            .map(|(index, task)| (task, indent.to_owned(), index == 0))
            .collect()
    };
    let mut open = branches(None, "");
    while let Some((task, indent, is_last)) = open.pop() {
        text += &format!(
            "{indent}{} {}{}\n",
            if is_last { "└─" } else { "├─" },
            graph.name(task),
            marks(&graph.tasks[task])
        );
        let deeper = if indent.chars().count() >= MAX_INDENT * 3 {
            ""
        } else if is_last {
            "   "
        } else {
            "│  "
        };
        open.extend(branches(Some(task), &(indent + deeper)));
    }
    text +=
        &format!("\nAffected: {} and {}\n", count(impact.tasks.len(), "task"), count(impact.columns.len(), "column"));
    text + &column_names(impact).iter().map(|column| format!("  {column}\n")).collect::<String>()
}

pub fn impact_json(graph: &Graph, impact: &Impact) -> Value {
    let detail = |(node, cause): (&Node, &Option<Node>)| {
        let (task, through) = (&graph.tasks[*node], cause.map(|cause| graph.name(cause)));
        let deadline = task.settings().deadline.map(|time| time.to_string());
        json!({
            "id": task.id,
            "through": through,
            "core": task.in_core,
            "owner": task.settings().owner,
            "deadline": deadline,
        })
    };
    let tasks: Vec<&str> = impact.tasks.keys().map(|task| graph.name(*task)).collect();
    json!({
        "tasks": tasks,
        "columns": column_names(impact),
        "details": impact.tasks.iter().map(detail).collect::<Value>(),
    })
}

pub fn why(Analysis { graph, project, .. }: &Analysis, edges: &[&Edge]) -> String {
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

pub fn why_json(Analysis { graph, project, .. }: &Analysis, edges: &[&Edge]) -> Value {
    let step = |edge: &&Edge| {
        let read = |link: &Link| {
            let place = graph.place_of_link(edge, link, project);
            json!({
                "table": link.table,
                "view": link.via,
                "days": link.days,
                "reason": link.reason.explain(),
                "path": place.path(),
                "line": place.line(),
                "column": place.column(),
            })
        };
        let mut object = edge_json(graph, edge);
        object["reads"] = edge.links.iter().map(read).collect();
        object
    };
    let chain: Vec<&str> = edges
        .iter()
        .take(1)
        .map(|edge| edge.from)
        .chain(edges.iter().map(|edge| edge.to))
        .map(|node| graph.name(node))
        .collect();
    json!({ "chain": chain, "edges": edges.iter().map(step).collect::<Value>() })
}

fn warnings(graph: &Graph, rerun: &Rerun) -> Vec<String> {
    let warning = |(task, table): &(Node, _)| match graph.tasks[*task].unguarded_append() {
        Some(_) => format!(
            "{} appends to {table}, so repeating it counts rows twice: delete those days' rows first",
            graph.name(*task)
        ),
        None => format!(
            "{} overwrites {table} from its own rows, so repeating it counts rows twice: restore the table first",
            graph.name(*task)
        ),
    };
    rerun.unsafe_tasks.iter().map(warning).collect()
}

/// `commands` has those for Airflow 2 and for Airflow 3.
pub fn rerun(graph: &Graph, rerun: &Rerun, commands: &[Vec<String>; 2]) -> String {
    let mut text: String = warnings(graph, rerun).iter().map(|warning| format!("warning: {warning}\n")).collect();
    for day in rerun.repeats.chunk_by(|a, b| a.day == b.day) {
        text += &format!("Run day {}\n", day[0].day);
        let note = |restores_latest: bool| {
            if restores_latest { "  (so that its undated table ends up holding the latest day)" } else { "" }
        };
        day.iter()
            .for_each(|repeat| text += &format!("  {}{}\n", graph.name(repeat.task), note(repeat.restores_latest)));
    }
    let titles = ["As a script for Airflow 2:", "As a script for Airflow 3, with AIRFLOW_URL and AIRFLOW_TOKEN set:"];
    titles
        .iter()
        .zip(commands)
        .for_each(|(title, commands)| text += &format!("\n{title}\n  {}\n", commands.join("\n  ")));
    if rerun.repeats.is_empty() { "Nothing has to run again.\n".into() } else { text }
}

pub fn rerun_json(graph: &Graph, rerun: &Rerun, commands: &[Vec<String>; 2]) -> Value {
    let runs: Value = rerun
        .repeats
        .iter()
        .map(|repeat| {
            json!({
                "date": repeat.day,
                "task": graph.name(repeat.task),
                "restores_latest": repeat.restores_latest,
            })
        })
        .collect();
    json!({
        "runs": runs,
        "warnings": warnings(graph, rerun),
        "commands": { "airflow2": commands[0], "airflow3": commands[1] },
    })
}
