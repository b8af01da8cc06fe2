//! What is known of a table's rows: which columns tell them apart, and which are never NULL.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::model::{Key, Name};

/// A table with more keys than this keeps its shortest.
const MAX_KEYS: usize = 4;

#[derive(Clone, Debug, Default, PartialEq, Hash, Serialize, Deserialize)]
pub struct Facts {
    /// No two rows agree on all the columns of a key, where NULL equals NULL. A key includes the partition columns.
    pub keys: Vec<Vec<Name>>,
    pub not_null: Vec<Name>,
}

/// What is believed and what is proved of a table. A lint may depend on a belief, but a nightly check is left out only
/// on a proof.
#[derive(Clone, Debug, Default, PartialEq, Hash, Serialize, Deserialize)]
pub struct TableFacts {
    pub believed: Facts,
    pub proved: Facts,
    /// A proof is about tonight's rows, since earlier partitions may come from an earlier script. These are the
    /// partition columns that pick those rows, each with a hash of its value.
    pub proved_within: Vec<(Name, Key)>,
    /// The key that the settings or the DDL declare, without the partition columns.
    pub declared_key: Vec<Name>,
}

impl Facts {
    pub fn has_key_among(&self, columns: &[Name]) -> bool {
        self.keys.iter().any(|key| key.iter().all(|column| columns.contains(column)))
    }

    pub fn add_key(&mut self, columns: impl IntoIterator<Item = Name>) {
        let mut seen = BTreeSet::new();
        let key: Vec<Name> = columns.into_iter().filter(|column| seen.insert(*column)).collect();
        if self.has_key_among(&key) {
            return;
        }
        self.keys.retain(|longer| !key.iter().all(|column| longer.contains(column)));
        self.keys.push(key);
        self.keys.sort_by_key(Vec::len);
        self.keys.truncate(MAX_KEYS);
    }

    /// Adds more that is true of the same rows.
    pub fn extend(&mut self, more: &Self) {
        for key in &more.keys {
            self.add_key(key.iter().copied());
        }
        self.not_null.extend(&more.not_null);
        self.not_null.sort_unstable();
        self.not_null.dedup();
    }

    /// What holds of a table in which each partition comes whole from one of two writes.
    pub fn shared_with(&self, other: &Self) -> Self {
        let theirs: BTreeSet<&Name> = other.not_null.iter().collect();
        let not_null = self.not_null.iter().filter(|column| theirs.contains(column)).copied().collect();
        let mut shared = Self { keys: Vec::new(), not_null };
        for key in &self.keys {
            for their_key in &other.keys {
                shared.add_key(key.iter().chain(their_key).copied());
            }
        }
        shared
    }
}

impl TableFacts {
    pub fn shared_with(&self, other: &Self) -> Self {
        let believed = self.believed.shared_with(&other.believed);
        let proved = self.proved.shared_with(&other.proved);
        let mut proved_within = self.proved_within.clone();
        proved_within.extend(other.proved_within.iter().filter(|value| !self.proved_within.contains(value)));
        Self { believed, proved, proved_within, declared_key: Vec::new() }
    }

    pub fn extend(&mut self, more: &Self) {
        self.believed.extend(&more.believed);
        self.proved.extend(&more.proved);
        self.proved_within.extend(&more.proved_within);
        if !more.declared_key.is_empty() {
            self.declared_key.clone_from(&more.declared_key);
        }
    }

    /// What somebody has declared, and nothing enforces.
    pub fn declared(key: Vec<Name>, not_null: Vec<Name>, partitions: &[Name]) -> Self {
        let mut believed = Facts { keys: Vec::new(), not_null };
        if !key.is_empty() {
            believed.add_key(key.iter().chain(partitions).copied());
        }
        Self { believed, declared_key: key, ..Self::default() }
    }
}
