//! Finds letters in a date pattern that do not fit their neighbours, such as the minutes in `yyyy-mm-dd`.

use super::bound::Expr;
use super::{BindFinding, BindFindingKind, Binder};
use crate::model::join;

/// The functions whose second argument is a date pattern.
const FUNCTIONS: [&str; 7] = [
    "date_format",
    "from_unixtime",
    "to_date",
    "to_timestamp",
    "to_unix_timestamp",
    "try_to_timestamp",
    "unix_timestamp",
];

/// Each run of one letter, outside the quotes that mark plain text.
fn fields(pattern: &str) -> Vec<String> {
    let unquoted: Vec<char> = pattern.split('\'').step_by(2).flat_map(|part| part.chars().chain([' '])).collect();
    let runs = unquoted.chunk_by(|a, b| a == b).filter(|run| run[0].is_ascii_alphabetic());
    runs.map(String::from_iter).collect()
}

struct Mistake {
    field: String,
    meaning: &'static str,
    /// The letter that was meant.
    meant: &'static str,
}

fn mistakes(pattern: &str) -> Vec<Mistake> {
    let fields = fields(pattern);
    let mut found = Vec::new();
    let has = |letters: &str| fields.iter().any(|field| field.contains(|letter| letters.contains(letter)));
    for (at, field) in fields.iter().enumerate() {
        let is_one_of = |other: Option<&String>, letters: &str| other.is_some_and(|it| letters.contains(&it[..1]));
        let follows = |letters: &str| is_one_of(at.checked_sub(1).map(|before| &fields[before]), letters);
        let precedes = |letters: &str| is_one_of(fields.get(at + 1), letters);
        let (meaning, meant) = match &field[..1] {
            "Y" if has("MmdD") && !has("w") => {
                ("the year that the week belongs to, which is wrong around New Year", "y")
            }
            "m" if !follows("HhKk") && (follows("yYd") && !precedes("s") || precedes("dy")) && !has("M") => {
                ("the minute", "M")
            }
            "M" if follows("HhKk") && !precedes("dy") => ("the month", "m"),
            "D" if has("M") => ("the day of the year", "d"),
            "h" if !has("a") && has("dm") => ("the hour from 1 to 12, and nothing says AM or PM", "H"),
            "S" if field.len() == 2 && follows("m") => ("a fraction of a second", "s"),
            _ => continue,
        };
        found.push(Mistake { field: field.clone(), meaning, meant });
    }
    found
}

/// Returns the name of the database whose letters the pattern uses, if neither of our engines reads those.
fn foreign_spelling(pattern: &str) -> Option<&'static str> {
    if ["%Y", "%m", "%d", "%H"].iter().any(|field| pattern.contains(field)) {
        return Some("MySQL");
    }
    let lower = pattern.to_lowercase();
    (lower.contains("hh24") || lower.contains(":mi")).then_some("Oracle")
}

impl Binder<'_> {
    pub(super) fn check_date_pattern(&mut self, function: &str, operands: &[Expr]) {
        let Some(argument) = operands.get(1).filter(|_| FUNCTIONS.contains(&function)) else { return };
        let Some(pattern) = argument.as_text() else { return };
        if let Some(database) = foreign_spelling(&pattern) {
            let message = format!("'{pattern}' is spelled for {database}, and this engine reads other letters");
            let help = "write it with Java's letters, as in 'yyyy-MM-dd HH:mm:ss'";
            return self.report(BindFinding::new(BindFindingKind::DatePattern, argument.span, message, help));
        }
        let mut found = mistakes(&pattern);
        // A month that is read as a minute and printed as one comes out right.
        let takes_minutes = |found: &[Mistake]| matches!(found, [only] if only.meant == "M");
        let reading = operands[0].operands().get(1).filter(|_| operands[0].function() == Some("unix_timestamp"));
        if let Some(reading) = reading
            && takes_minutes(&found)
            && reading.as_text().is_some_and(|text| takes_minutes(&mistakes(&text)))
        {
            self.bound.findings.pop_if(|finding| finding.span == reading.span);
            found.clear();
        }
        if let Some(Mistake { field, meaning, .. }) = found.first() {
            let message = format!("in '{pattern}', `{field}` is {meaning}");
            let remedy = |it: &Mistake| format!("`{}` for `{}`", it.meant.repeat(it.field.len()), it.field);
            let help = format!("write {}", join(found.iter().map(remedy), ", "));
            self.report(BindFinding::new(BindFindingKind::DatePattern, argument.span, message, help));
        }
    }
}
