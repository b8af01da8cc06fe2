//! Cuts a statement into tokens, which carry their place in the file as written.

use std::hash::{Hash, Hasher};

use rustc_hash::FxHasher;

use super::ParseFinding;
use super::placeholder::JINJA_HELP;
use super::substitute::{Expanded, is_marker};
use crate::model::{Name, Span};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenKind {
    Word,
    QuotedName,
    Number,
    Text,
    Symbol,
    End,
}

#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    pub kind: TokenKind,
    /// A word in lower case, or a symbol; empty for all else, so that nothing quoted passes for a keyword.
    pub key: &'static str,
    /// A word or quoted name in lower case.
    pub name: Name,
    /// The text with variables replaced; for a string, what stands between the quotes.
    pub text: &'a str,
    pub span: Span,
}

impl Token<'_> {
    pub fn meaning(&self) -> u64 {
        let mut hasher = FxHasher::default();
        hasher.write_u8(self.kind as u8);
        if self.is_name() {
            self.name.hash(&mut hasher);
        } else {
            hasher.write(self.text.as_bytes());
        }
        hasher.finish()
    }

    pub fn is_name(&self) -> bool {
        matches!(self.kind, TokenKind::Word | TokenKind::QuotedName)
    }
}

/// `>>` is left as two symbols, since it also closes two types.
fn symbol(rest: &[u8]) -> Option<&'static str> {
    const LONG: [&str; 14] = ["<=>", "<=", ">=", "<>", "!=", "==", "!<", "!>", "||", "|>", "->", "=>", "::", "<<"];
    const SHORT: &str = ",.()=<>+-*/%[]:&|^~!";
    let at = SHORT.bytes().position(|byte| byte == rest[0])?;
    let is_punctuation = at < 4;
    let long = LONG.iter().filter(|_| !is_punctuation).find(|long| rest.starts_with(long.as_bytes()));
    Some(long.copied().unwrap_or(&SHORT[at..=at]))
}

/// The statement's tokens, closed by one of kind `End`.
pub fn tokenize(statement: &Expanded) -> Result<Vec<Token<'_>>, ParseFinding> {
    let text = statement.text.as_str();
    let nameless = Name::default();
    let mut tokens: Vec<Token<'_>> = Vec::with_capacity(text.len() / 4 + 2);
    let mut start = 0;
    let mut segment = 0;
    while let Some(first) = text[start..].chars().next() {
        let rest = &text[start..];
        if let Some(length) = blank_length(rest, first) {
            start += length;
            continue;
        }
        let after_period = tokens.last().is_some_and(|last| last.key == ".");
        let after_name = first == '.' && text[..start].ends_with(|c: char| is_word_part(c) || "`)]".contains(c));
        let (kind, length, key) = match first {
            '\'' | '"' | '`' => {
                let unclosed = || {
                    let help = "check the quotes in this text and in its variables";
                    ParseFinding::syntax(statement.raw_span(start, start + 1), "this quote is never closed", help)
                };
                let kind = if first == '`' { TokenKind::QuotedName } else { TokenKind::Text };
                (kind, quoted_length(rest.as_bytes()).ok_or_else(unclosed)?, "")
            }
            '0'..='9' | '.'
                if !after_period
                    && !after_name
                    && let Some(length) = number_length(rest) =>
            {
                (TokenKind::Number, length, "")
            }
            _ if is_word_part(first) => (TokenKind::Word, word_length(rest), ""),
            _ => match symbol(rest.as_bytes()) {
                Some(symbol) => (TokenKind::Symbol, symbol.len(), symbol),
                None => return Err(unknown_symbol(rest, |length| statement.raw_span(start, start + length))),
            },
        };
        let raw = &rest[..length];
        let span = statement.next_raw_span(start, start + length, &mut segment);
        let token = Token { kind, key, name: nameless, text: raw, span };
        tokens.push(match kind {
            TokenKind::Word => {
                let name = lower_case(raw);
                Token { key: name.as_str(), name, ..token }
            }
            TokenKind::QuotedName => Token { name: lower_case(&raw[1..length - 1].replace("``", "`")), ..token },
            TokenKind::Text => Token { text: &raw[1..length - 1], ..token },
            _ => token,
        });
        start += length;
    }
    let end = tokens.last().map_or(Span::default(), |last| last.span);
    tokens.push(Token { kind: TokenKind::End, key: "", name: nameless, text: "", span: end });
    Ok(tokens)
}

fn is_word_part(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_' || character.is_alphabetic() || is_marker(character)
}

fn word_length(rest: &str) -> usize {
    let ascii = rest.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || *byte == b'_').count();
    match &rest[ascii..] {
        after if after.as_bytes().first().is_none_or(u8::is_ascii) => ascii,
        after => ascii + after.find(|c| !is_word_part(c)).unwrap_or(after.len()),
    }
}

/// White space, or a comment that came with a variable's value.
fn blank_length(rest: &str, first: char) -> Option<usize> {
    match first {
        ' ' | '\n' => Some(rest.len() - rest.trim_ascii_start().len()),
        '-' if rest.starts_with("--") => Some(rest.find('\n').unwrap_or(rest.len())),
        '/' => Some(rest.strip_prefix("/*")?.find("*/")? + 4),
        _ => first.is_whitespace().then(|| first.len_utf8()),
    }
}

fn quoted_length(rest: &[u8]) -> Option<usize> {
    let quote = rest[0];
    let mut at = 1;
    loop {
        match *rest.get(at)? {
            b'\\' if quote != b'`' => at += 2,
            byte if byte == quote && rest.get(at + 1) == Some(&quote) => at += 2,
            byte if byte == quote => return Some(at + 1),
            _ => at += 1,
        }
    }
}

/// `1`, `1.5e3`, `10L` and `0x1F` are numbers; `7d_active` is a name.
fn number_length(rest: &str) -> Option<usize> {
    let bytes = rest.as_bytes();
    let digits_from = |at: usize| at + bytes[at..].iter().take_while(|byte| byte.is_ascii_digit()).count();
    let whole = digits_from(0);
    let mut end = if bytes.get(whole) == Some(&b'.') { digits_from(whole + 1) } else { whole };
    let has_fraction = end > whole + 1;
    if !(whole > 0 || has_fraction) {
        return None;
    }
    if matches!(bytes.get(end), Some(b'e' | b'E')) {
        let exponent = end + 1 + usize::from(matches!(bytes.get(end + 1), Some(b'+' | b'-')));
        end = if digits_from(exponent) > exponent { digits_from(exponent) } else { end };
    }
    let suffix = &rest[end..end + word_length(&rest[end..])];
    let is_hex = rest.starts_with("0x") && suffix.len() > 1 && suffix[1..].bytes().all(|byte| byte.is_ascii_hexdigit());
    let is_suffix = ["", "l", "s", "y", "d", "f", "bd"].iter().any(|known| suffix.eq_ignore_ascii_case(known));
    if is_hex || is_suffix { Some(end + suffix.len()) } else { has_fraction.then_some(end) }
}

fn lower_case(word: &str) -> Name {
    if word.bytes().all(|byte| byte.is_ascii() && !byte.is_ascii_uppercase()) {
        return Name::from(word);
    }
    let mut buffer = [0; 32];
    match buffer.get_mut(..word.len()).filter(|_| word.is_ascii()) {
        Some(buffer) => {
            buffer.copy_from_slice(word.as_bytes());
            buffer.make_ascii_lowercase();
            Name::from(str::from_utf8(buffer).unwrap_or_default())
        }
        None => Name::from(&word.to_lowercase()),
    }
}

fn unknown_symbol(rest: &str, span: impl Fn(usize) -> Span) -> ParseFinding {
    let character = rest.chars().next().unwrap_or(' ');
    let name: String = rest.chars().skip(1).take_while(|c| c.is_ascii_alphanumeric() || *c == '_').collect();
    if ["{{", "{%", "{#"].iter().any(|opening| rest.starts_with(opening)) {
        ParseFinding::syntax(span(2), "this is Jinja, and the script is not rendered", JINJA_HELP)
    } else if character == '$' && !name.is_empty() {
        ParseFinding::syntax(
            span(name.len() + 1),
            format!("`${name}` is a shell variable, which SQL does not have"),
            format!("write `${{{name}}}`"),
        )
    } else {
        stray_character(character, span(character.len_utf8()))
    }
}

pub fn stray_character(character: char, span: Span) -> ParseFinding {
    let (name, ascii) = match character {
        '，' | '、' => ("comma", ','),
        '；' => ("semicolon", ';'),
        '（' => ("opening parenthesis", '('),
        '）' => ("closing parenthesis", ')'),
        '。' | '．' => ("full stop", '.'),
        '：' => ("colon", ':'),
        '‘' | '’' | '＇' => ("quote", '\''),
        '“' | '”' | '＂' => ("double quote", '"'),
        '【' => ("opening bracket", '['),
        '】' => ("closing bracket", ']'),
        '！'..='～' => ("sign", char::from((character as u32 - 0xFEE0) as u8)),
        '#' => return ParseFinding::syntax(span, "`#` does not start a comment in SQL", "write `--`"),
        _ => {
            let message = format!("unexpected character `{}` (U+{:04X})", character.escape_debug(), character as u32);
            return ParseFinding::syntax(span, message, "remove it, or put the name that holds it in backticks");
        }
    };
    ParseFinding::syntax(
        span,
        format!("full-width {name} `{character}` outside a string"),
        format!("type the ASCII `{ascii}` instead"),
    )
}
