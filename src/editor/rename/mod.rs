//! Renames a table's column in its DDL, its writers and all its readers, or says why that cannot be done safely.
//!
//! Each use that has its name from the table is renamed. Where a reader hands that name on to a table of its own, it gets
//! an alias, so `SELECT price` becomes `SELECT cost AS price`, and no other table changes. The project is then analysed
//! with the edits, and every name must still stand for the same value.

mod unfollowed;

use std::collections::{BTreeMap, BTreeSet};

use super::names::{Names, Occurrence, Usage, is_spelling, symbol_of};
use super::symbol::Symbol;
use super::{Cursor, is_word_part};
use crate::bind::Rank;
use crate::cache::Cache;
use crate::compile::{Script, Unchanged};
use crate::graph::Analysis;
use crate::model::{Error, HashMap, HashSet, Name, Place, Result, Severity, SourceFile, Span, TableName};
use crate::repo::encoded_as;
use crate::script::Form;
use crate::settings::{Patterns, Project, Role, SETTINGS_FILE};
use crate::sql::name_in_sql;
use crate::workspace::Checked;

pub struct Renaming {
    /// Each place with its new text, in order.
    pub edits: Vec<(Place, String)>,
    /// The files that no task uses, and that name both the table and the column. They are left as they are.
    pub left: Vec<String>,
}

struct Request {
    table: TableName,
    old: Name,
    /// The new name as SQL has to spell it.
    new: String,
}

/// The place of the name under the cursor, if it is that of a table's column.
pub fn renamable(cursor: Cursor<'_>, analysis: &Analysis) -> Result<Place> {
    column_at(cursor, analysis).map(|(_, _, place)| place)
}

fn column_at(cursor: Cursor<'_>, analysis: &Analysis) -> Result<(TableName, Name, Place)> {
    match Names::at(cursor, analysis).map(|(_, found)| (found.symbol, found.usage, found.place)) {
        Some((_, Usage::PossibleRead, place)) => Err(in_doubt(&place)),
        Some((Symbol::Column(table, column), _, place)) if is_spelling(place.text(), &column) => {
            Ok((table, column, place))
        }
        _ => Err(Error::new("only a column of a table or a view can be renamed, and none is named here")),
    }
}

fn in_doubt(place: &Place) -> Error {
    Error::new(format!("`{}` may be a column of several tables", place.text())).help("qualify it").at(place.clone())
}

pub fn rename(cursor: Cursor<'_>, raw: &str, analysis: &Analysis, cache: &Cache) -> Result<Renaming> {
    let (table, old, _) = column_at(cursor, analysis)?;
    let new = raw.trim().trim_matches('`');
    if new.is_empty() || !new.chars().all(is_word_part) {
        return Err(Error::new(format!("`{raw}` is no name for a column")).help("use letters, digits and `_`"));
    }
    let request = Request { table, old, new: name_in_sql(new) };
    request.require_ours(Name::from(new.to_lowercase()), analysis)?;
    request.require_all_users_known(analysis)?;
    let mut edits = request.edits_of_settings(&analysis.project)?;
    for of_script in Names::of_users(table, analysis, |names| request.edits_of(&names)) {
        edits.extend(of_script?);
    }
    edits.sort_by(|a, b| (a.0.path(), a.0.span, &a.1).cmp(&(b.0.path(), b.0.span, &b.1)));
    edits.dedup_by(|a, b| (a.0.path(), a.0.span, &a.1) == (b.0.path(), b.0.span, &b.1));
    let left = request.files_with_other_uses(analysis)?;
    request.verify(&edits, analysis, cache)?;
    Ok(Renaming { edits, left })
}

impl Request {
    /// Refuses a column that does not get its name from this project.
    fn require_ours(&self, new: Name, Analysis { scripts, graph, .. }: &Analysis) -> Result<()> {
        let Self { table, old, .. } = *self;
        let catalog = &scripts.catalog;
        let refuse = |reason: String, help: &str| Err(Error::new(reason).help(help));
        let is_migration =
            |it: &&crate::bind::Definition| Rank::of(&it.source.unit.file.path, it.source.role) != Rank::Unordered;
        let written_partitions = scripts.inferred.get(&table).map(|it| it.partitions.clone());
        if catalog.schema(table).is_some_and(|schema| schema.has(new)) {
            return refuse(format!("{table} has a column `{new}` already"), "choose another name");
        }
        if catalog.partitions(table).or(written_partitions).is_some_and(|partitions| partitions.contains(&old)) {
            return refuse(
                format!("`{old}` is a partition column of {table}, which no ALTER can rename"),
                "make a new table",
            );
        }
        if let Some(definition) = catalog.history.definitions(table).iter().find(is_migration) {
            let error = Error::new(format!("{table} is made by a migration, which may have been run already"));
            return Err(error.help("add a migration that renames the column").at(definition.source.place()));
        }
        if graph.tables.writers(table).is_empty() && !catalog.is_view(table) {
            return refuse(
                format!("no task writes {table}, so its writer would go on using `{old}`"),
                "rename it there first",
            );
        }
        if !catalog.schema(table).is_some_and(|schema| schema.has(old)) {
            return refuse(format!("no DDL and no writer gives {table} a column `{old}`"), "add the table's DDL first");
        }
        Ok(())
    }

    /// Refuses unless each task that touches the table does so in SQL that has been read.
    fn require_all_users_known(&self, Analysis { scripts, graph, .. }: &Analysis) -> Result<()> {
        let table = self.table;
        for script in scripts.all.iter().filter(|script| script.role != Role::Unscheduled) {
            let files = || script.side_effects.files.iter().map(|file| &**file).chain([script.raw_file()]);
            let names_it = || files().any(|file| !word_spans(&file.text, table.bare()).is_empty());
            if let Some(doubt) = script.doubt().filter(|_| names_it()) {
                return Err(Error::new(format!(
                    "{} names {table}, and cannot be read in full: {}",
                    script.path(),
                    doubt.detail
                )));
            }
        }
        for task in graph.tasks.iter().filter(|task| !task.is_table_check()) {
            let reads =
                task.access.reads.iter().filter(|read| read.table == table && read.via.is_none()).map(|it| it.span);
            let writes = task.access.writes.iter().filter(|write| write.table == table).map(|write| write.span);
            if reads.chain(writes).any(|span| span.is_none()) {
                let error = Error::new(format!("{} uses {table} in a way that only its settings tell of", task.id));
                return Err(error.at(task.place(None)));
            }
        }
        Ok(())
    }

    fn edits_of_settings(&self, project: &Project) -> Result<Vec<(Place, String)>> {
        let mut edits = Vec::new();
        for entry in project.checked_tables.matching(&self.table) {
            let (key, entry) = &project.settings.tables.0[entry];
            for column in entry.columns().filter(|column| is_spelling(column, &self.old)) {
                if Patterns::is_glob(key) {
                    return Err(
                        column.error(format!("`{key}` names `{}` for other tables too", self.old), "list each table")
                    );
                }
                let start = column.place.span.start as usize;
                for word in word_spans(column.place.text(), &self.old) {
                    let span = Span::new(start + word.start as usize, start + word.end as usize);
                    edits.push((Place::new(&column.place.file, span), self.new.trim_matches('`').to_owned()));
                }
            }
        }
        Ok(edits)
    }

    fn edits_of(&self, names: &Names<'_>) -> Result<Vec<(Place, String)>> {
        let Self { table, old, .. } = *self;
        let script = names.script;
        let references = &names.references;
        let place = |span: Span| Place::new(&script.unit.file, span);
        let is_target = |store: &&crate::bind::Store| (store.table, store.column) == (table, old);

        // A writer's alias of the column is renamed with it, and so is each use of that alias.
        let mut renamed = vec![Symbol::Column(table, old)];
        for store in references.stores.iter().filter(is_target) {
            let item =
                references.items.iter().find(|item| item.span == store.item && item.name == old && item.has_alias);
            renamed.extend(item.map(|item| Symbol::Local(item.span.end)));
        }
        let is_item = |span: Span| references.items.iter().any(|item| item.span.end == span.end);
        let mut edits = Vec::new();
        for occurrence in names.occurrences.iter().filter(|it| renamed.contains(&it.symbol)) {
            match occurrence.usage {
                Usage::PossibleRead => return Err(in_doubt(&occurrence.place)),
                Usage::Write if is_item(occurrence.span) => continue,
                _ if !is_spelling(occurrence.place.text(), &old) || is_a_variable_s_value(occurrence, script) => {
                    let error = Error::new(format!("`{old}` is used here without being typed out"));
                    return Err(error.at(occurrence.place.clone()));
                }
                _ => edits.push((occurrence.place.clone(), self.spelling_in(&occurrence.place)?)),
            }
            let is_read = |it: &&Occurrence| it.usage == Usage::Read && it.value.is_some();
            let mut beside =
                names.occurrences.iter().filter(is_read).filter(|it| it.place.span == occurrence.place.span);
            if beside.any(|it| it.place.path() == occurrence.place.path() && !renamed.contains(&it.symbol)) {
                let error =
                    Error::new(format!("this `{old}` stands for a column of another table too, as in USING or a loop"));
                return Err(error.help("name each table's column by itself first").at(occurrence.place.clone()));
            }
        }

        for store in &references.stores {
            let item = references.items.iter().find(|item| item.span == store.item);
            let namer = item
                .filter(|item| item.name == old)
                .map(|item| item.namer)
                .or(store.namer.filter(|_| store.column == old));
            let Some(namer) = namer else { continue };
            let is_renamed = renamed.contains(&symbol_of(namer, old, &names.bound));
            let alias = match (is_target(&store), is_renamed) {
                (true, false) => self.spelling_in(&place(store.item))?,
                (false, true) if store.namer.is_some() => name_in_sql(&old),
                _ => continue,
            };
            if item.is_none() {
                let item = place(store.item);
                let error =
                    Error::new(format!("this `{}` gives {} a column that is called `{old}`", item.text(), store.table));
                return Err(error.help("list its columns in an outer SELECT first").at(item));
            }
            let last = place(Span { start: store.item.end - 1, end: store.item.end });
            edits.push((
                Place::new(&last.file, Span { start: last.span.end, end: last.span.end }),
                format!(" AS {alias}"),
            ));
        }
        self.require_no_implicit_use(names)?;
        Ok(edits)
    }

    /// Returns the new name as it must be written there. In a shell script, backticks would run a command.
    fn spelling_in(&self, place: &Place) -> Result<String> {
        if self.new.starts_with('`') && Form::of(place.path()) == Some(Form::Shell) {
            let error = Error::new(format!("{} needs backticks, which a shell would run", self.new));
            return Err(error.help("choose a plain name that is no keyword").at(place.clone()));
        }
        Ok(self.new.clone())
    }

    fn verify(&self, edits: &[(Place, String)], before: &Analysis, cache: &Cache) -> Result<()> {
        let after = analysed_with(edits, before, cache)?;
        let mut known_errors: HashMap<_, usize> = HashMap::default();
        for finding in Checked::of(before, cache)?.findings {
            *known_errors.entry((finding.rule, finding.task)).or_default() += 1;
        }
        for finding in Checked::of(&after, cache)?.findings.iter().filter(|finding| finding.severity == Severity::Error)
        {
            match known_errors.get_mut(&(finding.rule, finding.task)) {
                Some(left @ 1..) => *left -= 1,
                _ => {
                    return Err(
                        Error::new(format!("it would give an error: {}", finding.message)).at(finding.place.clone())
                    );
                }
            }
        }
        let edited: BTreeSet<&str> = edits.iter().map(|(place, _)| place.path()).collect();
        for (old, new) in before.scripts.all.iter().zip(&after.scripts.all) {
            let is_touched = old.outline.tables.contains(&self.table) || edited.iter().any(|path| old.is_made_of(path));
            if is_touched && old.part.is_none() && values_named(old, before) != values_named(new, &after) {
                return Err(Error::new(format!("a name in {} would come to stand for another value", old.path())));
            }
        }
        for (table, schema) in before.scripts.catalog.schemas().filter(|(table, _)| *table != self.table) {
            if after.scripts.catalog.schema(table).is_none_or(|new| new.columns != schema.columns) {
                return Err(Error::new(format!("the columns of {table} would change too")));
            }
        }
        if after.scripts.catalog.schema(self.table).is_some_and(|schema| schema.has(self.old)) {
            return Err(Error::new(format!(
                "{} would keep its column `{}`, which it gets elsewhere",
                self.table, self.old
            )));
        }
        Ok(())
    }
}

/// Returns whether a program has the name as a text by itself, as in `column=price`. The program may use that text elsewhere.
fn is_a_variable_s_value(occurrence: &Occurrence, script: &Script) -> bool {
    let Span { start, end } = occurrence.span;
    let raw_at = |offset: u32| Place::new(&script.unit.file, Span { start: offset, end: offset + 1 }).span;
    let follows_its_neighbour = start > 0 && raw_at(start - 1).end == occurrence.place.span.start;
    let precedes_its_neighbour = raw_at(end).start == occurrence.place.span.end;
    !follows_its_neighbour && !precedes_its_neighbour
}

/// Returns the value that each name in the script stands for. The binder numbers values in the order in which it meets
/// them, so a rename leaves the numbers alone.
fn values_named(script: &Script, analysis: &Analysis) -> Vec<usize> {
    Names::of(script, analysis).references.columns.iter().map(|used| used.column.index()).collect()
}

fn analysed_with(edits: &[(Place, String)], before: &Analysis, cache: &Cache) -> Result<Analysis> {
    let mut texts: BTreeMap<&str, String> = BTreeMap::new();
    for (place, new) in edits.iter().rev() {
        let SourceFile { path, text, .. } = &*place.file;
        texts.entry(path).or_insert_with(|| text.clone()).replace_range(place.span.range(), new);
    }
    let mut snapshot = before.project.snapshot.clone();
    for (path, text) in &texts {
        snapshot = snapshot.with_file(path, encoded_as(text, before.project.encoding_of(path)));
    }
    let changed: HashSet<&str> = texts.keys().copied().collect();
    let unchanged = if changed.contains(SETTINGS_FILE) {
        Unchanged::default()
    } else {
        Unchanged::among(&before.scripts, &changed, true)
    };
    Analysis::with(Project::open(snapshot)?, &unchanged, cache)
}

/// Where a word in lower case stands by itself, in any case.
fn word_spans(text: &str, word: &str) -> Vec<Span> {
    let start = |part: &str| part.as_ptr() as usize - text.as_ptr() as usize;
    let words = text.split(|character| !is_word_part(character)).filter(|part| part.len() == word.len());
    words
        .filter(|part| part.to_lowercase() == word)
        .map(|part| Span::new(start(part), start(part) + part.len()))
        .collect()
}
