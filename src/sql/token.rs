//! Turns sqlparser's tokens into small ones that carry their place in the file as typed.

use std::hash::{Hash, Hasher};

use sqlparser::tokenizer::{Location, Token as Raw, Tokenizer};

use super::plan::Problem;
use super::substitute::{Expanded, JINJA_HELP, is_marker};
use crate::model::{Name, Span};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Word,
    QuotedName,
    Number,
    Text,
    Symbol,
    End,
}

#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    pub kind: Kind,
    /// A word in lower case, or a symbol; empty for all else, so that nothing quoted passes for a keyword.
    pub key: &'static str,
    /// A word or quoted name in lower case.
    pub name: Name,
    /// The text with variables replaced; for a string, what stands between the quotes.
    pub text: &'a str,
    pub span: Span,
}

impl Token<'_> {
    pub fn hash_meaning(&self, hasher: &mut impl Hasher) {
        hasher.write_u8(self.kind as u8);
        if self.name.is_empty() { self.text.hash(hasher) } else { self.name.hash(hasher) }
    }

    pub fn is_name(&self) -> bool {
        matches!(self.kind, Kind::Word | Kind::QuotedName)
    }
}

/// Longest first. `>>` is left as two symbols, since it also closes two types.
const SYMBOLS: &[&str] = &[
    "<=>", "<=", ">=", "<>", "!=", "==", "!<", "!>", "||", "->", "=>", "::", "<<", "(", ")", ",", ".", "=", "<", ">",
    "+", "-", "*", "/", "%", "[", "]", ":", "&", "|", "^", "~", "!",
];

#[derive(Debug)]
struct SparkAndHive;

impl sqlparser::dialect::Dialect for SparkAndHive {
    fn is_delimited_identifier_start(&self, character: char) -> bool {
        character == '`'
    }

    fn is_identifier_start(&self, character: char) -> bool {
        character.is_alphabetic() || character == '_' || is_marker(character)
    }

    fn is_identifier_part(&self, character: char) -> bool {
        self.is_identifier_start(character) || character.is_ascii_digit()
    }

    fn supports_string_literal_backslash_escape(&self) -> bool {
        true
    }

    fn supports_numeric_prefix(&self) -> bool {
        true
    }

    fn supports_national_string_literal(&self) -> bool {
        false
    }
}

/// The statement's tokens, closed by one of kind `End`.
pub fn tokenize(statement: &Expanded) -> Result<Vec<Token<'_>>, Problem> {
    let text = statement.text.as_str();
    // sqlparser refuses `._` after anything but a word, as in `pairs[0]._1`. Only boundaries are taken from it.
    let lexed = text.replace("._", ".u");
    let mut cursor = Cursor { text, offset: 0, location: Location::new(1, 1) };
    let raw = Tokenizer::new(&SparkAndHive, &lexed).with_unescape(false).tokenize_with_location().map_err(|error| {
        let at = cursor.advance_to(error.location);
        Problem::syntax(
            statement.typed_span(at, at + 1),
            error.message.to_lowercase(),
            "check the quotes in this text and in its variables",
        )
    })?;
    let nameless = Name::default();
    let mut tokens: Vec<Token<'_>> = Vec::with_capacity(raw.len() / 2 + 2);
    for token in raw.iter().filter(|token| !matches!(token.token, Raw::Whitespace(_))) {
        let (start, end) = (cursor.advance_to(token.span.start), cursor.advance_to(token.span.end));
        let (typed, span) = (&text[start..end], statement.typed_span(start, end));
        let after_period = tokens.last().is_some_and(|last| last.key == ".");
        let plain = |kind, text| Token { kind, key: "", name: nameless, text, span };
        match &token.token {
            // sqlparser ends a number at its exponent, and leaves the `BD` of `5e36BD`.
            Raw::Word(_)
                if let Some(number) = tokens.last_mut().filter(|last| {
                    last.kind == Kind::Number && text[..start].ends_with(last.text) && is_number(&format!("1{typed}"))
                }) =>
            {
                (number.text, number.span) = (&text[start - number.text.len()..end], number.span.to(span));
            }
            Raw::Word(word) if word.quote_style.is_some() => {
                let name = lower_case(&typed[1..typed.len() - 1].replace("``", "`"));
                tokens.push(Token { name, ..plain(Kind::QuotedName, typed) });
            }
            Raw::Word(_) | Raw::Number(..) if after_period || !is_number(typed) => {
                let name = lower_case(typed);
                tokens.push(Token { key: name.as_str(), name, ..plain(Kind::Word, typed) });
            }
            Raw::Word(_) | Raw::Number(..) | Raw::HexStringLiteral(_) => tokens.push(plain(Kind::Number, typed)),
            Raw::SingleQuotedString(_) | Raw::DoubleQuotedString(_) => {
                tokens.push(plain(Kind::Text, &typed[1..typed.len() - 1]))
            }
            _ => {
                // sqlparser takes `!<` and `!>` for two tokens.
                let follows_bang = text[..start].ends_with('!') && tokens.last().is_some_and(|last| last.key == "!");
                let mut at = start - usize::from(follows_bang && tokens.pop().is_some());
                while at < end {
                    let Some(symbol) = SYMBOLS.iter().find(|symbol| text[at..end].starts_with(**symbol)) else {
                        return Err(unknown_symbol(&text[at..], |length| statement.typed_span(at, at + length)));
                    };
                    tokens.push(Token {
                        key: symbol,
                        span: statement.typed_span(at, at + symbol.len()),
                        ..plain(Kind::Symbol, symbol)
                    });
                    at += symbol.len();
                }
            }
        }
    }
    let end = tokens.last().map_or(Span::default(), |last| last.span);
    tokens.push(Token { kind: Kind::End, key: "", name: nameless, text: "", span: end });
    Ok(tokens)
}

fn lower_case(word: &str) -> Name {
    let mut buffer = [0; 64];
    match buffer.get_mut(..word.len()).filter(|_| word.is_ascii()) {
        Some(buffer) => {
            buffer.copy_from_slice(word.as_bytes());
            buffer.make_ascii_lowercase();
            Name::from(str::from_utf8(buffer).unwrap_or_default())
        }
        None => Name::from(&word.to_lowercase()),
    }
}

/// `1`, `1.5e3` and `10L` are numbers; `7d_active` is a name.
fn is_number(word: &str) -> bool {
    if !word.starts_with(|c: char| c.is_ascii_digit() || c == '.') {
        return false;
    }
    let digits = word.trim_end_matches(|c: char| c.is_ascii_alphabetic());
    let suffix = word[digits.len()..].to_ascii_lowercase();
    digits.parse::<f64>().is_ok() && ["", "l", "s", "y", "d", "f", "bd"].contains(&suffix.as_str())
}

fn unknown_symbol(rest: &str, span: impl Fn(usize) -> Span) -> Problem {
    let character = rest.chars().next().unwrap_or(' ');
    let name: String = rest.chars().skip(1).take_while(|c| c.is_ascii_alphanumeric() || *c == '_').collect();
    if ["{{", "{%", "{#"].iter().any(|opening| rest.starts_with(opening)) {
        Problem::syntax(span(2), "Jinja is not supported yet", JINJA_HELP)
    } else if character == '$' && !name.is_empty() {
        Problem::syntax(
            span(name.len() + 1),
            format!("`${name}` is a shell variable, which SQL does not have"),
            format!("write `${{{name}}}`"),
        )
    } else {
        stray_character(character, span(character.len_utf8()))
    }
}

pub fn stray_character(character: char, span: Span) -> Problem {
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
        '#' => return Problem::syntax(span, "`#` does not start a comment in SQL", "write `--`"),
        _ => {
            let message = format!("unexpected character `{}` (U+{:04X})", character.escape_debug(), character as u32);
            return Problem::syntax(span, message, "remove it, or put the name that holds it in backticks");
        }
    };
    Problem::syntax(
        span,
        format!("full-width {name} `{character}` outside a string"),
        format!("type the ASCII `{ascii}` instead"),
    )
}

/// Follows sqlparser's lines and columns through the text, to learn their byte offsets.
struct Cursor<'a> {
    text: &'a str,
    offset: usize,
    location: Location,
}

impl Cursor<'_> {
    fn advance_to(&mut self, target: Location) -> usize {
        for character in self.text[self.offset..].chars() {
            if self.location >= target {
                break;
            }
            self.offset += character.len_utf8();
            self.location = match character {
                '\n' => Location::new(self.location.line + 1, 1),
                _ => Location::new(self.location.line, self.location.column + 1),
            };
        }
        self.offset
    }
}
