//! What is known of the rows that a read needs. Leaving a condition out only widens a filter, so it is always safe.

use serde::{Deserialize, Serialize};

use super::conditional::Branch;
use super::term::BoundColumn;
use super::{StoredColumn, Term};
use crate::bind::bound::{Expr, ExprKind};
use crate::model::{Name, Span};
use crate::sql::plan::{Comparison, Literal, Operation};

/// One comparison may hold so many conditionals. Each multiplies the alternatives of its filter.
const MAX_CONDITIONALS: usize = 3;
/// Conditions pile up along a chain of CTEs; beyond this many, the rest are let go.
const MAX_CONJUNCTS: usize = 64;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Filter<C = StoredColumn> {
    #[default]
    Anything,
    All(Vec<Filter<C>>),
    Either(Vec<Filter<C>>),
    Atom(Box<Atom<C>>),
    /// What an `if` or a CASE selects where no value is NULL. NULLs can make it select more, so a hint may add a wait,
    /// but never proves that one is needless.
    Hint(Box<Filter<C>>),
}

/// One comparison. Its `subject` has columns, and its `bound` has none.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Atom<C = StoredColumn> {
    pub subject: Term<C>,
    pub comparison: Comparison,
    pub bound: Term,
    pub span: Span,
}

impl Filter {
    /// The value that a column has in every row that passes.
    pub fn pinned_value(&self, column: Name) -> Option<&Term> {
        match self {
            Self::All(parts) => parts.iter().find_map(|part| part.pinned_value(column)),
            Self::Atom(atom) if atom.comparison == Comparison::Equal => {
                matches!(atom.subject, Term::Column(subject) if subject.name == column).then_some(&atom.bound)
            }
            _ => None,
        }
    }
}

impl Filter<BoundColumn> {
    pub fn of(condition: Option<&Expr>) -> Self {
        condition.map_or(Self::Anything, |condition| Self::holds(condition, true))
    }

    /// The rows for which `condition` is true, or false. A NULL is neither.
    fn holds(condition: &Expr, truth: bool) -> Self {
        let ExprKind::Apply(operation, operands) = &condition.kind else { return Self::Anything };
        if let Some(branches) = condition.branches() {
            let result_holds = |result: &Expr| match &result.kind {
                ExprKind::Literal(literal) if *literal != Literal::Boolean(truth) => None,
                _ => Some(Self::holds(result, truth)),
            };
            return Self::of_branches(&branches, result_holds);
        }
        let combine = |all: bool, parts: Vec<Self>| if all == truth { Self::all(parts) } else { Self::either(parts) };
        let compare = |comparison: Comparison, other: &Expr| {
            let comparison = if truth { comparison } else { negated(comparison) };
            Self::of_comparison(&operands[0], comparison, other, condition.span).unwrap_or_default()
        };
        match (operation, &operands[..]) {
            (Operation::And | Operation::Or, parts) => {
                combine(*operation == Operation::And, parts.iter().map(|part| Self::holds(part, truth)).collect())
            }
            (Operation::Not, [inner]) => Self::holds(inner, !truth),
            (Operation::Compare(comparison), [_, right]) => compare(*comparison, right),
            (Operation::NullSafeEqual, [_, right]) if truth => compare(Comparison::Equal, right),
            (Operation::Between, [_, low, high]) => {
                combine(true, vec![compare(Comparison::GreaterOrEqual, low), compare(Comparison::LessOrEqual, high)])
            }
            (Operation::In, [_, items @ ..]) => {
                combine(false, items.iter().map(|item| compare(Comparison::Equal, item)).collect())
            }
            _ => Self::Anything,
        }
    }

    /// Returns `None` where the sides are two literals that cannot be equal.
    fn of_comparison(left: &Expr, comparison: Comparison, right: &Expr, span: Span) -> Option<Self> {
        let conditionals = [left.conditionals_on_columns(), right.conditionals_on_columns()].concat();
        if let Some(first) = conditionals.first().filter(|_| conditionals.len() <= MAX_CONDITIONALS) {
            return Some(Self::of_branches(&first.branches()?, |result| {
                Self::of_comparison(
                    &left.with_result(first, result),
                    comparison,
                    &right.with_result(first, result),
                    span,
                )
            }));
        }
        match (&left.kind, &right.kind, Term::of(left).zip(Term::of(right))) {
            (ExprKind::Literal(a), ExprKind::Literal(b), _) if comparison == Comparison::Equal && a != b => None,
            (.., Some((left, right))) => Some(Self::compare(left, comparison, right, span)),
            (.., None) => Some(Self::Anything),
        }
    }

    /// The rows that take a branch whose result passes. `passing` gives `None` for a result that never does.
    fn of_branches(branches: &[Branch<'_>], passing: impl Fn(&Expr) -> Option<Self>) -> Self {
        let mut alternatives = Vec::new();
        let mut earlier_ones_fail = Self::Anything;
        for branch in branches {
            let condition = branch.condition.as_deref();
            if let Some(result) = passing(branch.result) {
                alternatives.push(Self::all([earlier_ones_fail.clone(), Self::of(condition), result]));
            }
            let fails = condition.map(|condition| Self::holds(condition, false));
            earlier_ones_fail = Self::all([earlier_ones_fail].into_iter().chain(fails));
        }
        Self::hint(Self::either(alternatives))
    }
}

impl<C: Copy + PartialEq> Filter<C> {
    fn hint(filter: Self) -> Self {
        if matches!(filter, Self::Anything | Self::Hint(_)) { filter } else { Self::Hint(Box::new(filter)) }
    }

    /// The filter with its hints taken for true.
    pub fn trusting_hints(&self) -> Self {
        match self {
            Self::All(parts) => Self::all(parts.iter().map(Self::trusting_hints)),
            Self::Either(parts) => Self::either(parts.iter().map(Self::trusting_hints).collect()),
            Self::Hint(inner) => inner.trusting_hints(),
            Self::Anything | Self::Atom(_) => self.clone(),
        }
    }

    pub fn compare(left: Term<C>, comparison: Comparison, right: Term<C>, span: Span) -> Self {
        match (left.without_columns(), right.without_columns()) {
            (Some(bound), None) => Self::atom(right, mirrored(comparison), bound, span),
            (None, Some(bound)) => Self::atom(left, comparison, bound, span),
            _ => Self::Anything,
        }
    }

    fn atom(subject: Term<C>, comparison: Comparison, bound: Term, span: Span) -> Self {
        // `datediff(day, dt) <= n` is `dt >= date_sub(day, n)`.
        if let Term::Call(name, days) = &subject
            && matches!(name.as_str(), "datediff" | "date_diff")
            && let [end, start] = &days[..]
        {
            let (column, comparison, shift, day) = if end.has_column() {
                (end, comparison, "date_add", start)
            } else {
                (start, mirrored(comparison), "date_sub", end)
            };
            let Some(day) = day.without_columns() else { return Self::Anything };
            return Self::atom(
                Term::call("to_date", vec![column.clone()]),
                comparison,
                Term::call(shift, vec![day, bound]),
                span,
            );
        }
        if !subject.has_column() {
            return Self::Anything;
        }
        let is_conditional = subject.any(&|term| matches!(term, Term::Call(name, _) if *name == "if"));
        let atom = Self::Atom(Box::new(Atom { subject, comparison, bound, span }));
        if is_conditional { Self::hint(atom) } else { atom }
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

    pub fn map<D: Copy + PartialEq>(&self, change: &impl Fn(&Atom<C>) -> Filter<D>) -> Filter<D> {
        match self {
            Self::Anything => Filter::Anything,
            Self::All(parts) => Filter::all(parts.iter().map(|part| part.map(change))),
            Self::Either(parts) => Filter::either(parts.iter().map(|part| part.map(change)).collect()),
            Self::Atom(atom) => change(atom),
            Self::Hint(inner) => Filter::hint(inner.map(change)),
        }
    }

    pub fn retain(&self, keep: &impl Fn(&Atom<C>) -> bool) -> Self {
        self.map(&|atom| if keep(atom) { Self::Atom(Box::new(atom.clone())) } else { Self::Anything })
    }

    /// The filter in terms of an input's columns. A condition on a column that has no replacement is let go.
    pub fn substitute<D: Copy + PartialEq>(&self, column: &dyn Fn(C) -> Option<Term<D>>) -> Filter<D> {
        self.map(&|atom| {
            atom.subject.substitute(column).map_or(Filter::Anything, |subject| {
                Filter::atom(subject, atom.comparison, atom.bound.clone(), atom.span)
            })
        })
    }

    pub fn atoms(&self) -> Vec<&Atom<C>> {
        match self {
            Self::Anything | Self::Hint(_) => Vec::new(),
            Self::All(parts) | Self::Either(parts) => parts.iter().flat_map(Self::atoms).collect(),
            Self::Atom(atom) => vec![atom],
        }
    }

    /// The comparisons that every row must pass.
    pub fn required(&self) -> impl Iterator<Item = &Atom<C>> {
        let parts = if let Self::All(parts) = self { parts } else { std::slice::from_ref(self) };
        parts.iter().filter_map(|part| if let Self::Atom(atom) = part { Some(&**atom) } else { None })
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
