//! Tells which files of a project have changed, mostly without reading them.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::model::{HashMap, HashSet, Key, key_of};
use crate::repo::Git;
use crate::settings::Project;

#[derive(Clone, Serialize, Deserialize)]
pub struct Stamps {
    /// A hash of the settings and the edge list.
    settings: Key,
    /// A hash of the list of files, and of what else has a say in the findings besides their content.
    listing: Key,
    /// One for each file, in the order of their paths.
    files: Vec<Stamp>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
enum Stamp {
    /// A version, which is known without reading the file.
    Version(u64),
    /// The file has just been written, so it could change again and keep its version. This is a hash of its content.
    Content(Key),
    /// The same, for a script, which is cheaper to read again later than to hash now.
    Unknown,
}

impl Stamps {
    pub fn of(project: &Project) -> Self {
        let snapshot = &project.snapshot;
        let paths: Vec<&str> = snapshot.paths().collect();
        let stamp = |(path, version): (&&str, Option<Key>)| match version {
            Some(version) => Stamp::Version(version as u64),
            None if project.is_script(path) => Stamp::Unknown,
            None => snapshot.fingerprint(path).map_or(Stamp::Unknown, Stamp::Content),
        };
        let edge_list = project.edge_list.rows.first().map(|row| &row.place.file.text);
        // An export of the metastore is judged by the commits since it was made.
        let has_export = !project.metastore_paths().is_empty();
        let commits = has_export.then(|| Git::around(&snapshot.root).ok().map(|git| git.tips()));
        Self {
            settings: key_of((&project.settings_file.text, edge_list)),
            listing: key_of((&paths, &snapshot.ignored, commits)),
            files: paths.par_iter().zip(snapshot.versions()).map(stamp).collect(),
        }
    }

    pub fn has_same_settings(&self, newer: &Self) -> bool {
        self.settings == newer.settings
    }

    pub fn has_same_paths(&self, newer: &Self) -> bool {
        self.listing == newer.listing
    }

    /// The files of `then` that are gone or may have changed. `self` has their stamps, and `newer` those of `now`.
    pub fn changed_files<'a>(&self, then: &'a Project, newer: &Self, now: &Project) -> HashSet<&'a str> {
        let current: HashMap<&str, Stamp> = now.snapshot.paths().zip(newer.files.iter().copied()).collect();
        let is_changed = |(path, old): &(&str, &Stamp)| current.get(path).is_none_or(|new| !old.holds(*new, path, now));
        then.snapshot.paths().zip(&self.files).filter(is_changed).map(|(path, _)| path).collect()
    }

    /// The files that may have changed, each with its position, where the paths are still the same.
    pub fn changed_in_place<'a>(&self, newer: &Self, now: &'a Project) -> Vec<(usize, &'a str)> {
        let is_changed = |(index, path): &(usize, &str)| !self.files[*index].holds(newer.files[*index], path, now);
        now.snapshot.paths().enumerate().filter(is_changed).collect()
    }
}

impl Stamp {
    /// Returns whether a file that had this stamp is certainly the same now that it has the `newer` one.
    fn holds(self, newer: Self, path: &str, project: &Project) -> bool {
        match (self, newer) {
            (Self::Unknown, _) => false,
            (Self::Content(old), Self::Version(_)) => project.snapshot.fingerprint(path).is_ok_and(|new| new == old),
            _ => self == newer,
        }
    }
}
