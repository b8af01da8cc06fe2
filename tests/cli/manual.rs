//! The manual stays true.

use std::collections::BTreeSet;
use std::path::Path;

use crate::harness::{Project, REPOSITORY};

fn page(path: &str) -> String {
    std::fs::read_to_string(Path::new(REPOSITORY).join(path)).unwrap()
}

fn blocks<'a>(page: &'a str, language: &'a str) -> impl Iterator<Item = &'a str> {
    page.split("```").skip(1).step_by(2).filter_map(move |block| block.strip_prefix(language)?.strip_prefix('\n'))
}

#[test]
fn the_schema_is_current() {
    assert!(
        Project::new("").run("schema").out == page("docs/sqldag.schema.json"),
        "run: sqldag schema > docs/sqldag.schema.json"
    );
}

#[test]
fn the_schema_of_the_outputs_is_current() {
    assert!(
        Project::new("").run("schema --outputs").out == page("docs/outputs.schema.json"),
        "run: sqldag schema --outputs > docs/outputs.schema.json"
    );
}

#[test]
fn the_reference_of_the_outputs_is_current() {
    assert!(
        Project::new("").run("schema --outputs --markdown").out == page("docs/json.md"),
        "run: sqldag schema --outputs --markdown > docs/json.md"
    );
}

#[test]
fn the_guides_that_work_in_the_sample_hold() {
    for page in ["tutorial.md", "schemas.md"] {
        let project = Project::new("");
        project.copy(&Path::new(REPOSITORY).join("sample_repo"), "");
        crate::compare::follow(page, &project.committed());
    }
}

#[test]
fn the_examples_of_edges_hold() {
    let page = page("docs/edges.md");
    assert!(blocks(&page, "text").count() > 20);
    for example in blocks(&page, "text") {
        let line = |label: &str| example.lines().find_map(|line| line.strip_prefix(label)).map(str::trim);
        let project = Project::new("");
        for file in ["w.sql", "r.sql", "w.sh", "r.sh"] {
            if let Some(text) = line(&format!("{file}:")) {
                project.write(&format!("daily/{file}"), text);
            }
        }
        let settings = line("r sets:").unwrap_or("{}");
        project.write("sqldag.yml", format!("schedule: {{files: [sql, sh]}}\ntasks: {{daily.r: {settings}}}"));
        let of_r = project.edges().into_iter().filter(|edge| edge.split(' ').any(|end| end == "r"));
        let found: BTreeSet<String> =
            of_r.filter(|edge| !edge.contains('.')).map(|edge| edge.replace("~>", "->")).collect();
        let stated = line("edges:").unwrap().split("; ").filter(|edge| *edge != "none").map(String::from);
        assert_eq!(found, stated.collect(), "{example}");
    }
}

#[test]
fn the_commands_of_the_readme_work() {
    let readme = page("README.md");
    let project = Project::new("");
    project.copy(&Path::new(REPOSITORY).join("sample_repo"), "sample_repo");
    let project = project.committed();
    let lines = blocks(&readme, "sh").flat_map(str::lines).map(|line| line.replace("cargo run --release --", "sqldag"));
    let commands: Vec<String> = lines.filter(|line| line.starts_with("sqldag ")).collect();
    assert!(commands.len() > 8);
    for command in commands {
        let folder = if command.contains(" -C ") { "." } else { "sample_repo" };
        project.shell(&format!("cd {folder} && {command}")).passes();
    }
}

#[test]
fn the_settings_in_the_manual_are_valid() {
    for path in ["settings", "edges", "airflow", "timing", "hourly"] {
        let page = page(&format!("docs/{path}.md"));
        assert!(blocks(&page, "yaml").count() > 0);
        for settings in blocks(&page, "yaml") {
            let project = Project::new(
                "-- file: edges.csv\nupstream,downstream\na,b\n-- file: daily/a.sql\nCREATE TABLE a AS SELECT 1",
            );
            project.write("sqldag.yml", settings);
            // The examples name tasks that this project lacks, so there may be findings.
            project.run("check").answers().says("Checked");
        }
    }
}
