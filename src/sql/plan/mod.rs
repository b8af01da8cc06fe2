//! A script as the later stages see it. Tables and CTEs are told apart here; columns are not yet resolved.
//!
//! A plan is serialised as its outline, without the bodies of its queries: those are quicker to read again from the
//! script, the few times that they are needed, than to load every time.

mod expression;
mod relation;

use serde::{Deserialize, Serialize};

use crate::model::{DateVariable, Name, Span, TableName};
pub use expression::*;
pub use relation::*;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Plan {
    pub statements: Vec<Statement>,
    /// CTEs and temporary views. Each refers only to those before it.
    pub named: Vec<NamedQuery>,
    pub problems: Vec<Problem>,
    /// The variables that the script takes from outside.
    pub variables: Vec<Name>,
    /// Stays the same when only comments, layout or the case of words change.
    pub fingerprint: u64,
    /// Every table that it names.
    pub tables: Vec<TableName>,
    /// It is not a mere outline.
    #[serde(skip)]
    pub has_queries: bool,
}

impl Plan {
    pub fn unreadable(problem: Problem) -> Self {
        Self { problems: vec![problem], has_queries: true, ..Self::default() }
    }

    /// The first problem that leaves the script's tables in doubt.
    pub fn error(&self) -> Option<&Problem> {
        self.problems.iter().find(|problem| problem.kind.hides_tables())
    }

    pub fn actions(&self) -> impl Iterator<Item = &Action> + Clone {
        self.statements.iter().flat_map(|statement| &statement.actions)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Problem {
    pub kind: ProblemKind,
    pub span: Span,
    pub message: String,
    pub help: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ProblemKind {
    Syntax,
    /// Understood, but only the other engine runs it.
    OtherDialect,
    UndefinedInCode,
    UndefinedInString,
}

impl Problem {
    pub fn new(kind: ProblemKind, span: Span, message: impl Into<String>, help: impl Into<String>) -> Self {
        Self { kind, span, message: message.into(), help: help.into() }
    }

    pub fn syntax(span: Span, message: impl Into<String>, help: impl Into<String>) -> Self {
        Self::new(ProblemKind::Syntax, span, message, help)
    }
}

/// All of a statement's reads come before any of its writes.
#[derive(Debug, Serialize, Deserialize)]
pub struct Statement {
    /// As that of the whole plan.
    pub fingerprint: u64,
    pub actions: Vec<Action>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct NamedQuery {
    pub name: Name,
    pub span: Span,
    #[serde(skip)]
    pub body: Rel,
    /// The index of the statement that defines it.
    pub statement: usize,
    /// Defined inside a subquery, so it may use columns of the query around it.
    pub nested: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Action {
    /// Rows that are shown or cached, and stored nowhere.
    Query(#[serde(skip)] Rel),
    /// `INSERT OVERWRITE DIRECTORY`, or a write to a path.
    Export(#[serde(skip)] Rel),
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
        from: TableRef,
        from_partition: Vec<PartitionValue>,
        to: TableRef,
        partition: Vec<PartitionValue>,
    },
    /// ADD PARTITION, SET LOCATION or MSCK.
    Register {
        target: TableRef,
        partition: Vec<PartitionValue>,
    },
    AlterColumns {
        target: TableRef,
        change: ColumnChange,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TableRef {
    pub name: TableName,
    pub span: Span,
    /// The name as a function of the run day, where a date variable is part of it.
    pub dated: Option<Box<[TextPart]>>,
    /// A table that ends with the script's session.
    pub temporary: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum TextPart {
    Text(Name),
    Date(DateVariable),
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Insert {
    pub target: TableRef,
    pub overwrite: bool,
    pub partition: Vec<PartitionValue>,
    pub columns: Vec<ColumnName>,
    pub by_name: bool,
    /// `REPLACE WHERE`: only the rows that match are replaced.
    pub replace_where: Option<Expr>,
    #[serde(skip)]
    pub query: Rel,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PartitionValue {
    pub column: ColumnName,
    /// `None` for a dynamic partition.
    pub value: Option<Expr>,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct ColumnName {
    pub name: Name,
    pub span: Span,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Change {
    pub target: TableRef,
    pub alias: Option<Name>,
    /// What MERGE takes its rows from.
    pub source: Option<Rel>,
    /// MERGE's ON, or the WHERE of the others.
    pub condition: Option<Expr>,
    pub clauses: Vec<ChangeClause>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct ChangeClause {
    pub condition: Option<Expr>,
    pub inserts: bool,
    pub effect: Effect,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Effect {
    Delete,
    /// `SET *` or `INSERT *`.
    CopyAll,
    Set(Vec<(ColumnName, Expr)>),
    /// `INSERT VALUES` with no column list.
    Positional(Vec<Expr>),
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Create {
    pub target: TableRef,
    pub kind: CreateKind,
    pub replace: bool,
    pub if_not_exists: bool,
    /// It stands over data that exists without it: EXTERNAL, LOCATION, or a connector's options.
    pub external: bool,
    pub columns: Vec<ColumnName>,
    pub partitioned_by: Vec<ColumnName>,
    /// Iceberg, Delta and Paimon leave partition columns where they are declared; the others move them last.
    pub keeps_column_order: bool,
    pub like: Option<TableRef>,
    #[serde(serialize_with = "outline")]
    pub query: Option<Rel>,
}

fn outline<S: serde::Serializer>(query: &Option<Rel>, serializer: S) -> Result<S::Ok, S::Error> {
    query.as_ref().map(|_| Rel::default()).serialize(serializer)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum CreateKind {
    Table,
    View,
    /// `ALTER VIEW … AS`.
    AlteredView,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum ColumnChange {
    Add(Vec<ColumnName>),
    /// A column is renamed, dropped, moved or replaced.
    Reshape,
}

impl Change {
    pub fn expressions(&self) -> impl Iterator<Item = &Expr> {
        let clauses = self.clauses.iter().flat_map(|clause| {
            let values: Vec<&Expr> = match &clause.effect {
                Effect::Delete | Effect::CopyAll => Vec::new(),
                Effect::Set(assignments) => assignments.iter().map(|(_, value)| value).collect(),
                Effect::Positional(values) => values.iter().collect(),
            };
            clause.condition.iter().chain(values)
        });
        self.condition.iter().chain(clauses)
    }

    pub fn only_deletes(&self) -> bool {
        self.source.is_none() && self.clauses.iter().all(|clause| matches!(clause.effect, Effect::Delete))
    }
}

impl Action {
    /// The table that it acts on.
    pub fn target(&self) -> Option<&TableRef> {
        match self {
            Self::Query(_) | Self::Export(_) => None,
            Self::Insert(insert) => Some(&insert.target),
            Self::Change(change) => Some(&change.target),
            Self::Create(create) => Some(&create.target),
            Self::Load { target, .. }
            | Self::Drop(target)
            | Self::Clear { target, .. }
            | Self::Move { to: target, .. }
            | Self::Register { target, .. }
            | Self::AlterColumns { target, .. } => Some(target),
        }
    }
}
