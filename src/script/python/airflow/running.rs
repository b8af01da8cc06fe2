//! What each kind of operator does when its task runs.

use super::hooks::Engine;
use crate::script::dag_graph::{DagTask, StartRule};
use crate::script::files::resolved;
use crate::script::flow::Going;
use crate::script::python::Interpreter;
use crate::script::python::heap::ObjectKind;
use crate::script::python::parameters::Arguments;
use crate::script::python::value::{Id, Value};
use crate::script::reader::Start;
use crate::script::text::{Location, Text, WORDS};
use crate::sql::TableEffect;

/// An operator with one of these in its name touches no table.
const IDLE: [&str; 18] = [
    "EmrTerminate",
    "Base",
    "Branch",
    "Dingding",
    "Discord",
    "Dummy",
    "Email",
    "Empty",
    "ExternalTaskMarker",
    "HITL",
    "LatestOnly",
    "Opsgenie",
    "Slack",
    "Smooth",
    "SubDag",
    "Telegram",
    "TriggerDagRun",
    "Approval",
];

#[derive(Clone, Copy)]
enum Work {
    Function,
    Command,
    Application,
    /// The steps of an EMR cluster.
    Steps,
    Sql,
}

/// Each kind of work with the words in the names of its classes, and the arguments by which another class shows it.
const KINDS: [(Work, &[&str], &str); 5] = [
    (Work::Steps, &["EmrAddSteps", "EmrCreateJobFlow"], "steps job_flow_overrides"),
    (Work::Function, &["Python", "ShortCircuit", "Decorated"], "python_callable"),
    (Work::Command, &["Bash", "SSH"], "bash_command command"),
    (Work::Application, &["SparkSubmit"], "application"),
    (Work::Sql, &["Hive", "Sql", "SQL", "Jdbc"], "hql sql hive_table"),
];

impl Interpreter<'_, '_> {
    pub(super) fn run(&mut self, id: Id, task: &mut DagTask) -> Going {
        let instance = Value::Object(id);
        let location = id.site;
        let class = self.made.tasks[&id].class;
        let names: Vec<String> = self.classes_of(&instance).iter().filter_map(|class| self.class_name(class)).collect();
        task.is_sensor = names.iter().any(|name| name.contains("Sensor"));
        task.is_branch = class.contains("Branch") || self.field(id, "decorator") == Value::of("branch");
        task.start = self.start_rule(id);
        task.fails_softly = self.field(id, "soft_fail") == Value::Bool(true);
        let context = self.enter_task(id, location);
        self.render_fields(id, task.is_sensor, location)?;
        task.outlets.extend(self.uris_in(&self.field(id, "outlets")));
        task.triggers.extend(self.triggered_by(id));
        if task.is_sensor {
            task.waits.extend(self.waits_of(id, &names)?);
            if self.argument(id, "sql hql").is_none() {
                return Ok(());
            }
        }
        self.call_back(id, "on_execute_callback", std::slice::from_ref(&context))?;
        self.call_back(id, "pre_execute", std::slice::from_ref(&context))?;
        let result = match self.special_method(&instance, "execute").filter(|_| !task.is_sensor) {
            Some(own) => self.call(&own, Arguments::of([context.clone()], location))?,
            None => self.run_by_arguments(id, &class, location)?,
        };
        self.call_back(id, "post_execute", &[context.clone(), result.clone()])?;
        self.call_back(id, "on_success_callback", &[context])?;
        let mut objects = Vec::new();
        result.objects(&mut objects);
        if objects.is_empty() {
            self.made.results.insert(id, result);
        }
        Ok(())
    }

    /// Calls the team's own method of this name, and the functions that the task was given under it.
    fn call_back(&mut self, id: Id, name: &str, values: &[Value]) -> Going {
        let given = self.argument(id, name).map_or(Ok(Vec::new()), |given| self.one_or_several(&given, id.site))?;
        for function in self.special_method(&Value::Object(id), name).into_iter().chain(given) {
            self.call(&function, Arguments::of(values.to_vec(), id.site))?;
        }
        Ok(())
    }

    fn start_rule(&self, id: Id) -> StartRule {
        let rule = match self.field(id, "trigger_rule") {
            Value::Unmodelled(path) => super::last_name(&path).to_lowercase(),
            other => other.known().unwrap_or_default().to_lowercase(),
        };
        match rule.as_str() {
            "always" | "dummy" => StartRule::AtOnce,
            "all_done" | "all_failed" | "all_skipped" | "none_skipped" => StartRule::AllEnded,
            _ if rule.starts_with("one_") => StartRule::OneEnded,
            _ if rule.starts_with("none_failed") => StartRule::NoneFailed,
            _ => StartRule::AllSucceeded,
        }
    }

    fn class_name(&self, class: &Value) -> Option<String> {
        match class {
            Value::Object(id) => self.field(*id, "__name__").known(),
            Value::Unmodelled(path) => Some(super::last_name(path).to_owned()),
            _ => None,
        }
    }

    fn triggered_by(&mut self, id: Id) -> Option<(String, bool)> {
        if let Some(inner) = self.as_kind(&self.field(id, "subdag"), ObjectKind::Instance) {
            return Some((self.made.dags.get(&inner)?.id.clone(), true));
        }
        let name = self.argument(id, "trigger_dag_id")?;
        Some((self.name_in(&name), self.field(id, "wait_for_completion") == Value::Bool(true)))
    }

    /// Does what the `execute` of a class from outside the project would, as far as its arguments tell.
    pub(super) fn run_by_arguments(&mut self, id: Id, path: &str, location: Location) -> Going<Value> {
        let class = super::last_name(path);
        let given = self.made.tasks.get(&id).map(|task| task.given.clone()).unwrap_or_default();
        // `default_args` are shared with other operators, so they count only where the class is known to take them.
        let by_class = KINDS.iter().find(|(_, words, _)| words.iter().any(|word| class.contains(word)));
        let by_arguments =
            || KINDS.iter().find(|(.., names)| names.split(' ').any(|name| given.contains(&name.into())));
        let kind = by_class.filter(|(.., names)| self.argument(id, names).is_some()).or_else(by_arguments);
        let Some((work, value)) = kind.and_then(|(work, _, names)| Some((*work, self.argument(id, names)?))) else {
            if by_class.is_some() || !IDLE.iter().any(|word| class.contains(word)) {
                self.reader.unknown_call(location, class);
            }
            return Ok(Value::Unknown);
        };
        match work {
            Work::Function => return self.run_callable(id, &value, location),
            Work::Command => self.run_command(id, &value, location)?,
            Work::Application => self.submit(id, &value, location)?,
            Work::Steps => self.run_steps(&value, location)?,
            Work::Sql => self.run_sql(id, class, location)?,
        }
        Ok(Value::Unknown)
    }

    fn run_callable(&mut self, id: Id, function: &Value, location: Location) -> Going<Value> {
        let mut arguments = Arguments::of([], location);
        if let Some(values) = self.argument(id, "op_args") {
            arguments.positional = self.sequence(&values, location)?.items;
        }
        if let Some(values) = self.argument(id, "op_kwargs") {
            self.spread_named(&values, &mut arguments)?;
        }
        let mut context = self.context_for(function, arguments.positional.len());
        context.retain(|(name, _)| arguments.by_name(name).is_none());
        arguments.named.extend(context);
        let result = self.call(function, arguments)?;
        match self.field(id, "decorator").known().as_deref() {
            Some("bash") => self.run_command(id, &result, location)?,
            Some("sql") => {
                self.set_field(id, "sql", result);
                self.run_sql(id, "SQLExecuteQueryOperator", location)?;
            }
            _ => return Ok(result),
        }
        Ok(Value::Unknown)
    }

    fn start_of_task(&mut self, id: Id, location: Location) -> Going<Start> {
        let mut start = Start { folder: self.script_folder.clone(), ..Start::default() };
        for (name, value) in self.named_entries(&self.argument(id, "env environment env_vars").unwrap_or(Value::None)) {
            start.environment.insert(name.to_string(), self.text_of(&value, location)?);
        }
        if let Some(folder) = self.argument(id, "cwd") {
            start.folder = resolved(&start.folder, &self.text_of(&folder, location)?.to_string());
        }
        Ok(start)
    }

    fn run_command(&mut self, id: Id, command: &Value, location: Location) -> Going {
        let line = self.text_of(command, location)?.placed(location);
        let start = self.start_of_task(id, location)?;
        if matches!(command, Value::Text(_)) {
            (self.reader.languages.shell)(self.reader, &line, start, None);
        } else {
            self.reader.unknown_sql(location, "this task's command cannot be known before it runs");
        }
        Ok(())
    }

    /// A step of `command-runner.jar` is a command, and any other is a jar with its arguments.
    fn run_steps(&mut self, steps: &Value, location: Location) -> Going {
        let is_cluster = self.dict(steps).is_ok();
        let steps = if is_cluster { self.item(steps, &Value::of("Steps"), location)? } else { steps.clone() };
        if steps == Value::Absent {
            return Ok(());
        }
        for step in self.sequence(&steps, location)?.items {
            let step = self.any_item(&[step]);
            let step = self.item(&step, &Value::of("HadoopJarStep"), location)?;
            let jar = self.item(&step, &Value::of("Jar"), location)?;
            let words = self.item(&step, &Value::of("Args"), location)?;
            let mut start = Start { folder: self.script_folder.clone(), ..Start::default() };
            if jar != Value::of("command-runner.jar") {
                start.arguments = vec!["hadoop".into(), "jar".into(), self.text_of(&jar, location)?];
            }
            start.arguments.extend(self.command_words(&words, location)?);
            (self.reader.languages.shell)(self.reader, &Text::at("\"$@\"", location), start, None);
        }
        Ok(())
    }

    fn command_words(&mut self, list: &Value, location: Location) -> Going<Vec<Text>> {
        let mut words = Vec::new();
        for word in if *list == Value::Absent { Vec::new() } else { self.sequence(list, location)?.items } {
            words.push(if word.is_one_item() { self.text_of(&word, location)? } else { Text::hole(WORDS, location) });
        }
        Ok(words)
    }

    /// Submits a Spark application. `id` is the operator or the hook that has the options.
    pub(super) fn submit(&mut self, id: Id, application: &Value, location: Location) -> Going {
        let mut start = self.start_of_task(id, location)?;
        for (name, value) in self.named_entries(&self.field(id, "conf")) {
            start
                .arguments
                .extend([Text::from("--conf"), Text::from(&*name).and("=").plus(&self.text_of(&value, location)?)]);
        }
        start.arguments.push(self.text_of(application, location)?);
        start
            .arguments
            .extend(self.command_words(&self.argument(id, "application_args").unwrap_or(Value::Absent), location)?);
        (self.reader.languages.shell)(self.reader, &Text::at("spark-submit \"$@\"", location), start, None);
        Ok(())
    }

    /// In a class such as `HiveToMySqlOperator`, the SQL goes to the first engine, and its rows into a table of the second.
    fn run_sql(&mut self, id: Id, class: &str, location: Location) -> Going {
        let (source, target) = class.split_once("To").unwrap_or((class, ""));
        if let Some(sql) = self.argument(id, "hql sql") {
            let is_hive = self.argument(id, "hql").is_some();
            let engine = self.engine_of(id, if is_hive { "Hive" } else { source }, location);
            let database = self.argument(id, "schema database");
            let variables = self.field(id, "hiveconfs");
            self.hand_to_engine(&engine, &sql, database, &variables, location)?;
        }
        if let Some(table) = self.argument(id, "hive_table") {
            self.affect_through(&Engine::HIVE, &table, TableEffect::Overwrite, location)?;
        } else if let Some(table) = self.argument(id, "mysql_table destination_table").filter(|_| !target.is_empty()) {
            let engine = self.engine_of(id, target, location);
            self.affect_through(&engine, &table, TableEffect::Append, location)?;
        } else if !target.is_empty() {
            self.reader.unknown_call(location, class);
        }
        Ok(())
    }
}
