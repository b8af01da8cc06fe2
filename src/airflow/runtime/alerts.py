"""What the DAGs themselves post when a task fails or ends late."""

from __future__ import annotations

import json
import logging
import os
import re
import time
import urllib.error
import urllib.request
from datetime import datetime, timedelta, timezone
from typing import Any, NamedTuple

from .neutral.model import Project, Task
from .neutral.periods import runs_hourly
from .runs import AirflowRuns, is_repeated, planned_in
from .variables import noted

SECRET_NAME = r"(?:passw(?:or)?d|pwd|secret|token|credential|access[._-]?key)"
SECRET = re.compile(
    rf"""(?i)({SECRET_NAME}[\w.-]*['"]?\s*=\s*['"]?|--{SECRET_NAME}\s+['"]?|://[^\s/:@]+:(?=\S*@)|beeline\b.*\s-p\s+)"""
    r"""[^\s'";&@]+"""
)
POST_TRIES, MAX_PAUSE_SECONDS = 4, 30
SEVERITIES = {"failed": "critical", "warning": "warning", "late": "warning", "resolve": "info"}


class Event(NamedTuple):
    # One of the `SEVERITIES`.
    kind: str
    message: str
    owner: str
    # The task or source that it is about, as sqldag calls it. It is empty for a helper task's own trouble.
    cause: str = ""


def masked(text: str, project: Project) -> str:
    """For a line of an engine's output, of which nothing is known but its looks and the secrets that it was given."""
    for secret in sorted(project.secrets, key=len, reverse=True):
        text = text.replace(secret, "***")
    for name, value in os.environ.items():
        if len(value) >= 6 and name not in ("PWD", "OLDPWD") and re.search(rf"(?i){SECRET_NAME}|webhook", name):
            text = text.replace(value, "***")
    return SECRET.sub(r"\1***", text)


def post(url: str, body: dict[str, str]) -> None:
    for tried in range(1, POST_TRIES + 1):
        try:
            request = urllib.request.Request(url, json.dumps(body).encode(), {"Content-Type": "application/json"})
            urllib.request.urlopen(request, timeout=20).close()
            return
        except urllib.error.HTTPError as error:
            if error.code != 429 or tried == POST_TRIES:
                raise
            asked = error.headers.get("Retry-After", "")
            time.sleep(min(int(asked) if asked.isdigit() else tried, MAX_PAUSE_SECONDS))


def alert(project: Project, is_hourly: bool, event: Event, context: Any) -> None:
    period, ti = project.calendar.of(context["dag_run"], is_hourly), context["ti"]
    error, log = getattr(context.get("exception"), "engine_line", ""), str(getattr(ti, "log_url", ""))
    head = f"{project.name}, run of {period}: {event.message}" + (f" (owner: {event.owner})" if event.owner else "")
    lines = [head, error, log and f"Log: {log}"]
    if event.kind == "failed" and event.cause and "sqldag rerun" not in error:
        lines.append(f"Next: fix the cause, and run `{project.rerun_command(event.cause, period)}`")
    text = "\n".join(line for line in lines if line)
    facts = {"event": event.kind, "task": ti.task_id, "date": str(project.calendar.wall(period.slot).date())}
    # `sqldag watch` gives its alerts about the same cause the same key, so that a pager joins them.
    facts["key"] = f"{project.name}/{project.calendar.label(period)}/{event.cause or ti.task_id}"
    facts |= {"severity": SEVERITIES[event.kind], "owner": event.owner, "error": error, "log_url": log}
    bodies = {"SQLDAG_WEBHOOK_URL": {"text": text, **facts}}
    if event.kind != "resolve":
        bodies["SLACK_WEBHOOK_URL"] = {"text": text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")}
    for variable, body in bodies.items():
        if url := os.environ.get(variable):
            try:
                post(url, body)
            except (OSError, ValueError) as failure:
                # The error's own words may hold the URL, which is a secret.
                logging.getLogger(__name__).error("cannot post the alert to %s: %s", variable, type(failure).__name__)


def is_watched(project: Project) -> bool:
    """`sqldag watch` renews this note at each scan. It tells of late tasks itself, with one message for each cause."""
    until = noted(f"sqldag_{project.name}_watched_until")
    return until.isdigit() and time.time() < int(until)


def may_follow_a_failure(project: Project, task: Task, context: Any) -> bool:
    """A task that is cleared has had an earlier try. One in an extra run may have failed in another of its period."""
    ti, is_hourly = context["ti"], runs_hourly(task.cadence)
    if ti.try_number > 1 or planned_in(context["dag_run"]) is None:
        return bool(ti.try_number > 1)
    period = project.calendar.of(context["dag_run"], is_hourly)
    return "failed" in AirflowRuns(project, ti, task.id, is_hourly).extra_states(period)


def alert_on_success(project: Project, task: Task, context: Any) -> None:
    run, is_hourly = context["dag_run"], runs_hourly(task.cadence)
    if is_repeated(run):
        if os.environ.get("SQLDAG_WEBHOOK_URL") and may_follow_a_failure(project, task, context):
            alert(project, is_hourly, Event("resolve", f"{task.id} has succeeded", task.owner, task.name), context)
        return
    if task.deadline is None:
        return
    period, minutes = project.calendar.of(run, is_hourly), task.deadline
    due = period.slot + timedelta(minutes=minutes) if is_hourly else project.calendar.at(period.day, minutes)
    if datetime.now(timezone.utc) > due and not is_watched(project):
        deadline = f"{minutes}m" if is_hourly else f"{minutes // 60:02}:{minutes % 60:02}"
        message = f"{task.id} finished after its deadline of {deadline}"
        alert(project, is_hourly, Event("late", message, task.owner, task.name), context)
