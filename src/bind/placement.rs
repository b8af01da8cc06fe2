//! Where aggregates, windows and generators may stand.

use super::bound::{Definition, Expr, ExprKind, RelId};
use super::functions::FunctionKind;
use super::{BindFinding, BindFindingKind, Binder};
use crate::model::Dialect;
use crate::sql::plan::Operation;

/// A place for expressions, and what it allows. A generator is allowed only as a whole select item.
#[derive(Clone, Copy)]
pub struct Clause {
    name: &'static str,
    aggregates: bool,
    windows: bool,
}

impl Clause {
    pub const SELECT: Self = Self { name: "an expression", aggregates: true, windows: true };

    pub const PLAIN_ORDER: Self =
        Self { name: "the ORDER BY of a query with no GROUP BY", aggregates: false, windows: true };

    pub const fn of_groups(name: &'static str) -> Self {
        Self { name, aggregates: true, windows: false }
    }

    /// Returns a clause that looks at one row at a time, and so allows neither aggregates nor windows.
    pub const fn of_rows(name: &'static str) -> Self {
        Self { name, aggregates: false, windows: false }
    }
}

impl Binder<'_> {
    pub(super) fn kind_of(&self, expr: &Expr) -> Option<FunctionKind> {
        let ExprKind::Apply(Operation::Call { name, .. }, _) = expr.kind else { return None };
        Some(self.built_in(name)?.kind)
    }

    /// Spark lets an item use the aliases before it, but not within a window or an aggregate.
    pub(super) fn check_lateral_aliases(&mut self, expr: &Expr, select: RelId) {
        if self.state.is_quiet || self.dialect != Dialect::Spark {
            return;
        }
        if !matches!(expr.kind, ExprKind::Over { .. }) && self.kind_of(expr) != Some(FunctionKind::Aggregate) {
            for operand in expr.operands() {
                self.check_lateral_aliases(operand, select);
            }
            return;
        }
        let mut open = vec![expr];
        while let Some(part) = open.pop() {
            if part.as_column().is_some_and(|column| self.item_of(column, select).is_some()) {
                let message = format!(
                    "{} is an alias of this SELECT, which a window or an aggregate cannot use",
                    self.quoted(part.span)
                );
                return self.report(BindFinding::new(
                    BindFindingKind::MisplacedAggregate,
                    part.span,
                    message,
                    "repeat its expression here, or select it in a subquery first",
                ));
            }
            open.extend(part.operands());
        }
    }

    /// Checks a condition on single rows, as in WHERE and ON.
    pub(super) fn check_filter(&mut self, condition: &Expr, clause: &'static str) {
        self.check_is_condition(condition, clause);
        self.check_keys(condition);
        self.check_placement(condition, Clause::of_rows(clause));
    }

    pub(super) fn check_placement(&mut self, expr: &Expr, clause: Clause) {
        if self.state.is_quiet {
            return;
        }
        let name = expr.function().unwrap_or_default();
        let mut inner = clause;
        let finding = match (&expr.kind, self.kind_of(expr)) {
            (ExprKind::Over { operands, partition_keys, .. }, _) => {
                let call = bare_call(&operands[0]);
                if let Some((message, help)) = self.window_finding(call, operands.len() > 1 + partition_keys, clause) {
                    return self.report(BindFinding::new(
                        BindFindingKind::MisplacedAggregate,
                        expr.span,
                        message,
                        help,
                    ));
                }
                // Hive has a `lag` with no OVER, for use within a window function.
                let arguments = if self.dialect == Dialect::Hive { &[] } else { call.operands() };
                for operand in arguments.iter().chain(&operands[1..]) {
                    self.check_placement(operand, clause);
                }
                return;
            }
            (ExprKind::Apply(Operation::Filtered, parts), _) => {
                self.check_placement(&parts[0], clause);
                return self.check_placement(&parts[1], Clause::of_rows("FILTER"));
            }
            // In a subquery, an aggregate of outer columns belongs to the query around it.
            (_, Some(FunctionKind::Aggregate)) if !clause.aggregates && !self.may_be_outer(expr) => {
                let help = match clause.name {
                    "WHERE" => "move the condition to HAVING, or compute the aggregate in a subquery",
                    _ => "compute it in a subquery first",
                };
                Some((format!("the aggregate `{name}` cannot stand in {}", clause.name), help))
            }
            (_, Some(FunctionKind::Aggregate)) => {
                inner = Clause::of_rows("another aggregate");
                None
            }
            (_, Some(FunctionKind::Scalar))
                if clause.name == "ON"
                    && self.dialect == Dialect::Spark
                    && matches!(name, "rand" | "randn" | "random" | "uuid") =>
            {
                Some((
                    format!("`{name}` gives another value each time, and cannot stand in ON"),
                    "compute the key in a subquery first",
                ))
            }
            (_, Some(FunctionKind::Window)) => Some((
                format!("`{name}` is a window function, and has no OVER"),
                "add `OVER (PARTITION BY … ORDER BY …)`",
            )),
            (_, Some(FunctionKind::Generator)) => Some((
                format!("`{name}` yields rows, and cannot stand in {}", clause.name),
                "move it to a `LATERAL VIEW`, and use its column here",
            )),
            _ => None,
        };
        match finding {
            Some((message, help)) => {
                self.report(BindFinding::new(BindFindingKind::MisplacedAggregate, expr.span, message, help));
            }
            None => {
                for operand in expr.operands() {
                    self.check_placement(operand, inner);
                }
            }
        }
    }

    fn window_finding(&self, call: &Expr, is_ordered: bool, clause: Clause) -> Option<(String, &'static str)> {
        let name = call.function()?;
        let is_spark = self.dialect == Dialect::Spark;
        let is_distinct = matches!(call.kind, ExprKind::Apply(Operation::Call { is_distinct: true, .. }, _));
        Some(match self.kind_of(call) {
            _ if !clause.windows => (
                format!("the window function `{name}` cannot stand in {}", clause.name),
                "compute it in a subquery, and use its column here",
            ),
            Some(FunctionKind::Scalar | FunctionKind::Generator) => (
                format!("`{name}` is neither an aggregate nor a window function, so it takes no OVER"),
                "put OVER right after the aggregate",
            ),
            Some(FunctionKind::Window) if is_spark && !is_ordered => {
                (format!("`{name}` needs an ordered window"), "add ORDER BY within the OVER")
            }
            Some(_) if is_spark && is_distinct => (
                format!("Spark has no `{name}(DISTINCT …)` over a window"),
                "for a count, write `size(collect_set(x) OVER (…))`",
            ),
            _ => return None,
        })
    }

    fn may_be_outer(&self, aggregate: &Expr) -> bool {
        let is_outer = |column| {
            self.state.notes.outer_columns.contains(&column)
                || matches!(self.bound[column].definition, Definition::Likeliest { .. })
        };
        aggregate.any(&|part| part.as_column().is_some_and(is_outer))
    }
}

/// The call within FILTER, WITHIN GROUP and IGNORE NULLS.
pub fn bare_call(expr: &Expr) -> &Expr {
    match &expr.kind {
        ExprKind::Apply(Operation::Filtered | Operation::WithinGroup | Operation::IgnoreNulls, inner) => {
            bare_call(&inner[0])
        }
        _ => expr,
    }
}
