//! Rows of run history, in our own layout or in another scheduler's.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;
use jiff::civil::Date;
use rayon::prelude::*;
use serde_json::{Map, Value};

use super::{DayOrder, Instant, Run, State, time};
use crate::model::{Calendar, Error, Name, Place, Result, SourceFile, Span};
use crate::repo::table::{Row, Table};
use crate::settings::{Import, Project};

const DAY_SECONDS: i64 = 86_400;
/// Beyond these, a time is a typo or a placeholder such as 9999-12-31.
const MAX_DAYS_AHEAD: i64 = 31;
const MAX_RUN_DAYS: i64 = 31;

const TASK: &[&str] = &["task", "task_id"];
const START: &[&str] = &["start", "start_date", "start_time"];
const END: &[&str] = &["end", "end_date", "end_time"];
const STATE: &[&str] = &["state", "status"];
const DATE: &[&str] = &["date", "run_day", "logical_date", "execution_date"];

struct Cells<'a> {
    task: &'a str,
    start: &'a str,
    end: &'a str,
    state: &'a str,
    date: &'a str,
}

/// The run that a row belongs to, and when that day's run began.
#[derive(Clone, Copy)]
struct RunDay {
    day: Date,
    hour: Option<i8>,
    origin: Instant,
}

#[derive(Clone)]
pub struct Reader<'a> {
    file: &'a Arc<SourceFile>,
    import: &'a Import,
    calendar: &'a Calendar,
    has_hours: bool,
    order: Arc<DayOrder<'a>>,
    /// The last date cell with its meaning, since the rows of one day mostly follow each other.
    last_date: Option<(String, RunDay)>,
    /// Runs after this moment are refused. A stored history is read without it, so that it reads the same on any day.
    pub now: Option<Instant>,
    /// How many rows were no attempt, such as skipped tasks, by their state as written.
    pub skipped: BTreeMap<String, usize>,
}

/// For task, start, end, state and date: the name that the settings give, or else the usual ones.
fn column_names(import: &Import) -> [Vec<&str>; 5] {
    let columns = &import.columns;
    [
        (&columns.task, TASK),
        (&columns.start, START),
        (&columns.end, END),
        (&columns.state, STATE),
        (&columns.date, DATE),
    ]
    .map(|(named, usual)| named.as_deref().map_or(usual.to_vec(), |name| vec![name]))
}

fn missing_columns(place: Place, names: &[Vec<&str>; 5]) -> Error {
    Error::new(format!(
        "the columns {}, {}, {} and {} are not all here",
        names[0][0], names[1][0], names[2][0], names[3][0]
    ))
    .help(
        "the header is `task,date,start,end,state`; for another layout, set `import.columns` in sqldag.yml and run \
         `sqldag history import`",
    )
    .at(place)
}

impl<'a> Reader<'a> {
    pub fn new(file: &'a Arc<SourceFile>, import: &'a Import, project: &'a Project) -> Self {
        Self {
            file,
            import,
            calendar: &project.calendar,
            has_hours: project.has_hours(),
            order: Arc::new(DayOrder::of(&file.text)),
            last_date: None,
            now: None,
            skipped: BTreeMap::new(),
        }
    }

    /// Reads an export: JSON objects, one after another or in an array, or else CSV.
    pub fn read_export(&mut self, mut take: impl FnMut(Run)) -> Result<()> {
        let text = self.file.text.trim_start();
        let is_json = text.strip_prefix('[').unwrap_or(text).trim_start().starts_with(['{', ']']);
        if is_json { self.read_json(take) } else { self.read_csv(|run, _| take(run)).map(drop) }
    }

    /// Returns the table, whose cells are task, start, end, state and date; `None` for an empty file.
    pub(super) fn read_csv(&mut self, mut take: impl FnMut(Run, &Row<'_>)) -> Result<Option<Table<'a>>> {
        let Some(table) = self.table()? else { return Ok(None) };
        table.for_each_row(|row| {
            if let Some(run) = self.run_in(&row)? {
                take(run, &row);
            }
            Ok(())
        })?;
        Ok(Some(table))
    }

    /// Reads the parts of a CSV file side by side, and gives the runs of each. Of several errors it gives the first.
    pub(super) fn read_parts(&self) -> Result<Vec<Vec<Run>>> {
        let Some(table) = self.table()? else { return Ok(Vec::new()) };
        let read = |part| {
            let mut reader = self.clone();
            let mut runs = Vec::new();
            table.for_each_row_in(part, |row| reader.run_in(&row).map(|run| runs.extend(run)))?;
            Ok(runs)
        };
        table.parts().into_par_iter().map(read).collect::<Vec<_>>().into_iter().collect()
    }

    fn table(&self) -> Result<Option<Table<'a>>> {
        let file = self.file;
        let names = column_names(self.import);
        if file.text.trim().is_empty() {
            return Ok(None);
        }
        let mut table = Table::find(file, &[&names[0], &names[1], &names[2], &names[3]])
            .ok_or_else(|| missing_columns(Place::whole(file), &names))?;
        if !table.add_column(&names[4]) && self.import.columns.date.is_some() {
            return Err(Error::new(format!("there is no column `{}`", names[4][0]))
                .help("correct `import.columns.date` in sqldag.yml")
                .at(Place::whole(file)));
        }
        Ok(Some(table))
    }

    fn run_in(&mut self, row: &Row<'_>) -> Result<Option<Run>> {
        let cells =
            Cells { task: row.cell(0), start: row.cell(1), end: row.cell(2), state: row.cell(3), date: row.cell(4) };
        self.run(&cells).map_err(|error| error.at(row.place()))
    }

    fn read_json(&mut self, mut take: impl FnMut(Run)) -> Result<()> {
        let file = self.file;
        let names = column_names(self.import);
        let mut rest = file.text.as_str();
        loop {
            rest = rest.trim_start_matches(|c: char| c.is_whitespace() || "[,]".contains(c));
            let start = file.text.len() - rest.len();
            let place = || Place::new(file, Span::new(start, start + rest.find('\n').unwrap_or(rest.len()).min(120)));
            let mut objects = serde_json::Deserializer::from_str(rest).into_iter::<Map<String, Value>>();
            let Some(object) = objects.next() else { return Ok(()) };
            let object = object.map_err(|error| {
                Error::cannot("read this as JSON", error).help("give one object for each run").at(place())
            })?;
            let [task, start, end, state, date] = names.each_ref().map(|names| {
                let value = names
                    .iter()
                    .find_map(|name| object.iter().find(|(key, _)| key.trim().eq_ignore_ascii_case(name)))?
                    .1;
                Some(value.as_str().map_or(value.to_string(), |text| text.trim().to_owned()))
            });
            let (Some(task), Some(state)) = (task, state) else { return Err(missing_columns(place(), &names)) };
            let [start, end, date] = [start, end, date].map(Option::unwrap_or_default);
            let run = self.run(&Cells { task: &task, start: &start, end: &end, state: &state, date: &date });
            if let Some(run) = run.map_err(|error| error.at(place()))? {
                take(run);
            }
            rest = &rest[objects.byte_offset()..];
        }
    }

    fn run(&mut self, cells: &Cells<'_>) -> Result<Option<Run>> {
        let Self { import, calendar, .. } = *self;
        let state = import
            .states
            .0
            .iter()
            .find(|(code, _)| code.eq_ignore_ascii_case(cells.state))
            .map(|(_, state)| *state)
            .or_else(|| State::named(cells.state));
        let state = state
            .or((given(cells.state).is_none() && given(cells.start).is_none()).then_some(State::Skip))
            .ok_or_else(|| {
                Error::new(format!("unknown state `{}`", cells.state)).help(
                    "use success, failed or running; for an export, map its codes under `import.states` in sqldag.yml",
                )
            })?;
        if state == State::Skip {
            *self.skipped.entry(cells.state.to_owned()).or_default() += 1;
            return Ok(None);
        }
        let zone = import.zone().unwrap_or(&calendar.zone);
        let instants =
            |cell| given(cell).map(|text| time::instants(text, zone, &self.order).map_err(misspelt)).transpose();
        // A source's arrival needs no start.
        let end = instants(cells.end)?;
        let lacks = |what: &str| Error::new(format!("this row has no {what}")).help("fill it in, or remove the row");
        let start = instants(cells.start)?.or(end).ok_or_else(|| lacks("start"))?.0;
        let end = match end {
            _ if state == State::Running => None,
            None => return Err(lacks("end, though the run is over")),
            // In a repeated hour, an end that seems to come first is in the second pass.
            Some((first, second)) => Some(if first < start { second } else { first }),
        };
        if end.is_some_and(|end| end < start) {
            return Err(Error::new(format!("the end {} is before the start {}", cells.end, cells.start))
                .help("correct the times, or remove the row"));
        }
        let RunDay { day, hour, origin } = self.run_day(cells.date, start)?;
        let days_ahead = (origin - start) / DAY_SECONDS;
        if days_ahead > MAX_DAYS_AHEAD || end.is_some_and(|end| (end - start) / DAY_SECONDS > MAX_RUN_DAYS) {
            let what = if days_ahead > MAX_DAYS_AHEAD {
                format!("starts {days_ahead} days before its run day, {day}")
            } else {
                format!("takes over {MAX_RUN_DAYS} days")
            };
            return Err(
                Error::new(format!("this run {what}")).help("correct the row; leave a time that is not known empty")
            );
        }
        // One such run would be the newest, from which every look-back counts.
        if self.now.is_some_and(|now| end.unwrap_or(start).max(origin) > now + DAY_SECONDS) {
            return Err(Error::new("this run lies in the future").help("correct its date and times, or remove the row"));
        }
        let task = given(cells.task).ok_or_else(|| lacks("task"))?;
        let renamed =
            import.prefixes.iter().find_map(|(theirs, ours)| Some(format!("{ours}{}", task.strip_prefix(theirs)?)));
        Ok(Some(Run { day, start, task: Name::from(renamed.as_deref().unwrap_or(task)), end, state, hour }))
    }

    /// Returns a row's run day. A row with no date belongs to the run day on which it started.
    fn run_day(&mut self, cell: &str, start: Instant) -> Result<RunDay> {
        if let Some((_, known)) = self.last_date.as_ref().filter(|(text, _)| text == cell) {
            return Ok(*known);
        }
        let calendar = self.calendar;
        let of = |day, hour| RunDay { day, hour, origin: calendar.instant(day, calendar.start).as_second() };
        if given(cell).is_none() {
            let start = Timestamp::from_second(start).map_err(|error| misspelt(error.to_string()))?;
            return Ok(of(calendar.run_day(start), None));
        }
        let (day, time) = time::day(cell, &calendar.zone, &self.order).map_err(misspelt)?;
        let hour = time.filter(|_| self.has_hours).map(|time| time.hour());
        let found = of(crate::model::add_days(day, self.import.add_days.into()), hour);
        self.last_date = Some((cell.to_owned(), found));
        Ok(found)
    }
}

/// Returns `None` for the ways in which exports spell an empty cell.
fn given(cell: &str) -> Option<&str> {
    let empties = ["", "null", "none", "\\n", "n/a", "na", "nan", "nat", "-"];
    Some(cell).filter(|cell| cell.len() > 4 || !empties.iter().any(|empty| cell.eq_ignore_ascii_case(empty)))
}

fn misspelt(message: String) -> Error {
    Error::new(message).help("write it year first, with its offset where the clocks change: 2026-03-02T00:41:07+08:00")
}
