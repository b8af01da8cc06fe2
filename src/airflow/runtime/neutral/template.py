"""Jinja and date macros, with the names that `sqldag check` gave them."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any


def rendered(
    text: str,
    folders: Sequence[str],
    end: str,
    zone: str,
    unit: str,
    values: Mapping[str, str],
    typed: Sequence[str],
    encoding: str,
) -> str:
    """`end` is the scheduled hour on the wall clock, and `typed` are the variables that may be numbers or truths."""
    # Only a template's own task pays for these imports.
    import datetime

    import dateutil.parser
    import dateutil.relativedelta
    import dateutil.tz
    import jinja2.sandbox
    import pendulum as clock

    def value(name: str, text: str) -> Any:
        if name in typed and re.fullmatch(r"true|false|0|-?[1-9]\d{0,17}", text):
            return text == "true" if text.isalpha() else int(text)
        return text

    def ds_format(ds: str, input_format: str, output_format: str) -> str:
        return datetime.datetime.strptime(ds, input_format).strftime(output_format)

    def ds_add(ds: str, days: int) -> str:
        return str(dateutil.parser.isoparse(ds).date() + datetime.timedelta(days))

    last: Any = clock.parse(end, tz=zone)
    start, before = last.subtract(**{unit: 1}), last.subtract(**{unit: 2})
    filters = {"ds": "%Y-%m-%d", "ds_nodash": "%Y%m%d", "ts_nodash": "%Y%m%dT%H%M%S"}
    filters["ts_nodash_with_tz"] = "%Y%m%dT%H%M%S%z"
    days = {"": start, "next_": last, "prev_": before, "yesterday_": start.add(days=-1), "tomorrow_": start.add(days=1)}
    names = {prefix + name: day.strftime(filters[name]) for prefix, day in days.items() for name in ("ds", "ds_nodash")}
    names |= dict.fromkeys(["execution_date", "logical_date", "data_interval_start"], start)
    names |= {"data_interval_end": last, "next_execution_date": last, "prev_execution_date": before}
    names |= {"ts": start.isoformat(), "ts_nodash": start.strftime(filters["ts_nodash"])}
    macros = {"datetime": datetime.datetime, "timedelta": datetime.timedelta, "dateutil": dateutil}
    names["macros"] = macros | {"ds_add": ds_add, "ds_format": ds_format}
    names["params"] = {name.removeprefix("params."): value(name, text) for name, text in values.items()}
    loader = jinja2.FileSystemLoader(folders, encoding)
    jinja = jinja2.sandbox.SandboxedEnvironment(loader=loader, undefined=jinja2.StrictUndefined)
    jinja.filters |= {name: lambda time, form=form: time.strftime(form) for name, form in filters.items()}
    jinja.filters["ts"] = lambda time: time.isoformat()
    jinja.globals |= names | names["params"]
    return str(jinja.from_string(text).render())


def expanded(text: str, macros: Mapping[str, str], template: Mapping[str, Any] | None) -> str:
    text = rendered(text, **template) if template else text
    for typed, value in macros.items():
        text = text.replace(typed, value)
    return text
