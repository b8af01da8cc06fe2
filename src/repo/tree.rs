//! The files of an index or a commit, with its submodules opened and its links followed within git.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use git2::Repository;

use super::git::{Entry, Git};
use super::paths::{is_foreign, slashed};
use super::snapshot::{Absent, Content, Snapshot};
use crate::model::{Error, Result};

const MAX_LINKS: usize = 40;

enum Item {
    File(Content, bool),
    Link(String),
    /// A submodule that is not initialised.
    Closed,
}

struct Tree(BTreeMap<String, Item>);

pub(super) fn snapshot(git: &Arc<Git>, entries: Vec<Entry>) -> Result<Snapshot> {
    let mut tree = Tree(BTreeMap::new());
    tree.add(git, "", entries)?;
    let folder = git.prefix.trim_end_matches('/');
    let mut snapshot = Snapshot::empty(&git.top.join(folder).components().collect::<std::path::PathBuf>());
    tree.copy(git, folder, "", &mut vec![folder.to_owned()], &mut snapshot)?;
    Ok(snapshot)
}

fn joined(folder: &str, path: &str) -> String {
    if folder.is_empty() || path.is_empty() { [folder, path].concat() } else { format!("{folder}/{path}") }
}

impl Tree {
    fn add(&mut self, git: &Arc<Git>, folder: &str, entries: Vec<Entry>) -> Result<()> {
        let mut items = Vec::with_capacity(entries.len());
        for Entry { path: own, mode, id, is_sparse } in entries {
            let path = joined(folder, &own);
            let item = match mode & 0o170000 {
                0o120000 => Item::Link(String::from_utf8_lossy(&git.blob(id, &path)?).into_owned()),
                0o160000 => match git.submodule(&own) {
                    Some(inner) => match inner.entries_of(id) {
                        Ok(entries) => {
                            self.add(&inner, &path, entries)?;
                            continue;
                        }
                        Err(_) if !path.starts_with(&git.prefix) => Item::Closed,
                        Err(_) => {
                            let error = Error::new(format!("the submodule {path} lacks its commit {id}"));
                            return Err(error.help("fetch it; in GitLab, set `GIT_SUBMODULE_DEPTH: \"0\"`"));
                        }
                    },
                    None => Item::Closed,
                },
                _ => Item::File(Content::InGit(Arc::clone(git), id), is_sparse),
            };
            items.push((path, item));
        }
        self.0.append(&mut items.into_iter().collect());
        Ok(())
    }

    /// Puts what stands at or below `real` into the snapshot as `shown`. `open` holds the folders on the way there.
    fn copy(&self, git: &Git, real: &str, shown: &str, open: &mut Vec<String>, snapshot: &mut Snapshot) -> Result<()> {
        let below = if real.is_empty() { String::new() } else { format!("{real}/") };
        let inside = self.0.range(below.clone()..).take_while(|(path, _)| path.starts_with(&below));
        let mut files = Vec::new();
        for (path, item) in self.0.get_key_value(real).into_iter().chain(inside) {
            let name = joined(shown, path.get(below.len()..).unwrap_or_default());
            match item {
                _ if name.split('/').any(is_foreign) => {}
                Item::File(content, is_sparse) => {
                    let is_absent = *is_sparse && !snapshot.root.join(&name).exists();
                    if is_absent {
                        snapshot.absent.push(Absent::Sparse(name.clone()));
                    }
                    files.push((name, content.clone()));
                }
                Item::Closed => snapshot.absent.push(Absent::Submodule(name)),
                Item::Link(_) => match self.resolve(path, &git.top) {
                    Some(target) if open.contains(&target) || Path::new(path).starts_with(&target) => {}
                    Some(target) if self.has(&target) => {
                        open.push(target.clone());
                        self.copy(git, &target, &name, open, snapshot)?;
                        open.pop();
                    }
                    // Only the disk has what lies outside the repository.
                    None if snapshot.root.join(&name).exists() => {
                        snapshot.add_from_disk(&snapshot.root.join(&name))?;
                    }
                    _ if snapshot.root.join(&name).exists() => {}
                    _ => snapshot.absent.push(Absent::Link(name)),
                },
            }
        }
        snapshot.files.append(&mut files.into_iter().collect());
        Ok(())
    }

    fn has(&self, path: &str) -> bool {
        let below = format!("{path}/");
        self.0.contains_key(path)
            || self.0.range(below.clone()..).next().is_some_and(|(next, _)| next.starts_with(&below))
    }

    /// A path with no link in it; `None` for one that leaves the repository, or never ends.
    fn resolve(&self, path: &str, top: &Path) -> Option<String> {
        let parts = |path: &str| path.rsplit('/').map(str::to_owned).collect::<Vec<_>>();
        let mut done = Vec::new();
        let mut open = parts(path);
        let mut links = 0;
        while let Some(part) = open.pop() {
            match part.as_str() {
                "" | "." => continue,
                ".." => _ = done.pop()?,
                _ => done.push(part),
            }
            match self.0.get(&done.join("/")) {
                Some(Item::Link(_)) if links == MAX_LINKS => return None,
                Some(Item::Link(target)) if target.starts_with('/') => {
                    done.clear();
                    open.extend(parts(&slashed(Path::new(target).strip_prefix(top).ok()?)));
                    links += 1;
                }
                Some(Item::Link(target)) => {
                    done.pop();
                    open.extend(parts(target));
                    links += 1;
                }
                Some(Item::Closed) => break,
                _ => {}
            }
        }
        Some(done.join("/"))
    }
}

impl Git {
    /// Opens a submodule. One that the work tree no longer has may still be kept within the repository.
    fn submodule(&self, path: &str) -> Option<Arc<Self>> {
        let top = self.top.join(path);
        let kept = || Repository::open_bare(self.folder.join("modules").join(path)).ok().filter(|_| !top.exists());
        let repository = Repository::open(&top).ok().or_else(kept)?;
        Some(Arc::new(Self::of(repository, top, String::new())))
    }
}
