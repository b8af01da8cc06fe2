//! DataX jobs.

use std::sync::LazyLock;

use regex_lite::Regex;
use serde_json::Value;

use super::Database;
use crate::script::reader::Reader;
use crate::script::text::{Location, Text};
use crate::sql::{FolderRole, TableEffect};

/// DataX takes the longest name, so `$t` is no part of `$tab`.
static VARIABLE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\$\{?(\w+)\}?").expect("it is constant"));

/// Follows a DataX job. `values` are the words `-Dname=value`.
pub fn datax(reader: &mut Reader<'_>, job: &Text, values: &[Text]) {
    let filled = with_values(job, values);
    let parsed: Value = match serde_json::from_str(&filled.to_string()) {
        Ok(parsed) => parsed,
        Err(_) if filled.has_unknown() => {
            return reader.unknown_sql(job.location(), "this DataX job cannot be known before the script runs");
        }
        Err(error) => {
            let location = filled.lines().get(error.line().saturating_sub(1)).map_or(job.location(), Text::location);
            let message = format!("this DataX job is not JSON: {error}");
            return reader.syntax_error(location, message, "fix it, or list the file under `exclude`");
        }
    };
    let Some(content) = parsed["job"]["content"].as_array() else {
        let message = "this is no DataX job, as it has no `job.content`";
        return reader.syntax_error(job.location(), message, "list the file under `exclude`");
    };
    for (side, is_writer) in content.iter().flat_map(|pair| [(&pair["reader"], false), (&pair["writer"], true)]) {
        let name = side["name"].as_str().unwrap_or_default();
        plugin(reader, name, &side["parameter"], is_writer, filled.locate(name, 0).location());
    }
}

fn plugin(reader: &mut Reader<'_>, name: &str, parameter: &Value, is_writer: bool, location: Location) {
    let texts = |value: &Value| -> Vec<Text> {
        items(value).iter().filter_map(Value::as_str).map(|text| with_unknown_values(text, location)).collect()
    };
    if name.starts_with("hdfs") {
        for path in texts(&parameter["path"]) {
            reader.use_folder(if is_writer { FolderRole::Write } else { FolderRole::Read }, &path, location);
        }
    } else if name.starts_with("hive") || name.is_empty() {
        reader.unknown_call(location, name);
    }
    // The writers for Doris and StarRocks may name their table beside the other parameters.
    for connection in items(&parameter["connection"]).iter().chain([parameter]) {
        let mut database = Database::of_url(&texts(&connection["jdbcUrl"]).pop().unwrap_or_default());
        let named = texts(&connection["selectedDatabase"]).pop().or(texts(&connection["database"]).pop());
        database.name = named.or(database.name);
        let tables = texts(&connection["table"]);
        for table in &tables {
            database.use_table(
                reader,
                table,
                if is_writer { TableEffect::Append } else { TableEffect::Read },
                location,
            );
        }
        let around =
            ["preSql", "postSql"].into_iter().filter(|_| !tables.is_empty()).flat_map(|key| texts(&parameter[key]));
        for sql in texts(&connection["querySql"]).into_iter().chain(around) {
            database.run(
                reader,
                &sql.replaced(&Text::from("@table"), &tables.first().cloned().unwrap_or_default()),
                location,
            );
        }
    }
}

/// The items of a list, or a single value.
fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}

fn with_values(job: &Text, values: &[Text]) -> Text {
    let values: Vec<(Text, Text)> = values.iter().filter_map(|word| word.after("-D")?.split_at_first('=')).collect();
    job.with_matches_replaced(&job.to_string(), &VARIABLE, usize::MAX, |groups| {
        let value = values.iter().rfind(|(name, _)| Some(name) == groups[1].as_ref());
        value.map(|(_, value)| value.trim(|character| character == '\'')).or(groups[0].clone())
    })
    .unwrap_or_default()
}

/// A variable that nothing has filled is unknown.
fn with_unknown_values(text: &str, location: Location) -> Text {
    Text::at(text, location)
        .with_matches_replaced(text, &VARIABLE, usize::MAX, |_| Some(Text::unknown(location)))
        .unwrap_or_default()
}
