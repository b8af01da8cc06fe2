//! The findings that the editor shows, and the notifications that bring them up to date.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use lsp_server::Notification;
use serde_json::{Value, json};

use super::documents::Documents;
use super::protocol;
use super::worker::Report;
use crate::model::{Finding, Place, Severity, Span};
use crate::rules::ABOUT_ONE_SCRIPT;

#[derive(Default)]
pub struct Published(BTreeMap<PathBuf, Shown>);

/// What the editor has been told of one file.
struct Shown {
    root: PathBuf,
    findings: Vec<Finding>,
    parameters: Value,
}

impl Published {
    /// Returns a notification for each file of the project whose findings or whose version is new. A file that has been
    /// edited since the report was made is left for the next one.
    pub fn replace(&mut self, report: &Report, documents: &Documents) -> Vec<Notification> {
        let root = &report.root;
        let mut by_file: BTreeMap<PathBuf, Vec<Finding>> = BTreeMap::new();
        let shown_before = self.0.iter().filter(|(_, shown)| shown.root == *root).map(|(file, _)| file);
        let is_in_project = |file: &&PathBuf| report.files.contains(*file);
        for file in shown_before.chain(documents.files().filter(is_in_project)) {
            by_file.entry(file.clone()).or_default();
        }
        for finding in &report.findings {
            by_file.entry(root.join(finding.place.path())).or_default().push(finding.clone());
        }
        let mut notifications = Vec::new();
        for (file, findings) in by_file.into_iter().filter(|(file, _)| !documents.differs_from(&report.documents, file))
        {
            let is_over = findings.is_empty() && documents.get(&file).is_none();
            let shown = Shown::of(root, &file, findings, documents);
            if self.0.get(&file).is_none_or(|old| old.parameters != shown.parameters) {
                notifications.push(shown.notification());
            }
            if is_over {
                self.0.remove(&file);
            } else {
                self.0.insert(file, shown);
            }
        }
        notifications
    }

    /// Replaces the findings that an edited script has by itself. Its others move with the edit until the next report.
    pub fn replace_own_findings(
        &mut self,
        root: &Path,
        file: &Path,
        mut findings: Vec<Finding>,
        documents: &Documents,
    ) -> Notification {
        let earlier = self.0.remove(file).map(|shown| shown.findings).unwrap_or_default();
        for finding in earlier.into_iter().filter(|finding| !ABOUT_ONE_SCRIPT.contains(&finding.rule)) {
            let Some(edited) = documents.get(file).map(|document| document.source(finding.place.path())) else {
                continue;
            };
            if let Some(span) = moved(finding.place.span, &finding.place.file.text, &edited.text) {
                findings.push(Finding { place: Place::new(&edited, span), ..finding });
            }
        }
        let shown = Shown::of(root, file, crate::rules::in_order(findings), documents);
        let notification = shown.notification();
        self.0.insert(file.to_owned(), shown);
        notification
    }
}

/// Where a span of `old` lies in `new`. Returns `None` if the edit has touched it.
fn moved(span: Span, old: &str, new: &str) -> Option<Span> {
    let start = span.start as usize;
    let end = span.end as usize;
    if new.starts_with(&old[..end]) {
        return Some(span);
    }
    let before = new.strip_suffix(&old[start..])?.len();
    Some(Span::new(before, before + end - start))
}

impl Shown {
    fn of(root: &Path, file: &Path, findings: Vec<Finding>, documents: &Documents) -> Self {
        let diagnostics: Vec<Value> = findings.iter().map(|finding| diagnostic(finding, root, documents)).collect();
        let mut parameters = json!({ "uri": documents.uri(file), "diagnostics": diagnostics });
        if let Some(version) = documents.get(file).and_then(|document| document.version) {
            parameters["version"] = version.into();
        }
        Self { root: root.to_owned(), findings, parameters }
    }

    fn notification(&self) -> Notification {
        Notification::new("textDocument/publishDiagnostics".to_owned(), &self.parameters)
    }
}

fn diagnostic(finding: &Finding, root: &Path, documents: &Documents) -> Value {
    let related =
        finding.labels.iter().map(|it| json!({ "location": documents.location(root, &it.place), "message": it.text }));
    let help = if finding.help.is_empty() { String::new() } else { format!("\nhelp: {}", finding.help) };
    json!({
        "range": protocol::range(&finding.place),
        "severity": if finding.severity == Severity::Error { 1 } else { 2 },
        "code": finding.rule,
        "source": "sqldag",
        "message": format!("{}{help}", finding.message),
        "relatedInformation": related.collect::<Vec<Value>>(),
    })
}
