//! Lists of globs, over paths or over names.

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

use serde::{Deserialize, Deserializer};

use super::List;
use crate::model::{Error, HashMap, Result};

#[derive(Debug, Default)]
pub struct Patterns {
    exact: HashMap<String, Vec<usize>>,
    globs: GlobSet,
    glob_indices: Vec<usize>,
}

/// What the globs are held against.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Globbed {
    /// `*` stops at a `/`.
    Paths,
    Names,
}

impl Patterns {
    /// Makes patterns over names, in which `*` matches anything, dots included.
    pub fn of_names(patterns: impl IntoIterator<Item = impl Into<String>>) -> Result<Self> {
        Self::new(patterns.into_iter().map(Into::into), Globbed::Names)
    }

    fn new(patterns: impl Iterator<Item = String>, globbed: Globbed) -> Result<Self> {
        let mut set = Self::default();
        let mut globs = GlobSetBuilder::new();
        let invalid = |error: globset::Error| {
            Error::new(error.to_string()).help("put a literal `[` or `{` in brackets, as `[[]`")
        };
        for (index, pattern) in patterns.enumerate() {
            if Self::is_glob(&pattern) {
                globs.add(
                    GlobBuilder::new(&pattern).literal_separator(globbed == Globbed::Paths).build().map_err(invalid)?,
                );
                set.glob_indices.push(index);
            }
            set.exact.entry(pattern).or_default().push(index);
        }
        set.globs = globs.build().map_err(invalid)?;
        Ok(set)
    }

    /// Returns whether a pattern is a glob. The `{` of a variable in a table's name opens no alternative.
    pub fn is_glob(pattern: &str) -> bool {
        pattern.replace("${", "").contains(['*', '?', '[', '{'])
    }

    pub fn is_match(&self, name: &str) -> bool {
        !self.exact.is_empty() && (self.globs.is_match(name) || self.exact.contains_key(name))
    }

    /// The indices of the patterns that are exactly `name`.
    pub fn naming(&self, name: &str) -> &[usize] {
        self.exact.get(name).map_or(&[], Vec::as_slice)
    }

    /// The indices of the patterns that match, in order.
    pub fn matching(&self, name: &str) -> Vec<usize> {
        if self.globs.is_empty() {
            return self.naming(name).to_vec();
        }
        let mut indices: Vec<usize> =
            self.globs.matches(name).into_iter().map(|glob| self.glob_indices[glob]).collect();
        indices.extend(self.naming(name));
        indices.sort_unstable();
        indices.dedup();
        indices
    }
}

/// Globs over paths: `*` stops at `/`, and a folder's name stands for all below it.
#[derive(Debug, Default)]
pub struct Paths {
    pub raw: List,
    patterns: Patterns,
}

impl Paths {
    fn new(raw: List) -> Result<Self> {
        let cleaned =
            raw.iter().map(|pattern| pattern.replace('\\', "/").trim_start_matches("./").trim_matches('/').to_owned());
        Ok(Self {
            patterns: Patterns::new(cleaned.flat_map(|pattern| [format!("{pattern}/**"), pattern]), Globbed::Paths)?,
            raw,
        })
    }

    pub(super) fn by_default(glob: &str) -> Self {
        Self::new(List::of(&[glob])).expect("a default is a valid glob")
    }

    pub fn is_match(&self, path: &str) -> bool {
        self.patterns.is_match(path)
    }
}

impl<'de> Deserialize<'de> for Paths {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let refused =
            |error: Error| serde::de::Error::custom(format!("{}; {}", error.message, error.help.unwrap_or_default()));
        Self::new(List::deserialize(deserializer)?).map_err(refused)
    }
}
