//! From a name to its definition, its writers and its other uses.

use super::Cursor;
use super::names::{Names, Occurrence, Usage};
use super::symbol::Symbol;
use crate::graph::Analysis;
use crate::model::Place;

/// The DDL of a table or a column. One that has none is defined by those that write it, or by the metastore's export.
pub fn definitions(cursor: Cursor<'_>, analysis: &Analysis) -> Vec<Place> {
    let Some((symbol, all)) = occurrences(cursor, analysis) else { return Vec::new() };
    for usage in [Usage::Definition, Usage::Write] {
        let found = places(&all, |occurrence| occurrence.usage == usage);
        if !found.is_empty() {
            return found;
        }
    }
    match symbol {
        Symbol::Table(table) | Symbol::Column(table, _) => {
            Vec::from_iter(analysis.scripts.catalog.place(table).cloned())
        }
        _ => Vec::new(),
    }
}

pub fn writers(cursor: Cursor<'_>, analysis: &Analysis) -> Vec<Place> {
    let (_, all) = occurrences(cursor, analysis).unwrap_or((Symbol::Unknown, Vec::new()));
    places(&all, |occurrence| occurrence.usage == Usage::Write)
}

pub fn references(cursor: Cursor<'_>, analysis: &Analysis, with_definitions: bool) -> Vec<Place> {
    let (_, all) = occurrences(cursor, analysis).unwrap_or((Symbol::Unknown, Vec::new()));
    places(&all, |occurrence| with_definitions || occurrence.usage != Usage::Definition)
}

/// What stands under the cursor, and wherever else the project names it.
fn occurrences(cursor: Cursor<'_>, analysis: &Analysis) -> Option<(Symbol, Vec<Occurrence>)> {
    let (names, Occurrence { symbol, .. }) = Names::at(cursor, analysis)?;
    let own = |names: Names<'_>| Vec::from_iter(names.occurrences.into_iter().filter(|it| it.symbol == symbol));
    match symbol {
        Symbol::Table(table) | Symbol::Column(table, _) => {
            Some((symbol, Names::of_users(table, analysis, own).concat()))
        }
        Symbol::Local(_) => Some((symbol, own(names))),
        Symbol::Unknown => None,
    }
}

/// Returns the places in order. One that several scripts or several turns of a loop share is given once.
fn places(occurrences: &[Occurrence], is_wanted: impl Fn(&Occurrence) -> bool) -> Vec<Place> {
    let mut places: Vec<Place> = occurrences.iter().filter(|it| is_wanted(it)).map(|it| it.place.clone()).collect();
    places.sort_by(|a, b| (a.path(), a.span).cmp(&(b.path(), b.span)));
    places.dedup_by(|a, b| (a.path(), a.span.end) == (b.path(), b.span.end));
    places
}
