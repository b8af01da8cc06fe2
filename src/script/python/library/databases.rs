//! Connections to Hive and to other engines, and the parameters that are bound into their statements.

use crate::model::Dialect;
use crate::script::flow::Going;
use crate::script::python::Interpreter;
use crate::script::python::heap::{List, Object, ObjectKind, text_in};
use crate::script::python::modelling::{Answer, Given, Row, identity, nothing};
use crate::script::python::objects::record;
use crate::script::python::value::Value;
use crate::script::text::{Location, Text};
use crate::script::transfer::{Database, Product};
use crate::sql::{FragmentKind, TableEffect, fragments};

/// The port on which Impala itself listens. On any other, its client is most likely talking to Hive.
const IMPALA_PORT: i64 = 21050;

pub const TABLE: &[Row] = &[
    ("pyhive.hive.connect pyhive.hive.Connection pyhs2.connect impala.dbapi.connect", "* **", connect),
    ("pyhive.presto.connect pyhive.trino.connect trino.dbapi.connect prestodb.dbapi.connect", "* **", connect),
    (
        "pymysql.connect pymysql.Connect MySQLdb.connect mysql.connector.connect psycopg2.connect psycopg.connect",
        "* **",
        connect,
    ),
    (
        "clickhouse_driver.Client clickhouse_driver.connect clickhouse_driver.client.Client clickhouse_connect.get_client",
        "* **",
        connect,
    ),
    ("cx_Oracle.connect oracledb.connect pymssql.connect sqlalchemy.create_engine jaydebeapi.connect", "* **", connect),
    // SQLite's tables are in a file of the job's own.
    ("sqlite3.connect", "* **", |_, _| Ok(Value::unmodelled("os.?"))),
    ("sqlalchemy.text sqlalchemy.sql.text", "text~", identity),
    ("connection.cursor connection.connect connection.begin connection.raw_connection", "self * **", identity),
    ("connection.close connection.commit connection.rollback", "self", nothing),
    (
        "connection.execute connection.exec_driver_sql connection.query connection.query_df connection.command \
        connection.execute_iter connection.query_dataframe connection.copy_expert",
        "self operation~ parameters~? * **",
        |python, given| {
            let parameters =
                ["params", "args", "vars"].iter().find_map(|name| given.rest.by_name(name)).unwrap_or(&given[2]);
            execute(python, &given[0], &given[1], parameters, given)
        },
    ),
    ("connection.copy_from connection.copy_to", "self file~ table~ * **", |python, given| {
        let effect = if given.name() == "copy_to" { TableEffect::Read } else { TableEffect::Append };
        use_table(python, &given[0], &given[2], effect, given)
    }),
    ("connection.executemany connection.insert_dataframe", "self operation~ * **", |python, given| {
        execute(python, &given[0], &given[1], &Value::Unknown, given)
    }),
    ("psycopg2.extras.execute_values psycopg2.extras.execute_batch", "cur sql~ * **", |python, given| {
        execute(python, &given[0], &given[1], &Value::Unknown, given)
    }),
    ("connection.insert connection.insert_df", "self table~ * **", |python, given| {
        use_table(python, &given[0], &given[1], TableEffect::Append, given)
    }),
    ("pandas.read_sql pandas.read_sql_query pandas.read_sql_table", "sql~ con * params~? **", |python, given| {
        match &given[0] {
            Value::Text(name) if name.words().len() == 1 && !name.has_unknown() => {
                use_table(python, &given[1], &given[0], TableEffect::Read, given)
            }
            sql => execute(python, &given[1], sql, &given[2], given),
        }
    }),
    ("?.to_sql", "name~ con schema~? * **", |python, given| {
        let schema = if given.has(2) { python.text_of(&given[2], given.location)?.and(".") } else { Text::default() };
        let name = schema.plus(&python.text_of(&given[0], given.location)?);
        use_table(python, &given[1], &Value::Text(name), TableEffect::Append, given)
    }),
    ("?.execute ?.executemany", "operation~ parameters~? * **", |python, given| {
        execute(python, &Value::Unknown, &given[0], &given[1], given)
    }),
];

fn connect(python: &mut Interpreter<'_, '_>, given: &Given) -> Answer {
    let mut text = |value: Option<&Value>| value.map(|value| python.text_of(value, given.location)).transpose();
    let named = |names: &[&str]| names.iter().find_map(|name| given.rest.by_name(name));
    let texts = given.rest.values().filter(|value| matches!(value, Value::Text(_))).map(|value| text_in(value.clone()));
    let mut database =
        match { texts }.find(|text| text.to_string().contains("://") || text.to_string().contains("dbname=")) {
            Some(url) if url.to_string().contains("://") => Database::of_url(&url),
            list => Database {
                name: list.and_then(|list| list.words().iter().find_map(|word| word.after("dbname="))),
                ..Database::default()
            },
        };
    if database.product == Product::Other {
        // pyhive has modules for other engines, and their names come last.
        database.product = Product::named(given.path.trim_start_matches("pyhive.").trim_start_matches("pyhs2"));
    }
    if given.path.starts_with("pyhs2")
        || given.path.starts_with("impala") && named(&["port"]) != Some(&Value::Int(IMPALA_PORT))
    {
        database.product = Product::Hive;
    }
    let by_place = given.rest.positional.get(3).filter(|_| database.product == Product::MySql);
    database.name = text(named(&["database", "db", "dbname", "schema"]).or(by_place))?.or(database.name);
    database.catalog = text(named(&["catalog"]))?.or(database.catalog);
    Ok(python.new_connection(database, given.location))
}

fn execute(
    python: &mut Interpreter<'_, '_>,
    connection: &Value,
    sql: &Value,
    parameters: &Value,
    given: &Given,
) -> Answer {
    let mut sql = python.needed_text(sql, given.location)?;
    if !matches!(parameters, Value::Absent | Value::None) {
        sql = with_parameters(python, &sql, parameters, given.location)?;
    }
    let id = python.as_kind(connection, ObjectKind::Library("connection"));
    match id.and_then(|id| python.connections.get(&id)).cloned() {
        Some((_, Some(session))) => python.reader.execute_statement(session, &sql, given.location),
        Some((database, None)) => {
            let entered = database.run(python.reader, &sql, given.location);
            python.connections.extend(id.map(|id| (id, (entered, None))));
        }
        None if let Some(url) = connection.known() => {
            _ = Database::of_url(&Text::from(&*url)).run(python.reader, &sql, given.location);
        }
        None if *connection == Value::unmodelled("os.?") => {}
        None => python.reader.unknown_call(given.location, given.name()),
    }
    python.may_raise();
    Ok(Value::unmodelled("connection.?"))
}

fn use_table(
    python: &mut Interpreter<'_, '_>,
    connection: &Value,
    table: &Value,
    effect: TableEffect,
    given: &Given,
) -> Answer {
    let table = python.text_of(table, given.location)?;
    let known = python
        .as_kind(connection, ObjectKind::Library("connection"))
        .and_then(|id| Some(python.connections.get(&id)?.0.clone()));
    match known.or(connection.known().map(|url| Database::of_url(&Text::from(&*url)))) {
        Some(database) => database.use_table(python.reader, &table, effect, given.location),
        None => python.reader.unknown_call(given.location, given.name()),
    }
    python.may_raise();
    Ok(Value::unmodelled("pandas.?"))
}

impl Interpreter<'_, '_> {
    pub(in crate::script::python) fn new_connection(&mut self, database: Database, location: Location) -> Value {
        let connection = self.allocate(record(ObjectKind::Library("connection"), []), location);
        let is_hive = database.product == Product::Hive;
        let session = is_hive.then(|| self.reader.start_interactive(Dialect::Hive, Vec::new()));
        if let Some((session, name)) = session.zip(database.name.as_ref()) {
            self.reader.execute_statement(session, &Text::at("USE ", location).plus(name), location);
        }
        self.connections.insert(connection, (database, session));
        self.may_raise();
        Value::Object(connection)
    }

    /// Spells a value as a driver writes it into SQL.
    pub(super) fn as_literal(&mut self, value: &Value, location: Location) -> Going<Text> {
        let spell = &mut |python: &mut Self, value: &Value| {
            Ok(Value::Text(match (value, python.object(value).as_deref()) {
                (Value::None, _) => Text::at("NULL", location),
                (Value::Int(_) | Value::Number(_) | Value::Bool(_), _) => python.text_of(value, location)?,
                (Value::Tuple(_), _) | (_, Some(Object::List(_))) => {
                    let List { items, is_ordered } = python.sequence(value, location)?;
                    let flat = |python: &mut Self, item: &Value| {
                        python.as_literal(if python.object(item).is_some() { &Value::Unknown } else { item }, location)
                    };
                    Text::at("(", location)
                        .plus(&python.joined(&List { items, is_ordered }, &Text::at(", ", location), &mut { flat })?)
                        .and(")")
                }
                _ => {
                    let text = python.text_of(value, location)?;
                    let is_plain = !python.reader.holes.may_hold(&text, &|character| "'\\\"".contains(character));
                    Text::at("'", location).plus(&if is_plain { text } else { Text::unknown(location) }).and("'")
                }
            }))
        };
        self.by_case(value, spell).map(text_in)
    }
}

/// Returns the SQL with each `%s`, `%(name)s`, `?` and `:name` outside strings and comments replaced by its value.
pub fn with_parameters(
    python: &mut Interpreter<'_, '_>,
    sql: &Text,
    parameters: &Value,
    location: Location,
) -> Going<Text> {
    let marker = regex_lite::Regex::new(r"%\((\w+)\)s|%s|%%|\?|::|:([A-Za-z_]\w*)").expect("it is constant");
    let fill = &mut |python: &mut Interpreter<'_, '_>, sql: &Value| {
        let sql = text_in(sql.clone());
        let raw = sql.to_string();
        let mut filled = Text::default();
        let mut count = 0;
        for fragment in fragments(&raw, 0) {
            let part = sql.at_bytes(&raw, fragment.span.range());
            let replaced = part.with_matches_replaced(&raw[fragment.span.range()], &marker, usize::MAX, |groups| {
                let whole = groups[0].clone()?;
                let key = match groups[1].as_ref().or(groups[2].as_ref()) {
                    _ if whole.is("%%") && raw.contains("%s") || whole.is("%%") && raw.contains("%(") => {
                        return Some(whole[..1].into());
                    }
                    _ if fragment.kind != FragmentKind::Code || whole.is("::") || whole.is("%%") => return Some(whole),
                    Some(name) => Value::Text(name.clone()),
                    None => {
                        count += 1;
                        Value::Int(count - 1)
                    }
                };
                match python.item(parameters, &key, location).ok()? {
                    Value::Absent => Some(whole),
                    value => python.as_literal(&value, whole.location()).ok(),
                }
            });
            filled.push(&replaced.unwrap_or(Text::unknown(location)));
        }
        Ok(Value::Text(filled))
    };
    python.by_variant(&Value::Text(sql.clone()), fill).map(text_in)
}
