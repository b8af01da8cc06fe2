"""Loads generated DAG files and compares them with the graph. Takes the expectations as JSON on stdin."""

from __future__ import annotations

import graphlib
import importlib
import importlib.util
import json
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

CORE_WAIT, RUN_WAITS = "wait.core.", ("wait.earlier.", "wait.hours.")


def differences(what: str, expected: set[Any], found: set[Any]) -> Iterator[str]:
    yield from (f"{what} {item} is missing" for item in sorted(expected - found))
    yield from (f"{what} {item} is not in the graph" for item in sorted(found - expected))


def compare(dags: Iterable[Any], expected: dict[str, Any]) -> Iterator[str]:
    everything = [task for dag in dags for task in dag.tasks]
    tasks = [task for task in everything if not task.task_id.startswith("wait.")]
    yield from (f"task {name} is in two DAGs" for name, times in Counter(t.task_id for t in tasks).items() if times > 1)
    yield from differences("task", {tuple(task) for task in expected["tasks"]}, {(t.dag_id, t.task_id) for t in tasks})
    inputs = {
        task.task_id: {name.removeprefix(CORE_WAIT) for name in task.upstream_task_ids} - {"wait.calendar"}
        for task in tasks
    }
    edges = {(name, task) for task, names in inputs.items() for name in names if not name.startswith("wait.until.")}
    for sensor in (task for task in everything if task.task_id.startswith(RUN_WAITS)):
        for reader in sensor.downstream_task_ids:
            edges.discard((sensor.task_id, reader))
            edges.update((f"earlier {line.strip()}", reader) for line in sensor.doc_md.splitlines()[2:])
    yield from differences("edge", {tuple(edge) for edge in expected["edges"]}, edges)
    try:
        graphlib.TopologicalSorter(inputs).prepare()
    except graphlib.CycleError as error:
        yield f"there is a cycle: {' > '.join(error.args[1])}"


def verify(folder: Path, expected: dict[str, Any]) -> dict[str, Any]:
    for path in folder.glob("*.py"):
        compile(path.read_bytes(), path.name, "exec")
    if importlib.util.find_spec("airflow") is None:
        return {"airflow": None, "findings": []}
    version = importlib.import_module("airflow").__version__
    try:
        module = importlib.import_module("airflow.dag_processing.dagbag")
    except ImportError:
        module = importlib.import_module("airflow.models.dagbag")
    bag = module.DagBag(str(folder))
    findings = [f"{Path(path).name} does not load: {error}" for path, error in bag.import_errors.items()]
    return {"airflow": version, "findings": findings or list(compare(bag.dags.values(), expected))}


if __name__ == "__main__":
    # Airflow logs to stdout, so the result goes to a file.
    Path(sys.argv[2]).write_text(json.dumps(verify(Path(sys.argv[1]), json.load(sys.stdin.buffer))))
