//! Where the value of a column or an expression comes from.

use super::outputs::Tracer;
use super::{Origin, Output, Sources, Use};
use crate::bind::bound::{ColumnId, Definition, Expr, ExprKind, Rel, RelId};
use crate::model::{Name, Type};
use crate::sql::plan::{JoinKind, Literal, Operation, TableRef};

/// A larger set is kept once and referred to, so that no column's list grows with the width of a table.
const MAX_UNSHARED: usize = 24;
/// A part that lies deeper within a value is traced as the whole value.
const MAX_STEPS: usize = 6;

/// One step from a value to one of its parts.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Accessor {
    Field(Name),
    FieldAt(usize),
    /// An element of an array, or a value of a map.
    Element,
    Key,
}

impl Tracer<'_> {
    /// Stores a set once, and returns a reference to it that is used as `usage` or more weakly.
    pub(super) fn share(&mut self, sources: Sources, usage: Use) -> Sources {
        self.result.shared.push(sources);
        Sources::of(Origin::Shared(self.result.shared.len() as u32 - 1), usage)
    }

    pub(super) fn compact(&mut self, sources: Sources, usage: Use) -> Sources {
        if sources.len() > MAX_UNSHARED { self.share(sources, usage) } else { sources }
    }

    /// What the script has stored in a temporary table.
    pub(super) fn stored_in(&mut self, table: &TableRef) -> Option<&[Output]> {
        let (outputs, was_seen) = table.temporary.then(|| self.temporary.entry(table.name).or_default())?;
        *was_seen = true;
        Some(outputs)
    }

    /// The sources of a column, or of the part of it that `steps` lead to.
    pub(super) fn column(&mut self, column: ColumnId, steps: &[Accessor]) -> Sources {
        let steps = if steps.len() > MAX_STEPS { &[] } else { steps };
        let known = if steps.is_empty() {
            self.values[column.index()].as_ref()
        } else {
            self.parts.get(&(column, steps.to_vec()))
        };
        if let Some(known) = known {
            return known.clone();
        }
        let sources = self.definition(column, steps);
        let sources = if self.bound[column].is_open { sources } else { self.compact(sources.unnamed(), Use::Value) };
        if steps.is_empty() {
            self.values[column.index()] = Some(sources.clone());
        } else {
            self.parts.insert((column, steps.to_vec()), sources.clone());
        }
        sources
    }

    /// All of these columns at once.
    pub(super) fn columns(&mut self, columns: &[ColumnId], steps: &[Accessor]) -> Sources {
        self.each(columns, steps).unnamed()
    }

    fn each(&mut self, columns: &[ColumnId], steps: &[Accessor]) -> Sources {
        Sources::union(columns.iter().map(|column| self.column(*column, steps)))
    }

    fn definition(&mut self, column: ColumnId, steps: &[Accessor]) -> Sources {
        let bound = self.bound;
        match &bound[column].definition {
            Definition::Stored { scan, name, .. } => self.stored(*scan, *name),
            Definition::Computed { expr, .. } => self.expression(expr, steps),
            Definition::Listed { cells, .. } => self.expressions(cells.iter(), steps),
            Definition::Generated { call, position } => self.generated(call, *position, steps),
            Definition::Used { of, .. } | Definition::Without { of, .. } => self.column(*of, steps),
            Definition::Presumed(of) => self.column(*of, if bound[*of].is_open { &[] } else { steps }),
            Definition::Recursive { cte, position } => {
                // The set is filled in afterwards, since it may lead back to itself.
                let reference = self.share(Sources::default(), Use::Value);
                let set = self.result.shared.len() - 1;
                self.values[column.index()] = Some(reference.clone());
                self.result.shared[set] =
                    self.columns(bound[*cte].columns.get(*position..=*position).unwrap_or_default(), &[]);
                reference
            }
            Definition::Merged { rel, branches } => {
                let Rel::SetOperation(all) = &bound[*rel].rel else { return self.each(branches, steps) };
                let givers = branches.iter().zip(all).filter(|(_, branch)| branch.operator.gives_rows());
                Sources::union(givers.map(|(column, _)| self.column(*column, steps)))
            }
            Definition::Optional { join, input, of } => {
                let value = self.column(*of, steps);
                if !self.outer_joins.contains_key(&(*join, *input)) {
                    self.rows_of(*join);
                }
                let matched = self.outer_joins.get(&(*join, *input)).map(|join| join.matched.clone());
                Sources::union([value, matched.unwrap_or_default()])
            }
            Definition::Pivoted { values, picked_by } => {
                Sources::union([self.each(values, &[]), self.each(picked_by, &[]).used_as(Use::Condition)])
            }
            Definition::Key { kind: JoinKind::Right, right, .. } => self.column(*right, steps),
            Definition::Key { kind: JoinKind::Full, left, right } => self.each(&[*left, *right], steps),
            Definition::Key { left, .. } => self.column(*left, steps),
            Definition::OneOf(candidates) => self.each(candidates, steps).uncertain(),
            Definition::Likeliest { column, others } => Sources::union([
                self.column(*column, steps),
                self.each(others, &[]).uncertain().used_as(Use::Condition),
            ]),
            Definition::Guessed { values, conditions } => {
                Sources::union([self.each(values, &[]), self.columns(conditions, &[]).used_as(Use::Condition)])
                    .uncertain()
            }
            Definition::NoTable => Sources::default(),
        }
    }

    fn stored(&mut self, scan: RelId, name: Option<Name>) -> Sources {
        let Rel::Scan(scan) = &self.bound[scan].rel else { return Sources::default() };
        let table = scan.table.name;
        match (self.stored_in(&scan.table), name) {
            (Some(outputs), Some(name)) => Sources::union(outputs.iter().filter_map(|output| output.sources_of(name))),
            (Some(outputs), None) => outputs.iter().flat_map(Output::column_sources).copied().collect(),
            (None, _) => {
                Sources::of(name.map_or(Origin::Namesake(table), |name| Origin::Column(table, name)), Use::Value)
            }
        }
    }

    pub(super) fn expressions<'e>(&mut self, all: impl IntoIterator<Item = &'e Expr>, steps: &[Accessor]) -> Sources {
        Sources::union(all.into_iter().map(|expr| self.expression(expr, steps)))
    }

    fn expression(&mut self, expr: &Expr, steps: &[Accessor]) -> Sources {
        let deeper = |step: Accessor| [&[step], steps].concat();
        match (&expr.kind, expr.operands()) {
            (ExprKind::Column(column), _) => self.column(*column, steps).unnamed(),
            (ExprKind::Subquery { rel, columns }, _) => {
                Sources::union([self.columns(columns, steps), self.rows_of(*rel).deciders])
            }
            (ExprKind::Apply(Operation::Exists, _), [Expr { kind: ExprKind::Subquery { rel, .. }, .. }]) => {
                self.rows_of(*rel).deciders
            }
            (ExprKind::Apply(Operation::Field(name), _), [value]) => {
                self.expression(value, &deeper(Accessor::Field(*name)))
            }
            (ExprKind::Apply(Operation::Index, _), [value, index]) => {
                let step = index
                    .as_text()
                    .filter(|_| matches!(value.ty, Type::Struct(_)))
                    .map_or(Accessor::Element, Accessor::Field);
                Sources::union([self.expression(value, &deeper(step)), self.expression(index, &[])])
            }
            (ExprKind::Apply(operation, _), operands) if let Some(part) = self.part(operation, operands, steps) => part,
            (_, operands) => self.expressions(operands, &[]),
        }
    }

    /// A part of a value, where the operation that builds or chooses that value shows where the part comes from.
    fn part(&mut self, operation: &Operation, operands: &[Expr], steps: &[Accessor]) -> Option<Sources> {
        let (step, rest) = steps.split_first()?;
        let is_wanted = |position: usize, name: Option<Name>| match step {
            Accessor::Field(wanted) => name.is_some_and(|name| name.eq_ignore_ascii_case(wanted)),
            _ => *step == Accessor::FieldAt(position),
        };
        Some(match (operation, operation.function().unwrap_or_default(), step) {
            (Operation::Row(names), ..) => {
                self.expression(&operands[(0..names.len()).find(|at| is_wanted(*at, names[*at]))?], rest)
            }
            (_, "named_struct", _) => {
                let (_, pair) = operands.chunks(2).enumerate().find(|(at, pair)| is_wanted(*at, pair[0].as_text()))?;
                self.expression(pair.get(1)?, rest)
            }
            (_, "array" | "collect_list" | "collect_set" | "array_agg", Accessor::Element) => {
                self.expressions(operands, rest)
            }
            (_, "map", Accessor::Key) => self.expressions(operands.iter().step_by(2), rest),
            (_, "map", Accessor::Element) => self.expressions(operands.iter().skip(1).step_by(2), rest),
            (_, "coalesce" | "nvl" | "ifnull" | "if" | "first" | "last" | "any_value", _)
            | (Operation::Case { .. }, ..) => {
                // A condition has no such part, so all of it counts.
                self.expressions(operands, steps)
            }
            _ => return None,
        })
    }

    fn generated(&mut self, call: &Expr, position: Option<usize>, steps: &[Accessor]) -> Sources {
        let (Some(position), Some(function), [first, rest @ ..]) = (position, call.function(), call.operands()) else {
            return self.expression(call, &[]);
        };
        let function = function.trim_end_matches("_outer");
        let among_values = position.checked_sub(usize::from(function == "posexplode"));
        match (function, &first.ty, among_values) {
            ("stack", ..)
                if let ExprKind::Literal(Literal::Integer(rows @ 1..)) = first.kind
                    && !rest.iter().any(|value| value.as_column().is_some_and(|column| self.bound[column].is_open)) =>
            {
                let width = rest.len().div_ceil(rows as usize).max(1);
                self.expressions(rest.iter().skip(position).step_by(width), steps)
            }
            ("json_tuple" | "parse_url_tuple", ..) => {
                self.expressions([first].into_iter().chain(rest.get(position)), &[])
            }
            ("inline", ..) => {
                self.expression(first, &[&[Accessor::Element, Accessor::FieldAt(position)], steps].concat())
            }
            ("explode" | "posexplode", Type::Map(_), Some(0)) => {
                self.expression(first, &[&[Accessor::Key], steps].concat())
            }
            ("explode" | "posexplode", Type::Map(_) | Type::Array(_), Some(_)) => {
                self.expression(first, &[&[Accessor::Element], steps].concat())
            }
            _ => self.expression(call, &[]),
        }
    }
}
