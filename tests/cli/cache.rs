//! The cache never changes a result.

use std::path::PathBuf;
use std::process::Stdio;

use crate::harness::{BINARY, Project, REPOSITORY, Ran};

const SCRIPTS: usize = 150;
const COMMANDS: [&str; 4] =
    ["check --format json", "graph", "lineage daily --format json", "deadlines --date 2026-04-01"];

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
        assert_same_answer(project, command);
    }
}

#[track_caller]
fn assert_same_answer(project: &Project, command: &str) {
    let warm = project.run(command).answers();
    assert!(!warm.out.is_empty(), "{command}: {}", warm.err);
    assert!(warm == project.run(&format!("--no-cache {command}")), "{command}");
}

#[test]
fn over_random_edits() {
    let (project, _) = warm_project();
    let mut random = fastrand::Rng::with_seed(3);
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

/// `check` takes its findings from its last run after an edit that no other script can see. Most of these edits are such.
#[test]
fn over_edits_of_single_words() {
    let project = Project::sample().committed();
    let listed = project.shell("git ls-files daily ddl weekly checks").out;
    let paths: Vec<&str> = listed.lines().collect();
    let mut random = fastrand::Rng::with_seed(11);
    let mut answers = std::collections::BTreeSet::new();
    for round in 0..150 {
        let path = random.choice(&paths).unwrap();
        let text = project.read(path);
        let mut words: Vec<&str> = text.split_inclusive([' ', '\n']).collect();
        let at = random.usize(..words.len());
        words[at] = match random.u8(..4) {
            0 => words[random.usize(..words.len())],
            1 => "",
            _ => format!("{}\n ", words[at]).leak(),
        };
        project.write(path, words.concat());
        project.shell("git add .").passes();
        let command = ["check", "check --staged", "check --format json"][round % 3];
        let ran = project.run(command);
        assert!(ran == project.run(&format!("--no-cache {command}")), "round {round}: {command}");
        if ran.code != 0 {
            project.write(path, &text);
            project.run("check");
        }
        answers.insert(ran.out);
    }
    assert!(answers.len() > 20);
}

/// One statement that declares, alters, fills or reads some of a few tables, views and functions.
fn statement(random: &mut fastrand::Rng) -> String {
    let [a, b] = [(); 2].map(|()| format!("d.{}{}", random.choice(["t", "v"]).unwrap(), random.u8(..3)));
    let [x, y] = [(); 2].map(|()| random.choice(["id", "n", "dt"]).unwrap());
    let format = random.choice(["", "USING delta", "USING parquet"]).unwrap();
    match random.u8(..13) {
        0 => format!("CREATE TABLE {a} (dt STRING, id INT, n INT) {format} PARTITIONED BY ({x})"),
        1 => format!("CREATE TABLE {a} AS SELECT {x}, {y} AS other FROM {b}"),
        2 => format!("CREATE TABLE {a} LIKE {b}"),
        3 | 4 => format!("CREATE VIEW {a} AS SELECT * FROM {b} WHERE {x} < '${{ds}}'"),
        5 => format!("ALTER VIEW {a} RENAME TO {b}"),
        6 => format!("ALTER TABLE {a} ADD COLUMNS (other INT)"),
        7 => format!("CREATE FUNCTION d.f() RETURNS INT RETURN SELECT max({x}) FROM {b}"),
        8 => format!("INSERT INTO {a} SELECT d.f() AS {x} FROM {b}.files"),
        9 => format!("INSERT OVERWRITE TABLE {a} SELECT {x}, {y}, '${{ds}}' FROM {b}"),
        _ => format!("INSERT INTO o.r SELECT other, {x} FROM {a} WHERE {y} < '${{ds}}'"),
    }
}

/// Each edit changes what some other script's names stand for, while that script's text stays the same.
#[test]
fn over_random_declarations() {
    let (project, _) = warm_project();
    let mut random = fastrand::Rng::with_seed(5);
    let paths: Vec<String> =
        (0..14).map(|n| format!("{}/small{n}.sql", ["ddl", "daily"][usize::from(n > 4)])).collect();
    // Without a reader, `impact` might not know the table.
    project.write("daily/reader.sql", "INSERT OVERWRITE TABLE o.all SELECT 1 FROM d.t0");
    for round in 0..40 {
        if round % 4 == 0 {
            for path in &paths {
                project.write(path, statement(&mut random));
            }
            // So much is new that the cache is written anew, where other rounds add to it.
            project.write("sqldag.yml", format!("vars: {{round: {round}}}"));
            project.run("check");
        }
        project.write(random.choice(&paths).unwrap(), statement(&mut random));
        for command in ["graph", "check --format json", "impact d.t0"] {
            assert_same_answer(&project, command);
        }
    }
}

#[test]
fn when_another_view_is_renamed() {
    let (project, file) = warm_project();
    project.add(
        "-- file: ddl/views.sql
         CREATE VIEW d.v1 AS SELECT * FROM s.one; CREATE VIEW d.v2 AS SELECT * FROM s.two
         -- file: ddl/current.sql
         ALTER VIEW d.v1 RENAME TO d.cur
         -- file: daily/r.sql
         INSERT INTO d.r SELECT * FROM d.cur",
    );
    std::fs::remove_file(file).unwrap();
    project.run("graph").says("s.one");
    project.replace("ddl/current.sql", "v1", "v2");
    project.run("graph").says("s.two").never_says("s.one");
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
        project.run_with("check", &[("SQLDAG_CACHE_DIR", blocked.to_str().unwrap())]).answers(),
        project.run("--no-cache check")
    );
}

#[test]
fn when_processes_share_it() {
    let (project, file) = warm_project();
    std::fs::remove_file(file).unwrap();
    let cold = Ran::of(project.command(BINARY).args(["--no-cache", "graph"])).passes().out;
    let runs: Vec<_> =
        (0..6).map(|_| project.command(BINARY).arg("graph").stdout(Stdio::piped()).spawn().unwrap()).collect();
    assert!(runs.into_iter().all(|run| run.wait_with_output().unwrap().stdout == cold.as_bytes()));
    assert_same_as_cold(&project);
}

/// The hook takes HEAD's findings from its last run, and staged files from the work tree where they are the same.
#[test]
fn over_a_row_of_commits() {
    let warned = |table: &str| format!("INSERT OVERWRITE TABLE {table} PARTITION (dt = '2024-01-01') SELECT 1");
    let project = Project::new(&format!("-- file: daily/a.sql\n{}", warned("d.a"))).committed();
    let staged = || {
        let ran = project.run("check --staged");
        assert_eq!(ran, project.run("--no-cache check --staged"));
        ran
    };
    project.write("daily/b.sql", warned("d.b"));
    project.shell("git add .").passes();
    staged().says("daily/b.sql").says("1 older warning");
    project
        .shell("git commit -qm b && git mv daily/b.sql daily/c.sql && echo 'INSERT INTO d.a SELECT ，' > daily/a.sql")
        .passes();
    staged().passes().says("0 warnings").says("2 older warnings");
}
