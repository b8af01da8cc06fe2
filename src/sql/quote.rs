//! Names and texts as they have to be written in SQL of our own.

use crate::model::{Name, TableName, Type, join};

/// The words that Hive or Spark reserves.
const RESERVED: &str = "all alter and anti any array as authorization between bigint binary boolean both by cache case cast \
char check collate column commit conf constraint create cross cube current current_date current_time current_timestamp \
current_user cursor database date dayofweek decimal delete describe distinct double drop else end escape except exchange \
exists extended external extract false fetch filter float floor following for foreign from full function grant group \
grouping having if import in inner insert int integer intersect interval into is join lateral leading left less like \
local macro map minus more natural none not null numeric of offset on only or order out outer over overlaps partialscan \
partition percent preceding precision preserve primary procedure range reads reduce references regexp revoke right rlike \
rollback rollup row rows select semi session_user set smallint some start sync table tablesample then time timestamp to \
trailing transform trigger true truncate unbounded union unique uniquejoin unknown update user using utc_tmestamp \
values varchar views when where window with";

/// Returns a name, in backticks only where it needs them.
pub fn name_in_sql(name: &str) -> String {
    let is_plain = name.starts_with(|first: char| first.is_ascii_alphabetic())
        && name.chars().all(|character| character.is_ascii_alphanumeric() || character == '_')
        && !RESERVED.split(' ').any(|word| word.eq_ignore_ascii_case(name));
    if is_plain { name.to_owned() } else { format!("`{}`", name.replace('`', "``")) }
}

pub fn table_in_sql(table: TableName) -> String {
    join(table.split('.').map(name_in_sql), ".")
}

/// The octal escape of a character that could mislead a client, or end a string.
pub(super) fn escaped(character: char) -> Option<String> {
    (character.is_ascii_control() || ";'\"`".contains(character)).then(|| format!("\\{:03o}", character as u32))
}

/// A string with just this value, in which the engine finds no variable either.
pub fn text_in_sql(value: &str) -> String {
    let mut text = "'".to_owned();
    for character in value.chars() {
        match character {
            '\\' => text += "\\\\",
            '$' => text += "\\044",
            _ => text += &escaped(character).unwrap_or(character.to_string()),
        }
    }
    text + "'"
}

/// Returns a type as SQL, or `None` where some part of it is unknown.
pub fn type_in_sql(ty: &Type) -> Option<String> {
    Some(match ty {
        Type::Unknown | Type::Null | Type::Interval | Type::Decimal(None) => return None,
        Type::Array(element) => format!("ARRAY<{}>", type_in_sql(element)?),
        Type::Map(entry) => format!("MAP<{}, {}>", type_in_sql(&entry.0)?, type_in_sql(&entry.1)?),
        Type::Struct(fields) => {
            let field = |(name, ty): &(Name, Type)| Some(format!("{}: {}", name_in_sql(name), type_in_sql(ty)?));
            format!("STRUCT<{}>", fields.iter().map(field).collect::<Option<Vec<_>>>()?.join(", "))
        }
        plain => plain.to_string(),
    })
}
