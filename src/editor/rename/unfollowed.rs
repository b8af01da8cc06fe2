//! Finds the uses of a column's name that the binder does not follow, and that a rename would therefore break.
//!
//! There are two kinds. A statement may depend on the name without spelling it, as `MERGE … INSERT *` does. And the word
//! may stand where no column is read, such as in a hint, or in a branch of a script that the task never takes.

use std::collections::BTreeSet;
use std::sync::Arc;

use rayon::prelude::*;

use super::{Request, word_spans};
use crate::bind::bound::{Action, ColumnId, Definition, Expr};
use crate::compile::Script;
use crate::editor::hover::stored_columns_behind;
use crate::editor::is_word_part;
use crate::editor::names::{Names, Usage};
use crate::graph::Analysis;
use crate::model::{Error, Place, Result, SourceFile, Span};
use crate::script::Form;
use crate::settings::Role;
use crate::sql::{self, FragmentKind};

impl Request {
    /// Refuses a user of the table in which the column's name decides something without being typed there.
    pub(super) fn require_no_implicit_use(&self, names: &Names<'_>) -> Result<()> {
        let Names { script, bound, references, .. } = names;
        let refuse = |span: Span, reason: &str, help: &str| {
            let error = Error::new(format!("{reason}, so it depends on the name `{}`", self.old));
            Err(error.help(help).at(Place::new(&script.unit.file, span)))
        };
        let is_the_column = |column: ColumnId| stored_columns_behind(column, bound).contains(&(self.table, self.old));
        let is_python = script.source.form == Form::Python;
        let whole_script = Span::default();

        if let Some(column) = references.merged_by_name.iter().find(|column| column.name == self.old) {
            return refuse(column.span, "the `*` of this MERGE matches columns by name", "list its columns first");
        }
        for action in bound.statements.iter().flatten() {
            let (rows, reason) = match action {
                Action::Export(rows) => (rows, "this script exports the column"),
                Action::Query { rows, .. } if is_python => {
                    (rows, "this program gets the column in a DataFrame or a row")
                }
                _ => continue,
            };
            if rows.columns.iter().any(|(name, column)| *name == Some(self.old) && is_the_column(*column)) {
                return refuse(whole_script, reason, "rename the column by hand");
            }
        }
        let is_stored_by_sql = references.stores.iter().any(|store| store.table == self.table);
        let fills_the_table =
            script.compiled.access.writes.iter().any(|write| write.table == self.table && write.fills);
        if is_python && fills_the_table && !is_stored_by_sql {
            return refuse(whole_script, "this program stores a DataFrame in the table", "rename the column by hand");
        }
        let names_a_field = |expr: &Expr| {
            expr.function() == Some("struct") && expr.operands().iter().filter_map(Expr::as_column).any(is_the_column)
        };
        for column in &bound.columns {
            match &column.definition {
                Definition::Computed { expr, .. } if expr.any(&names_a_field) => {
                    return refuse(expr.span, "this struct names a field after the column", "use `named_struct` first");
                }
                Definition::Pivoted { values, .. } if values.iter().copied().any(is_the_column) => {
                    return refuse(whole_script, "this script pivots the column", "rename the column by hand");
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Searches the text of every file that names the table. A word that no script accounts for is refused if a task
    /// uses that file. Gives the paths of the other files that have such a word, such as excluded scripts and tests.
    pub(super) fn files_with_other_uses(&self, analysis: &Analysis) -> Result<Vec<String>> {
        let Analysis { project, scripts, .. } = analysis;
        let names_the_table = |text: &str| !word_spans(text, self.table.bare()).is_empty();
        let mut left = BTreeSet::new();
        let search = |script: &Script| {
            let is_user =
                script.outline.tables.contains(&self.table) || files_of(script).any(|file| names_the_table(&file.text));
            if is_user { self.unexplained_words(script, analysis) } else { Vec::new() }
        };
        let raw: Vec<&Script> = scripts.all.iter().filter(|script| script.is_written_by_hand()).collect();
        let unexplained: Vec<Vec<Place>> = raw.par_iter().map(|script| search(script)).collect();
        let mut used_files = BTreeSet::new();
        for script in raw.iter().filter(|script| script.role != Role::Unscheduled) {
            used_files.extend(files_of(script).map(|file| file.path.as_str()));
        }
        for (script, places) in raw.iter().zip(unexplained) {
            let Some(place) = places.into_iter().next() else { continue };
            if script.role != Role::Unscheduled {
                let error = Error::new(format!("it is not certain whether this `{}` is the column", self.old));
                return Err(error.at(place));
            }
            if !used_files.contains(place.path()) {
                left.insert(place.path().to_owned());
            }
        }
        for path in project.snapshot.paths().filter(|path| !used_files.contains(path)) {
            let is_excluded_script = project.role(path) == Role::Excluded && Form::of(path).is_some();
            if is_excluded_script || project.is_fixture(path) || project.settings.tests.is_match(path) {
                let bytes = project.snapshot.bytes(path).unwrap_or_default();
                let text = format!("{path}\n{}", String::from_utf8_lossy(&bytes));
                if names_the_table(&text) && !word_spans(&text, &self.old).is_empty() {
                    left.insert(path.to_owned());
                }
            }
        }
        Ok(left.into_iter().collect())
    }

    /// Where the script's files have the word, and it is neither a name that the binder knows nor harmless.
    fn unexplained_words(&self, script: &Script, analysis: &Analysis) -> Vec<Place> {
        let mut words = Vec::new();
        for file in files_of(script) {
            words.extend(word_spans(&file.text, &self.old).into_iter().map(|word| Place::new(file, word)));
        }
        let is_in_comment_line = |place: &Place| {
            let line = place.file.text[place.file.line_span(place.line()).range()].trim_start();
            line.starts_with('#') || line.starts_with("-- ")
        };
        words.retain(|place| !is_in_comment_line(place));
        if words.is_empty() {
            return words;
        }
        let mut explained = self.harmless_words(script);
        let occurrences = Names::of(script, analysis).occurrences.into_iter();
        // The whole select item that fills a column counts as a write of it, which explains no word within the item.
        explained.extend(occurrences.filter(|it| it.usage != Usage::Write || it.value.is_none()).map(|it| it.place));
        let covers = |known: &Place, word: &Place| {
            known.path() == word.path() && known.span.start <= word.span.start && word.span.end <= known.span.end
        };
        words.retain(|word| !explained.iter().any(|known| covers(known, word)));
        words
    }

    /// Where the script's SQL has the word in a comment, in prose, or as the name of a function, a table or a variable.
    fn harmless_words(&self, script: &Script) -> Vec<Place> {
        let text = script.text();
        let mut harmless = Vec::new();
        for fragment in sql::fragments(text, 0) {
            let content = &text[fragment.span.range()];
            for word in word_spans(content, &self.old) {
                let span = Span { start: fragment.span.start + word.start, end: fragment.span.start + word.end };
                let is_harmless = match fragment.kind {
                    FragmentKind::Code | FragmentKind::QuotedName => {
                        text[span.end as usize..].trim_start().starts_with(['(', '.', '}'])
                    }
                    _ if content.starts_with(['\'', '"']) => is_prose(content, &text[..fragment.span.start as usize]),
                    _ => !content.starts_with("/*+"),
                };
                if is_harmless {
                    harmless.push(Place::new(&script.unit.file, span));
                }
            }
        }
        harmless
    }
}

fn files_of(script: &Script) -> impl Iterator<Item = &Arc<SourceFile>> {
    script.side_effects.files.iter().chain([script.side_effects.script.as_ref().unwrap_or(&script.unit.file)])
}

/// A string that is only a list of names, such as a table property's `'id, price'`, may well mean the column.
fn is_prose(string: &str, before: &str) -> bool {
    let keyword = before.trim_end().rsplit(|character| !is_word_part(character)).next().unwrap_or_default();
    let is_list = string.trim_matches(['\'', '"']).split(',').all(|item| item.trim().chars().all(is_word_part));
    keyword.eq_ignore_ascii_case("comment") || !is_list
}
