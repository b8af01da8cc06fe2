//! How one definition of a table differs from another.

use super::history::Definition;
use super::outline::TableDefinition;
use crate::model::{HashMap, HashSet, Name, Type};
use crate::sql::plan::{Alteration, ColumnChange, ColumnDefinition, ColumnPosition, Format};

pub enum Difference<'a> {
    Dropped {
        column: &'a ColumnDefinition,
        /// No column that stays comes after it.
        was_last: bool,
    },
    Renamed {
        old: &'a ColumnDefinition,
        new: &'a ColumnDefinition,
    },
    Retyped {
        old: &'a ColumnDefinition,
        new: &'a ColumnDefinition,
    },
    Moved(&'a ColumnDefinition, ColumnPosition),
    /// With no position, it comes after all the columns that were there.
    Added(&'a ColumnDefinition, Option<ColumnPosition>),
    ColumnComment(&'a ColumnDefinition),
    TableComment,
    Repartitioned,
    /// Its format, its folder or its buckets are others.
    StoredOtherwise,
}

impl TableDefinition {
    /// The columns that an ALTER acts on. Only in a lakehouse table are the partitions among them.
    pub fn alterable_columns(&self) -> Vec<&ColumnDefinition> {
        let is_apart =
            |column: &&ColumnDefinition| self.storage.format != Format::Lakehouse && self.is_partition(column.name);
        let mut columns: Vec<&ColumnDefinition> = self.columns.iter().collect();
        let listed = |name: Name| self.columns.iter().any(|column| column.name == name);
        columns.extend(self.partitions.iter().filter(|partition| !listed(partition.name)));
        columns.retain(|column| !is_apart(column));
        columns
    }

    /// Each with its type, wherever the statement gives that.
    pub fn partition_columns(&self) -> Vec<&ColumnDefinition> {
        let listed = |name: Name| self.columns.iter().find(|column| column.name == name);
        self.partitions.iter().map(|partition| listed(partition.name).unwrap_or(partition)).collect()
    }

    pub fn is_partition(&self, column: Name) -> bool {
        self.partitions.iter().any(|partition| partition.name == column)
    }
}

/// In an order in which they can be made one after another. `history` is that of `new`, and tells of renamed columns.
pub fn differences<'a>(
    old: &'a TableDefinition,
    new: &'a TableDefinition,
    history: &Definition,
) -> Vec<Difference<'a>> {
    let (before, after) = (old.alterable_columns(), new.alterable_columns());
    let origins = origins(&before, &after, history);
    let kept: HashSet<usize> = origins.iter().flatten().copied().collect();
    let last_kept = kept.iter().max();
    let mut found = Vec::new();
    for (index, column) in before.iter().enumerate().filter(|(index, _)| !kept.contains(index)) {
        found.push(Difference::Dropped { column, was_last: last_kept < Some(&index) });
    }
    let pairs = || after.iter().zip(&origins).filter_map(|(new, origin)| Some((before[(*origin)?], *new)));
    found.extend(pairs().filter(|(old, new)| old.name != new.name).map(|(old, new)| Difference::Renamed { old, new }));
    found.extend(
        pairs().filter(|(old, new)| !has_same_type(old, new)).map(|(old, new)| Difference::Retyped { old, new }),
    );
    let is_reordered = !origins.iter().flatten().is_sorted();
    let appended_from = origins.iter().rposition(Option::is_some).map_or(0, |last| last + 1);
    for (index, column) in after.iter().enumerate() {
        let position = if index == 0 { ColumnPosition::First } else { ColumnPosition::After(after[index - 1].name) };
        match origins[index] {
            None => found.push(Difference::Added(column, (index < appended_from).then_some(position))),
            Some(_) if is_reordered => found.push(Difference::Moved(column, position)),
            Some(_) => {}
        }
    }
    let recommented = pairs().filter(|(old, new)| old.options.comment != new.options.comment);
    found.extend(recommented.map(|(_, new)| Difference::ColumnComment(new)));
    if old.comment != new.comment {
        found.push(Difference::TableComment);
    }
    let (then, now) = (old.partition_columns(), new.partition_columns());
    let is_same =
        |(old, new): (&&ColumnDefinition, &&ColumnDefinition)| old.name == new.name && has_same_type(old, new);
    let hides_them_now = old.storage.has_hidden_partitions != new.storage.has_hidden_partitions;
    if then.len() != now.len() || !then.iter().zip(&now).all(is_same) || hides_them_now {
        found.push(Difference::Repartitioned);
    } else if old.storage_fingerprint != new.storage_fingerprint {
        found.push(Difference::StoredOtherwise);
    }
    found
}

/// For each column of `after`, its index in `before`.
fn origins(before: &[&ColumnDefinition], after: &[&ColumnDefinition], history: &Definition) -> Vec<Option<usize>> {
    let by_name: HashMap<Name, usize> = before.iter().enumerate().map(|(index, column)| (column.name, index)).collect();
    let mut origins: Vec<Option<usize>> = after.iter().map(|column| by_name.get(&column.name).copied()).collect();
    let mut gone: HashSet<usize> = (0..before.len()).collect();
    for origin in origins.iter().flatten() {
        gone.remove(origin);
    }
    for (index, column) in after.iter().enumerate() {
        if origins[index].is_some() || gone.is_empty() {
            continue;
        }
        let by_alter = gone.iter().copied().filter(|old| history.was_called(column.name, before[*old].name)).min();
        // An edited CREATE TABLE does not say whether it renames. Another name in the same place with the same type
        // most likely does, and nobody runs that statement unseen.
        let by_place =
            Some(index).filter(|old| !history.is_altered && gone.contains(old) && has_same_type(before[*old], column));
        origins[index] = by_alter.or(by_place).filter(|old| gone.remove(old));
    }
    origins
}

fn has_same_type(old: &ColumnDefinition, new: &ColumnDefinition) -> bool {
    !old.ty.differs_from(&new.ty)
}

/// Whether the old files can be read as the new type, in every format that can change a type at all.
pub fn is_widening(from: &Type, to: &Type) -> bool {
    match (from, to) {
        (Type::Float, Type::Double) => true,
        (Type::Decimal(Some((old_digits, old_scale))), Type::Decimal(Some((digits, scale)))) => {
            old_scale == scale && old_digits < digits
        }
        (Type::String(Some(old_length)), Type::String(length)) => length.is_none_or(|length| *old_length < length),
        _ => from.integer_bits().zip(to.integer_bits()).is_some_and(|(from, to)| from < to),
    }
}

impl Difference<'_> {
    /// `None` for one that is not about the columns.
    pub fn alteration(&self) -> Option<Alteration> {
        let change = ColumnChange::default();
        Some(match *self {
            Self::Dropped { column, .. } => Alteration::Drop { column: column.name, if_exists: true },
            Self::Renamed { old, new } => {
                Alteration::Change(ColumnChange { column: old.name, new_name: Some(new.name), ..change })
            }
            Self::Retyped { new, .. } => {
                let ty = Some((new.ty.clone(), new.type_spelling));
                Alteration::Change(ColumnChange { column: new.name, ty, ..change })
            }
            Self::Moved(column, position) => {
                Alteration::Change(ColumnChange { column: column.name, position: Some(position), ..change })
            }
            Self::Added(column, position) => Alteration::Add(column.clone(), position),
            Self::ColumnComment(_) | Self::TableComment | Self::Repartitioned | Self::StoredOtherwise => return None,
        })
    }
}
