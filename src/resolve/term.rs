//! The part of an expression that proofs understand: a function of columns, constants and the run day.

use serde::{Deserialize, Serialize};

use super::dates;
use crate::model::{DateVariable, Name, TableName, join};
use crate::sql::plan::{Expr, TextPart};

/// Substitution through CTEs can double a term at each step.
const MAX_NODES: usize = 200;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Term {
    Column(ColumnKey),
    Text(Name),
    Integer(i64),
    Date(DateVariable),
    /// Anything that depends on when the script happens to run.
    WallClock,
    Call(Name, Vec<Term>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum ColumnKey {
    /// `shared`: it has no qualifier, and could as well belong to another table of the join.
    Named { qualifier: Option<Name>, name: Name, shared: bool },
    /// By position, where 0 is the last column.
    FromEnd(usize),
}

impl ColumnKey {
    pub fn bare(name: Name) -> Self {
        Self::Named { qualifier: None, name, shared: false }
    }

    /// The date in a table's name acts as a partition column, which goes by this name.
    pub fn table_name() -> Name {
        Name::from("<table name>")
    }

    /// The key as seen inside an input that goes by `alias`, unless it is another input's.
    pub fn inside(self, alias: Option<&str>, table: Option<TableName>) -> Option<Self> {
        match self {
            Self::Named { qualifier: Some(qualifier), name, shared } => {
                let named = alias == Some(qualifier.as_str()) || table.is_some_and(|table| *table == *qualifier);
                named.then_some(Self::Named { qualifier: None, name, shared })
            }
            other => Some(other),
        }
    }
}

impl Term {
    pub fn of(expr: &Expr) -> Option<Self> {
        let mut uses_clock = false;
        expr.walk(&mut |part| {
            uses_clock |=
                matches!(part, Expr::Call(name, arguments) if arguments.is_empty() && dates::reads_clock(name))
        });
        if uses_clock { Some(Self::WallClock) } else { Self::foldable(expr).filter(|term| term.size() <= MAX_NODES) }
    }

    fn foldable(expr: &Expr) -> Option<Self> {
        Some(match expr {
            Expr::Column(column) => {
                let (name, qualifier) = column.path.split_last()?;
                let qualifier = match qualifier {
                    [] => None,
                    [alias] => Some(*alias),
                    parts => Some(Name::from(&join(parts, "."))),
                };
                Self::Column(ColumnKey::Named { qualifier, name: *name, shared: false })
            }
            Expr::Text(text) => Self::Text(Name::from(text)),
            Expr::Integer(number) => Self::Integer(*number),
            Expr::Dated(parts) => Self::of_text(parts),
            Expr::Call(name, arguments) if dates::folds(name) => {
                Self::Call(*name, arguments.iter().map(Self::foldable).collect::<Option<_>>()?)
            }
            _ => return None,
        })
    }

    pub fn of_text(parts: &[TextPart]) -> Self {
        let part = |part: &TextPart| match part {
            TextPart::Text(text) => Self::Text(*text),
            TextPart::Date(date) => Self::Date(*date),
        };
        match parts {
            [only] => part(only),
            _ => Self::call("concat", parts.iter().map(part).collect()),
        }
    }

    pub fn call(name: &str, arguments: Vec<Self>) -> Self {
        Self::Call(Name::from(name), arguments)
    }

    fn size(&self) -> usize {
        if let Self::Call(_, arguments) = self { 1 + arguments.iter().map(Self::size).sum::<usize>() } else { 1 }
    }

    pub fn any(&self, test: &impl Fn(&Self) -> bool) -> bool {
        test(self) || matches!(self, Self::Call(_, arguments) if arguments.iter().any(|argument| argument.any(test)))
    }

    pub fn has_column(&self) -> bool {
        self.any(&|term| matches!(term, Self::Column(_)))
    }

    pub fn mentions(&self, column: Name) -> bool {
        self.any(&|term| matches!(term, Self::Column(ColumnKey::Named { name, .. }) if *name == column))
    }

    pub fn follows_run_day(&self) -> bool {
        self.any(&|term| matches!(term, Self::Date(_)))
    }

    pub fn reads_clock(&self) -> bool {
        self.any(&|term| *term == Self::WallClock)
    }

    /// Replaces every column; `None` where one has no replacement.
    pub fn substitute(&self, column: &impl Fn(ColumnKey) -> Option<Self>) -> Option<Self> {
        match self {
            Self::Column(key) => column(*key),
            Self::Call(name, arguments) => {
                let arguments = arguments.iter().map(|argument| argument.substitute(column)).collect::<Option<_>>()?;
                Some(Self::Call(*name, arguments)).filter(|term| term.size() <= MAX_NODES)
            }
            constant => Some(constant.clone()),
        }
    }

    /// The text of a term that is the same on every day.
    pub fn constant(&self) -> Option<String> {
        if self.follows_run_day() {
            return None;
        }
        dates::evaluate(self, jiff::civil::Date::ZERO).and_then(|value| value.text())
    }

    /// The year of a constant that is written like a day or a month: `2024-03-15`, `20240315`, `2024-03`.
    pub fn fixed_year(&self) -> Option<i16> {
        let text = self.constant()?;
        let digits = text.get(..text.len().min(10))?.replace(['-', '/', '_', '.'], "");
        let month: u8 = digits.get(4..6)?.parse().ok()?;
        let is_date = matches!(digits.len(), 6 | 8 | 10)
            && digits.bytes().all(|byte| byte.is_ascii_digit())
            && (1..=12).contains(&month);
        digits[..4].parse().ok().filter(|_| is_date)
    }
}
