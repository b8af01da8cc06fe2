//! Values that a table refuses, and conversions that run but lose data.

use super::mismatch;
use crate::bind::bound::{ColumnId, Definition, Expr, ExprKind};
use crate::bind::{BindFinding, BindFindingKind, Binder};
use crate::model::{Dialect, Name, Span, TableName, Type, Version};
use crate::sql::plan::{Comparison, Operation};

impl Binder<'_> {
    /// Checks a value that goes into the column `name` of `table`.
    pub(in crate::bind) fn check_stored(
        &mut self,
        value: ColumnId,
        table: TableName,
        (name, to): &(Name, Type),
        span: Span,
    ) {
        let from = &self.bound[value].ty;
        if from == to || from.fits_anywhere() || self.state.settings.is_lenient {
            return;
        }
        let is_old = self.unit.context.version.is_some_and(|version| version < Version(3, 0));
        let casts_freely = self.dialect == Dialect::Hive || self.state.settings.casts_on_insert.unwrap_or(is_old);
        let finding = if !(if casts_freely { self.coercion().casts(from, to) } else { assigns(from, to) }) {
            let help = if casts_freely || from.is_complex() || to.is_complex() {
                "check the order of the select list, or build a value of the column's type".to_owned()
            } else {
                format!(
                    "write `CAST(… AS {to})`, or check the order of the select list; if the cluster sets `spark.sql.storeAssignmentPolicy=LEGACY`, add that to `engine.options`"
                )
            };
            *mismatch(span, format!("{table}.{name} is {to}, and cannot take {from}"), help)
        } else if let Some(loss) = loss(from, to, self.is_unchanged(value)).filter(|_| !self.is_whole(value)) {
            let message = format!("{table}.{name} is {to} and is given {from}, so {loss}");
            BindFinding::new(
                BindFindingKind::LossyConversion,
                span,
                message,
                format!("widen the column, or write `CAST(… AS {to})` if that is meant"),
            )
        } else {
            return;
        };
        let mut tables = self.tables_behind([value]);
        tables.retain(|(other, _)| *other != table);
        tables.insert(0, self.defined_at(table));
        self.report(BindFinding { tables, ..finding });
    }

    /// Warns of keys that are matched as numbers, though one is text.
    pub(in crate::bind) fn check_keys(&mut self, condition: &Expr) {
        for part in condition.conjuncts() {
            let ExprKind::Apply(Operation::Compare(Comparison::Equal) | Operation::NullSafeEqual, sides) = &part.kind
            else {
                continue;
            };
            let is_long = |ty: &Type| matches!(ty, Type::BigInt | Type::Decimal(Some((16.., 0))));
            let is_lossy = |text: &Expr, number: &Expr| matches!(text.ty, Type::String(_)) && is_long(&number.ty);
            let are_keys = sides.iter().all(|side| side.any(&|part| part.as_column().is_some()));
            if are_keys && (is_lossy(&sides[0], &sides[1]) || is_lossy(&sides[1], &sides[0])) {
                let effect = if self.dialect == Dialect::Spark && sides.iter().any(|side| side.ty == Type::BigInt) {
                    "the text is read as a number: '007' matches 7, and other text matches nothing or fails"
                } else {
                    "both are compared as DOUBLE, in which ids of more than 15 digits run together"
                };
                let message = if sides[0].span == sides[1].span {
                    format!(
                        "a key of USING is {} on the left and {} on the right, so {effect}",
                        sides[0].ty, sides[1].ty
                    )
                } else {
                    format!("{} and {}, so {effect}", self.described(&sides[0]), self.described(&sides[1]))
                };
                let finding = BindFinding::new(
                    BindFindingKind::LossyConversion,
                    part.span,
                    message,
                    "cast one side to the other's type",
                );
                self.report(BindFinding {
                    tables: self.tables_behind(sides.iter().filter_map(Expr::as_column)),
                    ..finding
                });
            }
        }
    }

    /// A sum or a count has a wide type by rule, which says nothing of its values. A table's column has it for a reason.
    fn is_unchanged(&self, column: ColumnId) -> bool {
        let Definition::Computed { expr, .. } = &self.bound[self.origin(column)].definition else {
            return matches!(self.bound[self.origin(column)].definition, Definition::Stored { .. });
        };
        let mut value = &**expr;
        while let Some("nvl" | "coalesce" | "ifnull" | "max" | "min") = value.function()
            && let Some(first) = value.operands().first()
        {
            value = first;
        }
        value.ty == expr.ty && value.as_column().is_some_and(|inner| self.is_unchanged(inner))
    }

    fn is_whole(&self, column: ColumnId) -> bool {
        let Definition::Computed { expr, .. } = &self.bound[self.origin(column)].definition else { return false };
        let has_text = expr.any(&|part| matches!(part.ty, Type::String(_)));
        has_text
            || matches!(
                (expr.function(), expr.operands()),
                (Some("round" | "bround" | "floor" | "ceil" | "ceiling" | "rint"), [_])
            )
    }
}

/// Returns whether an INSERT accepts the conversion under `storeAssignmentPolicy=ANSI`, which is the default since
/// Spark 3.0.
fn assigns(from: &Type, to: &Type) -> bool {
    match (from, to) {
        _ if from == to || from.fits_anywhere() || to.fits_anywhere() => true,
        _ if from.is_complex() || to.is_complex() => {
            from.paired_parts(to).is_some_and(|parts| parts.iter().all(|(from, to)| assigns(from, to)))
        }
        (_, Type::String(_)) => true,
        _ => from.is_numeric() && to.is_numeric() || from.is_datetime() && to.is_datetime(),
    }
}

/// The digits before the point.
fn whole_digits(ty: &Type) -> Option<u8> {
    match ty {
        Type::Decimal(size) => size.map(|(precision, scale)| precision.saturating_sub(scale)),
        other => other.integer_bits().map(|bits| (1u64 << (bits - 1)).ilog10() as u8 + 1),
    }
}

fn loss(from: &Type, to: &Type, is_unchanged: bool) -> Option<&'static str> {
    let is_whole = to.integer_bits().is_some() || matches!(to, Type::Decimal(Some((_, 0))));
    match (from, to) {
        (Type::Float | Type::Double | Type::Decimal(Some((_, 1..))), _) if is_whole => Some("the fraction is lost"),
        _ if !is_unchanged => None,
        (Type::Decimal(Some((_, scale))), Type::Decimal(Some((_, kept)))) if scale > kept => {
            Some("decimal places are lost")
        }
        // Ids and counts are BIGINT by habit, and go into amounts that have room for them.
        (Type::BigInt, Type::Decimal(Some((_, 1..)))) => None,
        _ if whole_digits(from).zip(whole_digits(to)).is_some_and(|(from, to)| from > to) => {
            Some("large values overflow")
        }
        (Type::Double | Type::BigInt | Type::Decimal(_), Type::Float) => Some("only 7 digits are kept"),
        (Type::Timestamp, Type::Date) => Some("the time of day is lost"),
        (Type::String(Some(length)), Type::String(Some(kept))) if length > kept => Some("long text is cut or refused"),
        _ => None,
    }
}
