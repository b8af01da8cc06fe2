//! What production has under a name, once the steps that are planned so far have run.

use super::Planner;
use crate::bind::{Definition, Shape, TableDefinition};
use crate::graph::Analysis;
use crate::model::TableName;

#[derive(Clone)]
pub(super) enum Stored {
    /// There is no such table, as far as the base's DDL and the export tell.
    Absent,
    View,
    /// A table whose columns are not known.
    Unlisted,
    Listed(TableDefinition),
    /// The table has been made just as the work tree defines it.
    Finished,
}

impl Stored {
    pub fn exists(&self) -> bool {
        !matches!(self, Self::Absent)
    }

    /// Returns what is stored, given that a statement shows the table to be there.
    pub fn or_unlisted(self) -> Self {
        if matches!(self, Self::Absent | Self::Finished) { Self::Unlisted } else { self }
    }

    /// A table that is made from a query has the columns that the query selects.
    pub fn defined(table: TableName, definition: &Definition, analysis: &Analysis) -> Self {
        let catalog = &analysis.scripts.catalog;
        if let Some(listed) = catalog.history.table_of(definition) {
            return Self::Listed(listed.clone());
        }
        match (&definition.shape, catalog.schema(table)) {
            (Shape::Query { .. }, _) => Self::View,
            (Shape::Table(made), Some(schema)) if made.has_query && schema.certain => {
                made.with_columns_of(schema).map_or(Self::Unlisted, Self::Listed)
            }
            _ => Self::Unlisted,
        }
    }
}

impl Planner<'_> {
    pub(super) fn stored(&self, table: TableName) -> Stored {
        if let Some(stored) = self.production.get(&table) {
            return stored.clone();
        }
        if let Some(old) = self.old_definition(table) {
            return Stored::defined(table, old, self.before);
        }
        let catalog = &self.after.scripts.catalog;
        let Some(export) = catalog.metastore.schema(table) else { return Stored::Absent };
        // A table's first DDL may differ from the export in many ways, which `schema-drift` reports. Only the columns
        // that it adds need a statement.
        match catalog.history.definitions(table).first().map(|first| Stored::defined(table, first, self.after)) {
            Some(Stored::Listed(first)) => Stored::Listed(first.less_what_is_not_in(&export)),
            Some(other) => other,
            None => catalog.metastore.definition(table).map_or(Stored::Unlisted, Stored::Listed),
        }
    }
}
