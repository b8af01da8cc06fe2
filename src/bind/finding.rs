//! Mistakes that binding shows. The rules only pick them out by kind.

use serde::{Deserialize, Serialize};

use crate::model::{Name, Span, TableName};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct BindFinding {
    pub kind: BindFindingKind,
    pub span: Span,
    pub message: String,
    pub help: String,
    pub labels: Vec<(Span, String)>,
    /// The tables whose definitions the finding depends on, each with its place if the script itself defines it.
    pub tables: Vec<(TableName, Option<Span>)>,
    /// The table whose key the finding depends on.
    pub keyed_table: Option<TableName>,
    /// The finding a setting of the cluster may make the engine accept the statement.
    pub is_doubtful: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum BindFindingKind {
    AmbiguousColumn,
    DatePattern,
    FanOut,
    FunctionArguments,
    InsertArity,
    InsertOrder,
    LossyConversion,
    MisplacedAggregate,
    MissingColumn,
    /// A built-in function of a later version than the engine's.
    NewerFunction,
    NotInNull,
    OverwrittenInput,
    StrictPartitions,
    TypeMismatch,
    UndoneOuterJoin,
    UngroupedColumn,
    UnionArity,
    UnknownFunction(Name),
}

impl BindFinding {
    pub fn new(kind: BindFindingKind, span: Span, message: impl Into<String>, help: impl Into<String>) -> Self {
        Self {
            kind,
            span,
            message: message.into(),
            help: help.into(),
            labels: Vec::new(),
            tables: Vec::new(),
            keyed_table: None,
            is_doubtful: false,
        }
    }
}
