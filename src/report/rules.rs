//! The rules' manuals, for `explain` and for the reference page.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;

use crate::model::Severity;
use crate::rules::{Manual, RULES};
use crate::settings::Entries;

pub fn list() -> String {
    let row = |manual: &Manual| vec![manual.id.clone(), manual.severity.as_str().to_owned(), manual.summary.clone()];
    super::table(&RULES.iter().map(|rule| row(rule.manual())).collect::<Vec<_>>())
}

pub fn human(manual: &Manual) -> String {
    let example = |files: &Entries<String>| {
        files.0.iter().map(|(path, text)| format!("  {path}:\n{}", indented(text))).collect::<String>()
    };
    let Manual { id, severity, summary, explanation, .. } = manual;
    format!(
        "{id} ({} by default): {summary}\n\n{explanation}{}{}\nBad:\n{}\nGood:\n{}",
        severity.as_str(),
        parameters(manual),
        before(manual, "\n", example),
        example(&manual.bad),
        example(&manual.good)
    )
}

fn before(manual: &Manual, gap: &str, example: impl Fn(&Entries<String>) -> String) -> String {
    if manual.before.0.is_empty() {
        String::new()
    } else {
        format!("\nBefore the change:{gap}{}", example(&manual.before))
    }
}

fn indented(text: &str) -> String {
    text.lines().map(|line| format!("    {line}\n")).collect()
}

fn parameters(manual: &Manual) -> String {
    manual
        .parameters
        .0
        .iter()
        .map(|(name, parameter)| {
            format!("\nParameter `{name}` (default `{}`): {}\n", parameter.default, parameter.meaning)
        })
        .collect()
}

#[derive(Serialize, JsonSchema)]
pub struct RulesJson<'a> {
    pub rules: Vec<RuleJson<'a>>,
}

#[derive(Serialize, JsonSchema)]
pub struct RuleJson<'a> {
    id: &'a str,
    severity: Severity,
    summary: &'a str,
    explanation: &'a str,
    parameters: BTreeMap<&'a str, ParameterJson<'a>>,
    /// Each example is a whole project: paths with their content.
    #[serde(serialize_with = "super::as_map")]
    #[schemars(with = "BTreeMap<String, String>")]
    bad: Vec<(&'a str, &'a String)>,
    /// For a rule that judges a change, the project that the examples change.
    #[serde(serialize_with = "super::as_map")]
    #[schemars(with = "BTreeMap<String, String>")]
    before: Vec<(&'a str, &'a String)>,
    #[serde(serialize_with = "super::as_map")]
    #[schemars(with = "BTreeMap<String, String>")]
    good: Vec<(&'a str, &'a String)>,
}

#[derive(Serialize, JsonSchema)]
struct ParameterJson<'a> {
    default: &'a serde_json::Value,
    meaning: &'a str,
}

pub fn to_json(Manual { id, severity, summary, parameters, explanation, before, bad, good }: &Manual) -> RuleJson<'_> {
    let parameters = parameters
        .iter()
        .map(|(name, parameter)| (name, ParameterJson { default: &parameter.default, meaning: &parameter.meaning }));
    RuleJson {
        id,
        severity: *severity,
        summary,
        explanation,
        parameters: parameters.collect(),
        bad: bad.iter().collect(),
        before: before.iter().collect(),
        good: good.iter().collect(),
    }
}

pub fn markdown(manuals: &[&Manual]) -> String {
    let example = |files: &Entries<String>| {
        format!(
            "```\n{}```\n",
            files.0.iter().map(|(path, text)| format!("{path}:\n{}", indented(text))).collect::<String>()
        )
    };
    let row =
        |manual: &Manual| format!("| [{0}](#{0}) | {1} | {2} |\n", manual.id, manual.severity.as_str(), manual.summary);
    let section = |manual: &Manual| {
        format!(
            "\n## {}\n\n{}{}{}\nBad:\n\n{}\nGood:\n\n{}",
            manual.id,
            manual.explanation,
            parameters(manual),
            before(manual, "\n\n", example),
            example(&manual.bad),
            example(&manual.good)
        )
    };
    format!(
        "# Rules\n\nGenerated from `rules/` by `sqldag explain --format markdown`. [Settings](settings.md#rules) \
         tells how to change a rule's severity, or to allow it for some tasks.\n\n| Rule | Default | Finds \
         |\n|---|---|---|\n{}{}",
        manuals.iter().copied().map(row).collect::<String>(),
        manuals.iter().copied().map(section).collect::<String>()
    )
}
