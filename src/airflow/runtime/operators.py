"""Airflow's operators and sensors, as these DAGs need them."""

from __future__ import annotations

import re
from collections.abc import Callable
from datetime import datetime, timedelta, timezone
from functools import cache, cached_property
from typing import Any

from .alerts import masked
from .catch_up import mark, must_wait_its_turn, refuse_if_overtaken
from .neutral.commands import statements_command
from .neutral.model import Project, Task
from .neutral.periods import runs_hourly
from .neutral.schemas import UnsafeChangeError, bring_up_to_date
from .variables import note, noted
from .versions import (
    AIRFLOW_3,
    DAG,
    AirflowException,
    AirflowFailException,
    AirflowRescheduleException,
    BaseSensorOperator,
    BashOperator,
    BashSensor,
    ExternalTaskSensor,
    ShortCircuitOperator,
    SubprocessHook,
    final_failure,
)

# The best first: how the clients report a failed statement, then any error, then any line at all.
ERROR_LINES = [
    re.compile(r"^(FAILED: |Error in query|Error: |\[[A-Z_.]+\] )"),
    re.compile(r"^\S*(Exception|Error)\b|\bERROR\b"),
    re.compile(r"\S"),
]
MAX_ERROR_CHARACTERS = 500
# What a query of a check prints: its number, and the number of its rows.
ROW_COUNT = re.compile(r"sqldag-rows:(\d+):(\d+)")
# A busy scheduler fails a task that is queued again before it has heard of its last end. A script may have no retry.
MIN_TURN_SECONDS = 30


class Dag(DAG):
    def __hash__(self) -> int:
        # Airflow's own hash takes in every task id, and is worked out again for each edge.
        return hash(self.dag_id)


class OutputLog:
    """Passes a command's output on to the log, and keeps its last line of each kind in `ERROR_LINES` and its counts."""

    def __init__(self, log: Any) -> None:
        self.log = log
        self.lines: dict[int, str] = {}
        self.counts: dict[int, int] = {}
        # All of the output, while somebody asks for it.
        self.transcript: list[str] | None = None

    def __getattr__(self, name: str) -> Any:
        return getattr(self.log, name)

    def info(self, message: str, *arguments: Any) -> None:
        self.log.info(message, *arguments)
        if message == "%s":
            line = str(arguments[0])
            self.lines.update((rank, line) for rank, kind in enumerate(ERROR_LINES) if kind.search(line))
            self.counts.update((int(test), int(rows)) for test, rows in ROW_COUNT.findall(line))
            if self.transcript is not None:
                self.transcript.append(line)


class OutputHook(SubprocessHook):
    @cached_property
    def log(self) -> OutputLog:
        return OutputLog(super().log)


class Script(BashOperator):
    template_fields = (*BashOperator.template_fields, "sql")
    template_fields_renderers = BashOperator.template_fields_renderers | {"sql": "sql"}

    def __init__(self, *, project: Project, row: Task, sql: str = "", **options: Any) -> None:
        super().__init__(**options)
        self.project, self.row, self.sql = project, row, sql

    @cached_property
    def subprocess_hook(self) -> OutputHook:
        return OutputHook()

    def execute(self, context: Any) -> Any:
        run = (self.project, self.row, context["ti"], context["dag_run"])
        if not runs_hourly(self.row.cadence):
            mark(context["dag_run"])
        refuse_if_overtaken(*run)
        try:
            self.apply_schemas(context)
            result = super().execute(context)
        except AirflowException as error:
            lines = self.subprocess_hook.log.lines
            line = getattr(error, "engine_line", lines[min(lines)] if lines else "")
            error.engine_line = masked(line.strip(), self.project)[:MAX_ERROR_CHARACTERS]
            raise
        # A later run may have replaced a table while this one was reading it.
        refuse_if_overtaken(*run)
        return result

    def apply_schemas(self, context: Any) -> None:
        """An Airflow variable notes what each table was last brought to, so a night with no change starts no engine."""
        prefix = f"sqldag_{self.project.name}_schema_"
        # A table may have been dropped behind our back, so a second try trusts no note.
        is_retry = context["ti"].try_number > 1
        stale = [it for it in self.row.schemas if is_retry or noted(prefix + it.name) != it.stamp]
        period = self.project.calendar.of(context["dag_run"], runs_hourly(self.row.cadence))
        try:
            bring_up_to_date(stale, lambda sql: self.output_of(statements_command(self.project, self.row, period, sql)))
        except UnsafeChangeError as error:
            raise final_failure(str(error)) from None
        for table in stale:
            note(prefix + table.name, table.stamp)

    def output_of(self, command: str) -> list[str]:
        log = self.subprocess_hook.log
        lines: list[str] = []
        log.transcript = lines
        try:
            result = self.subprocess_hook.run_command(["bash", "-c", command])
        finally:
            log.transcript = None
        if result.exit_code:
            raise AirflowException(f"the statements for its tables failed with exit code {result.exit_code}")
        # What these printed says nothing of why the script itself may fail.
        log.lines.clear()
        return lines


class ScriptInTurn(Script, BaseSensorOperator):
    """In a catch-up it waits for the run before. It is a sensor too, so that it frees its slot meanwhile."""

    def execute(self, context: Any) -> Any:
        if must_wait_its_turn(self.project, self.row, context["ti"], context["dag_run"]):
            pause = timedelta(seconds=max(self.project.poke_interval, MIN_TURN_SECONDS))
            raise AirflowRescheduleException(datetime.now(timezone.utc) + pause)
        return super().execute(context)


class SkipWhatIsNotDue(ShortCircuitOperator):
    """Skips before anything else runs, so that tonight's failure of an input never reaches a task that is not due."""

    def execute(self, context: Any) -> None:
        tasks = [context["dag"].get_task(task_id) for task_id in self.python_callable(context["dag_run"])]
        if tasks and AIRFLOW_3:
            self.skip(ti=context["ti"], tasks=tasks)
        elif tasks:
            run = context["dag_run"]
            self.skip(dag_run=run, execution_date=run.logical_date, tasks=tasks, map_index=-1)


class CommandSensor(BashSensor):
    """Airflow's own would not retry a command that breaks down."""

    def poke(self, context: Any) -> Any:
        try:
            return super().poke(context)
        except AirflowFailException as error:
            raise AirflowException(str(error)) from None


class TaskSensor(ExternalTaskSensor):
    """Retries are for a lost connection. The failure of the task that it watches is final."""

    def poke(self, context: Any) -> Any:
        # The base class, given no date at all, would ask about every run that there is.
        if not self.execution_date_fn(None, **context):
            return True
        try:
            return super().poke(context)
        except AirflowException as error:
            raise AirflowFailException(str(error)) from None


@cache
def for_every_text(kind: Any, field: str) -> Any:
    """A sensor of that kind which is ready once it is so with each of several texts in `field`, as for a day's hours."""

    class Sensor(kind):
        # Takes the task instance and its run.
        texts: Callable[[Any, Any], list[Any]]

        def poke(self, context: Any) -> bool:
            for text in self.texts(context["ti"], context["dag_run"]):
                setattr(self, field, text)
                if not super().poke(context):
                    return False
            return True

    return Sensor
