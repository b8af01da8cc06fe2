//! What a name in FROM stands for: a CTE, a temporary view, a view or a table.

use std::rc::Rc;

use super::bound::{ColumnId, Definition, Expr, Named, NamedId, Rel, RelId, Scan, View};
use super::catalog::Query;
use super::lookup::Scope;
use super::relation::{Field, Placing, Relation, Visible};
use super::{Binder, Entry, Namer, Schema};
use crate::model::{Dialect, HashMap, Name, Span, TableName, Type};
use crate::sql::plan::{self, Action, Cte, TableRef};

pub struct CteSlot<'a> {
    cte: &'a Cte,
    state: CteState,
}

enum CteState {
    /// The CTE has not been bound yet. Hive lets a CTE use those that come after it.
    Pending {
        clause_end: usize,
    },
    /// The CTE is being bound. A recursive one has the columns of its first branch, once those are known.
    Binding(NamedId, Option<Vec<Field>>),
    Bound(Rc<NamedColumns>),
}

pub struct NamedColumns {
    id: NamedId,
    relation: Relation,
    height: usize,
}

pub struct TemporaryView<'a> {
    definition: &'a Cte,
    columns: Rc<NamedColumns>,
    /// The value of `SessionNames::redefinitions` when the view was bound, or `None` if it is never to be bound again.
    bound_at: Option<usize>,
}

pub type ViewColumns = Rc<Vec<Relation>>;

/// What a scan reads of a table.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scanned {
    /// The feed of its changes, which has more columns.
    Changes,
    Rows,
}

impl<'a> Binder<'a> {
    pub(super) fn with_ctes<T>(
        &mut self,
        ctes: &'a [Cte],
        outer: Option<&Scope<'_, 'a>>,
        body: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let first = self.state.names.ctes.len();
        let mut slots =
            ctes.iter().map(|cte| CteSlot { cte, state: CteState::Pending { clause_end: first + ctes.len() } });
        for slot in first..first + ctes.len() {
            let in_sight = if self.dialect == Dialect::Hive { ctes.len() } else { 1 };
            self.state.names.ctes.extend(slots.by_ref().take(in_sight));
            if matches!(self.state.names.ctes[slot].state, CteState::Pending { .. }) {
                self.cte(slot, outer);
            }
        }
        let result = body(self);
        self.state.names.ctes.truncate(first);
        result
    }

    fn cte(&mut self, slot: usize, outer: Option<&Scope<'_, 'a>>) -> Rc<NamedColumns> {
        let cte = self.state.names.ctes[slot].cte;
        self.state.names.ctes[slot].state = CteState::Binding(NamedId::at(self.bound.named.len()), None);
        let columns = self.named_query(cte.name, cte.span, |binder| {
            let body = binder.relation(&cte.body, outer);
            binder.aliased(body, &cte.columns)
        });
        self.state.names.ctes[slot].state = CteState::Bound(Rc::clone(&columns));
        columns
    }

    pub(super) fn named_query(
        &mut self,
        name: Name,
        span: Span,
        bind: impl FnOnce(&mut Self) -> Relation,
    ) -> Rc<NamedColumns> {
        let id = NamedId::at(self.bound.named.len());
        let statement = self.bound.statements.len();
        let is_repeat = self.state.is_quiet;
        self.bound.named.push(Named {
            name,
            span,
            statement,
            body: RelId::at(0),
            columns: Vec::new(),
            is_recursive: false,
            is_foreign: self.state.open_definitions > 0,
            is_repeat,
        });
        let outer_height = std::mem::take(&mut self.state.height);
        let relation = bind(self);
        let height = std::mem::replace(&mut self.state.height, outer_height).saturating_sub(self.state.depth);
        let named = &mut self.bound.named[id.index()];
        named.body = relation.rel;
        named.columns = relation.column_ids();
        Rc::new(NamedColumns { id, relation, height })
    }

    /// The first branch of a union names the columns of the recursive CTE that it opens, if any.
    pub(super) fn offer_anchor(&mut self, anchor: &Relation) {
        let innermost = self.state.names.ctes.iter_mut().rev().find(|slot| matches!(slot.state, CteState::Binding(..)));
        if let Some(CteSlot { cte, state: CteState::Binding(_, fields) }) = innermost
            && cte.may_recurse
        {
            *fields = Some(anchor.columns().copied().collect());
        }
    }

    pub(super) fn define_view(&mut self, definition: &'a Cte, is_cached: bool) -> Rc<NamedColumns> {
        let columns = self.named_query(definition.name, definition.span, |binder| {
            let body = binder.relation(&definition.body, None);
            binder.aliased(body, &definition.columns)
        });
        self.check_names_differ(&columns.relation, definition.span);
        let names = &mut self.state.names;
        names.redefinitions += usize::from(names.views.contains_key(&definition.name) && !self.state.is_quiet);
        let bound_at = (!is_cached).then_some(names.redefinitions);
        names.views.insert(definition.name, TemporaryView { definition, columns: Rc::clone(&columns), bound_at });
        columns
    }

    /// Spark looks a view's names up at each use, so one over a view that has been defined anew reads the new one.
    pub(super) fn temporary_view(&mut self, name: Name) -> Option<Rc<NamedColumns>> {
        let redefinitions = self.state.names.redefinitions;
        let view = self.state.names.views.get_mut(&name)?;
        let definition = view.definition;
        let old = Rc::clone(&view.columns);
        if view.bound_at.is_none_or(|bound_at| bound_at == redefinitions) || !self.has_room(old.height, definition.span)
        {
            return Some(old);
        }
        // Within a view's own text, its name still means the old view.
        self.state.names.views.get_mut(&name)?.bound_at = None;
        self.bound.named[old.id.index()].is_repeat = true;
        let ctes = std::mem::take(&mut self.state.names.ctes);
        let was_quiet = std::mem::replace(&mut self.state.is_quiet, true);
        let columns = self.named_query(definition.name, definition.span, |binder| {
            let body = binder.relation(&definition.body, None);
            binder.aliased(body, &definition.columns)
        });
        self.state.names.ctes = ctes;
        self.state.is_quiet = was_quiet;
        self.state
            .names
            .views
            .insert(name, TemporaryView { definition, columns: Rc::clone(&columns), bound_at: Some(redefinitions) });
        Some(columns)
    }

    pub(super) fn named(&mut self, named: &'a plan::Named, outer: Option<&Scope<'_, 'a>>) -> Relation {
        let table = &named.table;
        let is_meant = |slot: &CteSlot<'_>| {
            slot.cte.name == table.raw && (slot.cte.may_recurse || !matches!(slot.state, CteState::Binding(..)))
        };
        let slot = self.state.names.ctes.iter().rposition(is_meant);
        let columns = match slot.map(|slot| (slot, &self.state.names.ctes[slot].state)) {
            Some((_, CteState::Bound(columns))) => Some(Rc::clone(columns)),
            Some((slot, CteState::Binding(id, anchor))) => {
                let recursion = self.recursion(*id, anchor.clone());
                let recursion = self.renamed(recursion, &self.state.names.ctes[slot].cte.columns);
                return qualified(recursion, Some(table.raw));
            }
            Some((slot, &CteState::Pending { clause_end })) => {
                if !self.has_room(0, table.span) {
                    return self.files();
                }
                let inner = self.state.names.ctes.split_off(clause_end);
                let columns = self.cte(slot, None);
                self.state.names.ctes.extend(inner);
                Some(columns)
            }
            None => self.temporary_view(table.raw),
        };
        match columns {
            Some(columns) => {
                self.list_named(table.span, columns.id);
                qualified(self.used(&columns, table.span), table.raw.rsplit('.').next().map(Name::from))
            }
            None => {
                let scanned = if named.is_change_feed { Scanned::Changes } else { Scanned::Rows };
                self.scan(table, scanned, |binder| binder.without_input(&named.arguments, outer))
            }
        }
    }

    pub(super) fn used(&mut self, named: &NamedColumns, span: Span) -> Relation {
        if !self.has_room(named.height, span) {
            return self.files();
        }
        self.node(|binder, rel| {
            let inner = &named.relation;
            let mut copies: HashMap<ColumnId, ColumnId> = HashMap::default();
            let mut fields = inner.fields().to_vec();
            for field in &mut fields {
                let of = field.column;
                field.column = binder.add_like(of, Definition::Used { rel, of });
                if inner.unique_by.is_some() {
                    copies.insert(of, field.column);
                }
            }
            let mut relation = Relation::new(rel, fields);
            relation.unique_by =
                inner.unique_by.as_ref().and_then(|keys| keys.iter().map(|key| copies.get(key).copied()).collect());
            (Rel::Use(named.id), relation)
        })
    }

    fn recursion(&mut self, cte: NamedId, anchor: Option<Vec<Field>>) -> Relation {
        self.bound.named[cte.index()].is_recursive = true;
        self.node(|binder, rel| {
            let mut fields = anchor.unwrap_or_else(|| vec![binder.add_open(Definition::NoTable)]);
            for (position, field) in fields.iter_mut().enumerate() {
                *field = Field::new(field.name, binder.add_like(field.column, Definition::Recursive { cte, position }));
            }
            (Rel::Recursion, Relation::new(rel, fields))
        })
    }

    pub(super) fn files(&mut self) -> Relation {
        self.node(|binder, rel| (Rel::Files, Relation::new(rel, vec![binder.add_open(Definition::NoTable)])))
    }

    /// The table that a name stands for, which is another where it names a branch or metadata.
    pub(super) fn whole_table<'t>(&self, table: &'t TableRef) -> &'t TableRef {
        let is_table = |name: TableName| (self.catalog)(name).is_some();
        let is_created = |name: TableName| {
            (self.catalog)(name).is_some_and(|entry| entry.layout.is_some() || !entry.queries.is_empty())
        };
        match &table.suffix {
            Some(suffix) if suffix.is_certain || !is_created(table.name) && is_table(suffix.table.name) => {
                &suffix.table
            }
            _ => table,
        }
    }

    /// What the script or the catalog knows of a table.
    pub(super) fn with_entry<T>(&self, table: TableName, read: impl FnOnce(&Entry) -> Option<T>) -> Option<T> {
        self.state.created.get(&table).map(|entry| &**entry).or_else(|| (self.catalog)(table)).and_then(read)
    }

    pub(super) fn schema(&self, table: TableName) -> Option<Schema> {
        self.with_entry(table, |entry| entry.schema.clone())
    }

    /// A table with the place of its definition, if that is in this script.
    pub(super) fn defined_at(&self, table: TableName) -> (TableName, Option<Span>) {
        (table, self.state.created.get(&table).and_then(|entry| Some(entry.schema.as_ref()?.span)))
    }

    pub(super) fn scan(
        &mut self,
        raw: &TableRef,
        scanned: Scanned,
        arguments: impl FnOnce(&mut Self) -> Vec<Expr>,
    ) -> Relation {
        let table = self.whole_table(raw);
        let suffix = raw.suffix.as_ref().filter(|_| table.name != raw.name);
        let is_plain = scanned == Scanned::Rows && suffix.is_none_or(|suffix| suffix.is_version);
        let queries = (self.catalog)(table.name).filter(|_| !table.temporary).map_or(&[][..], |entry| &entry.queries);
        let bodies = self.open(table.name, queries, table.span);
        let views = bodies
            .iter()
            .zip(queries)
            .map(|(body, query)| View {
                body: body.rel,
                is_current: query.is_remade_daily || query.unit.key == self.unit.key,
            })
            .collect();
        self.node(|binder, rel| {
            let mut fields = if suffix.is_some_and(|suffix| suffix.is_metadata) {
                vec![binder.add_open(Definition::NoTable)]
            } else if bodies.is_empty() {
                binder.table_fields(rel, binder.schema(table.name), !is_plain)
            } else {
                binder.view_fields(rel, bodies)
            };
            let qualifier = Some(Name::from(raw.name.bare()));
            for field in &mut fields {
                field.qualifier = qualifier;
                field.table = Some(table.name);
                field.namer = Namer::Scan(rel);
            }
            let scan = Scan { table: table.clone(), views, arguments: arguments(binder), is_plain };
            (Rel::Scan(Box::new(scan)), Relation::new(rel, fields))
        })
    }

    fn table_fields(&mut self, scan: RelId, schema: Option<Schema>, has_more: bool) -> Vec<Field> {
        let stored = |name: Option<Name>| Definition::Stored { scan, name, behind: Vec::new() };
        let Some(schema) = schema else { return vec![self.add_open(stored(None))] };
        let placing = if schema.certain && schema.ordered { Placing::Certain } else { Placing::Likely };
        let mut fields = Vec::with_capacity(schema.columns.len() + 1);
        for (name, ty) in schema.columns.iter() {
            let ty = if schema.certain { ty.clone() } else { Type::Unknown };
            fields.push(Field { placing, ..Field::named(*name, self.add_column(stored(Some(*name)), ty)) });
        }
        if has_more {
            fields.push(self.add_open(Definition::NoTable));
        } else if !schema.certain {
            fields.push(Field { visible: Visible::AsLastResort, ..self.add_open(stored(None)) });
        }
        fields
    }

    /// A view has the columns of its definitions, where those agree.
    fn view_fields(&mut self, scan: RelId, bodies: ViewColumns) -> Vec<Field> {
        self.state.view_columns.insert(scan, Rc::clone(&bodies));
        let names = |body: &Relation| body.fields().iter().map(|field| field.name).collect::<Vec<_>>();
        let open = Definition::Stored { scan, name: None, behind: Vec::new() };
        if bodies[1..].iter().any(|body| names(body) != names(&bodies[0])) {
            return vec![self.add_open(open)];
        }
        let field = |(position, inner): (usize, &Field)| {
            let name = inner.name.known().or_else(|| (!inner.is_open()).then(|| Name::from(&format!("_c{position}"))));
            let behind = bodies.iter().map(|body| Some(body.fields()[position].column)).collect();
            let column = self.add_like(inner.column, Definition::Stored { scan, name, behind });
            if bodies.len() > 1 {
                self.bound.columns[column.index()].ty = Type::Unknown;
            }
            Field { column, item: None, ..*inner }
        };
        bodies[0].fields().iter().enumerate().map(field).collect()
    }

    /// The column of a scan that no schema lists.
    pub(super) fn stored(&mut self, scan: RelId, name: Name) -> Definition {
        let bodies = self.state.view_columns.get(&scan).cloned().unwrap_or_default();
        let behind = bodies.iter().map(|body| self.find(body, &[], name).column()).collect();
        Definition::Stored { scan, name: Some(name), behind }
    }

    /// Binds the definitions of a permanent view or function, once. One that leads back to itself has none.
    pub(super) fn open(&mut self, name: TableName, queries: &'a [Query], span: Span) -> ViewColumns {
        if queries.is_empty() || !self.has_room(0, span) {
            return Rc::default();
        }
        if let Some(known) = self.state.opened.get(&name) {
            return known.clone().unwrap_or_default();
        }
        self.state.opened.insert(name, None);
        let names = std::mem::take(&mut self.state.names);
        let was_quiet = std::mem::replace(&mut self.state.is_quiet, true);
        self.state.open_definitions += 1;
        let bodies: ViewColumns = Rc::new(queries.iter().map(|query| self.definition(query)).collect());
        self.state.open_definitions -= 1;
        self.state.names = names;
        self.state.is_quiet = was_quiet;
        self.state.opened.insert(name, Some(Rc::clone(&bodies)));
        bodies
    }

    fn definition(&mut self, query: &'a Query) -> Relation {
        let statement = &query.unit.kept_plan().statements[query.statement];
        let settings = std::mem::replace(&mut self.state.settings, statement.session);
        let body = match statement.actions.first() {
            Some(Action::Create(view)) if let Some(body) = &view.query => {
                let body = self.relation(body, None);
                self.renamed(body, &view.columns.iter().map(|column| column.name).collect::<Vec<_>>())
            }
            Some(Action::Function(function)) if let Some(body) = self.function_body(function) => body,
            _ => self.files(),
        };
        self.state.settings = settings;
        body
    }

    /// The body of a function that is written in SQL. Its parameters come from no table: each call adds its arguments.
    pub(super) fn function_body(&mut self, function: &'a plan::Function) -> Option<Relation> {
        let body = function.body.as_ref()?;
        let qualifier = Some(Name::from(function.name.name.bare()));
        let parameters = self.node(|binder, rel| {
            let mut field = |parameter: &plan::ColumnDefinition| Field {
                qualifier,
                ..Field::named(parameter.name, binder.add_column(Definition::NoTable, parameter.ty.clone()))
            };
            (Rel::Files, Relation::new(rel, function.parameters.iter().map(&mut field).collect()))
        });
        let body = self.relation(body, Some(&Scope::new(&parameters, None)));
        Some(self.renamed(body, &function.columns))
    }
}

/// Puts all the fields under one name.
pub fn qualified(mut relation: Relation, name: Option<Name>) -> Relation {
    let fields = relation.fields_mut();
    fields.retain(|field| field.visible != Visible::WhenQualified);
    for field in fields.iter_mut() {
        field.qualifier = name;
    }
    relation
}
