//! Turns results into text for people, and into the formats of other tools.
//!
//! There is a file for each command's answer. Each JSON output is a named type here, from which `schema` makes the
//! reference, so a field's comment is also its documentation. Users' text goes through `markup` before it is put into
//! any format.

pub mod alert_replay;
pub mod alerts;
pub mod bottlenecks;
pub mod compare;
pub mod deadlines;
pub mod diff;
pub mod diff_json;
pub mod findings;
pub mod forecast;
pub mod github;
pub mod graph;
pub mod hours;
pub mod html;
pub mod impact;
pub mod lineage;
pub mod markup;
pub mod migration;
pub mod openlineage;
pub mod receipts;
pub mod rerun;
pub mod rules;
pub mod schema;
pub mod terminal;
pub mod trial;
pub mod understood;
pub mod unit_tests;
pub mod why;

use serde::{Serialize, Serializer};
use unicode_width::UnicodeWidthStr;

pub fn json(output: &impl Serialize) -> String {
    serde_json::to_string_pretty(output).expect("every key of an output is a string") + "\n"
}

pub fn json_line(output: &impl Serialize) -> String {
    serde_json::to_string(output).expect("every key of an output is a string")
}

/// Rows in aligned columns, indented by two.
pub fn table(rows: &[Vec<String>]) -> String {
    let columns = rows.iter().map(Vec::len).max().unwrap_or(0);
    let widths: Vec<usize> = (0..columns)
        .map(|column| rows.iter().filter_map(|row| row.get(column)).map(|cell| cell.width()).max().unwrap_or(0))
        .collect();
    let line = |row: &Vec<String>| {
        let cells: String = row
            .iter()
            .zip(&widths)
            .map(|(cell, width)| format!("  {cell}{}", " ".repeat(width - cell.width())))
            .collect();
        format!("{}\n", cells.trim_end())
    };
    rows.iter().map(line).collect()
}

pub fn header(titles: &[&str]) -> Vec<String> {
    titles.iter().map(ToString::to_string).collect()
}

/// A chain of names. The middle of a very long one is left out.
pub fn chain(names: &[String]) -> String {
    match names.len() {
        0..=24 => names.join(" → "),
        length => format!("{} → ({} more) → {}", names[..12].join(" → "), length - 18, names[length - 6..].join(" → ")),
    }
}

/// Writes pairs as an object, in their order.
fn as_map<S: Serializer, K: Serialize, V: Serialize>(pairs: &[(K, V)], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(pairs.iter().map(|(key, value)| (key, value)))
}
