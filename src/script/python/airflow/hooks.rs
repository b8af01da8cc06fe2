//! Hooks, and the engines that hooks and operators hand their SQL to.

use crate::model::Dialect;
use crate::script::ProgramFindingKind;
use crate::script::flow::Going;
use crate::script::python::Interpreter;
use crate::script::python::parameters::Arguments;
use crate::script::python::value::{Id, Value};
use crate::script::text::{Location, Text};
use crate::script::transfer::{Database, Product};
use crate::script::words::is_among;
use crate::sql::TableEffect;

const SPARK: [&str; 4] = ["spark", "kyuubi", "databricks", "thrift"];
/// Only the name of its connection tells which engine a class with one of these in its name talks to.
const GENERIC: [&str; 4] = ["SQL", "Jdbc", "Odbc", "DbApi"];
const RUN_SQL: &str = "run_cli run get_records get_first get_pandas_df get_df get_results to_csv";
/// Hooks with one of these in their names touch no table, whatever is asked of them.
const IDLE: [&str; 10] = ["Base", "Dingding", "HDFS", "Http", "Metastore", "Redis", "S3", "Slack", "Smtp", "Telegram"];

pub enum Engine {
    Warehouse(Dialect),
    Other(Database),
}

impl Engine {
    pub const HIVE: Self = Self::Warehouse(Dialect::Hive);

    fn named(name: &str) -> Option<Self> {
        match Product::named(name) {
            _ if SPARK.iter().any(|word| name.to_lowercase().contains(word)) => Some(Self::Warehouse(Dialect::Spark)),
            Product::Hive => Some(Self::HIVE),
            Product::Other => None,
            product => Some(Self::Other(Database { product, ..Database::default() })),
        }
    }
}

impl Interpreter<'_, '_> {
    /// Tells the engine by the name of a hook's or an operator's class, or else by that of its connection.
    pub(super) fn engine_of(&mut self, id: Id, class: &str, location: Location) -> Engine {
        let connection = self.argument(id, "conn_id jdbc_conn_id odbc_conn_id").or(Some(self.field(id, "first ")));
        let connection = connection.and_then(|name| name.known()).unwrap_or_default();
        if let Some(engine) = Engine::named(class).or_else(|| Engine::named(&connection)) {
            return engine;
        }
        if !GENERIC.iter().any(|word| class.contains(word)) && !class.starts_with("Sql") || class.starts_with("Sqlite")
        {
            return Engine::Other(Database::default());
        }
        let message =
            format!("the connection `{connection}` names no engine, so its tables are taken for the warehouse's");
        self.reader.note(ProgramFindingKind::Unknown, location, message);
        Engine::Other(Database { product: Product::Impala, ..Database::default() })
    }

    /// Hands `sql` to an engine. It is a text, or a list of texts.
    pub(super) fn hand_to_engine(
        &mut self,
        engine: &Engine,
        sql: &Value,
        database: Option<Value>,
        variables: &Value,
        location: Location,
    ) -> Going {
        let mut texts = Vec::new();
        for statement in self.one_or_several(sql, location)? {
            let statement = self.any_item(&[statement]);
            texts.push(self.text_of(&statement, location)?.placed(location));
        }
        let database = database
            .map(|name| self.text_of(&name, location))
            .transpose()?
            .filter(|name| !name.is("default") && !name.is_empty());
        match engine {
            Engine::Warehouse(dialect) => {
                let mut given = Vec::new();
                for (name, value) in self.named_entries(variables) {
                    given.push((name.to_string(), self.text_of(&value, location)?));
                }
                let session = self.reader.start_client(*dialect, Some(given));
                for text in database.map(|name| Text::at("USE ", location).plus(&name)).into_iter().chain(texts) {
                    self.reader.execute(session, text, None);
                }
            }
            Engine::Other(other) => {
                let mut other = Database { name: database, ..other.clone() };
                for text in texts {
                    other = other.run(self.reader, &text, location);
                }
            }
        }
        self.may_raise();
        Ok(())
    }

    pub(super) fn affect_through(
        &mut self,
        engine: &Engine,
        table: &Value,
        effect: TableEffect,
        location: Location,
    ) -> Going {
        let table = self.text_of(table, location)?;
        match engine {
            Engine::Warehouse(dialect) => {
                let session = self.reader.start_client(*dialect, Some(Vec::new()));
                self.reader.affect(session, effect, table, location);
            }
            Engine::Other(database) => database.use_table(self.reader, &table, effect, location),
        }
        Ok(())
    }

    pub(super) fn call_hook(&mut self, id: Id, path: &str, name: &str, arguments: &Arguments) -> Going<Value> {
        let class = super::last_name(path);
        let location = arguments.location;
        let given = |at: usize, names: &str| {
            let by_name = names.split(' ').find_map(|name| arguments.by_name(name));
            by_name.or(arguments.positional.get(at)).filter(|value| **value != Value::None).cloned()
        };
        if IDLE.iter().any(|word| class.contains(word))
            || is_among(name, "get_connection get_uri table_exists check_for_partition")
        {
            self.may_raise();
            return Ok(Value::unmodelled("logging.?"));
        }
        let own_database = self.argument(id, "schema database");
        match name {
            "submit"
                if class.contains("SparkSubmit")
                    && let Some(application) = given(0, "application") =>
            {
                self.submit(id, &application, location)?;
            }
            "run_query"
                if class.contains("SparkSql")
                    && let Some(sql) = self.argument(id, "sql") =>
            {
                self.hand_to_engine(&Engine::Warehouse(Dialect::Spark), &sql, None, &Value::None, location)?;
            }
            _ if is_among(name, RUN_SQL)
                && let Some(sql) = given(0, "hql sql") =>
            {
                let engine = self.engine_of(id, class, location);
                let is_hive = matches!(engine, Engine::Warehouse(Dialect::Hive));
                let database = given(
                    if is_hive && is_among(name, "run_cli get_records get_results get_pandas_df") {
                        1
                    } else {
                        usize::MAX
                    },
                    "schema",
                );
                let variables =
                    given(if name == "run_cli" { 3 } else { usize::MAX }, "hive_conf").unwrap_or(Value::None);
                self.hand_to_engine(&engine, &sql, database.or(own_database), &variables, location)?;
            }
            "insert_rows" | "bulk_load" | "load_file" | "load_df"
                if let Some(table) = given(usize::from(name.starts_with("load_")), "table") =>
            {
                let engine = self.engine_of(id, class, location);
                self.affect_through(&engine, &table, TableEffect::Append, location)?;
            }
            "get_conn" | "get_cursor" | "get_sqlalchemy_engine"
                if Engine::named(class).is_some() || class.contains("Jdbc") =>
            {
                let name = given(0, "schema").or(own_database).map(|name| self.text_of(&name, location)).transpose()?;
                let database = match self.engine_of(id, class, location) {
                    Engine::Warehouse(_) => Database { product: Product::Hive, name, catalog: None },
                    Engine::Other(database) => Database { name, ..database },
                };
                return Ok(self.new_connection(database, location));
            }
            _ => self.reader.unknown_call(location, &format!("{class}.{name}")),
        }
        Ok(Value::unmodelled("pandas.?"))
    }
}
