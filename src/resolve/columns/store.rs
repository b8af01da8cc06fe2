//! Maps a query's columns onto the table that a statement stores them in.

use super::query::Binder;
use super::relation::{Field, FieldName, Lookup, Origin, Relation, Sources, Use};
use super::scope::Scope;
use super::{Fault, Learned, Output, ScriptColumns};
use crate::model::{HashMap, HashSet, Name, Span, TableName};
use crate::resolve::catalog::partitions_last;
use crate::resolve::{Catalog, Schema, Script};
use crate::sql::plan::{Action, Change, ColumnName, Create, Effect, Insert, Rel, TableRef};

/// The script's lineage, and the schemas that its statements give to tables.
pub(super) fn trace_script(script: &Script, catalog: &Catalog) -> (ScriptColumns, Vec<(TableName, Option<Learned>)>) {
    let binder = Binder {
        catalog,
        schemas: HashMap::default(),
        temporary: HashMap::default(),
        named: Vec::new(),
        faults: Vec::new(),
        joins: Vec::new(),
        free_names: None,
        mentions: Vec::new(),
        outside_reads: 0,
    };
    let mut tracer = Tracer { script, binder, outputs: Vec::new(), used_joins: HashSet::default() };
    let mut named = script.whole_plan().named.iter().peekable();
    for (index, statement) in script.whole_plan().statements.iter().enumerate() {
        while let Some(query) = named.next_if(|query| query.statement <= index) {
            tracer.binder.free_names = query.nested.then(Vec::new);
            let relation = tracer.binder.relation(&query.body, None);
            tracer.binder.named.push((relation, tracer.binder.free_names.take().unwrap_or_default()));
        }
        statement.actions.iter().for_each(|action| tracer.action(action));
    }
    let Tracer { binder: Binder { mut faults, joins, schemas, mentions, .. }, outputs, used_joins, .. } = tracer;
    // A multi-insert meets the same join once for each of its targets.
    let used: HashSet<Span> = used_joins.iter().map(|join| joins[*join].0).collect();
    faults.extend(
        joins
            .into_iter()
            .filter(|(span, _)| !used.contains(span))
            .map(|(span, tables)| Fault::IdleJoin { span, tables }),
    );
    let learned = schemas.into_iter().map(|(table, schema)| {
        (table, schema.map(|own| Learned { columns: own.columns, span: own.place.span, certain: own.certain }))
    });
    let is_column = |source: &&super::Source| source.usage == Use::Value && matches!(source.origin, Origin::Column(..));
    let mentions: Sources = mentions.iter().flat_map(|sources| sources.iter()).filter(is_column).copied().collect();
    (ScriptColumns { outputs: outputs.into(), mentions: mentions.into(), faults }, learned.collect())
}

struct Tracer<'a> {
    script: &'a Script,
    binder: Binder<'a>,
    outputs: Vec<Output>,
    used_joins: HashSet<usize>,
}

impl Tracer<'_> {
    fn action(&mut self, action: &Action) {
        match action {
            Action::Query(query) | Action::Export(query) => {
                let relation = self.binder.relation(query, None);
                let is_cache = matches!(action, Action::Query(Rel::Named(_)));
                if !is_cache {
                    self.emit(None, relation);
                }
            }
            Action::Insert(insert) => self.insert(insert),
            Action::Create(create) => self.create(create),
            Action::Change(change) => self.change(change),
            Action::Move { from, to, partition, .. } => {
                let relation = self.binder.scan(from);
                if partition.is_empty() {
                    let schema = self.copied_schema(from, to);
                    self.binder.schemas.insert(to.name, schema);
                }
                self.emit(Some(to), relation);
            }
            Action::Register { target, .. } => self.emit(Some(target), Relation::default()),
            Action::AlterColumns { target, .. } => _ = self.binder.schemas.remove(&target.name),
            Action::Load { .. } | Action::Drop(_) | Action::Clear { .. } => {}
        }
    }

    fn create(&mut self, create: &Create) {
        let target = &create.target;
        let mut schema = match &create.like {
            Some(original) => self.copied_schema(original, target),
            None => Schema::declared(create, self.script),
        };
        self.binder.temporary.remove(&target.name);
        if let Some(query) = &create.query {
            let mut relation = self.binder.relation(query, None).renamed(&names(&create.columns));
            let last = |field: &Field| {
                create.partitioned_by.iter().position(|column| field.name == FieldName::Known(column.name))
            };
            if !create.keeps_column_order {
                relation.fields.sort_by_key(last);
            }
            let certain = relation.fields.iter().all(|field| matches!(field.name, FieldName::Known(_)));
            schema = self
                .schema_of(&relation, target, certain)
                .map(|schema| Schema { columns: partitions_last(schema.columns.into_iter(), create), ..schema });
            self.emit(Some(target), relation);
        }
        // With IF NOT EXISTS, the table may well have been declared or altered elsewhere.
        if target.temporary || !create.if_not_exists || !self.binder.catalog.schemas.contains_key(&target.name) {
            self.binder.schemas.insert(target.name, schema);
        }
    }

    fn copied_schema(&self, from: &TableRef, to: &TableRef) -> Option<Schema> {
        self.binder.schema(from.name).map(|schema| Schema { place: self.script.place(to.span), ..schema.clone() })
    }

    fn schema_of(&self, relation: &Relation, target: &TableRef, certain: bool) -> Option<Schema> {
        let columns =
            relation.columns().enumerate().map(|(index, field)| column_name(field, index)).collect::<Option<_>>()?;
        Some(Schema { columns, place: self.script.place(target.span), certain })
    }

    fn insert(&mut self, insert: &Insert) {
        let (target, query) = (&insert.target, self.binder.relation(&insert.query, None));
        let partitions = |is_static: bool| {
            insert.partition.iter().filter(move |part| part.value.is_some() == is_static).map(|part| part.column.name)
        };
        let schema = self.binder.schema(target.name).filter(|schema| schema.certain).cloned();
        self.check_columns_exist(target, insert.columns.iter().chain(insert.partition.iter().map(|part| &part.column)));
        let mut wanted = names(&insert.columns);
        if !wanted.is_empty() {
            // Hive lists dynamic partitions among the columns, or leaves them to come last.
            let unlisted: Vec<Name> = partitions(false).filter(|name| !wanted.contains(name)).collect();
            wanted.extend(unlisted);
        } else if let Some(schema) = schema.as_ref().filter(|_| !insert.by_name) {
            wanted.extend(schema.columns.iter().filter(|name| partitions(true).all(|fixed| fixed != **name)));
        }
        let mut relation = if wanted.is_empty() {
            let mut relation = query;
            let dynamic: Vec<Name> = partitions(false).filter(|_| !insert.by_name).collect();
            let trailing =
                relation.fields.iter_mut().rev().filter(|field| field.visible == super::relation::Visible::Always);
            trailing
                .take_while(|field| field.name != FieldName::Open)
                .zip(dynamic.iter().rev())
                .for_each(|(field, name)| field.name = FieldName::Known(*name));
            relation
        } else {
            self.check_positions(insert, &query, &wanted, schema.as_ref().filter(|_| insert.columns.is_empty()));
            query.renamed(&wanted)
        };
        if let Some(replaced) = &insert.replace_where {
            let own = self.binder.scan(target);
            let condition = self.binder.expression(replaced, &Scope::new(&own, None));
            relation.rows = Sources::union([relation.rows, condition.used_as(Use::Condition)]);
        }
        let fixed = partitions(true).map(|name| Field::new(FieldName::Known(name), Sources::default()));
        let at = relation.fields.len().saturating_sub(partitions(false).count());
        relation.fields.splice(at..at, fixed);
        if schema.is_none() && !self.binder.catalog.schemas.contains_key(&target.name) {
            let learned = self.schema_of(&relation, target, false);
            self.binder.schemas.entry(target.name).or_insert(learned);
        }
        self.emit(Some(target), relation);
    }

    fn check_columns_exist<'c>(&mut self, target: &TableRef, columns: impl Iterator<Item = &'c ColumnName>) {
        let Some(schema) = self.binder.schema(target.name).filter(|schema| schema.certain).cloned() else { return };
        for column in columns.filter(|column| !schema.columns.contains(&column.name)) {
            self.binder.faults.push(Fault::MissingColumn {
                name: column.name,
                span: column.span,
                tables: vec![(target.name, schema.clone())],
            });
        }
    }

    fn check_positions(&mut self, insert: &Insert, query: &Relation, wanted: &[Name], schema: Option<&Schema>) {
        if query.fields.iter().any(|field| field.name == FieldName::Open) {
            return;
        }
        let (table, span, definition) =
            (insert.target.name, insert.target.span, schema.map(|schema| schema.place.clone()));
        let given: Vec<FieldName> = query.columns().map(|field| field.name).collect();
        if given.len() != wanted.len() {
            return self.binder.faults.push(Fault::Arity {
                table,
                span,
                given: given.len(),
                wanted: wanted.to_vec(),
                definition,
            });
        }
        let is_misplaced = |name: &Name| {
            given.iter().zip(wanted).all(|(given, column)| column != name || *given != FieldName::Known(*name))
        };
        let misplaced = given.iter().zip(wanted).filter_map(|(own, column)| match own {
            FieldName::Known(name)
                if wanted.contains(name) && is_misplaced(name) && given.contains(&FieldName::Known(*column)) =>
            {
                Some((*name, item_span(&insert.query, *name).unwrap_or(span), *column))
            }
            _ => None,
        });
        let misplaced: Vec<_> = misplaced.collect();
        if misplaced.len() > 1 {
            self.binder.faults.push(Fault::Order { table, misplaced, definition });
        }
    }

    fn change(&mut self, change: &Change) {
        let mut both = self.binder.scan(&change.target);
        both.fields.iter_mut().for_each(|field| field.alias = change.alias.or(field.alias));
        let source = change.source.as_ref().map(|source| self.binder.relation(source, None)).unwrap_or_default();
        both.fields.extend(source.fields.iter().cloned());
        let target_columns =
            self.binder.schema(change.target.name).filter(|schema| schema.certain).map(|schema| schema.columns.clone());
        let mut rows = vec![source.rows.clone(), self.binder.expressions(&change.condition, &Scope::new(&both, None))];
        let mut fields = Vec::new();
        for clause in &change.clauses {
            let scope = Scope::new(if clause.inserts { &source } else { &both }, None);
            rows.push(self.binder.expressions(&clause.condition, &scope));
            let mut set = |name: Name, sources: Sources| fields.push(Field::new(FieldName::Known(name), sources));
            match (&clause.effect, &target_columns) {
                (Effect::Delete, _) => {}
                (Effect::Set(assignments), _) => {
                    self.check_columns_exist(&change.target, assignments.iter().map(|(column, _)| column));
                    assignments
                        .iter()
                        .for_each(|(column, value)| set(column.name, self.binder.expression(value, &scope)));
                }
                (Effect::Positional(values), Some(columns)) => columns
                    .iter()
                    .zip(values)
                    .for_each(|(name, value)| set(*name, self.binder.expression(value, &scope))),
                (Effect::Positional(values), None) => {
                    fields.push(Field::new(FieldName::Open, self.binder.expressions(values, &scope).uncertain()))
                }
                (Effect::CopyAll, Some(columns)) => {
                    for name in columns {
                        if let Lookup::Found(sources) | Lookup::Possible(sources) = source.lookup(&[], *name) {
                            set(*name, sources);
                        }
                    }
                }
                (Effect::CopyAll, None) => fields.extend(source.columns().cloned()),
            }
        }
        let mut rows = Sources::union(rows).used_as(Use::Condition);
        // Where no row comes or goes, the conditions only pick the values that change.
        if change.clauses.iter().all(|clause| !clause.inserts && !matches!(clause.effect, Effect::Delete)) {
            let picked_by = std::mem::take(&mut rows);
            fields
                .iter_mut()
                .for_each(|field| field.sources = Sources::union([field.sources.clone(), picked_by.clone()]));
        }
        self.emit(Some(&change.target), Relation { fields, rows, ..Relation::default() });
    }

    fn emit(&mut self, target: Option<&TableRef>, mut relation: Relation) {
        if let Some(target) = target.filter(|target| target.temporary) {
            relation.fields.iter_mut().for_each(|field| field.table = None);
            if let Some(earlier) = self.binder.temporary.remove(&target.name) {
                relation.rows = Sources::union([relation.rows, earlier.rows]);
                for old in earlier.fields {
                    match relation.fields.iter_mut().find(|field| field.name == old.name) {
                        Some(field) => field.sources = Sources::union([field.sources.clone(), old.sources]),
                        None => relation.fields.push(old),
                    }
                }
            }
            self.binder.temporary.insert(target.name, relation);
            return;
        }
        let mut stored = |sources: &Sources| -> Sources {
            let joins = sources.iter().filter(|source| source.usage != Use::Repeats);
            self.used_joins.extend(
                joins.filter_map(|source| if let Origin::Join(join) = source.origin { Some(join) } else { None }),
            );
            let is_table = |source: &super::Source| source.origin.table().is_some();
            if sources.iter().all(is_table) {
                sources.clone()
            } else {
                sources.iter().copied().filter(is_table).collect()
            }
        };
        // A join that only sorts the result is still in use.
        stored(&relation.order);
        let (mut columns, mut unnamed) = (Vec::<(Name, Sources)>::new(), Vec::new());
        for (index, field) in relation.columns().enumerate() {
            let (name, sources) = (column_name(field, index), stored(&field.sources));
            match (name, columns.iter_mut().find(|(known, _)| Some(*known) == name)) {
                (_, Some((_, known))) => *known = Sources::union([known.clone(), sources]),
                (Some(name), None) => columns.push((name, sources)),
                (None, None) => unnamed.push(sources),
            }
        }
        let (table, span) = (target.map(|target| target.name), target.map_or(Span::default(), |target| target.span));
        self.outputs.push(Output {
            table,
            span,
            columns,
            unnamed: Sources::union(unnamed),
            rows: stored(&relation.rows),
        });
    }
}

fn names(columns: &[ColumnName]) -> Vec<Name> {
    columns.iter().map(|column| column.name).collect()
}

fn column_name(field: &Field, index: usize) -> Option<Name> {
    match field.name {
        FieldName::Known(name) => Some(name),
        FieldName::Anonymous => Some(Name::from(&format!("_c{index}"))),
        FieldName::Open => None,
    }
}

fn item_span(query: &Rel, name: Name) -> Option<Span> {
    match query {
        Rel::Select(select) => select.items.iter().find(|item| item.name() == Some(name)).map(|item| item.span),
        Rel::Union(branches) => item_span(&branches[0].1, name),
        _ => None,
    }
}
