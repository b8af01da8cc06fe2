//! What a task has to see to before it writes, with `schema_changes: apply`.

use super::python::{Call, list, text, texts};
use crate::migrate::{Duty, TableDuty};
use crate::model::key_of;

/// Returns the Python list of the runtime's `Table` and `View` objects for one task.
pub fn of(duty: &Duty) -> String {
    let views = duty.views.iter().map(|view| {
        let stamp = format!("{:016x}", key_of((&view.replace, &view.columns)) as u64);
        Call::new("View", &view.name).text("stamp", Some(&stamp)).text("replace", Some(&view.replace)).on_one_line()
    });
    list(duty.tables.iter().map(table).chain(views))
}

fn table(table: &TableDuty) -> String {
    let columns = list(table.columns.iter().map(|column| {
        let [definition, widen] =
            [&column.definition, &column.widen].map(|sql| text(sql.as_deref().unwrap_or_default()));
        format!("({}, {}, {definition}, {widen})", text(&column.name), text(&column.ty))
    }));
    Call::new("Table", &table.name)
        .text("stamp", Some(&format!("{:016x}", key_of((&table.create, &columns)) as u64)))
        .text("create", Some(&table.create))
        .text("describe", Some(&table.describe))
        .code("add", Some(texts(table.add.iter().map(String::as_str))))
        .code("columns", Some(columns))
        .on_one_line()
}
