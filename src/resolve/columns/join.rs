//! What a join does to the columns and the rows of its two sides.

use super::query::Binder;
use super::relation::{Field, FieldName, Origin, Relation, Sources, Use, Visible};
use super::scope::Scope;
use crate::model::{Name, Span, TableName};
use crate::sql::plan::{ColumnRef, Comparison, Expr, JoinCondition, JoinInput, JoinKind, Operator};

impl Binder<'_> {
    pub fn join(&mut self, left: Relation, input: &JoinInput, outer: Option<&Scope<'_>>) -> Relation {
        let beside = Scope::new(&left, outer);
        let right = self.relation(&input.rel, if input.lateral { Some(&beside) } else { outer });
        let known = |side: &Relation| -> Vec<Name> {
            side.columns()
                .filter_map(|field| if let FieldName::Known(name) = field.name { Some(name) } else { None })
                .collect()
        };
        let shared: Vec<(Name, Span)> = match &input.condition {
            JoinCondition::Using(columns) => columns.iter().map(|column| (column.name, column.span)).collect(),
            JoinCondition::Natural => known(&left)
                .into_iter()
                .filter(|name| known(&right).contains(name))
                .map(|name| (name, input.span))
                .collect(),
            JoinCondition::On(_) | JoinCondition::None => Vec::new(),
        };
        let mut side = |side: &Relation, (name, span): (Name, Span)| {
            self.column(&ColumnRef { path: [name].into(), span }, &Scope::new(side, None))
        };
        let keys: Vec<(Sources, Sources)> = shared.iter().map(|key| (side(&left, *key), side(&right, *key))).collect();
        let is_unique = matches_one_row(&right, &input.condition);
        let (left_rows, right_rows, split) = (left.rows, right.rows, left.fields.len());
        let mut both =
            Relation { fields: left.fields, order: Sources::union([left.order, right.order]), ..Relation::default() };
        both.fields.extend(right.fields);
        let condition = match &input.condition {
            JoinCondition::On(condition) => self.expression(condition, &Scope::new(&both, outer)),
            JoinCondition::Natural if both.is_open() => both.all_columns().uncertain(),
            _ => Sources::union(keys.iter().flat_map(|(left, right)| [left.clone(), right.clone()])),
        }
        .used_as(Use::Condition);

        // The optional side decides no rows; whether a row finds a partner shows only in that side's columns.
        let mut optional = |fields: &mut [Field], rows: Sources, kept: Sources, is_unique: bool| {
            let mut tables: Vec<TableName> = rows.iter().filter_map(|source| source.origin.table()).collect();
            tables.sort();
            tables.dedup();
            self.joins.push((input.span, tables));
            let matched = Sources::union([
                rows.clone(),
                condition.clone(),
                Sources::of(Origin::Join(self.joins.len() - 1), Use::Condition),
            ]);
            fields
                .iter_mut()
                .for_each(|field| field.sources = Sources::union([field.sources.clone(), matched.clone()]));
            Sources::union([kept, if is_unique { Sources::default() } else { rows.used_as(Use::Repeats) }])
        };
        both.rows = match input.kind {
            JoinKind::Left => optional(&mut both.fields[split..], right_rows, left_rows, is_unique),
            JoinKind::Right => optional(&mut both.fields[..split], left_rows, right_rows, false),
            _ => Sources::union([left_rows, right_rows, condition.clone()]),
        };
        if matches!(input.kind, JoinKind::Semi | JoinKind::Anti) {
            both.fields.truncate(split);
        }
        let is_key = |field: &Field| shared.iter().any(|(name, _)| field.name == FieldName::Known(*name));
        both.fields.iter_mut().filter(|field| is_key(field)).for_each(|field| field.visible = Visible::WhenQualified);
        let merged = shared.iter().zip(keys).map(|((name, _), (left, right))| {
            let sources = match input.kind {
                JoinKind::Right => right,
                JoinKind::Full => Sources::union([left, right]),
                _ => left,
            };
            Field::new(FieldName::Known(*name), sources)
        });
        both.fields.splice(0..0, merged);
        both
    }
}

/// Whether the join's equalities cover a unique key of its right side.
fn matches_one_row(right: &Relation, condition: &JoinCondition) -> bool {
    let alias = right.fields.first().and_then(|field| field.alias);
    let equated: Vec<Name> = match condition {
        JoinCondition::Using(columns) => columns.iter().map(|column| column.name).collect(),
        JoinCondition::On(condition) => {
            let equal = Operator::Compare(Comparison::Equal);
            let sides = condition.conjuncts().into_iter().flat_map(|part| match part {
                Expr::Test(test) if test.operator == equal => test.operands.as_slice(),
                _ => &[],
            });
            sides
                .filter_map(|side| {
                    if let Expr::Column(ColumnRef { path, .. }) = side
                        && let [own, name] = **path
                        && Some(own) == alias
                    {
                        Some(name)
                    } else {
                        None
                    }
                })
                .collect()
        }
        _ => Vec::new(),
    };
    right.unique_by.as_ref().is_some_and(|keys| keys.iter().all(|key| equated.contains(key)))
}
