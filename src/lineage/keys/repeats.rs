//! Finds joins on part of a key, which repeat the rows of their other side.
//!
//! Such a join is often meant, so it is only noted. The note travels up with the rows, and is dropped as soon as
//! anything shows that the author knows: a filter or a group on the rest of the key, or a deduplication. It becomes a
//! finding where the repeated rows are summed, counted, or stored under a declared key.

use std::ops::Range;

use super::attribute::{Attribute, Visit, columns_in, home, walk};
use super::joins::Side;
use super::knowledge::{KeyOrigin, Knowledge};
use super::{Fold, Standard};
use crate::bind::bound::{ColumnId, Definition, Expr, ExprKind, RelId, Select};
use crate::bind::{BindFinding, BindFindingKind};
use crate::model::{DateName, Name, Span, join};
use crate::sql::plan::{Comparison, Operation};

/// A longer key mostly lists columns that are only carried along, as in `GROUP BY id, name, phone, address`.
const MAX_MISSING: usize = 2;
/// A column whose name ends in one of these describes a thing, and does not tell things apart.
const LABELS: [&str; 6] = ["name", "nm", "title", "desc", "description", "label"];

#[derive(Clone)]
pub struct Repeat {
    rel: RelId,
    span: Span,
    /// The side that has several rows for each of the other.
    many: Range<RelId>,
    repeated: Range<RelId>,
    key: Vec<Name>,
    origin: KeyOrigin,
    /// The parts of the key that the join leaves open.
    missing: Vec<(Attribute, Name)>,
}

impl Repeat {
    /// The first input of a query sets what one row stands for, so rows that only it multiplies are meant to be counted.
    fn multiplies_earlier_rows(&self) -> bool {
        self.repeated.start < self.many.start
    }
}

/// The columns whose values an expression adds up, as opposed to those that only choose among its values.
fn amounts_in(expr: &Expr) -> Vec<ColumnId> {
    match expr.branches() {
        Some(branches) => branches.iter().flat_map(|branch| amounts_in(branch.result)).collect(),
        None if matches!(expr.kind, ExprKind::Apply(Operation::Case { .. }, _)) => Vec::new(),
        None => expr.as_column().into_iter().chain(expr.operands().iter().flat_map(amounts_in)).collect(),
    }
}

impl Fold<'_> {
    /// Returns the repeat that a join makes, if it is on only a part of a key of the side `many`. Say that `payments` has
    /// the key `(order_id, number)`. Then `orders JOIN payments USING (order_id)` leaves `number` open, and repeats
    /// each order once for each of its payments.
    pub(super) fn repeat(&mut self, rel: RelId, span: Span, on: &Expr, many: &Side, other: &Side) -> Option<Repeat> {
        if self.standard == Standard::Proof || many.rows.keys.is_empty() || many.is_unique() {
            return None;
        }
        let through_join = many.rows.determined_by(many.joined.iter().copied());
        let constant = many.rows.determined_by([]);
        let is_joined = |attribute: &Attribute| through_join.contains(attribute) && !constant.contains(attribute);
        let mut keys = many.rows.keys.iter().filter(|key| key.origin != KeyOrigin::Derived);
        let key = keys.find(|key| key.parts.iter().any(|(attribute, _)| is_joined(attribute)))?;
        let is_declared = |name: &Name| match key.origin {
            KeyOrigin::Table(table) => (self.catalog)(table).is_some_and(|it| it.facts.declared_key.contains(name)),
            _ => false,
        };
        let is_label = |name: &Name| {
            let ends_like_one = name.rsplit('_').next().is_some_and(|end| LABELS.contains(&end));
            (ends_like_one || name.ends_with("name")) && !is_declared(name)
        };
        let open = key.parts.iter().filter(|(attribute, name)| !many.pinned.contains(attribute) && !is_label(name));
        let varies = |attribute: &Attribute| is_joined(attribute) || !many.pinned.contains(attribute);
        let repeat = Repeat {
            rel,
            span,
            many: many.rels.clone(),
            repeated: other.rels.clone(),
            key: key.parts.iter().filter(|(it, _)| varies(it)).map(|(_, name)| *name).collect(),
            origin: key.origin,
            missing: open.copied().collect(),
        };
        // A range on the rest of the key, as with a table of history, picks one row in a way that no key shows.
        let is_narrowed = self.names_missing(&repeat, self.narrowed_by(on));
        ((1..=MAX_MISSING).contains(&repeat.missing.len()) && !is_narrowed).then_some(repeat)
    }

    /// The columns of which a condition may pick one value. `dt <= '${ds}'` still takes every day so far.
    fn narrowed_by(&self, condition: &Expr) -> Vec<ColumnId> {
        let takes_every_day = |part: &&Expr| {
            let (day, limit) = match &part.kind {
                ExprKind::Apply(Operation::Compare(Comparison::Less | Comparison::LessOrEqual), sides) => {
                    (&sides[0], &sides[1])
                }
                ExprKind::Apply(Operation::Compare(Comparison::Greater | Comparison::GreaterOrEqual), sides) => {
                    (&sides[1], &sides[0])
                }
                _ => return false,
            };
            let name = day.as_column().map(|column| self.attributes.name(column));
            name.is_some_and(|it| DateName::of(&it) == Some(DateName::Partition)) && columns_in(limit).is_empty()
        };
        condition.conjuncts().into_iter().filter(|part| !takes_every_day(part)).flat_map(columns_in).collect()
    }

    fn names_missing(&mut self, repeat: &Repeat, columns: Vec<ColumnId>) -> bool {
        walk(self.bound, columns, |column| {
            let attribute = self.attributes.of(column);
            if repeat.missing.iter().any(|(missing, _)| *missing == attribute) { Visit::Found } else { Visit::Deeper }
        })
    }

    fn draws_on(&self, columns: Vec<ColumnId>, rels: &Range<RelId>) -> bool {
        walk(self.bound, columns, |column| match home(self.bound, column) {
            Some(rel) if rels.contains(&rel) => Visit::Found,
            _ => Visit::Deeper,
        })
    }

    /// A filter before a join shows that the author knows of a side's days just as one after it does.
    pub(super) fn excuse_keys_whose_days_are_picked(&mut self, rows: &mut Knowledge, condition: &Expr) {
        for key in &mut rows.keys {
            let is_open_day = |(attribute, name): &&(Attribute, Name)| {
                !rows.constants.contains(attribute) && DateName::of(name) == Some(DateName::Partition)
            };
            let Some(&(day, _)) = key.parts.iter().find(is_open_day) else { continue };
            let picks_a_day = walk(self.bound, self.narrowed_by(condition), |column| {
                if self.attributes.of(column) == day { Visit::Found } else { Visit::Deeper }
            });
            // A join on the day picks none.
            let is_joined_on = rows.links.iter().any(|(_, second)| *second == day);
            if picks_a_day && !is_joined_on {
                key.origin = KeyOrigin::Derived;
            }
        }
    }

    pub(super) fn forget_repeats_that_are_filtered(&mut self, rows: &mut Knowledge, condition: &Expr) {
        if rows.repeats.is_empty() {
            return;
        }
        let is_window = |expr: &Expr| expr.any(&|part| matches!(part.kind, ExprKind::Over { .. }));
        let ranks = is_window(condition)
            || walk(self.bound, columns_in(condition), |column| match &self.bound[column].definition {
                Definition::Computed { expr, .. } if is_window(expr) => Visit::Found,
                _ => Visit::Deeper,
            });
        let narrowed = self.narrowed_by(condition);
        // To ask for NULL on the side with many rows keeps the rows that have no partner, and those come once.
        let is_null_test = |part: &&Expr| matches!(part.kind, ExprKind::Apply(Operation::Is(None), _));
        let absent: Vec<ColumnId> =
            condition.conjuncts().into_iter().filter(is_null_test).flat_map(columns_in).collect();
        let absent: Vec<ColumnId> =
            absent.into_iter().filter(|it| matches!(self.bound[*it].definition, Definition::Optional { .. })).collect();
        rows.repeats.retain(|repeat| {
            !ranks && !self.names_missing(repeat, narrowed.clone()) && !self.draws_on(absent.clone(), &repeat.many)
        });
    }

    /// Looks at each sum and count of a select list.
    pub(super) fn check_totals(&mut self, rows: &Knowledge, select: &Select, computed: &[(ColumnId, &Expr)]) {
        for repeat in &rows.repeats {
            let mut open: Vec<(&Expr, &[Expr])> =
                computed.iter().rev().map(|it| (it.1, &select.group_by[..])).collect();
            while let Some((expr, groups)) = open.pop() {
                match &expr.kind {
                    ExprKind::Over { operands, partition_keys, .. } if select.group_by.is_empty() => {
                        open.push((&operands[0], &operands[1..=*partition_keys]));
                    }
                    ExprKind::Over { operands, .. } => {
                        open.extend(operands[0].operands().iter().map(|it| (it, groups)));
                    }
                    // The aggregate's filter may pick one of the repeated rows.
                    ExprKind::Apply(Operation::Filtered, operands)
                        if self.draws_on(operands[1..].iter().flat_map(columns_in).collect(), &repeat.many) => {}
                    ExprKind::Apply(Operation::Call { name, is_distinct: false }, _)
                        if matches!(name.as_str(), "sum" | "count" | "avg") =>
                    {
                        if self.is_inflated(repeat, expr, groups) {
                            self.report_repeat(repeat, expr.span, format!("this {name} takes them in several times"));
                            break;
                        }
                    }
                    _ => open.extend(expr.operands().iter().rev().map(|operand| (operand, groups))),
                }
            }
        }
    }

    fn is_inflated(&mut self, repeat: &Repeat, total: &Expr, groups: &[Expr]) -> bool {
        let groups: Vec<ColumnId> = groups.iter().flat_map(columns_in).collect();
        // Of two missing parts, one often determines the other.
        if self.names_missing(repeat, [groups.clone(), columns_in(total)].concat()) {
            return false;
        }
        let repeats_days = repeat.missing.iter().all(|(_, name)| DateName::of(name) == Some(DateName::Partition));
        // In `orders JOIN payments`, `sum(payments.amount)` is right, and `sum(orders.amount)` is too high. A total that
        // picks or groups by a column of `payments` is taken to be meant too. That does not hold where the many rows
        // are only copies of one row from several days.
        let mut meant = amounts_in(total);
        if !repeats_days {
            meant.extend(columns_in(total));
            meant.extend(groups.into_iter().filter(|_| total.function() == Some("count")));
        }
        if self.draws_on(meant, &repeat.many) {
            return false;
        }
        let adds_an_amount = total.function() != Some("count") && self.draws_on(amounts_in(total), &repeat.repeated);
        adds_an_amount || repeat.multiplies_earlier_rows()
    }

    /// Checks that repeated rows do not reach a table's declared key. `key` holds the columns that fill it.
    pub(super) fn check_declared_key(&mut self, rows: &Knowledge, key: &[ColumnId], table: Span, names: &[Name]) {
        for repeat in &rows.repeats {
            if !self.draws_on(key.to_vec(), &repeat.many) {
                self.report_repeat(repeat, table, format!("they break this table's key ({})", join(names, ", ")));
            }
        }
    }

    fn report_repeat(&mut self, repeat: &Repeat, reached: Span, harm: String) {
        let key = join(&repeat.key, ", ");
        let missing = join(repeat.missing.iter().map(|(_, name)| name), " and ");
        let mut labels = vec![(reached, harm)];
        let (owner, keyed_table) = match repeat.origin {
            KeyOrigin::Table(table) => (table.to_string(), Some(table)),
            KeyOrigin::Clause(words, span) => {
                labels.extend(span.map(|span| (span, "the key comes from here".to_owned())));
                (format!("one side, by {words},"), None)
            }
            KeyOrigin::Derived => return,
        };
        let message =
            format!("this join repeats rows: {owner} has a row for each ({key}), and it leaves out {missing}");
        let help = if repeat.missing.iter().all(|(_, name)| DateName::of(name).is_some()) {
            format!("pick one {missing} of that side, or join on it too")
        } else {
            format!("join on {missing} too, or bring that side to one row for each joined value first")
        };
        let finding = BindFinding::new(BindFindingKind::FanOut, repeat.span, message, help);
        self.report(repeat.rel, BindFinding { labels, keyed_table, ..finding });
    }
}
