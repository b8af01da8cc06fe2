//! SQL that the DAG hands to the engine itself, after the files of `engine.init` and with its date macros replaced.

use super::reader::Reader;
use super::text::Text;
use crate::model::{Dialect, Variable, Variables};
use crate::sql::Delivery;

/// Hands the SQL to the task's engine, and returns the date macros that were in it.
pub fn read(reader: &mut Reader<'_>, dialect: Dialect, mut sql: Text, init: &[String]) -> Variables {
    let call = reader.start_client(dialect, None);
    for path in init {
        match reader.files.open(path) {
            Ok(file) => {
                let client = reader.project.launch(&reader.task.settings).client;
                reader.execute(call, file.text(), Some(Delivery::File(client)));
            }
            Err(why) => reader.syntax_error(
                0,
                format!("{path}, which `engine.init` names, {why}"),
                "correct its path in sqldag.yml",
            ),
        }
    }
    let raw = sql.to_string();
    let mut macros = Variables::new();
    let found = reader.project.calendar.macros(reader.task.grain).all_in(&raw);
    let whole = std::mem::take(&mut sql);
    let mut done = 0;
    for (range, date) in found {
        // DolphinScheduler's names are still the user's to define.
        if reader.task.variables.contains_key(&raw[range.start + 2..range.end - 1].into()) {
            continue;
        }
        sql.push(&whole.at_bytes(&raw, done..range.start));
        sql.push(&reader.date_text(date, whole.at_bytes(&raw, range.clone()).location()));
        macros.insert(raw[range.clone()].into(), Variable::Date(date));
        done = range.end;
    }
    reader.execute(call, sql.plus(&whole.at_bytes(&raw, done..raw.len())), None);
    macros
}
