//! What is known of the table or the column under the cursor, as Markdown.

use std::collections::BTreeSet;

use super::Cursor;
use super::comments::{TableColumn, own_comment};
use super::names::{Names, Occurrence};
use super::symbol::Symbol;
use crate::bind::bound::{Bound, ColumnId, Definition, Rel};
use crate::cache::Cache;
use crate::graph::{Analysis, Node};
use crate::history::History;
use crate::lineage::columns::{Origin, Use};
use crate::model::{HashSet, Name, Place, TableName, Type, join};
use crate::report::markup::{markdown_code, markdown_text};
use crate::timing::Timing;

const MAX_LISTED: usize = 12;

/// Returns the text to show, and the place of the name that it is about.
pub fn hover(cursor: Cursor<'_>, analysis: &Analysis, cache: &Cache) -> Option<(String, Place)> {
    let (names, Occurrence { symbol, place, value, .. }) = Names::at(cursor, analysis)?;
    let paragraphs = match (symbol, value) {
        (Symbol::Table(table), _) => about_table(table, analysis, cache),
        (Symbol::Column(table, column), _) => {
            let declared =
                analysis.scripts.catalog.schema(table).and_then(|it| it.columns.iter().find(|it| it.0 == column));
            let ty = declared.map(|(_, ty)| ty).or(value.map(|value| &names.bound[value].ty));
            let comment = comment_along_lineage((table, column), analysis);
            about_column(&format!("{table}.{column}"), ty, comment, &sources_of((table, column), analysis))
        }
        (_, Some(value)) => {
            let sources = stored_columns_behind(value, &names.bound);
            let comment = only(&sources).and_then(|source| inherited_comment(source, analysis));
            about_column(place.text().trim_matches('`'), Some(&names.bound[value].ty), comment, &sources)
        }
        (Symbol::Local(end), None) => {
            let named = names.bound.named.iter().find(|named| named.span.end == end)?;
            let tables: BTreeSet<TableName> =
                named.columns.iter().flat_map(|it| stored_columns_behind(*it, &names.bound)).map(|it| it.0).collect();
            let made_from = (!tables.is_empty()).then(|| format!("Made from {}", listed(&tables)));
            [format!("{}, a query of this script", markdown_code(&named.name))].into_iter().chain(made_from).collect()
        }
        (Symbol::Unknown, None) => return None,
    };
    Some((paragraphs.join("\n\n"), place))
}

fn about_column(
    name: &str,
    ty: Option<&Type>,
    comment: Option<String>,
    sources: &BTreeSet<TableColumn>,
) -> Vec<String> {
    let ty =
        ty.filter(|ty| **ty != Type::Unknown).map_or("of unknown type".into(), |ty| markdown_code(&ty.to_string()));
    let mut paragraphs = vec![format!("{} {ty}", markdown_code(name))];
    paragraphs.extend(comment);
    if !sources.is_empty() {
        paragraphs
            .push(format!("Comes from {}", listed(sources.iter().map(|(table, column)| format!("{table}.{column}")))));
    }
    paragraphs
}

fn about_table(table: TableName, analysis: &Analysis, cache: &Cache) -> Vec<String> {
    let Analysis { scripts, graph, .. } = analysis;
    let catalog = &scripts.catalog;
    let mut paragraphs =
        vec![format!("{} {}", if catalog.is_view(table) { "View" } else { "Table" }, markdown_code(&table))];
    let definition = catalog.history.definitions(table).first().and_then(|it| catalog.history.table_of(it));
    paragraphs.extend(definition.and_then(|it| it.comment.as_deref()).map(markdown_text));

    let mut facts = Vec::new();
    let mut makers = graph.tables.makers(table, &graph.tasks);
    if !makers.is_empty() {
        facts.push(format!("Written by {}", listed(graph.names(&makers))));
    } else if let Some(source) = graph.source_node(table) {
        facts.push("A source, which no task writes".to_owned());
        makers.push(source);
    }
    let owners: BTreeSet<&str> = makers.iter().filter_map(|node| graph.owner(*node)).collect();
    if !owners.is_empty() {
        facts.push(format!("Owner: {}", listed(owners)));
    }
    let inferred = || Some(scripts.inferred.get(&table)?.partitions.clone());
    let partitions = catalog.partitions(table).or_else(inferred).unwrap_or_default();
    if let Some(key) = catalog.entry(table).and_then(|entry| entry.facts.believed.keys.first()) {
        let own: Vec<&Name> = key.iter().filter(|column| !partitions.contains(column)).collect();
        let key = if own.is_empty() { "none needed, as it has one row".to_owned() } else { listed(own) };
        facts.push(format!("Key: {key}{}", if partitions.is_empty() { "" } else { ", within each partition" }));
    }
    if !partitions.is_empty() {
        facts.push(format!("Partitioned by {}", listed(&partitions)));
    }
    facts.extend(usual_finish(&makers, analysis, cache).map(|time| format!("Usually ready at {time}")));
    if !facts.is_empty() {
        paragraphs.push(join(facts.iter().map(|fact| format!("- {fact}")), "\n"));
    }
    paragraphs
}

/// The median finish of the last of these tasks or sources.
fn usual_finish(nodes: &[Node], analysis: &Analysis, cache: &Cache) -> Option<String> {
    let Analysis { project, graph, .. } = analysis;
    let is_wanted = |name: &str| graph.node(name).is_none_or(|node| nodes.contains(&node));
    let history = History::load(project, cache, is_wanted).ok()?.following_renames(analysis);
    let timing = Timing::new(graph, project, &history);
    let day = timing.newest_day?;
    let nightly = nodes.iter().filter(|node| !graph.cadence(**node).is_hourly());
    let finish = nightly.filter_map(|node| timing.finish_quantile(*node, 0.5, day)).max()?;
    Some(timing.clock(day, finish).to_string())
}

fn listed(names: impl IntoIterator<Item = impl ToString>) -> String {
    let names: Vec<String> = names.into_iter().map(|name| markdown_code(&name.to_string())).collect();
    match names.len().checked_sub(MAX_LISTED) {
        None | Some(0) => names.join(", "),
        Some(more) => format!("{} and {more} more", names[..MAX_LISTED].join(", ")),
    }
}

fn only(columns: &BTreeSet<TableColumn>) -> Option<TableColumn> {
    columns.first().copied().filter(|_| columns.len() == 1)
}

fn comment_along_lineage(column: TableColumn, analysis: &Analysis) -> Option<String> {
    let own = own_comment(column, analysis).map(|comment| markdown_text(&comment));
    own.or_else(|| inherited_comment(only(&sources_of(column, analysis))?, analysis))
}

/// The first comment on the way up from `source`, for as long as each column is made from just one other.
fn inherited_comment(mut source: TableColumn, analysis: &Analysis) -> Option<String> {
    let mut seen = HashSet::default();
    while seen.insert(source) {
        if let Some(comment) = own_comment(source, analysis) {
            let name = markdown_code(&format!("{}.{}", source.0, source.1));
            return Some(format!("{} (from {name})", markdown_text(&comment)));
        }
        source = only(&sources_of(source, analysis))?;
    }
    None
}

/// The columns whose values go into a table's or a view's column.
fn sources_of((table, column): TableColumn, Analysis { scripts, graph, .. }: &Analysis) -> BTreeSet<TableColumn> {
    let writers = graph.tables.writers(table).iter().filter_map(|(task, _)| graph.tasks[*task].script(scripts));
    let views = scripts.catalog.queries(table).iter().map(|view| &scripts.all[view.script]);
    let mut found = BTreeSet::new();
    for columns in writers.chain(views).map(|script| script.columns()) {
        let outputs = columns.outputs.iter().filter(|output| output.table == Some(table));
        for sources in outputs.filter_map(|output| output.sources_of(column)) {
            for source in columns.expand(sources.iter(), Use::Value).iter() {
                if let Origin::Column(table, column) = source.origin {
                    found.insert((table, column));
                }
            }
        }
    }
    found.remove(&(table, column));
    found
}

/// The tables' columns that a value of a query is computed from.
pub(super) fn stored_columns_behind(value: ColumnId, bound: &Bound) -> BTreeSet<TableColumn> {
    let mut found = BTreeSet::new();
    let mut seen = HashSet::default();
    let mut open = vec![value];
    while let Some(column) = open.pop() {
        if !seen.insert(column) {
            continue;
        }
        match &bound[column].definition {
            Definition::Stored { scan, name: Some(name), .. } if let Rel::Scan(scan) = &bound[*scan].rel => {
                found.insert((scan.table.name, *name));
            }
            Definition::Computed { expr, .. } | Definition::Generated { call: expr, .. } => {
                expr.each_column(&mut |operand| open.push(operand));
            }
            Definition::Used { of, .. }
            | Definition::Optional { of, .. }
            | Definition::Presumed(of)
            | Definition::Likeliest { column: of, .. } => open.push(*of),
            Definition::Key { left, right, .. } => open.extend([*left, *right]),
            Definition::Merged { branches: all, .. }
            | Definition::OneOf(all)
            | Definition::Pivoted { values: all, .. } => {
                open.extend(all);
            }
            _ => {}
        }
    }
    found
}
