use crate::harness::{Project, REPOSITORY, items, text};

#[test]
fn each_bad_example_breaks_its_rule_alone_and_each_good_one_none() {
    let manuals = Project::new("").json("explain");
    assert_eq!(items(&manuals["rules"]).len(), std::fs::read_dir(format!("{REPOSITORY}/rules")).unwrap().count());
    for manual in items(&manuals["rules"]) {
        for (example, expected) in [("bad", vec![text(&manual["id"])]), ("good", vec![])] {
            let project = Project::new("");
            let write = |files: &str| {
                for (path, content) in manual[files].as_object().unwrap() {
                    project.write(path, text(content));
                }
            };
            let judges_a_change = !manual["before"].as_object().unwrap().is_empty();
            if judges_a_change {
                write("before");
                project.shell("git init -qb main && git add . && git commit -qm before && git rm -qr .").passes();
            }
            write(example);
            let found = project.json(if judges_a_change { "check --base main" } else { "check" });
            assert_eq!(
                items(&found["findings"]).iter().map(|finding| text(&finding["rule"])).collect::<Vec<_>>(),
                expected,
                "{}: {found:#}",
                manual["id"]
            );
        }
    }
}

#[test]
fn the_reference_page_is_current() {
    let page = std::fs::read_to_string(format!("{REPOSITORY}/docs/rules.md")).unwrap();
    assert!(
        page == Project::new("").run("explain --format markdown").out,
        "run `sqldag explain --format markdown > docs/rules.md`"
    );
}

#[test]
fn the_sample_has_warnings_and_no_errors() {
    let project = Project::sample();
    let found = project.run("check --format json").passes().json();
    let verdicts: Vec<&str> =
        items(&found["findings"]).iter().filter_map(|finding| finding["verdict"].as_str()).collect();
    assert_eq!(verdicts, ["needed", "avoidable", "avoidable"]);
    project
        .run("check")
        .says(
            "split dwd.orders: move ip_city, ip_risk to a table of their own (still needed by daily.ads.risky_orders)",
        )
        .says("join key is unique");
}

#[test]
fn a_broken_script_neither_hides_findings_nor_causes_them() {
    let project = Project::new(
        "-- file: sqldag.yml
         sources: { 'ods.*': {} }
         tasks: { dw.a: { core: true } }
         -- file: daily/a.sql
         -- 中文注释
         INSERT OVERWRITE TABLE dw.a SELECT '中文'，b FROM ods.x
         -- file: daily/b.sql
         INSERT OVERWRITE TABLE dw.b SELECT * FROM dw.a
         -- file: daily/c.sql
         SELECT 1",
    );
    assert_eq!(project.findings("check"), ["syntax daily/a.sql:2", "no-output daily/c.sql:1"]);
    project.run("check").exits(1).says("daily/a.sql:2:40").says("full-width comma");
    project.run("graph").exits(1).says("may lack edges");
}

#[test]
fn severities_and_allow_apply_but_never_let_a_cycle_into_a_dag() {
    let project = Project::new(
        "-- file: daily/a.sql\nINSERT INTO d.a SELECT * FROM d.b\n-- file: daily/b.sql\nINSERT INTO d.b SELECT * FROM d.a",
    );
    project.run("check").exits(1).says("daily/a.sql:1:31").says("daily/b.sql:1:31").says("daily.a → daily.b → daily.a");
    for settings in
        ["rules: { cycle: off }", "rules: { cycle: { severity: warning } }", "tasks: { '*': { allow: [cycle] } }"]
    {
        project.write("sqldag.yml", settings);
        project.run("check").passes();
        project.run("generate").exits(1).says("Nothing was written");
    }
    project.write("sqldag.yml", "rules: { cycel: off }");
    project.run("check").exits(2).says("did you mean `cycle`");
    project.write("sqldag.yml", "rules: { max-depth: { limit: ten } }");
    project.run("check").exits(2).says("sqldag.yml:1:23");
}

#[test]
fn an_overlong_chain_is_told_once() {
    let project = Project::new("-- file: sqldag.yml\nrules: { max-depth: { limit: 2 } }");
    for (name, from) in [("a", "s"), ("b", "a"), ("c", "b"), ("d", "c"), ("e", "c"), ("f", "d")] {
        project.write(&format!("daily/{name}.sql"), format!("INSERT INTO {name} SELECT * FROM {from}"));
    }
    assert_eq!(project.findings("check"), ["max-depth daily/c.sql:1"]);
}

#[test]
fn healthy_idioms_raise_nothing() {
    let project = Project::new(
        "-- file: sqldag.yml
         tasks: { '*': { retries: 1 } }
         -- file: daily/zipper.sql
         INSERT OVERWRITE TABLE d.zip PARTITION (dt = '9999-12-31') SELECT id, current_timestamp() FROM s.x WHERE dt >= '2020-01-01' AND born = '2001-01-01'
         -- file: daily/closed.sql
         INSERT OVERWRITE TABLE d.zip PARTITION (dt = '${ds}') SELECT id, 1 FROM s.x WHERE updated < current_date
         -- file: daily/append.sql
         DELETE FROM d.log WHERE dt = '${ds}'; INSERT INTO d.log SELECT 1, '${ds}'
         -- file: daily/rebuild.sql
         DROP TABLE IF EXISTS d.all; CREATE TABLE d.all AS SELECT * FROM s.x
         -- file: daily/export.sql
         INSERT OVERWRITE DIRECTORY '/out' SELECT * FROM d.all
         -- file: daily/prune.sql
         ALTER TABLE d.old DROP IF EXISTS PARTITION (dt < '${ds}')
         -- file: tables/x.sql
         CREATE TABLE e.other (id INT)",
    );
    assert_eq!(project.findings("check"), [""; 0]);
}
