"""Runs that were missed in a pause or an outage are caught up, oldest first.

Airflow runs them side by side, which is wrong for a staging table: one that holds only its writer's last run. So the
writer of such a table takes its turn after the run before, and a task whose table has been overtaken refuses to run.
"""

from __future__ import annotations

import time
from datetime import datetime, timedelta, timezone
from typing import Any

from .neutral.model import Project, Task
from .neutral.periods import Period, runs_hourly
from .neutral.records import NOT_DONE, Runs
from .runs import AirflowRuns, is_repeated
from .variables import note, noted
from .versions import AIRFLOW_3, final_failure

# A run that starts this long after its time is catching up.
LATE = timedelta(minutes=5)
HAS_RUN = {"success", "failed", "up_for_retry"}
# A task that only looks whether its turn has come is running too, but for no longer than this.
LOOK_SECONDS = 120
MAX_LATER_RUNS = 200
# As many as Airflow starts at once, unless it is told otherwise.
RUNS_SIDE_BY_SIDE = 16


def mark_name(dag_id: str) -> str:
    return f"sqldag_{dag_id}_catches_up"


def is_marked(dag_id: str) -> bool:
    """Whether a DAG that catches up has run under this id. Gaps from before that are nobody's to fill unasked."""
    return bool(noted(mark_name(dag_id)))


def mark(dag_run: Any) -> None:
    if not is_repeated(dag_run) and not is_marked(dag_run.dag_id):
        note(mark_name(dag_run.dag_id), "delete this to skip the days of a pause")


def has_scheduled_run(dag_id: str) -> bool:
    from airflow.models import DagRun
    from airflow.utils.session import create_session
    from sqlalchemy.exc import SQLAlchemyError

    try:
        with create_session() as session:
            return bool(session.query(DagRun.id).filter_by(dag_id=dag_id, run_type="scheduled").first())
    except SQLAlchemyError:
        # Catching up with no run to start from starts nothing, and so is the safe guess.
        return True


def catches_up(dag_id: str, is_hourly: bool) -> bool:
    """With no start date, a DAG catches up from its last run. Airflow 2 makes no first run that way."""
    return (is_hourly or is_marked(dag_id)) and (AIRFLOW_3 or has_scheduled_run(dag_id))


def is_left_to_the_scheduler(dag_run: Any) -> bool:
    """Whoever clears or triggers a run sees to the order, as `sqldag rerun` does."""
    return "scheduled" in str(dag_run.run_type).lower() and not dag_run.clear_number


def must_wait_its_turn(project: Project, task: Task, ti: Any, dag_run: Any) -> bool:
    """A run that starts on time never waits, so that last night's trouble cannot hold up tonight."""
    is_hourly = runs_hourly(task.cadence)
    period, started = project.calendar.of(dag_run, is_hourly), dag_run.start_date
    if not is_left_to_the_scheduler(dag_run) or not started or started - period.slot < LATE:
        return False
    if datetime.now(timezone.utc) > started + timedelta(seconds=project.wait_timeout):
        return False
    previous = project.calendar.due_before(task.cadence, period, RUNS_SIDE_BY_SIDE)
    for task_id in task.after_previous:
        if set(AirflowRuns(project, ti, task_id, is_hourly).states(previous)) - {"success", *NOT_DONE}:
            print(f"Waiting for {task_id}, in a run before that of {period}")
            return True
    return False


def has_started_work(runs: Runs, period: Period) -> bool:
    for _ in range(LOOK_SECONDS):
        states = set(runs.states([period]))
        if "running" not in states:
            return bool(HAS_RUN & states)
        time.sleep(1)
    return True


def refuse_if_overtaken(project: Project, task: Task, ti: Any, dag_run: Any) -> None:
    if not task.staged_by or not is_left_to_the_scheduler(dag_run):
        return
    is_hourly = runs_hourly(task.cadence)
    period = project.calendar.of(dag_run, is_hourly)
    later = project.calendar.after(period, datetime.now(timezone.utc), MAX_LATER_RUNS)
    for task_id in task.staged_by:
        runs = AirflowRuns(project, ti, task_id, is_hourly)
        if {"running", *HAS_RUN} & set(runs.states(later)) and any(has_started_work(runs, run) for run in later):
            raise final_failure(
                f"{task_id} has moved on from the run of {period}, and its table holds only its last run: "
                f"run `{project.rerun_command(task.name, period)}`"
            )
