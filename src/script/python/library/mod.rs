//! The table of what is modelled of Python's built-ins, of libraries and of Jinja's filters. Each file here holds one
//! part of it, and `modelling` says how a row is written.

mod arguments;
mod builtins;
mod collections;
mod config;
mod databases;
mod dates;
mod files;
mod frames;
mod objects;
mod process;
mod regex;
mod spark;
mod storage;
mod text;
mod threads;

use std::sync::LazyLock;

use super::Interpreter;
use super::modelling::{Given, Model, Stop};
use super::parameters::Arguments;
use super::value::Value;
use crate::model::{HashMap, HashSet, Name};
use crate::script::flow::{Ended, Going};
use crate::script::holes::MAX_VARIANTS;
use crate::script::words::is_among;

pub struct Entry {
    path: &'static str,
    parameters: Vec<&'static str>,
    model: Model,
}

static TABLE: LazyLock<HashMap<&'static str, Entry>> = LazyLock::new(|| {
    let parts = [
        arguments::TABLE,
        builtins::TABLE,
        collections::TABLE,
        config::TABLE,
        databases::TABLE,
        dates::TABLE,
        files::TABLE,
        objects::TABLE,
        process::TABLE,
        regex::TABLE,
        frames::TABLE,
        spark::TABLE,
        storage::TABLE,
        text::TABLE,
        threads::TABLE,
        super::airflow::TABLE,
        super::jinja::TABLE,
        super::notebook::TABLE,
    ];
    let mut table = HashMap::default();
    for (paths, parameters, model) in parts.into_iter().flatten() {
        for path in paths.split_whitespace() {
            table.insert(path, Entry { path, parameters: parameters.split_whitespace().collect(), model: *model });
        }
    }
    table
});

/// Every name in the table, and every beginning of one up to a dot.
static NAMES: LazyLock<HashSet<&'static str>> = LazyLock::new(|| {
    let beginnings = |path: &'static str| {
        path.match_indices('.').map(move |(at, _)| &path[..at]).chain([path.trim_end_matches('=')])
    };
    TABLE.keys().copied().flat_map(beginnings).collect()
});

/// Returns whether a row about engines, tables or folders models a method of that name.
pub fn may_touch_tables(name: &str) -> bool {
    /// Lists, dictionaries and files have methods of these names too, or their rows only build another call.
    const TOO_COMMON: &str = "alias append argv close commit conf config connect cursor environ exit filter format get \
        getenv json mode option options quote read register replace rollback set split text transform update where write";
    static METHODS: LazyLock<HashSet<&'static str>> = LazyLock::new(|| {
        let rows = [databases::TABLE, process::TABLE, spark::TABLE, storage::TABLE, super::notebook::TABLE];
        let paths = rows.into_iter().flatten().flat_map(|(paths, ..)| paths.split_whitespace());
        let names = paths.filter_map(|path| path.trim_end_matches('=').rsplit('.').next());
        names.filter(|name| !is_among(name, TOO_COMMON)).collect()
    });
    METHODS.contains(name)
}

pub fn find(path: &str) -> Option<&'static Entry> {
    TABLE.get(path)
}

pub fn has(path: &str) -> bool {
    TABLE.contains_key(path)
}

pub fn knows(path: &str) -> bool {
    NAMES.contains(path)
}

/// The name of the entry that gives an attribute's value.
pub fn getter(path: &str) -> Option<Name> {
    NAMES.contains(path).then(|| find(&format!("{path}=")))?.map(|entry| Name::from(entry.path))
}

impl Entry {
    fn takes(&self, sign: &str) -> bool {
        self.parameters.contains(&sign)
    }

    /// Returns `None` for arguments that do not fit.
    fn bind(&self, receiver: Option<&Value>, arguments: &Arguments) -> Option<Given> {
        let mut rest = arguments.clone();
        rest.positional.splice(..0, receiver.cloned());
        let mut values = Vec::new();
        let mut is_by_name = false;
        for parameter in &self.parameters {
            is_by_name |= parameter.starts_with('*');
            if parameter.starts_with('*') {
                continue;
            }
            let by_name = rest.named.iter().position(|(name, _)| *name == parameter.trim_end_matches(['?', '~']));
            values.push(match (by_name, rest.positional.first().filter(|_| !is_by_name)) {
                (Some(at), _) => rest.named.remove(at).1,
                (None, Some(first)) if first.is_one_item() => rest.positional.remove(0),
                (None, Some(_)) => Value::Unknown,
                (None, None) if rest.has_unknown_names && !parameter.ends_with('?') => Value::Unknown,
                (None, None) => parameter.ends_with('?').then_some(Value::Absent)?,
            });
        }
        let has_more = rest.positional.first().is_some_and(Value::is_one_item) && !self.takes("*");
        let has_other_names = (!rest.named.is_empty() || rest.has_unknown_names) && !self.takes("**");
        (!has_more && !has_other_names).then_some(Given { path: self.path, values, rest, location: arguments.location })
    }
}

impl Interpreter<'_, '_> {
    /// Calls the model of a Jinja filter. `otherwise` stands in where there is none.
    pub(super) fn call_filter_model(
        &mut self,
        name: &str,
        arguments: &Arguments,
        otherwise: &mut dyn FnMut(&mut Self) -> Going<Value>,
    ) -> Going<Value> {
        match find(&format!("filter.{name}")) {
            Some(entry) => self.call_library(entry, None, arguments, otherwise),
            None => otherwise(self),
        }
    }

    /// Calls an entry's model. `otherwise` stands in where the model does not cover the call.
    pub(super) fn call_library(
        &mut self,
        entry: &Entry,
        receiver: Option<&Value>,
        arguments: &Arguments,
        otherwise: &mut dyn FnMut(&mut Self) -> Going<Value>,
    ) -> Going<Value> {
        let Some(given) = entry.bind(receiver, arguments) else { return otherwise(self) };
        let parameters = entry.parameters.iter().filter(|parameter| !parameter.starts_with('*'));
        let split: Vec<usize> =
            parameters.enumerate().filter(|(_, parameter)| !parameter.contains('~')).map(|(at, _)| at).collect();
        let forms = |at: &usize| match &given[*at] {
            Value::Text(text) if self.reader.holes.first_choice(text).is_some() => self.reader.holes.each(text).len(),
            other => other.case_count(),
        };
        if split.iter().map(forms).fold(1, usize::saturating_mul) > 16 * MAX_VARIANTS {
            return otherwise(self);
        }
        self.with_plain_arguments(&split, given, &mut |python, given| match (entry.model)(python, given) {
            // A call whose result is not known may as well fail.
            Ok(Value::Unknown) => {
                python.may_raise();
                Ok(Value::Unknown)
            }
            Ok(value) => Ok(value),
            Err(Stop::Ended) => Err(Ended),
            Err(Stop::NotModelled) => otherwise(python),
        })
    }

    fn with_plain_arguments(
        &mut self,
        split: &[usize],
        given: Given,
        run: &mut dyn FnMut(&mut Self, &Given) -> Going<Value>,
    ) -> Going<Value> {
        let Some((at, later)) = split.split_first() else { return run(self, &given) };
        if matches!(given[*at], Value::Absent | Value::Int(_) | Value::Unknown) {
            return self.with_plain_arguments(later, given, run);
        }
        self.by_variant(&given[*at].clone(), &mut |python, case| {
            let mut given = given.clone();
            given.values[*at] = case.clone();
            python.with_plain_arguments(later, given, run)
        })
    }
}
