//! The columns of a relation with their sources, and looking a name up among them.

use std::ops::Deref;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::model::{Name, TableName, join};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Origin {
    Column(TableName, Name),
    /// The column of this table that has the same name: a `*` over an unknown schema.
    Namesake(TableName),
    /// Any or all of the table's columns.
    AnyColumn(TableName),
    /// Which rows the table has.
    Rows(TableName),
    /// The optional side of a join, by its number within the script. No `Output` holds these.
    Join(usize),
}

impl Origin {
    pub fn table(self) -> Option<TableName> {
        match self {
            Self::Column(table, _) | Self::Namesake(table) | Self::AnyColumn(table) | Self::Rows(table) => Some(table),
            Self::Join(_) => None,
        }
    }

    /// A cheap total order. Names compare as text, so they are left to the places that print them.
    fn key(self) -> (usize, usize, usize) {
        let address = |text: &str| text.as_ptr() as usize;
        match self {
            Self::Column(table, column) => (0, address(&table), address(&column)),
            Self::Namesake(table) => (1, address(&table), 0),
            Self::AnyColumn(table) => (2, address(&table), 0),
            Self::Rows(table) => (3, address(&table), 0),
            Self::Join(number) => (4, number, 0),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Use {
    Value,
    /// It filters, joins or groups.
    Condition,
    /// It is on the optional side of an outer join, so it can only repeat rows, and only if the key is not unique.
    Repeats,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Source {
    pub origin: Origin,
    pub usage: Use,
    /// If not, it is one of several candidates that a schema would decide between.
    pub certain: bool,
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
        let mut sources: Vec<Source> = sources.into_iter().collect();
        sources.sort_unstable_by_key(|source| (source.origin.key(), source.usage, !source.certain));
        sources.dedup_by_key(|source| (source.origin, source.usage));
        Self((!sources.is_empty()).then(|| sources.into()))
    }
}

impl From<Vec<Source>> for Sources {
    fn from(sources: Vec<Source>) -> Self {
        sources.into_iter().collect()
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
        let mut all = [&*first, &*second].concat();
        parts.for_each(|part| all.extend_from_slice(&part));
        all.into_iter().collect()
    }

    pub fn map(&self, change: impl Fn(Source) -> Source) -> Self {
        self.iter().copied().map(change).collect()
    }

    /// The same sources, used at most as `usage`.
    pub fn used_as(&self, usage: Use) -> Self {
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
        self.map(|source| match source.origin {
            Origin::Namesake(table) => Source { origin: Origin::AnyColumn(table), ..source },
            _ => source,
        })
    }
}

#[derive(Clone, Debug)]
pub(super) struct Field {
    pub alias: Option<Name>,
    /// The table whose schema lists it, while it is still that table's plain column.
    pub table: Option<TableName>,
    pub name: FieldName,
    pub sources: Sources,
    pub visible: Visible,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum FieldName {
    Known(Name),
    /// One column, which the engine names.
    Anonymous,
    /// Any number of columns with unknown names.
    Open,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Visible {
    Always,
    /// One side's copy of a USING column.
    WhenQualified,
    /// Stands for the columns that a table may have besides those its writer names; no `*` yields it.
    AsLastResort,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Relation {
    pub fields: Vec<Field>,
    pub rows: Sources,
    /// What the rows were sorted by. It matters only once a limit or a function such as `collect_list` sees it.
    pub order: Sources,
    /// Columns that no two rows agree on, where grouping proves it.
    pub unique_by: Option<Vec<Name>>,
}

pub(super) enum Lookup {
    Found(Sources),
    /// No known column has the name, but an unknown schema may.
    Possible(Sources),
    Absent,
}

impl Field {
    pub fn new(name: FieldName, sources: Sources) -> Self {
        Self { alias: None, table: None, name, sources, visible: Visible::Always }
    }

    pub fn is_under(&self, qualifier: &[Name]) -> bool {
        match qualifier {
            [] => self.visible != Visible::WhenQualified,
            [alias] => self.alias == Some(*alias),
            [catalog, rest @ ..] if catalog == "spark_catalog" => self.is_under(rest),
            [.., last] => self.alias == Some(*last) && self.table.is_some_and(|table| *table == join(qualifier, ".")),
        }
    }
}

impl Relation {
    /// The fields that a `*` yields.
    pub fn columns(&self) -> impl DoubleEndedIterator<Item = &Field> + Clone {
        self.fields.iter().filter(|field| field.visible == Visible::Always)
    }

    pub fn all_columns(&self) -> Sources {
        Sources::union(self.columns().map(|field| field.sources.unnamed()))
    }

    /// How many of a path's first words name one of this relation's inputs.
    pub fn qualifier_length(&self, path: &[Name]) -> usize {
        (1..path.len())
            .rev()
            .find(|length| self.fields.iter().any(|field| field.is_under(&path[..*length])))
            .unwrap_or(0)
    }

    pub fn lookup(&self, qualifier: &[Name], name: Name) -> Lookup {
        let under = |wanted: FieldName| {
            self.fields.iter().filter(move |field| field.name == wanted && field.is_under(qualifier))
        };
        if under(FieldName::Known(name)).next().is_some() {
            return Lookup::Found(Sources::union(under(FieldName::Known(name)).map(|field| field.sources.clone())));
        }
        let numbered = name.starts_with("_c") || name.starts_with("col") || name.contains('(');
        let candidates: Vec<&Field> =
            under(FieldName::Open).chain(under(FieldName::Anonymous).filter(|_| numbered)).collect();
        let sources = Sources::union(candidates.iter().map(|field| field.sources.for_column(name)));
        match candidates.len() {
            0 => Lookup::Absent,
            1 => Lookup::Possible(sources),
            _ => Lookup::Possible(sources.uncertain()),
        }
    }

    /// Names the columns by position. Across an open `*`, only those before and after it can be told.
    pub fn by_position(&self, count: usize) -> Vec<Sources> {
        let closed = |field: &&Field| field.name != FieldName::Open;
        let front: Vec<&Field> = self.columns().take_while(closed).collect();
        let back: Vec<&Field> =
            self.columns().skip(front.len()).collect::<Vec<_>>().into_iter().rev().take_while(closed).collect();
        let between = self.columns().skip(front.len()).take(self.columns().count() - front.len() - back.len());
        let between = Sources::union(between.map(|field| field.sources.unnamed())).uncertain();
        let at = |index: usize| {
            front.get(index).or(back.get(count - 1 - index)).map_or(between.clone(), |field| field.sources.clone())
        };
        (0..count).map(at).collect()
    }

    pub fn is_open(&self) -> bool {
        self.columns().any(|field| field.name == FieldName::Open)
    }

    pub fn renamed(mut self, names: &[Name]) -> Self {
        if !names.is_empty() {
            let sources = self.by_position(names.len());
            self.fields =
                names.iter().zip(sources).map(|(name, sources)| Field::new(FieldName::Known(*name), sources)).collect();
            self.unique_by = None;
        }
        self
    }
}
