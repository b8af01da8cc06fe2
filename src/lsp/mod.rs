//! The language server. It keeps the editor's findings up to date, and passes its questions on to `editor`.
//!
//! Two threads share the work. This one takes the editor's messages, and does only what is quick in a project of any
//! size: completion, and the findings that an edited script has by itself. The `worker` analyses whole projects, and
//! answers the questions that need them up to date. It also looks at the disk every two seconds, so a switch of branch
//! needs no help from the editor.

mod diagnostics;
mod documents;
mod protocol;
mod requests;
mod worker;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use crossbeam_channel::{Sender, select, unbounded};
use lsp_server::{Connection, ErrorCode, Message, Notification, Request, Response};
use serde_json::{Value, json};

use crate::cache::Cache;
use crate::graph::Analysis;
use crate::model::{Error, Result};
use crate::repo::encoded_as;
use crate::sql::STACK_BYTES;
use crate::workspace::check_alone;
use diagnostics::Published;
use documents::Documents;
use worker::{Job, Report, Worker};

/// Where analysing the project takes longer than this, an edited script's own findings are sent ahead.
const UNNOTICED: Duration = Duration::from_millis(30);

/// How the server ended.
#[derive(PartialEq)]
pub enum End {
    AsAsked,
    WithoutShutdown,
}

struct Server<'a> {
    connection: &'a Connection,
    jobs: Sender<Job>,
    documents: Documents,
    /// By their folders: the last analysis of each project that could be made, and how long its last check took.
    projects: BTreeMap<PathBuf, (Arc<Analysis>, Duration)>,
    published: Published,
}

/// Serves an editor until it ends. `folder` is where to look for a project if the editor names no folder, and
/// `open_cache` gives a project's cache.
pub fn serve(connection: &Connection, folder: &Path, open_cache: &(dyn Fn(&Path) -> Cache + Sync)) -> Result<End> {
    let lost = |error| Error::cannot("talk to the editor", error);
    let (id, parameters) = connection.initialize_start().map_err(lost)?;
    let server_info = json!({ "name": "sqldag", "version": env!("CARGO_PKG_VERSION") });
    let result = json!({ "capabilities": protocol::capabilities(), "serverInfo": server_info });
    connection.initialize_finish(id, result).map_err(lost)?;
    let mut folders = protocol::workspace_folders(&parameters);
    if folders.is_empty() {
        folders.push(folder.to_owned());
    }

    let pool = |threads| rayon::ThreadPoolBuilder::new().stack_size(STACK_BYTES).num_threads(threads).build();
    let no_threads = |error| Error::cannot("start threads", error);
    // Each thread has its own pool, so that a keystroke never queues behind the analysis of a whole project.
    let quick = pool(1).map_err(no_threads)?;
    let whole = pool(0).map_err(no_threads)?;
    let (jobs, queued_jobs) = unbounded();
    let (reporter, reports) = unbounded();
    let worker = Worker::new(folders, open_cache, connection.sender.clone(), reporter);
    let mut server = Server {
        connection,
        jobs,
        documents: Documents::default(),
        projects: BTreeMap::new(),
        published: Published::default(),
    };
    std::thread::scope(|scope| {
        scope.spawn(move || whole.install(|| worker.run(&queued_jobs)));
        quick.install(move || {
            loop {
                select! {
                    recv(connection.receiver) -> message => match message {
                        Ok(Message::Request(request)) if request.method == "shutdown" => {
                            return connection.handle_shutdown(&request).map(|_| End::AsAsked).map_err(lost);
                        }
                        Ok(Message::Request(request)) => server.take_request(request),
                        Ok(Message::Notification(notification)) if notification.method != "exit" => server.take_notification(notification),
                        Ok(Message::Response(_)) => {}
                        Ok(Message::Notification(_)) | Err(_) => return Ok(End::WithoutShutdown),
                    },
                    recv(reports) -> report => server.take_report(report.map_err(|_| Error::new("the analysis has stopped"))?),
                }
            }
        })
    })
}

impl Server<'_> {
    /// Sends messages to the editor. If it has gone away, that is noticed when its next message is read.
    fn send(&self, messages: impl IntoIterator<Item = impl Into<Message>>) {
        for message in messages {
            _ = self.connection.sender.send(message.into());
        }
    }

    /// The analysis of the innermost project that a file is in, and the file's path there.
    fn project_of(&self, file: &Path) -> Option<(&(Arc<Analysis>, Duration), String)> {
        self.projects.iter().rev().find_map(|(root, known)| Some((known, protocol::path_within(root, file)?)))
    }

    fn take_request(&mut self, request: Request) {
        let file = protocol::file_of(&request.params["textDocument"]["uri"]).unwrap_or_default();
        let answer = match (request.method.as_str(), self.project_of(&file)) {
            ("textDocument/completion", Some(((analysis, _), path))) => {
                let asked = requests::Asked { request: &request, path, documents: &self.documents };
                requests::guarded(&request, || Ok(asked.completion(analysis)))
            }
            (method, _) if requests::METHODS.contains(&method) => {
                _ = self.jobs.send(Job::Answer(request));
                return;
            }
            (method, _) => {
                Response::new_err(request.id, ErrorCode::MethodNotFound as i32, format!("sqldag has no {method}"))
            }
        };
        self.send([answer]);
    }

    fn take_notification(&mut self, Notification { method, params }: Notification) {
        let document = &params["textDocument"];
        let file = protocol::file_of(&document["uri"]);
        let last_change = || params["contentChanges"].as_array()?.last()?["text"].as_str();
        match (method.as_str(), file) {
            ("textDocument/didOpen", Some(file)) => self.documents.open(file, document),
            ("textDocument/didChange", Some(file)) if let Some(text) = last_change() => {
                self.documents.change(&file, &document["version"], text);
                self.send_own_findings(&file);
            }
            ("textDocument/didSave", Some(file)) => self.documents.save(&file),
            ("textDocument/didClose", Some(file)) => self.documents.close(&file),
            ("workspace/didChangeWatchedFiles", _) => {}
            _ => return,
        }
        _ = self.jobs.send(Job::Refresh(self.documents.clone()));
    }

    fn send_own_findings(&mut self, file: &Path) {
        let Some(((analysis, took), path)) = self.project_of(file) else { return };
        let Some(document) = self.documents.get(file).filter(|_| *took > UNNOTICED) else { return };
        let content = encoded_as(&document.text, analysis.project.encoding_of(&path));
        let Some(Some(findings)) = requests::unless_it_panics(|| check_alone(analysis, &path, &content)) else {
            return;
        };
        let root = file.ancestors().nth(path.split('/').count()).unwrap_or(file);
        let notification = self.published.replace_own_findings(root, file, findings, &self.documents);
        self.send([notification]);
    }

    fn take_report(&mut self, report: Report) {
        let notifications = self.published.replace(&report, &self.documents);
        self.send(notifications);
        if let Some(analysis) = report.analysis {
            self.projects.insert(report.root, (analysis, report.took));
        }
    }
}

fn show_message(text: String) -> Notification {
    const WARNING: u8 = 2;
    let parameters: Value = json!({ "type": WARNING, "message": text });
    Notification::new("window/showMessage".to_owned(), parameters)
}
