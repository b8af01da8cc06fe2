use crate::harness::{BINARY, Project};

const ROW: &str = "daily.a,2026-03-02,2026-03-02T01:00:00+01:00,2026-03-02T01:30:00+01:00,success";

fn project(settings: &str) -> Project {
    let project = Project::new("-- file: daily/a.sql\nINSERT OVERWRITE TABLE a SELECT 1");
    project.write("sqldag.yml", format!("timezone: Europe/Berlin\n{settings}"));
    project
}

#[test]
fn exports_are_read_as_they_come() {
    for export in [
        "task,date,start,end,state\ndaily.a,2026-03-02,2026-03-02T00:00:00Z,2026-03-02T00:30:00Z,success",
        "\u{feff}Runs in March\r\n\r\nSTATE;End;Start;Date;Task\r\n;;;;\r\nSUCCESS;2026-03-02 01:30;2026-03-02 01:00;2026-03-02;daily.a\r\n",
        "task\tdate\tstart\tend\tstate\ndaily.a\t20260302\t2026/3/2 1:00:00\t2026/3/2 1:30:00\t成功",
        "task,date,start,end,state\ndaily.a,2026-03-02,1772409600,1772411400000,success",
        r#"{"task": "daily.a", "date": "2026-03-02", "start": 1772409600, "end": "2026-03-02 00:30:00+00", "state": "ok"}"#,
    ] {
        let project = project("");
        project.write("export.txt", export);
        assert_eq!(project.json("history import export.txt")["added"], 1, "{export}");
        assert_eq!(project.json("history import export.txt")["added"], 0);
        assert_eq!(project.read("history/runs.csv").lines().skip(1).collect::<Vec<_>>(), [ROW]);
    }
}

#[test]
fn settings_map_another_scheduler() {
    let project = project(
        "import:
          columns: {task: 任务, date: bizdate, start: begin, end: finish, state: code}
          states: {'7': success, '9': skip}
          prefixes: {dw_: daily.}
          add_days: 1
          timezone: UTC",
    );
    let rows = "dw_a,20260301,2026-03-02 00:00,2026-03-02 00:30,7\ndw_a,20260302,,,9";
    project.write("export.csv", format!("任务,bizdate,begin,finish,code\n{rows}"));
    project.run("history import export.csv").passes();
    assert_eq!(project.read("history/runs.csv").lines().skip(1).collect::<Vec<_>>(), [ROW]);
}

#[test]
fn what_is_ambiguous_or_impossible_is_refused_at_its_line() {
    for row in [
        "daily.a,2026-03-02,2026-03-02 02:00,2026-03-02 01:00,success",
        "daily.a,2026-03-02,02/03/2026 01:00,02/03/2026 02:00,success",
        "daily.a,2026-02-30,2026-03-02 01:00,2026-03-02 02:00,success",
        "daily.a,2026-03-02,2026-03-02 01:00,2026-03-02 02:00,splendid",
        "daily.a,2026-03-02,2026-03-02 01:00,,success",
        "daily.a,2026-03-02,2026-03-02 01:00,9999-01-01 00:00,success",
        "daily.a,2062-03-02,2026-03-02 01:00,2026-03-02 02:00,success",
    ] {
        let project = project("");
        project.write("export.csv", format!("task,date,start,end,state\n{ROW}\n{row}\n"));
        project.run("history import export.csv").exits(2).says("export.csv:3");
        assert!(!project.path("history/runs.csv").exists());
    }
}

#[test]
fn imports_at_the_same_time_lose_nothing() {
    let project = project("");
    let start = |day: usize| {
        let file = format!("{day}.csv");
        project.write(&file, format!("task,date,start,end,state\n{}", ROW.replace("03-02", &format!("03-{day}"))));
        project.command(BINARY).args(["history", "import", &file]).stdout(std::process::Stdio::null()).spawn().unwrap()
    };
    let imports: Vec<_> = (10..22).map(start).collect();
    assert!(imports.into_iter().all(|mut import| import.wait().unwrap().success()));
    assert_eq!(project.read("history/runs.csv").lines().count(), 13);
}

#[test]
fn spellings_of_one_time() {
    for start in ["2026-03-02 08:00 GMT+8", "20260302T010000", "Mon Mar  2 01:00:00 2026", "2026年3月2日 上午1:00"]
    {
        let project = project("");
        project.write("export.csv", format!("task,start,end,state\ndaily.a,{start},2026-03-02 01:30,success"));
        project.run("history import export.csv").passes();
        assert!(project.read("history/runs.csv").contains(ROW), "{start}");
    }
}
