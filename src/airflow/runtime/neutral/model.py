"""The rows of the table at the end of a DAG file."""

from __future__ import annotations

import os
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from .periods import Cadence, Calendar, Day, Period

LAST_MINUTE = 48 * 60


class Wait(NamedTuple):
    """The runs of a writer or a source that are read: so many run days back, and for an hourly reader, hours."""

    id: str
    cadence: Cadence
    nearest: int
    farthest: int
    hours: tuple[int, int] | None = None
    # For a nightly reader of hours: how many of the run day itself it reads.
    ahead: int = 0
    # All earlier runs are read too. They are checked back to the reader's last success.
    reads_all: bool = False


class Delivery(NamedTuple):
    """The newest delivery that is read of a source, so many of the source's periods back."""

    source: str
    back: int
    ahead: int = 0
    # For an hourly reader of a nightly source: it is the delivery of the day so many hours before the reader's run.
    hours_back: int | None = None


@dataclass(frozen=True)
class Check:
    # Its statements, in which each query prints the number of its rows.
    sql: str
    # For each of those: what its rows are, and the query that shows them.
    tests: Sequence[tuple[str, str]] = ()
    # A query of it fails by itself when the data is bad.
    has_assertion: bool = False
    only_warns: bool = False


class Column(NamedTuple):
    name: str
    type: str
    # What goes into the statement that adds it. It is empty where no ALTER can, as for a partition.
    definition: str
    # The statement that widens a narrower column to it, where the engine has one.
    widen: str


@dataclass(frozen=True)
class Table:
    """A table as its DDL wants it. The stamp changes whenever the rest does."""

    name: str
    stamp: str
    create: str
    describe: str
    # The statement that adds columns, in two halves between which they go.
    add: Sequence[str]
    # Each holds the fields of a `Column`.
    columns: Sequence[tuple[str, str, str, str]]


@dataclass(frozen=True)
class View:
    name: str
    stamp: str
    replace: str


@dataclass(frozen=True)
class Task:
    """Clock times are minutes after the run day's midnight, or after an hourly run's time. Lengths are seconds."""

    id: str
    # What sqldag calls it, where Airflow refuses that as an id.
    own_id: str = ""
    script: str = ""
    command: str = ""
    # The command with its secrets masked, where it has any.
    shown_command: str = ""
    check: Check | None = None
    # What it brings up to date before it runs.
    schemas: Sequence[Table | View] = ()
    # The script is a program or holds a secret, so Airflow's pages must not show it.
    hides_script: bool = False
    cadence: Cadence = "daily"
    after: Sequence[str] = ()
    # Each holds a sensor's id, and the id of the core task that it waits for.
    after_core: Sequence[tuple[str, str]] = ()
    # Each holds a sensor's id, and the fields of a `Delivery`.
    sources: Sequence[tuple[Any, ...]] = ()
    # The id of the sensor that waits for all of `earlier`.
    earlier_sensor: str = ""
    # Each holds the fields of a `Wait`. Those of `hours` and `earlier_deliveries` have their sensor's id before them.
    earlier: Sequence[tuple[Any, ...]] = ()
    hours: Sequence[tuple[Any, ...]] = ()
    earlier_deliveries: Sequence[tuple[Any, ...]] = ()
    # In a catch-up, the tasks whose previous run must have ended first.
    after_previous: Sequence[str] = ()
    # The writers of the staging tables that it reads or fills. None of them may have run for a later period.
    staged_by: Sequence[str] = ()
    # What it waits for, through which tables, and an index into the project's `reasons`.
    why: Sequence[tuple[str, str, int]] = ()
    reads: Sequence[str] = ()
    writes: Sequence[str] = ()
    variables: Mapping[str, str | Day] = field(default_factory=dict)
    engine: Engine | None = None
    # Its own environment. The values may name variables.
    env: Mapping[str, str] = field(default_factory=dict)
    # Where it starts, if not in the usual folder.
    folder: str = ""
    # The variables whose `${name}` is replaced in the text of its program.
    fill: Sequence[str] = ()
    # The date macros in its script, by how they are typed.
    macros: Mapping[str, Day] = field(default_factory=dict)
    is_template: bool = False
    encoding: str = ""
    owner: str = ""
    pool: str = ""
    retries: int | None = None
    retry_delay: int | None = None
    timeout: int | None = None
    # A sensor's id, and the time of day that it waits for.
    not_before: tuple[str, int] | None = None
    # For an hourly task, a sensor's id, and the minute of the hour that it waits for.
    not_before_minute: tuple[str, int] | None = None
    deadline: int | None = None
    # The earliest deadline of this task and all that wait for it.
    leads_to: int = LAST_MINUTE

    @property
    def name(self) -> str:
        return self.own_id or self.id


@dataclass(frozen=True)
class Engine:
    client: str
    command: str
    options: Sequence[str] = ()
    flags: Sequence[str] = ("--hivevar",)
    # The database to enter with USE, where no option can name it.
    database: str = ""
    # For a script that is a program: where it starts, and its arguments.
    folder: str = ""
    args: Sequence[str] = ()


@dataclass(frozen=True)
class Source:
    id: str
    table: str
    cadence: str = "daily"
    lag: int = 0
    owner: str = ""
    ready_by: int | None = None
    timeout: int | None = None
    command: str = ""
    partition: str = ""
    sql: str = ""
    connection: str = ""
    dag: str = ""
    task: str = ""
    offset: int = 0
    # Those of its readers that are part of its name.
    variables: Mapping[str, str | Day] = field(default_factory=dict)


@dataclass(frozen=True)
class Project:
    name: str
    root: str
    calendar: Calendar
    poke_interval: int
    wait_timeout: int
    engine: Engine
    variables: Mapping[str, str | Day]
    reasons: Sequence[str]
    # Those that differ in an hourly run.
    hourly_variables: Mapping[str, str | Day] = field(default_factory=dict)
    # The latest time of day that anything in the core DAG is held back to.
    core_held_until: int = 0
    periodic_in_core: Sequence[str] = ()
    max_active_tasks: int | None = None
    # Those that stand in the settings, to be masked wherever Airflow shows a command.
    secrets: Sequence[str] = ()

    @property
    def folder(self) -> Path:
        """Keeps the links on the way, where it can: git-sync moves its link, and deletes what that pointed to."""
        file, root = Path(__file__).absolute(), os.environ.get("SQLDAG_ROOT", self.root)
        real = (file.resolve().parent / root).resolve()
        ways = [Path(os.path.normpath(file.parent / root)), file.parent / root]
        return next((way for way in ways if way.resolve() == real), real)

    def dag_id(self, is_hourly: bool, is_core: bool) -> str:
        return self.name + "_hourly" * is_hourly + "_core" * is_core

    def rerun_command(self, name: str, period: Period) -> str:
        return f"sqldag rerun {shlex.quote(name)} --date {self.calendar.label(period)} --execute"

    def values(self, period: Period, own: Mapping[str, str | Day]) -> dict[str, str]:
        variables = {**self.variables, **(self.hourly_variables if period.hour else {}), **own}
        return {
            name: value.on(period, self.calendar) if isinstance(value, Day) else value
            for name, value in sorted(variables.items())
        }
