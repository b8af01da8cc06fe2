//! A job's fields, with a record of which have been looked at. One that nothing has looked at is undecided.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

pub struct Fields {
    values: BTreeMap<String, String>,
    /// The job's own keys that nothing has looked at yet. Inherited keys are not listed, since they may be meant for
    /// other jobs.
    unread: RefCell<BTreeSet<String>>,
}

impl Fields {
    pub fn new(mut inherited: BTreeMap<String, String>, own: BTreeMap<String, String>) -> Self {
        let unread = RefCell::new(own.keys().cloned().collect());
        inherited.extend(own);
        Self { values: inherited, unread }
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.unread.borrow_mut().remove(key);
        self.values.get(key).map(String::as_str)
    }

    /// The first of these keys that has a value. All of them count as looked at.
    pub fn first(&self, keys: &str) -> Option<&str> {
        let values: Vec<&str> = keys.split_whitespace().filter_map(|key| self.get(key)).collect();
        values.first().copied()
    }

    /// Returns each key that starts with the prefix, without that prefix, and its value.
    pub fn with_prefix(&self, prefix: &str) -> Vec<(&str, &str)> {
        let keys = self.values.range(prefix.to_owned()..).map(|(key, _)| key).take_while(|key| key.starts_with(prefix));
        keys.filter_map(|key| Some((&key[prefix.len()..], self.get(key)?))).collect()
    }

    /// A line for each field that is left and is not among the `harmless` ones. Its value may be a secret.
    pub fn undecided(&self, harmless: &str) -> Vec<String> {
        let is_harmless = |key: &&String| harmless.split_whitespace().any(|known| known == *key);
        self.unread.borrow().iter().filter(|key| !is_harmless(key)).map(|key| not_carried(key)).collect()
    }
}

pub fn not_carried(field: &str) -> String {
    format!("`{field}` is not carried over")
}
