"""Brings a task's tables and views up to their DDL before it writes. Nothing here imports Airflow.

Only safe steps are made: a table is created, a column is added or widened, and a view is replaced. Each is decided from
what the engine says is there, so all of it can be repeated.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence

from .model import Column, Table, View

TABLE_MARK = re.compile(r"sqldag-table:(\d+)")
# A row of DESCRIBE, with tabs or, from beeline, with bars between its cells.
DESCRIBED = re.compile(r"(?:\| *)?([^\s|][^\t|]*?) *[\t|] *([^\s|][^\t|]*?) *(?:[\t|]|$)")
INTEGERS = ["tinyint", "smallint", "int", "bigint"]

# Runs statements in one session of the engine, and gives the lines that it printed.
RunSql = Callable[[Sequence[str]], list[str]]


class UnsafeChangeError(Exception):
    """The table differs from its DDL in a way that no safe step fixes."""


def is_widening(old: str, new: str) -> bool:
    """`is_widening` in `sqldag migrate` is its twin, and one table of cases tests both."""
    if old in INTEGERS and new in INTEGERS:
        return INTEGERS.index(old) < INTEGERS.index(new)
    (old_kind, *old_sizes), (new_kind, *new_sizes) = (re.findall(r"\w+", name) or [""] for name in (old, new))
    if old_kind == new_kind == "decimal":
        return old_sizes[1:] == new_sizes[1:] and int(old_sizes[0]) < int(new_sizes[0])
    if old_kind in ("char", "varchar") and new_kind in ("varchar", "string"):
        return not new_sizes or int(old_sizes[0]) < int(new_sizes[0])
    return (old, new) == ("float", "double")


def described(lines: Sequence[str], count: int) -> list[dict[str, str]]:
    """Each table's columns with their types, in order."""
    tables: list[dict[str, str]] = [{} for _ in range(count)]
    columns = None
    for line in lines:
        if mark := TABLE_MARK.search(line):
            columns = tables[int(mark[1])]
        elif line.lstrip("| ").startswith("#"):
            # What follows lists the partitions once more.
            columns = None
        elif columns is not None and (row := DESCRIBED.match(line)) and row[2] != "data_type":
            columns[row[1].lower()] = row[2].lower().replace(" ", "")
    return tables


def alterations(table: Table, found: dict[str, str]) -> list[str]:
    columns = [Column(*column) for column in table.columns]
    wanted = [column.name for column in columns]
    missing = [column for column in columns if column.name not in found]
    # ALTER appends, before the partitions, unless the statement says where the column goes.
    last_alterable = max((at for at, it in enumerate(columns) if it.name in found and it.definition), default=-1)
    lands_right = all(
        re.search(r" (FIRST|AFTER [^\s']+)$", it.definition) or it.definition and wanted.index(it.name) > last_alterable
        for it in missing
    )
    is_in_order = [name for name in found if name in wanted] == [name for name in wanted if name in found]
    if not is_in_order or not lands_right or missing and any(name not in wanted for name in found):
        raise UnsafeChangeError(
            f"{table.name} has the columns ({', '.join(found)}), and the script was checked against "
            f"({', '.join(wanted)}). No safe ALTER leads there: run what `sqldag migrate` prints, or correct the DDL"
        )
    statements = [it.widen for it in columns if it.widen and it.name in found and is_widening(found[it.name], it.type)]
    if missing:
        statements.append(", ".join(column.definition for column in missing).join(table.add))
    return statements


def needed_alterations(tables: Sequence[Table], run: RunSql) -> list[str]:
    if not tables:
        return []
    statements = []
    for number, table in enumerate(tables):
        # The mark is in two parts, so that it does not show where an engine only repeats the statement.
        statements += [table.create, f"SELECT concat('sqldag-table:', '{number}')", table.describe]
    needed = []
    for table, found in zip(tables, described(run(statements), len(tables))):
        if not found:
            raise RuntimeError(f"the engine printed no columns for `{table.describe}`, so {table.name} was not altered")
        needed += alterations(table, found)
    return needed


def bring_up_to_date(objects: Sequence[Table | View], run: RunSql) -> None:
    tables = [table for table in objects if isinstance(table, Table)]
    views = [view.replace for view in objects if isinstance(view, View)]
    needed = needed_alterations(tables, run)
    if not needed and not views:
        return
    try:
        run(needed + views)
    except Exception:
        # Another writer of the table may have made the same change just now.
        if not needed or needed_alterations(tables, run):
            raise
        if views:
            run(views)
