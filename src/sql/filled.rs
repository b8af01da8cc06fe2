//! A script's statements with their variables filled in, for those who run them one by one.

use super::split::{self, Command, FragmentKind};
use super::substitute::Bindings;
use super::token::{self, TokenKind};
use super::{Context, calls};
use crate::model::{Name, Span};

/// One session of an engine.
pub struct FilledCall {
    pub context: Context,
    pub statements: Vec<Filled>,
}

/// One statement with its variables filled in. It has no comments except hints.
pub struct Filled {
    pub text: String,
    /// For each of its lines, where that starts in the script. There is at least one.
    pub lines: Vec<Span>,
}

pub fn filled(text: &str, context: &Context) -> Vec<FilledCall> {
    let mut found = Vec::new();
    for (range, context) in calls(text, context) {
        let mut bindings = Bindings::new(&context);
        let mut statements = Vec::new();
        for statement in split::statements(&text[..range.end], range.start) {
            let mut lines: Vec<(String, Option<Span>)> = vec![Default::default()];
            for fragment in &statement.fragments {
                let raw = &text[fragment.span.range()];
                if matches!(fragment.kind, FragmentKind::LineComment | FragmentKind::BlockComment)
                    && !raw.starts_with("/*+")
                {
                    add_to_lines(&mut lines, " ", fragment.span);
                    continue;
                }
                let mut start = fragment.span.start as usize;
                for part in raw.split_inclusive('\n') {
                    let blanks = part.len() - part.trim_start().len();
                    let span = Span::new(start + blanks, start + part.trim_end().len().max(blanks));
                    add_to_lines(&mut lines, &bindings.fill(part, span), span);
                    start += part.len();
                }
            }
            if let Some(command) = split::free_text_command(&bindings.expand(text, &statement).text) {
                bindings.run(command);
            }
            statements.extend(without_blank_ends(lines));
        }
        found.push(FilledCall { context: context.clone().into_owned(), statements });
    }
    found
}

fn add_to_lines(lines: &mut Vec<(String, Option<Span>)>, text: &str, raw: Span) {
    for (index, part) in text.split('\n').enumerate() {
        if index > 0 {
            lines.push(Default::default());
        }
        let (line, span) = lines.last_mut().expect("there is a first line");
        line.push_str(part);
        if !part.trim().is_empty() {
            *span = Some(span.map_or(raw, |start| start.to(raw)));
        }
    }
}

fn without_blank_ends(lines: Vec<(String, Option<Span>)>) -> Option<Filled> {
    let first = lines.iter().position(|(_, span)| span.is_some())?;
    let last = lines.iter().rposition(|(_, span)| span.is_some())?;
    let start = lines[first].1?;
    let kept = &lines[first..=last];
    let text = kept.iter().map(|(line, _)| line.as_str()).collect::<Vec<_>>().join("\n");
    Some(Filled { text: text.trim().to_owned(), lines: kept.iter().map(|(_, span)| span.unwrap_or(start)).collect() })
}

/// The key of a SET or a RESET. It is empty for a RESET of everything.
pub fn setting_in(statement: &str) -> Option<&str> {
    let words: Vec<String> = statement.split_whitespace().take(3).map(str::to_lowercase).collect();
    match split::free_text_command(statement)? {
        _ if words == ["set", "time", "zone"] => Some("spark.sql.session.timeZone"),
        Command::Set { key, .. } | Command::Reset(key) => Some(key),
        Command::Other => None,
    }
}

/// Returns whether it is ADD JAR, ADD FILE or ADD ARCHIVE.
pub fn adds_resource(statement: &str) -> bool {
    let is_add = statement.split_whitespace().next().is_some_and(|word| word.eq_ignore_ascii_case("add"));
    is_add && split::free_text_command(statement).is_some()
}

/// A token, for those outside the grammar.
pub struct Word {
    pub kind: WordKind,
    /// The word in lower case, and without backticks.
    pub name: Name,
    pub span: Span,
    key: &'static str,
}

#[derive(PartialEq)]
pub enum WordKind {
    Name,
    Text,
    Other,
}

impl Word {
    /// Returns whether it is this keyword or symbol. Nothing in quotes is.
    pub fn is(&self, key: &str) -> bool {
        self.key == key
    }
}

/// Returns the words of the first statement, or `None` where it holds a character that SQL does not have.
pub fn words(text: &str) -> Option<Vec<Word>> {
    let expanded = Bindings::new(&Context::default()).expand(text, &split::statements(text, 0).next()?);
    let tokens = token::tokenize(&expanded).ok()?;
    let word = |token: &token::Token<'_>| {
        let kind = match token.kind {
            TokenKind::Word | TokenKind::QuotedName => WordKind::Name,
            TokenKind::Text => WordKind::Text,
            TokenKind::Number | TokenKind::Symbol => WordKind::Other,
            TokenKind::End => return None,
        };
        Some(Word { kind, name: token.name, span: token.span, key: token.key })
    };
    Some(tokens.iter().filter_map(word).collect())
}
