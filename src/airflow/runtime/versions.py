"""What Airflow 2 and Airflow 3 keep in different places."""

from __future__ import annotations

from typing import Any

import airflow

VERSION = tuple(int(part) for part in airflow.__version__.split(".")[:2])
if VERSION < (2, 10):
    raise RuntimeError(f"these DAGs need Airflow 2.10 or later, and this is {airflow.__version__}")
AIRFLOW_3 = VERSION >= (3, 0)
if AIRFLOW_3:
    from airflow.providers.standard.hooks.subprocess import SubprocessHook
    from airflow.providers.standard.operators.bash import BashOperator
    from airflow.providers.standard.operators.python import ShortCircuitOperator
    from airflow.providers.standard.sensors.bash import BashSensor
    from airflow.providers.standard.sensors.external_task import ExternalTaskSensor
    from airflow.providers.standard.sensors.python import PythonSensor
    from airflow.sdk import DAG, Asset, BaseSensorOperator

    try:
        from airflow.sdk import CronTriggerTimetable
        from airflow.sdk.exceptions import (
            AirflowException,
            AirflowFailException,
            AirflowRescheduleException,
            AirflowSkipException,
        )
    except ImportError:
        from airflow.exceptions import (
            AirflowException,
            AirflowFailException,
            AirflowRescheduleException,
            AirflowSkipException,
        )
        from airflow.timetables.trigger import CronTriggerTimetable
    try:
        from airflow.sdk.log import mask_secret
    except ImportError:
        from airflow.sdk.execution_time.secrets_masker import mask_secret
else:
    from airflow import DAG
    from airflow.datasets import Dataset as Asset
    from airflow.exceptions import (
        AirflowException,
        AirflowFailException,
        AirflowRescheduleException,
        AirflowSkipException,
    )
    from airflow.hooks.subprocess import SubprocessHook
    from airflow.operators.bash import BashOperator
    from airflow.operators.python import ShortCircuitOperator
    from airflow.sensors.base import BaseSensorOperator
    from airflow.sensors.bash import BashSensor
    from airflow.sensors.external_task import ExternalTaskSensor
    from airflow.sensors.python import PythonSensor
    from airflow.timetables.trigger import CronTriggerTimetable
    from airflow.utils.log.secrets_masker import mask_secret


def final_failure(message: str) -> Any:
    """An exception that ends a task with no retry. Its alert shows the message."""
    error = AirflowFailException(message)
    error.engine_line = message
    return error
