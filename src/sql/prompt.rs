//! A statement as it can be typed at the prompt of any client.
//!
//! The clients cut their input by rules cruder than SQL's, and take a tab for a request to complete a word. So whatever
//! could mislead one is spelled as an escape. Each line stays where it is, so that an error's line number still holds.

use super::quote::escaped;
use super::split::{FragmentKind, fragments};

/// Returns the statement for a prompt, or the reason why it has no such spelling.
pub fn for_a_prompt(statement: &str) -> Result<String, String> {
    let mut text = String::with_capacity(statement.len());
    for fragment in fragments(statement, 0) {
        let raw = &statement[fragment.span.range()];
        let misleads = |inside: &str| {
            inside.contains(|it: char| it.is_control() || ";'\"\\".contains(it))
                || ["--", "/*", "*/"].iter().any(|it| inside.contains(it))
        };
        match fragment.kind {
            _ if !fragment.is_closed() => return Err("a quote or a comment in it is never closed".to_owned()),
            FragmentKind::Semicolon => return Err("a variable makes several statements of it".to_owned()),
            FragmentKind::Code => {
                text.extend(raw.chars().map(|it| if it.is_control() && it != '\n' { ' ' } else { it }));
                continue;
            }
            FragmentKind::QuotedName if misleads(raw) => {
                return Err(format!("the client would misread the name {raw}"));
            }
            FragmentKind::QuotedName => text += raw,
            FragmentKind::BlockComment if raw.starts_with("/*+") && !misleads(&raw[2..raw.len() - 2]) => {
                text += raw;
            }
            FragmentKind::BlockComment | FragmentKind::LineComment => text.push(' '),
            FragmentKind::RawText => text += &super::text_in_sql(&raw[2..raw.len() - 1]),
            FragmentKind::Text => text += &with_escapes(raw),
        }
        text.extend(raw.matches('\n'));
    }
    Ok(text)
}

/// Spells a string with escapes. The escapes that it has already stay as they are.
fn with_escapes(string: &str) -> String {
    let quote = &string[..1];
    let inside = &string[1..string.len() - 1];
    let mut text = quote.to_owned();
    let mut characters = inside.chars();
    while let Some(character) = characters.next() {
        let (is_escape, meant) =
            if character == '\\' { (true, characters.next().unwrap_or('\\')) } else { (false, character) };
        match escaped(meant) {
            Some(escape) => text += &escape,
            None if is_escape => text.extend(['\\', meant]),
            None => text.push(meant),
        }
    }
    text + quote
}
