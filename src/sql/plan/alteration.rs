//! What an ALTER TABLE does to a table's definition.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::ColumnDefinition;
use crate::model::{Name, Type};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Alteration {
    /// A column is added. With no position, it comes last.
    Add(ColumnDefinition, Option<ColumnPosition>),
    Change(ColumnChange),
    Drop {
        column: Name,
        if_exists: bool,
    },
    Replace(Vec<ColumnDefinition>),
    /// A field within this column is added, changed or dropped.
    ChangeField(Name),
    /// The columns change in a way that we cannot follow.
    Unknown,
    /// The table gets this comment.
    Comment(Arc<str>),
    /// A lakehouse table gets other partition columns.
    Repartition,
    /// From now on a write may add columns.
    Evolve,
    /// It sets a property, an owner or the like, and leaves the columns alone.
    Other,
}

/// A change of one column. Whatever is `None` stays as it is.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ColumnChange {
    pub column: Name,
    pub new_name: Option<Name>,
    /// The type, and how it is spelled.
    pub ty: Option<(Type, Name)>,
    pub comment: Option<Arc<str>>,
    pub position: Option<ColumnPosition>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum ColumnPosition {
    First,
    After(Name),
}

/// An alteration leaves the columns in doubt.
pub struct Unfit {
    /// The column that it names and the table lacks, if that is the cause.
    pub missing: Option<Name>,
}

impl Alteration {
    pub fn changes_columns(&self) -> bool {
        !matches!(self, Self::Comment(_) | Self::Other)
    }

    /// The column for which the engine refuses it once it has been done, with what it does to that column.
    pub fn works_only_once(&self) -> Option<(&'static str, Name)> {
        match self {
            Self::Add(column, _) => Some(("adds", column.name)),
            Self::Change(change) if change.new_name.is_some() => Some(("renames", change.column)),
            Self::Drop { column, if_exists: false } => Some(("drops", *column)),
            _ => None,
        }
    }

    /// Applies the alteration, and passes over one that has been made already. Many teams update a table's CREATE
    /// TABLE, and also keep the ALTER that they ran.
    pub fn apply(&self, columns: &mut Vec<ColumnDefinition>) -> Result<(), Unfit> {
        let index_of = |name: Name| columns.iter().position(|column| column.name == name);
        match self {
            Self::Add(column, _) if index_of(column.name).is_some() => {}
            Self::Add(column, position) => {
                let index = position.map_or(Ok(columns.len()), |position| position.index_in(columns))?;
                columns.insert(index, column.clone());
            }
            Self::Change(change) if change.new_name.and_then(index_of).is_some() => {}
            Self::Change(change) => {
                let index = index_of(change.column).ok_or(Unfit { missing: Some(change.column) })?;
                let mut column = columns.remove(index);
                column.name = change.new_name.unwrap_or(column.name);
                if let Some((ty, spelling)) = &change.ty {
                    column.ty = ty.clone();
                    column.type_spelling = *spelling;
                }
                if let Some(comment) = &change.comment {
                    column.options.comment = Some(Arc::clone(comment));
                }
                let index = change.position.map_or(Ok(index), |position| position.index_in(columns))?;
                columns.insert(index, column);
            }
            Self::Drop { column, .. } => columns.retain(|kept| kept.name != *column),
            Self::Replace(new) => columns.clone_from(new),
            Self::ChangeField(name) => {
                if let Some(index) = index_of(*name) {
                    columns[index].ty = Type::Unknown;
                }
            }
            Self::Unknown => return Err(Unfit { missing: None }),
            Self::Comment(_) | Self::Repartition | Self::Evolve | Self::Other => {}
        }
        Ok(())
    }
}

impl ColumnPosition {
    fn index_in(self, columns: &[ColumnDefinition]) -> Result<usize, Unfit> {
        let Self::After(name) = self else { return Ok(0) };
        let index = columns.iter().position(|column| column.name == name);
        index.map(|index| index + 1).ok_or(Unfit { missing: Some(name) })
    }
}
