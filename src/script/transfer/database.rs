//! Which tables another engine's names stand for: the warehouse's own, or those of an outside database.

use super::statements::{self, TransferStep};
use crate::model::Dialect;
use crate::script::ProgramFindingKind;
use crate::script::gathered::TransferredTable;
use crate::script::reader::Reader;
use crate::script::text::{Location, Text};
use crate::script::words::is_among;
use crate::sql::TableEffect;

/// A catalog of Trino, Doris or StarRocks with one of these words in its name does not hold the warehouse's tables.
const OUTSIDE_CATALOGS: &str = "mysql mariadb tidb postgres postgresql pg oracle sqlserver mssql clickhouse ck doris \
    starrocks mongo mongodb kafka redis es elasticsearch jdbc tpch tpcds system memory jmx internal default_catalog";
/// These schemas describe the database itself, and no job writes them.
const SYSTEM_SCHEMAS: &str = "information_schema performance_schema pg_catalog";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Product {
    /// MySQL, and also Doris and StarRocks, which its clients talk to.
    MySql,
    PostgreSql,
    Trino,
    Impala,
    Hive,
    ClickHouse,
    SqlServer,
    Oracle,
    #[default]
    Other,
}

/// A connection to an engine other than the one that runs the warehouse's scripts.
#[derive(Clone, Default)]
pub struct Database {
    pub product: Product,
    pub catalog: Option<Text>,
    pub name: Option<Text>,
}

impl Product {
    /// Finds the product by the scheme of a URL, or the name of a driver.
    pub fn named(name: &str) -> Self {
        let products = [
            ("mysql mariadb doris starrocks tidb oceanbase", Self::MySql),
            ("postgres psycopg greenplum redshift pg8000", Self::PostgreSql),
            ("trino presto", Self::Trino),
            ("impala", Self::Impala),
            ("hive", Self::Hive),
            ("clickhouse", Self::ClickHouse),
            ("sqlserver mssql", Self::SqlServer),
            ("oracle", Self::Oracle),
        ];
        let name = name.to_lowercase();
        let is_named = |words: &str| words.split(' ').any(|word| name.contains(word));
        products.into_iter().find(|(words, _)| is_named(words)).map_or(Self::Other, |(_, product)| product)
    }
}

impl Database {
    /// Reads a URL such as `jdbc:mysql://host/shop?x=1` or `trino://host/hive/dwd`.
    pub fn of_url(url: &Text) -> Self {
        let start = url.find(&Text::from("//"), 0);
        let product = Product::named(&Text::from(&url[..start.unwrap_or(url.len())]).to_string());
        let address = url[start.map_or(url.len(), |start| start + 2)..].split(|it| "?;".contains(it.value)).next();
        let path = Text::from(address.unwrap_or_default()).split_by(&Text::from("/"));
        let mut names = path.into_iter().skip(1).filter(|name| !name.is_empty());
        let catalog = if product == Product::Trino { names.next() } else { None };
        let property = |part: &Text| part.after("databaseName=").or(part.after("database="));
        let name = names.next().or_else(|| url.split_by(&Text::from(";")).iter().find_map(property));
        Self { product, catalog, name }
    }

    /// Takes the tables from statements in the engine's own dialect. Gives the connection as they leave it.
    pub fn run(&self, reader: &mut Reader<'_>, sql: &Text, location: Location) -> Self {
        let mut database = self.clone();
        for sql in reader.holes.each(sql) {
            reader.budget.copy(sql.len() * 20);
            database = self.clone();
            for step in statements::steps(&sql, self.product) {
                match step {
                    TransferStep::Table(parts, effect) => {
                        let location = Some(parts[0].location()).filter(|location| *location > 0).unwrap_or(location);
                        database.use_parts(reader, &parts, effect, location);
                    }
                    TransferStep::Folder(role, path) => reader.use_folder(role, &path, location),
                    TransferStep::Enter { catalog, name } => {
                        database.catalog = catalog.or(database.catalog);
                        database.name = name;
                    }
                    TransferStep::Unread(statement) => {
                        let location = Some(statement.location()).filter(|location| *location > 0).unwrap_or(location);
                        let first = statement.words().first().map(|word| reader.shown(word)).unwrap_or_default();
                        let message = format!("the tables of `{first} …`, which goes to another engine, are not known");
                        reader.note(ProgramFindingKind::Unknown, location, message);
                    }
                }
            }
        }
        database
    }

    /// `table` may have a database before it, and quotes around its parts.
    pub fn use_table(&self, reader: &mut Reader<'_>, table: &Text, effect: TableEffect, location: Location) {
        for table in reader.holes.each(table) {
            let plain: Text = table.iter().filter(|character| !"`\"[]".contains(character.value)).copied().collect();
            self.use_parts(reader, &plain.split_by(&Text::from(".")), effect, location);
        }
    }

    fn use_parts(&self, reader: &mut Reader<'_>, parts: &[Text], effect: TableEffect, location: Location) {
        let (catalog, database, table) = match parts {
            [table] => (self.catalog.as_ref(), self.name.as_ref(), table),
            // PostgreSQL's and SQL Server's usual schemas add nothing to a name.
            [.., schema, table] if self.is_usual_schema(schema) => {
                (None, parts.iter().rev().nth(2).or(self.name.as_ref()), table)
            }
            [database, table] => (self.catalog.as_ref(), Some(database), table),
            [.., catalog, database, table] => (Some(catalog), Some(database), table),
            [] => return,
        };
        let lower = |text: &Text| text.to_string().to_lowercase();
        if database.is_some_and(|name| is_among(&lower(name), SYSTEM_SCHEMAS)) || lower(table) == "dual" {
            return;
        }
        let name = database.map_or(Text::default(), |database| database.clone().and(".")).plus(table);
        let catalog = catalog.map(lower);
        if !self.is_in_warehouse(catalog.as_deref()) {
            return outside(reader, database, table, effect != TableEffect::Read, location);
        }
        let session = reader.start_client(Dialect::Spark, Some(Vec::new()));
        reader.affect(session, effect, name.clone(), location);
        // Spark may know a lakehouse's catalog by the same name, or as its own default.
        let is_plain = |catalog: &String| catalog.contains("hive") || reader.project.namespace.is_default(catalog);
        if let Some(catalog) = catalog.filter(|catalog| database.is_some() && !is_plain(catalog)) {
            reader.affect(session, effect, Text::from(&*catalog).and(".").plus(&name), location);
        }
    }

    fn is_usual_schema(&self, schema: &Text) -> bool {
        let usual = match self.product {
            Product::PostgreSql => "public",
            Product::SqlServer => "dbo",
            _ => return false,
        };
        schema.to_string().eq_ignore_ascii_case(usual)
    }

    fn is_in_warehouse(&self, catalog: Option<&str>) -> bool {
        let is_outside_warehouse = |catalog: &str| {
            is_among(catalog, OUTSIDE_CATALOGS)
                || catalog.split(['_', '-']).any(|word| is_among(word, OUTSIDE_CATALOGS))
        };
        match self.product {
            Product::Impala | Product::Hive => true,
            Product::Trino => catalog.is_none_or(|catalog| !is_outside_warehouse(catalog)),
            Product::MySql => catalog.is_some_and(|catalog| !is_outside_warehouse(catalog)),
            Product::Other => catalog.is_some_and(|catalog| catalog.contains("hive")),
            _ => false,
        }
    }
}

fn outside(reader: &mut Reader<'_>, database: Option<&Text>, table: &Text, is_written: bool, location: Location) {
    reader.budget.engine_call();
    if table.has_unknown() {
        let message = format!("the table {} of another database is not known", reader.shown(table));
        return reader.note(ProgramFindingKind::Unknown, location, message);
    }
    let prefix = database.and_then(Text::known).map_or(String::new(), |database| format!("{database}."));
    reader.gathered.transfers.push(TransferredTable {
        table: format!("jdbc.{prefix}{}", reader.shown(table)),
        is_export: is_written,
        location,
    });
}
