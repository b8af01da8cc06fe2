//! Which files a release holds, besides the DAGs.

use std::collections::BTreeSet;

use super::DAGS_FOLDER;
use crate::graph::Analysis;
use crate::model::{Error, Result};
use crate::repo::{Absent, Snapshot, is_generated, is_ignored_folder};
use crate::settings::{BASELINE_FILE, Project, Role, SETTINGS_FILE};

/// Returns the files to release: all that sqldag reads but the history, and each tracked file that a setting or a
/// script names, with its folder.
pub fn inputs<'a>(analysis: &'a Analysis, tracked: &Snapshot) -> BTreeSet<&'a str> {
    let Analysis { project, scripts, .. } = analysis;
    let snapshot = &project.snapshot;
    let settings = [SETTINGS_FILE, BASELINE_FILE]
        .into_iter()
        .chain(project.settings.edges.as_deref().map(|path| path.trim_start_matches("./")));
    let mut inputs: BTreeSet<&str> = settings
        .filter(|path| snapshot.contains(path))
        .chain(project.script_paths())
        .chain(project.metastore_paths())
        .chain(scripts.all.iter().flat_map(|script| &script.side_effects.files).map(|file| file.path.as_str()))
        .collect();
    let included = &project.settings.release.include;
    let named: BTreeSet<&str> =
        possible_paths(analysis).filter(|word| !inputs.contains(word) && snapshot.contains(word)).collect();
    let folders: BTreeSet<&str> = named.iter().filter_map(|path| Some(&path[..=path.rfind('/')?])).collect();

    let is_beside = |path: &str| {
        !project.is_script(path)
            && !path.starts_with(DAGS_FOLDER)
            && folders.iter().any(|folder| path.starts_with(folder))
    };
    inputs.extend(snapshot.paths().filter(|path| {
        (named.contains(path) || is_beside(path) || included.is_match(path))
            && tracked.contains(path)
            && !project.is_history(path)
    }));
    inputs.retain(|path| !snapshot.ignored.contains(*path));
    inputs
}

/// The words of the scripts and the settings that may be a file's path.
fn possible_paths(Analysis { project, scripts, .. }: &Analysis) -> impl Iterator<Item = &str> {
    let texts = scripts.all.iter().map(|script| &script.source.file.text).chain([&project.settings_file.text]);
    texts
        .flat_map(|text| text.split(|c: char| c.is_whitespace() || "\"';,=()[]{}".contains(c)))
        .filter(|word| word.contains(['.', '/']))
        .map(|word| word.trim_start_matches("./"))
}

/// The files that tasks need and that git ignores. No release holds them, so the workers must have their own.
pub fn needed_and_ignored(analysis: &Analysis) -> BTreeSet<&str> {
    let Analysis { project, scripts, graph } = analysis;
    let snapshot = &project.snapshot;
    let is_unread = |path: &&str| snapshot.ignored.contains(*path) && !snapshot.contains(path);
    let opened =
        graph.tasks.iter().filter_map(|task| task.script(scripts)).flat_map(|script| &script.side_effects.ignored);
    let included = snapshot
        .ignored
        .iter()
        .filter(|path| project.settings.release.include.is_match(path) && !path.contains("__pycache__/"));
    let named = possible_paths(analysis).filter(|_| !snapshot.ignored.is_empty());
    opened.chain(included).map(String::as_str).chain(named).filter(is_unread).collect()
}

/// The DAGs are made from the settings, so leaving that file out would not keep its content off the branch.
pub fn require_not_ignored(project: &Project, tracked: &Snapshot) -> Result<()> {
    let snapshot = &project.snapshot;
    let ignored = if snapshot.ignored.contains(SETTINGS_FILE) {
        SETTINGS_FILE
    } else if is_ignored_folder(&snapshot.root) && project.script_paths().iter().any(|path| !tracked.contains(path)) {
        "the project's folder"
    } else {
        return Ok(());
    };
    Err(Error::new(format!("git ignores {ignored}, and nothing that git ignores is released"))
        .help("add it to git; `git check-ignore -v PATH` shows the rule that ignores it"))
}

/// Returns whether a file on the release branch is of a kind that each release replaces.
pub fn is_replaced(project: &Project, path: &str, content: &dyn Fn() -> Vec<u8>) -> bool {
    project.is_script(path)
        || [SETTINGS_FILE, BASELINE_FILE].contains(&path)
        || project.is_history(path)
        || path.ends_with(".py") && is_generated(&content())
}

/// Refuses a work tree that lacks some of the project, since DAGs made from it would drop live tasks.
pub fn require_whole(project: &Project, tracked: &Snapshot) -> Result<()> {
    let settings = &project.settings;
    let is_used = |path: &str| !matches!(project.role(path), Role::Excluded | Role::Unscheduled);
    let is_named = |path: &str| project.settings_file.text.contains(path) && project.role(path) != Role::Excluded;
    let may_hold_tasks = |path: &str| {
        let inside = ["x", "x/x", "daily/x"].map(|name| format!("{path}/{name}.sql"));
        let is_needed = inside.iter().any(|file| is_used(file))
            || is_named(&format!("{path}/"))
            || project.is_script(path) && is_used(path);
        is_needed && project.role(&inside[0]) != Role::Excluded
    };
    let error = |absent: &Absent| match absent {
        Absent::Sparse(path) => {
            let is_needed = is_used(path) && (project.is_script(path) || project.role(path) == Role::Schema)
                || [SETTINGS_FILE, BASELINE_FILE].contains(&path.as_str())
                || settings.release.include.is_match(path)
                || is_named(path) && !project.is_history(path);
            is_needed.then(|| {
                Error::new(format!("this checkout is sparse, and lacks {path}"))
                    .help("run `git sparse-checkout disable`, or add the project's folders to it")
            })
        }
        Absent::Submodule(path) => may_hold_tasks(path).then(|| {
            Error::new(format!("the submodule {path} is not checked out, and may hold tasks")).help(
                "run `git submodule update --init --recursive`; in GitLab, set `GIT_SUBMODULE_STRATEGY: recursive`",
            )
        }),
        Absent::Link(path) => (project.snapshot.contains(path) && may_hold_tasks(path)).then(|| {
            Error::new(format!("the link {path} leads nowhere, and may stand for tasks"))
                .help("put back what it points to, or remove it")
        }),
    };
    tracked.absent.iter().find_map(error).map_or(Ok(()), Err)
}
