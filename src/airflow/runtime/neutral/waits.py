"""Whether the runs that a task reads, in this DAG or another, are done."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import datetime, timezone
from enum import Enum

from .model import Project, Task, Wait
from .periods import DAY, HOUR, Calendar, Period, runs_hourly
from .records import NOT_DONE, RUNS_REMEMBERED, Records, Runs, last_success

# How many days around a missing run are searched for another one. A longer pause counts as a first deployment.
DAYS_SEARCHED = 400


class EarlierRunError(Exception):
    """A run that is read will not succeed unless somebody acts."""


class Missing(Enum):
    """Why a run does not exist."""

    BEFORE_THE_FIRST = "it lies before the task's first run"
    STILL_TO_COME = "it is not scheduled yet"
    PASSED_OVER = "it was never scheduled"


def runs_read(clock: Calendar, wait: Wait, reader: Period) -> list[Period]:
    """`runs_that_read` in `sqldag rerun` goes the other way, and one table of cases tests both."""
    days = [reader.day - back * DAY for back in range(wait.nearest, wait.farthest + 1)]
    if not days:
        return []
    if runs_hourly(wait.cadence):
        runs = [hour for day in days for hour in clock.hours_of(day)] + clock.hours_ahead(reader.day, wait.ahead)
        if reader.hour and wait.hours:
            # Where the clocks change, a count of hours and a count of days may differ by one.
            ends = [end for back in wait.hours for end in (clock.step(reader.hour, -back), reader.hour - back * HOUR)]
            runs = [run for run in runs if run.hour and min(ends) <= run.hour <= max(ends) and run.hour != reader.hour]
        due = [run for run in sorted(runs) if clock.is_due(wait.cadence, run)]
        newest = max(runs, default=reader)
        if due or clock.is_due(wait.cadence, newest):
            return due
        # The writer is skipped in all the runs that are read, so the reader gets what its last run has left.
        return [clock.last_due(wait.cadence, newest)]
    if reader.hour and wait.hours and wait.farthest:
        first, last = ((reader.hour - (back - 1) * HOUR).date() for back in reversed(wait.hours))
        days = [day for day in days if first <= day <= last] or days[-1:]
    nights = [clock.daily(day) for day in days]
    read = {clock.last_due(wait.cadence, nights[0]), *(run for run in nights if clock.is_due(wait.cadence, run))}
    return [run for run in sorted(read) if run != reader]


def back_to_last_success(
    project: Project, records: Records, task: Task, waits: Sequence[Wait], reader: Period
) -> list[Wait]:
    """A task that reads all earlier days checks those that have been added since it last succeeded."""
    if not any(wait.reads_all for wait in waits):
        return list(waits)
    last = last_success(project, records, task, reader)
    added = (reader.day - last.day).days - 1 if last else RUNS_REMEMBERED
    return [wait._replace(farthest=wait.farthest + added) if wait.reads_all else wait for wait in waits]


def thinned(periods: list[Period]) -> list[Period]:
    """Of hours that lie far away, one a day is enough to show that their DAG was running."""
    return periods[:DAYS_SEARCHED] + periods[DAYS_SEARCHED::24]


def why_missing(clock: Calendar, runs: Runs, missing: Period, reader: Period) -> Missing:
    now, cadence = datetime.now(timezone.utc), "hourly" if missing.hour else "daily"
    if missing.slot > now:
        return Missing.STILL_TO_COME
    searched = DAYS_SEARCHED * 24 if missing.hour else DAYS_SEARCHED
    # Airflow makes runs in order, so it makes none before one that it has made.
    is_passed = runs.exist_among(thinned(clock.after(missing, now, searched)))
    if runs.exist_among(thinned(clock.due_before(cadence, missing, searched))):
        return Missing.PASSED_OVER if is_passed else Missing.STILL_TO_COME
    if is_passed or bool(missing.hour) == bool(reader.hour):
        return Missing.BEFORE_THE_FIRST
    # The writer's DAG may not have started yet. Its first run will be that of its latest period.
    is_latest = missing.slot + (HOUR if missing.hour else DAY) >= now
    return Missing.STILL_TO_COME if is_latest else Missing.BEFORE_THE_FIRST


def is_done(project: Project, wait: Wait, records: Records, reader: Period) -> bool:
    """A night fails behind a night that needs a person. With hours it waits on, so that clearing one is enough."""
    runs, periods = records(wait.id, runs_hourly(wait.cadence)), runs_read(project.calendar, wait, reader)
    if runs.states(periods) == ["success"] * len(periods):
        return True
    is_nightly, done = not runs_hourly(wait.cadence) and not reader.hour, True
    # The newest is the likeliest to be missing, so a day's wait mostly asks twice.
    for period in reversed(periods):
        found = runs.states([period])
        if "success" in found:
            continue
        missing = None if found else why_missing(project.calendar, runs, period, reader)
        if missing == Missing.BEFORE_THE_FIRST:
            break
        has_failed = bool(found) and set(found) <= set(NOT_DONE)
        if (has_failed or missing == Missing.PASSED_OVER) and runs.has_been_rerun(period):
            continue
        if is_nightly and (has_failed or missing == Missing.PASSED_OVER):
            trouble = f"stands failed on {period}" if has_failed else f"has no run on {period}, so that day is missing"
            raise EarlierRunError(f"{wait.id} {trouble}: run `{project.rerun_command(wait.id, period)}`")
        print(f"Waiting for {wait.id}, run of {period}: {missing.value if missing else found[0]}")
        if not is_nightly:
            return False
        done = False
    return done


def runs_done(project: Project, waits: Sequence[Wait], records: Records, reader: Period) -> bool:
    """Asks about every wait, since a later one may show a failure that ends the waiting."""
    answers = [is_done(project, wait, records, reader) for wait in waits]
    return all(answers)
