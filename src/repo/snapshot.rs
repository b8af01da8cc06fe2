//! The files of a project at one moment.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::BufReader;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use encoding_rs::Encoding;
use rayon::prelude::*;
use ring::digest;
use walkdir::{DirEntry, WalkDir};

use super::encoding::{Decoded, decode};
use super::git::{Git, LFS_POINTER};
use super::paths::{is_foreign, slashed};
use crate::model::{Error, Key, Result, SourceFile, key_of};

#[derive(Clone)]
pub struct Snapshot {
    pub root: PathBuf,
    pub(super) files: BTreeMap<String, Content>,
    /// The commit that the snapshot was read from. The work tree and the index have none, and follow HEAD.
    pub(super) commit: Option<git2::Oid>,
    /// What git has and the work tree lacks. Only a snapshot from git knows that.
    pub absent: Vec<Absent>,
    /// The files on the disk that git ignores. They are not among `files`, unless they have been admitted.
    pub ignored: BTreeSet<String>,
}

#[derive(Clone)]
pub(super) enum Content {
    OnDisk,
    InGit(Arc<Git>, git2::Oid),
    Given(Vec<u8>),
}

/// Returns whether git would store these bytes under that id.
fn is_blob(bytes: &[u8], id: git2::Oid) -> bool {
    let mut hash = digest::Context::new(if id.as_bytes().len() == 20 {
        &digest::SHA1_FOR_LEGACY_USE_ONLY
    } else {
        &digest::SHA256
    });
    hash.update(format!("blob {}\0", bytes.len()).as_bytes());
    hash.update(bytes);
    hash.finish().as_ref() == id.as_bytes()
}

impl Snapshot {
    pub fn empty(root: &Path) -> Self {
        Self {
            root: root.to_owned(),
            files: BTreeMap::new(),
            commit: None,
            absent: Vec::new(),
            ignored: BTreeSet::new(),
        }
    }

    /// Lets some of the ignored files be read after all.
    pub fn admit(&mut self, is_wanted: impl Fn(&str) -> bool) {
        let wanted = self.ignored.iter().filter(|path| is_wanted(path));
        self.files.extend(wanted.map(|path| (path.clone(), Content::OnDisk)));
    }

    /// Adds the files below `start`, and returns the symbolic links that it has followed.
    pub(super) fn add_from_disk(&mut self, start: &Path) -> Result<Vec<PathBuf>> {
        let wanted = |entry: &DirEntry| {
            let is_environment = || entry.file_type().is_dir() && entry.path().join("pyvenv.cfg").exists();
            entry.depth() == 0 || !(is_foreign(&entry.file_name().to_string_lossy()) || is_environment())
        };
        let mut found = Vec::new();
        let mut links = Vec::new();
        for entry in WalkDir::new(start).follow_links(true).into_iter().filter_entry(wanted) {
            if let Ok(entry) = &entry
                && entry.path_is_symlink()
            {
                links.push(entry.path().to_owned());
            }
            let path = match &entry {
                Ok(entry) if entry.file_type().is_dir() => continue,
                Ok(entry) => entry.path(),
                Err(error) if error.loop_ancestor().is_some() => continue,
                // A dangling link is an error only once something needs its content.
                Err(error) => error
                    .path()
                    .filter(|path| path.is_symlink())
                    .ok_or_else(|| Error::cannot("list the files", error))?,
            };
            let relative = slashed(path.strip_prefix(&self.root).unwrap_or(path));
            if !relative.split('/').any(is_foreign) {
                found.push((relative, Content::OnDisk));
            }
        }
        self.files.append(&mut found.into_iter().collect());
        Ok(links)
    }

    pub fn with_file(mut self, path: &str, content: Vec<u8>) -> Self {
        self.files.insert(path.to_owned(), Content::Given(content));
        self
    }

    /// Returns the paths in order. They are relative to the root, and have `/`.
    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.files.keys().map(String::as_str)
    }

    /// Returns the paths below a folder, relative to that folder.
    pub fn paths_below(&self, folder: &str) -> impl Iterator<Item = &str> {
        let start = if folder.is_empty() { String::new() } else { format!("{folder}/") };
        self.files.range(start.clone()..).map_while(move |(path, _)| path.strip_prefix(&start))
    }

    /// The folder of the only project below the root, where the root is none itself.
    pub fn sole_project_below(&self) -> Option<&str> {
        let having = |marks: &[&str]| {
            let folder = |path: &'_ str| marks.iter().filter_map(|mark| format!("/{path}").find(mark)).min();
            self.paths().filter_map(|path| Some(&path[..folder(path)?])).collect::<std::collections::BTreeSet<_>>()
        };
        let folders = Some(having(&["/sqldag.yml"]))
            .filter(|found| !found.is_empty())
            .unwrap_or_else(|| having(&["/daily/", "/weekly/", "/monthly/"]));
        folders.first().copied().filter(|folder| folders.len() == 1 && !folder.is_empty())
    }

    /// Returns whether some files are the same in both, but for their line ends.
    pub fn has_the_same(&self, other: &Self, paths: &[&str]) -> bool {
        let text = |snapshot: &Self, path: &str| {
            let bytes = snapshot.bytes(path).ok().filter(|_| snapshot.contains(path))?;
            Some(bytes.into_iter().filter(|byte| *byte != b'\r').collect::<Vec<u8>>())
        };
        paths.iter().all(|path| text(self, path) == text(other, path))
    }

    pub fn contains(&self, path: &str) -> bool {
        self.files.contains_key(path)
    }

    pub fn bytes(&self, path: &str) -> Result<Vec<u8>> {
        match self.files.get(path) {
            Some(Content::InGit(git, blob)) => {
                // Most files are the same in the work tree, and reading one there is several times as fast.
                let on_disk = std::fs::read(self.root.join(path)).ok().filter(|bytes| is_blob(bytes, *blob));
                let bytes = on_disk.map_or_else(|| git.blob(*blob, path), Ok)?;
                if bytes.starts_with(LFS_POINTER) { git.large_file(*blob, &self.root.join(path)) } else { Ok(bytes) }
            }
            Some(Content::Given(bytes)) => Ok(bytes.clone()),
            Some(Content::OnDisk) | None => {
                std::fs::read(self.root.join(path)).map_err(|error| Error::cannot(format!("read {path}"), error))
            }
        }
    }

    /// Returns a hash of the file's content, without holding all of it at once.
    pub fn fingerprint(&self, path: &str) -> Result<Key> {
        let hash = || {
            let mut hasher = xxhash_rust::xxh3::Xxh3Default::new();
            std::io::copy(&mut BufReader::with_capacity(1 << 18, File::open(self.root.join(path))?), &mut hasher)
                .map(|_| hasher.digest128())
        };
        match self.files.get(path) {
            Some(Content::InGit(_, blob)) => Ok(key_of(blob)),
            Some(Content::Given(bytes)) => Ok(key_of(bytes)),
            Some(Content::OnDisk) | None => hash().map_err(|error| Error::cannot(format!("read {path}"), error)),
        }
    }

    /// A hash of every path and its content, where git knows them all.
    pub fn key(&self) -> Option<Key> {
        let files = self
            .files
            .iter()
            .map(|(path, content)| if let Content::InGit(_, blob) = content { Some((path, blob)) } else { None });
        files.collect::<Option<Vec<_>>>().map(key_of)
    }

    pub fn is_from_git(&self) -> bool {
        self.files.values().next().is_some_and(|content| matches!(content, Content::InGit(..)))
    }

    /// A hash that changes with a file's content, and is known without reading it. Returns `None` for a file that has just been
    /// written, which may change again within the same tick of the clock.
    pub fn version(&self, path: &str) -> Option<Key> {
        self.version_of(path, self.files.get(path)?, SystemTime::now())
    }

    /// The version of each file, in the order of `paths`.
    pub fn versions(&self) -> Vec<Option<Key>> {
        let now = SystemTime::now();
        let files: Vec<(&String, &Content)> = self.files.iter().collect();
        files.par_iter().map(|(path, content)| self.version_of(path, content, now)).collect()
    }

    fn version_of(&self, path: &str, content: &Content, now: SystemTime) -> Option<Key> {
        let facts = match content {
            Content::InGit(_, blob) => return Some(key_of(blob)),
            Content::Given(bytes) => return Some(key_of(bytes)),
            Content::OnDisk => self.root.join(path).metadata().ok()?,
        };
        // Tools that copy files can set the time of writing, but not the time of change. Folders that swap their names
        // change neither time of their files, so the file's number counts too.
        #[cfg(unix)]
        let (changed, number) = {
            use std::os::unix::fs::MetadataExt;
            (std::time::UNIX_EPOCH + std::time::Duration::from_secs(facts.ctime().try_into().ok()?), facts.ino())
        };
        #[cfg(not(unix))]
        let changed = facts.modified().ok()?;
        #[cfg(not(unix))]
        let number = facts.created().ok();
        let is_settled = now.duration_since(changed).ok()?.as_secs() > 2;
        is_settled.then(|| key_of((path, facts.len(), facts.modified().ok(), changed, number)))
    }

    pub fn text(&self, path: &str, encoding: &'static Encoding) -> Result<Arc<SourceFile>> {
        let Decoded { file, error, .. } = decode(path, &self.bytes(path)?, encoding);
        error.map_or(Ok(file), Err)
    }
}

/// What git has and the work tree lacks, by its path within the project.
#[derive(Clone)]
pub enum Absent {
    Sparse(String),
    Submodule(String),
    /// A link to nothing.
    Link(String),
}
