//! `diff`, `check --base`, `check --staged` and the baseline, with real git.

use serde_json::json;

use crate::harness::{Project, items};

const BROKEN: &str = "INSERT OVERWRITE TABLE x SELEC 1";

#[test]
fn comments_and_layout_are_no_change() {
    let project = Project::sample().committed();
    project.replace("daily/ads/revenue.sql", "\nFROM ", "\n\n-- 说明\n  from ");
    let diff = project.json("diff --base main");
    assert_eq!((&diff["tasks"]["changed"], &diff["findings"]), (&json!([]), &json!([])));
}

#[test]
fn a_branch_is_judged_by_its_own_changes() {
    let project = Project::sample().committed();
    project
        .shell("git branch work && git rm -q daily/ads/funnel.sql && git commit -qm other && git checkout -q work")
        .passes();
    project.replace(
        "sqldag.yml",
        "owner: finance }\n  daily.ads.m",
        "depends_on: [daily.dws.stock_days] }\n  daily.ads.m",
    );
    project.shell("git mv daily/ads/top_products.sql daily/ads/best.sql").passes();
    let diff = project.json("diff --base main");
    assert_eq!(diff["tasks"]["added"], json!(["daily.ads.best"]));
    assert!(items(&diff["deadlines"]).iter().any(|moved| moved["task"] == "daily.ads.revenue"));
    assert!(items(&diff["core"]["added"]).contains(&json!("daily.dws.stock_days")));
    project.run("diff --base main").says("now waits for daily.dws.stock_days").says("renamed daily.ads.top_products");
}

#[test]
fn only_new_findings_are_reported_also_in_untouched_files() {
    let project = Project::new(&format!(
        "-- file: daily/a.sql\nCREATE TABLE a AS SELECT 1 AS x, 2 AS y\n-- file: daily/b.sql\nCREATE TABLE b AS SELECT y FROM a\n-- file: daily/old.sql\n{BROKEN}"
    ))
    .committed();
    project.run("check --base main").passes();
    project.replace("daily/a.sql", ", 2 AS y", "");
    assert_eq!(project.findings("check --base main"), ["missing-column daily/b.sql:1"]);
    project.run("diff --base main --format markdown").exits(1).says("default.a.y").says("daily.b");
}

#[test]
fn a_base_that_is_broken_empty_or_absent_is_dealt_with() {
    let project = Project::new("-- file: README\nnothing yet").committed();
    project.add("-- file: sqldag.yml\nnonsense: 1\n-- file: daily/a.sql\nINSERT OVERWRITE TABLE a SELECT 1");
    project.shell("git add . && git commit -qm broken && echo > sqldag.yml && git commit -qam mended").passes();
    assert_eq!(project.json("diff --base HEAD~2")["tasks"]["added"], json!(["daily.a"]));
    assert_eq!(project.json("diff --base HEAD~1")["tasks"]["added"], json!([]));
    project.shell("git clone -q --depth 1 file://$PWD shallow").passes();
    project.run("-C shallow diff --base HEAD~1").exits(2).says("GIT_DEPTH");
}

#[test]
fn a_baseline_survives_moved_lines_and_tells_when_it_is_stale() {
    let project = Project::new("-- file: daily/a.sql\nINSERT OVERWRITE TABLE a SELECT '${nope}'");
    project.run("check").exits(1);
    project.run("check --write-baseline").passes();
    project.replace("daily/a.sql", "INSERT", "\n\nINSERT");
    project.run("check").passes().says("1 more in the baseline");
    project.replace("daily/a.sql", "nope", "ds");
    assert_eq!(project.findings("check"), ["stale-setting sqldag-baseline.json:2"]);
}

#[test]
fn the_hook_judges_what_is_being_committed() {
    let project = Project::new(
        "-- file: warehouse/sqldag.yml
        sources: {s.feed: {}}
        rules: {unknown-table: error}
        -- file: warehouse/daily/a.sql
        INSERT OVERWRITE TABLE a SELECT * FROM s.feed
        -- file: warehouse/daily/b.sql
        INSERT OVERWRITE TABLE b SELECT * FROM a",
    );
    project
        .shell("git init -qb main && sqldag -C warehouse init --hook && git add warehouse && git commit -m first")
        .passes()
        .says("Checked 2 tasks");
    project.shell("echo '-- fine' >> warehouse/daily/b.sql && git add warehouse").passes();
    project.write("warehouse/daily/b.sql", BROKEN);
    project.shell("git commit -m partial").passes();
    project.shell("git commit -am all").exits(1).says("syntax");
    project
        .shell("git checkout . && git rm -q warehouse/daily/a.sql && git commit -m delete")
        .exits(1)
        .says("unknown-table");
    project.shell("git reset -q --hard && git worktree add -q linked").passes();
    project.write("linked/warehouse/daily/b.sql", BROKEN);
    project.shell("cd linked && git commit -am linked").exits(1).says("syntax");
}

#[test]
fn a_change_behind_a_view_or_a_cte_is_told() {
    let project = Project::new(
        "-- file: ddl/v.sql
        CREATE VIEW v AS SELECT x FROM s; CREATE VIEW other AS SELECT 1
        -- file: daily/a.sql
        CREATE TABLE a AS WITH c AS (SELECT x, x * 2 AS t FROM v) SELECT x, t AS total FROM c
        -- file: daily/b.sql
        CREATE TABLE b AS SELECT * FROM other",
    )
    .committed();
    project.replace("ddl/v.sql", "FROM s", "FROM s WHERE x > 0");
    project.run("diff --base main").passes().says("changed daily.a (a view that it reads)").never_says("daily.b");
    project.replace("daily/a.sql", "* 2", "* 3");
    project.run("diff --base main").says("default.a.total is changed").never_says("default.a.x");
}
