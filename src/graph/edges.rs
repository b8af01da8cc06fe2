//! Decides every edge. One is weakened or dropped only on proof, or on the user's word.

use std::collections::BTreeSet;

use rayon::prelude::*;

use super::partitions::reach_into_source;
use super::{Edge, Graph, Link, Node, Reason, Source, Task};
use crate::model::{Days, HashMap, HashSet, Span, TableName};
use crate::repo::{Patterns, Project, SourceSettings};
use crate::resolve::{Catalog, Own, Prover, Reach, Read};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Upstream {
    Task(Node),
    Source(TableName),
}

/// The task that waits, and what it waits for.
type Ends = (Node, Upstream);

struct Linker<'a> {
    graph: &'a Graph,
    project: &'a Project,
    catalog: &'a Catalog,
    prover: Prover<'a>,
    depends_on: &'a [Vec<Node>],
    declared: HashMap<TableName, Option<SourceSettings>>,
    links: Vec<(Ends, Link)>,
    future_reads: Vec<(Node, TableName, Span)>,
}

pub(super) fn connect(graph: &mut Graph, project: &Project, catalog: &Catalog) {
    let named = |(node, task): (Node, &Task)| {
        // A glob may take in the task itself; only naming it outright is a loop.
        let upstream = |name: &String| {
            graph
                .tasks_matching(name, project)
                .into_iter()
                .filter(|other| *other != node || *name == *task.id)
                .collect::<Vec<_>>()
        };
        task.settings().list("depends_on").iter().flat_map(upstream).collect()
    };
    let depends_on: Vec<Vec<Node>> = graph.tasks.iter().enumerate().map(named).collect();
    let linker = || Linker {
        graph,
        project,
        catalog,
        prover: Prover::new(&project.calendar),
        depends_on: &depends_on,
        declared: HashMap::default(),
        links: Vec::new(),
        future_reads: Vec::new(),
    };
    let link_share = |share: &[Node]| {
        let mut linker = linker();
        share.iter().for_each(|task| linker.link_task(*task));
        (linker.links, linker.future_reads)
    };
    // Few shares, since each has to find the same proofs again.
    let share = graph.tasks.len().div_ceil(rayon::current_num_threads()).max(1);
    let (links, future_reads): (Vec<_>, Vec<_>) =
        Vec::from_iter(0..graph.tasks.len()).par_chunks(share).map(link_share).unzip();
    let mut listed = linker();
    listed.link_edge_list();
    let mut links: Vec<(Ends, Link)> = links.into_iter().flatten().chain(listed.links).collect();
    links.par_sort_by_key(|(ends, _)| *ends);

    let source = |((_, from), _): &(Ends, Link)| if let Upstream::Source(table) = from { Some(*table) } else { None };
    let tables: BTreeSet<TableName> = links.iter().filter_map(source).collect::<HashSet<_>>().into_iter().collect();
    graph.sources = tables.into_iter().map(|table| Source { table, declared: project.source(&table) }).collect();
    let edge = |found: &[(Ends, Link)]| {
        let (to, from) = found[0].0;
        let from = match from {
            Upstream::Task(node) => node,
            Upstream::Source(table) => graph.source_node(table)?,
        };
        let mut links = Vec::with_capacity(found.len());
        found.iter().for_each(|(_, link)| push_new(&mut links, link.clone()));
        Some(Edge { from, to, links })
    };
    graph.edges = links.par_chunk_by(|a, b| a.0 == b.0).filter_map(edge).collect();
    graph.future_reads = future_reads.concat();
}

/// Repeats come close together, from the several writes of one script.
fn push_new<T: PartialEq>(known: &mut Vec<T>, item: T) {
    if !known.iter().rev().take(8).any(|other| *other == item) {
        known.push(item);
    }
}

impl Linker<'_> {
    fn add(&mut self, from: Upstream, to: Node, link: Link) {
        push_new(&mut self.links, ((to, from), link));
    }

    fn link_task(&mut self, reader: Node) {
        let (graph, project) = (self.graph, self.project);
        let settings = graph.tasks[reader].settings();
        let patterns = |key: &str| {
            Some(settings.list(key)).filter(|list| !list.is_empty()).map(|list| project.table_patterns(list))
        };
        let (ignored, previous) = (patterns("ignore"), patterns("reads_previous"));
        let ignored_tasks: Vec<Node> =
            settings.list("ignore").iter().filter_map(|name| graph.names.get(name)).flatten().copied().collect();
        let names = |patterns: &Option<Patterns>, read: &Read| {
            patterns.as_ref().is_some_and(|patterns| {
                patterns.is_match(&read.table) || read.via.is_some_and(|view| patterns.is_match(&view))
            })
        };
        for read in
            graph.tasks[reader].access.reads.iter().filter(|read| !names(&ignored, read) && read.own != Own::Created)
        {
            self.link_read(reader, read, names(&previous, read), &ignored_tasks);
        }
        let order =
            |table| Link { table, via: None, days: Days::TONIGHT, reason: Reason::DependsOn, span: Span::default() };
        self.depends_on[reader].iter().for_each(|upstream| self.add(Upstream::Task(*upstream), reader, order(None)));
        for table in settings
            .list("depends_on")
            .iter()
            .filter(|name| graph.tasks_matching(name, project).is_empty())
            .map(|name| project.table(name))
        {
            if project.source(&table).is_some() && !Patterns::is_glob(&table) {
                self.add(Upstream::Source(table), reader, order(Some(table)));
            }
        }
    }

    fn link_read(&mut self, reader: Node, read: &Read, wants_previous: bool, ignored_tasks: &[Node]) {
        let (graph, task) = (self.graph, &self.graph.tasks[reader]);
        let link =
            |days: Days, reason: Reason| Link { table: Some(read.table), via: read.via, days, reason, span: read.span };
        let by_filter = |days: Days| match () {
            () if wants_previous && days.nearest == 0 => link(days.before_tonight(), Reason::ReadsPrevious),
            () if days.nearest > 0 => link(days, Reason::EarlierPartitions),
            () => link(days, if days == Days::ANY { Reason::NoProof } else { Reason::Tonight }),
        };
        let (mut is_filled, mut reaches, mut own_days, mut just_written) =
            (read.own != Own::No, Vec::new(), None::<Days>, read.own != Own::No);
        for (writer, index) in graph.tables.possible_writers(read.table, read.shape) {
            let (other, write) = (&graph.tasks[writer], &graph.tasks[writer].access.writes[index]);
            let reach = self.prover.reach(&read.filter, task.cadence, &write.values, other.cadence);
            let Some(days) = days_of(reach) else { continue };
            reaches.push(reach);
            is_filled |= write.fills;
            let reads_too = |own: bool| {
                other.access.reads.iter().any(|its| its.table == write.table && (its.own != Own::No) == own)
            };
            if writer == reader {
                just_written |= write.statement < read.statement && days == Days::TONIGHT;
                own_days = Some(own_days.map_or(days, |own| own.hull(days)));
            } else if ignored_tasks.contains(&writer) || read.own != Own::No && reads_too(true) {
                // Ignored; or each of the two reads back only what it has just overwritten.
            } else if days.nearest == 0
                && reads_too(false)
                && task.access.writes.iter().any(|own| own.table == read.table)
                && self.is_ordered(reader, writer)
            {
                self.add(Upstream::Task(writer), reader, link(days.before_tonight(), Reason::OrderedBefore));
            } else {
                if wants_previous && days.nearest == 0 {
                    self.add(Upstream::Task(reader), writer, link(Days::TONIGHT, Reason::WaitsForReader));
                }
                self.add(Upstream::Task(writer), reader, by_filter(days));
            }
        }
        if let Some(days) = own_days.filter(|days| read.own == Own::No && !(just_written && *days == Days::TONIGHT)) {
            self.add(Upstream::Task(reader), reader, link(days.before_tonight(), Reason::OwnTable));
        }
        let is_named = !self.project.source_keys.naming(&read.table).is_empty();
        if (is_named || !is_filled) && read.own == Own::No && !self.catalog.is_view(read.table) {
            let project = self.project;
            let declared = self.declared.entry(read.table).or_insert_with(|| project.source(&read.table)).as_ref();
            let columns = graph.tables.partition_columns(read, &graph.tasks, self.catalog, declared);
            let (lag, cadence) = declared.map(|source| (source.lag, source.cadence)).unwrap_or_default();
            let prove =
                |values: &[_]| self.prover.reach(&read.filter, task.cadence, values, cadence.unwrap_or_default());
            let reach = reach_into_source(read, &columns, lag.unwrap_or(0), prove);
            reaches.push(reach);
            self.add(Upstream::Source(read.table), reader, by_filter(days_of(reach).unwrap_or(Days::ANY)));
        }
        if !reaches.is_empty() && reaches.iter().all(|reach| *reach == Reach::Future) {
            self.future_reads.push((reader, read.table, read.span));
        }
    }

    /// Whether a chain of `depends_on` puts `first` before `second`.
    fn is_ordered(&self, first: Node, second: Node) -> bool {
        let (mut open, mut seen) = (vec![second], HashSet::default());
        while let Some(task) = open.pop() {
            open.extend(self.depends_on[task].iter().filter(|upstream| seen.insert(**upstream)));
        }
        seen.contains(&first)
    }

    fn link_edge_list(&mut self) {
        let (graph, project) = (self.graph, self.project);
        for (row, (upstream, downstream, _)) in
            project.edge_list.rows.iter().enumerate().filter(|(_, row)| !row.0.is_empty())
        {
            let mut from: Vec<Upstream> =
                graph.tasks_named(upstream, project).into_iter().map(Upstream::Task).collect();
            let table = (!graph.names.contains_key(upstream)).then(|| project.table(upstream));
            from.extend(table.filter(|table| project.source(table).is_some()).map(Upstream::Source));
            let is_source = !graph.names.contains_key(downstream) && project.source(downstream).is_some();
            for to in graph.tasks_named(downstream, project).into_iter().filter(|_| !is_source) {
                let ignored = graph.tasks[to].settings().list("ignore");
                if ignored.is_empty()
                    || !(ignored.contains(upstream)
                        || project.table_patterns(ignored).is_match(&project.table(upstream)))
                {
                    // Schedulers export a job's wait for its own last run as an edge to itself.
                    let days = |from: Upstream| {
                        if from == Upstream::Task(to) { Days::TONIGHT.before_tonight() } else { Days::TONIGHT }
                    };
                    from.iter().for_each(|from| {
                        self.add(
                            *from,
                            to,
                            Link {
                                table,
                                via: None,
                                days: days(*from),
                                reason: Reason::Listed(row),
                                span: Span::default(),
                            },
                        )
                    });
                }
            }
        }
    }
}

fn days_of(reach: Reach) -> Option<Days> {
    match reach {
        Reach::Nothing => None,
        Reach::Future => Some(Days::TONIGHT),
        Reach::Days(days) => Some(days),
    }
}
