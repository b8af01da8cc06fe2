//! Lets a task keep the runs that it made under an earlier id.

use super::{History, Run};
use crate::graph::{Analysis, Node};
use crate::model::{HashMap, Name};

impl History {
    /// A name that the graph lacks goes to the task whose `renamed_from` has it. Or else it goes to the only task that
    /// has its file name, or writes the table that it ends in, provided that the task's own runs all came later.
    pub fn following_renames(mut self, Analysis { project, graph, .. }: &Analysis) -> Self {
        let is_unknown = |name: &&Name| graph.node(name).is_none() && graph.tasks_named(name, project).is_empty();
        let mut unknown: Vec<Name> = self.runs.keys().filter(is_unknown).copied().collect();
        // The latest name comes first, so that each earlier one ends before the runs that the task has by then.
        unknown.sort_by_key(|name| (std::cmp::Reverse(self.runs[name].last().map(|run| run.day)), *name));
        let mut heirs: HashMap<&str, Vec<Node>> = HashMap::default();
        for (node, task) in graph.tasks.iter().enumerate().filter(|_| !unknown.is_empty()) {
            let tables = task.access.result_tables();
            let tails = tables
                .iter()
                .flat_map(|table| [table.as_str(), table.bare()])
                .chain(task.id.as_str().rsplit('.').next());
            for name in tails.filter(|_| task.script.is_some()).chain(task.settings().renamed_from.iter()) {
                let nodes = heirs.entry(name).or_default();
                if nodes.last() != Some(&node) {
                    nodes.push(node);
                }
            }
        }
        for old in unknown {
            let tails = old.match_indices('.').map(|(at, _)| &old[at + 1..]);
            let found = [old.as_str()].into_iter().chain(tails).find_map(|name| heirs.get(name));
            let Some(&[heir]) = found.map(Vec::as_slice) else { continue };
            let task = Name::from(graph.name(heir));
            let is_said = graph.tasks[heir].settings().renamed_from.contains(&old);
            let own = self.runs.get(&task).cloned().unwrap_or_default();
            let came_later = own.first().zip(self.runs[&old].last()).is_none_or(|(first, last)| first.day >= last.day);
            if is_said || came_later && old.contains('.') {
                let earlier = self.runs.remove(&old).into_iter().flatten().map(|run| Run { task, ..run });
                self.runs.extend(Self::of(earlier.chain(own)).runs);
            }
        }
        self
    }
}
