//! Finds each read's writers and sources, and gathers what is decided about them into edges.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;

use super::decision::{Decision, Pair, days_of, decide, decide_for_source};
use super::edge::DropReason;
use super::partitions::{reach_into_source, usual_partitions};
use super::{Analysis, Dropped, Edge, Graph, Link, Node, Reason, Source, Task, settle};
use crate::bind::Catalog;
use crate::lineage::{Filter, Prover, Purpose, Reach, Read, Replaced, Write, WriteKind};
use crate::model::{Cadence, Days, HashMap, HashSet, Span, TableName};
use crate::settings::{List, ListedEdge, Patterns, Project, SourceSettings};

/// A read whose filter selects no partition that is written by then.
#[derive(Clone, Copy)]
pub struct MissedRead {
    pub reader: Node,
    pub table: TableName,
    pub span: Option<Span>,
    pub miss: Miss,
}

/// Why a read finds no writer's rows.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Miss {
    /// The read takes only days that later runs write.
    Future,
    /// The read's filter rules out every task that fills the table.
    EveryWriter,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Upstream {
    Task(Node),
    Source(TableName),
}

/// The task that waits, and what it waits for.
type Ends = (Node, Upstream);
type Drops = BTreeMap<(Ends, DropReason), BTreeMap<TableName, Option<Span>>>;

struct Linker<'a> {
    graph: &'a Graph,
    project: &'a Project,
    catalog: &'a Catalog,
    prover: Prover<'a>,
    depends_on: &'a [Vec<Node>],
    declared: HashMap<TableName, Option<SourceSettings>>,
    links: Vec<(Ends, Link)>,
    misses: Vec<MissedRead>,
    /// The dropped edges are kept only on request, since their number is that of a table's writers times its readers.
    drops: Option<Drops>,
}

/// What a task's settings say about its reads.
struct Overrides {
    ignored_tables: Option<Patterns>,
    ignored_tasks: Vec<Node>,
    previous: Option<Patterns>,
}

pub(super) fn connect(graph: &mut Graph, project: &Project, catalog: &Catalog) {
    let depends_on = depends_on(graph, project);
    let link_share = |share: &[Node]| {
        let mut linker = Linker::new(graph, project, catalog, &depends_on);
        for task in share {
            linker.link_task(*task);
        }
        (linker.links, linker.misses)
    };
    // The tasks are split into few shares, since each share may have to work out the same dates again.
    let share = graph.tasks.len().div_ceil(8 * rayon::current_num_threads()).max(100);
    let (links, misses): (Vec<_>, Vec<_>) =
        Vec::from_iter(0..graph.tasks.len()).par_chunks(share).map(link_share).unzip();
    let mut listed = Linker::new(graph, project, catalog, &depends_on);
    listed.link_edge_list();
    let mut links: Vec<(Ends, Link)> = links.into_iter().flatten().chain(listed.links).collect();
    links.par_sort_by_key(|(ends, link)| (*ends, link.span.is_none(), link.span));

    let source = |((_, from), _): &(Ends, Link)| if let Upstream::Source(table) = from { Some(*table) } else { None };
    let tables: BTreeSet<TableName> = links.iter().filter_map(source).collect::<HashSet<_>>().into_iter().collect();
    graph.sources = tables.into_par_iter().map(|table| Source { table, declared: project.source(&table) }).collect();
    let edge = |found: &[(Ends, Link)]| {
        let (to, from) = found[0].0;
        let mut links = Vec::with_capacity(found.len());
        for (_, link) in found {
            push_new(&mut links, link.clone());
        }
        Some(Edge { from: graph.node_of(from)?, to, links })
    };
    graph.edges = links.par_chunk_by(|a, b| a.0 == b.0).filter_map(edge).collect();
    graph.misses = misses.concat();
    super::checks::link_readers(graph);
    settle::maintenance_edges(graph);
}

impl Analysis {
    /// The edges into `readers` that a proof or a setting removed, where no other reason joins the same two.
    pub fn dropped(&self, readers: impl IntoIterator<Item = Node>) -> Vec<Dropped> {
        let graph = &self.graph;
        let depends_on = depends_on(&self.graph, &self.project);
        let mut linker = Linker {
            drops: Some(Drops::new()),
            ..Linker::new(graph, &self.project, &self.scripts.catalog, &depends_on)
        };
        for task in readers.into_iter().filter(|node| *node < graph.tasks.len()) {
            linker.link_task(task);
        }
        linker.link_edge_list();
        let joined: HashSet<(Node, Node)> = graph.edges.iter().map(|edge| (edge.from, edge.to)).collect();
        let dropped = |(((to, from), reason), reads): ((Ends, DropReason), BTreeMap<_, _>)| {
            let name = match from {
                Upstream::Task(task) => graph.name(task),
                Upstream::Source(table) => table.as_str(),
            };
            let is_joined = graph.node_of(from).is_some_and(|from| joined.contains(&(from, to)));
            (!is_joined).then(|| Dropped { from: name, to, reason, reads: reads.into_iter().collect() })
        };
        linker.drops.into_iter().flatten().filter_map(dropped).collect()
    }
}

impl Graph {
    /// A written table that an unwritten one may be, under another catalog's name. A task that copies one to the other
    /// shows that they are two, and so does an entry of `sources`.
    pub fn possible_twin(&self, table: TableName, project: &Project) -> Option<TableName> {
        let twin = self.tables.in_other_catalog(table).filter(|_| self.tables.writers(table).is_empty())?;
        let copies = |(task, _): &(Node, usize)| self.tasks[*task].access.reads.iter().any(|read| read.table == table);
        let are_two = self.tables.writers(twin).iter().any(copies) || !project.source_keys.naming(&table).is_empty();
        (!are_two).then_some(twin)
    }

    /// How far back a read goes, if its table gets one partition a night, which is named after the data day.
    pub fn reach_into_data_days(&self, reader: &Task, read: &Read, project: &Project, catalog: &Catalog) -> Reach {
        let prover = Prover::new(&project.calendar, &self.proofs);
        let columns = self.tables.partition_columns(read, &self.tasks, catalog, None);
        reach_into_source(read, &columns, (0, Cadence::Daily), |values| {
            prover.reach(&read.filter, reader.due(), values, Cadence::Daily.into())
        })
    }

    fn node_of(&self, upstream: Upstream) -> Option<Node> {
        match upstream {
            Upstream::Task(node) => Some(node),
            Upstream::Source(table) => self.source_node(table),
        }
    }
}

/// Returns for each task those that its `depends_on` names.
fn depends_on(graph: &Graph, project: &Project) -> Vec<Vec<Node>> {
    let named = |(node, task): (Node, &Task)| {
        // A glob may take in the task itself; only naming it outright is a loop.
        let upstream = |name: &str| {
            graph
                .tasks_matching(name, project)
                .into_iter()
                .filter(|other| *other != node || *name == *task.id)
                .collect::<Vec<_>>()
        };
        task.settings().depends_on.iter().flat_map(upstream).collect()
    };
    graph.tasks.iter().enumerate().map(named).collect()
}

/// Adds an item unless it repeats a recent one. Repeats come close together, from the several writes of one script, and
/// dropping them at once bounds the memory. One that slips through only gives an edge the same reason twice.
fn push_new<T: PartialEq>(known: &mut Vec<T>, item: T) {
    if !known.iter().rev().take(8).any(|other| *other == item) {
        known.push(item);
    }
}

impl Overrides {
    fn of(task: &Task, graph: &Graph, project: &Project) -> Self {
        let settings = task.settings();
        let patterns = |list: &List| (!list.is_empty()).then(|| project.table_patterns(list.iter()));
        let ignored_tasks =
            settings.ignore.iter().filter_map(|name| graph.names.get(name)).flatten().copied().collect();
        Self { ignored_tables: patterns(&settings.ignore), ignored_tasks, previous: patterns(&settings.reads_previous) }
    }

    fn ignores(&self, table: TableName) -> bool {
        self.ignored_tables.as_ref().is_some_and(|patterns| patterns.is_match(&table))
    }
}

/// What the writes of a table add up to, for one read of it.
#[derive(Default)]
struct FoundWrites {
    /// Some task puts rows into the table.
    has_filler: bool,
    /// Some task puts rows into the very partitions that are read.
    is_filled: bool,
    /// Which runs of each write the read reaches.
    reaches: Vec<Reach>,
    /// The runs of the reader itself whose rows it reads.
    own_days: Option<Days>,
    /// An earlier statement of the reader has written tonight's partition.
    is_just_written: bool,
}

fn names(patterns: &Option<Patterns>, read: &Read) -> bool {
    patterns
        .as_ref()
        .is_some_and(|patterns| patterns.is_match(&read.table) || read.via.is_some_and(|view| patterns.is_match(&view)))
}

/// Whether a link may give way to break a cycle.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Firmness {
    Soft,
    Firm,
}

impl Link {
    fn of_setting(table: Option<TableName>, days: Days, reason: Reason) -> Self {
        Self { table, via: None, days, reason, span: None, is_soft: false }
    }

    /// Turns the link's days into hours, for an hourly reader whose read no proof has counted in hours.
    fn into_hour(self, writer: Cadence) -> Self {
        let Days { nearest, farthest, hours: None, .. } = self.days else { return self };
        let (days, reason) = match farthest {
            _ if writer.is_hourly() => (Days { farthest, hours: Some((nearest, farthest)), ..Days::ANY }, self.reason),
            // The nightly run that takes in this hour is still to come, so the reader waits for the one before. That
            // is one day back, and started between 1 and 24 hours before the reader.
            Some(_) => (Days { nearest: 1, farthest: Some(1), hours: Some((1, Some(24))), ..Days::ANY }, self.reason),
            None => (Days { nearest: 1, farthest, hours: Some((1, None)), ..Days::ANY }, Reason::LatestComplete),
        };
        Self { days, reason, ..self }
    }

    fn of_read(read: &Read, days: Days, reason: Reason, firmness: Firmness) -> Self {
        Self {
            table: Some(read.table),
            via: read.via,
            days,
            reason,
            span: read.span,
            is_soft: firmness == Firmness::Soft,
        }
    }
}

impl<'a> Linker<'a> {
    fn new(graph: &'a Graph, project: &'a Project, catalog: &'a Catalog, depends_on: &'a [Vec<Node>]) -> Self {
        Self {
            graph,
            project,
            catalog,
            prover: Prover::new(&project.calendar, &graph.proofs),
            depends_on,
            declared: HashMap::default(),
            links: Vec::new(),
            misses: Vec::new(),
            drops: None,
        }
    }

    fn add(&mut self, from: Upstream, to: Node, link: Link) {
        if self.drops.is_none() {
            let link = if self.graph.tasks[to].runs_hourly() { link.into_hour(self.cadence(from)) } else { link };
            push_new(&mut self.links, ((to, from), link));
        }
    }

    fn cadence(&self, upstream: Upstream) -> Cadence {
        match upstream {
            Upstream::Task(task) => self.graph.tasks[task].cadence,
            Upstream::Source(table) => self.project.source(&table).map(|source| source.cadence).unwrap_or_default(),
        }
    }

    fn note_drop(&mut self, ends: Ends, reason: DropReason, read: Option<(TableName, Option<Span>)>) {
        if let Some(reads) = self.drops.as_mut().map(|drops| drops.entry((ends, reason)).or_default())
            && let Some((table, span)) = read
        {
            _ = reads.entry(table).or_insert(span);
        }
    }

    fn record(
        &mut self,
        from: Upstream,
        reader: Node,
        read: &Read,
        decision: Decision,
        days: Days,
        firmness: Firmness,
    ) {
        match decision {
            Decision::NoEdge(reason) => self.note_drop((reader, from), reason, Some((read.table, read.span))),
            Decision::SameRun(reason) => self.add(from, reader, Link::of_read(read, days, reason, firmness)),
            Decision::EarlierRun(reason) => {
                if let Reason::ReadsPrevious = reason
                    && let Upstream::Task(writer) = from
                {
                    self.add(
                        Upstream::Task(reader),
                        writer,
                        Link::of_read(read, Days::TONIGHT, Reason::WaitsForReader, firmness),
                    );
                }
                self.add(from, reader, Link::of_read(read, days.before_tonight(), reason, firmness));
            }
        }
    }

    fn link_task(&mut self, node: Node) {
        let graph = self.graph;
        let project = self.project;
        let task = &self.graph.tasks[node];
        let overrides = Overrides::of(task, graph, project);
        for read in &task.access.reads {
            let has_no_edges = names(&overrides.ignored_tables, read) || read.replaced == Replaced::Created;
            if !has_no_edges || self.drops.is_some() {
                self.link_read(node, read, &overrides);
            }
        }
        self.link_removals(node);
        let order = |table| Link::of_setting(table, Days::TONIGHT, Reason::DependsOn);
        for upstream in &self.depends_on[node] {
            self.add(Upstream::Task(*upstream), node, order(None));
        }
        for table in task
            .settings()
            .depends_on
            .iter()
            .filter(|name| graph.tasks_matching(name, project).is_empty())
            .map(|name| project.table(name))
        {
            if project.source(&table).is_some() && !Patterns::is_glob(&table) {
                self.add(Upstream::Source(table), node, order(Some(table)));
            }
        }
    }

    /// Links one read to all that may have filled its table, and notes it if nothing can have.
    fn link_read(&mut self, node: Node, read: &Read, overrides: &Overrides) {
        let mut found = self.link_writers(node, read, overrides);
        self.link_own_table(node, read, &found);
        self.link_twin(node, read, overrides);
        let is_named_source = !self.project.source_keys.naming(&read.table).is_empty();
        let may_come_from_outside = read.replaced == Replaced::No && !self.catalog.is_view(read.table);
        if (is_named_source || !found.is_filled) && may_come_from_outside {
            found.reaches.push(self.link_source(node, read, overrides));
        }
        if found.has_filler && !found.is_filled && !is_named_source && read.purpose != Purpose::Maintenance {
            self.misses.push(MissedRead { reader: node, table: read.table, span: read.span, miss: Miss::EveryWriter });
        } else if !found.reaches.is_empty() && found.reaches.iter().all(|reach| *reach == Reach::Future) {
            self.misses.push(MissedRead { reader: node, table: read.table, span: read.span, miss: Miss::Future });
        }
    }

    /// Decides the edge from each other task that writes the table, and returns what all the writes add up to.
    fn link_writers(&mut self, node: Node, read: &Read, overrides: &Overrides) -> FoundWrites {
        let graph = self.graph;
        let depends_on = self.depends_on;
        let reader = &self.graph.tasks[node];
        let is_ignored = names(&overrides.ignored_tables, read);
        let wants_previous = names(&overrides.previous, read);
        let mut found = FoundWrites { is_filled: read.replaced != Replaced::No, ..FoundWrites::default() };
        for (other, index) in graph.tables.possible_writers(read.table, read.shape) {
            let writer = &graph.tasks[other];
            let write = &graph.tasks[other].access.writes[index];
            let reach = self.reach_into_write(reader, read, writer, write);
            let days = days_of(reach, write.kind);
            found.has_filler |= write.fills;
            found.is_filled |= write.fills && days.is_some();
            if days.is_some() && !write.kind.removes() {
                found.reaches.push(reach);
            }
            if other != node {
                let is_ignored = is_ignored || overrides.ignored_tasks.contains(&other);
                let reader_goes_first = &|| is_ordered(depends_on, node, other);
                let decision =
                    decide(&Pair { reader, read, writer, write, days, is_ignored, wants_previous, reader_goes_first });
                let is_maintenance =
                    write.is_maintenance() || write.kind == WriteKind::Delete || read.purpose == Purpose::Maintenance;
                let is_soft = is_maintenance
                    || read.table.is_outside_warehouse()
                    || days.is_some_and(|days| days.newest_is_doubtful);
                let firmness = if is_soft { Firmness::Soft } else { Firmness::Firm };
                self.record(Upstream::Task(other), node, read, decision, days.unwrap_or(Days::ANY), firmness);
            } else if let Some(days) = days
                && (!write.is_maintenance() || reader.access.results().any(|result| std::ptr::eq(result, write)))
            {
                found.is_just_written |= write.statement < read.statement && days.periods() == (0, Some(0));
                found.own_days = Some(found.own_days.map_or(days, |known| known.hull(days)));
            }
        }
        found
    }

    /// Makes a task wait for its own earlier runs, where it reads what those have written.
    fn link_own_table(&mut self, node: Node, read: &Read, found: &FoundWrites) {
        let Some(days) = found.own_days else { return };
        let reads_only_tonight = found.is_just_written && days.periods() == (0, Some(0));
        if !read.table.is_outside_warehouse() && read.replaced == Replaced::No && !reads_only_tonight {
            self.add(
                Upstream::Task(node),
                node,
                Link::of_read(read, days.before_tonight(), Reason::OwnTable, Firmness::Firm),
            );
        }
    }

    /// Links the writers of a name that may be the same table, as `db.t` and `catalog.db.t` may.
    fn link_twin(&mut self, node: Node, read: &Read, overrides: &Overrides) {
        let graph = self.graph;
        let Some(twin) = graph.possible_twin(read.table, self.project) else { return };
        if names(&overrides.ignored_tables, read) {
            return;
        }
        for (other, _) in graph.tables.writers(twin) {
            if !overrides.ignored_tasks.contains(other) {
                self.add(
                    Upstream::Task(*other),
                    node,
                    Link::of_read(read, Days::ANY, Reason::MayBeSameTable, Firmness::Soft),
                );
            }
        }
    }

    /// Decides the edge from the table as a source, and returns which of its deliveries the read reaches.
    fn link_source(&mut self, node: Node, read: &Read, overrides: &Overrides) -> Reach {
        let graph = self.graph;
        let reach = self.reach_into_source(&graph.tasks[node], read);
        let days = days_of(reach, WriteKind::Append).unwrap_or(Days::ANY);
        let decision = if names(&overrides.ignored_tables, read) {
            Decision::NoEdge(DropReason::Ignored)
        } else {
            decide_for_source(days, names(&overrides.previous, read))
        };
        self.record(Upstream::Source(read.table), node, read, decision, days, Firmness::Firm);
        reach
    }

    fn reach_into_source(&mut self, reader: &Task, read: &Read) -> Reach {
        let graph = self.graph;
        let project = self.project;
        let declared = self.declared.entry(read.table).or_insert_with(|| project.source(&read.table)).as_ref();
        let columns = graph.tables.partition_columns(read, &graph.tasks, self.catalog, declared);
        let (lag, cadence) = declared.map(|source| (source.lag, source.cadence)).unwrap_or_default();
        let reach = |filter: &Filter| {
            reach_into_source(read, &columns, (lag, cadence), |values| {
                self.prover.reach(filter, reader.due(), values, cadence.into())
            })
        };
        with_likely_waits(reach(&read.filter), reader.cadence, cadence, || reach(&read.filter.trusting_hints()))
    }

    fn reach_into_write(&self, reader: &Task, read: &Read, writer: &Task, write: &Write) -> Reach {
        let proved = self.prover.reach(&read.filter, reader.due(), &write.values, writer.due());
        if write.kind.removes() {
            return proved;
        }
        // A partition that comes from the writer's query is most likely that of its data day or hour, as a source's is.
        with_likely_waits(proved, reader.cadence, writer.cadence, || {
            let filter = read.filter.trusting_hints();
            let columns =
                if write.partitioned_by.is_empty() { usual_partitions(&filter) } else { write.partitioned_by.clone() };
            reach_into_source(read, &columns, (0, writer.cadence), |likely| {
                self.prover.reach(&filter, reader.due(), &[&write.values, likely].concat(), writer.due())
            })
        })
    }

    /// A task that only removes rows from a table runs before those that fill the same partitions, or it would undo
    /// their work.
    fn link_removals(&mut self, node: Node) {
        let graph = self.graph;
        let task = &self.graph.tasks[node];
        let removals = task.access.writes.iter().filter(|write| write.kind.removes());
        // A task that also writes the table is a writer like any other, and gets no such link.
        let mut also_written: Option<HashSet<TableName>> = None;
        for removal in removals {
            let also_written = also_written.get_or_insert_with(|| {
                task.access.writes.iter().filter(|write| !write.kind.removes()).map(|write| write.table).collect()
            });
            let writers = if also_written.contains(&removal.table) {
                Vec::new()
            } else {
                graph.tables.possible_writers(removal.table, removal.shape)
            };
            for (other, index) in writers {
                let filler = &graph.tasks[other];
                let write = &graph.tasks[other].access.writes[index];
                let meets = || match self.prover.reach(&removal.as_filter(), task.due(), &write.values, filler.due()) {
                    Reach::Days(days) => !days.is_past(),
                    reach => reach == Reach::Future && removal.kind == WriteKind::Prune,
                };
                if other == node || !write.fills || !meets() {
                    continue;
                }
                let overrides = Overrides::of(filler, graph, self.project);
                if !overrides.ignores(write.table) && !overrides.ignored_tasks.contains(&node) {
                    let link = Link {
                        span: removal.span,
                        is_soft: true,
                        ..Link::of_setting(Some(write.table), Days::TONIGHT, Reason::ClearedFirst)
                    };
                    self.add(Upstream::Task(node), other, link);
                }
            }
        }
    }

    fn link_edge_list(&mut self) {
        let graph = self.graph;
        let project = self.project;
        for (row, ListedEdge { upstream, downstream, .. }) in
            project.edge_list.rows.iter().enumerate().filter(|(_, row)| !row.upstream.is_empty())
        {
            let mut from: Vec<Upstream> =
                graph.tasks_named(upstream, project).into_iter().map(Upstream::Task).collect();
            let table = (!graph.names.contains_key(upstream)).then(|| project.table(upstream));
            from.extend(table.filter(|table| project.source(table).is_some()).map(Upstream::Source));
            let is_source = !graph.names.contains_key(downstream) && project.source(downstream).is_some();
            for to in graph.tasks_named(downstream, project).into_iter().filter(|_| !is_source) {
                let ignored = &graph.tasks[to].settings().ignore;
                let is_ignored = !ignored.is_empty()
                    && (ignored.contains(upstream)
                        || project.table_patterns(ignored.iter()).is_match(&project.table(upstream)));
                for &from in &from {
                    // Schedulers export a job's wait for its last run as an edge to itself.
                    let days = if from == Upstream::Task(to) { Days::TONIGHT.before_tonight() } else { Days::TONIGHT };
                    if is_ignored {
                        self.note_drop((to, from), DropReason::Ignored, table.map(|table| (table, None)));
                    } else {
                        self.add(from, to, Link::of_setting(table, days, Reason::Listed(row)));
                    }
                }
            }
        }
    }
}

/// Adds the waits of the `likely` reach to the proved one, between hourly and nightly tasks. Between tasks of one
/// grain, a read with no proof waits for the writer's newest run, which is safe. Across grains it is not: an hour would
/// wait for no night, and a night for no hour after midnight. For example, an hourly task that reads a nightly table
/// with a filter that proves nothing would start while last night's write is still under way.
fn with_likely_waits(proved: Reach, reader: Cadence, writer: Cadence, likely: impl FnOnce() -> Reach) -> Reach {
    let Reach::Days(days) = proved else { return proved };
    if reader.grain() == writer.grain() || reader.is_hourly() && days != Days::ANY {
        return proved;
    }
    let Reach::Days(likely) = likely() else { return proved };
    match likely.hours {
        None => Reach::Days(Days { ahead: days.ahead.max(likely.ahead), ..days }),
        // The read names only the day that is still under way, for which no hour can wait.
        Some((0, Some(0))) => proved,
        Some((nearest, _)) => {
            Reach::Days(Days { farthest: None, hours: Some((nearest, None)), newest_is_doubtful: true, ..likely })
        }
    }
}

/// Returns whether a chain of `depends_on` puts `first` before `second`.
fn is_ordered(depends_on: &[Vec<Node>], first: Node, second: Node) -> bool {
    let mut open = vec![second];
    let mut seen = HashSet::default();
    while let Some(task) = open.pop() {
        open.extend(depends_on[task].iter().filter(|upstream| seen.insert(**upstream)));
    }
    seen.contains(&first)
}
