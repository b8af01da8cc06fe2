//! What the scripts declare: the columns and partitions of tables, and the queries of views.

use std::collections::BTreeSet;

use super::Script;
use crate::model::{HashMap, HashSet, Name, Place, TableName};
use crate::repo::Role;
use crate::repo::cache::{Key, key_of};
use crate::sql::plan::{Action, ColumnChange, Create, CreateKind};

/// The names that mean "the day's partition" wherever they are used. Others need the table's DDL.
pub const DAY_COLUMNS: [&str; 3] = ["dt", "ds", "pt"];

#[derive(Clone, Debug)]
pub struct Schema {
    /// In the order that an INSERT fills them.
    pub columns: Vec<Name>,
    pub place: Place,
    /// The table has these columns and no others. If not, they are only the names that its writer selects.
    pub certain: bool,
}

#[derive(Clone, Copy)]
pub struct View {
    pub script: usize,
    pub statement: usize,
}

#[derive(Default)]
pub struct Catalog {
    /// `None` where definitions disagree, or an ALTER leaves the columns in doubt.
    pub(super) schemas: HashMap<TableName, Option<Schema>>,
    partitions: HashMap<TableName, Vec<Name>>,
    views: HashMap<TableName, Vec<View>>,
    /// Tables that add a column after their partition columns.
    keep_column_order: HashSet<TableName>,
}

impl Catalog {
    pub fn declared_in(scripts: &[Script]) -> Self {
        let mut catalog = Self::default();
        let (mut copies, mut changes, mut renames) = (Vec::new(), Vec::new(), Vec::new());
        for (index, script) in scripts.iter().enumerate().filter(|(_, script)| script.role != Role::Unscheduled) {
            for (statement, action) in script
                .plan
                .statements
                .iter()
                .enumerate()
                .flat_map(|(at, all)| all.actions.iter().map(move |action| (at, action)))
            {
                match action {
                    Action::Create(create) if create.target.temporary => {}
                    Action::Create(view) if view.kind != CreateKind::Table => {
                        catalog.views.entry(view.target.name).or_default().push(View { script: index, statement });
                    }
                    Action::Create(table) => {
                        copies.extend(table.like.as_ref().map(|original| (&table.target, original.name, script)));
                        if table.like.is_none() {
                            catalog.declare(table, script);
                        }
                    }
                    Action::Move { from, to, partition, .. } if partition.is_empty() => {
                        renames.push((from.name, to.name))
                    }
                    Action::AlterColumns { target, change } => changes.push((target.name, change)),
                    _ => {}
                }
            }
        }
        changes.iter().for_each(|(table, change)| catalog.alter(*table, change));
        for (from, to) in renames {
            if let Some(definitions) = catalog.views.get(&from).cloned() {
                catalog.views.entry(to).or_default().extend(definitions);
            }
        }
        for (copy, original, script) in copies {
            if catalog.keeps_column_order(original) {
                catalog.keep_column_order.insert(copy.name);
            }
            if let Some(partitions) = catalog.partitions.get(&original).cloned() {
                catalog.partitions.entry(copy.name).or_insert(partitions);
            }
            if let Some(schema) =
                catalog.schema(original).filter(|_| changes.iter().all(|(table, _)| *table != copy.name))
            {
                catalog.define(copy.name, Some(Schema { place: script.place(copy.span), ..schema.clone() }));
            }
        }
        catalog
    }

    fn declare(&mut self, table: &Create, script: &Script) {
        let partitions = self.partitions.entry(table.target.name).or_default();
        if partitions.is_empty() {
            partitions.extend(table.partitioned_by.iter().map(|column| column.name));
        }
        self.keep_column_order.extend(table.keeps_column_order.then_some(table.target.name));
        if table.query.is_none() {
            self.define(table.target.name, Schema::declared(table, script));
        }
    }

    fn alter(&mut self, table: TableName, change: &ColumnChange) {
        let partitions = self.partitions.get(&table).filter(|_| !self.keeps_column_order(table)).map_or(0, Vec::len);
        let schema = self.schemas.entry(table).or_default();
        match (schema.as_mut(), change) {
            (Some(schema), ColumnChange::Add(added)) => {
                let new: Vec<Name> =
                    added.iter().map(|column| column.name).filter(|name| !schema.columns.contains(name)).collect();
                let at = schema.columns.len().saturating_sub(partitions);
                schema.columns.splice(at..at, new);
            }
            _ => *schema = None,
        }
    }

    pub(super) fn define(&mut self, table: TableName, schema: Option<Schema>) {
        let known = self.schemas.entry(table).or_insert_with(|| schema.clone());
        if known.as_ref().map(|known| &known.columns) != schema.as_ref().map(|schema| &schema.columns) {
            *known = None;
        }
    }

    pub fn schema(&self, table: TableName) -> Option<&Schema> {
        self.schemas.get(&table)?.as_ref()
    }

    pub fn schemas(&self) -> impl Iterator<Item = (TableName, &Schema)> {
        self.schemas.iter().filter_map(|(table, schema)| Some((*table, schema.as_ref()?)))
    }

    /// `None` for a table with no CREATE TABLE in the project.
    pub fn partitions(&self, table: TableName) -> Option<&[Name]> {
        self.partitions.get(&table).map(Vec::as_slice)
    }

    pub fn views(&self, table: TableName) -> &[View] {
        self.views.get(&table).map_or(&[], Vec::as_slice)
    }

    pub(super) fn view_scripts(&self) -> BTreeSet<usize> {
        self.views.values().flatten().map(|view| view.script).collect()
    }

    /// Changes with all that the catalog knows of the tables that a script names, but for where they are defined.
    pub(super) fn key_for(&self, script: &Script) -> Key {
        let known = |table: &TableName| {
            (
                self.schemas.get(table).map(|schema| schema.as_ref().map(|own| (&own.columns, own.certain))),
                self.partitions.get(table),
                self.is_view(*table),
                self.keeps_column_order(*table),
            )
        };
        key_of(script.plan.tables.iter().map(known).collect::<Vec<_>>())
    }

    pub(super) fn keeps_column_order(&self, table: TableName) -> bool {
        self.keep_column_order.contains(&table)
    }

    pub fn is_view(&self, table: TableName) -> bool {
        self.views.contains_key(&table)
    }

    pub fn view_names(&self) -> impl Iterator<Item = TableName> {
        self.views.keys().copied()
    }
}

impl Schema {
    /// `None` where the statement lists no columns, as when a file format supplies them.
    pub(super) fn declared(table: &Create, script: &Script) -> Option<Self> {
        let own = table.columns.iter().map(|column| column.name);
        (!table.columns.is_empty()).then(|| Self {
            columns: partitions_last(own, table),
            place: script.place(table.target.span),
            certain: true,
        })
    }
}

pub(super) fn partitions_last(columns: impl Iterator<Item = Name>, table: &Create) -> Vec<Name> {
    let partitions = table.partitioned_by.iter().map(|column| column.name);
    let stays = |name: &Name| table.keeps_column_order || partitions.clone().all(|partition| partition != *name);
    let mut all: Vec<Name> = columns.filter(stays).collect();
    let moved: Vec<Name> = partitions.filter(|name| !all.contains(name)).collect();
    all.extend(moved);
    all
}

impl View {
    pub fn definition(self, scripts: &[Script]) -> Option<&Create> {
        scripts[self.script].whole_plan().statements[self.statement].actions.iter().find_map(|action| match action {
            Action::Create(view) => Some(&**view),
            _ => None,
        })
    }
}
