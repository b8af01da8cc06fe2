//! The rules' manuals, for `explain` and for the reference page.

use serde_json::{Value, json};

use crate::repo::settings::Entries;
use crate::rules::{Manual, RULES};

pub fn list() -> String {
    let row = |manual: Manual| vec![manual.id, manual.severity.as_str().to_owned(), manual.summary];
    super::table(&RULES.iter().map(|rule| row(rule.manual())).collect::<Vec<_>>())
}

pub fn human(manual: &Manual) -> String {
    let example = |files: &Entries<String>| {
        files.0.iter().map(|(path, text)| format!("  {path}:\n{}", indented(text))).collect::<String>()
    };
    let Manual { id, severity, summary, explanation, .. } = manual;
    format!(
        "{id} ({} by default): {summary}\n\n{explanation}{}\nBad:\n{}\nGood:\n{}",
        severity.as_str(),
        parameters(manual),
        example(&manual.bad),
        example(&manual.good)
    )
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

pub fn to_json(manual: &Manual) -> Value {
    let files = |files: &Entries<String>| files.0.iter().map(|(path, text)| (path, text.as_str())).collect::<Value>();
    let parameters: Value = manual
        .parameters
        .0
        .iter()
        .map(|(name, own)| (name, json!({ "default": own.default, "meaning": own.meaning })))
        .collect();
    let Manual { id, severity, summary, explanation, .. } = manual;
    json!({
        "id": id,
        "severity": severity,
        "summary": summary,
        "explanation": explanation,
        "parameters": parameters,
        "bad": files(&manual.bad),
        "good": files(&manual.good),
    })
}

pub fn markdown(manuals: &[Manual]) -> String {
    let example = |files: &Entries<String>| {
        format!(
            "```\n{}```\n",
            files.0.iter().map(|(path, text)| format!("{path}:\n{}", indented(text))).collect::<String>()
        )
    };
    let row =
        |manual: &Manual| format!("| [{0}](#{0}) | {1} | {2} |\n", manual.id, manual.severity.as_str(), manual.summary);
    let section = |own: &Manual| {
        format!(
            "\n## {}\n\n{}{}\nBad:\n\n{}\nGood:\n\n{}",
            own.id,
            own.explanation,
            parameters(own),
            example(&own.bad),
            example(&own.good)
        )
    };
    format!(
        "# Rules\n\nGenerated from `rules/` by `sqldag explain --format markdown`. [Settings](settings.md#rules) \
         tells how to change a rule's severity, or to allow it for some tasks.\n\n| Rule | Default | Finds \
         |\n|---|---|---|\n{}{}",
        manuals.iter().map(row).collect::<String>(),
        manuals.iter().map(section).collect::<String>()
    )
}
