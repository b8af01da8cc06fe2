//! What is known of the rows of one relation. Forgetting any of it is always safe.

use super::attribute::Attribute;
use super::repeats::Repeat;
use crate::lineage::Term;
use crate::model::{HashSet, Name, Span, TableName};

/// These limits bound what a long chain of joins or CTEs carries along.
const MAX_KEYS: usize = 4;
const MAX_REPEATS: usize = 8;
const MAX_LINKS: usize = 128;
const MAX_NOT_NULL: usize = 1024;

#[derive(Clone, Default)]
pub struct Knowledge {
    pub keys: Vec<Key>,
    /// The attributes that have the same value in every row.
    pub constants: Vec<Attribute>,
    /// The values of those constants whose value is known.
    pub values: Vec<(Attribute, Term)>,
    /// Two rows that agree on the first of a pair agree on the second.
    pub links: Vec<(Attribute, Attribute)>,
    pub not_null: indexmap::IndexSet<Attribute, rustc_hash::FxBuildHasher>,
    /// The joins below that have repeated rows, and that nothing has made up for yet.
    pub repeats: Vec<Repeat>,
}

#[derive(Clone)]
pub struct Key {
    pub parts: Vec<(Attribute, Name)>,
    pub origin: KeyOrigin,
}

#[derive(Clone, Copy, PartialEq)]
pub enum KeyOrigin {
    Table(TableName),
    /// A clause makes the key. This holds words for it, and its place.
    Clause(&'static str, Option<Span>),
    /// The key combines a key of each side of a join, or a filter has picked among its days. No fan-out is blamed on
    /// it.
    Derived,
}

impl Key {
    pub fn is_among(&self, attributes: &HashSet<Attribute>) -> bool {
        self.parts.iter().all(|(attribute, _)| attributes.contains(attribute))
    }
}

impl Knowledge {
    pub fn of_one_row() -> Self {
        Self { keys: vec![Key { parts: Vec::new(), origin: KeyOrigin::Derived }], ..Self::default() }
    }

    /// These attributes, and all that rows which agree on them agree on too.
    pub fn determined_by(&self, attributes: impl IntoIterator<Item = Attribute>) -> HashSet<Attribute> {
        let mut known: HashSet<Attribute> = attributes.into_iter().chain(self.constants.iter().copied()).collect();
        loop {
            let before = known.len();
            for (first, second) in &self.links {
                if known.contains(first) {
                    known.insert(*second);
                }
            }
            if known.len() == before {
                return known;
            }
        }
    }

    pub fn is_unique_on(&self, attributes: impl IntoIterator<Item = Attribute>) -> bool {
        let known = self.determined_by(attributes);
        self.keys.iter().any(|key| key.is_among(&known))
    }

    pub fn add_keys(&mut self, keys: impl IntoIterator<Item = Key>) {
        self.keys.extend(keys);
        self.keys.sort_by_key(|key| key.parts.len());
        self.keys.truncate(MAX_KEYS);
    }

    pub fn add_link(&mut self, first: Attribute, second: Attribute) {
        if self.links.len() < MAX_LINKS {
            self.links.push((first, second));
        }
    }

    pub fn add_repeats(&mut self, repeats: impl IntoIterator<Item = Repeat>) {
        self.repeats.extend(repeats);
        self.repeats.truncate(MAX_REPEATS);
    }

    /// What is left where an outer join may fill its rows with NULL. Its keys serve only to make those of the join.
    pub fn made_optional(self) -> Self {
        Self { links: self.links, repeats: self.repeats, ..Self::default() }
    }

    /// Adds all that is known of the other side of a join, but for its keys.
    pub fn absorb(&mut self, other: Self) {
        self.constants.extend(other.constants);
        self.values.extend(other.values);
        if self.not_null.is_empty() {
            self.not_null = other.not_null;
        } else {
            self.not_null.extend(other.not_null);
        }
        self.add_repeats(other.repeats);
        for (first, second) in other.links {
            self.add_link(first, second);
        }
    }

    /// Keeps only the newest of what has piled up, which is about the columns that are still in scope.
    pub fn trimmed(mut self) -> Self {
        self.constants.drain(..self.constants.len().saturating_sub(MAX_LINKS));
        self.values.drain(..self.values.len().saturating_sub(MAX_LINKS));
        self.not_null.drain(..self.not_null.len().saturating_sub(MAX_NOT_NULL));
        self
    }

    pub fn renamed(&self, mut rename: impl FnMut(Attribute) -> Attribute) -> Self {
        let mut renamed = Self {
            keys: self.keys.clone(),
            constants: self.constants.clone(),
            values: self.values.clone(),
            links: self.links.clone(),
            not_null: self.not_null.iter().map(|attribute| rename(*attribute)).collect(),
            repeats: self.repeats.clone(),
        };
        let in_keys = renamed.keys.iter_mut().flat_map(|key| &mut key.parts).map(|(attribute, _)| attribute);
        let in_values = renamed.values.iter_mut().map(|(attribute, _)| attribute);
        let in_links = renamed.links.iter_mut().flat_map(|(first, second)| [first, second]);
        for attribute in in_keys.chain(in_values).chain(in_links).chain(&mut renamed.constants) {
            *attribute = rename(*attribute);
        }
        renamed
    }
}
