//! `sqldag explain` prints the manual of one rule, or the list of all.

use clap::{Args, ValueEnum};

use super::Outcome;
use super::session::print;
use crate::model::Result;
use crate::report;
use crate::rules::{self, Manual, RULES, Rule};

/// Why a rule exists, with a bad and a good example
#[derive(Args)]
#[command(after_help = "Examples:\n  sqldag explain\n  sqldag explain cycle")]
pub struct Explain {
    /// Without one, every rule is listed
    rule: Option<String>,
    #[arg(long, value_enum, default_value = "human")]
    format: Format,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Human,
    Json,
    Markdown,
}

impl Explain {
    pub fn run(self) -> Result<Outcome> {
        let manuals: Vec<&Manual> = match &self.rule {
            Some(id) => vec![rules::find(id)?.manual()],
            None => RULES.iter().map(Rule::manual).collect(),
        };
        print(match (self.format, self.rule) {
            (Format::Human, Some(_)) => report::rules::human(manuals[0]),
            (Format::Human, None) => report::rules::list(),
            (Format::Json, Some(_)) => report::json(&report::rules::to_json(manuals[0])),
            (Format::Json, None) => report::json(&report::rules::RulesJson {
                rules: manuals.iter().copied().map(report::rules::to_json).collect(),
            }),
            (Format::Markdown, _) => report::rules::markdown(&manuals),
        })?;
        Ok(Outcome::Fine)
    }
}
