//! `graph --select`, `why` and `rerun`.

use crate::harness::{Project, items, text};

const CHAIN: &str = "
    -- file: daily/a.sql
    INSERT OVERWRITE TABLE d.a PARTITION (dt = '${ds}') SELECT x FROM s.feed WHERE dt = '${ds}'
    -- file: daily/three.sql
    -- sqldag: {core: true}
    INSERT OVERWRITE TABLE d.three PARTITION (dt = '${ds}')
    SELECT x FROM d.a WHERE dt BETWEEN date_sub('${ds}', 2) AND '${ds}'
    -- file: daily/latest.sql
    INSERT OVERWRITE TABLE d.latest SELECT x FROM d.a WHERE dt = '${ds}'
    -- file: weekly/log.sql
    INSERT INTO d.log SELECT x FROM d.a WHERE dt > date_sub('${ds}', 7)";

#[test]
fn a_selection_narrows_every_format() {
    let project = Project::new(CHAIN);
    let ids = |flags: &str| -> Vec<String> {
        items(&project.json(&format!("graph {flags}"))["tasks"]).iter().map(|task| text(&task["id"]).into()).collect()
    };
    assert_eq!(ids("--core"), ["daily.a", "daily.three"]);
    assert_eq!(ids("--select +weekly/log.sql"), ["daily.a", "weekly.log"]);
    assert_eq!(ids("--select daily.*t*"), ["daily.latest", "daily.three"]);
    assert_eq!(ids("--select d.a+").len(), 4);
    project.run("graph --select daily.tree").exits(2).says("daily.three");
    project.run("graph --core --format dot").passes().says("digraph").says("daily.three").never_says("latest");
    project.run("graph --core --format mermaid").passes().says("flowchart").says("daily.three").never_says("latest");
}

#[test]
fn why_gives_each_edge_its_place_and_reason() {
    let project = Project::new(CHAIN);
    project
        .run("why s.feed d.three")
        .passes()
        .says("daily/a.sql:1")
        .says("daily/three.sql:3")
        .says("tonight's partition");
    project.run("why daily.latest daily.three").never_says(".sql:");
}

#[test]
fn a_rerun_follows_the_days_of_each_edge() {
    let plan = Project::new(CHAIN).json("rerun daily.a --date 2026-03-04 --until 2026-03-20");
    let runs: Vec<String> =
        items(&plan["runs"]).iter().map(|run| format!("{} {}", &text(&run["date"])[8..], text(&run["task"]))).collect();
    assert_eq!(runs[..3], ["04 daily.a", "04 daily.latest", "04 daily.three"]);
    assert_eq!(runs[3..], ["05 daily.three", "06 daily.three", "09 weekly.log", "20 daily.latest"]);
    assert!(plan["warnings"].to_string().contains("weekly.log"));
}

#[test]
fn a_rerun_puts_the_day_back_into_a_staging_table_and_restores_it() {
    let project = Project::new(
        "-- file: daily/stage.sql
        TRUNCATE TABLE d.stage; INSERT INTO d.stage SELECT x FROM s.feed WHERE dt = '${ds}'
        -- file: daily/out.sql
        INSERT OVERWRITE TABLE d.out PARTITION (dt = '${ds}') SELECT x FROM d.stage",
    );
    let days = "Run day 2026-03-04 (ds=2026-03-03)\n  daily.stage\n  daily.out\nRun day 2026-03-20 (ds=2026-03-19)\n  daily.stage ";
    project.run("rerun daily.out --date 2026-03-04 --until 2026-03-20").passes().says(days);
}
