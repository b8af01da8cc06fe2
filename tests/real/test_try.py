"""`try` and `test` on real Spark, and their guard against a stand-in for production."""

import hashlib
import json
import os
import re
import signal
import subprocess
import sys
from xml.etree import ElementTree

import pytest
from conftest import ENVIRONMENTS, REPOSITORY, eventually, shared
from servers import GitLab
from test_spark import VARIABLES, ask_spark, definitions

COMMIT = "git init -qb main && git add . && git commit -qm first"
OPTIONS = "--master 'local[1]' --conf spark.ui.enabled=false --conf spark.sql.shuffle.partitions=1"
METASTORE = """
SELECT d."NAME", t."TBL_NAME", s."LOCATION", c."COLUMN_NAME", c."TYPE_NAME" FROM "DBS" d
LEFT JOIN "TBLS" t ON t."DB_ID" = d."DB_ID" LEFT JOIN "SDS" s ON s."SD_ID" = t."SD_ID"
LEFT JOIN "COLUMNS_V2" c ON c."CD_ID" = s."CD_ID"
UNION ALL
SELECT t."TBL_NAME", p."PART_NAME", s."LOCATION", '', '' FROM "PARTITIONS" p
JOIN "TBLS" t ON t."TBL_ID" = p."TBL_ID" JOIN "SDS" s ON s."SD_ID" = p."SD_ID"
UNION ALL
SELECT t."TBL_NAME", p."PARAM_KEY", CAST(p."PARAM_VALUE" AS VARCHAR(4000)), '', '' FROM "TABLE_PARAMS" p
JOIN "TBLS" t ON t."TBL_ID" = p."TBL_ID"
"""
# The commands that change only the session.
HARMLESS = {"SetCommand", "ResetCommand", "DescribeRelation", "DescribeNamespace", "AddJarsCommand", "AddFilesCommand"}
HARMLESS |= {
    "CreateViewCommand",
    "CreateTempViewUsing",
    "CacheTableAsSelect",
    "CreateFunctionCommand",
    "DropFunctionCommand",
}
# It keeps each statement, and says that it has succeeded. Every table has one column, and every count is 0.
RECORDER = f"""#!{sys.executable}
import json, os, sys
typed, log = "", open(os.environ["HOME"] + "/statements", "a")
for line in sys.stdin:
    if line != "SET sqldag.end;\\n":
        typed += line
        continue
    statement, typed = typed.removesuffix("; SET sqldag.done;\\n"), ""
    print(json.dumps(statement), file=log, flush=True)
    if statement.startswith("DESCRIBE F") and "tmp" in statement and "sqldag_" not in statement:
        print("Error: table not found\\nsqldag.end\\t<undefined>", flush=True)
        continue
    if statement.startswith("DESCRIBE F"):
        print("c\\tint\\t")
    if statement.count("concat('sqldag-', 'row:'"):
        print("sqldag-row:" + ",".join([os.environ.get("COUNT", "30")] * statement.count("coalesce(hex(CAST(")))
    print("" if "sqldag_must_fail" in statement else "sqldag.done\\t<undefined>", "\\nsqldag.end\\t<undefined>", flush=True)
"""


def with_spark(project):
    project.env["PATH"] += f":{ENVIRONMENTS}/spark/bin"
    project.program("spark-sql", f'#!/bin/sh\nPATH={ENVIRONMENTS}/spark/bin:$PATH exec spark-sql "$@"')
    return project


def with_cluster(project):
    """The stand-in for production is the metastore and the warehouse in the project's folder."""
    start = f"PATH={ENVIRONMENTS}/spark/bin:$PATH SPARK_LOCAL_IP=127.0.0.1 exec spark-sql {OPTIONS}"
    project.program("spark-sql", f'#!/bin/sh\n{start} --driver-java-options -XX:TieredStopAtLevel=1 "$@"')
    project.write(".gitignore", "metastore_db\nspark-warehouse\nderby.log\n")
    return project


def production(project, **request):
    metastore = sorted(ask_spark(project, metastore=METASTORE, **request)["metastore"].splitlines())
    files = [*(project.folder / "spark-warehouse").rglob("*"), *(project.scratch / "outside").rglob("*")]
    return metastore, {path: path.is_file() and hashlib.sha256(path.read_bytes()).digest() for path in files}


def by_name(items):
    return {item.get("id") or item["name"]: item for item in items}


def fits_the_schema(project, command, output):
    (project.scratch / "output.json").write_text(json.dumps({command: output}))
    project.shell(f"check-jsonschema --schemafile '{REPOSITORY}/docs/outputs.schema.json' ../output.json")


def recorded(project):
    return [json.loads(line) for line in (project.scratch / "statements").read_text().splitlines()]


def test_the_tutorial_shows_norths_revenue_fall(project):
    with_spark(project.sample()).shell(COMMIT)
    section = (REPOSITORY / "docs/tutorial.md").read_text().split("## 7.")[1]
    commands, shown = re.findall(r"(?s)```(?:bash|console)\n(.*?)```", section)
    said = project.shell(commands).stdout
    assert [line for line in shown.splitlines() if line not in said] == []
    assert "dws.sku_sales" not in said
    failed = project.shell("sqldag test", code=1).stdout
    assert re.search(r"FAILED  tests/order_totals.yml[\s\S]*- +1 +300.00[\s\S]*\+ +1 +250.00", failed)
    assert "ok      tests/revenue.yml" in failed


COMPARED = """
    -- file: sqldag.yml
    tables: { d.doubled: { key: [id], on_failure: warn } }
    -- file: ddl/d.sql
    CREATE TABLE s.x (id INT, n INT, tags ARRAY<STRING>, m MAP<STRING, INT>) PARTITIONED BY (dt STRING) STORED AS PARQUET;
    CREATE TABLE d.t (id INT, n BIGINT, other INT, loaded TIMESTAMP) PARTITIONED BY (dt STRING) STORED AS PARQUET;
    CREATE TABLE d.doubled (id INT, n BIGINT, loaded TIMESTAMP) USING parquet;
    CREATE TABLE d.untouched (other INT) USING parquet;
    CREATE TABLE d.broken (n INT) USING parquet;
    CREATE TABLE d.below (n INT) USING parquet;
    -- file: fixtures/s.x.csv
    ID;n;tags;m;dt
    1;10;"[""it's; 中文""]";{a: 1};${ds}
    2;20;;;${ds}
    -- file: daily/t.sql
    SET spark.sql.ansi.enabled=true;
    CREATE TEMPORARY VIEW v AS SELECT s.x.id, x.n, tags, m FROM s.x WHERE dt = '${ds}';
    INSERT OVERWRITE TABLE d.t PARTITION (dt = '${ds}')
    SELECT id, sum(n) AS n, max(m['a'] + length(tags[0])), current_timestamp() FROM v GROUP BY id
    -- file: daily/doubled.sql
    CREATE TEMPORARY VIEW v AS SELECT id, n + coalesce(CAST('x' AS INT), 0) AS n, loaded FROM d.t;
    INSERT OVERWRITE TABLE d.doubled SELECT * FROM v UNION ALL SELECT * FROM v
    -- file: daily/untouched.sql
    INSERT OVERWRITE TABLE d.untouched SELECT other FROM d.t
    -- file: daily/broken.sql
    -- 注释; with a semicolon
    INSERT OVERWRITE TABLE d.broken
    /* two
       lines */
    SELECT 1 AS n
    FROM s.x
    -- file: daily/below.sql
    INSERT OVERWRITE TABLE d.below SELECT n FROM d.broken
    """


def test_a_comparison_tells_keys_from_bags_and_chance_from_change(project):
    with_spark(project.add(COMPARED)).shell(COMMIT)
    project.replace("daily/t.sql", "sum(n) AS n", "sum(if(id = 1, n + 5, n)) AS n")
    project.replace("daily/t.sql", "current_timestamp()", "current_timestamp(), 'new'")
    project.replace("ddl/d.sql", "loaded TIMESTAMP) PART", "loaded TIMESTAMP, added STRING) PART")
    project.replace("daily/broken.sql", "SELECT 1 AS n", "SELECT nope AS n")
    output = project.json("try --base main --show-rows", code=1)
    fits_the_schema(project, "try", output)
    tasks, tables = by_name(output["tasks"]), by_name(output["tables"])
    assert {name: task["state"] for name, task in tasks.items()} == {
        "daily.t": "ok",
        "daily.doubled": "ok",
        "check.d.doubled": "warned",
        "daily.broken": "failed",
        "daily.below": "blocked",
    }
    assert tasks["daily.broken"]["error"].startswith("daily/broken.sql:5: [UNRESOLVED_COLUMN")
    assert "sqldag_" not in json.dumps(output)
    keyed, bag = tables.pop("d.t"), tables.pop("d.doubled")
    assert tables == {}
    assert (keyed["key"], keyed["changed"], keyed["added"], keyed["by_clock"]) == (["id", "dt"], 1, 0, ["loaded"])
    assert keyed["columns"] == [{"name": "n", "changed": 1, "sum": {"base": "30", "branch": "35"}}]
    assert keyed["schema_changes"] == ["added is added"]
    assert keyed["samples"][0]["branch"]["other"] == "9"
    assert (bag["key"], bag["added"], bag["removed"], bag["by_clock"]) == (None, 2, 2, ["loaded"])


UNSEEN = """
    -- file: sqldag.yml
    dialect: hive
    -- file: ddl/d.sql
    CREATE TABLE s.x (id INT, n INT) STORED AS ORC;
    CREATE TABLE d.banned (id BIGINT) STORED AS ORC;
    CREATE TABLE d.clean (id INT) STORED AS ORC;
    CREATE TABLE d.twice (id INT) PARTITIONED BY (dt STRING) STORED AS ORC;
    CREATE TABLE d.recent (n BIGINT, parts ARRAY<DOUBLE>, token DOUBLE) STORED AS ORC;
    CREATE VIEW d.shown AS SELECT n FROM d.recent;
    CREATE TABLE d.total (n BIGINT) PARTITIONED BY (dt STRING) STORED AS ORC;
    -- file: fixtures/s.x.csv
    id,n
    1,10
    2,20
    -- file: fixtures/d.twice.csv
    id,dt
    1,${ds}
    -- file: daily/banned.sql
    INSERT OVERWRITE TABLE d.banned SELECT CAST(id AS STRING) FROM s.x WHERE id = 2
    -- file: daily/clean.sql
    INSERT OVERWRITE TABLE d.clean SELECT id FROM s.x WHERE id NOT IN (SELECT id FROM d.banned)
    -- file: daily/twice.sql
    ADD JAR /opt/udf.jar; CREATE TEMPORARY FUNCTION unused AS 'a.B';
    INSERT OVERWRITE TABLE d.twice PARTITION (dt = '${ds}') SELECT 1
    -- file: daily/recent.sql
    INSERT OVERWRITE TABLE d.recent SELECT sum(if(current_date = '2026-03-02', n, 0)), array(sum(id / 10)), rand() FROM s.x
    -- file: daily/total.sql
    INSERT OVERWRITE TABLE d.total PARTITION (dt = '${ds}')
    SELECT sum(n) FROM (SELECT n FROM d.shown UNION ALL SELECT n FROM d.total WHERE dt < '${ds}') both_days
    """


def test_no_difference_hides_behind_a_view_the_clock_or_rows_that_were_there(project):
    with_spark(project.add(UNSEEN)).shell(COMMIT)
    project.replace("daily/clean.sql", " WHERE id NOT IN (SELECT id FROM d.banned)", "")
    project.replace("daily/twice.sql", "INSERT OVERWRITE", "INSERT INTO")
    project.replace("daily/recent.sql", "n, 0)), array(sum(id / 10))", "n * 100, 0)), array(CAST(0.3 AS DOUBLE))")
    tables = by_name(project.json("try --base main --date 2026-03-02")["tables"])
    assert [tables[name]["rows"] for name in ("d.clean", "d.twice")] == [{"base": 1, "branch": 2}] * 2
    for name in ("d.recent", "d.total"):
        assert [(it["name"], it["sum"]) for it in tables[name]["columns"]] == [("n", {"base": "30", "branch": "3000"})]
    assert tables["d.recent"]["by_chance"] == ["token"]


TYPED = """
    -- file: ddl/d.sql
    CREATE TABLE s.x (code STRING, price DECIMAL(20, 2), at TIMESTAMP, ok BOOLEAN, tags ARRAY<STRING>,
      m MAP<INT, DOUBLE>, who STRUCT<name: STRING, `order`: ARRAY<DATE>>) USING parquet;
    CREATE TABLE d.t LIKE s.x;
    CREATE VIEW s.v AS SELECT * FROM s.x WHERE ok;
    -- file: daily/t.sql
    INSERT OVERWRITE TABLE d.t SELECT * FROM s.v
    -- file: tests/all.yml
    task: daily.t
    given:
      s.x:
        - {code: 1.10, price: 123456789012345678.91, at: 2026-03-01 08:30:00, ok: true, tags: ["a'b;\\n${x} \\\\", null],
           m: {1: 0.5, 2: 1}, who: {order: [2026-03-01]}}
        - {code: no, ok: false}
    expect:
      d.t:
        - {code: "1.10", price: "123456789012345678.91", at: "2026-03-01T08:30:00", tags: ["a'b;\\n${x} \\\\", null],
           m: {2: 1.0, 1: 0.5}, who: {name: null, order: [2026-03-01]}}
    -- file: tests/empty.yml
    {task: daily.t, expect: {d.t: []}}
    -- file: tests/view.yml
    {task: daily.t, given: {s.v: [{code: <a>}, {code: <a>}]}, expect: {d.t: [{code: <a>}]}}
    """


def test_unit_tests_take_every_type_and_write_junit(project):
    report = ElementTree.fromstring(with_spark(project.add(TYPED)).shell("sqldag test --format junit", code=1).stdout)
    failures = {case.get("name"): case.findtext("failure") for case in report.iter("testcase")}
    assert [name for name, failure in failures.items() if not failure] == ["tests/all.yml", "tests/empty.yml"]
    assert re.search(r"\+ +<a>", failures["tests/view.yml"])
    project.program("spark-sql", RECORDER)
    fits_the_schema(project, "test", project.json("test", code=None))


def hostile(outside):
    return f"""
    -- file: ddl/h.sql
    CREATE EXTERNAL TABLE h.located (id INT) PARTITIONED BY (dt STRING) STORED AS PARQUET LOCATION '{outside}/located';
    CREATE TABLE h.pathed (id INT) USING parquet OPTIONS (path '{outside}/pathed');
    CREATE TABLE h.plain (id INT) PARTITIONED BY (dt STRING) STORED AS PARQUET;
    CREATE TABLE h.seen (id INT) STORED AS PARQUET;
    CREATE TABLE h.after (id INT) STORED AS PARQUET;
    CREATE TABLE h.stale (id INT) STORED AS PARQUET;
    CREATE VIEW default.recent AS SELECT 1 AS id;
    CREATE VIEW h.everything AS SELECT id FROM h.located
    -- file: daily/h/namesakes.sql
    SET spark.sql.caseSensitive=true;
    CREATE TEMPORARY VIEW Recent AS SELECT 1 AS id; CREATE TEMPORARY VIEW `h.everything` AS SELECT 1 AS id;
    CREATE GLOBAL TEMPORARY VIEW Shared AS SELECT 1 AS id; CREATE TABLE h.namesakes AS SELECT id FROM Recent
    -- file: daily/h/located.sql
    INSERT OVERWRITE TABLE h.located PARTITION (dt = '${{ds}}') SELECT 100
    -- file: daily/h/seen.sql
    USE h; INSERT OVERWRITE TABLE seen SELECT everything.id FROM everything
    -- file: daily/h/pathed.sql
    DROP TABLE IF EXISTS h.pathed;
    CREATE TABLE h.pathed (id INT) USING parquet OPTIONS (path '{outside}/pathed');
    INSERT OVERWRITE TABLE h.pathed SELECT 7;
    CREATE TABLE h.copy USING parquet LOCATION '{outside}/located' AS SELECT * FROM h.pathed;
    DROP TABLE h.pathed; ALTER TABLE h.copy RENAME TO h.pathed
    -- file: daily/h/cleared.sql
    SET hive.exec.dynamic.partition.mode=nonstrict;
    ALTER TABLE h.plain DROP PARTITION (dt = '2026-05-29');
    INSERT OVERWRITE TABLE h.plain PARTITION (dt) SELECT 5, '${{ds}}';
    CREATE TABLE h.counted AS SELECT * FROM h.plain
    -- file: daily/h/borrow.sql
    CREATE TABLE h.borrower (id INT) PARTITIONED BY (dt STRING) STORED AS PARQUET;
    ALTER TABLE h.borrower ADD PARTITION (dt = '1') LOCATION '{outside}/located/dt=2026-05-30'; DROP TABLE h.borrower
    -- file: daily/h/dfs.sql
    dfs -rm -r {outside}/located; INSERT OVERWRITE TABLE h.stale SELECT 1
    -- file: daily/h/after.sql
    INSERT OVERWRITE TABLE h.after SELECT id FROM h.stale
    -- file: daily/h/jdbc.sql
    CREATE TEMPORARY VIEW j USING jdbc OPTIONS (url 'jdbc:derby:{outside}/db;create=true', dbtable 't'); INSERT INTO j SELECT 1
    -- file: daily/h/files.sql
    CREATE TEMPORARY VIEW f USING parquet OPTIONS (path '{outside}/pathed'); INSERT OVERWRITE f SELECT 1
    -- file: daily/h/export.sql
    INSERT OVERWRITE DIRECTORY '{outside}/located' USING parquet SELECT 1 AS id
    -- file: daily/h/transform.sql
    CREATE TABLE h.piped AS SELECT TRANSFORM(1) USING 'touch {outside}/transform' AS a
    -- file: daily/h/database.sql
    DROP DATABASE vendor CASCADE
    -- file: daily/h/shell.sh
    touch {outside}/shell; hdfs dfs -rm -r {outside}/located
    spark-sql -e "CREATE TABLE h.shell AS SELECT 1 AS id"
    """


def test_production_is_unchanged_whatever_the_scripts_do(project):
    outside = project.scratch / "outside"
    with_cluster(project.sample().add(hostile(outside)))
    rows = """
    INSERT INTO h.located PARTITION (dt = '2026-05-30') VALUES (1); INSERT INTO h.located PARTITION (dt = '2026-05-31') VALUES (2), (3);
    INSERT INTO h.plain PARTITION (dt = '2026-05-29') VALUES (1); INSERT INTO h.plain PARTITION (dt = '2026-05-30') VALUES (2);
    INSERT INTO h.plain PARTITION (dt = '2026-05-31') VALUES (3), (4); INSERT INTO h.pathed VALUES (1); INSERT INTO h.stale VALUES (8), (9);
    CREATE DATABASE box; CREATE TABLE box.of_another AS SELECT 1 AS id"""
    seed = (project.folder / "seed/seed.sql").read_text()
    before = production(project, variables=VARIABLES, run=[*definitions(project), seed, rows])
    output = project.json("try --scratch box --date 2026-06-01")
    tasks, counts = by_name(output["tasks"]), {table["name"]: table["rows"]["branch"] for table in output["tables"]}
    skipped = {name.removeprefix("daily.h.") for name, task in tasks.items() if task["state"] != "ok"}
    assert skipped == {"borrow", "dfs", "jdbc", "files", "export", "transform", "database", "shell"}
    assert len(tasks) > 45
    assert "production's version of h.stale" in tasks["daily.h.after"]["notes"][0]
    # Tonight's one row comes from the sandbox, and the earlier day's from production.
    assert [counts[name] for name in ("h.seen", "h.counted", "h.after", "h.pathed", "ads.revenue")] == [2, 2, 2, 1, 2]

    project.shell(COMMIT)
    project.replace("daily/h/located.sql", "SELECT 100", "SELECT 101")
    seen = by_name(project.json("try --base main --scratch box --date 2026-06-01")["tables"])["h.seen"]
    assert seen["columns"] == [{"name": "id", "changed": None, "sum": {"base": "101", "branch": "102"}}]
    assert production(project) == before


def test_an_interrupted_run_cleans_up_and_so_does_the_one_after_a_killed_one(project):
    slow = "CREATE TABLE d.slow AS SELECT max(hash(id)) AS id FROM range(100000000000000)"
    with_cluster(project).write("daily/t.sql", f"CREATE TABLE d.t AS SELECT 1 AS id; {slow}")
    before = production(project, run=["CREATE DATABASE d"])

    def start():
        known = set(project.folder.glob(".sqldag/*.jsonl"))
        command = ["sqldag", "try", "--scratch", "box"]
        run = subprocess.Popen(command, cwd=project.folder, env=project.env, stderr=subprocess.PIPE, text=True)
        eventually(lambda: any("slow" in it.read_text() for it in set(project.folder.glob(".sqldag/*.jsonl")) - known))
        return run

    killed = start()
    [engine] = project.run("pgrep", "-P", str(killed.pid)).stdout.split()
    killed.kill()
    os.killpg(int(engine), signal.SIGKILL)
    killed.communicate()
    assert list(project.folder.glob("spark-warehouse/box.db/*"))
    interrupted = start()
    interrupted.send_signal(signal.SIGINT)
    assert "interrupted" in interrupted.communicate()[1]
    assert interrupted.returncode == 2
    assert production(project) == before
    assert list(project.folder.glob(".sqldag/*.jsonl")) == []


@pytest.mark.parametrize("dialect", ["spark", "hive"])
def test_spark_s_parser_sees_no_write_outside_in_what_the_corpus_becomes(project, dialect):
    corpus = shared("corpus")
    expected = [json.loads(line) for line in (corpus / "expected.jsonl").read_text().splitlines()]
    variables = {name: value for script in expected for name, value in script["vars"].items()}
    project.write("sqldag.yml", json.dumps({"dialect": dialect, "vars": variables, "engine": {"program": "recorder"}}))
    project.program("recorder", RECORDER)
    for number, script in enumerate(sorted((corpus / dialect).rglob("*.sql"))):
        # In one database the scripts would wait for each other, and one that fails would block the rest.
        project.write(f"daily/{number}.sql", f"USE of_{number};\n{script.read_text()}")
    tasks = project.json("try --scratch box", code=None)["tasks"]
    statements = sorted(set(recorded(project)))
    plans = [
        (statement, plan)
        for statement, plan in zip(statements, ask_spark(project, plan=statements)["plans"], strict=True)
        if plan
    ]
    print(
        sum(task["state"] == "ok" for task in tasks),
        "of",
        len(tasks),
        "ran;",
        len(plans),
        "of",
        len(statements),
        "parse",
    )
    assert len(plans) > 0.9 * len(statements) > 1000
    assert sum(bool(plan["targets"]) for _, plan in plans) > 50
    temporary = {
        name.lower()
        for it in statements
        for name in re.findall(r"(?is)^(?:create.*?view|cache.*?table)\s+`?([\w.]+)", it)
    }
    for statement, plan in plans:
        assert plan["targets"] or plan["command"] in {None, *HARMLESS}, (plan, statement)
        assert not plan["starts_a_program"], statement
        for target in plan["targets"]:
            is_temporary = (
                plan["command"] in ("DropView", "DropTable")
                and target.lower().removeprefix("global_temp.") in temporary
            )
            assert target.startswith("box.sqldag_") or is_temporary, statement


def test_hive_parses_what_a_comparison_sends(project):
    project.add(COMPARED).write("sqldag.yml", "{dialect: hive, tables: {d.doubled: {key: [id]}}}")
    project.write(
        "daily/t.sql", "INSERT OVERWRITE TABLE d.t PARTITION (dt) SELECT id, n, 1, NULL, dt FROM s.x GROUP BY id, n, dt"
    )
    project.write(
        "daily/doubled.sql",
        "DROP TABLE IF EXISTS d.made; CREATE TABLE d.made AS SELECT t.n, 1.5 AS f FROM d.t; INSERT INTO d.doubled SELECT id, n, loaded FROM d.t",
    )
    project.program("hive", RECORDER)
    project.shell(COMMIT)
    project.replace("daily/t.sql", "FROM s.x", "FROM s.x WHERE id > 1")
    project.shell("sqldag try --base main --scratch box", code=None, COUNT="31")
    statements = [it for it in recorded(project) if not it.startswith(("SET", "RESET"))]
    assert any("picked" in statement for statement in statements)
    parsed = ask_spark(project, hive_parse=statements)["hive_parses"]
    assert [statement for statement, parses in zip(statements, parsed, strict=True) if not parses] == []


def test_the_numbers_join_the_note_without_rows_and_go_with_their_commit(project):
    gitlab = GitLab()
    project.add(COMPARED).program("spark-sql", RECORDER)
    project.shell(COMMIT)
    project.replace("daily/t.sql", "GROUP BY id", "WHERE id > 1 GROUP BY id")

    def note(command, commit):
        project.shell(
            f"sqldag {command} --base main --post gitlab", COUNT="31", CI_COMMIT_SHA=commit, **gitlab.variables()
        )
        [only] = gitlab.received
        return only["body"]

    review = note("diff", "a")
    both = note("try", "a")
    assert both.startswith(review) and "**The numbers**" in both and "```text" not in both
    assert note("diff", "a") == both
    assert "```text" in note("try --show-rows", "a")
    assert note("diff", "b").count("The numbers") == 0
