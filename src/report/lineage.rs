//! The tables and columns of one script.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use crate::model::{TableName, join};
use crate::resolve::columns::{Origin, Output, ScriptColumns, Source, Use};
use crate::resolve::{Script, listed_tables};

type Columns = BTreeMap<String, BTreeSet<String>>;

pub struct Lineage<'a> {
    script: &'a Script,
    outputs: Vec<(TableName, &'a Output)>,
    reads: BTreeSet<TableName>,
    writes: BTreeSet<TableName>,
    values: Columns,
    /// Those among `values` that are only candidates.
    uncertain: Columns,
    /// For each table, the columns that decide its rows; for a column, those that decide whether it finds a value.
    conditions: Columns,
}

impl<'a> Lineage<'a> {
    pub fn of(script: &'a Script, columns: &'a ScriptColumns) -> Self {
        let (reads, writes) = listed_tables(script.whole_plan());
        let outputs = columns
            .outputs
            .iter()
            .filter_map(|output| Some((output.table.filter(|table| writes.contains(table))?, output)))
            .collect();
        let mut lineage = Self {
            script,
            outputs,
            reads,
            writes,
            values: Columns::new(),
            uncertain: Columns::new(),
            conditions: Columns::new(),
        };
        for (table, output) in lineage.outputs.clone() {
            let named = output.columns.iter().map(|(name, sources)| (format!("{table}.{name}"), sources));
            for (target, sources) in
                named.chain([(format!("{table}.*"), &output.unnamed), (table.to_string(), &output.rows)])
            {
                sources.iter().for_each(|source| lineage.add(&target, source));
            }
        }
        lineage
    }

    fn add(&mut self, target: &str, source: &Source) {
        let name = match source.origin {
            Origin::Column(table, column) => format!("{table}.{column}"),
            Origin::Namesake(table) | Origin::AnyColumn(table) => format!("{table}.*"),
            Origin::Rows(_) | Origin::Join(_) => return,
        };
        let lists = match (source.usage, source.certain) {
            (Use::Value, true) => vec![&mut self.values],
            (Use::Value, false) => vec![&mut self.values, &mut self.uncertain],
            (Use::Condition, _) => vec![&mut self.conditions],
            (Use::Repeats, _) => Vec::new(),
        };
        lists.into_iter().for_each(|list| _ = list.entry(target.to_owned()).or_default().insert(name.clone()));
    }

    pub fn to_json(&self, path: &str) -> Value {
        let error = self.script.plan.error().map(|problem| {
            let place = self.script.place(problem.span);
            json!({ "message": problem.message, "line": place.line(), "column": place.column(), "help": problem.help })
        });
        let output = |(table, output): &(TableName, &Output)| {
            json!({
                "table": table,
                "columns": output.columns.iter().map(|(name, _)| name).collect::<Vec<_>>(),
                "complete": output.unnamed.is_empty(),
            })
        };
        json!({
            "path": path, "reads": self.reads, "writes": self.writes, "columns": self.values, "error": error,
            "uncertain": self.uncertain,
            "conditions": self.conditions,
            "outputs": self.outputs.iter().map(output).collect::<Value>(),
        })
    }

    pub fn human(&self, path: &str) -> String {
        let tables =
            |tables: &BTreeSet<TableName>| if tables.is_empty() { "nothing".into() } else { join(tables, ", ") };
        let mut text = format!("{path}\n  reads  {}\n  writes {}\n", tables(&self.reads), tables(&self.writes));
        let row = |(target, sources): (&String, &BTreeSet<String>)| {
            let marked = |source: &String| {
                if self.uncertain.get(target).is_some_and(|own| own.contains(source)) {
                    format!("{source} (uncertain)")
                } else {
                    source.clone()
                }
            };
            vec![format!("  {target}"), format!("← {}", join(sources.iter().map(marked), ", "))]
        };
        let rows = self.writes.iter().filter_map(|table| {
            Some(vec![format!("  rows of {table}"), format!("← {}", join(self.conditions.get(table.as_str())?, ", "))])
        });
        text += &super::table(&self.values.iter().map(row).chain(rows).collect::<Vec<_>>());
        text
    }
}
