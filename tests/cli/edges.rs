use crate::harness::Project;

const WRITER: &str = "-- file: daily/w.sql\nINSERT OVERWRITE TABLE d.t PARTITION (dt = '${ds}') SELECT 1 AS id;\n";

#[track_caller]
fn check_edges(files: &str, expected: &[&str]) {
    assert_eq!(Project::new(files).edges(), expected);
}

/// Each query is a reader of `d.t`, beside the days that its edge must have.
#[track_caller]
fn check_reads(writer: &str, cases: &[(&str, &str)]) {
    let project = Project::new(writer);
    cases.iter().enumerate().for_each(|(index, (query, _))| {
        project.write(&format!("daily/r{index:02}.sql"), format!("INSERT OVERWRITE TABLE o.r{index} {query}"))
    });
    let edges = project.edges();
    let days = |index: usize| {
        edges
            .iter()
            .find_map(|edge| edge.strip_prefix("w ")?.split_once(&format!(" r{index:02} ")))
            .map_or("none", |(_, days)| days)
    };
    let wrong: Vec<_> = cases
        .iter()
        .enumerate()
        .filter(|(index, (_, expected))| days(*index) != *expected)
        .map(|(index, case)| (case, days(index)))
        .collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn date_arithmetic_is_folded() {
    let cases = [
        ("dt = '${ds}'", "[0,0]"),
        ("id > 0", "[0,null]"),
        ("dt = date_sub('${ds}', 1)", "[1,1]"),
        ("date_add('${ds}', -2) = dt", "[2,2]"),
        ("dt BETWEEN date_sub('${ds}', 6) AND '${ds}'", "[0,6]"),
        ("dt < '${ds}'", "[1,null]"),
        ("dt <= '${ds}'", "[0,null]"),
        ("dt IN (date_sub('${ds}', 1), date_sub('${ds}', 7))", "[1,7]"),
        ("dt = date_sub('${ds}', 1) OR id = 1", "[0,null]"),
        ("dt = date_sub('${ds}', 1) OR dt = '${ds}'", "[0,1]"),
        ("NOT (dt >= '${ds}')", "[1,null]"),
        ("dt = add_months('${ds}', -1)", "[28,31]"),
        ("dt >= trunc('${ds}', 'MM') AND dt <= '${ds}'", "[0,30]"),
        ("dt = trunc('${ds}', 'MM')", "[0,30]"),
        ("dt = last_day(add_months('${ds}', -1))", "[1,31]"),
        ("dt = date_format(date_sub(to_date('${ds}'), 1), 'yyyy-MM-dd')", "[1,1]"),
        ("dt = CAST(CAST('${ds}' AS DATE) - INTERVAL 1 DAY AS STRING)", "[1,1]"),
        ("dt = from_unixtime(unix_timestamp('${ds_nodash}', 'yyyyMMdd') - 86400, 'yyyy-MM-dd')", "[1,1]"),
        ("replace(dt, '-', '') = '${bizdate}'", "[0,0]"),
        ("substr(dt, 1, 7) = substr(add_months('${ds}', -1), 1, 7)", "[1,61]"),
        ("dt = date_sub('${run_date}', 1)", "[0,0]"),
        ("dt = '2020-01-01'", "[0,null]"),
        ("dt = date_sub(current_date, 2)", "[0,null]"),
        ("dt = my_udf('${ds}', 1)", "[0,null]"),
        ("dt < '${ds_nodash}'", "[0,null]"),
    ];
    let queries = cases.map(|(filter, _)| format!("SELECT id FROM d.t WHERE {filter}"));
    check_reads(
        WRITER,
        &queries.iter().zip(cases).map(|(query, (_, days))| (query.as_str(), days)).collect::<Vec<_>>(),
    );
}

#[test]
fn a_filter_counts_only_where_it_could_be_pushed_down() {
    let queries = [
        ("SELECT 1 FROM (SELECT dt AS day FROM d.t) x WHERE x.day = Y", "[1,1]"),
        ("WITH c AS (SELECT * FROM d.t) SELECT 1 FROM c WHERE dt = Y", "[1,1]"),
        ("WITH c AS (SELECT * FROM d.t) SELECT 1 FROM c a JOIN c b ON a.id = b.id WHERE a.dt = Y", "[0,null]"),
        ("SELECT 1 FROM d.v WHERE dt = Y", "[1,1]"),
        ("SELECT 1 FROM s.x LEFT JOIN d.t ON t.dt = Y", "[1,1]"),
        ("SELECT 1 FROM d.t LEFT JOIN s.x ON t.dt = Y", "[0,null]"),
        ("SELECT 1 FROM d.t FULL JOIN s.x ON t.dt = Y", "[0,null]"),
        ("SELECT 1 FROM d.t LEFT ANTI JOIN s.x ON t.dt = Y", "[0,null]"),
        ("SELECT 1 FROM d.t JOIN s.x ON x.dt = Y", "[0,null]"),
        ("SELECT 1 FROM (SELECT * FROM d.t LIMIT 5) x WHERE dt = Y", "[0,null]"),
        ("SELECT 1 FROM (SELECT dt, rank() OVER (ORDER BY id) r FROM d.t) x WHERE dt = Y", "[0,null]"),
        ("SELECT 1 FROM (SELECT dt, rank() OVER (PARTITION BY dt ORDER BY id) r FROM d.t) x WHERE dt = Y", "[1,1]"),
        ("SELECT 1 FROM (SELECT max(dt) AS dt FROM d.t) x WHERE dt = Y", "[0,null]"),
        ("SELECT 1 FROM (SELECT dt FROM s.x UNION ALL SELECT dt FROM d.t) x WHERE dt = Y", "[1,1]"),
        ("SELECT 1 FROM d.t WHERE dt = Y AND id IN (SELECT id FROM d.t)", "[0,null]"),
    ]
    .map(|(query, days)| (query.replace("= Y", "= date_sub('${ds}', 1)"), days));
    check_reads(
        &format!("{WRITER}-- file: ddl/v.sql\nCREATE VIEW d.v AS SELECT * FROM d.t;"),
        &queries.each_ref().map(|(query, days)| (query.as_str(), *days)),
    );
}

#[test]
fn partitions_may_be_dynamic_or_split_into_year_month_and_day() {
    let dynamic = "-- file: daily/w.sql\nINSERT OVERWRITE TABLE d.t PARTITION (dt) SELECT id, '${ds}' FROM s.x";
    check_reads(dynamic, &[("SELECT 1 FROM d.t WHERE dt = date_sub('${ds}', 1)", "[1,1]")]);
    check_reads(
        &dynamic.replace("'${ds}'", "day"),
        &[("SELECT 1 FROM d.t WHERE dt = date_sub('${ds}', 1)", "[0,null]")],
    );
    let split = "-- file: sqldag.yml
        vars: { y: { days: -1, format: '%Y' }, m: { days: -1, format: '%m' }, d: { days: -1, format: '%d' },
                y2: { days: -2, format: '%Y' }, m2: { days: -2, format: '%m' }, d2: { days: -2, format: '%d' } }
        -- file: daily/w.sql
        INSERT OVERWRITE TABLE d.t PARTITION (year = '${y}', month = '${m}', day = '${d}') SELECT 1";
    check_reads(
        split,
        &[
            ("SELECT 1 FROM d.t WHERE year = '${y2}' AND month = '${m2}' AND day = '${d2}'", "[1,1]"),
            ("SELECT 1 FROM d.t WHERE year = '${y2}' AND month = '${m2}'", "[0,31]"),
        ],
    );
}

#[test]
fn a_static_partition_that_misses_the_filter_gives_no_edge() {
    check_edges(
        "-- file: daily/app.sql
         INSERT OVERWRITE TABLE d.t PARTITION (channel = 'app') SELECT 1
         -- file: daily/web.sql
         INSERT OVERWRITE TABLE d.t PARTITION (channel = 'web') SELECT 1
         -- file: daily/a.sql
         INSERT OVERWRITE TABLE o.a SELECT 1 FROM d.t WHERE channel = 'app'
         -- file: daily/b.sql
         INSERT OVERWRITE TABLE o.b SELECT 1 FROM d.t WHERE channel = 'shop'",
        &["app -> a [0,null]", "d.t -> b [0,null]"],
    );
}

#[test]
fn a_script_that_reads_its_own_table() {
    check_edges(
        "-- file: daily/zipper.sql
         INSERT OVERWRITE TABLE d.zip PARTITION (dt = '9999-12-31') SELECT id FROM d.zip WHERE dt = '9999-12-31' UNION ALL SELECT id FROM s.x
         -- file: daily/fresh.sql
         INSERT OVERWRITE TABLE d.f PARTITION (dt = '${ds}') SELECT 1;
         INSERT OVERWRITE TABLE d.g SELECT * FROM d.f WHERE dt = '${ds}'",
        &["s.x -> zipper [0,null]", "zipper ~> zipper [1,null]"],
    );
}

#[test]
fn two_merges_are_a_cycle_until_they_are_ordered() {
    let merge = "MERGE INTO d.t USING (SELECT 1 AS id) s ON t.id = s.id WHEN NOT MATCHED THEN INSERT *";
    let project = Project::new(&format!("-- file: daily/a.sql\n{merge}\n-- file: daily/b.sql\n{merge}"));
    project.run("check").exits(1).says("depends_on");
    project.write("sqldag.yml", "tasks: { daily.b: { depends_on: [daily.a] } }");
    assert_eq!(project.edges(), ["a -> b [0,null]", "a ~> a [1,null]", "b ~> a [1,null]", "b ~> b [1,null]"]);
}

#[test]
fn scratch_tables_and_renames() {
    check_edges(
        "-- file: daily/a.sql
         CREATE TABLE tmp.x AS SELECT * FROM s.a; INSERT OVERWRITE TABLE d.a SELECT * FROM tmp.x; DROP TABLE tmp.x
         -- file: daily/b.sql
         DROP TABLE IF EXISTS tmp.x; CREATE TABLE tmp.x AS SELECT * FROM s.b; DROP TABLE IF EXISTS d.b; ALTER TABLE tmp.x RENAME TO d.b
         -- file: daily/c.sql
         CREATE TABLE d.c_${ds_nodash} AS SELECT * FROM d.b
         -- file: daily/d.sql
         INSERT OVERWRITE TABLE d.d SELECT * FROM d.c_${bizdate}",
        &["b -> c [0,null]", "c -> d [0,0]", "s.a -> a [0,null]", "s.b -> b [0,null]"],
    );
}

#[test]
fn a_table_that_is_only_registered_is_still_a_source() {
    check_edges(
        "-- file: daily/register.sql
         ALTER TABLE s.x ADD IF NOT EXISTS PARTITION (dt = '${ds}')
         -- file: daily/r.sql
         INSERT OVERWRITE TABLE d.r SELECT 1 FROM s.x WHERE dt = '${ds}'",
        &["register -> r [0,0]", "register ~> register [1,1]", "s.x -> r [0,0]", "s.x -> register [0,0]"],
    );
}

#[test]
fn settings_add_drop_and_weaken_edges() {
    check_edges(
        "-- file: sqldag.yml
         sources: { s.slow: { lag: 1 } }
         tasks:
           daily.r: { ignore: [s.noise], reads_previous: [d.t] }
           daily.export: { command: 'bin/export {ds}', reads: [d.r], depends_on: [daily/w.sql] }
         -- file: daily/w.sql
         INSERT OVERWRITE TABLE d.t SELECT 1 FROM s.slow WHERE dt = date_sub('${ds}', 1)
         -- file: daily/r.sql
         INSERT OVERWRITE TABLE d.r SELECT 1 FROM d.t, s.noise",
        &["r -> export [0,null]", "r -> w [0,0]", "s.slow -> w [0,0]", "w -> export [0,0]", "w ~> r [1,null]"],
    );
}

#[test]
fn the_core_set_follows_both_kinds_of_edge() {
    let project = Project::new(&format!(
        "{WRITER}-- file: daily/r.sql\n-- sqldag: {{core: true}}\nINSERT INTO d.r SELECT 1 FROM d.t WHERE dt < '${{ds}}'\n-- file: daily/z.sql\nINSERT INTO d.z SELECT 1 FROM d.r"
    ));
    project
        .run("graph --core --format dot")
        .passes()
        .says("\"daily.w\" -> \"daily.r\" [style=dashed")
        .never_says("daily.z");
    project.run("graph --select d.r+ --format mermaid").passes().says("daily.z").never_says("daily.w");
    project.run("why d.z daily/w.sql").passes().says("daily/r.sql:2:31  d.t, 1 or more days back: on every run day");
}

#[test]
fn free_text_hides_no_statement() {
    let insert = "INSERT OVERWRITE TABLE d.r SELECT /*+ MAPJOIN(t) */ id FROM d.t;";
    for command in ["dfs -rm -r /tmp/export/*;", "ADD JAR hdfs:///udf/*.jar;", "SET job.name=daily insert job;"] {
        check_edges(&format!("{WRITER}-- file: daily/r.sql\n{command}\n{insert}"), &["w -> r [0,null]"]);
    }
    for script in [format!("SET a=Tom's;\n{insert}\nSET a=Tom's;"), "SET a=1 CREATE TABLE r AS SELECT 1".into()] {
        Project::new(&format!("-- file: daily/r.sql\n{script}")).run("graph").exits(1).says("error[syntax]");
    }
}

#[test]
fn iceberg_keeps_its_partition_column_in_place() {
    let writer = "-- file: ddl/t.sql
        CREATE TABLE d.t (dt STRING, id INT, loaded STRING) USING iceberg PARTITIONED BY (dt)
        -- file: daily/w.sql
        INSERT OVERWRITE d.t SELECT";
    let yesterday = "SELECT id FROM d.t WHERE dt !> date_sub('${ds}', 1)";
    check_reads(&format!("{writer} day, 1, '${{ds}}' FROM s.x"), &[(yesterday, "[0,null]")]);
    check_reads(&format!("{writer} '${{ds}}', 1, day FROM s.x"), &[(yesterday, "[1,null]")]);
}

#[test]
fn every_way_to_publish_rows_is_a_write() {
    for writer in [
        "INSERT OVERWRITE TABLE d.t PARTITION (v = 'new') SELECT 1;
         ALTER TABLE d.t PARTITION (v = 'new') RENAME TO PARTITION (v = 'live')",
        "INSERT OVERWRITE DIRECTORY '/t' SELECT 1; ALTER TABLE d.t ADD PARTITION (v = 'live') LOCATION '/t'",
    ] {
        let edges = Project::new(&format!(
            "-- file: daily/w.sql\n{writer}\n-- file: daily/r.sql\nINSERT INTO d.r SELECT 1 FROM d.t WHERE v = 'live'"
        ))
        .edges();
        assert!(edges.contains(&"w -> r [0,null]".into()), "{edges:?}");
    }
}

#[test]
fn views_that_are_renamed_rebuilt_or_redefined_keep_their_edges() {
    let reads = |ddl: &str, script: &str| {
        let files = format!("{WRITER}-- file: ddl/v.sql\n{ddl}\n-- file: daily/r.sql\n{script}");
        let edges = Project::new(&files).edges();
        assert!(edges.contains(&"w -> r [0,null]".into()), "{script}: {edges:?}");
    };
    reads("CREATE VIEW d.n AS SELECT * FROM d.t; ALTER VIEW d.n RENAME TO d.v", "INSERT INTO d.r SELECT * FROM d.v");
    reads("CREATE MATERIALIZED VIEW d.v AS SELECT * FROM d.t", "ALTER MATERIALIZED VIEW d.v REBUILD");
    reads(
        "",
        "CREATE TEMP VIEW v AS SELECT 1; CREATE TEMP VIEW u AS SELECT * FROM v;
         CREATE OR REPLACE TEMP VIEW v AS SELECT * FROM d.t;
         INSERT INTO d.y SELECT * FROM v WHERE dt < '${ds}'; INSERT INTO d.r SELECT * FROM u",
    );
}

#[test]
fn cleaning_a_partition_leaves_the_table_a_source() {
    check_edges(
        "-- file: daily/c.sql
         INSERT OVERWRITE TABLE s.a PARTITION (dt = '${ds}')
         SELECT a.id FROM s.a a LEFT JOIN s.bad b ON a.id = b.id WHERE a.dt = '${ds}' AND b.id IS NULL",
        &["c ~> c [1,1]", "s.a -> c [0,0]", "s.bad -> c [0,null]"],
    );
}

#[test]
fn a_delete_after_an_insert_waits_for_other_writers() {
    let script = "INSERT INTO d.t PARTITION (dt = '${ds}') SELECT 2; DELETE FROM d.t WHERE id < 0";
    check_edges(&format!("{WRITER}-- file: daily/r.sql\n{script}"), &["r ~> r [1,null]", "w -> r [0,null]"]);
}

#[test]
fn a_scratch_table_made_if_not_exists_is_no_source() {
    check_edges(
        "-- file: daily/a.sql
         CREATE TABLE IF NOT EXISTS tmp.x AS SELECT * FROM s.a; INSERT INTO d.a SELECT * FROM tmp.x; DROP TABLE tmp.x",
        &["s.a -> a [0,null]"],
    );
}
