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
