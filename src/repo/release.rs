//! Commits files to a branch that is not checked out.

use std::io::Write;
use std::path::Path;

use git2::{Commit, Index, IndexEntry, IndexTime, Oid, Repository, Signature, Tree};

use super::git::{Git, RELEASE_TRAILER, failed, newest_tip, released_source};
use crate::model::{Error, Result};

/// The branch that Airflow follows, unless the user names another.
pub const RELEASE_BRANCH: &str = "deployed";

pub struct ReleasedFile {
    /// The path, relative to the project.
    pub path: String,
    pub content: Vec<u8>,
    pub executable: bool,
}

impl Git {
    /// Returns whether the branch is there, locally or at origin.
    pub fn has_branch(&self, branch: &str) -> bool {
        let names = [format!("refs/heads/{branch}"), format!("refs/remotes/origin/{branch}")];
        self.with(|repository| Ok(names.iter().any(|name| repository.refname_to_id(name).is_ok()))) == Ok(true)
    }

    /// The id of the commit that is checked out.
    pub fn head(&self) -> Option<String> {
        self.with(|repository| repository.refname_to_id("HEAD")).ok().map(|id| id.to_string())
    }

    /// The commits at which HEAD and the release branch stand.
    pub fn tips(&self) -> Vec<Option<git2::Oid>> {
        let names = [
            "HEAD".to_owned(),
            format!("refs/heads/{RELEASE_BRANCH}"),
            format!("refs/remotes/origin/{RELEASE_BRANCH}"),
        ];
        let tips = self.with(|repository| Ok(names.iter().map(|name| repository.refname_to_id(name).ok()).collect()));
        tips.unwrap_or_default()
    }

    /// Puts `files` in place of those on the branch that `is_ours` accepts by path and content, and of those that
    /// HEAD has deleted since the last release. It keeps the others.
    /// Gives the new commit, or `None` where nothing changed.
    pub fn release(
        &self,
        branch: &str,
        files: &[ReleasedFile],
        is_ours: impl Fn(&str, &dyn Fn() -> Vec<u8>) -> bool,
    ) -> Result<Option<String>> {
        let reference = format!("refs/heads/{branch}");
        if self.with(|repository| Ok(is_checked_out(repository, &reference))).map_err(failed("list the work trees"))? {
            return Err(Error::new(format!("the branch {branch} is checked out"))
                .help("release from another branch, or name another with `--branch`"));
        }
        if ["main", "master"].contains(&branch) {
            return Err(Error::new(format!("a release would delete from {branch} the files that it leaves out"))
                .help("release to a branch of its own"));
        }
        let commit = |repository: &Repository| {
            let local = repository.refname_to_id(&reference).ok();
            let remote = repository.refname_to_id(&format!("refs/remotes/origin/{branch}")).ok();
            let parent = newest_tip(repository, branch).or(remote).map(|id| repository.find_commit(id)).transpose()?;
            let mut index = Index::new()?;
            if let Some(parent) = &parent {
                let mut old = Index::new()?;
                old.read_tree(&parent.tree()?)?;
                let source = released_source(repository, parent.id(), None)?;
                let source = source.and_then(|id| repository.find_commit(id.parse().ok()?).ok()?.tree().ok());
                let head = repository.head().and_then(|head| head.peel_to_tree()).ok();
                let is_replaced = |entry: &IndexEntry| {
                    let path = String::from_utf8_lossy(&entry.path);
                    let content =
                        || repository.find_blob(entry.id).map(|blob| blob.content().to_vec()).unwrap_or_default();
                    let holds = |tree: &Option<Tree<'_>>| {
                        tree.as_ref().is_some_and(|tree| tree.get_path(Path::new(&*path)).is_ok())
                    };
                    path.strip_prefix(&self.prefix)
                        .is_some_and(|path| is_ours(path, &content) || holds(&source) && !holds(&head))
                };
                for entry in old.iter().filter(|entry| !is_replaced(entry)) {
                    index.add(&entry)?;
                }
            }
            for file in files {
                index.add(&entry(
                    format!("{}{}", self.prefix, file.path),
                    self.store(repository, file)?,
                    file.executable,
                ))?;
            }
            let tree = repository.find_tree(index.write_tree_to(repository)?)?;
            let unchanged = parent.as_ref().filter(|parent| parent.tree_id() == tree.id()).map(Commit::id);
            let signature = repository.signature().or_else(|_| Signature::now("sqldag", "sqldag@localhost"))?;
            let new = || {
                repository.commit(
                    None,
                    &signature,
                    &signature,
                    &message(repository),
                    &tree,
                    &parent.iter().collect::<Vec<_>>(),
                )
            };
            let tip = unchanged.map_or_else(new, Ok)?;
            // Fails if another release has moved the branch meanwhile.
            match local {
                Some(old) => repository.reference_matching(&reference, tip, true, old, "sqldag release")?,
                None => repository.reference(&reference, tip, false, "sqldag release")?,
            };
            Ok(unchanged.is_none().then(|| tip.to_string()))
        };
        self.with(commit).map_err(failed("commit the release"))
    }

    /// Stores a file as `git add` would, so that the line ends of a checkout do not reach the release.
    fn store(&self, repository: &Repository, file: &ReleasedFile) -> Result<Oid, git2::Error> {
        if !file.content.contains(&b'\r') {
            return repository.blob(&file.content);
        }
        let mut blob = repository.blob_writer(Some(Path::new(&format!("{}{}", self.prefix, file.path))))?;
        blob.write_all(&file.content).map_err(|error| git2::Error::from_str(&error.to_string()))?;
        blob.commit()
    }

    /// The paths of those files that HEAD lacks, or has with other content.
    pub fn uncommitted<'a>(&self, files: &'a [ReleasedFile]) -> Result<Vec<&'a str>> {
        let find = |repository: &Repository| {
            let head = repository.head().and_then(|head| head.peel_to_tree()).ok();
            let differs = |file: &&ReleasedFile| {
                let committed = head
                    .as_ref()
                    .and_then(|tree| tree.get_path(Path::new(&format!("{}{}", self.prefix, file.path))).ok());
                // What stands behind a link or in a submodule has no entry of its own.
                let is_plain = || {
                    !Path::new(&file.path).ancestors().any(|part| {
                        let part = self.top.join(&self.prefix).join(part);
                        !part.ends_with(&self.top) && (part.is_symlink() || part.join(".git").exists())
                    })
                };
                is_plain() && committed.map(|entry| entry.id()) != self.store(repository, file).ok()
            };
            Ok(files.iter().filter(differs).map(|file| file.path.as_str()).collect())
        };
        self.with(find).map_err(failed("compare with HEAD"))
    }
}

fn is_checked_out(repository: &Repository, reference: &str) -> bool {
    let common = repository.commondir();
    let linked = std::fs::read_dir(common.join("worktrees")).into_iter().flatten().flatten().map(|entry| entry.path());
    let head =
        |folder| Some(Repository::open(folder).ok()?.find_reference("HEAD").ok()?.symbolic_target_bytes()?.to_vec());
    linked.chain([common.to_owned()]).filter_map(head).any(|head| head == reference.as_bytes())
}

fn message(repository: &Repository) -> String {
    let head = repository.head().and_then(|head| head.peel_to_commit()).ok();
    let subject = head.as_ref().and_then(Commit::summary_bytes).map_or("the work tree".into(), String::from_utf8_lossy);
    format!(
        "Release: {subject}\n\n{RELEASE_TRAILER} {}\n",
        head.as_ref().map_or("no commit".into(), |head| head.id().to_string())
    )
}

fn entry(path: String, id: Oid, executable: bool) -> IndexEntry {
    let never = IndexTime::new(0, 0);
    let mode = if executable { 0o100755 } else { 0o100644 };
    IndexEntry {
        ctime: never,
        mtime: never,
        dev: 0,
        ino: 0,
        mode,
        uid: 0,
        gid: 0,
        file_size: 0,
        id,
        flags: 0,
        flags_extended: 0,
        path: path.into_bytes(),
    }
}
