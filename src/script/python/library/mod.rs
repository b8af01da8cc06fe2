//! The table of what is modelled of Python's built-ins, of libraries and of Jinja's filters. Each file here holds one
//! part of it.
//!
//! An entry has its names, its parameters and its model. A method is named after the kind of its receiver, as in
//! `str.split`; `?.sql` is a method of any unknown object; and a name that ends in `=` is an attribute. Among the
//! parameters, `x?` may be left out, `*` and `**` take what is left, and `x~` is passed on with its choices. For any
//! other parameter the model runs once for each value that conditions have left. A call that does not fit the
//! parameters is not modelled.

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

use std::ops::Index;
use std::sync::LazyLock;

pub use files::path_of;

use super::Interpreter;
use super::parameters::Arguments;
use super::value::{Id, Value};
use crate::model::{HashMap, HashSet, Name};
use crate::script::flow::{Ended, Going};
use crate::script::holes::MAX_VARIANTS;
use crate::script::text::{Location, Text};
use crate::script::words::is_among;

pub type Model = fn(&mut Interpreter<'_, '_>, &Given) -> Answer;

/// An entry of the table: its names, its parameters and its model.
pub type Row = (&'static str, &'static str, Model);

/// `Absent` is the answer of a call that raises an exception.
pub type Answer<T = Value> = Result<T, Stop>;

pub enum Stop {
    Ended,
    /// The model does not cover these arguments. The call then counts as one of unknown code.
    NotModelled,
}

impl From<Ended> for Stop {
    fn from(_: Ended) -> Self {
        Self::Ended
    }
}

pub trait Modelled<T> {
    fn modelled(self) -> Answer<T>;
}

impl<T> Modelled<T> for Option<T> {
    fn modelled(self) -> Answer<T> {
        self.ok_or(Stop::NotModelled)
    }
}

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

/// The arguments of a modelled call, in the order of its parameters. One that is left out is `Absent`.
#[derive(Clone)]
pub struct Given {
    /// The name under which the entry was found.
    pub path: &'static str,
    values: Vec<Value>,
    /// What `*` and `**` have taken.
    pub rest: Arguments,
    pub location: Location,
}

impl Index<usize> for Given {
    type Output = Value;

    fn index(&self, at: usize) -> &Value {
        self.values.get(at).unwrap_or(&Value::Absent)
    }
}

impl Given {
    /// Returns the last part of the entry's name.
    pub fn name(&self) -> &'static str {
        self.path.rsplit('.').next().unwrap_or_default().trim_end_matches('=')
    }

    pub fn has(&self, at: usize) -> bool {
        !matches!(self[at], Value::Absent | Value::None)
    }

    pub fn or(&self, at: usize, otherwise: Value) -> Value {
        if self[at] == Value::Absent { otherwise } else { self[at].clone() }
    }

    pub fn text(&self, at: usize) -> Answer<&Text> {
        if let Value::Text(text) = &self[at] { Ok(text) } else { Err(Stop::NotModelled) }
    }

    pub fn known(&self, at: usize) -> Answer<String> {
        self[at].known().modelled()
    }

    pub fn int(&self, at: usize) -> Answer<i64> {
        if let Value::Int(number) = self[at] { Ok(number) } else { Err(Stop::NotModelled) }
    }

    pub fn int_or(&self, at: usize, otherwise: i64) -> Answer<i64> {
        if self.has(at) { self.int(at) } else { Ok(otherwise) }
    }

    /// Returns an argument as a truth value, which is false if it is left out.
    pub fn flag(&self, at: usize) -> Answer<bool> {
        if let Value::Bool(truth) = self[at] { Ok(truth) } else { Ok(self.int_or(at, 0)? != 0) }
    }

    pub fn id(&self, at: usize) -> Answer<Id> {
        if let Value::Object(id) = self[at] { Ok(id) } else { Err(Stop::NotModelled) }
    }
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

/// Gives back its first argument.
pub fn identity(_: &mut Interpreter<'_, '_>, given: &Given) -> Answer {
    Ok(given[0].clone())
}

pub fn nothing(_: &mut Interpreter<'_, '_>, _: &Given) -> Answer {
    Ok(Value::None)
}
