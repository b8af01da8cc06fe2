//! What each statement does to its target.

use super::{Follower, Origins};
use crate::bind::bound::{
    Action, Bound, Change, Expr, ExprKind, Insert, Partition, PartitionValue, Rel, RelId, Rows, Target,
};
use crate::lineage::partition_values::{
    Values, constants, name_value, picked_rows, pinned_by, shape, static_values, stored_values, upper_bound,
};
use crate::lineage::{Purpose, Replaced, Term, Write, WriteKind};
use crate::model::{DateName, Name};
use crate::sql::plan::{Comparison, CreateKind, Format, JoinKind, Literal, Operation, OverwriteMode, TableRef};

impl<'a> Follower<'a> {
    pub(super) fn apply(&mut self, action: &'a Action, origins: Origins) {
        let is_from_elsewhere = |table: &TableRef| origins.iter().any(|origin| *origin != Some(table.name));
        let filled = match action {
            Action::Query { is_shown, .. } => return self.access.shows_rows |= is_shown,
            Action::Export(_) => return self.access.exports = true,
            Action::Insert(insert) => {
                self.insert(insert, is_from_elsewhere(&insert.target.table));
                &insert.target.table
            }
            Action::Load { target, overwrite } => {
                self.access.loads_files = true;
                let kind = if *overwrite { WriteKind::Overwrite } else { WriteKind::Append };
                self.store(target, kind, vec![static_values(target)], true);
                &target.table
            }
            Action::Change(change) => {
                self.change(change, is_from_elsewhere(&change.target.table));
                &change.target.table
            }
            Action::Create { target, kind, if_not_exists, external, rows } => {
                let state = self.table(&target.table);
                let is_new = !if_not_exists || state.was_dropped || target.table.temporary;
                state.created.get_or_insert(target.table.span);
                (state.is_gone, state.is_external) = (false, state.is_external || *external);
                if !if_not_exists {
                    state.cleared.insert(Vec::new());
                }
                if is_new && (rows.is_some() || !external) {
                    self.replace(&target.table, Replaced::Created);
                }
                let kind = match (rows, kind) {
                    (None, _) if is_new && !external => {
                        return self.write(&target.table, WriteKind::Clear, Vec::new(), Vec::new(), false);
                    }
                    (None, _) => return,
                    (Some(_), CreateKind::Table) => WriteKind::Overwrite,
                    (Some(_), _) => WriteKind::View,
                };
                self.write(&target.table, kind, Vec::new(), columns(target), is_from_elsewhere(&target.table));
                &target.table
            }
            Action::Move { from, to, .. } if !to.has_partition_clause => {
                self.drop_table(&from.table);
                let state = self.table(&to.table);
                state.created.get_or_insert(to.table.span);
                state.cleared.insert(Vec::new());
                self.replace(&to.table, Replaced::Created);
                self.write(&to.table, WriteKind::Overwrite, Vec::new(), Vec::new(), is_from_elsewhere(&to.table));
                &to.table
            }
            Action::Move { from, to, .. } => {
                self.clear(from);
                self.store(to, WriteKind::Overwrite, vec![static_values(to)], is_from_elsewhere(&to.table));
                &to.table
            }
            Action::Drop(table) => return self.drop_table(table),
            Action::Clear(target) => return self.clear(target),
            Action::Restore(table) => return self.write(table, WriteKind::Amend, Vec::new(), Vec::new(), false),
            Action::Register { .. } | Action::Maintain(_) | Action::Alter(_) => return,
        };
        self.table(filled).origins.get_or_insert_default().extend(origins);
    }

    fn insert(&mut self, insert: &'a Insert, is_from_elsewhere: bool) {
        let target = &insert.target;
        let fills = is_from_elsewhere && !self.cleans_in_place(insert);
        if let Some(picked) = &insert.replaced {
            let values = pinned_by(&picked_rows(self.bound, picked));
            self.table(&target.table).cleared.insert(values.clone());
            return self.write(&target.table, WriteKind::Overwrite, values, columns(target), fills);
        }
        let before = self.table(&target.table).replaced;
        let rows = stored_values(self.bound, target, insert.rows.rel);
        let has_dynamic_values = rows.iter().any(|values| values.len() > static_values(target).len());
        let kind = if insert.overwrite { WriteKind::Overwrite } else { WriteKind::Append };
        self.store(target, kind, rows, fills);
        if let Some(kind) = emptied_by(insert).filter(|_| has_dynamic_values) {
            self.write(&target.table, kind, static_values(target), columns(target), false);
        }
        if before.is_none()
            && target.storage.is_none()
            && !target.has_partition_clause
            && self.ends_in_a_day(&insert.rows)
        {
            self.table(&target.table).replaced = None;
        }
    }

    /// Returns whether the INSERT rewrites one partition from that partition's own rows.
    fn cleans_in_place(&self, insert: &Insert) -> bool {
        let table = insert.target.table.name;
        let reads = self.access.reads.iter().rev().take_while(|read| read.statement == self.statement);
        let mut atoms = reads.filter(|read| read.table == table).flat_map(|read| read.filter.atoms());
        row_source(self.bound, insert.rows.rel).is_some_and(|source| source.name == table)
            && self.tables.get(&table).is_none_or(|state| state.origins.is_none())
            && atoms.any(|atom| {
                let is_pinned = |(column, value): &(Name, Term)| {
                    value.follows_run_day() && atom.subject.mentions(*column) && atom.bound == *value
                };
                atom.comparison == Comparison::Equal && static_values(&insert.target).iter().any(is_pinned)
            })
    }

    /// Returns whether the query's last column looks like a day. With no DDL, it may fill one dynamic partition and
    /// leave the others.
    fn ends_in_a_day(&self, rows: &Rows) -> bool {
        let Some((name, column)) = rows.columns.last() else { return false };
        name.is_some_and(|name| DateName::of(&name) == Some(DateName::Partition))
            || constants(self.bound, rows.rel, [Some(*column)].into_iter())
                .iter()
                .flatten()
                .flatten()
                .any(Term::follows_run_day)
    }

    fn store(&mut self, target: &Target, kind: WriteKind, rows: Vec<Values>, fills: bool) {
        let is_partitioned =
            !target.partitions.is_empty() || target.storage.is_some_and(|storage| storage.has_hidden_partitions);
        let state = self.table(&target.table);
        if kind == WriteKind::Overwrite {
            state.cleared.insert(static_values(target));
            state.replaced = state.replaced.or((!is_partitioned).then_some(Replaced::Overwritten));
        }
        for values in rows {
            self.write(&target.table, kind, values, columns(target), fills);
        }
    }

    fn change(&mut self, change: &'a Change, is_from_elsewhere: bool) {
        let table = &change.target.table;
        let filter = picked_rows(self.bound, &change.picked);
        let mut values = pinned_by(&filter);
        values.retain(|(column, _)| change.assignments.iter().all(|(assigned, _)| *assigned != Some(*column)));
        let conjuncts = change.picked.condition.iter().flat_map(Expr::conjuncts);
        let conditions = conjuncts.filter(|part| !is_plainly_true(part)).count();
        let prunes = conditions == 1 && filter.required().any(|atom| atom.comparison == Comparison::Less);
        if change.deletes && !prunes {
            self.table(table).cleared.insert(Vec::new());
        }
        let only_deletes = change.deletes && change.source.is_none();
        // A DELETE of everything, or of whole days or partitions, makes room. So does any before the script's own INSERT.
        let is_partition = |column: Name| change.target.partitions.iter().any(|partition| partition.column == column);
        let pinned = values.iter().filter(|(column, value)| value.follows_run_day() || is_partition(*column));
        let from_a_day = filter.required().filter_map(|atom| match (&atom.subject, atom.comparison) {
            (Term::Column(column), Comparison::GreaterOrEqual | Comparison::Greater)
                if atom.bound.follows_run_day() =>
            {
                Some(column.name)
            }
            _ => None,
        });
        let whole: Vec<Name> = pinned.map(|(column, _)| *column).chain(from_a_day).collect();
        let clears = only_deletes && whole.len() == conditions;
        if only_deletes && conditions == 0 {
            self.replace(table, Replaced::Overwritten);
        } else if !(clears || only_deletes && self.last_filled.get(&table.name) > Some(&self.statement)) {
            self.read(table, filter, Purpose::Change);
        }
        if clears {
            return self.write(table, WriteKind::Clear, values, whole, false);
        }
        let kind = if only_deletes { WriteKind::Delete } else { WriteKind::Amend };
        self.write(table, kind, values, columns(&change.target), is_from_elsewhere && change.inserts);
    }

    fn clear(&mut self, target: &Target) {
        let table = &target.table;
        let mut values = static_values(target);
        let is_range = |partition: &Partition| matches!(partition.value, PartitionValue::Static(comparison, _) if comparison != Comparison::Equal);
        let is_range = target.partitions.iter().any(is_range);
        if !is_range {
            self.table(table).cleared.insert(values.clone());
        }
        if !target.has_partition_clause {
            self.replace(table, Replaced::Overwritten);
            return self.write(table, WriteKind::Clear, values, Vec::new(), false);
        }
        values.extend(upper_bound(target));
        let kind = if is_range { WriteKind::Prune } else { WriteKind::Clear };
        self.write(table, kind, values, columns(target), false);
    }

    fn replace(&mut self, table: &TableRef, how: Replaced) {
        let state = self.table(table);
        // A table that the script has made stays its own, however often it is emptied.
        let how = if state.replaced == Some(Replaced::Created) { Replaced::Created } else { how };
        state.replaced = Some(how);
        state.origins = None;
        state.is_gone = false;
    }

    fn drop_table(&mut self, table: &TableRef) {
        self.write(table, WriteKind::Drop, Vec::new(), Vec::new(), false);
        let state = self.table(table);
        state.cleared.insert(Vec::new());
        state.was_dropped = true;
        state.replaced = None;
        state.is_gone = state.created.is_some() && !table.temporary;
    }

    pub(super) fn write(
        &mut self,
        table: &TableRef,
        kind: WriteKind,
        mut values: Values,
        partitioned_by: Vec<Name>,
        fills: bool,
    ) {
        if table.temporary {
            return;
        }
        let statement = self.statement;
        let state = self.table(table);
        state.is_gone = false;
        state.first_filled = state.first_filled.or(fills.then_some(statement));
        let differs = |(column, cleared): &(Name, Term)| {
            values.iter().any(|(name, value)| {
                name == column && value != cleared && value.constant().is_some() == cleared.constant().is_some()
            })
        };
        let after_clearing =
            state.cleared.contains(&values) || state.cleared.iter().any(|cleared| !cleared.iter().any(differs));
        values.extend(name_value(table));
        self.access.writes.push(Write {
            table: table.name,
            shape: shape(table),
            span: Some(table.span),
            statement,
            kind,
            values,
            partitioned_by,
            fills,
            after_clearing,
        });
    }
}

pub(super) fn columns(target: &Target) -> Vec<Name> {
    target.partitions.iter().map(|partition| partition.column).collect()
}

/// Returns whether the condition is `TRUE`, or something like `1 = 1`.
fn is_plainly_true(condition: &Expr) -> bool {
    match (&condition.kind, condition.operands()) {
        (ExprKind::Apply(Operation::Compare(Comparison::Equal), _), [left, right]) => {
            matches!((&left.kind, &right.kind), (ExprKind::Literal(a), ExprKind::Literal(b)) if a == b)
        }
        (kind, _) => matches!(kind, ExprKind::Literal(Literal::Boolean(true))),
    }
}

/// Returns whether an overwrite also empties the partitions that its rows do not name.
fn emptied_by(insert: &Insert) -> Option<WriteKind> {
    let storage = insert.target.storage.filter(|_| insert.overwrite);
    let mode = storage.and_then(|storage| storage.overwrite_mode).or(insert.session_mode).filter(|_| insert.overwrite);
    match (storage.map(|storage| storage.format), mode) {
        (Some(Format::Hive), _) | (_, Some(OverwriteMode::Dynamic)) | (None, None) => None,
        (Some(Format::Files | Format::Lakehouse), Some(OverwriteMode::Static)) => Some(WriteKind::Clear),
        _ => Some(WriteKind::MayClear),
    }
}

/// The one table that a query's rows come from, where all else only filters them or adds columns.
fn row_source(bound: &Bound, rel: RelId) -> Option<&TableRef> {
    let adds_no_rows = |kind: JoinKind| matches!(kind, JoinKind::Left | JoinKind::Semi | JoinKind::Anti);
    match &bound[rel].rel {
        Rel::Scan(scan) => Some(&scan.table),
        Rel::Use(named) => row_source(bound, bound[*named].body),
        Rel::Select(select) => row_source(bound, select.from?),
        Rel::Join(inputs) if inputs[1..].iter().all(|input| adds_no_rows(input.kind)) => {
            row_source(bound, inputs[0].rel)
        }
        _ => None,
    }
}
