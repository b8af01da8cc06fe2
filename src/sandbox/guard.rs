//! The last look at a statement before the engine gets it.
//!
//! The guard trusts nothing that the rewriter has done. It parses and binds the very text that will be sent, and lets it
//! pass only if it is of a known kind and writes nothing but this run's own tables.

use crate::bind;
use crate::model::{Dialect, HashMap, Name, SourceFile};
use crate::sql::plan::{Action, Alteration, CreateKind, TableRef};
use crate::sql::{self, Context, Unit, Word, WordKind};

/// These functions can call any method of the JVM.
const REFLECTING_FUNCTIONS: [&str; 4] = ["reflect", "reflect2", "try_reflect", "java_method"];
const FILE_FORMATS: [&str; 6] = ["parquet", "orc", "csv", "json", "text", "avro"];
const TABLE_FORMATS: [&str; 3] = ["parquet", "delta", "iceberg"];
const ENGINE_SETTINGS: [&str; 7] = ["spark.", "hive.", "mapred", "tez.", "parquet.", "orc.", "yarn."];
/// A setting with one of these in its name could send a write elsewhere, or load code.
const REDIRECTING: [&str; 12] = [
    "dir",
    "path",
    "location",
    "warehouse",
    ".metastore.",
    "hook",
    "class",
    "jars",
    ".cli.",
    "fs.",
    "script",
    "output.file",
];
/// With one of these settings, the engine would read a statement otherwise than the guard does.
const MISLEADING: [&str; 4] = ["catalog", "parser.escaped", "doublequoted", "variable.substitute"];

/// What belongs to one run of the sandbox.
pub struct Fence {
    pub database: String,
    /// The name of each of the run's tables and views starts with this.
    pub prefix: String,
    pub dialect: Dialect,
    /// The temporary views that the engine has now, each with the statement that drops it. That spells the name as the
    /// CREATE did, since another case or other quotes could mean a real view.
    pub(super) temporary_views: HashMap<Name, String>,
}

#[derive(PartialEq)]
pub(super) enum Setting {
    /// The setting tunes the engine, or changes what a query gives.
    Passed,
    /// The setting is a variable, which has been filled in, or says only where files go.
    LeftOut,
    Refused,
}

impl Setting {
    pub(super) fn named(key: &str) -> Self {
        let key = key.to_lowercase();
        if MISLEADING.iter().any(|part| key.contains(part)) && !key.starts_with("hive.variable.") {
            Self::Refused
        } else if ENGINE_SETTINGS.iter().any(|start| key.starts_with(start))
            && !REDIRECTING.iter().chain(&MISLEADING).any(|part| key.contains(part))
        {
            Self::Passed
        } else {
            Self::LeftOut
        }
    }
}

/// Code of the script's own that a query would have the engine run.
pub(super) fn foreign_code(words: &[Word]) -> Option<String> {
    for pair in words.windows(2) {
        if REFLECTING_FUNCTIONS.contains(&pair[0].name.as_str()) && pair[1].is("(") {
            return Some(format!("`{}` can run any code", pair[0].name));
        }
        if pair[0].is("using") && pair[1].kind == WordKind::Text {
            return Some("its TRANSFORM starts a program".to_owned());
        }
    }
    None
}

/// Returns whether a temporary view is over something other than a query or files, such as a database behind JDBC.
pub(super) fn is_over_a_connector(words: &[Word]) -> bool {
    let mut head = words.windows(2).take_while(|pair| !pair[0].is("as"));
    head.any(|pair| pair[0].is("using") && !FILE_FORMATS.iter().any(|format| pair[1].is(format)))
}

impl Fence {
    pub fn new(database: &str, dialect: Dialect) -> Self {
        Self::with_prefix(database, dialect, &format!("sqldag_{:08x}_", fastrand::u32(..)))
    }

    /// Makes the fence of an earlier run again, from its prefix.
    pub fn with_prefix(database: &str, dialect: Dialect, prefix: &str) -> Self {
        Self { database: database.to_owned(), prefix: prefix.to_owned(), dialect, temporary_views: HashMap::default() }
    }

    fn own(&self, table: &TableRef) -> Result<(), String> {
        let is_own = table.name.database() == Some(&self.database) && table.name.bare().starts_with(&self.prefix);
        if is_own { Ok(()) } else { Err(format!("it would write {}, which is outside the sandbox", table.name)) }
    }

    /// Returns the reason for which a statement must not run.
    pub(super) fn admit(&self, text: &str) -> Result<(), String> {
        if text.contains("${") {
            return Err("it holds a `${…}` that only the engine would fill in".to_owned());
        }
        // A `;` within a string has been spelled as an escape, so any that is left would end the statement.
        if text.contains(';') {
            return Err("it is not one statement".to_owned());
        }
        if let Some(key) = sql::setting_in(text) {
            return match Setting::named(key) {
                Setting::Passed => Ok(()),
                _ => Err(format!("the setting {key} could reach outside the sandbox")),
            };
        }
        if sql::adds_resource(text) || self.temporary_views.values().any(|drop| drop == text) {
            return Ok(());
        }
        let unit =
            Unit::new(SourceFile::new("", text.to_owned()), Context { dialect: self.dialect, ..Context::default() });
        let plan = unit.parse();
        if let Some(finding) = plan.parse_findings.iter().find(|finding| finding.kind.hides_tables()) {
            return Err(format!("it cannot be read once it is rewritten: {}", finding.message));
        }
        let ([statement], Some(words)) = (&plan.statements[..], sql::words(text)) else {
            return Err("it is not one statement of a known kind".to_owned());
        };
        foreign_code(&words).map_or(Ok(()), Err)?;
        if statement.actions.is_empty() {
            return self.admit_without_tables(&words);
        }
        for action in &statement.actions {
            self.admit_action(action, &words)?;
        }
        for action in bind::bind(&plan, &unit, &|_| None).statements.iter().flatten() {
            action.target().map_or(Ok(()), |target| self.own(target))?;
        }
        Ok(())
    }

    /// Admits only the known kinds of action. Their targets are checked later, once they are bound.
    fn admit_action(&self, action: &Action, words: &[Word]) -> Result<(), String> {
        let is_known = match action {
            Action::Query(_) | Action::Insert(_) | Action::Change(_) | Action::Drop(_) | Action::Clear { .. } => true,
            Action::Create(create) => {
                let head =
                    words.iter().take_while(|word| create.query_span.is_none_or(|it| word.span.start < it.start));
                let head: Vec<&Word> = head.collect();
                let names_a_store = |pair: &[&Word]| {
                    pair[0].is("using") && !TABLE_FORMATS.iter().any(|format| pair[1].is(format))
                        || ["tblproperties", "serde", "inputformat"].iter().any(|word| pair[0].is(word))
                };
                let is_plain = !create.external && create.like.is_none() && !head.windows(2).any(names_a_store);
                is_plain && create.kind != CreateKind::AlteredView
            }
            Action::Move { from, partition, .. } => self.own(from).is_ok() && partition.is_empty(),
            Action::Alter { alteration, .. } => {
                alteration.changes_columns() && !matches!(alteration, Alteration::Evolve)
            }
            Action::DefineView { .. } => !is_over_a_connector(words),
            Action::Function(function) => function.name.temporary,
            _ => false,
        };
        if is_known { Ok(()) } else { Err("a statement of this kind could reach outside the sandbox".to_owned()) }
    }

    fn admit_without_tables(&self, words: &[Word]) -> Result<(), String> {
        let spelled: Vec<&str> = words.iter().map(|word| if word.is(".") { "." } else { word.name.as_str() }).collect();
        let is_known = match spelled[..] {
            ["describe", ..] | ["drop", "temporary", "function" | "macro", ..] => true,
            // With no CASCADE, the engine drops only a database that is empty.
            ["create" | "drop", "database", ref name @ ..] => name.concat() == self.database,
            _ => false,
        };
        if is_known { Ok(()) } else { Err("a statement of this kind could reach outside the sandbox".to_owned()) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fence() -> Fence {
        Fence::with_prefix("box", Dialect::Spark, "own_")
    }

    #[test]
    fn it_refuses_what_the_rewriter_should_never_give_it() {
        for statement in [
            "INSERT INTO d.t SELECT 1",
            "INSERT INTO box.another SELECT 1",
            "INSERT INTO own_t SELECT 1",
            "FROM d.t INSERT INTO box.own_t SELECT 1 INSERT INTO d.u SELECT 2",
            "INSERT OVERWRITE DIRECTORY '/p' SELECT 1",
            "INSERT OVERWRITE parquet.`/p` SELECT 1",
            "CREATE TABLE box.own_t (a INT) LOCATION '/p'",
            "CREATE TABLE box.own_t USING parquet OPTIONS (path '/p') AS SELECT 1",
            "CREATE TABLE box.own_t (a INT) USING jdbc",
            "CREATE TABLE box.own_t (a INT) TBLPROPERTIES ('write.data.path' = '/p')",
            "CREATE TABLE box.own_t LIKE d.t",
            "ALTER TABLE box.own_t ADD PARTITION (dt = '1') LOCATION '/p'",
            "ALTER TABLE box.own_t SET SERDEPROPERTIES ('path' = '/p')",
            "ALTER TABLE d.t RENAME TO box.own_t",
            "ALTER TABLE box.own_t EXCHANGE PARTITION (dt = '1') WITH TABLE d.t",
            "LOAD DATA INPATH '/p' INTO TABLE box.own_t",
            "CREATE TEMPORARY VIEW v USING jdbc OPTIONS (url 'x')",
            "DROP VIEW v",
            "DROP DATABASE box CASCADE",
            "DROP DATABASE d",
            "SELECT 1; DROP TABLE d.t",
            "SELECT `reflect`('a', 'b')",
            "SELECT TRANSFORM(a) USING 'rm' FROM d.t",
            "SELECT '${env:X}'",
            "SET spark.sql.defaultCatalog=other",
            "SET hive.exec.stagingdir=/p",
            "dfs -rm -r /p",
            "USE d",
        ] {
            assert!(fence().admit(statement).is_err(), "{statement}");
        }
        assert_eq!(fence().admit("INSERT INTO box.own_t SELECT * FROM d.t"), Ok(()));
    }
}
