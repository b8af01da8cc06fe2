//! What Iceberg, Delta, Hudi and Paimon add: suffixes on names, time travel, change feeds, procedures and maintenance.

use super::names::RawName;
use super::{Dialect, Parsed, Parser};
use crate::model::{Name, Namespace};
use crate::sql::ParseFinding;
use crate::sql::plan::{Action, Expr, ExprKind, Generator, Named, Rel, Suffix, TableRef};
use crate::sql::token::TokenKind;

const METADATA: &str = "history snapshots files manifests partitions refs entries metadata_log_entries data_files \
delete_files all_files all_data_files all_delete_files all_manifests all_entries position_deletes schemas options \
tags branches consumers buckets statistics aggregation_fields table_indexes";
/// Suffixes under which a table's own columns are read.
const VIEWS_OF_ROWS: [&str; 4] = ["changes", "audit_log", "binlog", "ro"];
const VERSIONS: [&str; 4] = ["branch_", "tag_", "snapshot_id_", "at_timestamp_"];
/// Procedures that leave a table's rows as they are, and those that change them, by how their names start.
const MAINTENANCE: &str = "rewrite_ expire_snapshots expire_tags remove_orphan compute_ run_compaction run_clustering \
run_clean compact archive_commits show_ create_tag delete_tag create_branch delete_branch create_savepoint \
delete_savepoint ancestors_of";
const PUBLISHING: &str = "rollback set_current_snapshot cherrypick_snapshot fast_forward publish_changes add_files \
expire_partitions purge_files drop_partition";

fn starts_with_any(name: &str, starts: &str) -> bool {
    starts.split(' ').any(|start| name.starts_with(start))
}

impl Parser<'_, '_> {
    pub fn suffix(&mut self, raw: &RawName, namespace: Namespace) -> Option<Box<Suffix>> {
        let (base, word) = raw.text.rsplit_once(['.', '$'])?;
        let is_marked = raw.text[base.len()..].starts_with('$');
        if !(is_marked || base.contains('.')) {
            return None;
        }
        let is_metadata = METADATA.split(' ').any(|known| known == word);
        let is_version = VERSIONS.iter().any(|start| word.starts_with(start));
        if !(is_metadata || is_version || VIEWS_OF_ROWS.contains(&word)) {
            return None;
        }
        let is_certain = is_marked || self.session.dialect == Dialect::Hive || base.matches('.').count() > 1;
        let table = self.table_in(&RawName { text: base.to_owned(), span: raw.span }, namespace);
        if !is_certain {
            self.session.plan.suffixed.extend(self.session.plan.tables.pop());
        }
        Some(Box::new(Suffix { table, is_metadata, is_version, is_certain }))
    }

    pub fn time_travel(&mut self) -> Parsed<Option<Expr>> {
        if self.key() == "for" && self.ahead(2).key == "as" {
            self.advance();
        }
        let forms = ["version as of", "timestamp as of", "system_version as of", "system_time as of"];
        self.eat_any(&forms).then(|| self.nested(Self::value)).transpose()
    }

    /// Reads on from the `(` after the function's name. Change feeds name their table in a string.
    pub fn table_function(&mut self, raw: &RawName) -> Parsed<Rel> {
        let name = raw.text.rsplit('.').next().unwrap_or_default();
        let strings = self.string_arguments();
        let function = self.nested(|parser| parser.call(&[Name::from(&raw.text)], raw.span))?;
        let namespace = self.session.scope.namespace;
        if !starts_with_any(name, "table_changes hudi_ paimon_incremental") {
            let names = strings.iter().filter_map(|(_, text)| text.as_ref()).filter(|name| is_plain_name(&name.text));
            let tables = names.map(|name| self.table_in(name, namespace)).collect();
            return Ok(Rel::Generator(Box::new(Generator { function, tables })));
        }
        let table = table_argument(strings).ok_or_else(|| unknown_table(raw))?;
        if table.text.contains('/') {
            return Ok(Rel::Files);
        }
        let arguments = match function.kind {
            ExprKind::Apply(_, arguments) => arguments.into_vec(),
            _ => vec![function],
        };
        Ok(Rel::Named(Box::new(Named { table: self.table_in(&table, namespace), arguments, is_change_feed: true })))
    }

    /// Looks ahead at the arguments in the next parentheses: each one's name, and its text if that is constant.
    fn string_arguments(&mut self) -> Vec<Argument> {
        let opener = self.at;
        let mut arguments = Vec::new();
        while self.at < self.closers[opener] && matches!(self.advance().key, "(" | ",") {
            let name = (self.ahead(1).key == "=>").then(|| self.peek().name);
            self.at += if name.is_some() { 2 } else { 0 };
            let start = self.peek().span;
            let text = self.constant_text();
            let raw = |text: String| RawName { text: text.replace('`', "").to_lowercase(), span: self.since(start) };
            arguments.push((name, text.map(raw)));
        }
        self.at = opener;
        arguments
    }

    pub fn procedure(&mut self) -> Parsed<Vec<Action>> {
        let word = self.advance();
        let raw = self.raw_name()?;
        let name = raw.text.rsplit('.').next().unwrap_or_default();
        let is_maintenance = starts_with_any(name, MAINTENANCE);
        if !is_maintenance && !starts_with_any(name, PUBLISHING) || self.key() != "(" {
            return Err(super::statement::opaque(word));
        }
        let mut arguments = self.string_arguments();
        let named = arguments.iter().position(|(name, _)| name.is_some_and(|name| name == "source_table"));
        let source =
            arguments.get_mut(named.unwrap_or(1)).filter(|_| name == "add_files").and_then(|(_, source)| source.take());
        let table = table_argument(arguments);
        self.skip_parenthesised()?;
        let mut namespace = self.session.scope.namespace;
        if let [catalog, _, _] = raw.text.split('.').collect::<Vec<_>>()[..] {
            namespace.enter_catalog(catalog);
        }
        let source =
            source.filter(|source| is_plain_name(&source.text)).map(|source| self.table_in(&source, namespace));
        let read = source.map(|source| Action::Query(Rel::named(source)));
        match table.map(|table| self.table_in(&table, namespace)) {
            Some(table) => Ok(read
                .into_iter()
                .chain([if is_maintenance { Action::Maintain(table) } else { Action::Restore(table) }])
                .collect()),
            None if is_maintenance => Ok(Vec::new()),
            None => Err(unknown_table(&raw)),
        }
    }

    /// Reads OPTIMIZE, VACUUM, REORG, ANALYZE or RESTORE.
    pub fn maintenance(&mut self) -> Parsed<Vec<Action>> {
        let word = self.advance().key;
        let names_table = (self.eat("table") || word != "analyze") && self.peek().kind != TokenKind::Text;
        let raw = names_table.then(|| self.raw_name()).transpose()?.filter(|raw| !raw.is_path());
        let table: Option<TableRef> = raw.map(|raw| self.table_in(&raw, self.session.scope.namespace));
        self.skip_rest()?;
        Ok(table.map(if word == "restore" { Action::Restore } else { Action::Maintain }).into_iter().collect())
    }
}

type Argument = (Option<Name>, Option<RawName>);

/// The argument that is named `table`, or else the first.
fn table_argument(mut arguments: Vec<Argument>) -> Option<RawName> {
    let named = arguments.iter().position(|(name, _)| name.is_some_and(|name| name == "table" || name == "table_name"));
    let first = arguments.first().is_some_and(|(name, _)| name.is_none()).then_some(0);
    arguments.swap_remove(named.or(first)?).1
}

fn is_plain_name(text: &str) -> bool {
    text.contains('.') && text.chars().all(|c| c.is_alphanumeric() || c == '_' || c == '.')
}

fn unknown_table(function: &RawName) -> ParseFinding {
    let message = format!("the table that `{}` uses cannot be known from this script", function.text);
    ParseFinding::syntax(function.span, message, "give the table's name as a string")
}
