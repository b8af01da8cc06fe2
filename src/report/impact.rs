//! The answer to `impact`.

use schemars::JsonSchema;
use serde::Serialize;

use crate::graph::{Graph, Impact, Node, Task};
use crate::model::{HashMap, count, join};

/// Deeper branches of the tree are no longer indented.
const MAX_INDENT: usize = 30;

fn marks(task: &Task) -> String {
    let settings = task.settings();
    let marks = [
        task.in_core.then(|| "core".to_owned()),
        settings.deadline_text().map(|time| format!("due {time}")),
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
    for (task, cause) in impact.tasks.iter().rev() {
        below.entry(*cause).or_default().push(*task);
    }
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

#[derive(Serialize, JsonSchema)]
pub struct ImpactJson<'a> {
    tasks: Vec<&'static str>,
    columns: Vec<String>,
    details: Vec<AffectedJson<'a>>,
}

#[derive(Serialize, JsonSchema)]
struct AffectedJson<'a> {
    id: &'static str,
    /// The affected task that first leads to this one.
    through: Option<&'static str>,
    core: bool,
    owner: Option<&'a str>,
    deadline: Option<String>,
}

pub fn to_json<'a>(graph: &'a Graph, impact: &Impact) -> ImpactJson<'a> {
    let detail = |(node, cause): (&Node, &Option<Node>)| {
        let task = &graph.tasks[*node];
        AffectedJson {
            id: task.id.as_str(),
            through: cause.map(|cause| graph.name(cause)),
            core: task.in_core,
            owner: graph.owner(*node),
            deadline: task.settings().deadline_text(),
        }
    };
    ImpactJson {
        tasks: impact.tasks.keys().map(|task| graph.name(*task)).collect(),
        columns: column_names(impact),
        details: impact.tasks.iter().map(detail).collect(),
    }
}
