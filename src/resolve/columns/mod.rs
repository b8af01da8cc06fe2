//! Column lineage: for each column that a script stores, the columns that it comes from.

mod join;
mod query;
mod relation;
mod scope;
mod store;

use std::sync::Arc;

use rayon::prelude::*;

use serde::{Deserialize, Serialize};

use super::{Access, Catalog, Schema, Script};
use crate::model::{HashMap, Name, Place, Span, TableName};
use crate::repo::Role;
use crate::repo::cache::{Cache, Lazy, key_of};
use crate::sql::plan::Action;
pub use relation::{Origin, Source, Sources, Use};

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct ScriptColumns {
    pub outputs: Lazy<Vec<Output>>,
    /// The columns that it names. It fails without one, even where no result depends on it.
    pub mentions: Lazy<Sources>,
    pub faults: Vec<Fault>,
}

/// What one statement stores in one table, or exports.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Output {
    pub table: Option<TableName>,
    pub span: Span,
    pub columns: Vec<(Name, Sources)>,
    /// What further columns come from, where a `*` over an unknown schema leaves their names open.
    pub unnamed: Sources,
    /// What decides which rows there are.
    pub rows: Sources,
}

/// A mistake that is certain from the schemas. One that points into another file keeps its script out of the cache.
#[derive(Debug, Serialize, Deserialize)]
pub enum Fault {
    /// An outer join that none of the script's results depends on.
    IdleJoin { span: Span, tables: Vec<TableName> },
    #[serde(skip)]
    MissingColumn { name: Name, span: Span, tables: Vec<(TableName, Schema)> },
    #[serde(skip)]
    Arity { table: TableName, span: Span, given: usize, wanted: Vec<Name>, definition: Option<Place> },
    /// For each misplaced item: its name, its place, and the column that it lands in.
    #[serde(skip)]
    Order { table: TableName, misplaced: Vec<(Name, Span, Name)>, definition: Option<Place> },
}

/// A schema that a script gives to a table.
#[derive(Serialize, Deserialize)]
struct Learned {
    columns: Vec<Name>,
    span: Span,
    certain: bool,
}

impl Learned {
    fn in_script(self, script: &Script) -> Schema {
        Schema { columns: self.columns, place: script.place(self.span), certain: self.certain }
    }
}

/// Whether it stands for a select item with no name, which the table may call anything.
pub fn is_anonymous(column: Name) -> bool {
    column.strip_prefix("_c").is_some_and(|number| number.parse::<usize>().is_ok())
}

impl Output {
    /// What a column of the table comes from in this statement.
    pub fn sources_of(&self, column: Name) -> Option<Sources> {
        match self.columns.iter().find(|(name, _)| *name == column) {
            Some((_, sources)) => Some(sources.clone()),
            None if self.unnamed.is_empty() => None,
            None => {
                let anonymous =
                    self.columns.iter().filter(|(name, _)| is_anonymous(*name)).map(|(_, sources)| sources.uncertain());
                Some(Sources::union(anonymous.chain([self.unnamed.for_column(column)])))
            }
        }
    }

    pub fn all_sources(&self) -> impl Iterator<Item = &Source> {
        self.columns
            .iter()
            .map(|(_, sources)| sources)
            .chain([&self.unnamed, &self.rows])
            .flat_map(|sources| sources.iter())
    }
}

/// Traces every script, each after those whose output gives a table its columns, and adds these to the catalog.
pub(super) fn trace(
    scripts: &[Script],
    access: &[Arc<Access>],
    catalog: &mut Catalog,
    cache: &Cache,
) -> Vec<ScriptColumns> {
    let mut order = Order {
        access,
        definers: definers(scripts, catalog),
        levels: vec![None; scripts.len()],
        table_levels: HashMap::default(),
    };
    let mut by_level: Vec<(usize, usize)> = (0..scripts.len()).map(|script| (order.level(script), script)).collect();
    by_level.sort_unstable();
    let mut traced: Vec<ScriptColumns> = scripts.iter().map(|_| ScriptColumns::default()).collect();
    let trace_one = |script: &Script, catalog: &Catalog| {
        cache.get_or_make(key_of(("columns", script.key, catalog.key_for(script))), || {
            store::trace_script(script, catalog)
        })
    };
    for level in by_level.chunk_by(|a, b| a.0 == b.0) {
        let results: Vec<_> = level.par_iter().map(|(_, script)| trace_one(&scripts[*script], catalog)).collect();
        for ((_, script), (columns, learned)) in level.iter().zip(results) {
            traced[*script] = columns;
            let defines =
                |table: &TableName| order.definers.get(table).is_some_and(|(_, definers)| definers.contains(script));
            learned.into_iter().filter(|(table, _)| defines(table)).for_each(|(table, learned)| {
                catalog.define(table, learned.map(|own| own.in_script(&scripts[*script])))
            });
        }
    }
    traced
}

/// For each table with no declared columns: whether a query creates it, and the scripts that do, or else insert.
fn definers(scripts: &[Script], catalog: &Catalog) -> HashMap<TableName, (bool, Vec<usize>)> {
    let mut definers: HashMap<TableName, (bool, Vec<usize>)> = HashMap::default();
    for (index, script) in scripts.iter().enumerate().filter(|(_, script)| script.role != Role::Unscheduled) {
        for action in script
            .plan
            .actions()
            .filter(|action| matches!(action, Action::Create(_) | Action::Move { .. } | Action::Insert(_)))
        {
            let Some(table) = action.target().filter(|table| !catalog.schemas.contains_key(&table.name)) else {
                continue;
            };
            let creates = !matches!(action, Action::Insert(_));
            let (created, known) = definers.entry(table.name).or_default();
            if creates && !*created {
                (*created, *known) = (true, Vec::new());
            }
            if creates == *created && known.last() != Some(&index) {
                known.push(index);
            }
        }
    }
    definers
}

struct Order<'a> {
    access: &'a [Arc<Access>],
    definers: HashMap<TableName, (bool, Vec<usize>)>,
    levels: Vec<Option<usize>>,
    table_levels: HashMap<TableName, usize>,
}

impl Order<'_> {
    /// Within a cycle the first script met goes last; the others then see its table's schema as unknown.
    fn level(&mut self, script: usize) -> usize {
        if let Some(level) = self.levels[script] {
            return level;
        }
        self.levels[script] = Some(0);
        let access = &self.access[script];
        let created = |table: &TableName| {
            self.definers.get(table).is_some_and(|(created, definers)| *created && !definers.contains(&script))
        };
        let needed: Vec<TableName> =
            access.read_tables().into_iter().chain(access.written_tables().into_iter().filter(created)).collect();
        let level = needed.into_iter().map(|table| self.table_level(table)).max().unwrap_or(0);
        self.levels[script] = Some(level);
        level
    }

    fn table_level(&mut self, table: TableName) -> usize {
        if let Some(level) = self.table_levels.get(&table) {
            return *level;
        }
        let definers = self.definers.get(&table).map(|(_, definers)| definers.clone()).unwrap_or_default();
        let level = definers.into_iter().map(|script| self.level(script) + 1).max().unwrap_or(0);
        self.table_levels.insert(table, level);
        level
    }
}
