//! Moving over tokens, and saying what went wrong.

use std::borrow::Cow;
use std::sync::Arc;

use super::{Dialect, MAX_NESTING, Parsed, Parser, starts_statement};
use crate::model::{Name, Span, Version, join, nearest};
use crate::sql::substitute::is_marker;
use crate::sql::token::{Token, TokenKind};
use crate::sql::{ParseFinding, ParseFindingKind};

/// Keywords that a typo of the fingers is worth comparing with.
const KEYWORDS: &[&str] = &[
    "select",
    "from",
    "where",
    "group",
    "order",
    "having",
    "union",
    "insert",
    "overwrite",
    "into",
    "table",
    "create",
    "partition",
    "partitioned",
    "join",
    "left",
    "right",
    "inner",
    "outer",
    "between",
    "distinct",
    "values",
    "alter",
    "drop",
    "merge",
    "update",
    "delete",
    "exists",
    "lateral",
    "limit",
    "stored",
    "when",
    "then",
    "else",
    "with",
];

/// The inside of a string in either kind of quotes, with every single quote and line break escaped.
fn in_single_quotes(inside: &str) -> Cow<'_, str> {
    if memchr::memchr2(b'\'', b'\n', inside.as_bytes()).is_none() {
        return inside.into();
    }
    let mut escaped = String::new();
    let mut follows_backslash = false;
    for character in inside.chars() {
        if !follows_backslash && matches!(character, '\'' | '\n') {
            escaped.push('\\');
        }
        escaped.push(if character == '\n' { 'n' } else { character });
        follows_backslash = character == '\\' && !follows_backslash;
    }
    escaped.into()
}

pub fn closers(tokens: &[Token<'_>]) -> Vec<usize> {
    let mut closers = vec![tokens.len() - 1; tokens.len()];
    let mut open = Vec::new();
    for (index, token) in tokens.iter().enumerate() {
        match token.key {
            "(" => open.push(index),
            ")" => {
                if let Some(opener) = open.pop() {
                    closers[opener] = index;
                }
            }
            _ => {}
        }
    }
    closers
}

impl<'a> Parser<'a, '_> {
    pub fn token(&self, index: usize) -> &'a Token<'a> {
        &self.tokens[index.min(self.tokens.len() - 1)]
    }

    pub fn peek(&self) -> &'a Token<'a> {
        self.token(self.at)
    }

    pub fn ahead(&self, offset: usize) -> &'a Token<'a> {
        self.token(self.at + offset)
    }

    pub fn key(&self) -> &'static str {
        self.peek().key
    }

    pub fn advance(&mut self) -> &'a Token<'a> {
        let token = self.peek();
        self.at = (self.at + 1).min(self.tokens.len() - 1);
        token
    }

    /// Returns the span from `start` to the last token taken.
    pub fn since(&self, start: Span) -> Span {
        start.to(self.token(self.at.saturating_sub(1)).span)
    }

    /// The tokens from `first` to here, in one spelling.
    pub fn words_since(&self, first: usize) -> Name {
        let words =
            self.tokens[first..self.at].iter().map(|token| if token.is_name() { &token.name } else { token.text });
        Name::from(&self.bindings.display(&join(words, " ")))
    }

    /// The tokens from `first` to here, as SQL.
    pub fn spelling_since(&self, first: usize) -> Name {
        if self.at == first + 1 && self.tokens[first].kind == TokenKind::Word && self.tokens[first].text.is_ascii() {
            return Name::from(self.tokens[first].text);
        }
        let mut sql = String::with_capacity(32);
        let mut follows_word = false;
        for token in &self.tokens[first..self.at] {
            let is_word = token.kind != TokenKind::Symbol;
            if is_word && (follows_word || sql.ends_with([',', ')', '>'])) {
                sql.push(' ');
            }
            match token.kind {
                TokenKind::Text => sql.extend(["'", &in_single_quotes(token.text), "'"]),
                _ => sql.push_str(token.text),
            }
            follows_word = is_word;
        }
        Name::from(self.bindings.display(&sql))
    }

    /// A string, as it would stand between single quotes.
    pub fn comment_text(&mut self) -> Parsed<Arc<str>> {
        let first = self.at;
        self.text_literal()?;
        let text: String = self.tokens[first..self.at].iter().map(|token| in_single_quotes(token.text)).collect();
        Ok(if text.contains(is_marker) { self.bindings.display(&text) } else { text }.into())
    }

    pub fn at_end(&self) -> bool {
        self.peek().kind == TokenKind::End
    }

    /// Returns whether the next tokens are the words of `phrase`. Once inlined, most calls come down to comparing one
    /// byte.
    #[inline(always)]
    pub fn sees(&self, phrase: &str) -> bool {
        self.key().as_bytes().first() == phrase.as_bytes().first() && self.sees_all_of(phrase)
    }

    fn sees_all_of(&self, phrase: &str) -> bool {
        let key = self.key();
        phrase.starts_with(key)
            && (key.len() == phrase.len()
                || phrase.split(' ').enumerate().all(|(offset, word)| self.ahead(offset).key == word))
    }

    #[inline(always)]
    pub fn eat(&mut self, phrase: &str) -> bool {
        let seen = self.sees(phrase);
        if seen {
            self.at += 1 + phrase.bytes().filter(|byte| *byte == b' ').count();
        }
        seen
    }

    #[inline]
    pub fn eat_any(&mut self, phrases: &[&str]) -> bool {
        phrases.iter().any(|phrase| self.eat(phrase))
    }

    pub fn expect(&mut self, phrase: &str) -> Parsed<()> {
        if self.eat(phrase) {
            return Ok(());
        }
        match phrase.split(' ').find(|word| !self.eat(word)) {
            Some(missing) => Err(self.expected(&format!("`{}`", missing.to_uppercase()))),
            None => Ok(()),
        }
    }

    pub fn expect_any(&mut self, phrases: &[&str]) -> Parsed<()> {
        if self.eat_any(phrases) {
            return Ok(());
        }
        Err(self.expected(&join(phrases.iter().map(|phrase| format!("`{}`", phrase.to_uppercase())), " or ")))
    }

    /// Runs `read` if `phrase` comes next.
    pub fn after<T>(&mut self, phrase: &str, read: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<Option<T>> {
        self.eat(phrase).then(|| read(self)).transpose()
    }

    pub fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(",") {
            items.push(item(self)?);
        }
        Ok(items)
    }

    pub fn parenthesised<T>(&mut self, inside: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        let opener = self.at;
        self.expect("(")?;
        let value = inside(self)?;
        if self.eat(")") {
            return Ok(value);
        }
        let mut finding = self.expected("`,` or `)`");
        if self.token(self.closers[opener]).key != ")" && finding.span == self.peek().span {
            let line = self.text[..self.token(opener).span.start as usize].matches('\n').count() + 1;
            finding.help = format!("the `(` on line {line} is never closed");
        }
        Err(finding)
    }

    pub fn parenthesised_list<T>(&mut self, item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        self.parenthesised(|parser| parser.list(item))
    }

    /// Every recursive rule goes through here, so that no input can overflow the stack.
    pub fn nested<T>(&mut self, inside: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        let depth = self.depth;
        self.descend()?;
        let value = inside(self);
        self.depth = depth;
        value
    }

    /// Counts one more level, until the enclosing `nested` ends.
    pub fn descend(&mut self) -> Parsed<()> {
        self.depth += 1;

        if self.depth > 4 * MAX_NESTING {
            let message = format!("the statement nests more than {MAX_NESTING} levels deep");
            return Err(ParseFinding::syntax(
                self.peek().span,
                message,
                "move the inner parts into CTEs or temporary views",
            ));
        }
        Ok(())
    }

    pub fn text_literal(&mut self) -> Parsed<&'a str> {
        if self.peek().kind != TokenKind::Text {
            return Err(self.expected("a string in quotes"));
        }
        let text = self.advance().text;
        while self.peek().kind == TokenKind::Text {
            self.advance();
        }
        Ok(text)
    }

    pub fn end_of_statement(&self) -> Parsed<()> {
        if self.at_end() { Ok(()) } else { Err(self.expected("the end of the statement")) }
    }

    /// Notes syntax that only one engine has, from `start` to here.
    pub fn only_in(&mut self, dialect: Dialect, what: &str, start: Span) {
        let (engine, other, setting) = match dialect {
            _ if dialect == self.session.dialect => return,
            Dialect::Spark => ("Spark", "Hive", "spark"),
            Dialect::Hive => ("Hive", "Spark", "hive"),
        };
        let message = format!("{what} is {engine} syntax, which {other} refuses");
        let help = format!(
            "rewrite it for {other} or, if the scripts run on {engine}, set `dialect: {setting}` in sqldag.yml"
        );
        self.bindings.parse_findings.push(ParseFinding::new(
            ParseFindingKind::OtherDialect,
            self.since(start),
            message,
            help,
        ));
    }

    /// Notes syntax that came with a version of Spark, from `start` to here.
    pub fn needs_spark(&mut self, since: Version, what: &str, start: Span) {
        if let Some(version) =
            self.session.version.filter(|version| self.session.dialect == Dialect::Spark && *version < since)
        {
            let message = format!("{what} needs Spark {since}, and `engine.version` is {version}");
            let help = format!("rewrite it for Spark {version}, or correct the version in sqldag.yml");
            self.bindings.parse_findings.push(ParseFinding::new(
                ParseFindingKind::OtherDialect,
                self.since(start),
                message,
                help,
            ));
        }
    }

    pub fn expected(&self, wanted: &str) -> ParseFinding {
        let found = self.peek();
        let previous = self.token(self.at.saturating_sub(1));
        if previous.kind == TokenKind::Text && previous.text.contains('\n') && found.span.start == previous.span.end {
            let quote = Span { start: previous.span.start, end: previous.span.start + 1 };
            return ParseFinding::syntax(quote, "this string runs on into the next lines", "add the closing quote");
        }
        let shown = match found.kind {
            TokenKind::End => "the end of the statement".to_owned(),
            TokenKind::Text => "a string".to_owned(),
            _ => format!("`{}`", self.bindings.display(found.text)),
        };
        ParseFinding::syntax(found.span, format!("expected {wanted}, found {shown}"), self.likely_cause(wanted))
    }

    fn likely_cause(&self, wanted: &str) -> String {
        let found = self.peek();
        let before = |steps: usize| self.at.checked_sub(steps).map(|index| self.token(index));
        let misspelt = [Some(found), before(1), before(2)].into_iter().flatten().find_map(|token| {
            let keyword = nearest(token.key, KEYWORDS.iter().copied())?;
            let plausible = token.key.len() > 3
                && !["value", "tables", "orders", "groups", "partitions"].contains(&token.key)
                && !KEYWORDS.contains(&token.key)
                && token.key.starts_with(&keyword[..1]);
            plausible.then(|| format!("is `{}` a misspelling of `{}`?", token.text, keyword.to_uppercase()))
        });
        let may_end = wanted.contains("the end") || wanted.contains("`,`");
        match found.key {
            _ if before(1).is_some_and(|token| token.key == ",") => {
                "remove the comma before it, or add what is missing".into()
            }
            _ if let Some(hint) = misspelt => hint,
            _ if found.kind == TokenKind::End => "the statement stops short: finish it, or remove a stray `;`".into(),
            ")" if wanted.contains("the end") => "this `)` closes nothing: remove it, or add its `(`".into(),
            "end" if may_end => "this END closes no CASE: remove it".into(),
            key if starts_statement(key) && key != "from" && may_end => {
                "if a new statement starts here, end the last one with `;`".into()
            }
            _ if may_end => "a comma, an operator or a keyword is probably missing just before this".into(),
            _ => format!("add {wanted} here, or check the words before it for a typing mistake"),
        }
    }
}
