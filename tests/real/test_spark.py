import json
import re
from datetime import timedelta
from pathlib import Path

import pytest
from airflow_home import AirflowHome
from conftest import ENVIRONMENTS, noon

HERE = Path(__file__).parent
VARIABLES = {"ds": "2026-05-31", "run_date": "2026-06-01", "month_start": "2026-05-01", "channel": "app", "hour": "23"}
TABLES = """
CREATE DATABASE IF NOT EXISTS h;
CREATE TABLE h.a (id INT, name STRING, tags ARRAY<STRING>, m MAP<STRING, INT>, s STRUCT<p: INT, q: INT>)
  USING parquet PARTITIONED BY (dt STRING);
CREATE TABLE h.b (dt STRING, amount INT, id INT, kind STRING) USING parquet PARTITIONED BY (dt);
CREATE VIEW h.v (x, y) AS SELECT id, amount FROM h.b;
"""
ON_THE_CLOCK = [
    "dt = current_date",
    "dt = date_sub(current_date(), 1)",
    "dt = from_unixtime(unix_timestamp(current_date), 'yyyy-MM-dd')",
    "dt = from_unixtime(unix_timestamp(date_add(current_date, -1)), 'yyyy-MM-dd')",
    "dt = from_unixtime(unix_timestamp(), 'yyyy-MM-dd')",
    "dt = date_sub(from_unixtime(unix_timestamp(), 'yyyy-MM-dd'), 1)",
    "dt >= current_date - 7",
    "dt = current_date - INTERVAL 1 DAY",
    "dt = trunc(current_date, 'MM')",
    "dt = if(typeof(current_date) = 'date', current_date, NULL)",
]
REPORTS = {
    "SELECT region, orders, int(net) FROM ads.revenue ORDER BY 1": [["north", "2", "350"], ["south", "1", "45"]],
    "SELECT campaign_id, int(spend), int(paid) FROM ads.marketing_return ORDER BY 1": [
        ["7", "120", "360"],
        ["8", "100", "50"],
    ],
}


def ask_spark(project, **request):
    answer, python = project.scratch / "answer.json", ENVIRONMENTS / "spark/bin/python"
    project.run(python, HERE / "spark_judge.py", answer, stdin=json.dumps(request), SPARK_LOCAL_IP="127.0.0.1")
    return json.loads(answer.read_text())


def cases(name):
    return [line for line in (HERE / name).read_text().splitlines() if line and not line.startswith("--")]


def definitions(project):
    files = sorted(project.folder.glob("ddl/*.sql"))
    return [f"CREATE DATABASE {path.stem}" for path in files] + [path.read_text() for path in files]


def test_spark_and_sqldag_accept_the_same_statements(project):
    statements = cases("statements.sql")
    for number, statement in enumerate(statements):
        project.write(f"cases/{number:03}.sql", statement)
    errors = [script["error"] for script in project.json("lineage cases", code=None)["scripts"]]
    judged = zip(statements, errors, ask_spark(project, parse=statements)["parses"], strict=True)
    assert [(statement, error) for statement, error, parses in judged if parses == bool(error)] == []


def test_spark_and_sqldag_find_the_same_columns(project):
    """Each query fills a new table, so that its own names count, and not those of its target's DDL."""
    project.sample().write("ddl/hard.sql", TABLES)
    queries, scripts = cases("hard_queries.sql"), sorted(project.folder.glob("*ly/**/*.sql"))
    head = r"INSERT (?:OVERWRITE|INTO) TABLE [\w.]+( PARTITION \([^)]*\))?"
    setup = definitions(project)
    for script in scripts:
        *before, last = [own for own in re.sub(r"--.*", "", script.read_text()).split(";") if own.strip()]
        leading = re.match(r"\s*(FROM .*?)INSERT", last, flags=re.DOTALL)
        inserts = re.split(head, last[leading.end(1) :])[2::2] if leading else [re.sub(head, "", last)]
        queries += [(";".join([*before, ""]), (leading[1] if leading else "") + insert) for insert in inserts]
    queries = [("", query) if isinstance(query, str) else query for query in queries]
    for number, (before, query) in enumerate(queries):
        project.write(f"daily/probe/{number:03}.sql", f"{before}\nCREATE TABLE probe.t{number} AS {query}")
        setup.append(before)
    found = project.json("lineage daily/probe --var channel=app --var hour=23")["scripts"]
    ours = [script["outputs"][-1]["columns"] for script in found]
    theirs = ask_spark(project, variables=VARIABLES, run=setup, columns=[query for _, query in queries])["columns"]
    # Spark names an expression that has no alias after its text, and sqldag after its place.
    named = [
        [name.lower() if re.fullmatch(r"\w+", name) and not name.isdigit() else "" for name in own] for own in theirs
    ]
    ours = [
        ["" if name.startswith("_c") or not re.fullmatch(r"\w+", name) or name.isdigit() else name for name in own]
        for own in ours
    ]
    assert len(scripts) > 25
    assert [(query, a, b) for (_, query), a, b in zip(queries, ours, named, strict=True) if a != b] == []


def test_a_fix_keeps_the_type_and_the_value_of_each_expression(project):
    now = noon()
    today, zone = now.date(), now.tzinfo.key
    for number, condition in enumerate(ON_THE_CLOCK):
        project.write(
            f"daily/{number}.sql", f"INSERT OVERWRITE TABLE d.t{number} SELECT dt FROM days WHERE {condition}"
        )
    view = "CREATE VIEW IF NOT EXISTS d.v AS SELECT dt FROM days WHERE dt = current_date;\nINSERT INTO d.u SELECT * FROM d.v"
    project.write("daily/view.sql", view)
    project.shell("sqldag check --fix")
    assert (project.folder / "daily/view.sql").read_text() == view
    scripts = [(project.folder / f"daily/{number}.sql").read_text() for number in range(len(ON_THE_CLOCK))]
    fixed = [script.split(" WHERE ")[1] for script in scripts]
    assert [condition for condition in fixed if "${" not in condition] == []
    days = "SELECT string(date_sub(current_date, int(id))) AS dt FROM range(40)"
    rows = ask_spark(
        project,
        variables={"run_date": str(today), "ds": str(today - timedelta(1)), "spark.sql.session.timeZone": zone},
        run=[f"CREATE TEMPORARY VIEW days AS {days}"],
        rows=[f"SELECT dt FROM days WHERE {condition} ORDER BY dt" for condition in ON_THE_CLOCK + fixed],
    )["rows"]
    assert all(rows)
    assert rows[: len(fixed)] == rows[len(fixed) :]


@pytest.mark.parametrize("dags", [["shop_core"], pytest.param(["shop_core", "shop"], marks=pytest.mark.slow)])
def test_a_night_of_the_sample_gives_the_right_numbers(project, dags):
    """Airflow runs real spark-sql. A duplicate order stops the night until it is gone. Each DAG fills one report."""
    airflow = AirflowHome(project.sample(), 2)
    seed = (project.folder / "seed/seed.sql").read_text()
    duplicate = "INSERT INTO ods.orders SELECT * FROM ods.orders WHERE order_id = 10"
    ask_spark(project, variables=VARIABLES, run=[*definitions(project), seed, duplicate])
    options = "--master 'local[1]' --conf spark.ui.enabled=false --conf spark.sql.shuffle.partitions=1"
    project.program(
        "spark-sql",
        f"""#!/bin/sh
        # The metastore lies in the folder where Spark starts, and a shell task starts in its own.
        cd {project.folder}
        PATH={ENVIRONMENTS}/spark/bin:$PATH SPARK_LOCAL_IP=127.0.0.1 exec spark-sql {options} "$@"
        """,
    )
    project.replace("sqldag.yml", "retries: 2, retry_delay: 5m", "retries: 0")
    airflow.deploy()
    [stopped] = airflow.play(("shop_core", "2026-06-01T00:30+08:00", []))
    assert (stopped["check.ods.orders"], stopped["daily.dwd.orders"]) == ("failed", "upstream_failed")
    assert "that ods.orders has more than once: 1." in (project.scratch / "airflow.log").read_text()
    ask_spark(project, variables=VARIABLES, run=[seed])
    # A Monday that is also the first of a month, so that every task is due.
    runs = airflow.play(*[(dag, "2026-06-01T00:30+08:00", []) for dag in dags])
    assert {state for run in runs for state in run.values()} == {"success"}
    queries = list(REPORTS)[: len(dags)]
    assert ask_spark(project, rows=queries)["rows"] == [REPORTS[query] for query in queries]
