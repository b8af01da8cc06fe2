import json
import re
import sqlite3

import pytest
from airflow_home import AirflowHome
from conftest import shared
from servers import Slack

CALENDAR = """
    -- file: sqldag.yml
    timezone: Asia/Shanghai
    schedule: {start: "02:00"}
    airflow: {poke_interval: 1s, wait_timeout: 3s}
    vars: {month: {months: -1, start_of: month}}
    -- file: daily/a.sql
    INSERT OVERWRITE TABLE d.a PARTITION (dt = '${ds}') SELECT 1 AS x
    -- file: weekly/w.sql
    INSERT OVERWRITE TABLE d.w SELECT x FROM d.a WHERE dt = '${ds}'
    -- file: daily/b.sql
    -- sqldag: {core: true}
    INSERT OVERWRITE TABLE d.b SELECT x FROM d.w
    -- file: daily/c.sql
    INSERT OVERWRITE TABLE d.c PARTITION (dt = '${ds}') SELECT x FROM d.w
    -- file: monthly/m.sql
    INSERT OVERWRITE TABLE d.m SELECT x FROM d.a WHERE dt >= '${month}'
    -- file: daily/three.sql
    INSERT OVERWRITE TABLE d.three SELECT x FROM d.c WHERE dt BETWEEN date_sub('${ds}', 2) AND '${ds}'
"""


@pytest.fixture(params=[2, 3])
def airflow(request, project):
    return AirflowHome(project, request.param)


def test_the_sample_loads_with_the_tasks_and_edges_of_the_graph(project, airflow):
    assert f"Verified: Airflow {airflow.major}" in project.sample().shell("sqldag generate --verify").stdout
    code = """if True:
        import json, runpy
        dags = [runpy.run_path(f"dags/{name}.py")["dag"] for name in ("shop", "shop_core", "shop_hourly")]
        print(json.dumps({t.task_id: [d.dag_id, list(t.upstream_task_ids)] for d in dags for t in d.tasks}))"""
    graph, tasks = project.json("graph"), json.loads(project.run(airflow.python, "-c", code).stdout.splitlines()[-1])
    own = {name: task for name, task in tasks.items() if not name.startswith("wait.")}
    assert {name: dag for name, (dag, _) in own.items()} == {
        task["id"]: "shop" + "_hourly" * (task["cadence"] == "hourly") + "_core" * task["core"]
        for task in graph["tasks"]
    }
    waits = {(name, task) for task, (_, inputs) in own.items() for name in inputs}
    edges = {(re.sub(r"^wait.(core|source|hours).", "", name), task) for name, task in waits}
    assert {edge for edge in edges if not edge[0].startswith("wait.")} == {
        (edge["from"], edge["to"]) for edge in graph["edges"] if edge["kind"] == "same-run"
    }


def test_tpcds_loads(project, airflow):
    queries = sorted(shared("corpus/spark").rglob("q[0-9]*.sql"))
    for query in queries:
        project.write(f"daily/{query.name}", f"INSERT OVERWRITE TABLE report.{query.stem}\n{query.read_text()}")
    said = project.shell("sqldag generate --verify").stdout
    assert len(queries) > 50
    assert "Verified: Airflow" in said
    assert f"({len(queries)} tasks)" in said


def test_calendars_and_failures(project, airflow):
    project.add(CALENDAR)
    airflow.deploy()
    done, skipped, failed, blocked = "success", "skipped", "failed", "upstream_failed"
    nights = [
        # The day, the tasks that fail, and the states of a, w, b, c, m and three.
        ("04-01", [], [done, skipped, done, done, done, done]),  # a first deployment, on the first of a month
        ("04-06", ["weekly.w"], [done, failed, blocked, blocked, skipped, blocked]),  # a Monday
        ("04-07", [], [done, skipped, blocked, blocked, skipped, blocked]),
        ("04-13", ["daily.c"], [done, done, done, failed, skipped, blocked]),
        ("04-14", ["daily.a"], [failed, skipped, done, done, skipped, blocked]),
    ]
    dags = ["warehouse_core", "warehouse"]
    runs = airflow.play(*[(dag, f"2026-{day}T02:00+08:00", failing) for day, failing, _ in nights for dag in dags])
    tasks = ["daily.a", "weekly.w", "daily.b", "daily.c", "monthly.m", "daily.three"]
    states = [[(core | main)[task] for task in tasks] for core, main in zip(runs[::2], runs[1::2], strict=True)]
    assert states == [expected for *_, expected in nights]
    [(arguments, _)] = airflow.calls("monthly.m")
    assert {"ds=2026-03-31", "bizdate=20260331", "run_date=2026-04-01", "month=2026-03-01"} <= set(arguments)


def test_sensors_alerts_and_awkward_text(project, airflow):
    text, slack = """it's "$HOME" `id` {{ ds }} {# 中文""", Slack()
    project.add(f"""
        -- file: sqldag.yml
        timezone: Asia/Shanghai
        airflow: {{poke_interval: 1s, wait_timeout: 3s}}
        engine: {{options: [--conf, "a=b c"]}}
        vars:
          note: |-
            {text}
        sources:
          s.command: {{lag: 1, sensor: {{command: "test '{{table}} {{ds}}' = 's.command 2026-03-07'"}}}}
          s.query: {{sensor: {{sql: "SELECT count(*) FROM loads WHERE day = '{{ds}}'", connection: loads}}}}
          s.clock: {{ready_by: "01:00"}}
          s.down: {{timeout: 2s, owner: vendor, sensor: {{command: "false"}}}}
          s.theirs: {{sensor: {{dag: theirs}}}}
        -- file: daily/core.sql
        -- sqldag: {{core: true, deadline: "03:00", not_before: "00:30", owner: "<!channel>"}}
        INSERT OVERWRITE TABLE d.core SELECT 1 FROM s.command, s.query, s.clock
        -- file: daily/waits.sql
        INSERT OVERWRITE TABLE d.waits SELECT 1 FROM s.down
        -- file: dags/theirs.py
        from airflow import DAG
        from airflow.operators.bash import BashOperator
        dag = DAG("theirs", schedule=None)
        BashOperator(dag=dag, task_id="load", bash_command="true")
    """)
    script = "INSERT OVERWRITE TABLE d.odd SELECT '中文' FROM s.theirs"
    (project.folder / f"daily/{text}.sql").write_text(script, encoding="utf-16")
    with sqlite3.connect(project.scratch / "loads.db") as loads:
        loads.execute("CREATE TABLE loads AS SELECT '2026-03-08' AS day")
    connection = json.dumps({"conn_type": "sqlite", "host": f"{project.scratch}/loads.db"})
    project.env |= {"SLACK_WEBHOOK_URL": slack.url, "AIRFLOW_CONN_LOADS": connection}
    airflow.deploy()
    dags = ["theirs", "warehouse_core", "warehouse"]
    _, core, main = airflow.play(*[(dag, "2026-03-09T00:00+08:00", []) for dag in dags])
    assert set(core.values()) == {"success"}
    assert (main["wait.source.s.down"], main["daily.waits"]) == ("failed", "upstream_failed")
    [(arguments, given)] = airflow.calls(next(task for task in main if "中文" in task))
    assert (arguments[:2], given) == (["--conf", "a=b c"], script)
    assert f"note={text}" in arguments
    assert [
        message["text"].splitlines()[0].removeprefix("warehouse, run of 2026-03-09: ") for message in slack.received
    ] == [
        "daily.core finished after its deadline of 03:00 (owner: &lt;!channel&gt;)",
        "the source s.down did not arrive (owner: vendor)",
    ]


def test_commands_and_dated_sources_get_the_right_text(project):
    project.add("""
        -- file: sqldag.yml
        vars: {who: "a  b $HOME"}
        sources: {"s.*": {sensor: {command: "echo {table}"}}}
        tasks:
          job:
            command: |
              # don't remove
              printf '[%s]' {who} "$(echo {who})" "<{who}>" '({who})'
        -- file: daily/बिक्री.sql
        -- sqldag: {vars: {older: {days: -2, format: "%Y%m%d"}}}
        INSERT OVERWRITE TABLE d.a SELECT 1 FROM s.log_${older}
    """)
    airflow = AirflowHome(project, 2)
    project.shell("sqldag generate --verify")
    code = """if True:
        import datetime, runpy, subprocess, types
        dag = runpy.run_path("dags/warehouse.py")["dag"]
        run = types.SimpleNamespace(logical_date=datetime.datetime(2026, 3, 10, tzinfo=datetime.UTC))
        for task in sorted(task for task in dag.task_ids if not task.startswith("daily")):
            subprocess.run(["bash", "-c", dag.user_defined_macros["sqldag_text"](task, run)])"""
    expected = "[a  b $HOME][a  b $HOME][<a  b $HOME>][(a  b $HOME)]s.log_20260308"
    assert expected in project.run(airflow.python, "-c", code).stdout


def test_render_prints_the_command_that_the_dag_runs(project):
    commands = [
        "echo {who}",
        "echo '{who}'",
        'echo "{who}"',
        'echo "it\'s" {who}',
        "echo 'say \"' {who}",
        "echo '{who}' '{who}'",
        'echo "$(echo {who})"',
        "echo \"$(echo '{who}')\"",
        'echo \\" {who}',
        "echo \\' {who}",
        "# don't\necho {who}",
        "echo a#'{who}'",
        "(echo ${who})",
    ]
    tasks = {f"job{number:02}": {"command": command} for number, command in enumerate(commands)}
    project.write("sqldag.yml", json.dumps({"vars": {"who": "a  b"}, "tasks": tasks}))
    project.shell("sqldag generate")
    airflow = AirflowHome(project, 2)
    for task, run in zip(tasks, airflow.commands(list(tasks), "2026-03-10T00:00Z"), strict=True):
        rendered = project.shell(f"sqldag render {task}").stderr.strip()
        assert run.rstrip().endswith(rendered)
        assert "a  b" in project.shell(rendered).stdout


def test_a_reader_of_a_week_waits_for_each_delivery_that_it_has_not_read_yet(project):
    project.add("""
        -- file: sqldag.yml
        airflow: {poke_interval: 1s, wait_timeout: 2s}
        sources:
          s.days: {sensor: {command: "echo {ds} >> asked; test {ds} != 2026-03-11"}}
          s.hours: {cadence: hourly, sensor: {command: "test {ds}T{hour} != 2026-03-10T05"}}
        -- file: weekly/days.sql
        INSERT OVERWRITE TABLE d.days SELECT x FROM s.days WHERE dt BETWEEN date_sub('${ds}', 7) AND '${ds}'
        -- file: weekly/hours.sql
        INSERT OVERWRITE TABLE d.hours SELECT x FROM s.hours WHERE dt BETWEEN date_sub('${ds}', 6) AND '${ds}'
    """)
    airflow = AirflowHome(project, 2)
    airflow.deploy()
    [whole] = airflow.play(("warehouse", "2026-03-09T00:00Z", []))
    assert set(whole.values()) == {"success"}
    asked = project.folder / "asked"
    assert sorted(asked.read_text().split()) == [f"2026-03-0{day}" for day in range(1, 9)]
    asked.unlink()
    [with_gaps] = airflow.play(("warehouse", "2026-03-16T00:00Z", []))
    assert (with_gaps["weekly.days"], with_gaps["weekly.hours"]) == ("upstream_failed", "upstream_failed")


def test_secrets_of_the_settings_reach_the_engine_and_no_page(project, airflow):
    project.add("""
        -- file: sqldag.yml
        schedule: {files: [sql, sh]}
        engine: {options: [--conf, spark.hadoop.fs.s3a.secret.key=hush-one]}
        vars: {login: hush-two}
        tasks: {job: {command: "true --password hush-three"}}
        -- file: daily/a.sql
        CREATE TEMPORARY VIEW v USING jdbc OPTIONS (password '${login}'); INSERT OVERWRITE TABLE d.a SELECT * FROM v
        -- file: daily/b.sql
        CREATE TEMPORARY VIEW v USING jdbc OPTIONS (password 'hush-four'); INSERT OVERWRITE TABLE d.b SELECT * FROM v
        -- file: daily/c.sh
        WORD=hush-five
        spark-sql -e 'INSERT OVERWRITE TABLE d.c SELECT 1'
    """)
    airflow.deploy()
    [states] = airflow.play(("warehouse", "2026-03-09T00:00Z", []))
    assert set(states.values()) == {"success"}
    [(arguments, _)] = airflow.calls("daily.a")
    assert {"spark.hadoop.fs.s3a.secret.key=hush-one", "login=hush-two"} <= set(arguments)
    project.shell("airflow dags reserialize")
    shown = airflow.query("SELECT rendered_fields FROM rendered_task_instance_fields")
    assert len(shown) == 4
    shown += airflow.query("SELECT data FROM serialized_dag")
    assert re.findall(r".{0,80}hush-\w+", "\n".join(shown)) == []


def test_a_hiccup_is_retried_and_a_failure_names_its_error(project, airflow):
    slack = Slack()
    project.add("""
        -- file: sqldag.yml
        airflow: {poke_interval: 1s}
        sources: {s.feed: {sensor: {command: "test -e .asked || { touch .asked; exit 7; }"}}}
        -- file: daily/a.sql
        INSERT OVERWRITE TABLE d.a SELECT x FROM s.feed WHERE dt = '${ds}'
    """).env["SLACK_WEBHOOK_URL"] = slack.url
    slack.refusals.append((429, "slow down", {"Retry-After": 1}))
    airflow.deploy()
    [states] = airflow.play(("warehouse", "2026-03-09T00:00Z", ["daily.a"]))
    assert states == {"wait.source.s.feed": "success", "daily.a": "failed"}
    [[_, error, log, advice]] = [message["text"].splitlines() for message in slack.received]
    assert advice.startswith("Next: fix the cause, and run `sqldag rerun daily.a ")
    assert error == "FAILED: cannot reach jdbc:x://db?password=***"
    assert log.startswith("Log: http")
    assert "daily.a" in log
    if airflow.major == 2:
        project.shell("airflow dags reserialize")
    with sqlite3.connect(project.scratch / "airflow/airflow.db") as database:
        fields = database.execute("SELECT rendered_fields FROM rendered_task_instance_fields WHERE task_id = 'daily.a'")
        assert "WHERE dt = '2026-03-08'" in json.loads(fields.fetchone()[0])["sql"]
        [stored] = database.execute("SELECT data FROM serialized_dag WHERE dag_id = 'warehouse'").fetchone()
    assert all(words in stored for words in ("table:s.feed", "table:d.a", "daily/a.sql", "Waits for s.feed (s.feed)"))


def test_files_of_two_generations_refuse_to_load(project):
    airflow = AirflowHome(project.add(CALENDAR), 2)
    project.shell("sqldag generate && cp dags/warehouse_core.py old && sed -i 1d daily/b.sql && sqldag generate")
    project.shell("mv old dags/warehouse_core.py")
    assert "come from different runs" in project.run(airflow.python, "dags/warehouse.py", code=1).stderr
    project.shell(f"rm dags/warehouse.py && {airflow.python} dags/warehouse_core.py")


def test_beeline_gets_the_database_and_no_hiveconf_from_a_checkout_that_moves(project):
    project.add("""
        -- file: one/sqldag.yml
        {dialect: hive, default_database: dw, engine: {program: beeline}}
        -- file: one/daily/a.sql
        INSERT OVERWRITE TABLE a SELECT '${hiveconf:ds}'; SET ds=x; SELECT '${hiveconf:ds}'
    """).shell("sqldag -C one generate && ln -s one current")
    project.program("beeline", '#!/bin/bash\necho "$@"; cat "${@: -1}"')
    command = AirflowHome(project, 2).command("daily.a", "2026-03-10T00:00Z", "current/dags/warehouse.py")
    project.shell("mv one two && ln -sfn two current")
    arguments, *script = project.shell(command).stdout.splitlines()
    assert "--hivevar ds=2026-03-09" in arguments
    assert "--hiveconf" not in arguments
    assert script == ["USE `dw`;", "INSERT OVERWRITE TABLE a SELECT '${hivevar:ds}'; SET ds=x; SELECT '${hiveconf:ds}'"]


def test_a_failed_check_blocks_or_warns_and_is_not_retried(project, airflow):
    slack = Slack()
    project.add("""
        -- file: sqldag.yml
        tables: {d.t: {key: [id]}}
        checks: [checks/**]
        tasks: {"check*": {retries: 2, retry_delay: 1s}, daily.t: {owner: finance}}
        -- file: daily/t.sql
        INSERT OVERWRITE TABLE d.t PARTITION (dt = '${ds}') SELECT id FROM s.x
        -- file: daily/blocked.sql
        INSERT OVERWRITE TABLE d.u SELECT id FROM d.t WHERE dt = '${ds}'
        -- file: checks/mild.sql
        -- sqldag: {on_failure: warn}
        WITH odd AS (SELECT id FROM s.y WHERE note = 'it\\'s; 中文') SELECT * FROM odd -- none; ever
        -- file: daily/warned.sql
        INSERT OVERWRITE TABLE d.v SELECT id FROM s.y
    """)
    project.env["SLACK_WEBHOOK_URL"] = slack.url
    (project.scratch / "bad_rows").write_text("7")
    airflow.deploy()
    [run] = airflow.play(("warehouse", "2026-03-02T00:00Z", []))
    assert (run["check.d.t"], run["daily.blocked"], run["daily.warned"]) == ("failed", "upstream_failed", "success")
    assert len(airflow.calls("check.d.t")) == 1
    said = "\n".join(message["text"] for message in slack.received)
    assert "check.d.t failed (owner: finance)\nvalues of the key (id) that d.t has more than once: 7." in said
    assert "WHERE `dt` = '2026-03-01' GROUP BY" in said
    assert "checks.mild failed, and its readers go on\nrows that should not be there: 7." in said
