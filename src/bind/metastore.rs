//! The metastore's columns, exported as CSV. They are what the engine will find, so they win over DDL.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{Schema, TableDefinition};
use crate::model::{Error, HashMap, HashSet, Name, Namespace, Place, Result, SourceFile, TableName, Type, join};
use crate::repo::table::{Row, Table};
use crate::sql::plan::ColumnDefinition;

const COLUMNS: [&[&str]; 5] = [&["table"], &["column"], &["type"], &["position"], &["partition"]];
const CATALOG: &[&str] = &["catalog", "ctlg_name"];
const MAX_LISTED: usize = 5;

#[derive(Default)]
pub struct Metastore {
    pub(super) tables: BTreeMap<TableName, StoredTable>,
}

pub(super) struct StoredTable {
    /// The place of the table's first row in the export.
    pub place: Place,
    columns: Vec<StoredColumn>,
}

struct StoredColumn {
    name: Name,
    ty: Type,
    position: u32,
    is_partition: bool,
}

/// A table whose DDL and whose export disagree.
pub struct Drift {
    pub table: TableName,
    pub ddl: Place,
    pub export: Place,
    pub differences: String,
}

impl Metastore {
    pub fn has(&self, table: TableName) -> bool {
        self.tables.contains_key(&table)
    }

    pub fn table_names(&self) -> impl Iterator<Item = TableName> {
        self.tables.keys().copied()
    }

    pub fn partitions(&self, table: TableName) -> Vec<Name> {
        self.tables.get(&table).into_iter().flat_map(StoredTable::partitions).map(|(name, _)| name).collect()
    }

    /// A table's columns just as they were exported.
    pub fn schema(&self, table: TableName) -> Option<Schema> {
        self.tables.get(&table).map(StoredTable::schema)
    }

    /// Returns the table as DDL would define it, except for its format. Returns `None` if some type is unknown.
    pub fn definition(&self, table: TableName) -> Option<TableDefinition> {
        let stored = self.tables.get(&table)?;
        let partitions = stored.partitions().into_iter().map(|(name, ty)| ColumnDefinition::plain(name, ty)).collect();
        TableDefinition { partitions, ..TableDefinition::default() }.with_columns_of(&stored.schema())
    }

    /// Returns whether the file is an export at all, since other CSV files may lie among the DDL.
    pub fn add(&mut self, file: &Arc<SourceFile>, namespace: Namespace) -> Result<bool> {
        let with_catalog = Table::find(file, &[COLUMNS[0], COLUMNS[1], COLUMNS[2], COLUMNS[3], COLUMNS[4], CATALOG]);
        let has_catalog = with_catalog.is_some();
        let Some(rows) = with_catalog.or_else(|| Table::find(file, &COLUMNS)) else { return Ok(false) };
        let mut types = HashMap::default();
        let mut seen = HashMap::default();
        for (table, stored) in &self.tables {
            seen.extend(stored.columns.iter().map(|column| ((*table, column.name), column.ty.clone())));
        }
        rows.for_each_row(|row| {
            // Hive 3 keeps the tables of other catalogs in the same metastore, and under the same names.
            if has_catalog && !matches!(row.cell(5).to_lowercase().as_str(), "" | "hive") {
                return Ok(());
            }
            let table = namespace.table(&row.cell(0).replace('`', ""));
            let column = column(&row, &mut types)?;
            match seen.insert((table, column.name), column.ty.clone()) {
                Some(known) if known != column.ty => {
                    let message = format!("{table}.{} is listed twice, as {known} and as {}", column.name, column.ty);
                    return Err(Error::new(message).help("export the metastore again, into one file").at(row.place()));
                }
                Some(_) => {}
                None => self
                    .tables
                    .entry(table)
                    .or_insert_with(|| StoredTable { place: row.place(), columns: Vec::new() })
                    .columns
                    .push(column),
            }
            Ok(())
        })?;
        // For a table that Hive cannot read, Spark stores this one column in place of the real ones.
        let is_stand_in = |column: &StoredColumn| column.name == "col" && column.ty == Type::array(Type::STRING);
        self.tables.retain(|_, table| !table.columns.iter().filter(|column| !column.is_partition).all(is_stand_in));
        Ok(true)
    }
}

fn column(row: &Row<'_>, types: &mut HashMap<String, Type>) -> Result<StoredColumn> {
    let refuse = |message: String, help: &str| Error::new(message).help(help).at(row.place());
    if let Some(empty) = (0..3).find(|cell| row.cell(*cell).is_empty()) {
        return Err(refuse(format!("this row has no {}", COLUMNS[empty][0]), "complete or remove the row"));
    }
    let position = row.cell(3).trim_end_matches(".0").parse();
    let position = position.map_err(|_| {
        refuse(
            format!("`{}` is not a position", row.cell(3)),
            "give a whole number, and put a type that holds a comma in quotes",
        )
    })?;
    let is_partition = match row.cell(4).to_lowercase().as_str() {
        "1" | "true" | "t" | "yes" | "y" => true,
        "0" | "false" | "f" | "no" | "n" | "" | "null" => false,
        other => {
            return Err(refuse(
                format!("`{other}` does not say whether this is a partition column"),
                "write true or false",
            ));
        }
    };
    if !types.contains_key(row.cell(2)) {
        types.insert(row.cell(2).to_owned(), crate::sql::data_type(row.cell(2)).unwrap_or_default());
    }
    let name = Name::from(&row.cell(1).replace('`', "").to_lowercase());
    Ok(StoredColumn { name, ty: types[row.cell(2)].clone(), position, is_partition })
}

impl StoredTable {
    /// The metastore counts partition columns apart, and they come last. Positions that run through are kept.
    fn in_order(&self) -> Vec<&StoredColumn> {
        let mut columns: Vec<&StoredColumn> = self.columns.iter().collect();
        let are_apart = columns.iter().map(|column| column.position).collect::<HashSet<_>>().len() < columns.len();
        columns.sort_by_key(|column| (are_apart && column.is_partition, column.position));
        columns
    }

    pub fn schema(&self) -> Schema {
        let columns = Arc::new(self.in_order().iter().map(|column| (column.name, column.ty.clone())).collect());
        Schema { columns, certain: true, ordered: true, has_defaults: false, span: self.place.span }
    }

    pub fn partitions(&self) -> Vec<(Name, Type)> {
        self.in_order()
            .iter()
            .filter(|column| column.is_partition)
            .map(|column| (column.name, column.ty.clone()))
            .collect()
    }
}

/// Describes how the DDL differs from the export, or returns `None` if it does not.
pub(super) fn differences(ddl: &Schema, export: &Schema) -> Option<String> {
    let [declared, stored] =
        [ddl, export].map(|schema| schema.columns.iter().map(|(name, ty)| (*name, ty)).collect::<HashMap<_, _>>());
    let only_stored = export
        .names()
        .filter(|name| !declared.contains_key(name))
        .map(|name| format!("only the metastore has `{name}`"));
    let others = ddl.columns.iter().filter_map(|(name, ty)| match stored.get(name) {
        None => Some(format!("only the DDL has `{name}`")),
        // Spark stores a VARCHAR as a STRING.
        Some(Type::String(None)) if matches!(ty, Type::String(_)) => None,
        Some(other) => {
            other.differs_from(ty).then(|| format!("`{name}` is {ty} in the DDL and {other} in the metastore"))
        }
    });
    let mut all: Vec<String> = only_stored.chain(others).collect();
    if all.is_empty() && ddl.ordered && !ddl.names().eq(export.names()) {
        all.push("the columns are in another order".into());
    }
    let more = all.len().saturating_sub(MAX_LISTED);
    all.truncate(MAX_LISTED);
    if more > 0 {
        all.push(format!("and {more} more"));
    }
    (!all.is_empty()).then(|| join(all, "; "))
}
