use crate::harness::Project;

fn lineage(sql: &str) -> serde_json::Value {
    let project = Project::new("");
    project.write("daily/big.sql", sql);
    let checked = project.run("check");
    let lineage = project.json("lineage daily")["scripts"][0].take();
    assert_eq!(checked.code, i32::from(!lineage["error"].is_null()), "{}", checked.err);
    lineage
}

fn numbered(times: usize, separator: &str, item: impl Fn(usize) -> String) -> String {
    (0..times).map(item).collect::<Vec<_>>().join(separator)
}

#[test]
fn large_scripts_are_read_in_full() {
    let doubling = numbered(60, "", |n| format!(", c{} AS (SELECT a.x FROM c{n} a JOIN c{n} b ON a.x = b.x)", n + 1));
    for (sql, reads) in [
        (
            numbered(50_000, ";\n", |n| {
                format!("INSERT INTO d.t SELECT a, b, c FROM s.t{} WHERE dt = '${{ds}}' AND note = '{n:040}'", n % 7)
            }),
            7,
        ),
        (format!("INSERT INTO d.t {}", numbered(2000, " UNION ALL ", |n| format!("SELECT a FROM s.t{n}"))), 2000),
        (format!("INSERT INTO d.t SELECT a FROM s.t WHERE {}", numbered(10_000, " OR ", |n| format!("a = {n}"))), 1),
        (format!("INSERT INTO d.t SELECT a FROM s.t WHERE a IN ({})", numbered(10_000, ", ", |n| format!("'{n}'"))), 1),
        (format!("INSERT INTO d.t SELECT a FROM {}s.t{}", "(SELECT a FROM ".repeat(100), ") x".repeat(100)), 1),
        (format!("INSERT INTO d.t SELECT {}a{} FROM s.t", "coalesce((".repeat(100), "), 1)".repeat(100)), 1),
        (format!("WITH c0 AS (SELECT x FROM s.t){doubling} INSERT INTO d.t SELECT x FROM c60"), 1),
    ] {
        let found = lineage(&sql);
        assert_eq!(
            (found["error"].is_null(), found["reads"].as_array().unwrap().len()),
            (true, reads),
            "{}: {}",
            &sql[..80],
            found["error"]
        );
    }
}

#[test]
fn nesting_past_the_limit_is_refused() {
    for (open, close) in
        [("(", ")"), ("(SELECT ", ")"), ("f(", ")"), ("CASE WHEN a THEN ", " END"), ("NOT ", ""), ("- ", "")]
    {
        let found = lineage(&format!("INSERT INTO d.t SELECT {}1{}", open.repeat(200_000), close.repeat(200_000)));
        assert!(found["error"]["message"].to_string().contains("nest"), "{open}: {}", found["error"]);
    }
}

#[test]
fn long_programs_are_followed_to_their_end() {
    let project = Project::new("");
    let step =
        |n| format!("v{n}=$(hostname)\nhive -e \"INSERT INTO d.t SELECT 1 FROM s.t{n}\" || {{ w{n}=1; exit 1; }}\n");
    project.write("steps.sh", numbered(2000, "", step));
    let step =
        |n| format!("v{n} = os.getpid()\nif v{n}: sys.exit(1)\nspark.sql('INSERT INTO d.t SELECT 1 FROM s.t{n}')\n");
    project.write("steps.py", format!("import os, sys\n{}", numbered(2000, "", step)));
    for script in crate::harness::items(&project.json("lineage steps.sh steps.py")["scripts"]) {
        assert_eq!((script["error"].is_null(), script["reads"].as_array().unwrap().len()), (true, 2000));
    }
}

#[test]
fn a_program_that_is_too_large_or_breaks_a_parser_is_an_error_at_its_file() {
    for (text, cause) in [
        (": x\n".repeat(1_100_000), "larger than 4 MB"),
        ("echo 19700101000000>f".into(), "sqldag failed on this file"),
    ] {
        let project = Project::new("");
        project.write("sqldag.yml", "schedule: {files: [sh]}");
        project.write("daily/a.sh", text);
        project.run("check").exits(1).says("daily/a.sh").says(cause).never_says("panicked");
    }
}

#[test]
fn graphs_of_awkward_shapes_are_checked() {
    let project = Project::new("");
    let task = |name: String, from: String| {
        project.write(&format!("daily/{name}.sql"), format!("INSERT OVERWRITE TABLE d.{name} SELECT a.* FROM {from}"));
    };
    for n in 1..=3000 {
        task(format!("chain{n}"), format!("d.chain{} a", n - 1));
    }
    for n in 0..1000 {
        task(format!("loop{n}"), format!("d.loop{} a", (n + 1) % 1000));
    }
    for n in 0..120 {
        task(format!("side{n}"), format!("d.top{} a", n / 2));
    }
    for n in 1..=60 {
        task(format!("top{n}"), format!("d.side{} a, d.side{} b", n * 2 - 2, n * 2 - 1));
    }
    let rules: Vec<String> =
        project.findings("check").iter().map(|finding| finding.split(' ').next().unwrap().into()).collect();
    assert_eq!(rules, ["max-depth", "cycle", "max-depth"]);
}
