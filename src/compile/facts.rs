//! Hands what writers prove of a table to the scripts that read it. A table's facts are those that all its writers share,
//! so the catalog learns them once the last writer is bound.

use super::Script;
use crate::bind::{Catalog, Facts, TableFacts};
use crate::lineage::keys::Stored;
use crate::model::{HashMap, HashSet, Place, TableName};
use crate::settings::{Project, Role};

/// What the SQL alone shows of a table.
pub struct Inferred {
    pub facts: TableFacts,
    pub partitions: Vec<crate::model::Name>,
    place: Place,
}

pub struct Learner<'a> {
    project: &'a Project,
    writers_left: HashMap<TableName, usize>,
    /// The tables that something other than a script's SQL fills too.
    filled_unseen: HashSet<TableName>,
    pub inferred: HashMap<TableName, Inferred>,
}

impl<'a> Learner<'a> {
    /// The catalog learns at once what the settings declare.
    pub fn new(project: &'a Project, scripts: &[Script], catalog: &mut Catalog) -> Self {
        let in_use = || scripts.iter().filter(|script| script.role != Role::Unscheduled);
        let mut writers_left: HashMap<TableName, usize> = HashMap::default();
        for table in in_use().flat_map(|script| script.outline.filled_tables()) {
            *writers_left.entry(*table).or_default() += 1;
        }
        let of_headers = in_use().flat_map(|script| script.spec.settings.writes.iter());
        let filled_unseen = project.declared_writes().chain(of_headers.map(|name| project.table(name))).collect();
        for table in project.tables_with_settings(in_use().flat_map(|script| &script.outline.tables).copied()) {
            let Some(settings) = project.table_settings(table) else { continue };
            let partitions = catalog.partitions(table);
            let mut facts =
                TableFacts::declared(settings.key, settings.not_null, partitions.as_deref().unwrap_or_default());
            // A key holds within each partition, and only the writers can tell which columns those are.
            if partitions.is_none() && writers_left.contains_key(&table) {
                facts.believed.keys.clear();
            }
            catalog.learn(table, &facts, || settings.place);
        }
        Self { project, writers_left, filled_unseen, inferred: HashMap::default() }
    }

    pub fn take_in(&mut self, script: &Script, catalog: &mut Catalog) {
        if script.role == Role::Unscheduled {
            return;
        }
        let by_table: HashMap<TableName, &Stored> = script.compiled.stored.iter().map(|it| (it.table, it)).collect();
        for &table in script.outline.filled_tables() {
            let stored = by_table.get(&table).filter(|_| script.error().is_none());
            let is_seen = !self.filled_unseen.contains(&table) && self.project.source_keys.naming(&table).is_empty();
            let mut facts = stored.filter(|_| is_seen).map(|stored| stored.facts.clone()).unwrap_or_default();
            // A program, or a write to a folder, may add rows in a way that no SQL shows.
            if script.source.form.is_program() || script.access().exports {
                facts.proved = Facts::default();
            }
            match self.inferred.get_mut(&table) {
                Some(known) => known.facts = known.facts.shared_with(&facts),
                None => {
                    let partitions = stored.map(|stored| stored.partitions.clone()).unwrap_or_default();
                    let place = script.place(stored.map(|stored| stored.span));
                    self.inferred.insert(table, Inferred { facts, partitions, place });
                }
            }
            let left = self.writers_left.entry(table).or_default();
            *left = left.saturating_sub(1);
            if *left == 0 {
                self.publish(table, catalog);
            }
        }
    }

    fn publish(&self, table: TableName, catalog: &mut Catalog) {
        let inferred = &self.inferred[&table];
        if let Some(settings) = self.project.table_settings(table) {
            let partitions = catalog.partitions(table).unwrap_or_else(|| inferred.partitions.clone());
            catalog.learn(table, &TableFacts::declared(settings.key, Vec::new(), &partitions), || settings.place);
        }
        catalog.learn(table, &inferred.facts, || inferred.place.clone());
    }
}
