//! `@dag`, `@task` and `@task_group`, and the tasks that are mapped over lists.

use super::Class;
use crate::model::Name;
use crate::script::flow::Going;
use crate::script::python::Interpreter;
use crate::script::python::heap::ObjectKind;
use crate::script::python::modelling::{Answer, Given, Modelled, Row};
use crate::script::python::parameters::Arguments;
use crate::script::python::value::Value;
use crate::script::text::Location;
use crate::script::words::is_among;

const DECORATORS: &str = "asset dag task task_group setup teardown";

/// A `decorated` holds its `kind`, its `function` once it has one, its `options`, and what `partial` has `given` it.
pub const TABLE: &[Row] = &[
    ("decorated.__call__", "self * **", |python, given| match python.field(given.id(0)?, "function") {
        Value::Absent => {
            let decorated = python.changed(given, "function", given.rest.positional.first().cloned().modelled()?)?;
            Ok(python.defined_if_asset(decorated, given.location)?)
        }
        _ => python.invoke(given, given.rest.clone()),
    }),
    ("decorated.override decorated.partial", "self **", |python, given| {
        let field = if given.name() == "override" { "options" } else { "given" };
        let mut entries = python.named_entries(&python.field(given.id(0)?, field));
        entries.extend(given.rest.named.iter().cloned());
        let merged =
            python.new_dict(entries.iter().map(|(name, value)| (name.as_str(), value.clone())), given.location);
        python.changed(given, field, merged)
    }),
    ("decorated.expand decorated.expand_kwargs", "self * **", |python, given| {
        let arguments = python.any_of_each(&given.rest)?;
        python.invoke(given, arguments)
    }),
    ("decorated.function=", "self", |python, given| Ok(python.field(given.id(0)?, "function"))),
    ("xcom.operator=", "self", |python, given| Ok(python.field(given.id(0)?, "task"))),
    ("xcom.set_downstream xcom.set_upstream xcom.as_setup xcom.as_teardown", "self * **", |python, given| {
        let task = python.as_kind(&python.field(given.id(0)?, "task"), ObjectKind::Instance).modelled()?;
        python.call_method_of_node(task, given.name(), &given.rest)?;
        Ok(given[0].clone())
    }),
    ("xcom.__getitem__ xcom.map xcom.filter xcom.zip xcom.concat", "self * **", |python, given| {
        let others = given.rest.values().filter_map(|other| python.as_kind(other, ObjectKind::Library("xcom")));
        let tasks: Vec<Value> =
            [given.id(0)?].into_iter().chain(others).map(|xcom| python.field(xcom, "task")).collect();
        // In a tuple, a task only gives an edge, and no value.
        Ok(python.new_handle("xcom", [("task", Value::tuple(tasks))], given.location))
    }),
];

/// Returns whether the path is that of a decorator, such as `airflow.decorators.task` or `airflow.sdk.task.bash`.
pub fn is_decorator(path: &str) -> bool {
    let rest = path.strip_prefix("airflow.decorators.").or(path.strip_prefix("airflow.sdk."));
    rest.is_some_and(|rest| {
        rest.split('.').rev().take(2).any(|name| is_among(name, DECORATORS)) && !rest.contains(char::is_uppercase)
    }) || path == "airflow.models.dag.dag"
}

impl Interpreter<'_, '_> {
    pub(super) fn decorator(&mut self, path: &str, arguments: &Arguments) -> Going<Value> {
        let first = arguments.positional.first();
        let kind = super::last_name(path);
        if let Some(decorated) = first.filter(|first| self.kind_of(first) == Some(ObjectKind::Library("decorated"))) {
            return Ok(decorated.clone());
        }
        if is_among(kind, "run_if skip_if") {
            return Ok(Value::unmodelled("functools.unchanged"));
        }
        let function = first.filter(|first| self.is_function(first) || self.kind_of(first).is_some());
        let name = first
            .filter(|_| function.is_none())
            .map(|name| (if kind == "dag" { "dag_id" } else { "group_id" }, name.clone()));
        let options = arguments.named.iter().map(|(name, value)| (name.as_str(), value.clone())).chain(name);
        let options = self.new_dict(options, arguments.location);
        let fields =
            [("kind", Value::of(kind)), ("options", options), ("function", function.cloned().unwrap_or(Value::Absent))];
        let decorated = self.new_handle("decorated", fields, arguments.location);
        self.defined_if_asset(decorated, arguments.location)
    }

    /// `@asset` needs no call. It makes a DAG of one task at once, and gives the asset that this updates.
    fn defined_if_asset(&mut self, decorated: Value, location: Location) -> Going<Value> {
        let id = self
            .as_kind(&decorated, ObjectKind::Library("decorated"))
            .filter(|id| self.field(*id, "kind") == Value::of("asset"));
        let Some((id, function)) = id.and_then(|id| Some((id, self.argument(id, "function")?))) else {
            return Ok(decorated);
        };
        let name = self.attribute(&function, "__name__".into(), location)?;
        let mut options = Arguments::of([name.clone()], location);
        options.named = self.named_entries(&self.field(id, "options"));
        let asset = self.make(Class::Asset, "airflow.Asset", &options)?;
        let dag = self.make(Class::Dag, "airflow.DAG", &options)?;
        let own = [("task_id", name), ("dag", dag), ("python_callable", function), ("outlets", asset.clone())];
        options.named = own.map(|(name, value)| (Name::from(name), value)).into();
        self.make(Class::Operator, "airflow.PythonOperator", &options)?;
        Ok(asset)
    }

    /// Models `@dag.task`.
    pub(super) fn decorator_of_dag(&mut self, dag: Value, arguments: &Arguments) -> Going<Value> {
        let mut arguments = arguments.clone();
        arguments.named.push(("dag".into(), dag));
        self.decorator("airflow.decorators.task", &arguments)
    }

    /// Models `Operator.partial(…)`, which `expand` then makes a task of.
    pub(super) fn mapped_operator(&mut self, class: Value, arguments: &Arguments) -> Value {
        let given = self
            .new_dict(arguments.named.iter().map(|(name, value)| (name.as_str(), value.clone())), arguments.location);
        self.new_handle(
            "decorated",
            [("kind", Value::of("operator")), ("function", class), ("given", given)],
            arguments.location,
        )
    }

    /// A copy of the receiver with one field changed.
    fn changed(&mut self, given: &Given, field: &str, value: Value) -> Answer {
        let id = given.id(0)?;
        let fields = ["kind", "function", "options", "given"]
            .map(|name| (name, if name == field { value.clone() } else { self.field(id, name) }));
        Ok(self.new_handle("decorated", fields, given.location))
    }

    /// A mapped task runs once for each item, so each of its arguments is any item of its list.
    fn any_of_each(&mut self, lists: &Arguments) -> Answer<Arguments> {
        let mut arguments = Arguments::of([], lists.location);
        for (name, list) in &lists.named {
            let item = match self.kind_of(list) {
                Some(ObjectKind::Library("xcom")) => {
                    self.call_method(list, "map", Arguments::of([], lists.location))?
                }
                _ => {
                    let items = self.sequence(list, lists.location)?.items;
                    self.any_item(&items)
                }
            };
            arguments.named.push((*name, item));
        }
        for list in &lists.positional {
            arguments.named.push(("mapped over".into(), list.clone()));
            arguments.has_unknown_names = true;
        }
        Ok(arguments)
    }

    fn invoke(&mut self, given: &Given, mut arguments: Arguments) -> Answer {
        let id = given.id(0)?;
        let location = given.location;
        let kind = self.field(id, "kind").known().modelled()?;
        let function = self.field(id, "function");
        arguments.named.extend(self.named_entries(&self.field(id, "given")));
        if kind == "operator" {
            return Ok(self.call(&function, arguments)?);
        }
        let mut options =
            Arguments { named: self.named_entries(&self.field(id, "options")), ..Arguments::of([], location) };
        let key = Name::from(format!(
            "{}_id",
            if kind == "dag" {
                "dag"
            } else if kind == "task_group" {
                "group"
            } else {
                "task"
            }
        ));
        if options.by_name(&key).is_none() {
            options.named.push((key, self.attribute(&function, "__name__".into(), location)?));
        }
        if kind == "dag" || kind == "task_group" {
            options.named.push(("add_suffix_on_collision".into(), Value::Bool(true)));
            let (class, path) =
                if kind == "dag" { (Class::Dag, "airflow.DAG") } else { (Class::Group, "airflow.TaskGroup") };
            let holder = self.make(class, path, &options)?;
            let result = self.within_dag_or_group(&holder, |python| python.call(&function, arguments))?;
            return Ok(if kind == "dag" || result == Value::None { holder } else { result });
        }
        let named = self.new_dict(arguments.named.iter().map(|(name, value)| (name.as_str(), value.clone())), location);
        if arguments.has_unknown_names {
            self.set_item(&named, &Value::Unknown, Value::Unknown, location)?;
        }
        let own = [
            ("python_callable", function),
            ("op_args", Value::tuple(arguments.positional)),
            ("op_kwargs", named),
            ("decorator", Value::of(&kind)),
        ];
        options.named.extend(own.map(|(name, value)| (Name::from(name), value)));
        let path = if kind == "sensor" { "airflow.DecoratedSensor" } else { "airflow.DecoratedOperator" };
        let task = self.make(Class::Operator, path, &options)?;
        Ok(self.attribute(&task, "output".into(), location)?)
    }
}
