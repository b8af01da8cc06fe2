//! What a join does to the columns of its inputs.

use super::Binder;
use super::bound::{ColumnId, Definition, Expr, ExprKind, JoinInput, Rel, RelId};
use super::lookup::Scope;
use super::relation::{Field, FieldName, Relation, Visible};
use crate::model::{Dialect, HashSet, Name, Span, Type};
use crate::sql::plan::{self, Comparison, JoinCondition, JoinKind, Operation};

/// A column of USING, with that column on the left and on the right.
type Key = (Name, ColumnId, ColumnId);

impl<'a> Binder<'a> {
    pub(super) fn join(&mut self, inputs: &'a [plan::JoinInput], outer: Option<&Scope<'_, 'a>>) -> Relation {
        self.node(|binder, rel| {
            let mut joined = binder.relation(&inputs[0].rel, outer);
            let mut bound = vec![JoinInput {
                kind: JoinKind::Inner,
                rel: joined.rel,
                span: inputs[0].span,
                condition: None,
                is_unique: false,
                is_lateral: false,
            }];
            for input in &inputs[1..] {
                let next = binder.join_next(&mut joined, input, (rel, bound.len()), outer);
                bound.push(next);
            }
            joined.rel = rel;
            joined.unique_by = None;
            (Rel::Join(bound), joined)
        })
    }

    /// Adds an input's fields to those of the inputs before it. `place` is the join, and the input's number in it.
    fn join_next(
        &mut self,
        joined: &mut Relation,
        input: &'a plan::JoinInput,
        place: (RelId, usize),
        outer: Option<&Scope<'_, 'a>>,
    ) -> JoinInput {
        let beside = Scope::new(joined, outer);
        let right = self.relation(&input.rel, if input.lateral { Some(&beside) } else { outer });
        let keys = self.keys(joined, &right, input);
        let split = joined.fields().len();
        joined.fields_mut().extend_from_slice(right.fields());
        let condition = match &input.condition {
            JoinCondition::On(condition) => Some(self.expression(condition, &Scope::new(joined, outer))),
            JoinCondition::Natural if joined.is_open() => {
                let any = self.guessed(joined.column_ids(), []);
                Some(self.reference(any, input.span))
            }
            _ => self.equalities(&keys, input.span),
        };
        for condition in condition.iter().filter(|_| !matches!(input.condition, JoinCondition::Natural)) {
            self.check_filter(condition, "ON");
        }
        let is_unique = matches_one_row(&right, condition.as_ref());
        let fields = joined.fields_mut();
        let optional = match input.kind {
            JoinKind::Left => split..fields.len(),
            JoinKind::Right => 0..split,
            _ => 0..0,
        };
        for field in &mut fields[optional] {
            field.column =
                self.add_like(field.column, Definition::Optional { join: place.0, input: place.1, of: field.column });
        }
        if matches!(input.kind, JoinKind::Semi | JoinKind::Anti) {
            fields.truncate(split);
        }
        self.merge_keys(fields, &keys, input.kind);
        JoinInput {
            kind: input.kind,
            rel: right.rel,
            span: input.span,
            condition,
            is_unique,
            is_lateral: input.lateral,
        }
    }

    fn keys(&mut self, left: &Relation, right: &Relation, input: &plan::JoinInput) -> Vec<Key> {
        let is_shared = |name: &Name| right.called(&[], FieldName::Known(*name)).next().is_some();
        let names: Vec<(Name, Span)> = match &input.condition {
            JoinCondition::Using(columns) => columns.iter().map(|column| (column.name, column.span)).collect(),
            JoinCondition::Natural => left
                .columns()
                .filter_map(|field| field.name.known())
                .filter(is_shared)
                .map(|name| (name, input.span))
                .collect(),
            JoinCondition::On(_) | JoinCondition::None => Vec::new(),
        };
        let mut side = |side: &Relation, name: Name, span: Span| {
            // Hive takes a key that one side has twice, and so does Spark in a join of a table with itself.
            let mut twins = side.called(&[], FieldName::Known(name)).map(|field| field.table);
            let is_taken = twins.next().zip(twins.next()).is_some_and(|(a, b)| a == b || self.dialect == Dialect::Hive);
            if is_taken && let Some(column) = self.find(side, &[], name).column() {
                return column;
            }
            let value = self.path(&[name], span, &Scope::new(side, None));
            value.as_column().unwrap_or_else(|| self.add_column(Definition::NoTable, Type::Unknown))
        };
        names.into_iter().map(|(name, span)| (name, side(left, name, span), side(right, name, span))).collect()
    }

    fn equalities(&mut self, keys: &[Key], span: Span) -> Option<Expr> {
        let equal = |(_, left, right): &Key| {
            let sides = vec![self.reference(*left, span), self.reference(*right, span)];
            self.apply(Operation::Compare(Comparison::Equal), sides, span)
        };
        let parts: Vec<Expr> = keys.iter().map(equal).collect();
        (!parts.is_empty()).then(|| self.apply(Operation::And, parts, span))
    }

    /// Rearranges the fields so that each key of USING stands once, before all other columns.
    fn merge_keys(&mut self, fields: &mut Vec<Field>, keys: &[Key], kind: JoinKind) {
        let names: HashSet<Name> = keys.iter().map(|(name, ..)| *name).collect();
        if names.is_empty() {
            return;
        }
        let is_key = |field: &&mut Field| field.name.known().is_some_and(|name| names.contains(&name));
        for field in fields.iter_mut().filter(is_key) {
            field.visible = Visible::WhenQualified;
        }
        let merged = |&(name, left, right): &Key| {
            let ty =
                if self.bound[left].ty == self.bound[right].ty { self.bound[left].ty.clone() } else { Type::Unknown };
            Field::named(name, self.add_column(Definition::Key { kind, left, right }, ty))
        };
        fields.splice(0..0, keys.iter().map(merged).collect::<Vec<_>>());
    }
}

/// Returns whether the join's equalities cover a unique key of its right side.
fn matches_one_row(right: &Relation, condition: Option<&Expr>) -> bool {
    let Some((keys, condition)) = right.unique_by.as_ref().zip(condition) else { return false };
    let is_equality = |part: &&Expr| matches!(part.kind, ExprKind::Apply(Operation::Compare(Comparison::Equal), _));
    let equated: HashSet<ColumnId> = condition
        .conjuncts()
        .into_iter()
        .filter(is_equality)
        .flat_map(Expr::operands)
        .filter_map(Expr::as_column)
        .collect();
    keys.iter().all(|key| equated.contains(key))
}
