"""Lays out real runs of a science workflow as nights, from a clone of PoSeiDon-Workflows/FlowBench (MIT).

The runs are shuffled, cut into histories that share none, and stretched so that the median run takes two hours.
"""

import argparse
import csv
import io
import json
import random
import statistics
import zipfile
from pathlib import Path

import histories
from histories import NIGHTS, Attempt

MEDIAN_MINUTES = 120


def read_runs(archive: Path, tasks: set[str]) -> list[list[Attempt]]:
    """A job counts from the moment at which it was ready. The times are still seconds."""
    runs = []
    with zipfile.ZipFile(archive) as files:
        for name in sorted(name for name in files.namelist() if name.endswith(".csv")):
            rows = [row for row in csv.DictReader(io.StringIO(files.read(name).decode())) if row.get("") in tasks]
            if len(rows) == len(tasks) and all(row["ready"] and row["post_script_end"] for row in rows):
                first = min(float(row["ready"]) for row in rows)
                runs.append(
                    [
                        Attempt(row[""], float(row["ready"]) - first, float(row["post_script_end"]) - first)
                        for row in rows
                    ]
                )
    return runs


def write(clone: Path, workflow: str, folder: Path) -> None:
    below: dict[str, list[str]] = json.loads((clone / f"adjacency_list_dags/{workflow}.json").read_text())
    inputs = {name: [other for other in below if name in below[other]] for name in below}
    runs = read_runs(clone / f"data/{workflow}.zip", set(below))
    random.Random(1).shuffle(runs)
    stretch = MEDIAN_MINUTES / statistics.median(max(attempt.end for attempt in run) for run in runs)
    nights = [[Attempt(it.task, it.start * stretch, it.end * stretch) for it in run] for run in runs]
    ends = {name: statistics.median(it.end for night in nights for it in night if it.task == name) for name in below}
    due = sorted(ends, key=ends.__getitem__)[len(ends) // 2 :]
    for number in range(len(nights) // NIGHTS):
        own = nights[number * NIGHTS : (number + 1) * NIGHTS]
        histories.write(folder / f"{workflow}_{number}", "Real runs from FlowBench (MIT).", inputs, own, due)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clone", type=Path)
    parser.add_argument("workflow")
    parser.add_argument("folder", type=Path)
    write(**vars(parser.parse_args()))
