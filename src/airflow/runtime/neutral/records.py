"""What a scheduler has on record of a task's other runs."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import timedelta

from .model import Project, Task
from .periods import Period, runs_hourly

FAILED = ["failed", "upstream_failed"]
# Marking a run as failed skips what is left of it. Only a task that is not due is skipped for any other reason.
NOT_DONE = [*FAILED, "skipped"]
# Airflow 3 is asked through a URL, which has room for only so many dates.
DATES_IN_A_REQUEST = 50
# How many of its own runs back a reader looks for its last success.
RUNS_REMEMBERED = 32
# An extra run of `sqldag rerun` is dated some seconds after its period's own run, within the same minute.
RERUN_OFFSETS = [timedelta(seconds=seconds) for seconds in range(1, 60)]


class Runs(ABC):
    """The runs of one task."""

    @abstractmethod
    def states(self, periods: Sequence[Period]) -> list[str | None]:
        """One for each of the periods whose run has the task."""

    def exist_among(self, periods: Sequence[Period]) -> bool:
        """Stops at the first that it finds, so the likeliest should come first."""
        firsts = range(0, len(periods), DATES_IN_A_REQUEST)
        return any(self.states(periods[first : first + DATES_IN_A_REQUEST]) for first in firsts)

    def extra_states(self, period: Period) -> list[str | None]:
        """The task's states in the extra runs of a period."""
        return self.states([replace(period, slot=period.slot + offset) for offset in RERUN_OFFSETS])

    def has_been_rerun(self, period: Period) -> bool:
        return "success" in self.extra_states(period)


# Gives the runs of a task from its id, and from whether it is hourly.
Records = Callable[[str, bool], Runs]


def last_success(project: Project, records: Records, task: Task, before: Period) -> Period | None:
    """What the task read in that run was there, and need not be asked for again."""
    runs = records(task.id, runs_hourly(task.cadence))
    periods = project.calendar.due_before(task.cadence, before, RUNS_REMEMBERED)
    if "success" not in runs.states(periods[:1]) and "success" not in runs.states(periods[1:]):
        return None
    return next((period for period in periods if "success" in runs.states([period])), None)
