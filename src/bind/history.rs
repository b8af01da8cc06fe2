//! Replays the project's DDL in order, to what each table and view is in the end.
//!
//! A file whose name starts with a version, such as `V10__add_tax.sql`, is a migration. Migrations come after all other
//! files, in the order of their versions, and each may replace what the ones before it made. Other files have no order,
//! so where two of them create one table, both definitions stand, and only what they agree on is certain.
//!
//! Take `V1` creating `t (a)`, `V2` adding `b`, and `V10` renaming `a` to `c`. The result is `t (c, b)`, and `c` is known
//! to have been `a`.

use std::sync::Arc;

use super::difference::Renames;
use super::outline::{Declaration, Declared, Outline, TableDefinition};
use crate::model::{HashMap, HashSet, Name, Place, Span, TableName};
use crate::settings::Role;
use crate::sql::Unit;
use crate::sql::plan::Alteration;

#[derive(Default)]
pub struct History {
    definitions: HashMap<TableName, Vec<Definition>>,
    /// Every alteration of each table since it was last dropped.
    alterations: HashMap<TableName, Vec<Altered>>,
    /// The tables that some task drops or creates again on each run. Nobody has to migrate those.
    remade_by_tasks: HashSet<TableName>,
}

/// One CREATE, with all that later statements have done to it.
#[derive(Clone)]
pub struct Definition {
    pub source: Source,
    pub shape: Shape,
    /// The columns are no longer those that the CREATE lists.
    pub is_altered: bool,
    renames: Renames,
    pub former_names: Vec<TableName>,
    /// The ALTER that left the columns unknown, if one did.
    pub doubt: Option<Doubt>,
}

#[derive(Clone)]
pub enum Shape {
    Table(Arc<TableDefinition>),
    Like(TableName),
    /// A view or a function.
    Query {
        if_not_exists: bool,
    },
}

/// Where a statement stands.
#[derive(Clone)]
pub struct Source {
    pub unit: Arc<Unit>,
    /// The index of the statement's script among those that the history was made from.
    pub script: usize,
    pub statement: usize,
    pub fingerprint: u64,
    /// The span of the table's name in the statement.
    pub span: Span,
    pub role: Role,
}

#[derive(Clone)]
pub struct Doubt {
    pub source: Source,
    /// The column that the ALTER names and the table lacks, if that is the cause of the doubt.
    pub missing: Option<Name>,
}

pub struct Altered {
    pub alteration: Alteration,
    pub source: Source,
}

/// Where a file stands in the history.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    Unordered,
    Version(Vec<u64>),
    /// Flyway runs `R__` files after all others.
    Repeatable,
    /// The file takes a migration back, so it is no part of the way forward.
    Undo,
}

impl Rank {
    /// A version is at the start of the file's name, or else of a folder's, as in `0007_tax/up.sql`.
    pub fn of(path: &str, role: Role) -> Self {
        let name = path.rsplit('/').next().unwrap_or(path).to_lowercase();
        let stem = name.rsplit_once('.').map_or(name.as_str(), |(stem, _)| stem);
        let is_undo = ["down", "undo", "rollback"].contains(&stem.rsplit('.').next().unwrap_or(stem))
            || stem.strip_prefix('u').is_some_and(|rest| stem.contains("__") && version(rest).is_some());
        match role {
            Role::Schema if is_undo => Self::Undo,
            Role::Schema if stem.starts_with("r__") => Self::Repeatable,
            Role::Schema => {
                let mut versions: Vec<Vec<u64>> = path.split('/').filter_map(version).collect();
                // `V3__` is a version of the whole project, and `03_` may be one within its folder.
                if stem.starts_with('v') && version(stem).is_some() {
                    versions.drain(..versions.len() - 1);
                }
                if versions.is_empty() { Self::Unordered } else { Self::Version(versions.concat()) }
            }
            _ => Self::Unordered,
        }
    }
}

/// The numbers that a name starts with, as in `V1.2__x`, `001_x` and `2026-03-01-x`.
fn version(name: &str) -> Option<Vec<u64>> {
    let numbers = name.trim_start_matches(['V', 'v']).split("__").next()?.split(['.', '_', '-']);
    let numbers: Vec<u64> = numbers.map_while(|number| number.parse().ok()).collect();
    (!numbers.is_empty()).then_some(numbers)
}

impl Source {
    pub fn place(&self) -> Place {
        Place::new(&self.unit.file, self.span)
    }

    fn is_in_same_file(&self, other: &Self) -> bool {
        self.script == other.script
    }
}

impl History {
    pub fn of(scripts: &[Declarer<'_>]) -> Self {
        let mut ranked: Vec<(Rank, &Declarer<'_>)> = Vec::with_capacity(scripts.len());
        let mut history = Self::default();
        for script in scripts {
            if script.role == Role::Schema {
                ranked.push((Rank::of(&script.unit.file.path, script.role), script));
            } else {
                ranked.push((Rank::Unordered, script));
                history.remade_by_tasks.extend(&script.outline.remade);
            }
        }
        // What a task alters, it alters in the table that the migrations have left.
        let alters =
            |script: &Declarer<'_>| script.role != Role::Schema && script.outline.altered_tables().next().is_some();
        ranked.sort_by(|(ours, first), (theirs, second)| (alters(first), ours).cmp(&(alters(second), theirs)));
        for (rank, script) in ranked.iter().filter(|(rank, _)| *rank != Rank::Undo) {
            for declared in &script.outline.declarations {
                history.replay(declared, script, *rank != Rank::Unordered);
            }
        }
        history
    }

    fn replay(&mut self, declared: &Declared, script: &Declarer<'_>, is_migration: bool) {
        let Declared { table, span, statement, fingerprint, .. } = *declared;
        let source = || Source {
            unit: Arc::clone(script.unit),
            script: script.index,
            statement,
            fingerprint,
            span,
            role: script.role,
        };
        match &declared.declaration {
            Declaration::Table(definition) => self.create(table, Shape::Table(Arc::clone(definition)), source()),
            Declaration::Like(original) => self.create(table, Shape::Like(*original), source()),
            &Declaration::Query { if_not_exists } => {
                if is_migration && !if_not_exists {
                    self.remove(table, &source(), is_migration);
                }
                self.create(table, Shape::Query { if_not_exists }, source());
            }
            Declaration::Alter(alteration) => {
                let altered = Altered { alteration: alteration.clone(), source: source() };
                for definition in self.definitions.get_mut(&table).into_iter().flatten() {
                    definition.alter(&altered);
                }
                self.alterations.entry(table).or_default().push(altered);
            }
            // What a task drops or renames is back by its next run.
            Declaration::Drop if script.role == Role::Schema => _ = self.remove(table, &source(), is_migration),
            Declaration::RenamedFrom(from) if script.role == Role::Schema && is_migration => {
                for mut definition in self.remove(*from, &source(), is_migration) {
                    definition.former_names.push(*from);
                    self.definitions.entry(table).or_default().push(definition);
                }
            }
            Declaration::Drop | Declaration::RenamedFrom(_) | Declaration::Insert { .. } => {}
        }
    }

    fn create(&mut self, table: TableName, shape: Shape, source: Source) {
        let renames = Renames::default();
        let former_names = Vec::new();
        let mut definition = Definition { source, shape, is_altered: false, renames, former_names, doubt: None };
        // Files with no order may have been met before the one that creates their table.
        for altered in self.alterations.get(&table).into_iter().flatten() {
            if !altered.source.is_in_same_file(&definition.source) {
                definition.alter(altered);
            }
        }
        self.definitions.entry(table).or_default().push(definition);
    }

    /// A migration undoes what all DDL before it has defined. Any other file undoes only its own.
    fn remove(&mut self, table: TableName, by: &Source, is_migration: bool) -> Vec<Definition> {
        let is_undone = |source: &Source| source.is_in_same_file(by) || is_migration && source.role == Role::Schema;
        if let Some(alterations) = self.alterations.get_mut(&table) {
            alterations.retain(|altered| !is_undone(&altered.source));
        }
        let definitions = self.definitions.entry(table).or_default();
        definitions.extract_if(.., |definition| is_undone(&definition.source)).collect()
    }

    /// Returns a table's definitions. There are several if files with no order each create it.
    pub fn definitions(&self, table: TableName) -> &[Definition] {
        self.definitions.get(&table).map_or(&[], Vec::as_slice)
    }

    /// Every name that has a definition, in no order.
    pub fn defined(&self) -> impl Iterator<Item = (TableName, &[Definition])> {
        self.definitions.iter().filter(|(_, all)| !all.is_empty()).map(|(table, all)| (*table, all.as_slice()))
    }

    pub fn alterations(&self, table: TableName) -> &[Altered] {
        self.alterations.get(&table).map_or(&[], Vec::as_slice)
    }

    pub fn altered(&self) -> impl Iterator<Item = TableName> {
        self.alterations.keys().copied()
    }

    pub fn is_remade_by_a_task(&self, table: TableName) -> bool {
        self.remade_by_tasks.contains(&table)
    }

    /// The columns and the storage of a table, if it lists them, or is made like one that does.
    pub fn table_of<'a>(&'a self, definition: &'a Definition) -> Option<&'a TableDefinition> {
        let listed = |definition: &'a Definition| match &definition.shape {
            Shape::Table(table) if !table.has_query && !table.columns.is_empty() && definition.doubt.is_none() => {
                Some(&**table)
            }
            _ => None,
        };
        match definition.shape {
            Shape::Like(original) if !definition.is_altered => listed(self.definitions(original).first()?),
            _ => listed(definition),
        }
    }
}

impl Definition {
    fn alter(&mut self, Altered { alteration, source }: &Altered) {
        self.is_altered |= alteration.changes_columns();
        let Shape::Table(table) = &mut self.shape else { return };
        self.renames.note(alteration);
        if let Err(unfit) = Arc::make_mut(table).alter(alteration)
            && !table.has_query
        {
            self.doubt.get_or_insert(Doubt { source: source.clone(), missing: unfit.missing });
        }
    }

    pub fn renames(&self) -> Renames {
        let mut renames = self.renames.clone();
        renames.may_be_unstated = !self.is_altered;
        renames
    }
}

/// A script that lends its declarations to the others.
pub struct Declarer<'a> {
    pub index: usize,
    pub unit: &'a Arc<Unit>,
    pub outline: &'a Outline,
    pub role: Role,
}
