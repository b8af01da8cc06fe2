//! Files that earlier releases wrote must open whole. Those in `tests/stored/COMMIT` were written by that commit.

use std::path::Path;

use crate::harness::{Project, REPOSITORY, items};

fn release(commit: &str) -> Project {
    let project = Project::new("");
    project.copy(&Path::new(REPOSITORY).join("tests/stored").join(commit), "");
    project
}

fn releases() -> [Project; 2] {
    ["b82a5b1", "c3e089f"].map(release)
}

#[test]
fn the_settings_and_the_baseline() {
    for (project, entries) in releases().into_iter().zip([16, 19]) {
        project.run("check").passes().says(&format!("; {entries} more in the baseline"));
        // No baseline can hold the findings of a rule that came after it.
        assert!(project.findings("check").iter().all(|finding| finding.starts_with("missing-ddl")));
    }
}

#[test]
fn the_history() {
    for project in releases() {
        project.run("history import history/runs.csv").passes().says("Read 7 runs, and added 0");
        let answer = project.json("deadlines --date 2026-03-04");
        assert_eq!(items(&answer["tasks"]).iter().find(|task| task["id"] == "daily.a").unwrap()["duration_s"], 3600);
    }
}

#[test]
fn the_alerts_that_were_sent() {
    for project in releases() {
        let watch = "watch --once --now 2026-03-04T03:00 --state";
        project.run(&format!("{watch} alerts.json")).passes().never_says("missed");
        project.run(&format!("{watch} fresh.json")).passes().says("1 deadline missed");
    }
}
