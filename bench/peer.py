"""Has a peer parse every script of a folder and list its tables: `peer.py sqlglot|openlineage FOLDER`."""

from __future__ import annotations

import sys
from pathlib import Path


def sqlglot_tables(script: str) -> int:
    import sqlglot

    trees = sqlglot.parse(script, read="spark")
    return sum(1 for tree in trees if tree for _ in tree.find_all(sqlglot.exp.Table))


def openlineage_tables(script: str) -> int:
    import openlineage_sql

    found = openlineage_sql.parse([script], dialect="hive")
    return len(found.in_tables) + len(found.out_tables)


if __name__ == "__main__":
    tables = {"sqlglot": sqlglot_tables, "openlineage": openlineage_tables}[sys.argv[1]]
    scripts = (path.read_text().replace("${ds}", "2026-03-01") for path in Path(sys.argv[2]).rglob("*.sql"))
    if not all(map(tables, scripts)):
        sys.exit("a script gave no tables, so this time would mean nothing")
