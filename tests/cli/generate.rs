use crate::harness::Project;

#[test]
fn stale_files_fail_the_check_and_a_new_script_is_a_few_lines() {
    let project = Project::sample();
    project.run("generate --check").exits(1);
    project.run("generate").passes().says("dags/shop_core.py").says("daily.ads.revenue");
    std::fs::remove_dir_all(project.path("history")).unwrap();
    project.run("generate --check").passes();
    let before = project.read("dags/shop.py");
    project.write("daily/ads/new.sql", "INSERT OVERWRITE TABLE ads.new SELECT * FROM ads.revenue WHERE dt = '${ds}'");
    project.run("generate --check").exits(1).says("shop.py");
    project.run("generate").passes();
    assert!((1..10).contains(&(project.read("dags/shop.py").lines().count() - before.lines().count())));
}

#[test]
fn nothing_is_written_while_edges_may_be_missing() {
    let project =
        Project::new("-- file: sqldag.yml\nrules: {syntax: off}\n-- file: daily/a.sql\nINSERT INTO a SELEC 1");
    project.run("generate").exits(1).says("daily/a.sql:1");
    assert!(!project.path("dags").exists());
}

#[test]
fn a_source_that_is_not_waited_for_is_named() {
    let project = Project::new("-- file: daily/a.sql\nINSERT OVERWRITE TABLE a SELECT * FROM s.feed");
    project.run("generate").passes().says("s.feed");
}

#[test]
fn a_listed_job_needs_a_command() {
    let project = Project::new("-- file: sqldag.yml\nedges: e.csv\n-- file: e.csv\nupstream,downstream\na,b");
    assert_ne!(project.run("generate").says("command").code, 0);
    project.write("sqldag.yml", "edges: e.csv\ntasks: {'*': {command: 'true'}}");
    project.run("generate").passes();
}

#[test]
fn a_closed_pipe_is_no_error() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let project = Project::sample();
    let ran = crate::harness::Ran::of(project.command(crate::harness::BINARY).arg("graph").stdout(writer));
    assert_eq!(ran.passes().err, "");
}

#[test]
fn no_file_is_replaced_until_all_are_written() {
    let project = Project::sample();
    project.run("generate").passes();
    let before = project.read("dags/shop.py");
    project.replace("sqldag.yml", "retries: 2", "retries: 5");
    project
        .shell(
            "rm dags/shop_core.py && ln -s ../sqldag.yml.d/x/core.py dags/shop_core.py && ln -s nowhere sqldag.yml.d",
        )
        .passes();
    project.run("generate").exits(2).says("cannot write");
    assert_eq!(project.read("dags/shop.py"), before);
    project.shell("rm dags/shop_core.py && echo half > dags/.sqldag-tmp-killed").passes();
    project.run("generate").passes();
    assert_eq!(project.shell("ls -A dags").out, "shop.py\nshop_core.py\nshop_hourly.py\nshop_hourly_core.py\n");
}

#[test]
fn a_long_rerun_keeps_each_argument_short() {
    let project = Project::new("");
    for number in 0..450 {
        project
            .write(&format!("daily/t{number}.sql"), format!("INSERT OVERWRITE TABLE d.t{number} SELECT 1 FROM s.feed"));
    }
    let plan = project.json("rerun s.feed --date 2026-03-02 --until 2026-03-02");
    for major in ["airflow2", "airflow3"] {
        let lines = crate::harness::items(&plan["commands"][major]).iter().map(crate::harness::text);
        assert_eq!(lines.filter(|line| line.contains("clear") && line.contains("daily")).count(), 3);
    }
}
