//! Expands the braces, quotes and parameters of words.

use std::sync::LazyLock;

use brush_parser::ast;
use brush_parser::word::{
    self, BraceExpressionMember as Member, BraceExpressionOrText as Brace, WordPiece, WordPieceWithSource,
};
use regex_lite::Regex;

use super::Shell;
use super::parameter::Expansion;
use super::parse::{UNREADABLE, options};
use super::tools::{EscapedQuotes, unescaped};
use super::word::{Field, Part, whole};
use crate::script::flow::MAX_TURNS;
use crate::script::text::{Text, WORD};

/// Whether the pieces of a word stand within double quotes.
#[derive(Clone, Copy, PartialEq, Eq)]
enum WordQuoting {
    Quoted,
    Bare,
}

impl Shell<'_, '_> {
    /// A word as it was written.
    pub(super) fn raw(&self, word: &ast::Word) -> Text {
        self.source.locate(&word.value, word.loc.as_ref().map_or(0, |place| place.start.index))
    }

    pub(super) fn word(&mut self, word: &ast::Word) -> Text {
        self.expanded(&self.raw(word))
    }

    pub(super) fn fields(&mut self, word: &ast::Word) -> Vec<Field> {
        self.split(&self.raw(word))
    }

    /// Expands a word into one text, as an assignment does.
    pub(super) fn expanded(&mut self, raw: &Text) -> Text {
        let text = whole(&self.parts_of(raw));
        self.without_absent(&text)
    }

    pub(super) fn here_document(&mut self, raw: &Text) -> Text {
        let text = whole(&self.quoted_parts_of(raw));
        self.without_absent(&text)
    }

    /// Expands a text as if it stood in double quotes.
    pub(super) fn quoted_parts_of(&mut self, raw: &Text) -> Vec<Part> {
        let string = raw.to_string();
        if !string.contains(['$', '`', '\\']) {
            return vec![Part::Quoted(raw.clone())];
        }
        match word::parse_heredoc(&with_inner_documents_blanked(&string), &options()) {
            Ok(pieces) => self.pieces(&pieces, (raw, &string), WordQuoting::Quoted),
            Err(_) => self.unreadable(raw),
        }
    }

    pub(super) fn split(&mut self, raw: &Text) -> Vec<Field> {
        let Some(words) = with_braces_expanded(raw) else {
            return vec![Field { is_many: true, ..Field::plain(Text::hole(WORD, raw.location())) }];
        };
        let mut fields = Vec::new();
        for word in words {
            let parts = self.parts_of(&word);
            fields.extend(self.fields_of(parts));
        }
        fields
    }

    pub(super) fn parts_of(&mut self, raw: &Text) -> Vec<Part> {
        self.reader.budget.copy(raw.len() * 4);
        let string = raw.to_string();
        if !string.contains(['$', '`', '"', '\'', '\\', '~']) {
            return vec![Part::Bare(raw.clone())];
        }
        match word::parse(&with_inner_documents_blanked(&string), &options()) {
            Ok(pieces) => self.pieces(&pieces, (raw, &string), WordQuoting::Bare),
            Err(_) => self.unreadable(raw),
        }
    }

    fn unreadable(&mut self, raw: &Text) -> Vec<Part> {
        // It may hold a command.
        self.reader.unknown_call(raw.location(), &raw.to_string());
        vec![Part::Quoted(Text::unknown(raw.location()))]
    }

    /// `word` is the text that the pieces were parsed from, also as a string.
    fn pieces(&mut self, pieces: &[WordPieceWithSource], word: (&Text, &str), quoting: WordQuoting) -> Vec<Part> {
        let mut parts = Vec::new();
        let mut bytes = 0;
        let mut characters = 0;
        let value = |text: Text| if quoting == WordQuoting::Quoted { Part::Quoted(text) } else { Part::Loose(text) };
        for WordPieceWithSource { piece, start_index, end_index } in pieces {
            let Some((before, inside)) = word.1.get(bytes..*start_index).zip(word.1.get(*start_index..*end_index))
            else {
                return self.unreadable(word.0);
            };
            bytes = *start_index;
            characters += before.chars().count();
            let raw = Text::from(&word.0[characters..characters + inside.chars().count()]);
            match piece {
                WordPiece::Text(_) if quoting == WordQuoting::Quoted => {
                    parts.push(Part::Quoted(raw.replaced(&Text::from("\\\n"), &[])));
                }
                WordPiece::Text(_) => parts.push(Part::Bare(raw)),
                WordPiece::SingleQuotedText(text) => parts.push(Part::Quoted(raw.locate(text, 1))),
                WordPiece::AnsiCQuotedText(text) => {
                    parts.push(Part::Quoted(unescaped(&raw.locate(text, 2), EscapedQuotes::Resolved)));
                }
                WordPiece::EscapeSequence(_) if raw.is("\\\n") => {}
                WordPiece::EscapeSequence(_) => parts.push(Part::Quoted(raw[1..].into())),
                WordPiece::DoubleQuotedSequence(inner) | WordPiece::GettextDoubleQuotedSequence(inner) => {
                    if inner.is_empty() {
                        parts.push(Part::Quoted(Text::default()));
                    }
                    parts.extend(self.pieces(inner, word, WordQuoting::Quoted));
                }
                WordPiece::TildeExpansion(_) => parts.push(Part::Quoted(self.value("HOME", raw.location()))),
                WordPiece::ParameterExpansion(expression) => {
                    match self.parameter(expression, &raw, quoting == WordQuoting::Quoted) {
                        Expansion::One(text) => parts.push(value(self.without_absent(&text))),
                        Expansion::Parts(inner) => parts.extend(inner),
                        Expansion::Items(items) => {
                            for (index, item) in items.into_iter().enumerate() {
                                if index > 0 {
                                    parts.push(Part::Gap);
                                }
                                if item.is_many {
                                    parts.push(Part::Many);
                                }
                                parts.push(if quoting == WordQuoting::Quoted {
                                    value(item.text)
                                } else {
                                    value(self.without_absent(&item.text))
                                });
                            }
                        }
                    }
                }
                WordPiece::CommandSubstitution(_) => {
                    parts.push(value(self.substitution(&raw[2..raw.len() - 1].into())));
                }
                WordPiece::BackquotedCommandSubstitution(command) => {
                    let command = without_backslashes(
                        &raw.locate(command, 1),
                        if quoting == WordQuoting::Quoted { "$\\\"" } else { "$\\" },
                    );
                    parts.push(value(self.substitution(&command)));
                }
                WordPiece::ArithmeticExpression(expression) => {
                    parts.push(value(self.arithmetic(&raw.locate(&expression.value, 2))));
                }
            }
        }
        parts
    }

    fn substitution(&mut self, command: &Text) -> Text {
        let path = command.trim_start(char::is_whitespace).after("<");
        let command = path.map_or(command.clone(), |path| Text::from("cat ").plus(&path));
        let errors = self.reader.gathered.errors.len();
        self.substitutions += 1;
        let output = self.captured(|shell| {
            shell.subshell(|shell| {
                if shell.is_on("errexit") && !shell.is_on("inherit_errexit") {
                    shell.set_option("errexit", false);
                }
                shell.run_text(&command)
            });
        });
        // The shell reports a typo between backticks, as in a comment of the SQL, and goes on.
        if self.reader.gathered.errors.extract_if(errors.., |error| error.message.starts_with(UNREADABLE)).count() > 0 {
            self.reader.unknown_call(command.location(), &command.to_string());
            return Text::unknown(command.location());
        }
        let trimmed = output.trim_end(|character| character == '\n');
        if trimmed.last().is_none_or(|last| self.reader.holes.choice(last.value).is_none()) {
            return trimmed;
        }
        self.reader.holes.map(&trimmed, &mut |_, text| text.trim_end(|character| character == '\n'))
    }
}

/// Removes the backslash before each of these signs.
fn without_backslashes(text: &Text, signs: &str) -> Text {
    let mut characters = text.iter().copied().peekable();
    let next = || {
        let first = characters.next()?;
        Some(characters.next_if(|next| first.value == '\\' && signs.contains(next.value)).unwrap_or(first))
    };
    std::iter::from_fn(next).collect()
}

/// The words that `a{b,c}` and `{1..3}` stand for. Returns `None` for more than a loop may take.
fn with_braces_expanded(raw: &Text) -> Option<Vec<Text>> {
    let string = raw.to_string();
    let bare = string.split(['"', '\'']).step_by(2).collect::<String>().replace("${", "");
    if !bare.contains('{') || !bare.contains([',', '.']) {
        return Some(vec![raw.clone()]);
    }
    // The parser's time doubles with each level of them.
    if bare.matches('{').count() > 8 {
        return None;
    }
    let Ok(Some(braces)) = word::parse_brace_expansions(&string, &options()) else { return Some(vec![raw.clone()]) };
    let ranges = string.split('{').filter_map(|rest| rest.split_once('}')?.0.split_once(".."));
    let width = |(first, rest): (&str, &str)| {
        let ends = [first, rest.split("..").next().unwrap_or_default()];
        let is_padded = ends.iter().any(|end| end.len() > 1 && end.starts_with('0'));
        if is_padded { ends[0].len().max(ends[1].len()) } else { 0 }
    };
    let widths: Vec<usize> = ranges.map(width).collect();
    if !widths.iter().all(|width| *width == widths[0]) {
        return None;
    }
    Some(alternatives(&braces, widths.first().copied().unwrap_or(0))?.iter().map(|word| raw.locate(word, 0)).collect())
}

fn alternatives(braces: &[Brace], width: usize) -> Option<Vec<String>> {
    let numbers = |start: i64, end: i64, increment: i64| {
        let step = increment.checked_abs()?.max(1);
        let count = end.checked_sub(start)?.checked_abs()?;
        let step = if end < start { -step } else { step };
        (count / step.abs() < MAX_TURNS as i64).then(|| (0..=count / step.abs()).map(move |index| start + index * step))
    };
    let of_member = |member: &Member| -> Option<Vec<String>> {
        Some(match member {
            Member::NumberSequence { start, end, increment } => {
                numbers(*start, *end, *increment)?.map(|number| format!("{number:0width$}")).collect()
            }
            Member::CharSequence { start, end, increment } => numbers(*start as i64, *end as i64, *increment)?
                .filter_map(|code| char::from_u32(code as u32))
                .map(String::from)
                .collect(),
            Member::Child(inner) => alternatives(inner, width)?,
        })
    };
    let mut words = vec![String::new()];
    for brace in braces {
        let ends = match brace {
            Brace::Text(text) => vec![text.clone()],
            Brace::Expr(members) => members.iter().map(of_member).collect::<Option<Vec<_>>>()?.concat(),
        };
        if words.len() * ends.len() > MAX_TURNS {
            return None;
        }
        words = words.iter().flat_map(|word| ends.iter().map(move |end| format!("{word}{end}"))).collect();
    }
    Some(words)
}

/// The parser of words counts the brackets and quotes in a here-document within `$(…)`, which bash does not. The blanked
/// text has each byte in its old place.
fn with_inner_documents_blanked(word: &str) -> String {
    static START: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"\$\([^()\n]*[^<]<<-? *['"]?(\w+)[^\n]*\n"#).expect("it is constant"));
    let mut blanked = String::new();
    let mut rest = word;
    while let Some(found) = START.captures(rest).filter(|_| rest.contains("<<")) {
        let (head, after) = rest.split_at(found.get(0).map_or(rest.len(), |whole| whole.end()));
        let is_end = |line: &&str| {
            line.trim_start_matches('\t')
                .strip_prefix(&found[1])
                .is_some_and(|rest| rest.is_empty() || rest.starts_with(['\n', ')']))
        };
        let length: usize = after.split_inclusive('\n').take_while(|line| !is_end(line)).map(str::len).sum();
        blanked += head;
        blanked += &after[..length].replace(['(', ')', '\'', '"', '`', '#'], " ");
        rest = &after[length..];
    }
    blanked + rest
}
