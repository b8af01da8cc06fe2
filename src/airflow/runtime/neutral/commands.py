"""The shell commands of tasks, and the texts of sensors."""

from __future__ import annotations

import json
import re
import shlex
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from .model import Check, Engine, Project, Source, Task
from .periods import Day, Period
from .script import prepared
from .template import expanded


def fill(template: str, values: Mapping[str, str], quote: Callable[[str, str], str] = lambda value, _: value) -> str:
    """Replaces `{name}` and `${name}` where the name is known. Other braces may be the shell's own."""

    def value(match: re.Match[str]) -> str:
        return quote(values[match[1]], template[: match.start()]) if match[1] in values else match[0]

    return re.sub(r"\$?\{([^{}\s]+)\}", value, template)


def outside_quotes(words: str, before: str) -> str:
    """Shell words that keep their meaning where the command has opened a quote before them.

    `open_quote` in `sqldag render` is its twin, and one table of cases tests both.
    """
    opened, in_comment = [""], False
    for found in re.finditer(r"\\.|\$\(|.", before, flags=re.DOTALL):
        token, starts_word = found[0], not before[max(found.start() - 1, 0) : found.start()].strip()
        if in_comment:
            in_comment = token != "\n"
        elif opened[-1] == "'":
            opened[-1] = "" if token.endswith("'") else "'"
        elif token == "$(" or (token == "(" and not opened[-1]):
            opened.append("")
        elif opened[-1]:
            opened[-1] = "" if token == '"' else '"'
        elif token == ")" and len(opened) > 1:
            opened.pop()
        else:
            opened[-1], in_comment = token if token in ("'", '"') else "", token == "#" and starts_word
    return words if shlex.quote(words) == words else opened[-1] + words + opened[-1]


def quoted(values: Mapping[str, str]) -> dict[str, str]:
    return {name: shlex.quote(value) for name, value in values.items()}


def in_folder(project: Project, command: str) -> str:
    # The last space keeps Airflow from taking a command that ends in .sh for a template file.
    return f"cd -P {shlex.quote(str(project.folder))} || exit 2\n{command} "


def script_text(project: Project, task: Task) -> str | None:
    """`None` for a script that cannot be read here, of which the task's own run will tell."""
    try:
        return (project.folder / task.script).read_text(task.encoding or "utf-8")
    except (OSError, UnicodeError):
        return None


def exports(task: Task, values: Mapping[str, str], shared: Mapping[str, str]) -> str:
    """The line that gives a command its environment. The task's own `env` wins over what is `shared`."""
    environment = {**shared, **{name: fill(value, values) for name, value in task.env.items()}}
    words = [f"{name}={value}" for name, value in environment.items() if name.isidentifier() and name.isascii()]
    return f"export {shlex.join(words)}\n" if words else ""


def copied(project: Project, task: Task, options: Sequence[Any] | None, values: Mapping[str, Any]) -> str:
    """The line that leaves a copy of the script in `$copy`. Only SQL has `options`, by which it is made safe."""
    path = project.folder / task.script
    run = [sys.executable, "-I", str(Path(__file__).absolute()), "--copy", str(path), task.encoding or "utf-8"]
    line = shlex.join([*run, json.dumps(options), json.dumps(values)])
    # spark-submit tells Python from a jar by the end of its name.
    make = "mktemp" if options else f"mktemp --suffix={shlex.quote(path.suffix)}"
    return into_copy(make, line)


def into_copy(make: str, line: str) -> str:
    return f"""copy=$({make}) && trap 'rm -f "$copy"' EXIT && {line} > "$copy" || exit 2\n"""


def program_command(project: Project, task: Task, engine: Engine, values: Mapping[str, str]) -> str:
    """The script runs as it is, with the variables in its environment too."""
    path, arguments = project.folder / task.script, [fill(word, values) for word in engine.args]
    script, command = shlex.quote(str(path)), task.command or engine.command
    prelude = ""
    if task.fill:
        filled = {f"${{{name}}}": values[name] for name in task.fill if name in values}
        script, prelude = '"$copy"', copied(project, task, None, {"macros": filled, "template": None})
    elif command.startswith("bash ") and path.is_file() and b"\r\n" in path.read_bytes():
        script = f"""-c 'eval "$(tr -d "\\r" < "$0")"' {script}"""
    definitions = " ".join([*(f"-D{name}={value}" for name, value in values.items()), *arguments])
    words = {"script": script, "args": shlex.join(arguments), "options": shlex.join(engine.options)}
    line = fill(command, quoted(values) | words | {"values": shlex.quote(definitions)}, outside_quotes)
    # A command of the user's own names its paths from the project's folder.
    folder = task.folder or ("." if task.command else engine.folder)
    return in_folder(project, f"{prelude}cd {shlex.quote(folder)} || exit 2\n{exports(task, values, values)}{line}")


def expansion(project: Project, task: Task, period: Period) -> dict[str, Any]:
    """The arguments of `expanded`."""
    clock, template = project.calendar, None
    if task.is_template:
        variables = {**project.variables, **task.variables}
        template = {
            "folders": [str((project.folder / task.script).parent), str(project.folder)],
            "end": Day("%FT%H:00", hours=0 if period.hour else clock.start // 60).on(period, clock),
            "zone": clock.timezone,
            "unit": "hours" if period.hour else "days",
            "values": project.values(period, task.variables),
            "typed": [name for name, value in variables.items() if isinstance(value, str)],
            "encoding": task.encoding or "utf-8",
        }
    return {"macros": {typed: day.on(period, clock) for typed, day in task.macros.items()}, "template": template}


def task_command(project: Project, task: Task, period: Period) -> str:
    values, engine = project.values(period, task.variables), task.engine or project.engine
    if engine.folder:
        return program_command(project, task, engine, values)
    script, prelude = shlex.quote(str(project.folder / task.script)), ""
    text = task.check.sql if task.check else script_text(project, task) if task.script else ""
    asked = [name for name in values if engine.client == "beeline" and f"${{hiveconf:{name}}}" in (text or "")]
    options = (engine.client, engine.database, asked)
    differs = task.macros or task.is_template or engine.database or text and prepared(text, *options) != text
    if task.check:
        safe = prepared(expanded(task.check.sql, **expansion(project, task, period)), *options)
        script, prelude = '"$copy"', into_copy("mktemp", f"printf %s {shlex.quote(safe)}")
    # The engines read only UTF-8 without a BOM.
    elif task.script and (task.encoding or differs):
        script, prelude = '"$copy"', copied(project, task, options, expansion(project, task, period))
    if task.folder:
        prelude += f"cd {shlex.quote(task.folder)} || exit 2\n"
    bindings = [word for name, value in values.items() for flag in engine.flags for word in (flag, f"{name}={value}")]
    words = {"script": script, "vars": shlex.join(bindings), "options": shlex.join(engine.options)}
    line = fill(task.command or engine.command, quoted(values) | words, outside_quotes)
    return in_folder(project, prelude + exports(task, values, {}) + line)


def statements_command(project: Project, task: Task, period: Period, statements: Sequence[str]) -> str:
    """Runs statements of our own on the task's engine or, where the task is a program, on the project's."""
    engine = task.engine if task.engine and not task.engine.folder and not task.command else project.engine
    own = Task(task.id, check=Check("".join(f"{it};\n" for it in statements)), engine=engine, env=task.env)
    return task_command(project, replace(own, variables=task.variables), period)


def rendered_sql(project: Project, task: Task, period: Period) -> str:
    """For people to read: the script with the run's values in it."""
    if task.hides_script:
        return f"-- {task.script} may hold a secret, so it is not shown. `sqldag render {task.id}` prints its SQL."
    if task.check and not task.script:
        return with_values(project, task, period, "".join(f"{query};\n" for _, query in task.check.tests))
    return with_values(project, task, period, (script_text(project, task) if task.script else "") or "")


def with_values(project: Project, task: Task, period: Period, text: str) -> str:
    values = {
        name: value for name, value in project.values(period, task.variables).items() if value not in project.secrets
    }
    return re.sub(r"\$\{(?:hivevar:|hiveconf:)?([^{}\s]+)\}", lambda it: values.get(it[1], it[0]), text)


def source_text(project: Project, source: Source, delivered: Period, reader: Period) -> str:
    values = project.values(delivered, {})
    # A date in the name is the reader's own, and so already the right day.
    values["table"] = fill(source.table, project.values(reader, source.variables))
    if source.command:
        return in_folder(project, fill(source.command, quoted(values), outside_quotes))
    return fill(source.sql or "{table}/" + source.partition, values)
