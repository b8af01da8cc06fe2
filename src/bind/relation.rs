//! A relation's columns as names see them.

use std::cell::OnceCell;

use super::bound::{ColumnId, RelId};
use crate::model::{HashMap, Name, Span, TableName};

/// Narrower relations are searched faster than they are indexed.
const MIN_INDEXED_WIDTH: usize = 48;

#[derive(Clone)]
pub struct Relation {
    pub rel: RelId,
    fields: Vec<Field>,
    /// Columns that no two rows agree on, where grouping proves it.
    pub unique_by: Option<Vec<ColumnId>>,
    index: OnceCell<Box<Index>>,
}

#[derive(Clone, Default)]
struct Index {
    by_name: HashMap<FieldName, Vec<usize>>,
    /// The first field of each input.
    inputs: Vec<usize>,
}

#[derive(Clone, Copy)]
pub struct Field {
    pub name: FieldName,
    pub column: ColumnId,
    /// The name of the input that the field belongs to.
    pub qualifier: Option<Name>,
    /// The table whose schema lists the field, for as long as it is that table's plain column.
    pub table: Option<TableName>,
    pub visible: Visible,
    pub placing: Placing,
    /// The select item that gives the field.
    pub item: Option<Span>,
    /// The first column that the field's select item names, if that item has an alias.
    pub made_from: Option<Name>,
    pub namer: Namer,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FieldName {
    Known(Name),
    /// One column, which the engine names.
    Anonymous,
    /// Any number of columns with unknown names.
    Open,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Visible {
    Always,
    /// One side's copy of a USING column.
    WhenQualified,
    /// The field stands for the columns that a table may have besides those that its writer names. No `*` includes it.
    AsLastResort,
}

/// How far a field's place among the others can be trusted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Placing {
    Certain,
    Likely,
    /// The field comes from a function that we do not know, which may yield several columns.
    MayBeSeveral,
}

impl FieldName {
    pub fn known(self) -> Option<Name> {
        if let Self::Known(name) = self { Some(name) } else { None }
    }
}

impl Field {
    pub fn new(name: FieldName, column: ColumnId) -> Self {
        Self {
            name,
            column,
            qualifier: None,
            table: None,
            visible: Visible::Always,
            placing: Placing::Certain,
            item: None,
            made_from: None,
            namer: Namer::Other,
        }
    }

    pub fn named(name: Name, column: ColumnId) -> Self {
        Self::new(FieldName::Known(name), column)
    }

    pub fn is_open(&self) -> bool {
        self.name == FieldName::Open
    }

    pub fn is_under(&self, qualifier: &[Name]) -> bool {
        let Some((last, namespace)) = qualifier.split_last() else { return self.visible != Visible::WhenQualified };
        // A table may be named with more or fewer of its catalog and database than it was in FROM.
        let is_in =
            |table: TableName| table.rsplit('.').skip(1).zip(namespace.iter().rev()).all(|(part, raw)| *raw == part);
        self.qualifier == Some(*last)
            && (namespace.is_empty() || namespace[0] == "global_temp" || self.table.is_some_and(is_in))
    }
}

impl Relation {
    pub fn new(rel: RelId, fields: Vec<Field>) -> Self {
        Self { rel, fields, unique_by: None, index: OnceCell::new() }
    }

    pub fn fields(&self) -> &[Field] {
        &self.fields
    }

    pub fn fields_mut(&mut self) -> &mut Vec<Field> {
        self.index.take();
        &mut self.fields
    }

    /// Returns the fields that a `*` stands for.
    pub fn columns(&self) -> impl DoubleEndedIterator<Item = &Field> + Clone {
        self.fields.iter().filter(|field| field.visible == Visible::Always)
    }

    pub fn column_ids(&self) -> Vec<ColumnId> {
        self.columns().map(|field| field.column).collect()
    }

    pub fn is_open(&self) -> bool {
        self.columns().any(Field::is_open)
    }

    /// Returns the number of columns, if that is certain.
    pub fn width(&self) -> Option<usize> {
        let is_exact = |field: &Field| !field.is_open() && field.placing != Placing::MayBeSeveral;
        self.fields.iter().all(is_exact).then(|| self.columns().count())
    }

    pub fn called<'r>(&'r self, qualifier: &'r [Name], name: FieldName) -> impl Iterator<Item = &'r Field> + Clone {
        let indexed = self.index().map(|index| index.by_name.get(&name).map_or(&[][..], Vec::as_slice));
        self.among(indexed).filter(move |field| field.name == name && field.is_under(qualifier))
    }

    pub fn has_input(&self, qualifier: &[Name]) -> bool {
        self.among(self.index().map(|index| &index.inputs[..])).any(|field| field.is_under(qualifier))
    }

    /// How many of a path's first words name one of this relation's inputs.
    pub fn qualifier_length(&self, path: &[Name]) -> usize {
        (1..path.len()).rev().find(|length| self.has_input(&path[..*length])).unwrap_or(0)
    }

    /// The fields at some positions, or with `None`, all.
    fn among<'r>(&'r self, positions: Option<&'r [usize]>) -> impl Iterator<Item = &'r Field> + Clone {
        let all = if positions.is_some() { &[] } else { &self.fields[..] };
        positions.unwrap_or_default().iter().map(|position| &self.fields[*position]).chain(all)
    }

    fn index(&self) -> Option<&Index> {
        let build = || {
            let mut index = Box::<Index>::default();
            let mut last = None;
            for (position, field) in self.fields.iter().enumerate() {
                index.by_name.entry(field.name).or_default().push(position);
                let input = Some((field.qualifier, field.table));
                if std::mem::replace(&mut last, input) != input {
                    index.inputs.push(position);
                }
            }
            index
        };
        (self.fields.len() >= MIN_INDEXED_WIDTH).then(|| &**self.index.get_or_init(build))
    }
}

/// What gave a column the name by which it is used.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Namer {
    /// Anything else, such as a list of names after a CTE's.
    #[default]
    Other,
    /// The table or the view that this relation scans.
    Scan(RelId),
    /// The alias of the select item that ends at this offset.
    Alias(u32),
}
