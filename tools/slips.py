"""Makes slips in valid statements, asks Spark's analyser about each without running it, and compares `sqldag check`.

A folder with a `ddl/` is taken as one warehouse. In any other, each script stands alone and creates its own tables.
"""

import argparse
import random
import re
import sys
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from analysers import UNPARSED, Spark, findings, scratch
from mutations import Tokens, scripts_in, slips, statements, tokens_of

# Hive's test scripts take these for granted.
HIVE_TABLES = [
    "CREATE TABLE src (key STRING, value STRING)",
    "CREATE TABLE src1 (key STRING, value STRING)",
    "CREATE TABLE srcpart (key STRING, value STRING) PARTITIONED BY (ds STRING, hr STRING)",
]
# Spark's catalog in memory has no Hive formats, and a format changes no column.
STORAGE = re.compile(
    r"(?i) (stored|row format|clustered by|tblproperties|location|skewed by|using) .*?(?= as (select|with|\() |$)"
)
FOLLOWED_SETTINGS = ("spark.sql.ansi.enabled", "spark.sql.storeassignmentpolicy")
QUERY = ("select", "with", "from", "insert", "(", "values")


@dataclass
class Case:
    kind: str
    before: list[str]
    statement: str
    refusal: str | None


def define(spark: Spark, tokens: Tokens) -> str | None:
    """Runs a statement that later ones may depend on, and gives it as it ran."""
    statement = " ".join(tokens)
    if re.match(r"(?i)create (external |temporary )?table", statement):
        statement = re.sub(r"(?i)^create \w+ table", "CREATE TABLE", STORAGE.sub("", statement))
    elif tokens[0].lower() == "set":
        statement = "SET " + "".join(tokens[1:])
        if not statement[4:].lower().startswith(FOLLOWED_SETTINGS):
            return None
    elif not re.match(r"(?i)(create (or replace )?temp\w* view|drop (table|view)) ", statement):
        return None
    try:
        spark.run(re.sub(r"(?i)^(create table \S+ as )(.*)", r"\1SELECT * FROM (\2) LIMIT 0", statement))
    except Exception:  # noqa: BLE001
        return None
    return statement


def cases_of(spark: Spark, path: Path, before: list[str], chance: random.Random, each: int, most: int) -> list[Case]:
    cases, listed = [], list(statements(path))
    queries = [at for at, tokens in enumerate(listed) if tokens[0].lower() in QUERY]
    chosen = set(chance.sample(queries, min(most, len(queries))))
    for at, tokens in enumerate(listed[: max(chosen, default=-1) + 1]):
        if at in chosen and not spark.refusal(statement := " ".join(tokens)):
            cases.append(Case("unchanged", before, statement, None))
            cases += [Case(kind, before, slip, spark.refusal(slip)) for kind, slip in slips(tokens, chance, each)]
        elif ran := define(spark, tokens):
            before = [*before, ran]
    # A misspelt table is another rule's business, and a slip that the parser refuses is no test of meaning.
    return [case for case in cases if case.refusal not in (UNPARSED, "TABLE_OR_VIEW_NOT_FOUND")]


def collect(spark: Spark, folder: Path, seed: int, each: int, most: int, scripts: int) -> tuple[list[str], list[Case]]:
    chance, cases = random.Random(seed), []
    ddl: list[str] = []
    for tokens in (tokens for path in scripts_in(folder / "ddl") for tokens in statements(path)):
        for database in re.findall(r"(?i)(?:table|exists) (\w+)\.", " ".join(tokens)):
            spark.run(f"CREATE DATABASE IF NOT EXISTS {database}")
        ddl += filter(None, [define(spark, tokens)])
    paths = [path for path in scripts_in(folder) if "ddl" not in path.relative_to(folder).parts]
    for number, path in enumerate(chance.sample(paths, min(scripts, len(paths)))):
        spark.enter(spark.session.newSession())
        before = []
        if not ddl:
            spark.run(f"CREATE DATABASE {(database := f'script_{seed}_{number}_{abs(hash(folder))}')}")
            spark.run(f"USE {database}")
            text = path.read_text(errors="replace")
            needed = [table for table in HIVE_TABLES if re.search(rf"(?i)\b{table.split()[2]}\b", text)]
            before = [table for table in needed if define(spark, tokens_of(table))]
        cases += cases_of(spark, path, before, chance, each, most)
    return ddl, cases


def measure(spark: Spark, folder: Path, ddl: list[str], cases: list[Case], verbose: bool) -> tuple[float, int]:
    files = {"sqldag.yml": f'engine: {{version: "{spark.version}"}}', "ddl/all.sql": ";\n".join(ddl)}
    for number, case in enumerate(cases):
        own_database = [] if ddl else [f"USE case_{number}"]
        files[f"daily/{number}.sql"] = ";\n".join([*own_database, *case.before, case.statement])
    with scratch() as project:
        found = findings(project, files)
    refused, caught, false = Counter[str](), Counter[str](), 0
    for number, case in enumerate(cases):
        text = files[f"daily/{number}.sql"]
        first_line = text.count("\n") - case.statement.count("\n") + 1
        said = [finding for finding in found[f"daily/{number}.sql"] if finding["line"] >= first_line]
        if case.refusal:
            refused[case.kind] += 1
            caught[case.kind] += bool(said)
            if verbose and not said:
                print(f"missed, {case.kind}: {case.refusal}: {case.statement}")
        elif errors := [finding for finding in said if finding["severity"] == "error"]:
            false += 1
            print(f"false, {case.kind}: {errors[0]['message']}: {case.statement}")
    for kind in sorted(refused) if verbose else []:
        print(f"  {kind}: {caught[kind]} of {refused[kind]}")
    rate, taken = caught.total() / max(refused.total(), 1), len(cases) - refused.total()
    print(f"{folder.name}: caught {caught.total()} of {refused.total()} ({rate:.1%}); false errors {false} of {taken}")
    return rate, false


def main(folders: list[Path], least: float, verbose: bool, **sample: int) -> int:
    with scratch() as warehouse:
        spark = Spark(warehouse)
        results = [measure(spark, folder, *collect(spark, folder, **sample), verbose) for folder in folders]
    return int(any(rate < least or false for rate, false in results))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--each", type=int, default=1, help="slips of each kind in a statement")
    parser.add_argument("--most", type=int, default=4, help="statements of a script")
    parser.add_argument("--scripts", type=int, default=1000, help="scripts of a folder")
    parser.add_argument("--least", type=float, default=0.97, help="fail if a smaller part is caught, or any is false")
    parser.add_argument("--verbose", action="store_true", help="list what is missed")
    sys.exit(main(**vars(parser.parse_args())))
