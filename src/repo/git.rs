//! Reads a repository's objects, its index and its branches. It uses libgit2, and starts `git` for what that cannot do.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use git2::{ErrorCode, Index, IndexEntry, IndexEntryExtendedFlag, Oid, Repository, RepositoryOpenFlags};

use super::paths::slashed;
use crate::model::{Error, Result};

/// Marks the commits of `release`, which are compared with as they are, and never through a merge base.
pub(super) const RELEASE_TRAILER: &str = "Sqldag-Release-Of:";

pub(super) const LFS_POINTER: &[u8] = b"version https://git-lfs.";

const PARTIAL: &str = "if this is a partial clone, let git reach its remote, or clone without `--filter`";

pub struct Git {
    /// The top of the work tree.
    pub top: PathBuf,
    /// The project's folder below `top`, with a `/` after it unless it is empty.
    pub prefix: String,
    /// The repository's own folder, which is usually `.git`.
    pub(super) folder: PathBuf,
    /// The handles that no thread is using. One of libgit2's serves only one thread at a time.
    idle: Mutex<Vec<Repository>>,
    /// The first object that could not be read.
    failure: OnceLock<Error>,
}

pub(super) fn failed(action: &str) -> impl Fn(git2::Error) -> Error {
    move |error| {
        let cause = Error::cannot(action, error.message());
        if error.code() == ErrorCode::Owner {
            cause.help("trust it with `git config --global --add safe.directory DIR`")
        } else {
            cause
        }
    }
}

impl Git {
    /// Opens the repository around a folder. As git does, it heeds `GIT_DIR`, `GIT_WORK_TREE` and `GIT_CONFIG_GLOBAL`.
    pub fn around(root: &Path) -> Result<Arc<Self>> {
        let named = |variable: &str| Some(PathBuf::from(std::env::var_os(variable).filter(|value| !value.is_empty())?));
        let start = named("GIT_DIR");
        let repository = open(start.as_deref().unwrap_or(root)).map_err(failed("open the git repository"))?;
        let here = start.and_then(|_| std::env::current_dir().ok());
        let tops = [named("GIT_WORK_TREE"), repository.workdir().map(Path::to_owned), here].into_iter().flatten();
        let top =
            tops.filter_map(|top| top.canonicalize().ok()).find(|top| root.starts_with(top)).ok_or_else(|| {
                Error::new(format!("{} is in no work tree of the git repository", root.display()))
                    .help("run it in a checkout, or correct GIT_DIR and GIT_WORK_TREE")
            })?;
        let prefix = slashed(root.strip_prefix(&top).unwrap_or(Path::new("")));
        let prefix = if prefix.is_empty() { prefix } else { prefix + "/" };
        Ok(Arc::new(Self::of(repository, top, prefix)))
    }

    pub(super) fn of(repository: Repository, top: PathBuf, prefix: String) -> Self {
        let folder = repository.path().to_owned();
        Self { top, prefix, folder, idle: Mutex::new(vec![repository]), failure: OnceLock::new() }
    }

    pub(super) fn with<T>(&self, work: impl FnOnce(&Repository) -> Result<T, git2::Error>) -> Result<T, git2::Error> {
        let idle = || self.idle.lock().unwrap_or_else(PoisonError::into_inner);
        let spare = idle().pop();
        let repository = spare.map_or_else(|| open(&self.folder), Ok)?;
        let result = work(&repository);
        idle().push(repository);
        result
    }

    /// Runs `git` and returns its output, for what libgit2 cannot do.
    pub(super) fn run(&self, arguments: &[&str]) -> Option<Vec<u8>> {
        let mut git = Command::new("git");
        git.arg("--git-dir").arg(&self.folder).args(arguments).env("GIT_TERMINAL_PROMPT", "0");
        if self.top.exists() {
            git.current_dir(&self.top).env("GIT_WORK_TREE", &self.top);
        }
        git.output().ok().filter(|output| output.status.success()).map(|output| output.stdout)
    }

    /// Returns a file's content. In a partial clone, git fetches what is missing.
    pub(super) fn blob(&self, id: Oid, path: &str) -> Result<Vec<u8>> {
        let stored = self.with(|repository| Ok(repository.odb()?.read(id)?.data().to_vec()));
        stored.or_else(|error| {
            self.run(&["cat-file", "blob", &id.to_string()]).ok_or_else(|| self.fail(path, error.message(), PARTIAL))
        })
    }

    /// The content behind a pointer of Git LFS. Where that is not installed, the work tree has all there is.
    pub(super) fn large_file(&self, pointer: Oid, file: &Path) -> Result<Vec<u8>> {
        let path = slashed(file.strip_prefix(&self.top).unwrap_or(file));
        let is_content = |bytes: &Vec<u8>| !bytes.starts_with(LFS_POINTER);
        let smudged = self.run(&["cat-file", "--filters", &format!("--path={path}"), &pointer.to_string()]);
        let content = smudged.filter(is_content).or_else(|| std::fs::read(file).ok().filter(is_content));
        content.ok_or_else(|| self.fail(&path, "only its pointer into Git LFS is here", "run `git lfs pull`"))
    }

    fn fail(&self, what: &str, cause: &str, help: &str) -> Error {
        self.failure.get_or_init(|| Error::cannot(format!("read {what} from git"), cause).help(help)).clone()
    }

    /// Fails if any read has failed, even one that a stage made do without.
    pub fn all_read(&self) -> Result<()> {
        self.failure.get().cloned().map_or(Ok(()), Err)
    }

    pub(super) fn entries_of(&self, commit: Oid) -> Result<Vec<Entry>> {
        let read = |repository: &Repository| {
            let mut index = Index::new()?;
            index.read_tree(&repository.find_commit(commit)?.tree()?)?;
            Ok(entries(&index))
        };
        self.with(read).or_else(|error| {
            let listed = self.list(&["ls-tree", "-r", "-z", "--full-tree", &commit.to_string()], [0, 2]);
            listed.ok_or_else(|| self.fail(&format!("the commit {commit}"), error.message(), PARTIAL))
        })
    }

    /// Runs a command of git's that lists entries. `fields` say where each line has its mode and its object.
    fn list(&self, arguments: &[&str], fields: [usize; 2]) -> Option<Vec<Entry>> {
        let entry = |line: &str| {
            let (facts, path) = line.split_once('\t')?;
            let [mode, id] = fields.map(|field| facts.split(' ').nth(field));
            let mode = u32::from_str_radix(mode?, 8).ok()?;
            let id = id?.parse().ok()?;
            Some(Entry { path: path.to_owned(), mode, id, is_sparse: facts.starts_with('S') })
        };
        String::from_utf8_lossy(&self.run(arguments)?).split_terminator('\0').map(entry).collect()
    }

    /// The entries of the index, and whether some of them are in conflict.
    pub(super) fn index(&self) -> Result<(Vec<Entry>, bool)> {
        let file = std::env::var_os("GIT_INDEX_FILE").filter(|file| !file.is_empty());
        let read = |repository: &Repository| {
            let index = file.map_or_else(|| repository.index(), |file| Index::open(&self.top.join(file)))?;
            Ok((entries(&index), index.has_conflicts()))
        };
        // libgit2 reads neither a sparse nor a split index.
        self.with(read).or_else(|error| {
            let listed = self.list(&["ls-files", "--stage", "-t", "-z"], [1, 2]);
            Ok((listed.ok_or_else(|| failed("read the git index")(error))?, false))
        })
    }

    pub fn hooks_folder(&self) -> Result<PathBuf> {
        let find = |repository: &Repository| {
            Ok(repository.config()?.get_path("core.hooksPath").unwrap_or_else(|_| repository.commondir().join("hooks")))
        };
        Ok(self.top.join(self.with(find).map_err(failed("find the hooks"))?))
    }
}

/// A local branch's commit, or origin's where the local one is only behind it.
pub(super) fn newest_tip(repository: &Repository, branch: &str) -> Option<Oid> {
    let local = repository.refname_to_id(&format!("refs/heads/{branch}")).ok()?;
    let remote = repository.refname_to_id(&format!("refs/remotes/origin/{branch}")).ok();
    remote.filter(|remote| repository.graph_descendant_of(*remote, local) == Ok(true)).or(Some(local))
}

/// What the last release at or before `commit` names as its source, leaving out the history of `head`.
pub(super) fn released_source(
    repository: &Repository,
    commit: Oid,
    head: Option<Oid>,
) -> Result<Option<String>, git2::Error> {
    let mut commits = repository.revwalk()?;
    commits.push(commit)?;
    if let Some(head) = head {
        commits.hide(head)?;
    }
    let source = |id: Oid| {
        let commit = repository.find_commit(id).ok()?;
        String::from_utf8_lossy(commit.message_bytes())
            .lines()
            .find_map(|line| Some(line.strip_prefix(RELEASE_TRAILER)?.trim().to_owned()))
    };
    Ok(commits.flatten().take(100).find_map(source))
}

fn open(start: &Path) -> Result<Repository, git2::Error> {
    Repository::open_ext(start, RepositoryOpenFlags::FROM_ENV, None::<&Path>)
}

pub(super) fn entries(index: &Index) -> Vec<Entry> {
    let has = |entry: &IndexEntry, flag: IndexEntryExtendedFlag| entry.flags_extended & flag.bits() != 0;
    let entry = |entry: IndexEntry| Entry {
        is_sparse: has(&entry, IndexEntryExtendedFlag::SKIP_WORKTREE),
        path: String::from_utf8_lossy(&entry.path).into_owned(),
        mode: entry.mode,
        id: entry.id,
    };
    index.iter().filter(|entry| !has(entry, IndexEntryExtendedFlag::INTENT_TO_ADD)).map(entry).collect()
}

/// A file, a link or a submodule, by its path from the top of its repository.
pub(super) struct Entry {
    pub path: String,
    pub mode: u32,
    pub id: Oid,
    /// A sparse checkout leaves the entry out of the work tree.
    pub is_sparse: bool,
}
