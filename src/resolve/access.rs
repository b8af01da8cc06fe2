//! What a script takes from other scripts, and what it leaves for them.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{ColumnKey, Filter, Term};
use crate::model::{Name, Span, TableName};
use crate::sql::plan::Comparison;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Access {
    pub reads: Vec<Read>,
    pub writes: Vec<Write>,
    /// Tables that the script creates and then drops or renames away.
    pub scratch: Vec<(TableName, Span)>,
    pub exports: bool,
    /// The CTEs and temporary views that nothing uses, by their index in the plan, with what they read.
    pub unused: Vec<(usize, Vec<TableName>)>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Read {
    pub table: TableName,
    /// For a dated name: the name with `#` for each digit of the date.
    pub shape: Option<Name>,
    pub span: Span,
    pub statement: usize,
    pub filter: Filter,
    /// The view that the script names, when it reads the table through one.
    pub via: Option<TableName>,
    pub own: Own,
    /// A query names it; if not, it is the target of a MERGE or the like.
    pub in_query: bool,
}

/// Whether the script has replaced the whole table before it reads it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Own {
    No,
    Overwritten,
    Created,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Write {
    pub table: TableName,
    pub shape: Option<Name>,
    pub span: Span,
    pub statement: usize,
    pub kind: WriteKind,
    /// The partition columns whose values are known.
    pub values: Vec<(Name, Term)>,
    /// Every partition column that the statement or the table's DDL names.
    pub partitioned_by: Vec<Name>,
    /// It brings rows from elsewhere, as opposed to registering or cleaning the table's own.
    pub fills: bool,
    /// Earlier in the script, rows of the table were deleted or replaced.
    pub after_clearing: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum WriteKind {
    Append,
    Overwrite,
    /// MERGE, UPDATE, DELETE, or registering a partition.
    Amend,
    /// The table is dropped or truncated before it is filled.
    Wipe,
    View,
}

impl Read {
    /// A read of any part of a table, as a task's settings declare one.
    pub fn whole(table: TableName) -> Self {
        Self {
            table,
            shape: None,
            span: Span::default(),
            statement: 0,
            filter: Filter::Anything,
            via: None,
            own: Own::No,
            in_query: true,
        }
    }
}

impl Write {
    pub fn whole(table: TableName, kind: WriteKind) -> Self {
        Self {
            table,
            shape: None,
            span: Span::default(),
            statement: 1,
            kind,
            values: Vec::new(),
            partitioned_by: Vec::new(),
            fills: true,
            after_clearing: false,
        }
    }

    /// The filter that picks just the partition written.
    pub fn as_filter(&self) -> Filter {
        equal_to(&self.values, self.span)
    }
}

impl Access {
    pub fn read_tables(&self) -> BTreeSet<TableName> {
        self.reads.iter().map(|read| read.table).collect()
    }

    pub fn is_scratch(&self, table: TableName) -> bool {
        self.scratch.iter().any(|(own, _)| *own == table)
    }

    pub fn written_tables(&self) -> BTreeSet<TableName> {
        self.writes.iter().map(|write| write.table).collect()
    }
}

pub(super) fn equal_to(values: &[(Name, Term)], span: Span) -> Filter {
    Filter::all(values.iter().map(|(column, value)| {
        Filter::compare(Term::Column(ColumnKey::bare(*column)), Comparison::Equal, value.clone(), span)
    }))
}
