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
