//! What a check's task runs: each query wrapped so that it prints only the number of its rows, which may be personal data.

use super::python::{Call, list, text, truth};
use crate::compile::{Check, Script};
use crate::secret::masked_sql;
use crate::settings::OnFailure;
use crate::sql;

/// Returns the Python call that makes the runtime's `Check` for this script.
pub fn of(script: &Script, check: &Check) -> String {
    let mut statements = String::new();
    let mut tests = Vec::new();
    let mut has_assertion = false;
    for statement in sql::outlined(&script.source.file.text) {
        let head = statement.head.trim_start();
        match statement.query {
            // A query that asserts fails by itself, and returns a row when all is well.
            Some(query) if sql::asserts(query) => {
                has_assertion = true;
                statements += &format!("{head}{query}\n;\n");
            }
            Some(query) => {
                // The mark is in two parts, so that it does not show where an engine only repeats the statement.
                let line = format!("concat('sqldag-rows:', '{}:', CAST(count(*) AS STRING))", tests.len());
                statements += &format!("{head}SELECT {line} FROM (\n{}\n) checked;\n", query.trim());
                let meaning = check.meanings.get(tests.len()).map_or("rows that should not be there", String::as_str);
                let shown = masked_sql(&format!("{head}{query}"), |text| text.trim().to_owned());
                tests.push(format!("({}, {})", text(meaning), text(&shown)));
            }
            None => statements += &format!("{head};\n"),
        }
    }
    Call::new("Check", &statements)
        .code("tests", Some(list(tests)))
        .code("has_assertion", has_assertion.then_some(truth(true)))
        .code("only_warns", (script.spec.settings.on_failure == Some(OnFailure::Warn)).then_some(truth(true)))
        .on_one_line()
}
