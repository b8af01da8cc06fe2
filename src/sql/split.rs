//! Cuts a script into statements as the engines do: before variables are replaced, at semicolons outside
//! quotes and comments.

use super::ParseFinding;
use crate::model::Span;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FragmentKind {
    Code,
    Text,
    /// `r'…'`, in which a backslash escapes nothing.
    RawText,
    QuotedName,
    LineComment,
    BlockComment,
    Semicolon,
}

#[derive(Clone, Copy, Debug)]
pub struct Fragment {
    pub kind: FragmentKind,
    pub span: Span,
    closed: bool,
}

impl Fragment {
    pub fn is_closed(&self) -> bool {
        self.closed
    }
}

pub struct RawStatement {
    pub fragments: Vec<Fragment>,
}

pub fn fragments(text: &str, from: usize) -> impl Iterator<Item = Fragment> {
    let bytes = text.as_bytes();
    let mut at = from;
    let mut is_free_text = None;
    std::iter::from_fn(move || {
        let start = at;
        let head = text[start..].trim_start();
        if is_free_text.is_none() && head.starts_with(|c: char| c.is_ascii_alphabetic()) {
            is_free_text = Some(free_text_command(&head[..head.floor_char_boundary(40)]).is_some());
        }
        // In `dfs -rm /tmp/*`, the glob opens no comment.
        let in_free_text = is_free_text == Some(true);
        let kind_at = |bytes: &[u8], at: usize| match kind_at(bytes, at) {
            FragmentKind::BlockComment if in_free_text && !bytes[at - 1].is_ascii_whitespace() => FragmentKind::Code,
            kind => kind,
        };
        let kind = (start < bytes.len()).then(|| kind_at(bytes, start))?;
        let end = match kind {
            FragmentKind::Code => {
                let ends_code = |at: &usize| MAY_END_CODE[usize::from(bytes[*at])] && kind_at(bytes, *at) != kind;
                Some((start..bytes.len()).find(ends_code).unwrap_or(bytes.len()))
            }
            FragmentKind::Semicolon => Some(start + 1),
            FragmentKind::LineComment => Some(text[start..].find('\n').map_or(bytes.len(), |length| start + length)),
            FragmentKind::BlockComment => end_of_comment(bytes, start),
            FragmentKind::Text => end_of_text(bytes, start),
            FragmentKind::QuotedName => end_of_literal(bytes, start),
            FragmentKind::RawText => end_of_literal(bytes, start + 1),
        };
        at = end.unwrap_or(bytes.len());
        is_free_text = is_free_text.filter(|_| kind != FragmentKind::Semicolon);
        Some(Fragment { kind, span: Span::new(start, at), closed: end.is_some() })
    })
}

/// For each byte, whether `kind_at` can give anything but code there.
static MAY_END_CODE: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = 0;
    while byte < 256 {
        table[byte] = matches!(byte as u8, b';' | b'\'' | b'"' | b'`' | b'-' | b'/' | b'r' | b'R');
        byte += 1;
    }
    table
};

#[inline(always)]
fn kind_at(bytes: &[u8], at: usize) -> FragmentKind {
    let starts_word = || at == 0 || !(bytes[at - 1].is_ascii_alphanumeric() || matches!(bytes[at - 1], b'_' | 0x80..));
    match (bytes[at], bytes.get(at + 1)) {
        (b';', _) => FragmentKind::Semicolon,
        (b'\'' | b'"', _) => FragmentKind::Text,
        (b'`', _) => FragmentKind::QuotedName,
        (b'-', Some(b'-')) => FragmentKind::LineComment,
        (b'/', Some(b'*')) => FragmentKind::BlockComment,
        (b'r' | b'R', Some(b'\'' | b'"')) if starts_word() => FragmentKind::RawText,
        _ => FragmentKind::Code,
    }
}

fn end_of_text(bytes: &[u8], start: usize) -> Option<usize> {
    let mut at = start + 1;
    while *bytes.get(at)? != bytes[start] {
        at += if bytes[at] == b'\\' { 2 } else { 1 };
    }
    Some(at + 1)
}

fn end_of_literal(bytes: &[u8], quote: usize) -> Option<usize> {
    bytes[quote + 1..].iter().position(|byte| *byte == bytes[quote]).map(|length| quote + length + 2)
}

/// Comments nest, but a hint inside a comment does not open one.
fn end_of_comment(bytes: &[u8], start: usize) -> Option<usize> {
    let mut at = start + 2;
    let mut depth = 1;
    while depth > 0 {
        let (step, change) = match bytes.get(at..at + 2)? {
            b"*/" => (2, -1),
            b"/*" if bytes.get(at + 2) != Some(&b'+') => (2, 1),
            _ => (1, 0),
        };
        at += step;
        depth += change;
    }
    Some(at)
}

pub fn statements(text: &str, from: usize) -> impl Iterator<Item = RawStatement> {
    let mut fragments = fragments(text, from).peekable();
    std::iter::from_fn(move || {
        fragments.peek()?;
        Some(RawStatement {
            fragments: fragments.by_ref().take_while(|fragment| fragment.kind != FragmentKind::Semicolon).collect(),
        })
    })
}

impl RawStatement {
    pub fn end(&self) -> u32 {
        self.fragments.last().map_or(0, |fragment| fragment.span.end)
    }

    /// Returns the words in lower case. Comments and closed strings are left out, unless a string holds a `;` and so
    /// may be no string.
    pub fn words(&self, text: &str) -> Vec<String> {
        let code = self.fragments.iter().filter(|fragment| {
            matches!(fragment.kind, FragmentKind::Code | FragmentKind::QuotedName)
                || !fragment.closed
                || fragment.kind != FragmentKind::LineComment && text[fragment.span.range()].contains(';')
        });
        let words =
            code.flat_map(|fragment| text[fragment.span.range()].split(|c: char| !c.is_alphanumeric() && c != '_'));
        words.filter(|word| !word.is_empty()).map(str::to_lowercase).collect()
    }

    pub fn code<'a>(&self, text: &'a str) -> impl Iterator<Item = &'a str> {
        self.fragments
            .iter()
            .filter(|fragment| fragment.kind == FragmentKind::Code)
            .map(|fragment| &text[fragment.span.range()])
    }

    /// Returns the finding for a quote or a comment that runs to the end of the file.
    pub fn unclosed(&self, text: &str) -> Option<ParseFinding> {
        let last = self.fragments.last().filter(|fragment| !fragment.closed)?;
        // A missing quote pairs up with the next one, so the typo is at the first quote to cross a line.
        let crosses_line =
            |fragment: &&Fragment| fragment.kind == last.kind && text[fragment.span.range()].contains('\n');
        let (what, help, culprit) = match last.kind {
            FragmentKind::BlockComment => ("comment", "end it with `*/`; a `/*` inside a comment needs its own", None),
            FragmentKind::QuotedName => ("name", "add the closing backtick", self.fragments.iter().find(crosses_line)),
            _ => (
                "string",
                "add the closing quote; write a quote inside it as `\\'`",
                self.fragments.iter().find(crosses_line),
            ),
        };
        let start = culprit.unwrap_or(last).span.start;
        Some(ParseFinding::syntax(Span { start, end: start + 1 }, format!("this {what} is never closed"), help))
    }
}

/// A statement whose arguments are free text, not SQL.
#[derive(Clone, Copy)]
pub enum Command<'a> {
    Set { key: &'a str, value: &'a str },
    Reset(&'a str),
    Other,
}

pub fn free_text_command(statement: &str) -> Option<Command<'_>> {
    let (head, rest) = first_word(statement);
    let (second, after_second) = first_word(rest);
    let second = second.to_ascii_lowercase();
    match head.to_ascii_lowercase().as_str() {
        "set" if matches!(second.as_str(), "var" | "variable" | "catalog") && !after_second.starts_with('=') => None,
        "set" => Some(rest.split_once('=').map_or(Command::Other, |(key, value)| Command::Set {
            key: key.trim().trim_matches('`'),
            value: value.trim(),
        })),
        "reset" => Some(Command::Reset(rest.trim())),
        "add" | "list" | "delete" if matches!(second.trim_end_matches('s'), "jar" | "file" | "archive") => {
            Some(Command::Other)
        }
        "dfs" | "reload" => Some(Command::Other),
        _ => None,
    }
}

fn first_word(text: &str) -> (&str, &str) {
    let text = text.trim_start();
    let (word, rest) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
    (word, rest.trim_start())
}

/// Free text runs to the next semicolon, so without one it would swallow a whole statement in silence.
pub fn refuse_swallowed_statement(text: &str, statement: &RawStatement) -> Result<(), ParseFinding> {
    let runs_on = |fragment: &&Fragment| {
        let inside = &text[fragment.span.range()];
        fragment.kind == FragmentKind::Text
            && inside.contains('\n')
            && inside.lines().any(|line| line.trim_end().ends_with(';'))
    };
    if let Some(Fragment { span, .. }) = statement.fragments.iter().find(runs_on) {
        let help = "close the quote on its own line, or remove it";
        return Err(ParseFinding::syntax(
            Span { end: span.start + 1, ..*span },
            "this quote takes in the statements after it",
            help,
        ));
    }
    let mut before = String::new();
    for fragment in statement.fragments.iter().filter(|fragment| fragment.kind == FragmentKind::Code) {
        let code = &text[fragment.span.range()];
        for word in code.split_whitespace() {
            let offset = word.as_ptr() as usize - text.as_ptr() as usize;
            let span = Span::new(offset, offset + word.len());
            let keyword = word.to_ascii_lowercase();
            let starts_line = text[..offset].trim_end_matches([' ', '\t']).ends_with('\n');
            let starts_query = ["select", "with", "from"].contains(&keyword.as_str());
            let value = before.split_once('=').map(|(_, value)| value.trim_start());
            let value_is_sql = value.is_some_and(|value| {
                (value.is_empty() && !before.contains('.')) || value.contains('(') || value.contains("select ")
            });
            let swallowed = super::grammar::starts_statement(&keyword) && !(starts_query && value_is_sql);
            let next = first_word(&text[offset + word.len()..]).0.to_ascii_lowercase();
            let names_its_object = !starts_query
                && ["into", "overwrite", "table", "view", "external", "temporary"].contains(&next.as_str());
            if let Some(at) = word.find('；') {
                return Err(super::token::stray_character('；', Span::new(offset + at, offset + at + '；'.len_utf8())));
            }
            if swallowed && !before.is_empty() && (starts_line || names_its_object) {
                let message = format!("`{word}` would become part of the command before it");
                return Err(ParseFinding::syntax(span, message, "end the command before it with `;`"));
            }
            before.extend([keyword.as_str(), " "]);
        }
    }
    Ok(())
}
