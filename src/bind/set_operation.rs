//! UNION, INTERSECT and EXCEPT, whose branches meet by position.

use super::bound::{Branch, ColumnId, Definition, Rel};
use super::lookup::Scope;
use super::relation::{Field, Placing, Relation, Visible};
use super::types::CastToText;
use super::{BindFinding, BindFindingKind, Binder};
use crate::model::{Type, count};
use crate::sql::plan::{self, SetOperator};

impl<'a> Binder<'a> {
    pub(super) fn set_operation(&mut self, branches: &'a [plan::Branch], outer: Option<&Scope<'_, 'a>>) -> Relation {
        self.node(|binder, rel| {
            let first = binder.relation(&branches[0].rel, outer);
            let mut columns: Vec<Vec<ColumnId>> = first.columns().map(|field| vec![field.column]).collect();
            let mut bound =
                vec![Branch { operator: branches[0].operator, rel: first.rel, columns: first.column_ids() }];
            let ty = |field: &Field| {
                if field.placing == Placing::Certain { binder.bound[field.column].ty.clone() } else { Type::Unknown }
            };
            let mut types: Vec<Type> = first.columns().map(ty).collect();
            for branch in &branches[1..] {
                binder.offer_anchor(&first);
                let relation = binder.relation(&branch.rel, outer);
                let is_aligned = binder.check_widths(&first, &relation, branch);
                for (position, (ty, field)) in
                    types.iter_mut().zip(relation.columns().map(Some).chain(std::iter::repeat(None))).enumerate()
                {
                    let next = field.filter(|field| is_aligned && field.placing == Placing::Certain);
                    let next = next.map(|field| binder.reference(field.column, field.item.unwrap_or(branch.span)));
                    *ty = next.map_or(Type::Unknown, |next| {
                        binder.merged_type(ty, &next, CastToText::Allowed, || {
                            format!("column {} of the {}", position + 1, branch.operator.keyword())
                        })
                    });
                }
                if branch.operator != SetOperator::UnionAll {
                    binder.check_comparable(&relation.column_ids(), branch.operator.keyword(), branch.span);
                }
                for (column, next) in columns.iter_mut().zip(binder.aligned(&first, &relation)) {
                    column.push(next);
                }
                bound.push(Branch { operator: branch.operator, rel: relation.rel, columns: relation.column_ids() });
            }
            let mut fields = Vec::with_capacity(columns.len());
            for ((field, branches), ty) in first.columns().zip(columns).zip(types) {
                let column = binder.add_like(field.column, Definition::Merged { rel, branches });
                binder.bound.columns[column.index()].ty = ty;
                fields.push(Field { column, qualifier: None, table: None, ..*field });
            }
            if first.fields().iter().any(|field| field.visible == Visible::AsLastResort) {
                let any = binder.guessed(fields.iter().map(|field| field.column).collect::<Vec<_>>(), []);
                fields.push(Field { visible: Visible::AsLastResort, ..binder.add_open(Definition::Presumed(any)) });
            }
            (Rel::SetOperation(bound), Relation::new(rel, fields))
        })
    }

    /// Returns whether the two certainly have as many columns.
    fn check_widths(&mut self, first: &Relation, next: &Relation, branch: &plan::Branch) -> bool {
        let Some((wanted, width)) = first.width().zip(next.width()) else { return false };
        if width != wanted {
            let message = format!(
                "this side of the {} has {}, and the first has {wanted}",
                branch.operator.keyword(),
                count(width, "column")
            );
            let agree = first
                .columns()
                .zip(next.columns())
                .take_while(|(a, b)| a.name == b.name || a.name.known().zip(b.name.known()).is_none())
                .count();
            let name = |relation: &Relation| {
                relation
                    .columns()
                    .nth(agree)
                    .and_then(|field| field.name.known())
                    .map_or(String::new(), |name| format!(" (`{name}`)"))
            };
            let help = format!(
                "give both the same columns, with NULL for one that a side lacks; they part at column {}{}",
                agree + 1,
                name(if width < wanted { first } else { next })
            );
            let span = next.columns().next().and_then(|field| field.item).unwrap_or(branch.span);
            self.report(BindFinding::new(BindFindingKind::UnionArity, span, message, help));
        }
        width == wanted
    }

    /// The column that a later branch gives to each column of the first.
    fn aligned(&mut self, first: &Relation, branch: &Relation) -> Vec<ColumnId> {
        let fields: Vec<&Field> = first.columns().collect();
        let count = fields.len();
        let all = branch.column_ids();
        let is_same_width = all.len() == count && !first.is_open() && !branch.is_open();
        let is_single = |field: &&&Field| !field.is_open() && (field.placing != Placing::MayBeSeveral || is_same_width);
        let before = fields.iter().take_while(is_single).count();
        let after = fields.iter().rev().take_while(is_single).count();
        let placed = self.by_position(branch, count);
        let mut anything = None;
        let column = |(index, field): (usize, &&Field)| {
            if index < before || index >= count - after && (branch.is_open() || all.len() == count) {
                let column = placed[index].column;
                if field.placing == Placing::Likely { self.presumed(column) } else { column }
            } else if field.is_open() {
                // Names need not line up across an unknown schema, so a namesake is only a candidate.
                self.add_open(Definition::Guessed { values: all[..].into(), conditions: all[..].into() }).column
            } else {
                *anything.get_or_insert_with(|| self.guessed(&all[..], []))
            }
        };
        fields.iter().enumerate().map(column).collect()
    }
}
