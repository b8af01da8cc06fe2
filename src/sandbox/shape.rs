//! A table's columns and partitions, and the plain table of the sandbox that stands in for it.
//!
//! No DDL is ever copied, and no table is made LIKE another. A folder, an option or a storage handler would come along, and
//! lead a write back to production.

use super::Stop;
use super::session::Site;
use crate::bind::{Catalog, TableDefinition};
use crate::model::{Dialect, Name, TableName, Type, join};
use crate::sql::plan::{Create, Format, Provider, Storage};
use crate::sql::{name_in_sql, type_in_sql};

#[derive(Clone)]
pub struct Shape {
    /// The columns, in the order in which an INSERT fills them.
    pub columns: Vec<Column>,
    pub partitions: Vec<Name>,
    pub storage: Storage,
}

#[derive(Clone, PartialEq)]
pub struct Column {
    pub name: Name,
    /// The type as SQL spells it.
    pub ty: String,
}

/// What the engine says of a table.
#[derive(Clone)]
pub struct Described {
    pub shape: Shape,
    pub is_view: bool,
}

impl Column {
    pub fn data_type(&self) -> Type {
        crate::sql::data_type(&self.ty).unwrap_or_default()
    }
}

impl Shape {
    /// Returns a table's shape as its DDL or the export of the metastore has it.
    pub fn declared(table: TableName, catalog: &Catalog) -> Option<Self> {
        catalog.schema(table).filter(|schema| schema.certain)?;
        Self::selected(table, catalog, &[])
    }

    /// Returns a table's shape as far as the catalog knows it, if only from what its writer selects. That writer names
    /// `partitions`.
    pub fn selected(table: TableName, catalog: &Catalog, partitions: &[Name]) -> Option<Self> {
        let column = |(name, ty): &(Name, Type)| Some(Column { name: *name, ty: type_in_sql(ty)? });
        let mut columns: Vec<Column> = catalog.schema(table)?.columns.iter().map(column).collect::<Option<_>>()?;
        let partitions = catalog.partitions(table).unwrap_or(partitions.to_vec());
        for &name in &partitions {
            if columns.iter().all(|column| column.name != name) {
                columns.push(Column { name, ty: "STRING".to_owned() });
            }
        }
        let storage = catalog.entry(table)?.layout.as_ref().map(|layout| layout.storage).unwrap_or_default();
        Some(Self { columns, partitions, storage })
    }

    /// Returns the shape that a CREATE lists. It has no columns if the table is made from a query.
    pub fn created(create: &Create) -> Self {
        let table = TableDefinition::of(create);
        let partitions = table.partition_columns();
        let trailing = partitions.iter().copied().filter(|_| table.storage.format != Format::Lakehouse);
        let listed = table.alterable_columns().into_iter().chain(trailing).filter(|_| create.query.is_none());
        Self {
            columns: listed.map(|column| Column { name: column.name, ty: column.type_spelling.to_string() }).collect(),
            partitions: partitions.iter().map(|column| column.name).collect(),
            storage: table.storage,
        }
    }

    pub fn column(&self, name: Name) -> Option<&Column> {
        self.columns.iter().find(|column| column.name == name)
    }

    /// What follows the name in a CREATE TABLE. The format is the plainest one in which an overwrite does the same.
    pub fn clauses(&self, dialect: Dialect, site: Site) -> Result<String, Stop> {
        let definition = |column: &Column| format!("{} {}", name_in_sql(&column.name), column.ty);
        let names = join(self.partitions.iter().map(|name| name_in_sql(name)), ", ");
        let mut listed: Vec<&Column> = self.columns.iter().collect();
        let mut partitions: String = names;
        let format = match (dialect, self.storage.format, site) {
            (Dialect::Hive, _, Site::Scratch) => "STORED AS ORC",
            // Spark would take ORC for a format of its own, and refuse statements that Hive runs.
            (Dialect::Hive, _, Site::Local) => "STORED AS SEQUENCEFILE",
            (_, Format::Lakehouse, Site::Scratch) if self.storage.provider == Provider::Delta => "USING delta",
            (_, Format::Lakehouse, Site::Scratch) => "USING iceberg",
            (_, Format::Lakehouse, Site::Local) if !self.has_partitions_last() => {
                return Err(Stop::skipped(
                    "a plain Spark would move its table's partition columns last; use --scratch",
                ));
            }
            (_, Format::Lakehouse | Format::Files, _) => "USING parquet",
            _ if self.storage.is_columnar() => "STORED AS PARQUET",
            // Spark leaves this to Hive's writer as it does a text file, and a line break in a value does no harm.
            _ => "STORED AS SEQUENCEFILE",
        };
        if format.starts_with("STORED") && !self.columns.is_empty() {
            listed.retain(|column| !self.partitions.contains(&column.name));
            partitions = join(self.partitions.iter().filter_map(|name| self.column(*name)).map(definition), ", ");
        }
        let listed = if listed.is_empty() {
            String::new()
        } else {
            format!("({}) ", join(listed.into_iter().map(definition), ", "))
        };
        let partitioned = if partitions.is_empty() { String::new() } else { format!("PARTITIONED BY ({partitions}) ") };
        Ok(if format.starts_with("USING") {
            format!("{listed}{format} {partitioned}")
        } else {
            format!("{listed}{partitioned}{format}")
        })
    }

    fn has_partitions_last(&self) -> bool {
        let names: Vec<Name> = self.columns.iter().map(|column| column.name).collect();
        names.is_empty() || names.ends_with(&self.partitions)
    }
}

#[derive(PartialEq)]
enum Section {
    Columns,
    Partitions,
    Details,
}

impl Described {
    /// Reads what DESCRIBE FORMATTED prints. Its cells have tabs between them, or from beeline, bars.
    pub fn read(lines: &[String]) -> Option<Self> {
        let storage = Storage { format: Format::Hive, ..Storage::default() };
        let mut found = Self { shape: Shape { columns: Vec::new(), partitions: Vec::new(), storage }, is_view: false };
        let mut section = Section::Columns;
        for line in lines {
            let cells: Vec<&str> = match line.strip_prefix('|') {
                Some(row) => row.split('|').map(str::trim).collect(),
                None => line.split('\t').map(str::trim).collect(),
            };
            let [first, second, ..] = cells[..] else {
                if line.starts_with("# Partition") {
                    section = Section::Partitions;
                }
                continue;
            };
            match first {
                _ if second == "data_type" || first.is_empty() => {}
                _ if first.starts_with("# Partition") => section = Section::Partitions,
                _ if first.starts_with('#') => section = Section::Details,
                _ if section == Section::Details => found.add_detail(first, &second.to_lowercase()),
                _ if section == Section::Partitions => found.add_partition(first, second),
                _ if crate::sql::data_type(second).is_some() => {
                    found.shape.columns.push(Column { name: Name::from(first.to_lowercase()), ty: second.to_owned() });
                }
                _ => {}
            }
        }
        (!found.shape.columns.is_empty()).then_some(found)
    }

    fn add_partition(&mut self, first: &str, second: &str) {
        // A lakehouse table lists `Part 0`, and then a column or a transform.
        let name = Name::from(if first.starts_with("Part ") { second } else { first }.to_lowercase());
        if self.shape.column(name).is_none() && !first.starts_with("Part ") && !second.is_empty() {
            self.shape.columns.push(Column { name, ty: second.to_owned() });
        }
        if self.shape.column(name).is_some() {
            self.shape.partitions.push(name);
        }
    }

    fn add_detail(&mut self, name: &str, value: &str) {
        let storage = &mut self.shape.storage;
        match (name.trim_end_matches(':'), value) {
            ("Type" | "Table Type", _) => self.is_view = value.contains("view"),
            ("Provider", "hive") => {}
            ("Provider", "delta") => {
                storage.format = Format::Lakehouse;
                storage.provider = Provider::Delta;
            }
            ("Provider", "iceberg" | "hudi" | "paimon") => storage.format = Format::Lakehouse,
            ("Provider", _) => storage.format = Format::Files,
            ("InputFormat", _) if value.contains("parquet") || value.contains("orc") => {
                storage.provider = Provider::Parquet;
            }
            _ => {}
        }
    }
}
