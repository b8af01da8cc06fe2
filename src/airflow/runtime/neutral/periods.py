"""The day or the hour that a run stands for."""

from __future__ import annotations

import calendar
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Any, Union

import pendulum

DAY, HOUR = timedelta(days=1), timedelta(hours=1)


@dataclass(frozen=True, order=True)
class Period:
    """`slot` is the run's logical date. An hour belongs to the run day whose daily run takes in its data."""

    slot: datetime
    day: date
    # The data hour on the wall clock. Two runs share the one that a clock change repeats.
    hour: datetime | None = None

    def __str__(self) -> str:
        return f"the hour from {self.hour:%Y-%m-%d %H:%M}" if self.hour else str(self.day)


@dataclass(frozen=True, eq=False)
class Cron:
    """A task's `cron`, already worked out. Only that of an hourly task has hours."""

    minute: int
    hours: Sequence[int]
    # For each month, with a leap year's February last, and for each weekday on which it can start: a bit for each day.
    days: Sequence[Sequence[int]]

    def has_day(self, day: date) -> bool:
        month = 12 if day.month == 2 and calendar.isleap(day.year) else day.month - 1
        return bool(self.days[month][day.replace(day=1).weekday()] >> day.day & 1)


Cadence = Union[str, Cron]


def runs_hourly(cadence: Cadence) -> bool:
    return bool(cadence.hours) if isinstance(cadence, Cron) else cadence == "hourly"


@dataclass(frozen=True)
class Calendar:
    timezone: str
    start: int
    weekday: int
    day_of_month: int
    minute: int = 0

    def wall(self, instant: datetime) -> datetime:
        return datetime(*pendulum.instance(instant).in_timezone(self.timezone).timetuple()[:5])

    def at(self, day: date, minutes: int) -> Any:
        wall = datetime(day.year, day.month, day.day) + timedelta(minutes=minutes)
        return pendulum.datetime(*wall.timetuple()[:5], tz=self.timezone).in_timezone("UTC")

    def daily(self, day: date) -> Period:
        return Period(self.at(day, self.start), day)

    def hourly(self, instant: datetime) -> Period:
        """The run that is scheduled within the same hour of the wall clock."""
        moment = pendulum.instance(instant).in_timezone("UTC").replace(second=0, microsecond=0)
        slot = moment + timedelta(minutes=self.minute - self.wall(instant).minute)
        hour = self.wall(slot - HOUR).replace(minute=0)
        return Period(slot, hour.date() + DAY, hour)

    def label(self, period: Period) -> str:
        """As `--date` takes it."""
        return f"{self.wall(period.slot):%Y-%m-%dT%H}" if period.hour else str(period.day)

    def of(self, dag_run: Any, is_hourly: bool) -> Period:
        instant = dag_run.logical_date or dag_run.run_after
        return self.hourly(instant) if is_hourly else self.daily(self.wall(instant).date())

    def hours_of(self, run_day: date) -> list[Period]:
        """23, 24 or 25 runs."""
        midnight = self.at(run_day - DAY, 0)
        return [period for hours in range(27) if (period := self.hourly(midnight + hours * HOUR)).day == run_day]

    def hours_ahead(self, run_day: date, count: int) -> list[Period]:
        """Those whose data hour lies before that hour of the run day."""
        return [run for run in self.hours_of(run_day + DAY) if run.hour and run.hour.hour < count]

    def step(self, hour: datetime, steps: int) -> datetime:
        """Counts the hours that the wall clock shows: a skipped one not at all, and a repeated one once."""
        direction = HOUR if steps > 0 else -HOUR
        for _ in range(abs(steps)):
            hour += direction
            while self.wall(self.at(hour.date(), hour.hour * 60)) != hour:
                hour += direction
        return hour

    def is_due(self, cadence: Cadence, period: Period) -> bool:
        day = period.day
        if isinstance(cadence, Cron) and cadence.hours:
            scheduled = self.wall(period.slot)
            return scheduled.hour in cadence.hours and cadence.has_day(scheduled.date())
        if isinstance(cadence, Cron):
            return cadence.has_day(day)
        if cadence == "monthly":
            return day.day == min(self.day_of_month, calendar.monthrange(day.year, day.month)[1])
        return cadence != "weekly" or day.weekday() == self.weekday

    def previous(self, period: Period) -> Period:
        """The run of the same DAG before this one."""
        return self.hourly(period.slot - HOUR) if period.hour else self.daily(period.day - DAY)

    def due_before(self, cadence: Cadence, period: Period, count: int) -> list[Period]:
        """So many runs of a cadence before this one, the nearest first."""
        periods = [period]
        for _ in range(count):
            periods.append(self.last_due(cadence, self.previous(periods[-1])))
        return periods[1:]

    def after(self, period: Period, now: datetime, count: int) -> list[Period]:
        """The next runs of the same DAG whose time has come, the nearest first."""
        periods = []
        for step in range(1, count + 1):
            later = self.hourly(period.slot + step * HOUR) if period.hour else self.daily(period.day + step * DAY)
            if later.slot > now:
                break
            periods.append(later)
        return periods

    def last_due(self, cadence: Cadence, period: Period) -> Period:
        """This run, or the latest before it in which the cadence is due."""
        while not self.is_due(cadence, period):
            day = self.wall(period.slot).date() if period.hour else period.day
            if isinstance(cadence, Cron) and not cadence.has_day(day):
                # A yearly task has many days to go back, and these are quicker to count than runs.
                while not cadence.has_day(day):
                    day -= DAY
                period = self.hourly(self.at(day, 23 * 60)) if period.hour else self.daily(day)
            else:
                period = self.previous(period)
        return period


@dataclass(frozen=True)
class Day:
    """A date variable. To the run day, or the scheduled hour, it adds hours, then months, then days."""

    format: str
    days: int = 0
    months: int = 0
    start_of: str = ""
    hours: int = 0
    # Further steps, such as "days:-1 month".
    then: str = ""

    def on(self, period: Period, clock: Calendar) -> str:
        midnight = datetime(period.day.year, period.day.month, period.day.day)
        wall = clock.step(period.hour, self.hours + 1) if period.hour else midnight + self.hours * HOUR
        time = pendulum.naive(*wall.timetuple()[:4]).add(months=self.months).add(days=self.days)
        for unit, _, amount in (step.partition(":") for step in f"{self.start_of} {self.then}".split()):
            if unit == "months_over":
                time = time.replace(day=1).add(months=int(amount)).add(days=time.day - 1)
            else:
                time = time.add(**{unit: int(amount)}) if amount else time.start_of(unit)
        return str(time.strftime(self.format))
