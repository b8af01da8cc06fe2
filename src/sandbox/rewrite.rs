//! Puts other names in place of those of a statement's tables, and a fixed time in place of the clock.
//!
//! A name also qualifies columns. So `SELECT dwd.orders.id FROM dwd.orders` becomes `SELECT orders.id FROM other orders`.

use jiff::civil::DateTime;

use super::Stop;
use crate::compile::Concrete;
use crate::model::{HashSet, Name, Namespace, Span, TableName, join};
use crate::sql::plan::TableRef;
use crate::sql::{self, Word, WordKind, name_in_sql, table_in_sql};

/// The text of a span, with each reference in `renamed` replaced. Its lines stay as they are.
pub fn rewritten(
    script: &Concrete,
    span: Span,
    namespace: Namespace,
    renamed: &[(&TableRef, TableName)],
    clock: DateTime,
) -> Result<String, Stop> {
    let text = script.text(span);
    let moved = |inner: Span| Span { start: inner.start - span.start, end: inner.end - span.start };
    let mut words = sql::words(text).unwrap_or_default();
    let mut edits: Vec<(Span, String)> = Vec::new();
    for (table, name) in renamed {
        let raw: String = script.text(table.span).to_lowercase().chars().filter(|it| !" `".contains(*it)).collect();
        if raw != table.raw.replace(' ', "") && !raw.starts_with("identifier(") {
            return Err(Stop::skipped(format!("it names a branch, the history or the changes of {}", table.name)));
        }
        edits.push((moved(table.span), table_in_sql(*name)));
    }
    edits.sort();
    words.retain(|word| {
        let before = edits.partition_point(|(table, _)| table.start <= word.span.start);
        before == 0 || edits[before - 1].0.end <= word.span.start
    });
    edits.extend(clock_readings(&words, clock));
    let real: HashSet<TableName> = renamed.iter().map(|(table, _)| table.name).collect();
    edits.extend(long_qualifiers(&words, namespace, &real).into_iter().map(|span| (span, String::new())));
    let qualifiers: HashSet<Name> = words.windows(2).filter(|pair| pair[1].is(".")).map(|pair| pair[0].name).collect();
    for (table, _) in renamed {
        let bare = table.name.bare();
        let unaliased = script.plan.unaliased.iter().find(|relation| relation.start == table.span.start);
        if let Some(relation) = unaliased.filter(|_| qualifiers.contains(&Name::from(bare)) || text.contains("/*+")) {
            edits.push((moved(Span { start: relation.end, ..*relation }), format!(" {}", name_in_sql(bare))));
        }
    }
    edits.sort();
    let mut result = String::new();
    let mut done = 0;
    for (span, replacement) in edits {
        result += &text[done..span.start as usize];
        result += &replacement;
        done = span.end as usize;
    }
    Ok(result + &text[done..])
}

/// Each call that reads the clock, with the constant that takes its place. So both sides of a comparison see the same
/// time, and a test gives the same rows on any day.
fn clock_readings(words: &[Word], clock: DateTime) -> Vec<(Span, String)> {
    let time = format!("CAST('{}' AS TIMESTAMP)", clock.strftime("%F %T"));
    let mut found = Vec::new();
    for (index, word) in words.iter().enumerate() {
        let is_at = |index: usize, key: &str| words.get(index).is_some_and(|word| word.is(key));
        let is_called = is_at(index + 1, "(") && is_at(index + 2, ")");
        let is_a_name = index > 0 && (is_at(index - 1, ".") || is_at(index - 1, "as")) || is_at(index + 1, ".");
        let is_keyword = |key: &str| word.is(key) && !is_at(index + 1, "(");
        let constant = match word.name.as_str() {
            _ if is_a_name || word.kind == WordKind::Text => continue,
            "current_date" | "curdate" if is_called || is_keyword("current_date") => {
                format!("CAST('{}' AS DATE)", clock.date())
            }
            "current_timestamp" | "now" | "localtimestamp" if is_called || is_keyword("current_timestamp") => {
                time.clone()
            }
            "unix_timestamp" if is_called => format!("unix_timestamp({time})"),
            _ => continue,
        };
        found.push((if is_called { word.span.to(words[index + 2].span) } else { word.span }, constant));
    }
    found
}

/// Returns the span of the `dwd.` in each name such as `dwd.orders.id`.
fn long_qualifiers(words: &[Word], namespace: Namespace, tables: &HashSet<TableName>) -> Vec<Span> {
    let mut found = Vec::new();
    for start in (0..words.len()).filter(|start| *start == 0 || !words[start - 1].is(".")) {
        let is_qualifier = |pair: &&[Word]| pair.len() == 2 && pair[0].kind == WordKind::Name && pair[1].is(".");
        let path: Vec<&Word> = words[start..].chunks(2).take_while(is_qualifier).map(|pair| &pair[0]).collect();
        let names_a_table =
            |parts: &usize| tables.contains(&namespace.table(&join(path[..*parts].iter().map(|it| it.name), ".")));
        if let Some(parts) = (2..=path.len().min(3)).find(names_a_table) {
            found.push(Span { start: path[0].span.start, end: path[parts - 1].span.start });
        }
    }
    found
}
