//! The shapes of DolphinScheduler's exports and of its API's replies, from version 1 to 3.

use std::sync::Arc;

use jiff::civil::Date;
use serde_json::Value;

use super::task::UNSET;
use crate::compare::properties;
use crate::model::{Error, HashMap, Place, Result, SourceFile, Span};
use crate::settings::Project;

/// The fields of a workflow or of its schedule that change where, as whom or for how long its tasks run.
const WEIGHTY: [&str; 5] = ["workerGroup", "scheduleWorkerGroupName", "environmentCode", "tenantCode", "timeout"];

/// One workflow, whichever version wrote it.
pub struct Workflow {
    pub file: Arc<SourceFile>,
    pub code: String,
    pub name: String,
    pub globals: Vec<Value>,
    pub tasks: Vec<Task>,
    pub schedule: Timetable,
    /// The fields of the workflow and of its schedule that are set, and that no task can carry over.
    pub other_fields: Vec<String>,
}

pub struct Task {
    /// The task's code, or in version 1 its name.
    pub key: String,
    pub place: Place,
    pub fields: Value,
    /// The keys of the tasks that this one waits for.
    pub after: Vec<String>,
}

pub enum Timetable {
    /// A reply of the API does not hold the timetable.
    Unknown,
    None,
    Cron {
        crontab: String,
        zone: String,
        end: Option<Date>,
    },
}

/// Returns the value of the first of these keys that the object has. JSON that is kept in a string is parsed.
pub fn get(object: &Value, keys: &[&str]) -> Value {
    match keys.iter().map(|key| &object[key]).find(|value| !value.is_null()) {
        Some(Value::String(text)) if text.starts_with(['{', '[']) => {
            serde_json::from_str(text).unwrap_or(text.as_str().into())
        }
        value => value.cloned().unwrap_or_default(),
    }
}

pub fn text(object: &Value, keys: &[&str]) -> String {
    match keys.iter().map(|key| &object[key]).find(|value| !value.is_null()) {
        Some(Value::String(text)) => text.clone(),
        value => value.map(Value::to_string).unwrap_or_default(),
    }
}

pub fn list(object: &Value, keys: &[&str]) -> Vec<Value> {
    if let Value::Array(items) = get(object, keys) { items } else { Vec::new() }
}

impl Task {
    pub fn kind(&self) -> String {
        text(&self.fields, &["type", "taskType"])
    }

    pub fn parameters(&self) -> Value {
        get(&self.fields, &["params", "taskParams"])
    }

    /// Returns the code of the workflow that this task embeds.
    pub fn embeds(&self) -> Option<String> {
        let keys = ["processDefinitionId", "processDefinitionCode", "workflowDefinitionCode"];
        self.kind().starts_with("SUB_").then(|| text(&self.parameters(), &keys))
    }

    pub fn is_off(&self) -> bool {
        text(&self.fields, &["runFlag"]) == "FORBIDDEN" || text(&self.fields, &["flag"]) == "NO"
    }
}

struct Export {
    file: Arc<SourceFile>,
    /// Where each value of a `name` first stands.
    names: HashMap<String, Span>,
    workflows: Vec<Workflow>,
}

pub fn read(project: &Project, path: &str) -> Result<Vec<Workflow>> {
    let file = properties::file(project, path)?;
    if !["processDefinitionJson", "taskDefinitionList", "preTasks"].iter().any(|key| file.text.contains(key)) {
        return Ok(Vec::new());
    }
    let mut export = Export { names: names_in(&file.text), file: Arc::clone(&file), workflows: Vec::new() };
    for value in serde_json::Deserializer::from_str(&file.text).into_iter() {
        let refused = |error: serde_json::Error| {
            Error::new(format!("this is not JSON: {error}"))
                .help("export it again")
                .at(Place::new(&file, file.line_span(error.line())))
        };
        export.find(&value.map_err(refused)?);
    }
    Ok(export.workflows)
}

/// Finds where each name first stands. Version 1 keeps its tasks in a string, where each quote has a backslash before
/// it.
fn names_in(text: &str) -> HashMap<String, Span> {
    let mut names = HashMap::default();
    for (at, _) in text.match_indices("\"name") {
        let rest = text[at + 5..].trim_start_matches(['\\', '"', ':', ' ']);
        let start = text.len() - rest.len();
        let length = rest.find(['\\', '"']).unwrap_or(0);
        names.entry(rest[..length].to_owned()).or_insert(Span::new(start, start + length));
    }
    names
}

impl Export {
    fn task(&self, key: String, fields: Value, after: Vec<String>) -> Task {
        let span = self.names.get(&text(&fields, &["name"])).copied().unwrap_or_default();
        Task { key, place: Place::new(&self.file, span), fields, after }
    }

    fn find(&mut self, value: &Value) {
        let old = get(value, &["processDefinitionJson"]);
        let new = list(value, &["taskDefinitionList"]);
        let schedule = get(value, &["schedule"]);
        let crontab = text(&schedule, &["crontab"]) + &text(value, &["scheduleCrontab"]);
        let is_export = value.get("schedule").is_some() || value.get("processDefinitionName").is_some();
        let head = get(value, &["processDefinition", "workflowDefinition"]);
        let is_set = |key: &&str| [value, &old, &head, &schedule].iter().any(|it| !UNSET.contains(&&*text(it, &[key])));
        let other_fields = WEIGHTY.into_iter().filter(is_set).map(str::to_owned).collect();
        let end = text(&schedule, &["endTime"]) + &text(value, &["scheduleEndTime"]);
        let end = end.get(..10).and_then(|day| day.parse().ok());
        let schedule = match crontab.is_empty() {
            false => Timetable::Cron { crontab, zone: text(&schedule, &["timezoneId"]), end },
            true if is_export => Timetable::None,
            true => Timetable::Unknown,
        };
        let file = Arc::clone(&self.file);
        if !new.is_empty() {
            let mut after: HashMap<String, Vec<String>> = HashMap::default();
            for relation in list(value, &["processTaskRelationList", "workflowTaskRelationList"]) {
                let before = Some(text(&relation, &["preTaskCode"])).filter(|code| code != "0");
                after.entry(text(&relation, &["postTaskCode"])).or_default().extend(before);
            }
            let task = |fields: Value| {
                let code = text(&fields, &["code"]);
                let after = after.remove(&code).unwrap_or_default();
                self.task(code, fields, after)
            };
            let tasks = new.into_iter().map(task).collect();
            let code = text(&head, &["code"]);
            let name = text(&head, &["name"]);
            self.workflows.push(Workflow {
                file,
                code,
                name,
                globals: list(&head, &["globalParams", "globalParamList"]),
                tasks,
                schedule,
                other_fields,
            });
        } else if let Some(body) = [&old, value].into_iter().find(|body| body["tasks"].is_array()) {
            let task = |fields: Value| {
                let after = list(&fields, &["preTasks"]).iter().filter_map(Value::as_str).map(str::to_owned).collect();
                self.task(text(&fields, &["name"]), fields, after)
            };
            let tasks = list(body, &["tasks"]).into_iter().map(task).collect();
            let code = text(value, &["id", "processDefinitionId"]);
            let name = text(value, &["name", "processDefinitionName"]);
            self.workflows.push(Workflow {
                file,
                code,
                name,
                globals: list(body, &["globalParams"]),
                tasks,
                schedule,
                other_fields,
            });
        } else {
            let fields = value.as_object().into_iter().flat_map(|object| object.values());
            for inner in value.as_array().into_iter().flatten().chain(fields) {
                self.find(inner);
            }
        }
    }
}
