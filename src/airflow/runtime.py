from __future__ import annotations

import calendar
import json
import logging
import os
import re
import shlex
import sys
import urllib.request
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta, timezone
from functools import partial
from pathlib import Path
from typing import Any

import airflow
import pendulum

AIRFLOW_3 = int(airflow.__version__.split(".")[0]) >= 3
if AIRFLOW_3:
    from airflow.providers.standard.operators.bash import BashOperator
    from airflow.providers.standard.operators.python import ShortCircuitOperator
    from airflow.providers.standard.sensors.bash import BashSensor
    from airflow.providers.standard.sensors.external_task import ExternalTaskSensor
    from airflow.providers.standard.sensors.python import PythonSensor
    from airflow.sdk import DAG

    try:
        from airflow.sdk import CronTriggerTimetable
        from airflow.sdk.exceptions import AirflowFailException
    except ImportError:
        from airflow.exceptions import AirflowFailException
        from airflow.timetables.trigger import CronTriggerTimetable
else:
    from airflow import DAG
    from airflow.exceptions import AirflowFailException
    from airflow.operators.bash import BashOperator
    from airflow.operators.python import ShortCircuitOperator
    from airflow.sensors.bash import BashSensor
    from airflow.sensors.external_task import ExternalTaskSensor
    from airflow.sensors.python import PythonSensor
    from airflow.timetables.trigger import CronTriggerTimetable

DAY = timedelta(days=1)
FAILED = ["failed", "upstream_failed"]
# Marking a run as failed skips what is left of it. Only a task that is not due is skipped for any other reason.
NOT_DONE = [*FAILED, "skipped"]
# What a macro returns is not rendered again, so no text of the user's is ever read as Jinja.
TEXT = "{{ sqldag_text(task.task_id, dag_run) }}"
CORE_PRIORITY = 10_000
LAST_MINUTE = 48 * 60


@dataclass(frozen=True)
class Day:
    """A date variable: months are added to the run day, then days, then `start_of` applies."""

    format: str
    days: int = 0
    months: int = 0
    start_of: str = ""

    def on(self, run_day: date) -> str:
        day = pendulum.date(run_day.year, run_day.month, run_day.day).add(months=self.months).add(days=self.days)
        if self.start_of:
            day = day.subtract(days=day.weekday() if self.start_of == "week" else day.day - 1)
        return str(day.strftime(self.format))


@dataclass(frozen=True)
class Task:
    """Clock times are minutes after the run day's midnight, and lengths are seconds."""

    id: str
    script: str = ""
    command: str = ""
    cadence: str = "daily"
    after: Sequence[str] = ()
    after_core: Sequence[str] = ()
    # A source's id, and how many run days back its partition was delivered.
    sources: Sequence[tuple[str, int]] = ()
    # A writer's id and cadence, and the nearest and farthest run days back that are read.
    earlier: Sequence[tuple[str, str, int, int]] = ()
    reads: Sequence[str] = ()
    writes: Sequence[str] = ()
    variables: Mapping[str, str | Day] = field(default_factory=dict)
    engine: Engine | None = None
    encoding: str = ""
    owner: str = ""
    pool: str = ""
    retries: int | None = None
    retry_delay: int | None = None
    timeout: int | None = None
    not_before: int | None = None
    deadline: int | None = None
    # The earliest deadline of this task and all that wait for it.
    leads_to: int = LAST_MINUTE


@dataclass(frozen=True)
class Engine:
    program: str
    options: Sequence[str] = ()
    flags: Sequence[str] = ("--hivevar",)
    command: str = ""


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
    timezone: str
    start: int
    weekday: int
    day_of_month: int
    poke_interval: int
    wait_timeout: int
    engine: Engine
    variables: Mapping[str, str | Day]
    # The latest time of day that anything in the core DAG is held back to.
    core_held_until: int = 0
    periodic_in_core: Sequence[str] = ()
    max_active_tasks: int | None = None

    @property
    def folder(self) -> Path:
        return Path(os.path.normpath(Path(__file__).resolve().parent / os.environ.get("SQLDAG_ROOT", self.root)))

    def run_day(self, dag_run: Any) -> date:
        local = pendulum.instance(dag_run.logical_date or dag_run.run_after).in_timezone(self.timezone)
        return date(local.year, local.month, local.day)

    def at(self, day: date, minutes: int) -> Any:
        wall = datetime(day.year, day.month, day.day) + timedelta(minutes=minutes)
        return pendulum.datetime(*wall.timetuple()[:5], tz=self.timezone).in_timezone("UTC")

    def is_due(self, cadence: str, day: date) -> bool:
        if cadence == "monthly":
            return day.day == min(self.day_of_month, calendar.monthrange(day.year, day.month)[1])
        return cadence != "weekly" or day.weekday() == self.weekday

    def last_due(self, cadence: str, day: date) -> date:
        while not self.is_due(cadence, day):
            day -= DAY
        return day

    def values(self, day: date, own: Mapping[str, str | Day]) -> dict[str, str]:
        variables = {**self.variables, **own}
        return {name: value.on(day) if isinstance(value, Day) else value for name, value in variables.items()}


def fill(template: str, values: Mapping[str, str], quote: Callable[[str, str], str] = lambda value, _: value) -> str:
    """Replaces `{name}` and `${name}` where the name is known. Other braces may be the shell's own."""

    def value(match: re.Match[str]) -> str:
        return quote(values[match[1]], template[: match.start()]) if match[1] in values else match[0]

    return re.sub(r"\$?\{([^{}\s]+)\}", value, template)


def outside_quotes(words: str, before: str) -> str:
    """Shell words that keep their meaning where the command has opened a quote before them."""
    opened, in_comment = [""], False
    for token in re.findall(r"\\?'|\\.|\$\(|(?<!\S)#|.", before, flags=re.DOTALL):
        if in_comment:
            in_comment = token != "\n"
        elif opened[-1] == "'":
            opened[-1] = "" if token.endswith("'") else "'"
        elif token == "$(" or (token == "(" and not opened[-1]):
            opened.append("")
        elif opened[-1]:
            opened[-1] = "" if token == '"' else '"'
        elif token == ")" and len(opened) > 1:
            opened.pop()
        else:
            opened[-1], in_comment = token if token in ("'", '"') else "", token == "#"
    return words if shlex.quote(words) == words else opened[-1] + words + opened[-1]


def quoted(values: Mapping[str, str]) -> dict[str, str]:
    return {name: shlex.quote(value) for name, value in values.items()}


def in_folder(project: Project, command: str) -> str:
    # The last space keeps Airflow from taking a command that ends in .sh for a template file.
    return f"cd {shlex.quote(str(project.folder))} || exit 2\n{command} "


def task_command(project: Project, task: Task, day: date) -> str:
    values, engine = project.values(day, task.variables), task.engine or project.engine
    script, prelude = shlex.quote(str(project.folder / task.script)), ""
    if task.encoding:
        # The engines read only UTF-8 without a BOM.
        recode = "import sys; sys.stdout.buffer.write(open(sys.argv[1], encoding=sys.argv[2]).read().encode())"
        run = f"{shlex.join([sys.executable, '-c', recode])} {script} {shlex.quote(task.encoding)}"
        script, prelude = '"$copy"', f"""copy=$(mktemp) && trap 'rm -f "$copy"' EXIT && {run} > "$copy" || exit 2\n"""
    bindings = [word for name, value in values.items() for flag in engine.flags for word in (flag, f"{name}={value}")]
    words = {"script": script, "vars": shlex.join(bindings), "options": shlex.join(engine.options)}
    if not (template := task.command or engine.command):
        template, words["program"] = "{program} {options} {vars} -f {script}", shlex.quote(engine.program)
    return in_folder(project, prelude + fill(template, {**quoted(values), **words}, outside_quotes))


def source_text(project: Project, source: Source, back: int, run_day: date) -> str:
    values = project.values(project.last_due(source.cadence, run_day - back * DAY) - source.lag * DAY, {})
    # A date in the name is the reader's own, and so already the right day.
    values["table"] = fill(source.table, project.values(run_day, source.variables))
    if source.command:
        return in_folder(project, fill(source.command, quoted(values), outside_quotes))
    return fill(source.sql or "{table}/" + source.partition, values)


def states(project: Project, ti: Any, task_id: str, days: Sequence[date]) -> set[str | None]:
    """Looks in both DAGs, since tasks move between them."""
    dag_ids, slots = [project.name, f"{project.name}_core"], [project.at(day, project.start) for day in days]
    if AIRFLOW_3:
        chunks = [slots[first : first + 50] for first in range(0, len(slots), 50)]
        ask = partial(ti.get_task_states, task_ids=[task_id])
        replies = [ask(dag_id=dag_id, logical_dates=chunk) for dag_id in dag_ids for chunk in chunks]
        return {state for reply in replies for run in reply.values() for state in run.values()}
    from airflow.models import DagRun

    instances = [run.get_task_instance(task_id) for run in DagRun.find(dag_id=dag_ids, execution_date=slots)]
    return {instance.state for instance in instances if instance}


def earlier_runs_done(project: Project, task: Task, ti: Any, dag_run: Any) -> bool:
    """A run that does not exist counts as done, so that a first deployment does not hang."""
    today, done = project.run_day(dag_run), True
    for writer, cadence, nearest, farthest in task.earlier:
        within = [today - back * DAY for back in range(nearest, farthest + 1)]
        days = {project.last_due(cadence, within[0]), *(day for day in within if project.is_due(cadence, day))}
        days.discard(today)
        if not days or states(project, ti, writer, sorted(days)) <= {"success", "removed"}:
            continue
        for day in sorted(days):
            found = states(project, ti, writer, [day]) - {"removed"}
            if found and found <= set(NOT_DONE):
                raise AirflowFailException(f"{writer} stands failed on {day}: repair that run, then clear this task")
            done = done and (not found or "success" in found)
    return done


def alert(project: Project, event: str, message: str, owner: str, context: Any) -> None:
    day, task_id = project.run_day(context["dag_run"]), context["ti"].task_id
    text = f"{project.name}, run of {day}: {message}" + (f" (owner: {owner})" if owner else "")
    bodies = {
        "SLACK_WEBHOOK_URL": {"text": text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")},
        "SQLDAG_WEBHOOK_URL": {"text": text, "event": event, "task": task_id, "date": str(day), "owner": owner},
    }
    for variable, body in bodies.items():
        if url := os.environ.get(variable):
            try:
                request = urllib.request.Request(url, json.dumps(body).encode(), {"Content-Type": "application/json"})
                urllib.request.urlopen(request, timeout=20).close()
            except (OSError, ValueError) as error:
                # The error's own words may hold the URL, which is a secret.
                logging.getLogger(__name__).error("cannot post the alert to %s: %s", variable, type(error).__name__)


def alert_if_late(project: Project, task: Task, context: Any) -> None:
    run, deadline = context["dag_run"], task.deadline or 0
    if "backfill" not in str(run.run_type).lower() and pendulum.now() > project.at(project.run_day(run), deadline):
        message = f"{task.id} finished after its deadline of {deadline // 60:02}:{deadline % 60:02}"
        alert(project, "late", message, task.owner, context)


class Dag(DAG):
    def __hash__(self) -> int:
        # Airflow's own hash takes in every task id, and is worked out again for each edge.
        return hash(self.dag_id)


class SkipWhatIsNotDue(ShortCircuitOperator):
    """Skips before anything else runs, so that tonight's failure of an input never reaches a task that is not due."""

    def execute(self, context: Any) -> None:
        tasks = [context["dag"].get_task(task_id) for task_id in self.python_callable(context["dag_run"])]
        if tasks and AIRFLOW_3:
            self.skip(ti=context["ti"], tasks=tasks)
        elif tasks:
            run = context["dag_run"]
            self.skip(dag_run=run, execution_date=run.logical_date, tasks=tasks, map_index=-1)


class Builder:
    def __init__(self, project: Project, is_core: bool, sources: Sequence[Source]) -> None:
        self.project, self.is_core = project, is_core
        self.sources = {source.id: source for source in sources}
        self.texts: dict[str, Callable[[date], str]] = {}
        # For each of the DAG's tasks, the cadences on whose days it is needed.
        self.cadences: dict[str, set[str]] = {}
        limits = {"max_active_tasks": project.max_active_tasks} if project.max_active_tasks else {}
        self.dag = Dag(
            f"{project.name}_core" if is_core else project.name,
            schedule=CronTriggerTimetable(
                f"{project.start % 60} {project.start // 60} * * *", timezone=project.timezone
            ),
            start_date=pendulum.datetime(2000, 1, 1, tz=project.timezone),
            catchup=False,
            tags=["sqldag"],
            user_defined_macros={"sqldag_text": lambda task_id, run: self.texts[task_id](project.run_day(run))},
            default_args={"trigger_rule": "none_failed", "weight_rule": "absolute", "do_xcom_push": False},
            **limits,
        )

    def priority(self, leads_to: int) -> int:
        return (CORE_PRIORITY if self.is_core else 0) + LAST_MINUTE - leads_to + 1

    def add_task(self, task: Task) -> None:
        options = {"owner": task.owner or None, "pool": task.pool or None, "retries": task.retries}
        lengths = {"retry_delay": task.retry_delay, "execution_timeout": task.timeout}
        facts = [("Script", task.script), ("Command", task.command)]
        facts += [("Reads", ", ".join(task.reads)), ("Writes", ", ".join(task.writes))]
        lines = [line for title, text in facts if text for line in f"{title}: {text}".splitlines()]
        self.texts[task.id], self.cadences[task.id] = partial(task_command, self.project, task), {task.cadence}
        BashOperator(
            dag=self.dag,
            task_id=task.id,
            bash_command=TEXT,
            skip_on_exit_code=None,
            priority_weight=self.priority(task.leads_to),
            doc_md="".join(f"\n    {line}" for line in lines).join(["Generated by sqldag.\n", "\n"]),
            on_failure_callback=partial(alert, self.project, "failed", f"{task.id} failed", task.owner),
            on_success_callback=None if task.deadline is None else partial(alert_if_late, self.project, task),
            **{name: value for name, value in options.items() if value is not None},
            **{name: timedelta(seconds=value) for name, value in lengths.items() if value is not None},
        )

    def waits(self, task: Task) -> Iterator[tuple[str, Callable[[str], Any]]]:
        """The id of each sensor that a task needs, and how to make it."""
        for upstream in task.after_core:
            yield f"wait.core.{upstream}", partial(self.core_sensor, upstream)
        for source, back in task.sources:
            suffix = f".back_{back}" if back else ""
            yield f"wait.source.{source}{suffix}", partial(self.source_sensor, self.sources[source], back)
        if task.earlier:
            yield f"wait.earlier.{task.id}", partial(self.earlier_sensor, task)
        if task.not_before is not None:
            time = f"{task.not_before // 60:02}{task.not_before % 60:02}"
            yield f"wait.until.{time}", partial(self.clock_sensor, task.not_before)

    def connect(self, task: Task) -> None:
        operator = self.dag.task_dict[task.id]
        for upstream in task.after:
            self.dag.task_dict[upstream] >> operator
        for sensor_id, make in self.waits(task):
            sensor = self.dag.task_dict.get(sensor_id) or make(sensor_id)
            sensor.priority_weight = max(sensor.priority_weight, operator.priority_weight)
            self.cadences.setdefault(sensor_id, set()).add(task.cadence)
            sensor >> operator

    def sensor(self, kind: Any, task_id: str, held_until: int | None = None, **options: Any) -> Any:
        """Time spent before `held_until` does not count toward the timeout."""

        def extend_timeout(context: Any) -> None:
            run = context["dag_run"]
            ahead = self.project.at(self.project.run_day(run), held_until or 0) - (run.start_date or pendulum.now())
            context["task"].timeout += max(0, int(ahead.total_seconds()))

        defaults = {"poke_interval": self.project.poke_interval, "timeout": self.project.wait_timeout}
        hook = extend_timeout if held_until else None
        return kind(dag=self.dag, task_id=task_id, mode="reschedule", pre_execute=hook, **{**defaults, **options})

    def core_sensor(self, upstream: str, task_id: str) -> Any:
        def alert_at_timeout(context: Any) -> None:
            # A core task that fails has already raised its own alert.
            if "Timeout" in type(context.get("exception")).__name__:
                alert(self.project, "failed", f"gave up waiting for the core task {upstream}", "", context)

        is_periodic = upstream in self.project.periodic_in_core
        return self.sensor(
            ExternalTaskSensor,
            task_id,
            self.project.core_held_until,
            external_dag_id=f"{self.project.name}_core",
            external_task_id=upstream,
            execution_date_fn=lambda _, **context: self.slot(context["dag_run"]),
            allowed_states=["success", "skipped"] if is_periodic else ["success"],
            failed_states=FAILED if is_periodic else NOT_DONE,
            on_failure_callback=alert_at_timeout,
        )

    def slot(self, dag_run: Any, cadence: str = "daily", back: int = 0) -> Any:
        day = self.project.last_due(cadence, self.project.run_day(dag_run) - back * DAY)
        return self.project.at(day, self.project.start)

    def earlier_sensor(self, task: Task, task_id: str) -> Any:
        message = f"{task.id} cannot start, as an earlier run that it reads has not succeeded"
        return self.sensor(
            PythonSensor,
            task_id,
            python_callable=lambda ti, dag_run: earlier_runs_done(self.project, task, ti, dag_run),
            doc_md="Waits for earlier runs of:\n" + "".join(f"\n    {writer}" for writer, *_ in task.earlier) + "\n",
            on_failure_callback=partial(alert, self.project, "failed", message, task.owner),
        )

    def clock_sensor(self, minutes: int, task_id: str, cadence: str = "daily") -> Any:
        def has_come(dag_run: Any) -> bool:
            day = self.project.last_due(cadence, self.project.run_day(dag_run))
            return bool(datetime.now(timezone.utc) >= self.project.at(day, minutes))

        return self.sensor(PythonSensor, task_id, minutes, python_callable=has_come)

    def source_sensor(self, source: Source, back: int, task_id: str) -> Any:
        self.texts[task_id] = partial(source_text, self.project, source, back)
        options: dict[str, Any]
        if source.command:
            kind, options = BashSensor, {"bash_command": TEXT, "retry_exit_code": 1}
        elif source.sql:
            from airflow.providers.common.sql.sensors.sql import SqlSensor

            kind, options = SqlSensor, {"conn_id": source.connection, "sql": TEXT}
            # Some drivers give every cell as text, and "0" is true to Python.
            options["success"] = lambda cell: bool(cell) and str(cell).lower() not in ("0", "false")
        elif source.partition:
            from airflow.providers.apache.hive.sensors.named_hive_partition import NamedHivePartitionSensor

            connection = source.connection or "metastore_default"
            kind, options = NamedHivePartitionSensor, {"partition_names": [TEXT], "metastore_conn_id": connection}
        elif source.dag:
            kind, options = ExternalTaskSensor, {"external_dag_id": source.dag, "external_task_id": source.task or None}
            options["failed_states"] = FAILED if source.task else ["failed"]
            offset = timedelta(seconds=source.offset)
            options["execution_date_fn"] = lambda _, **context: (
                self.slot(context["dag_run"], source.cadence, back) - offset
            )
        else:
            return self.clock_sensor(source.ready_by or 0, task_id, source.cadence)
        message = f"the source {source.table} did not arrive"
        options["on_failure_callback"] = partial(alert, self.project, "failed", message, source.owner)
        options["timeout"] = source.timeout or self.project.wait_timeout
        return self.sensor(kind, task_id, source.ready_by, **options)

    def add_calendar(self) -> None:
        periodic = {task_id: cadences for task_id, cadences in self.cadences.items() if "daily" not in cadences}

        def not_due(dag_run: Any) -> list[str]:
            day = self.project.run_day(dag_run)
            return [task for task, own in periodic.items() if not any(self.project.is_due(one, day) for one in own)]

        if periodic:
            below = [task for task in self.dag.tasks if task.task_id in periodic or not task.upstream_task_ids]
            options = {"priority_weight": self.priority(0), "retries": 3, "retry_delay": timedelta(seconds=30)}
            SkipWhatIsNotDue(dag=self.dag, task_id="wait.calendar", python_callable=not_due, **options) >> below


def build(project: Project, is_core: bool, sources: Sequence[Source], tasks: Sequence[Task]) -> Any:
    builder = Builder(project, is_core, sources)
    for task in tasks:
        builder.add_task(task)
    for task in tasks:
        builder.connect(task)
    builder.add_calendar()
    return builder.dag
