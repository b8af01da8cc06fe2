//! Why a script could not be read, and the tables that it may act on. Findings about those would only follow from its
//! error.

use super::{Script, Scripts};
use crate::model::{HashSet, TableName};
use crate::settings::Role;
use crate::sql::{ParseFindingKind, words_of_statements};

/// Why some of a script's tables may be unknown.
pub struct Doubt {
    /// One of a few fixed reasons, by which the scripts are counted.
    pub reason: &'static str,
    pub detail: String,
}

impl Script {
    pub fn doubt(&self) -> Option<Doubt> {
        if let Some(finding) = self.error() {
            let reason = match finding.kind {
                ParseFindingKind::UnknownSql => "a statement or a file cannot be known before the job runs",
                ParseFindingKind::UndefinedInCode => "a variable has no value",
                _ => "the text is not valid",
            };
            return Some(Doubt { reason, detail: format!("{}: {}", self.place(finding.span), finding.message) });
        }
        let is_declared = !self.spec.settings.reads.is_empty() || !self.spec.settings.writes.is_empty();
        if let Some(note) = self.side_effects.notes.iter().find(|note| note.kind.leaves_doubt() && !is_declared) {
            return Some(Doubt {
                reason: "it uses code whose tables are not known",
                detail: format!("{}: {}", note.place, note.message),
            });
        }
        let table = self.outline.tables.iter().find(|table| table.contains("${unknown}") && !is_declared)?;
        Some(Doubt {
            reason: "a variable has no value",
            detail: format!("{}: the name of the table {table} is not known", self.path()),
        })
    }
}

impl Scripts {
    /// Returns a test of whether a script that cannot be read names a table outside its comments.
    pub fn doubted_tables(&self) -> impl Fn(TableName) -> bool + use<> {
        let words: HashSet<String> =
            self.broken().flat_map(|script| words_of_statements(script.text())).flatten().collect();
        let targets = self.broken().flat_map(|script| {
            script.outline.outputs.iter().copied().chain(script.outline.defined_tables().map(|(table, _)| table))
        });
        named_by(words, targets.collect())
    }

    /// Returns a test of whether a script that cannot be read has an ALTER statement that names a table.
    pub fn tables_that_may_be_altered(&self) -> impl Fn(TableName) -> bool + use<> {
        let mut words = HashSet::default();
        let mut targets = Vec::new();
        for script in self.broken() {
            for statement in words_of_statements(script.text()) {
                // A `;` may be missing before ALTER, so it need not be the statement's first word.
                words.extend(statement.into_iter().skip_while(|word| word != "alter"));
            }
            targets.extend(script.outline.altered_tables());
        }
        named_by(words, targets)
    }

    fn broken(&self) -> impl Iterator<Item = &Script> {
        self.all.iter().filter(|script| script.role != Role::Unscheduled && script.error().is_some())
    }
}

/// A target with an unknown variable in its name may be any table that starts and ends like it.
fn named_by(words: HashSet<String>, targets: Vec<TableName>) -> impl Fn(TableName) -> bool {
    let open_names: Vec<(&str, &str)> = targets
        .into_iter()
        .filter_map(|name| Some((name.as_str().split_once("${")?.0, name.as_str().rsplit_once('}')?.1)))
        .collect();
    move |table| {
        words.contains(table.bare())
            || open_names.iter().any(|(start, end)| table.starts_with(start) && table.ends_with(end))
    }
}
