"""Airflow's record of other runs, and the kinds of run that there are."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

from .neutral.model import Project
from .neutral.periods import Period
from .neutral.records import DATES_IN_A_REQUEST, Runs
from .versions import AIRFLOW_3

# In the configuration of an extra run of `sqldag rerun`, this key lists the tasks that are to run.
RERUN_KEY = "sqldag_rerun"


class AirflowRuns(Runs):
    """It looks in the core DAG too, since tasks move between the two."""

    def __init__(self, project: Project, ti: Any, task_id: str, is_hourly: bool) -> None:
        self.ti, self.task_id = ti, task_id
        self.dag_ids = [project.dag_id(is_hourly, is_core) for is_core in (False, True)]

    def states(self, periods: Sequence[Period]) -> list[str | None]:
        slots = [period.slot for period in periods]
        if AIRFLOW_3:
            chunks = [slots[first : first + DATES_IN_A_REQUEST] for first in range(0, len(slots), DATES_IN_A_REQUEST)]
            ask = partial(self.ti.get_task_states, task_ids=[self.task_id])
            replies = [ask(dag_id=dag_id, logical_dates=chunk) for dag_id in self.dag_ids for chunk in chunks]
            found = [state for reply in replies for run in reply.values() for state in run.values()]
        else:
            from airflow.models import DagRun

            dag_runs = DagRun.find(dag_id=self.dag_ids, execution_date=slots) if slots else []
            found = [instance.state for run in dag_runs if (instance := run.get_task_instance(self.task_id))]
        return [state for state in found if state != "removed"]


def planned_in(dag_run: Any) -> Sequence[str] | None:
    """The only tasks that an extra run is for. It is `None` for any other run."""
    planned: Sequence[str] | None = (dag_run.conf or {}).get(RERUN_KEY)
    return planned


def is_repeated(dag_run: Any) -> bool:
    """Whether somebody has asked for the run, after its time."""
    return "backfill" in str(dag_run.run_type).lower() or bool(dag_run.clear_number) or planned_in(dag_run) is not None
