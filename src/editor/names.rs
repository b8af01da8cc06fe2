//! The names of one script, each with the table, column or CTE that it stands for.

use rayon::prelude::*;

use super::completion::guess_symbol;
use super::symbol::Symbol;
use super::{Cursor, is_word_part};
use crate::bind::bound::{Action, Bound, ColumnId, Rel};
use crate::bind::{self, Namer, References};
use crate::compile::Script;
use crate::graph::Analysis;
use crate::model::{Name, Place, Span, TableName};
use crate::settings::Role;

#[derive(Clone, Copy, PartialEq)]
pub enum Usage {
    Definition,
    Write,
    Read,
    /// The name is a read of this or of another column, which unknown schemas leave open.
    PossibleRead,
}

#[derive(Clone)]
pub struct Occurrence {
    pub symbol: Symbol,
    pub usage: Usage,
    /// Where the name stands in the script's SQL.
    pub span: Span,
    /// Where the name was written.
    pub place: Place,
    /// The value that the name stands for, if it is a column of a query.
    pub value: Option<ColumnId>,
}

pub struct Names<'a> {
    pub script: &'a Script,
    pub bound: Bound,
    pub references: References,
    /// Where several stand in one place, the one that a user most likely means comes first.
    pub occurrences: Vec<Occurrence>,
}

impl<'a> Names<'a> {
    pub fn of(script: &'a Script, analysis: &Analysis) -> Self {
        let catalog = &analysis.scripts.catalog;
        let (bound, references) =
            bind::bind_with_references(&script.unit.parse(), &script.unit, &|it| catalog.entry(it));
        let mut occurrences = Vec::new();
        let mut add = |symbol, usage, span, value| {
            occurrences.push(Occurrence { symbol, usage, span, place: Place::new(&script.unit.file, span), value });
        };
        let text = script.text();
        let actions: Vec<&Action> = bound.statements.iter().flatten().collect();
        for table in bound.table_references() {
            let usage = match actions.iter().find(|action| action.target().is_some_and(|it| it.span == table.span)) {
                Some(Action::Create { .. }) => Usage::Definition,
                Some(Action::Insert(_) | Action::Change(_) | Action::Load { .. }) => Usage::Write,
                _ => Usage::Read,
            };
            // In `${db}.orders`, the name starts where the variable gets its value, which may be far from the statement.
            let bare = last_word(text, table.span);
            let is_in_one_place = Place::new(&script.unit.file, table.span).text().ends_with(&text[bare.range()]);
            add(Symbol::Table(table.name), usage, if is_in_one_place { table.span } else { bare }, None);
        }
        for named in bound.named.iter().filter(|named| !named.is_foreign) {
            add(Symbol::Local(named.span.end), Usage::Definition, named.span, None);
        }
        for &(span, named) in &references.named {
            add(Symbol::Local(bound[named].span.end), Usage::Read, span, None);
        }
        for listed in &references.listed {
            let usage = if listed.is_definition { Usage::Definition } else { Usage::Write };
            let words = words(text, listed.column.span);
            let span = words.into_iter().find(|word| is_spelling(&text[word.range()], &listed.column.name));
            add(Symbol::Column(listed.table, listed.column.name), usage, span.unwrap_or(listed.column.span), None);
        }
        for used in &references.columns {
            let span = words(text, used.path).get(used.word).copied().unwrap_or(used.path);
            let usage = if used.namers.len() > 1 { Usage::PossibleRead } else { Usage::Read };
            for namer in used.namers.iter().chain(used.namers.is_empty().then_some(&Namer::Other)) {
                add(symbol_of(*namer, used.name, &bound), usage, span, Some(used.column));
            }
        }
        for item in &references.items {
            let span = Some(last_word(text, item.span)).filter(|word| word.start < word.end).unwrap_or(item.span);
            for store in references.stores.iter().filter(|store| store.item == item.span) {
                add(Symbol::Column(store.table, store.column), Usage::Write, span, Some(item.column));
            }
            if item.has_alias {
                add(Symbol::Local(item.span.end), Usage::Definition, span, Some(item.column));
            }
        }
        Self { script, bound, references, occurrences }
    }

    /// The name under the cursor, in the first script that is made of that file and has one there.
    pub fn at(cursor: Cursor<'_>, analysis: &'a Analysis) -> Option<(Self, Occurrence)> {
        let is_there = |occurrence: &&Occurrence| {
            let Span { start, end } = occurrence.place.span;
            occurrence.place.path() == cursor.path && (start as usize..=end as usize).contains(&cursor.offset)
        };
        // A file that others include gets its values from them, so they come before the file by itself.
        let mut scripts: Vec<&Script> = analysis.scripts.all.iter().filter(|it| it.is_made_of(cursor.path)).collect();
        scripts.sort_by_key(|script| script.role == Role::Unscheduled);
        scripts.into_iter().find_map(|script| {
            let names = Self::of(script, analysis);
            let found = match names.occurrences.iter().filter(is_there).min_by_key(|it| it.place.span.range().len()) {
                Some(found) => found.clone(),
                None => in_broken_statement(cursor, script, analysis)?,
            };
            Some((names, found))
        })
    }

    /// Takes from each script in use that names the table what `pick` gives, in the order of the scripts.
    pub fn of_users<T: Send>(table: TableName, analysis: &'a Analysis, pick: impl Fn(Self) -> T + Sync) -> Vec<T> {
        let is_user = |script: &&Script| script.is_written_by_hand() && script.outline.tables.contains(&table);
        let users: Vec<&Script> = analysis.scripts.all.iter().filter(is_user).collect();
        users.into_par_iter().map(|script| pick(Self::of(script, analysis))).collect()
    }
}

/// A statement that does not parse has no names, so the word under the cursor is looked up as completion would do it.
fn in_broken_statement(cursor: Cursor<'_>, script: &Script, analysis: &Analysis) -> Option<Occurrence> {
    script.error()?;
    let file = analysis.project.snapshot.text(cursor.path, analysis.project.encoding_of(cursor.path)).ok()?;
    let (symbol, span) = guess_symbol(cursor, &file.text, analysis)?;
    Some(Occurrence { symbol, usage: Usage::Read, span, place: Place::new(&file, span), value: None })
}

pub fn symbol_of(namer: Namer, name: Name, bound: &Bound) -> Symbol {
    match namer {
        Namer::Scan(rel) if let Rel::Scan(scan) = &bound[rel].rel => Symbol::Column(scan.table.name, name),
        Namer::Alias(end) => Symbol::Local(end),
        _ => Symbol::Unknown,
    }
}

/// Returns whether the typed word is that name, and not a variable that stands for it.
pub fn is_spelling(raw: &str, name: &str) -> bool {
    raw.trim_matches('`').to_lowercase() == name
}

/// The parts of a path such as ``t.`a.b` ``, between its dots.
fn words(text: &str, path: Span) -> Vec<Span> {
    let mut words = Vec::new();
    let mut start = path.start as usize;
    let mut is_quoted = false;
    let raw = text.get(path.range()).unwrap_or_default();
    for (at, character) in raw.char_indices().chain([(raw.len(), '.')]) {
        let at = path.start as usize + at;
        is_quoted ^= character == '`' || character == '{' || character == '}';
        if character == '.' && !is_quoted {
            // Parentheses around a path belong to its span.
            let is_around = |it: char| it.is_whitespace() || it == '(' || it == ')';
            let word = text[start..at].trim_start_matches(is_around);
            words.push(Span::new(at - word.len(), at - word.len() + word.trim_end_matches(is_around).len()));
            start = at + 1;
        }
    }
    words
}

fn last_word(text: &str, span: Span) -> Span {
    let raw = &text[span.range()];
    let before = match raw.strip_suffix('`') {
        Some(rest) => &rest[..rest.rfind('`').unwrap_or(0)],
        None => raw.trim_end_matches(is_word_part),
    };
    Span { start: span.start + before.len() as u32, end: span.end }
}
