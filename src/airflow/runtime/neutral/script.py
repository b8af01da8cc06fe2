"""A script as its engine must get it.

The engines' clients cut a file into statements by rules cruder than SQL's. So a comment that could mislead one is
blanked, and a string that could is escaped, in a temporary copy. What no copy can fix, `sqldag check` refuses.
"""

from __future__ import annotations

import json
import re
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from .template import expanded

PIECE = re.compile(
    r"""(?P<raw>(?<!\w)[rR](?:'[^']*'|"[^"]*"))|(?P<string>'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
    r"""|(?P<name>`[^`]*`)|(?P<line>--[^\n]*)|(?P<block>/\*)|(?P<end>;)|(?P<code>\w+|\s+|.)""",
    flags=re.DOTALL,
)
FREE_TEXT = re.compile(
    r"(?i)(set(?!\s+(var|variable|catalog)\s+[^=\s])|reset|dfs|reload|(add|list|delete)\s+(jar|file|archive)s?)(\s|;|$)"
)
MISLEADING = re.compile(r"""[;'"`\\\t]|--|/\*|\$\{|^\s*[#!/]""", flags=re.MULTILINE)


def end_of_comment(text: str, start: int) -> int:
    """Comments nest, but a hint inside a comment does not open one."""
    depth = 1
    for mark in re.compile(r"\*/|/\*(?!\+)").finditer(text, start + 2):
        depth += -1 if mark[0] == "*/" else 1
        if not depth:
            return mark.end()
    return len(text)


def pieces(text: str) -> Iterator[tuple[str, str, bool]]:
    """Each piece's kind and text, and whether it stands within SQL, and so not before it or in a command like SET."""
    at, is_sql = 0, None
    while match := PIECE.match(text, at):
        kind, end = match.lastgroup or "", match.end()
        if kind == "block":
            # In `dfs -rm /tmp/*`, the glob opens no comment.
            is_glob = is_sql is False and not text[at - 1].isspace()
            kind, end = ("code", end) if is_glob else (kind, end_of_comment(text, at))
        if is_sql is None and kind not in ("line", "block") and not match[0].isspace():
            is_sql = not FREE_TEXT.match(text, at)
        yield kind, text[at:end], bool(is_sql)
        at, is_sql = end, None if kind == "end" else is_sql


def safe_string(string: str, client: str) -> str:
    """The same value, spelled so that it misleads no client that works line by line, or mixes up the quotes."""
    escapes = {"\n": "\\n"} if re.search(r"\n--", string) or client == "beeline" else {}
    if client != "spark-sql":
        escapes |= {"'": "\\'", '"': '\\"'}
    if client == "beeline":
        escapes["\t"] = "\\t"
    inside = re.sub(r"(?s)\\?(.)", lambda match: escapes.get(match[1], match[0]), string[1:-1])
    return string[0] + inside + string[0]


def prepared(text: str, client: str, database: str = "", variables: Sequence[str] = ()) -> str:
    """`variables` are those that reach the engine only as hivevars, though the script may ask for hiveconfs."""
    parts, starts_line = [f"USE `{database}`;\n" if database else ""], True
    for kind, piece, is_sql in pieces(text):
        # Every client drops a comment that starts its line.
        is_comment = kind == "block" and not piece.startswith("/*+") or kind == "line" and not starts_line
        if is_comment and (not is_sql or client == "beeline" or MISLEADING.search(piece[2:])):
            parts.append("\n" * piece.count("\n") + " ")
        elif kind == "string" and is_sql:
            parts.append(safe_string(piece, client))
        else:
            # To beeline a tab asks for completion.
            parts.append(piece.replace("\t", " ") if client == "beeline" else piece)
        starts_line = piece.endswith("\n")
    text = "".join(parts)
    for name in variables:
        own = re.search(rf"(?i:\bset)\s+(hiveconf:)?{re.escape(name)}\s*=[^;]*", text)
        until = own.end() if own else len(text)
        text = text[:until].replace(f"${{hiveconf:{name}}}", f"${{hivevar:{name}}}") + text[until:]
    return text


# A task runs its DAG file as a program to make the copy, which must not wait for Airflow to load.
if __name__ == "__main__" and sys.argv[1:2] == ["--copy"]:
    path, encoding, options, values = sys.argv[2:]
    copy, of_sql = expanded(Path(path).read_text(encoding), **json.loads(values)), json.loads(options)
    sys.stdout.buffer.write(prepared(copy, *of_sql).encode() if of_sql else copy.encode(encoding))
    sys.exit()
