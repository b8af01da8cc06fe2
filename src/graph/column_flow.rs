//! Follows a change of some columns or tables downstream, through the column lineage of each script.

use std::collections::VecDeque;
use std::sync::OnceLock;

use super::{Graph, Impact, Node};
use crate::compile::Scripts;
use crate::lineage::columns::{Columns, Origin, Output, Source, Use, is_anonymous};
use crate::model::{HashMap, HashSet, Name, TableName};
use crate::settings::Role;

/// The tasks, and the files of DDL with their views.
pub(super) struct Index {
    users: Vec<User>,
    /// For each table's stem, the scripts that use a table with that stem.
    by_stem: HashMap<&'static str, Vec<usize>>,
}

struct User {
    task: Option<Node>,
    script: usize,
    /// This is made only once a change reaches the script, since it unpacks the cached lineage.
    uses: OnceLock<Uses>,
}

/// A script's lineage, turned around.
type Flows = Vec<(Origin, Sink)>;

#[derive(Default)]
struct Uses {
    /// The flows by a table's stem and one of its columns. With no column, they are those of the table as a whole.
    of_tables: HashMap<&'static str, HashMap<Option<Name>, Flows>>,
    of_shared: HashMap<u32, Vec<Sink>>,
    mentions: HashSet<Origin>,
}

/// Where a source goes. The numbers are those of an output and of its column.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Sink {
    Column(usize, usize),
    Unnamed(usize),
    Rows(usize),
    Shared(u32),
}

struct Flow<'a> {
    graph: &'a Graph,
    scripts: &'a Scripts,
    impact: Impact,
    /// Each change with the task that made it. `Origin::Rows` stands for the whole table here.
    queue: VecDeque<(Origin, Option<Node>)>,
    seen: HashSet<(Origin, Option<Node>)>,
    reached: HashSet<(usize, Sink)>,
    changed_tables: HashSet<TableName>,
}

impl Index {
    fn of(graph: &Graph, scripts: &Scripts) -> Self {
        let tasks =
            graph.tasks.iter().enumerate().filter_map(|(node, task)| Some((Some(node), task.script.as_ref()?.0)));
        let schemas = (0..scripts.all.len())
            .filter(|script| scripts.all[*script].role == Role::Schema)
            .map(|script| (None, script));
        let users: Vec<User> =
            tasks.chain(schemas).map(|(task, script)| User { task, script, uses: OnceLock::new() }).collect();
        let mut by_stem: HashMap<&str, Vec<usize>> = HashMap::default();
        for (index, user) in users.iter().enumerate() {
            for table in &scripts.all[user.script].compiled.source_tables {
                by_stem.entry(table.stem()).or_default().push(index);
            }
        }
        Self { users, by_stem }
    }
}

impl Uses {
    fn of(columns: &Columns) -> Self {
        let mut uses =
            Self { mentions: columns.mentions.iter().map(|source| source.origin).collect(), ..Self::default() };
        for (index, output) in columns.outputs.iter().enumerate() {
            for (position, column) in output.columns.iter().enumerate() {
                uses.add(&column.sources, Sink::Column(index, position));
            }
            uses.add(&output.unnamed, Sink::Unnamed(index));
            uses.add(&output.rows, Sink::Rows(index));
        }
        for (sources, set) in columns.shared.iter().zip(0..) {
            uses.add(sources, Sink::Shared(set));
        }
        uses
    }

    fn add(&mut self, sources: &[Source], sink: Sink) {
        for source in sources.iter().filter(|source| source.usage != Use::Repeats) {
            let (table, column) = match source.origin {
                Origin::Shared(set) => {
                    self.of_shared.entry(set).or_default().push(sink);
                    continue;
                }
                Origin::Column(table, column) => (table, Some(column)),
                Origin::Namesake(table) | Origin::AnyColumn(table) | Origin::Rows(table) => (table, None),
            };
            self.of_tables.entry(table.stem()).or_default().entry(column).or_default().push((source.origin, sink));
        }
    }

    /// The places where a change enters the script, each with the source that takes it in.
    fn entered_by(&self, changed: Origin, table: TableName, scripts: &Scripts) -> Vec<(Origin, Sink)> {
        let Some(by_column) = self.of_tables.get(table.stem()) else { return Vec::new() };
        let is_unlisted =
            |name: Name| scripts.catalog.schema(table).is_none_or(|schema| !schema.certain && !schema.has(name));
        let lists: Vec<&Vec<_>> = match changed {
            // The table may call a select item with no name anything that its writer does not name.
            Origin::Column(_, name) if is_anonymous(name) => by_column
                .iter()
                .filter(|(used, _)| used.is_none_or(|used| used == name || is_unlisted(used)))
                .map(|(_, list)| list)
                .collect(),
            Origin::Column(_, name) => [Some(name), None].iter().filter_map(|column| by_column.get(column)).collect(),
            _ => by_column.values().collect(),
        };
        lists
            .into_iter()
            .flatten()
            .copied()
            .filter(|(source, _)| !matches!((changed, source), (Origin::Column(..), Origin::Rows(_))))
            .collect()
    }
}

impl Graph {
    pub(super) fn spread(&self, starts: Vec<Origin>, scripts: &Scripts) -> Impact {
        let index = self.users.get_or_init(|| Index::of(self, scripts));
        let queue = starts.into_iter().map(|origin| (origin, None)).collect();
        let mut flow = Flow {
            graph: self,
            scripts,
            impact: Impact::default(),
            queue,
            seen: HashSet::default(),
            reached: HashSet::default(),
            changed_tables: HashSet::default(),
        };
        while let Some((changed, cause)) = flow.queue.pop_front() {
            flow.follow(index, changed, cause);
        }
        flow.impact
    }
}

impl Flow<'_> {
    fn follow(&mut self, index: &Index, changed: Origin, cause: Option<Node>) {
        let Some(table) = changed.table() else { return };
        let is_scratch = cause.is_some_and(|task| self.graph.tasks[task].access.is_scratch(table));
        if !self.seen.insert((changed, cause.filter(|_| is_scratch))) {
            return;
        }
        for &number in index
            .by_stem
            .get(table.stem())
            .into_iter()
            .flatten()
            .filter(|user| !is_scratch || index.users[**user].task == cause)
        {
            let user = &index.users[number];
            let columns = self.scripts.all[index.users[number].script].columns();
            let uses = user.uses.get_or_init(|| Uses::of(columns));
            if let Some(task) =
                user.task.filter(|task| !is_scratch && Some(*task) != cause && uses.mentions.contains(&changed))
            {
                self.impact.tasks.entry(task).or_insert(cause);
            }
            let mut open = uses.entered_by(changed, table, self.scripts);
            while let Some((source, sink)) = open.pop() {
                // A `*` passes a column on under its name.
                let passed_on = match (sink, source, changed) {
                    (Sink::Unnamed(_), Origin::Namesake(_), Origin::Column(_, name)) => Some(name),
                    _ => None,
                };
                match sink {
                    _ if passed_on.is_none() && !self.reached.insert((number, sink)) => {}
                    Sink::Shared(set) => open.extend(
                        uses.of_shared.get(&set).into_iter().flatten().map(|sink| (Origin::Shared(set), *sink)),
                    ),
                    Sink::Column(output, _) | Sink::Unnamed(output) | Sink::Rows(output) => {
                        self.reach(user.task, &columns.outputs[output], sink, passed_on, cause);
                    }
                }
            }
        }
        if self.changed_tables.insert(table) {
            self.follow_declared_reads(table, cause);
        }
    }

    fn reach(&mut self, task: Option<Node>, output: &Output, sink: Sink, passed_on: Option<Name>, cause: Option<Node>) {
        if let Some(task) = &task {
            _ = self.impact.tasks.entry(*task).or_insert(cause.filter(|cause| cause != task));
        }
        let Some(target) = output.table else { return };
        let names: Vec<Name> = match sink {
            Sink::Column(_, position) => vec![output.columns[position].name],
            Sink::Rows(_) => output.columns.iter().map(|column| column.name).collect(),
            _ => passed_on.into_iter().collect(),
        };
        let writes = task.map_or(&[][..], |task| &self.graph.tasks[task].access.writes);
        if task.is_none() || writes.iter().any(|write| write.table == target) {
            self.impact.columns.extend(names.iter().map(|name| (target, *name)));
        }
        let whole = (passed_on.is_none() && !matches!(sink, Sink::Column(..))).then_some(target);
        // What `writes` declares may hold anything that its task uses.
        let declared = writes.iter().filter(|write| write.span.is_none()).map(|write| write.table);
        let parts = names
            .into_iter()
            .map(|name| Origin::Column(target, name))
            .chain(whole.into_iter().chain(declared).map(Origin::Rows));
        self.queue.extend(parts.map(|part| (part, task.or(cause))));
    }

    /// A command may use any column of a table that it declares.
    fn follow_declared_reads(&mut self, table: TableName, cause: Option<Node>) {
        let graph = self.graph;
        let writers = graph.tables.writers(table).iter().map(|(writer, _)| *writer).chain(graph.source_node(table));
        let edges = writers.flat_map(|writer| graph.edges_from(writer));
        for edge in edges.filter(|edge| edge.links.iter().any(|link| link.table == Some(table) && link.span.is_none()))
        {
            self.impact.tasks.entry(edge.to).or_insert(cause);
            self.queue.extend(
                graph.tasks[edge.to]
                    .access
                    .written_tables()
                    .into_iter()
                    .map(|table| (Origin::Rows(table), Some(edge.to))),
            );
        }
    }
}
