//! Making DAGs, groups and tasks, and giving each task its DAG, its id and its default arguments.

use super::{Class, Group, MadeDag, Task, class_of, last_name};
use crate::model::Name;
use crate::script::flow::Going;
use crate::script::python::Interpreter;
use crate::script::python::heap::ObjectKind;
use crate::script::python::objects::record;
use crate::script::python::parameters::Arguments;
use crate::script::python::value::{Id, Value};

impl Interpreter<'_, '_> {
    /// An instance of one of Airflow's own classes.
    pub(super) fn make(&mut self, class: Class, path: &str, arguments: &Arguments) -> Going<Value> {
        let own = self.new_class(last_name(path), &[Value::unmodelled(path)], arguments.location);
        let id = self.allocate(record(ObjectKind::Instance, [("__class__", Value::Object(own))]), arguments.location);
        self.initialise(class, id, path, arguments)?;
        Ok(Value::Object(id))
    }

    /// Does what the `__init__` of Airflow's class does. Each argument becomes a field.
    pub(super) fn initialise(&mut self, class: Class, id: Id, path: &str, arguments: &Arguments) -> Going {
        for (name, value) in &arguments.named {
            self.set_field(id, name, value.clone());
        }
        let first = |name: &str| arguments.by_name(name).or(arguments.positional.first()).cloned().unwrap_or_default();
        match class {
            Class::Dag => {
                self.set_field(id, "dag_id", first("dag_id"));
                let defaults = self.named_entries(arguments.by_name("default_args").unwrap_or(&Value::None));
                let dag = MadeDag {
                    id: self.name_in(&first("dag_id")),
                    location: id.site,
                    arguments: arguments.clone(),
                    defaults,
                };
                self.made.dags.insert(id, dag);
            }
            Class::Group => self.add_group(id, &first("group_id"), arguments),
            Class::Operator => self.add_task(id, path, arguments)?,
            Class::Hook => self.set_field(id, "first ", first("conn_id")),
            Class::Asset => {
                self.set_field(id, "uri", arguments.by_name("uri").cloned().unwrap_or_else(|| first("name")));
            }
            Class::Label => _ = self.made.labels.insert(id, Default::default()),
        }
        Ok(())
    }

    fn open_group(&self, arguments: &Arguments, name: &str) -> Option<Id> {
        let given = arguments.by_name(name).and_then(|group| self.as_kind(group, ObjectKind::Instance));
        let open = self.made.open.last().copied();
        given.or(open).filter(|group| self.made.groups.contains_key(group))
    }

    /// Returns a task's DAG: the one that is given, or that of its group, or that of the innermost `with`.
    fn dag_for(&mut self, arguments: &Arguments, group: Option<Id>) -> Option<Id> {
        let mut given = Vec::new();
        if let Some(dag) = arguments.by_name("dag") {
            dag.objects(&mut given);
        }
        let of_group = group.and_then(|group| self.made.groups[&group].dag);
        given
            .into_iter()
            .chain(of_group)
            .chain(self.made.open.iter().rev().copied())
            .find(|id| self.made.dags.contains_key(id))
    }

    /// Returns the default arguments of the DAG, of the group and of the call itself. The last of a name counts.
    fn defaults(&mut self, arguments: &Arguments, group: Option<Id>) -> Vec<(Name, Value)> {
        let dag = self.dag_for(arguments, group);
        let mut defaults = dag.map(|dag| self.made.dags[&dag].defaults.clone()).unwrap_or_default();
        defaults.extend(group.iter().flat_map(|group| self.made.groups[group].defaults.clone()));
        defaults.extend(self.named_entries(arguments.by_name("default_args").unwrap_or(&Value::None)));
        defaults
    }

    /// Returns an id with the prefix of its group. With `may_repeat`, a name that is taken gets a number, as that of a
    /// decorator does.
    fn full_id(&mut self, name: &Value, dag: Option<Id>, group: Option<Id>, may_repeat: bool) -> String {
        let id = group.map(|group| self.made.groups[&group].prefix.clone()).unwrap_or_default() + &self.name_in(name);
        let count = self.made.ids.entry((dag, id.clone())).or_default();
        *count += 1;
        if may_repeat && *count > 1 && !id.contains('?') { format!("{id}__{}", *count - 1) } else { id }
    }

    fn add_group(&mut self, id: Id, name: &Value, arguments: &Arguments) {
        let parent = self.open_group(arguments, "parent_group");
        let dag = self.dag_for(arguments, parent);
        let defaults = self.defaults(arguments, parent);
        let may_repeat = arguments.by_name("add_suffix_on_collision") == Some(&Value::Bool(true));
        let name = self.full_id(name, dag, parent, may_repeat);
        let prefix = if arguments.by_name("prefix_group_id") == Some(&Value::Bool(false)) {
            String::new()
        } else {
            format!("{name}.")
        };
        self.set_field(id, "group_id", Value::of(&name));
        self.made.groups.insert(id, Group { prefix, dag, parent, defaults, members: Vec::new() });
    }

    fn add_task(&mut self, id: Id, path: &str, arguments: &Arguments) -> Going {
        let group = self.open_group(arguments, "task_group");
        let dag = self.dag_for(arguments, group);
        for (name, value) in self.defaults(arguments, group).into_iter().rev() {
            if self.field(id, &name) == Value::Absent {
                self.set_field(id, &name, value);
            }
        }
        let name = arguments.by_name("task_id").or(arguments.positional.first()).cloned().unwrap_or_default();
        let full_id = self.full_id(&name, dag, group, last_name(path).starts_with("Decorated"));
        let output = self.new_handle("xcom", [("task", Value::Object(id))], id.site);
        let of_dag = dag.map_or(Value::Unknown, |dag| self.field(dag, "dag_id"));
        let known_id = if full_id.contains('?') { Value::Unknown } else { Value::of(&full_id) };
        let fields = [
            ("task_id", known_id),
            ("output", output),
            ("dag_id", of_dag),
            ("dag", dag.map_or(Value::Unknown, Value::Object)),
        ];
        for (name, value) in fields {
            self.set_field(id, name, value);
        }
        if arguments.has_unknown_names {
            self.set_field(id, "has unknown arguments", Value::Bool(true));
        }
        let given = arguments.named.iter().map(|(name, _)| *name).collect();
        let class = last_name(path).into();
        let ruled_out = self.reader.holes.forks.ruled_out.clone();
        self.made.tasks.insert(id, Task { id: full_id, location: id.site, class, dag, given, ruled_out });
        let mut holder = group;
        while let Some(group) = holder.and_then(|group| self.made.groups.get_mut(&group)) {
            group.members.push(id);
            holder = group.parent;
        }
        self.wait_for_results_in(id, arguments)
    }

    /// Returns whether these are the classes of an operator.
    pub(in crate::script::python) fn is_operator(&self, classes: &[Value]) -> bool {
        classes.iter().any(|class| matches!(class, Value::Unmodelled(path) if class_of(path) == Some(Class::Operator)))
    }

    /// Makes an instance of a team's own operator. `default_args` may supply any parameter of its `__init__`.
    pub(in crate::script::python) fn construct_operator(
        &mut self,
        id: Id,
        constructor: &Value,
        mut arguments: Arguments,
    ) -> Going {
        let given = arguments.clone();
        let parameters = self.parameter_names(constructor);
        let group = self.open_group(&arguments, "task_group");
        for (name, value) in self.defaults(&given, group).into_iter().rev() {
            if parameters.iter().skip(1 + given.positional.len()).any(|it| *it == name)
                && arguments.by_name(&name).is_none()
            {
                arguments.named.push((name, value));
            }
        }
        self.call(constructor, arguments)?;
        for (name, value) in &given.named {
            if self.field(id, name) == Value::Absent {
                self.set_field(id, name, value.clone());
            }
            if let Some(task) = self.made.tasks.get_mut(&id) {
                task.given.push(*name);
            }
        }
        self.wait_for_results_in(id, &given)
    }

    pub(in crate::script::python) fn is_dag_or_group(&self, value: &Value) -> bool {
        matches!(value, Value::Object(id) if self.made.dags.contains_key(id) || self.made.groups.contains_key(id))
    }

    /// The tasks that `inside` makes join the DAG or the group.
    pub(in crate::script::python) fn within_dag_or_group<T>(
        &mut self,
        holder: &Value,
        inside: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let depth = self.made.open.len();
        holder.objects(&mut self.made.open);
        let result = inside(self);
        self.made.open.truncate(depth);
        result
    }
}
