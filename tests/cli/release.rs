use crate::harness::Project;

#[test]
fn a_release_commits_dags_and_inputs_and_leaves_the_work_tree_alone() {
    let project = Project::sample().committed();
    project.run("release").passes().says("Released");
    assert_eq!(project.shell("git status --porcelain").out, "");
    let files = project.shell("git ls-tree -r --name-only deployed");
    files
        .says("dags/shop_core.py")
        .says("sqldag.yml")
        .says("daily/ads/revenue.sql")
        .says("bin/ingest-done")
        .never_says("history/");
    project.run("release").passes().says("Nothing to release");
    assert_eq!(project.json("diff --base deployed")["tasks"]["changed"], serde_json::json!([]));

    project.replace("daily/ads/revenue.sql", "SELECT", "SELEC");
    project.run("release").exits(1);
    project.shell("git checkout -q . && git rm -q daily/ads/refund_log.sql && git commit -qm remove").passes();
    assert_eq!(project.json("diff --base deployed")["tasks"]["removed"], serde_json::json!(["daily.ads.refund_log"]));
    project.run("release").passes();
    assert_eq!(project.shell("git rev-list --count deployed").out, "2\n");
    project.shell("git ls-tree -r --name-only deployed").never_says("ads/refund_log.sql");
}

#[test]
fn helper_files_come_and_go_with_the_source() {
    let project = Project::new(
        "-- file: sqldag.yml
        release: {include: ['jobs/**']}
        tasks: {job: {command: './run {ds}'}}
        -- file: run
        -- file: jobs/old.py
        -- file: notes.txt
        unused",
    )
    .committed();
    project.run("release").passes().never_says("uncommitted");
    project.shell("git ls-tree -r --name-only deployed").says("run\n").says("jobs/old.py").never_says("notes");
    project.shell("git rm -q jobs/old.py && git commit -qm remove && echo true > run").passes();
    project.run("release").passes().says("uncommitted changes, such as run");
    project.shell("git ls-tree -r --name-only deployed").never_says("jobs/old.py");
    project.shell("git checkout -qb other && sqldag release --branch main").exits(2);
}

fn released_project(settings: &str) -> Project {
    let project = Project::new(
        "-- file: ddl/d.sql
        CREATE TABLE s.x (id INT) PARTITIONED BY (dt STRING);
        CREATE TABLE d.t (id INT) PARTITIONED BY (dt STRING);
        -- file: daily/w.sql
        INSERT OVERWRITE TABLE d.t PARTITION (dt = '${ds}') SELECT id FROM s.x WHERE dt = '${ds}'",
    );
    project.write("sqldag.yml", settings);
    let project = project.committed();
    project.run("release").passes().says("first release");
    project.replace("ddl/d.sql", "d.t (id INT)", "d.t (id INT, n INT)");
    project.replace("daily/w.sql", "SELECT id", "SELECT id, 1 AS n");
    project
}

#[test]
fn a_release_stops_until_its_statements_are_confirmed() {
    let project = released_project("{}");
    project.run("release").exits(1).says("ALTER TABLE d.t ADD COLUMNS (n INT);").says("--confirm");
    let code = project.json("release")["confirm"].as_str().unwrap().to_owned();
    assert_eq!(project.shell("git rev-list --count deployed").out, "1\n");

    project.replace("ddl/d.sql", "s.x (id INT)", "s.x (id INT, m INT)");
    project.run(&format!("release --confirm {code}")).exits(1).says("stands for other statements");
    project.replace("ddl/d.sql", "s.x (id INT, m INT)", "s.x (id INT COMMENT 'no script needs this')");
    project.run(&format!("release --confirm {code}")).passes().says("Released").says("ALTER COLUMN id COMMENT");
    project.run("release").passes().says("Nothing to release");
}

#[test]
fn with_apply_a_release_stops_only_for_what_no_task_will_do_in_time() {
    let project = released_project("schema_changes: apply");
    let reader = "INSERT OVERWRITE TABLE e.u SELECT n FROM d.t WHERE dt = date_sub('${ds}', 1)";
    project.write("daily/r.sql", reader);
    project.run("release").exits(1).says("ALTER TABLE d.t ADD COLUMNS");
    project.replace("daily/r.sql", "date_sub('${ds}', 1)", "'${ds}'");
    project.run("release").passes().says("A task runs this by itself").says("Released");
    project.replace("ddl/d.sql", "s.x (id INT)", "s.x (id INT, m INT)");
    project.run("release").exits(1).says("ALTER TABLE s.x ADD COLUMNS");
}

#[test]
fn a_fresh_export_does_not_undo_a_change_that_awaits_its_release() {
    let project = Project::new(
        "-- file: ddl/d.sql
        CREATE TABLE d.t (id INT)
        -- file: daily/w.sql
        INSERT OVERWRITE TABLE d.t SELECT 1 AS id",
    );
    project.write("ddl/metastore.csv", "table,column,type,position,partition\nd.t,id,int,0,false\n");
    let project = project.committed();
    project.run("release").passes();
    project.replace("ddl/d.sql", "id INT", "id INT, n INT");
    project.replace("daily/w.sql", "AS id", "AS id, 2 AS n");
    project
        .shell("git commit -qam column && echo d.other,id,int,0,false >> ddl/metastore.csv && git commit -qam export");
    project.run("check").passes();
    project.run("release").exits(1).says("ADD COLUMNS (n INT)").says("--confirm");
}
