//! The protocol's ways to name files and positions.
//!
//! A position is a line, and a count of UTF-16 units in it. The decoded text has neither carriage returns nor a byte
//! order mark, and an editor counts neither.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde_json::{Value, json};

use crate::model::{Place, SourceFile, Span};
use crate::repo::{is_foreign, slashed};

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~');
/// The editor sends the whole text with each change.
const FULL_TEXT: u8 = 1;

pub fn capabilities() -> Value {
    json!({
        "positionEncoding": "utf-16",
        "textDocumentSync": { "openClose": true, "change": FULL_TEXT, "save": true },
        "hoverProvider": true,
        "definitionProvider": true,
        "implementationProvider": true,
        "referencesProvider": true,
        "completionProvider": { "triggerCharacters": [".", "{"] },
        "renameProvider": { "prepareProvider": true },
        "codeActionProvider": { "codeActionKinds": ["quickfix"] },
    })
}

pub fn workspace_folders(parameters: &Value) -> Vec<PathBuf> {
    let folders = parameters["workspaceFolders"].as_array().into_iter().flatten().map(|folder| &folder["uri"]);
    folders.chain([&parameters["rootUri"]]).filter_map(file_of).collect()
}

/// Returns `None` for what is not a file, such as a new buffer or a view of a commit.
pub fn file_of(uri: &Value) -> Option<PathBuf> {
    let path = percent_decode_str(uri.as_str()?.strip_prefix("file://")?).decode_utf8().ok()?;
    Some(PathBuf::from(if cfg!(windows) { path.trim_start_matches('/') } else { &path }))
}

pub fn uri_of(file: &Path) -> String {
    format!("file:///{}", utf8_percent_encode(slashed(file).trim_start_matches('/'), ESCAPED))
}

/// Returns `None` for a file that the project in `root` does not list.
pub fn path_within(root: &Path, file: &Path) -> Option<String> {
    Some(slashed(file.strip_prefix(root).ok()?)).filter(|path| !path.split('/').any(is_foreign))
}

fn position(file: &Arc<SourceFile>, offset: u32) -> Value {
    let place = Place::new(file, Span { start: offset, end: offset });
    let before = &file.text[file.line_span(place.line()).start as usize..place.span.start as usize];
    json!({ "line": place.line() - 1, "character": before.encode_utf16().count() })
}

pub fn range(place: &Place) -> Value {
    json!({ "start": position(&place.file, place.span.start), "end": position(&place.file, place.span.end) })
}

/// Returns the byte offset of a position. One past the end of its line, or of the text, stands for that end.
pub fn offset(file: &SourceFile, position: &Value) -> usize {
    let number = |name: &str| position[name].as_u64().unwrap_or(0).min(u64::from(u32::MAX)) as usize;
    let line = file.line_span(number("line") + 1).range();
    let mut units = 0;
    for (at, character) in file.text[line.clone()].char_indices() {
        if units >= number("character") {
            return line.start + at;
        }
        units += character.len_utf16();
    }
    line.end
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_emoji_counts_twice_and_a_carriage_return_not_at_all() {
        let file = SourceFile::new("a.sql", "x\r\n'订单😀' y".to_owned());
        let y = file.text.len() - 1;
        assert_eq!(position(&file, y as u32), json!({ "line": 1, "character": 7 }));
        assert_eq!(offset(&file, &json!({ "line": 1, "character": 7 })), y);
        assert_eq!(offset(&file, &json!({ "line": 9, "character": 0 })), file.text.len());
    }
}
