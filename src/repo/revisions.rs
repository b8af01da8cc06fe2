//! Takes snapshots from git: of the index, of the base of a change, and of the commit that last changed some files.

use std::path::Path;
use std::sync::Arc;

use git2::{Commit, Oid, Repository};

use super::git::{Git, failed, newest_tip, released_source};
use super::{Snapshot, tree};
use crate::model::{Error, Result};

impl Git {
    /// What a commit made now would hold. `git commit -a` points `GIT_INDEX_FILE` at a copy of the index.
    pub fn staged(self: &Arc<Self>) -> Result<Snapshot> {
        let (entries, has_conflicts) = self.index()?;
        if has_conflicts {
            return Err(Error::new("the index has unresolved conflicts").help("resolve them, and `git add` the files"));
        }
        tree::snapshot(self, entries)
    }

    /// The files that git tracks, also in the middle of a merge.
    pub(super) fn tracked(self: &Arc<Self>) -> Result<Snapshot> {
        tree::snapshot(self, self.index()?.0)
    }

    /// The files that a change is judged against: where HEAD left `base`, so that what others have merged since
    /// does not count. Also the commit's id, unless there is none yet.
    pub fn base(self: &Arc<Self>, base: &str) -> Result<(Snapshot, Option<String>)> {
        let shallow = "this clone is shallow: set `GIT_DEPTH: \"0\"` in the CI job, or run `git fetch --unshallow`";
        let find = |repository: &Repository| {
            let head = repository.head().and_then(|head| head.peel_to_commit()).ok().map(|head| head.id());
            if base.len() >= 40 && base.bytes().all(|byte| byte == b'0') || base == "HEAD" && head.is_none() {
                return Ok(Ok(None));
            }
            let named = [base, &format!("origin/{base}")]
                .iter()
                .find_map(|name| repository.revparse_single(name).ok()?.peel_to_commit().ok());
            let named = newest_tip(repository, base).and_then(|tip| repository.find_commit(tip).ok()).or(named);
            let Some(named) = named else {
                let help = if repository.is_shallow() {
                    shallow.to_owned()
                } else {
                    format!("check the name, or run `git fetch origin {}`", base.trim_start_matches("origin/"))
                };
                return Ok(Err(Error::new(format!("git has no commit `{base}`")).help(help)));
            };
            let commit = match head.and_then(|head| repository.merge_base(head, named.id()).ok()) {
                _ if released_source(repository, named.id(), head)?.is_some() => named,
                Some(fork) => repository.find_commit(fork)?,
                None if repository.is_shallow() && named.id().to_string() != base => {
                    return Ok(Err(Error::new(format!("cannot tell where this branch left `{base}`")).help(shallow)));
                }
                None => named,
            };
            Ok(Ok(Some(commit.id())))
        };
        let commit = self.with(find).map_err(failed("read the base commit"))??;
        let entries = commit.map(|commit| self.entries_of(commit)).transpose()?;
        let snapshot = Snapshot { commit, ..tree::snapshot(self, entries.unwrap_or_default())? };
        Ok((snapshot, commit.map(|commit| commit.to_string())))
    }

    /// The files of the oldest commit from which on `paths` have been as they are in `snapshot`. Returns `None` if they
    /// have changed since the last commit.
    pub fn since_unchanged(self: &Arc<Self>, snapshot: &Snapshot, paths: &[&str]) -> Result<Option<Snapshot>> {
        let find = |repository: &Repository| {
            let blobs = |commit: &Commit<'_>| -> Option<Vec<Oid>> {
                let tree = commit.tree().ok()?;
                let blob = |path: &&str| Some(tree.get_path(Path::new(&format!("{}{path}", self.prefix))).ok()?.id());
                paths.iter().map(blob).collect()
            };
            let mut commit = match snapshot.commit {
                Some(commit) => repository.find_commit(commit)?,
                None => repository.head()?.peel_to_commit()?,
            };
            let wanted = blobs(&commit);
            while let Some(parent) = commit.parents().find(|parent| wanted.is_some() && blobs(parent) == wanted) {
                commit = parent;
            }
            Ok(commit.id())
        };
        // A repository with no commit has no history to look through.
        let Ok(commit) = self.with(find) else { return Ok(None) };
        let earlier = Snapshot { commit: Some(commit), ..tree::snapshot(self, self.entries_of(commit)?)? };
        Ok(snapshot.has_the_same(&earlier, paths).then_some(earlier))
    }
}
