use serde_json::json;

use crate::harness::{Project, items, text};
use crate::nights::{clock, example, task, write_history};

#[test]
fn a_late_input_is_named_as_the_cause() {
    let project = example("G: {deadline: '16:00'}");
    project.write(
        "history/tonight.csv",
        "task,date,start,end,state
        A,2026-03-31,2026-03-31T13:00,2026-03-31T14:00,success
        B,2026-03-31,2026-03-31T14:00,2026-03-31T15:00,success
        E,2026-03-31,2026-03-31T15:00,,running",
    );
    let answer = project.json("forecast --now 2026-03-31T15:00");
    let g = task(&answer, "G");
    assert_eq!((clock(&task(&answer, "E")["expected_finish"]), clock(&g["expected_finish"])), ("16:00", "18:00"));
    assert_eq!(g["causes"][0], "E");
    assert!(g["p_late"].as_f64().unwrap() > 0.95);
    assert_eq!(answer, project.json("forecast --now 2026-03-31T15:00"));
    assert!(task(&project.json("forecast --now 2026-03-30T10:30"), "G")["p_late"].as_f64().unwrap() < 0.05);
}

#[test]
fn a_thin_history_is_called_thin() {
    let project = example("G: {deadline: '16:00'}");
    project.run("forecast --now 2026-03-30T10:30").passes().never_says("too few to trust");
    write_history(&project, 3, |_| vec![("A", 0, 60)]);
    project.run("forecast --now 2026-03-04T00:30").passes().says("too few to trust");
}

#[test]
fn nothing_after_now_is_seen() {
    const NOW: &str = "2026-06-20T03:30:00+08:00";
    let whole = Project::sample();
    let cut = Project::sample();
    let is_past = |time: &str| time.parse::<jiff::Timestamp>().unwrap() <= NOW.parse().unwrap();
    let as_it_stood = |row: &str| match row.split(',').collect::<Vec<_>>()[..] {
        [id, _, _, end, _] if id == "task" || is_past(end) => Some(format!("{row}\n")),
        [id, day, start, ..] => is_past(start).then(|| format!("{id},{day},{start},,running\n")),
        _ => None,
    };
    cut.write("history/runs.csv", whole.read("history/runs.csv").lines().filter_map(as_it_stood).collect::<String>());
    let forecast = cut.json(&format!("forecast --now {NOW}"));
    assert_eq!(forecast, whole.json(&format!("forecast --now {NOW}")));

    let backtest = whole.json("backtest --nights 15 --at 03:30 --cases");
    let cases: Vec<_> = items(&backtest["cases"]).iter().filter(|case| case["now"] == NOW).collect();
    assert!(cases.iter().any(|case| case["p_late"] != json!(0.0)));
    for case in cases {
        assert_eq!(case["p_late"], task(&forecast, text(&case["id"]))["p_late"]);
    }
}

#[test]
fn a_failed_run_of_yesterday_blocks_tonight() {
    let project = Project::new(
        "-- file: daily/w.sql
        INSERT OVERWRITE TABLE d.w PARTITION (dt = '${ds}') SELECT 1 AS id
        -- file: daily/r.sql
        -- sqldag: {deadline: '01:00'}
        INSERT OVERWRITE TABLE d.r SELECT id FROM d.w WHERE dt = date_sub('${ds}', 1)",
    );
    write_history(&project, 20, |_| vec![("daily.w", 0, 20), ("daily.r", 0, 20)]);
    let chance = || task(&project.json("forecast --now 2026-03-21T00:00"), "daily.r").clone();
    assert!(chance()["p_late"].as_f64().unwrap() < 0.1);
    project.replace("history/runs.csv", "2026-03-20T00:20:00,success\ndaily.r", "2026-03-20T00:20:00,failed\ndaily.r");
    assert!(chance()["p_late"].as_f64().unwrap() > 0.9 && chance()["causes"][0] == "daily.w", "{}", chance());
    project.run("watch --once --dry-run --now 2026-03-21T00:00").says("stands failed on 2026-03-20");
    assert_eq!(chance()["blocked_by"], "daily.w");
    project.run("forecast --now 2026-03-21T00:00").says("daily.w stands failed on 2026-03-20, which holds up 1 task");
}

#[test]
fn tasks_queue_for_the_slots_that_the_history_shows() {
    let project =
        Project::new("-- file: edges.csv\nupstream,downstream\nA,D\nB,D\nC,D\n-- file: sqldag.yml\nedges: edges.csv");
    let hours = |night: i64| {
        if night == 20 {
            vec![("A", 0, 600)]
        } else {
            vec![("A", 0, 60), ("B", 60, 120), ("C", 120, 180), ("D", 180, 240)]
        }
    };
    write_history(&project, 21, hours);
    // A has held the one slot for five hours, so B and C must still run one after the other.
    assert!(clock(&task(&project.json("forecast --now 2026-03-21T05:00"), "D")["range"][0]) >= "08:00");
}

#[test]
fn alerts_are_replayed() {
    let project = example("G: {deadline: '14:30'}");
    let figures = project.json("backtest --alerts --nights 3");
    assert_eq!((&figures["good_nights"], &figures["quiet_good_nights"]), (&3.into(), &3.into()));
}
