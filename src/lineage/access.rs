//! What a script takes from other scripts, and what it leaves for them.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{Filter, StoredColumn, Term};
use crate::model::{Name, Span, TableName};
use crate::sql::plan::Comparison;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Access {
    pub reads: Vec<Read>,
    pub writes: Vec<Write>,
    /// Tables that the script creates and then drops or renames away.
    pub scratch: Vec<(TableName, Span)>,
    pub unused: Vec<UnusedQuery>,
    pub exports: bool,
    pub loads_files: bool,
    pub shows_rows: bool,
    /// The script alters, compacts or otherwise acts on a table that outlasts it.
    pub leaves_a_mark: bool,
}

/// A CTE, a temporary view or a temporary function that nothing uses.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct UnusedQuery {
    pub name: Name,
    pub span: Span,
    pub tables: Vec<TableName>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Read {
    pub table: TableName,
    /// For a dated name: the name with `#` for each digit of the date.
    pub shape: Option<Name>,
    /// Where the script names the table. A read that the settings declare has no span.
    pub span: Option<Span>,
    pub statement: usize,
    pub filter: Filter,
    /// The view that the script names, when it reads the table through one.
    pub via: Option<TableName>,
    pub replaced: Replaced,
    pub purpose: Purpose,
}

/// Whether the script has replaced the whole table before it reads it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Replaced {
    No,
    Overwritten,
    Created,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Purpose {
    Query,
    /// The table is the target of a MERGE or the like, or is being moved.
    Change,
    /// The table is repaired, compacted or analysed.
    Maintenance,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Write {
    pub table: TableName,
    pub shape: Option<Name>,
    pub span: Option<Span>,
    pub statement: usize,
    pub kind: WriteKind,
    /// The partition columns whose values are known.
    pub values: Vec<(Name, Term)>,
    /// Every partition column that the statement or the table's DDL names.
    pub partitioned_by: Vec<Name>,
    /// The write brings rows from elsewhere, as opposed to registering or cleaning the table's own.
    pub fills: bool,
    /// Earlier in the script, rows of the table were deleted or replaced.
    pub after_clearing: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum WriteKind {
    Append,
    Overwrite,
    /// The write is a MERGE or an UPDATE, or publishes a snapshot.
    Amend,
    /// The write is a DELETE of some rows, which cleans up after those who fill the table.
    Delete,
    View,
    /// The write is an MSCK, or an ADD PARTITION in the table's own folder.
    Register,
    /// A partition is given a folder, which no MSCK would find.
    Locate,
    /// The whole table is dropped, or renamed away.
    Drop,
    /// The partitions with these values are emptied; with no partition at all, the table is.
    Clear,
    /// The partitions with these values are emptied, and so are those of all earlier days.
    Prune,
    /// The partitions are emptied if the cluster overwrites in static mode, as Spark does by default.
    MayClear,
}

impl WriteKind {
    pub fn removes(self) -> bool {
        matches!(self, Self::Drop | Self::Clear | Self::Prune | Self::MayClear)
    }
}

impl Read {
    /// A read of any part of a table, as a task's settings declare one.
    pub fn declared(table: TableName) -> Self {
        Self {
            table,
            shape: None,
            span: None,
            statement: 0,
            filter: Filter::Anything,
            via: None,
            replaced: Replaced::No,
            purpose: Purpose::Query,
        }
    }
}

impl Write {
    pub fn declared(table: TableName) -> Self {
        Self {
            table,
            shape: None,
            span: None,
            statement: 1,
            kind: WriteKind::Amend,
            values: Vec::new(),
            partitioned_by: Vec::new(),
            fills: true,
            after_clearing: false,
        }
    }

    /// Returns whether the write brings no rows: it removes some, or registers those that are there.
    pub fn is_maintenance(&self) -> bool {
        self.kind.removes() || matches!(self.kind, WriteKind::Register | WriteKind::Locate) && !self.fills
    }

    /// Returns whether this is an INSERT INTO that no earlier statement makes room for.
    pub fn is_unguarded_append(&self) -> bool {
        self.kind == WriteKind::Append && !self.after_clearing
    }

    /// Returns whether the write leaves the table with no rows at all.
    pub fn empties_table(&self) -> bool {
        self.kind == WriteKind::Drop
            || self.kind == WriteKind::Clear && self.values.is_empty() && self.partitioned_by.is_empty()
    }

    /// The filter that picks just the partition written.
    pub fn as_filter(&self) -> Filter {
        equal_to(&self.values, self.span.unwrap_or_default())
    }
}

impl Access {
    pub fn read_tables(&self) -> BTreeSet<TableName> {
        self.reads.iter().map(|read| read.table).collect()
    }

    pub fn is_scratch(&self, table: TableName) -> bool {
        self.scratch.iter().any(|(scratch, _)| *scratch == table)
    }

    /// Returns every table whose rows the script changes, if only by removing some.
    pub fn written_tables(&self) -> BTreeSet<TableName> {
        self.writes.iter().map(|write| write.table).collect()
    }

    /// Returns the writes that are the script's results: all but maintenance or, if that leaves none, those that
    /// register rows.
    pub fn results(&self) -> impl Iterator<Item = &Write> + Clone {
        let only_maintenance = self.writes.iter().all(Write::is_maintenance);
        self.writes.iter().filter(move |write| !write.is_maintenance() || only_maintenance && !write.kind.removes())
    }

    pub fn result_tables(&self) -> BTreeSet<TableName> {
        self.results().map(|write| write.table).collect()
    }
}

pub(super) fn equal_to(values: &[(Name, Term)], span: Span) -> Filter {
    Filter::all(values.iter().map(|(column, value)| {
        Filter::compare(Term::Column(StoredColumn::certain(*column)), Comparison::Equal, value.clone(), span)
    }))
}
