//! The files that are open in the editor.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use encoding_rs::Encoding;
use serde_json::{Value, json};

use super::protocol;
use crate::model::{Place, SourceFile};
use crate::repo::{Decoded, Snapshot, decode, encoded_as};

#[derive(Clone, Default)]
pub struct Documents(BTreeMap<PathBuf, Document>);

#[derive(Clone)]
pub struct Document {
    /// The editor's own spelling, by which it finds the document again.
    uri: String,
    pub version: Option<i64>,
    pub text: Arc<str>,
    /// The document has been changed since it was opened or saved.
    is_edited: bool,
}

impl Documents {
    pub fn open(&mut self, file: PathBuf, item: &Value) {
        let text = item["text"].as_str().unwrap_or_default().into();
        let uri = item["uri"].as_str().unwrap_or_default().to_owned();
        self.0.insert(file, Document { uri, version: item["version"].as_i64(), text, is_edited: false });
    }

    pub fn change(&mut self, file: &Path, version: &Value, text: &str) {
        if let Some(document) = self.0.get_mut(file) {
            document.version = version.as_i64();
            document.text = text.into();
            document.is_edited = true;
        }
    }

    pub fn save(&mut self, file: &Path) {
        if let Some(document) = self.0.get_mut(file) {
            document.is_edited = false;
        }
    }

    pub fn close(&mut self, file: &Path) {
        self.0.remove(file);
    }

    pub fn get(&self, file: &Path) -> Option<&Document> {
        self.0.get(file)
    }

    pub fn files(&self) -> impl Iterator<Item = &PathBuf> {
        self.0.keys()
    }

    /// Returns whether the file has been edited, opened or closed since `earlier`.
    pub fn differs_from(&self, earlier: &Self, file: &Path) -> bool {
        self.get(file).map(|it| (it.version, &it.text)) != earlier.get(file).map(|it| (it.version, &it.text))
    }

    pub fn uri(&self, file: &Path) -> String {
        self.get(file).map_or_else(|| protocol::uri_of(file), |document| document.uri.clone())
    }

    pub fn location(&self, root: &Path, place: &Place) -> Value {
        json!({ "uri": self.uri(&root.join(place.path())), "range": protocol::range(place) })
    }

    /// Puts each open text for which `encoding_of` gives an encoding in place of its file. A text that is as the disk has
    /// it is left to the disk, so that a byte order mark or a wrong encoding is still found.
    pub fn overlay(
        &self,
        mut snapshot: Snapshot,
        root: &Path,
        encoding_of: impl Fn(&str) -> Option<&'static Encoding>,
    ) -> Snapshot {
        for (file, document) in &self.0 {
            let Some(path) = protocol::path_within(root, file).filter(|it| !snapshot.ignored.contains(it)) else {
                continue;
            };
            let Some(encoding) = encoding_of(&path) else { continue };
            let is_as_saved = snapshot.bytes(&path).is_ok_and(|bytes| {
                let Decoded { file: saved, error, .. } = decode(&path, &bytes, encoding);
                saved.text == document.source(&path).text || error.is_some() && !document.is_edited
            });
            if !is_as_saved {
                snapshot = snapshot.with_file(&path, encoded_as(&document.text, encoding));
            }
        }
        snapshot
    }
}

impl Document {
    pub fn source(&self, path: &str) -> Arc<SourceFile> {
        SourceFile::new(path, self.text.trim_start_matches('\u{feff}').to_owned())
    }
}
