//! Finds what the names in an expression stand for.

use super::Fault;
use super::query::Binder;
use super::relation::{Field, FieldName, Lookup, Origin, Relation, Sources, Use};
use crate::model::{Name, Span, TableName};
use crate::resolve::Schema;
use crate::sql::plan::{ColumnRef, Expr};

/// Where names are looked up: a relation, then the select list's aliases, then the queries around it.
#[derive(Clone, Copy)]
pub(super) struct Scope<'s> {
    pub relation: &'s Relation,
    pub aliases: &'s [Field],
    /// In HAVING and ORDER BY, an alias wins over a column.
    pub aliases_first: bool,
    pub parameters: &'s [Name],
    pub outer: Option<&'s Scope<'s>>,
}

impl<'s> Scope<'s> {
    pub fn new(relation: &'s Relation, outer: Option<&'s Scope<'s>>) -> Self {
        Self { relation, aliases: &[], aliases_first: false, parameters: &[], outer }
    }

    fn chain(&'s self) -> impl Iterator<Item = &'s Self> {
        std::iter::successors(Some(self), |scope| scope.outer)
    }
}

impl Binder<'_> {
    pub fn expressions<'e>(&mut self, all: impl IntoIterator<Item = &'e Expr>, scope: &Scope<'_>) -> Sources {
        Sources::union(all.into_iter().map(|expr| self.expression(expr, scope)))
    }

    pub fn expression(&mut self, expr: &Expr, scope: &Scope<'_>) -> Sources {
        match expr {
            Expr::Column(column) => self.column(column, scope),
            Expr::Call(name, arguments)
                if name == "count" && matches!(&**arguments, [Expr::Star(star)] if star.qualifier.is_empty()) =>
            {
                Sources::default()
            }
            Expr::Call(name, arguments) if let ("exists", [Expr::Subquery(query)]) = (name.as_str(), &**arguments) => {
                self.relation(query, Some(scope)).rows
            }
            Expr::Subquery(query) => {
                let relation = self.relation(query, Some(scope));
                Sources::union([relation.all_columns(), relation.rows])
            }
            Expr::Lambda(lambda) => {
                let parameters = [scope.parameters, &lambda.0].concat();
                self.expression(&lambda.1, &Scope { parameters: &parameters, ..*scope })
            }
            Expr::Star(star)
                if star.qualifier.is_empty()
                    || scope.relation.fields.iter().any(|field| field.is_under(&star.qualifier)) =>
            {
                Sources::union(
                    scope
                        .relation
                        .fields
                        .iter()
                        .filter(|field| field.is_under(&star.qualifier))
                        .map(|field| field.sources.unnamed()),
                )
            }
            Expr::Star(star) => {
                let was_lenient = std::mem::replace(&mut self.lenient, true);
                let sources =
                    self.column(&ColumnRef { path: star.qualifier.clone().into(), span: Span::default() }, scope);
                self.lenient = was_lenient;
                sources
            }
            other => self.expressions(other.children(), scope),
        }
    }

    pub fn column(&mut self, column: &ColumnRef, scope: &Scope<'_>) -> Sources {
        let path = &*column.path;
        if scope.chain().any(|scope| scope.parameters.contains(&path[0])) {
            return Sources::default();
        }
        if let Some((owner, length)) =
            scope.chain().map(|scope| (scope, scope.relation.qualifier_length(path))).find(|(_, length)| *length > 0)
        {
            return match (owner.relation.lookup(&path[..length], path[length]), owner.relation.lookup(&[], path[0])) {
                (Lookup::Found(sources) | Lookup::Possible(sources), _) | (_, Lookup::Found(sources)) => sources,
                _ => self.missing(
                    path[length],
                    column.span,
                    owner.relation.fields.iter().filter(|field| field.is_under(&path[..length])),
                ),
            };
        }
        let (name, mut possible) = (path[0], None::<Sources>);
        for scope in scope.chain() {
            let aliased = scope
                .aliases
                .iter()
                .find(|field| field.name == FieldName::Known(name) && field.table.is_none())
                .map(|field| field.sources.clone());
            let found = match (scope.relation.lookup(&[], name), aliased) {
                (Lookup::Found(own), Some(alias)) if scope.aliases_first => Sources::union([own, alias]),
                (Lookup::Found(sources), _) | (Lookup::Absent, Some(sources)) => sources,
                (Lookup::Possible(own), Some(alias))
                    if scope.aliases_first || own.iter().all(|source| alias.contains(source)) =>
                {
                    alias
                }
                (Lookup::Possible(own), Some(alias)) => Sources::union([own, alias]).uncertain(),
                (Lookup::Possible(sources), None) => {
                    // The innermost table is the likely one; a query around it may still be what picks the rows.
                    let outer = |inner: Sources| Sources::union([inner, sources.uncertain().used_as(Use::Condition)]);
                    possible = Some(possible.map_or(sources.clone(), outer));
                    continue;
                }
                (Lookup::Absent, None) => continue,
            };
            return possible.map_or(found.clone(), |inner| Sources::union([inner, found]).uncertain());
        }
        possible
            .unwrap_or_else(|| self.missing(name, column.span, scope.chain().flat_map(|scope| &scope.relation.fields)))
    }

    /// Records a column that none of `fields` is. For all that is known, it could come from any of them.
    fn missing<'f>(&mut self, name: Name, span: Span, fields: impl Iterator<Item = &'f Field>) -> Sources {
        let fields: Vec<&Field> = fields.collect();
        let mut tables: Vec<TableName> = fields.iter().filter_map(|field| field.table).collect();
        tables.sort();
        tables.dedup();
        let schemas: Vec<(TableName, Schema)> =
            tables.iter().filter_map(|table| Some((*table, self.schema(*table)?.clone()))).collect();
        let is_virtual = name.starts_with('_') || name.contains("__") || name == "user";
        if !self.lenient
            && !is_virtual
            && !schemas.is_empty()
            && schemas.iter().all(|(_, schema)| !schema.columns.contains(&name))
        {
            self.faults.push(Fault::MissingColumn { name, span, tables: schemas });
        }
        let candidates = tables.iter().map(|table| Sources::of(Origin::Column(*table, name), Use::Value));
        let others = fields
            .iter()
            .filter(|field| field.table.is_none())
            .map(|field| field.sources.unnamed().used_as(Use::Condition));
        Sources::union(candidates.chain(others)).uncertain()
    }
}
