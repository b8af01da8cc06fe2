"""Asks Spark's parser which tables each statement reads and writes, and compares `sqldag lineage`. Nothing is run.

A statement counts if the parser takes it, and it is a query, an INSERT, or a table or view that is made from a query.
Each counts once, and is judged alone. A name that is also that of a CTE counts neither way, since the parser does not
tell the two apart.
"""

import argparse
import re
import sys
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from analysers import Spark, scratch, sqldag
from mutations import scripts_in, statements

JUDGED = re.compile(r"(?is)(select|with|from|insert|\(|create\b(?! (global )?temp).*\bas (select|with|\()).*")


@dataclass
class Tables:
    reads: set[str]
    writes: set[str]
    ctes: set[str]


def names(pattern: str, plan: str) -> set[str]:
    """The plan spells `db.t` as `[db, t]`."""
    return {name.replace(", ", ".").lower() for name in re.findall(pattern + r" \[(.*?)]", plan, flags=re.MULTILINE)}


def tables_by_spark(spark: Spark, statement: str) -> Tables | None:
    try:
        plan = spark.parser.parsePlan(statement).treeString()
    except Exception:  # noqa: BLE001
        return None
    node = r"^[ :+-]*'?"
    inserted = names(node + "InsertIntoStatement 'UnresolvedRelation", plan)
    created = names(node + "UnresolvedIdentifier", plan)
    ctes = {name for listed in names(node + "CTE", plan) for name in listed.split(".")}
    return Tables(names(node + "UnresolvedRelation", plan), inserted | created, ctes)


def compare(spark: Spark, folder: Path) -> Counter[str]:
    texts = sorted({" ".join(tokens) for path in scripts_in(folder) for tokens in statements(path)})
    cases = [(text, tables) for text in texts if JUDGED.match(text) and (tables := tables_by_spark(spark, text))]
    # Each statement has a database of its own, so that it sees no view that another has made.
    files = {f"{number}.sql": f"USE case_{number};\n{text}" for number, (text, _) in enumerate(cases)}
    with scratch() as project:
        scripts = {script["path"]: script for script in sqldag(project, files, "lineage", ".")["scripts"]}
    counts = Counter[str]()
    for number, (text, expected) in enumerate(cases):
        script = scripts[f"{number}.sql"]
        reads = {name.removeprefix(f"case_{number}.") for name in script["reads"]}
        writes = {name.removeprefix(f"case_{number}.") for name in script["writes"]}
        if script["error"]:
            verdict = "refused"
        elif reads - expected.ctes == expected.reads - expected.ctes and writes == expected.writes:
            verdict = "exact"
        else:
            verdict = "wrong"
        counts[verdict] += 1
        if verdict != "exact":
            print(f"{verdict}: {text}\n  Spark: {expected}\n  sqldag: {script['error'] or (reads, writes)}")
    print(f"{folder.name}: {dict(counts)}")
    return counts


def main(folders: list[Path]) -> int:
    with scratch() as warehouse:
        spark = Spark(warehouse)
        # A plan's text would otherwise cut a long list of CTEs short.
        spark.run("SET spark.sql.debug.maxToStringFields=10000")
        results = [compare(spark, folder) for folder in folders]
    return int(any(counts["wrong"] or not counts["exact"] for counts in results))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    sys.exit(main(**vars(parser.parse_args())))
