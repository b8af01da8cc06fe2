//! What each name in a script's own text refers to. The binder lists this only when it is asked to, as by an editor.
//!
//! A column keeps the name that it was given until an alias gives it another. In
//! `WITH a AS (SELECT id, x + 1 AS y FROM t) SELECT id, y FROM a`, both uses of `id` have the scan of `t` as their
//! **namer**, and the use of `y` has the alias.

use super::Binder;
use super::bound::{ColumnId, NamedId};
use super::lookup::Scope;
use super::relation::{Field, FieldName, Namer, Relation};
use crate::model::{Name, Span, TableName};
use crate::sql::plan::{ColumnName, Item};

#[derive(Default)]
pub struct References {
    pub columns: Vec<ColumnUse>,
    pub listed: Vec<ListedColumn>,
    pub items: Vec<SelectItem>,
    pub stores: Vec<Store>,
    /// The columns that a `*` of a MERGE matches by their names, each with the span of the MERGE's target.
    pub merged_by_name: Vec<ColumnName>,
    /// Each use of a CTE or a temporary view.
    pub named: Vec<(Span, NamedId)>,
    /// The name and the namer of the last path that was a whole column.
    last_column: Option<(Name, Namer)>,
}

pub struct ColumnUse {
    pub name: Name,
    /// The span of the whole path, as of `o.address.city`, and which of its words is the column's name.
    pub path: Span,
    pub word: usize,
    pub column: ColumnId,
    /// There are several namers if unknown schemas leave open whose column this is.
    pub namers: Vec<Namer>,
}

/// A column that DDL, or a clause of a write, names as one of a table's.
pub struct ListedColumn {
    pub table: TableName,
    pub column: ColumnName,
    pub is_definition: bool,
}

/// A select item that gives one column with a name.
pub struct SelectItem {
    pub span: Span,
    pub name: Name,
    pub has_alias: bool,
    pub column: ColumnId,
    pub namer: Namer,
}

/// One column that a statement stores in a table, or gives to a view.
pub struct Store {
    pub table: TableName,
    pub column: Name,
    /// The select item that gives the column's value. It may be a `*`.
    pub item: Span,
    /// What gave the column its name in the query, if the table's column takes that name.
    pub namer: Option<Namer>,
}

/// What a list of columns in a statement does.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ListRole {
    Defines,
    Mentions,
}

impl<'a> Binder<'a> {
    /// Returns `None` unless references are listed, and the text is the script's own.
    fn listing(&mut self) -> Option<&mut References> {
        self.references.as_mut().filter(|_| !self.state.is_quiet)
    }

    /// The first `length` words of `path` name `column`.
    pub(super) fn list_use(
        &mut self,
        path: &[Name],
        length: usize,
        span: Span,
        column: ColumnId,
        scope: &Scope<'_, 'a>,
    ) {
        let Some(references) = &mut self.references else { return };
        let name = path[length - 1];
        let qualifier = &path[..length - 1];
        let namers = namers(name, qualifier, column, scope);
        references.last_column = match namers[..] {
            [only] if length == path.len() => Some((name, only)),
            _ => None,
        };
        if let Some(references) = self.listing() {
            references.columns.push(ColumnUse { name, path: span, word: length - 1, column, namers });
        }
    }

    /// Lists the item that has just been bound, and gives its namer.
    pub(super) fn list_item(&mut self, item: &Item, name: Name, column: ColumnId) -> Namer {
        let Some(references) = &self.references else { return Namer::Other };
        let has_alias = !item.aliases.is_empty();
        let namer = match references.last_column {
            _ if has_alias => Namer::Alias(item.span.end),
            Some((last, namer)) if last == name => namer,
            _ => Namer::Other,
        };
        if let Some(references) = self.listing() {
            references.items.push(SelectItem { span: item.span, name, has_alias, column, namer });
        }
        namer
    }

    pub(super) fn list_columns(&mut self, table: TableName, columns: impl Iterator<Item = ColumnName>, role: ListRole) {
        if let Some(references) = self.listing() {
            references.listed.extend(columns.map(|column| ListedColumn {
                table,
                column,
                is_definition: role == ListRole::Defines,
            }));
        }
    }

    /// Lists the columns that a statement stores. `stored` has the table's names for them, and a name from a list or a
    /// schema has no namer.
    pub(super) fn list_stores(&mut self, table: TableName, stored: &Relation) {
        let Some(references) = self.listing() else { return };
        for field in stored.columns() {
            if let FieldName::Known(column) = field.name
                && let Some(item) = field.item
            {
                let namer = Some(field.namer).filter(|namer| *namer != Namer::Other);
                references.stores.push(Store { table, column, item, namer });
            }
        }
    }

    pub(super) fn list_merged_by_name(&mut self, both_sides: &Relation, span: Span) {
        if let Some(references) = self.listing() {
            let names = both_sides.columns().filter_map(|field| field.name.known());
            references.merged_by_name.extend(names.map(|name| ColumnName { name, span }));
        }
    }

    pub(super) fn list_named(&mut self, span: Span, named: NamedId) {
        if let Some(references) = self.listing() {
            references.named.push((span, named));
        }
    }
}

fn namers(name: Name, qualifier: &[Name], column: ColumnId, scope: &Scope<'_, '_>) -> Vec<Namer> {
    for scope in scope.chain() {
        let is_it = |field: &&Field| field.column == column;
        if let Some(field) = scope.relation.called(qualifier, FieldName::Known(name)).find(is_it) {
            return vec![field.namer];
        }
        let is_alias = qualifier.is_empty() && scope.aliases.is_some_and(|aliases| aliases.get(&name) == Some(&column));
        let mut items = scope.select.iter().flat_map(|select| &select.items);
        if is_alias && let Some(item) = items.find(|item| *item.aliases == [name]) {
            return vec![Namer::Alias(item.span.end)];
        }
    }
    let mut candidates = Vec::new();
    for scope in scope.chain() {
        let known = scope.relation.called(qualifier, FieldName::Known(name));
        for field in known.chain(scope.relation.called(qualifier, FieldName::Open)) {
            if !candidates.contains(&field.namer) {
                candidates.push(field.namer);
            }
        }
    }
    candidates
}
