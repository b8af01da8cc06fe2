//! How one definition of a table differs from another.

use std::sync::Arc;

use super::Schema;
use super::outline::TableDefinition;
use crate::model::{HashMap, HashSet, Name, Type};
use crate::sql::plan::{Alteration, ColumnChange, ColumnDefinition, ColumnPosition, Format, Unfit};
use crate::sql::type_in_sql;

pub enum Difference<'a> {
    Dropped {
        column: &'a ColumnDefinition,
        /// No column that stays comes after the one that is removed.
        was_last: bool,
    },
    Renamed {
        old: &'a ColumnDefinition,
        new: &'a ColumnDefinition,
        /// No ALTER states the rename. Only the column's position and type suggest it.
        is_guess: bool,
    },
    Retyped {
        old: &'a ColumnDefinition,
        new: &'a ColumnDefinition,
    },
    Moved(&'a ColumnDefinition, ColumnPosition),
    /// A new column. With no position, it comes after all the columns that were there.
    Added(&'a ColumnDefinition, Option<ColumnPosition>),
    ColumnComment(&'a ColumnDefinition),
    Nullability(&'a ColumnDefinition),
    TableComment,
    Repartitioned,
    /// The table's format, folder or buckets have changed.
    StoredOtherwise,
}

/// What is known about columns that have been renamed.
#[derive(Clone, Default)]
pub struct Renames {
    /// Each renamed column's later name, with the earlier one, in the order of the ALTERs.
    stated: Vec<(Name, Name)>,
    /// The CREATE TABLE has been edited in place, so a new name may or may not be a rename.
    pub may_be_unstated: bool,
}

impl Renames {
    pub fn note(&mut self, alteration: &Alteration) {
        if let Alteration::Change(ColumnChange { column, new_name: Some(name), .. }) = alteration {
            self.stated.push((*name, *column));
        }
    }

    /// Returns whether `column` was once called `earlier`, through any number of renames.
    fn was_called(&self, column: Name, earlier: Name) -> bool {
        let mut name = column;
        for (present, former) in self.stated.iter().rev() {
            if *present == name {
                name = *former;
                if name == earlier {
                    return true;
                }
            }
        }
        false
    }
}

impl TableDefinition {
    pub fn has(&self, column: Name) -> bool {
        self.columns.iter().chain(&self.partitions).any(|own| own.name == column)
    }

    /// Takes the columns from `schema`, for a table that is made from a query. Returns `None` if some column's type is
    /// unknown.
    pub fn with_columns_of(&self, schema: &Schema) -> Option<Self> {
        let mut columns = Vec::new();
        for (name, ty) in schema.columns.iter() {
            columns.push(ColumnDefinition {
                type_spelling: Name::from(type_in_sql(ty)?),
                ..ColumnDefinition::plain(*name, ty.clone())
            });
        }
        Some(Self { columns, ..self.clone() })
    }

    pub fn less_what_is_not_in(&self, export: &Schema) -> Self {
        let mut table = self.clone();
        table.columns.retain(|column| export.has(column.name) || self.is_partition(column.name));
        table
    }

    /// Applies an ALTER TABLE to the definition.
    pub fn alter(&mut self, alteration: &Alteration) -> Result<(), Unfit> {
        match alteration {
            Alteration::Comment(comment) => self.comment = Some(Arc::clone(comment)),
            Alteration::Evolve => self.storage.evolves = true,
            Alteration::Repartition => {
                self.storage.format = Format::Lakehouse;
                self.storage.has_hidden_partitions = true;
                // The former partitions stay columns of the table.
                for partition in std::mem::take(&mut self.partitions) {
                    _ = Alteration::Add(partition, None).apply(&mut self.columns);
                }
            }
            _ if self.columns.is_empty() => {}
            _ => {
                // A partition column can be moved only where it need not come last.
                if matches!(alteration, Alteration::Change(it) if it.position.is_some() && self.is_partition(it.column))
                {
                    self.storage.format = Format::Lakehouse;
                }
                // Only a lakehouse table has columns after its partitions.
                if self.storage.format == Format::Lakehouse {
                    for partition in &self.partitions {
                        _ = Alteration::Add(partition.clone(), None).apply(&mut self.columns);
                    }
                }
                return alteration.apply(&mut self.columns);
            }
        }
        Ok(())
    }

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

    /// Returns the partition columns, each with its type if the statement gives one.
    pub fn partition_columns(&self) -> Vec<&ColumnDefinition> {
        let listed = |name: Name| self.columns.iter().find(|column| column.name == name);
        self.partitions.iter().map(|partition| listed(partition.name).unwrap_or(partition)).collect()
    }

    pub fn is_partition(&self, column: Name) -> bool {
        self.partitions.iter().any(|partition| partition.name == column)
    }
}

/// Returns the differences in an order in which they can be made one after another.
pub fn differences<'a>(old: &'a TableDefinition, new: &'a TableDefinition, renames: &Renames) -> Vec<Difference<'a>> {
    let before = old.alterable_columns();
    let after = new.alterable_columns();
    let origins = origins(&before, &after, renames);
    let kept: HashSet<usize> = origins.iter().flatten().copied().collect();
    let last_kept = kept.iter().max();
    let mut found = Vec::new();
    for (index, column) in before.iter().enumerate().filter(|(index, _)| !kept.contains(index)) {
        found.push(Difference::Dropped { column, was_last: last_kept < Some(&index) });
    }
    let pairs = || after.iter().zip(&origins).filter_map(|(new, origin)| Some((before[(*origin)?], *new)));
    for (old, new) in pairs().filter(|(old, new)| old.name != new.name) {
        found.push(Difference::Renamed { old, new, is_guess: !renames.was_called(new.name, old.name) });
    }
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
    for (_, new) in pairs().filter(|(old, new)| old.options.is_not_null != new.options.is_not_null) {
        found.push(Difference::Nullability(new));
    }
    if old.comment != new.comment {
        found.push(Difference::TableComment);
    }
    let then = old.partition_columns();
    let now = new.partition_columns();
    let is_same =
        |(old, new): (&&ColumnDefinition, &&ColumnDefinition)| old.name == new.name && has_same_type(old, new);
    let has_other_transforms = old.storage.has_hidden_partitions != new.storage.has_hidden_partitions
        || old.transforms_fingerprint != new.transforms_fingerprint;
    if then.len() != now.len() || !then.iter().zip(&now).all(is_same) || has_other_transforms {
        found.push(Difference::Repartitioned);
    } else if old.storage_fingerprint != new.storage_fingerprint {
        found.push(Difference::StoredOtherwise);
    }
    found
}

/// For each column of `after`, its index in `before`.
fn origins(before: &[&ColumnDefinition], after: &[&ColumnDefinition], renames: &Renames) -> Vec<Option<usize>> {
    let mut unmatched: HashMap<Name, usize> =
        before.iter().enumerate().map(|(index, column)| (column.name, index)).collect();
    let mut origins: Vec<Option<usize>> = vec![None; after.len()];
    // A stated rename comes first, since a new column may have taken the old name.
    for (index, column) in after.iter().enumerate() {
        if !renames.stated.is_empty() && before.iter().all(|old| old.name != column.name) {
            let former = before.iter().find(|old| renames.was_called(column.name, old.name));
            origins[index] = former.and_then(|old| unmatched.remove(&old.name));
        }
    }
    for (index, column) in after.iter().enumerate() {
        origins[index] = origins[index].or_else(|| unmatched.remove(&column.name));
    }
    // Another name in the same position with the same type is most likely a rename. The guess is safe, since a rename
    // is never run unseen.
    for (index, (old, new)) in before.iter().zip(after).enumerate() {
        if renames.may_be_unstated && origins[index].is_none() && has_same_type(old, new) {
            origins[index] = unmatched.remove(&old.name);
        }
    }
    origins
}

fn has_same_type(old: &ColumnDefinition, new: &ColumnDefinition) -> bool {
    !old.ty.differs_from(&new.ty)
}

/// Returns whether the old files can be read as the new type, in every format that can change a type at all.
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
    /// Returns the alteration that makes this difference, or `None` if the difference is not about columns.
    pub fn alteration(&self) -> Option<Alteration> {
        let change = ColumnChange::default();
        Some(match *self {
            Self::Dropped { column, .. } => Alteration::Drop { column: column.name, if_exists: true },
            Self::Renamed { old, new, .. } => {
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
            Self::ColumnComment(_) | Self::Nullability(_) => return None,
            Self::TableComment | Self::Repartitioned | Self::StoredOtherwise => return None,
        })
    }
}
