//! Tasks, sources, the edges between them, and the core set.

mod analysis;
mod edges;
mod impact;
mod need;
mod order;
mod partitions;
mod rerun;
mod select;
mod tasks;

use std::collections::VecDeque;
use std::sync::{Arc, OnceLock};

use serde::Serialize;

use crate::model::{Cadence, Days, HashMap, Place, Result, Span, TableName, TaskId};
use crate::repo::{Project, ScriptFile, SourceSettings, TaskSettings, TaskSpec};
use crate::resolve::{Access, Scripts};
pub use analysis::Analysis;
pub use impact::Impact;
pub use need::{Need, Split};
pub use partitions::Tables;
pub use rerun::{Repeat, Rerun};

/// An index into the tasks, and past them into the sources.
pub type Node = usize;

pub struct Graph {
    /// In the order of their ids.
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
    /// Reads that no run can satisfy on its own day.
    pub future_reads: Vec<(Node, TableName, Span)>,
    names: HashMap<String, Vec<Node>>,
    incoming: Vec<Vec<usize>>,
    outgoing: Vec<Vec<usize>>,
    /// Built when first needed, as it unpacks every cached script.
    users: OnceLock<impact::Users>,
}

pub struct Task {
    pub id: TaskId,
    pub spec: TaskSpec,
    /// An index into `Scripts::all`, and that script's file.
    pub script: Option<(usize, Arc<ScriptFile>)>,
    /// Where the edge list first names a job that nothing else defines.
    pub listed_at: Option<Place>,
    pub cadence: Cadence,
    /// The script's reads and writes, and those that the settings add.
    pub access: Arc<Access>,
    pub in_core: bool,
    pub depth: usize,
}

pub struct Source {
    pub table: TableName,
    /// `None` where no entry of `sources` matches.
    pub declared: Option<SourceSettings>,
}

pub struct Edge {
    pub from: Node,
    pub to: Node,
    pub links: Vec<Link>,
}

/// One reason for an edge.
#[derive(Clone, PartialEq)]
pub struct Link {
    pub table: Option<TableName>,
    pub via: Option<TableName>,
    pub days: Days,
    pub reason: Reason,
    /// The read in the script of the task that `reason` is about; empty where a setting made the link.
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    SameRun,
    EarlierRun,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    NoProof,
    Tonight,
    EarlierPartitions,
    OwnTable,
    /// Both amend one table, and `depends_on` puts the reader first.
    OrderedBefore,
    ReadsPrevious,
    /// The other half of `reads_previous`: the writer waits for the reader.
    WaitsForReader,
    DependsOn,
    /// An index into the edge list's rows.
    Listed(usize),
}

impl Kind {
    pub fn as_str(self) -> &'static str {
        if self == Self::SameRun { "same-run" } else { "earlier-run" }
    }
}

impl Reason {
    pub fn explain(self) -> &'static str {
        match self {
            Self::NoProof => "no filter proves that it leaves tonight's rows alone",
            Self::Tonight => "its filter takes in tonight's partition",
            Self::EarlierPartitions => "on every run day its filter takes only partitions of earlier runs",
            Self::OwnTable => "it reads a table that it writes",
            Self::OrderedBefore => "both write the table, and `depends_on` runs the reader first",
            Self::ReadsPrevious => "`reads_previous` asks for the table as last night left it",
            Self::WaitsForReader => "the table must not change before `reads_previous` has read it",
            Self::DependsOn => "`depends_on` says so",
            Self::Listed(_) => "the edge list says so",
        }
    }
}

impl Link {
    pub fn kind(&self) -> Kind {
        if self.days.nearest == 0 { Kind::SameRun } else { Kind::EarlierRun }
    }

    /// Whether the task at the edge's end uses what the one at its start makes, for all that is known.
    pub fn carries_data(&self) -> bool {
        self.reason != Reason::WaitsForReader
    }
}

impl Edge {
    pub fn days(&self) -> Days {
        self.links.iter().map(|link| link.days).reduce(Days::hull).unwrap_or(Days::ANY)
    }

    pub fn kind(&self) -> Kind {
        self.links.iter().map(Link::kind).min().unwrap_or(Kind::SameRun)
    }

    pub fn is_same_run(&self) -> bool {
        self.kind() == Kind::SameRun
    }

    /// The link that decides the edge's kind.
    pub fn main_link(&self) -> &Link {
        self.links.iter().min_by_key(|link| link.kind()).unwrap_or(&self.links[0])
    }

    pub fn tables(&self) -> Vec<TableName> {
        let tables: std::collections::BTreeSet<_> = self.links.iter().filter_map(|link| link.table).collect();
        tables.into_iter().collect()
    }
}

impl Task {
    pub fn settings(&self) -> &TaskSettings {
        &self.spec.settings
    }

    pub fn is_marked_core(&self) -> bool {
        self.settings().core == Some(true)
    }

    pub fn file(&self) -> Option<&ScriptFile> {
        self.script.as_ref().map(|(_, file)| &**file)
    }

    pub fn path(&self) -> Option<&str> {
        self.file().map(|script| script.file.path.as_str())
    }

    /// A span of the task's script; for a task without one, where it is defined.
    pub fn place(&self, span: Span, project: &Project) -> Place {
        match (self.file(), &self.listed_at) {
            (Some(script), _) => Place::new(&script.file, span),
            (None, Some(row)) => row.clone(),
            (None, None) => project.document.place(&["tasks", &self.spec.base]),
        }
    }

    pub fn place_of_setting(&self, path: &[&str], project: &Project) -> Place {
        project.place_of_setting(&self.spec, self.file(), path).unwrap_or_else(|| self.place(Span::default(), project))
    }
}

impl Source {
    pub fn settings(&self) -> SourceSettings {
        self.declared.clone().unwrap_or_default()
    }

    pub fn is_unreliable(&self) -> bool {
        self.declared.as_ref().is_some_and(|settings| settings.unreliable == Some(true))
    }
}

impl Graph {
    pub fn build(project: &Project, scripts: &Scripts) -> Result<Self> {
        let tasks::Collected { tasks, duplicates, names } = tasks::collect(project, scripts)?;
        let mut graph = Self {
            tables: Tables::of(&tasks),
            names,
            tasks,
            duplicates,
            sources: Vec::new(),
            edges: Vec::new(),
            order: Vec::new(),
            cycles: Vec::new(),
            future_reads: Vec::new(),
            incoming: Vec::new(),
            outgoing: Vec::new(),
            users: OnceLock::new(),
        };
        edges::connect(&mut graph, project, &scripts.catalog);
        graph.incoming = vec![Vec::new(); graph.node_count()];
        graph.outgoing = graph.incoming.clone();
        for (index, edge) in graph.edges.iter().enumerate() {
            graph.incoming[edge.to].push(index);
            graph.outgoing[edge.from].push(index);
        }
        order::arrange(&mut graph);
        let marked = (0..graph.tasks.len()).filter(|task| graph.tasks[*task].is_marked_core());
        let core = graph.search(marked, Direction::Up, |_| true);
        graph.tasks.iter_mut().enumerate().for_each(|(node, task)| task.in_core = core.reached(node));
        Ok(graph)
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
        self.tasks.binary_search_by(|task| task.id.as_str().cmp(id)).ok()
    }

    /// By the exact name that `name` gives.
    pub fn node(&self, name: &str) -> Option<Node> {
        self.task_node(name).or_else(|| self.source_node(TableName::new(name, None)))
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
            |source| source.declared.as_ref().and_then(|own| own.cadence).unwrap_or_default(),
        )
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
            Reason::Listed(row) => project.edge_list.rows[row].2.clone(),
            Reason::DependsOn => self.tasks[edge.to].place_of_setting(&["depends_on"], project),
            Reason::WaitsForReader => self.tasks[edge.from].place(link.span, project),
            _ => self.tasks[edge.to].place(link.span, project),
        }
    }

    /// Breadth first from `starts`, over the edges that `follow` accepts.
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
    /// Nearest first.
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
