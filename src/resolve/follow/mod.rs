//! Follows a script statement by statement, to learn what it takes from other scripts and leaves for them.

mod values;
mod writes;

use std::collections::BTreeSet;

use super::access::{Access, Own, Read, Write, equal_to};
use super::pushdown::{Scan, Walker};
use super::{Catalog, Filter, Script, Term};
use crate::model::{HashMap, HashSet, Name, Span, TableName};
use crate::sql::plan::{Action, Create, CreateKind, Plan, Statement, TableRef};
use values::{name_value, shape, static_values};

/// The reads and writes that `lineage` lists: views are not opened, and upkeep is no write.
pub fn listed_tables(plan: &Plan) -> (BTreeSet<TableName>, BTreeSet<TableName>) {
    let catalog = Catalog::default();
    let alters_view = |statement: &Statement| match &statement.actions[..] {
        [Action::Create(view)] => view.kind == CreateKind::AlteredView,
        _ => false,
    };
    let is_listed = |read: &Read| read.in_query && !plan.statements.get(read.statement).is_some_and(alters_view);
    let reads = Follower::run(plan, &[], &catalog).access.reads.into_iter().filter(is_listed).map(|read| read.table);
    let writes = plan.actions().filter(|action| match action {
        Action::Create(create) => create.query.is_some() && create.kind != CreateKind::AlteredView,
        other => matches!(other, Action::Insert(_) | Action::Load { .. } | Action::Change(_)),
    });
    (
        reads.collect(),
        writes.filter_map(Action::target).filter(|table| !table.temporary).map(|table| table.name).collect(),
    )
}

pub(super) fn of_script(script: &Script, scripts: &[Script], catalog: &Catalog) -> Access {
    let Follower { mut access, gone, wipes, .. } = Follower::run(script.whole_plan(), scripts, catalog);
    access.scratch = gone.into_iter().collect();
    access.scratch.sort();
    let scratch: HashSet<TableName> = access.scratch.iter().map(|(table, _)| *table).collect();
    // One that is made only IF NOT EXISTS, and read before the script has filled it, may hold another script's rows.
    let is_own = |read: &Read| {
        read.own != Own::No
            || access
                .writes
                .iter()
                .any(|write| write.table == read.table && write.fills && write.statement < read.statement)
    };
    access.reads.retain(|read| !(scratch.contains(&read.table) && is_own(read)));
    access.writes.retain(|write| !scratch.contains(&write.table));
    let written = access.written_tables();
    access.writes.extend(wipes.into_iter().filter(|wipe| written.contains(&wipe.table)));
    access
}

struct Follower<'a> {
    plan: &'a Plan,
    catalog: &'a Catalog,
    walker: Walker<'a>,
    access: Access,
    statement: usize,
    own: HashMap<TableName, Own>,
    dropped: HashSet<TableName>,
    /// For each table, the known values of each set of rows that has been deleted or replaced.
    cleared: HashMap<TableName, Vec<Vec<(Name, Term)>>>,
    /// Tables that the script created and has since removed.
    gone: HashMap<TableName, Span>,
    created: HashMap<TableName, Span>,
    wipes: Vec<Write>,
    /// For each table written so far, the outside tables that its rows come from; `None` stands for files and
    /// constants.
    origins: HashMap<TableName, BTreeSet<Option<TableName>>>,
}

impl<'a> Follower<'a> {
    fn run(plan: &'a Plan, scripts: &'a [Script], catalog: &'a Catalog) -> Self {
        let mut follower = Self {
            plan,
            catalog,
            walker: Walker::new(plan, scripts, catalog),
            access: Access::default(),
            statement: 0,
            own: HashMap::default(),
            dropped: HashSet::default(),
            cleared: HashMap::default(),
            gone: HashMap::default(),
            created: HashMap::default(),
            wipes: Vec::new(),
            origins: HashMap::default(),
        };
        for (index, statement) in plan.statements.iter().enumerate() {
            follower.statement = index;
            let origins: Vec<_> = statement.actions.iter().map(|action| follower.read_for(action)).collect();
            statement.actions.iter().zip(origins).for_each(|(action, origins)| follower.apply(action, origins));
        }
        follower.read_unused_queries();
        let is_filled_files = |create: &Create| {
            create.external
                && follower.gone.contains_key(&create.target.name)
                && follower.access.written_tables().contains(&create.target.name)
        };
        follower.access.exports |=
            plan.actions().any(|action| matches!(action, Action::Create(create) if is_filled_files(create)));
        if follower.access.exports || follower.access.writes.is_empty() && follower.access.reads.is_empty() {
            follower.register();
        }
        follower
    }

    fn read_for(&mut self, action: &'a Action) -> BTreeSet<Option<TableName>> {
        let scans = match action {
            Action::Query(query) | Action::Export(query) => self.walker.scans(Some(query), []),
            Action::Insert(insert) => self.walker.scans(Some(&insert.query), &insert.replace_where),
            Action::Create(create) => self.walker.scans(create.query.as_ref(), []),
            Action::Change(change) => self.walker.scans(change.source.as_ref(), change.expressions()),
            Action::Move { from, from_partition, .. } => {
                self.read(from, equal_to(&static_values(from_partition), from.span), None, false);
                return self.origins_of(from.name).collect();
            }
            _ => Vec::new(),
        };
        let givers = scans.iter().filter(|scan| scan.gives_rows && !self.catalog.is_view(scan.table.name));
        let mut origins: BTreeSet<_> = givers.flat_map(|scan| self.origins_of(scan.table.name)).collect();
        if origins.is_empty() {
            origins.insert(None);
        }
        scans.into_iter().for_each(|Scan { table, filter, via, .. }| self.read(table, filter, via, true));
        origins
    }

    fn origins_of(&self, table: TableName) -> impl Iterator<Item = Option<TableName>> {
        let itself = (!self.own.contains_key(&table)).then_some(Some(table));
        self.origins.get(&table).into_iter().flatten().copied().chain(itself)
    }

    fn read(&mut self, table: &TableRef, filter: Filter, via: Option<(TableName, Span)>, in_query: bool) {
        if table.temporary {
            return;
        }
        // The date in a name that a view holds may be another day's.
        let by_name =
            equal_to(&name_value(table).filter(|_| via.is_none()).into_iter().collect::<Vec<_>>(), table.span);
        self.access.reads.push(Read {
            table: table.name,
            shape: shape(table),
            span: via.map_or(table.span, |(_, span)| span),
            statement: self.statement,
            filter: Filter::all([by_name, filter]),
            via: via.map(|(view, _)| view),
            own: self.own.get(&table.name).copied().unwrap_or(Own::No),
            in_query,
        });
    }

    /// A CTE that nothing uses still counts as read: nothing says that the engine skips it.
    fn read_unused_queries(&mut self) {
        self.own.retain(|table, _| self.gone.contains_key(table));
        self.own.extend(self.gone.keys().map(|table| (*table, Own::Created)));
        for (index, named) in self.plan.named.iter().enumerate().rev() {
            if !self.walker.used[index] {
                self.statement = named.statement;
                let scans = self.walker.scans(Some(&named.body), []);
                self.access.unused.push((index, scans.iter().map(|scan| scan.table.name).collect()));
                scans.into_iter().for_each(|Scan { table, filter, via, .. }| self.read(table, filter, via, true));
            }
        }
    }
}
