//! Tables that a script inserts into and that nothing creates.

use super::Context;
use crate::bind::{Catalog, Shape};
use crate::compile::Script;
use crate::model::{Dialect, Finding, HashMap, HashSet, Name, Span, TableName, Type, join, nearest};
use crate::settings::Role;
use crate::sql::plan::{Format, Provider, Storage};
use crate::sql::{name_in_sql, table_in_sql};

/// At most so many findings get a suggestion. Each compares every name, and nobody reads more.
const MAX_SUGGESTIONS: usize = 200;

/// What the project creates in one database.
#[derive(Default)]
struct Database {
    /// The tables and views that have DDL or stand in the export.
    known: Vec<TableName>,
    /// Some of the tables come from a file of DDL or from the export, and not from a task that happens to create its
    /// own.
    is_documented: bool,
    unknown: HashSet<TableName>,
}

pub(super) fn check(context: &Context<'_>) -> Vec<Finding> {
    let catalog = &context.scripts.catalog;
    let is_created = |table: TableName| {
        !catalog.history.definitions(table).is_empty()
            || catalog.metastore.has(table)
            || catalog.history.is_remade_by_a_task(table)
    };
    let mut inserts: Vec<(&Script, TableName, Span)> = Vec::new();
    for (_, _, script) in context.sound_tasks() {
        let mut seen = HashSet::default();
        let uncreated =
            script.outline.inserted_tables().filter(|(table, _)| !is_created(*table) && seen.insert(*table));
        inserts.extend(uncreated.map(|(table, span)| (script, table, span)));
    }
    if inserts.is_empty() {
        return Vec::new();
    }
    let mut databases = databases(catalog);
    let may_be_created = context.scripts.doubted_tables();
    inserts.retain(|(_, table, _)| !table.is_outside_warehouse() && !table.contains("${") && !may_be_created(*table));
    for (_, table, _) in &inserts {
        databases.entry(table.database()).or_default().unknown.insert(*table);
    }
    let mut findings = Vec::new();
    for (script, table, span) in inserts {
        let database = &databases[&table.database()];
        if !database.is_documented && database.known.len() < database.unknown.len() {
            continue;
        }
        let others = database.known.iter().filter(|_| findings.len() < MAX_SUGGESTIONS).map(|known| known.bare());
        let typo = nearest(table.bare(), others).map(|near| format!("did you mean `{near}`? If not, "));
        let storage = usual_storage(database, catalog, context.project.settings.dialect);
        let help = match create_table(script, table, storage) {
            Some(create) => format!("{}add this to the DDL:\n{create}", typo.unwrap_or_default()),
            None => format!("{}add its CREATE TABLE to the DDL", typo.unwrap_or_default()),
        };
        findings.push(script.finding(span, format!("nothing creates {table}"), help));
    }
    findings
}

fn databases(catalog: &Catalog) -> HashMap<Option<&'static str>, Database> {
    let defined = catalog.history.defined().filter(|(table, _)| !table.ends_with("()"));
    let defined = defined.map(|(table, all)| (table, all.iter().any(|it| it.source.role == Role::Schema)));
    let mut databases: HashMap<Option<&str>, Database> = HashMap::default();
    for (table, is_documented) in defined.chain(catalog.metastore.table_names().map(|table| (table, true))) {
        let database = databases.entry(table.database()).or_default();
        database.known.push(table);
        database.is_documented |= is_documented;
    }
    for database in databases.values_mut() {
        database.known.sort_unstable();
    }
    databases
}

/// The clause that the first of the database's other tables has.
fn usual_storage(database: &Database, catalog: &Catalog, dialect: Dialect) -> &'static str {
    let storage = database.known.iter().find_map(|table| match &catalog.history.definitions(*table).first()?.shape {
        Shape::Table(definition) => Some(definition.storage),
        _ => None,
    });
    match storage.unwrap_or_default() {
        Storage { provider: Provider::Delta, .. } => "USING delta",
        Storage { format: Format::Files, provider: Provider::Orc, .. } => "USING orc",
        Storage { format: Format::Files, .. } => "USING parquet",
        Storage { provider: Provider::Orc, .. } => "STORED AS ORC",
        Storage { provider: Provider::Other, .. } if dialect == Dialect::Hive => "STORED AS ORC",
        _ => "STORED AS PARQUET",
    }
}

/// Returns a CREATE TABLE that fits the query, or `None` if a `*` hides some columns.
fn create_table(script: &Script, table: TableName, storage: &str) -> Option<String> {
    let output =
        script.columns().outputs.iter().find(|output| output.table == Some(table) && output.unnamed.is_empty())?;
    let write = script.access().writes.iter().find(|write| write.table == table && write.fills)?;
    let type_of = |name: Name| output.column(name).map_or(&Type::Unknown, |column| &column.ty);
    let is_known = |ty: &Type| !ty.to_string().contains('?') && !matches!(ty, Type::Null | Type::Decimal(None));
    let column = |name: Name| match type_of(name) {
        ty if is_known(ty) => format!("{} {ty}", name_in_sql(&name)),
        Type::Decimal(None) => format!("{} DECIMAL(38, 6)", name_in_sql(&name)),
        _ => format!("{} STRING", name_in_sql(&name)),
    };
    let data: Vec<Name> =
        output.columns.iter().map(|it| it.name).filter(|it| !write.partitioned_by.contains(it)).collect();
    let mut sql = format!(
        "CREATE TABLE IF NOT EXISTS {} ({})",
        table_in_sql(table),
        join(data.iter().copied().map(column), ", ")
    );
    let partitions = if write.partitioned_by.is_empty() {
        String::new()
    } else {
        format!("\nPARTITIONED BY ({})", join(write.partitioned_by.iter().copied().map(column), ", "))
    };
    // Spark wants USING before the partitions, and Hive wants its clauses after them.
    sql += &if storage.starts_with("USING") {
        format!(" {storage}{partitions};")
    } else {
        format!("{partitions} {storage};")
    };
    let unknown: Vec<&Name> = data.iter().filter(|name| !is_known(type_of(**name))).collect();
    if !unknown.is_empty() {
        sql += &format!("\n-- The query does not show the exact type of {}.", join(unknown, ", "));
    }
    Some(sql)
}
