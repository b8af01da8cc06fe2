//! Rows that a user has typed, in YAML or CSV, as SQL of the types that their table has.
//!
//! Spark turns a value that does not fit into NULL, or rounds it. So each is checked here, where its place is known.

use std::fmt;

use serde::de::{self, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::shape::Column;
use crate::model::{Error, Name, Place, Result, SourceFile, TableName, Type, Variables, join, nearest};
use crate::settings::{Entries, Located, filled, yaml};
use crate::sql::{name_in_sql, text_in_sql, type_in_sql};

pub type Row = Entries<Located<Value>>;

#[derive(Clone, Default)]
pub enum Value {
    #[default]
    Null,
    Text(String),
    /// A number or a truth value. It counts as it was written, since YAML would turn 1.10 into 1.1.
    Unquoted,
    List(Vec<Located<Value>>),
    Mapping(Row),
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Any;
        impl<'de> Visitor<'de> for Any {
            type Value = Value;
            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a value")
            }
            fn visit_unit<E>(self) -> Result<Value, E> {
                Ok(Value::Null)
            }
            fn visit_none<E>(self) -> Result<Value, E> {
                Ok(Value::Null)
            }
            fn visit_str<E>(self, text: &str) -> Result<Value, E> {
                Ok(Value::Text(text.to_owned()))
            }
            fn visit_bool<E>(self, _: bool) -> Result<Value, E> {
                Ok(Value::Unquoted)
            }
            fn visit_i64<E>(self, _: i64) -> Result<Value, E> {
                Ok(Value::Unquoted)
            }
            fn visit_u64<E>(self, _: u64) -> Result<Value, E> {
                Ok(Value::Unquoted)
            }
            fn visit_f64<E>(self, _: f64) -> Result<Value, E> {
                Ok(Value::Unquoted)
            }
            fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<Value, A::Error> {
                Vec::deserialize(de::value::SeqAccessDeserializer::new(items)).map(Value::List)
            }
            fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Value, A::Error> {
                let entries = std::iter::from_fn(|| map.next_entry().transpose()).collect::<Result<_, _>>()?;
                Ok(Value::Mapping(Entries(entries)))
            }
        }
        deserializer.deserialize_any(Any)
    }
}

/// Rows of one table, in which `${ds}` and the other variables are filled in.
pub struct RawRows<'a> {
    pub table: TableName,
    pub rows: &'a [Row],
    pub variables: &'a Variables,
}

impl RawRows<'_> {
    /// Returns the table's columns that some row names.
    pub fn named_columns(&self, columns: &[Column]) -> Result<Vec<Column>> {
        for (name, _) in self.rows.iter().flat_map(|row| &row.0) {
            if !columns.iter().any(|column| column.name.eq_ignore_ascii_case(name)) {
                let known = columns.iter().map(|column| column.name.as_str());
                let help = nearest(name, known.clone())
                    .map_or_else(|| format!("it has {}", join(known, ", ")), |near| format!("did you mean `{near}`?"));
                return Err(name.error(format!("{} has no column `{name}`", self.table), help));
            }
        }
        let is_named = |column: &&Column| self.rows.iter().any(|row| value_of(row, column.name).is_some());
        Ok(columns.iter().filter(is_named).cloned().collect())
    }

    /// A query that gives the rows. A column that a row leaves out is NULL.
    pub fn query(&self, columns: &[Column]) -> Result<String> {
        self.named_columns(columns)?;
        let types: Vec<Type> = columns.iter().map(Column::data_type).collect();
        let null = Located::nowhere(Value::Null);
        let mut tuples = Vec::new();
        for row in self.rows.iter().chain(self.rows.is_empty().then_some(&Row::default())) {
            let cell = |(column, ty): (&Column, &Type)| self.literal(value_of(row, column.name).unwrap_or(&null), ty);
            tuples.push(format!("({})", columns.iter().zip(&types).map(cell).collect::<Result<Vec<_>>>()?.join(", ")));
        }
        let names = join(columns.iter().map(|column| name_in_sql(&column.name)), ", ");
        let filter = if self.rows.is_empty() { " WHERE false" } else { "" };
        Ok(format!("SELECT * FROM VALUES {} AS typed({names}){filter}", tuples.join(",\n")))
    }

    fn literal(&self, value: &Located<Value>, ty: &Type) -> Result<String> {
        let all = |values: Result<Vec<String>>| values.map(|values| values.join(", "));
        let text = match (&value.value, ty) {
            (Value::Null, _) => "NULL".to_owned(),
            (Value::Text(text), _) if ty.is_complex() => return self.literal(&within_a_cell(text, &value.place)?, ty),
            (Value::List(items), Type::Array(element)) => {
                format!("array({})", all(items.iter().map(|item| self.literal(item, element)).collect())?)
            }
            (Value::Mapping(entries), Type::Map(types)) => {
                let entry = |(key, item): &(Located<String>, Located<Value>)| {
                    let key = Located { value: Value::Text(key.value.clone()), place: key.place.clone() };
                    Ok(format!("{}, {}", self.literal(&key, &types.0)?, self.literal(item, &types.1)?))
                };
                format!("map({})", all(entries.0.iter().map(entry).collect())?)
            }
            (Value::Mapping(given), Type::Struct(fields)) => {
                let is_known = |name: &str| fields.iter().any(|(field, _)| field.eq_ignore_ascii_case(name));
                if let Some((name, _)) = given.0.iter().find(|(name, _)| !is_known(name)) {
                    return Err(name.error(format!("{ty} has no field `{name}`"), "correct the name"));
                }
                let null = Located::nowhere(Value::Null);
                let field = |(name, ty): &(Name, Type)| self.literal(value_of(given, *name).unwrap_or(&null), ty);
                format!("struct({})", all(fields.iter().map(field).collect())?)
            }
            (Value::Text(_) | Value::Unquoted, _) if !ty.is_complex() => {
                let raw = if let Value::Text(text) = &value.value { text } else { value.place.text() };
                let text = if raw.contains("${") { filled(raw, self.variables) } else { raw.to_owned() };
                if let Err(example) = fits(&text, ty) {
                    return Err(value.error(format!("`{text}` is no {ty}"), format!("write it as in {example}")));
                }
                text_in_sql(&text)
            }
            _ => {
                let example = match ty {
                    Type::Array(_) => "a list, such as [1, 2]",
                    _ if ty.is_complex() => "a mapping, such as {a: 1}",
                    _ => "one value, in quotes if it holds brackets",
                };
                return Err(value.error(format!("this is no {ty}"), format!("write {example}")));
            }
        };
        let spelled = type_in_sql(ty)
            .ok_or_else(|| value.error(format!("no value of {ty} can be typed here"), "use a file of SQL"))?;
        Ok(format!("CAST({text} AS {spelled})"))
    }
}

fn value_of(row: &Row, column: Name) -> Option<&Located<Value>> {
    row.iter().find(|(name, _)| column.eq_ignore_ascii_case(name)).map(|(_, value)| value)
}

/// A list or a mapping that stands in one cell of a CSV file, as JSON or YAML.
fn within_a_cell(text: &str, place: &Place) -> Result<Located<Value>> {
    let wrong = || Error::new(format!("`{text}` is no list or mapping")).help("write it as JSON").at(place.clone());
    let mut value: Value =
        yaml::parse(text, &SourceFile::new(place.path(), text.to_owned()), 0).map_err(|_| wrong())?;
    if !matches!(value, Value::List(_) | Value::Mapping(_)) {
        return Err(wrong());
    }
    move_to(&mut value, place);
    Ok(Located { value, place: place.clone() })
}

/// Moves all places in a value to its cell, so that errors point there and not into the cell's text.
fn move_to(value: &mut Value, place: &Place) {
    let parts: Vec<&mut Located<Value>> = match value {
        Value::List(items) => items.iter_mut().collect(),
        Value::Mapping(entries) => {
            let mut parts = Vec::new();
            for (key, item) in &mut entries.0 {
                key.place = place.clone();
                parts.push(item);
            }
            parts
        }
        _ => Vec::new(),
    };
    for part in parts {
        if matches!(part.value, Value::Unquoted) {
            part.value = Value::Text(part.place.text().to_owned());
        }
        part.place = place.clone();
        move_to(&mut part.value, place);
    }
}

/// Checks that a text is a value of the type. The error is an example of what would fit.
fn fits(text: &str, ty: &Type) -> Result<(), String> {
    let (is_fit, example) = match ty {
        Type::Boolean => (["true", "false"].iter().any(|word| text.eq_ignore_ascii_case(word)), "true".to_owned()),
        Type::Float | Type::Double => (text.parse::<f64>().is_ok(), "1.5".to_owned()),
        &Type::Decimal(Some((digits, scale))) => {
            let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
            let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
            let is_number =
                whole.len() + fraction.len() > 0 && whole.bytes().chain(fraction.bytes()).all(|it| it.is_ascii_digit());
            let before = usize::from(digits.saturating_sub(scale));
            let is_fit = is_number
                && whole.trim_start_matches('0').len() <= before
                && fraction.trim_end_matches('0').len() <= usize::from(scale);
            (is_fit, format!("1.5, with at most {before} digits before the point and {scale} after it"))
        }
        Type::Date => (text.len() == 10 && text.parse::<jiff::civil::Date>().is_ok(), "2026-03-01".to_owned()),
        Type::Timestamp => {
            let is_fit = text.contains('-') && text.trim_end_matches('Z').parse::<jiff::civil::DateTime>().is_ok();
            (is_fit, "2026-03-01 08:30:00".to_owned())
        }
        _ if let Some(bits) = ty.integer_bits() => {
            let limit = 1i128 << (bits - 1);
            (
                text.parse::<i128>().is_ok_and(|number| (-limit..limit).contains(&number)),
                format!("7, up to {}", limit - 1),
            )
        }
        _ => return Ok(()),
    };
    if is_fit { Ok(()) } else { Err(example) }
}
