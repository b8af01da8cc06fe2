//! The part of a plan that computes values.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Rel;
use crate::model::{DateVariable, Name, Span, Type};

#[derive(Clone, Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum ExprKind {
    /// Qualifiers, the column and struct fields, which only a schema can tell apart.
    Column(Box<[Name]>),
    Literal(Literal),
    Apply(Operation, Box<[Expr]>),
    Over(Box<(Expr, Window)>),
    Lambda(Box<(Vec<Name>, Expr)>),
    Subquery(Box<Rel>),
    Star(Box<Star>),
}

#[derive(Clone, Debug, PartialEq, Hash)]
pub enum Literal {
    Null,
    Boolean(bool),
    Integer(i64),
    Text(Name),
    /// Text with a date variable in it.
    Dated(Arc<[TextPart]>),
    /// Any other constant, as it was written: another kind of number, or text with an escape, a placeholder or a
    /// variable that only the engine knows.
    Other(Name, Type),
}

#[derive(Clone, Debug, PartialEq, Hash)]
pub enum TextPart {
    Text(Name),
    Date(DateVariable),
}

/// What is done with a list of operands. A chain such as `a OR b OR c` is one operation, so that no tree gets deep.
#[derive(Clone, Debug, PartialEq, Hash)]
pub enum Operation {
    And,
    Or,
    /// NOT, which also stands around what `IS NOT`, `NOT IN` and their like negate.
    Not,
    Compare(Comparison),
    /// A value and a subquery: `> ANY`, `> ALL`, and `IN` as `= ANY`.
    Quantified(Comparison, Quantifier),
    NullSafeEqual,
    Between,
    In,
    Exists,
    /// `IS TRUE`, `IS FALSE`, and with `None`, `IS NULL`.
    Is(Option<bool>),
    Like(Pattern, Option<Quantifier>),
    /// The operators between the operands, which apply from left to right.
    Arithmetic(Arc<[Arithmetic]>),
    Negate,
    BitNot,
    Cast {
        to: Type,
        is_try: bool,
    },
    /// The operand if there is one, pairs of WHEN and THEN, and the ELSE if there is one.
    Case {
        has_operand: bool,
        has_else: bool,
    },
    Index,
    Field(Name),
    /// `value:path` of a VARIANT, `COLLATE` or `CAST … FORMAT`, with the words as written.
    Modified(Name),
    /// One unit for each operand.
    Interval(Arc<[Name]>),
    /// `(a, b AS y)` or `struct(a, b AS y)`, with the aliases.
    Row(Arc<[Option<Name>]>),
    Call {
        name: Name,
        is_distinct: bool,
    },
    /// `TRANSFORM (…) USING 'command'`.
    Script(Name),
    /// `name => value`, or a PIVOT's aggregate with the value that it is for.
    Named(Name),
    /// These three stand around a call, which is their first operand.
    Filtered,
    WithinGroup,
    IgnoreNulls,
    /// This stands around a sort key that has a direction.
    Sorted {
        descending: bool,
        nulls_first: Option<bool>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Comparison {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Quantifier {
    Any,
    All,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Pattern {
    Like,
    LikeInAnyCase,
    Regex,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Arithmetic {
    Add,
    Subtract,
    Concat,
    Multiply,
    Divide,
    Remainder,
    IntegerDivide,
    ShiftLeft,
    ShiftRight,
    ShiftRightUnsigned,
    BitAnd,
    BitXor,
    BitOr,
}

#[derive(Clone, Debug, Default)]
pub struct Window {
    /// The window of the WINDOW clause that it builds on.
    pub base: Option<Name>,
    pub partition_by: Vec<Expr>,
    pub order_by: Vec<Expr>,
    /// ROWS or RANGE with its bounds, as written.
    pub frame: Option<Name>,
}

#[derive(Clone, Debug, Default)]
pub struct Star {
    /// An input's name, or the path of a struct.
    pub qualifier: Vec<Name>,
    pub except: Vec<Vec<Name>>,
    /// The assignments of a pipe's SET.
    pub replace: Vec<(Name, Expr)>,
    /// A regular expression in backticks, which picks some of the columns.
    pub pattern: Option<Name>,
}

impl Operation {
    pub fn call(name: &str) -> Self {
        Self::Call { name: Name::from(name), is_distinct: false }
    }

    /// The function's name, for a call.
    pub fn function(&self) -> Option<&'static str> {
        if let Self::Call { name, .. } = self { Some(name.as_str()) } else { None }
    }
}

impl Expr {
    pub fn as_path(&self) -> Option<&[Name]> {
        if let ExprKind::Column(path) = &self.kind { Some(path) } else { None }
    }

    pub fn apply(operation: Operation, operands: impl Into<Box<[Expr]>>, span: Span) -> Self {
        Self { kind: ExprKind::Apply(operation, operands.into()), span }
    }

    pub fn literal(literal: Literal, span: Span) -> Self {
        Self { kind: ExprKind::Literal(literal), span }
    }

    pub fn text(text: &str, span: Span) -> Self {
        Self::literal(Literal::Text(Name::from(text)), span)
    }

    /// The name that it has with no alias. A column keeps its name through casts.
    pub fn natural_name(&self) -> Option<Name> {
        match &self.kind {
            ExprKind::Column(path) => path.last().copied(),
            ExprKind::Apply(Operation::Field(name), _) => Some(*name),
            ExprKind::Apply(Operation::Cast { .. }, operands) => operands[0].natural_name(),
            _ => None,
        }
    }

    /// The name of the first column in it.
    pub fn first_column(&self) -> Option<Name> {
        match &self.kind {
            ExprKind::Column(path) => path.last().copied(),
            ExprKind::Apply(_, operands) => operands.iter().find_map(Self::first_column),
            _ => None,
        }
    }

    /// Returns whether `test` holds for this expression or one below it. Subqueries are not entered.
    pub fn any(&self, test: &impl Fn(&Expr) -> bool) -> bool {
        test(self)
            || match &self.kind {
                ExprKind::Apply(_, operands) => operands.iter().any(|operand| operand.any(test)),
                ExprKind::Over(over) => {
                    [&over.0].into_iter().chain(&over.1.partition_by).chain(&over.1.order_by).any(|part| part.any(test))
                }
                ExprKind::Lambda(lambda) => lambda.1.any(test),
                _ => false,
            }
    }
}
