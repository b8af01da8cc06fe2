//! `sqldag graph` prints the tasks and edges, in one of several formats.

use clap::{Args, ValueEnum};

use super::Outcome;
use super::session::{Session, variable};
use crate::graph::Analysis;
use crate::model::Result;
use crate::report::graph::Selection;
use crate::report::{self, openlineage};

/// Print the tasks, sources and edges
#[derive(Args)]
#[command(after_help = "Examples:\n  \
    sqldag graph --core --format mermaid\n  \
    sqldag graph --select '+daily.ads.revenue' --format dot | dot -Tsvg > revenue.svg")]
pub struct Graph {
    /// Only the core set and its sources
    #[arg(long)]
    core: bool,
    /// Tasks, tables or globs, separated by commas; `+task` adds all that is upstream, `task+` all that is downstream
    #[arg(long, value_name = "EXPR")]
    select: Vec<String>,
    #[arg(long, value_enum, default_value = "json")]
    format: Format,
    /// For OpenLineage: the namespace of the tables
    #[arg(long, value_name = "URI", default_value = "hive://localhost:9083")]
    namespace: String,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Json,
    Dot,
    Mermaid,
    /// A JSON array with one job event for each task
    Openlineage,
}

impl Graph {
    pub fn run(self, session: &Session) -> Result<Outcome> {
        session.answer(|analysis| {
            let selection = self.selection(analysis)?;
            Ok(match self.format {
                Format::Json => report::json(&selection.to_json(&analysis.dropped(selection.nodes()))),
                Format::Dot => selection.dot(),
                Format::Mermaid => selection.mermaid(),
                Format::Openlineage => {
                    // The clock would make two runs on one input differ.
                    let time = crate::timing::timestamp(
                        variable("SOURCE_DATE_EPOCH").and_then(|seconds| seconds.parse().ok()).unwrap_or(0),
                    );
                    let time = analysis.project.calendar.rfc3339(time);
                    let tasks = selection.nodes().filter(|node| *node < analysis.graph.tasks.len());
                    report::json(
                        &tasks
                            .map(|task| openlineage::event(analysis, task, &self.namespace, &time))
                            .collect::<Vec<_>>(),
                    )
                }
            })
        })
    }

    fn selection<'a>(&self, Analysis { graph, project, .. }: &'a Analysis) -> Result<Selection<'a>> {
        let picked =
            self.select.iter().map(|selection| graph.select(selection, project)).collect::<Result<Vec<_>>>()?;
        let in_core = |node: usize| {
            graph
                .tasks
                .get(node)
                .map_or_else(|| graph.edges_from(node).any(|edge| graph.tasks[edge.to].in_core), |task| task.in_core)
        };
        let is_selected = |node: usize| {
            (picked.is_empty() || picked.iter().any(|picked| picked[node])) && (!self.core || in_core(node))
        };
        Ok(Selection { graph, selected: (0..graph.node_count()).map(is_selected).collect() })
    }
}
