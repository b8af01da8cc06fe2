"""Airflow's variables, in which the DAGs and `sqldag watch` leave notes for later runs."""

from __future__ import annotations

import logging
from typing import Any


def variables() -> Any:
    from airflow.models import Variable

    return Variable


def noted(name: str) -> str:
    """The value of a variable. It is empty where none can be read."""
    try:
        return str(variables().get(name, default_var=""))
    except Exception:  # noqa: BLE001
        # No database is there where the file is only loaded to be verified.
        return ""


def note(name: str, value: str) -> None:
    try:
        variables().set(name, value)
    except Exception as error:  # noqa: BLE001
        # Another task may be setting it just now, and else the next one will try.
        logging.getLogger(__name__).warning("cannot set %s: %s", name, type(error).__name__)
