//! The JSON Schema of the settings, for editors.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};

use super::file::{RawVariable, RuleSettings};
use super::{Entries, List, Located, Paths, Settings};
use crate::model::{ClockTime, Length};

pub fn json_schema() -> Schema {
    schemars::generate::SchemaSettings::draft07().into_generator().into_root_schema_for::<Settings>()
}

/// This gives a schema to a type that has a parser of its own.
macro_rules! described {
    ($($type:ident => $schema:tt),+ $(,)?) => {
        $(impl JsonSchema for $type {
            fn schema_name() -> Cow<'static, str> {
                stringify!($type).into()
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                json_schema!($schema)
            }
        })+
    };
}

described! {
    ClockTime => {
        "type": "string",
        "pattern": "^([0-3]?[0-9]|4[0-7]):[0-5][0-9](:00)?$",
        "description": "A time of the run day, up to 47:59",
    },
    Length => { "type": "string", "description": "Such as 90s, 45m or 2h" },
    List => { "type": ["array", "string", "null"], "items": { "type": "string" } },
    RuleSettings => {
        "anyOf": [{
            "enum": ["error", "warning", "off"],
        }, { "type": "object", "properties": { "severity": { "enum": ["error", "warning", "off"] } } }],
    },
    RawVariable => {
        "type": ["string", "integer", "boolean", "object"],
        "additionalProperties": false,
        "properties": {
            "days": { "type": "integer" },
            "months": { "type": "integer" },
            "start_of": { "enum": ["week", "month"] },
            "then": { "type": "string" },
            "format": { "type": "string" },
        }
    },
}

impl<T: JsonSchema> JsonSchema for Entries<T> {
    fn schema_name() -> Cow<'static, str> {
        format!("{}ByName", T::schema_name()).into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": ["object", "null"], "additionalProperties": generator.subschema_for::<T>() })
    }
}

/// This gives a type the schema of another type that is written in the same way.
macro_rules! raw_as {
    ($(impl $(<$parameter:ident>)? for $type:ty => $other:ty),+) => {
        $(impl $(<$parameter: JsonSchema>)? JsonSchema for $type {
            fn inline_schema() -> bool {
                true
            }

            fn schema_name() -> Cow<'static, str> {
                <$other>::schema_name()
            }

            fn json_schema(generator: &mut SchemaGenerator) -> Schema {
                generator.subschema_for::<$other>()
            }
        })+
    };
}

raw_as!(impl<T> for Located<T> => T, impl for Paths => List);
