//! The parameters of a task of DolphinScheduler's, and the ways in which they reach its text.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex_lite::{Captures, Regex};
use serde_json::Value;

use super::export::text;
use crate::compare::placeholder::{self, Placeholder};
use crate::compare::properties::{MAX_LOOKUPS, MAX_NESTING};
use crate::model::DateMacros;
use crate::secret::is_secret_name;

static REFERENCE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\$\{([\w.-]+)\}|\$\[[^\]\n]*\]").expect("it is constant"));
/// A reference in a SQL task includes the quotes around it.
static IN_SQL: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"['"]\$\{([\w.-]+)\}['"]|\$\{([\w.-]+)\}|['"]*!\{([\w.-]+)\}['"]*|\$\[[^\]\n]*\]"#)
        .expect("it is constant")
});
/// A value of one of these types is bound with no quotes.
const BARE_TYPES: [&str; 5] = ["INTEGER", "LONG", "FLOAT", "DOUBLE", "BOOLEAN"];

pub struct Parameters<'a> {
    /// The value and the type of each parameter.
    declared: BTreeMap<String, (String, String)>,
    /// The names to which a task of the workflow gives a value as it runs.
    passed_on: &'a BTreeSet<String>,
    macros: DateMacros,
    lookups: Cell<usize>,
}

impl<'a> Parameters<'a> {
    /// Takes the parameters in order. Of several with one name, the last counts.
    pub fn new<'v>(
        given: impl Iterator<Item = &'v Value>,
        passed_on: &'a BTreeSet<String>,
        macros: DateMacros,
    ) -> Self {
        let declared = given.map(|it| (text(it, &["prop"]), (text(it, &["value"]), text(it, &["type"])))).collect();
        Self { declared, passed_on, macros, lookups: Cell::new(0) }
    }

    /// Returns `None` for a name that DolphinScheduler leaves as it is.
    fn value(&self, name: &str, depth: usize) -> Option<String> {
        if name.starts_with("system.") {
            let date = self.macros.read(&format!("${{{name}}}"));
            return Some(date.map_or_else(|| placeholder::open(name), placeholder::date));
        }
        if self.passed_on.contains(name) {
            return Some(placeholder::open(name));
        }
        let (raw, _) = self.declared.get(name)?;
        self.lookups.set(if depth == 0 { 0 } else { self.lookups.get() + 1 });
        // An empty value is one for the launch form to fill. A password is copied nowhere.
        if raw.is_empty() || is_secret_name(name) || depth > MAX_NESTING || self.lookups.get() > MAX_LOOKUPS {
            return Some(placeholder::open(name));
        }
        let filled = self.filled_at(raw, depth + 1);
        let value = match placeholder::as_date(&filled) {
            Some(date) => placeholder::Value::Date(date),
            None if placeholder::has_any(&filled) || depth > 0 => return Some(filled),
            None => placeholder::Value::Text(filled),
        };
        Some(Placeholder { name: name.replace(['.', '-'], "_"), value }.spelled())
    }

    fn date(&self, raw: &str) -> String {
        self.macros.read(raw).map_or(raw.to_owned(), placeholder::date)
    }

    fn filled_at(&self, raw: &str, depth: usize) -> String {
        let value = |found: &Captures<'_>| match found.get(1).map(|name| name.as_str()) {
            // Within another parameter, a name can only be one of the project's own parameters.
            Some(name) if depth > 0 => self.value(name, depth).unwrap_or_else(|| placeholder::open(name)),
            Some(name) => self.value(name, depth).unwrap_or(found[0].to_owned()),
            None => self.date(&found[0]),
        };
        REFERENCE.replace_all(raw, value).into_owned()
    }

    /// Fills the parameters into a text, as DolphinScheduler does for any task but a SQL task.
    pub fn filled(&self, raw: &str) -> String {
        self.filled_at(raw, 0)
    }

    /// Returns the parameters that a script names, as variables for it.
    pub fn named_in(&self, script: &str) -> BTreeMap<String, String> {
        let names = REFERENCE.captures_iter(script).filter_map(|found| Some(found.get(1)?.as_str()));
        names
            .filter(|name| !name.starts_with("system."))
            .filter_map(|name| Some((name.to_owned(), self.value(name, 0)?)))
            .collect()
    }

    /// A SQL task binds `${name}` as a parameter of JDBC's, so a text arrives in quotes. `!{name}` is pasted in.
    pub fn bound_into(&self, sql: &str, undecided: &mut Vec<String>) -> String {
        let mut bound = String::new();
        let mut done = 0;
        let mut is_in_string = false;
        for found in IN_SQL.captures_iter(sql) {
            let Some(whole) = found.get(0) else { continue };
            let before = &sql[done..whole.start()];
            let line = before.rsplit('\n').next().unwrap_or_default();
            is_in_string = (is_in_string && line == before) ^ (line.matches('\'').count() % 2 == 1);
            bound += before;
            done = whole.end();
            let Some(name) = (1..=3).find_map(|group| found.get(group)).map(|name| name.as_str()) else {
                bound += &self.date(whole.as_str());
                continue;
            };
            let value = self.value(name, 0).unwrap_or_else(|| placeholder::open(name));
            let is_in_name = |it: char| it.is_alphanumeric() || it == '_' || it == '.';
            let is_glued = found.get(2).is_some()
                && (is_in_string || before.ends_with(is_in_name) || sql[done..].starts_with(is_in_name));
            if is_glued {
                undecided.push(format!("`${{{name}}}` stands inside a name or a string, where a SQL task cannot bind it; it would now be pasted in"));
            }
            let is_bare = self.declared.get(name).is_some_and(|(_, kind)| BARE_TYPES.contains(&kind.as_str()));
            bound += &if found.get(3).is_some() || is_bare || is_glued { value } else { format!("'{value}'") };
        }
        bound + &sql[done..]
    }
}
