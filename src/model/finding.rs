//! What a rule reports.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Place, TaskId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Error,
    Warning,
    Off,
}

impl Severity {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Error => "error",
            Self::Warning => "warning",
            Self::Off => "off",
        }
    }
}

/// Whether a core task really needs an unreliable source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Needed,
    Avoidable,
    Unknown,
}

#[derive(Clone, Debug)]
pub struct Label {
    pub place: Place,
    pub text: String,
}

#[derive(Clone, Debug)]
pub struct Finding {
    /// The rule runner fills in `rule`, and raises `severity` to the rule's.
    pub rule: &'static str,
    pub severity: Severity,
    pub message: String,
    pub help: String,
    pub place: Place,
    /// Further places that the finding is about, and words for the main one.
    pub labels: Vec<Label>,
    pub task: Option<TaskId>,
    pub chain: Vec<String>,
    pub verdict: Option<Verdict>,
    /// What the finding is about, if its message also holds figures that drift.
    pub subject: Option<String>,
    /// The finding may be wrong, so it stays a warning whatever the rule's severity.
    pub is_doubtful: bool,
}

/// What stays the same about a finding while lines move.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Identity {
    pub rule: String,
    pub path: String,
    pub task: Option<String>,
    pub about: String,
}

impl Identity {
    /// The same finding, once a task has another id, and its script another path.
    pub fn renamed(mut self, (old_id, old_path): (&str, Option<&str>), (id, path): (&str, Option<&str>)) -> Self {
        if old_path == Some(&self.path) {
            self.path = path.unwrap_or_default().into();
        }
        let task = self.task.map(|task| if task == old_id { id.to_owned() } else { task });
        Self { task, about: self.about.replace(old_id, id), ..self }
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("it is all strings")
    }
}

impl Finding {
    pub fn new(place: Place, message: impl Into<String>, help: impl Into<String>) -> Self {
        Self {
            rule: "",
            severity: Severity::Warning,
            message: message.into(),
            help: help.into(),
            place,
            labels: Vec::new(),
            task: None,
            chain: Vec::new(),
            verdict: None,
            subject: None,
            is_doubtful: false,
        }
    }

    pub fn task(self, task: impl Into<Option<TaskId>>) -> Self {
        Self { task: task.into(), ..self }
    }

    pub fn about(self, subject: &str) -> Self {
        Self { subject: Some(subject.to_owned()), ..self }
    }

    pub fn identity(&self) -> Identity {
        let about = self.subject.as_ref().unwrap_or(&self.message).clone();
        Identity {
            rule: self.rule.into(),
            path: self.place.path().into(),
            task: self.task.map(|task| task.to_string()),
            about,
        }
    }

    pub fn chain(self, chain: Vec<String>) -> Self {
        Self { chain, ..self }
    }

    pub fn label(mut self, place: Place, text: impl Into<String>) -> Self {
        self.labels.push(Label { place, text: text.into() });
        self
    }
}
