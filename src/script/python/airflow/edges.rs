//! The edges within a DAG: `>>` and its kin, and the results that one task hands to another.

use super::Class;
use crate::model::HashSet;
use crate::script::ProgramFindingKind;
use crate::script::flow::Going;
use crate::script::python::Interpreter;
use crate::script::python::heap::{Object, ObjectKind};
use crate::script::python::parameters::Arguments;
use crate::script::python::value::{Id, Value};

use crate::script::text::Location;

/// Results are looked for in lists that nest at most this deep.
const MAX_DEPTH: usize = 4;

/// A group stands for its leaves before an edge, and for its roots after one.
#[derive(Clone, Copy, PartialEq)]
enum Side {
    Before,
    After,
}

impl Interpreter<'_, '_> {
    /// Models an operator such as `>>`. Returns `None` if neither side has anything of Airflow's.
    pub(in crate::script::python) fn airflow_operation(
        &mut self,
        operator: &str,
        left: &Value,
        right: &Value,
    ) -> Option<Value> {
        if self.made.tasks.is_empty() && self.made.dags.is_empty() && !matches!(operator, "&" | "|") {
            return None;
        }
        match operator {
            ">>" => self.join_nodes(left, right),
            "<<" => self.join_nodes(right, left),
            "&" if !self.uris_in(left).is_empty() => return Some(Value::tuple([left.clone(), right.clone()])),
            // Either asset starts the DAG, so neither is sure to have been updated.
            "|" if !self.uris_in(left).is_empty() => {
                return self.make(Class::Asset, "airflow.Asset", &Arguments::of([Value::Unknown], 0)).ok();
            }
            _ => false,
        }
        .then(|| right.clone())
    }

    /// Adds the edges from one value to another, and returns whether either has a task, a group, a label or a DAG.
    fn join_nodes(&mut self, first: &Value, second: &Value) -> bool {
        let has_unknown_side = first.is_unknown() || second.is_unknown();
        let first = self.nodes_in(first, 0);
        let second = self.nodes_in(second, 0);
        if let Some(node) = first.iter().chain(&second).next().filter(|_| has_unknown_side) {
            self.doubt_edges(node.site, "this task has an edge whose other end is not known");
        }
        for (from, to) in first.iter().flat_map(|from| second.iter().map(move |to| (*from, *to))) {
            let before = self.tasks_of(from, Side::Before);
            let after = self.tasks_of(to, Side::After);
            if self.is_joined_on_a_condition(from, to) {
                self.doubt_edges(to.site, "this task has an edge only on a condition that is not known");
            }
            if let Some(label) = self.made.labels.get_mut(&to) {
                label[0].extend(&before);
            }
            if let Some(label) = self.made.labels.get_mut(&from) {
                label[1].extend(&after);
            }
            // A task that has no DAG yet joins that of its neighbour.
            let dag_of = |id: &Id| {
                self.made.tasks.get(id).map_or(self.made.dags.contains_key(id).then_some(*id), |task| task.dag)
            };
            let dag = dag_of(&from).or(dag_of(&to));
            for id in [from, to] {
                if let Some(task) = self.made.tasks.get_mut(&id) {
                    task.dag = task.dag.or(dag);
                }
            }
            self.made.edges.extend(before.iter().flat_map(|from| after.iter().map(move |to| (*from, *to))));
        }
        !first.is_empty() || !second.is_empty()
    }

    fn doubt_edges(&mut self, location: Location, why: &str) {
        self.made.has_unknown_edges = true;
        self.reader.note(ProgramFindingKind::Unknown, location, why);
    }

    /// Returns whether both tasks also exist on some path that does not lead here.
    fn is_joined_on_a_condition(&self, from: Id, to: Id) -> bool {
        let (Some(from), Some(to)) = (self.made.tasks.get(&from), self.made.tasks.get(&to)) else { return false };
        let mut conditions = self.reader.holes.forks.ruled_out.keys();
        conditions.any(|fork| !from.ruled_out.contains_key(fork) && !to.ruled_out.contains_key(fork))
    }

    /// What a DAG tells of the tasks that it has so far. Returns `None` for any other object or attribute.
    pub(in crate::script::python) fn tasks_by_attribute(
        &mut self,
        dag: Id,
        name: &str,
        location: Location,
    ) -> Option<Value> {
        if !self.made.dags.contains_key(&dag)
            || !matches!(name, "tasks" | "task_ids" | "task_dict" | "roots" | "leaves")
        {
            return None;
        }
        let members = self.made.tasks.iter().filter(|(_, task)| task.dag == Some(dag));
        let (tasks, ids): (Vec<Id>, Vec<String>) = members.map(|(id, task)| (*id, task.id.clone())).unzip();
        let chosen = match name {
            "task_ids" => return Some(self.new_list(ids.iter().map(|id| Value::of(id)).collect(), location)),
            "task_dict" => {
                let entries = ids.iter().map(String::as_str).zip(tasks.into_iter().map(Value::Object));
                return Some(self.new_dict(entries, location));
            }
            "roots" => self.outermost(&tasks, Side::After),
            "leaves" => self.outermost(&tasks, Side::Before),
            _ => tasks,
        };
        Some(self.new_list(chosen.into_iter().map(Value::Object).collect(), location))
    }

    fn nodes_in(&mut self, value: &Value, depth: usize) -> Vec<Id> {
        let mut objects = Vec::new();
        let mut nodes = Vec::new();
        self.narrowed(value).objects(&mut objects);
        for id in objects {
            let made = &self.made;
            if made.tasks.contains_key(&id) || made.labels.contains_key(&id) || self.is_dag_or_group(&Value::Object(id))
            {
                nodes.push(id);
            } else if self.as_kind(&Value::Object(id), ObjectKind::Library("xcom")).is_some() {
                self.field(id, "task").objects(&mut nodes);
            } else if let Some(object) =
                self.object(&Value::Object(id)).filter(|it| depth < MAX_DEPTH && !matches!(**it, Object::Record(_)))
            {
                for item in object.values() {
                    nodes.extend(self.nodes_in(item, depth + 1));
                }
            }
        }
        nodes
    }

    fn tasks_of(&self, node: Id, side: Side) -> Vec<Id> {
        if let Some(label) = self.made.labels.get(&node) {
            return label[usize::from(side == Side::After)].clone();
        }
        let Some(group) = self.made.groups.get(&node) else {
            return Vec::from_iter(self.made.tasks.contains_key(&node).then_some(node));
        };
        self.outermost(&group.members, side)
    }

    /// The leaves of some tasks, or their roots.
    fn outermost(&self, tasks: &[Id], side: Side) -> Vec<Id> {
        let members: HashSet<Id> = tasks.iter().copied().collect();
        let mut inner = HashSet::default();
        for member in tasks {
            let from_member =
                self.made.edges.range((*member, Id { number: 0, site: 0 })..).take_while(|edge| edge.0 == *member);
            for (from, to) in from_member.filter(|edge| members.contains(&edge.1)) {
                inner.insert(if side == Side::Before { *from } else { *to });
            }
        }
        tasks.iter().copied().filter(|member| !inner.contains(member)).collect()
    }

    /// `chain` pairs two neighbouring lists item by item. The others join all to all.
    pub(super) fn chain(&mut self, name: &str, arguments: &Arguments) -> Going {
        let values: Vec<&Value> = arguments.values().collect();
        for pair in values.windows(2) {
            let first = self.one_or_several(pair[0], arguments.location)?;
            let second = self.one_or_several(pair[1], arguments.location)?;
            if name == "chain" && first.len() == second.len() {
                for (from, to) in first.iter().zip(&second) {
                    _ = self.join_nodes(from, to);
                }
            } else {
                self.join_nodes(pair[0], pair[1]);
            }
        }
        Ok(())
    }

    /// Makes a task run after each task whose result is among its arguments.
    pub(super) fn wait_for_results_in(&mut self, task: Id, arguments: &Arguments) -> Going {
        let mut open: Vec<(Value, usize)> = arguments.values().map(|value| (value.clone(), 0)).collect();
        while let Some((value, depth)) = open.pop() {
            let mut objects = Vec::new();
            value.objects(&mut objects);
            for object in objects.into_iter().map(Value::Object) {
                match self.object(&object) {
                    _ if self.kind_of(&object) == Some(ObjectKind::Library("xcom")) => {
                        let givers = self.nodes_in(&object, 0);
                        self.made.handing_on.extend(givers);
                        self.join_nodes(&object, &Value::Object(task));
                    }
                    Some(inner) if depth < MAX_DEPTH && self.kind_of(&object).is_none() => {
                        open.extend(inner.values().into_iter().map(|item| (item.clone(), depth + 1)));
                    }
                    _ => {}
                }
            }
        }
        Ok(())
    }

    /// Calls a method of a task, a group or a DAG. Those that are not modelled here leave the DAG as it is.
    pub(super) fn call_method_of_node(&mut self, id: Id, name: &str, arguments: &Arguments) -> Going<Value> {
        let node = Value::Object(id);
        let location = arguments.location;
        let first = arguments.values().next().cloned().unwrap_or(Value::None);
        match name {
            "set_downstream" | "add_task" | "add_tasks" => _ = self.join_nodes(&node, &first),
            "set_upstream" => _ = self.join_nodes(&first, &node),
            "as_setup" => return Ok(node),
            "as_teardown" => {
                self.join_nodes(&first, &node);
                return Ok(node);
            }
            "get_task" => return Ok(self.task_named(id, &first)),
            "set_dependency" if let [from, to] = &arguments.positional[..] => {
                self.join_nodes(&self.task_named(id, from), &self.task_named(id, to));
            }
            "task" => return self.decorator_of_dag(node, arguments),
            "render_template" => return self.rendered_again(arguments, location),
            _ => {}
        }
        Ok(Value::unmodelled("logging.?"))
    }

    fn task_named(&self, dag: Id, name: &Value) -> Value {
        let mut tasks = self.made.tasks.iter();
        let found = tasks.find(|(_, task)| task.dag == Some(dag) && *name == Value::of(&task.id));
        found.map_or(Value::Unknown, |(id, _)| Value::Object(*id))
    }

    /// Returns the URIs of the assets in a value.
    pub(super) fn uris_in(&mut self, value: &Value) -> Vec<String> {
        if let Some(uri) = self.as_kind(value, ObjectKind::Instance).and_then(|asset| self.argument(asset, "uri")) {
            return vec![self.name_in(&uri)];
        }
        match self.one_or_several(value, 0) {
            Ok(items) if !items.contains(value) => items.iter().flat_map(|item| self.uris_in(item)).collect(),
            _ => Vec::new(),
        }
    }

    pub(super) fn assets_of(&mut self, dag: Id) -> Vec<String> {
        let schedule = self.made.dags[&dag].arguments.by_name("schedule").cloned().unwrap_or(Value::None);
        self.uris_in(&schedule)
    }

    /// The task that a `with` block names, which is one that tears something down.
    pub(in crate::script::python) fn as_teardown(&mut self, manager: &Value) -> Option<Id> {
        let is_node = !self.made.tasks.is_empty()
            && matches!(self.kind_of(manager), Some(ObjectKind::Instance | ObjectKind::Library("xcom")));
        is_node.then(|| self.nodes_in(manager, 0))?.into_iter().find(|id| self.made.tasks.contains_key(id))
    }

    /// The tasks that `inside` makes outside groups run after the setup and before the teardown.
    pub(in crate::script::python) fn before_teardown(
        &mut self,
        teardown: Id,
        inside: impl FnOnce(&mut Self) -> Going,
    ) -> Going {
        let tasks = self.made.tasks.len();
        let groups = self.made.groups.len();
        let setups: Vec<Id> = self.made.edges.iter().filter(|(_, to)| *to == teardown).map(|(from, _)| *from).collect();
        inside(self)?;
        let grouped: HashSet<Id> =
            self.made.groups.values().skip(groups).flat_map(|group| group.members.clone()).collect();
        let members: Vec<Id> = self.made.tasks.keys().skip(tasks).copied().filter(|id| !grouped.contains(id)).collect();
        for root in self.outermost(&members, Side::After) {
            self.made.edges.extend(setups.iter().map(|setup| (*setup, root)));
        }
        let leaves = self.outermost(&members, Side::Before);
        self.made.edges.extend(leaves.into_iter().map(|leaf| (leaf, teardown)));
        Ok(())
    }
}
