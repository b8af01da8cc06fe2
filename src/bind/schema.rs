//! The columns of a table, as its DDL, its query or the metastore gives them.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::outline::TableDefinition;
use crate::model::{Name, Span, Type};
use crate::sql::plan::{Alteration, ColumnDefinition, Format, Storage};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Schema {
    /// The columns, in the order in which an INSERT fills them.
    pub columns: Arc<Vec<(Name, Type)>>,
    /// The table has these columns and no others. If not, they may be only the names that its writer selects.
    pub certain: bool,
    /// The order of the columns is certain. It is not where it depends on the table's format, and that is unknown.
    pub ordered: bool,
    /// Some column has a default, so an INSERT may give fewer.
    pub has_defaults: bool,
    /// Where the table's name stands in the script that defines it.
    pub span: Span,
}

impl Hash for Schema {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        let Self { columns, certain, ordered, has_defaults, span: _ } = self;
        (columns, certain, ordered, has_defaults).hash(hasher);
    }
}

impl Schema {
    /// Returns `None` where the statement lists no columns, as when a file format supplies them.
    pub(super) fn declared(table: &TableDefinition) -> Option<Self> {
        table.columns.first()?;
        let apart = table
            .partitions
            .iter()
            .filter(|partition| table.columns.iter().all(|column| column.name != partition.name));
        let mut columns: Vec<_> =
            table.columns.iter().chain(apart).map(|column| (column.name, column.ty.clone())).collect();
        let ordered = Layout::of(table).arrange(&mut columns, |(name, _)| Some(*name));
        let has_defaults = table.columns.iter().any(|column| column.options.is_optional);
        Some(Self {
            columns: Arc::new(columns),
            certain: !table.storage.evolves,
            ordered,
            has_defaults,
            span: table.span,
        })
    }

    /// Returns `None` where the alteration leaves the columns in doubt.
    pub(super) fn altered(self, alteration: &Alteration, layout: Option<&Layout>) -> Option<Self> {
        let format = layout.map_or(Format::Unknown, |layout| layout.storage.format);
        let trailing = layout.filter(|_| format != Format::Lakehouse).map_or(0, |layout| layout.partitions.len());
        let (data, partitions) = self.columns.split_at(self.columns.len().saturating_sub(trailing));
        let mut columns = data.iter().map(|(name, ty)| ColumnDefinition::plain(*name, ty.clone())).collect();
        alteration.apply(&mut columns).ok()?;
        let has_defaults = self.has_defaults || columns.iter().any(|column| column.options.is_optional);
        let ordered =
            self.ordered && (format != Format::Unknown || partitions.is_empty() || columns.len() <= data.len());
        let columns = columns.into_iter().map(|column| (column.name, column.ty)).chain(partitions.iter().cloned());
        Some(Self { columns: Arc::new(columns.collect()), has_defaults, ordered, ..self })
    }

    pub fn names(&self) -> impl Iterator<Item = Name> + Clone {
        self.columns.iter().map(|(name, _)| *name)
    }

    pub fn has(&self, column: Name) -> bool {
        self.names().any(|name| name == column)
    }

    pub(super) fn agreed_with(mut self, other: &Self) -> Option<Self> {
        if !self.names().eq(other.names()) {
            return None;
        }
        if self.columns != other.columns {
            let pairs = Arc::make_mut(&mut self.columns).iter_mut().zip(other.columns.iter());
            for (known, _) in pairs.filter(|(known, new)| known.1 != new.1) {
                known.1 = Type::Unknown;
            }
        }
        Some(Self {
            certain: self.certain && other.certain,
            ordered: self.ordered && other.ordered,
            has_defaults: self.has_defaults || other.has_defaults,
            ..self
        })
    }
}

#[derive(Clone, PartialEq, Hash, Serialize, Deserialize)]
pub struct Layout {
    pub partitions: Vec<(Name, Type)>,
    pub storage: Storage,
}

impl Layout {
    pub(super) fn of(table: &TableDefinition) -> Self {
        let partitions = table.partition_columns().into_iter().map(|column| (column.name, column.ty.clone()));
        Self { partitions: partitions.collect(), storage: table.storage }
    }

    /// Puts columns in the order in which the table has them, and says whether that is certain.
    pub(super) fn arrange<T>(&self, columns: &mut [T], name: impl Fn(&T) -> Option<Name>) -> bool {
        let rank = |column: &T| self.partitions.iter().position(|(partition, _)| Some(*partition) == name(column));
        let is_in_order = columns.is_sorted_by_key(rank);
        if self.storage.format != Format::Lakehouse {
            columns.sort_by_key(rank);
        }
        is_in_order || self.storage.format != Format::Unknown
    }
}
