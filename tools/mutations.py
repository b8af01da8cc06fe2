"""SQL statements as tokens, and one-word slips in them, of the kinds that people make."""

import random
import re
from collections.abc import Callable, Iterator
from pathlib import Path

COMMENT = r"--[^\n]*|/\*.*?\*/"
QUOTED = r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|(?:`[^`]*`)+"""
NUMBER = r"\d[\d.]*[eE][+-]\d\w*|\d[\w.]*"
TOKEN = re.compile(rf"{COMMENT}|{QUOTED}|{NUMBER}|\w+|\s+|.", re.DOTALL)
KEYWORDS = """select from where group by order having limit as on join left right full inner outer cross semi anti union
all distinct and or not in is null like rlike between case when then else end over partition insert into overwrite
table with lateral view desc asc cast exists true false interval using values rows range unbounded preceding following
current row sort distribute cluster intersect except""".split()  # noqa: SIM905
FUNCTIONS = "sum max count avg concat substr size coalesce round date_add datediff explode upper if nvl split".split()  # noqa: SIM905
CLAUSES = {"select", "from", "where", "group", "having", "order", "limit", "union", "on", "join", "by", "sort"}

Tokens = list[str]
Edit = tuple[int, int, str]
"""The tokens from the first index up to the second give way to the text."""


def tokens_of(text: str) -> Tokens:
    """Comments and white space are left out. A dotted name is one token, and so is an operator."""
    tokens: Tokens = []
    touches = False
    for token in TOKEN.findall(text):
        if token.isspace() or token.startswith(("--", "/*")):
            touches = False
            continue
        last = tokens[-1] if tokens else " "
        is_sign = touches and last[-1] in "<>=!|-:" and token in "<>=|:"
        if token == "." or last.endswith(".") and not last[0].isdigit() or is_sign:
            tokens[-1:] = [last + token]
        else:
            tokens.append(token)
        touches = True
    return tokens


def scripts_in(folder: Path) -> list[Path]:
    """Hive's own tests end in `.q`."""
    return sorted(path for path in folder.rglob("*") if path.suffix in (".sql", ".hql", ".q"))


def statements(path: Path) -> Iterator[Tokens]:
    text = re.sub(r"\$\{[\w:]+}", "20260301", path.read_text(errors="replace"))
    statement: Tokens = []
    for token in [*tokens_of(text), ";"]:
        if token != ";":
            statement.append(token)
        elif statement:
            yield statement
            statement = []


def words(tokens: Tokens, calls: bool) -> list[int]:
    """Where columns stand, or with `calls`, the names of functions."""
    return [
        at
        for at in range(1, len(tokens))
        if re.fullmatch(r"[^\W\d][\w.]*", tokens[at])
        and tokens[at].lower() not in KEYWORDS
        and tokens[at - 1].lower() not in ("from", "join", "table", "into", "overwrite")
        and (tokens[at + 1 : at + 2] == ["("]) == calls
        and not (calls and tokens[at - 1].lower() == "as")
    ]


def items(tokens: Tokens, start: int) -> list[tuple[int, int]]:
    """The items of the list that starts here."""
    found, depth, first = [], 0, start
    for at, token in enumerate([*tokens[start:], ")"], start):
        depth += (token == "(") - (token == ")")
        ends = depth < 0 or depth == 0 and token.lower() in CLAUSES
        if ends or depth == 0 and token == ",":
            found.append((first, at))
            first = at + 1
        if ends:
            break
    return found


def without_an_item(tokens: Tokens, starts: list[int]) -> Iterator[Edit]:
    for start in starts:
        listed = items(tokens, start)
        yield from ((first - (first > start), end + (first == start), "") for first, end in listed if len(listed) > 1)


def after(tokens: Tokens, *phrase: str) -> list[int]:
    lower = [token.lower() for token in tokens]
    return [at + len(phrase) for at in range(len(tokens)) if tuple(lower[at : at + len(phrase)]) == phrase]


def misspelt(tokens: Tokens, places: list[int]) -> Iterator[Edit]:
    return ((at, at + 1, tokens[at] + tokens[at][-1]) for at in places)


def other_column(tokens: Tokens, chance: random.Random) -> Iterator[Edit]:
    places = words(tokens, calls=False)
    return ((at, at + 1, tokens[chance.choice(places)]) for at in places)


def other_qualifier(tokens: Tokens, chance: random.Random, drop: bool) -> Iterator[Edit]:
    places = [at for at in words(tokens, calls=False) if "." in tokens[at]]
    for at in places:
        qualifier = "" if drop else tokens[chance.choice(places)].partition(".")[0] + "."
        yield at, at + 1, qualifier + tokens[at].partition(".")[2]


def other_literal(tokens: Tokens, chance: random.Random) -> Iterator[Edit]:
    literals = ["'a'", "1", "true", "array(1)", "current_date"]
    return ((at, at + 1, chance.choice(literals)) for at, token in enumerate(tokens) if token[0] in "'0123456789")


def without_over(tokens: Tokens) -> Iterator[Edit]:
    for start in after(tokens, "over", "("):
        end = next(
            at for at in range(start, len(tokens) + 1) if tokens[start:at].count(")") > tokens[start:at].count("(")
        )
        yield start - 2, end, ""


def arguments(tokens: Tokens) -> list[int]:
    return [at + 2 for at in words(tokens, calls=True)]


SLIPS: dict[str, Callable[[Tokens, random.Random], Iterator[Edit]]] = {
    "misspelt column": lambda tokens, _: misspelt(tokens, words(tokens, calls=False)),
    "other column": other_column,
    "lost qualifier": lambda tokens, chance: other_qualifier(tokens, chance, drop=True),
    "other qualifier": lambda tokens, chance: other_qualifier(tokens, chance, drop=False),
    "lost key": lambda tokens, _: without_an_item(tokens, after(tokens, "group", "by")),
    "lost item": lambda tokens, _: without_an_item(tokens, after(tokens, "select")),
    "added aggregate": lambda tokens, _: ((at, at + 1, f"max({tokens[at]})") for at in words(tokens, calls=False)),
    "lost function": lambda tokens, _: ((at, at + 1, "") for at in words(tokens, calls=True)),
    "misspelt function": lambda tokens, _: misspelt(tokens, words(tokens, calls=True)),
    "other function": lambda tokens, chance: ((at, at + 1, chance.choice(FUNCTIONS)) for at in words(tokens, True)),
    "lost argument": lambda tokens, _: without_an_item(tokens, arguments(tokens)),
    "added argument": lambda tokens, _: ((at, at, "1,") for at in arguments(tokens)),
    "other literal": other_literal,
    "lost OVER": lambda tokens, _: without_over(tokens),
}


def slips(tokens: Tokens, chance: random.Random, each: int) -> Iterator[tuple[str, str]]:
    """Up to `each` slips of every kind, with their kinds."""
    for kind, edits in SLIPS.items():
        possible = list(edits(tokens, chance))
        for first, end, text in chance.sample(possible, min(each, len(possible))):
            if tokens[first:end] != [text]:
                yield kind, " ".join([*tokens[:first], text, *tokens[end:]])
