//! Finds the column that a name stands for.

use super::Binder;
use super::bound::{ColumnId, Definition, Expr, ExprKind, Rel};
use super::relation::{Field, FieldName, Placing, Relation};
use super::unresolved::hint_for_qualifier;
use crate::model::{Dialect, HashMap, Name, Span, Type};
use crate::sql::plan::{Literal, Operation, Select, Window};

/// Names that the engines supply, besides those that start with `_`.
pub const VIRTUAL_COLUMNS: [&str; 12] = [
    "default",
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
    "current_catalog",
];

/// Where names are looked up: a lambda's parameters, a relation, the select list's aliases, then the queries around.
#[derive(Clone, Copy)]
pub struct Scope<'s, 'a> {
    pub relation: &'s Relation,
    pub aliases: Option<&'s HashMap<Name, ColumnId>>,
    /// In HAVING and ORDER BY, an alias wins over a column.
    pub aliases_first: bool,
    pub parameters: &'s [(Name, Type)],
    pub windows: &'a [(Name, Window)],
    /// The SELECT whose clause this is.
    pub select: Option<&'a Select>,
    pub outer: Option<&'s Scope<'s, 'a>>,
}

impl<'s, 'a> Scope<'s, 'a> {
    pub fn new(relation: &'s Relation, outer: Option<&'s Self>) -> Self {
        Self { relation, aliases: None, aliases_first: false, parameters: &[], windows: &[], select: None, outer }
    }

    pub fn chain(&'s self) -> impl Iterator<Item = &'s Self> {
        std::iter::successors(Some(self), |scope| scope.outer)
    }
}

#[derive(Clone, Copy)]
pub enum Found {
    Certainly(ColumnId),
    /// Several known columns have the name, and this one stands for any of them.
    Several(ColumnId),
    /// No known column has the name, but an unknown schema may.
    Possibly(ColumnId),
    Nowhere,
}

impl Found {
    pub fn column(self) -> Option<ColumnId> {
        if let Self::Certainly(column) | Self::Several(column) | Self::Possibly(column) = self {
            Some(column)
        } else {
            None
        }
    }
}

impl<'a> Binder<'a> {
    pub(super) fn find(&mut self, relation: &Relation, qualifier: &[Name], name: Name) -> Found {
        let mut known = relation.called(qualifier, FieldName::Known(name)).map(|field| field.column);
        if let Some(first) = known.next() {
            let others: Vec<ColumnId> = known.filter(|column| *column != first).collect();
            if others.is_empty() {
                return Found::Certainly(first);
            }
            return Found::Several(self.guessed([&[first], &others[..]].concat(), []));
        }
        let is_numbered = name.starts_with("_c")
            || name.strip_prefix("col").is_some_and(|number| number.bytes().all(|digit| digit.is_ascii_digit()))
            || name.contains(['(', ' '])
            || name.starts_with(|c: char| !c.is_alphabetic());
        let mut candidates: Vec<ColumnId> =
            relation.called(qualifier, FieldName::Open).filter_map(|field| self.member(field.column, name)).collect();
        for field in relation.called(qualifier, FieldName::Anonymous) {
            // Spark names a constant after its value.
            let is_its_value = matches!(&self.bound[self.origin(field.column)].definition, Definition::Computed { expr, .. } if matches!(expr.kind, ExprKind::Literal(_)) && expr.as_text().is_none_or(|text| text.eq_ignore_ascii_case(&name)) && !expr.ty.is_numeric());
            if is_numbered || is_its_value || field.placing == Placing::MayBeSeveral {
                candidates.push(self.presumed(field.column));
            }
        }
        self.one_of(candidates).map_or(Found::Nowhere, Found::Possibly)
    }

    /// Binds a path, which is a column with any struct fields after it.
    pub(super) fn path(&mut self, path: &[Name], span: Span, scope: &Scope<'_, 'a>) -> Expr {
        let parameter = scope.parameters.iter().rposition(|(name, _)| *name == path[0]);
        let (root, length) = match parameter {
            Some(index) => (Expr { kind: ExprKind::Parameter(index), ty: scope.parameters[index].1.clone(), span }, 1),
            None => match self.column(path, span, scope) {
                Some((column, length)) => {
                    if !self.state.is_quiet {
                        self.bound.mentions.push(column);
                    }
                    self.list_use(path, length, span, column, scope);
                    // The engines differ, from clause to clause, on whether an alias hides the column that it is made of.
                    let is_in_doubt = scope.aliases_first
                        && scope.aliases.is_some_and(|aliases| aliases.get(&path[0]) == Some(&column))
                        && scope.relation.called(&[], FieldName::Known(path[0])).any(|field| field.column != column);
                    let value = self.reference(column, span);
                    (if is_in_doubt { Expr { ty: Type::Unknown, ..value } } else { value }, length)
                }
                None => {
                    return Expr {
                        kind: ExprKind::Literal(Literal::Other(path[0], Type::Unknown)),
                        ty: Type::Unknown,
                        span,
                    };
                }
            },
        };
        path[length..].iter().fold(root, |value, field| self.apply(Operation::Field(*field), vec![value], span))
    }

    /// The column that a path starts with, and how many words name it. Returns `None` for one that the engine supplies.
    pub(super) fn column(&mut self, path: &[Name], span: Span, scope: &Scope<'_, 'a>) -> Option<(ColumnId, usize)> {
        let mut scopes = scope.chain().map(|scope| (scope, scope.relation.qualifier_length(path))).enumerate();
        match scopes.find(|(_, (_, length))| *length > 0) {
            Some((depth, (owner, length))) => {
                let found = self.qualified_column(path, length, span, owner);
                self.state.notes.outer_columns.extend(found.filter(|_| depth > 0).map(|(column, _)| column));
                found
            }
            None => self.unqualified_column(path, span, scope),
        }
    }

    /// Finds a column whose first `length` words name an input of the scope's own relation.
    fn qualified_column(
        &mut self,
        path: &[Name],
        length: usize,
        span: Span,
        scope: &Scope<'_, 'a>,
    ) -> Option<(ColumnId, usize)> {
        let relation = scope.relation;
        let qualifier = &path[..length];
        let name = path[length];
        let found = self.find(relation, qualifier, name);
        let as_struct = relation.called(&[], FieldName::Known(path[0])).next().map(|field| field.column);
        match (found, as_struct) {
            // The path is a column of an unknown schema, or else a field of the struct that has the table's name.
            (Found::Possibly(column), Some(of_struct)) => Some((self.guessed([column, of_struct], []), path.len())),
            (Found::Certainly(column) | Found::Possibly(column), _) => Some((column, length + 1)),
            (Found::Several(column), _) => {
                self.report_ambiguous(relation, qualifier, name, span);
                Some((column, length + 1))
            }
            (Found::Nowhere, Some(of_struct)) => Some((of_struct, 1)),
            (Found::Nowhere, None) => {
                // A query further out may have an input of the same name.
                if let Some(column) =
                    scope.chain().skip(1).find_map(|scope| self.find(scope.relation, qualifier, name).column())
                {
                    self.state.notes.outer_columns.insert(column);
                    return Some((column, length + 1));
                }
                let fields = relation.fields().iter().filter(|field| field.is_under(qualifier));
                let owner = relation.called(&[], FieldName::Known(name)).find_map(|field| field.qualifier);
                let hint = owner.map(|owner| format!("did you mean `{owner}.{name}`?"));
                Some((self.missing(name, span, fields.copied().collect(), hint)?, path.len()))
            }
        }
    }

    fn unqualified_column(&mut self, path: &[Name], span: Span, scope: &Scope<'_, 'a>) -> Option<(ColumnId, usize)> {
        let name = path[0];
        let mut candidates = Vec::new();
        for (depth, scope) in scope.chain().enumerate() {
            let alias = scope.aliases.and_then(|aliases| aliases.get(&name)).copied();
            let found = self.find(scope.relation, &[], name);
            self.state.notes.outer_columns.extend(found.column().into_iter().chain(alias).filter(|_| depth > 0));
            match (found, alias) {
                (_, Some(alias)) if scope.aliases_first && candidates.is_empty() => return Some((alias, 1)),
                (Found::Possibly(column), None) => candidates.push(column),
                (Found::Possibly(column), Some(alias)) if !self.is_made_of(alias, column) => {
                    candidates.extend([column, alias]);
                    return Some((self.one_of(candidates)?, 1));
                }
                (Found::Certainly(column) | Found::Several(column) | Found::Possibly(column), _)
                | (Found::Nowhere, Some(column)) => {
                    if matches!(found, Found::Several(_)) && candidates.is_empty() {
                        // After grouping, Hive sees only the keys.
                        let mut keys =
                            scope.select.iter().flat_map(|select| &select.group_by).filter_map(|key| key.as_path());
                        if let Some(key) =
                            keys.find(|key| self.dialect == Dialect::Hive && key.len() > 1 && key.last() == Some(&name))
                        {
                            return self.column(key, span, scope).map(|(column, _)| (column, 1));
                        }
                        self.report_ambiguous(scope.relation, &[], name, span);
                    }
                    candidates.push(column);
                    return Some((self.one_of(candidates)?, 1));
                }
                (Found::Nowhere, None) => {}
            }
        }
        if let Some(variable) = self.variable(path) {
            return Some(variable);
        }
        match candidates[..] {
            [] => {
                let fields: Vec<Field> = scope.chain().flat_map(|scope| scope.relation.fields()).copied().collect();
                let is_alias = scope.select.is_some_and(|select| {
                    select.items.iter().any(|item| {
                        item.aliases.contains(&name) && !(item.span.start..item.span.end).contains(&span.start)
                    })
                });
                let as_alias = || {
                    format!(
                        "`{name}` is an alias of this SELECT, which cannot be used here: select it in a subquery first"
                    )
                };
                let hint = hint_for_qualifier(path, &fields).or_else(|| is_alias.then(as_alias));
                Some((self.missing(name, span, fields, hint)?, path.len()))
            }
            [only] => Some((only, 1)),
            // The innermost table is the likely one; a query around it may still be what picks the rows.
            [innermost, ref outer @ ..] => Some((
                self.add_column(Definition::Likeliest { column: innermost, others: outer.into() }, Type::Unknown),
                1,
            )),
        }
    }

    /// Returns whether an alias is computed from a column, which must then exist.
    fn is_made_of(&self, alias: ColumnId, column: ColumnId) -> bool {
        alias == column
            || matches!(&self.bound[alias].definition, Definition::Computed { expr, .. } if expr.any(&|part| part.as_column() == Some(column)))
    }

    fn variable(&self, path: &[Name]) -> Option<(ColumnId, usize)> {
        let skipped =
            path[..path.len() - 1].iter().take_while(|word| matches!(word.as_str(), "system" | "session")).count();
        Some((*self.state.names.variables.get(&path[skipped])?, skipped + 1))
    }

    /// Reports a column that none of `fields` is. For all that is known, it could come from any of them.
    fn missing(&mut self, name: Name, span: Span, fields: Vec<Field>, hint: Option<String>) -> Option<ColumnId> {
        if name.starts_with('_') || VIRTUAL_COLUMNS.contains(&name.as_str()) {
            return None;
        }
        self.report_not_in_sight(name, span, &fields, hint);
        // The DDL may be stale, so a filter on it still counts where a writer names it as a partition.
        let mut scans = Vec::new();
        let mut others = Vec::new();
        for field in &fields {
            match &self.bound[field.column].definition {
                Definition::Stored { scan, .. } if matches!(self.bound[*scan].rel, Rel::Scan(_)) => scans.push(*scan),
                _ => others.push(field.column),
            }
        }
        scans.dedup();
        let mut candidates = Vec::new();
        for scan in scans {
            let definition = self.stored(scan, name);
            candidates.push(self.add_column(definition, Type::Unknown));
        }
        candidates.push(self.guessed([], others));
        Some(self.add_column(Definition::OneOf(candidates), Type::Unknown))
    }
}
