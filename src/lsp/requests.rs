//! Turns the editor's requests into questions for `editor`, and the answers into the protocol's JSON.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::Arc;

use crossbeam_channel::Sender;
use lsp_server::{ErrorCode, Message, Request, Response};
use serde_json::{Map, Value, json};

use super::documents::Documents;
use super::{protocol, show_message};
use crate::cache::Cache;
use crate::editor::{self, Cursor, Renaming, Suggestion, SuggestionKind};
use crate::graph::Analysis;
use crate::model::{Error, Place, Result, SourceFile};
use crate::rules::fix;
use crate::timing::Timing;

pub const METHODS: [&str; 8] = [
    "textDocument/codeAction",
    "textDocument/completion",
    "textDocument/definition",
    "textDocument/hover",
    "textDocument/implementation",
    "textDocument/prepareRename",
    "textDocument/references",
    "textDocument/rename",
];
/// A reply holds at most so many suggestions. The editor asks again as more is typed.
const MAX_SUGGESTIONS: usize = 1000;

/// Runs `work`, and catches a panic. A bug of ours must cost one answer, and not the whole server.
pub fn unless_it_panics<T>(work: impl FnOnce() -> T) -> Option<T> {
    catch_unwind(AssertUnwindSafe(work)).ok()
}

pub fn guarded(request: &Request, answer: impl FnOnce() -> Result<Value>) -> Response {
    let id = request.id.clone();
    match unless_it_panics(answer) {
        Some(Ok(result)) => Response::new_ok(id, result),
        Some(Err(error)) => {
            let help = error.help.as_ref().map_or(String::new(), |help| format!("; {help}"));
            Response::new_err(id, ErrorCode::RequestFailed as i32, format!("{error}{help}"))
        }
        None => Response::new_err(id, ErrorCode::InternalError as i32, "sqldag failed on this request".to_owned()),
    }
}

/// A request about the file at `path` in a project.
pub struct Asked<'a> {
    pub request: &'a Request,
    pub path: String,
    pub documents: &'a Documents,
}

impl Asked<'_> {
    fn text(&self, analysis: &Analysis) -> Option<Arc<SourceFile>> {
        let file = protocol::file_of(&self.request.params["textDocument"]["uri"])?;
        let saved = || analysis.project.snapshot.text(&self.path, analysis.project.encoding_of(&self.path)).ok();
        self.documents.get(&file).map(|document| document.source(&self.path)).or_else(saved)
    }

    fn cursor(&self, file: &SourceFile) -> Cursor<'_> {
        Cursor { path: &self.path, offset: protocol::offset(file, &self.request.params["position"]) }
    }

    pub fn answer(&self, root: &Path, analysis: &Analysis, cache: &Cache, editor: &Sender<Message>) -> Result<Value> {
        let Some(file) = self.text(analysis) else { return Ok(Value::Null) };
        let cursor = self.cursor(&file);
        let parameters = &self.request.params;
        let locations = |places: Vec<Place>| places.iter().map(|place| self.documents.location(root, place)).collect();
        Ok(match self.request.method.trim_start_matches("textDocument/") {
            "codeAction" => self.code_actions(root, &file, analysis),
            "completion" => self.completion(analysis),
            "definition" => locations(editor::definitions(cursor, analysis)),
            "implementation" => locations(editor::writers(cursor, analysis)),
            "references" => locations(editor::references(cursor, analysis, parameters["context"]["includeDeclaration"] != false)),
            "hover" => editor::hover(cursor, analysis, cache).map_or(Value::Null, |(text, place)| {
                json!({ "contents": { "kind": "markdown", "value": text }, "range": protocol::range(&place) })
            }),
            "prepareRename" => protocol::range(&editor::renamable(cursor, analysis)?),
            "rename" => {
                let name = parameters["newName"].as_str().unwrap_or_default();
                let Renaming { edits, left } = editor::rename(cursor, name, analysis, cache)?;
                if !left.is_empty() {
                    _ = editor.send(show_message(format!("These may still name the old column: {}", left.join(", "))).into());
                }
                self.workspace_edit(root, &edits)
            }
            other => return Err(Error::new(format!("sqldag has no {other}"))),
        })
    }

    pub fn completion(&self, analysis: &Analysis) -> Value {
        let Some(file) = self.text(analysis) else { return Value::Null };
        let (suggestions, span) = editor::complete(self.cursor(&file), &file.text, analysis);
        let range = protocol::range(&Place::new(&file, span));
        let item = |(rank, suggestion): (usize, &Suggestion)| {
            // These are the protocol's numbers for a field, a reference, a class, a variable and a function.
            let kind = match suggestion.kind {
                SuggestionKind::Column => 5,
                SuggestionKind::Query => 18,
                SuggestionKind::Table => 7,
                SuggestionKind::Variable => 6,
                SuggestionKind::Function => 3,
            };
            json!({
                "label": suggestion.name,
                "kind": kind,
                "detail": suggestion.detail,
                "sortText": format!("{rank:04}"),
                "textEdit": { "range": range, "newText": suggestion.spelling() },
            })
        };
        let items: Vec<Value> = suggestions.iter().take(MAX_SUGGESTIONS).enumerate().map(item).collect();
        json!({ "isIncomplete": suggestions.len() > MAX_SUGGESTIONS, "items": items })
    }

    /// Offers each rule's certain fixes for the whole file, if one of them is on the lines that are asked about.
    fn code_actions(&self, root: &Path, file: &SourceFile, analysis: &Analysis) -> Value {
        let range = &self.request.params["range"];
        let first = protocol::offset(file, &json!({ "line": range["start"]["line"] }));
        let last = protocol::offset(file, &json!({ "line": range["end"]["line"], "character": u32::MAX }));
        let timing = Timing::new(&analysis.graph, &analysis.project, &Default::default());
        let mut actions = Vec::new();
        for (rule, title) in fix::TITLES {
            let mut fixes = fix::fixes(analysis, &timing, |wanted| wanted == rule).into_iter();
            let Some(fix) = fixes.find(|fix| fix.file.path == self.path) else { continue };
            if fix.edits.iter().any(|(span, _)| (first..=last).contains(&(span.start as usize))) {
                let edits: Vec<_> =
                    fix.edits.into_iter().map(|(span, new)| (Place::new(&fix.file, span), new)).collect();
                let listed = self.request.params["context"]["diagnostics"].as_array().into_iter().flatten();
                let diagnostics: Vec<&Value> = listed.filter(|diagnostic| diagnostic["code"] == rule).collect();
                let edit = self.workspace_edit(root, &edits);
                actions.push(json!({ "title": title, "kind": "quickfix", "isPreferred": true, "diagnostics": diagnostics, "edit": edit }));
            }
        }
        actions.into()
    }

    fn workspace_edit(&self, root: &Path, edits: &[(Place, String)]) -> Value {
        let mut changes = Map::new();
        for of_file in edits.chunk_by(|a, b| a.0.path() == b.0.path()) {
            let edits = of_file.iter().map(|(place, new)| json!({ "range": protocol::range(place), "newText": new }));
            changes.insert(self.documents.uri(&root.join(of_file[0].0.path())), edits.collect());
        }
        json!({ "changes": changes })
    }
}
