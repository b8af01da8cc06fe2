//! The JSON Schema of every output, made from the types that are printed.

use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema};
use serde_json::Value;

use super::{
    alerts, bottlenecks, deadlines, diff_json, findings, forecast, graph, impact, lineage, receipts, rerun, rules, why,
};
use crate::model::join;

/// What each command prints with `--format json`.
#[derive(JsonSchema)]
#[expect(dead_code, reason = "only its schema is used")]
struct Outputs<'a> {
    backtest: forecast::BacktestJson,
    /// The output of `backtest --alerts`.
    backtest_alerts: super::alert_replay::AlertReplayJson,
    bottlenecks: bottlenecks::BottlenecksJson<'a>,
    check: findings::CheckJson<'a>,
    compare: super::compare::CompareJson<'a>,
    deadlines: deadlines::DeadlinesJson,
    diff: diff_json::DiffJson<'a>,
    explain: rules::RulesJson<'a>,
    /// The output of `explain RULE`.
    explain_rule: rules::RuleJson<'a>,
    forecast: forecast::ForecastJson,
    generate: receipts::Generated<'a>,
    graph: graph::GraphJson<'a>,
    history_import: receipts::Imported,
    impact: impact::ImpactJson<'a>,
    lineage: lineage::LineageJson<'a>,
    migrate: super::migration::MigrationJson<'a>,
    release: receipts::Released<'a>,
    rerun: rerun::RerunJson<'a>,
    test: super::unit_tests::TestsJson<'a>,
    r#try: super::trial::TrialJson,
    /// Each line of the output is one of these.
    watch: alerts::Message,
    why: why::WhyJson,
}

pub fn of_outputs() -> Schema {
    let mut schema = SchemaSettings::draft07().for_serialize().into_generator().into_root_schema_for::<Outputs<'_>>();
    schema.remove("required");
    schema
}

const INTRODUCTION: &str = "# JSON outputs

`sqldag schema --outputs --markdown` generates this page from the types that the commands print.
[outputs.schema.json](outputs.schema.json) says the same to a program.

Add `--format json` to a command to get its output. Later releases may add fields, so ignore those that you do not know.
A field that is marked optional is left out when it does not apply.

## Commands
";

/// Returns the schema as a page: a table of the commands, and then one for each type.
pub fn markdown() -> String {
    let schema = of_outputs().to_value();
    let mut page = format!("{INTRODUCTION}\n{}", table("Command", &schema));
    for (name, definition) in entries(&schema["definitions"]) {
        let about = Some(description(definition)).filter(|text| !text.is_empty()).map(|text| text + "\n\n");
        let body = if definition["properties"].is_object() {
            table("Field", definition)
        } else {
            format!("Its value is {}.\n", type_of(definition))
        };
        page += &format!("\n## {}\n\n{}{body}", title(name), about.unwrap_or_default());
    }
    page
}

fn entries(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

fn title(name: &str) -> String {
    name.replace("Json", "Object")
}

fn description(schema: &Value) -> String {
    schema["description"].as_str().unwrap_or_default().replace('\n', " ").replace('|', "\\|")
}

fn table(heading: &str, object: &Value) -> String {
    let rows = entries(&object["properties"]).map(|(name, field)| {
        let is_optional = object["required"].as_array().is_some_and(|names| !names.iter().any(|other| other == name));
        let note = if is_optional { ", optional" } else { "" };
        format!("| `{name}` | {}{note} | {} |\n", type_of(field), description(field))
    });
    format!("| {heading} | Type | Notes |\n|---|---|---|\n{}", rows.collect::<String>())
}

fn type_of(schema: &Value) -> String {
    if let Some(name) = schema["$ref"].as_str().and_then(|path| path.rsplit('/').next()).map(title) {
        return format!("[{name}](#{})", name.to_lowercase());
    }
    if let Some(choices) = ["anyOf", "oneOf", "allOf"].iter().find_map(|key| schema[key].as_array()) {
        return join(choices.iter().map(type_of), " or ");
    }
    if let Some(values) = schema["enum"].as_array().cloned().or_else(|| Some(vec![schema.get("const")?.clone()])) {
        return join(values.iter().map(|value| format!("`{value}`")), " or ");
    }
    let named = |kind: &Value| match (kind.as_str(), &schema["items"], &schema["additionalProperties"]) {
        (Some("array"), Value::Array(items), _) => format!("\\[{}\\]", join(items.iter().map(type_of), ", ")),
        (Some("array"), item, _) => format!("list of {}", type_of(item)),
        (Some("object"), _, value @ Value::Object(_)) => format!("map of {}", type_of(value)),
        (Some("object"), ..) => {
            let fields = entries(&schema["properties"]).map(|(name, field)| format!("`{name}`: {}", type_of(field)));
            format!("{{{}}}", join(fields, ", "))
        }
        (kind, ..) => kind.unwrap_or("any value").to_owned(),
    };
    schema["type"].as_array().map_or_else(|| named(&schema["type"]), |kinds| join(kinds.iter().map(named), " or "))
}
