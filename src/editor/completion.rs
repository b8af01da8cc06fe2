//! The tables, columns, functions and variables that could be typed at the cursor.

use std::collections::BTreeSet;

use super::comments::own_comment;
use super::sketch::{self, Expected, Input, Source, Token};
use super::symbol::Symbol;
use super::{Cursor, is_word_part};
use crate::bind::function_names;
use crate::graph::Analysis;
use crate::model::{Name, Span, TableName, Type, Variable};
use crate::script::Form;
use crate::sql::name_in_sql;

/// Subqueries and CTEs are followed this deep for their columns. The limit also ends a CTE that names itself.
const MAX_DEPTH: usize = 20;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum SuggestionKind {
    Column,
    Query,
    Table,
    Variable,
    Function,
}

#[derive(Clone)]
pub struct Suggestion {
    pub kind: SuggestionKind,
    pub name: String,
    /// A column's type and its comment, or the form of a date.
    pub detail: String,
    /// The table or the table's column that the suggestion names, if it names one.
    symbol: Option<Symbol>,
}

impl Suggestion {
    fn new(kind: SuggestionKind, name: &str) -> Self {
        Self { kind, name: name.to_owned(), detail: String::new(), symbol: None }
    }

    /// What is put into the text.
    pub fn spelling(&self) -> String {
        if self.kind == SuggestionKind::Column { name_in_sql(&self.name) } else { self.name.clone() }
    }
}

/// Returns the suggestions with the best first, and the span of the text that any of them replaces. `text` may be newer
/// than `analysis`.
pub fn complete(cursor: Cursor<'_>, text: &str, analysis: &Analysis) -> (Vec<Suggestion>, Span) {
    let before = &text[..cursor.offset];
    let word = before.trim_end_matches(is_word_part).len();
    let path = before.trim_end_matches(|it| is_word_part(it) || it == '.' || it == '`').len();
    let qualifier = before[path..word].replace('`', "").trim_end_matches('.').to_lowercase();
    let is_program = Form::of(cursor.path).is_some_and(Form::is_program);
    let is_variable = ["${", "${hivevar:", "{{", "{{ "].iter().any(|start| before[..word].ends_with(start));
    let statements = sketch::statements(text, path..cursor.offset, is_program).unwrap_or_default();
    let (blocks, expected) = sketch::around_cursor(&statements);
    let completer =
        Completer { analysis, named: sketch::named_queries(&statements), database: sketch::database(&statements) };

    let mut found = match expected {
        _ if is_variable => variables(cursor.path, analysis),
        _ if blocks.is_empty() => Vec::new(),
        Expected::Table => completer.tables(&qualifier),
        Expected::ColumnOf(table) => completer.columns_of_table(table),
        Expected::Value if qualifier.is_empty() => completer.in_an_expression(&blocks),
        Expected::Value => completer.after_qualifier(&qualifier, &blocks),
    };
    let raw = before[word..].to_lowercase();
    found.retain(|suggestion| suggestion.name.to_lowercase().contains(&raw));
    found.sort_by_key(|suggestion| (!suggestion.name.to_lowercase().starts_with(&raw), suggestion.kind));
    let mut seen = BTreeSet::new();
    found.retain(|suggestion| seen.insert((suggestion.kind, suggestion.name.clone())));
    (found, Span::new(word, cursor.offset))
}

/// The table or the column that the word under the cursor names, by the suggestion that is spelled the same.
pub(super) fn guess_symbol(cursor: Cursor<'_>, text: &str, analysis: &Analysis) -> Option<(Symbol, Span)> {
    let end = text.len() - text.get(cursor.offset..)?.trim_start_matches(is_word_part).len();
    let (suggestions, word) = complete(Cursor { offset: end, ..cursor }, text, analysis);
    let same = suggestions.into_iter().find(|suggestion| suggestion.name.eq_ignore_ascii_case(&text[word.range()]))?;
    Some((same.symbol?, word))
}

/// Suggests the variables without their values, since a value may be a secret.
fn variables(path: &str, Analysis { project, scripts, .. }: &Analysis) -> Vec<Suggestion> {
    let script = scripts.all.iter().find(|script| script.path() == path);
    let suggestion = |(name, value): (&Name, &Variable)| match value {
        Variable::Date(date) => {
            Suggestion { detail: date.format.to_string(), ..Suggestion::new(SuggestionKind::Variable, name) }
        }
        _ => Suggestion::new(SuggestionKind::Variable, name),
    };
    script.map_or(&project.variables, |script| &script.spec.variables).iter().map(suggestion).collect()
}

struct Completer<'a> {
    analysis: &'a Analysis,
    named: Vec<(&'a str, &'a [Token])>,
    /// The database of the last USE before the cursor.
    database: Option<&'a str>,
}

impl Completer<'_> {
    fn known_tables(&self) -> impl Iterator<Item = TableName> {
        let Analysis { scripts, graph, .. } = self.analysis;
        let declared = scripts.catalog.schemas().map(|(table, _)| table).chain(scripts.catalog.view_names());
        // A name that is only half typed counts as a source too, so a source must be declared or have another reader.
        let is_known = |source: &&crate::graph::Source| {
            source.declared.is_some()
                || graph.source_node(source.table).is_some_and(|it| graph.edges_from(it).count() > 1)
        };
        let used = graph.tables.written().chain(graph.sources.iter().filter(is_known).map(|source| source.table));
        declared.chain(used).filter(|table| !table.is_outside_warehouse() && !table.contains(['/', '$']))
    }

    /// Suggests tables. After a database's name, its tables are given without that name.
    fn tables(&self, database: &str) -> Vec<Suggestion> {
        let prefix = if database.is_empty() { String::new() } else { format!("{database}.") };
        let names: BTreeSet<&str> =
            self.known_tables().filter_map(|table| table.as_str().strip_prefix(&prefix)).collect();
        let own = self
            .named
            .iter()
            .filter(|_| database.is_empty())
            .map(|(name, _)| Suggestion::new(SuggestionKind::Query, name));
        let suggestion = |name: &str| Suggestion {
            symbol: Some(Symbol::Table(self.analysis.project.table(&format!("{prefix}{name}")))),
            ..Suggestion::new(SuggestionKind::Table, name)
        };
        own.chain(names.into_iter().map(suggestion)).collect()
    }

    fn in_an_expression(&self, blocks: &[&[Token]]) -> Vec<Suggestion> {
        let settings = &self.analysis.project.settings;
        let mut found = Vec::new();
        for input in blocks.iter().flat_map(|block| sketch::inputs(block)) {
            found.extend(self.columns(&input, 0));
            if !input.qualifier.is_empty() {
                found.push(Suggestion::new(SuggestionKind::Query, input.qualifier));
            }
        }
        let of_cluster = settings.functions.iter().filter(|name| !name.contains('*'));
        let functions: BTreeSet<&str> =
            function_names(settings.dialect).map(|name| name.as_str()).chain(of_cluster).collect();
        let is_word = |name: &&str| name.starts_with(char::is_alphabetic);
        found.extend(functions.into_iter().filter(is_word).map(|name| Suggestion::new(SuggestionKind::Function, name)));
        found
    }

    fn after_qualifier(&self, qualifier: &str, blocks: &[&[Token]]) -> Vec<Suggestion> {
        let is_it = |input: &Input<'_>| {
            input.qualifier == qualifier || matches!(input.source, Source::Named(name) if name == qualifier)
        };
        match blocks.iter().flat_map(|block| sketch::inputs(block)).find(is_it) {
            Some(input) => self.columns(&input, 0),
            None => self.tables(qualifier),
        }
    }

    fn columns(&self, input: &Input<'_>, depth: usize) -> Vec<Suggestion> {
        match &input.source {
            _ if depth > MAX_DEPTH => Vec::new(),
            Source::Columns(names) => names.iter().map(|name| Suggestion::new(SuggestionKind::Column, name)).collect(),
            Source::Query(query) => self.selected(query, depth + 1),
            Source::Named(name) => match self.named.iter().find(|(own, _)| own == name) {
                Some((_, query)) => self.selected(query, depth + 1),
                None => self.columns_of_table(name),
            },
        }
    }

    fn selected(&self, query: &[Token], depth: usize) -> Vec<Suggestion> {
        let (items, branch) = sketch::selected(query);
        let mut found = Vec::new();
        for item in items {
            let (qualifier, name) = item.rsplit_once('.').unwrap_or(("", item));
            if name != "*" {
                found.push(Suggestion::new(SuggestionKind::Column, name));
                continue;
            }
            for input in
                sketch::inputs(branch).iter().filter(|input| qualifier.is_empty() || input.qualifier == qualifier)
            {
                found.extend(self.columns(input, depth));
            }
        }
        found
    }

    /// Where a variable gives the name its database, any table with that bare name is taken.
    fn columns_of_table(&self, raw: &str) -> Vec<Suggestion> {
        let Analysis { project, scripts, .. } = self.analysis;
        let exact = match self.database {
            Some(database) if !raw.contains('.') => project.table(&format!("{database}.{raw}")),
            _ => project.table(raw),
        };
        let is_open = !raw.contains('.') || raw.contains(['$', '{']);
        let namesakes = || self.known_tables().filter(|table| is_open && table.bare() == exact.bare()).min();
        let table = if scripts.catalog.schema(exact).is_some() { exact } else { namesakes().unwrap_or(exact) };
        let Some(schema) = scripts.catalog.schema(table) else { return Vec::new() };
        let suggestion = |(name, ty): &(Name, Type)| {
            let ty = if *ty == Type::Unknown { String::new() } else { ty.to_string() };
            let comment = own_comment((table, *name), self.analysis).unwrap_or_default();
            Suggestion {
                detail: format!("{ty} {comment}").trim().to_owned(),
                symbol: Some(Symbol::Column(table, *name)),
                ..Suggestion::new(SuggestionKind::Column, name)
            }
        };
        schema.columns.iter().map(suggestion).collect()
    }
}
