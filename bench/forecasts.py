"""Scores the forecast against a plain Monte Carlo, on projects that nights.py or flowbench.py have written."""

import argparse
import csv
import json
import random
import re
import statistics
import subprocess
from collections import defaultdict
from datetime import datetime
from graphlib import TopologicalSorter
from pathlib import Path

DRAWS, NIGHTS_DRAWN_FROM = 150, 90


class PlainMonteCarlo:
    """It draws each task's wait and run from its own last nights, scaled by tonight's load, given the time spent."""

    def __init__(self, folder: Path) -> None:
        self.inputs: dict[str, list[str]] = defaultdict(list)
        for edge in csv.DictReader((folder / "edges.csv").read_text().splitlines()):
            self.inputs[edge["downstream"]] += [edge["upstream"]] if edge["upstream"] else []
        self.order = list(TopologicalSorter(self.inputs).static_order())
        # For each night, each task's finish in seconds since 1970.
        self.ends: dict[str, dict[str, float]] = defaultdict(dict)
        for run in csv.DictReader((folder / "runs.csv").read_text().splitlines()):
            self.ends[run["date"]][run["task"]] = datetime.fromisoformat(run["end"]).timestamp()
        self.lengths = {
            day: {task: end - self.ready(task, day) for task, end in ends.items()} for day, ends in self.ends.items()
        }
        settings = (folder / "sqldag.yml").read_text()
        found = re.findall(r'(\S+): \{ ?deadline: "(\d+):(\d+)"', settings)
        self.deadlines = {task: int(hours) * 3600 + int(minutes) * 60 for task, hours, minutes in found}
        self.chance = random.Random(1)

    def ready(self, task: str, day: str) -> float:
        return max((self.ends[day][other] for other in self.inputs[task]), default=midnight(day))

    def chances(self, day: str, now: float) -> dict[str, float]:
        earlier = sorted(other for other in self.ends if other < day)[-NIGHTS_DRAWN_FROM:]
        past = {task: [self.lengths[other][task] for other in earlier] for task in self.order}
        ended = [task for task in self.order if self.ends[day][task] <= now]
        ratios = [self.lengths[day][task] / max(statistics.median(past[task]), 1) for task in ended]
        load = statistics.median(ratios) if ratios else 1
        finishes = {task: [self.ends[day][task]] * DRAWS for task in ended}
        for task in (task for task in self.order if task not in finishes):
            spent = max(now - self.ready(task, day), 0)
            possible = [length * load for length in past[task] if length * load >= spent] or [spent]
            starts = map(
                max, zip([midnight(day)] * DRAWS, *(finishes[other] for other in self.inputs[task]), strict=True)
            )
            drawn = self.chance.choices(possible, k=DRAWS)
            finishes[task] = [start + length for start, length in zip(starts, drawn, strict=True)]
        return {
            task: sum(end > midnight(day) + due for end in finishes[task]) / DRAWS
            for task, due in self.deadlines.items()
        }


def midnight(day: str) -> float:
    return datetime.fromisoformat(f"{day}T00:00Z").timestamp()


def brier_scores(folder: Path, binary: str) -> tuple[float, float]:
    """Ours, and that of the plain Monte Carlo on the same forecasts."""
    command = [binary, "-C", str(folder), "backtest", "--at", "01:30,03:00", "--cases", "--format", "json"]
    cases = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)["cases"]
    plain = PlainMonteCarlo(folder)
    chances = {
        now: plain.chances(now[:10], datetime.fromisoformat(now).timestamp())
        for now in sorted({it["now"] for it in cases})
    }
    ours = statistics.mean((case["p_late"] - case["late"]) ** 2 for case in cases)
    return ours, statistics.mean((chances[case["now"]][case["id"]] - case["late"]) ** 2 for case in cases)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--binary", default="sqldag")
    arguments = parser.parse_args()
    scores = [brier_scores(folder, arguments.binary) for folder in arguments.folders]
    for folder, (ours, plain) in zip(arguments.folders, scores, strict=True):
        print(f"{folder.name}: {ours:.4f} against {plain:.4f}")
    ours, plain = (statistics.mean(column) for column in zip(*scores, strict=True))
    print(f"mean: {ours:.4f} against {plain:.4f}, which is {1 - ours / plain:.0%} lower")
