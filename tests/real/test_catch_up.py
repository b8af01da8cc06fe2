"""Days that were missed in a pause or an outage."""

from datetime import UTC, timedelta

import pytest
from airflow_home import AirflowHome
from conftest import eventually, free_port, noon
from test_airflow_server import running

# The core DAG and the main DAG each have a sum over three days, and do not wait for each other.
PROJECT = """
    -- file: sqldag.yml
    timezone: ZONE
    airflow: {poke_interval: 2s}
    tasks: {daily.sum: {core: true}}
    -- file: daily/stage.sql
    INSERT OVERWRITE TABLE d.stage SELECT x FROM s.t WHERE dt = '${ds}'
    -- file: daily/fact.sql
    INSERT OVERWRITE TABLE d.fact PARTITION (dt = '${ds}') SELECT x FROM d.stage
    -- file: daily/sum.sql
    INSERT OVERWRITE TABLE d.sum PARTITION (dt = '${ds}') SELECT sum(x) FROM d.fact WHERE dt > date_sub('${ds}', 3)
    -- file: daily/other.sql
    INSERT OVERWRITE TABLE d.other PARTITION (dt = '${ds}') SELECT 1 AS x
    -- file: daily/other_sum.sql
    INSERT OVERWRITE TABLE d.total PARTITION (dt = '${ds}') SELECT sum(x) FROM d.other WHERE dt > date_sub('${ds}', 3)
"""


@pytest.mark.parametrize("major", [pytest.param(2, marks=pytest.mark.slow), 3])
def test_missed_days_are_caught_up_in_order_but_not_those_from_before_an_upgrade(project, major):
    now = noon().replace(minute=0, second=0, microsecond=0)
    airflow = AirflowHome(project.add(PROJECT.replace("ZONE", now.tzinfo.key)), major)
    airflow.deploy()
    before_the_outage = (now - timedelta(days=3, hours=12)).astimezone(UTC).isoformat()
    airflow.play(("warehouse_core", before_the_outage, []), ("warehouse", before_the_outage, []))
    # An earlier release of the main DAG would have left no mark.
    airflow.query("DELETE FROM variable WHERE key = 'sqldag_warehouse_catches_up'")
    airflow.query("UPDATE dag_run SET run_type = 'scheduled'")
    airflow.query("UPDATE dag SET is_paused = 0")
    with running(airflow, free_port(), parses_files=True):
        eventually(lambda: airflow.states("daily.sum") == ["success"] * 4, seconds=400)
        eventually(lambda: airflow.states("daily.other_sum") == ["success", "upstream_failed"])
    assert airflow.states("daily.other") == ["success", "success"]
    order = [(task, day) for task, day in airflow.days_run() if task in ("daily.stage", "daily.fact")]
    days = sorted({day for _, day in order})
    assert order == [(task, day) for day in days for task in ("daily.stage", "daily.fact")]


@pytest.mark.parametrize("major", [2, 3])
def test_a_day_that_has_no_run_stops_its_readers_until_it_is_filled(project, major):
    airflow = AirflowHome(project.add(PROJECT.replace("ZONE", "UTC")), major)
    airflow.deploy()
    runs = airflow.play(*[("warehouse", f"2026-03-{day}T00:00Z", []) for day in (10, 12, 11, 13)])
    assert [run["daily.other_sum"] for run in runs] == ["success", "upstream_failed", "success", "success"]
    assert "daily.other has no run on 2026-03-11" in (project.scratch / "airflow.log").read_text()


def test_a_task_that_reads_all_days_waits_for_one_that_has_failed(project):
    project.add("""
        -- file: daily/day.sql
        INSERT OVERWRITE TABLE d.day PARTITION (dt = '${ds}') SELECT 1 AS x
        -- file: daily/total.sql
        INSERT OVERWRITE TABLE d.total SELECT sum(x) FROM d.day
    """)
    airflow = AirflowHome(project, 2)
    airflow.deploy()
    nights = [(10, []), (11, ["daily.day"]), (12, [])]
    runs = airflow.play(*[("warehouse", f"2026-03-{day}T00:00Z", failing) for day, failing in nights])
    assert [run["daily.total"] for run in runs] == ["success", "upstream_failed", "upstream_failed"]
    airflow.query("UPDATE task_instance SET state = 'success' WHERE task_id = 'daily.day'")
    [repaired] = airflow.play(("warehouse", "2026-03-13T00:00Z", []))
    assert repaired["daily.total"] == "success"
