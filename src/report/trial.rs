//! What `try` has found: for a terminal, for a merge request, and as JSON.

use jiff::civil::Date;
use schemars::JsonSchema;
use serde::Serialize;

use super::diff::Quote;
use super::markup;
use super::terminal::Terminal;
use crate::model::{Error, HashMap, Name, count, join};
use crate::sandbox::{Comparison, Matching, Sample, SampleKind, State, TableResult, TaskResult, Trial};

/// A note that is longer goes unread.
const MAX_MARKDOWN_BYTES: usize = 40_000;

/// So many tasks that are skipped for one reason are named, and the others are counted.
const MAX_SKIPPED_ALIKE: usize = 3;

#[derive(Clone, Copy)]
pub struct Summary<'a> {
    pub trial: &'a Trial,
    pub base: Option<&'a str>,
    pub scratch: Option<&'a str>,
    pub has_fixtures: bool,
    pub day: Date,
    pub shows_rows: bool,
}

fn shown(cell: &Option<String>) -> String {
    cell.as_deref().map_or("NULL".to_owned(), |text| text.replace(char::is_control, " "))
}

/// One line for each row, with `-` before one that is gone, `+` before a new one, and `~` before one that has changed.
pub(super) fn sample_rows(samples: &[Sample]) -> String {
    let Some(first) = samples.first() else { return String::new() };
    let mut rows =
        vec![[String::new()].into_iter().chain(first.cells.iter().map(|cell| cell.column.to_string())).collect()];
    for sample in samples {
        let mark = |sign: &str, times: u64| if times == 1 { sign.to_owned() } else { format!("{sign}{times}×") };
        let mut row = vec![match sample.kind {
            SampleKind::Changed => "~".to_owned(),
            SampleKind::Removed(times) => mark("-", times),
            SampleKind::Added(times) => mark("+", times),
        }];
        for cell in &sample.cells {
            row.push(match sample.kind {
                SampleKind::Changed if cell.before != cell.after => {
                    format!("{} → {}", shown(&cell.before), shown(&cell.after))
                }
                SampleKind::Removed(_) => shown(&cell.before),
                _ => shown(&cell.after),
            });
        }
        rows.push(row);
    }
    super::table(&rows)
}

/// Shows a failure as a finding is shown, with its line of the script.
pub(super) fn failure(task: &TaskResult, terminal: Terminal) -> String {
    let Some(cause) = &task.cause else { return String::new() };
    let verb = if task.state == State::Skipped { "cannot be run" } else { "failed" };
    terminal
        .error(&Error { place: cause.place.clone(), ..Error::new(format!("{} {verb}: {}", task.id, cause.message)) })
}

fn state_line(task: &TaskResult, quote: Quote) -> Option<String> {
    let state = match task.state {
        State::Ok => return None,
        State::Warned => "warns",
        State::Failed => "failed",
        State::Skipped => "was skipped",
        State::Blocked => "did not run",
    };
    Some(format!("{} {state}: {}", quote(&task.id), quote(&task.cause.as_ref()?.to_string())))
}

fn has_news(table: &TableResult) -> bool {
    table.comparison.as_ref().is_some_and(Comparison::differs) || !table.schema_changes.is_empty()
}

fn headline(table: &TableResult, quote: Quote) -> String {
    let name = quote(&table.name);
    let Some(found) = table.comparison.as_ref().filter(|found| found.differs()) else {
        let same = match table.comparison {
            Some(_) if table.rows > 0 && table.by_chance.is_empty() => ", the same",
            Some(_) if table.rows > 0 => ", the same as far as compared",
            _ => "",
        };
        return format!("{name}: {}{same}", count(table.rows as usize, "row"));
    };
    let counts = [(found.added, "added"), (found.removed, "removed"), (found.changed, "changed")];
    let counts = join(counts.iter().filter(|(rows, _)| *rows > 0).map(|(rows, what)| format!("{rows} {what}")), ", ");
    let rows = count(found.rows_after as usize, "row");
    if found.rows_before == found.rows_after {
        format!("{name}: {rows}, {counts}")
    } else {
        format!("{name}: {} → {rows}, {counts}", found.rows_before)
    }
}

fn details(table: &TableResult, quote: Quote) -> Vec<String> {
    let names = |names: &[Name]| join(names.iter().map(|name| quote(name)), ", ");
    let mut lines: Vec<String> =
        table.schema_changes.iter().map(|change| format!("schema: {}", quote(change))).collect();
    if let Some(found) = table.comparison.as_ref().filter(|found| found.differs()) {
        for column in &found.columns {
            let rows =
                column.changed.filter(|rows| *rows > 0).map(|rows| format!(" in {}", count(rows as usize, "row")));
            let sums =
                column.sums.as_ref().map(|[before, after]| format!(", sum {} → {}", shown(before), shown(after)));
            lines.push(format!(
                "{} differs{}{}",
                quote(&column.name),
                rows.unwrap_or_default(),
                sums.unwrap_or_default()
            ));
        }
        lines.push(match &found.matching {
            Matching::ByKey(key) if key.is_empty() => "it has one row on each side".to_owned(),
            Matching::ByKey(key) => format!("rows were matched on {}", names(key)),
            Matching::AsBags => "it has no key, so its rows were compared as bags".to_owned(),
            Matching::AsBagsDespiteKey(key) => {
                format!("some rows share the key {}, so they were compared as bags", names(key))
            }
        });
    }
    if !table.by_chance.is_empty() {
        lines.push(format!("not compared, as chance decides: {}", names(&table.by_chance)));
    }
    if !table.by_clock.is_empty() {
        lines.push(format!("from the clock, which stood still for both sides: {}", names(&table.by_clock)));
    }
    lines.extend(table.notes.iter().map(|note| quote(note)));
    lines
}

impl Summary<'_> {
    fn samples(&self, table: &TableResult) -> String {
        table.comparison.as_ref().filter(|_| self.shows_rows).map_or(String::new(), |found| sample_rows(&found.samples))
    }

    fn task_lines(&self, is_wanted: impl Fn(State) -> bool, quote: Quote) -> Vec<String> {
        let mut lines = Vec::new();
        let mut skipped: HashMap<&str, usize> = HashMap::default();
        for task in &self.trial.tasks {
            let reason = task.cause.as_ref().filter(|_| task.state == State::Skipped).map(|it| it.message.as_str());
            let seen = reason.map_or(0, |reason| *skipped.entry(reason).and_modify(|seen| *seen += 1).or_insert(0));
            match reason.filter(|_| seen >= MAX_SKIPPED_ALIKE) {
                Some(reason) if seen == MAX_SKIPPED_ALIKE => {
                    let is_alike = |it: &&TaskResult| it.cause.as_ref().is_some_and(|cause| cause.message == reason);
                    let more = self.trial.tasks.iter().filter(is_alike).count() - seen;
                    lines.push(format!("Skipped {} more, as {}", count(more, "task"), quote(reason)));
                }
                Some(_) => {}
                None => lines.extend(state_line(task, quote).filter(|_| is_wanted(task.state))),
            }
            lines.extend(task.notes.iter().map(|note| format!("{}: {}", quote(&task.id), quote(note))));
        }
        lines
    }

    /// Says how much was tried, and on what.
    fn conclusion(&self) -> String {
        let Trial { tasks, tables } = self.trial;
        if tasks.is_empty() && tables.is_empty() {
            return "The change affects no task, so none was run.".to_owned();
        }
        let place = match self.scratch {
            Some(database) => format!("on production's data, in {database}"),
            None if self.has_fixtures => "on the fixtures".to_owned(),
            None => "on empty tables".to_owned(),
        };
        let states = [
            (State::Ok, "ok"),
            (State::Warned, "warned"),
            (State::Failed, "failed"),
            (State::Blocked, "blocked"),
            (State::Skipped, "skipped"),
        ];
        let tally = states.map(|(state, word)| (tasks.iter().filter(|task| task.state == state).count(), word));
        let tally =
            join(tally.iter().filter(|(tasks, _)| *tasks > 0).map(|(tasks, word)| format!(", {tasks} {word}")), "");
        let mut text = format!("Tried {} for the run of {} {place}{tally}.", count(tasks.len(), "task"), self.day);
        let compared: Vec<&Comparison> = tables.iter().filter_map(|table| table.comparison.as_ref()).collect();
        if self.base.is_some() {
            text += &format!(
                " Tables that differ: {} of {} compared.",
                tables.iter().filter(|it| has_news(it)).count(),
                compared.len()
            );
        }
        if self.base.is_some() && tasks.iter().any(|task| task.state == State::Skipped) {
            text += " What the change does in and below a skipped task is not known.";
        }
        if !tables.is_empty() && tables.iter().all(|it| it.rows == 0) && compared.iter().all(|it| it.rows_before == 0) {
            text += " No task wrote a row, so this shows only that the SQL runs.";
        }
        text
    }

    pub fn human(&self, terminal: Terminal) -> String {
        let mut text = String::new();
        for table in &self.trial.tables {
            text += &format!("{}\n", headline(table, str::to_owned));
            let samples = self.samples(table);
            for line in details(table, str::to_owned).iter().map(String::as_str).chain(samples.lines()) {
                text += &format!("  {line}\n");
            }
            if has_news(table) {
                text.push('\n');
            }
        }
        let lines = self.task_lines(|state| state != State::Failed, str::to_owned);
        let failures =
            self.trial.tasks.iter().filter(|task| task.state == State::Failed).map(|task| failure(task, terminal));
        let parts = [text, lines.join("\n")].into_iter().chain(failures).chain([self.conclusion()]);
        join(parts.filter(|part| !part.is_empty()).map(|part| part.trim_end().to_owned()), "\n\n") + "\n"
    }

    pub fn markdown(&self) -> String {
        let quote = markup::markdown_code;
        // An engine's error may quote a value.
        let lines = self.task_lines(
            |_| true,
            if self.shows_rows { quote } else { |text| markup::markdown_code(&without_values(text)) },
        );
        let mut text = format!("**The numbers**\n\n{}\n\n", self.conclusion());
        text.extend(lines.iter().map(|line| format!("- {line}\n")));
        let mut tables: Vec<&TableResult> = self.trial.tables.iter().collect();
        tables.sort_by_key(|table| !has_news(table));
        for (index, table) in tables.iter().enumerate() {
            if text.len() > MAX_MARKDOWN_BYTES {
                return text + &format!("- and {} more\n", tables.len() - index);
            }
            text += &format!("- {}\n", headline(table, quote));
            text.extend(details(table, quote).iter().map(|line| format!("  - {line}\n")));
            let samples = self.samples(table);
            if !samples.is_empty() {
                text += &format!("\n{}\n", markup::markdown_block("text", samples.trim_end()));
            }
        }
        text
    }

    pub fn to_json(self) -> TrialJson {
        let table = |table: &TableResult| TableJson::of(table, self.shows_rows);
        TrialJson {
            tasks: self.trial.tasks.iter().map(TriedTaskJson::of).collect(),
            tables: self.trial.tables.iter().map(table).collect(),
        }
    }
}

/// Takes the values out of an error. Spark puts a value in single quotes, and a name in backticks.
fn without_values(message: &str) -> String {
    let mut parts: Vec<&str> = message.split('\'').collect();
    if message.contains("] ") && !message.contains("PARSE_") {
        for value in parts.iter_mut().skip(1).step_by(2) {
            *value = "…";
        }
    }
    parts.join("'")
}

#[derive(Serialize, JsonSchema)]
pub struct TrialJson {
    /// The tasks of the branch, in the order in which they ran.
    tasks: Vec<TriedTaskJson>,
    tables: Vec<TableJson>,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct TriedTaskJson {
    id: &'static str,
    state: State,
    /// Why the state is not `ok`, with the file and the line if those are known.
    error: Option<String>,
    notes: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "TriedTableJson")]
struct TableJson {
    name: &'static str,
    /// What the rows were matched on. It is null where they were compared as bags, or not at all.
    key: Option<Vec<&'static str>>,
    /// How many each side has written. `base` is null where nothing was compared, and so are the three counts below.
    rows: Sides<Option<u64>>,
    added: Option<u64>,
    removed: Option<u64>,
    changed: Option<u64>,
    /// The columns that differ.
    columns: Vec<ColumnJson>,
    /// The columns that chance decides, which were not compared.
    by_chance: Vec<&'static str>,
    /// The columns that depend on the clock, which stood still for both sides.
    by_clock: Vec<&'static str>,
    schema_changes: Vec<String>,
    notes: Vec<String>,
    /// Some rows that differ, if `--show-rows` is given.
    #[serde(skip_serializing_if = "Option::is_none")]
    samples: Option<Vec<Sides<Option<RowJson>>>>,
}

#[derive(Serialize, JsonSchema)]
#[schemars(inline)]
struct Sides<T> {
    base: T,
    branch: T,
}

pub(super) type RowJson = std::collections::BTreeMap<&'static str, Option<String>>;

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "TriedColumnJson")]
struct ColumnJson {
    name: &'static str,
    /// In how many rows the column differs. That is unknown if the rows were compared as bags.
    changed: Option<u64>,
    /// The sums of a column of numbers. Each is a text, so that no digit is lost.
    sum: Option<Sides<Option<String>>>,
}

impl TriedTaskJson {
    pub(super) fn of(task: &TaskResult) -> Self {
        let error = task.cause.as_ref().map(ToString::to_string);
        Self { id: task.id.as_str(), state: task.state, error, notes: task.notes.clone() }
    }
}

/// A sample's row before and after. A side that lacks it has `None`.
pub(super) fn rows_of(sample: &Sample) -> [Option<RowJson>; 2] {
    let before = sample.cells.iter().map(|cell| (cell.column.as_str(), cell.before.clone())).collect();
    let after = sample.cells.iter().map(|cell| (cell.column.as_str(), cell.after.clone())).collect();
    match sample.kind {
        SampleKind::Changed => [Some(before), Some(after)],
        SampleKind::Removed(_) => [Some(before), None],
        SampleKind::Added(_) => [None, Some(after)],
    }
}

impl TableJson {
    fn of(table: &TableResult, shows_rows: bool) -> Self {
        let found = table.comparison.as_ref();
        let names = |names: &[Name]| names.iter().map(|name| name.as_str()).collect();
        let mut columns = Vec::new();
        for column in found.iter().flat_map(|found| &found.columns) {
            let sum = column.sums.clone().map(|[base, branch]| Sides { base, branch });
            columns.push(ColumnJson { name: column.name.as_str(), changed: column.changed, sum });
        }
        let samples =
            found.iter().flat_map(|found| &found.samples).map(rows_of).map(|[base, branch]| Sides { base, branch });
        Self {
            name: table.name.as_str(),
            key: found
                .and_then(|found| if let Matching::ByKey(key) = &found.matching { Some(names(key)) } else { None }),
            rows: Sides { base: found.map(|found| found.rows_before), branch: Some(table.rows) },
            added: found.map(|found| found.added),
            removed: found.map(|found| found.removed),
            changed: found.map(|found| found.changed),
            columns,
            by_chance: names(&table.by_chance),
            by_clock: names(&table.by_clock),
            schema_changes: table.schema_changes.clone(),
            notes: table.notes.clone(),
            samples: shows_rows.then(|| samples.collect()),
        }
    }
}
