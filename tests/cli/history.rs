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
        "daily.a,2134-03-02,2134-03-02 01:00,2134-03-02 02:00,success",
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
    for start in [
        "2026-03-02 08:00 GMT+8",
        "20260302T010000",
        "Mon Mar  2 01:00:00 2026",
        "2026030201",
        "March 2nd 2026 1:00 AM",
        "2-Mar-2026 01:00:00.000",
        "02.03.2026 01:00",
        "2026年3月2日 上午1:00",
    ] {
        let project = project("");
        project.write("export.csv", format!("task,start,end,state\ndaily.a,{start},2026-03-02 01:30,success"));
        project.run("history import export.csv").passes();
        assert!(project.read("history/runs.csv").contains(ROW), "{start}");
    }
}

#[test]
fn an_import_changes_only_the_rows_that_it_adds_or_corrects() {
    let project = project("");
    let kept = "Our runs\r\nState;Task;Note;Date;Start;End\r\nskipped;daily.a;holiday;2026-03-01;;\r\n";
    project
        .write(".store/runs.csv", format!("{kept}failed;daily.a;\"a;b\";2026-03-02;2026-03-02 01:00;2026-03-02 01:30"));
    project.shell("mkdir history && ln -s ../.store/runs.csv history && chmod 640 .store/runs.csv").passes();
    project.write("export.csv", format!("task,date,start,end,state\n{ROW}\n{}", ROW.replace("daily.a", "=1+1")));
    project.run("history import export.csv").passes().says("added 1").says("Corrected 1 run");
    let start = "2026-03-02T01:00:00+01:00";
    let end = "2026-03-02T01:30:00+01:00";
    assert_eq!(
        project.read(".store/runs.csv"),
        format!(
            "{kept}success;daily.a;\"a;b\";2026-03-02;2026-03-02 01:00;{end}\r\nsuccess;'=1+1;;2026-03-02;{start};{end}\r\n"
        )
    );
    project.shell("test -L history/runs.csv && stat -Lc %a history/runs.csv").passes().says("640");
    project.run("history import export.csv").passes().says("added 0").never_says("Corrected");
}

#[test]
fn other_rows_settle_whether_the_day_comes_first() {
    for (unclear, clear) in [("3/2/2026", "3/20/2026"), ("2/3/2026", "20/3/2026")] {
        let project = project("");
        let rows = [unclear, clear].map(|day| format!("daily.a,{day},{day} 1:00,{day} 1:30,success"));
        project.write("export.csv", format!("task,date,start,end,state\n{}", rows.join("\n")));
        project.run("history import export.csv").passes();
        assert!(project.read("history/runs.csv").contains(ROW));
    }
}

#[test]
fn a_json_array_is_read_and_its_values_are_trimmed() {
    let project = project("");
    let run = |task: &str| serde_json::json!({"task": task, "start": "2026-03-02 01:00 ", "end": "2026-03-02 01:30", "state": "ok"});
    project.write("export.json", format!("{:#}", serde_json::json!([run("daily.a"), run("daily.a ")])));
    assert_eq!(project.json("history import export.json")["added"], 1);
}
