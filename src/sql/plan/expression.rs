//! The part of a plan that yields values.

use serde::{Deserialize, Serialize};

use super::{Rel, TextPart};
use crate::model::{Name, Span};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Expr {
    Column(ColumnRef),
    Text(Box<str>),
    Integer(i64),
    /// Text with a date variable in it.
    Dated(Box<[TextPart]>),
    /// Any other constant, or one whose value only the engine knows.
    Constant,
    /// A function or an operator. Chains such as AND, OR and `+` are one flat call.
    Call(Name, Box<[Expr]>),
    /// A comparison, BETWEEN or IN, with its place for the rules about partition filters.
    Test(Box<Test>),
    Window(Box<Window>),
    Lambda(Box<(Vec<Name>, Expr)>),
    Subquery(Box<Rel>),
    Star(Box<Star>),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ColumnRef {
    /// Qualifiers, the column and struct fields, which only a schema can tell apart.
    pub path: Box<[Name]>,
    pub span: Span,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Test {
    pub operator: Operator,
    pub operands: Vec<Expr>,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Operator {
    Compare(Comparison),
    NullSafeEqual,
    Between,
    In,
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

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Window {
    pub function: Expr,
    pub partition_by: Vec<Expr>,
    pub order_by: Vec<Expr>,
    /// It builds on a window of the WINDOW clause.
    pub named: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Star {
    pub qualifier: Vec<Name>,
    pub except: Vec<Name>,
    /// Spark starts `t.*` with the columns of a USING join.
    pub keys_first: bool,
    /// A regular expression in backticks, which picks some of the columns.
    pub pattern: bool,
}

impl Expr {
    /// The call that stands for `TRANSFORM … USING 'script'`.
    pub const SCRIPT: &str = "transform using";

    pub fn call(name: &str, arguments: impl Into<Box<[Expr]>>) -> Self {
        Self::Call(Name::from(name), arguments.into())
    }

    /// A column keeps its name through casts.
    pub(super) fn own_name(&self) -> Option<Name> {
        match self {
            Self::Column(column) => column.path.last().copied(),
            Self::Call(name, arguments) if name.starts_with("cast ") => arguments.first()?.own_name(),
            _ => None,
        }
    }

    /// What a generator with no aliases calls its columns, unless that takes a column's type to tell.
    pub fn generated_names(&self) -> Option<&'static [&'static str]> {
        let Self::Call(name, arguments) = self else { return None };
        let makes_array = |function: &str| matches!(function, "array" | "split" | "sequence");
        let of_array = matches!(arguments.first()?, Self::Call(inner, _) if makes_array(inner));
        match name.trim_end_matches("_outer") {
            "range" => Some(&["id"]),
            "explode" if of_array => Some(&["col"]),
            "posexplode" if of_array => Some(&["pos", "col"]),
            _ => None,
        }
    }

    /// Whether it may yield any number of rows and columns for one input row.
    pub fn is_generator(&self) -> bool {
        matches!(self, Self::Call(name, _) if matches!(
            name.trim_end_matches("_outer"),
            "explode" | "posexplode" | "inline" | "stack" | "json_tuple" | "parse_url_tuple" | Self::SCRIPT
        ))
    }

    /// The expressions directly below this one. Subqueries are not entered.
    pub fn children(&self) -> impl Iterator<Item = &Expr> {
        let none: &[Expr] = &[];
        let (first, second, third) = match self {
            Self::Call(_, arguments) => (&**arguments, none, none),
            Self::Test(test) => (&*test.operands, none, none),
            Self::Window(window) => (std::slice::from_ref(&window.function), &*window.partition_by, &*window.order_by),
            Self::Lambda(lambda) => (std::slice::from_ref(&lambda.1), none, none),
            _ => (none, none, none),
        };
        first.iter().chain(second).chain(third)
    }

    /// Calls `visit` on this expression and all below it. Subqueries are not entered.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Expr)) {
        visit(self);
        self.children().for_each(|child| child.walk(visit));
    }

    /// The parts of a chain of ANDs.
    pub fn conjuncts(&self) -> Vec<&Expr> {
        match self {
            Self::Call(name, parts) if name == "and" => parts.iter().flat_map(Self::conjuncts).collect(),
            other => vec![other],
        }
    }
}
