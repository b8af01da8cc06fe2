//! The parameters of a function, and the arguments of a call.

use super::value::Value;
use crate::model::Name;
use crate::script::text::Location;

pub struct Parameter {
    pub name: Name,
    pub kind: ParameterKind,
    /// The default is worked out when the function is defined. It is `Absent` where there is none.
    pub default: Value,
}

#[derive(Clone, Copy, PartialEq)]
pub enum ParameterKind {
    Plain,
    OnlyByName,
    /// `*args`.
    Rest,
    /// `**kwargs`.
    NamedRest,
}

#[derive(Clone, Default)]
pub struct Arguments {
    /// These form a sequence, so after a `*` some may be absent or stand for many.
    pub positional: Vec<Value>,
    pub named: Vec<(Name, Value)>,
    /// A `**` has added names that are not known.
    pub has_unknown_names: bool,
    pub location: Location,
}

impl Arguments {
    pub fn of(values: impl IntoIterator<Item = Value>, location: Location) -> Self {
        Self { positional: values.into_iter().collect(), location, ..Self::default() }
    }

    /// Returns the arguments with which unknown code may call a function.
    pub fn unknown(location: Location) -> Self {
        Self { has_unknown_names: true, ..Self::of([Value::many(Value::Unknown)], location) }
    }

    pub fn values(&self) -> impl Iterator<Item = &Value> {
        self.positional.iter().chain(self.named.iter().map(|(_, value)| value))
    }

    pub fn by_name(&self, name: &str) -> Option<&Value> {
        self.named.iter().rfind(|(known, _)| *known == name).map(|(_, value)| value)
    }
}
