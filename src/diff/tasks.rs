//! Pairs the nodes of two graphs.

use std::collections::BTreeSet;

use crate::bind::Outline;
use crate::graph::{Analysis, Node, Task};
use crate::model::{HashMap, TableName};
use crate::settings::TaskSettings;

pub struct TaskChanges {
    pub added: Vec<Node>,
    pub removed: Vec<Node>,
    pub renamed: Vec<(Node, Node)>,
    /// The tasks that differ, each with words for what about it does.
    pub changed: Vec<(Node, Vec<&'static str>)>,
    /// For each node before, its node after; and the other way round.
    pub successor: Vec<Option<Node>>,
    pub predecessor: Vec<Option<Node>>,
    task_count: usize,
}

impl TaskChanges {
    pub fn between(before: &Analysis, after: &Analysis) -> Self {
        let old = &before.graph;
        let new = &after.graph;
        let same_name = |node: Node| {
            old.source(node).map_or_else(|| new.task_node(old.name(node)), |source| new.source_node(source.table))
        };
        let mut successor: Vec<Option<Node>> = (0..old.node_count()).map(same_name).collect();
        // A task that is gone lives on in a new one that writes the same tables, or else has the same SQL.
        let likeness = |analysis: &Analysis, task: &Task| -> (BTreeSet<TableName>, Option<u64>) {
            let tables = task.access.result_tables();
            let sql = outline(analysis, task).map(|outline| outline.fingerprint).filter(|_| tables.is_empty());
            (tables, sql)
        };
        let mut newcomers: HashMap<_, Vec<Node>> = HashMap::default();
        for (node, task) in new.tasks.iter().enumerate().rev().filter(|(_, task)| old.task_node(&task.id).is_none()) {
            newcomers.entry(likeness(after, task)).or_default().push(node);
        }
        newcomers.remove(&Default::default());
        let mut renamed = Vec::new();
        for (node, task) in old.tasks.iter().enumerate().filter(|(_, task)| new.task_node(&task.id).is_none()) {
            successor[node] = newcomers.get_mut(&likeness(before, task)).and_then(Vec::pop);
            renamed.extend(successor[node].map(|to| (node, to)));
        }
        let mut predecessor = vec![None; new.node_count()];
        for (from, to) in successor.iter().enumerate() {
            if let Some(to) = to {
                predecessor[*to] = Some(from);
            }
        }
        let changed = (0..new.tasks.len()).filter_map(|task| {
            Some((task, differences((before, &old.tasks[predecessor[task]?]), (after, &new.tasks[task]))))
        });
        Self {
            added: (0..new.tasks.len()).filter(|task| predecessor[*task].is_none()).collect(),
            removed: (0..old.tasks.len()).filter(|task| successor[*task].is_none()).collect(),
            changed: changed.filter(|(_, what)| !what.is_empty()).collect(),
            task_count: new.tasks.len(),
            renamed,
            successor,
            predecessor,
        }
    }

    /// Each task that both sides have, before and after.
    pub(super) fn kept(&self) -> impl Iterator<Item = (Node, Node)> {
        (0..self.task_count).filter_map(|task| Some((self.predecessor[task]?, task)))
    }
}

fn outline<'a>(analysis: &'a Analysis, task: &Task) -> Option<&'a Outline> {
    task.script(&analysis.scripts).map(|script| &*script.outline)
}

fn differences((before, old): (&Analysis, &Task), (after, new): (&Analysis, &Task)) -> Vec<&'static str> {
    let old_outline = outline(before, old);
    let new_outline = outline(after, new);
    let text = |task: &Task| task.file().map(|script| script.file.text.split_whitespace().collect::<String>());
    // The fingerprint of a script that cannot be read means nothing.
    let is_broken = [old_outline, new_outline].iter().flatten().any(|outline| outline.error().is_some());
    let sql = old_outline.map(|outline| outline.fingerprint) != new_outline.map(|outline| outline.fingerprint)
        || is_broken && text(old) != text(new);
    let commands = || [&new.settings().command, &new.settings().engine.command].into_iter().flatten();
    let in_commands =
        new.spec.variables.keys().filter(|name| commands().any(|command| command.contains(&format!("{{{name}}}"))));
    let mut programs =
        commands().flat_map(|command| command.split_whitespace()).map(|word| word.trim_start_matches("./"));
    let content = |analysis: &Analysis, path: &str| analysis.project.snapshot.bytes(path).ok();
    let program =
        programs.any(|path| after.project.snapshot.contains(path) && content(before, path) != content(after, path));
    let parts = |analysis: &Analysis, task: &Task| {
        let script = task.script(&analysis.scripts).filter(|script| script.source.form.is_program())?;
        let lines = script
            .side_effects
            .files
            .iter()
            .chain([&script.source.file])
            .flat_map(|file| file.text.lines().map(str::trim));
        Some(crate::model::key_of(lines.filter(|line| !line.is_empty() && !line.starts_with('#')).collect::<Vec<_>>()))
    };
    let program = program || !sql && parts(before, old) != parts(after, new);
    let views = |analysis: &Analysis, task: &Task| {
        let catalog = &analysis.scripts.catalog;
        let definitions = task.access.reads.iter().flat_map(|read| catalog.queries(read.table));
        definitions.map(|view| view.fingerprint).collect::<BTreeSet<_>>()
    };
    let variables = new_outline
        .iter()
        .flat_map(|outline| &outline.variables)
        .chain(in_commands)
        .any(|name| old.spec.variables.get(name) != new.spec.variables.get(name));
    let a = old.settings();
    let b = new.settings();
    let others = |settings: &TaskSettings| TaskSettings {
        core: false,
        deadline: None,
        due_after: None,
        owner: None,
        cron: None,
        ..settings.clone()
    };
    let parts = [
        ("SQL", sql),
        ("variables", variables),
        ("its program", program),
        ("a view that it reads", !sql && views(before, old) != views(after, new)),
        ("cadence", old.due() != new.due()),
        ("core", old.is_marked_core() != new.is_marked_core()),
        ("deadline", a.deadline != b.deadline),
        ("owner", a.owner != b.owner),
        ("settings", others(a) != others(b)),
    ];
    parts.into_iter().filter(|(_, differs)| *differs).map(|(part, _)| part).collect()
}
