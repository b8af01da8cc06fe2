//! Chooses the scripts of an earlier analysis that an edit has left as they were.

use super::outline::{Outlined, Progress};
use super::{Script, Scripts};
use crate::model::{HashMap, HashSet};

/// The scripts that need not be read again, by their path.
#[derive(Default)]
pub struct Unchanged<'a>(HashMap<&'a str, &'a [Script]>);

impl<'a> Unchanged<'a> {
    /// Picks the scripts that an edit has not touched. The settings must be those of the `earlier` analysis.
    /// `has_same_paths` says that no file has come or gone.
    pub fn among(earlier: &'a Scripts, changed: &HashSet<&str>, has_same_paths: bool) -> Self {
        let is_unchanged = |script: &Script| {
            // A program finds its files by their names, and keeps no list of those that it failed to open.
            let is_plain = script.side_effects.script.is_none();
            let has_same_files = has_same_paths
                && script.side_effects.notes.is_empty()
                && script.side_effects.files.iter().all(|file| !changed.contains(file.path.as_str()));
            // Other scripts have decided this one's role, or its findings.
            let depends_on_others = script.part.is_some() || !script.outline.parse_findings.is_empty();
            !changed.contains(script.path()) && (is_plain || has_same_files) && !depends_on_others
        };
        let files = earlier.all.chunk_by(|first, second| first.path() == second.path());
        let unchanged = files.filter(|file| !file[0].source.is_dag_file && file.iter().all(is_unchanged));
        Self(unchanged.map(|file| (file[0].path(), file)).collect())
    }

    pub(super) fn file(&self, path: &str) -> Option<Vec<Outlined>> {
        let again = |script: &Script| Outlined { script: script.clone(), progress: Progress::BoundBefore };
        Some(self.0.get(path)?.iter().map(again).collect())
    }
}
