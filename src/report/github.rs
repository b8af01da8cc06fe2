//! Findings as GitHub takes them: annotations in a job's log, the job's summary, and SARIF.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::findings::{fingerprints, tally};
use super::markup::markdown_code;
use crate::model::{Finding, Place, Severity, Span, count};
use crate::rules::RULES;

/// GitHub shows so many annotations of each level in a step, and drops the others without a word.
const MAX_ANNOTATIONS: usize = 10;
/// GitHub refuses a SARIF file with more results.
const MAX_RESULTS: usize = 25_000;
const ESCAPED_IN_PATHS: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

fn end_of(place: &Place) -> Place {
    Place::new(&place.file, Span { start: place.span.end, end: place.span.end })
}

/// The runner takes `##[` for the start of a command wherever it stands in a line.
fn escaped(text: &str) -> String {
    text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A").replace("##[", "## [")
}

fn escaped_property(text: &str) -> String {
    escaped(text).replace(':', "%3A").replace(',', "%2C")
}

/// Workflow commands for the first findings of each level, and plain lines for the others. `prefix` leads from the top
/// of the repository to the project.
pub fn annotations(findings: &[Finding], prefix: &str) -> String {
    let mut text = String::new();
    let mut left_out = 0;
    for severity in [Severity::Error, Severity::Warning] {
        for (index, finding) in findings.iter().filter(|finding| finding.severity == severity).enumerate() {
            if index < MAX_ANNOTATIONS {
                text += &annotation(finding, prefix);
            } else {
                let Finding { rule, place, message, .. } = finding;
                let line = format!("{}[{rule}] {prefix}{place}: {message}", severity.as_str());
                text += &(line.replace(char::is_control, " ").replace("##[", "## [") + "\n");
                left_out += 1;
            }
        }
    }
    if left_out > 0 {
        let more = count(left_out, "more finding");
        text +=
            &format!("::notice title=sqldag::GitHub has no room for {more}. The log and the summary list them all.\n");
    }
    text
}

fn annotation(Finding { rule, severity, place, message, help, .. }: &Finding, prefix: &str) -> String {
    let end = end_of(place);
    let file = escaped_property(&format!("{prefix}{}", place.path()));
    let mut range = format!("line={},endLine={}", place.line(), end.line());
    if end.line() == place.line() {
        range += &format!(",col={},endColumn={}", place.column(), end.column());
    }
    let text = escaped(&format!("{message}\nhelp: {help}"));
    format!("::{} file={file},{range},title={rule}::{text}\n", severity.as_str())
}

pub fn summary(findings: &[Finding], prefix: &str) -> String {
    let mut text = format!("### sqldag: {}\n\n", tally(findings));
    for Finding { rule, severity, place, message, .. } in findings {
        let place = markdown_code(&format!("{prefix}{place}"));
        text += &format!("- {} `{rule}` at {place}: {}\n", severity.as_str(), markdown_code(message));
    }
    text
}

/// Returns the findings as SARIF. They must be in order, so that errors are the last to be left out of a file that
/// would be too large.
pub fn sarif(findings: &[Finding], prefix: &str) -> Value {
    let location = |place: &Place| {
        let uri = utf8_percent_encode(&format!("{prefix}{}", place.path()), ESCAPED_IN_PATHS).to_string();
        let end = end_of(place);
        let region = json!({
            "startLine": place.line(), "startColumn": place.column(), "endLine": end.line(), "endColumn": end.column(),
        });
        json!({ "artifactLocation": { "uri": uri }, "region": region })
    };
    let mut results = Vec::new();
    for (fingerprint, finding) in fingerprints(findings).take(MAX_RESULTS) {
        let mut related = Vec::new();
        for (id, label) in finding.labels.iter().enumerate() {
            related.push(
                json!({ "id": id, "physicalLocation": location(&label.place), "message": sarif_text(&label.text) }),
            );
        }
        results.push(json!({
            "ruleId": finding.rule,
            "level": finding.severity.as_str(),
            "message": sarif_text(&format!("{}. Help: {}", finding.message, finding.help)),
            "locations": [{ "physicalLocation": location(&finding.place) }],
            "relatedLocations": related,
            "partialFingerprints": { "primaryLocationLineHash": fingerprint },
        }));
    }
    let mut rules = Vec::new();
    for manual in RULES.iter().map(|rule| rule.manual()) {
        let level = if manual.severity == Severity::Off { "none" } else { manual.severity.as_str() };
        rules.push(json!({
            "id": manual.id,
            "shortDescription": { "text": manual.summary },
            "fullDescription": { "text": manual.summary },
            "help": { "text": manual.explanation, "markdown": manual.explanation },
            "defaultConfiguration": { "level": level },
        }));
    }
    let driver = json!({ "name": "sqldag", "semanticVersion": env!("CARGO_PKG_VERSION"), "rules": rules });
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{ "tool": { "driver": driver }, "columnKind": "unicodeCodePoints", "results": results }],
    })
}

/// In a message of SARIF, `[words](target)` would be a link.
fn sarif_text(text: &str) -> Value {
    json!({ "text": text.replace("](", "] (") })
}
