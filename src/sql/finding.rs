//! What keeps a statement from being read, or from running as it was read.

use serde::{Deserialize, Serialize};

use crate::model::Span;

#[derive(Clone, Debug, Hash, Serialize, Deserialize)]
pub struct ParseFinding {
    pub kind: ParseFindingKind,
    pub span: Span,
    pub message: String,
    pub help: String,
    /// The finding stands in a view's definition, or in a statement that one may depend on.
    pub bears_on_view: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum ParseFindingKind {
    Syntax,
    /// The statement is understood, but only the other engine or a later version runs it.
    OtherDialect,
    /// The statement is understood, but the engine's client would cut it into other statements.
    Misread,
    /// A program makes a statement, or a table's name, from a value that only its run can tell.
    UnknownSql,
    UndefinedInCode,
    UndefinedInString,
    /// Text that may be a placeholder, or may be meant as it stands.
    PossiblePlaceholder,
    /// A date variable outside quotes, which the engine takes for a subtraction or a division.
    UnquotedDate,
}

impl ParseFinding {
    pub fn new(kind: ParseFindingKind, span: Span, message: impl Into<String>, help: impl Into<String>) -> Self {
        Self { kind, span, message: message.into(), help: help.into(), bears_on_view: true }
    }

    pub fn unknown_sql(span: Span, message: impl Into<String>) -> Self {
        let help = "name the tables with `reads` and `writes`, under `tasks` in sqldag.yml or in a `# sqldag:` header";
        Self::new(ParseFindingKind::UnknownSql, span, message, help)
    }

    pub fn carriage_return(span: Span) -> Self {
        let message = "this line ends in a carriage return, which would reach the engine as part of the value";
        Self::new(ParseFindingKind::Misread, span, message, "save the file with plain line ends")
    }

    pub fn syntax(span: Span, message: impl Into<String>, help: impl Into<String>) -> Self {
        Self::new(ParseFindingKind::Syntax, span, message, help)
    }
}

impl ParseFindingKind {
    /// Returns whether the plan may lack a table because of this finding.
    pub fn hides_tables(self) -> bool {
        matches!(self, Self::Syntax | Self::UndefinedInCode | Self::UnknownSql)
    }

    /// Returns whether what would run may differ from what was checked, in its tables or its statements.
    pub fn blocks_dags(self) -> bool {
        self.hides_tables() || self == Self::Misread
    }
}
