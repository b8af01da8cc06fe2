//! PySpark, Delta Lake and Glue. A session goes by any name and comes from anywhere, so its methods count by their own
//! names. A DataFrame is not followed: a table is read where a frame is made of it, and written where one is stored.

use super::databases::with_parameters;
use super::frames::{self, frame};
use crate::model::Dialect;
use crate::script::flow::Going;
use crate::script::python::Interpreter;
use crate::script::python::heap::{Object, ObjectKind};
use crate::script::python::modelling::{Answer, Given, Modelled, Row, Stop, identity};
use crate::script::python::parameters::Arguments;
use crate::script::python::value::{Id, Value};
use crate::script::session::Session;
use crate::script::text::{Location, Text};
use crate::script::transfer::{Database, Product, TransferStep, steps};
use crate::script::words::is_among;
use crate::sql::{FolderRole, TableEffect};

/// The settings of a session that change what its statements mean, by their beginnings in lower case.
const TELLING_SETTINGS: &str = "spark.sql.sources.partitionoverwritemode spark.sql.ansi.enabled spark.sql.defaultcatalog \
    spark.sql.storeassignmentpolicy spark.databricks.delta.schema.automerge.enabled spark.sql.parser.quotedregexcolumnnames \
    hive.exec.dynamic.partition.mode spark.hadoop.hive.exec.dynamic.partition.mode spark.sql.hive.convertmetastoreparquet \
    spark.sql.hive.convertmetastoreorc spark.sql.hive.convertinsertingpartitionedtable";

pub const TABLE: &[Row] = &[
    ("?.sql", "sqlQuery~ args~? **", sql),
    ("?.table ?.read_table", "tableName~ **", |python, given| affect(python, TableEffect::Read, &given[0], given)),
    ("?.createOrReplaceTempView ?.createTempView ?.registerTempTable", "name~", |python, given| {
        affect(python, TableEffect::View { is_global: false }, &given[0], given)
    }),
    ("?.createOrReplaceGlobalTempView ?.createGlobalTempView", "name~", |python, given| {
        affect(python, TableEffect::View { is_global: true }, &given[0], given)
    }),
    ("?.registerDataFrameAsTable", "df~ tableName~", |python, given| {
        affect(python, TableEffect::View { is_global: false }, &given[1], given)
    }),
    ("?.dropTempView ?.dropTempTable", "viewName~", |python, given| {
        affect(python, TableEffect::DropView, &given[0], given)
    }),
    ("?.recoverPartitions", "tableName~", |python, given| affect(python, TableEffect::Register, &given[0], given)),
    ("?.createTable ?.createExternalTable", "tableName~ * **", |python, given| {
        affect(python, TableEffect::Register, &given[0], given)
    }),
    ("?.setCurrentDatabase ?.setCurrentCatalog", "dbName~", |python, given| {
        let name = python.text_of(&given[0], given.location)?;
        let session = python.spark_session();
        let words = if given.name() == "setCurrentCatalog" { "SET CATALOG " } else { "USE " };
        python.reader.execute_statement(session, &Text::at(words, given.location).plus(&name), given.location);
        Ok(Value::None)
    }),
    ("?.register ?.registerFunction ?.registerJavaFunction ?.registerJavaUDAF", "name * **", |python, given| {
        given.known(0).ok().filter(|name| name.chars().all(|it| it.is_alphanumeric() || it == '_')).modelled()?;
        affect(python, TableEffect::Function, &given[0], given)?;
        Err(Stop::NotModelled)
    }),
    ("?.conf=", "", |_, _| Ok(Value::unmodelled("pyspark.conf"))),
    ("pyspark.conf.set ?.setConf ?.config", "key value~", configure),
    ("pyspark.conf.get", "key default~?", |python, given| {
        match python.spark.and_then(|session| python.reader.setting(session, &given.known(0).ok()?)) {
            Some(value) => Ok(Value::Text(value)),
            // What `--conf` has given stands among the environment, where no name has a dot.
            None if given.has(1) || python.environment_has(&given[0]) => {
                python.get(&python.field(python.process, "environ"), &given[0], &given[1], given.location)
            }
            None => Err(Stop::NotModelled),
        }
    }),
    ("?.filter ?.where ?.selectExpr pyspark.sql.functions.expr", "* **", with_subqueries),
    ("?.mergeInto", "table~ * **", |python, given| affect(python, TableEffect::Change, &given[0], given)),
    ("?.read_delta ?.read_parquet ?.read_orc ?.read_csv ?.read_json", "path~ * **", |python, given| {
        use_folders(python, FolderRole::Read, std::slice::from_ref(&given[0]), given)
    }),
    ("?.textFile ?.wholeTextFiles ?.sequenceFile", "name~ * **", |python, given| {
        use_folders(python, FolderRole::Read, std::slice::from_ref(&given[0]), given)
    }),
    ("?.saveAsTextFile ?.saveAsSequenceFile ?.to_delta", "path~ * **", |python, given| {
        use_folders(python, FolderRole::Write, std::slice::from_ref(&given[0]), given)
    }),
    ("?.transform", "func * **", |python, given| {
        if !python.is_function(&given[0]) {
            return Err(Stop::NotModelled);
        }
        let mut arguments = given.rest.clone();
        arguments.positional.insert(0, frame());
        Ok(python.call(&given[0], arguments)?)
    }),
    ("?.read= ?.readStream=", "", |python, given| Ok(python.new_handle("reader", [], given.location))),
    ("?.write= ?.writeStream=", "", |python, given| Ok(python.new_handle("writer", [], given.location))),
    ("?.writeTo", "table~", |python, given| {
        Ok(python.new_handle("writer", [("table ", given[0].clone())], given.location))
    }),
    // An unknown object's `read` or `write` is a file's if it is called, unless it is that of a frame of Glue's.
    ("reader.__call__ writer.__call__", "self * connection_options~? **", |python, given| {
        if given.has(1) { with_glue_options(python, FolderRole::Write, &given[1], given) } else { Ok(Value::Unknown) }
    }),
    ("reader.option writer.option", "self key value~", |python, given| set_option(python, given, &given[1], &given[2])),
    ("reader.format writer.format writer.mode", "self source~? saveMode~?", |python, given| {
        set_option(python, given, &Value::of(given.name()), &given.or(1, given[2].clone()))
    }),
    ("reader.options writer.options", "self **", |python, given| python.with_options(given).map(|_| given[0].clone())),
    ("writer.foreachBatch writer.foreach", "self func~", |python, given| {
        python.hand_to_unknown_code(&Arguments::of([given[1].clone()], given.location))?;
        Ok(given[0].clone())
    }),
    (
        "reader.schema writer.bucketBy writer.clusterBy writer.outputMode writer.partitionBy writer.partitionedBy \
        writer.queryName writer.sortBy writer.tableProperty writer.trigger writer.using",
        "self * **",
        identity,
    ),
    ("reader.table", "self tableName~", |python, given| affect(python, TableEffect::Read, &given[1], given)),
    ("writer.saveAsTable writer.toTable", "self name~ format~? mode? * **", |python, given| {
        let mode = given.or(3, python.field(given.id(0)?, "mode"));
        let default_mode = if given.name() == "saveAsTable" { DefaultMode::Replace } else { DefaultMode::Append };
        store(python, &given[1], &mode, default_mode, given)
    }),
    ("?.saveAsTable ?.to_table", "name~ * **", |python, given| {
        store(python, &given[0], given.rest.by_name("mode").unwrap_or(&Value::Absent), DefaultMode::Replace, given)
    }),
    ("writer.insertInto", "self tableName~ overwrite?", |python, given| {
        let mode = if given.has(2) { given[2].clone() } else { python.field(given.id(0)?, "mode") };
        let table = match python.field(given.id(0)?, frames::COLUMNS).known() {
            Some(names) => Value::Text(python.needed_text(&given[1], given.location)?.and(&format!(" ({names})"))),
            None => given[1].clone(),
        };
        store(python, &table, &mode, DefaultMode::Append, given)
    }),
    ("?.insertInto", "tableName~ overwrite?", |python, given| {
        store(python, &given[0], &given[1], DefaultMode::Append, given)
    }),
    (
        "writer.append writer.overwrite writer.overwritePartitions writer.create writer.replace writer.createOrReplace",
        "self *",
        |python, given| {
            let table = python.field(given.id(0)?, "table ");
            affect(
                python,
                if given.name() == "append" { TableEffect::Append } else { TableEffect::Overwrite },
                &table,
                given,
            )
        },
    ),
    ("?.overwritePartitions ?.createOrReplace", "", |python, given| {
        affect(python, TableEffect::Overwrite, &Value::Unknown, given)
    }),
    ("reader.jdbc writer.jdbc", "self url~ table~ * **", |python, given| {
        python.through_jdbc(&given[1], &given[2], given)
    }),
    (
        "reader.load reader.parquet reader.orc reader.json reader.csv reader.text reader.xml",
        "self path~? * **",
        load_or_save,
    ),
    (
        "writer.save writer.start writer.parquet writer.orc writer.json writer.csv writer.text writer.xml",
        "self path~? * **",
        load_or_save,
    ),
    (
        "delta.DeltaTable.forName delta.tables.DeltaTable.forName delta.DeltaTable.forPath delta.tables.DeltaTable.forPath",
        "sparkSession~ name~",
        |python, given| Ok(python.new_handle("DeltaTable", [(given.name(), given[1].clone())], given.location)),
    ),
    ("DeltaTable.alias", "self aliasName~", identity),
    ("DeltaTable.toDF DeltaTable.history DeltaTable.detail", "self * **", |python, given| {
        on_delta_table(python, TableEffect::Read, given)
    }),
    (
        "DeltaTable.merge DeltaTable.update DeltaTable.restoreToVersion DeltaTable.restoreToTimestamp",
        "self * **",
        |python, given| on_delta_table(python, TableEffect::Change, given),
    ),
    ("DeltaTable.delete", "self * **", |python, given| on_delta_table(python, TableEffect::Delete, given)),
    (
        "DeltaTable.optimize DeltaTable.vacuum DeltaTable.generate DeltaTable.upgradeTableProtocol",
        "self * **",
        |python, given| on_delta_table(python, TableEffect::Maintain, given),
    ),
    ("?.create_dynamic_frame= ?.create_data_frame=", "", |_, _| Ok(Value::unmodelled("awsglue.reader"))),
    ("?.write_dynamic_frame= ?.write_data_frame=", "", |_, _| Ok(Value::unmodelled("awsglue.writer"))),
    (
        "awsglue.reader.from_catalog ?.create_dynamic_frame_from_catalog ?.create_data_frame_from_catalog",
        "database~? table_name~ * **",
        |python, given| in_glue_catalog(python, TableEffect::Read, given, 0),
    ),
    (
        "awsglue.writer.from_catalog ?.write_dynamic_frame_from_catalog ?.write_data_frame_from_catalog",
        "frame~ database~? table_name~ * **",
        |python, given| in_glue_catalog(python, TableEffect::Append, given, 1),
    ),
    ("?.setCatalogInfo", "catalogDatabase~ catalogTableName~", |python, given| {
        in_glue_catalog(python, TableEffect::Append, given, 0)
    }),
    (
        "awsglue.reader.from_options ?.create_dynamic_frame_from_options",
        "connection_type~ connection_options~ * **",
        |python, given| with_glue_options(python, FolderRole::Read, &given[1], given),
    ),
    (
        "awsglue.writer.from_jdbc_conf ?.write_dynamic_frame_from_jdbc_conf",
        "frame~ catalog_connection~ connection_options~ * **",
        |python, given| with_glue_options(python, FolderRole::Write, &given[2], given),
    ),
    (
        "awsglue.writer.from_options ?.write_dynamic_frame_from_options ?.write_from_options",
        "frame~ connection_type~ connection_options~ * **",
        |python, given| with_glue_options(python, FolderRole::Write, &given[2], given),
    ),
    ("awsglue.utils.getResolvedOptions", "args options", |python, given| {
        let words = python.sequence(&given[0], given.location)?.items;
        let words: Vec<Text> = words
            .iter()
            .map(|word| if let Value::Text(text) = word { Some(text.clone()) } else { None })
            .collect::<Option<_>>()
            .modelled()?;
        let names = python
            .sequence(&given[1], given.location)?
            .items
            .iter()
            .map(Value::known)
            .collect::<Option<Vec<String>>>()
            .modelled()?;
        let value = |name: &String| {
            crate::script::words::option(&words, &[&format!("--{name}")]).map_or(Value::Unknown, Value::Text)
        };
        Ok(python.new_dict(names.iter().map(|name| (name.as_str(), value(name))), given.location))
    }),
];

impl Interpreter<'_, '_> {
    pub(in crate::script::python) fn spark_session(&mut self) -> Session {
        *self.spark.get_or_insert_with(|| self.reader.start_interactive(Dialect::Spark, Vec::new()))
    }

    fn environment_has(&mut self, name: &Value) -> bool {
        self.dict(&self.field(self.process, "environ")).is_ok_and(|all| all.entries.contains_key(name))
    }

    /// The text of a value that an engine needs. The paths on which it is `None` fail before they get there.
    pub(super) fn needed_text(&mut self, value: &Value, location: Location) -> Going<Text> {
        let value = value.mapped(&mut self.reader.holes, &mut |_, case| {
            if *case == Value::None { Value::Absent } else { case.clone() }
        });
        let value = self.present(value)?;
        self.text_of(&value, location)
    }

    /// Adds what is given by name to the options of a reader or a writer.
    fn with_options(&mut self, given: &Given) -> Answer<Id> {
        let id = given.id(0)?;
        for (name, value) in &given.rest.named {
            self.set_field(id, &name.to_lowercase(), value.clone());
        }
        if given.rest.has_unknown_names {
            self.set_field(id, "has unknown options", Value::Bool(true));
        }
        Ok(id)
    }

    /// Reads or writes through JDBC. `table` is a name, or a query in brackets.
    fn through_jdbc(&mut self, url: &Value, table: &Value, given: &Given) -> Answer {
        let url = self.text_of(url, given.location)?;
        let table = self.text_of(table, given.location)?;
        let is_writer = given.path.starts_with("writer");
        for url in self.reader.holes.each(&url) {
            let database = Database::of_url(&url);
            for table in self.reader.holes.each(&table) {
                match table.trim(char::is_whitespace) {
                    // The second of two words is an alias.
                    name if matches!(name.words().len(), 1 | 2) && !name.has('(') || name.is_empty() => database
                        .use_table(
                            self.reader,
                            &name.words().first().cloned().unwrap_or_default(),
                            if is_writer { TableEffect::Append } else { TableEffect::Read },
                            given.location,
                        ),
                    query if query.after("(").is_some() => {
                        _ = database.run(self.reader, &Text::from("SELECT * FROM ").plus(&query), given.location);
                    }
                    query => _ = database.run(self.reader, &query, given.location),
                }
            }
        }
        self.may_raise();
        Ok(frame())
    }
}

fn affect(python: &mut Interpreter<'_, '_>, effect: TableEffect, table: &Value, given: &Given) -> Answer {
    let table = python.needed_text(table, given.location)?;
    let session = python.spark_session();
    python.reader.affect(session, effect, table, given.location);
    python.may_raise();
    Ok(frame())
}

fn sql(python: &mut Interpreter<'_, '_>, given: &Given) -> Answer {
    let mut sql = python.needed_text(&given[0], given.location)?;
    let session = python.spark_session();
    if !given.rest.named.is_empty() {
        let fill = &mut |python: &mut Interpreter<'_, '_>, sql: &Value| {
            let format = crate::script::python::heap::text_in(sql.clone());
            let spell = &mut |python: &mut Interpreter<'_, '_>, value: &Value| match value {
                // A DataFrame between braces stands for a temporary view of it.
                Value::Unmodelled(path) if path.starts_with("pyspark") => {
                    let view = Text::at("_frame", given.location);
                    python.reader.affect(session, TableEffect::View { is_global: false }, view.clone(), given.location);
                    Ok(view)
                }
                Value::Unknown | Value::Unmodelled(_) => Ok(Text::unknown(given.location)),
                other => python.as_literal(other, given.location),
            };
            python.brace_formatted(&format, &given.rest, spell).map(Value::Text)
        };
        sql = crate::script::python::heap::text_in(python.by_variant(&Value::Text(sql), fill)?);
    }
    if given.has(1) {
        sql = with_parameters(python, &sql, &given[1], given.location)?;
    }
    python.reader.execute_statement(session, &sql, given.location);
    python.may_raise();
    Ok(frames::of_query(&sql))
}

/// A DataFrame takes expressions as text, and one of those may hold a query.
fn with_subqueries(python: &mut Interpreter<'_, '_>, given: &Given) -> Answer {
    for value in given.rest.values() {
        let Value::Text(expression) = value else { continue };
        for expression in python.reader.holes.each(expression).into_iter().filter(Text::has_query) {
            for step in steps(&Text::from("SELECT ").plus(&expression), Product::Hive) {
                match step {
                    TransferStep::Table(parts, effect) => {
                        affect(python, effect, &Value::Text(Text::joined(&parts, &Text::from("."))), given)?;
                    }
                    _ => python.reader.unknown_call(given.location, given.name()),
                }
            }
        }
    }
    Err(Stop::NotModelled)
}

fn configure(python: &mut Interpreter<'_, '_>, given: &Given) -> Answer {
    let key = given.known(0)?;
    let value = python.text_of(&given[1], given.location)?;
    let lower = key.to_lowercase();
    let names_catalog = lower.strip_prefix("spark.sql.catalog.").is_some_and(|name| !name.contains('.'));
    let session = python.spark_session();
    if is_among(&lower, TELLING_SETTINGS) || names_catalog {
        python.reader.execute_statement(
            session,
            &Text::at(&format!("SET {key}="), given.location).plus(&value),
            given.location,
        );
    } else {
        python.reader.remember(session, &key, value);
    }
    Ok(frame())
}

fn set_option(python: &mut Interpreter<'_, '_>, given: &Given, key: &Value, value: &Value) -> Answer {
    match key.known() {
        Some(key) => python.set_field(given.id(0)?, &key.to_lowercase(), value.clone()),
        None => python.set_field(given.id(0)?, "has unknown options", Value::Bool(true)),
    }
    Ok(given[0].clone())
}

/// What a writer does with the rows of its target, where the call names no mode.
#[derive(Clone, Copy, PartialEq, Eq)]
enum DefaultMode {
    Replace,
    Append,
}

/// Stores a DataFrame. `mode` is a writer's mode, or whether to overwrite.
fn store(
    python: &mut Interpreter<'_, '_>,
    table: &Value,
    mode: &Value,
    default_mode: DefaultMode,
    given: &Given,
) -> Answer {
    let with_mode = &mut |python: &mut Interpreter<'_, '_>, mode: &Value| {
        let overwrites = match (mode, mode.known().map(|mode| mode.to_lowercase()).as_deref()) {
            (Value::Bool(overwrites), _) => *overwrites,
            (_, Some(mode @ ("overwrite" | "append"))) => mode == "overwrite",
            _ => default_mode == DefaultMode::Replace,
        };
        let effect = if overwrites { TableEffect::Overwrite } else { TableEffect::Append };
        affect(python, effect, table, given).map_err(|_| crate::script::flow::Ended)
    };
    Ok(python.by_variant(mode, with_mode)?)
}

fn use_folders(python: &mut Interpreter<'_, '_>, role: FolderRole, paths: &[Value], given: &Given) -> Answer {
    for path in Value::item_cases(&python.reader.holes, paths) {
        if matches!(path, Value::Tuple(_)) || matches!(python.object(&path).as_deref(), Some(Object::List(_))) {
            let inner = python.sequence(&path, given.location)?.items;
            let texts = Value::item_cases(&python.reader.holes, &inner)
                .into_iter()
                .map(|it| if python.object(&it).is_some() { Value::Unknown } else { it });
            use_folders(python, role, &texts.collect::<Vec<_>>(), given)?;
        } else {
            let path = python.text_of(&path, given.location)?;
            python.reader.use_folder(role, &path, given.location);
        }
    }
    python.may_raise();
    Ok(frame())
}

fn load_or_save(python: &mut Interpreter<'_, '_>, given: &Given) -> Answer {
    let id = python.with_options(given)?;
    let is_writer = given.path.starts_with("writer");
    let option = |names: &[&str]| names.iter().map(|name| python.field(id, name)).find(|value| *value != Value::Absent);
    if let Some(table) = option(&["dbtable", "query", "table"]) {
        let url = option(&["url"]).unwrap_or(Value::of(""));
        return python.through_jdbc(&url, &table, given);
    }
    let hudi = |name: &str| option(&[&format!("hoodie.datasource.hive_sync.{name}")]);
    let synced =
        hudi("table").filter(|_| is_writer).map(|table| (hudi("database").unwrap_or(Value::of("default")), table));
    let format = option(&["format"]).and_then(|format| format.known());
    let mode = option(&["mode"]).unwrap_or(Value::Absent);
    let Some(path) = given.has(1).then(|| given[1].clone()).or(option(&["path", "paths"])) else {
        if !format.is_some_and(|format| is_among(&format, "console memory noop rate"))
            || python.field(id, "has unknown options") != Value::Absent
        {
            python.reader.unknown_call(given.location, given.name());
        }
        return Ok(frame());
    };
    if let Some((database, table)) = synced {
        let name = python.text_of(&database, given.location)?.and(".").plus(&python.text_of(&table, given.location)?);
        affect(python, TableEffect::Change, &Value::Text(name), given)?;
    }
    // These formats take a table's name in place of a path.
    if matches!(format.as_deref(), Some("iceberg" | "hive")) && matches!(&path, Value::Text(name) if !name.has('/')) {
        return if is_writer {
            store(python, &path, &mode, DefaultMode::Append, given)
        } else {
            affect(python, TableEffect::Read, &path, given)
        };
    }
    // `parquet` takes any number of paths, and `json` the rows of an RDD.
    let more = given.rest.positional.iter().filter(|_| given.path == "reader.parquet");
    let paths: Vec<Value> = [path].into_iter().chain(more.cloned()).filter(|path| *path != frame()).collect();
    use_folders(python, if is_writer { FolderRole::Write } else { FolderRole::Read }, &paths, given)
}

fn on_delta_table(python: &mut Interpreter<'_, '_>, effect: TableEffect, given: &Given) -> Answer {
    let table = python.as_kind(&given[0], ObjectKind::Library("DeltaTable")).modelled()?;
    match python.field(table, "forPath") {
        Value::Absent => affect(python, effect, &python.field(table, "forName"), given),
        path => use_folders(
            python,
            if matches!(effect, TableEffect::Read | TableEffect::Maintain) {
                FolderRole::Read
            } else {
                FolderRole::Write
            },
            &[path],
            given,
        ),
    }
}

/// Acts on a table of Glue's catalog. The database is the argument at `at`, and the table the next.
fn in_glue_catalog(python: &mut Interpreter<'_, '_>, effect: TableEffect, given: &Given, at: usize) -> Answer {
    let database = given.or(at, given.rest.by_name("name_space").cloned().unwrap_or_default());
    // Glue's names may have a `-` in them, which SQL takes only in quotes.
    let mut part = |value: &Value| {
        let name = python.text_of(value, given.location)?;
        Going::Ok(if name.has('-') { Text::from("`").plus(&name).and("`") } else { name })
    };
    let name = part(&database)?.and(".").plus(&part(&given[at + 1])?);
    affect(python, effect, &Value::Text(name), given)
}

fn with_glue_options(python: &mut Interpreter<'_, '_>, role: FolderRole, options: &Value, given: &Given) -> Answer {
    let dict = python
        .dict(options)
        .unwrap_or(crate::script::python::heap::Dict::new(crate::script::python::heap::DictKind::Plain));
    let option = |name: &str| dict.entries.get(&Value::of(name));
    let url = python.text_of(option("url").unwrap_or(&Value::of("")), given.location)?;
    for statements in ["preactions", "postactions"].into_iter().filter_map(option) {
        let statements = python.text_of(statements, given.location)?;
        Database::of_url(&url).run(python.reader, &statements, given.location);
    }
    match (option("paths").or(option("path")), option("dbtable")) {
        (Some(paths), _) => use_folders(python, role, std::slice::from_ref(paths), given),
        (_, Some(table)) => {
            let as_spark =
                Given { path: if role == FolderRole::Write { "writer.jdbc" } else { "reader.jdbc" }, ..given.clone() };
            python.through_jdbc(option("url").unwrap_or(&Value::of("")), table, &as_spark)
        }
        _ => {
            python.reader.unknown_call(given.location, given.name());
            Ok(frame())
        }
    }
}
