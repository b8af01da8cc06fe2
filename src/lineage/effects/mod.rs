//! Follows a script statement by statement, to learn what it takes from other scripts and leaves for them.

mod maintenance;
mod writes;

use std::collections::BTreeSet;

use super::access::equal_to;
use super::partition_values::{Values, name_value, shape, static_values};
use super::scans::{Found, Walker};
use super::{Access, Filter, Purpose, Read, Replaced, UnusedQuery};
use crate::bind::bound::{Action, Bound, RelId};
use crate::model::{HashMap, HashSet, Span, TableName};
use crate::sql::plan::{CreateKind, TableRef};

/// The outside tables that some rows come from; `None` stands for files and constants.
type Origins = BTreeSet<Option<TableName>>;

struct Follower<'a> {
    bound: &'a Bound,
    walker: Walker<'a>,
    access: Access,
    statement: usize,
    tables: HashMap<TableName, TableState>,
    /// For each table, the last statement that adds rows to it.
    last_filled: HashMap<TableName, usize>,
}

/// What the script has done to one table so far.
#[derive(Default)]
struct TableState {
    replaced: Option<Replaced>,
    was_dropped: bool,
    created: Option<Span>,
    /// The script created the table, and has since removed it.
    is_gone: bool,
    is_external: bool,
    first_filled: Option<usize>,
    /// The known values of each set of rows that has been deleted or replaced.
    cleared: HashSet<Values>,
    origins: Option<Origins>,
    /// The branches of the first and of the last statement that acted on the table.
    branches: Option<(u32, u32)>,
}

impl Access {
    pub fn of(bound: &Bound) -> Self {
        let mut follower = Follower {
            bound,
            walker: Walker::new(bound),
            access: Self::default(),
            statement: 0,
            tables: HashMap::default(),
            last_filled: HashMap::default(),
        };
        for (index, action) in follower.actions() {
            match action {
                Action::Insert(insert) => follower.last_filled.insert(insert.target.table.name, index),
                Action::Load { target, .. } => follower.last_filled.insert(target.table.name, index),
                _ => None,
            };
        }
        for (index, actions) in bound.statements.iter().enumerate() {
            if index > 0 && bound.branches[index] != bound.branches[index - 1] {
                follower.leave_branch(bound.branches[index - 1]);
            }
            follower.statement = index;
            let origins: Vec<Origins> = actions.iter().map(|action| follower.read_for(action)).collect();
            for (action, origins) in actions.iter().zip(origins) {
                follower.apply(action, origins);
            }
        }
        if let Some(branch) = bound.branches.last() {
            follower.leave_branch(*branch);
        }
        follower.read_unused_queries();
        follower.leave_out_scratch();
        follower.add_maintenance();
        follower.access
    }
}

impl<'a> Follower<'a> {
    fn actions(&self) -> impl Iterator<Item = (usize, &'a Action)> + use<'a> {
        self.bound
            .statements
            .iter()
            .enumerate()
            .flat_map(|(index, actions)| actions.iter().map(move |action| (index, action)))
    }

    fn table(&mut self, table: &TableRef) -> &mut TableState {
        let state = self.tables.entry(table.name).or_default();
        let branch = self.bound.branches[self.statement];
        state.branches = Some((state.branches.map_or(branch, |(first, _)| first), branch));
        state
    }

    /// Forgets what a branch of a condition has done. It may not have happened, so nothing after it may count on that.
    fn leave_branch(&mut self, branch: u32) {
        for state in self
            .tables
            .values_mut()
            .filter(|state| branch > 0 && state.branches.is_some_and(|(_, last)| last == branch))
        {
            state.is_gone &= state.branches == Some((branch, branch));
            state.replaced = None;
        }
    }

    fn read_for(&mut self, action: &'a Action) -> Origins {
        if let Action::Move { from, .. } = action {
            self.read(&from.table, equal_to(&static_values(from), from.table.span), Purpose::Change);
            return self.origins_of(from.table.name).collect();
        }
        let scans = self.walker.scans(inputs(action));
        let givers = scans.iter().filter(|scan| scan.gives_rows && !scan.is_view);
        let mut origins: Origins = givers.flat_map(|scan| self.origins_of(scan.table.name)).collect();
        if origins.is_empty() {
            origins.insert(None);
        }
        for scan in scans {
            self.add_read(scan, Purpose::Query);
        }
        origins
    }

    fn origins_of(&self, table: TableName) -> impl Iterator<Item = Option<TableName>> {
        let state = self.tables.get(&table);
        let itself = state.is_none_or(|state| state.replaced.is_none()).then_some(Some(table));
        state.into_iter().flat_map(|state| &state.origins).flatten().copied().chain(itself)
    }

    fn read(&mut self, table: &'a TableRef, filter: Filter, purpose: Purpose) {
        self.add_read(Found { table, filter, span: table.span, via: None, is_view: false, gives_rows: false }, purpose);
    }

    fn add_read(&mut self, Found { table, filter, span, via, .. }: Found<'_>, purpose: Purpose) {
        if table.temporary {
            return;
        }
        // The date in a name that a view holds may be another day's.
        let by_name = equal_to(name_value(table).filter(|_| span == table.span && via.is_none()).as_slice(), span);
        self.access.reads.push(Read {
            table: table.name,
            shape: shape(table),
            span: Some(span),
            statement: self.statement,
            filter: Filter::all([by_name, filter]),
            via,
            replaced: self.tables.get(&table.name).and_then(|state| state.replaced).unwrap_or(Replaced::No),
            purpose,
        });
    }

    /// A CTE that nothing uses still counts as read: nothing says that the engine skips it.
    fn read_unused_queries(&mut self) {
        for state in self.tables.values_mut() {
            state.replaced = state.is_gone.then_some(Replaced::Created);
        }
        for (index, named) in self.bound.named.iter().enumerate().rev() {
            if self.walker.used[index] || named.is_foreign {
                continue;
            }
            self.statement = named.statement;
            let scans = self.walker.scans([named.body]);
            let tables = scans.iter().map(|scan| scan.table.name).collect();
            if !named.is_repeat {
                self.access.unused.push(UnusedQuery { name: named.name, span: named.span, tables });
            }
            for scan in scans {
                self.add_read(scan, Purpose::Query);
            }
        }
    }

    fn leave_out_scratch(&mut self) {
        let access = &mut self.access;
        let tables = &self.tables;
        access.scratch = tables
            .iter()
            .filter_map(|(table, state)| Some((*table, state.created.filter(|_| state.is_gone)?)))
            .collect();
        access.scratch.sort();
        let scratch = |table: TableName| tables.get(&table).filter(|state| state.is_gone);
        // The files of an external table outlast it.
        access.exports |=
            tables.values().any(|state| state.is_gone && state.is_external && state.first_filled.is_some());
        // A table that is made only IF NOT EXISTS, and is read before the script has filled it, may hold another
        // script's rows.
        let holds_only_ours = |read: &Read, state: &TableState| {
            read.replaced != Replaced::No || state.first_filled.is_some_and(|filled| filled < read.statement)
        };
        access.reads.retain(|read| !scratch(read.table).is_some_and(|state| holds_only_ours(read, state)));
        access.writes.retain(|write| scratch(write.table).is_none());
    }
}

/// The relations that an action takes rows or values from.
fn inputs(action: &Action) -> impl Iterator<Item = RelId> {
    let inputs = match action {
        Action::Query { rows, .. } | Action::Export(rows) | Action::Create { rows: Some(rows), .. } => {
            [Some(rows.rel), None]
        }
        Action::Insert(insert) => [Some(insert.rows.rel), insert.replaced.as_ref().map(|picked| picked.conditions)],
        Action::Change(change) => [change.source, Some(change.picked.conditions)],
        _ => [None, None],
    };
    inputs.into_iter().flatten()
}

/// The reads and writes that `lineage` lists, as the script names them: views are not opened, scratch tables count,
/// and maintenance does not.
pub fn listed_tables(bound: &Bound) -> (BTreeSet<TableName>, BTreeSet<TableName>) {
    let mut walker = Walker::new(bound);
    let mut reads = BTreeSet::new();
    let mut writes = BTreeSet::new();
    let mut add_reads = |scans: Vec<Found<'_>>| {
        reads.extend(
            scans.iter().filter(|scan| scan.via.is_none() && !scan.table.temporary).map(|scan| scan.table.name),
        );
    };
    for action in bound.statements.iter().flatten() {
        let scans = walker.scans(inputs(action));
        let written = match action {
            Action::Create { kind: CreateKind::AlteredView, .. } => continue,
            Action::Create { target, rows: Some(_), .. } | Action::Load { target, .. } => Some(&target.table),
            Action::Insert(insert) => Some(&insert.target.table),
            Action::Change(change) => Some(&change.target.table),
            _ => None,
        };
        add_reads(scans);
        writes.extend(written.filter(|table| !table.temporary).map(|table| table.name));
    }
    let unused: Vec<RelId> = bound
        .named
        .iter()
        .zip(&walker.used)
        .filter(|(named, used)| !named.is_foreign && !**used)
        .map(|(named, _)| named.body)
        .collect();
    add_reads(walker.scans(unused));
    (reads, writes)
}
