//! The parts of tables that a value comes from.

use std::ops::Deref;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::model::{Name, TableName};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Origin {
    Column(TableName, Name),
    /// The column of this table that has the same name: a `*` over an unknown schema.
    Namesake(TableName),
    /// Any or all of the table's columns.
    AnyColumn(TableName),
    /// Which rows the table has.
    Rows(TableName),
    /// All of a set that many columns have in common, by its number in `Columns::shared`.
    Shared(u32),
}

impl Origin {
    pub fn table(self) -> Option<TableName> {
        match self {
            Self::Column(table, _) | Self::Namesake(table) | Self::AnyColumn(table) | Self::Rows(table) => Some(table),
            Self::Shared(_) => None,
        }
    }

    /// Returns a key for a cheap total order. Names compare as text, so sorting by them is left to the places that
    /// print them.
    #[inline]
    fn key(self) -> (usize, usize, usize) {
        let address = |text: &str| text.as_ptr() as usize;
        match self {
            Self::Column(table, column) => (0, address(&table), address(&column)),
            Self::Namesake(table) => (1, address(&table), 0),
            Self::AnyColumn(table) => (2, address(&table), 0),
            Self::Rows(table) => (3, address(&table), 0),
            Self::Shared(number) => (4, number as usize, 0),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Use {
    Value,
    /// The source filters, joins or groups.
    Condition,
    /// The source is on the optional side of an outer join, so it can only repeat rows, and only if the key is not
    /// unique.
    Repeats,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Source {
    pub origin: Origin,
    pub usage: Use,
    /// The source certainly counts. Otherwise it is one of several candidates that a schema would decide between.
    pub certain: bool,
}

impl Source {
    /// This source, as it reaches whatever takes it by way of `outer`.
    pub fn through(self, outer: Self) -> Self {
        Self { origin: self.origin, usage: self.usage.max(outer.usage), certain: self.certain && outer.certain }
    }
}

/// A set of sources, in no particular order.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(from = "Vec<Source>", into = "Vec<Source>")]
pub struct Sources(Option<Arc<[Source]>>);

impl Deref for Sources {
    type Target = [Source];
    fn deref(&self) -> &[Source] {
        self.0.as_deref().unwrap_or_default()
    }
}

impl FromIterator<Source> for Sources {
    fn from_iter<I: IntoIterator<Item = Source>>(sources: I) -> Self {
        Vec::from_iter(sources).into()
    }
}

impl From<Vec<Source>> for Sources {
    fn from(mut sources: Vec<Source>) -> Self {
        sources.sort_unstable_by_key(|source| (source.origin.key(), source.usage, !source.certain));
        sources.dedup_by_key(|source| (source.origin, source.usage));
        Self((!sources.is_empty()).then(|| sources.into()))
    }
}

impl From<Sources> for Vec<Source> {
    fn from(sources: Sources) -> Self {
        sources.to_vec()
    }
}

impl Sources {
    pub fn of(origin: Origin, usage: Use) -> Self {
        Self(Some(Arc::new([Source { origin, usage, certain: true }])))
    }

    pub fn union(parts: impl IntoIterator<Item = Self>) -> Self {
        let mut parts = parts.into_iter().filter(|part| !part.is_empty());
        let first = parts.next().unwrap_or_default();
        let Some(second) = parts.next() else { return first };
        let mut all = Vec::with_capacity(2 * (first.len() + second.len()));
        all.extend_from_slice(&first);
        all.extend_from_slice(&second);
        for part in parts {
            all.extend_from_slice(&part);
        }
        all.into()
    }

    fn map(&self, change: impl Fn(Source) -> Source) -> Self {
        self.iter().copied().map(change).collect()
    }

    /// The same sources, used at most as `usage`.
    pub fn used_as(&self, usage: Use) -> Self {
        if self.iter().all(|source| source.usage >= usage) {
            return self.clone();
        }
        self.map(|source| Source { usage: source.usage.max(usage), ..source })
    }

    pub fn uncertain(&self) -> Self {
        self.map(|source| Source { certain: false, ..source })
    }

    /// The sources of one column of an open `*`, taken by its name.
    pub fn for_column(&self, name: Name) -> Self {
        let tables =
            self.iter().filter(|source| matches!(source.origin, Origin::Namesake(_)) && source.certain).count();
        self.map(|source| match source.origin {
            Origin::Namesake(table) => {
                Source { origin: Origin::Column(table, name), certain: source.certain && tables == 1, ..source }
            }
            _ => Source { certain: source.certain && tables <= 1, ..source },
        })
    }

    /// The sources of an open `*` whose columns are taken all at once, or by a position that has no name.
    pub fn unnamed(&self) -> Self {
        if !self.iter().any(|source| matches!(source.origin, Origin::Namesake(_))) {
            return self.clone();
        }
        self.map(|source| match source.origin {
            Origin::Namesake(table) => Source { origin: Origin::AnyColumn(table), ..source },
            _ => source,
        })
    }
}
