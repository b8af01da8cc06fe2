//! Which values are never NULL, and the two ways in which a NULL drops rows in silence: NOT IN, and a filter after an
//! outer join.

use super::Fold;
use super::attribute::{Visit, columns_in, home, walk};
use super::knowledge::Knowledge;
use crate::bind::bound::{ColumnId, Definition, Expr, ExprKind, JoinInput, Rel, RelId};
use crate::bind::{BindFinding, BindFindingKind};
use crate::lineage::dates;
use crate::model::{DateName, HashMap, Span, Type};
use crate::sql::plan::{Arithmetic, Comparison, JoinKind, Literal, Operation, Quantifier};

const NEVER_NULL: [&str; 7] = ["collect_list", "collect_set", "count", "count_if", "dense_rank", "rank", "row_number"];
/// These functions give NULL if and only if an argument is NULL.
const AS_THEIR_ARGUMENTS: [&str; 12] =
    ["abs", "concat", "length", "lower", "ltrim", "md5", "replace", "rtrim", "substr", "substring", "trim", "upper"];

/// Adds the columns of which a NULL makes the whole value NULL.
fn add_propagated(value: &Expr, columns: &mut Vec<ColumnId>) {
    let propagates = match (&value.kind, value.function()) {
        (ExprKind::Column(column), _) => return columns.push(*column),
        (_, Some(name)) => name != "concat_ws" && dates::folds(name) || AS_THEIR_ARGUMENTS.contains(&name),
        (ExprKind::Apply(operation, _), None) => matches!(
            operation,
            Operation::Cast { .. }
                | Operation::Arithmetic(_)
                | Operation::Negate
                | Operation::Field(_)
                | Operation::Compare(_)
        ),
        _ => false,
    };
    if propagates {
        for operand in value.operands() {
            add_propagated(operand, columns);
        }
    }
}

/// The columns that are not NULL in any row that passes a condition.
pub fn rejected(condition: &Expr) -> Vec<ColumnId> {
    let mut columns = Vec::new();
    add_rejected(condition, true, &mut columns);
    columns
}

/// Adds the columns that are not NULL wherever a condition comes to `truth`.
fn add_rejected(condition: &Expr, truth: bool, columns: &mut Vec<ColumnId>) {
    let ExprKind::Apply(operation, operands) = &condition.kind else { return add_propagated(condition, columns) };
    match operation {
        Operation::And | Operation::Or if (*operation == Operation::And) == truth => {
            for part in operands {
                add_rejected(part, truth, columns);
            }
        }
        Operation::And | Operation::Or => {
            let mut in_all = Vec::new();
            let mut in_next = Vec::new();
            add_rejected(&operands[0], truth, &mut in_all);
            for part in &operands[1..] {
                in_next.clear();
                add_rejected(part, truth, &mut in_next);
                in_all.retain(|column| in_next.contains(column));
            }
            columns.extend(in_all);
        }
        Operation::Not => add_rejected(&operands[0], !truth, columns),
        Operation::Is(None) if !truth => add_propagated(&operands[0], columns),
        Operation::Call { name, .. } if name.as_str() == if truth { "isnotnull" } else { "isnull" } => {
            for operand in operands {
                add_propagated(operand, columns);
            }
        }
        Operation::Between | Operation::In | Operation::Like(..) => add_propagated(&operands[0], columns),
        Operation::Quantified(_, Quantifier::Any) if truth => add_propagated(&operands[0], columns),
        _ => add_propagated(condition, columns),
    }
}

fn speaks_of_null(expr: &Expr) -> bool {
    matches!(expr.kind, ExprKind::Apply(Operation::Is(None), _))
        || matches!(expr.function(), Some("isnull" | "isnotnull"))
        || expr.as_text().is_some_and(|text| text.is_empty() || text.eq_ignore_ascii_case("null"))
}

/// The subquery of a NOT IN.
fn excluded_by(expr: &Expr) -> Option<&Expr> {
    match &expr.kind {
        ExprKind::Apply(Operation::Not, inner) => match &inner[0].kind {
            ExprKind::Apply(Operation::Quantified(Comparison::Equal, Quantifier::Any), operands) => operands.get(1),
            _ => None,
        },
        ExprKind::Apply(Operation::Quantified(Comparison::NotEqual, Quantifier::All), operands) => operands.get(1),
        _ => None,
    }
}

impl Fold<'_> {
    pub(super) fn is_never_null(&mut self, expr: &Expr, rows: &Knowledge) -> bool {
        let (operation, operands) = match &expr.kind {
            ExprKind::Column(column) => return rows.not_null.contains(&self.attributes.of(*column)),
            ExprKind::Literal(literal) => return !matches!(literal, Literal::Null | Literal::Other(_, Type::Unknown)),
            ExprKind::Over { operands, .. } => {
                return operands[0].function().is_some_and(|it| NEVER_NULL.contains(&it));
            }
            ExprKind::Apply(operation, operands) => (operation, &operands[..]),
            _ => return false,
        };
        let needed = match (operation, operation.function().unwrap_or_default()) {
            (Operation::Is(_) | Operation::Exists | Operation::NullSafeEqual, _) => return true,
            (_, name) if NEVER_NULL.contains(&name) => return true,
            (_, "coalesce" | "nvl" | "ifnull") => return operands.iter().any(|it| self.is_never_null(it, rows)),
            (Operation::Case { has_else: true, has_operand }, _) => {
                let mut results = operands[usize::from(*has_operand)..].chunks(2).filter_map(<[Expr]>::last);
                return results.all(|result| self.is_never_null(result, rows));
            }
            (_, "if") => operands.get(1..).unwrap_or_default(),
            (_, "concat_ws") => operands.get(..1).unwrap_or_default(),
            // A group has a row. Where there may be none, nothing is known of any column any more.
            (_, "min" | "max") if operands.iter().all(|it| it.as_column().is_some()) => operands,
            (Operation::Cast { to, .. }, _) if super::select::is_lossless(&operands[0].ty, to) => operands,
            (Operation::Arithmetic(signs), _) if signs.iter().all(|sign| *sign == Arithmetic::Concat) => operands,
            (_, name) if AS_THEIR_ARGUMENTS.contains(&name) && name != "abs" => operands,
            _ => return false,
        };
        needed.iter().all(|operand| self.is_never_null(operand, rows))
    }

    /// Folds the subqueries of a relation, and looks at each NOT IN among its `exprs`.
    pub(super) fn check_subqueries<'e>(&mut self, rel: RelId, exprs: impl Iterator<Item = &'e Expr>) {
        let subqueries = &self.bound[rel].subqueries;
        if subqueries.is_empty() {
            return;
        }
        let known: HashMap<RelId, Knowledge> =
            subqueries.iter().map(|inner| (*inner, self.knowledge(*inner))).collect();
        let mut open: Vec<&Expr> = exprs.collect();
        while let Some(expr) = open.pop() {
            open.extend(expr.operands());
            let Some(ExprKind::Subquery { rel: inner, columns }) = excluded_by(expr).map(|it| &it.kind) else {
                continue;
            };
            let Some(rows) = known.get(inner) else { continue };
            let may_be_null = |column: &&ColumnId| {
                !self.bound[**column].is_open
                    && !rows.not_null.contains(&self.attributes.of(**column))
                    && !self.is_key_or_partition(**column)
            };
            if let Some(column) = columns.iter().find(may_be_null) {
                let (cause, place) = self.cause_of_null(*column);
                let message = format!("one NULL in the subquery makes this NOT IN keep no row, and {cause}");
                let help = "write NOT EXISTS or LEFT ANTI JOIN, or add `IS NOT NULL` to the subquery";
                let labels = Vec::from_iter(place.map(|span| (span, "the NULL comes from here".to_owned())));
                self.report(
                    rel,
                    BindFinding { labels, ..BindFinding::new(BindFindingKind::NotInNull, expr.span, message, help) },
                );
            }
        }
    }

    /// Returns whether the column is a key or a partition. Nobody expects a NULL there, and a warning about one would
    /// only be noise.
    fn is_key_or_partition(&self, column: ColumnId) -> bool {
        let Definition::Stored { scan, name: Some(name), .. } = self.bound[column].definition else { return false };
        let Rel::Scan(scan) = &self.bound[scan].rel else { return false };
        let Some(entry) = (self.catalog)(scan.table.name) else { return false };
        let mut partitions = entry.layout.iter().flat_map(|layout| &layout.partitions);
        entry.facts.declared_key.contains(&name) || partitions.any(|(partition, _)| *partition == name)
    }

    fn cause_of_null(&self, column: ColumnId) -> (String, Option<Span>) {
        let bound = self.bound;
        let mut cause = ("its value may be NULL".to_owned(), None);
        let own = |rel: RelId, span: Span| (!bound[rel].is_repeat).then_some(span);
        walk(bound, vec![column], |column| {
            cause = match &bound[column].definition {
                Definition::Optional { join, input, .. } if let Rel::Join(inputs) = &bound[*join].rel => {
                    ("an outer join gives one".into(), own(*join, inputs[*input].span))
                }
                Definition::Computed { rel, expr } => match expr.kind {
                    ExprKind::Apply(Operation::Case { has_else: false, .. }, _) => {
                        ("a CASE with no ELSE gives one".into(), own(*rel, expr.span))
                    }
                    _ => ("an expression may give one".into(), own(*rel, expr.span)),
                },
                Definition::Stored { scan, name: Some(name), behind }
                    if let Rel::Scan(scan) = &bound[*scan].rel
                        && behind.is_empty() =>
                {
                    (format!("nothing says that {}.{name} has none", scan.table.name), None)
                }
                _ => return Visit::Deeper,
            };
            Visit::Found
        });
        cause
    }

    pub(super) fn check_outer_joins(&mut self, select: RelId, from: Option<RelId>, filter: &Expr) {
        let Some(Rel::Join(inputs)) = from.map(|from| &self.bound[from].rel) else { return };
        let mut undone: Vec<(Span, &Expr)> = Vec::new();
        let mut meant = Vec::new();
        for part in filter.conjuncts() {
            // To ask for a partner outright shows that the author knows what becomes of the other rows.
            let asks_for_partner = part.any(&speaks_of_null);
            let mut tested = rejected(part);
            if asks_for_partner && !tested.is_empty() {
                tested = columns_in(part);
            }
            for join in tested.into_iter().filter_map(|column| self.join_that_pads(inputs, column)) {
                if asks_for_partner {
                    meant.push(join);
                } else if undone.iter().all(|(known, _)| *known != join) && !self.compares_the_sides(inputs, part) {
                    undone.push((join, part));
                }
            }
        }
        for (join, part) in undone.into_iter().filter(|(join, _)| !meant.contains(join)) {
            let message = "this filter drops every row that the outer join keeps without a partner";
            let help =
                "move it into a subquery of that side, or into a LEFT JOIN's ON; if those rows should go, write JOIN";
            let labels = vec![(join, "this join fills that side with NULL".to_owned())];
            self.report(
                select,
                BindFinding { labels, ..BindFinding::new(BindFindingKind::UndoneOuterJoin, part.span, message, help) },
            );
        }
    }

    /// Returns whether the condition is about pairs of rows, and so is meant to drop those that have no partner. One
    /// that only picks the same day on both sides is not.
    fn compares_the_sides(&self, inputs: &[JoinInput], condition: &Expr) -> bool {
        let columns = columns_in(condition);
        let is_partition =
            |column: &ColumnId| DateName::of(&self.attributes.name(*column)) == Some(DateName::Partition);
        let input_of = |column: &ColumnId| self.input_of(inputs, *column);
        let picks_same_day = !self.equated(condition).is_empty() && columns.iter().all(is_partition);
        columns.iter().any(|it| input_of(it) != input_of(&columns[0])) && !picks_same_day
    }

    fn input_of(&self, inputs: &[JoinInput], column: ColumnId) -> Option<usize> {
        let rel = home(self.bound, column)?;
        inputs.iter().position(|input| (input.rel..self.bound[input.rel].end).contains(&rel))
    }

    /// The place of the first outer join among `inputs` that may fill a column with NULL.
    fn join_that_pads(&self, inputs: &[JoinInput], column: ColumnId) -> Option<Span> {
        let own = self.input_of(inputs, column)?;
        let pads = |(number, input): &(usize, &JoinInput)| match input.kind {
            JoinKind::Left => *number == own,
            JoinKind::Right => *number > own,
            JoinKind::Full => *number >= own,
            _ => false,
        };
        inputs.iter().enumerate().find(pads).map(|(_, input)| input.span)
    }
}
