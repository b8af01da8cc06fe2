//! Finding tasks and sources by what a user types.

use super::{Direction, Edge, Graph, Node};
use crate::model::{Error, Result, nearest};
use crate::settings::{Patterns, Project};

impl Graph {
    /// The tasks that have `name` as their id or path, or else write a table of that name.
    pub fn tasks_named(&self, name: &str, project: &Project) -> Vec<Node> {
        self.names
            .get(name.trim_start_matches("./"))
            .cloned()
            .unwrap_or_else(|| self.tables.makers(project.table(name), &self.tasks))
    }

    /// Returns the tasks that a name stands for, or whose ids or paths a glob matches.
    pub fn tasks_matching(&self, pattern: &str, project: &Project) -> Vec<Node> {
        let named = self.tasks_named(pattern, project);
        if !named.is_empty() || !Patterns::is_glob(pattern) {
            return named;
        }
        let names = Patterns::of_names([pattern]).unwrap_or_default();
        let tables = project.table_patterns([pattern]);
        let matches = |task: &super::Task| {
            names.is_match(&task.id)
                || task.path().is_some_and(|path| pattern.contains('/') && names.is_match(path))
                || task.access.results().any(|write| tables.is_match(&write.table))
        };
        (0..self.tasks.len()).filter(|task| matches(&self.tasks[*task])).collect()
    }

    /// The tasks and sources that a name or a glob stands for; an error if there is none.
    pub fn find(&self, pattern: &str, project: &Project) -> Result<Vec<Node>> {
        let mut nodes = self.tasks_matching(pattern, project);
        if !self.names.contains_key(pattern) {
            let tables = project.table_patterns([pattern]);
            nodes.extend((self.tasks.len()..self.node_count()).filter(|node| tables.is_match(self.name(*node))));
        }
        if nodes.is_empty() {
            let help = self
                .nearest_name(pattern)
                .map_or("`sqldag graph` lists them".into(), |near| format!("did you mean `{near}`?"));
            return Err(Error::new(format!("`{pattern}` is no task, script or table of this project")).help(help));
        }
        Ok(nodes)
    }

    /// A shortest chain of one edge or more between two groups, in either direction, within one run if there is one.
    pub fn chain_between(&self, a: &[Node], b: &[Node]) -> Option<Vec<&Edge>> {
        [(a, b, true), (b, a, true), (a, b, false), (b, a, false)].into_iter().find_map(|(from, to, only_same_run)| {
            let counts = |edge: &Edge| !only_same_run || edge.is_same_run();
            let search = self.search(from.iter().copied(), Direction::Down, counts);
            let last = search
                .found
                .iter()
                .flat_map(|node| self.edges_from(*node))
                .find(|edge| counts(edge) && to.contains(&edge.to))?;
            Some(
                search
                    .path_to(last.from)
                    .windows(2)
                    .filter_map(|pair| self.edge(pair[0], pair[1]))
                    .chain([last])
                    .collect(),
            )
        })
    }

    pub fn nearest_name(&self, raw: &str) -> Option<&str> {
        let tables = self
            .tables
            .written()
            .chain(self.sources.iter().map(|source| source.table))
            .map(|table| -> &str { table.as_str() });
        nearest(raw, self.names.keys().map(String::as_str).chain(tables))
    }

    /// The nodes of a selection: names or globs separated by commas or spaces, with `+` before for all that is
    /// upstream and `+` after for all that is downstream.
    pub fn select(&self, selection: &str, project: &Project) -> Result<Vec<bool>> {
        let is_one_name = self.names.contains_key(selection.trim_matches('+'));
        let separators: &[char] = if is_one_name {
            &[]
        } else if selection.contains('{') {
            &[' ']
        } else {
            &[',', ' ']
        };
        let mut selected = vec![false; self.node_count()];
        for term in selection.split(separators).filter(|term| !term.is_empty()) {
            let nodes = self.find(term.trim_matches('+'), project)?;
            for (direction, wanted) in [(Direction::Up, term.starts_with('+')), (Direction::Down, term.ends_with('+'))]
            {
                for node in self.search(nodes.iter().copied(), direction, |_| wanted).found {
                    selected[node] = true;
                }
            }
        }
        Ok(selected)
    }
}
