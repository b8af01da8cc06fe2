//! A table that no ALTER can change is copied, made anew and filled from the copy. The copy is left for the user to drop.

use super::spelling::Alter;
use super::{Planner, Runner};
use crate::bind::{Definition, Difference, TableDefinition};
use crate::model::{Dialect, Name, TableName, join};
use crate::sql::plan::ColumnDefinition;
use crate::sql::{name_in_sql, table_in_sql};

impl Planner<'_> {
    pub(super) fn rebuild(
        &mut self,
        alter: &Alter<'_>,
        old: &TableDefinition,
        definition: &Definition,
        differences: &[Difference<'_>],
    ) {
        let Some(creation) = self.statements.creation(alter.name, definition) else { return };
        let name = table_in_sql(alter.name);
        let copy = table_in_sql(TableName::new(&format!("{}_before_rebuild", alter.name)));
        let format = if alter.dialect == Dialect::Hive { "STORED AS ORC" } else { "USING parquet" };
        // With no IF NOT EXISTS, a copy from an earlier try stops the steps before anything is dropped.
        let mut steps = vec![
            format!("CREATE TABLE {copy} {format} AS SELECT * FROM {name}"),
            format!("DROP TABLE {name}"),
            creation.sql,
        ];
        let mut columns = alter.table.alterable_columns();
        let mut clause = String::new();
        if !alter.is_lakehouse() && !alter.table.partitions.is_empty() {
            columns.extend(alter.table.partition_columns());
            clause =
                format!(" PARTITION ({})", join(alter.table.partitions.iter().map(|it| name_in_sql(&it.name)), ", "));
            steps.push("SET hive.exec.dynamic.partition=true".to_owned());
            steps.push("SET hive.exec.dynamic.partition.mode=nonstrict".to_owned());
        }
        let values = join(columns.iter().map(|column| value_of(column, old, differences)), ", ");
        steps.push(format!("INSERT OVERWRITE TABLE {name}{clause} SELECT {values} FROM {copy}"));
        for sql in steps {
            self.add(alter.name, sql, false, Runner::UserBeforeRelease);
        }
    }

    /// Drops a table and creates it again. The files of an external table stay where they are.
    pub(super) fn remake(&mut self, table: TableName, definition: &Definition, finds_partitions: bool) {
        let Some(creation) = self.statements.creation(table, definition) else { return };
        let mut steps = vec![format!("DROP TABLE {}", table_in_sql(table)), creation.sql];
        if finds_partitions {
            steps.push(format!("MSCK REPAIR TABLE {}", table_in_sql(table)));
        }
        for sql in steps {
            self.add(table, sql, false, Runner::UserBeforeRelease);
        }
    }
}

/// What a column of the new table is filled with.
fn value_of(column: &ColumnDefinition, old: &TableDefinition, differences: &[Difference<'_>]) -> String {
    let renamed = differences.iter().find_map(|difference| match difference {
        Difference::Renamed { old, new, .. } if new.name == column.name => Some(old.name),
        _ => None,
    });
    let name: Name = renamed.unwrap_or(column.name);
    match old.columns.iter().chain(&old.partitions).find(|old| old.name == name) {
        Some(old) if !old.ty.differs_from(&column.ty) => name_in_sql(&name),
        Some(_) => format!("CAST({} AS {})", name_in_sql(&name), column.type_spelling),
        // Hive casts NULL to no complex type, and needs no cast.
        None => "NULL".to_owned(),
    }
}
