//! A script as it was parsed, with every operator, literal, type and path. No name in it is resolved yet.

mod alteration;
mod expression;
mod relation;
mod table;

use super::{FolderUse, ParseFinding};
use crate::model::{Name, Namespace, Span, TableName, Type};
pub use alteration::*;
pub use expression::*;
pub use relation::*;
pub use table::*;

#[derive(Debug, Default)]
pub struct Plan {
    pub statements: Vec<Statement>,
    pub parse_findings: Vec<ParseFinding>,
    /// The variables that the script takes from outside.
    pub variables: Vec<Name>,
    /// A hash that stays the same when only comments, layout or the case of words change.
    pub fingerprint: u64,
    /// Every name in it that may be a table's.
    pub tables: Vec<TableName>,
    /// Those of `tables` of which the script may name a branch or metadata.
    pub suffixed: Vec<TableName>,
    /// Each table that has no alias, from the start of its name to where one could stand.
    pub unaliased: Vec<Span>,
    pub folders: Vec<FolderUse>,
    pub dropped_databases: Vec<DroppedDatabase>,
}

/// `DROP DATABASE … CASCADE`, which drops tables that only the other scripts can name.
#[derive(Clone, Copy, Debug, serde::Serialize, serde::Deserialize)]
pub struct DroppedDatabase {
    /// A name that stands for any table in it, as in `tmp.*`.
    pub tables: TableName,
    pub statement: usize,
    pub span: Span,
}

/// All of a statement's reads come before any of its writes.
#[derive(Debug, Default)]
pub struct Statement {
    /// The span from the statement's first word to its last.
    pub span: Span,
    /// A hash like that of the whole plan.
    pub fingerprint: u64,
    pub ctes: Vec<Cte>,
    pub actions: Vec<Action>,
    pub session: SessionSettings,
    /// A program puts in text that only its run can tell, so the statement's columns may be others.
    pub has_unknown_code: bool,
    /// The statement's branch, numbered as in `Assembly::branches`.
    pub branch: u32,
}

/// The settings of the engine that change what a statement means, as far as the script has set them.
#[derive(Clone, Copy, Debug, Default, Hash)]
pub struct SessionSettings {
    /// The current namespace, for the names of functions. The names of tables are qualified already.
    pub namespace: Namespace,
    pub overwrite_mode: Option<OverwriteMode>,
    /// Writes may add columns to their tables.
    pub merges_schemas: bool,
    pub is_ansi: Option<bool>,
    /// An INSERT converts whatever CAST does.
    pub casts_on_insert: Option<bool>,
    /// A setting makes the analyser accept more, in a way that we do not follow.
    pub is_lenient: bool,
    /// Hive's strict mode for partitions is off.
    pub takes_only_dynamic_partitions: bool,
    /// Spark leaves Hive's tables in Parquet and ORC to Hive's writer.
    pub uses_hive_writer: bool,
}

#[derive(Debug)]
pub enum Action {
    /// Rows that are shown, and stored nowhere.
    Query(Rel),
    /// `INSERT OVERWRITE DIRECTORY`, or a write to a path.
    Export(Rel),
    Insert(Box<Insert>),
    Load {
        target: TableRef,
        partition: Vec<PartitionValue>,
        overwrite: bool,
    },
    /// MERGE, UPDATE or DELETE.
    Change(Box<Change>),
    Create(Box<Create>),
    Drop(TableRef),
    /// TRUNCATE, or DROP PARTITION.
    Clear {
        target: TableRef,
        partition: Vec<PartitionValue>,
    },
    /// RENAME TO; with a `partition`, EXCHANGE PARTITION or RENAME TO PARTITION.
    Move {
        from: Box<TableRef>,
        from_partition: Vec<PartitionValue>,
        to: TableRef,
        partition: Vec<PartitionValue>,
    },
    /// ADD PARTITION, SET LOCATION or MSCK.
    Register {
        target: TableRef,
        partition: Vec<PartitionValue>,
        has_location: bool,
    },
    /// Compaction, statistics and their like, which leave the rows as they are.
    Maintain(TableRef),
    /// Another snapshot or branch becomes the table's current one.
    Restore(TableRef),
    Alter {
        target: TableRef,
        alteration: Alteration,
    },
    /// A temporary view, or with `is_cached`, `CACHE TABLE … AS`.
    DefineView {
        view: Box<Cte>,
        is_cached: bool,
    },
    /// A temporary view gets another name, or with `None`, is dropped.
    RenameView {
        from: Name,
        to: Option<Name>,
    },
    /// `DECLARE` or `SET VAR`. Several variables take the columns of one subquery.
    Assign {
        variables: Vec<Name>,
        declared: Option<Type>,
        value: Expr,
    },
    Function(Box<Function>),
}

#[derive(Debug)]
pub struct Insert {
    pub target: TableRef,
    pub overwrite: bool,
    pub partition: Vec<PartitionValue>,
    pub columns: Vec<ColumnName>,
    pub by_name: bool,
    /// The insert stands for a call that stores a DataFrame.
    pub is_of_frame: bool,
    /// The statement says `WITH SCHEMA EVOLUTION`.
    pub evolves: bool,
    /// `REPLACE WHERE`: only the rows that match are replaced.
    pub replace_where: Option<Expr>,
    pub query: Rel,
}

#[derive(Clone, Debug)]
pub struct PartitionValue {
    pub column: ColumnName,
    /// The value, or `None` for a dynamic partition. Only DROP PARTITION compares by anything but `=`.
    pub value: Option<(Comparison, Expr)>,
}

#[derive(Clone, Copy, Debug)]
pub struct ColumnName {
    pub name: Name,
    pub span: Span,
}

#[derive(Debug)]
pub struct Change {
    pub target: TableRef,
    pub alias: Option<Name>,
    /// What MERGE takes its rows from.
    pub source: Option<Rel>,
    /// MERGE's ON, or the WHERE of the others.
    pub condition: Option<Expr>,
    pub clauses: Vec<ChangeClause>,
    /// The statement says `WITH SCHEMA EVOLUTION`.
    pub evolves: bool,
}

#[derive(Debug)]
pub struct ChangeClause {
    pub rows: MatchedRows,
    pub condition: Option<Expr>,
    pub effect: Effect,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MatchedRows {
    Both,
    /// Rows that only the source has, which are inserted.
    SourceOnly,
    TargetOnly,
}

#[derive(Debug)]
pub enum Effect {
    Delete,
    /// `SET *` or `INSERT *`.
    CopyAll,
    /// Each column's path, as an expression, with its value.
    Set(Vec<(Expr, Expr)>),
    /// `INSERT VALUES` with no column list.
    Positional(Vec<Expr>),
}

/// `CREATE FUNCTION`, or Hive's `CREATE MACRO`.
#[derive(Debug)]
pub struct Function {
    pub name: TableRef,
    pub parameters: Vec<ColumnDefinition>,
    /// What `RETURNS TABLE` calls its columns.
    pub columns: Vec<Name>,
    /// The body, or `None` for a function that is not written in SQL.
    pub body: Option<Rel>,
}

impl Plan {
    pub fn unreadable(finding: ParseFinding) -> Self {
        Self { parse_findings: vec![finding], ..Self::default() }
    }
}

impl Action {
    /// The table that it acts on.
    pub fn target(&self) -> Option<&TableRef> {
        match self {
            Self::Insert(insert) => Some(&insert.target),
            Self::Change(change) => Some(&change.target),
            Self::Create(create) => Some(&create.target),
            Self::Load { target, .. }
            | Self::Drop(target)
            | Self::Clear { target, .. }
            | Self::Move { to: target, .. }
            | Self::Register { target, .. }
            | Self::Maintain(target)
            | Self::Restore(target)
            | Self::Alter { target, .. } => Some(target),
            _ => None,
        }
    }
}
