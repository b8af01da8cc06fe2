//! Findings for a terminal, as JSON, and as GitLab's two kinds of report.

use rayon::prelude::*;
use schemars::JsonSchema;
use serde::Serialize;

use super::markup::xml;
use super::terminal::Terminal;
use crate::model::{Finding, HashMap, Label, Place, Severity, SourceFile, Verdict, count};
use crate::secret::Shown;

pub fn has_error(findings: &[Finding]) -> bool {
    findings.iter().any(|finding| finding.severity == Severity::Error)
}

pub fn human(findings: &[Finding], terminal: Terminal) -> String {
    findings.par_iter().map(|finding| terminal.finding(finding) + "\n").collect()
}

/// How many there are of each rule, errors first, and where to start.
pub fn by_rule(findings: &[Finding]) -> String {
    let mut counts: HashMap<(Severity, &str), usize> = HashMap::default();
    for finding in findings {
        *counts.entry((finding.severity, finding.rule)).or_default() += 1;
    }
    let mut counts: Vec<_> = counts.into_iter().collect();
    counts.sort_by_key(|((severity, rule), count)| (*severity, std::cmp::Reverse(*count), *rule));
    let rows: Vec<_> = counts
        .iter()
        .map(|((severity, rule), count)| vec![count.to_string(), severity.as_str().into(), (*rule).into()])
        .collect();
    counts.first().map_or(String::new(), |((_, rule), _)| {
        format!(
            "{}\nNext: `sqldag check --rule {rule}` shows one rule, and `sqldag check --fix` applies the safe fixes.\n\
             To accept today's findings and stop only new ones, run `sqldag check --write-baseline`.\n\n",
            super::table(&rows)
        )
    })
}

/// Shows a fix as `diff -U0` would.
pub fn fix(fix: &crate::rules::fix::Fix) -> String {
    let path = &fix.file.path;
    let [old, new] = [fix.file.text.clone(), fix.text()]
        .map(|text| Shown::of(&[&SourceFile::new(path, text).marked_as_sql()], &[]).text);
    let changed = old.lines().zip(new.lines()).zip(1..).filter(|((old, new), _)| old != new);
    let hunks: String = changed.map(|((old, new), line)| format!("@@ -{line} +{line} @@\n-{old}\n+{new}\n")).collect();
    format!("--- a/{path}\n+++ b/{path}\n{hunks}")
}

/// Counts the findings, as in `1 error, 2 warnings`.
pub fn tally(findings: &[Finding]) -> String {
    let errors = findings.iter().filter(|finding| finding.severity == Severity::Error).count();
    format!("{}, {}", count(errors, "error"), count(findings.len() - errors, "warning"))
}

#[derive(Serialize, JsonSchema)]
pub struct CheckJson<'a> {
    pub findings: Vec<FindingJson<'a>>,
}

#[derive(Serialize, JsonSchema)]
pub struct FindingJson<'a> {
    rule: &'a str,
    severity: Severity,
    message: &'a str,
    help: &'a str,
    #[serde(flatten)]
    place: PlaceJson,
    #[serde(skip_serializing_if = "Option::is_none")]
    task: Option<&'a str>,
    /// The tasks of a cycle, a critical path or another route.
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    chain: &'a [String],
    #[serde(skip_serializing_if = "Option::is_none")]
    verdict: Option<Verdict>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    related: Vec<RelatedJson<'a>>,
}

#[derive(Serialize, JsonSchema)]
struct RelatedJson<'a> {
    message: &'a str,
    #[serde(flatten)]
    place: PlaceJson,
}

#[derive(Serialize, JsonSchema)]
pub struct PlaceJson {
    path: String,
    line: usize,
    column: usize,
}

impl PlaceJson {
    pub fn of(place: &Place) -> Self {
        Self { path: place.path().into(), line: place.line(), column: place.column() }
    }
}

pub fn to_json<'a>(findings: &'a [Finding]) -> Vec<FindingJson<'a>> {
    let one = |finding: &'a Finding| FindingJson {
        rule: finding.rule,
        severity: finding.severity,
        message: &finding.message,
        help: &finding.help,
        place: PlaceJson::of(&finding.place),
        task: finding.task.map(|task| task.as_str()),
        chain: &finding.chain,
        verdict: finding.verdict,
        related: finding
            .labels
            .iter()
            .map(|Label { place, text }| RelatedJson { message: text, place: PlaceJson::of(place) })
            .collect(),
    };
    findings.iter().map(one).collect()
}

/// Gives each finding a fingerprint. It stays the same while lines move, and differs among findings that are otherwise
/// alike.
pub(super) fn fingerprints(findings: &[Finding]) -> impl Iterator<Item = (String, &Finding)> {
    let mut seen: HashMap<_, usize> = HashMap::default();
    findings.iter().map(move |finding| {
        let times = seen.entry(finding.identity()).and_modify(|times| *times += 1).or_default();
        (
            format!("{:032x}", xxhash_rust::xxh3::xxh3_128(super::json_line(&(finding.identity(), times)).as_bytes())),
            finding,
        )
    })
}

#[derive(Serialize)]
pub struct CodeQualityItem {
    description: String,
    check_name: &'static str,
    fingerprint: String,
    severity: &'static str,
    location: CodeQualityLocation,
}

#[derive(Serialize)]
struct CodeQualityLocation {
    path: String,
    lines: CodeQualityLines,
}

#[derive(Serialize)]
struct CodeQualityLines {
    begin: usize,
}

/// Returns GitLab's Code Quality report. `prefix` leads from the top of the repository to the project.
pub fn code_quality(findings: &[Finding], prefix: &str) -> Vec<CodeQualityItem> {
    let item = |(fingerprint, finding): (String, &Finding)| CodeQualityItem {
        description: format!("{}. Help: {}", finding.message, finding.help),
        check_name: finding.rule,
        fingerprint,
        severity: if finding.severity == Severity::Error { "critical" } else { "minor" },
        location: CodeQualityLocation {
            path: format!("{prefix}{}", finding.place.path()),
            lines: CodeQualityLines { begin: finding.place.line() },
        },
    };
    fingerprints(findings).map(item).collect()
}

/// Returns a JUnit report, in which an error is a failed case and a warning a skipped one. A last case passes, so that
/// a clean run is not an empty one.
pub fn junit(findings: &[Finding], prefix: &str) -> String {
    let case = |(fingerprint, finding): (String, &Finding)| {
        let kind = if finding.severity == Severity::Error { "failure" } else { "skipped" };
        let message = xml(&finding.message);
        let file = xml(&format!("{prefix}{}", finding.place.path()));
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
