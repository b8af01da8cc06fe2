use crate::harness::Project;

#[test]
fn settings_fit_a_messy_repository_and_nothing_is_overwritten() {
    let project = Project::new(
        "-- file: etl/day/orders.sql
        INSERT OVERWRITE TABLE dwd.orders PARTITION (dt = '${do_date}') SELECT * FROM ods.orders WHERE env = '${env}'
        -- file: etl/week/sum.hql
        INSERT OVERWRITE TABLE dws.sum SELECT count(*) FROM dwd.orders
        -- file: etl/hourly/clicks.sql
        INSERT OVERWRITE TABLE dwd.clicks SELECT 1
        -- file: etl/day/fix_20240301.sql
        INSERT OVERWRITE TABLE dwd.orders PARTITION (dt = '2024-03-01') SELECT 1
        -- file: bin/load.sh
        hive -e \"INSERT OVERWRITE TABLE dwd.x SELECT 1\"",
    )
    .committed();
    project.run("init --ci").says("clicks.sql").says("load.sh").says("env");
    assert_eq!(project.findings("check"), ["undefined-variable etl/day/orders.sql:1"]);
    project.replace("etl/day/orders.sql", "${env}", "prod");
    assert_eq!(project.edges(), ["etl.day.orders -> etl.week.sum [0,null]", "ods.orders -> etl.day.orders [0,null]"]);
    project.run("generate").passes();

    project.write("sqldag.yml", project.read("sqldag.yml") + "# mine\n");
    project.write(".gitlab-ci.yml", "# mine\n");
    project.run("init --ci");
    assert!(project.read("sqldag.yml").ends_with("# mine\n") && project.read(".gitlab-ci.yml") == "# mine\n");
}

#[test]
fn the_content_decides_and_no_guess_hides_an_edge() {
    let project = Project::new(
        "-- file: etl/loan_migration_rate.sql
        INSERT OVERWRITE TABLE rates SELECT * FROM ods.rates
        -- file: etl/sales_hourly.sql
        INSERT OVERWRITE TABLE dw.sales PARTITION (year = ${year}, month = ${month}, day = ${day}) SELECT * FROM rates
        -- file: etl/clicks.sql
        INSERT OVERWRITE TABLE dw.clicks PARTITION (dt = '${dt}', hr = '${hour}') SELECT * FROM dww.sales",
    );
    project.run("init").says("dww.sales, which is close to dw.sales");
    let settings = project.read("sqldag.yml");
    assert!(!settings.contains("default_database") && !settings.contains("dww") && !settings.contains("exclude"));
    assert!(settings.contains(r#""day": { days: -1, format: "%d" }"#), "{settings}");
    assert!(settings.contains(r#"hourly: { paths: ["etl/clicks.sql"]"#), "{settings}");
}

#[test]
fn a_password_in_a_schedule_is_not_copied() {
    let project = Project::new(
        "-- file: a.sh
        hive -e 'INSERT OVERWRITE TABLE d.a SELECT 1'
        -- file: jobs/a.job
        db.password=hunter2
        command=sh a.sh ${db.password} --password hunter3",
    );
    project.run("init --from jobs").says("is given a password");
    assert!(!project.read("sqldag.yml").contains("hunter"));
}

#[test]
fn fixtures_and_tests_are_no_tasks() {
    let project = Project::new(
        "-- file: etl/w.sql
        INSERT OVERWRITE TABLE d.t PARTITION (dt = '${ds}') SELECT id FROM s.x WHERE dt = '${ds}'
        -- file: fixtures/rows.sql
        INSERT OVERWRITE TABLE s.x PARTITION (dt = '${ds}') VALUES (1)
        -- file: tests/w.yml
        { task: etl.w, date: 2026-03-02, expect: { d.t: [] } }",
    );
    project.run("init").passes();
    project.run("check").passes().says("Checked 1 task:").never_says("fixtures");
}
