//! What the clauses of a SELECT do to keys: filters, groups, `row_number` and DISTINCT.

use super::attribute::{Attribute, passed_on};
use super::knowledge::{Key, KeyOrigin, Knowledge};
use super::{Fold, Standard, nulls};
use crate::bind::bound::{ColumnId, Definition, Expr, ExprKind, Rel, RelId, Select};
use crate::bind::{FunctionKind, function_kind};
use crate::lineage::Term;
use crate::model::{Name, Span, Type};
use crate::sql::plan::{Comparison, Literal, Operation};

/// These functions give another value in each row, whatever their arguments.
const VOLATILE: [&str; 9] = [
    "input_file_name",
    "monotonically_increasing_id",
    "rand",
    "randn",
    "random",
    "reflect",
    "shuffle",
    "spark_partition_id",
    "uuid",
];

fn is_same(first: &Expr, second: &Expr) -> bool {
    let has_same_head = match (&first.kind, &second.kind) {
        (ExprKind::Column(a), ExprKind::Column(b)) => a == b,
        (ExprKind::Literal(a), ExprKind::Literal(b)) => a == b,
        (ExprKind::Apply(a, _), ExprKind::Apply(b, _)) => a == b,
        _ => false,
    };
    let ours = first.operands();
    let theirs = second.operands();
    has_same_head && ours.len() == theirs.len() && ours.iter().zip(theirs).all(|(a, b)| is_same(a, b))
}

/// Returns whether a condition says that this very expression `IS NOT NULL`.
fn requires_a_value(condition: &Expr, value: &Expr) -> bool {
    match &condition.kind {
        ExprKind::Apply(Operation::And, parts) => parts.iter().any(|part| requires_a_value(part, value)),
        ExprKind::Apply(Operation::Not, inner) => {
            let is_volatile = |part: &Expr| part.function().is_some_and(|name| VOLATILE.contains(&name));
            matches!(&inner[0].kind, ExprKind::Apply(Operation::Is(None), tested) if is_same(&tested[0], value))
                && !value.any(&is_volatile)
        }
        _ => false,
    }
}

/// The partition keys of a call of `row_number`.
fn numbered_within(expr: &Expr) -> Option<&[Expr]> {
    let ExprKind::Over { operands, partition_keys, .. } = &expr.kind else { return None };
    (operands[0].function() == Some("row_number")).then(|| &operands[1..=*partition_keys])
}

/// The other side of `= 1`, `<= 1` or `< 2`, each of which lets only the first of a numbering through.
fn kept_if_first(condition: &Expr) -> Option<&Expr> {
    let ExprKind::Apply(Operation::Compare(comparison), sides) = &condition.kind else { return None };
    let is = |side: &Expr, number: i64| matches!(side.kind, ExprKind::Literal(Literal::Integer(it)) if it == number);
    match (comparison, &sides[..]) {
        (Comparison::Equal | Comparison::LessOrEqual, [value, limit]) if is(limit, 1) => Some(value),
        (Comparison::Equal | Comparison::GreaterOrEqual, [limit, value]) if is(limit, 1) => Some(value),
        (Comparison::Less, [value, limit]) | (Comparison::Greater, [limit, value]) if is(limit, 2) => Some(value),
        _ => None,
    }
}

/// Returns whether every value survives the conversion, and stays apart from all others.
pub fn is_lossless(from: &Type, to: &Type) -> bool {
    match (from.integer_bits(), to.integer_bits()) {
        (Some(from), Some(to)) => from <= to,
        _ => *to == Type::STRING && *from != Type::Binary && !from.is_complex() || from == to && *from != Type::Unknown,
    }
}

impl<'a> Fold<'a> {
    pub(super) fn select(&mut self, rel: RelId, select: &'a Select) -> Knowledge {
        let mut rows = match select.from {
            Some(from) if let Rel::Join(inputs) = &self.bound[from].rel => {
                self.join(from, inputs, select.filter.as_ref())
            }
            Some(from) => self.knowledge(from),
            None => Knowledge::of_one_row(),
        };
        let computed: Vec<(ColumnId, &Expr)> =
            select.columns.iter().filter_map(|column| Some((*column, self.computed_by(rel, *column)?))).collect();
        self.check_subqueries(rel, select.filter.iter().chain(&select.having).chain(computed.iter().map(|it| it.1)));
        rows.not_null.reserve(computed.len() + 4);
        if let Some(filter) = &select.filter {
            self.check_outer_joins(rel, select.from, filter);
            self.filter(&mut rows, filter);
        }
        self.check_totals(&rows, select, &computed);
        if select.subtotals {
            return Knowledge::default();
        }
        let is_one_group = select.group_by.is_empty()
            && computed.iter().map(|it| it.1).chain(&select.having).any(|expr| self.aggregates(expr));
        if is_one_group {
            rows = Knowledge::of_one_row();
        } else if !select.group_by.is_empty() {
            // GROUP BY ALL lists the aggregates too.
            let is_total =
                |expr: &Expr| computed.iter().any(|it| Some(it.0) == expr.as_column() && self.aggregates(it.1));
            let groups: Vec<&Expr> = select.group_by.iter().filter(|expr| !is_total(expr)).collect();
            let key = self.key_of(groups, &computed, "its GROUP BY");
            let known = rows.determined_by(key.parts.iter().map(|(attribute, _)| *attribute));
            rows.keys.retain(|key| key.is_among(&known));
            rows.add_keys([key]);
            rows.repeats.clear();
        }
        for (column, expr) in &computed {
            self.compute(&mut rows, *column, expr, &computed);
            if !is_one_group && select.filter.as_ref().is_some_and(|filter| requires_a_value(filter, expr)) {
                rows.not_null.insert(self.attributes.of(*column));
            }
        }
        for condition in &select.having {
            self.filter(&mut rows, condition);
            for within in condition.conjuncts().into_iter().filter_map(kept_if_first).filter_map(numbered_within) {
                let key = self.key_of(within, &computed, "its row_number");
                rows.add_keys([key]);
            }
        }
        // A function that is not known may yield several rows, as `explode` does.
        let may_yield_rows =
            |(_, expr): &(ColumnId, &Expr)| expr.function().is_some_and(|name| self.kind_of(name).is_none());
        if !select.generators.is_empty() || self.standard == Standard::Proof && computed.iter().any(may_yield_rows) {
            rows.keys.clear();
        }
        if select.distinct {
            let known = rows.determined_by(select.columns.iter().map(|column| self.attributes.of(*column)));
            rows.keys.retain(|key| key.is_among(&known));
            let key = self.key_of_all(&select.columns);
            rows.add_keys(key);
            rows.repeats.clear();
        }
        rows
    }

    fn computed_by(&self, select: RelId, column: ColumnId) -> Option<&'a Expr> {
        match &self.bound[column].definition {
            Definition::Computed { rel, expr } if *rel == select => Some(expr),
            _ => None,
        }
    }

    fn kind_of(&self, function: &str) -> Option<FunctionKind> {
        function_kind(self.dialect, function)
    }

    /// Returns whether the expression calls an aggregate that is no window function.
    fn aggregates(&self, expr: &Expr) -> bool {
        match &expr.kind {
            ExprKind::Over { operands, .. } => operands[0].operands().iter().any(|operand| {
                // FILTER and IGNORE NULLS stand around the window's own call.
                operands[0].function().is_some() && self.aggregates(operand)
            }),
            _ if expr.function().and_then(|name| self.kind_of(name)) == Some(FunctionKind::Aggregate) => true,
            _ => expr.operands().iter().any(|operand| self.aggregates(operand)),
        }
    }

    /// Returns whether the expression's value depends on nothing but the columns in it.
    pub(super) fn is_steady(&self, expr: &Expr) -> bool {
        !expr.any(&|part| match (&part.kind, part.function()) {
            (ExprKind::Over { .. }, _) => true,
            // The binder spells a column that the engine supplies, such as a file's name, like this.
            (ExprKind::Literal(Literal::Other(_, Type::Unknown)) | ExprKind::Subquery { .. }, _) => {
                self.standard == Standard::Proof
            }
            (_, Some(name)) => match self.kind_of(name) {
                Some(kind) => kind != FunctionKind::Scalar || VOLATILE.contains(&name),
                None => self.standard == Standard::Proof,
            },
            _ => false,
        })
    }

    fn is_constant(&self, expr: &Expr) -> bool {
        !expr.any(&|part| part.as_column().is_some()) && self.is_steady(expr)
    }

    /// The column that an expression tells as well as the column itself would.
    pub(super) fn plain_column(&self, expr: &Expr) -> Option<ColumnId> {
        match &expr.kind {
            ExprKind::Apply(Operation::Cast { to, .. }, operands)
                if self.standard == Standard::Belief || is_lossless(&operands[0].ty, to) =>
            {
                self.plain_column(&operands[0])
            }
            _ => expr.as_column(),
        }
    }

    /// For an equality, each side that is a column, with the other side. The text `01` equals the number 1 as `1` does,
    /// so a proof needs types that compare without a conversion.
    pub(super) fn equated<'e>(&self, condition: &'e Expr) -> Vec<(ColumnId, &'e Expr)> {
        let ExprKind::Apply(Operation::Compare(Comparison::Equal), sides) = &condition.kind else { return Vec::new() };
        let is_exact = |side: &Expr, other: &Expr| {
            let is_text = matches!(other.kind, ExprKind::Literal(Literal::Text(_) | Literal::Dated(_)));
            let are_integers = side.ty.integer_bits().is_some() && other.ty.integer_bits().is_some();
            is_text || are_integers || side.ty == other.ty && side.ty != Type::Unknown
        };
        let pairs = [(&sides[0], &sides[1]), (&sides[1], &sides[0])].into_iter();
        let exact = pairs.filter(|(side, other)| self.standard == Standard::Belief || is_exact(side, other));
        exact.filter_map(|(side, other)| Some((self.plain_column(side)?, other))).collect()
    }

    /// Adds to `rows` what follows from every row having passed a condition.
    pub(super) fn filter(&mut self, rows: &mut Knowledge, condition: &Expr) {
        self.forget_repeats_that_are_filtered(rows, condition);
        for column in nulls::rejected(condition) {
            rows.not_null.insert(self.attributes.of(column));
        }
        for part in condition.conjuncts() {
            for (column, other) in self.equated(part) {
                let attribute = self.attributes.of(column);
                if self.is_constant(other) {
                    rows.constants.push(attribute);
                    rows.values
                        .extend(Term::of(other).and_then(|term| term.without_columns()).map(|it| (attribute, it)));
                } else if let Some(other) = other.as_column() {
                    rows.add_link(self.attributes.of(other), attribute);
                }
            }
            if let Some(column) = kept_if_first(part).and_then(Expr::as_column).filter(|it| self.is_row_number(*it)) {
                rows.constants.push(self.attributes.of(column));
            }
        }
        self.excuse_keys_whose_days_are_picked(rows, condition);
    }

    fn is_row_number(&self, column: ColumnId) -> bool {
        match &self.bound[column].definition {
            Definition::Computed { expr, .. } => numbered_within(expr).is_some(),
            Definition::Used { of, .. } => self.is_row_number(*of),
            other => passed_on(other).is_some_and(|inner| self.is_row_number(inner)),
        }
    }

    fn compute(&mut self, rows: &mut Knowledge, column: ColumnId, expr: &Expr, computed: &[(ColumnId, &Expr)]) {
        let attribute = self.attributes.of(column);
        if self.is_never_null(expr, rows) {
            rows.not_null.insert(attribute);
        }
        if let Some(within) = numbered_within(expr) {
            let mut key = self.key_of(within, computed, "its row_number");
            key.parts.push((attribute, Name::from("the row's number")));
            rows.add_keys([key]);
        } else if self.is_constant(expr) {
            rows.constants.push(attribute);
        } else if let Some(inner) = self.plain_column(expr) {
            rows.add_link(attribute, self.attributes.of(inner));
        }
    }

    /// The key made of some expressions. One that is not a column may stand in the select list too.
    fn key_of<'e>(
        &mut self,
        exprs: impl IntoIterator<Item = &'e Expr>,
        computed: &[(ColumnId, &Expr)],
        words: &'static str,
    ) -> Key {
        let mut parts: Vec<(Attribute, Name)> = Vec::new();
        let mut span: Option<Span> = None;
        for expr in exprs {
            span = Some(span.unwrap_or(expr.span).to(expr.span));
            let selected = || computed.iter().find(|(_, item)| is_same(item, expr) && self.is_steady(item));
            match expr.as_column().or_else(|| selected().map(|(column, _)| *column)) {
                Some(column) => parts.push((self.attributes.of(column), self.attributes.name(column))),
                None if self.is_constant(expr) => {}
                None => parts.push((self.attributes.fresh(), Name::from("an expression"))),
            }
        }
        Key { parts, origin: KeyOrigin::Clause(words, span.filter(|span| span.start < span.end)) }
    }
}
