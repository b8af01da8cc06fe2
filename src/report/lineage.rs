//! The tables and columns of one script.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::Serialize;

use crate::compile::{Script, Scripts};
use crate::lineage::columns::{Origin, Source, Use};
use crate::lineage::listed_tables;
use crate::model::{Name, TableName};
use crate::sql::FolderRole;
use unicode_width::UnicodeWidthStr;

const MAX_WIDTH: usize = 120;

type Columns = BTreeMap<String, BTreeSet<String>>;

#[derive(Serialize, JsonSchema)]
pub struct LineageJson<'a> {
    pub scripts: Vec<ScriptLineage<'a>>,
}

#[derive(Serialize, JsonSchema)]
pub struct ScriptLineage<'a> {
    path: &'a str,
    reads: BTreeSet<&'static str>,
    writes: BTreeSet<&'static str>,
    /// For each written column, the columns that give it its value.
    columns: Columns,
    /// Why the script could not be read in full.
    error: Option<ErrorJson<'a>>,
    /// The entries of `columns` that are only candidates.
    uncertain: Columns,
    /// For each table, the columns that decide its rows; for a column, those that decide whether it finds a value.
    conditions: Columns,
    outputs: Vec<OutputJson>,
    /// For each written table, the sets of columns that tell the stored rows apart. They include its partitions.
    keys: BTreeMap<&'static str, Vec<Vec<&'static str>>>,
    /// For each written table, the columns in which no NULL is stored.
    not_null: BTreeMap<&'static str, Vec<&'static str>>,
    /// Commands and calls that might touch a table.
    unknown: Vec<UnknownJson<'a>>,
    /// Folders, and tables of other databases, whose names start with `jdbc.`.
    outside_reads: BTreeSet<String>,
    outside_writes: BTreeSet<String>,
}

#[derive(Serialize, JsonSchema)]
struct UnknownJson<'a> {
    message: &'a str,
    path: &'a str,
    line: usize,
}

#[derive(Serialize, JsonSchema)]
struct ErrorJson<'a> {
    message: &'a str,
    line: usize,
    column: usize,
    help: &'a str,
}

/// What one statement stores.
#[derive(Serialize, JsonSchema)]
struct OutputJson {
    table: &'static str,
    columns: Vec<&'static str>,
    /// For each column, the type of the value that the statement gives it; `?` where that is unknown.
    types: Vec<String>,
    /// The list has all the columns. If it does not, a `*` over an unknown schema adds more.
    complete: bool,
}

impl<'a> ScriptLineage<'a> {
    /// Gathers a script's lineage. Only JSON gets each column's own conditions, since a wide table may have its width
    /// squared of those.
    pub fn of(path: &'a str, script: &'a Script, scripts: &Scripts, is_for_json: bool) -> Self {
        let (mut reads, mut writes) = listed_tables(&scripts.bound(script));
        if script.source.form.is_program() {
            let settings = &script.spec.settings;
            for (tables, declared) in [(&mut reads, &settings.reads), (&mut writes, &settings.writes)] {
                tables.retain(|table| !table.contains("${unknown}"));
                tables.extend(declared.iter().map(|name| script.unit.context.namespace.table(name)));
            }
        }
        let error = script.error().map(|finding| {
            let place = script.place(finding.span);
            ErrorJson { message: &finding.message, line: place.line(), column: place.column(), help: &finding.help }
        });
        let names = |tables: &BTreeSet<TableName>| tables.iter().map(|table| table.as_str()).collect();
        let unknown = script.side_effects.notes.iter().filter(|note| note.kind.leaves_doubt());
        let outside = |role: FolderRole| {
            let folders = script.outline.folders.iter().filter(|used| used.role == role).map(|used| used.folder.name());
            let transfers = script
                .side_effects
                .transfers
                .iter()
                .filter(|transfer| transfer.is_export == (role == FolderRole::Write));
            folders.chain(transfers.map(|transfer| transfer.table.to_string())).collect()
        };
        let mut lineage = Self {
            path,
            reads: names(&reads),
            writes: names(&writes),
            columns: Columns::new(),
            error,
            uncertain: Columns::new(),
            conditions: Columns::new(),
            outputs: Vec::new(),
            keys: BTreeMap::new(),
            not_null: BTreeMap::new(),
            unknown: unknown
                .map(|note| UnknownJson { message: &note.message, path: note.place.path(), line: note.place.line() })
                .collect(),
            outside_reads: outside(FolderRole::Read),
            outside_writes: outside(FolderRole::Write),
        };
        let texts = |names: &Vec<Name>| names.iter().map(|name| name.as_str()).collect();
        for stored in script.compiled.stored.iter().filter(|stored| writes.contains(&stored.table)) {
            let facts = &stored.facts.believed;
            lineage.keys.insert(stored.table.as_str(), facts.keys.iter().map(texts).collect());
            lineage.not_null.insert(stored.table.as_str(), texts(&facts.not_null));
        }
        let traced = script.columns();
        for (table, output) in traced
            .outputs
            .iter()
            .filter_map(|output| Some((output.table.filter(|table| writes.contains(table))?, output)))
        {
            let named = output.columns.iter().map(|column| (format!("{table}.{}", column.name), &column.sources));
            for (target, sources) in
                named.chain([(format!("{table}.*"), &output.unnamed), (table.to_string(), &output.rows)])
            {
                let weakest = if is_for_json || target == *table { Use::Condition } else { Use::Value };
                for source in traced.expand(sources.iter(), weakest).iter() {
                    lineage.add(&target, source);
                }
            }
            let columns = output.columns.iter().map(|column| column.name.as_str()).collect();
            let types = output.columns.iter().map(|column| column.ty.to_string()).collect();
            lineage.outputs.push(OutputJson {
                table: table.as_str(),
                columns,
                types,
                complete: output.unnamed.is_empty(),
            });
        }
        lineage
    }

    fn add(&mut self, target: &str, source: &Source) {
        let name = match source.origin {
            Origin::Column(table, column) => format!("{table}.{column}"),
            Origin::Namesake(table) | Origin::AnyColumn(table) => format!("{table}.*"),
            Origin::Rows(_) | Origin::Shared(_) => return,
        };
        let lists = match (source.usage, source.certain) {
            (Use::Value, true) => vec![&mut self.columns],
            (Use::Value, false) => vec![&mut self.columns, &mut self.uncertain],
            _ => vec![&mut self.conditions],
        };
        for list in lists {
            _ = list.entry(target.to_owned()).or_default().insert(name.clone());
        }
    }

    pub fn human(&self) -> String {
        let mut text = format!("{}\n", self.path);
        for (verb, tables, outside) in
            [("reads ", &self.reads, &self.outside_reads), ("writes", &self.writes, &self.outside_writes)]
        {
            let names: Vec<&str> = tables.iter().copied().chain(outside.iter().map(String::as_str)).collect();
            text += &wrapped(&format!("  {verb} "), if names.is_empty() { &["nothing"] } else { &names });
        }
        text.extend(self.unknown.iter().map(|it| format!("  unknown: {} ({}:{})\n", it.message, it.path, it.line)));
        let row = |(target, sources): (&String, &BTreeSet<String>)| {
            let marked = |source: &String| {
                if self.uncertain.get(target).is_some_and(|candidates| candidates.contains(source)) {
                    format!("{source} (uncertain)")
                } else {
                    source.clone()
                }
            };
            (format!("  {target}"), sources.iter().map(marked).collect::<Vec<_>>())
        };
        let rows = self.writes.iter().filter_map(|table| {
            Some((format!("  rows of {table}"), self.conditions.get(*table)?.iter().cloned().collect()))
        });
        let rows: Vec<(String, Vec<String>)> = self.columns.iter().map(row).chain(rows).collect();
        let width = rows.iter().map(|(target, _)| target.width()).max().unwrap_or(0).min(MAX_WIDTH / 2);
        for (target, sources) in &rows {
            text += &wrapped(&format!("{target}{}  ← ", " ".repeat(width.saturating_sub(target.width()))), sources);
        }
        text
    }
}

/// A list after `head`, on as many lines as it needs.
fn wrapped(head: &str, items: &[impl AsRef<str>]) -> String {
    let mut text = head.to_owned();
    let mut width = head.width();
    for (index, item) in items.iter().map(AsRef::as_ref).enumerate() {
        if index > 0 && width + item.width() + 3 > MAX_WIDTH {
            text += &format!(",\n{}", " ".repeat(head.width()));
            width = head.width();
        } else if index > 0 {
            text += ", ";
            width += 2;
        }
        text += item;
        width += item.width();
    }
    text + "\n"
}
