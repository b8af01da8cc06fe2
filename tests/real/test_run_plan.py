"""The part of the DAGs that reads the run plan, beside its twin in `sqldag rerun`."""

import json

from conftest import ENVIRONMENTS, REPOSITORY

WRITERS = ["daily", "weekly", "monthly", "hourly"]
READS = {
    "tonight": "dt = '${ds}'",
    "yesterday": "dt = date_sub('${ds}', 1)",
    "week": "dt BETWEEN date_sub('${ds}', 6) AND '${ds}'",
    "earlier": "dt BETWEEN date_sub('${ds}', 9) AND date_sub('${ds}', 2)",
}
# For each reader in the generated table, the run days in March on which it waits for its writer's run of the 2nd.
WAITING = """if True:
    import datetime, json, sys
    sys.dont_write_bytecode = True
    sys.path.insert(0, sys.argv[1])
    from neutral import commands, model, periods, schemas, waits
    assert "airflow" not in sys.modules
    names = vars(model) | vars(periods)
    text = open("dags/warehouse.py").read()
    exec(text[text.rindex("PROJECT = ") : text.rindex("check_partners(")], names)
    clock, found = names["PROJECT"].calendar, {}
    for task in names["TASKS"]:
        rows = [*task.earlier, *(row[1:] for row in task.hours)]
        for day in (datetime.date(2026, 3, day) for day in range(2, 29)):
            read = [run.day for row in rows for run in waits.runs_read(clock, model.Wait(*row), clock.daily(day))]
            if datetime.date(2026, 3, 2) in read + [day] * len(task.after):
                found.setdefault(task.id, []).append(str(day))
    print(json.dumps(found))"""


def test_a_rerun_repeats_just_the_runs_that_wait_for_the_changed_one(project):
    project.write("sqldag.yml", "schedule: {weekly: {day: monday}, monthly: {day: 2}, hourly: {paths: [hourly/**]}}")
    for writer in WRITERS:
        partition = "dt = '${ds}'" + ", hr = '${hour}'" * (writer == "hourly")
        project.write(f"{writer}/w.sql", f"INSERT OVERWRITE TABLE d.{writer} PARTITION ({partition}) SELECT 1 AS x")
        for name, days in READS.items():
            target = f"e.{writer}_{name} PARTITION (dt = '${{ds}}')"
            project.write(
                f"daily/{writer}_{name}.sql", f"INSERT OVERWRITE TABLE {target} SELECT x FROM d.{writer} WHERE {days}"
            )
    project.shell("sqldag generate")
    python = ENVIRONMENTS / "airflow3/bin/python"
    waiting = json.loads(project.run(python, "-c", WAITING, REPOSITORY / "src/airflow/runtime").stdout)
    assert len(waiting) == len(WRITERS) * len(READS)
    for writer in WRITERS:
        runs = project.json(f"rerun {writer}.w --date 2026-03-02 --until 2026-03-28")["runs"]
        for task in (f"daily.{writer}_{name}" for name in READS):
            repeated = [run["date"] for run in runs if run["task"] == task]
            # A reader also waits for a periodic writer's last run on days on which it reads no row of that.
            assert (
                repeated == waiting[task]
                if writer in ("daily", "hourly")
                else set() < set(repeated) <= set(waiting[task])
            )


def test_a_run_that_restores_a_table_gets_its_own_day_staged(project):
    project.write("daily/stage.sql", "INSERT OVERWRITE TABLE d.stage SELECT x FROM s.t WHERE dt = '${ds}'")
    project.write("weekly/top.sql", "INSERT OVERWRITE TABLE d.top SELECT x FROM d.stage")
    runs = project.json("rerun daily.stage --date 2026-12-07 --until 2026-12-31")["runs"]
    assert [(run["date"][-2:], run["task"]) for run in runs] == [
        ("07", "daily.stage"),
        ("07", "weekly.top"),
        ("28", "daily.stage"),
        ("28", "weekly.top"),
        ("31", "daily.stage"),
    ]
    assert "no task to run" in project.shell("sqldag rerun s.t --ds 2026-12-01 --only", code=2).stderr
