//! The reader against real scripts, with Spark's own parser as the judge.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::Value;

use crate::harness::{BINARY, Project, Ran, items, text};
use crate::json_lines;

/// The lineage of each case's `sql`, read as a file of its own.
fn lineage_of(cases: &[Value]) -> Vec<Value> {
    let project = Project::new("");
    let lineage = |case: &Value| {
        project.write("case.sql", text(&case["sql"]));
        project.json("lineage case.sql")["scripts"][0].take()
    };
    cases.iter().map(lineage).collect()
}

fn differs(case: &Value, found: &Value, keys: &[&str]) -> bool {
    !found["error"].is_null() || keys.iter().any(|key| case[key] != found[key])
}

pub fn every_script_has_its_expected_reads_and_writes(shared: &Path) {
    let corpus = shared.join("corpus");
    let mut by_variables: BTreeMap<String, Vec<Value>> = BTreeMap::new();
    for case in json_lines(&corpus.join("expected.jsonl")) {
        by_variables.entry(case["vars"].to_string()).or_default().push(case);
    }
    let mut wrong = Vec::new();
    for cases in by_variables.values() {
        let mut command = Project::new("").command(BINARY);
        command
            .current_dir(&corpus)
            .args(["lineage", "--format", "json"])
            .args(cases.iter().map(|case| text(&case["path"])));
        command.args(
            cases[0]["vars"].as_object().unwrap().iter().map(|(name, value)| format!("--var={name}={}", text(value))),
        );
        let found = Ran::of(&mut command).json();
        assert_eq!(items(&found["scripts"]).len(), cases.len());
        let pairs = cases
            .iter()
            .zip(items(&found["scripts"]))
            .filter(|(case, found)| differs(case, found, &["reads", "writes"]));
        wrong.extend(
            pairs.map(|(case, found)| format!("{case}\n  {} {} {}", found["error"], found["reads"], found["writes"])),
        );
    }
    assert!(wrong.is_empty(), "{} wrong:\n{}", wrong.len(), wrong.join("\n"));
}

pub fn every_construct_and_lineage_case_passes(shared: &Path) {
    for (file, keys) in [
        ("corpus/constructs.jsonl", &["reads", "writes"][..]),
        ("lineage-cases.jsonl", &["reads", "writes", "columns"]),
    ] {
        let cases = json_lines(&shared.join(file));
        let wrong: Vec<String> = cases
            .iter()
            .zip(lineage_of(&cases))
            .filter(|(case, found)| differs(case, found, keys))
            .map(|(case, found)| format!("{case}\n  {found}"))
            .collect();
        assert!(wrong.is_empty(), "{} wrong:\n{}", wrong.len(), wrong.join("\n"));
    }
}

pub fn slips_are_refused_at_the_slip_or_where_spark_refuses_them(shared: &Path) {
    let cases = json_lines(&shared.join("corpus/rejected.jsonl"));
    let found = lineage_of(&cases);
    let files = walkdir::WalkDir::new(shared.join("corpus"))
        .into_iter()
        .map(Result::unwrap)
        .filter(|file| file.path().extension().is_some_and(|own| own == "sql"));
    let originals: String = files.map(|file| std::fs::read_to_string(file.path()).unwrap()).collect();
    // The line with the slip is the one that no script of the corpus has.
    let is_at_slip = |case: &Value, line: &Value| {
        text(&case["sql"])
            .lines()
            .nth(line.as_u64().unwrap_or(1) as usize - 1)
            .is_some_and(|own| !originals.contains(&format!("\n{own}")))
    };
    let elsewhere: Vec<String> = cases
        .iter()
        .zip(&found)
        .filter(|(case, found)| found["error"]["line"] != case["line"] && !is_at_slip(case, &found["error"]["line"]))
        .map(|(case, found)| format!("{case}\n  {}", found["error"]))
        .collect();
    assert!(found.iter().all(|found| !found["error"].is_null()), "{}", elsewhere.join("\n"));
    assert!(elsewhere.len() * 50 <= cases.len(), "{}", elsewhere.join("\n"));
}

pub fn check_gets_through_the_corpus_as_one_project(shared: &Path) {
    let corpus = shared.join("corpus");
    let project = Project::new("");
    std::os::unix::fs::symlink(corpus, project.path("daily")).unwrap();
    project.run("check").exits(1).says("Checked 7");
    assert_eq!(project.run("check --format json"), project.run("check --format json"));
}
