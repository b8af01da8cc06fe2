//! The cache never changes a result.

use std::path::PathBuf;
use std::process::Stdio;

use crate::harness::{BINARY, Project, REPOSITORY, Ran};

const SCRIPTS: usize = 240;
const COMMANDS: [&str; 4] =
    ["check --format json", "graph", "lineage daily --format json", "deadlines --date 2026-04-01"];

/// Large enough for the cache to be worth writing.
fn warm_project() -> (Project, PathBuf) {
    let project = Project::new("");
    project.shell(&format!("python3 '{REPOSITORY}/bench/warehouse.py' . --scripts {SCRIPTS} --nights 20")).passes();
    project.run("check");
    let file = std::fs::read_dir(project.path(".home/.cache/sqldag")).unwrap().next().unwrap().unwrap().path();
    (project, file)
}

#[track_caller]
fn assert_same_as_cold(project: &Project) {
    for command in COMMANDS {
        assert!(project.run(command) == project.run(&format!("--no-cache {command}")), "{command}");
    }
}

#[test]
fn over_random_edits() {
    let ((project, _), mut random) = (warm_project(), fastrand::Rng::with_seed(3));
    let edits = [
        ("  segment STRING", "  tier STRING"),
        ("WHERE dt = '${ds}'", "WHERE dt = '${day}'"),
        ("WITH base", "\n\nWITH base"),
        ("SELECT b.user_id,", "SELECT b.user_id"),
        ("-- Generated.", "-- sqldag: {core: true, vars: {day: x}}\n--"),
        ("LEFT JOIN", "JOIN"),
        ("FROM ods.", "FROM views."),
    ];
    for round in 0..24 {
        let path = format!("daily/stg/t{}.sql", 6 * random.usize(..SCRIPTS / 6));
        let (old, new) = edits[round % edits.len()];
        project.write(&path, project.read(&path).replace(old, new));
        match round % 6 {
            1 => project.write(
                "sqldag.yml",
                format!("vars: {{day: {{days: -{}}}}}\ndialect: {}", random.u8(1..4), ["spark", "hive"][round % 4 / 2]),
            ),
            2 => project.write(
                "ddl/views.sql",
                (0..15)
                    .map(|n| format!("CREATE VIEW views.t{n} AS SELECT * FROM ods.t{};", random.u8(..15)))
                    .collect::<String>(),
            ),
            3 => project.write(
                "history/runs.csv",
                project
                    .read("history/runs.csv")
                    .lines()
                    .filter(|row| row.starts_with("task") || random.u8(..9) > 0)
                    .map(|row| format!("{row}\n"))
                    .collect::<String>(),
            ),
            4 => std::fs::rename(
                project.path(&format!("daily/dwd/t{}.sql", 6 * round + 1)),
                project.path("daily/moved.sql"),
            )
            .unwrap(),
            _ => {}
        }
        assert_same_as_cold(&project);
    }
}

#[test]
fn when_it_is_damaged_or_cannot_be_written() {
    let (project, file) = warm_project();
    let whole = std::fs::read(&file).unwrap();
    let mut flipped = whole.clone();
    flipped[whole.len() / 2] ^= 1;
    for damaged in [&flipped[..], &whole[..whole.len() / 3], &[]] {
        std::fs::write(&file, damaged).unwrap();
        assert_same_as_cold(&project);
    }
    // A folder below a file, which not even root can write to.
    let blocked = project.path("sqldag.yml/cache");
    assert_eq!(
        project.run_with("check", &[("SQLDAG_CACHE_DIR", blocked.to_str().unwrap())]),
        project.run("--no-cache check")
    );
}

#[test]
fn when_processes_share_it() {
    let (project, file) = warm_project();
    std::fs::remove_file(file).unwrap();
    let cold = Ran::of(project.command(BINARY).args(["--no-cache", "graph"])).out;
    let runs: Vec<_> =
        (0..6).map(|_| project.command(BINARY).arg("graph").stdout(Stdio::piped()).spawn().unwrap()).collect();
    assert!(runs.into_iter().all(|run| run.wait_with_output().unwrap().stdout == cold.as_bytes()));
    assert_same_as_cold(&project);
}
