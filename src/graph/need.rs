//! Whether a task really needs a source that it waits for, by following its columns upstream.

use std::collections::{BTreeSet, VecDeque};

use super::{Graph, Node, Search};
use crate::compile::{Script, Scripts};
use crate::lineage::columns::{Columns, Origin, Output, Source, Use};
use crate::model::{HashMap, HashSet, Name, TableName};

pub enum Need {
    /// The tasks from the source on, and the columns that lead through them.
    Needed {
        chain: Vec<Node>,
        path: Vec<String>,
    },
    Avoidable {
        splits: Vec<Split>,
        assumes_unique_key: bool,
    },
    /// The tables whose schemas would settle it, or else the task whose use of its inputs is unknown.
    Unknown {
        schemas: Vec<TableName>,
        opaque: Option<Node>,
    },
}

/// A task that mixes the source's columns with some that the core task uses.
pub struct Split {
    pub task: Node,
    /// Each of the task's tables, with the columns that the source feeds. The list is empty if the source feeds none.
    pub tables: Vec<(TableName, Vec<Name>)>,
}

/// A part of a table, as one task reads it.
type Demand = (Node, Origin);

#[derive(Clone, Copy)]
struct Hop {
    demand: Demand,
    previous: Option<Demand>,
    certain: bool,
}

struct Walk<'a> {
    graph: &'a Graph,
    scripts: &'a Scripts,
    source: Node,
    /// The tasks that wait for the source, directly or not. No other can lead to it.
    exposed: &'a Search,
    queue: VecDeque<Hop>,
    seen: HashMap<Demand, Hop>,
    /// The shared sets that have been opened, by the task that asked, the script that has them, and the step's certainty.
    opened: HashMap<(Node, *const Columns, bool), HashSet<Source>>,
    /// The tasks whose results are used, and the tables that only repeat their rows.
    used: BTreeSet<Node>,
    repeats: BTreeSet<TableName>,
    opaque: Option<Node>,
}

impl Graph {
    /// Works out whether a task needs a source. `exposed` is the search from the source down over same-run edges.
    pub fn need(&self, task: Node, source: Node, exposed: &Search, scripts: &Scripts) -> Need {
        let new_walk = || Walk {
            graph: self,
            scripts,
            source,
            exposed,
            queue: VecDeque::new(),
            seen: HashMap::default(),
            opened: HashMap::default(),
            used: BTreeSet::new(),
            repeats: BTreeSet::new(),
            opaque: None,
        };
        let mut walk = new_walk();
        match walk.enter(task).filter(|columns| !columns.outputs.is_empty()) {
            Some(columns) => {
                walk.demand(task, columns, columns.outputs.iter().flat_map(Output::all_sources), None, true);
            }
            None => _ = walk.opaque.get_or_insert(task),
        }
        match walk.run() {
            Some(hit) => return walk.verdict(hit, task),
            None if walk.opaque.is_some() => return Need::Unknown { schemas: Vec::new(), opaque: walk.opaque },
            None => {}
        }
        let takes_unused_input = |user: &&Node| {
            self.edges_into(**user)
                .any(|edge| edge.is_same_run() && exposed.reached(edge.from) && !walk.used.contains(&edge.from))
        };
        let split = |user: &Node| {
            let Some(columns) = self.tasks[*user].script(scripts).map(Script::columns) else {
                return Split { task: *user, tables: Vec::new() };
            };
            // Columns that have a set in common share its answer.
            let mut answers: HashMap<Source, bool> = HashMap::default();
            let mut is_fed = |sources: &[Source]| {
                sources.iter().any(|source| {
                    *answers.entry(*source).or_insert_with(|| {
                        let mut walk = new_walk();
                        walk.demand(*user, columns, [source], None, true);
                        walk.run().is_some()
                    })
                })
            };
            let written = self.tasks[*user].access.written_tables();
            let fed = |output: &Output| {
                let table = output.table.filter(|table| written.contains(table))?;
                let mut names: Vec<Name> =
                    output.columns.iter().filter(|column| is_fed(&column.sources)).map(|column| column.name).collect();
                if is_fed(&output.unnamed) {
                    names.push(Name::from("*"));
                }
                (!names.is_empty()).then_some((table, names))
            };
            Split { task: *user, tables: columns.outputs.iter().filter_map(fed).collect() }
        };
        let splits: Vec<Split> = walk.used.iter().filter(takes_unused_input).map(split).collect();
        let leads_to_source = |table: &TableName| {
            self.name(source) == table.as_str()
                || self.tables.writers(*table).iter().any(|(writer, _)| exposed.reached(*writer))
                || scripts.catalog.is_view(*table)
                || walk.used.iter().any(|user| self.tasks[*user].access.is_scratch(*table))
        };
        Need::Avoidable { splits, assumes_unique_key: walk.repeats.iter().any(leads_to_source) }
    }
}

impl<'a> Walk<'a> {
    /// Notes that a task's result is used. What it takes without SQL to show for it cannot be followed.
    fn enter(&mut self, task: Node) -> Option<&'a Columns> {
        let access = &self.graph.tasks[task].access;
        let script = self.graph.tasks[task].script(self.scripts);
        if self.used.insert(task) {
            let is_broken =
                script.is_some_and(|script| script.error().is_some()) || access.exports && access.loads_files;
            let exposed =
                self.graph.edges_into(task).filter(|edge| edge.is_same_run() && self.exposed.reached(edge.from));
            if is_broken || exposed.flat_map(|edge| &edge.links).any(|link| link.span.is_none() || !link.carries_data())
            {
                self.opaque.get_or_insert(task);
            }
        }
        script.map(Script::columns)
    }

    fn demand<'s>(
        &mut self,
        task: Node,
        columns: &Columns,
        sources: impl IntoIterator<Item = &'s Source>,
        previous: Option<Demand>,
        certain: bool,
    ) {
        let mut sources = columns
            .expand_new(sources, Use::Repeats, self.opened.entry((task, columns, certain)).or_default())
            .to_vec();
        sources.sort_by_key(|source| (source.usage, source.origin));
        for source in sources {
            let step = Hop { demand: (task, source.origin), previous, certain: certain && source.certain };
            if source.usage == Use::Repeats {
                self.repeats.extend(source.origin.table());
            } else if self.seen.get(&step.demand).is_none_or(|known| step.certain && !known.certain) {
                self.seen.insert(step.demand, step);
                self.queue.push_back(step);
            }
        }
    }

    /// The step that reaches the source, a certain one if there is any.
    fn run(&mut self) -> Option<Hop> {
        let mut hit = None;
        while let Some(step) = self.queue.pop_front() {
            let reader = step.demand.0;
            let Some(table) = step.demand.1.table() else { continue };
            let scripts = self.scripts;
            let views = scripts.catalog.queries(table).iter().map(|view| &scripts.all[view.script]);
            for columns in views.chain(self.graph.tasks[reader].script(scripts)).map(Script::columns) {
                for output in columns.outputs.iter().filter(|output| output.table == Some(table)) {
                    self.follow(step, reader, columns, output);
                }
            }
            for edge in self.graph.edges_into(reader).filter(|edge| self.exposed.reached(edge.from)) {
                if !edge
                    .links
                    .iter()
                    .any(|link| link.table == Some(table) && !link.days.is_past() && link.carries_data())
                {
                    continue;
                }
                if edge.from == self.source && step.certain {
                    return Some(step);
                } else if edge.from == self.source {
                    hit = hit.or(Some(step));
                    continue;
                }

                let stores_it = |output: &&Output| output.table.is_some_and(|stored| stored.stem() == table.stem());
                match self.enter(edge.from).filter(|columns| columns.outputs.iter().any(|output| stores_it(&output))) {
                    Some(columns) => {
                        for output in columns.outputs.iter().filter(stores_it) {
                            self.follow(step, edge.from, columns, output);
                        }
                    }
                    None => _ = self.opaque.get_or_insert(edge.from),
                }
            }
        }
        hit
    }

    fn follow(&mut self, step: Hop, writer: Node, columns: &Columns, output: &Output) {
        let previous = Some(step.demand);

        match step.demand.1 {
            Origin::Rows(_) => self.demand(writer, columns, &*output.rows, previous, step.certain),
            Origin::Column(table, column) => match output.sources_of(column) {
                Some(sources) => self.demand(writer, columns, &*sources, previous, step.certain),
                None if self.scripts.catalog.schema(table).is_some_and(|schema| schema.certain) => {}
                // The writer has no item of that name, so without the table's DDL it could be any of them.
                None => self.demand(writer, columns, output.column_sources(), previous, false),
            },
            _ => self.demand(writer, columns, output.column_sources(), previous, step.certain),
        }
    }

    fn verdict(&self, hit: Hop, task: Node) -> Need {
        let steps: Vec<Hop> = std::iter::successors(Some(hit), |step| self.seen.get(&step.previous?).copied())
            .take(self.seen.len())
            .collect();
        if hit.certain {
            let mut chain: Vec<Node> =
                std::iter::once(self.source).chain(steps.iter().map(|step| step.demand.0)).chain([task]).collect();
            chain.dedup();
            let describe = |step: &Hop| match step.demand.1 {
                Origin::Column(table, column) => format!("{table}.{column}"),
                Origin::Rows(table) => format!("the rows of {table}"),
                other => format!("{}.*", other.table().map_or("", TableName::as_str)),
            };
            return Need::Needed { chain, path: steps.iter().map(describe).collect() };
        }
        let first_doubt = steps.iter().rev().find(|step| !step.certain).unwrap_or(&hit);
        let beside = self
            .seen
            .values()
            .filter(|step| !step.certain && step.previous == first_doubt.previous)
            .map(|step| step.demand);
        let tables = beside.chain(first_doubt.previous).filter_map(|(_, origin)| origin.table());
        let undeclared =
            tables.filter(|table| self.scripts.catalog.schema(*table).is_none_or(|schema| !schema.certain));
        Need::Unknown { schemas: undeclared.collect::<BTreeSet<_>>().into_iter().collect(), opaque: None }
    }
}
