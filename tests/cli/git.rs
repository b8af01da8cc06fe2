//! Repositories as teams really have them.

use crate::harness::Project;

const TWO: &str = "-- file: daily/x/a.sql
INSERT OVERWRITE TABLE d.a SELECT 1 AS x
-- file: daily/y/b.sql
INSERT OVERWRITE TABLE d.b SELECT x FROM d.a";
const SUBMODULE: &str = "git -c protocol.file.allow=always submodule -q";

fn changed(project: &Project, folder: &str) -> serde_json::Value {
    project.json(&format!("-C {folder} diff --base HEAD"))["tasks"]["changed"].take()
}

#[test]
fn a_sparse_checkout_releases_nothing() {
    for index in ["--no-sparse-index", "--sparse-index"] {
        let project = Project::new(TWO).committed();
        project.shell(&format!("git sparse-checkout set {index} daily/x")).passes();
        project.run("release").exits(2).says("lacks daily/y/b.sql");
        project.run("generate").exits(2).says("sparse");
    }
}

#[test]
fn a_link_to_a_missing_folder_releases_nothing() {
    let project = Project::new(TWO);
    project.shell("ln -s /no/such/folder daily/shared").passes();
    project.committed().run("release").exits(2).says("the link daily/shared leads nowhere");
}

#[test]
fn a_submodule_is_read_from_git_and_must_be_there_for_a_release() {
    let project = Project::new(TWO).committed();
    project.shell(&format!(
        "git init -q .inner && cd .inner && echo 'INSERT OVERWRITE TABLE d.c SELECT 1' > c.sql && git add . && git commit -qm c
         cd .. && {SUBMODULE} add \"$PWD/.inner\" daily/z && {SUBMODULE} add \"$PWD/.inner\" theme && git commit -qm sub
         echo 'INSERT OVERWRITE TABLE d.c SELECT 2' > daily/z/c.sql && {SUBMODULE} deinit -f theme"
    )).passes();
    assert_eq!(changed(&project, "."), serde_json::json!(["daily.z.c"]));
    project.run("release").passes();
    project.shell(&format!("{SUBMODULE} deinit -f daily/z")).passes();
    project.run("release").exits(2).says("the submodule daily/z is not checked out");
}

#[test]
fn a_link_is_followed_as_the_base_had_it() {
    let project = Project::new(
        "-- file: .v1/a.sql\nINSERT OVERWRITE TABLE d.a SELECT 1\n-- file: .v2/a.sql\nINSERT OVERWRITE TABLE d.a SELECT 2",
    );
    project.shell("mkdir daily && ln -s ../.v1 daily/live && ln -s . daily/loop").passes();
    let project = project.committed();
    assert_eq!(changed(&project, "."), serde_json::json!([]));
    project.shell("ln -sfn ../.v2 daily/live").passes();
    assert_eq!(changed(&project, "."), serde_json::json!(["daily.live.a"]));
}

#[test]
fn a_partial_clone_fetches_its_base_or_fails() {
    for filter in ["blob:none", "tree:0"] {
        let project = Project::new(TWO).committed();
        project.replace("daily/x/a.sql", "SELECT 1", "SELECT 2");
        let clone = format!("git clone -q --filter={filter} file://$PWD");
        project
            .shell(&format!(
                "git commit -qam two && git config uploadpack.allowFilter true && {clone} .one && {clone} .two"
            ))
            .passes();
        assert_eq!(project.json("-C .one diff --base HEAD~")["tasks"]["changed"], serde_json::json!(["daily.x.a"]));
        project.shell("git -C .two remote set-url origin \"$PWD/.gone\"").passes();
        project.run("-C .two diff --base HEAD~").exits(2).says("partial clone");
    }
}

#[test]
fn the_hook_shows_errors_and_only_new_warnings() {
    let project = Project::new("-- file: README.md\nhello").committed();
    project.run("check --staged").passes().says("nothing that is staged is a task");
    project.add("-- file: daily/old.sql\nSELECT 1\n-- file: daily/new.sql\nSELECT 2");
    project.shell("git add daily/old.sql && git commit -qm old && git add .").passes();
    project.run("check --staged").passes().says("daily/new.sql").never_says("daily/old.sql").says("1 older warning");
    assert_eq!(project.findings("check --staged").len(), 2);
}

#[test]
fn a_history_in_lfs_is_read_through_its_filter() {
    let project = Project::sample();
    let pointer = "printf 'version https://git-lfs.github.com/spec/v1\\\\noid sha256:0\\\\nsize 1\\\\n'";
    project.write(".gitattributes", "history/*.csv filter=lfs\n");
    project.write(".home/.gitconfig", format!("[filter \"lfs\"]\nclean = \"cat >/dev/null; {pointer}\"\n"));
    project.shell("git init -q && git add .gitattributes * && git cat-file -p :history/runs.csv").says("git-lfs");
    assert_eq!(project.findings("check --staged"), project.findings("check"));
}

#[test]
fn line_ends_of_the_checkout_do_not_change_a_release() {
    let project = Project::new(TWO).committed();
    project.run("release").passes();
    project.shell("git config core.autocrlf true && rm -r daily && git checkout -q .").passes();
    assert!(project.read("daily/x/a.sql").contains('\r'));
    project.run("release").passes().says("Nothing to release").never_says("uncommitted");
}

#[test]
fn the_environment_names_the_repository_and_its_settings() {
    let project = Project::new(TWO).committed();
    project.write(".settings", "[user]\nname = Releases\nemail = releases@example.com\n");
    project.shell("mkdir -p .home/kept && mv .git .home/kept/git").passes();
    let folder = project.path(".home/kept/git");
    let settings = project.path(".settings");
    let environment = [("GIT_DIR", folder.to_str().unwrap()), ("GIT_CONFIG_GLOBAL", settings.to_str().unwrap())];
    project.run_with("diff --base main", &environment).passes().says("No change");
    project.run_with("release", &environment).passes();
    project.shell("git --git-dir .home/kept/git log -1 --format=%an deployed").says("Releases");
}

#[test]
fn sha_256_and_reftable_work() {
    for format in ["--object-format=sha256", "--ref-format=reftable"] {
        let project = Project::new(TWO);
        // Older gits have no reftable.
        if project.shell(&format!("git init -qb main {format}")).code != 0 && format.contains("reftable") {
            continue;
        }
        project.shell("git add daily && git commit -qm first").passes();
        project.run("check --staged").passes().says("Checked 2 tasks");
        project.run("release").passes();
        project.run("diff --base deployed").passes().says("No change");
        project.shell("git fsck && git checkout -q deployed").passes();
        project.run("release").exits(2).says("is checked out");
    }
}

#[test]
fn a_rename_offers_the_new_key_and_keeps_the_baseline_and_the_history() {
    let project = Project::sample();
    project.run("check --write-baseline").passes();
    let project = project.committed();
    let deadlines = project.run("deadlines").out;
    project.shell("git mv daily/ads/revenue.sql daily/ads/income.sql").passes();
    project
        .run("check --base main")
        .exits(1)
        .says("loses its `core` and `deadline`")
        .says("this key to `daily.ads.income`");
    project.replace("sqldag.yml", "daily.ads.revenue", "daily.ads.income");
    project.run("check --base main").passes().says("0 errors, 0 warnings");
    assert_eq!(project.findings("check"), [""; 0]);
    let words = |text: &str| text.replace("income", "revenue").split_whitespace().collect::<String>();
    assert_eq!(words(&project.run("deadlines").out), words(&deadlines));
}

#[test]
fn a_history_that_cannot_follow_is_told_and_can_be_claimed() {
    let project = Project::new(
        "-- file: daily/one.sql
        -- sqldag: {deadline: '09:00'}
        INSERT OVERWRITE TABLE d.a SELECT 1
        -- file: history/runs.csv
        task,date,start,end,state
        daily.one,2026-03-02,2026-03-02T01:00Z,2026-03-02T03:00Z,success",
    )
    .committed();
    project.shell("git mv daily/one.sql daily/two.sql").passes();
    project.run("check --base main").passes().says("renamed_from: daily.one");
    project.replace("daily/two.sql", "{deadline", "{renamed_from: daily.one, deadline");
    project.run("check --base main").passes().never_says("renamed_from");
    project.run("deadlines").passes().says("03:00").never_says("left out");
}
