//! The rows that a local Spark starts with: files named `db.table.csv`, and SQL files of INSERTs.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::rows::{RawRows, Row, Value};
use super::script::{self, Call};
use super::session::Sandbox;
use super::shape::Shape;
use super::world::{World, fill};
use crate::graph::Analysis;
use crate::model::{Error, Period, Place, Result, SourceFile, TableName, Variables, nearest};
use crate::repo::table::Table;
use crate::script::ScriptFile;
use crate::settings::{Entries, Located};
use crate::sql::plan::Action;

/// A longer statement takes Spark longer to plan than several short ones.
const ROWS_AT_ONCE: usize = 2000;
/// How exports spell NULL.
const NULLS: [&str; 3] = ["", "\\N", "NULL"];

#[derive(Default)]
pub struct Fixtures {
    /// The tables that get rows.
    pub(super) tables: BTreeSet<TableName>,
    scripts: Vec<Call>,
    files: Vec<(TableName, Vec<Row>)>,
    variables: Variables,
}

impl Fixtures {
    /// Reads the fixtures. Everything that can be wrong with a file is found here, before an engine has been started.
    pub fn read(analysis: &Analysis, period: Period) -> Result<Self> {
        let Analysis { project, scripts, .. } = analysis;
        let variables = project.variables.iter().map(|(name, value)| (*name, value.on(period, &project.calendar)));
        let mut fixtures = Self { variables: variables.collect(), ..Self::default() };
        for path in project.snapshot.paths().filter(|path| project.is_fixture(path)) {
            let name = path.rsplit('/').next().unwrap_or(path).to_lowercase();
            if let Some(table) = name.strip_suffix(".csv") {
                let table = project.table(table);
                let file = project.snapshot.text(path, project.settings.encoding.0)?;
                fixtures.add_csv(table, &file, analysis)?;
            } else if name.ends_with(".sql") || name.ends_with(".hql") {
                let source = ScriptFile::read(project, path)?;
                source.error.clone().map_or(Ok(()), Err)?;
                let (unit, side_effects) = script::unit_on(project, &source, &source.tasks(project, &[])[0], period);
                for mut call in script::calls(&unit, &side_effects, &scripts.catalog)
                    .map_err(|stop| stop.into_error("load a fixture"))?
                {
                    let actions = call.concrete.plan.statements.iter().flat_map(|statement| &statement.actions);
                    fixtures.tables.extend(actions.filter_map(Action::target).map(|table| table.name));
                    call.settings.push(("hive.exec.dynamic.partition.mode".to_owned(), "nonstrict".to_owned()));
                    fixtures.scripts.push(call);
                }
            }
        }
        Ok(fixtures)
    }

    pub fn is_empty(&self) -> bool {
        self.tables.is_empty()
    }

    fn add_csv(&mut self, table: TableName, file: &Arc<SourceFile>, analysis: &Analysis) -> Result<()> {
        let catalog = &analysis.scripts.catalog;
        let Some(shape) = Shape::selected(table, catalog, &[]) else {
            let help = match nearest(&table, catalog.schemas().map(|(known, _)| known.as_str())) {
                Some(near) => format!("did you mean {near}.csv?"),
                None => "name the file as in ods.orders.csv, and add the table's DDL".to_owned(),
            };
            return Err(Error::new(format!("no DDL or export says which columns {table} has"))
                .help(help)
                .at(Place::whole(file)));
        };
        let names: Vec<&str> = shape.columns.iter().map(|column| column.name.as_str()).collect();
        let Some(mut csv) = Table::find(file, &[&names]) else {
            let help = format!("start it with a line such as `{}`", names.join(","));
            return Err(Error::new(format!("this file has no header with columns of {table}"))
                .help(help)
                .at(Place::whole(file)));
        };
        let header = csv.header_place();
        let mut titles = csv.titles();
        for (index, title) in titles.iter().enumerate() {
            if titles[..index].contains(title) {
                return Err(Error::new(format!("the column `{title}` stands twice")).help("remove one").at(header));
            }
            csv.add_column(&[title]);
        }
        // The table's readers ask for one partition, and would silently find no row.
        if let Some(partition) = shape.partitions.iter().find(|partition| !titles.contains(&partition.to_string())) {
            let help = "add it; `${ds}` in a cell stands for the data day";
            return Err(Error::new(format!("the partition column `{partition}` is missing")).help(help).at(header));
        }
        let titles: Vec<Located<String>> =
            titles.drain(..).map(|value| Located { value, place: header.clone() }).collect();
        let mut rows = Vec::new();
        csv.for_each_row(|row| {
            let cell = |(index, title): (usize, &Located<String>)| {
                let text = row.whole_cell(index + 1);
                let value = if NULLS.contains(&text) { Value::Null } else { Value::Text(text.to_owned()) };
                (title.clone(), Located { value, place: row.place() })
            };
            rows.push(Entries(titles.iter().enumerate().map(cell).collect()));
            Ok(())
        })?;
        RawRows { table, rows: &rows, variables: &self.variables }.query(&shape.columns)?;
        self.tables.insert(table);
        self.files.push((table, rows));
        Ok(())
    }

    /// Fills the tables. The CSV files of those that are not `wanted` are left out.
    pub(super) fn load(
        self,
        wanted: &BTreeSet<TableName>,
        world: &mut World<'_>,
        sandbox: &mut Sandbox<'_>,
    ) -> Result<()> {
        sandbox.engine.show_progress("Loading the fixtures");
        for (table, rows) in self.files.iter().filter(|(table, _)| wanted.contains(table) || !self.scripts.is_empty()) {
            world.load(&RawRows { table: *table, rows, variables: &self.variables }, sandbox)?;
        }
        world.run_calls(self.scripts, None, sandbox).map(drop).map_err(|stop| stop.into_error("load a fixture"))
    }
}

impl World<'_> {
    pub(super) fn load(&mut self, raw: &RawRows<'_>, sandbox: &mut Sandbox<'_>) -> Result<()> {
        let action = format!("fill {}", raw.table);
        let own = self.writable(raw.table, sandbox).map_err(|stop| stop.into_error(&action))?;
        own.is_written = true;
        let Some(shape) = &own.shape else { return Ok(()) };
        for rows in raw.rows.chunks(ROWS_AT_ONCE) {
            let query = RawRows { rows, ..*raw }.query(&shape.columns)?;
            fill(own.name, shape, &query, sandbox).map_err(|stop| stop.into_error(&action))?;
        }
        Ok(())
    }
}
