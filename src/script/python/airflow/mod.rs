//! Airflow's own classes, for the DAG files that a team has written by hand.
//!
//! A file is read in two passes, as Airflow reads it. **Loading** follows the file's code, and notes each DAG, task and
//! edge that it makes. Then each task is **run** from the state that loading has left.
//!
//! A class counts by the end of its name and by its arguments, and not by where it is imported from: that differs between
//! Airflow's versions, and a team's own plugins hide it.

mod decorators;
mod edges;
mod hooks;
mod making;
mod running;
mod sensors;
mod templates;
mod variables;

use std::collections::BTreeSet;

use indexmap::IndexMap;

use super::Interpreter;
use super::parameters::Arguments;
use super::syntax::Code;
use super::trust::{Trust, package_of, trust_in};
use super::value::{Id, Value};
use crate::model::{Cadence, HashMap, HashSet, Name, TaskId};
use crate::script::dag_graph::{Dag, DagTask, StartRule};
use crate::script::flow::{Flow, Going};
use crate::script::fork::RuledOut;
use crate::script::reader::{Reader, Start};
use crate::script::text::Location;
use crate::script::words::is_among;
use crate::script::{ProgramFindingKind, task_id};
use crate::settings::TaskSpec;
pub(super) use decorators::{TABLE, is_decorator};

/// What loading has made. It is kept beside the heap, so a task that only some paths make counts as made.
#[derive(Default)]
pub struct Made {
    dags: IndexMap<Id, MadeDag>,
    groups: IndexMap<Id, Group>,
    tasks: IndexMap<Id, Task>,
    edges: BTreeSet<(Id, Id)>,
    has_unknown_edges: bool,
    /// The tasks whose results other tasks are given.
    handing_on: HashSet<Id>,
    /// For each `Label`, the tasks before it and those after it.
    labels: HashMap<Id, [Vec<Id>; 2]>,
    /// The DAGs and groups whose `with` blocks are running, the innermost last.
    open: Vec<Id>,
    /// How often each id has been taken in each DAG.
    ids: HashMap<(Option<Id>, String), usize>,
    /// What the tasks that have been run so far have returned.
    results: HashMap<Id, Value>,
}

struct MadeDag {
    id: String,
    location: Location,
    arguments: Arguments,
    defaults: Vec<(Name, Value)>,
}

struct Group {
    /// What the group puts before the ids of its tasks.
    prefix: String,
    dag: Option<Id>,
    parent: Option<Id>,
    defaults: Vec<(Name, Value)>,
    /// The group's tasks, with those of the groups within it.
    members: Vec<Id>,
}

#[derive(Clone)]
struct Task {
    id: String,
    location: Location,
    /// The class of Airflow's, or of a plugin's, that the task is or derives from.
    class: Name,
    dag: Option<Id>,
    /// The names of the arguments that the task was given itself, and not by `default_args`.
    given: Vec<Name>,
    /// The branches of unknown conditions on which the task is not made.
    ruled_out: RuledOut,
}

/// The classes that are modelled.
#[derive(Clone, Copy, PartialEq)]
enum Class {
    Dag,
    Group,
    Operator,
    Hook,
    Asset,
    Label,
}

fn last_name(path: &str) -> &str {
    path.rsplit('.').next().unwrap_or_default()
}

fn class_of(path: &str) -> Option<Class> {
    let is_airflows = package_of(path) == "airflow";
    let may_be_a_plugin = || is_airflows || trust_in(path) == Trust::None && !path.contains('?');
    match last_name(path) {
        name if !name.starts_with(char::is_uppercase) || !may_be_a_plugin() => None,
        name if ["Operator", "Sensor", "SensorAsync"].iter().any(|end| name.ends_with(end)) => Some(Class::Operator),
        name if name.ends_with("Hook") => Some(Class::Hook),
        "DAG" => Some(Class::Dag),
        "TaskGroup" => Some(Class::Group),
        name if is_airflows && is_among(name, "Asset AssetAlias Dataset DatasetAlias") => Some(Class::Asset),
        "Label" if is_airflows => Some(Class::Label),
        _ => None,
    }
}

/// Takes what the reader has gathered for a task, or with none, for loading. Says whether there was anything.
type Finish<'f, 'p> = &'f mut dyn FnMut(&mut Reader<'p>, Option<(TaskId, Cadence)>) -> bool;

/// Loads the reader's script, and runs each of its tasks. `specs` hold the variables of a daily and of an hourly run.
pub fn read<'p>(reader: &mut Reader<'p>, specs: [&'p TaskSpec; 2], finish: Finish<'_, 'p>) -> Vec<Dag> {
    let script = reader.files.script();
    let start = Start { folder: crate::script::folder_of(&script.file.path).into(), ..reader.start() };
    let mut python = Interpreter::new(reader, &script.file.path, start);
    python.as_program(&script.file.path, "dag_file", |python| python.run_code(Code::of_text(&script.text())));
    let mut dags = python.dags();
    let loading = python.reader.put_aside();
    for (dag, members) in &mut dags {
        python.reader.task = specs[usize::from(dag.cadence.is_hourly())];
        python.reader.holes.grain = dag.cadence.grain();
        for (task, instances) in dag.tasks.iter_mut().zip(members) {
            for instance in instances.iter() {
                python.run_task(*instance, task);
            }
            let id = TaskId::new(&format!("{}:{}", dag.id, task.id));
            task.script = finish(python.reader, Some((id, dag.cadence))).then_some(id);
        }
    }
    python.reader.task = specs[0];
    python.reader.gathered = loading;
    if dags.is_empty() && !python.made.tasks.is_empty() {
        python.reader.note(ProgramFindingKind::Unknown, 0, "it makes tasks, and which DAG they join is not known");
    }
    finish(python.reader, None);
    dags.into_iter().map(|(dag, _)| dag).collect()
}

impl Interpreter<'_, '_> {
    /// Runs all tasks as the file's own work, for a file that is looked at as one script.
    pub(super) fn run_all_tasks(&mut self) {
        self.reader.defines_dags |= !self.made.dags.is_empty();
        for (id, task) in self.made.tasks.clone() {
            self.reader.start_branch();
            self.run_task(id, &mut self.dag_task(id, &task));
        }
    }

    /// Returns `None` for a call that is not Airflow's.
    pub(super) fn call_airflow(
        &mut self,
        path: &str,
        receiver: Option<&Value>,
        arguments: &Arguments,
    ) -> Option<Going<Value>> {
        let (owner, name) = path.rsplit_once('.').unwrap_or(("", path));
        let is_plugins_operator = arguments.by_name("task_id").is_some()
            && name.starts_with(char::is_uppercase)
            && (package_of(path) == "airflow" || trust_in(path) == Trust::None);
        if let Some(class) =
            class_of(path).or(is_plugins_operator.then_some(Class::Operator)).filter(|_| receiver.is_none())
        {
            return Some(self.make(class, path, arguments));
        }
        if package_of(path) == "airflow"
            && receiver.is_none()
            && let Some(result) = self.call_function_of_airflow(path, arguments)
        {
            return Some(result);
        }
        let is_known_task = |value: &Value| matches!(value, Value::Object(id) if self.made.tasks.contains_key(id));
        let is_task =
            receiver.is_some_and(is_known_task) || name == "__init__" && arguments.by_name("task_id").is_some();
        let class = class_of(owner).or((is_task && owner != "object").then_some(Class::Operator))?;
        if name == "partial" {
            return Some(Ok(self.mapped_operator(receiver.cloned().unwrap_or(Value::unmodelled(owner)), arguments)));
        }
        // A method may also be called on its class, as in `BaseOperator.__init__(self, **kwargs)`.
        let mut arguments = arguments.clone();
        let receiver =
            receiver.cloned().or_else(|| (!arguments.positional.is_empty()).then(|| arguments.positional.remove(0)));
        let Some(Value::Object(id)) = receiver else { return Some(Ok(Value::Unknown)) };
        Some(match (class, name) {
            (_, "__init__") => self.initialise(class, id, owner, &arguments).map(|()| Value::None),
            (Class::Hook, _) => self.call_hook(id, owner, name, &arguments),
            (Class::Operator, "execute") => self.run_by_arguments(id, owner, arguments.location),
            _ => self.call_method_of_node(id, name, &arguments),
        })
    }

    fn call_function_of_airflow(&mut self, path: &str, arguments: &Arguments) -> Option<Going<Value>> {
        Some(match last_name(path) {
            _ if is_decorator(path) => self.decorator(path, arguments),
            name @ ("chain" | "chain_linear" | "cross_downstream") => self.chain(name, arguments).map(|()| Value::None),
            "get" if path.ends_with("Variable.get") => self.get_variable(arguments),
            "get" if let Some(owner @ (variables::AS_TEXT | variables::AS_JSON)) = path.strip_suffix(".get") => {
                let key = arguments.positional.first().and_then(Value::known).unwrap_or_default();
                self.airflow_variable(
                    &key,
                    owner == variables::AS_JSON,
                    arguments.positional.get(1),
                    arguments.location,
                )
            }
            "get_current_context" => Ok(self.field(self.process, templates::CONTEXT)),
            "ds_add" | "ds_format" => {
                self.call(&Value::unmodelled(&format!("macros.{}", last_name(path))), arguments.clone())
            }
            _ => return None,
        })
    }

    /// Each DAG, with the instances of each of its tasks. Both branches of a condition may make a task of the same id.
    fn dags(&mut self) -> Vec<(Dag, Vec<Vec<Id>>)> {
        let mut dags: IndexMap<String, (Dag, IndexMap<String, Vec<Id>>)> = IndexMap::new();
        for id in self.made.dags.keys().copied().collect::<Vec<_>>() {
            let timing = self.timing_of(Some(id));
            let assets = self.assets_of(id);
            let made = &self.made.dags[&id];
            let dag = Dag {
                // Teams that work an id out often take it from the file's path, and so it tells one DAG from another.
                id: if made.id == "?" {
                    task_id(&self.reader.files.script().file.path).to_string()
                } else {
                    made.id.clone()
                },
                place: self.reader.files.place(made.location, None),
                cadence: timing.cadence,
                is_timed: timing.is_timed,
                logical_date: timing.logical_date(),
                assets,
                tasks: Vec::new(),
                edges: BTreeSet::new(),
                has_unknown_edges: self.made.has_unknown_edges,
            };
            dags.entry(made.id.clone()).or_insert((dag, IndexMap::new()));
        }
        let mut places: HashMap<Id, (usize, usize)> = HashMap::default();
        for (instance, task) in &self.made.tasks {
            let name = task.dag.and_then(|dag| self.made.dags.get(&dag)).map(|dag| &dag.id);
            let Some((at, _, (dag, members))) = name.and_then(|name| dags.get_full_mut(name)) else { continue };
            let entry = members.entry(task.id.clone());
            if entry.index() == dag.tasks.len() {
                dag.tasks.push(self.dag_task(*instance, task));
            }
            places.insert(*instance, (at, entry.index()));
            entry.or_default().push(*instance);
        }
        for (from, to) in &self.made.edges {
            if let Some(from) = places.get(from)
                && let Some(to) = places.get(to)
                && from.0 == to.0
                && from.1 != to.1
            {
                dags[from.0].0.edges.insert((from.1, to.1));
            }
        }
        dags.into_values().map(|(dag, members)| (dag, members.into_values().collect())).collect()
    }

    fn dag_task(&self, instance: Id, task: &Task) -> DagTask {
        DagTask {
            id: task.id.clone(),
            place: self.reader.files.place(task.location, None),
            is_sensor: false,
            is_branch: false,
            start: StartRule::AllSucceeded,
            fails_softly: false,
            hands_on_result: self.made.handing_on.contains(&instance),
            waits: Vec::new(),
            outlets: Vec::new(),
            triggers: Vec::new(),
            script: None,
        }
    }

    /// Runs one task. Each has a process of its own, so what one changes is gone before the next.
    fn run_task(&mut self, id: Id, task: &mut DagTask) {
        let start = self.here();
        let end = self.end;
        self.spark = None;
        self.reader.budget = Default::default();
        if self.record(id).is_none() {
            self.reader.unknown_call(id.site, &task.id);
        } else {
            _ = self.catching(end, |python| python.run(id, task));
        }
        self.resume(start);
    }

    /// A value for a message, an id or a name.
    fn name_in(&mut self, value: &Value) -> String {
        self.text_of(value, 0).map_or("?".into(), |text| self.reader.whole_name(&text))
    }

    /// The first of these fields that an object has, unless it is `None`.
    fn argument(&self, id: Id, names: &str) -> Option<Value> {
        names.split(' ').map(|name| self.field(id, name)).find(|value| !matches!(value, Value::Absent | Value::None))
    }

    /// The items of a list, or a single value.
    fn one_or_several(&mut self, value: &Value, location: Location) -> Going<Vec<Value>> {
        let is_several =
            matches!(value, Value::Tuple(_)) || self.object(value).is_some() && self.kind_of(value).is_none();
        Ok(if is_several { self.sequence(value, location)?.items } else { vec![value.clone()] })
    }

    /// The entries of a dictionary whose keys are known. Anything else has none.
    fn named_entries(&mut self, value: &Value) -> Vec<(Name, Value)> {
        let entries = self.dict(value).map(|dict| dict.entries).unwrap_or_default();
        entries.into_iter().filter_map(|(key, value)| Some((Name::from(key.known()?), value))).collect()
    }
}
