//! The part of a plan that defines tables and changes their definitions.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Rel, TableRef};
use crate::model::{Name, Span, Type};

#[derive(Debug)]
pub struct Create {
    pub target: TableRef,
    pub kind: CreateKind,
    pub if_not_exists: bool,
    /// The statement says `OR REPLACE`.
    pub replaces: bool,
    /// The table stands over data that exists without it: it has EXTERNAL, LOCATION, or a connector's options.
    pub external: bool,
    pub columns: Vec<ColumnDefinition>,
    /// The span of the parentheses that list the columns.
    pub columns_span: Option<Span>,
    pub partitioned_by: Vec<ColumnDefinition>,
    pub comment: Option<Arc<str>>,
    pub storage: Storage,
    /// A hash of the clauses that say how and where its files are kept.
    pub storage_fingerprint: u64,
    /// A hash of its partitions, where some are transforms such as `days(ts)`.
    pub transforms_fingerprint: u64,
    /// The properties, without those that the engine maintains by itself.
    pub properties: Vec<Property>,
    /// The span of the parentheses after TBLPROPERTIES.
    pub properties_span: Option<Span>,
    pub like: Option<TableRef>,
    pub query: Option<Rel>,
    /// The span of the query. It is `None` where the query is not typed out, as for a CLONE.
    pub query_span: Option<Span>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Property {
    pub key: Name,
    /// Only a hash of the value is kept, since the value may be a secret.
    pub value_hash: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CreateKind {
    Table,
    View,
    /// `ALTER VIEW … AS`.
    AlteredView,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ColumnDefinition {
    pub name: Name,
    pub span: Span,
    pub ty: Type,
    /// The type as DDL has to spell it. `Type` does not tell CHAR from VARCHAR, for one.
    pub type_spelling: Name,
    pub options: ColumnOptions,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ColumnOptions {
    /// The comment as it stands between single quotes, with its escapes.
    pub comment: Option<Arc<str>>,
    /// The expression after DEFAULT.
    pub default: Option<Arc<str>>,
    /// An INSERT may leave the column out, because it has a default or is generated.
    pub is_optional: bool,
    pub is_not_null: bool,
    /// The column is part of the primary key.
    pub is_in_key: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Storage {
    pub format: Format,
    pub provider: Provider,
    /// The table is partitioned by a transform such as `days(ts)`, which adds no column.
    pub has_hidden_partitions: bool,
    /// The table's own `partitionOverwriteMode`.
    pub overwrite_mode: Option<OverwriteMode>,
    /// A write may add columns to the table.
    pub evolves: bool,
    /// The table's DDL names a text, mostly the empty one, that is read back as NULL.
    pub has_null_text: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Format {
    /// The cluster's default, or a provider that we do not know.
    #[default]
    Unknown,
    /// Partition columns come last, and an overwrite replaces only the partitions that get rows.
    Hive,
    /// Spark's own tables of files. Partition columns come last.
    Files,
    /// Iceberg, Delta and Paimon, which leave partition columns where they are declared.
    Lakehouse,
}

/// What reads and writes a table's files, as far as that decides which changes the table takes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Provider {
    #[default]
    Other,
    /// Delimited text, whose fields are found by their position.
    Text,
    Parquet,
    Orc,
    Delta,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum OverwriteMode {
    /// An overwrite empties every partition that its static values match.
    Static,
    Dynamic,
}

impl Storage {
    /// Spark reads and writes such a table of Hive's as one of its own.
    pub fn is_columnar(&self) -> bool {
        matches!(self.provider, Provider::Parquet | Provider::Orc)
    }
}

impl ColumnDefinition {
    /// A column that is known from elsewhere than DDL.
    pub fn plain(name: Name, ty: Type) -> Self {
        let type_spelling = Name::from(ty.to_string());
        Self { name, span: Span::default(), ty, type_spelling, options: ColumnOptions::default() }
    }
}

impl Create {
    pub fn new(target: TableRef, kind: CreateKind) -> Self {
        Self {
            target,
            kind,
            if_not_exists: false,
            replaces: false,
            external: false,
            columns: Vec::new(),
            columns_span: None,
            partitioned_by: Vec::new(),
            comment: None,
            storage: Storage::default(),
            storage_fingerprint: 0,
            transforms_fingerprint: 0,
            properties: Vec::new(),
            properties_span: None,
            like: None,
            query: None,
            query_span: None,
        }
    }
}

impl OverwriteMode {
    pub fn named(value: &str) -> Self {
        if value.trim_matches(['\'', '"']).eq_ignore_ascii_case("dynamic") { Self::Dynamic } else { Self::Static }
    }
}
