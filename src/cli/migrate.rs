//! `sqldag migrate` prints the statements that take the base's tables to the work tree's.

use clap::Args;

use super::diff::analyse_base;
use super::session::{Session, note, print, terminal};
use super::{Format, Outcome};
use crate::migrate::Migration;
use crate::model::{Result, count};
use crate::repo::Git;
use crate::report::migration::{self, MigrationJson};
use crate::report::{self, findings};

/// Print the statements that take the base's tables and views to the work tree's
#[derive(Args)]
#[command(after_help = "Examples:\n  \
    sqldag migrate --base main\n  \
    sqldag migrate --base deployed > steps.sql && spark-sql -f steps.sql")]
pub struct Migrate {
    /// The branch or commit whose tables are there now
    #[arg(long, value_name = "REF")]
    base: String,
    #[arg(long, value_enum, default_value = "human")]
    format: Format,
}

impl Migrate {
    pub fn run(self, session: &Session) -> Result<Outcome> {
        let analysis = session.work_tree()?;
        let git = Git::around(&session.root)?;
        let before = analyse_base(git.base(&self.base)?.0, &git, &analysis.project.snapshot, session)?;
        git.all_read()?;
        let migration = Migration::between(before, analysis);
        if !migration.findings.is_empty() {
            note(
                findings::human(&migration.findings, terminal(&std::io::stderr()))
                    + "No plan was made, as it would be incomplete.",
            );
            return Ok(Outcome::Failed);
        }
        print(match self.format {
            Format::Human => migration::script(&migration),
            Format::Json => report::json(&MigrationJson { steps: migration::to_json(&migration) }),
        })?;
        for hazard in &migration.hazards {
            note(format!("{}: {}\n  a safe way: {}", hazard.place, hazard.message, hazard.safe_way));
        }
        let unsafe_steps = migration.steps.iter().filter(|step| !step.is_safe).count();
        note(match migration.steps.len() {
            0 => format!("The tables and views are as in {}.", self.base),
            steps => format!("{}, {unsafe_steps} of them unsafe.", count(steps, "statement")),
        });
        Ok(Outcome::Fine)
    }
}
