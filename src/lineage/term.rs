//! The part of an expression that proofs understand: a function of columns, constants and the run day.

use serde::{Deserialize, Serialize};

use super::dates;
use crate::bind::bound::{ColumnId, Expr, ExprKind};
use crate::model::{DateVariable, Name, Type};
use crate::sql::plan::{Arithmetic, Literal, Operation, TextPart};

/// A term may have so many nodes, since substitution through CTEs can double it at each step.
const MAX_NODES: usize = 200;

/// An expression that a proof can work out. On its way down to a table, it is over the columns of a bound plan. At the
/// table, it is over that table's.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Term<C = StoredColumn> {
    Column(C),
    Text(Name),
    Integer(i64),
    Date(DateVariable),
    /// Anything that depends on when the script happens to run.
    WallClock,
    Call(Name, Vec<Term<C>>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct StoredColumn {
    pub name: Name,
    /// The name is certainly this table's. Otherwise it is so only if the table has such a column, which no schema
    /// says.
    pub certain: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BoundColumn {
    pub id: ColumnId,
    /// The name certainly means this column, and not one of another table with an unknown schema.
    pub certain: bool,
}

impl StoredColumn {
    pub fn certain(name: Name) -> Self {
        Self { name, certain: true }
    }

    /// The date in a table's name acts as a partition column, which goes by this name.
    pub fn table_name() -> Name {
        Name::from("<table name>")
    }
}

impl Term<BoundColumn> {
    pub fn of(expr: &Expr) -> Option<Self> {
        let reads_clock = |part: &Expr| part.operands().is_empty() && part.function().is_some_and(dates::reads_clock);
        if expr.any(&reads_clock) {
            Some(Self::WallClock)
        } else {
            Self::foldable(expr).filter(|term| term.size() <= MAX_NODES)
        }
    }

    pub(super) fn foldable(expr: &Expr) -> Option<Self> {
        if let Some(branches) = expr.branches() {
            return Self::of_branches(&branches);
        }
        let (operation, operands) = match &expr.kind {
            ExprKind::Column(column) => return Some(Self::Column(BoundColumn { id: *column, certain: true })),
            ExprKind::Literal(Literal::Text(text)) => return Some(Self::Text(*text)),
            ExprKind::Literal(Literal::Integer(number)) => return Some(Self::Integer(*number)),
            ExprKind::Literal(Literal::Dated(parts)) => return Some(Self::of_text(parts)),
            ExprKind::Apply(operation, operands) => (operation, operands),
            _ => return None,
        };
        let only = |allowed: &[Arithmetic]| matches!(operation, Operation::Arithmetic(all) if all.iter().all(|operator| allowed.contains(operator)));
        let function = match operation {
            Operation::Call { name, .. } if dates::folds(name) => name.as_str(),
            Operation::Cast { to: Type::Date, .. } => "date",
            Operation::Cast { to: Type::Timestamp, .. } => "timestamp",
            Operation::Cast { to: Type::String(None), .. } => "string",
            Operation::Cast { to: Type::Int | Type::BigInt, .. } => "bigint",
            Operation::Negate => "-",
            Operation::Interval(_) => "interval",
            _ if only(&[Arithmetic::Add, Arithmetic::Subtract]) => "+",
            _ if only(&[Arithmetic::Multiply]) => "*",
            _ if only(&[Arithmetic::Concat]) => "concat",
            _ => return None,
        };
        let mut arguments = Vec::with_capacity(operands.len());
        for (index, operand) in operands.iter().enumerate() {
            let term = Self::foldable(operand)?;
            match operation {
                Operation::Interval(units) => arguments.extend([term, Self::Text(units[index])]),
                Operation::Arithmetic(signs) if index > 0 && signs[index - 1] == Arithmetic::Subtract => {
                    arguments.push(Self::call("-", vec![term]));
                }
                _ => arguments.push(term),
            }
        }
        Some(Self::call(function, arguments))
    }
}

impl<C: Copy> Term<C> {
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

    pub fn follows_run_day(&self) -> bool {
        self.any(&|term| matches!(term, Self::Date(_)))
    }

    pub fn reads_clock(&self) -> bool {
        self.any(&|term| matches!(term, Self::WallClock))
    }

    /// Replaces every column; `None` where one has no replacement.
    pub fn substitute<D: Copy>(&self, column: &dyn Fn(C) -> Option<Term<D>>) -> Option<Term<D>> {
        Some(match self {
            Self::Column(key) => column(*key)?,
            Self::Text(text) => Term::Text(*text),
            Self::Integer(number) => Term::Integer(*number),
            Self::Date(date) => Term::Date(*date),
            Self::WallClock => Term::WallClock,
            Self::Call(name, arguments) => {
                let arguments = arguments.iter().map(|argument| argument.substitute(column)).collect::<Option<_>>()?;
                Some(Term::Call(*name, arguments)).filter(|term| term.size() <= MAX_NODES)?
            }
        })
    }

    /// The same term, if it has no column.
    pub fn without_columns(&self) -> Option<Term> {
        self.substitute(&|_| None)
    }
}

impl Term {
    pub fn mentions(&self, name: Name) -> bool {
        self.any(&|term| matches!(term, Self::Column(column) if column.name == name))
    }

    /// The text of a term that is the same on every day.
    pub fn constant(&self) -> Option<String> {
        if self.follows_run_day() {
            return None;
        }
        dates::evaluate(self, jiff::civil::DateTime::ZERO).and_then(|value| value.text())
    }

    /// Returns the term's text in a run whose day, month and hour each have one digit, and whether it is a number.
    pub fn sample(&self) -> Option<(String, bool)> {
        let value = dates::evaluate(self, jiff::civil::date(2001, 3, 5).at(5, 0, 0, 0))?;
        Some((value.text()?, matches!(value, dates::Value::Integer(_))))
    }

    /// The least and the greatest value over a day, of a number that follows the hour.
    pub fn range_over_hours(&self) -> Option<(i64, i64)> {
        let value = |hour: i8| match dates::evaluate(self, jiff::civil::date(2001, 1, 15).at(hour, 0, 0, 0))? {
            dates::Value::Integer(number) | dates::Value::Double(number) => Some(number),
            other => other.text()?.parse().ok(),
        };
        let values = (0..24).map(value).collect::<Option<Vec<i64>>>()?;
        Some((*values.iter().min()?, *values.iter().max()?))
            .filter(|(least, greatest)| greatest - least == 23 && least.abs() < 100)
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
