"""The sensors that a DAG's tasks wait behind."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta, timezone
from functools import partial
from typing import Any

from .alerts import Event, alert
from .neutral.commands import source_text
from .neutral.model import Delivery, Project, Source, Task, Wait
from .neutral.periods import DAY, HOUR, Period
from .neutral.records import FAILED, last_success
from .neutral.waits import EarlierRunError, back_to_last_success, runs_done, runs_read
from .operators import CommandSensor, TaskSensor, for_every_text
from .runs import AirflowRuns, planned_in
from .versions import AirflowSkipException, PythonSensor, final_failure

# What a macro returns is not rendered again, so no text of the user's is ever read as Jinja.
TEXT = "{{ sqldag_text(task.task_id, dag_run) }}"
SENSOR_RETRIES = 3


@dataclass
class Sensors:
    project: Project
    is_hourly: bool
    sources: dict[str, Source]
    dag: Any = None
    # What `TEXT` stands for, by task id.
    texts: dict[str, Callable[[Period], str]] = field(default_factory=dict)
    # The tasks behind each sensor, by its id.
    readers: dict[str, list[Task]] = field(default_factory=dict)

    def period(self, dag_run: Any) -> Period:
        return self.project.calendar.of(dag_run, self.is_hourly)

    def alert(self, message: str, owner: str, cause: str = "") -> Callable[[Any], None]:
        return partial(alert, self.project, self.is_hourly, Event("failed", message, owner, cause))

    def is_wanted(self, task_id: str, dag_run: Any) -> bool:
        """An extra run has its planned tasks and their sensors. The rerun has seen to the core tasks before it."""
        planned = planned_in(dag_run)
        if planned is None or task_id in planned:
            return True
        return not task_id.startswith("wait.core.") and any(it.id in planned for it in self.readers.get(task_id, []))

    def skip_unless_wanted(self, context: Any) -> None:
        if not self.is_wanted(context["ti"].task_id, context["dag_run"]):
            raise AirflowSkipException("this run of `sqldag rerun` is for other tasks")

    def needed_by(self, task: Task) -> Iterator[tuple[str, Callable[[str], Any]]]:
        """The id of each sensor that a task needs, and how to make it."""
        for sensor_id, upstream in task.after_core:
            yield sensor_id, partial(self.for_core, upstream)
        for sensor_id, *delivery in task.sources:
            yield sensor_id, partial(self.for_newest_delivery, Delivery(*delivery))
        for sensor_id, *wait in task.earlier_deliveries:
            [newest] = [Delivery(*row[1:]) for row in task.sources if row[1] == wait[0]]
            yield sensor_id, partial(self.for_earlier_deliveries, Wait(*wait), newest)
        if task.earlier:
            message = f"{task.id} cannot start, as an earlier run that it reads has not succeeded"
            yield task.earlier_sensor, partial(self.for_runs, task, task.earlier, self.alert(message, task.owner))
        for sensor_id, *wait in task.hours:
            on_failure = self.alert(f"gave up waiting for hours of {wait[0]}", "")
            yield sensor_id, partial(self.for_runs, task, [wait], on_failure)
        if task.not_before:
            yield task.not_before[0], partial(self.for_clock, task.not_before[1])
        if task.not_before_minute:
            yield task.not_before_minute[0], partial(self.for_minute, task.not_before_minute[1])

    def make(self, kind: Any, task_id: str, held_until: int | None = None, **options: Any) -> Any:
        """Time spent before `held_until` does not count toward the timeout."""

        def prepare(context: Any) -> None:
            self.skip_unless_wanted(context)
            if held_until and not self.is_hourly:
                run = context["dag_run"]
                until = self.project.calendar.at(self.period(run).day, held_until)
                context["task"].timeout += max(0, int((until - (run.start_date or until)).total_seconds()))

        interval = self.project.poke_interval
        defaults = {"poke_interval": interval, "timeout": self.project.wait_timeout}
        defaults |= {"retries": SENSOR_RETRIES, "retry_delay": interval}
        return kind(dag=self.dag, task_id=task_id, mode="reschedule", pre_execute=prepare, **(defaults | options))

    def for_core(self, upstream: str, task_id: str) -> Any:
        """It goes on waiting while the core task stands failed, so that a repair there is all that is needed."""
        is_periodic = upstream in self.project.periodic_in_core
        return self.make(
            TaskSensor,
            task_id,
            self.project.core_held_until,
            external_dag_id=self.project.dag_id(self.is_hourly, True),
            external_task_id=upstream,
            execution_date_fn=lambda _, **context: self.period(context["dag_run"]).slot,
            allowed_states=["success", "skipped"] if is_periodic else ["success"],
            on_failure_callback=self.alert(f"gave up waiting for the core task {upstream}", ""),
        )

    def for_runs(
        self, task: Task, rows: Sequence[Sequence[Any]], on_failure: Callable[[Any], None], task_id: str
    ) -> Any:
        waits = [Wait(*row) for row in rows]

        def are_done(ti: Any, dag_run: Any) -> bool:
            reader, records = self.period(dag_run), partial(AirflowRuns, self.project, ti)
            try:
                return runs_done(
                    self.project, back_to_last_success(self.project, records, task, waits, reader), records, reader
                )
            except EarlierRunError as error:
                raise final_failure(str(error)) from None

        return self.make(
            PythonSensor,
            task_id,
            python_callable=are_done,
            doc_md="Waits for runs of:\n" + "".join(dict.fromkeys(f"\n    {wait.id}" for wait in waits)) + "\n",
            on_failure_callback=on_failure,
        )

    def for_clock(self, minutes: int, task_id: str, day_of: Callable[[Period], date] = lambda run: run.day) -> Any:
        def has_come(dag_run: Any) -> bool:
            return bool(datetime.now(timezone.utc) >= self.project.calendar.at(day_of(self.period(dag_run)), minutes))

        return self.make(PythonSensor, task_id, minutes, python_callable=has_come)

    def for_minute(self, minute: int, task_id: str) -> Any:
        def has_come(dag_run: Any) -> bool:
            pause = timedelta(minutes=minute - self.project.calendar.minute)
            return datetime.now(timezone.utc) >= self.period(dag_run).slot + pause

        return self.make(PythonSensor, task_id, python_callable=has_come)

    def newest(self, delivery: Delivery, reader: Period) -> list[Period]:
        """The source's periods that make up the delivery, the newest first."""
        clock, cadence = self.project.calendar, self.sources[delivery.source].cadence
        if cadence == "hourly" and reader.hour:
            return [clock.hourly(reader.slot - delivery.back * HOUR)]
        day = reader.day - delivery.back * DAY
        if cadence == "hourly":
            return (clock.hours_of(day) + clock.hours_ahead(day, delivery.ahead))[::-1]
        if reader.hour and delivery.hours_back is not None:
            day = (reader.hour + (1 - delivery.hours_back) * HOUR).date()
        return [clock.last_due(cadence, clock.daily(day))]

    def for_newest_delivery(self, delivery: Delivery, task_id: str) -> Any:
        source = self.sources[delivery.source]
        if source.command or source.sql or source.partition or source.dag:
            return self.for_source(delivery, lambda _, reader: self.newest(delivery, reader), task_id)
        return self.for_clock(source.ready_by or 0, task_id, lambda reader: self.newest(delivery, reader)[-1].day)

    def for_earlier_deliveries(self, wait: Wait, newest: Delivery, task_id: str) -> Any:
        """It asks only for what its readers have not read before, which on most nights is nothing."""
        clock = self.project.calendar

        def unread(ti: Any, reader: Period) -> list[Period]:
            earlier = set(runs_read(clock, wait, reader)) - set(self.newest(newest, reader))
            periods: set[Period] = set()
            for task in self.readers[task_id]:
                if clock.is_due(task.cadence, reader):
                    last = last_success(self.project, partial(AirflowRuns, self.project, ti), task, reader)
                    periods |= (
                        earlier - {*runs_read(clock, wait, last), *self.newest(newest, last)} if last else earlier
                    )
            return sorted(periods, reverse=True)

        return self.for_source(newest, unread, task_id)

    def for_source(self, newest: Delivery, periods: Callable[[Any, Period], list[Period]], task_id: str) -> Any:
        """`periods` gives the deliveries to ask for, from the sensor's task instance and its run's period."""
        clock, source = self.project.calendar, self.sources[newest.source]

        def text(delivered: Period, reader: Period) -> str:
            lag = source.lag * DAY
            if not delivered.hour:
                return source_text(self.project, source, clock.daily(delivered.day - lag), reader)
            return source_text(
                self.project, source, Period(delivered.slot, delivered.day - lag, delivered.hour - lag), reader
            )

        def texts(ti: Any, dag_run: Any) -> list[Any]:
            reader = self.period(dag_run)
            distinct = list(dict.fromkeys(text(period, reader) for period in periods(ti, reader)))
            # The sensor of Hive's partitions takes all their names at once.
            return [distinct] if source.partition and distinct else distinct

        def their_dates(_: Any, **context: Any) -> list[datetime]:
            delivered = periods(context["ti"], self.period(context["dag_run"]))
            return [period.slot - timedelta(seconds=source.offset) for period in delivered]

        self.texts[task_id] = lambda reader: text(self.newest(newest, reader)[0], reader)
        options: dict[str, Any]
        if source.command:
            kind, options = for_every_text(CommandSensor, "bash_command"), {"bash_command": TEXT, "retry_exit_code": 1}
        elif source.sql:
            from airflow.providers.common.sql.sensors.sql import SqlSensor

            kind, options = for_every_text(SqlSensor, "sql"), {"conn_id": source.connection, "sql": TEXT}
            # Some drivers give every cell as text, and "0" is true to Python.
            options["success"] = lambda cell: bool(cell) and str(cell).lower() not in ("0", "false")
        elif source.partition:
            from airflow.providers.apache.hive.sensors.named_hive_partition import NamedHivePartitionSensor

            kind, options = for_every_text(NamedHivePartitionSensor, "partition_names"), {"partition_names": [TEXT]}
            options["metastore_conn_id"] = source.connection or "metastore_default"
        else:
            kind, options = TaskSensor, {"external_dag_id": source.dag, "external_task_id": source.task or None}
            options |= {"failed_states": FAILED if source.task else ["failed"], "execution_date_fn": their_dates}
        options["on_failure_callback"] = self.alert(
            f"the source {source.table} did not arrive", source.owner, source.table
        )
        options["timeout"] = source.timeout or self.project.wait_timeout
        sensor = self.make(kind, task_id, source.ready_by, **options)
        sensor.texts = texts
        return sensor
