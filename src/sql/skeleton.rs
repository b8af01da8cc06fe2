//! The outermost words of a query, for the jobs that need no plan of it: naming its columns, and using it as a check.

use std::ops::Range;

use super::split::{FragmentKind, RawStatement, statements};

/// The words that end a select list.
const AFTER_ITEMS: [&str; 8] = ["from", "where", "union", "except", "intersect", "limit", "order", "group"];

/// Each word, string and symbol outside parentheses. A pair of parentheses shows as its closing one.
fn outer_tokens(text: &str, statement: &RawStatement) -> Vec<Range<usize>> {
    let mut tokens = Vec::<Range<usize>>::new();
    let mut depth = 0;
    let is_word = |it: char| it.is_alphanumeric() || it == '_';
    for fragment in &statement.fragments {
        let range = fragment.span.range();
        match fragment.kind {
            FragmentKind::LineComment | FragmentKind::BlockComment => {}
            FragmentKind::Code => {
                for (at, character) in text[range.clone()].char_indices().filter(|(_, it)| !it.is_whitespace()) {
                    let own = range.start + at..range.start + at + character.len_utf8();
                    depth += i32::from("([".contains(character)) - i32::from(")]".contains(character));
                    match tokens.last_mut() {
                        _ if depth > 0 => {}
                        Some(last)
                            if last.end == own.start && is_word(character) && text[last.clone()].ends_with(is_word) =>
                        {
                            last.end = own.end;
                        }
                        _ => tokens.push(own),
                    }
                }
            }
            _ => {
                if depth == 0 {
                    tokens.push(range);
                }
            }
        }
    }
    tokens
}

/// The names of a query's columns, with `_c0` and so on for those that have none. Returns `None` if a `*` or a hole hides any.
pub fn selected_names(text: &str) -> Option<Vec<String>> {
    let tokens = outer_tokens(text, &statements(text, 0).next()?);
    let words: Vec<String> = tokens.into_iter().map(|token| text[token].to_lowercase()).collect();
    let is_query = matches!(words.first()?.as_str(), "select" | "with") && words.iter().all(|word| word != "insert");
    let start = words.iter().position(|word| word == "select").filter(|_| is_query)?;
    let list: Vec<&str> =
        words[start + 1..].iter().map(String::as_str).take_while(|it| !AFTER_ITEMS.contains(it)).collect();
    let is_name =
        |word: &str| word.starts_with(|first: char| first.is_alphabetic() || "_`".contains(first)) && word != "end";
    let mut names = Vec::new();
    for (position, item) in list.strip_prefix(&["distinct"]).unwrap_or(&list).split(|word| *word == ",").enumerate() {
        let is_path =
            item.iter().skip(1).step_by(2).all(|word| *word == ".") && item.iter().step_by(2).all(|it| is_name(it));
        names.push(match item {
            [.., "as", name] | [.., ")" | "end", name] if is_name(name) => name.trim_matches('`').to_owned(),
            [.., name] if is_path => name.trim_matches('`').to_owned(),
            [only] if only.starts_with(|first: char| first.is_ascii_digit() || "'\"".contains(first)) => {
                format!("_c{position}")
            }
            // A call may give several columns, and an unknown text any number.
            _ => return None,
        });
    }
    Some(names)
}

/// One statement of a script.
pub struct Outlined<'a> {
    /// All of a statement that is no query, or the CTEs of one that is.
    pub head: &'a str,
    /// The query after its CTEs.
    pub query: Option<&'a str>,
}

pub fn outlined(text: &str) -> Vec<Outlined<'_>> {
    let mut found = Vec::new();
    for statement in statements(text, 0) {
        let tokens = outer_tokens(text, &statement);
        let end = statement.end() as usize;
        let (Some(first), Some(fragment)) = (tokens.first(), statement.fragments.first()) else { continue };
        let is = |token: &Range<usize>, words: &[&str]| words.contains(&text[token.clone()].to_lowercase().as_str());
        let start = fragment.span.start as usize;
        let query_start = match tokens.iter().find(|token| is(token, &["select", "from"])) {
            Some(token) if is(first, &["with"]) => Some(token.start),
            _ => is(first, &["select", "from", "with", "values", "table", ")"]).then_some(start),
        };
        found.push(Outlined {
            head: &text[start..query_start.unwrap_or(end)],
            query: query_start.map(|at| &text[at..end]),
        });
    }
    found
}

/// Returns whether a query is one total over all its rows, and so gives a row even where there are none.
pub fn is_one_total(query: &str) -> bool {
    let tokens = statements(query, 0).next().map(|statement| outer_tokens(query, &statement)).unwrap_or_default();
    let words: Vec<String> = tokens.into_iter().map(|token| query[token].to_lowercase()).collect();
    let is_total = |call: &[String]| ["count", "sum", "min", "max", "avg"].contains(&&*call[0]) && call[1] == ")";
    let may_drop_it = ["group", "having", "over", "qualify", "except", "minus", "intersect"];
    words.windows(2).any(is_total) && !words.iter().any(|word| may_drop_it.contains(&word.as_str()))
}

/// Returns whether it calls a function whose job is to fail.
pub fn asserts(text: &str) -> bool {
    statements(text, 0)
        .flat_map(|statement| statement.words(text))
        .any(|word| word == "assert_true" || word == "raise_error")
}
