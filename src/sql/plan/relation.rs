//! The part of a plan that produces rows.

use std::sync::Arc;

use super::{ColumnName, Expr, ExprKind, TextPart, Window};
use crate::model::{Name, Span, TableName};

/// A relation, which is anything that produces rows.
#[derive(Clone, Debug)]
pub enum Rel {
    /// A name, which may turn out to be a CTE, a view or a table.
    Named(Box<Named>),
    /// Rows from a path or a connector.
    Files,
    Values(Vec<Vec<Expr>>),
    /// A table function, or the function of a lateral view.
    Generator(Box<Generator>),
    Alias(Box<Alias>),
    /// Inputs that are joined from left to right. The first input's kind is `Inner`.
    Join(Vec<JoinInput>),
    Select(Box<Select>),
    /// Branches that are combined from left to right. The first branch's operator is `UnionAll`.
    SetOperation(Vec<Branch>),
    Pivot(Box<Pivot>),
    With(Box<(Vec<Cte>, Rel)>),
}

/// A name where a table may stand.
#[derive(Clone, Debug)]
pub struct TableRef {
    /// What it is called if it is a table, in the catalog and the database that are current at this statement.
    pub name: TableName,
    /// The name as written, in lower case.
    pub raw: Name,
    pub span: Span,
    /// The name as a function of the run day, where a date variable is part of it.
    pub dated: Option<Arc<[TextPart]>>,
    /// A table or view that ends with the script's session.
    pub temporary: bool,
    /// The last word of the name, where that names a lakehouse table's branch or metadata.
    pub suffix: Option<Box<Suffix>>,
}

#[derive(Clone, Debug)]
pub struct Suffix {
    pub table: TableRef,
    pub is_metadata: bool,
    /// The suffix names a branch, a tag or a snapshot.
    pub is_version: bool,
    /// The last word is certainly a suffix. Otherwise the whole could as well be a table in another catalog.
    pub is_certain: bool,
}

#[derive(Clone, Debug)]
pub struct Named {
    pub table: TableRef,
    /// The version or time to read, or the arguments of a change feed.
    pub arguments: Vec<Expr>,
    /// The table's changes are read, not its rows.
    pub is_change_feed: bool,
}

#[derive(Clone, Debug)]
pub struct Generator {
    pub function: Expr,
    /// The strings among its arguments that look like names of tables.
    pub tables: Vec<TableRef>,
}

#[derive(Clone, Debug)]
pub struct Cte {
    pub name: Name,
    pub span: Span,
    pub columns: Vec<Name>,
    pub body: Rel,
    /// The CTE stands after `WITH RECURSIVE`.
    pub may_recurse: bool,
}

#[derive(Clone, Debug)]
pub struct Alias {
    pub input: Rel,
    pub name: Option<Name>,
    pub columns: Vec<Name>,
}

#[derive(Clone, Debug)]
pub struct JoinInput {
    pub kind: JoinKind,
    pub rel: Rel,
    pub span: Span,
    pub condition: JoinCondition,
    /// The input may use the columns of the inputs before it.
    pub lateral: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum JoinKind {
    Inner,
    Left,
    Right,
    Full,
    Semi,
    Anti,
}

#[derive(Clone, Debug)]
pub enum JoinCondition {
    None,
    On(Expr),
    Using(Vec<ColumnName>),
    Natural,
}

#[derive(Clone, Debug)]
pub struct Branch {
    pub operator: SetOperator,
    pub rel: Rel,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SetOperator {
    UnionAll,
    Union,
    IntersectAll,
    Intersect,
    ExceptAll,
    Except,
}

/// Filter, aggregate, project, sort and limit, in the order that SQL applies them.
#[derive(Clone, Debug, Default)]
pub struct Select {
    pub from: Option<Rel>,
    pub filter: Option<Expr>,
    pub group_by: Vec<Expr>,
    pub group_by_all: bool,
    /// ROLLUP, CUBE or GROUPING SETS: some rows sum over a key.
    pub subtotals: bool,
    pub having: Option<Expr>,
    pub qualify: Option<Expr>,
    pub windows: Vec<(Name, Window)>,
    pub items: Vec<Item>,
    pub distinct: bool,
    pub order_by: Vec<Expr>,
    /// What LIMIT, OFFSET or TABLESAMPLE is given.
    pub limit: Vec<Expr>,
    /// The SELECT is a step of a pipe, after which the inputs still go by their names.
    pub keeps_qualifiers: bool,
}

#[derive(Clone, Debug)]
pub struct Item {
    pub expr: Expr,
    /// The item's aliases. A generator or a script may have several, as in `explode(m) AS (k, v)`.
    pub aliases: Box<[Name]>,
    pub span: Span,
}

/// PIVOT or UNPIVOT: columns that it does not use pass through, and the others give way to new ones.
#[derive(Clone, Debug)]
pub struct Pivot {
    pub input: Rel,
    /// For PIVOT, the columns after FOR; for UNPIVOT, those in the IN list.
    pub keys: Vec<Expr>,
    /// The new columns, each with the one aggregate, or the several columns, that fill it.
    pub outputs: Vec<(Name, Vec<Expr>)>,
    pub unpivot: bool,
}

impl SetOperator {
    pub fn keyword(self) -> &'static str {
        match self {
            Self::UnionAll | Self::Union => "UNION",
            Self::IntersectAll | Self::Intersect => "INTERSECT",
            Self::ExceptAll | Self::Except => "EXCEPT",
        }
    }

    /// Returns whether the rows of its right side can end up in the result.
    pub fn gives_rows(self) -> bool {
        !matches!(self, Self::Except | Self::ExceptAll)
    }
}

impl Item {
    pub fn unaliased(expr: Expr) -> Self {
        Self { span: expr.span, expr, aliases: Box::default() }
    }
}

impl Select {
    /// Makes `SELECT * FROM from`.
    pub fn all(from: Rel, span: Span) -> Self {
        let star = Item::unaliased(Expr { kind: ExprKind::Star(Box::default()), span });
        Self { from: Some(from), items: vec![star], ..Self::default() }
    }
}

impl Rel {
    pub fn named(table: TableRef) -> Self {
        Self::Named(Box::new(Named { table, arguments: Vec::new(), is_change_feed: false }))
    }

    pub fn aliased(self, name: Option<Name>, columns: Vec<Name>) -> Self {
        Self::Alias(Box::new(Alias { input: self, name, columns }))
    }
}

impl From<Select> for Rel {
    fn from(select: Select) -> Self {
        Self::Select(Box::new(select))
    }
}
