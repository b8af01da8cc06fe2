//! A rule's manual, and its severity and parameters once the settings are applied.

use std::sync::OnceLock;

use serde::Deserialize;
use serde_json::Value;

use super::{Context, RULES};
use crate::model::{Error, Finding, Result, Severity, SourceFile, join, nearest};
use crate::settings::{Entries, Project, yaml};

pub struct Rule {
    pub id: &'static str,
    pub(super) yaml: &'static str,
    pub(super) check: fn(&Context<'_>) -> Vec<Finding>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Manual {
    pub id: String,
    pub severity: Severity,
    pub summary: String,
    #[serde(default)]
    pub parameters: Entries<Parameter>,
    pub explanation: String,
    /// Each example is a whole project: paths with their content.
    /// `before` is the project that they change, for a rule that judges a change.
    #[serde(default)]
    pub before: Entries<String>,
    pub bad: Entries<String>,
    pub good: Entries<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Parameter {
    pub default: Value,
    pub meaning: String,
}

/// The parameters of all rules. Each rule's manual says which it takes, and has their defaults.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Parameters {
    pub limit: usize,
    pub layers: Vec<String>,
}

impl Rule {
    /// Returns the rule's manual, which is parsed when it is first needed.
    pub fn manual(&self) -> &'static Manual {
        static MANUALS: [OnceLock<Manual>; RULES.len()] = [const { OnceLock::new() }; RULES.len()];
        let position = RULES.iter().position(|rule| rule.id == self.id).expect("every rule is in the list");
        MANUALS[position].get_or_init(|| {
            let parsed = yaml::parse::<Option<Manual>>(self.yaml, &SourceFile::new(self.id, self.yaml.to_owned()), 0);
            parsed.ok().flatten().expect("a test reads every embedded manual")
        })
    }
}

pub fn find(id: &str) -> Result<&'static Rule> {
    RULES.iter().find(|rule| rule.id == id).ok_or_else(|| {
        let near = nearest(id, RULES.iter().map(|rule| rule.id));
        Error::new(format!("there is no rule `{id}`"))
            .help(near.map_or("`sqldag explain` lists them".into(), |near| format!("did you mean `{near}`?")))
    })
}

pub(super) fn configure(project: &Project) -> Result<Vec<(&'static Rule, Severity, Parameters)>> {
    for (id, _) in &project.settings.rules.0 {
        find(id).map_err(|error| error.at(id.place.clone()))?;
    }
    let configured = |rule: &'static Rule| {
        let manual = rule.manual();
        let raw = project.settings.rules.get(rule.id);
        let mut parameters: Value =
            manual.parameters.iter().map(|(name, parameter)| (name, parameter.default.clone())).collect();
        for (name, value) in raw.iter().flat_map(|raw| &raw.parameters) {
            check_parameter(manual, name, value).map_err(|error| error.at(name.place.clone()))?;
            parameters[name.as_str()] = value.clone();
        }
        let parameters =
            serde_json::from_value(parameters).map_err(|error| Error::cannot(format!("set up {}", rule.id), error))?;
        Ok((rule, raw.and_then(|raw| raw.severity).unwrap_or(manual.severity), parameters))
    };
    RULES.iter().map(configured).collect()
}

fn check_parameter(manual: &Manual, name: &str, value: &Value) -> Result<()> {
    let known = || manual.parameters.keys().chain(["severity"]);
    let Some(parameter) = manual.parameters.get(name) else {
        let help = nearest(name, known())
            .map_or(format!("the known ones are {}", join(known(), ", ")), |near| format!("did you mean `{near}`?"));
        return Err(Error::new(format!("unknown key `{name}`")).help(help));
    };
    let (fits, kind) = match parameter.default {
        Value::Number(_) => (value.as_u64().is_some_and(|number| number > 0), "a whole number above 0"),
        _ => (value.as_array().is_some_and(|items| items.iter().all(Value::is_string)), "a list of names"),
    };
    if fits { Ok(()) } else { Err(Error::new(format!("`{name}` must be {kind}")).help(&parameter.meaning)) }
}
