"""Bad nights and backfills under a real scheduler, handled only as the alerts and the manual say."""

import datetime
import json
import re
import signal
import subprocess

import pytest
from airflow_home import AirflowHome
from conftest import eventually, free_port, noon
from servers import Server
from test_airflow_server import running

MAJORS = [pytest.param(2, marks=pytest.mark.slow), 3]
NIGHT = """
    -- file: sqldag.yml
    timezone: ZONE
    airflow: {poke_interval: 10s}
    sources: {s.feed: {owner: platform, sensor: {command: "test -e ../arrived"}}}
    watch: {channels: {pager: {kind: webhook}}}
    -- file: daily/orders.sql
    INSERT OVERWRITE TABLE d.orders PARTITION (dt = '${ds}') SELECT 1 AS x
    -- file: daily/revenue.sql
    -- sqldag: {core: true, deadline: "47:00"}
    INSERT OVERWRITE TABLE d.revenue PARTITION (dt = '${ds}') SELECT x FROM d.orders WHERE dt = '${ds}'
    -- file: daily/report.sql
    -- sqldag: {deadline: "47:00"}
    INSERT OVERWRITE TABLE d.report SELECT x FROM d.revenue WHERE dt = '${ds}'
    -- file: daily/stock.sql
    -- sqldag: {deadline: "00:00"}
    INSERT OVERWRITE TABLE d.stock SELECT x FROM s.feed WHERE dt = '${ds}'
"""
TASKS = ["daily.orders", "daily.revenue", "daily.report", "daily.stock"]


def deployed(project, major, files, now):
    airflow, port = AirflowHome(project.add(files.replace("ZONE", now.tzinfo.key)), major), free_port()
    airflow.deploy()
    project.env |= {"AIRFLOW_USERNAME": "u", "AIRFLOW_PASSWORD": "password"}
    return airflow, port


@pytest.mark.parametrize("major", MAJORS)
def test_a_failed_core_task_is_repaired_by_following_the_alert(project, major):
    (airflow, port), pager, heartbeat = deployed(project, major, NIGHT, noon()), Server(), Server()
    project.env |= {"SQLDAG_WEBHOOK_URL": pager.url, "SQLDAG_HEARTBEAT_URL": heartbeat.url}
    (project.scratch / "failing").write_text("daily.orders")

    def states():
        return [airflow.states(task)[:1] for task in TASKS]

    def scan():
        said = project.shell(f"sqldag watch --once --format json --airflow http://127.0.0.1:{port}").stdout
        return {alert["key"].split("/")[-1]: alert for alert in map(json.loads, said.splitlines())}

    with running(airflow, port):
        eventually(lambda: states() == [["failed"], ["upstream_failed"], [None], [None]] and pager.received)
        alerts = scan()
        assert {key: alert["subject"].split(": ")[1] for key, alert in alerts.items()} == {
            "daily.orders": "2 deadlines at risk because of daily.orders",
            "s.feed": "1 deadline missed because of s.feed",
        }
        # With no earlier night, there is nothing to forecast from.
        assert not re.search(r"%|usually|expected", json.dumps(alerts))
        assert scan() == {}

        (project.scratch / "failing").unlink()
        [command] = re.findall(r"`(sqldag rerun .*)`", alerts["daily.orders"]["text"])
        assert "3 of 3 runs done" in project.shell(command).stdout
        assert states()[:3] == [["success"]] * 3
        assert [(it["event"], "finished in time" in it["text"]) for it in scan().values()] == [("resolve", True)]

        project.shell("airflow dags pause warehouse")
        assert [it["subject"] for it in scan().values()] == ["warehouse: the DAG warehouse is paused"]
        assert scan() == {}
        assert "add `--core`" in project.shell(command, code=2).stderr
        assert "2 of 2 runs done" in project.shell(f"{command} --core").stdout
        project.shell("airflow dags unpause warehouse")

        (project.scratch / "arrived").touch()
        eventually(lambda: states() == [["success"]] * 4)
        closing = scan()
        assert {key: alert["event"] for key, alert in closing.items()} == {"warehouse": "resolve", "s.feed": "resolve"}
        assert "finished late" in closing["s.feed"]["subject"]
        assert scan() == {}

    assert [len(airflow.calls(task)) for task in TASKS] == [3, 2, 1, 1]
    posts = [(post["key"].split("/")[-1], post["event"]) for post in pager.received if "paused" not in post["key"]]
    assert [event for cause, event in posts if cause == "daily.orders"] == ["failed", "trigger", "resolve", "resolve"]
    assert [post for post in posts if post[0] != "daily.orders"] == [("s.feed", "trigger"), ("s.feed", "resolve")]
    assert len(heartbeat.received) == 7
    assert "daily.orders" in (project.folder / ".sqldag/alerts.history.csv").read_text()


BACKFILL = """
    -- file: sqldag.yml
    timezone: ZONE
    airflow: {poke_interval: 3s}
    -- file: daily/staged.sql
    -- sqldag: {core: true}
    INSERT OVERWRITE TABLE d.staged SELECT x FROM s.t WHERE dt = '${ds}'
    -- file: daily/appends.sql
    INSERT INTO d.log PARTITION (dt = '${ds}') SELECT 1
    -- file: weekly/idle.sql
    INSERT OVERWRITE TABLE d.idle PARTITION (dt = '${ds}') SELECT 1
"""
NEW = "INSERT OVERWRITE TABLE d.new PARTITION (dt = '${ds}') SELECT x FROM d.staged"


@pytest.mark.parametrize("major", MAJORS)
def test_a_new_task_is_backfilled_on_days_that_have_no_run(project, major):
    now = noon()
    airflow, port = deployed(project, major, BACKFILL, now)
    pager = Server()
    project.env |= {"AIRFLOW_URL": f"http://127.0.0.1:{port}", "SQLDAG_WEBHOOK_URL": pager.url}
    first, second, latest = (str(now.date() - datetime.timedelta(days)) for days in (4, 3, 1))
    backfill = f"sqldag backfill daily.new --ds {first}..{second} --execute"

    with running(airflow, port):
        eventually(lambda: airflow.query("SELECT state FROM dag_run") == ["success"] * 2)
        before = len(airflow.days_run())
        project.write("daily/new.sql", NEW)
        assert "has no task daily.new" in project.shell(backfill, code=2).stderr
        project.shell("sqldag generate && airflow dags reserialize")

        (project.scratch / "failing").write_text("daily.new")
        first_day = backfill.replace(f"..{second}", "")
        stopped = project.shell(first_day, code=1).stdout
        assert "should take about" in stopped and "daily.new: failed" in stopped and "2 of 3 runs done" in stopped
        (project.scratch / "failing").unlink()
        assert "3 of 3 runs done" in project.shell(first_day).stdout
        assert [post["event"] for post in pager.received] == ["failed", "resolve"]
        assert "5 of 5 runs done" in project.shell(backfill).stdout
        refused = project.shell(f"sqldag rerun daily.appends --ds {latest} --execute", code=1).stdout
        assert "count rows of d.log twice" in refused

    ran = [(task.removeprefix("daily."), ds.removeprefix("ds=")) for task, ds in airflow.days_run()[before:]]
    one_day = [("staged", first), ("new", first)]
    both_days = [*one_day, ("staged", second), ("new", second), ("staged", latest)]
    assert ran == [*one_day, ("staged", latest)] * 2 + both_days


def test_a_rerun_that_is_interrupted_leaves_no_wrong_day_behind(project):
    now = noon()
    airflow, port = deployed(project, 3, f"{BACKFILL}    -- file: daily/new.sql\n    {NEW}", now)
    project.env["AIRFLOW_URL"] = f"http://127.0.0.1:{port}"
    old, latest = (str(now.date() - datetime.timedelta(days)) for days in (5, 1))

    with running(airflow, port):
        eventually(lambda: airflow.query("SELECT state FROM dag_run") == ["success"] * 2)
        before = len(airflow.days_run())
        command = ["sqldag", "backfill", "daily.new", "--ds", old, "--execute"]
        with subprocess.Popen(command, cwd=project.folder, env=project.env, stdout=subprocess.PIPE, text=True) as rerun:
            next(line for line in rerun.stdout if "started" in line)
            rerun.send_signal(signal.SIGINT)
            assert "the undated tables of daily.staged hold an earlier day" in rerun.stdout.read()
        assert rerun.returncode == 1
        eventually(lambda: airflow.query("SELECT state FROM dag_run") == ["success"] * 3)
        assert "2 of 2 runs done" in project.shell(f"sqldag rerun daily.new --ds {latest} --execute").stdout

    ran = [(task.removeprefix("daily."), ds.removeprefix("ds=")) for task, ds in airflow.days_run()[before:]]
    assert ran == [("staged", old), ("staged", latest), ("new", latest)]
