//! Binds one script and folds the result into its reads, writes, keys and column lineage.
//!
//! The result depends on the script's text and on the catalog entries that the binder looks up. Those lookups are
//! recorded, so a result can be used again, from memory or from the cache, for as long as they give the same answers.

use std::cell::RefCell;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::bind::{self, BindFinding, Catalog, Entry, Lookup, Outline, Schema};
use crate::cache::{Cache, Lazy};
use crate::lineage::Access;
use crate::lineage::columns::{self, Columns, IdleJoin, Use};
use crate::lineage::keys::{self, Stored};
use crate::model::{HashMap, HashSet, Key, TableName, key_of};
use crate::settings::Project;
use crate::sql::plan::Plan;
use crate::sql::{ParseFinding, Unit};

#[derive(Default, Serialize, Deserialize)]
pub struct Compiled {
    pub access: Arc<Access>,
    pub columns: Lazy<Columns>,
    /// The tables that `columns` draws on, which can be told without unpacking it.
    pub source_tables: Vec<TableName>,
    pub idle_joins: Vec<IdleJoin>,
    pub findings: Vec<BindFinding>,
    pub stored: Vec<Stored>,
    pub(super) parse_findings: Vec<ParseFinding>,
    pub(super) schemas: Vec<(TableName, Option<Schema>)>,
    /// Each name that was looked up in the catalog, with the key of the entry that it had.
    pub lookups: Vec<(TableName, Key)>,
}

/// Why a unit is bound. The cache keeps one result of it for each.
#[derive(Clone, Copy, PartialEq, Hash)]
pub(super) enum Purpose {
    Plain,
    /// The settings ask for checks, which a proof could spare.
    WithProofs,
    /// The unit is bound only to see what it does by itself, before there is a catalog.
    Alone,
}

impl Purpose {
    pub(super) fn of(project: &Project) -> Self {
        if project.settings.tables.0.is_empty() { Self::Plain } else { Self::WithProofs }
    }
}

impl Compiled {
    /// Takes the result from the cache if it still holds. `plan` spares a second parse.
    pub(super) fn cached(unit: &Unit, plan: Option<Plan>, catalog: &Catalog, cache: &Cache, purpose: Purpose) -> Self {
        let key = cache_key(unit.key, purpose);
        let compiled = cache.get(key).filter(|known: &Self| known.holds_in(catalog)).unwrap_or_else(|| {
            let plan = plan.unwrap_or_else(|| unit.parse());
            let mut compiled = Self::of(unit, &plan, &|table| catalog.entry(table), purpose);
            if cache.is_kept() {
                compiled.columns.pack();
                cache.put(key, &compiled);
            }
            compiled
        });
        // With these entries, `is_equivalent_edit` can bind the script again without a catalog.
        for &(table, entry_key) in &compiled.lookups {
            if let Some(entry) = catalog.entry(table).filter(|entry| entry.queries.is_empty()) {
                cache.put_if_missing(entry_key, entry);
            }
        }
        compiled
    }

    pub(super) fn holds_in(&self, catalog: &Catalog) -> bool {
        self.lookups.iter().all(|(table, key)| Entry::key(catalog.entry(*table)) == *key)
    }

    pub(super) fn of<'a>(unit: &Unit, plan: &Plan, catalog: Lookup<'a>, purpose: Purpose) -> Self {
        let lookups: RefCell<HashMap<TableName, Key>> = RefCell::default();
        let look_up = |table| {
            let entry = catalog(table);
            lookups.borrow_mut().insert(table, Entry::key(entry));
            entry
        };
        let mut bound = bind::bind(plan, unit, &look_up);
        let access = Access::of(&bound);
        let wants_proofs = purpose == Purpose::WithProofs;
        let (stored, findings) = keys::infer(&bound, &access, &look_up, unit.context.dialect, wants_proofs);
        bound.findings.extend(findings);
        let (columns, idle_joins) = columns::trace(&bound);
        Self {
            access: Arc::new(access),
            source_tables: source_tables(&columns),
            columns: columns.into(),
            idle_joins,
            findings: bound.findings,
            stored,
            parse_findings: bound.parse_findings,
            schemas: bound.schemas,
            lookups: lookups.take().into_iter().collect(),
        }
    }

    /// All that the catalog, the graph and the rules can learn from a script, but for its column lineage. Positions are
    /// left out, since an edit moves them. `None` for a script that defines a view, which others bind as their own text.
    fn summary(&self, outline: &Outline) -> Option<String> {
        let Self {
            access,
            columns: _,
            source_tables,
            idle_joins,
            findings,
            stored,
            parse_findings,
            schemas,
            lookups: _,
        } = self;
        let parts =
            (outline.as_others_see_it()?, access, source_tables, idle_joins, findings, stored, parse_findings, schemas);
        let spans = regex_lite::Regex::new(r#"\{"start":\d+,"end":\d+\}"#).ok()?;
        Some(spans.replace_all(&serde_json::to_string(&parts).ok()?, "").into_owned())
    }
}

fn cache_key(unit: Key, purpose: Purpose) -> Key {
    key_of(("compiled", purpose, unit))
}

fn source_tables(columns: &Columns) -> Vec<TableName> {
    let of_outputs = columns.outputs.iter().flat_map(columns::Output::all_sources);
    let others = columns.shared.iter().chain([&columns.mentions]).flat_map(|set| set.iter());
    let used = of_outputs.chain(others).filter(|source| source.usage != Use::Repeats);
    let distinct: HashSet<TableName> = used.filter_map(|source| source.origin.table()).collect();
    let mut tables = Vec::from_iter(distinct);
    tables.sort_unstable();
    tables
}

/// What an earlier run bound: the key of a script's unit, and a hash of its `lookups`.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Binding {
    unit: Key,
    lookups: Key,
}

impl super::Script {
    pub fn binding(&self) -> Binding {
        Binding { unit: self.unit.key, lookups: key_of(&self.compiled.lookups) }
    }

    /// Returns whether this edited script, bound against what its `earlier` version was, has the same summary. Returns `None` where the
    /// cache no longer holds enough to tell.
    pub fn is_equivalent_edit(&self, earlier: Binding, project: &Project, cache: &Cache) -> Option<bool> {
        if self.unit.key == earlier.unit {
            return Some(true);
        }
        let purpose = Purpose::of(project);
        let old_outline: Outline = cache.get(super::outline::cache_key(earlier.unit))?;
        let old: Compiled = cache.get(cache_key(earlier.unit, purpose))?;
        // Another branch may have stored its own result for the same text since.
        if key_of(&old.lookups) != earlier.lookups {
            return None;
        }
        let mut entries: HashMap<TableName, Entry> = HashMap::default();
        for (table, key) in old.lookups.iter().filter(|(_, key)| *key != Entry::key(None)) {
            entries.insert(*table, cache.get(*key)?);
        }
        let new = Compiled::of(&self.unit, &self.unit.parse(), &|table| entries.get(&table), purpose);
        let has_no_new_lookup = new.lookups.iter().all(|lookup| old.lookups.contains(lookup));
        Some(has_no_new_lookup && new.summary(&self.outline)? == old.summary(&old_outline)?)
    }
}
