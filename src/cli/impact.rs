//! `sqldag impact` shows what depends on a task, a table or a column.

use clap::Args;

use super::session::Session;
use super::{Format, Outcome};
use crate::graph::Analysis;
use crate::model::Result;
use crate::report::{self, impact};

/// All that depends on a task, a table or a column
#[derive(Args)]
#[command(after_help = "Examples:\n  sqldag impact daily/dwd/orders.sql\n  sqldag impact ods.payments.amount")]
pub struct Impact {
    /// A task's id or path, a table, or db.table.column
    #[arg(value_name = "X")]
    subject: String,
    #[arg(long, value_enum, default_value = "human")]
    format: Format,
}

impl Impact {
    pub fn run(self, session: &Session) -> Result<Outcome> {
        session.answer(|Analysis { project, scripts, graph }| {
            let found = graph.impact(&graph.subject(&session.name(&self.subject), project, scripts)?, scripts);
            Ok(match self.format {
                Format::Human => impact::tree(graph, &self.subject, &found),
                Format::Json => report::json(&impact::to_json(graph, &found)),
            })
        })
    }
}
