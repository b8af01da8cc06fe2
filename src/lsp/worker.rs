//! Keeps the analysis of each project up to date, and answers the requests that need it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, RecvTimeoutError, Sender};
use encoding_rs::UTF_8;
use lsp_server::{Message, Request};
use serde_json::Value;

use super::documents::Documents;
use super::{protocol, requests};
use crate::cache::Cache;
use crate::graph::Analysis;
use crate::model::{Error, Finding, Place, Result, Severity, SourceFile};
use crate::repo::Snapshot;
use crate::settings::{Project, SETTINGS_FILE, find_root};
use crate::workspace::{Checked, Workspace};

const DISK_INTERVAL: Duration = Duration::from_secs(2);

pub enum Job {
    Refresh(Documents),
    Answer(Request),
}

/// The findings of one project.
pub struct Report {
    pub root: PathBuf,
    /// The open files as they were analysed, and those of them that are in this project.
    pub documents: Documents,
    pub files: BTreeSet<PathBuf>,
    pub findings: Vec<Finding>,
    /// There is no analysis while the project cannot be read. The findings then say why.
    pub analysis: Option<Arc<Analysis>>,
    pub took: Duration,
}

pub struct Worker<'a> {
    folders: Vec<PathBuf>,
    open_cache: &'a (dyn Fn(&Path) -> Cache + Sync),
    editor: Sender<Message>,
    reporter: Sender<Report>,
    documents: Documents,
    /// Whether the editor has changed a document since the last reports.
    has_new_documents: bool,
    projects: BTreeMap<PathBuf, Watched>,
}

struct Watched {
    workspace: Workspace,
    cache: Cache,
    /// The last analysis with its findings, or why there is none.
    outcome: Result<(Arc<Analysis>, Vec<Finding>)>,
    took: Duration,
}

impl<'a> Worker<'a> {
    pub fn new(
        folders: Vec<PathBuf>,
        open_cache: &'a (dyn Fn(&Path) -> Cache + Sync),
        editor: Sender<Message>,
        reporter: Sender<Report>,
    ) -> Self {
        Self {
            folders,
            open_cache,
            editor,
            reporter,
            documents: Documents::default(),
            has_new_documents: false,
            projects: BTreeMap::new(),
        }
    }

    /// Does the jobs as they come, until no more can come.
    pub fn run(mut self, jobs: &Receiver<Job>) {
        self.refresh();
        loop {
            let first = match jobs.recv_timeout(DISK_INTERVAL) {
                Ok(job) => Some(job),
                Err(RecvTimeoutError::Timeout) => None,
                Err(RecvTimeoutError::Disconnected) => return,
            };
            // Of several edits in a row only the last is analysed, but a request sees the text that it was asked about.
            let mut is_fresh = false;
            for job in first.into_iter().chain(jobs.try_iter().take(jobs.len())) {
                match job {
                    Job::Refresh(documents) => {
                        self.documents = documents;
                        self.has_new_documents = true;
                        is_fresh = false;
                    }
                    Job::Answer(request) => {
                        if !std::mem::replace(&mut is_fresh, true) {
                            self.refresh();
                        }
                        self.answer(&request);
                    }
                }
            }
            if !is_fresh {
                self.refresh();
            }
        }
    }

    fn refresh(&mut self) {
        let mut files_of: BTreeMap<PathBuf, BTreeSet<PathBuf>> = BTreeMap::new();
        for root in self.folders.iter().filter_map(|folder| find_root(folder)) {
            files_of.entry(root).or_default();
        }
        for file in self.documents.files() {
            if let Some(root) = file.parent().and_then(find_root) {
                files_of.entry(root).or_default().insert(file.clone());
            }
        }
        let report = |root: &Path, files, findings, analysis, took| {
            let documents = self.documents.clone();
            _ = self.reporter.send(Report { root: root.to_owned(), documents, files, findings, analysis, took });
        };
        // A project whose last file is closed, or that the new branch does not have, takes its findings with it.
        for (root, _) in self.projects.extract_if(.., |root, _| !files_of.contains_key(root)) {
            report(&root, BTreeSet::new(), Vec::new(), None, Duration::ZERO);
        }
        for (root, files) in files_of {
            let watched = self.projects.entry(root.clone()).or_insert_with(|| Watched::new((self.open_cache)(&root)));
            if !watched.refresh(&root, &self.documents) && !self.has_new_documents {
                continue;
            }
            match &watched.outcome {
                Ok((analysis, findings)) => {
                    report(&root, files, findings.clone(), Some(Arc::clone(analysis)), watched.took);
                }
                Err(error) => report(&root, files, vec![as_finding(error)], None, watched.took),
            }
        }
        self.has_new_documents = false;
    }

    fn answer(&self, request: &Request) {
        let file = protocol::file_of(&request.params["textDocument"]["uri"]).unwrap_or_default();
        let mut projects = self.projects.iter().rev();
        let found = projects.find_map(|(root, watched)| Some((root, watched, protocol::path_within(root, &file)?)));
        let response = requests::guarded(request, || {
            let Some((root, watched, path)) = found else { return Ok(Value::Null) };
            let asked = requests::Asked { request, path, documents: &self.documents };
            match &watched.outcome {
                Ok((analysis, _)) => asked.answer(root, analysis, &watched.cache, &self.editor),
                Err(error) if request.method.to_lowercase().ends_with("rename") => Err(error.clone()),
                Err(_) => Ok(Value::Null),
            }
        });
        _ = self.editor.send(response.into());
    }
}

impl Watched {
    fn new(cache: Cache) -> Self {
        let outcome = Err(Error::new("the project has not been read yet"));
        Self { workspace: Workspace::default(), cache, outcome, took: Duration::ZERO }
    }

    /// Analyses the project again, and returns whether the outcome may have changed.
    fn refresh(&mut self, root: &Path, documents: &Documents) -> bool {
        let start = Instant::now();
        let earlier = self.outcome.as_ref().ok();
        let check = || {
            let analysis = self.workspace.analyse(snapshot(root, documents)?, &self.cache)?;
            if earlier.is_some_and(|(earlier, _)| Arc::ptr_eq(earlier, &analysis)) {
                return Ok(None);
            }
            let findings = Checked::of(&analysis, &self.cache)?.findings;
            Ok(Some((analysis, findings)))
        };
        let failed = || Err(Error::new("sqldag failed on this project").help("run `sqldag check` to see where"));
        let Some(outcome) = requests::unless_it_panics(check).unwrap_or_else(failed).transpose() else { return false };
        self.outcome = outcome;
        self.took = start.elapsed();
        self.cache.close();
        true
    }
}

/// The work tree with the editor's texts. The settings come first, since they say how the other files are encoded.
fn snapshot(root: &Path, documents: &Documents) -> Result<Snapshot> {
    let real = root.canonicalize().map_err(|error| Error::cannot(format!("enter {}", root.display()), error))?;
    let snapshot =
        documents.overlay(Snapshot::work_tree(&real)?, root, |path| (path == SETTINGS_FILE).then_some(UTF_8));
    let project = Project::open(snapshot)?;
    let snapshot = project.snapshot.clone();
    Ok(documents.overlay(snapshot, root, |path| (path != SETTINGS_FILE).then(|| project.encoding_of(path))))
}

/// Turns an error into a finding. One with no place of its own is shown on the settings.
fn as_finding(error: &Error) -> Finding {
    let place = error.place.clone().unwrap_or_else(|| Place::whole(&SourceFile::new(SETTINGS_FILE, String::new())));
    let finding = Finding::new(place, &error.message, error.help.clone().unwrap_or_default());
    Finding { rule: "project", severity: Severity::Error, ..finding }
}
