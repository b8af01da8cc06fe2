//! What each statement does to its target.

use std::collections::BTreeSet;

use super::Follower;
use super::values::{cleared_rows, name_value, pinned_by, shape, static_values};
use crate::model::{Name, TableName};
use crate::resolve::access::{Own, Write, WriteKind, equal_to};
use crate::resolve::{ColumnKey, DAY_COLUMNS, Filter, Term};
use crate::sql::plan::{
    Action, Change, Comparison, Create, CreateKind, Effect, Insert, Item, JoinInput, JoinKind, PartitionValue, Plan,
    Rel, TableRef,
};

impl Follower<'_> {
    pub(super) fn apply(&mut self, action: &Action, origins: BTreeSet<Option<TableName>>) {
        let Some(target) = action.target() else {
            self.access.exports |= matches!(action, Action::Export(_));
            return;
        };
        let fills = origins.iter().any(|origin| *origin != Some(target.name));
        self.cleared.entry(target.name).or_default().extend(cleared_rows(action));
        match action {
            Action::Insert(insert) => self.insert(insert, fills),
            Action::Load { partition, overwrite, .. } => {
                self.store(target, *overwrite, partition, vec![static_values(partition)], true)
            }
            Action::Change(change) => self.change(change, fills),
            Action::Create(create) => self.create(create, fills),
            Action::Drop(_) => return self.remove(target),
            Action::Clear { partition, .. } if partition.is_empty() => self.wipe(target, Own::Overwritten),
            Action::Move { from, partition, .. } if partition.is_empty() => {
                self.remove(from);
                self.begin(target, Own::Created);
                self.write(target, WriteKind::Overwrite, Vec::new(), Vec::new(), fills);
            }
            Action::Move { partition, .. } => {
                self.store(target, true, partition, vec![static_values(partition)], fills)
            }
            _ => return,
        }
        let brings_rows = !matches!(action, Action::Clear { .. })
            && !matches!(action, Action::Create(create) if create.query.is_none());
        self.origins.entry(target.name).or_default().extend(origins.into_iter().filter(|_| brings_rows));
    }

    fn insert(&mut self, insert: &Insert, fills: bool) {
        let declared = self.catalog.partitions(insert.target.name).filter(|columns| !columns.is_empty());
        let fixed = static_values(&insert.partition);
        let fills = fills && !self.cleans_in_place(insert, &fixed);
        let is_static =
            |name: &Name| insert.partition.iter().any(|part| part.column.name == *name && part.value.is_some());
        let listed: Vec<Name> = insert.partition.iter().map(|part| part.column.name).collect();
        let dynamic: Vec<Name> = declared.unwrap_or(&listed).iter().copied().filter(|name| !is_static(name)).collect();
        let own_before = self.own.contains_key(&insert.target.name);
        let key = |(index, name): (usize, &Name)| match () {
            () if insert.by_name => Some(ColumnKey::bare(*name)),
            () if insert.columns.is_empty() && self.catalog.keeps_column_order(insert.target.name) => {
                let given = self.catalog.schema(insert.target.name)?.columns.iter().filter(|column| !is_static(column));
                given.rev().position(|column| column == name).map(ColumnKey::FromEnd)
            }
            () if insert.columns.is_empty() => Some(ColumnKey::FromEnd(dynamic.len() - 1 - index)),
            () => insert.columns.iter().rev().position(|column| column.name == *name).map(ColumnKey::FromEnd),
        };
        let rows = self
            .walker
            .constants(&insert.query, dynamic.iter().enumerate().map(|column| key(column).map(Term::Column)).collect());
        let values = |row: Vec<Option<Term>>| {
            fixed
                .iter()
                .cloned()
                .chain(dynamic.iter().zip(row).filter_map(|(name, term)| Some((*name, term?))))
                .collect()
        };
        match &insert.replace_where {
            Some(condition) => self.write(
                &insert.target,
                WriteKind::Overwrite,
                pinned_by(Some(condition), &[]),
                dynamic.clone(),
                fills,
            ),
            None => self.store(
                &insert.target,
                insert.overwrite,
                &insert.partition,
                rows.into_iter().map(values).collect(),
                fills,
            ),
        }
        if !own_before && self.may_be_partitioned(insert) {
            self.own.remove(&insert.target.name);
        }
    }

    /// It rewrites one partition from that partition's own rows.
    fn cleans_in_place(&self, insert: &Insert, partition: &[(Name, Term)]) -> bool {
        let table = insert.target.name;
        let reads = self.access.reads.iter().rev().take_while(|read| read.statement == self.statement);
        let mut atoms = reads.filter(|read| read.table == table).flat_map(|read| read.filter.atoms());
        row_source(&insert.query, self.plan)
            .is_some_and(|source| source.name == table && !self.origins.contains_key(&table))
            && atoms.any(|atom| {
                atom.comparison == Comparison::Equal
                    && partition.iter().any(|(column, value)| {
                        value.follows_run_day() && atom.subject.mentions(*column) && atom.bound == *value
                    })
            })
    }

    /// With no DDL, a query that ends in a day may fill one dynamic partition, and leave the others.
    fn may_be_partitioned(&self, insert: &Insert) -> bool {
        let ends_in_day = |row: &Vec<Option<Term>>| row.iter().flatten().any(Term::follows_run_day);
        let last_name =
            if let Rel::Select(select) = &insert.query { select.items.last().and_then(Item::name) } else { None };
        self.catalog.partitions(insert.target.name).is_none()
            && insert.partition.is_empty()
            && (last_name.is_some_and(|name| DAY_COLUMNS.contains(&name.as_str()))
                || self
                    .walker
                    .constants(&insert.query, vec![Some(Term::Column(ColumnKey::FromEnd(0)))])
                    .iter()
                    .any(ends_in_day))
    }

    fn store(
        &mut self,
        target: &TableRef,
        overwrite: bool,
        partition: &[PartitionValue],
        rows: Vec<Vec<(Name, Term)>>,
        fills: bool,
    ) {
        let mut columns: Vec<Name> = partition.iter().map(|part| part.column.name).collect();
        columns.extend(
            self.catalog
                .partitions(target.name)
                .unwrap_or_default()
                .iter()
                .filter(|name| partition.iter().all(|part| part.column.name != **name)),
        );
        if overwrite && columns.is_empty() {
            self.own.entry(target.name).or_insert(Own::Overwritten);
        }
        let kind = if overwrite { WriteKind::Overwrite } else { WriteKind::Append };
        rows.into_iter().for_each(|values| self.write(target, kind, values, columns.clone(), fills));
    }

    fn change(&mut self, change: &Change, fills: bool) {
        let target = &change.target;
        let condition = change.condition.as_ref().filter(|_| change.source.is_none());
        // A DELETE before an INSERT only makes the script safe to repeat; it needs nobody's rows.
        let mut later = self.plan.statements[self.statement..].iter().flat_map(|statement| &statement.actions);
        let makes_room = change.only_deletes()
            && later.any(|action| {
                matches!(action, Action::Insert(_) | Action::Load { .. })
                    && action.target().is_some_and(|other| other.name == target.name)
            });
        if !makes_room {
            let alias = change.alias.map_or(target.name.bare(), |alias| alias.as_str());
            self.read(
                target,
                condition.map_or(Filter::Anything, Filter::of).rekey(|key| key.inside(Some(alias), Some(target.name))),
                None,
                false,
            );
        } else if condition.is_none() {
            self.own.entry(target.name).or_insert(Own::Overwritten);
        }
        let assigned = change
            .clauses
            .iter()
            .flat_map(|clause| if let Effect::Set(set) = &clause.effect { set.as_slice() } else { &[] });
        let values = pinned_by(condition, &assigned.map(|(column, _)| column.name).collect::<Vec<_>>());
        let columns = self.catalog.partitions(target.name).unwrap_or_default().to_vec();
        self.write(
            target,
            WriteKind::Amend,
            values,
            columns,
            fills && change.clauses.iter().any(|clause| clause.inserts),
        );
    }

    fn create(&mut self, create: &Create, fills: bool) {
        let target = &create.target;
        let is_new = !create.if_not_exists || self.dropped.contains(&target.name) || target.temporary;
        self.created.entry(target.name).or_insert(target.span);
        self.gone.remove(&target.name);
        if is_new && (create.query.is_some() || !create.external) {
            if create.query.is_some() { self.begin(target, Own::Created) } else { self.wipe(target, Own::Created) }
        }
        if create.query.is_some() {
            let kind = if create.kind == CreateKind::Table { WriteKind::Overwrite } else { WriteKind::View };
            self.write(
                target,
                kind,
                Vec::new(),
                create.partitioned_by.iter().map(|column| column.name).collect(),
                fills,
            );
        }
    }

    fn begin(&mut self, table: &TableRef, own: Own) {
        if own == Own::Created {
            self.created.entry(table.name).or_insert(table.span);
        }
        self.gone.remove(&table.name);
        self.origins.remove(&table.name);
        self.own.insert(table.name, own);
    }

    fn wipe(&mut self, table: &TableRef, own: Own) {
        self.begin(table, own);
        self.wipes.push(self.new_write(table, WriteKind::Wipe, Vec::new(), Vec::new(), false));
    }

    fn remove(&mut self, table: &TableRef) {
        self.dropped.insert(table.name);
        self.own.remove(&table.name);
        if let Some(span) = self.created.get(&table.name).filter(|_| !table.temporary) {
            self.gone.insert(table.name, *span);
        }
    }

    fn new_write(
        &self,
        table: &TableRef,
        kind: WriteKind,
        mut values: Vec<(Name, Term)>,
        partitioned_by: Vec<Name>,
        fills: bool,
    ) -> Write {
        values.extend(name_value(table));
        let differs = |(column, value): &(Name, Term)| {
            values.iter().any(|(own, other)| {
                own == column && other != value && other.constant().is_some() == value.constant().is_some()
            })
        };
        let after_clearing =
            self.cleared.get(&table.name).into_iter().flatten().any(|cleared| !cleared.iter().any(differs));
        Write {
            table: table.name,
            shape: shape(table),
            span: table.span,
            statement: self.statement,
            kind,
            values,
            partitioned_by,
            fills,
            after_clearing,
        }
    }

    fn write(
        &mut self,
        table: &TableRef,
        kind: WriteKind,
        values: Vec<(Name, Term)>,
        partitioned_by: Vec<Name>,
        fills: bool,
    ) {
        if !table.temporary {
            self.gone.remove(&table.name);
            self.access.writes.push(self.new_write(table, kind, values, partitioned_by, fills));
        }
    }

    /// In a script that does nothing else, pointing a table at its files reads and writes it. In one that writes files,
    /// it publishes those.
    pub(super) fn register(&mut self) {
        let (publishes, used) = (self.access.exports, &self.access.read_tables() | &self.access.written_tables());
        for action in self.plan.actions() {
            let (target, partition) = match action {
                Action::Register { target, partition } => (target, partition.as_slice()),
                Action::Create(table)
                    if table.external && (!table.if_not_exists || self.dropped.contains(&table.target.name)) =>
                {
                    (&table.target, &[][..])
                }
                _ => continue,
            };
            let values = static_values(partition);
            if used.contains(&target.name) {
                continue;
            }
            self.own.remove(&target.name);
            if !publishes {
                self.read(target, equal_to(&values, target.span), None, false);
            }
            self.write(
                target,
                WriteKind::Amend,
                values,
                partition.iter().map(|part| part.column.name).collect(),
                publishes,
            );
        }
    }
}

/// The one table that a query's rows come from, where all else only filters them or adds columns.
fn row_source<'a>(rel: &'a Rel, plan: &'a Plan) -> Option<&'a TableRef> {
    let adds_no_rows = |input: &JoinInput| matches!(input.kind, JoinKind::Left | JoinKind::Semi | JoinKind::Anti);
    match rel {
        Rel::Scan(table) => Some(table),
        Rel::Named(index) => row_source(&plan.named[*index].body, plan),
        Rel::Alias(alias) => row_source(&alias.input, plan),
        Rel::Select(select) => row_source(select.from.as_ref()?, plan),
        Rel::Join(inputs) if inputs[1..].iter().all(adds_no_rows) => row_source(&inputs[0].rel, plan),
        _ => None,
    }
}
