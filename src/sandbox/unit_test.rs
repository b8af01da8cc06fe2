//! A unit test: one task, the rows that it is given, and the rows that it must write.

use std::collections::BTreeSet;

use jiff::civil::DateTime;
use serde::Deserialize;

use super::compare::{Comparer, Comparison, Side};
use super::findings::written_side;
use super::rows::{RawRows, Row};
use super::runner::TaskResult;
use super::session::Sandbox;
use super::shape::Shape;
use super::world::World;
use crate::graph::{Analysis, Node};
use crate::model::{Error, Period, Place, Result, TableName, TaskId, Variables, join, nearest};
use crate::settings::{Entries, Located, yaml};

const SAMPLE_ROWS: usize = 20;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct TestFile {
    task: Option<Located<String>>,
    date: Option<Located<String>>,
    given: Entries<Option<Vec<Row>>>,
    expect: Entries<Option<Vec<Row>>>,
}

pub struct UnitTest<'a> {
    analysis: &'a Analysis,
    path: String,
    task: Node,
    period: Period,
    variables: Variables,
    given: Vec<(TableName, Vec<Row>)>,
    expected: Vec<(TableName, Vec<Row>)>,
}

pub struct TestResult {
    pub path: String,
    pub task: TaskResult,
    /// The tables that differ, from the expected rows to the written ones.
    pub differences: Vec<(TableName, Comparison)>,
}

impl TestResult {
    pub fn has_passed(&self) -> bool {
        self.task.state.has_run() && self.differences.is_empty()
    }
}

impl<'a> UnitTest<'a> {
    /// Reads a test. Whatever the catalog shows to be wrong with it is found here, before an engine has been started.
    pub fn read(path: &str, analysis: &'a Analysis) -> Result<Self> {
        let Analysis { project, graph, scripts } = analysis;
        let file = project.snapshot.text(path, project.settings.encoding.0)?;
        let raw: TestFile = yaml::parse(&file.text, &file, 0).map_err(|error| {
            let help = error.help.as_ref().map(|help| help.replace("docs/settings.md", "docs/trying.md"));
            Error { help, ..error }
        })?;
        let lacks = |key: &str, example: &str| {
            Error::new(format!("this test has no `{key}`"))
                .help(format!("add a line such as `{key}: {example}`"))
                .at(Place::whole(&file))
        };
        let name = raw.task.ok_or_else(|| lacks("task", "daily.dwd.orders"))?;
        let found = graph.find(&name, project).map_err(|error| error.at(name.place.clone()))?;
        let [node] = found.iter().copied().filter(|node| *node < graph.tasks.len()).collect::<Vec<_>>()[..] else {
            let help =
                format!("name one, such as {}", join(found.iter().take(3).map(|node| graph.name(*node)), " or "));
            return Err(name.error(format!("`{name}` does not name just one task"), help));
        };
        let task = &graph.tasks[node];
        let time: DateTime = match &raw.date {
            Some(date) => date.parse().map_err(|_| {
                date.error(
                    format!("`{date}` is no day"),
                    "give the run day as 2026-03-02, or for an hourly task as 2026-03-02T05",
                )
            })?,
            None if task.uses_date => return Err(lacks("date", "2026-03-02")),
            None => DateTime::constant(2000, 1, 1, 0, 0, 0, 0),
        };
        let period = project.calendar.period_on(task.cadence.grain(), time.date(), time.hour());
        if raw.expect.0.is_empty() {
            return Err(lacks("expect", "{dwd.orders: [{id: 1}]}"));
        }
        let mut inputs = task.access.read_tables();
        inputs.extend(task.access.reads.iter().filter_map(|read| read.via).chain(task.access.written_tables()));
        let variables = task.spec.variables.iter().map(|(name, value)| (*name, value.on(period, &project.calendar)));
        let test = Self {
            analysis,
            path: path.to_owned(),
            task: node,
            period,
            variables: variables.collect(),
            given: resolved(raw.given, &inputs, (task.id, "read"), analysis)?,
            expected: resolved(raw.expect, &task.access.written_tables(), (task.id, "write"), analysis)?,
        };
        for (table, rows) in test.given.iter().chain(&test.expected) {
            if let Some(shape) = Shape::declared(*table, &scripts.catalog) {
                test.raw(*table, rows).query(&shape.columns)?;
            }
        }
        Ok(test)
    }

    fn raw<'t>(&'t self, table: TableName, rows: &'t [Row]) -> RawRows<'t> {
        RawRows { table, rows, variables: &self.variables }
    }

    /// Runs the test. `number` keeps its tables apart from those of the other tests.
    pub fn run(&self, number: usize, sandbox: &mut Sandbox<'_>) -> Result<TestResult> {
        sandbox.engine.show_progress(&format!("Testing {}", self.path));
        let mut inputs = World::new(self.analysis, &format!("given{number}"), self.period, None);
        for (table, rows) in &self.given {
            inputs.load(&self.raw(*table, rows), sandbox).map_err(|error| self.located(error))?;
        }
        let mut world = World::new(self.analysis, &format!("test{number}"), self.period, Some(&inputs));
        let task = world.run_task(&self.analysis.graph.tasks[self.task], self.period, sandbox)?;
        let mut differences = Vec::new();
        for (table, rows) in self.expected.iter().filter(|_| task.state.has_run()) {
            let Some(written) = written_side(*table, &world) else {
                let error = Error::new(format!("the task leaves no rows of its own in {table}"));
                return Err(self.located(error.help("expect a table that it fills and keeps")));
            };
            let raw = self.raw(*table, rows);
            let mut columns = raw.named_columns(written.columns)?;
            if rows.is_empty() {
                columns = written.columns.to_vec();
            }
            let expected = Side { from: format!("({})", raw.query(written.columns)?), columns: &columns };
            let found = Comparer::new(sandbox, [expected, written], &[]).compare(&[], SAMPLE_ROWS);
            let found = found.map_err(|stop| self.located(stop.into_error(&format!("compare {table}"))))?;
            if found.differs() {
                differences.push((*table, found));
            }
        }
        Ok(TestResult { path: self.path.clone(), task, differences })
    }

    fn located(&self, error: Error) -> Error {
        if error.place.is_some() {
            error
        } else {
            Error { message: format!("{}: {}", self.path, error.message), ..error }
        }
    }
}

/// Finds the tables that a test names. One that the task does not touch is refused, since with such a typo the test
/// would prove nothing.
fn resolved(
    raw: Entries<Option<Vec<Row>>>,
    known: &BTreeSet<TableName>,
    (task, verb): (TaskId, &str),
    analysis: &Analysis,
) -> Result<Vec<(TableName, Vec<Row>)>> {
    let mut tables = Vec::new();
    for (name, rows) in raw.0 {
        let table = analysis.project.table(&name);
        if !known.iter().any(|other| *other == table || other.contains("${") && table.starts_with(other.stem())) {
            let help = nearest(&table, known.iter().map(|other| other.as_str()))
                .map_or_else(|| format!("name one of {}", join(known, ", ")), |near| format!("did you mean `{near}`?"));
            return Err(name.error(format!("{task} does not {verb} {table}"), help));
        }
        tables.push((table, rows.unwrap_or_default()));
    }
    Ok(tables)
}
