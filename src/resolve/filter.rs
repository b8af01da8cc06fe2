//! What is known of the rows that a read needs. Leaving a condition out only widens a filter, so it is always safe.

use serde::{Deserialize, Serialize};

use super::{ColumnKey, Term};
use crate::model::Span;
use crate::sql::plan::{Comparison, Expr, Operator};

/// Conditions pile up along a chain of CTEs; beyond this many, the rest are let go.
const MAX_CONJUNCTS: usize = 64;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Filter {
    #[default]
    Anything,
    All(Vec<Filter>),
    Either(Vec<Filter>),
    Atom(Box<Atom>),
}

/// `subject` has columns and `bound` has none.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Atom {
    pub subject: Term,
    pub comparison: Comparison,
    pub bound: Term,
    pub span: Span,
}

impl Filter {
    pub fn of(condition: &Expr) -> Self {
        Self::holds(condition, true)
    }

    /// The rows for which `condition` is true, or false. A NULL is neither.
    fn holds(condition: &Expr, truth: bool) -> Self {
        let combine = |all: bool, parts: Vec<Self>| if all == truth { Self::all(parts) } else { Self::either(parts) };
        match condition {
            Expr::Call(name, parts) if name == "and" || name == "or" => {
                combine(name == "and", parts.iter().map(|part| Self::holds(part, truth)).collect())
            }
            Expr::Call(name, parts) if name == "not" && parts.len() == 1 => Self::holds(&parts[0], !truth),
            Expr::Test(test) => {
                let subject = Term::of(&test.operands[0]);
                let compare = |comparison: Comparison, other: &Expr| {
                    let comparison = if truth { comparison } else { negated(comparison) };
                    subject
                        .clone()
                        .zip(Term::of(other))
                        .map_or(Self::Anything, |(left, right)| Self::compare(left, comparison, right, test.span))
                };
                match (test.operator, &test.operands[1..]) {
                    (Operator::Compare(comparison), [right]) => compare(comparison, right),
                    (Operator::NullSafeEqual, [right]) if truth => compare(Comparison::Equal, right),
                    (Operator::Between, [low, high]) => combine(
                        true,
                        vec![compare(Comparison::GreaterOrEqual, low), compare(Comparison::LessOrEqual, high)],
                    ),
                    (Operator::In, items) => {
                        combine(false, items.iter().map(|item| compare(Comparison::Equal, item)).collect())
                    }
                    _ => Self::Anything,
                }
            }
            _ => Self::Anything,
        }
    }

    pub fn compare(left: Term, comparison: Comparison, right: Term, span: Span) -> Self {
        match (left.has_column(), right.has_column(), left) {
            (false, true, left) => Self::compare(right, mirrored(comparison), left, span),
            // `datediff(day, dt) <= n` is `dt >= date_sub(day, n)`.
            (true, false, Term::Call(name, days)) if name.replace('_', "") == "datediff" && days.len() == 2 => {
                let (column, comparison, shift, day) = match days[0].has_column() {
                    true => (&days[0], comparison, "date_add", &days[1]),
                    false => (&days[1], mirrored(comparison), "date_sub", &days[0]),
                };
                Self::compare(
                    Term::call("to_date", vec![column.clone()]),
                    comparison,
                    Term::call(shift, vec![day.clone(), right]),
                    span,
                )
            }
            (true, false, subject) => Self::Atom(Box::new(Atom { subject, comparison, bound: right, span })),
            _ => Self::Anything,
        }
    }

    pub fn all(parts: impl IntoIterator<Item = Self>) -> Self {
        let mut kept = Vec::new();
        for part in parts {
            match part {
                Self::Anything => {}
                Self::All(inner) => kept.extend(inner),
                other => kept.push(other),
            }
        }
        kept.truncate(MAX_CONJUNCTS);
        if kept.len() > 1 { Self::All(kept) } else { kept.pop().unwrap_or_default() }
    }

    fn either(mut parts: Vec<Self>) -> Self {
        match parts.len() {
            _ if parts.contains(&Self::Anything) => Self::Anything,
            0 | 1 => parts.pop().unwrap_or_default(),
            _ => Self::Either(parts),
        }
    }

    pub fn map(&self, atom: &impl Fn(&Atom) -> Self) -> Self {
        match self {
            Self::Anything => Self::Anything,
            Self::All(parts) => Self::all(parts.iter().map(|part| part.map(atom))),
            Self::Either(parts) => Self::either(parts.iter().map(|part| part.map(atom)).collect()),
            Self::Atom(own) => atom(own),
        }
    }

    pub fn retain(&self, keep: &impl Fn(&Atom) -> bool) -> Self {
        self.map(&|atom| if keep(atom) { Self::Atom(Box::new(atom.clone())) } else { Self::Anything })
    }

    /// The filter in terms of an input's columns. A condition on a column that has no replacement is let go.
    pub fn substitute(&self, column: &impl Fn(ColumnKey) -> Option<Term>) -> Self {
        self.map(&|atom| match atom.subject.substitute(column) {
            Some(subject) if subject.has_column() => {
                Self::compare(subject, atom.comparison, atom.bound.clone(), atom.span)
            }
            _ => Self::Anything,
        })
    }

    pub fn rekey(&self, key: impl Fn(ColumnKey) -> Option<ColumnKey>) -> Self {
        self.substitute(&|column| key(column).map(Term::Column))
    }

    pub fn atoms(&self) -> Vec<&Atom> {
        match self {
            Self::Anything => Vec::new(),
            Self::All(parts) | Self::Either(parts) => parts.iter().flat_map(Self::atoms).collect(),
            Self::Atom(atom) => vec![atom],
        }
    }
}

fn negated(comparison: Comparison) -> Comparison {
    use Comparison::*;
    match comparison {
        Equal => NotEqual,
        NotEqual => Equal,
        Less => GreaterOrEqual,
        LessOrEqual => Greater,
        Greater => LessOrEqual,
        GreaterOrEqual => Less,
    }
}

fn mirrored(comparison: Comparison) -> Comparison {
    use Comparison::*;
    match comparison {
        Less => Greater,
        LessOrEqual => GreaterOrEqual,
        Greater => Less,
        GreaterOrEqual => LessOrEqual,
        symmetric => symmetric,
    }
}
