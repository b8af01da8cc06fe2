//! Finds what the names in an expression stand for.

use super::Fault;
use super::query::Binder;
use super::relation::{Field, FieldName, Lookup, Origin, Relation, Sources, Use};
use crate::model::{Name, Span, TableName};
use crate::resolve::Schema;
use crate::sql::plan::{ColumnRef, Expr};

/// Names that the engines supply, besides those that start with `_`.
const VIRTUAL_COLUMNS: [&str; 10] = [
    "user",
    "window",
    "session_window",
    "grouping__id",
    "input__file__name",
    "block__offset__inside__file",
    "row__offset__inside__block",
    "raw__data__size",
    "row__id",
    "row__is__deleted",
];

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

    pub fn certainly_has(&'s self, path: &[Name]) -> bool {
        self.chain().any(|own| {
            own.relation.qualifier_length(path) > 0 || matches!(own.relation.lookup(&[], path[0]), Lookup::Found(_))
        })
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
            // An aggregate takes the input's columns, whatever the select list calls its own.
            Expr::Call(name, arguments)
                if scope.aliases_first && matches!(name.as_str(), "count" | "sum" | "min" | "max" | "avg") =>
            {
                self.expressions(arguments, &Scope { aliases_first: false, ..*scope })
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
                let outer_names = self.free_names.replace(Vec::new());
                let sources =
                    self.column(&ColumnRef { path: star.qualifier.clone().into(), span: Span::default() }, scope);
                self.free_names = outer_names;
                sources
            }
            other => self.expressions(other.children(), scope),
        }
    }

    pub fn column(&mut self, column: &ColumnRef, scope: &Scope<'_>) -> Sources {
        let sources = self.look_up(column, scope);
        self.mentions.push(sources.clone());
        sources
    }

    pub fn note_free(&mut self, column: &ColumnRef) {
        if let Some(names) =
            self.free_names.as_mut().filter(|names| names.iter().all(|known| known.path != column.path))
        {
            names.push(column.clone());
        }
    }

    fn look_up(&mut self, column: &ColumnRef, scope: &Scope<'_>) -> Sources {
        let path = &*column.path;
        if scope.chain().any(|scope| scope.parameters.contains(&path[0])) {
            return Sources::default();
        }
        if let Some((owner, length)) =
            scope.chain().map(|scope| (scope, scope.relation.qualifier_length(path))).find(|(_, length)| *length > 0)
        {
            return match (owner.relation.lookup(&path[..length], path[length]), owner.relation.lookup(&[], path[0])) {
                // A column of an unknown schema, or else a field of the struct that has the table's name.
                (Lookup::Possible(own), Lookup::Found(of_struct)) => Sources::union([own, of_struct]).uncertain(),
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
        self.note_free(column);
        possible
            .unwrap_or_else(|| self.missing(name, column.span, scope.chain().flat_map(|scope| &scope.relation.fields)))
    }

    /// Records a column that none of `fields` is. For all that is known, it could come from any of them.
    fn missing<'f>(&mut self, name: Name, span: Span, fields: impl Iterator<Item = &'f Field>) -> Sources {
        if name == "default" {
            return Sources::default();
        }
        let fields: Vec<&Field> = fields.collect();
        let mut tables: Vec<TableName> = fields.iter().filter_map(|field| field.table).collect();
        tables.sort();
        tables.dedup();
        let schemas: Vec<(TableName, Schema)> =
            tables.iter().filter_map(|table| Some((*table, self.schema(*table)?.clone()))).collect();
        let is_virtual = name.starts_with('_') || VIRTUAL_COLUMNS.contains(&name.as_str());
        if self.free_names.is_none()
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
