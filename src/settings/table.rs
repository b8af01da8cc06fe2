//! What must be true of a table's rows each night.

use schemars::JsonSchema;
use serde::Deserialize;

use super::List;
use crate::model::{Name, Place};

/// What a failed check does to the readers of its table.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum OnFailure {
    #[default]
    Block,
    Warn,
}

/// An entry of `tables`.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct TableEntry {
    /// The columns that tell its rows apart, within each partition.
    key: Option<List>,
    not_null: Option<List>,
    not_empty: Option<bool>,
    on_failure: Option<OnFailure>,
}

impl TableEntry {
    /// Returns each column name that the entry has.
    pub fn columns(&self) -> impl Iterator<Item = &super::Located<String>> {
        self.key.iter().chain(&self.not_null).flat_map(|list| &list.0)
    }
}

/// What all the entries that match one table add up to.
pub struct TableSettings {
    pub key: Vec<Name>,
    pub not_null: Vec<Name>,
    pub not_empty: bool,
    pub on_failure: OnFailure,
    /// The place of the last of those entries.
    pub place: Place,
}

impl TableSettings {
    pub(super) fn at(place: Place) -> Self {
        Self { key: Vec::new(), not_null: Vec::new(), not_empty: false, on_failure: OnFailure::Block, place }
    }

    pub(super) fn apply(&mut self, entry: &TableEntry) {
        let columns = |list: &List| list.iter().map(|name| Name::from(&name.replace('`', "").to_lowercase())).collect();
        if let Some(key) = &entry.key {
            self.key = columns(key);
        }
        if let Some(not_null) = &entry.not_null {
            self.not_null = columns(not_null);
        }
        self.not_empty = entry.not_empty.unwrap_or(self.not_empty);
        self.on_failure = entry.on_failure.unwrap_or(self.on_failure);
    }
}
