"""Tasks with a `cron`, on both majors."""

import pytest
from airflow_home import AirflowHome

PROJECT = """
    -- file: sqldag.yml
    timezone: Asia/Shanghai
    airflow: {poke_interval: 1s, wait_timeout: 3s}
    tasks:
      daily.w: {cron: "30 3 * * TUE,THU", core: true}
      daily.twice: {cadence: hourly, cron: "30 2,14 * * *"}
    -- file: daily/w.sql
    INSERT OVERWRITE TABLE d.w SELECT 1 AS x
    -- file: daily/r.sql
    INSERT OVERWRITE TABLE d.r SELECT x FROM d.w
    -- file: daily/twice.sql
    INSERT OVERWRITE TABLE d.twice SELECT 1 AS x
"""


@pytest.mark.parametrize("major", [2, 3])
def test_a_task_runs_only_when_due_and_its_reader_rests_on_its_last_run(project, major):
    airflow = AirflowHome(project.add(PROJECT), major)
    airflow.deploy()
    nights = [("03-03", []), ("03-04", []), ("03-05", ["daily.w"]), ("03-06", [])]
    # The wait for a failed core task lasts until `wait_timeout` after 03:30, so the main DAG starts then.
    starts = {"warehouse_core": "00:00", "warehouse": "03:30"}
    steps = [(dag, f"2026-{day}T{starts[dag]}+08:00", failing) for day, failing in nights for dag in starts]
    runs = airflow.play(*steps)
    assert [(core["daily.w"], main["daily.r"]) for core, main in zip(runs[::2], runs[1::2], strict=True)] == [
        ("success", "success"),
        ("skipped", "success"),
        ("failed", "upstream_failed"),
        ("skipped", "upstream_failed"),
    ]
    assert "wait.until.0330" in runs[0]
    hours = airflow.play(*[("warehouse_hourly", f"2026-03-03T{hour}:05+08:00", []) for hour in ("02", "03", "14")])
    assert [(run["wait.minute.30"], run["daily.twice"]) for run in hours] == [
        ("success", "success"),
        ("skipped", "skipped"),
        ("success", "success"),
    ]


def test_the_due_days_are_those_of_airflows_own_cron(project):
    crons = ["0 2 * * MON-FRI", "0 2 1,15 * *", "0 2 1 */3 *", "0 2 29 2 *", "0 2 L * *", "0 2 13 * 5", "0 2 * * 1#2"]
    project.write("sqldag.yml", "tasks:\n" + "".join(f"  daily.t{n}: {{cron: '{it}'}}\n" for n, it in enumerate(crons)))
    for number in range(len(crons)):
        project.write(f"daily/t{number}.sql", f"INSERT OVERWRITE TABLE d.t{number} SELECT 1 AS x")
    project.shell("sqldag generate")
    code = f"""if True:
        import datetime as d, runpy, croniter
        file = runpy.run_path("dags/warehouse.py")
        clock = file["PROJECT"].calendar
        for text in {crons}:
            theirs = croniter.croniter(text, d.datetime(2033, 1, 1))
            ours = clock.due_before(file["CRONS"][text], clock.daily(d.date(2033, 1, 1)), 40)
            print([run.day for run in ours] == [theirs.get_prev(d.datetime).date() for _ in ours])"""
    assert project.run(AirflowHome(project, 2).python, "-c", code).stdout.split()[-len(crons) :] == ["True"] * len(
        crons
    )
