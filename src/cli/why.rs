use clap::Args;

use super::session::{Session, note};
use super::{Format, Outcome};
use crate::graph::{Direction, Edge, Graph, Node};
use crate::model::Result;
use crate::report::{self, impact};

/// The chain between two tasks or tables, with the file, line and reason of each edge
#[derive(Args)]
#[command(after_help = "Example:\n  sqldag why vendor.geo daily.ads.revenue")]
pub struct Why {
    a: String,
    b: String,
    #[arg(long, value_enum, default_value = "human")]
    format: Format,
}

impl Why {
    pub fn run(self, session: &Session) -> Result<Outcome> {
        let mut is_linked = true;
        let outcome = session.answer(|analysis| {
            let graph = &analysis.graph;
            let [a, b] = [&self.a, &self.b].map(|name| graph.find(&session.name(name), &analysis.project));
            let (a, b) = (a?, b?);
            let edges = [(&a, &b, true), (&b, &a, true), (&a, &b, false), (&b, &a, false)]
                .into_iter()
                .find_map(|(from, to, same_run)| chain(graph, from, to, same_run));
            is_linked = edges.is_some();
            Ok(match (self.format, edges) {
                (Format::Json, edges) => report::json(&impact::why_json(analysis, &edges.unwrap_or_default())),
                (Format::Human, Some(edges)) => impact::why(analysis, &edges),
                (Format::Human, None) => String::new(),
            })
        })?;
        if !is_linked {
            note(format!("No chain links {} and {}, in either direction.", self.a, self.b));
        }
        Ok(if is_linked { outcome } else { Outcome::Failed })
    }
}

/// A shortest chain of one edge or more.
fn chain<'a>(graph: &'a Graph, from: &[Node], to: &[Node], only_same_run: bool) -> Option<Vec<&'a Edge>> {
    let counts = |edge: &Edge| !only_same_run || edge.is_same_run();
    let search = graph.search(from.iter().copied(), Direction::Down, counts);
    let last = search
        .found
        .iter()
        .flat_map(|node| graph.edges_from(*node))
        .find(|edge| counts(edge) && to.contains(&edge.to))?;
    Some(search.path_to(last.from).windows(2).filter_map(|pair| graph.edge(pair[0], pair[1])).chain([last]).collect())
}
