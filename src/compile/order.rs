//! The order in which scripts are bound: each after those whose queries give a table that it names its columns. It also
//! comes after those that fill such a table, to learn its keys, unless that would close a circle.

use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;

use super::Script;
use crate::bind::Catalog;
use crate::model::{HashMap, TableName};
use crate::settings::Role;

pub struct Order {
    /// The scripts of one level need nothing of each other.
    pub levels: Vec<Vec<usize>>,
    definers: HashMap<TableName, Definers>,
}

/// The scripts that create a table with no declared columns or, if none does, those that insert into it.
#[derive(Default)]
struct Definers {
    create_it: bool,
    /// The scripts, in order.
    scripts: Vec<usize>,
}

struct Levels<'a> {
    scripts: &'a [Script],
    order: &'a Order,
    of_script: Vec<Option<usize>>,
    of_table: HashMap<TableName, usize>,
    fillers: &'a Fillers,
    after_fillers: HashMap<TableName, usize>,
}

/// Who fills each table, and which scripts and tables lie on a circle together.
struct Fillers {
    /// For each table, its node after those of the scripts, and the scripts that fill it.
    tables: HashMap<TableName, (usize, Vec<usize>)>,
    circle_of: Vec<usize>,
}

impl Fillers {
    fn of(scripts: &[Script], definers: &HashMap<TableName, Definers>) -> Self {
        let mut tables: HashMap<TableName, (usize, Vec<usize>)> = HashMap::default();
        let mut edges: Vec<(usize, usize)> = Vec::new();
        for (index, script) in scripts.iter().enumerate().filter(|(_, script)| script.role != Role::Unscheduled) {
            let defined =
                script.outline.defined_tables().map(|(table, _)| table).filter(|it| definers.contains_key(it));
            for table in script.outline.filled_tables().iter().copied().chain(defined) {
                let next = scripts.len() + tables.len();
                let (node, fillers) = tables.entry(table).or_insert((next, Vec::new()));
                if fillers.last() != Some(&index) {
                    fillers.push(index);
                    edges.push((index, *node));
                }
            }
        }
        for (index, script) in scripts.iter().enumerate() {
            edges.extend(script.outline.tables.iter().filter_map(|table| Some((tables.get(table)?.0, index))));
        }
        let graph: DiGraph<(), ()> = DiGraph::from_edges(edges.iter().map(|(from, to)| (*from as u32, *to as u32)));
        let mut circle_of = vec![usize::MAX; scripts.len() + tables.len()];
        for (circle, nodes) in kosaraju_scc(&graph).into_iter().enumerate() {
            for node in nodes {
                circle_of[node.index()] = circle;
            }
        }
        Self { tables, circle_of }
    }
}

impl Order {
    pub fn of(scripts: &[Script], catalog: &Catalog) -> Self {
        let mut order = Self { levels: Vec::new(), definers: HashMap::default() };
        for (index, script) in scripts.iter().enumerate().filter(|(_, script)| script.role != Role::Unscheduled) {
            for (table, creates) in script
                .outline
                .defined_tables()
                .filter(|(table, _)| catalog.entry(*table).is_none_or(|entry| !entry.is_defined))
            {
                let definers = order.definers.entry(table).or_default();
                if creates && !definers.create_it {
                    *definers = Definers { create_it: true, scripts: Vec::new() };
                }
                if creates == definers.create_it && definers.scripts.last() != Some(&index) {
                    definers.scripts.push(index);
                }
            }
        }
        let mut levels = Levels {
            scripts,
            order: &order,
            of_script: vec![None; scripts.len()],
            of_table: HashMap::default(),
            fillers: &Fillers::of(scripts, &order.definers),
            after_fillers: HashMap::default(),
        };
        let mut by_level: Vec<(usize, usize)> =
            (0..scripts.len()).map(|script| (levels.script(script), script)).collect();
        by_level.sort_unstable();
        order.levels = by_level
            .chunk_by(|a, b| a.0 == b.0)
            .map(|level| level.iter().map(|(_, script)| *script).collect())
            .collect();
        order
    }

    pub fn defines(&self, script: usize, table: TableName) -> bool {
        self.definers.get(&table).is_some_and(|definers| definers.scripts.binary_search(&script).is_ok())
    }
}

impl Levels<'_> {
    /// Returns a script's level. Within a cycle, the first script that is met goes last, and the others see its table's
    /// schema as unknown.
    fn script(&mut self, script: usize) -> usize {
        if let Some(level) = self.of_script[script] {
            return level;
        }
        self.of_script[script] = Some(0);
        let order = self.order;
        let named = &self.scripts[script].outline.tables;
        let level = named
            .iter()
            .filter(|table| !order.defines(script, **table))
            .map(|table| self.table(*table))
            .max()
            .unwrap_or(0);
        let level = named.iter().map(|table| self.after_fillers(*table, script)).fold(level, usize::max);
        self.of_script[script] = Some(level);
        level
    }

    fn after_fillers(&mut self, table: TableName, reader: usize) -> usize {
        let Fillers { tables, circle_of } = self.fillers;
        let Some((_, fillers)) = tables.get(&table).filter(|(node, _)| circle_of[*node] != circle_of[reader]) else {
            return 0;
        };
        if let Some(level) = self.after_fillers.get(&table) {
            return *level;
        }
        let level = fillers.iter().map(|script| self.script(*script) + 1).max().unwrap_or(0);
        self.after_fillers.insert(table, level);
        level
    }

    fn table(&mut self, table: TableName) -> usize {
        let Some(definers) = self.order.definers.get(&table) else { return 0 };
        if let Some(level) = self.of_table.get(&table) {
            return *level;
        }
        let level = definers.scripts.iter().map(|script| self.script(*script) + 1).max().unwrap_or(0);
        self.of_table.insert(table, level);
        level
    }
}
