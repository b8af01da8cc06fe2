//! Works out the types of expressions, and reports mismatches. What is computed from an unknown type is unknown too,
//! and is never reported.

mod call;
mod coercion;
mod operator;
mod stored;

use super::bound::{ColumnId, Expr};
use super::{BindFinding, BindFindingKind, Binder};
use crate::model::{Dialect, Span, Type, Version};
use crate::sql::plan::{Literal, Operation};
use coercion::Coercion;
use operator::TextAsTruth;

/// A type that holds itself twice doubles at each step, so past this many parts it counts as unknown.
const MAX_PARTS: usize = 10_000;

/// The type of an expression, or what is wrong with its operands.
type TypeResult = Result<Type, Box<BindFinding>>;

pub fn of_literal(literal: &Literal) -> Type {
    match literal {
        Literal::Null => Type::Null,
        Literal::Boolean(_) => Type::Boolean,
        Literal::Integer(number) if i32::try_from(*number).is_ok() => Type::Int,
        Literal::Integer(_) => Type::BigInt,
        Literal::Text(_) | Literal::Dated(_) => Type::STRING,
        Literal::Other(_, ty) => ty.clone(),
    }
}

/// Whether values of different types may be merged by making text of them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CastToText {
    Allowed,
    Refused,
}

impl Binder<'_> {
    /// A mismatch is reported, and gives an unknown type, so that one typo is one finding.
    pub(super) fn type_of(&mut self, operation: &Operation, operands: &[Expr], span: Span) -> Type {
        let raw = match operation {
            Operation::Call { name, .. } => self.type_of_call(*name, operands, span),
            _ => self.type_of_operator(operation, operands, span),
        };
        let ty = self.or_report(raw, operands);
        if ty.is_complex() && !has_few_parts(&ty, &mut { MAX_PARTS }) { Type::Unknown } else { ty }
    }

    /// Checks that the expression of WHERE, or of a clause like it, is a condition.
    pub(super) fn check_is_condition(&mut self, condition: &Expr, clause: &str) {
        let checked = self.condition(condition, clause, TextAsTruth::Refused);
        self.or_report(checked, std::slice::from_ref(condition));
    }

    /// Returns the type of a column that takes its values from several expressions. UNION may make text of them, and
    /// VALUES may not.
    pub(super) fn merged_type(
        &mut self,
        known: &Type,
        next: &Expr,
        to_text: CastToText,
        what: impl FnOnce() -> String,
    ) -> Type {
        let coercion = if to_text == CastToText::Allowed { self.coercion() } else { self.coercion().without_text() };
        let merged = coercion.common(known, &next.ty).ok_or_else(|| {
            let help = "put the columns in the same order, or cast one side";
            mismatch(next.span, format!("{} is {} here, and {known} before", what(), next.ty), help)
        });
        self.or_report(merged, std::slice::from_ref(next))
    }

    pub(super) fn check_is_count(&mut self, limit: &Expr) {
        if !limit.ty.fits_anywhere() && limit.ty.integer_bits().is_none() {
            let message = format!("LIMIT takes a whole number, and {}", self.described(limit));
            self.report(*mismatch(limit.span, message, "write the number without quotes"));
        }
    }

    /// Spark 3 cannot tell whether two maps are equal.
    pub(super) fn check_comparable(&mut self, columns: &[ColumnId], clause: &str, span: Span) {
        if self.dialect == Dialect::Spark
            && let Some(position) = columns.iter().position(|column| self.bound[*column].ty.holds_a_map())
        {
            let message = format!("{clause} cannot compare column {}, which holds a map", position + 1);
            self.report(*mismatch(span, message, "leave the map out, or compare it as text with `to_json`"));
        }
    }

    fn or_report(&mut self, raw: TypeResult, operands: &[Expr]) -> Type {
        raw.unwrap_or_else(|mut finding| {
            if !self.state.settings.is_lenient {
                finding.tables = self.tables_behind(operands.iter().filter_map(Expr::as_column));
                self.report(*finding);
            }
            Type::Unknown
        })
    }

    fn coercion(&self) -> Coercion {
        match (self.dialect, self.state.settings.is_ansi, self.unit.context.version) {
            (Dialect::Hive, ..) => Coercion::Hive,
            (_, None, None) => Coercion::Either,
            (_, Some(true), _) => Coercion::Ansi,
            (_, None, Some(version)) if version >= Version(4, 0) => Coercion::Ansi,
            _ => Coercion::Legacy,
        }
    }

    /// Describes an expression for a message, as in "`amount` is DOUBLE".
    fn described(&self, expr: &Expr) -> String {
        format!("{} is {}", self.quoted(expr.span), expr.ty)
    }
}

fn mismatch(span: Span, message: String, help: impl Into<String>) -> Box<BindFinding> {
    Box::new(BindFinding::new(BindFindingKind::TypeMismatch, span, message, help))
}

fn has_few_parts(ty: &Type, budget: &mut usize) -> bool {
    *budget = budget.saturating_sub(1);
    *budget > 0 && ty.parts().into_iter().all(|part| has_few_parts(part, budget))
}
