//! Whether a task really needs a source that it waits for, by following its columns upstream.

use std::collections::{BTreeSet, VecDeque};

use super::{Graph, Node, Search};
use crate::model::{HashMap, Name, TableName};
use crate::resolve::Scripts;
use crate::resolve::columns::{Origin, Output, Source, Use};
use crate::sql::plan::{Action, Plan};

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
    /// Each of its tables with the columns that the source feeds. Empty where the source feeds none.
    pub tables: Vec<(TableName, Vec<Name>)>,
}

/// A part of a table, as one task reads it.
type Demand = (Node, Origin);

#[derive(Clone, Copy)]
struct Step {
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
    queue: VecDeque<Step>,
    seen: HashMap<Demand, Step>,
    /// The tasks whose results are used, and the tables that only repeat their rows.
    used: BTreeSet<Node>,
    repeats: BTreeSet<TableName>,
    opaque: Option<Node>,
}

impl Graph {
    /// `exposed` is the search from the source down over same-run edges.
    pub fn need(&self, task: Node, source: Node, exposed: &Search, scripts: &Scripts) -> Need {
        let new_walk = || Walk {
            graph: self,
            scripts,
            source,
            exposed,
            queue: VecDeque::new(),
            seen: HashMap::default(),
            used: BTreeSet::new(),
            repeats: BTreeSet::new(),
            opaque: None,
        };
        let mut walk = new_walk();
        let outputs = walk.enter(task);
        if outputs.is_empty() {
            walk.opaque.get_or_insert(task);
        }
        walk.demand(task, outputs.iter().flat_map(Output::all_sources), None, true);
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
            let is_fed = |sources: &[Source]| {
                let mut walk = new_walk();
                walk.demand(*user, sources, None, true);
                walk.run().is_some()
            };
            let fed = |output: &Output| {
                let named = output.columns.iter().filter(|(_, sources)| is_fed(sources)).map(|(name, _)| *name);
                Some((output.table?, named.chain(is_fed(&output.unnamed).then(|| Name::from("*"))).collect::<Vec<_>>()))
            };
            let written = self.tasks[*user].access.written_tables();
            Split {
                task: *user,
                tables: self
                    .outputs(*user, scripts)
                    .iter()
                    .filter_map(fed)
                    .filter(|(table, columns)| !columns.is_empty() && written.contains(table))
                    .collect(),
            }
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

    pub fn outputs<'a>(&self, task: Node, scripts: &'a Scripts) -> &'a [Output] {
        self.tasks[task].script.as_ref().map_or(&[], |(script, _)| &scripts.columns[*script].outputs)
    }
}

impl<'a> Walk<'a> {
    /// Notes that a task's result is used. What it takes without SQL to show for it cannot be followed.
    fn enter(&mut self, task: Node) -> &'a [Output] {
        if self.used.insert(task) {
            let own = &self.graph.tasks[task];
            let plan = own.script.as_ref().map(|(script, _)| &self.scripts.all[*script].plan);
            let loads_its_export =
                |plan: &Plan| own.access.exports && plan.actions().any(|action| matches!(action, Action::Load { .. }));
            let is_broken = plan.is_some_and(|plan| plan.error().is_some() || loads_its_export(plan));
            let exposed =
                self.graph.edges_into(task).filter(|edge| edge.is_same_run() && self.exposed.reached(edge.from));
            let declared = |link: &super::Link| link.span.end == 0 || !link.carries_data();
            if is_broken || exposed.flat_map(|edge| &edge.links).any(declared) {
                self.opaque.get_or_insert(task);
            }
        }
        self.graph.outputs(task, self.scripts)
    }

    fn demand<'s>(
        &mut self,
        task: Node,
        sources: impl IntoIterator<Item = &'s Source>,
        previous: Option<Demand>,
        certain: bool,
    ) {
        let mut sources: Vec<&Source> = sources.into_iter().collect();
        sources.sort_by_key(|source| (source.usage, source.origin));
        for source in sources {
            let step = Step { demand: (task, source.origin), previous, certain: certain && source.certain };
            if source.usage == Use::Repeats {
                self.repeats.extend(source.origin.table());
            } else if self.seen.get(&step.demand).is_none_or(|known| step.certain && !known.certain) {
                self.seen.insert(step.demand, step);
                self.queue.push_back(step);
            }
        }
    }

    /// The step that reaches the source, a certain one if there is any.
    fn run(&mut self) -> Option<Step> {
        let mut hit = None;
        while let Some(step) = self.queue.pop_front() {
            let (reader, Some(table)) = (step.demand.0, step.demand.1.table()) else { continue };
            let views = self
                .scripts
                .catalog
                .views(table)
                .iter()
                .flat_map(|view| self.scripts.columns[view.script].outputs.iter());
            let own = self.graph.outputs(reader, self.scripts);
            views
                .chain(own)
                .filter(|output| output.table == Some(table))
                .for_each(|output| self.follow(step, reader, output));
            for edge in self.graph.edges_into(reader).filter(|edge| self.exposed.reached(edge.from)) {
                if !edge
                    .links
                    .iter()
                    .any(|link| link.table == Some(table) && link.days.nearest == 0 && link.carries_data())
                {
                    continue;
                }
                if edge.from == self.source && step.certain {
                    return Some(step);
                } else if edge.from == self.source {
                    hit = hit.or(Some(step));
                    continue;
                }

                let outputs: Vec<&Output> = self
                    .enter(edge.from)
                    .iter()
                    .filter(|output| output.table.is_some_and(|own| own.stem() == table.stem()))
                    .collect();
                if outputs.is_empty() {
                    self.opaque.get_or_insert(edge.from);
                }
                outputs.into_iter().for_each(|output| self.follow(step, edge.from, output));
            }
        }
        hit
    }

    fn follow(&mut self, step: Step, writer: Node, output: &Output) {
        let previous = Some(step.demand);
        let columns = output.columns.iter().flat_map(|(_, sources)| sources.iter()).chain(output.unnamed.iter());
        match step.demand.1 {
            Origin::Rows(_) => self.demand(writer, &*output.rows, previous, step.certain),
            Origin::Column(table, column) => match output.sources_of(column) {
                Some(sources) => self.demand(writer, &*sources, previous, step.certain),
                None if self.scripts.catalog.schema(table).is_some_and(|schema| schema.certain) => {}
                // The writer has no item of that name, so without the table's DDL it could be any of them.
                None => self.demand(writer, columns, previous, false),
            },
            _ => self.demand(writer, columns, previous, step.certain),
        }
    }

    fn verdict(&self, hit: Step, task: Node) -> Need {
        let steps: Vec<Step> = std::iter::successors(Some(hit), |step| self.seen.get(&step.previous?).copied())
            .take(self.seen.len())
            .collect();
        if hit.certain {
            let mut chain: Vec<Node> =
                std::iter::once(self.source).chain(steps.iter().map(|step| step.demand.0)).chain([task]).collect();
            chain.dedup();
            let describe = |step: &Step| match step.demand.1 {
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
