//! One version of the warehouse within the sandbox, such as the base's or the branch's.
//!
//! A world holds only what its tasks have written. All else comes from what lies below it, which is production or, on a
//! local Spark, the fixtures. Say a task has overwritten `dt = '2026-03-01'` of `d.t`. A reader of `d.t` then gets a view:
//!
//! ```sql
//! SELECT id, dt FROM own_copy UNION ALL SELECT id, dt FROM d.t WHERE NOT (dt = '2026-03-01')
//! ```
//!
//! So tonight comes from the sandbox, earlier days come from production, and no file of production's is ever borrowed.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use jiff::civil::DateTime;

use super::Stop;
use super::chance::Dependents;
use super::rewrite::rewritten;
use super::script::unit_on;
use super::session::{Made, Sandbox, Site};
use super::shape::{Column, Shape};
use crate::compile::Concrete;
use crate::graph::Analysis;
use crate::model::{HashMap, HashSet, Name, Period, Span, TableName, join};
use crate::sql::plan::{Action, Create, CreateKind, Statement};
use crate::sql::{name_in_sql, table_in_sql};

/// Views that build on each other go no deeper, unless they form a circle.
const MAX_VIEW_DEPTH: usize = 100;

pub struct World<'a> {
    pub analysis: &'a Analysis,
    pub(super) tables: BTreeMap<TableName, Own>,
    pub(super) by_chance: Dependents,
    pub(super) by_clock: Dependents,
    /// What the running task gets when it asks for the time.
    pub(super) clock: DateTime,
    /// The tables whose DDL differs between the two sides, and so may differ from what is below.
    pub(super) reshaped: HashSet<TableName>,
    /// The views of production's that were read, and whose definitions the project lacks.
    pub(super) foreign_views: BTreeSet<TableName>,
    /// The tables that the running task will write. A temporary view over one has to see that happen.
    pub(super) about_to_change: BTreeSet<TableName>,
    label: String,
    period: Period,
    below: Option<&'a World<'a>>,
    /// The views by name, with `None` for one that a task has dropped.
    views: HashMap<TableName, Option<View>>,
    /// The query of each view that stands in the sandbox now.
    readers: BTreeMap<TableName, String>,
}

/// A table of the sandbox.
#[derive(Clone)]
pub(super) struct Own {
    pub name: TableName,
    /// The table has no shape once a task has dropped it.
    pub shape: Option<Shape>,
    pub hides: Hidden,
    pub is_written: bool,
}

/// The rows from below that no longer count.
#[derive(Clone, PartialEq)]
pub(super) enum Hidden {
    Everything,
    /// The rows that meet any of these conditions.
    Rows(BTreeSet<String>),
}

/// The statement that defines a view.
#[derive(Clone)]
pub(super) struct View {
    pub script: Rc<Concrete>,
    pub statement: usize,
}

impl View {
    fn parts(&self) -> Option<(&Statement, &Create)> {
        let statement = &self.script.plan.statements[self.statement];
        match statement.actions.first()? {
            Action::Create(create) if create.kind != CreateKind::Table => Some((statement, create)),
            _ => None,
        }
    }
}

impl<'a> World<'a> {
    /// Makes an empty world. On a local Spark, `below` is the world that holds the inputs.
    pub fn new(analysis: &'a Analysis, label: &str, period: Period, below: Option<&'a World<'a>>) -> Self {
        Self {
            analysis,
            tables: BTreeMap::new(),
            by_chance: Dependents::of_chance(),
            by_clock: Dependents::of_the_clock(),
            clock: analysis.project.calendar.wall_clock_of_run(period),
            reshaped: HashSet::default(),
            foreign_views: BTreeSet::new(),
            about_to_change: BTreeSet::new(),
            label: label.to_owned(),
            period,
            below,
            views: HashMap::default(),
            readers: BTreeMap::new(),
        }
    }

    /// The name and the shape of a table below this world.
    fn underneath(&mut self, table: TableName, sandbox: &mut Sandbox<'_>) -> Result<Option<(TableName, Shape)>, Stop> {
        if sandbox.site == Site::Local {
            let own = self.below.and_then(|below| below.tables.get(&table));
            return Ok(own.and_then(|own| Some((own.name, own.shape.clone()?))));
        }
        let described = sandbox.in_production(table)?;
        if described.as_ref().is_some_and(|described| described.is_view) {
            self.foreign_views.insert(table);
        }
        Ok(described.map(|described| (table, described.shape)))
    }

    pub(super) fn has(&mut self, table: TableName, sandbox: &mut Sandbox<'_>) -> Result<bool, Stop> {
        match self.tables.get(&table) {
            Some(own) => Ok(own.shape.is_some()),
            None => Ok(self.underneath(table, sandbox)?.is_some()),
        }
    }

    pub(super) fn shape_of(&mut self, table: TableName, sandbox: &mut Sandbox<'_>) -> Result<Shape, Stop> {
        if let Some(own) = self.tables.get(&table) {
            return own.shape.clone().ok_or_else(|| Stop::failed(format!("{table} has been dropped")));
        }
        let Analysis { scripts, graph, .. } = self.analysis;
        let below = self.underneath(table, sandbox)?.map(|(_, shape)| shape);
        if let Some(mut declared) = Shape::declared(table, &scripts.catalog) {
            // An export of the metastore does not say how a table is stored.
            if let Some(below) = below.filter(|_| declared.storage == Default::default()) {
                declared.storage = below.storage;
            }
            return Ok(declared);
        }
        let write = graph.tables.writers(table).first().map(|(task, write)| &graph.tasks[*task].access.writes[*write]);
        let partitions = write.map_or(&[][..], |write| &write.partitioned_by);
        let shape = below.or_else(|| Shape::selected(table, &scripts.catalog, partitions));
        shape.ok_or_else(|| Stop::skipped(format!("no DDL or export says which columns {table} has")))
    }

    /// The sandbox's table that takes the writes to a table. It is made when it is first asked for.
    pub(super) fn writable(&mut self, table: TableName, sandbox: &mut Sandbox<'_>) -> Result<&mut Own, Stop> {
        let shape = self.shape_of(table, sandbox)?;
        if !self.tables.contains_key(&table) {
            let has_rows_below = self.underneath(table, sandbox)?.is_some();
            let name = self.reserve(table, sandbox)?;
            sandbox.run(&format!(
                "CREATE TABLE {} {}",
                table_in_sql(name),
                shape.clauses(self.analysis.project.settings.dialect, sandbox.site)?
            ))?;
            let hides = if has_rows_below { Hidden::Rows(BTreeSet::new()) } else { Hidden::Everything };
            self.tables.insert(table, Own { name, shape: Some(shape), hides, is_written: false });
        }
        Ok(self.tables.get_mut(&table).expect("it has just been made"))
    }

    /// Returns the name for a table's copy, and makes sure that nothing has it.
    pub(super) fn reserve(&mut self, table: TableName, sandbox: &mut Sandbox<'_>) -> Result<TableName, Stop> {
        let name = sandbox.name_for(&self.label, table);
        sandbox.note(Made::Table(name))?;
        if self.tables.remove(&table).is_some_and(|own| own.shape.is_some()) {
            sandbox.run(&format!("DROP TABLE {}", table_in_sql(name)))?;
        }
        Ok(name)
    }

    pub(super) fn drop(&mut self, table: TableName, sandbox: &mut Sandbox<'_>) -> Result<(), Stop> {
        let name = self.reserve(table, sandbox)?;
        if self.view(table).is_some() {
            self.views.insert(table, None);
        }
        self.tables.insert(table, Own { name, shape: None, hides: Hidden::Everything, is_written: false });
        Ok(())
    }

    pub(super) fn define_view(&mut self, name: TableName, view: View, sandbox: &mut Sandbox<'_>) -> Result<(), Stop> {
        self.reserve(name, sandbox)?;
        self.views.insert(name, Some(view));
        self.readable(name, sandbox).map(drop)
    }

    /// Copies the rows from below into the world's own table, for a statement that changes rows in place.
    pub(super) fn take_over(&mut self, table: TableName, sandbox: &mut Sandbox<'_>) -> Result<(), Stop> {
        let own = self.writable(table, sandbox)?.clone();
        if let Some(shape) = &own.shape
            && let Hidden::Rows(hidden) = &own.hides
            && let Some(query) = self.rows_from_below(table, shape, hidden, sandbox)?
        {
            fill(own.name, shape, &query, sandbox)?;
        }
        self.writable(table, sandbox)?.hides = Hidden::Everything;
        Ok(())
    }

    /// The name under which a query finds all the rows that a table or a view has now.
    pub(super) fn readable(&mut self, table: TableName, sandbox: &mut Sandbox<'_>) -> Result<TableName, Stop> {
        self.readable_within(table, 0, sandbox)
    }

    fn readable_within(
        &mut self,
        table: TableName,
        depth: usize,
        sandbox: &mut Sandbox<'_>,
    ) -> Result<TableName, Stop> {
        if depth > MAX_VIEW_DEPTH {
            return Err(Stop::failed(format!("the view {table} is made of itself")));
        }
        let is_given = self.tables.contains_key(&table) || self.below.is_some_and(|it| it.tables.contains_key(&table));
        if let Some(view) = self.view(table).filter(|_| !is_given) {
            let query = self.query_of(&view, depth, sandbox)?;
            return self.reader(table, query, sandbox);
        }
        if !self.tables.contains_key(&table) && self.underneath(table, sandbox)?.is_none() {
            let is_made_here = !self.analysis.graph.tables.writers(table).is_empty() || self.reshaped.contains(&table);
            if sandbox.site == Site::Scratch && !is_made_here {
                return Err(Stop::failed(format!("production has no table {table}")));
            }
            self.writable(table, sandbox)?;
        }
        let has_reader = self.readers.contains_key(&table);
        let query = match self.tables.get(&table).cloned() {
            Some(Own { name, shape: None, .. }) => return Ok(name),
            Some(Own { name, hides: Hidden::Everything, .. }) if !has_reader => return Ok(name),
            Some(Own { name, shape: Some(shape), hides, is_written }) => {
                let mut parts = Vec::new();
                if is_written || hides == Hidden::Everything {
                    let columns = join(shape.columns.iter().map(|column| name_in_sql(&column.name)), ", ");
                    parts.push(format!("SELECT {columns} FROM {}", table_in_sql(name)));
                }
                if let Hidden::Rows(hidden) = &hides {
                    parts.extend(self.rows_from_below(table, &shape, hidden, sandbox)?);
                }
                parts.join(" UNION ALL ")
            }
            None if has_reader || self.reshaped.contains(&table) || self.about_to_change.contains(&table) => {
                let shape = self.shape_of(table, sandbox)?;
                self.rows_from_below(table, &shape, &BTreeSet::new(), sandbox)?.unwrap_or_default()
            }
            None => return Ok(self.underneath(table, sandbox)?.map_or(table, |(name, _)| name)),
        };
        self.reader(table, format!("AS {query}"), sandbox)
    }

    /// The rows from below that are still there in this world, and that `other` has replaced or removed.
    pub(super) fn spared_rows(
        &mut self,
        table: TableName,
        shape: &Shape,
        other: &Hidden,
        sandbox: &mut Sandbox<'_>,
    ) -> Result<Option<String>, Stop> {
        let own = self.tables.get(&table).map_or(Hidden::Rows(BTreeSet::new()), |own| own.hides.clone());
        let Hidden::Rows(hidden) = own else { return Ok(None) };
        let filter = match other {
            Hidden::Everything => String::new(),
            Hidden::Rows(others) if others.is_subset(&hidden) => return Ok(None),
            Hidden::Rows(others) => format!(" WHERE {}", join(others.iter().map(|it| format!("({it})")), " OR ")),
        };
        let query = self.rows_from_below(table, shape, &hidden, sandbox)?;
        Ok(query.map(|query| format!("SELECT * FROM ({query}) spared{filter}")))
    }

    /// Returns a query for the rows from below that still count. A column that the table below lacks is NULL, as it
    /// would be after an ALTER.
    fn rows_from_below(
        &mut self,
        table: TableName,
        shape: &Shape,
        hidden: &BTreeSet<String>,
        sandbox: &mut Sandbox<'_>,
    ) -> Result<Option<String>, Stop> {
        let Some((name, below)) = self.underneath(table, sandbox)? else { return Ok(None) };
        let value = |column: &Column| {
            let name = name_in_sql(&column.name);
            match below.column(column.name) {
                Some(old) if !old.data_type().differs_from(&column.data_type()) => name,
                Some(_) => format!("CAST({name} AS {}) AS {name}", column.ty),
                None => format!("CAST(NULL AS {}) AS {name}", column.ty),
            }
        };
        let mut query = format!(
            "SELECT * FROM (SELECT {} FROM {}) below",
            join(shape.columns.iter().map(value), ", "),
            table_in_sql(name)
        );
        if !hidden.is_empty() {
            query +=
                &format!(" WHERE NOT coalesce({}, false)", join(hidden.iter().map(|it| format!("({it})")), " OR "));
        }
        Ok(Some(query))
    }

    /// A view of the sandbox's with this definition. It is made again only if that has changed.
    fn reader(&mut self, table: TableName, definition: String, sandbox: &mut Sandbox<'_>) -> Result<TableName, Stop> {
        let name = sandbox.name_for(&format!("{}_view", self.label), table);
        if self.readers.get(&table) != Some(&definition) {
            sandbox.note(Made::View(name))?;
            sandbox.run(&format!("CREATE OR REPLACE VIEW {} {definition}", table_in_sql(name)))?;
            self.readers.insert(table, definition);
        }
        Ok(name)
    }

    pub(super) fn view(&mut self, name: TableName) -> Option<View> {
        let Analysis { project, scripts, .. } = self.analysis;
        if !self.views.contains_key(&name)
            && let Some(query) = scripts.catalog.queries(name).last()
        {
            let definer = &scripts.all[query.script];
            let (unit, _) = unit_on(project, &definer.source, &definer.spec, self.period);
            let script = Rc::new(Concrete::of(&unit.file, &unit.context, &scripts.catalog));
            let mut views =
                (0..script.plan.statements.len()).map(|statement| View { script: Rc::clone(&script), statement });
            let view = views.rfind(|view| view.parts().is_some_and(|(_, create)| create.target.name == name));
            self.views.insert(name, view);
        }
        self.views.get(&name).cloned().flatten()
    }

    /// What follows the view's name, with the sandbox's names in it.
    fn query_of(&mut self, view: &View, depth: usize, sandbox: &mut Sandbox<'_>) -> Result<String, Stop> {
        let (statement, create) = view.parts().expect("only a view's statement is kept");
        let span: Span = create.query_span.unwrap_or_default();
        let mut renamed = Vec::new();
        for table in view.script.references(span) {
            renamed.push((table, self.readable_within(table.name, depth + 1, sandbox)?));
        }
        let names: Vec<Name> = create.columns.iter().map(|column| column.name).collect();
        let columns = if names.is_empty() {
            String::new()
        } else {
            format!("({}) ", join(names.iter().map(|it| name_in_sql(it)), ", "))
        };
        Ok(format!("{columns}AS {}", rewritten(&view.script, span, statement.session.namespace, &renamed, self.clock)?))
    }
}

/// Appends the rows of a query that has all of the table's columns, its partitions too.
pub(super) fn fill(table: TableName, shape: &Shape, query: &str, sandbox: &mut Sandbox<'_>) -> Result<(), Stop> {
    let table = table_in_sql(table);
    if shape.partitions.is_empty() {
        return sandbox.run(&format!("INSERT INTO TABLE {table} {query}")).map(drop);
    }
    let partitions = join(shape.partitions.iter().map(|name| name_in_sql(name)), ", ");
    sandbox.run("SET hive.exec.dynamic.partition.mode=nonstrict")?;
    let filled = sandbox.run(&format!("INSERT INTO TABLE {table} PARTITION ({partitions}) {query}"));
    sandbox.run("RESET hive.exec.dynamic.partition.mode")?;
    filled.map(drop)
}
