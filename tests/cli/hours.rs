use crate::harness::{Project, items, text};

const HOURLY: &str = "-- file: sqldag.yml
timezone: Europe/Berlin
schedule: {hourly: {paths: ['hourly/**'], minute: 10}}
vars: {before: {hours: -2, format: '%F %H'}}
watch: {stale_after: 9h}
-- file: hourly/a.sql
-- sqldag: {deadline: 30m}
INSERT OVERWRITE TABLE d.a PARTITION (dt = '${ds}', hr = '${hour}') SELECT '${before}' AS x
-- file: hourly/b.sql
INSERT OVERWRITE TABLE d.b PARTITION (dt = '${ds}', hr = '${hour}') SELECT x FROM d.a WHERE concat(dt, ' ', hr) = '${before}'
-- file: daily/sum.sql
-- sqldag: {deadline: '02:00'}
INSERT OVERWRITE TABLE d.sum PARTITION (dt = '${ds}') SELECT x FROM d.a WHERE dt = '${ds}'";

/// Five days in which each hour takes 20 minutes, less those that `state` fails.
fn with_history(state: impl Fn(i32, i32) -> &'static str) -> Project {
    let project = Project::new(HOURLY);
    let mut rows = vec!["task,date,start,end,state".to_owned()];
    for day in 1..=5 {
        let at = |hour: i32| format!("2026-03-{day:02}T{hour:02}");
        rows.extend((0..24).map(|hour| format!("hourly.a,{0},{0}:10,{0}:30,{1}", at(hour), state(day, hour))));
        if day < 5 {
            rows.push(format!("daily.sum,2026-03-{day:02},{0}:30,{0}:45,success", at(0)));
        }
    }
    project.write("history/runs.csv", rows.join("\n"));
    project
}

#[test]
fn the_data_hour_is_the_one_before_whatever_the_clocks_do() {
    let project = Project::new(HOURLY);
    for (scheduled, day, hour, before) in [
        ("2026-03-01T00", "2026-02-28", "23", "2026-02-28 22"),
        ("2026-03-01T01", "2026-03-01", "00", "2026-02-28 23"),
        ("2026-03-29T03", "2026-03-29", "01", "2026-03-29 00"),
        ("2026-03-29T04", "2026-03-29", "03", "2026-03-29 01"),
        ("2026-10-25T03", "2026-10-25", "02", "2026-10-25 01"),
    ] {
        project
            .run(&format!("render hourly.a --date {scheduled}"))
            .passes()
            .says(&format!("(dt = '{day}', hr = '{hour}') SELECT '{before}'"));
    }
    project.run("render hourly.a --date 2026-03-01").exits(2).says("2026-03-01T05");
}

#[test]
fn a_rerun_takes_the_hours_and_then_the_days_above_them() {
    let project = Project::new(HOURLY);
    let runs = |days: &str| {
        let plan = project.json(&format!("rerun hourly.a --date {days} --until 2026-12-01"));
        items(&plan["runs"])
            .iter()
            .map(|run| format!("{} {}", text(&run["date"]), text(&run["task"])))
            .collect::<Vec<_>>()
    };
    assert_eq!(runs("2026-03-02T05"), ["2026-03-02T05 hourly.a", "2026-03-02T06 hourly.b", "2026-03-03 daily.sum"]);
    for (run_day, hours) in [("2026-03-30", 23), ("2026-06-02", 24), ("2026-10-26", 25)] {
        assert_eq!(runs(run_day).iter().filter(|run| run.ends_with("hourly.a")).count(), hours);
    }
}

#[test]
fn a_critical_path_runs_through_the_last_hour() {
    let project = with_history(|_, _| "success");
    let night = project.json("deadlines --date 2026-03-06");
    assert_eq!(night["critical_paths"]["daily.sum"], serde_json::json!(["hourly.a", "daily.sum"]));
    assert_eq!(night["tasks"][0]["expected_finish"], "2026-03-06T00:45:00+01:00");
    assert_eq!((&night["hourly"][0]["usual_finish_s"], &night["hourly"][0]["on_time"]), (&1200.into(), &120.into()));
    project.replace("hourly/a.sql", "30m", "15m");
    project.run("check").says("each hour, hourly.a is expected 5m after its deadline of 15m");
    project.replace("hourly/a.sql", "15m", "'08:00'");
    project.run("check").exits(2).says("its deadline is a length");
}

#[test]
fn a_failed_hour_is_told_at_once_and_blocks_its_night() {
    let project = with_history(|day, hour| if (day, hour) == (4, 14) { "failed" } else { "success" });
    let scan = |time: &str| project.run(&format!("watch --once --now 2026-03-{time}")).passes();
    assert_eq!(scan("04T14:20").out, "");
    scan("04T14:31").says("hourly.a, run of 2026-03-04T14, due 14:40: has failed");
    assert_eq!(scan("04T16:00").out, "");
    project.run("forecast --now 2026-03-04T16:00").says("2026-03-04T14  failed");
    scan("05T00:35").says("daily.sum, due 02:00: cannot finish until hourly.a is repaired");
}

#[test]
fn an_import_keeps_the_hour_of_a_logical_date() {
    let project = Project::new(HOURLY);
    let row = "hourly.a,2026-03-02T04:10:00Z,2026-03-02T09:00:00Z,2026-03-02T09:10:00Z,success";
    project.write("export.csv", format!("task_id,logical_date,start_date,end_date,state\n{row}"));
    project.run("history import export.csv").passes();
    assert!(project.read("history/runs.csv").contains("hourly.a,2026-03-02T05,"));
    assert_eq!(project.json("history import export.csv")["added"], 0);
}

#[test]
fn the_hourly_dags_go_with_the_last_hourly_task() {
    let project = Project::new(HOURLY);
    project.shell("sqldag generate && rm -r hourly").passes();
    project.run("generate --check").exits(1);
    project.run("generate").passes();
    assert_eq!(project.shell("ls dags").out, "warehouse.py\nwarehouse_core.py\n");
}

/// Random filters against brute force, over midnights and the end of a leap February.
#[test]
fn every_hour_that_a_filter_takes_lies_within_the_edge() {
    type Test = Box<dyn Fn(jiff::civil::DateTime, jiff::civil::DateTime) -> bool>;
    let mut random = fastrand::Rng::with_seed(2);
    let hours = |hours: i64| jiff::SignedDuration::from_hours(hours);
    let layout = [("dt", "%F"), ("hr", "%H"), ("pt", "%Y%m%d%H"), ("m", "%m"), ("d", "%d")];
    let backs = [1, 2, 3, 25];
    let mut atom = || -> (String, Test) {
        let (column, format) = layout[random.usize(..5)];
        let back = backs[random.usize(..4)];
        type Compare = fn(&String, &String) -> bool;
        let signs: [(&str, Compare); 5] =
            [("=", String::eq), ("=", String::eq), ("<", String::lt), (">=", String::ge), ("<>", String::ne)];
        let (sign, holds) = signs[random.usize(..5)];
        let value = move |time: jiff::civil::DateTime| time.strftime(format).to_string();
        if column == "hr" && back > 2 {
            let hour = format!("{:02}", back % 24);
            return (format!("hr {sign} '{hour}'"), Box::new(move |_, write| holds(&value(write - hours(1)), &hour)));
        }
        (
            format!("{column} {sign} '${{{column}{back}}}'"),
            Box::new(move |run, write| holds(&value(write - hours(1)), &value(run - hours(back)))),
        )
    };
    let filters: Vec<Vec<_>> = (0..40).map(|index| (0..=index % 3).map(|_| atom()).collect()).collect();
    let variable = |(name, format): &(&str, &str)| {
        backs.map(|back| format!("  {name}{back}: {{hours: -{back}, format: '{format}'}}\n"))
    };
    let project = Project::new("");
    project.write(
        "sqldag.yml",
        format!(
            "schedule: {{hourly: {{paths: ['**']}}}}\nvars:\n{}",
            layout.iter().flat_map(variable).collect::<String>()
        ),
    );
    let partition = layout.map(|(column, _)| format!("{column} = '${{{column}1}}'")).join(", ");
    project.write("w.sql", format!("INSERT OVERWRITE TABLE d.t PARTITION ({partition}) SELECT 1"));
    for (index, atoms) in filters.iter().enumerate() {
        let sql = atoms.iter().map(|(sql, _)| sql.as_str()).collect::<Vec<_>>().join(" AND ");
        project.write(&format!("r{index}.sql"), format!("INSERT INTO o.r{index} SELECT 1 FROM d.t WHERE {sql}"));
    }
    let graph = project.json("graph");
    let mut weakened = 0;
    for (index, atoms) in filters.iter().enumerate() {
        let edge = items(&graph["edges"])
            .iter()
            .find(|edge| edge["to"] == *format!("r{index}") && edge["from"] == "w")
            .unwrap();
        let allowed = edge["hours"][0].as_i64().unwrap()..=edge["hours"][1].as_i64().unwrap_or(i64::MAX);
        weakened += usize::from(edge["kind"] == "earlier-run");
        for run in (0..60).map(|later| jiff::civil::date(2028, 2, 28).at(20, 0, 0, 0) + hours(later)) {
            let mut taken = (0..80).filter(|back| atoms.iter().all(|(_, takes)| takes(run, run - hours(*back))));
            assert_eq!(taken.find(|back| !allowed.contains(back)), None, "r{index} at {run}, with {allowed:?}");
        }
    }
    assert!(weakened > 5, "only {weakened} edges were weakened");
}

#[test]
fn hourly_tasks_are_refused_where_the_clocks_change_by_half_an_hour() {
    let project = Project::new("-- file: hourly/a.sql\nINSERT OVERWRITE TABLE d.a SELECT 1");
    let settings = |zone: &str| format!("timezone: {zone}\nschedule: {{hourly: {{paths: [hourly/**]}}}}");
    project.write("sqldag.yml", settings("Australia/Lord_Howe"));
    project.run("check").exits(2).says("half an hour");
    project.write("sqldag.yml", settings("Australia/Adelaide"));
    project.run("check").passes();
}
