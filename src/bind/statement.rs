//! Statements by kind, and what each leaves behind for the next.

use std::rc::Rc;
use std::sync::Arc;

use super::bound::{Action, Definition, Partition, PartitionValue, Rel, Rows, Select, Target};
use super::outline::TableDefinition;
use super::references::ListRole;
use super::relation::{Field, FieldName, Placing, Relation};
use super::schema::Layout;
use super::tables::Scanned;
use super::{Binder, Entry, Schema};
use crate::model::{Name, Span, Type};
use crate::sql::plan::{self, Create, CreateKind, Statement, TableRef};

impl<'a> Binder<'a> {
    pub(super) fn statement(&mut self, statement: &'a Statement) {
        self.state.settings = statement.session;
        self.state.has_met_unknown_code |= statement.has_unknown_code;
        let actions = self.with_ctes(&statement.ctes, None, |binder| {
            statement.actions.iter().filter_map(|action| binder.action(action)).collect()
        });
        self.bound.statements.push(actions);
        self.bound.branches.push(statement.branch);
    }

    fn action(&mut self, action: &'a plan::Action) -> Option<Action> {
        Some(match action {
            plan::Action::Query(query) => Action::Query { rows: rows(&self.relation(query, None)), is_shown: true },
            plan::Action::Export(query) => Action::Export(rows(&self.relation(query, None))),
            plan::Action::Insert(insert) => self.insert(insert),
            plan::Action::Change(change) => self.change(change),
            plan::Action::Create(create) => self.create(create),
            plan::Action::Load { target, partition, overwrite } => {
                Action::Load { target: self.target(target, partition), overwrite: *overwrite }
            }
            plan::Action::Clear { target, partition } => Action::Clear(self.target(target, partition)),
            plan::Action::Register { target, partition, has_location } => {
                Action::Register { target: self.target(target, partition), has_location: *has_location }
            }
            plan::Action::Move { from, from_partition, to, partition } => {
                let moved = self.scan(from, Scanned::Rows, |_| Vec::new());
                if partition.is_empty() {
                    let entry = self.copied(from, to);
                    self.record(to, entry);
                }
                Action::Move {
                    from: Box::new(self.target(from, from_partition)),
                    to: self.target(to, partition),
                    rows: rows(&moved),
                }
            }
            plan::Action::Drop(table) => {
                if table.temporary {
                    self.state.created.remove(&table.name);
                }
                Action::Drop(table.clone())
            }
            plan::Action::Maintain(table) => Action::Maintain(self.whole_table(table).clone()),
            plan::Action::Restore(table) => Action::Restore(self.whole_table(table).clone()),
            plan::Action::Alter { target, alteration } => {
                if let Some(entry) = self.state.created.get_mut(&target.name) {
                    Rc::make_mut(entry).alter(alteration);
                }
                Action::Alter(target.clone())
            }
            plan::Action::DefineView { view, is_cached } => {
                let columns = self.define_view(view, *is_cached);
                Action::Query { rows: rows(&is_cached.then(|| self.used(&columns, view.span))?), is_shown: false }
            }
            plan::Action::RenameView { from, to } => {
                let view = self.state.names.views.remove(from);
                self.state.names.views.extend(to.zip(view));
                return None;
            }
            plan::Action::Assign { variables, declared, value } => self.assign(variables, declared.as_ref(), value),
            plan::Action::Function(function) => {
                let name = &function.name;
                let bind = |binder: &mut Self| binder.function_body(function).unwrap_or_else(|| binder.files());
                let body = function.body.is_some().then(|| self.named_query(name.raw, name.span, bind));
                if name.temporary {
                    self.state.names.functions.insert(name.raw, body.clone());
                }
                let body = body.filter(|_| !name.temporary)?;
                Action::Query { rows: rows(&self.used(&body, name.span)), is_shown: false }
            }
        })
    }

    pub(super) fn target(&mut self, table: &TableRef, clause: &'a [plan::PartitionValue]) -> Target {
        let table = self.whole_table(table).clone();
        let layout = self.with_entry(table.name, |entry| entry.layout.clone());
        let declared = layout.as_ref().map_or(&[][..], |layout| &layout.partitions);
        let mut partitions = Vec::new();
        for plan::PartitionValue { column, value } in clause {
            let ty = declared.iter().find(|(name, _)| *name == column.name).map_or(Type::Unknown, |(_, ty)| ty.clone());
            // `PARTITION (channel = web)` holds a word, and no column.
            let was_quiet = std::mem::replace(&mut self.state.is_quiet, true);
            let value = value.as_ref().map_or(PartitionValue::Dynamic(None), |(comparison, value)| {
                PartitionValue::Static(*comparison, self.without_input([value], None).remove(0))
            });
            self.state.is_quiet = was_quiet;
            partitions.push(Partition { column: column.name, ty, value });
        }
        let others = declared.iter().filter(|(name, _)| clause.iter().all(|part| part.column.name != *name));
        partitions.extend(others.map(|(name, ty)| Partition {
            column: *name,
            ty: ty.clone(),
            value: PartitionValue::Dynamic(None),
        }));
        Target {
            columns: self.with_entry(table.name, |entry| {
                Some(Arc::clone(&entry.schema.as_ref().filter(|it| it.certain)?.columns))
            }),
            table,
            partitions,
            has_partition_clause: !clause.is_empty(),
            storage: layout.map(|layout| layout.storage),
        }
    }

    fn create(&mut self, create: &'a Create) -> Action {
        let table = &create.target;
        let definition = TableDefinition::of(create);
        let listed = create.columns.iter().chain(&create.partitioned_by);
        self.list_columns(
            table.name,
            listed.map(|it| plan::ColumnName { name: it.name, span: it.span }),
            ListRole::Defines,
        );
        let mut entry = match &create.like {
            Some(original) => self.copied(original, table),
            None => Entry {
                schema: Schema::declared(&definition),
                layout: (create.kind == CreateKind::Table).then(|| Layout::of(&definition)),
                ..Entry::default()
            },
        };
        let query = create.query.as_ref().map(|query| {
            let relation = self.relation(query, None);
            let mut relation =
                self.renamed(relation, &create.columns.iter().map(|column| column.name).collect::<Vec<_>>());
            self.check_names_differ(&relation, table.span);
            self.list_stores(table.name, &relation);
            let ordered = entry
                .layout
                .as_ref()
                .is_none_or(|layout| layout.arrange(relation.fields_mut(), |field| field.name.known()));
            let is_exact = |field: &Field| field.name.known().is_some() && field.placing == Placing::Certain;
            let certain = relation.fields().iter().all(|field| field.name.known().is_some());
            let certain = certain && !self.state.has_met_unknown_code;
            let ordered = ordered && relation.fields().iter().all(is_exact);
            entry.schema = self.schema_of(&relation, table.span).map(|schema| Schema { certain, ordered, ..schema });
            rows(&relation)
        });
        // With IF NOT EXISTS, the table may well have been declared or altered elsewhere.
        let known = (self.catalog)(table.name).filter(|_| !table.temporary);
        if !create.if_not_exists || known.is_none_or(|known| !known.is_defined) {
            if let Some(schema) = &mut entry.schema {
                schema.certain &= known.is_none_or(|known| !known.evolves);
            }
            self.record(table, entry);
        }
        Action::Create {
            target: self.target(table, &[]),
            kind: create.kind,
            if_not_exists: create.if_not_exists,
            external: create.external,
            rows: query,
        }
    }

    fn copied(&self, from: &TableRef, to: &TableRef) -> Entry {
        let schema = self.schema(from.name).map(|schema| Schema { span: to.span, ..schema });
        Entry { schema, layout: self.with_entry(from.name, |entry| entry.layout.clone()), ..Entry::default() }
    }

    pub(super) fn record(&mut self, table: &TableRef, entry: Entry) {
        self.state
            .created
            .insert(table.name, Rc::new(Entry { is_defined: true, is_temporary: table.temporary, ..entry }));
    }

    /// The columns of a table that holds just these rows, as far as their names go.
    pub(super) fn schema_of(&self, relation: &Relation, span: Span) -> Option<Schema> {
        let columns =
            rows(relation).columns.into_iter().map(|(name, column)| Some((name?, self.bound[column].ty.clone())));
        Some(Schema {
            columns: Arc::new(columns.collect::<Option<_>>()?),
            certain: false,
            ordered: false,
            has_defaults: false,
            span,
        })
    }

    fn assign(&mut self, variables: &[Name], declared: Option<&Type>, value: &'a plan::Expr) -> Action {
        self.node(|binder, rel| {
            let value = binder.without_input([value], None).remove(0);
            let column = binder.computed(rel, value);
            for name in variables {
                let known = binder.state.names.variables.get(name).map(|old| &binder.bound[*old].ty);
                let ty = declared.or(known).cloned().unwrap_or_default();
                let variable = binder.add_column(Definition::Presumed(column), ty);
                binder.state.names.variables.insert(*name, variable);
            }
            let rows = Rows { rel, columns: Vec::new() };
            (
                Rel::Select(Box::new(Select { columns: vec![column], ..Select::default() })),
                Action::Query { rows, is_shown: false },
            )
        })
    }
}

pub fn rows(relation: &Relation) -> Rows {
    let column = |(index, field): (usize, &Field)| match field.name {
        FieldName::Known(name) => (Some(name), field.column),
        FieldName::Anonymous => (Some(Name::from(&format!("_c{index}"))), field.column),
        FieldName::Open => (None, field.column),
    };
    Rows { rel: relation.rel, columns: relation.columns().enumerate().map(column).collect() }
}
