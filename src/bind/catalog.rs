//! What the scripts declare: the columns and partitions of tables, and the queries of views and functions.

use std::hash::{Hash, Hasher};
use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};

use super::TableFacts;
use super::difference::{Difference, Renames, differences};
use super::history::{Declarer, Definition, History, Shape};
use super::metastore::{self, Drift, Metastore};
use super::outline::Declaration;
use super::schema::{Layout, Schema};
use crate::model::{Cadence, HashMap, HashSet, Key, Name, Place, TableName, key_of};
use crate::settings::{Role, SchemaChanges};
use crate::sql::Unit;
use crate::sql::plan::{Alteration, Format, Storage};

#[derive(Default)]
pub struct Catalog {
    entries: HashMap<TableName, Entry>,
    /// Where each schema is defined. No result of binding depends on it.
    places: HashMap<TableName, Place>,
    /// Where each table's key is declared or made.
    key_places: HashMap<TableName, Place>,
    pub history: History,
    pub metastore: Metastore,
    pub drift: Vec<Drift>,
}

/// All that binding may learn of one name.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Entry {
    /// The columns are unknown if definitions disagree, or if an ALTER leaves them in doubt.
    pub schema: Option<Schema>,
    /// Some statement defines or alters the columns, even if that left them unknown.
    pub is_defined: bool,
    /// The partitions and the format are known only for a table with a CREATE TABLE in the project.
    pub layout: Option<Layout>,
    /// The queries that define a view or a function.
    #[serde(skip)]
    pub queries: Vec<Query>,
    pub facts: TableFacts,
    pub(super) evolves: bool,
    pub(super) is_temporary: bool,
    /// A hash of the other fields, once it has been asked for.
    #[serde(skip)]
    pub(super) key: OnceLock<Key>,
}

#[derive(Clone)]
pub struct Query {
    pub unit: Arc<Unit>,
    pub statement: usize,
    pub fingerprint: u64,
    pub is_remade_daily: bool,
    /// The index of the query's script among those that the catalog was made from.
    pub script: usize,
}

impl Hash for Query {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        let Self { unit, statement, is_remade_daily, fingerprint: _, script: _ } = self;
        (unit.key, statement, is_remade_daily).hash(hasher);
    }
}

impl Catalog {
    /// Builds the catalog. `at_export` gives the history as it was when the metastore was exported, and is called only
    /// if that matters.
    pub fn declared_in(
        scripts: &[Declarer<'_>],
        metastore: Metastore,
        at_export: impl FnOnce(&History) -> Option<History>,
        schema_changes: SchemaChanges,
    ) -> Self {
        let history = History::of(scripts);
        let mut catalog = Self::default();
        catalog.add_names(scripts);
        for (table, definitions) in history.defined() {
            for definition in definitions {
                catalog.add_definition(table, definition, &history);
            }
        }
        for table in history.altered() {
            catalog.alter_unlisted(table, &history);
        }
        catalog.follow_renames(scripts);
        let is_exported = |table: TableName| metastore.has(table) && !is_changed_by_a_task(table, &history);
        let mut exported: Vec<TableName> = metastore.tables.keys().copied().filter(|it| is_exported(*it)).collect();
        exported.retain(|table| !catalog.is_view(*table));
        let may_lag = |table: &TableName| match catalog.schema(*table) {
            Some(_) => catalog.lags(*table, &metastore.tables[table]),
            None => !history.alterations(*table).is_empty(),
        };
        let earlier = exported.iter().any(may_lag).then(|| at_export(&history)).flatten();
        for table in exported {
            let stored = &metastore.tables[&table];
            let pending = earlier.as_ref().map_or(Some(Vec::new()), |earlier| pending(table, earlier, &history));
            let Some(mut pending) = pending else { continue };
            let is_first_ddl = earlier.as_ref().is_some_and(|earlier| earlier.definitions(table).is_empty());
            let is_filled = || scripts.iter().any(|it| it.role != Role::Schema && it.outline.outputs.contains(&table));
            // With `apply`, the table's writer adds whatever column production lacks.
            if is_first_ddl || schema_changes == SchemaChanges::Apply && catalog.lags(table, stored) && is_filled() {
                pending.extend(missing_columns(table, &stored.schema(), &history));
            }
            catalog.take_export(table, stored, &pending);
        }
        catalog.add_copies(&history, is_exported);
        Self { history, metastore, ..catalog }
    }

    fn lags(&self, table: TableName, stored: &metastore::StoredTable) -> bool {
        self.schema(table).is_some_and(|declared| metastore::differences(declared, &stored.schema()).is_some())
    }

    /// A name has an entry if a script defines it, stores rows under it, or names it and a branch of it.
    fn add_names(&mut self, scripts: &[Declarer<'_>]) {
        let base_names: HashSet<TableName> = scripts.iter().flat_map(|it| &it.outline.suffixed).copied().collect();
        for Declarer { outline, .. } in scripts {
            let plainly_named = outline.tables.iter().copied().filter(|table| base_names.contains(table));
            let defined = outline.defined_tables().map(|(table, _)| table).chain(outline.altered_tables());
            for table in outline.outputs.iter().copied().chain(defined).chain(plainly_named) {
                self.entries.entry(table).or_default();
            }
        }
    }

    fn add_definition(&mut self, table: TableName, definition: &Definition, history: &History) {
        let entry = self.entries.entry(table).or_default();
        let source = &definition.source;
        match &definition.shape {
            Shape::Table(listed) => {
                entry.lay_out(Layout::of(listed));
                self.learn(table, &listed.facts(), || source.place());
                if !listed.has_query {
                    let schema = history.table_of(definition).and_then(Schema::declared);
                    // Where a new column goes depends on the format.
                    let is_in_doubt = definition.is_altered
                        && listed.storage.format == Format::Unknown
                        && !listed.partitions.is_empty();
                    let schema = schema.map(|schema| Schema { ordered: schema.ordered && !is_in_doubt, ..schema });
                    self.define(table, schema, &source.unit);
                }
            }
            Shape::Query { .. } => entry.queries.push(Query {
                unit: Arc::clone(&source.unit),
                statement: source.statement,
                fingerprint: source.fingerprint,
                is_remade_daily: source.role == Role::Scheduled(Cadence::Daily),
                script: source.script,
            }),
            Shape::Like(_) => {}
        }
    }

    /// Alters a table whose columns no DDL lists. They may be known only once a query is bound, which is too late.
    fn alter_unlisted(&mut self, table: TableName, history: &History) {
        let lists_columns = |definition: &Definition| matches!(&definition.shape, Shape::Table(it) if !it.has_query);
        if !history.definitions(table).iter().any(lists_columns) {
            for altered in history.alterations(table).iter().filter(|it| it.alteration.changes_columns()) {
                self.entries.entry(table).or_default().alter(&altered.alteration);
            }
        }
    }

    fn add_copies(&mut self, history: &History, is_exported: impl Fn(TableName) -> bool) {
        let mut copies = Vec::new();
        for (copy, definitions) in history.defined() {
            for definition in definitions {
                if let Shape::Like(original) = definition.shape {
                    copies.push((copy, original, definition));
                }
            }
        }
        copies.sort_by_key(|(_, _, definition)| (definition.source.script, definition.source.statement));
        for (copy, original, Definition { source, is_altered, .. }) in copies {
            let Some(original) = self.entry(original).cloned() else { continue };
            if let Some(layout) = original.layout {
                self.entries.entry(copy).or_default().lay_out(layout);
            }
            if let Some(schema) = original.schema.filter(|_| !is_altered && !is_exported(copy)) {
                self.define(copy, Some(Schema { span: source.span, ..schema }), &source.unit);
            }
        }
    }

    /// Takes a table's columns from the export, and applies the `pending` alterations to them.
    fn take_export(&mut self, table: TableName, stored: &metastore::StoredTable, pending: &[Alteration]) {
        let entry = self.entries.entry(table).or_default();
        let declared = entry.schema.take();
        // A lakehouse table keeps its partitions to itself, so an export with none does not prove that there are none.
        let partitions = stored.partitions();
        if !partitions.is_empty() {
            let storage = entry.layout.as_ref().map(|layout| layout.storage).unwrap_or_default();
            let format =
                if storage.format == Format::Unknown && !pending.is_empty() { Format::Hive } else { storage.format };
            entry.layout = Some(Layout { partitions, storage: Storage { format, ..storage } });
        }
        let has_defaults = declared.as_ref().is_some_and(|declared| declared.has_defaults);
        entry.schema = Some(Schema { certain: !entry.evolves, has_defaults, ..stored.schema() });
        entry.is_defined = true;
        for alteration in pending {
            entry.alter(alteration);
        }
        let ddl = self.places.insert(table, stored.place.clone());
        if let (Some(declared), Some(expected), Some(ddl)) = (declared, &entry.schema, ddl)
            && let Some(differences) = metastore::differences(&declared, expected).filter(|_| !entry.evolves)
        {
            self.drift.push(Drift { table, ddl, export: stored.place.clone(), differences });
        }
    }

    /// A renamed view stands for its old query, through any number of renames in any order.
    fn follow_renames(&mut self, scripts: &[Declarer<'_>]) {
        let mut renames: Vec<(TableName, TableName)> = Vec::new();
        for declared in scripts.iter().flat_map(|script| &script.outline.declarations) {
            if let Declaration::RenamedFrom(from) = declared.declaration {
                renames.push((from, declared.table));
            }
        }
        let mut new_names: HashMap<TableName, Vec<TableName>> = HashMap::default();
        for (from, to) in &renames {
            new_names.entry(*from).or_default().push(*to);
        }
        let views: Vec<_> = renames.iter().map(|(from, _)| (*from, self.queries(*from).to_vec())).collect();
        let mut reached = HashSet::default();
        for (view, queries) in views.into_iter().filter(|(_, queries)| !queries.is_empty()) {
            let mut open = vec![view];
            while let Some(name) = open.pop() {
                for to in
                    new_names.get(&name).into_iter().flatten().filter(|to| **to != view && reached.insert((view, **to)))
                {
                    self.entries.entry(*to).or_default().queries.extend(queries.iter().cloned());
                    open.push(*to);
                }
            }
        }
    }

    /// Adds one more definition of a table's columns. Only what all definitions agree on is kept.
    pub fn define(&mut self, table: TableName, schema: Option<Schema>, unit: &Unit) {
        let entry = self.entries.entry(table).or_default();
        entry.key.take();
        if std::mem::replace(&mut entry.is_defined, true) {
            entry.schema = entry.schema.take().zip(schema).and_then(|(known, new)| known.agreed_with(&new));
        } else {
            self.places.extend(schema.as_ref().map(|schema| (table, Place::new(&unit.file, schema.span))));
            entry.schema = schema;
        }
        if let Some(schema) = &mut entry.schema {
            schema.certain &= !entry.evolves;
        }
    }

    /// Adds to what is known of a table's rows.
    pub fn learn(&mut self, table: TableName, facts: &TableFacts, place: impl FnOnce() -> Place) {
        if *facts == TableFacts::default() {
            return;
        }
        let entry = self.entries.entry(table).or_default();
        entry.key.take();
        let known = entry.facts.believed.keys.first().cloned();
        entry.facts.extend(facts);
        if entry.facts.believed.keys.first() != known.as_ref() {
            self.key_places.insert(table, place());
        }
    }

    pub fn key_place(&self, table: TableName) -> Option<&Place> {
        self.key_places.get(&table)
    }

    pub fn entry(&self, table: TableName) -> Option<&Entry> {
        self.entries.get(&table)
    }

    /// Returns whether a file other than `path` defines or alters the table's columns.
    pub fn is_defined_outside(&self, table: TableName, path: &str) -> bool {
        let created = self.history.definitions(table).iter().map(|definition| &definition.source);
        let altered = self.history.alterations(table).iter().map(|altered| &altered.source);
        self.metastore.has(table) || created.chain(altered).any(|source| source.unit.file.path != path)
    }

    pub fn schema(&self, table: TableName) -> Option<&Schema> {
        self.entry(table)?.schema.as_ref()
    }

    pub fn place(&self, table: TableName) -> Option<&Place> {
        self.places.get(&table)
    }

    pub fn schemas(&self) -> impl Iterator<Item = (TableName, &Schema)> {
        self.entries.iter().filter_map(|(table, entry)| Some((*table, entry.schema.as_ref()?)))
    }

    /// Returns `None` for a table with no CREATE TABLE in the project.
    pub fn partitions(&self, table: TableName) -> Option<Vec<Name>> {
        Some(self.entry(table)?.layout.as_ref()?.partitions.iter().map(|(name, _)| *name).collect())
    }

    /// The definitions of a view.
    pub fn queries(&self, table: TableName) -> &[Query] {
        self.entry(table).map_or(&[], |entry| &entry.queries)
    }

    pub fn is_view(&self, table: TableName) -> bool {
        !self.queries(table).is_empty()
    }

    pub fn view_names(&self) -> impl Iterator<Item = TableName> {
        self.entries.keys().copied().filter(|table| self.is_view(*table) && !table.ends_with("()"))
    }
}

/// An export shows last night's table, so it says nothing of one that a task makes anew or alters.
fn is_changed_by_a_task(table: TableName, history: &History) -> bool {
    let mut by_tasks = history.alterations(table).iter().filter(|altered| altered.source.role != Role::Schema);
    let reshapes = |alteration: &Alteration| alteration.changes_columns() && !matches!(alteration, Alteration::Evolve);
    history.is_remade_by_a_task(table) || by_tasks.any(|altered| reshapes(&altered.alteration))
}

/// Returns an alteration for each column that the DDL has and the export lacks.
fn missing_columns(table: TableName, export: &Schema, history: &History) -> Vec<Alteration> {
    let Some(declared) = history.definitions(table).first().and_then(|it| history.table_of(it)) else {
        return Vec::new();
    };
    let exported = declared.less_what_is_not_in(export);
    differences(&exported, declared, &Renames::default()).iter().filter_map(Difference::alteration).collect()
}

/// What the DDL has done to a table since `earlier`. Returns `None` where the table has to be made anew from its DDL.
fn pending(table: TableName, earlier: &History, history: &History) -> Option<Vec<Alteration>> {
    let old = earlier.definitions(table).first().and_then(|definition| earlier.table_of(definition));
    if let Some(definition) = history.definitions(table).first()
        && let Some((old, new)) = old.zip(history.table_of(definition))
    {
        let found = differences(old, new, &definition.renames());
        let is_remade = found.iter().any(|difference| matches!(difference, Difference::Repartitioned));
        return (!is_remade).then(|| found.iter().filter_map(Difference::alteration).collect());
    }
    let made: HashSet<u64> = earlier.alterations(table).iter().map(|altered| altered.source.fingerprint).collect();
    let new = history.alterations(table).iter().filter(|altered| !made.contains(&altered.source.fingerprint));
    Some(new.map(|altered| altered.alteration.clone()).collect())
}

impl Entry {
    /// A hash of all that the binder can learn from an entry, or from its absence.
    pub fn key(entry: Option<&Self>) -> Key {
        let Some(Self { schema, is_defined, layout, queries, facts, evolves, is_temporary, key }) = entry else {
            return 0;
        };
        *key.get_or_init(|| key_of((schema, is_defined, layout, queries, facts, evolves, is_temporary)))
    }

    fn lay_out(&mut self, layout: Layout) {
        self.evolves |= layout.storage.evolves;
        match &mut self.layout {
            Some(known) if known.partitions.is_empty() && !known.storage.has_hidden_partitions => *known = layout,
            Some(known) if known.storage.format != layout.storage.format && !layout.partitions.is_empty() => {
                known.storage.format = Format::Unknown;
            }
            Some(_) => {}
            None => self.layout = Some(layout),
        }
    }

    pub(super) fn alter(&mut self, alteration: &Alteration) {
        match alteration {
            Alteration::Evolve => {
                self.evolves = true;
                if let Some(schema) = &mut self.schema {
                    schema.certain = false;
                }
            }
            Alteration::Repartition => {
                let storage = Storage { format: Format::Lakehouse, has_hidden_partitions: true, ..Storage::default() };
                self.layout = Some(Layout { partitions: Vec::new(), storage });
            }
            Alteration::Comment(_) | Alteration::Other => {}
            _ => {
                // A partition column can be moved only where it need not come last.
                if let Alteration::Change(change) = alteration
                    && let Some(layout) = &mut self.layout
                    && change.position.is_some()
                    && layout.partitions.iter().any(|(partition, _)| *partition == change.column)
                {
                    layout.storage.format = Format::Lakehouse;
                }
                self.schema = self.schema.take().and_then(|schema| schema.altered(alteration, self.layout.as_ref()));
                self.is_defined = true;
            }
        }
    }
}
