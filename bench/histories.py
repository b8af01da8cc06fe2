"""Writes a project without SQL: an edge list, its nights, and deadlines that are missed now and then."""

import math
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

NIGHTS, LEARNT = 150, 90
FIRST_NIGHT = datetime(2026, 3, 1, tzinfo=UTC)


class Attempt(NamedTuple):
    """Its times are minutes after its night's midnight."""

    task: str
    start: float
    end: float
    state: str = "success"


def write(
    folder: Path,
    origin: str,
    inputs: Mapping[str, Sequence[str]],
    nights: Sequence[Sequence[Attempt]],
    due: Iterable[str],
) -> None:
    """Each task in `due` gets a deadline: the 85th percentile of its first finishes, plus ten minutes."""
    rows = ["task,date,start,end,state"]
    for number, night in enumerate(nights):
        midnight = FIRST_NIGHT + timedelta(days=number)
        for attempt in night:
            start, end = (f"{midnight + timedelta(minutes=time):%FT%TZ}" for time in (attempt.start, attempt.end))
            rows.append(f"{attempt.task},{midnight:%F},{start},{end},{attempt.state}")
    learnt = [{attempt.task: attempt.end for attempt in night} for night in nights[:LEARNT]]
    tasks = ""
    for name in due:
        minutes = math.ceil(sorted(night[name] for night in learnt)[int(0.85 * LEARNT)]) + 10
        tasks += f'  {name}: {{deadline: "{minutes // 60:02}:{minutes % 60:02}"}}\n'
    edges = "".join(f"{other},{name}\n" for name, others in inputs.items() for other in others or [""])
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "sqldag.yml").write_text(f"# {origin}\nedges: edges.csv\nhistory: [runs.csv]\ntasks:\n{tasks}")
    (folder / "edges.csv").write_text(f"upstream,downstream\n{edges}")
    (folder / "runs.csv").write_text("\n".join(rows) + "\n")
