//! Makes columns, and finds one by name or by position where a schema is unknown.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::bound::{Column, ColumnId, Definition, Expr, ExprKind, Rel, RelId};
use super::relation::{Field, FieldName, Placing, Relation};
use super::{BindFinding, BindFindingKind, Binder};
use crate::model::{Dialect, Name, Span, TableName, Type, count, join};
use crate::sql::plan::Operation;

impl Binder<'_> {
    pub(super) fn add_column(&mut self, definition: Definition, ty: Type) -> ColumnId {
        self.bound.columns.push(Column { definition, ty, is_open: false });
        ColumnId::at(self.bound.columns.len() - 1)
    }

    pub(super) fn add_open(&mut self, definition: Definition) -> Field {
        let column = self.add_column(definition, Type::Unknown);
        self.bound.columns[column.index()].is_open = true;
        Field::new(FieldName::Open, column)
    }

    /// A column of the same type and openness as `like`.
    pub(super) fn add_like(&mut self, like: ColumnId, definition: Definition) -> ColumnId {
        self.bound.columns.push(Column {
            definition,
            ty: self.bound[like].ty.clone(),
            is_open: self.bound[like].is_open,
        });
        ColumnId::at(self.bound.columns.len() - 1)
    }

    pub(super) fn computed(&mut self, rel: RelId, expr: Expr) -> ColumnId {
        let ty = expr.ty.clone();
        self.add_column(Definition::Computed { rel, expr: Rc::new(expr) }, ty)
    }

    pub(super) fn reference(&self, column: ColumnId, span: Span) -> Expr {
        Expr { kind: ExprKind::Column(column), ty: self.bound[column].ty.clone(), span }
    }

    pub(super) fn guessed(
        &mut self,
        values: impl Into<Rc<[ColumnId]>>,
        conditions: impl Into<Rc<[ColumnId]>>,
    ) -> ColumnId {
        self.add_column(Definition::Guessed { values: values.into(), conditions: conditions.into() }, Type::Unknown)
    }

    /// Returns a column that stands for whichever of the candidates turns out to exist.
    pub(super) fn one_of(&mut self, candidates: Vec<ColumnId>) -> Option<ColumnId> {
        if candidates.len() < 2 {
            return candidates.first().copied();
        }
        let known = self.state.choices.get(&candidates).copied();
        let choice = known.unwrap_or_else(|| self.add_column(Definition::OneOf(candidates.clone()), Type::Unknown));
        self.state.choices.insert(candidates, choice);
        Some(choice)
    }

    /// The column called `name` among those that an open column stands for; `None` if it cannot be among them.
    pub(super) fn member(&mut self, open: ColumnId, name: Name) -> Option<ColumnId> {
        if let Some(known) = self.state.members.get(&(open, name)) {
            return *known;
        }
        let member = self.member_definition(open, name).map(|definition| self.add_column(definition, Type::Unknown));
        self.state.members.insert((open, name), member);
        member
    }

    fn member_definition(&mut self, open: ColumnId, name: Name) -> Option<Definition> {
        let narrowed = |binder: &mut Self, column: ColumnId| {
            if binder.bound[column].is_open { binder.member(column, name) } else { Some(column) }
        };
        Some(match self.bound[open].definition.clone() {
            Definition::Stored { scan, .. } => self.stored(scan, name),
            Definition::Used { rel, of } => Definition::Used { rel, of: self.member(of, name)? },
            Definition::Optional { join, input, of } => {
                Definition::Optional { join, input, of: self.member(of, name)? }
            }
            Definition::Without { names, .. } if names.contains(&name) => return None,
            Definition::Without { of, .. } => self.member_definition(of, name)?,
            Definition::Presumed(of) => Definition::Presumed(narrowed(self, of)?),
            Definition::Merged { rel, branches } => {
                let branches = branches.iter().map(|column| narrowed(self, *column)).collect::<Option<_>>()?;
                Definition::Merged { rel, branches }
            }
            Definition::Guessed { values, conditions } => Definition::Guessed {
                values: values.iter().filter_map(|column| narrowed(self, *column)).collect(),
                conditions,
            },
            // The fields of a struct whose type is unknown.
            Definition::Computed { rel, expr } => {
                let kind = ExprKind::Apply(Operation::Field(name), [Expr::clone(&expr)].into());
                Definition::Computed { rel, expr: Rc::new(Expr { kind, ty: Type::Unknown, span: expr.span }) }
            }
            _ => Definition::Presumed(open),
        })
    }

    /// Takes `count` columns by position. Across an open `*`, only those before and after it can be told.
    pub(super) fn by_position(&mut self, relation: &Relation, count: usize) -> Vec<Field> {
        let fields: Vec<Field> = relation.columns().copied().collect();
        let is_single =
            |field: &&Field| !field.is_open() && (field.placing != Placing::MayBeSeveral || fields.len() == count);
        let front = fields.iter().take_while(is_single).count();
        let back = fields[front..].iter().rev().take_while(is_single).count();
        let between: Vec<ColumnId> = fields[front..fields.len() - back].iter().map(|field| field.column).collect();
        let mut unknown = None;
        let at = |index: usize| {
            let known = if index < front {
                Some(index)
            } else {
                (count - index <= back).then(|| fields.len() - (count - index))
            };
            match known.map(|position| fields[position]) {
                Some(field) if field.placing == Placing::Likely => {
                    Field { column: self.presumed(field.column), ..field }
                }
                Some(field) => Field { placing: Placing::Certain, ..field },
                None => {
                    Field::new(FieldName::Anonymous, *unknown.get_or_insert_with(|| self.guessed(&between[..], [])))
                }
            }
        };
        (0..count).map(at).collect()
    }

    /// Returns the column that `column` is a plain copy of.
    pub(super) fn origin(&self, mut column: ColumnId) -> ColumnId {
        while let Definition::Used { of, .. } | Definition::Optional { of, .. } | Definition::Key { left: of, .. } =
            self.bound[column].definition
        {
            column = of;
        }
        column
    }

    /// The tables whose schemas give these columns their types.
    pub(super) fn tables_behind(&self, columns: impl IntoIterator<Item = ColumnId>) -> Vec<(TableName, Option<Span>)> {
        let table = |column| match self.bound[self.origin(column)].definition {
            Definition::Stored { scan, .. } if let Rel::Scan(scan) = &self.bound[scan].rel => Some(scan.table.name),
            _ => None,
        };
        let tables: BTreeSet<TableName> = columns.into_iter().filter_map(table).collect();
        tables.into_iter().map(|table| self.defined_at(table)).collect()
    }

    pub(super) fn presumed(&mut self, column: ColumnId) -> ColumnId {
        self.add_column(Definition::Presumed(column), Type::Unknown)
    }

    /// Applies a list of names, as in `t (a, b)`. Hive takes one for the first columns alone.
    pub(super) fn aliased(&mut self, relation: Relation, names: &[Name]) -> Relation {
        let Some(width) = relation.width().filter(|width| !names.is_empty() && *width != names.len()) else {
            return self.renamed(relation, names);
        };
        if self.dialect == Dialect::Hive && names.len() < width {
            let rest = relation.columns().skip(names.len()).map(|field| field.name.known().unwrap_or_default());
            let names: Vec<Name> = names.iter().copied().chain(rest).collect();
            return self.renamed(relation, &names);
        }
        let message =
            format!("the list ({}) names {}, and there are {width}", join(names, ", "), count(names.len(), "column"));
        let span = relation.columns().find_map(|field| field.item).unwrap_or_default();
        self.report(BindFinding::new(BindFindingKind::UnionArity, span, message, "give one name for each column"));
        self.renamed(relation, names)
    }

    /// Gives new names to the columns, unless there are none.
    pub(super) fn renamed(&mut self, mut relation: Relation, names: &[Name]) -> Relation {
        if !names.is_empty() {
            let mut fields = self.by_position(&relation, names.len());
            for (field, name) in fields.iter_mut().zip(names) {
                *field = Field { item: field.item, ..Field::named(*name, field.column) };
            }
            *relation.fields_mut() = fields;
        }
        relation
    }
}
