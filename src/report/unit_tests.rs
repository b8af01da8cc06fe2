//! The results of unit tests: for a terminal, as JUnit and as JSON.

use schemars::JsonSchema;
use serde::Serialize;

use super::markup::xml;
use super::terminal::Terminal;
use super::trial::{RowJson, TriedTaskJson, failure, rows_of, sample_rows};
use crate::model::count;
use crate::sandbox::TestResult;

fn what_went_wrong(result: &TestResult, terminal: Terminal) -> String {
    let mut text = if result.task.state.has_run() { String::new() } else { failure(&result.task, terminal) };
    for (table, found) in &result.differences {
        let missing = count(found.removed as usize, "expected row");
        let unexpected = count(found.added as usize, "other row");
        text += &format!("  {table} lacks {missing} (-), and has {unexpected} (+):\n");
        text.extend(sample_rows(&found.samples).lines().map(|line| format!("  {line}\n")));
    }
    text
}

pub fn human(results: &[TestResult], terminal: Terminal) -> String {
    let mut text = String::new();
    for result in results {
        text += &if result.has_passed() {
            format!("ok      {}\n", result.path)
        } else {
            format!("FAILED  {}\n{}\n", result.path, what_went_wrong(result, terminal))
        };
    }
    let failed = results.iter().filter(|result| !result.has_passed()).count();
    text + &format!("Ran {}: {} passed, {failed} failed.\n", count(results.len(), "test"), results.len() - failed)
}

pub fn junit(results: &[TestResult]) -> String {
    let mut cases = String::new();
    for result in results {
        let path = xml(&result.path);
        cases += &format!("    <testcase classname=\"{}\" name=\"{path}\" file=\"{path}\">\n", xml(&result.task.id));
        if !result.has_passed() {
            let message = result.task.cause.as_ref().map_or("the rows differ".to_owned(), ToString::to_string);
            let text = what_went_wrong(result, Terminal { colour: false, width: None });
            cases += &format!("      <failure message=\"{}\">{}</failure>\n", xml(&message), xml(&text));
        }
        cases += "    </testcase>\n";
    }
    let failures = results.iter().filter(|result| !result.has_passed()).count();
    format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n  <testsuite name=\"sqldag test\" tests=\"{}\" \
         failures=\"{failures}\">\n{cases}  </testsuite>\n</testsuites>\n",
        results.len()
    )
}

#[derive(Serialize, JsonSchema)]
pub struct TestsJson<'a> {
    tests: Vec<TestJson<'a>>,
}

#[derive(Serialize, JsonSchema)]
struct TestJson<'a> {
    path: &'a str,
    passed: bool,
    task: TriedTaskJson,
    /// The tables whose rows differ, each with the first of those rows.
    tables: Vec<TestedTableJson>,
}

#[derive(Serialize, JsonSchema)]
struct TestedTableJson {
    name: &'static str,
    missing: Vec<RowJson>,
    unexpected: Vec<RowJson>,
}

pub fn to_json(results: &[TestResult]) -> TestsJson<'_> {
    let mut tests = Vec::new();
    for result in results {
        let mut tables = Vec::new();
        for (table, found) in &result.differences {
            let mut json = TestedTableJson { name: table.as_str(), missing: Vec::new(), unexpected: Vec::new() };
            for [expected, written] in found.samples.iter().map(rows_of) {
                json.missing.extend(expected);
                json.unexpected.extend(written);
            }
            tables.push(json);
        }
        tests.push(TestJson {
            path: &result.path,
            passed: result.has_passed(),
            task: TriedTaskJson::of(&result.task),
            tables,
        });
    }
    TestsJson { tests }
}
