//! Keeps passwords and keys out of everything that sqldag prints.
//!
//! No list of patterns can find every secret in a program, so the work is split in two. Of a file that is not SQL,
//! `shown` gives only the SQL that it hands to its engines, and the places that findings are about. Within SQL and
//! commands, a value is secret because of where it stands: in a **slot**, which is an option, a property or a part of
//! a URL that takes a secret. So `OPTIONS (password 'x')` is masked, and `a.token = b.token` is not.

mod command;
mod name;
mod shown;
mod sql;
mod url;

use std::ops::Range;
use std::sync::LazyLock;

use regex_lite::Regex;

pub use command::{slots_in_command, slots_in_words};
pub use name::is_secret_name;
pub use shown::{Shown, holds_secret, without_secrets};
pub use sql::slots_in_sql;

pub const MASK: &str = "***";

/// A value that only refers to others, as `${pw}`, `$PW`, `{pw}`, `{{ pw }}` and `$(cat file)` do in a command.
static REFERENCE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(?:\$\{[\w.:]+\}|\$[A-Z_][A-Z_0-9]*|\$\d|\{[\w.]+\}|\{\{[\w. ]+\}\}|\$\(cat [\w./~-]+\))+$")
        .expect("it is constant")
});
/// SQL has only `${pw}`, and `{{ pw }}` where it is a template.
static REFERENCE_IN_SQL: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^(?:\$\{[\w.:]+\}|\{\{[\w. ]+\}\})+$").expect("it is constant"));
static BLANKS: LazyLock<Regex> = LazyLock::new(|| Regex::new("\0+").expect("it is constant"));
static VARIABLE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\{ *(?:\w+:)?([\w.]+) *\}").expect("it is constant"));

/// The slots of a text.
#[derive(Default)]
pub struct Slots {
    ranges: Vec<Range<usize>>,
    are_in_sql: bool,
}

impl Slots {
    /// Returns the slots that hold a secret themselves, in order and apart. A reference is left, since it tells a
    /// reader where the value comes from.
    pub fn secrets(&self, text: &str) -> Vec<Range<usize>> {
        let reference = if self.are_in_sql { &REFERENCE_IN_SQL } else { &REFERENCE };
        let holds_value = |slot: &Range<usize>| !slot.is_empty() && !reference.is_match(&text[slot.clone()]);
        merged(self.ranges.iter().filter(|slot| holds_value(slot)).cloned().collect())
    }

    /// The names of the variables whose values flow into a slot.
    pub fn variables<'a>(&self, text: &'a str) -> Vec<&'a str> {
        let references = self.ranges.iter().flat_map(|slot| VARIABLE.captures_iter(&text[slot.clone()]));
        references.filter_map(|reference| Some(reference.get(1)?.as_str())).collect()
    }

    /// Takes in the slots of a part of the text, which starts at `offset`.
    fn add_within(&mut self, offset: usize, inner: Self) {
        self.ranges.extend(inner.ranges.into_iter().map(|slot| offset + slot.start..offset + slot.end));
    }

    fn mask(&self, text: &str) -> String {
        let mut masked = text.to_owned();
        for secret in self.secrets(text).into_iter().rev() {
            masked.replace_range(secret, MASK);
        }
        masked
    }
}

pub fn masked_command(command: &str) -> String {
    slots_in_command(command).mask(command)
}

/// The words of a command, masked. `known` are values that a script was seen to use as secrets.
pub fn masked_words(words: &[String], known: &[String]) -> Vec<String> {
    let texts: Vec<&str> = words.iter().map(String::as_str).collect();
    let mask = |(word, slots): (&String, Slots)| {
        let value = word.split_once('=').map_or(word.as_str(), |(_, value)| value);
        match known.iter().find(|secret| *secret == word || *secret == value) {
            Some(secret) => format!("{}{MASK}", &word[..word.len() - secret.len()]),
            None => masked_command(&slots.mask(word)),
        }
    };
    words.iter().zip(slots_in_words(&texts)).map(mask).collect()
}

/// Masks SQL that `rewrite` changes first. A secret that leaves its slot on the way, as the value of a variable does,
/// stays masked. `rewrite` gets a text in which each byte has kept its place.
pub fn masked_sql(sql: &str, rewrite: impl FnOnce(&str) -> String) -> String {
    let mut blanked = sql.to_owned();
    for secret in slots_in_sql(sql).secrets(sql) {
        blanked.replace_range(secret.clone(), &"\0".repeat(secret.len()));
    }
    let rewritten = BLANKS.replace_all(&rewrite(&blanked), MASK).into_owned();
    slots_in_sql(&rewritten).mask(&rewritten)
}

/// Returns whether a setting or a variable of that name and value holds a secret.
pub fn is_secret_value(name: &str, value: &str) -> bool {
    is_secret_name(name) || masked_command(value) != value
}

fn merged(mut ranges: Vec<Range<usize>>) -> Vec<Range<usize>> {
    ranges.sort_unstable_by_key(|range| range.start);
    let mut merged: Vec<Range<usize>> = Vec::new();
    for range in ranges {
        match merged.last_mut() {
            Some(last) if range.start <= last.end => last.end = last.end.max(range.end),
            _ => merged.push(range),
        }
    }
    merged
}

/// The inside of a range that stands in one pair of quotes, or else the range itself.
fn unquoted(text: &str, range: Range<usize>) -> Range<usize> {
    let raw = &text[range.clone()];
    for quote in ["\\\"", "\"", "'", "`"] {
        if raw.len() >= 2 * quote.len() && raw.starts_with(quote) && raw.ends_with(quote) {
            return range.start + quote.len()..range.end - quote.len();
        }
    }
    range
}
