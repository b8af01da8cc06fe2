//! `sqldag why` explains why one task waits for another, or why it does not.

use clap::Args;

use super::session::{Session, note};
use super::{Format, Outcome};
use crate::graph::{Dropped, Node};
use crate::model::{Result, join};
use crate::report::{self, why};

/// The chain between two tasks or tables, with the file, line and reason of each edge, or why there is none
#[derive(Args)]
#[command(after_help = "Example:\n  sqldag why vendor.ip_risk daily.ads.revenue")]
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
            let project = &analysis.project;
            let [a, b] = [&self.a, &self.b].map(|name| graph.find(&session.name(name), project));
            let from_a = a.clone().unwrap_or_default();
            let from_b = b.clone().unwrap_or_default();
            // A source that every reader ignores is no node, and has only its name.
            let joins = |dropped: &Dropped, raw: &str, from: &[Node], to: &[Node]| {
                to.contains(&dropped.to)
                    && (from.iter().any(|node| graph.name(*node) == dropped.from)
                        || *project.table(raw) == *dropped.from)
            };
            let mut dropped = analysis.dropped(from_a.iter().chain(&from_b).copied());
            dropped.retain(|dropped| {
                joins(dropped, &self.a, &from_a, &from_b) || joins(dropped, &self.b, &from_b, &from_a)
            });
            if dropped.is_empty() {
                a.and(b)?;
            }
            let edges = graph.chain_between(&from_a, &from_b);
            is_linked = edges.is_some();
            Ok(match self.format {
                Format::Json => report::json(&why::to_json(analysis, &edges.unwrap_or_default(), &dropped)),
                Format::Human => {
                    let parts = [
                        edges.map(|edges| why::chain(analysis, &edges)).unwrap_or_default(),
                        why::dropped(graph, &dropped),
                    ];
                    join(parts.iter().filter(|part| !part.is_empty()), "\n")
                }
            })
        })?;
        if !is_linked {
            note(format!("No chain links {} and {}, in either direction.", self.a, self.b));
        }
        Ok(if is_linked { outcome } else { Outcome::Failed })
    }
}
