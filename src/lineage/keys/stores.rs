//! What a script's writes leave true of their tables.

use super::attribute::Attribute;
use super::knowledge::Knowledge;
use super::select::is_lossless;
use super::{Fold, Standard, Stored};
use crate::bind::bound::{Action, ColumnId, Insert, PartitionValue, Rows, Target};
use crate::bind::{Facts, TableFacts};
use crate::model::{DateName, HashMap, Name, Span, TableName, Type};
use crate::sql::plan::{CreateKind, Format, TableRef};

/// A table that the script has acted on so far.
#[derive(Default)]
pub struct Written {
    /// This is `None` for as long as the script has stored no rows in the table.
    pub stored: Option<Stored>,
    /// The table holds no rows but those that the script has stored.
    is_whole: bool,
    pub is_temporary: bool,
}

/// What a write does to the rows that are there.
#[derive(Clone, Copy, PartialEq)]
enum Replaces {
    Nothing,
    Partitions,
    Table,
}

impl Fold<'_> {
    /// The facts of a table that holds only what this script has put there, with the place of that write.
    pub(super) fn own_facts(&self, table: TableName) -> Option<(Facts, Span)> {
        let stored = self.written.get(&table).filter(|written| written.is_whole)?.stored.as_ref()?;
        let mut facts = self.facts_in_catalog(table);
        facts.extend(&stored.facts.believed);
        Some((facts, stored.span))
    }

    /// Folds one action. `is_certain` says that its statement runs on every path through the script.
    pub(super) fn act(&mut self, action: &Action, is_certain: bool) {
        match action {
            Action::Query { rows, .. } | Action::Export(rows) => _ = self.knowledge(rows.rel),
            Action::Insert(insert) => self.insert(insert, is_certain),
            Action::Create { kind: CreateKind::Table, target, rows: Some(rows), if_not_exists: false, .. } => {
                let stored = self.stored(target, rows);
                self.note(&target.table, stored, Replaces::Table, is_certain);
            }
            Action::Create { kind: CreateKind::Table, target, rows: None, if_not_exists: false, external: false } => {
                self.empty(&target.table, is_certain);
            }
            Action::Create { kind: CreateKind::Table, target, rows: Some(rows), .. } => {
                self.knowledge(rows.rel);
                self.forget(&target.table);
            }
            Action::Create { rows, .. } => _ = rows.as_ref().map(|rows| self.knowledge(rows.rel)),
            Action::Clear(target) if !target.has_partition_clause => self.empty(&target.table, is_certain),
            Action::Change(change) => {
                self.knowledge(change.picked.conditions);
                change.source.map(|source| self.knowledge(source));
                // A DELETE only takes rows away.
                if change.inserts || !change.assignments.is_empty() {
                    self.forget(&change.target.table);
                }
            }
            Action::Load { target, .. } | Action::Register { target, .. } | Action::Move { to: target, .. } => {
                self.forget(&target.table);
            }
            Action::Restore(table) => self.forget(table),
            // None of these undoes a fact. A column that is added is NULL in the old rows, but no fact is about a new
            // column.
            Action::Clear(_) | Action::Drop(_) | Action::Maintain(_) | Action::Alter(_) => {}
        }
    }

    fn insert(&mut self, insert: &Insert, is_certain: bool) {
        let target = &insert.target;
        let mut stored = self.stored(target, &insert.rows);
        if !insert.is_placed {
            stored.facts = TableFacts::default();
        }
        let has_hidden_partitions = target.storage.is_some_and(|storage| storage.has_hidden_partitions);
        let replaces = match insert.overwrite && insert.replaced.is_none() && !has_hidden_partitions {
            true if target.partitions.is_empty() => Replaces::Table,
            true => Replaces::Partitions,
            false => Replaces::Nothing,
        };
        self.note(&target.table, stored, replaces, is_certain);
    }

    fn changed(&mut self, table: &TableRef) -> &mut Written {
        // A temporary view over the table is folded anew when it is next used.
        if self.scanned.remove(&table.name) {
            self.shared.clear();
        }
        self.written.entry(table.name).or_insert(Written { is_temporary: table.temporary, ..Written::default() })
    }

    fn empty(&mut self, table: &TableRef, is_certain: bool) {
        let written = self.changed(table);
        if is_certain {
            written.stored = None;
            written.is_whole = true;
        }
    }

    fn forget(&mut self, table: &TableRef) {
        let facts = TableFacts::default();
        let stored = Stored { table: table.name, facts, partitions: Vec::new(), pinned: Vec::new(), span: table.span };
        self.note(table, stored, Replaces::Nothing, false);
    }

    fn note(&mut self, table: &TableRef, mut stored: Stored, replaces: Replaces, is_certain: bool) {
        // Between a TRUNCATE and its INSERT, another task may fill the same table, so that is no proof.
        let may_meet_others = self.standard == Standard::Proof && !table.temporary;
        let written = self.changed(table);
        let is_empty = written.is_whole && written.stored.is_none() && is_certain && !may_meet_others;
        if replaces == Replaces::Nothing && !is_empty {
            stored.facts.believed.keys.clear();
        }
        if replaces == Replaces::Table && is_certain {
            written.is_whole = true;
        } else if let Some(earlier) = written.stored.take() {
            stored.facts = stored.facts.shared_with(&earlier.facts);
            stored.pinned.retain(|value| earlier.pinned.contains(value));
        }
        written.stored = Some(stored);
    }

    /// The facts of the rows that one statement stores.
    fn stored(&mut self, target: &Target, rows: &Rows) -> Stored {
        let table = &target.table;
        let knowledge = self.knowledge(rows.rel);
        let partitions: Vec<Name> = target.partitions.iter().map(|partition| partition.column).collect();
        let named: Vec<(Name, ColumnId)> = rows.columns.iter().filter_map(|(name, id)| Some(((*name)?, *id))).collect();
        self.check_key_of(target, &named, &knowledge);
        let types: HashMap<Name, &Type> = match self.standard {
            Standard::Proof => target.columns.iter().flat_map(|all| all.iter()).map(|(name, ty)| (*name, ty)).collect(),
            Standard::Belief => HashMap::default(),
        };
        // A file of text cuts a value at a delimiter, and may read one back as NULL.
        let changes_text = target
            .storage
            .is_some_and(|storage| storage.has_null_text || storage.format == Format::Hive && !storage.is_columnar());
        let survives =
            |from: &Type, to: &Type| is_lossless(from, to) && !(changes_text && matches!(to, Type::String(_)));
        let constant = knowledge.determined_by([]);
        let mut kept: Vec<(Name, Attribute)> = Vec::with_capacity(named.len());
        for &(name, column) in &named {
            let attribute = self.attributes.of(column);
            let ty = &self.bound[column].ty;
            // NULL and the empty text go into one partition.
            let may_merge = self.standard == Standard::Proof
                && partitions.contains(&name)
                && !constant.contains(&attribute)
                && !ty.is_numeric()
                && !ty.is_datetime();
            if !may_merge && types.get(&name).is_none_or(|stored| survives(ty, stored)) {
                kept.push((name, attribute));
            }
        }
        // An empty text in a partition column is read back as NULL.
        let is_not_null = |(name, attribute): &&(Name, Attribute)| {
            knowledge.not_null.contains(attribute) && !partitions.contains(name)
        };
        let mut facts = Facts { keys: Vec::new(), not_null: kept.iter().filter(is_not_null).map(|it| it.0).collect() };
        let mut pinned = Vec::new();
        for partition in &target.partitions {
            match partition.value {
                PartitionValue::Static(..) => facts.not_null.push(partition.column),
                PartitionValue::Dynamic(column) => {
                    let attribute = column.map(|column| self.attributes.of(column));
                    let value = knowledge.values.iter().find(|(known, _)| Some(*known) == attribute);
                    pinned.extend(value.map(|(_, value)| (partition.column, value.clone())));
                }
            }
        }
        // With no DDL, a column such as `dt` may be a partition, and an overwrite then leaves the other days in place.
        let may_be_partition = |name: &Name| {
            self.standard == Standard::Proof
                && target.storage.is_none()
                && DateName::of(name) == Some(DateName::Partition)
        };
        let within: Vec<Name> =
            partitions.iter().copied().chain(named.iter().map(|it| it.0).filter(may_be_partition)).collect();
        for key in &knowledge.keys {
            let open = key.parts.iter().filter(|(attribute, _)| !constant.contains(attribute));
            let names: Option<Vec<Name>> =
                open.map(|(attribute, _)| stored_under(*attribute, &kept, &knowledge)).collect();
            if let Some(names) = names {
                facts.add_key(names.into_iter().chain(within.iter().copied()));
            }
        }
        let facts = TableFacts { believed: facts, ..TableFacts::default() };
        Stored { table: table.name, facts, partitions, pinned, span: table.span }
    }

    fn check_key_of(&mut self, target: &Target, named: &[(Name, ColumnId)], rows: &Knowledge) {
        let Some(entry) = (self.catalog)(target.table.name).filter(|_| !rows.repeats.is_empty()) else { return };
        let declared = &entry.facts.declared_key;
        let is_in_key = |name: &Name| declared.contains(name) || target.partitions.iter().any(|it| it.column == *name);
        let columns: Vec<ColumnId> = named.iter().filter(|(name, _)| is_in_key(name)).map(|it| it.1).collect();
        let is_filled = !declared.is_empty() && declared.iter().all(|key| named.iter().any(|(name, _)| name == key));
        if is_filled && !rows.is_unique_on(columns.iter().map(|column| self.attributes.of(*column))) {
            self.check_declared_key(rows, &columns, target.table.span, declared);
        }
    }
}

/// The name of a stored column that holds an attribute, or determines it.
fn stored_under(attribute: Attribute, columns: &[(Name, Attribute)], rows: &Knowledge) -> Option<Name> {
    let is_linked = |column: &&(Name, Attribute)| rows.links.iter().any(|(first, _)| *first == column.1);
    let determines = |column: &&(Name, Attribute)| rows.determined_by([column.1]).contains(&attribute);
    let own = columns.iter().find(|column| column.1 == attribute);
    own.or_else(|| columns.iter().filter(is_linked).find(determines)).map(|column| column.0)
}
