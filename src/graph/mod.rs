//! Builds the graph: the tasks, the sources, the edges between them, and the core set.
//!
//! `tasks` gathers the nodes. `linking` pairs each read with each write of its table, and `decision` says whether that
//! pair is an edge, and of which kind. `settle` weakens the edges that must not make a cycle, and `order` sorts the
//! tasks. The other files answer questions about the finished graph.

mod analysis;
mod checks;
mod column_flow;
mod decision;
mod edge;
mod folders;
mod impact;
mod linking;
mod need;
mod order;
mod partitions;
mod rerun;
mod select;
mod settle;
mod tasks;
mod transfers;

use std::collections::VecDeque;
use std::sync::{Arc, OnceLock};

use crate::compile::{Check, Script, Scripts};
use crate::lineage::{Access, Proofs};
use crate::model::{Cadence, Due, HashMap, Place, Result, SourceFile, Span, TableName, TaskId};
use crate::script::ScriptFile;
use crate::settings::{Located, Project, SETTINGS_FILE, SourceSettings, TaskSettings, TaskSpec};

pub use analysis::Analysis;
pub use edge::{Dropped, Edge, EdgeKind, Link, Reason};
pub use folders::FolderIndex;
pub use impact::Impact;
pub use linking::{Miss, MissedRead};
pub use need::{Need, Split};
pub use partitions::Tables;
pub use rerun::{Extent, Repeat, Rerun, Staging};

/// An index into the tasks, and past them into the sources.
pub type Node = usize;

pub struct Graph {
    /// The tasks, in the order of their ids.
    pub tasks: Vec<Task>,
    pub sources: Vec<Source>,
    pub edges: Vec<Edge>,
    pub tables: Tables,
    /// Tasks, each after all that it waits for in the same run, as far as cycles allow.
    pub order: Vec<Node>,
    /// The shortest loop of each group of tasks that wait for each other, as indices into `edges`.
    pub cycles: Vec<Vec<usize>>,
    /// Tasks that were left out because an earlier one has their id.
    pub duplicates: Vec<Task>,
    /// Reads that find no writer's rows.
    pub misses: Vec<MissedRead>,
    pub proofs: Proofs,
    names: HashMap<String, Vec<Node>>,
    incoming: Vec<Vec<usize>>,
    outgoing: Vec<Vec<usize>>,
    /// The index of who uses which columns is built when it is first needed.
    users: OnceLock<column_flow::Index>,
}

pub struct Task {
    pub id: TaskId,
    pub spec: TaskSpec,
    /// An index into `Scripts::all`, and that script's file.
    pub script: Option<(usize, Arc<ScriptFile>)>,
    /// Where the task is defined: by its script as a whole, by its key in the settings, or by the first row of the edge
    /// list that names it.
    pub defined_at: Place,
    /// The text that the spans of the task's reads and writes point into.
    sql: Option<Arc<SourceFile>>,
    pub cadence: Cadence,
    /// The script's reads and writes, and those that the settings add.
    pub access: Arc<Access>,
    /// What the task's script does depends on the run day.
    pub uses_date: bool,
    pub check: Option<Arc<Check>>,
    pub in_core: bool,
    pub depth: usize,
}

pub struct Source {
    pub table: TableName,
    /// The source's settings, if an entry of `sources` matches it.
    pub declared: Option<SourceSettings>,
}

impl Task {
    pub fn settings(&self) -> &TaskSettings {
        &self.spec.settings
    }

    pub fn due(&self) -> Due<'_> {
        Due { cadence: self.cadence, cron: self.settings().cron.as_deref() }
    }

    pub fn is_marked_core(&self) -> bool {
        self.settings().core
    }

    /// Returns whether the task stands in one of the team's own Airflow DAGs, which sqldag checks and does not write.
    pub fn is_foreign(&self) -> bool {
        self.file().is_some_and(|script| script.is_dag_file)
    }

    /// Returns whether only the edge list defines the task, which makes it another scheduler's job.
    pub fn is_only_listed(&self) -> bool {
        self.script.is_none() && self.defined_at.path() != SETTINGS_FILE
    }

    /// Returns whether the task is hourly and ours. Of another scheduler's hourly job, only the end of its day is
    /// known.
    pub fn runs_hourly(&self) -> bool {
        self.cadence.is_hourly() && (self.script.is_some() || self.settings().command.is_some())
    }

    pub fn file(&self) -> Option<&ScriptFile> {
        self.script.as_ref().map(|(_, file)| &**file)
    }

    pub fn path(&self) -> Option<&str> {
        self.file().filter(|_| !self.is_table_check()).map(|script| script.file.path.as_str())
    }

    /// Returns whether the task is a check whose script is written from the settings, and so stands in no file.
    pub fn is_table_check(&self) -> bool {
        self.check.as_ref().is_some_and(|check| check.entry.is_some())
    }

    /// Returns the place of a span of the task's script. With no span or no script, it is where the task is defined.
    pub fn place(&self, span: impl Into<Option<Span>>) -> Place {
        self.sql.as_ref().zip(span.into()).map_or_else(|| self.defined_at.clone(), |(sql, span)| Place::new(sql, span))
    }

    /// The place of a setting, or with none, of the task.
    pub fn place_or(&self, setting: &Option<Place>) -> Place {
        setting.as_ref().unwrap_or(&self.defined_at).clone()
    }

    pub fn script<'a>(&self, scripts: &'a Scripts) -> Option<&'a Script> {
        self.script.as_ref().map(|(index, _)| &scripts.all[*index])
    }
}

impl Source {
    pub fn settings(&self) -> SourceSettings {
        self.declared.clone().unwrap_or_default()
    }

    pub fn is_unreliable(&self) -> bool {
        self.declared.as_ref().is_some_and(|settings| settings.unreliable)
    }
}

impl Graph {
    pub fn build(project: &Project, scripts: &Scripts, proofs: Proofs) -> Result<Self> {
        let tasks::Collected { tasks, duplicates, names } = tasks::collect(project, scripts)?;
        let mut graph = Self {
            tables: Tables::of(&tasks),
            proofs,
            names,
            tasks,
            duplicates,
            sources: Vec::new(),
            edges: Vec::new(),
            order: Vec::new(),
            cycles: Vec::new(),
            misses: Vec::new(),
            incoming: Vec::new(),
            outgoing: Vec::new(),
            users: OnceLock::new(),
        };
        linking::connect(&mut graph, project, &scripts.catalog);
        graph.incoming = vec![Vec::new(); graph.node_count()];
        graph.outgoing = graph.incoming.clone();
        for (index, edge) in graph.edges.iter().enumerate() {
            graph.incoming[edge.to].push(index);
            graph.outgoing[edge.from].push(index);
        }
        order::arrange(&mut graph);
        let marked = (0..graph.tasks.len()).filter(|task| graph.tasks[*task].is_marked_core());
        let core = graph.search(marked, Direction::Up, |_| true);
        for (node, task) in graph.tasks.iter_mut().enumerate() {
            task.in_core = core.reached(node);
        }
        checks::add_to_core(&mut graph);
        Ok(graph)
    }

    pub fn with_deadlines(&self) -> impl Iterator<Item = Node> {
        (0..self.tasks.len()).filter(|task| self.tasks[*task].settings().deadline.is_some())
    }

    pub fn node_count(&self) -> usize {
        self.tasks.len() + self.sources.len()
    }

    pub fn source(&self, node: Node) -> Option<&Source> {
        self.sources.get(node.checked_sub(self.tasks.len())?)
    }

    pub fn source_node(&self, table: TableName) -> Option<Node> {
        self.sources.binary_search_by_key(&table, |source| source.table).ok().map(|index| self.tasks.len() + index)
    }

    /// A task's id, or a source's table.
    pub fn name(&self, node: Node) -> &'static str {
        self.source(node).map_or_else(|| self.tasks[node].id.as_str(), |source| source.table.as_str())
    }

    pub fn names(&self, nodes: &[Node]) -> Vec<String> {
        nodes.iter().map(|node| self.name(*node).to_owned()).collect()
    }

    pub fn task_node(&self, id: &str) -> Option<Node> {
        self.names.get(id)?.iter().copied().find(|task| *self.tasks[*task].id == *id)
    }

    /// Finds a node by the exact name that `name` gives.
    pub fn node(&self, name: &str) -> Option<Node> {
        self.task_node(name).or_else(|| self.source_node(TableName::new(name)))
    }

    pub fn owner(&self, node: Node) -> Option<&str> {
        self.source(node).map_or_else(
            || self.tasks[node].settings().owner.as_deref(),
            |source| source.declared.as_ref()?.owner.as_deref(),
        )
    }

    pub fn cadence(&self, node: Node) -> Cadence {
        self.source(node).map_or_else(
            || self.tasks[node].cadence,
            |source| source.declared.as_ref().map(|settings| settings.cadence).unwrap_or_default(),
        )
    }

    pub fn due(&self, node: Node) -> Due<'_> {
        self.tasks.get(node).map_or_else(|| self.cadence(node).into(), Task::due)
    }

    pub fn edges_into(&self, node: Node) -> impl Iterator<Item = &Edge> + Clone {
        self.incoming[node].iter().map(|edge| &self.edges[*edge])
    }

    pub fn edges_from(&self, node: Node) -> impl Iterator<Item = &Edge> + Clone {
        self.outgoing[node].iter().map(|edge| &self.edges[*edge])
    }

    pub fn edge(&self, from: Node, to: Node) -> Option<&Edge> {
        self.edges_into(to).find(|edge| edge.from == from)
    }

    /// The read or the setting that a link comes from.
    pub fn place_of_link(&self, edge: &Edge, link: &Link, project: &Project) -> Place {
        match link.reason {
            Reason::Listed(row) => project.edge_list.rows[row].place.clone(),
            Reason::DependsOn => {
                let task = &self.tasks[edge.to];
                let entries = &self.tasks[edge.to].settings().depends_on.0;
                let names_it = |name: &&Located<String>| {
                    self.tasks_matching(name, project).contains(&edge.from) || link.table == Some(project.table(name))
                };
                task.place_or(&entries.iter().find(names_it).map(|name| name.place.clone()))
            }
            Reason::WaitsForReader | Reason::ClearedFirst => self.tasks[edge.from].place(link.span),
            _ => self.tasks[edge.to].place(link.span),
        }
    }

    /// Searches breadth first from `starts`, over the edges that `follow` accepts.
    pub fn search(
        &self,
        starts: impl IntoIterator<Item = Node>,
        direction: Direction,
        follow: impl Fn(&Edge) -> bool,
    ) -> Search {
        let mut search = Search { came_from: HashMap::default(), found: Vec::new() };
        let mut queue: VecDeque<(Node, Node)> = starts.into_iter().map(|start| (start, start)).collect();
        while let Some((node, previous)) = queue.pop_front() {
            if !search.reached(node) {
                search.came_from.insert(node, previous);
                search.found.push(node);
                let edges = if direction == Direction::Up { &self.incoming[node] } else { &self.outgoing[node] };
                let edges = edges.iter().map(|edge| &self.edges[*edge]).filter(|edge| follow(edge));
                queue.extend(edges.map(|edge| (if direction == Direction::Up { edge.from } else { edge.to }, node)));
            }
        }
        search
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Up,
    Down,
}

pub struct Search {
    came_from: HashMap<Node, Node>,
    /// The nodes that were reached, with the nearest first.
    pub found: Vec<Node>,
}

impl Search {
    pub fn reached(&self, node: Node) -> bool {
        self.came_from.contains_key(&node)
    }

    pub fn previous(&self, node: Node) -> Option<Node> {
        self.came_from.get(&node).copied().filter(|previous| *previous != node)
    }

    /// A shortest path from a start to `node`.
    pub fn path_to(&self, node: Node) -> Vec<Node> {
        let mut path: Vec<Node> = std::iter::successors(Some(node), |node| self.previous(*node)).collect();
        path.reverse();
        path
    }
}
