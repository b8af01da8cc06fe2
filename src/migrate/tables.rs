//! New tables, and what the engine's ALTER can do to those that are there.

use std::collections::BTreeSet;

use super::production::Stored;
use super::spelling::{self, Alter};
use super::{Hazard, Planner, Runner};
use crate::bind::{Definition, Difference, Shape, TableDefinition, differences, is_widening};
use crate::model::{Dialect, Name, Place, Span, TableName, Type, join};
use crate::sql::plan::{ColumnDefinition, Provider};
use crate::sql::{name_in_sql, table_in_sql, text_in_sql};

/// How one difference is made.
#[derive(PartialEq)]
pub(super) enum Way {
    /// The column is added at the end, with this definition. Several such columns go into one statement.
    Append(String),
    Safe(String),
    /// The statement loses data, or breaks the readers of the old name.
    Unsafe(String),
    /// No script depends on the statement.
    Cosmetic(String),
    /// The engine does not act on the difference.
    Nothing,
    /// The table has to be made anew, though the old scripts would go on working.
    Rebuild,
    Impossible(Obstacle),
}

#[derive(PartialEq)]
pub(super) struct Obstacle {
    span: Option<Span>,
    what: String,
    safe_way: String,
    pub is_doubtful: bool,
}

impl Alter<'_> {
    /// Spark cannot change a type in its own tables or in Hive's, and Delta only once a feature is switched on.
    pub(super) fn can_widen(&self) -> bool {
        self.dialect == Dialect::Hive || self.is_lakehouse() && self.table.storage.provider != Provider::Delta
    }

    /// Returns how to make one `difference` among `all` of a table's.
    pub(super) fn way(&self, difference: &Difference<'_>, all: &[Difference<'_>], old: &TableDefinition) -> Way {
        let name = self.name;
        let provider = self.table.storage.provider;
        let is_hive = self.dialect == Dialect::Hive;
        let impossible = |column: Option<&ColumnDefinition>, what: String, safe_way: String| {
            Way::Impossible(Obstacle { span: column.map(|it| it.span), what, safe_way, is_doubtful: false })
        };
        match *difference {
            Difference::Added(column, None) => Way::Append(spelling::column(column)),
            Difference::Added(column, Some(position)) if self.can_insert_between() => {
                Way::Safe(self.add(&format!("{} {}", spelling::column(column), spelling::position(position))))
            }
            Difference::Added(column, Some(_)) => impossible(
                Some(column),
                format!(
                    "`{}` is added in the middle of {name}, but ALTER appends it, and INSERT goes by position",
                    column.name
                ),
                format!("put `{}` after the last column, in the DDL and in each select list", column.name),
            ),
            Difference::Moved(column, position) if self.is_lakehouse() && is_hive => {
                Way::Unsafe(self.change(&column.name, column, &spelling::position(position)))
            }
            Difference::Moved(column, position) if self.is_lakehouse() => {
                let action = format!("ALTER COLUMN {} {}", name_in_sql(&column.name), spelling::position(position));
                Way::Unsafe(self.statement(&action))
            }
            Difference::Moved(..) => impossible(
                None,
                format!(
                    "the columns of {name} change their order, but its files keep theirs, and INSERT goes by position"
                ),
                "keep the order, and show another through a view".to_owned(),
            ),
            Difference::Retyped { old, new } => self.way_to_retype(old, new),
            Difference::Renamed { old, new, .. } if is_hive && (self.is_lakehouse() || provider == Provider::Text) => {
                Way::Unsafe(self.change(&old.name, new, ""))
            }
            Difference::Renamed { old, new, .. } if self.is_lakehouse() => Way::Unsafe(self.statement(&format!(
                "RENAME COLUMN {} TO {}",
                name_in_sql(&old.name),
                name_in_sql(&new.name)
            ))),
            Difference::Renamed { old, new, .. } => impossible(
                Some(new),
                format!(
                    "`{}` of {name} becomes `{}`, and no ALTER can rename a column of this format",
                    old.name, new.name
                ),
                format!("keep `{}`, and add `{}` after the last column", old.name, new.name),
            ),
            Difference::Dropped { column, .. } if self.is_lakehouse() && !is_hive => {
                Way::Unsafe(self.statement(&format!("DROP COLUMN {}", name_in_sql(&column.name))))
            }
            // A text file keeps the field, and a column that is added later would show it.
            Difference::Dropped { was_last, .. }
                if is_hive && (self.is_lakehouse() || was_last && provider == Provider::Parquet) =>
            {
                let is_dropped = |kept: &&ColumnDefinition| {
                    all.iter().any(|it| matches!(it, Difference::Dropped { column, .. } if column.name == kept.name))
                };
                let kept = old.alterable_columns().into_iter().filter(|column| !is_dropped(column));
                Way::Unsafe(self.on_columns(&format!("REPLACE COLUMNS ({})", join(kept.map(spelling::column), ", "))))
            }
            Difference::Dropped { column, .. } => impossible(
                None,
                format!("`{}` is dropped from {name}, and no ALTER can drop it in this format", column.name),
                format!("keep `{}`, and fill it with NULL", column.name),
            ),
            Difference::ColumnComment(column) if is_hive => Way::Cosmetic(self.change(&column.name, column, "")),
            Difference::ColumnComment(column) => {
                let comment = column.options.comment.as_deref().unwrap_or_default();
                Way::Cosmetic(
                    self.statement(&format!("ALTER COLUMN {} COMMENT '{comment}'", name_in_sql(&column.name))),
                )
            }
            Difference::TableComment => {
                let comment = self.table.comment.as_deref().unwrap_or_default();
                Way::Cosmetic(self.statement(&format!("SET TBLPROPERTIES ('comment' = '{comment}')")))
            }
            Difference::Repartitioned => impossible(
                None,
                format!("{name} is partitioned otherwise, and no ALTER moves its rows into the new partitions"),
                "create a table with another name, fill it, and then move the readers over".to_owned(),
            ),
            Difference::Nullability(column) if self.can_insert_between() => {
                let verb = if column.options.is_not_null { "SET" } else { "DROP" };
                Way::Unsafe(self.statement(&format!("ALTER COLUMN {} {verb} NOT NULL", name_in_sql(&column.name))))
            }
            Difference::Nullability(_) => Way::Nothing,
            Difference::StoredOtherwise => Way::Rebuild,
        }
    }

    fn way_to_retype(&self, old: &ColumnDefinition, new: &ColumnDefinition) -> Way {
        let from = &old.ty;
        let to = &new.ty;
        if is_widening(from, to) && self.can_widen() {
            return Way::Safe(self.retype(new));
        }
        if let Type::Struct(before) = from
            && let Type::Struct(after) = to
            && self.can_insert_between()
            && after.starts_with(before)
        {
            let field = |(name, ty): &(Name, Type)| format!("{}.{} {ty}", name_in_sql(&new.name), name_in_sql(name));
            return Way::Unsafe(self.add(&join(after[before.len()..].iter().map(field), ", ")));
        }
        // Hive reads text as whatever type the table names, and converts ORC as it reads.
        let converts =
            self.dialect == Dialect::Hive && matches!(self.table.storage.provider, Provider::Text | Provider::Orc);
        if converts && *to == Type::STRING && (from.is_numeric() || from.is_datetime()) {
            return Way::Unsafe(self.retype(new));
        }
        let why = if is_widening(from, to) {
            "Spark cannot change a type in this format"
        } else {
            "the old files cannot be read as that without loss"
        };
        Way::Impossible(Obstacle {
            span: Some(new.span),
            what: format!("`{}` of {} goes from {from} to {to}, and {why}", new.name, self.name),
            safe_way: format!("keep `{}` as it is, and add a column of the new type after the last", new.name),
            is_doubtful: from.is_complex() && to.is_complex() && self.can_widen(),
        })
    }
}

impl Planner<'_> {
    pub(super) fn plan_tables(&mut self, names: &BTreeSet<TableName>) {
        for &table in names {
            let new = self.new_definition(table);
            let stored = self.stored(table);
            let wanted = Stored::defined(table, new, self.after);
            match (stored, wanted) {
                (Stored::View, Stored::View) | (Stored::Finished, _) => {}
                (Stored::Absent, _) => self.create(table, new),
                (stored @ Stored::View, _) | (stored, Stored::View) => {
                    let kind = if matches!(stored, Stored::View) { "VIEW" } else { "TABLE" };
                    let sql = format!("DROP {kind} IF EXISTS {}", table_in_sql(table));
                    self.add(table, sql, false, Runner::UserBeforeRelease);
                    self.production.insert(table, Stored::Absent);
                    self.create(table, new);
                }
                (Stored::Listed(old), Stored::Listed(wanted)) => self.alter(table, &old, &wanted, new),
                _ => self.remake_if_edited(table, new),
            }
        }
    }

    /// Where the columns of either side are not known, an edited CREATE can only be run anew.
    fn remake_if_edited(&mut self, table: TableName, definition: &Definition) {
        let is_edited =
            self.old_definition(table).is_some_and(|old| old.source.fingerprint != definition.source.fingerprint);
        if is_edited && !self.production.contains_key(&table) {
            let first = self.migration.steps.len();
            self.remake(table, definition, false);
            self.remark(first, "Its CREATE has changed, and its columns are not known, so no ALTER can be planned.");
        }
    }

    fn remark(&mut self, step: usize, remark: impl Into<String>) {
        if let Some(step) = self.migration.steps.get_mut(step) {
            step.remarks.push(remark.into());
        }
    }

    /// The new tables that are made like another or from a query. They come last, since they need what they name.
    pub(super) fn plan_copies(&mut self, names: &BTreeSet<TableName>) {
        let is_copy = |table: &TableName| match &self.new_definition(*table).shape {
            Shape::Table(listed) => listed.has_query,
            Shape::Like(_) => true,
            Shape::Query { .. } => false,
        };
        let copies: BTreeSet<TableName> =
            names.iter().copied().filter(is_copy).filter(|it| self.is_missing(*it)).collect();
        for (table, creation) in self.statements.in_order_of_use(&copies, &self.after.scripts.catalog.history) {
            let is_empty = matches!(self.new_definition(table).shape, Shape::Like(_));
            self.add(table, creation.sql, is_empty, Runner::UserBeforeRelease);
            self.production.insert(table, Stored::Finished);
        }
    }

    fn is_missing(&self, table: TableName) -> bool {
        !self.stored(table).exists() && (self.production.contains_key(&table) || !self.comes_by_itself(table))
    }

    /// Plans a new table. Views and copies are left for later, since they need what they name.
    fn create(&mut self, table: TableName, definition: &Definition) {
        if matches!(&definition.shape, Shape::Table(listed) if !listed.has_query)
            && self.is_missing(table)
            && let Some(creation) = self.statements.creation(table, definition)
        {
            self.add(table, creation.sql, !self.by_hand.contains(&table), Runner::UserBeforeRelease);
            self.production.insert(table, Stored::Finished);
        }
    }

    fn alter(&mut self, name: TableName, old: &TableDefinition, table: &TableDefinition, definition: &Definition) {
        let mut found = differences(old, table, &definition.renames());
        found.retain(|difference| !self.is_in_export(name, table, difference));
        let alter = Alter { name, table, dialect: self.after.project.settings.dialect };
        let mut ways: Vec<Way> = found.iter().map(|difference| alter.way(difference, &found, old)).collect();
        // One REPLACE COLUMNS drops every column that goes.
        ways.dedup();
        let first = self.migration.steps.len();
        if ways.iter().any(|way| matches!(way, Way::Impossible(_) | Way::Rebuild)) {
            let is_over_others_files = table.is_external
                && self
                    .after
                    .graph
                    .tables
                    .writers(name)
                    .iter()
                    .all(|(task, write)| !self.after.graph.tasks[*task].access.writes[*write].fills);
            if is_over_others_files {
                self.remake(name, definition, !table.partitions.is_empty() && !alter.is_lakehouse());
            } else {
                self.rebuild(&alter, old, definition, &found);
            }
            for way in ways {
                match way {
                    Way::Impossible(mut obstacle) => {
                        self.remark(first, format!("{}.", obstacle.what));
                        // Most formats find a column by its name, and no INSERT of the project's is at stake.
                        obstacle.is_doubtful |= is_over_others_files && table.storage.provider != Provider::Text;
                        self.add_hazard(name, self.place_of_edit(name, definition, &obstacle), obstacle);
                    }
                    Way::Rebuild => self.remark(first, format!("{name} gets another format, folder or buckets.")),
                    _ => {}
                }
            }
        } else {
            self.add_alters(&alter, ways);
            self.set_properties(&alter, old, definition);
        }
        for difference in &found {
            if let Difference::Renamed { old, new, is_guess: true } = difference {
                let old = old.name;
                let new = new.name;
                self.remark(
                    first,
                    format!("`{new}` is taken for `{old}` under a new name, and gets its values. Check that."),
                );
            }
        }
    }

    fn add_alters(&mut self, alter: &Alter<'_>, ways: Vec<Way>) {
        let appended = ways.iter().filter_map(|way| if let Way::Append(column) = way { Some(column) } else { None });
        let mut appended = Some(join(appended, ", "));
        for way in ways {
            match way {
                Way::Append(_) => {
                    if let Some(columns) = appended.take() {
                        self.add(alter.name, alter.add(&columns), true, Runner::UserBeforeRelease);
                    }
                }
                Way::Safe(sql) => self.add(alter.name, sql, true, Runner::UserBeforeRelease),
                Way::Unsafe(sql) => self.add(alter.name, sql, false, Runner::UserBeforeRelease),
                Way::Cosmetic(sql) => self.add(alter.name, sql, true, Runner::UserAtAnyTime),
                Way::Nothing | Way::Rebuild | Way::Impossible(_) => {}
            }
        }
    }

    /// A property can do anything, from switching on transactions to expiring rows, so the user has to read the step.
    fn set_properties(&mut self, alter: &Alter<'_>, old: &TableDefinition, definition: &Definition) {
        let new = &alter.table.properties;
        if new.iter().any(|property| !old.properties.contains(property))
            && let Some(raw) = self.statements.properties(alter.name, definition)
        {
            let sql = alter.statement(&format!("SET TBLPROPERTIES {raw}"));
            self.add(alter.name, sql, false, Runner::UserBeforeRelease);
        }
        let gone = old.properties.iter().filter(|old| new.iter().all(|property| property.key != old.key));
        let keys = join(gone.map(|property| text_in_sql(&property.key)), ", ");
        if !keys.is_empty() {
            let sql = alter.statement(&format!("UNSET TBLPROPERTIES IF EXISTS ({keys})"));
            self.add(alter.name, sql, false, Runner::UserBeforeRelease);
        }
    }

    /// Returns whether the export of the metastore shows that production has this difference already.
    pub(super) fn is_in_export(&self, name: TableName, table: &TableDefinition, difference: &Difference<'_>) -> bool {
        let Some(export) = self.after.scripts.catalog.metastore.schema(name) else { return false };
        let has = |column: &ColumnDefinition| {
            export.columns.iter().any(|(name, ty)| *name == column.name && !ty.differs_from(&column.ty))
        };
        let mut wanted = table.alterable_columns();
        wanted.extend(
            table
                .partition_columns()
                .into_iter()
                .filter(|it| !wanted.iter().any(|own| own.name == it.name))
                .collect::<Vec<_>>(),
        );
        let has_that_order = export.names().eq(wanted.iter().map(|column| column.name));
        match *difference {
            Difference::Added(column, position) => has(column) && (position.is_none() || has_that_order),
            Difference::Renamed { new, .. } | Difference::Retyped { new, .. } => has(new),
            Difference::Dropped { column, .. } => !export.has(column.name),
            Difference::Moved(..) => has_that_order,
            Difference::Repartitioned => {
                self.after
                    .scripts
                    .catalog
                    .metastore
                    .partitions(name)
                    .into_iter()
                    .eq(table.partitions.iter().map(|it| it.name))
                    && table.partition_columns().into_iter().all(has)
            }
            Difference::ColumnComment(_) | Difference::TableComment => false,
            Difference::Nullability(_) | Difference::StoredOtherwise => false,
        }
    }

    fn place_of_edit(&self, table: TableName, definition: &Definition, obstacle: &Obstacle) -> Place {
        let source = &definition.source;
        let is_new = |fingerprint: u64| {
            self.before
                .scripts
                .catalog
                .history
                .alterations(table)
                .iter()
                .all(|old| old.source.fingerprint != fingerprint)
        };
        let alterations = self.after.scripts.catalog.history.alterations(table);
        match alterations.iter().find(|altered| is_new(altered.source.fingerprint)) {
            Some(altered) => altered.source.place(),
            None if definition.is_altered || matches!(definition.shape, Shape::Like(_)) => source.place(),
            None => Place::new(&source.unit.file, obstacle.span.filter(|span| span.end > 0).unwrap_or(source.span)),
        }
    }

    pub(super) fn add_hazard(&mut self, table: TableName, place: Place, obstacle: Obstacle) {
        let Obstacle { what, safe_way, is_doubtful, .. } = obstacle;
        self.migration.hazards.push(Hazard { table, place, message: what, safe_way, is_doubtful });
    }
}
