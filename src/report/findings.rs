//! Findings for a terminal, as JSON, and as GitLab's two kinds of report.

use rayon::prelude::*;
use serde_json::{Value, json};

use super::markup::xml;
use super::terminal::Terminal;
use crate::model::{Finding, HashMap, Label, Severity, count};

pub fn has_error(findings: &[Finding]) -> bool {
    findings.iter().any(|finding| finding.severity == Severity::Error)
}

pub fn human(findings: &[Finding], terminal: Terminal) -> String {
    findings.par_iter().map(|finding| terminal.finding(finding) + "\n").collect()
}

/// `1 error, 2 warnings`.
pub fn tally(findings: &[Finding]) -> String {
    let errors = findings.iter().filter(|finding| finding.severity == Severity::Error).count();
    format!("{}, {}", count(errors, "error"), count(findings.len() - errors, "warning"))
}

pub fn to_json(findings: &[Finding]) -> Value {
    let related = |Label { place, text }: &Label| {
        json!({
            "message": text,
            "path": place.path(),
            "line": place.line(),
            "column": place.column(),
        })
    };
    let one = |finding: &Finding| {
        let Finding { rule, severity, message, help, place, .. } = finding;
        let mut object = json!({
            "rule": rule,
            "severity": severity,
            "message": message,
            "help": help,
            "path": place.path(),
            "line": place.line(),
            "column": place.column(),
        });
        let optional = [
            ("task", json!(finding.task)),
            ("chain", json!(finding.chain)),
            ("verdict", json!(finding.verdict)),
            ("related", finding.labels.iter().map(related).collect()),
        ];
        optional
            .into_iter()
            .filter(|(_, value)| !value.is_null() && *value != json!([]))
            .for_each(|(key, value)| object[key] = value);
        object
    };
    findings.iter().map(one).collect()
}

/// Stable while lines move, and different for each of several findings that are otherwise alike.
fn fingerprints(findings: &[Finding]) -> impl Iterator<Item = (String, &Finding)> {
    let mut seen: HashMap<_, usize> = HashMap::default();
    findings.iter().map(move |finding| {
        let times = seen.entry(finding.identity()).and_modify(|times| *times += 1).or_default();
        (
            format!("{:032x}", xxhash_rust::xxh3::xxh3_128(json!([finding.identity(), times]).to_string().as_bytes())),
            finding,
        )
    })
}

/// `prefix` leads from the top of the repository to the project.
pub fn code_quality(findings: &[Finding], prefix: &str) -> Value {
    let item = |(fingerprint, finding): (String, &Finding)| {
        json!({
            "description": format!("{}. Help: {}", finding.message, finding.help),
            "check_name": finding.rule,
            "fingerprint": fingerprint,
            "severity": if finding.severity == Severity::Error { "critical" } else { "minor" },
            "location": {
                "path": format!("{prefix}{}", finding.place.path()),
                "lines": { "begin": finding.place.line() },
            },
        })
    };
    fingerprints(findings).map(item).collect()
}

/// An error is a failed case and a warning a skipped one. A last case passes, so that a clean run is not an empty one.
pub fn junit(findings: &[Finding], prefix: &str) -> String {
    let case = |(fingerprint, finding): (String, &Finding)| {
        let kind = if finding.severity == Severity::Error { "failure" } else { "skipped" };
        let (message, file) = (xml(&finding.message), xml(&format!("{prefix}{}", finding.place.path())));
        let text = xml(&format!(
            "{}: {}\n{}\nhelp: {}",
            finding.place,
            finding.message,
            super::chain(&finding.chain),
            finding.help
        ));
        let name = format!("{message} ({})", &fingerprint[..8]);
        format!(
            "    <testcase classname=\"{}\" name=\"{name}\" file=\"{file}\">\n      <{kind} \
             message=\"{message}\">{text}</{kind}>\n    </testcase>\n",
            finding.rule
        )
    };
    let failures = findings.iter().filter(|finding| finding.severity == Severity::Error).count();
    format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n  <testsuite name=\"sqldag\" tests=\"{}\" \
         failures=\"{failures}\" skipped=\"{}\">\n{}    <testcase classname=\"sqldag\" name=\"the project was \
         checked\"/>\n  </testsuite>\n</testsuites>\n",
        findings.len() + 1,
        findings.len() - failures,
        fingerprints(findings).map(case).collect::<String>()
    )
}
