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
