//! What the model of a Python function is written with: its row, the arguments that it is given, and its answer.
//!
//! A row has its names, its parameters and its model. A method is named after the kind of its receiver, as in
//! `str.split`; `?.sql` is a method of any unknown object; and a name that ends in `=` is an attribute. A method's
//! receiver is its first parameter. Among the parameters, `x?` may be left out, and `*` and `**` take what is left. A
//! call that does not fit the parameters is not modelled.
//!
//! After an `if` whose outcome is unknown, a text may be one of several: it holds a **choice**. The model then runs once
//! for each of them, and never sees the choice. A parameter written as `x~` is handed over with its choices, which saves
//! those runs. Write `~` only if the model passes the value on whole, or changes it through `Holes`.
//!
//! For example, `("str.replace", "self old new~ count?", replaced)` models `"a_b".replace("_", ".")`. The model
//! `replaced` finds the receiver in `given[0]`. It searches that, but only copies `new`, which can so keep its choices.

use std::ops::Index;

use super::Interpreter;
use super::heap::{ObjectKind, text_in};
use super::parameters::Arguments;
use super::value::{Id, Value};
use crate::script::flow::Ended;
use crate::script::text::{Location, Text};

pub type Model = fn(&mut Interpreter<'_, '_>, &Given) -> Answer;

/// An entry of the table: its names, its parameters and its model.
pub type Row = (&'static str, &'static str, Model);

/// `Absent` means that there is no value. A model gives it for a call that raises an exception.
pub type Answer<T = Value> = Result<T, Stop>;

pub enum Stop {
    /// No path of the program goes on after this point, as after `sys.exit()`.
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

/// The arguments of a modelled call, in the order of its parameters. One that is left out is `Absent`.
#[derive(Clone)]
pub struct Given {
    /// The name under which the entry was found.
    pub path: &'static str,
    pub values: Vec<Value>,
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

/// Gives back its first argument.
pub fn identity(_: &mut Interpreter<'_, '_>, given: &Given) -> Answer {
    Ok(given[0].clone())
}

pub fn nothing(_: &mut Interpreter<'_, '_>, _: &Given) -> Answer {
    Ok(Value::None)
}

/// A text or a `Path`, as a text. An unknown one may still start a path whose end is known.
pub fn path_of(python: &Interpreter<'_, '_>, value: &Value) -> Answer<Text> {
    match (value, python.as_kind(value, ObjectKind::Library("Path"))) {
        (Value::Text(text), _) => Ok(text.clone()),
        (_, Some(path)) => Ok(text_in(python.field(path, "text"))),
        _ if value.is_unknown() => Ok(Text::unknown(0)),
        _ => Err(Stop::NotModelled),
    }
}
