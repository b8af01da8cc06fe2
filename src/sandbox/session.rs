//! The one session of the engine. All SQL goes through here, and so past the guard.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex_lite::Regex;
use serde::{Deserialize, Serialize};

use super::guard::Fence;
use super::shape::Described;
use super::{Cause, Stop};
use crate::model::{Error, HashMap, Place, Result, TableName, join, key_of};
use crate::secret::masked_sql;
use crate::sql::{self, table_in_sql};

/// The metastore takes 128 characters for a name, and the prefix and a hash need some.
const MAX_NAME_PART: usize = 70;
const MAX_MESSAGE_CHARACTERS: usize = 600;

static ROW: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"sqldag-row:([0-9A-F,-]*)").expect("it is constant"));
/// Prompts with the input that they repeat, log lines, timings and stack frames.
static NOISE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(?:\s*$|(?:spark-sql|hive|\d+: jdbc)[^>]*>|[ .]*>|\d\d+[/-]\d\d[/-]\d\d|Time taken|\s+at |INFO|WARN|OK$|[+|])")
        .expect("it is constant")
});
static ERROR: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^(?:\[[A-Z_.0-9]+\]|Error|FAILED|Job aborted)").expect("it is constant"));
static POSITION: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?i)[;(]? ?line (\d+)(?:,? pos |:)\d+[;)]?").expect("it is constant"));
/// What Spark puts before the cause of a job's failure.
static JOB_FAILURE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^Job aborted.*?executor [^)]*\): (?:[\w.$]+: )?").expect("it is constant"));

/// The engine's process, which the command line starts.
pub trait Engine {
    /// Runs one statement. An error means that the engine has gone, or that the user has interrupted it.
    fn execute(&mut self, statement: &str) -> Result<Reply>;

    /// Notes that something is about to be made, in a place that outlasts a crash.
    fn note(&mut self, made: &Made) -> Result<()>;

    fn show_progress(&mut self, work: &str);
}

pub struct Reply {
    pub has_succeeded: bool,
    /// All that the engine has printed, its logs included.
    pub lines: Vec<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Site {
    /// A Spark on this machine, with an empty metastore that is thrown away.
    Local,
    /// The team's own engine, beside production.
    Scratch,
}

/// Something that a run has made, and has to drop. Views come first, since they read the tables.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Made {
    View(TableName),
    Table(TableName),
    Database(String),
}

pub struct Sandbox<'e> {
    pub(super) engine: &'e mut dyn Engine,
    pub(super) fence: Fence,
    pub(super) site: Site,
    made: BTreeSet<Made>,
    /// The real name behind each of the sandbox's, for messages.
    real_names: HashMap<String, TableName>,
    production: HashMap<TableName, Option<Described>>,
}

/// A value of a result, as text. `None` is NULL.
pub(super) type Cell = Option<String>;

impl<'e> Sandbox<'e> {
    pub fn new(engine: &'e mut dyn Engine, fence: Fence, site: Site) -> Self {
        let real_names = HashMap::default();
        let production = HashMap::default();
        Self { engine, fence, site, made: BTreeSet::new(), real_names, production }
    }

    /// Makes the database unless it is there.
    pub fn open(&mut self) -> Result<()> {
        let database = table_in_sql(TableName::new(&self.fence.database));
        match self.run(&format!("DESCRIBE DATABASE {database}")) {
            Ok(_) => return Ok(()),
            Err(Stop::Broken(error)) => return Err(error),
            Err(_) => {}
        }
        let action = format!("create the database {database}");
        self.run(&format!("CREATE DATABASE {database}")).map_err(|stop| stop.into_error(&action))?;
        // Had the CREATE failed, the database would be somebody else's.
        self.note(Made::Database(self.fence.database.clone()))
    }

    /// Drops what a run with this fence has made. Gives what could not be dropped, with the reason.
    pub fn clean_up(&mut self, made: &BTreeSet<Made>) -> Result<Vec<String>> {
        let mut left = Vec::new();
        for made in made {
            let statement = match made {
                Made::View(name) => format!("DROP VIEW IF EXISTS {}", table_in_sql(*name)),
                Made::Table(name) => format!("DROP TABLE IF EXISTS {}", table_in_sql(*name)),
                Made::Database(name) => format!("DROP DATABASE {}", table_in_sql(TableName::new(name))),
            };
            match self.run(&statement) {
                Err(Stop::Broken(error)) => return Err(error),
                // Others may have put tables into the database since, and it is theirs now.
                Err(Stop::Failed(cause) | Stop::Skipped(cause)) if !matches!(made, Made::Database(_)) => {
                    left.push(format!("{statement}: {cause}"));
                }
                _ => {}
            }
        }
        Ok(left)
    }

    pub(super) fn note(&mut self, made: Made) -> Result<()> {
        if self.made.insert(made.clone()) { self.engine.note(&made) } else { Ok(()) }
    }

    /// The name that a table has in the sandbox. `label` tells apart its several copies.
    pub(super) fn name_for(&mut self, label: &str, table: TableName) -> TableName {
        let plain = table.chars().map(|it| if it.is_ascii_alphanumeric() { it } else { '_' }).take(MAX_NAME_PART);
        let bare = format!("{}{label}_{}_{:08x}", self.fence.prefix, String::from_iter(plain), key_of(&*table) as u32);
        self.real_names.insert(bare.clone(), table);
        TableName::new(&format!("{}.{bare}", self.fence.database))
    }

    pub(super) fn run(&mut self, statement: &str) -> Result<Vec<String>, Stop> {
        self.run_from(statement, |_| None)
    }

    /// `place_of` says where a line was written. It counts from the last line, since a statement's head may be rewritten.
    pub(super) fn run_from(
        &mut self,
        statement: &str,
        place_of: impl Fn(usize) -> Option<Place>,
    ) -> Result<Vec<String>, Stop> {
        let text = sql::for_a_prompt(statement).map_err(Stop::skipped)?;
        self.fence.admit(&text).map_err(Stop::skipped)?;
        let reply = self.engine.execute(&text)?;
        if reply.has_succeeded {
            return Ok(reply.lines);
        }
        let line = reply.lines.iter().filter(|line| !NOISE.is_match(line)).find_map(|line| POSITION.captures(line));
        let line = line.and_then(|found| found[1].parse::<usize>().ok());
        let place = line.and_then(|line| place_of(text.lines().count().checked_sub(line)?));
        Err(Stop::Failed(Cause { message: self.message_of(&reply), place }))
    }

    fn message_of(&self, reply: &Reply) -> String {
        let mut said = reply.lines.iter().filter(|line| !NOISE.is_match(line));
        let line = said.clone().find(|line| ERROR.is_match(line)).or(said.next());
        let line = line.map_or("the engine has refused it, and gave no reason", String::as_str);
        let mut message = JOB_FAILURE.replace(&POSITION.replace(line, ""), "").into_owned();
        for (bare, real) in &self.real_names {
            if message.contains(bare) {
                let database = &self.fence.database;
                for spelling in [format!("`{database}`.`{bare}`"), format!("{database}.{bare}"), bare.clone()] {
                    message = message.replace(&spelling, real);
                }
            }
        }
        masked_sql(&message, str::to_owned).trim().chars().take(MAX_MESSAGE_CHARACTERS).collect()
    }

    /// The values of some expressions. Each is printed in hexadecimal behind a mark, since the clients print logs among
    /// their results, and quote nothing.
    pub(super) fn select(&mut self, values: &[String], rest: &str) -> Result<Vec<Vec<Cell>>, Stop> {
        self.select_after("", values, rest)
    }

    fn select_after(&mut self, ctes: &str, values: &[String], rest: &str) -> Result<Vec<Vec<Cell>>, Stop> {
        let cells = join(values.iter().map(|value| format!("coalesce(hex(CAST({value} AS STRING)), '-')")), ", ");
        let lines = self.run(&format!("{ctes}SELECT concat('sqldag-', 'row:', concat_ws(',', {cells})) {rest}"))?;
        let rows = lines.iter().filter_map(|line| ROW.captures(line));
        Ok(rows.map(|row| row[1].split(',').map(decoded).collect()).collect())
    }

    /// Does what `select` does, for a query that gives just one row.
    pub(super) fn select_one(&mut self, ctes: &str, values: &[String], rest: &str) -> Result<Vec<Cell>, Stop> {
        match self.select_after(ctes, values, rest)?.pop() {
            Some(row) if row.len() == values.len() => Ok(row),
            _ => Err(Stop::Broken(Error::new("the engine did not print a query's result"))),
        }
    }

    /// Returns `None` for a table that is not there.
    pub(super) fn describe(&mut self, table: TableName) -> Result<Option<Described>, Stop> {
        let signs = ["not_found", "not found", "cannot be found", "does not exist"];
        match self.run(&format!("DESCRIBE FORMATTED {}", table_in_sql(table))) {
            Ok(lines) => match Described::read(&lines) {
                None => Err(Stop::skipped(format!("the engine lists no columns for {table}"))),
                described => Ok(described),
            },
            Err(Stop::Failed(cause)) if signs.iter().any(|sign| cause.message.to_lowercase().contains(sign)) => {
                Ok(None)
            }
            Err(stop) => Err(stop),
        }
    }

    pub(super) fn in_production(&mut self, table: TableName) -> Result<Option<Described>, Stop> {
        if !self.production.contains_key(&table) {
            let described = self.describe(table)?;
            self.production.insert(table, described);
        }
        Ok(self.production[&table].clone())
    }
}

fn decoded(cell: &str) -> Cell {
    hex::decode(cell).ok().map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
}

/// A count, or a sum of counts, which is NULL where there is nothing to add up.
pub(super) fn number(cell: &Cell) -> u64 {
    cell.as_deref().and_then(|text| text.parse().ok()).unwrap_or(0)
}
