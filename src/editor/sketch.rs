//! A rough reading of the SQL around the cursor, for text that does not parse yet.
//!
//! It knows only words, commas and parentheses, and starts afresh at each comma and each keyword of a clause. That is
//! enough to tell which tables a query has, and what its subqueries call their columns. It is used for suggestions alone.

use super::is_word_part;

/// These keywords end a FROM clause or a select list.
const CLAUSES: [&str; 17] = [
    "from",
    "where",
    "group",
    "having",
    "order",
    "limit",
    "union",
    "intersect",
    "except",
    "window",
    "qualify",
    "distribute",
    "sort",
    "cluster",
    "select",
    "insert",
    "when",
];
/// These keywords may follow a table, and are no alias.
const AFTER_TABLE: [&str; 15] = [
    "on",
    "using",
    "join",
    "left",
    "right",
    "full",
    "inner",
    "cross",
    "natural",
    "semi",
    "anti",
    "lateral",
    "set",
    "partition",
    "tablesample",
];
const BEFORE_A_TABLE: [&str; 7] = ["from", "join", "into", "table", "update", "overwrite", "like"];
/// In the arguments of these functions, FROM is followed by a value.
const FUNCTIONS_WITH_FROM: [&str; 5] = ["extract", "trim", "substring", "substr", "overlay"];

/// What belongs at the cursor.
pub enum Expected<'a> {
    Value,
    Table,
    /// A column of this table, in the column list or the PARTITION clause of an INSERT.
    ColumnOf(&'a str),
}

pub enum Token {
    /// A name in lower case, with its dots.
    Word(String),
    Sign(char),
    Group(Vec<Token>),
    Cursor,
}

/// A table, a CTE or a subquery in FROM.
pub struct Input<'a> {
    pub source: Source<'a>,
    /// The input's alias, or else the last part of its name.
    pub qualifier: &'a str,
}

pub enum Source<'a> {
    Named(&'a str),
    Query(&'a [Token]),
    /// The columns of a lateral view.
    Columns(Vec<&'a str>),
}

impl Token {
    pub fn word(&self) -> Option<&str> {
        if let Self::Word(word) = self { Some(word) } else { None }
    }

    fn is(&self, wanted: &str) -> bool {
        self.word() == Some(wanted)
    }

    fn has_cursor(&self) -> bool {
        match self {
            Self::Group(inner) => inner.iter().any(Self::has_cursor),
            other => matches!(other, Self::Cursor),
        }
    }
}

/// The statements of a text, with the bytes in `cursor` read as one token. In a program, a double quote ends a statement
/// too, and a string may be SQL itself. `None` where the cursor stands in a comment or in a string of the SQL.
pub fn statements(text: &str, cursor: std::ops::Range<usize>, is_program: bool) -> Option<Vec<Vec<Token>>> {
    let mut statements = Vec::new();
    let mut open: Vec<Vec<Token>> = vec![Vec::new()];
    let mut at = 0;
    let mut has_met_cursor = false;
    while at < text.len() || !has_met_cursor {
        if at >= cursor.start && !has_met_cursor {
            open.last_mut()?.push(Token::Cursor);
            at = cursor.end;
            has_met_cursor = true;
            continue;
        }
        let rest = &text[at..];
        let first = rest.chars().next()?;
        let skipped = skipped_length(rest, is_program);
        let holds_cursor = !has_met_cursor && (at + 1..=at + skipped).contains(&cursor.start);
        let is_sql_string = is_program && first == '\'' && (holds_cursor || rest.starts_with("'''"));
        if skipped > 0 && !is_sql_string {
            if holds_cursor && (cursor.start < at + skipped || first != '\'') {
                return None;
            }
            at += skipped;
            continue;
        }
        let name = name_length(&rest[..if has_met_cursor { rest.len() } else { cursor.start - at }]);
        match first {
            _ if name > 0 => open.last_mut()?.push(Token::Word(rest[..name].replace(['`', '\\'], "").to_lowercase())),
            ';' | '"' | '\'' => statements.push(closed(&mut open)),
            '(' => open.push(Vec::new()),
            ')' if open.len() > 1 => close_group(&mut open),
            _ if first.is_whitespace() => {}
            _ => open.last_mut()?.push(Token::Sign(first)),
        }
        at += if rest.starts_with("'''") && is_sql_string { 3 } else { name.max(first.len_utf8()) };
    }
    statements.push(closed(&mut open));
    Some(statements)
}

/// The length of the comment or the string that the text starts with. A string ends with its line at the latest.
fn skipped_length(rest: &str, is_program: bool) -> usize {
    let line = rest.find('\n').unwrap_or(rest.len());
    match rest.as_bytes() {
        [b'-', b'-', next, ..] if is_program && next.is_ascii_alphabetic() => 0,
        [b'-', b'-', ..] => line,
        [b'#', ..] if is_program => line,
        [b'/', b'*', ..] => rest.find("*/").map_or(0, |end| end + 2),
        [b'"', ..] if is_program => 0,
        [quote @ (b'\'' | b'"'), ..] => rest[1..line].find(char::from(*quote)).map_or(line, |end| end + 2),
        _ => 0,
    }
}

/// Returns the length of the name at the start. A name may have dots, backticks, a `*` after a dot, and variables such
/// as `${db}` or `{{ db }}`.
fn name_length(rest: &str) -> usize {
    let mut braces = 0;
    for (at, character) in rest.char_indices() {
        match character {
            '\n' => return at,
            '{' => braces += 1,
            '}' if braces > 0 => braces -= 1,
            '*' if rest[..at].ends_with('.') => return at + 1,
            _ if braces > 0 || is_word_part(character) || ".`$\\".contains(character) => {}
            _ => return at,
        }
    }
    rest.len()
}

fn close_group(open: &mut Vec<Vec<Token>>) {
    if let Some(inner) = open.pop()
        && let Some(outer) = open.last_mut()
    {
        outer.push(Token::Group(inner));
    }
}

/// Closes what is still open, and starts the next statement.
fn closed(open: &mut Vec<Vec<Token>>) -> Vec<Token> {
    while open.len() > 1 {
        close_group(open);
    }
    std::mem::take(&mut open[0])
}

/// The queries around the cursor, innermost first, and what belongs at the cursor.
pub fn around_cursor(statements: &[Vec<Token>]) -> (Vec<&[Token]>, Expected<'_>) {
    let mut blocks = Vec::new();
    let mut before_group: &[Token] = &[];
    let mut before: &[Token] = &[];
    let mut level = statements.iter().find(|tokens| tokens.iter().any(Token::has_cursor)).map(Vec::as_slice);
    while let Some(tokens) = level {
        blocks.extend(branches(tokens).find(|branch| branch.iter().any(Token::has_cursor)));
        let Some(position) = tokens.iter().position(Token::has_cursor) else { break };
        before_group = before;
        before = &tokens[..position];
        level = if let Token::Group(inner) = &tokens[position] { Some(inner) } else { None };
    }
    blocks.reverse();
    (blocks, expected(before_group, before))
}

/// `before` leads up to the cursor within its parentheses, and `before_group` up to those parentheses.
fn expected<'a>(before_group: &'a [Token], before: &[Token]) -> Expected<'a> {
    let is_one_of = |token: &Token, words: &[&str]| token.word().is_some_and(|word| words.contains(&word));
    let clause = before.iter().rfind(|token| is_one_of(token, &CLAUSES) || token.is("lateral"));
    let before_partition = match before_group {
        [rest @ .., last] if last.is("partition") => rest,
        all => all,
    };
    if let [.., keyword, Token::Word(table)] = before_partition
        && is_one_of(keyword, &["into", "table", "overwrite"])
        && clause.is_none()
    {
        return Expected::ColumnOf(table);
    }
    match before.last() {
        _ if before_group.last().is_some_and(|call| is_one_of(call, &FUNCTIONS_WITH_FROM)) => Expected::Value,
        Some(Token::Sign(',')) if clause.is_some_and(|clause| clause.is("from")) => Expected::Table,
        Some(keyword) if is_one_of(keyword, &BEFORE_A_TABLE) => Expected::Table,
        _ => Expected::Value,
    }
}

/// The database of the last USE before the cursor.
pub fn database(statements: &[Vec<Token>]) -> Option<&str> {
    let earlier = statements.iter().take_while(|tokens| !tokens.iter().any(Token::has_cursor));
    let uses = earlier.filter(|tokens| tokens.first().is_some_and(|first| first.is("use")));
    uses.last()?.last()?.word()
}

fn branches(tokens: &[Token]) -> impl Iterator<Item = &[Token]> {
    tokens.split(|token| token.is("union") || token.is("intersect") || token.is("minus"))
}

/// The CTEs and temporary views of all statements, each with its query.
pub fn named_queries(statements: &[Vec<Token>]) -> Vec<(&str, &[Token])> {
    let mut found = Vec::new();
    let mut open: Vec<&[Token]> = statements.iter().rev().map(Vec::as_slice).collect();
    while let Some(tokens) = open.pop() {
        for position in 0..tokens.len() {
            match &tokens[position..] {
                [Token::Word(name), word, Token::Group(query), ..] if word.is("as") => {
                    found.push((&**name, &query[..]));
                }
                [view, Token::Word(name), word, query @ ..] if view.is("view") && word.is("as") => {
                    found.push((name, query));
                }
                [Token::Group(inner), ..] => open.push(inner),
                _ => {}
            }
        }
    }
    found
}

/// What a query reads, and for a MERGE or an UPDATE, what it changes.
pub fn inputs(query: &[Token]) -> Vec<Input<'_>> {
    let mut inputs = Vec::new();
    let mut is_in_from = false;
    for (position, token) in query.iter().enumerate() {
        let rest = &query[position + 1..];
        let is_merged = position > 0 && query[position - 1].is("merge") || token.is("using") && query[0].is("merge");
        let starts_input = ["from", "join", "update"].iter().any(|word| token.is(word)) || is_merged;
        is_in_from = starts_input || is_in_from && !token.word().is_some_and(|word| CLAUSES.contains(&word));
        if token.is("lateral") {
            inputs.extend(lateral_view(rest));
            is_in_from = false;
        } else if starts_input || is_in_from && matches!(token, Token::Sign(',')) {
            inputs.extend(input(rest));
        }
    }
    inputs
}

fn input(tokens: &[Token]) -> Option<Input<'_>> {
    let (source, own_name) = match tokens.first()? {
        Token::Word(name) => (Source::Named(name), name.rsplit('.').next().unwrap_or(name)),
        Token::Group(query) => (Source::Query(query), ""),
        _ => return None,
    };
    let alias = tokens[1..].iter().find(|token| !token.is("as")).and_then(Token::word);
    let alias = alias.filter(|word| !CLAUSES.contains(word) && !AFTER_TABLE.contains(word));
    Some(Input { source, qualifier: alias.unwrap_or(own_name) })
}

/// Reads `VIEW explode(x) e AS key, value`.
fn lateral_view(tokens: &[Token]) -> Option<Input<'_>> {
    let call = tokens.iter().position(|token| matches!(token, Token::Group(_)))?;
    let is_listed =
        |token: &&Token| token.word().is_none_or(|word| !CLAUSES.contains(&word) && !AFTER_TABLE.contains(&word));
    let mut words =
        tokens[call + 1..].iter().take_while(is_listed).filter_map(Token::word).filter(|word| *word != "as");
    Some(Input { qualifier: words.next()?, source: Source::Columns(words.collect()) })
}

/// The last word of each item of a query's first select list, such as `total`, `o.id` or `o.*`. Also gives that branch.
pub fn selected(query: &[Token]) -> (Vec<&str>, &[Token]) {
    let branch = branches(query).next().unwrap_or_default();
    let Some(start) = branch.iter().position(|token| token.is("select")) else {
        return if let [Token::Group(inner), ..] = branch { selected(inner) } else { (Vec::new(), branch) };
    };
    let list = branch[start + 1..].split(|token| token.is("from")).next().unwrap_or_default();
    let name = |item| match <[Token]>::last(item)? {
        Token::Sign('*') => Some("*"),
        other => other.word().filter(|word| *word != "end" && !word.starts_with(|it: char| it.is_ascii_digit())),
    };
    (list.split(|token| matches!(token, Token::Sign(','))).filter_map(name).collect(), branch)
}
