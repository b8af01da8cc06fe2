//! The files that git ignores. People keep passwords in them, so a snapshot lists their names and leaves them unread.

use std::path::{Path, PathBuf};

use ignore::{IncrementalIgnore, WalkBuilder};

use super::Git;
use super::snapshot::Snapshot;
use crate::model::Result;

/// The rules of `.gitignore` files, of `.git/info/exclude` and of the user's own excludes.
struct Rules {
    folder: PathBuf,
    matcher: IncrementalIgnore,
}

/// An ignore pattern that ends in `/` matches only a folder.
#[derive(Clone, Copy, PartialEq, Eq)]
enum PathKind {
    Folder,
    File,
}

impl Rules {
    /// Returns the rules of the repository that a folder is in, if it is in one.
    fn of_repository_around(root: &Path) -> Option<Self> {
        Self::below(root.ancestors().find(|folder| folder.join(".git").exists())?)
    }

    fn below(folder: &Path) -> Option<Self> {
        let matcher = WalkBuilder::new(folder).hidden(false).ignore(false).build_matchers().pop()?;
        Some(Self { folder: folder.to_owned(), matcher })
    }

    fn ignore(&mut self, path: &Path, kind: PathKind) -> bool {
        let relative = path.strip_prefix(&self.folder).ok().filter(|relative| !relative.as_os_str().is_empty());
        relative.is_some_and(|relative| self.matcher.matched(relative, kind == PathKind::Folder).is_ignore())
    }
}

/// Returns whether a repository around the folder ignores it as a whole.
pub fn is_ignored_folder(folder: &Path) -> bool {
    Rules::of_repository_around(folder).is_some_and(|mut rules| rules.ignore(folder, PathKind::Folder))
}

/// Those of `paths` that git ignores and does not track. `links` are the symbolic links on the way to them.
fn among<'a>(paths: impl Iterator<Item = &'a str>, links: &[PathBuf], root: &Path) -> Vec<String> {
    // A project in an ignored folder is simply no part of that repository, but its own rules still hold.
    let rules = if is_ignored_folder(root) { Rules::below(root) } else { Rules::of_repository_around(root) };
    let Some(mut rules) = rules else { return Vec::new() };
    let mut ignored = Vec::new();
    for path in paths {
        let file = root.join(path);
        let is_linked = links.iter().any(|link| file.starts_with(link));
        let target = if is_linked { file.canonicalize().ok() } else { None };
        if rules.ignore(&file, PathKind::File) || target.is_some_and(|target| rules.ignore(&target, PathKind::File)) {
            ignored.push(path.to_owned());
        }
    }
    // `git add --force` overrides the rules. Where git cannot say what it tracks, the rules are all that is known.
    if !ignored.is_empty()
        && let Ok(tracked) = Git::around(root).and_then(|git| git.tracked())
    {
        ignored.retain(|path| !tracked.contains(path));
    }
    ignored
}

impl Snapshot {
    /// The files below `root`, links followed, less hidden ones, installed packages and those that git ignores.
    pub fn work_tree(root: &Path) -> Result<Self> {
        let mut snapshot = Self::empty(root);
        let links = snapshot.add_from_disk(root)?;
        for path in among(snapshot.paths(), &links, root) {
            snapshot.files.remove(&path);
            snapshot.ignored.insert(path);
        }
        Ok(snapshot)
    }
}
