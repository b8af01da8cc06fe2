//! Proofs through `if` and CASE. A business day that ends after midnight is often written with those.

use std::borrow::Cow;
use std::cmp::Ordering;

use jiff::civil::DateTime;

use super::Term;
use super::dates::{self, Value};
use super::term::BoundColumn;
use crate::bind::bound::{Expr, ExprKind};
use crate::model::Type;
use crate::sql::plan::{Comparison, Operation};

/// Each branch makes a filter or a term longer, and a CASE that maps codes to names may have thousands.
const MAX_BRANCHES: usize = 8;

pub struct Branch<'a> {
    /// The ELSE has no condition.
    pub condition: Option<Cow<'a, Expr>>,
    pub result: &'a Expr,
}

impl Expr {
    /// The branches of an `if` or a CASE. `CASE a WHEN b` has the condition `a = b`.
    pub(super) fn branches(&self) -> Option<Vec<Branch<'_>>> {
        let ExprKind::Apply(operation, operands) = &self.kind else { return None };
        let (compared, operands) = match operation {
            Operation::Case { has_operand: true, .. } => (operands.first(), operands.get(1..)?),
            Operation::Case { .. } => (None, &operands[..]),
            Operation::Call { name, .. } if *name == "if" && operands.len() == 3 => (None, &operands[..]),
            _ => return None,
        };
        let branches = operands.chunks(2).map(|pair| match (pair, compared) {
            ([value, result], Some(compared)) => {
                let sides = [compared.clone(), value.clone()].into();
                let kind = ExprKind::Apply(Operation::Compare(Comparison::Equal), sides);
                Branch { condition: Some(Cow::Owned(Expr { kind, ty: Type::Boolean, span: value.span })), result }
            }
            ([condition, result], None) => Branch { condition: Some(Cow::Borrowed(condition)), result },
            _ => Branch { condition: None, result: &pair[0] },
        });
        (branches.len() <= MAX_BRANCHES).then(|| branches.collect())
    }
}

impl Expr {
    /// Returns the conditionals within the expression that depend on a column, with the outermost first.
    pub(super) fn conditionals_on_columns(&self) -> Vec<&Self> {
        let ExprKind::Apply(_, operands) = &self.kind else { return Vec::new() };
        let is_one = self.branches().is_some() && self.any(&|part| part.as_column().is_some());
        let inner = operands.iter().flat_map(Self::conditionals_on_columns);
        is_one.then_some(self).into_iter().chain(inner).collect()
    }

    /// A copy in which `result` stands in the place of `part`.
    pub(super) fn with_result(&self, part: &Self, result: &Self) -> Self {
        match &self.kind {
            _ if std::ptr::eq(self, part) => result.clone(),
            ExprKind::Apply(operation, operands) => {
                let operands = operands.iter().map(|operand| operand.with_result(part, result)).collect();
                Self { kind: ExprKind::Apply(operation.clone(), operands), ty: self.ty.clone(), span: self.span }
            }
            _ => self.clone(),
        }
    }
}

impl Term<BoundColumn> {
    /// Returns the term `if(condition, result, condition, result, …, otherwise)`.
    pub(super) fn of_branches(branches: &[Branch<'_>]) -> Option<Self> {
        let mut arguments = Vec::new();
        for branch in branches {
            if let Some(condition) = &branch.condition {
                arguments.push(Self::of_condition(condition)?);
            }
            arguments.push(Self::foldable(branch.result)?);
        }
        Some(Self::call("if", arguments))
    }

    fn of_condition(condition: &Expr) -> Option<Self> {
        let ExprKind::Apply(operation, operands) = &condition.kind else { return None };
        let (name, of_operand): (&str, fn(&Expr) -> Option<Self>) = match operation {
            Operation::And => ("and", Self::of_condition),
            Operation::Or => ("or", Self::of_condition),
            Operation::Not => ("not", Self::of_condition),
            Operation::Between => ("between", Self::foldable),
            Operation::In | Operation::Compare(Comparison::Equal) => ("in", Self::foldable),
            Operation::Compare(Comparison::NotEqual) => ("<>", Self::foldable),
            Operation::Compare(Comparison::Less) => ("<", Self::foldable),
            Operation::Compare(Comparison::LessOrEqual) => ("<=", Self::foldable),
            Operation::Compare(Comparison::Greater) => (">", Self::foldable),
            Operation::Compare(Comparison::GreaterOrEqual) => (">=", Self::foldable),
            _ => return None,
        };
        Some(Self::call(name, operands.iter().map(of_operand).collect::<Option<_>>()?))
    }
}

/// The result that an `if` with these arguments takes in one run.
pub(super) fn chosen(arguments: &[Term], run: DateTime) -> Option<&Term> {
    for pair in arguments.chunks(2) {
        match pair {
            [condition, _] if !holds(condition, run)? => {}
            _ => return pair.last(),
        }
    }
    None
}

fn holds(condition: &Term, run: DateTime) -> Option<bool> {
    let Term::Call(name, operands) = condition else { return None };
    let truths = || operands.iter().map(|operand| holds(operand, run)).collect::<Option<Vec<bool>>>();
    match name.as_str() {
        "and" => return Some(!truths()?.contains(&false)),
        "or" => return Some(truths()?.contains(&true)),
        "not" => return Some(truths()?.contains(&false)),
        _ => {}
    }
    let first = dates::evaluate(operands.first()?, run)?;
    let orders = operands[1..].iter().map(|other| order(&first, &dates::evaluate(other, run)?));
    let orders: Vec<Ordering> = orders.collect::<Option<_>>()?;
    match (name.as_str(), &orders[..]) {
        ("in", _) => Some(orders.contains(&Ordering::Equal)),
        ("between", [low, high]) => Some(low.is_ge() && high.is_le()),
        ("<>", [order]) => Some(order.is_ne()),
        ("<", [order]) => Some(order.is_lt()),
        ("<=", [order]) => Some(order.is_le()),
        (">", [order]) => Some(order.is_gt()),
        (">=", [order]) => Some(order.is_ge()),
        _ => None,
    }
}

/// Compares two values. Texts of different lengths have one order as texts and another as numbers or dates, so they
/// have none here.
fn order(left: &Value, right: &Value) -> Option<Ordering> {
    if matches!(left, Value::Integer(_)) || matches!(right, Value::Integer(_)) {
        return Some(left.integer()?.cmp(&right.integer()?));
    }
    let left = left.text()?;
    let right = right.text()?;
    (left.len() == right.len()).then(|| left.cmp(&right))
}
