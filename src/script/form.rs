//! The forms that a script can have, and how a file's name tells its form and its task's id.

use crate::model::TaskId;

/// Other extensions that teams give to files of plain SQL.
const PLAIN_SQL: [&str; 9] = ["sql", "hql", "q", "ql", "sparksql", "hiveql", "hivesql", "hive", "hsql"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Form {
    Sql,
    Jinja,
    Shell,
    Python,
    /// A notebook of Databricks, in either of its languages.
    Notebook,
    DataX,
}

impl Form {
    /// What a file looks like by its name; `None` for one that is no script by any usual name.
    pub fn of(path: &str) -> Option<Self> {
        match path.rsplit_once('.')?.1.to_ascii_lowercase().as_str() {
            "sh" | "bash" | "ksh" => Some(Self::Shell),
            "py" => Some(Self::Python),
            "j2" | "jinja" | "jinja2" => Some(Self::Jinja),
            "json" => Some(Self::DataX),
            other => PLAIN_SQL.contains(&other).then_some(Self::Sql),
        }
    }

    /// Returns whether a script of this form starts its own engines.
    pub fn is_program(self) -> bool {
        !matches!(self, Self::Sql | Self::Jinja)
    }
}

/// Returns the id of a script's task. `daily/orders.sql` and `daily/orders.sql.j2` are both `daily.orders`.
pub fn task_id(path: &str) -> TaskId {
    let stem = |path: &'_ str| {
        path.rsplit_once('.').filter(|(_, end)| !end.contains('/')).map_or(path.len(), |(stem, _)| stem.len())
    };
    let mut id = &path[..stem(path)];
    if Form::of(path) == Some(Form::Jinja) && Form::of(id) == Some(Form::Sql) {
        id = &id[..stem(id)];
    }
    TaskId::new(&id.replace('/', "."))
}

/// Returns whether the text has the first line that Databricks gives to a notebook which it exports.
pub fn starts_notebook(text: &str) -> bool {
    ["# Databricks notebook source", "-- Databricks notebook source"].iter().any(|line| text.starts_with(line))
}
