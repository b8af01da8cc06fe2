"""Times sqldag and its peers on generated warehouses, and prints a Markdown table. `bench/run` sets it up."""

from __future__ import annotations

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import schedules
import shapes
import typing_speed
import warehouse
from peer import PEERS

HERE = Path(__file__).resolve().parent
SQLDAG = os.environ.get("SQLDAG_BINARY", str(HERE.parent / "target/dist/sqldag"))
ENVIRONMENTS = Path(os.environ["SQLDAG_TEST_ENVS"])
GIT = "git -c user.name=bench -c user.email=bench@example.com -c gc.auto=0 -c maintenance.auto=false"
LOAD_DAGS = """
import sys, airflow
if airflow.__version__.startswith("2"):
    from airflow.models import DagBag
else:
    from airflow.dag_processing.dagbag import DagBag
bag = DagBag("dags")
sys.exit(bag.import_errors or len(bag.dags) != 2)
"""


def measure(title: str, folder: Path, command: list[str], runs: int = 5, before: Callable[[], object] = tuple) -> None:
    seconds, megabytes = cost(folder, command, runs, before)
    print(f"| {title} | {seconds:.3f} s | {megabytes} MB |", flush=True)


def cost(folder: Path, command: list[str], runs: int, before: Callable[[], object] = tuple) -> tuple[float, int]:
    """The median time of a whole process, and its largest peak of memory."""
    seconds, peak = [], 0
    env = os.environ | {"SQLDAG_CACHE_DIR": str(folder / ".cache"), "AIRFLOW_HOME": str(folder / ".airflow")}
    for _ in range(runs):
        before()
        start = time.perf_counter()
        process = subprocess.Popen(
            command, cwd=folder, env=env | {"AIRFLOW__CORE__LOAD_EXAMPLES": "False"}, stdout=subprocess.DEVNULL
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds.append(time.perf_counter() - start)
        peak = max(peak, usage.ru_maxrss)
        # For sqldag, 1 only means findings.
        if os.waitstatus_to_exitcode(status) not in (0, int(command[0] == SQLDAG)):
            sys.exit(f"{' '.join(command)} failed in {folder}")
    return statistics.median(seconds), peak // 1024


def shell(folder: Path, script: str) -> None:
    subprocess.run(script, shell=True, cwd=folder, check=True, stdout=subprocess.DEVNULL)


def generate(folder: Path, scripts: int, nights: int) -> None:
    # In a process of its own, since a child's peak of memory starts from its parent's.
    options = ["--scripts", str(scripts), "--nights", str(nights)]
    subprocess.run([sys.executable, warehouse.__file__, str(folder), *options], check=True)


def edit(folder: Path) -> None:
    shell(folder, "echo 'SET spark.sql.shuffle.partitions = 8;' >> daily/dwd/t1.sql && git add daily/dwd/t1.sql")


def edit_a_filter(folder: Path) -> None:
    """The other scripts could see this edit, so the graph is linked again."""
    shell(folder, 'sed -i "s/segment <> \'/&x/" daily/dwd/t1.sql')


def checks(folder: Path, scripts: int) -> None:
    generate(folder, scripts, 0)
    shell(folder, f"git init -q && git add . && {GIT} commit -qm base && git gc -q")
    size = f"{scripts:,} scripts"
    for peer in PEERS if scripts <= 10_000 else []:
        command = [str(ENVIRONMENTS / "peers/bin/python"), str(HERE / "peer.py"), peer, "daily"]
        measure(f"{size}: {peer}", folder, command, runs=3 if peer == "polyglot-sql" else 1)
    measure(f"{size}: cold `check`", folder, [SQLDAG, "check"], before=lambda: shell(folder, "rm -rf .cache"))
    for flags in ([], ["--staged"]):
        title = f"{size}: `{' '.join(['check', *flags])}` after one edit"
        measure(title, folder, [SQLDAG, "check", *flags], before=lambda: edit(folder))
    title = f"{size}: `check` after an edit of a filter"
    measure(title, folder, [SQLDAG, "check"], before=lambda: edit_a_filter(folder))
    if scripts > 10_000:
        return
    typed = typing_speed.measure(SQLDAG, folder, os.environ | {"SQLDAG_CACHE_DIR": str(folder / ".cache")})
    print(f"| {size}: from a keystroke to its file's findings | {typed.own_file:.3f} s | {typed.megabytes} MB |")
    print(f"| {size}: from a keystroke to those of other files | {typed.other_files:.3f} s | |")
    command = [SQLDAG, "diff", "--base", "HEAD"]
    measure(f"{size}: cold `diff --base`", folder, command, before=lambda: shell(folder, "rm -rf .cache"))


def timing(folder: Path) -> None:
    generate(folder / "small", 300, 150)
    measure(
        "300 tasks, 150 nights: cold `forecast`",
        folder / "small",
        [SQLDAG, "--no-cache", "forecast", "--now", "2026-07-28T01:30"],
    )
    generate(large := folder / "large", 10_000, 90)
    size = "10,000 tasks, 90 nights"
    for command in (["deadlines"], ["bottlenecks"], ["forecast", "--now", "2026-05-29T01:30"]):
        measure(f"{size}: cold `{command[0]}`", large, [SQLDAG, "--no-cache", *command], runs=3)
    for command in (["deadlines"], ["forecast", "--now", "2026-05-29T01:30"]):
        measure(f"{size}: warm `{command[0]}`", large, [SQLDAG, *command], runs=5)
    shell(large, f"git init -q && git add . && {GIT} commit -qm base && git gc -q")
    measure(f"{size}: `check` after one edit", large, [SQLDAG, "check"], runs=7, before=lambda: edit(large))


def airflow(folder: Path) -> None:
    generate(folder, 10_000, 0)
    shell(folder, f"'{SQLDAG}' --no-cache generate 2>&1")
    for major in (2, 3):
        python = str(ENVIRONMENTS / f"airflow{major}/bin/python")
        measure(f"10,000 tasks: Airflow {major} starts and loads both files", folder, [python, "-c", LOAD_DAGS], runs=3)


def commands(first: str, last: str) -> list[str]:
    """`first` is a source, and `last` a task."""
    about_all = ["check", "graph", "lineage daily", "diff --base HEAD", "deadlines", "generate"]
    about_some = [f"impact {first}", f"why {last} {first}", f"rerun {first} --date 2026-03-02"]
    return [*about_all, *about_some, "report --out .report.html"]


def grow(title: str, folder: Path, write: Callable[[Path, int], None], lines: list[str]) -> None:
    """Prints what each command costs cold at ten times the size, and by how much that grew."""
    for size in (1, 10):
        write(own := folder / str(size), size)
        shell(own, f"git init -q && git add . && {GIT} commit -qm base && git gc -q")
    for line in lines:
        small, large = (cost(folder / size, [SQLDAG, "--no-cache", *line.split()], runs=1) for size in ("1", "10"))
        time_grew, memory_grew = (after / before for before, after in zip(small, large, strict=True))
        name = f"{title}: `{line.split()[0]}`"
        print(f"| {name} | {large[0]:.2f} s, x{time_grew:.0f} | {large[1]} MB, x{memory_grew:.0f} |", flush=True)


def growth(folder: Path) -> None:
    lines = [*commands("ods.t1", "daily.ads.t5"), "bottlenecks", "forecast --now 2026-03-30T01:30"]
    grow("20,000 scripts", folder / "scripts", lambda own, size: generate(own, 2_000 * size, 30), lines)
    lines = ["check", "deadlines", "bottlenecks", "report --out .report.html", "forecast --now 2026-03-30T01:30"]
    grow("300 nights", folder / "nights", lambda own, size: generate(own, 1_000, 30 * size), lines)


def awkward(folder: Path) -> None:
    for name, (_, size) in shapes.SHAPES.items():
        # A cycle has no order, which the other commands need.
        lines = commands("s.feed", "daily.last")[: 4 if name == "cycle" else None]
        grow(f"{name} of {size:,}", folder / name, partial(write_shape, name), lines)


def write_shape(name: str, folder: Path, tenths: int) -> None:
    shapes.write(folder, name, tenths / 10)


def compared(folder: Path) -> None:
    for name, write in schedules.FORMATS.items():
        grow(f"5,000 jobs, {name}", folder / write.__name__, partial(write_schedule, write), ["compare old"])


def write_schedule(write: Callable[[Path, int], None], folder: Path, tenths: int) -> None:
    write(folder, 500 * tenths)


def hourly(folder: Path) -> None:
    subprocess.run([sys.executable, str(HERE / "hours.py"), str(folder)], check=True)
    measure("1,000 hourly tasks, 90 days: cold `deadlines`", folder, [SQLDAG, "--no-cache", "deadlines"], runs=3)


PARTS: dict[str, Callable[[Path], None]] = {
    "1000": lambda folder: checks(folder, 1_000),
    "10000": lambda folder: checks(folder, 10_000),
    "100000": lambda folder: checks(folder, 100_000),
    "timing": timing,
    "hourly": hourly,
    "growth": growth,
    "shapes": awkward,
    "schedules": compared,
    "airflow": airflow,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; by default all")
    chosen = parser.parse_args().parts or list(PARTS)
    if unknown := set(chosen) - set(PARTS):
        parser.error(f"no such part: {', '.join(unknown)}")
    print("| Work | Time | Memory |\n|---|--:|--:|", flush=True)
    for part in chosen:
        with tempfile.TemporaryDirectory() as scratch:
            PARTS[part](Path(scratch))
