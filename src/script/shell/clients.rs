//! The clients through which scripts hand SQL to an engine.

use super::Shell;
use crate::model::{Client, Dialect};
use crate::script::ProgramFindingKind;
use crate::script::flow::Going;
use crate::script::session::Session;
use crate::script::text::{Location, Text};
use crate::script::transfer::{Database, Product};
use crate::script::words::{is_among, is_option, operands, option, options};
use crate::sql::{Delivery, TableEffect};

#[derive(Clone, Copy)]
pub enum ClientKind {
    Warehouse(Client),
    Other(&'static OtherClient),
}

/// The options by which the client of another engine is told what to run, and where.
pub struct OtherClient {
    names: &'static str,
    product: Product,
    sql: &'static [&'static str],
    file: &'static [&'static str],
    database: &'static [&'static str],
    /// The options that take `name=value`, for the client's own variables.
    variable: &'static [&'static str],
    /// Its other options that take the next word.
    valued: &'static str,
}

const OTHER_CLIENTS: [OtherClient; 6] = [
    OtherClient {
        names: "mysql mariadb obclient mysqlimport mysqldump",
        product: Product::MySql,
        sql: &["-e", "--execute"],
        file: &[],
        database: &["-D", "--database"],
        variable: &[],
        valued: "-h -P -u -S -w --where --host --port --user --socket --default-character-set",
    },
    OtherClient {
        names: "psql gsql",
        product: Product::PostgreSql,
        sql: &["-c", "--command"],
        file: &["-f", "--file"],
        database: &["-d", "--dbname"],
        variable: &["-v", "--set", "--variable"],
        valued: "-h -p -U -o -F -P -L --host --port --username",
    },
    OtherClient {
        names: "trino presto trino-cli presto-cli",
        product: Product::Trino,
        sql: &["--execute"],
        file: &["-f", "--file"],
        database: &["--schema"],
        variable: &[],
        valued: "--server --user --catalog --output-format --source --session",
    },
    OtherClient {
        names: "impala-shell",
        product: Product::Impala,
        sql: &["-q", "--query"],
        file: &["-f", "--query_file"],
        database: &["-d", "--database"],
        variable: &["--var"],
        valued: "-i -u -o -s -Q --impalad --user --output_file --output_delimiter",
    },
    OtherClient {
        names: "clickhouse-client clickhouse",
        product: Product::ClickHouse,
        sql: &["-q", "--query"],
        file: &["--queries-file"],
        database: &["-d", "--database"],
        variable: &[],
        valued: "-h -u -f --host --port --user --password --format",
    },
    OtherClient {
        names: "sqlplus",
        product: Product::Oracle,
        sql: &[],
        file: &[],
        database: &[],
        variable: &[],
        valued: "",
    },
];

pub fn client_named(name: &str) -> Option<ClientKind> {
    Some(match name {
        "beeline" | "hive2" => ClientKind::Warehouse(Client::Beeline),
        "hive" => ClientKind::Warehouse(Client::Hive),
        "spark-sql" | "spark2-sql" | "spark3-sql" => ClientKind::Warehouse(Client::SparkSql),
        _ => ClientKind::Other(OTHER_CLIENTS.iter().find(|client| is_among(name, client.names))?),
    })
}

/// What a client of the warehouse is asked to do.
#[derive(Default)]
struct Request {
    /// What runs before the SQL itself. Each text is cut into statements by itself.
    before: Vec<(Text, Option<Delivery>)>,
    sql: Vec<(Text, Option<Delivery>)>,
    variables: Vec<(String, Text)>,
    /// The outside database that the client connects to. Beeline can talk to any.
    other: Option<Database>,
}

impl Shell<'_, '_> {
    pub(super) fn client(&mut self, name: &str, kind: ClientKind, words: &[Text], location: Location) -> Going {
        // A choice may stay in the SQL, but must be made where it decides what an option is.
        let holes = &self.reader.holes;
        let is_sql = |at: usize| at > 0 && words[at - 1].is("-e") && matches!(kind, ClientKind::Warehouse(_));
        let others: Vec<Text> =
            (0..words.len()).map(|at| if is_sql(at) { Text::default() } else { words[at].clone() }).collect();
        let has_choices = others.iter().any(|word| holes.first_choice(word).is_some());
        self.with_plain_words(if has_choices { &others } else { &[] }, &mut |shell, plain| {
            let word = |at: usize| plain.get(at).filter(|_| !is_sql(at)).unwrap_or(&words[at]).clone();
            let words: Vec<Text> = (0..words.len()).map(word).collect();
            match kind {
                ClientKind::Warehouse(client) => shell.warehouse_client(name, client, &words, location),
                ClientKind::Other(client) => shell.other_client(name, client, &words, location),
            }
            Ok(())
        })
    }

    fn warehouse_client(&mut self, name: &str, client: Client, words: &[Text], location: Location) {
        let Some(mut request) = self.request(client, words, location) else { return self.end_of_program(location) };
        if request.sql.is_empty() {
            request.sql.push((self.take_input(location), Some(Delivery::StandardInput(client))));
        }
        if let Some(database) = &request.other {
            for (sql, _) in &request.sql {
                _ = database.run(self.reader, sql, location);
            }
            return self.end_of_program(location);
        }
        let settings = &self.reader.project.settings;
        let is_ours =
            name == "beeline" && settings.engine.program.as_ref().is_some_and(|program| program.ends_with(name));
        let dialect = match client {
            _ if is_ours => settings.dialect,
            Client::SparkSql => Dialect::Spark,
            _ => Dialect::Hive,
        };
        // The engine fills in `${env:NAME}` itself.
        let sql: String = request.sql.iter().chain(&request.before).map(|(sql, _)| sql.to_string()).collect();
        if sql.contains("${env:") {
            let environment = self.environment().into_iter().map(|(name, value)| (format!("env:{name}"), value));
            request.variables.extend(environment.filter(|(name, _)| sql.contains(name)));
        }
        let session: Session = self.reader.start_client(dialect, Some(request.variables));
        for (text, delivery) in request.before.into_iter().chain(request.sql) {
            self.reader.execute(session, text.placed(location), delivery);
        }
        self.end_of_engine_call(location);
    }

    /// Reads a client's arguments. Returns `None` where it is asked to run no SQL at all.
    fn request(&mut self, client: Client, words: &[Text], location: Location) -> Option<Request> {
        let mut request = Request::default();
        let mut words = words.iter();
        while let Some(word) = words.next() {
            let raw = word.to_string();
            let joined = word.split_at_first('=').filter(|_| raw.starts_with("--"));
            let glued = ["-e", "-f"]
                .into_iter()
                .find_map(|flag| Some((Text::from(flag), word.after(flag).filter(|rest| !rest.is_empty())?)));
            let (flag, value) = joined.or(glued).map_or((raw, None), |(flag, value)| (flag.to_string(), Some(value)));
            let mut value = || value.clone().or_else(|| words.next().cloned()).unwrap_or_default();
            match flag.trim_start_matches('-') {
                _ if !flag.starts_with('-') && !request.sql.is_empty() => self.reader.note(
                    ProgramFindingKind::Unknown,
                    word.location(),
                    "this word is not part of the SQL before it: a quote or a space has ended that",
                ),
                _ if !flag.starts_with('-') => {}
                "e" => request.sql.push((value(), Some(Delivery::Argument(client)))),
                "f" => request.sql.push((self.sql_file(&value(), location), Some(Delivery::File(client)))),
                "i" => request.before.push((self.sql_file(&value(), location), Some(Delivery::File(client)))),
                "d" | "define" | "hivevar" | "hiveconf" | "conf" => {
                    let binding = value();
                    self.reader.refuse_carriage_return(&binding);
                    request
                        .variables
                        .extend(binding.split_at_first('=').map(|(name, value)| (name.to_string(), value)));
                }
                "database" => request.before.push((Text::at("USE ", location).plus(&value()), None)),
                "u" => match Database::of_url(&value()) {
                    Database { product: Product::Hive | Product::Other, name, .. } => {
                        request.before.extend(name.map(|name| (Text::at("USE ", location).plus(&name), None)));
                    }
                    other => request.other = Some(other),
                },
                "p" | "password" | "n" | "w" | "master" | "name" | "queue" | "jars" | "deploy-mode"
                | "num-executors" | "executor-memory" | "executor-cores" | "driver-memory" => _ = value(),
                "service" if matches!(value().to_string().as_str(), "cli" | "beeline") => {}
                "version" | "help" | "service" => return None,
                _ => {}
            }
        }
        Some(request)
    }

    fn sql_file(&mut self, path: &Text, location: Location) -> Text {
        self.file(path).unwrap_or_else(|why| {
            self.reader.unknown_sql(location, format!("the file of SQL {} {why}", self.reader.shown(path)));
            Text::default()
        })
    }

    fn other_client(&mut self, name: &str, client: &OtherClient, words: &[Text], location: Location) {
        let words: Vec<Text> = words.iter().flat_map(|word| with_last_flag_apart(word, client)).collect();
        let valued = [client.sql, client.file, client.database, client.variable, &[client.valued]].concat().join(" ");
        let operands = operands(&words, &valued);
        let named = option(&words, client.database).or(operands
            .first()
            .cloned()
            .filter(|_| is_among(client.names.split(' ').next().unwrap_or_default(), "mysql psql")));
        let mut database = match named {
            Some(url) if url.to_string().contains("://") => Database::of_url(&url),
            // psql also takes a list of settings.
            Some(list) if list.has('=') => {
                Database { name: list.words().iter().find_map(|word| word.after("dbname=")), ..Database::default() }
            }
            name => Database { name, catalog: option(&words, &["--catalog"]), ..Database::default() },
        };
        database.product = client.product;
        if name == "mysqldump" {
            let tables = Some(&operands[operands.len().min(1)..]).filter(|tables| !tables.is_empty());
            for table in tables.unwrap_or(&[Text::unknown(location)]) {
                database.use_table(self.reader, table, TableEffect::Read, location);
            }
            return self.end_of_program(location);
        }
        if name == "mysqlimport" {
            for path in operands.iter().skip(1) {
                let table =
                    path.split_by(&Text::from("/")).pop().unwrap_or_default().split_by(&Text::from(".")).remove(0);
                database.use_table(self.reader, &table, TableEffect::Append, location);
            }
            return self.end_of_program(location);
        }
        let mut texts = options(&words, client.sql);
        let files = options(&words, client.file).into_iter().chain(operands.iter().filter_map(|word| word.after("@")));
        texts.extend(files.map(|path| self.file(&path).unwrap_or(Text::unknown(location))).collect::<Vec<_>>());
        if texts.is_empty() && !words.iter().any(|word| word.is("--version") || word.is("--help")) {
            texts.push(self.take_input(location));
        }
        for mut sql in texts {
            if let Some(path) = sql.after("source ").filter(|path| path.words().len() == 1) {
                sql = self.file(&path.trim(|it| " ;\n".contains(it))).unwrap_or(sql);
            }
            for (name, value) in options(&words, client.variable).iter().filter_map(|word| word.split_at_first('=')) {
                let quoted = Text::from("'").plus(&value).and("'");
                for (spelling, value) in [
                    ("${var:%}", &value),
                    ("${VAR:%}", &value),
                    (":'%'", &quoted),
                    (" :%", &Text::from(" ").plus(&value)),
                ] {
                    sql = sql.replaced(&Text::from(&*spelling.replace('%', &name.to_string())), value);
                }
            }
            database.run(self.reader, &sql, location);
        }
        self.end_of_program(location);
    }
}

/// In `mysql -Ne SQL` and `psql -tAc SQL`, the last of several letters takes the next word.
fn with_last_flag_apart(word: &Text, client: &OtherClient) -> Vec<Text> {
    let last = word.last().map(|last| format!("-{}", last.value)).unwrap_or_default();
    let are_switches = is_option(word)
        && word.len() > 2
        && word[1..word.len() - 1].iter().all(|letter| "NsBvrtAqXEaw".contains(letter.value));
    if are_switches && client.sql.contains(&last.as_str()) { vec![Text::from(&*last)] } else { vec![word.clone()] }
}
