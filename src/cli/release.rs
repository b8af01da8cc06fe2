use std::collections::BTreeSet;
use std::path::Path;

use clap::Args;

use super::check::history_for_rules;
use super::generate::{DAGS_FOLDER, vet};
use super::session::{Session, note, print, terminal};
use super::{Format, Outcome};
use crate::airflow;
use crate::graph::Analysis;
use crate::history::History;
use crate::model::{HashSet, Result, count};
use crate::repo::{Git, Patterns, ReleasedFile, SETTINGS_FILE, is_sql};
use crate::report::{self, findings};
use crate::rules::baseline::BASELINE_FILE;
use crate::timing::Timing;

/// Check, generate, and commit the DAGs with their inputs to the branch that Airflow follows
#[derive(Args)]
#[command(after_help = "Example:\n  sqldag release && git push origin deployed")]
pub struct Release {
    /// The branch that Airflow follows
    #[arg(long, default_value = "deployed")]
    branch: String,
    #[arg(long, value_enum, default_value = "human")]
    format: Format,
}

impl Release {
    pub fn run(self, session: &Session) -> Result<Outcome> {
        let (git, analysis) = (Git::around(&session.root)?, session.work_tree()?);
        let findings = vet(analysis, &Timing::new(&analysis.graph, &analysis.project, &history_for_rules(analysis)?))?;
        let failed = findings::has_error(&findings);
        let commit = if failed { None } else { self.commit(&git, analysis)? };
        let result = match &commit {
            _ if failed => "Nothing was released.".to_owned(),
            Some(commit) => format!("Released {commit} on {}.", self.branch),
            None => format!("Nothing to release: {} is up to date.", self.branch),
        };
        print(match self.format {
            Format::Human => format!(
                "{}{}. {result}\n",
                findings::human(&findings, terminal(&std::io::stdout())),
                findings::tally(&findings)
            ),
            Format::Json => report::json(&serde_json::json!({
                "branch": self.branch,
                "commit": commit,
                "findings": findings::to_json(&findings),
            })),
        })?;
        Ok(Outcome::failed_if(failed))
    }

    fn commit(&self, git: &std::sync::Arc<Git>, analysis: &Analysis) -> Result<Option<String>> {
        let snapshot = &analysis.project.snapshot;
        let input = |path: &str| {
            Ok(ReleasedFile {
                path: path.to_owned(),
                content: snapshot.bytes(path)?,
                executable: is_executable(&snapshot.root.join(path)),
            })
        };
        let mut files: Vec<ReleasedFile> =
            inputs(analysis, &git.tracked()?)?.into_iter().map(input).collect::<Result<_>>()?;
        if let uncommitted @ [first, ..] = &git.uncommitted(&files)?[..] {
            note(format!(
                "note: the release holds {} with uncommitted changes, such as {first}",
                count(uncommitted.len(), "file")
            ));
        }
        let dags = airflow::generate(analysis, "..")?;
        files.extend(dags.map(|dag| ReleasedFile {
            path: format!("{DAGS_FOLDER}/{}", dag.name),
            content: dag.text.into_bytes(),
            executable: false,
        }));
        let is_history = History::matcher(&analysis.project)?;
        git.release(&self.branch, &files, |path, content| {
            is_sql(path)
                || [SETTINGS_FILE, BASELINE_FILE].contains(&path)
                || is_history(path)
                || path.ends_with(".py") && airflow::is_generated(&content())
        })
    }
}

/// What sqldag reads, less the history; and the tracked files that a setting or a script names, each with its folder.
fn inputs<'a>(Analysis { project, scripts, .. }: &'a Analysis, tracked: &HashSet<String>) -> Result<BTreeSet<&'a str>> {
    let snapshot = &project.snapshot;
    let own = [SETTINGS_FILE, BASELINE_FILE]
        .into_iter()
        .chain(project.settings.edges.as_deref().map(|path| path.trim_start_matches("./")));
    let mut inputs: BTreeSet<&str> = own.filter(|path| snapshot.contains(path)).chain(project.script_paths()).collect();
    let texts = scripts.all.iter().map(|script| &script.source.file.text).chain([&project.document.file.text]);
    let words = texts
        .flat_map(|text| text.split(|c: char| c.is_whitespace() || "\"';,=()[]{}".contains(c)))
        .filter(|word| word.contains(['.', '/']))
        .map(|word| word.trim_start_matches("./"));
    let included = Patterns::of_paths(&project.settings.release.include.0)
        .map_err(|error| error.at(project.document.place(&["release"])))?;
    let named: BTreeSet<&str> = words.filter(|word| !inputs.contains(word) && snapshot.contains(word)).collect();
    let folders: BTreeSet<&str> = named.iter().filter_map(|path| Some(&path[..=path.rfind('/')?])).collect();
    let is_history = History::matcher(project)?;
    let is_beside = |path: &str| {
        !is_sql(path) && !path.starts_with(DAGS_FOLDER) && folders.iter().any(|folder| path.starts_with(folder))
    };
    inputs.extend(snapshot.paths().filter(|path| {
        (named.contains(path) || is_beside(path) || included.is_match(path))
            && tracked.contains(*path)
            && !is_history(path)
    }));
    Ok(inputs)
}

#[cfg(unix)]
fn is_executable(path: &Path) -> bool {
    path.metadata().is_ok_and(|metadata| std::os::unix::fs::PermissionsExt::mode(&metadata.permissions()) & 0o100 != 0)
}

#[cfg(not(unix))]
fn is_executable(_: &Path) -> bool {
    false
}
