//! The part of a plan that yields rows.

use serde::{Deserialize, Serialize};

use super::{ColumnName, Expr, TableRef};
use crate::model::{Name, Span};

/// A relation: something that yields rows.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub enum Rel {
    Scan(TableRef),
    /// An index into `Plan::named`.
    Named(usize),
    /// Rows that come from no table: a path, a connector, or a recursive CTE's own earlier rows.
    #[default]
    Outside,
    Values(Vec<Vec<Expr>>),
    /// A table function, or the function of a lateral view.
    Generator(Box<Expr>),
    Alias(Box<Alias>),
    /// Joined from left to right; the first input's kind is `Inner`.
    Join(Vec<JoinInput>),
    Select(Box<Select>),
    /// Branches combined from left to right; the first one's operator is `UnionAll`.
    Union(Vec<(SetOperator, Rel)>),
    Pivot(Box<Pivot>),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Alias {
    pub input: Rel,
    pub name: Option<Name>,
    pub columns: Vec<Name>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct JoinInput {
    pub kind: JoinKind,
    pub rel: Rel,
    pub span: Span,
    pub condition: JoinCondition,
    /// It may use the columns of the inputs before it.
    pub lateral: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum JoinKind {
    Inner,
    Left,
    Right,
    Full,
    Semi,
    Anti,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum JoinCondition {
    None,
    On(Expr),
    Using(Vec<ColumnName>),
    Natural,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum SetOperator {
    UnionAll,
    Union,
    Intersect,
    Except,
}

/// Filter, aggregate, project, sort and limit, in the order that SQL applies them.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Select {
    pub from: Option<Rel>,
    pub filter: Option<Expr>,
    pub group_by: Vec<Expr>,
    /// ROLLUP, CUBE or GROUPING SETS: some rows sum over a key.
    pub subtotals: bool,
    /// HAVING and QUALIFY.
    pub having: Vec<Expr>,
    /// The keys of the WINDOW clause.
    pub windows: Vec<Expr>,
    pub items: Vec<Item>,
    pub distinct: bool,
    pub order_by: Vec<Expr>,
    /// LIMIT, OFFSET or TABLESAMPLE.
    pub limited: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Item {
    pub expr: Expr,
    /// Several for a generator or a script: `explode(m) AS (k, v)`.
    pub aliases: Box<[Name]>,
    pub span: Span,
}

impl Item {
    /// The name of an item that yields one column, where it has one.
    pub fn name(&self) -> Option<Name> {
        match (&*self.aliases, &self.expr) {
            ([alias], _) => Some(*alias),
            ([], expr) => expr.own_name(),
            _ => None,
        }
    }

    /// How many columns it yields, unless that takes a schema or types to tell.
    pub fn width(&self) -> Option<usize> {
        match &self.expr {
            _ if !self.aliases.is_empty() => Some(self.aliases.len()),
            Expr::Star(_) => None,
            expr if expr.is_generator() => None,
            _ => Some(1),
        }
    }
}

/// PIVOT or UNPIVOT: columns that it does not use pass through, and the others give way to new ones.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Pivot {
    pub input: Rel,
    /// For PIVOT, the columns after FOR; for UNPIVOT, those in the IN list.
    pub keys: Vec<Expr>,
    pub outputs: Vec<(Name, Expr)>,
    pub unpivot: bool,
}

impl Select {
    /// `SELECT * FROM from`.
    pub fn all(from: Rel, span: Span) -> Self {
        let star = Item { expr: Expr::Star(Box::default()), aliases: Box::default(), span };
        Self { from: Some(from), items: vec![star], ..Self::default() }
    }

    pub fn expressions(&self) -> impl Iterator<Item = &Expr> {
        let items = self.items.iter().map(|item| &item.expr);
        items.chain(&self.filter).chain(&self.group_by).chain(&self.having).chain(&self.windows).chain(&self.order_by)
    }
}

impl Rel {
    pub fn aliased(self, name: Option<Name>, columns: Vec<Name>) -> Self {
        Self::Alias(Box::new(Alias { input: self, name, columns }))
    }
}
