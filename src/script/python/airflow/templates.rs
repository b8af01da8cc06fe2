//! What Airflow gives a task when it runs: the dates of its run, and its arguments with their templates rendered.

use super::variables::{AS_JSON, AS_TEXT};
use crate::model::{Cadence, ClockTime, Cron, DateStep, DateVariable, Name};
use crate::script::flow::Going;
use crate::script::python::Interpreter;
use crate::script::python::heap::{Object, ObjectKind, text_in};
use crate::script::python::jinja::UndefinedNames;
use crate::script::python::modelling::path_of;
use crate::script::python::parameters::Arguments;
use crate::script::python::value::{Id, Value};
use crate::script::text::{Location, Text};
use crate::script::time::Time;
use crate::script::words::is_among;

/// Fields of the process: the names of the running task's templates as a dictionary, and as a scope.
pub const CONTEXT: &str = "task context";
const SCOPE: &str = "task scope";
/// The arguments that Airflow's own operators render, and those of them that may name a file.
const RENDERED: &str = "application application_args bucket_key bucket_name conf cwd env environment external_dag_id \
    external_task_id external_task_ids filepath hive_table job_flow_overrides hiveconfs mysql_table op_args op_kwargs parameters partition \
    partition_name partition_names schema steps table templates_dict trigger_dag_id";
const MAY_NAME_A_FILE: &str = "bash_command command hql sql";
const FILE_ENDINGS: [&str; 4] = [".sql", ".hql", ".sh", ".bash"];
/// The items of lists are rendered down to this depth.
const MAX_DEPTH: usize = 5;

/// When a DAG runs.
pub struct Timing {
    pub cadence: Cadence,
    pub is_timed: bool,
    start: Option<ClockTime>,
    /// The step from a run to its logical date.
    back: DateStep,
}

impl Timing {
    pub fn logical_date(&self) -> Option<i64> {
        self.start.filter(|_| self.cadence == Cadence::Daily).map(|start| i64::from(start.0) * 60 - 86_400)
    }
}

/// The cadence of a cron expression, and its time of day.
fn firing(text: &str) -> Option<(Cadence, Option<ClockTime>)> {
    let Ok(cron) = text.parse::<Cron>() else {
        return (text.split_whitespace().count() >= 5).then_some((Cadence::Hourly, None));
    };
    let cadence = match cron.days[0][0].count_ones() {
        _ if cron.hours.len() > 1 => Cadence::Hourly,
        0..=1 => Cadence::Monthly,
        4..=5 => Cadence::Weekly,
        _ => Cadence::Daily,
    };
    Some((cadence, Some(cron.time())))
}

impl Interpreter<'_, '_> {
    pub(super) fn timing_of(&mut self, dag: Option<Id>) -> Timing {
        let arguments = dag.map(|dag| self.made.dags[&dag].arguments.clone()).unwrap_or_default();
        let schedule =
            ["schedule", "schedule_interval", "timetable"].into_iter().find_map(|name| arguments.by_name(name));
        let (cadence, start) = match schedule {
            Some(Value::Delta { seconds: ..86_400, months: 0 }) => (Cadence::Hourly, None),
            Some(Value::Delta { seconds: 604_800, months: 0 }) => (Cadence::Weekly, None),
            Some(Value::Delta { seconds: 0, months: 1 }) => (Cadence::Monthly, None),
            other => other.and_then(Value::known).and_then(|text| firing(&text)).unwrap_or_default(),
        };
        let is_manual = schedule.is_some_and(|it| {
            matches!(it, Value::None | Value::Object(_) | Value::Tuple(_)) || *it == Value::of("@once")
        });
        // Airflow 3 dates a run by the day on which it fires. Counting all its dates one day early keeps them in step with
        // each other, and keeps `ds` the data day.
        let is_third = self.reader.files.script().file.text.contains("airflow.sdk");
        let back = match cadence {
            Cadence::Hourly => DateStep::Hours(-1),
            Cadence::Weekly if !is_third => DateStep::Days(-7),
            Cadence::Monthly if !is_third => DateStep::Months(-1),
            _ => DateStep::Days(-1),
        };
        Timing { cadence, is_timed: !is_manual, start, back }
    }

    /// The running task's logical date.
    pub(super) fn logical_time(&mut self, dag: Option<Id>) -> Time {
        let timing = self.timing_of(dag);
        let hour = timing.start.filter(|_| !timing.cadence.is_hourly()).map_or(0, |start| start.0 / 60);
        self.reader.time(DateVariable::default()).then(DateStep::Hours(hour as i16)).then(timing.back)
    }

    /// Makes the names that the task's templates and functions get.
    pub(super) fn enter_task(&mut self, task: Id, location: Location) -> Value {
        let dag = self.made.tasks[&task].dag;
        let timing = self.timing_of(dag);
        let start = self.logical_time(dag);
        let day = self.reader.time(DateVariable::default()).then(timing.back);
        let mut names = self.dates_of_run(start, day, timing.back);
        let of_dag = |python: &mut Self, name: &str| {
            python.named_entries(&dag.map_or(Value::None, |dag| python.field(dag, name)))
        };
        let mut params = of_dag(self, "params");
        params.extend(self.named_entries(&self.field(task, "params")));
        let others = [
            ("params", self.new_dict(params.iter().map(|(name, value)| (name.as_str(), value.clone())), location)),
            (
                "var",
                self.new_dict([("value", Value::unmodelled(AS_TEXT)), ("json", Value::unmodelled(AS_JSON))], location),
            ),
            ("dag", dag.map_or(Value::Unknown, Value::Object)),
            ("task", Value::Object(task)),
        ];
        names.extend(others.map(|(name, value)| (name.to_owned(), value)));
        let unknown = "conf conn dag_run run_id task_instance task_instance_key_str test_mode ti";
        names.extend(unknown.split(' ').map(|name| (name.to_owned(), Value::unmodelled("airflow.?"))));
        names.extend(of_dag(self, "user_defined_macros").into_iter().map(|(name, value)| (name.to_string(), value)));
        let scope = self.new_context();
        let context = self.new_dict(names.iter().map(|(name, value)| (name.as_str(), value.clone())), location);
        for (name, value) in names {
            self.set_field(scope, &name, value);
        }
        self.set_field(self.process, SCOPE, Value::Object(scope));
        self.set_field(self.process, CONTEXT, context.clone());
        context
    }

    /// Replaces each of the task's templated fields by what Airflow makes of it.
    pub(super) fn render_fields(&mut self, task: Id, is_sensor: bool, location: Location) -> Going {
        let declared = self.class_attribute(&self.classes_of(&Value::Object(task)), "template_fields");
        let mut own: Vec<String> = Vec::new();
        if declared != Value::Absent {
            own.extend(self.one_or_several(&declared, location)?.iter().filter_map(Value::known));
        }
        let translates = self.field(task, "hiveconf_jinja_translate") == Value::Bool(true);
        let fields = self.record(task).map(|record| record.fields.clone()).unwrap_or_default();
        for (name, value) in fields {
            let may_name_a_file = is_among(&name, MAY_NAME_A_FILE)
                || own.iter().any(|it| name == **it)
                || name == "templates_dict" && self.argument(task, "templates_exts").is_some();
            // A plugin's sensor has its own names for what it waits for.
            if may_name_a_file || is_among(&name, RENDERED) || is_sensor && self.made.tasks[&task].given.contains(&name)
            {
                let template = Template { may_name_a_file, translates: translates && name == "hql", location };
                let rendered = self.rendered_value(&value, template, 0)?;
                self.set_field(task, &name, rendered);
            }
        }
        let context = self.field(self.process, CONTEXT);
        let templates = self.field(task, "templates_dict");
        self.set_item(
            &context,
            &Value::of("templates_dict"),
            templates.or_else(&mut Default::default(), &Value::None),
            location,
        )
    }

    /// Models `task.render_template(…)`, whose first arguments differ between Airflow's versions.
    pub(super) fn rendered_again(&mut self, arguments: &Arguments, location: Location) -> Going<Value> {
        let content = arguments.positional.iter().rev().nth(1).cloned().unwrap_or_default();
        self.rendered_value(&content, Template { may_name_a_file: true, translates: false, location }, 0)
    }

    fn rendered_value(&mut self, value: &Value, template: Template, depth: usize) -> Going<Value> {
        let location = template.location;
        self.by_case(value, &mut |python, value| match (value, python.object(value).as_deref()) {
            (Value::Text(text), _)
                if python.reader.holes.may_hold(text, &|it| it == '{') || text.words().len() == 1 =>
            {
                python.by_variant(value, &mut |python, text| python.rendered_text(text_in(text.clone()), template))
            }
            (Value::Object(id), _) if python.kind_of(value) == Some(ObjectKind::Library("xcom")) => {
                let task = python.as_kind(&python.field(*id, "task"), ObjectKind::Instance);
                Ok(task.and_then(|task| python.made.results.get(&task).cloned()).unwrap_or_default())
            }
            (Value::Many(item), _) => python.rendered_value(item, template, depth + 1).map(Value::many),
            (Value::Tuple(_), _) | (_, Some(Object::List(_))) if depth < MAX_DEPTH => {
                let items = python.sequence(value, location)?.items;
                let items =
                    items.iter().map(|item| python.rendered_value(item, template, depth + 1)).collect::<Going<_>>()?;
                Ok(python.new_list(items, location))
            }
            (_, Some(Object::Dict(dict))) if depth < MAX_DEPTH => {
                let mut dict = dict.clone();
                for value in dict.entries.values_mut() {
                    *value = python.rendered_value(value, template, depth + 1)?;
                }
                Ok(python.new_object(Object::Dict(dict), location))
            }
            _ => Ok(value.clone()),
        })
    }

    fn rendered_text(&mut self, mut text: Text, template: Template) -> Going<Value> {
        let raw = text.to_string();
        if template.may_name_a_file && text.words().len() == 1 && FILE_ENDINGS.iter().any(|end| raw.ends_with(end)) {
            match self.template_file(&raw) {
                Ok(content) => text = content,
                Err(why) => {
                    self.reader.unknown_sql(
                        text.clone().placed(template.location).location(),
                        format!("the template {} {why}", self.reader.shown(&text)),
                    );
                    return Ok(Value::of(""));
                }
            }
        }
        if template.translates {
            let reference = regex_lite::Regex::new(r"\$\{(?:hiveconf:)?([ \w]*)\}").expect("it is constant");
            let as_jinja = |groups: &[Option<Text>]| Some(Text::from("{{ ").plus(groups[1].as_ref()?).and(" }}"));
            text = text.with_matches_replaced(&text.to_string(), &reference, usize::MAX, as_jinja).unwrap_or(text);
        }
        let is_template = ["{{", "{%", "{#"].iter().any(|mark| text.to_string().contains(mark));
        match self.field(self.process, SCOPE) {
            Value::Object(scope) if is_template => {
                self.rendered(&text, scope, UndefinedNames::RenderEmpty).map(Value::Text)
            }
            _ => Ok(Value::Text(text)),
        }
    }

    /// Airflow looks beside the DAG's file, and then in the folders of `template_searchpath`.
    fn template_file(&mut self, path: &str) -> Result<Text, String> {
        let mut folders = vec![self.script_folder.clone()];
        let dag = self.item(&self.field(self.process, CONTEXT), &Value::of("dag"), 0).unwrap_or_default();
        if let Some(search) =
            self.as_kind(&dag, ObjectKind::Instance).and_then(|dag| self.argument(dag, "template_searchpath"))
        {
            let paths = self.one_or_several(&search, 0).unwrap_or_default();
            folders.extend(paths.iter().filter_map(|path| path_of(self, path).ok()).map(|path| path.to_string()));
        }
        let has_it = |folder: &&String| {
            self.reader.files.has(&crate::script::files::resolved(folder, path.trim_start_matches('/')))
        };
        let folder = folders.iter().find(has_it).unwrap_or(&folders[folders.len() - 1]).clone();
        self.reader.files.find(path.trim_start_matches('/'), &folder).map(|file| file.text())
    }

    /// What a `python_callable` gets by name, besides its own arguments.
    pub(super) fn context_for(&mut self, function: &Value, taken: usize) -> Vec<(Name, Value)> {
        let parameters = self.parameter_names(function);
        let takes_all = self.takes_any_name(function);
        let (by_place, by_name) = parameters.split_at(taken.min(parameters.len()));
        let mut names = self.named_entries(&self.field(self.process, CONTEXT));
        names.retain(|(name, _)| by_name.contains(name) || takes_all && !by_place.contains(name));
        names
    }
}

#[derive(Clone, Copy)]
struct Template {
    may_name_a_file: bool,
    /// `${name}` stands for `{{ name }}`.
    translates: bool,
    location: Location,
}
