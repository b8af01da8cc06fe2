//! What scripts hand to the warehouse's engines, session by session.

use std::rc::Rc;
use std::sync::LazyLock;

use regex_lite::Regex;

use super::disk::Content;
use super::handed::{Call, Handed, Handing};
use super::reader::Reader;
use super::text::{Location, Text};
use crate::model::Dialect;
use crate::sql::{Delivery, TableEffect};

static USE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?i)^\s*(?:use|set\s+catalog)\s+[^;\n]+;?\s*$").expect("it is constant"));
static SET: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?is)^\s*set\s+(?:hivevar:)?([\w.]+)\s*=\s*(.*?)[\s;]*$").expect("it is constant"));

/// An index into a reader's calls.
#[derive(Clone, Copy)]
pub struct Session(usize);

impl Reader<'_> {
    /// Starts a session of a client such as `hive`, or of the DAG's own engine if there are no `variables`.
    pub fn start_client(&mut self, dialect: Dialect, variables: Option<Vec<(String, Text)>>) -> Session {
        self.gathered.calls.push(Call { dialect, variables, parts: Vec::new(), is_interactive: false });
        Session(self.gathered.calls.len() - 1)
    }

    pub fn start_interactive(&mut self, dialect: Dialect, variables: Vec<(String, Text)>) -> Session {
        self.gathered.calls.push(Call { dialect, variables: Some(variables), parts: Vec::new(), is_interactive: true });
        Session(self.gathered.calls.len() - 1)
    }

    pub fn execute(&mut self, session: Session, sql: Text, delivery: Option<Delivery>) {
        let sql = if delivery.is_some() { self.without_byte_order_mark(sql) } else { sql };
        self.hand(session, sql, Handing::Sql(delivery));
    }

    /// Records that a call or a tool acts on a table without any SQL.
    pub fn affect(&mut self, session: Session, effect: TableEffect, table: Text, location: Location) {
        // A name is often typed far from the call that decides what happens to it.
        let name = self.holes.map(&table, &mut |_, name| {
            if name.words().is_empty() { Text::at("``.", location) } else { Text::at(&name.to_string(), location) }
        });
        self.hand(session, name, Handing::Effect(effect));
    }

    /// Records one statement of an interactive session. What it sets for later ones holds only on the paths that pass
    /// it.
    pub fn execute_statement(&mut self, session: Session, sql: &Text, location: Location) {
        let sql = self.with_settings(session, &sql.clone().placed(location));
        let variants: Vec<String> = self.holes.each(&sql).iter().map(Text::to_string).collect();
        if variants.iter().all(|variant| USE.is_match(variant)) {
            let names_catalog = |variant: &String| variant.contains('.') || variant.to_lowercase().contains("catalog ");
            if variants.iter().any(names_catalog) {
                self.remember(session, " catalog", sql);
                return self.remember(session, " database", Text::default());
            }
            return self.remember(session, " database", sql);
        }
        let raw = sql.to_string();
        if let Some(found) = SET.captures(&raw).filter(|_| self.gathered.calls[session.0].dialect == Dialect::Spark) {
            let value = found.get(2).map(|value| sql.at_bytes(&raw, value.range())).unwrap_or_default();
            self.remember(session, &found[1], value);
        }
        self.execute(session, sql, Some(Delivery::OneStatement));
    }

    /// The value that a statement or a call has given to a setting of the session.
    pub fn setting(&self, session: Session, name: &str) -> Option<Text> {
        self.disk.get(&key(session, name)).map(Content::text)
    }

    pub fn remember(&mut self, session: Session, name: &str, value: Text) {
        self.disk.insert(key(session, name), Content::of(value));
    }

    /// Replaces each `${name}` that the session has set, as Spark would.
    fn with_settings(&self, session: Session, sql: &Text) -> Text {
        let mut parts = sql.split_by(&Text::from("${")).into_iter();
        let mut filled = parts.next().unwrap_or_default();
        for part in parts {
            let value = |(name, rest): (Text, Text)| {
                Some(self.setting(session, name.known()?.trim_start_matches("hivevar:"))?.plus(&rest))
            };
            match part.split_at_first('}').and_then(value) {
                Some(value) => filled.push(&value),
                None => filled = filled.and("${").plus(&part),
            }
        }
        filled
    }

    fn hand(&mut self, session: Session, text: Text, kind: Handing) {
        self.budget.engine_call();
        let whereabouts = [" catalog", " database"].map(|name| self.setting(session, name).unwrap_or_default());
        let whereabouts = whereabouts.map(|statement| self.holes.narrowed(&statement));
        let text = self.holes.narrowed(&text);
        let text = self.bounded(text);
        self.gathered.calls[session.0].parts.push(Handed { text, kind, branch: self.branch, whereabouts });
    }
}

/// Settings are kept beside the files, so that they are merged like all else that a path has changed.
fn key(session: Session, name: &str) -> Rc<str> {
    format!("\0setting {} {name}", session.0).into()
}
