//! Finds DDL from which no plan can be made. What was as bad in the base is not reported, and stops nothing.

use super::{Planner, is_lasting};
use crate::bind::{BindFinding, BindFindingKind, Definition};
use crate::compile::Script;
use crate::model::{Finding, HashSet, Name, Place, Severity, TableName};
use crate::settings::Role;
use crate::sql::{ParseFinding, words_of_statements};

/// Returns what stays the same about a finding while lines move.
fn identity<'a>(script: &'a Script, finding: &'a ParseFinding) -> (&'a str, String) {
    let place = script.place(finding.span);
    (&finding.message, place.file.text[place.file.line_span(place.line()).range()].trim().to_owned())
}

fn unreadable_parts(script: &Script) -> impl Iterator<Item = &ParseFinding> {
    script.outline.parse_findings.iter().filter(|finding| script.role == Role::Schema && finding.kind.hides_tables())
}

impl Planner<'_> {
    pub(super) fn check_definitions(&mut self) {
        self.find_unreadable_ddl();
        let history = &self.after.scripts.catalog.history;
        let mut defined: Vec<(TableName, &[Definition])> = history.defined().collect();
        defined.sort_unstable_by_key(|(table, _)| *table);
        for (table, definitions) in defined {
            if is_lasting(table, history) && self.has_new_ddl(table) {
                self.find_unfit_ddl(table, definitions);
            }
        }
    }

    fn has_new_ddl(&self, table: TableName) -> bool {
        let [old, new] = [self.before, self.after].map(|analysis| {
            let history = &analysis.scripts.catalog.history;
            let created = history.definitions(table).iter().map(|definition| definition.source.fingerprint);
            created.chain(history.alterations(table).iter().map(|it| it.source.fingerprint)).collect::<Vec<u64>>()
        });
        old != new
    }

    /// The engine refuses a view that names a missing column, and with `apply` that would fail a task.
    pub(super) fn require_sound_view(&mut self, view: TableName) {
        let source = &self.new_definition(view).source;
        let script = &self.after.scripts.all[source.script];
        let is_fatal = |finding: &&BindFinding| {
            use BindFindingKind::{AmbiguousColumn, MisplacedAggregate, MissingColumn, UngroupedColumn, UnionArity};
            let kinds = [AmbiguousColumn, MisplacedAggregate, MissingColumn, UngroupedColumn, UnionArity];
            !finding.is_doubtful && kinds.contains(&finding.kind)
        };
        if !script.compiled.findings.iter().any(|finding| is_fatal(&finding)) {
            return;
        }
        let Some(span) = script.unit.parse().statements.get(source.statement).map(|it| it.span) else { return };
        for finding in script.compiled.findings.iter().filter(is_fatal) {
            if span.range().contains(&(finding.span.start as usize)) {
                self.add_finding(script.finding(finding.span, &finding.message, &finding.help));
            }
        }
    }

    pub(super) fn add_finding(&mut self, finding: Finding) {
        self.migration.findings.push(Finding { rule: "syntax", severity: Severity::Error, ..finding });
    }

    fn find_unreadable_ddl(&mut self) {
        let old_scripts = &self.before.scripts.all;
        let known: HashSet<_> = old_scripts
            .iter()
            .flat_map(|script| unreadable_parts(script).map(move |it| identity(script, it)))
            .collect();
        for script in &self.after.scripts.all {
            for found in unreadable_parts(script).filter(|found| !known.contains(&identity(script, found))) {
                let finding = script.finding(found.span, &found.message, &found.help);
                self.add_finding(Finding { is_doubtful: !self.may_hide_a_table(script, found), ..finding });
            }
        }
    }

    /// Returns whether the statement names a table that the base defines or that a task uses. DDL of MySQL's often lies among
    /// Hive's.
    fn may_hide_a_table(&self, script: &Script, finding: &ParseFinding) -> bool {
        let statements_before = words_of_statements(&script.text()[..finding.span.start as usize]).count();
        let words = words_of_statements(script.text()).nth(statements_before.saturating_sub(1)).unwrap_or_default();
        let tasks = self.after.scripts.all.iter().filter(|script| script.role != Role::Schema);
        let used = tasks.flat_map(|script| &script.outline.tables).copied();
        let defined = self.before.scripts.catalog.history.defined().map(|(table, _)| table);
        used.chain(defined).any(|table| words.iter().take(8).any(|word| word == table.bare()))
    }

    fn find_unfit_ddl(&mut self, table: TableName, definitions: &[Definition]) {
        let history = &self.after.scripts.catalog.history;
        for doubt in definitions.iter().filter_map(|definition| definition.doubt.as_ref()) {
            if let Some(column) = doubt.missing {
                let message = format!("{table} has no column `{column}` at this point of its history");
                self.add_finding(Finding::new(
                    doubt.source.place(),
                    message,
                    "correct the name, or the order of the files",
                ));
            }
        }
        let mut first: Option<(Vec<Name>, Place)> = None;
        for definition in definitions {
            let Some(listed) = history.table_of(definition) else { continue };
            let mut seen = HashSet::default();
            if let Some(twice) = listed.columns.iter().find(|column| !seen.insert(column.name)) {
                let message = format!("{table} has two columns named `{}`", twice.name);
                self.add_finding(Finding::new(
                    Place::new(&definition.source.unit.file, twice.span),
                    message,
                    "remove one",
                ));
            }
            let mut columns = listed.alterable_columns().into_iter().chain(listed.partition_columns());
            if let Some(bare) = columns.find(|column| column.type_spelling.is_empty()) {
                let place = Place::new(&definition.source.unit.file, bare.span);
                let message = format!("`{}` of {table} has no type", bare.name);
                self.add_finding(Finding::new(place, message, "put one after its name, such as STRING"));
            }
            let names: Vec<Name> = listed.alterable_columns().iter().map(|column| column.name).collect();
            match &first {
                None => first = Some((names, definition.source.place())),
                Some((known, _)) if *known == names => {}
                Some((_, other)) => {
                    let message = format!("{table} is created twice, with other columns");
                    let finding = Finding::new(definition.source.place(), message, "make the two agree, or remove one");
                    self.add_finding(finding.label(other.clone(), "it is created here too"));
                }
            }
        }
    }
}
