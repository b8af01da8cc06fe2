"""A real scheduler and API server on loopback, with both DAGs running together."""

import contextlib
import os
import signal
import sqlite3
import subprocess
import time
import urllib.request

import browsers
import pytest
from airflow_home import AirflowHome
from conftest import eventually, free_port, noon

PROJECT = """
    -- file: sqldag.yml
    timezone: ZONE
    airflow: {poke_interval: 2s}
    engine: {options: [--conf, spark.hadoop.fs.s3a.secret.key=hush-one]}
    sources: {s.feed: {sensor: {command: "true --password hush-two"}}}
    watch: {reschedule: {after: 1s, attempts: 1}}
    -- file: daily/a.sql
    -- sqldag: {retries: 1, retry_delay: 1s}
    INSERT OVERWRITE TABLE d.a SELECT x FROM s.feed
    -- file: daily/b.sql
    -- sqldag: {core: true}
    INSERT OVERWRITE TABLE d.b SELECT x FROM d.a
    -- file: daily/c.sql
    INSERT OVERWRITE TABLE d.c SELECT x FROM d.b
    -- file: daily/appends.sql
    INSERT INTO d.log SELECT 1
"""


@contextlib.contextmanager
def running(airflow, port, parallelism=2, parses_files=False):
    """Airflow 2's scheduler always parses the DAGs' files. In Airflow 3 that takes a process of its own."""
    project, address = airflow.project, ["-H", "127.0.0.1", "-p", str(port)]
    project.env |= {
        "AIRFLOW__CORE__DAGS_ARE_PAUSED_AT_CREATION": "False",
        "AIRFLOW__CORE__PARALLELISM": str(parallelism),
        "AIRFLOW__CORE__MIN_SERIALIZED_DAG_UPDATE_INTERVAL": "0",
        "AIRFLOW__CORE__MIN_SERIALIZED_DAG_FETCH_INTERVAL": "0",
    }
    # Pages of two items, so that paging is needed.
    project.env["AIRFLOW__API__MAXIMUM_PAGE_LIMIT"] = "2"
    if airflow.major == 2:
        project.env["AIRFLOW__API__AUTH_BACKENDS"] = "airflow.api.auth.backend.basic_auth"
        project.shell("airflow users create -u u -p password -r Admin -f F -l L -e u@example.com")
        server = ["webserver", "--workers", "1", *address]
    else:
        project.env["AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_USERS"] = "u:admin"
        project.env["AIRFLOW__CORE__EXECUTION_API_SERVER_URL"] = f"http://127.0.0.1:{port}/execution/"
        (project.scratch / "airflow/simple_auth_manager_passwords.json.generated").write_text('{"u": "password"}')
        server = ["api-server", *address]
    project.shell("airflow dags reserialize")
    with (project.scratch / "airflow.log").open("w") as log:
        options = {"env": project.env, "stdout": log, "stderr": log, "start_new_session": True}
        processes = [subprocess.Popen(["airflow", *server], **options)]
        try:
            eventually(lambda: urllib.request.urlopen(f"http://127.0.0.1:{port}/api/v{airflow.major - 1}/version"))
            processes.append(subprocess.Popen(["airflow", "scheduler", "--skip-serve-logs"], **options))
            if parses_files and airflow.major == 3:
                processes.append(subprocess.Popen(["airflow", "dag-processor"], **options))
            yield
        finally:
            for process in processes:
                # Airflow 2's file processor has a process group of its own, and only its scheduler can stop it.
                process.terminate()
                with contextlib.suppress(subprocess.TimeoutExpired):
                    process.wait(15)
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
                process.wait()


def story_of_the_imported_night(project, live):
    project.json(f"history import {live}")
    history = project.folder / "history/runs.csv"
    day = history.read_text().splitlines()[1].split(",")[1]
    project.shell(f"sqldag report --date {day} --out {project.scratch}/report.html")
    history.unlink()
    with browsers.launched("chromium") as browser:
        page = browser.new_page()
        page.goto(f"file://{project.scratch}/report.html#view=night")
        return page.locator("#story").inner_text()


@pytest.mark.parametrize("major", [pytest.param(2, marks=pytest.mark.slow), 3])
def test_a_night_fails_is_rescheduled_and_is_imported(project, major):
    airflow, port = AirflowHome(project.add(PROJECT.replace("ZONE", noon().tzinfo.key)), major), free_port()
    airflow.deploy()
    (project.scratch / "failing").write_text("daily.a daily.appends")
    project.env |= {"AIRFLOW_USERNAME": "u", "AIRFLOW_PASSWORD": "password"}
    live = f"--airflow http://127.0.0.1:{port}"

    def states():
        with contextlib.closing(sqlite3.connect(project.scratch / "airflow/airflow.db")) as database:
            found = dict(database.execute("SELECT task_id, state FROM task_instance"))
        return [found.get(f"daily.{name}") for name in ("a", "b", "c", "appends")]

    with running(airflow, port):
        eventually(lambda: states() == ["failed", "upstream_failed", None, "failed"])
        forecast = {task["id"]: task["state"] for task in project.json(f"forecast {live}")["tasks"]}
        assert (forecast["daily.a"], forecast["daily.b"]) == ("failed", "waiting")
        story = story_of_the_imported_night(project, live)
        assert "daily.a: failed, which blocked" in story
        assert "daily.appends: failed" in story

        (project.scratch / "failing").unlink()
        time.sleep(2)
        said = project.shell(f"sqldag watch --once {live}").stdout
        assert "cleared the failed task daily.a\n" in said
        assert "daily.appends stands failed, and needs a person" in said
        eventually(lambda: states() == ["success", "success", "success", "failed"])
        assert "recovered" in project.shell(f"sqldag watch --once {live}").stdout
        assert project.shell(f"sqldag watch --once {live}").stdout == ""

        assert project.json(f"history import {live}")["added"] == 7
        assert project.json(f"history import {live}", AIRFLOW_TOKEN="expired")["added"] == 0
        rows = [row.split(",") for row in (project.folder / "history/runs.csv").read_text().splitlines()]
        assert [row[4] for row in rows if row[0] == "daily.a"] == ["failed", "failed", "success"]
        assert [row[4] for row in rows if row[0] == "s.feed"] == ["success"]
        refused = project.shell(f"sqldag history import {live}", code=2, AIRFLOW_PASSWORD="wrong-secret")
        assert "wrong-secret" not in refused.said

        plan = project.json(f"rerun daily.b --date {rows[1][1]}")
        # The script waits for both runs, and daily.appends still stands failed in the second.
        stopped = project.shell("\n".join(plan["commands"][f"airflow{major}"]), code=1, **airflow.login(port))
        assert "warehouse has not succeeded" in stopped.stderr
        assert [len(airflow.calls(f"daily.{name}")) for name in "abc"] == [3, 2, 2]

    logs = "".join(log.read_text() for log in project.scratch.glob("airflow/logs/dag_id=*/**/*.log"))
    assert "fs.s3a.secret.key=***" in logs
    assert "hush" not in logs
