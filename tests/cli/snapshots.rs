//! What each command prints for `sample_repo`. After a change that is meant, run `cargo insta review`.

use insta::assert_snapshot;

use crate::harness::Project;

/// Each is run for people and as JSON.
const QUESTIONS: [(&str, &str); 14] = [
    ("check", "check"),
    ("lineage", "lineage daily weekly monthly"),
    ("generate", "generate"),
    ("impact_table", "impact dwd.orders"),
    ("impact_column", "impact ods.payments.amount"),
    ("why", "why vendor.ip_risk daily.ads.revenue"),
    ("rerun", "rerun ods.orders --date 2026-06-02 --until 2026-06-04"),
    ("deadlines", "deadlines --date 2026-06-01"),
    ("bottlenecks", "bottlenecks"),
    ("forecast", "forecast --now 2026-06-20T04:10"),
    ("backtest", "backtest --nights 5"),
    ("backtest_alerts", "backtest --alerts --nights 2"),
    ("watch", "watch --once --dry-run --now 2026-06-20T04:10"),
    ("explain", "explain max-depth"),
];

fn transcript(project: &Project, arguments: &str) -> String {
    let ran = project.run(arguments);
    format!("$ sqldag {arguments}\n{}{}exit {}", ran.out, ran.err, ran.code)
}

#[test]
fn questions() {
    let project = Project::sample();
    for (name, arguments) in QUESTIONS {
        assert_snapshot!(name, transcript(&project, arguments));
        assert_snapshot!(format!("{name}_json"), transcript(&project, &format!("{arguments} --format json")));
    }
}

#[test]
fn formats_of_other_tools() {
    let project = Project::sample();
    for (command, format) in [
        ("graph", "json"),
        ("graph", "dot"),
        ("graph", "mermaid"),
        ("graph --select daily.dwd.orders", "openlineage"),
        ("check", "gitlab"),
        ("check", "junit"),
        ("deadlines --date 2026-06-01", "csv"),
    ] {
        let name = format!("{}_as_{format}", command.split(' ').next().unwrap());
        assert_snapshot!(name, transcript(&project, &format!("{command} --format {format}")));
    }
}

#[test]
fn a_schedule_kept_by_hand() {
    let project = Project::new("");
    project.copy(&std::path::Path::new(crate::harness::REPOSITORY).join("examples/azkaban"), "");
    assert_snapshot!("compare", transcript(&project, "compare daily.flow"));
    assert_snapshot!("compare_json", transcript(&project, "compare daily.flow --format json"));
}

#[test]
fn dags() {
    let project = Project::sample();
    project.run("generate").passes();
    for name in ["shop", "shop_core", "shop_hourly"] {
        let file = project.read(&format!("dags/{name}.py"));
        assert_snapshot!(name, &file[file.find("\nPROJECT = ").unwrap()..]);
    }
}

#[test]
fn a_merge_request() {
    let project = Project::sample().committed();
    project.replace("sqldag.yml", "owner: finance }\n  daily.ads.m", "depends_on: [dws.stock_days] }\n  daily.ads.m");
    project.replace("daily/dwd/payments.sql", "method, amount", "method, round(amount) AS amount");
    project.shell("git mv daily/ads/top_products.sql daily/ads/best.sql && git rm -q daily/ads/funnel.sql").passes();
    for format in ["human", "json", "markdown"] {
        assert_snapshot!(
            format!("diff_{format}"),
            transcript(&project, &format!("diff --base main --format {format}"))
        );
    }
    assert_snapshot!("diff_slack", transcript(&project, "diff --base main --post slack --dry-run"));
}

#[test]
fn a_schema_change() {
    let project = Project::sample().committed();
    project.write("ddl/notes.sql", "CREATE TABLE ads.notes (note STRING) STORED AS PARQUET;\n");
    assert_snapshot!("migrate", transcript(&project, "migrate --base main"));
    assert_snapshot!("migrate_json", transcript(&project, "migrate --base main --format json"));
}

#[test]
fn commands_that_write() {
    let project = Project::sample().committed();
    project.run("release").passes();
    assert_snapshot!("release", transcript(&project, "release"));
    assert_snapshot!("release_json", transcript(&project, "release --format json"));
    assert_snapshot!("history", transcript(&project, "history import history/runs.csv"));
    assert_snapshot!("history_json", transcript(&project, "history import history/runs.csv --format json"));
    assert_snapshot!("report", transcript(&project, "report --out report.html"));
    std::fs::remove_file(project.path("sqldag.yml")).unwrap();
    assert_snapshot!("init", transcript(&project, "init") + "\n" + &project.read("sqldag.yml"));
}
