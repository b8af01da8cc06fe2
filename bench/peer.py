"""Has a peer parse every script of a folder and list its tables: `peer.py PEER FOLDER`."""

from __future__ import annotations

import sys
from pathlib import Path


def sqlglot_tables(script: str) -> int:
    import sqlglot

    trees = sqlglot.parse(script, read="spark")
    return sum(1 for tree in trees if tree for _ in tree.find_all(sqlglot.exp.Table))


def polyglot_tables(script: str) -> int:
    import polyglot_sql

    return sum(len(tree.find_all(polyglot_sql.Table)) for tree in polyglot_sql.parse(script, dialect="spark"))


def openlineage_tables(script: str) -> int:
    import openlineage_sql

    found = openlineage_sql.parse([script], dialect="hive")
    return len(found.in_tables) + len(found.out_tables)


def sqllineage_tables(script: str) -> int:
    import sqllineage

    return sum(len(statement.tables.inputs) for statement in sqllineage.analyze(script, dialect="hive"))


PEERS = {
    "sqlglot": sqlglot_tables,
    "polyglot-sql": polyglot_tables,
    "openlineage-sql": openlineage_tables,
    "sqllineage-rs": sqllineage_tables,
}

if __name__ == "__main__":
    scripts = (path.read_text().replace("${ds}", "2026-03-01") for path in Path(sys.argv[2]).rglob("*.sql"))
    if not all(map(PEERS[sys.argv[1]], scripts)):
        sys.exit("a script gave no tables, so this time would mean nothing")
