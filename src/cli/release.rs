//! `sqldag release` commits the DAGs and their scripts to the branch that Airflow follows.

use std::path::Path;
use std::sync::Arc;

use clap::Args;

use super::diff::analyse_base;
use super::session::{Session, note, print, terminal};
use super::{Format, Outcome};
use crate::airflow::release::{inputs, is_replaced, needed_and_ignored, require_not_ignored, require_whole};
use crate::airflow::{self, DAGS_FOLDER};
use crate::graph::Analysis;
use crate::migrate::Migration;
use crate::model::{Result, count};
use crate::repo::{Git, RELEASE_BRANCH, ReleasedFile, Snapshot};
use crate::report::receipts::Released;
use crate::report::{self, findings};
use crate::rules::vet;
use crate::settings::Role;

/// Check, generate, and commit the DAGs with their inputs to the branch that Airflow follows
#[derive(Args)]
#[command(after_help = "Examples:\n  \
    sqldag release && git push origin deployed\n  \
    sqldag release --confirm 1f3a9c07")]
pub struct Release {
    /// The branch that Airflow follows
    #[arg(long, default_value = RELEASE_BRANCH)]
    branch: String,
    /// Say that the statements which a release has stopped for have been run; it prints the CODE
    #[arg(long, value_name = "CODE")]
    confirm: Option<String>,
    #[arg(long, value_enum, default_value = "human")]
    format: Format,
}

impl Release {
    pub fn run(self, session: &Session) -> Result<Outcome> {
        let git = Git::around(&session.root)?;
        let analysis = session.analyse(Snapshot::work_tree(&session.root)?)?;
        let tracked = git.staged()?;
        require_whole(&analysis.project, &tracked)?;
        require_not_ignored(&analysis.project, &tracked)?;
        let analysis = analysis.with_tasks()?;
        let mut findings = vet(analysis, &session.timing_for_rules(analysis)?)?;
        let mut migration = self.migration(&git, analysis, session)?;
        findings.extend(migration.findings.iter().filter(|finding| !finding.is_doubtful).cloned());
        let has_error = findings::has_error(&findings);
        if has_error {
            migration = Migration::default();
        }
        let awaited = migration.confirmation().filter(|code| self.confirm.as_ref() != Some(code));
        let failed = has_error || awaited.is_some();
        let commit = if failed { None } else { self.commit(&git, &tracked, analysis)? };
        let result = match (&commit, &awaited) {
            (_, Some(code)) => self.request_to_confirm(&migration, code),
            _ if failed => "Nothing was released.".to_owned(),
            (Some(commit), _) => format!("Released {commit} on {}.", self.branch),
            (None, _) => format!("Nothing to release: {} is up to date.", self.branch),
        };
        print(match self.format {
            Format::Human => format!(
                "{}{}{}. {result}\n",
                findings::human(&findings, terminal(&std::io::stdout())),
                if migration.steps.is_empty() { String::new() } else { report::migration::script(&migration) + "\n" },
                findings::tally(&findings)
            ),
            Format::Json => report::json(&Released {
                branch: &self.branch,
                commit,
                migration: report::migration::to_json(&migration),
                confirm: awaited,
                findings: findings::to_json(&findings),
            }),
        })?;
        Ok(Outcome::failed_if(failed))
    }

    /// Returns the migration from the tables of the last release to those of this one.
    fn migration(&self, git: &Arc<Git>, analysis: &Analysis, session: &Session) -> Result<Migration> {
        if !git.has_branch(&self.branch) {
            if analysis.scripts.all.iter().any(|script| script.role == Role::Schema) {
                note("note: this is the first release, so the tables are taken to be as their DDL says");
            }
            return Ok(Migration::default());
        }
        let live = analyse_base(git.base(&self.branch)?.0, git, &analysis.project.snapshot, session)?;
        git.all_read()?;
        Ok(Migration::between(live, analysis))
    }

    fn request_to_confirm(&self, migration: &Migration, code: &str) -> String {
        let stale = if self.confirm.is_some() { " The code that was given stands for other statements." } else { "" };
        format!(
            "Nothing was released, as the new scripts need {} from above.{stale}\n\
             Once that has been run, release at once with `--confirm {code}`. In CI, set SQLDAG_CONFIRM to {code}.",
            count(migration.awaited().count(), "statement")
        )
    }

    fn commit(&self, git: &Git, tracked: &Snapshot, analysis: &Analysis) -> Result<Option<String>> {
        let snapshot = &analysis.project.snapshot;
        let input = |path: &str| {
            Ok(ReleasedFile {
                path: path.to_owned(),
                content: snapshot.bytes(path)?,
                executable: is_executable(&snapshot.root.join(path)),
            })
        };
        let mut files: Vec<ReleasedFile> = inputs(analysis, tracked).into_iter().map(input).collect::<Result<_>>()?;
        if let uncommitted @ [first, ..] = &git.uncommitted(&files)?[..] {
            note(format!(
                "note: the release holds {} with uncommitted changes, such as {first}",
                count(uncommitted.len(), "file")
            ));
        }
        let dags = airflow::generate(analysis, "..")?;
        files.extend(dags.into_iter().map(|dag| ReleasedFile {
            path: format!("{DAGS_FOLDER}/{}", dag.name),
            content: dag.text.into_bytes(),
            executable: false,
        }));
        let ignored = needed_and_ignored(analysis);
        for path in &ignored {
            note(format!(
                "note: git ignores {path}, so the release leaves it out, and the workers need their own copy"
            ));
        }
        git.release(&self.branch, &files, |path, content| {
            ignored.contains(path) || is_replaced(&analysis.project, path, content)
        })
    }
}

#[cfg(unix)]
fn is_executable(path: &Path) -> bool {
    path.metadata().is_ok_and(|metadata| std::os::unix::fs::PermissionsExt::mode(&metadata.permissions()) & 0o100 != 0)
}

#[cfg(not(unix))]
fn is_executable(_: &Path) -> bool {
    false
}
