"""The language server as editors use it, with Neovim as a real client, and the package for VS Code."""

import json
import random
import re
import shutil
import subprocess
import zipfile
from pathlib import Path

import pytest
from conftest import REPOSITORY

from editor import Editor

SHOP = """
    -- file: sqldag.yml
    schedule: {files: [sql, sh, py, j2]}
    templates: jinja
    sources: {ods.orders: {}}
    tables: {dwd.orders: {key: [id], not_null: [cents]}}
    tasks: {daily.orders: {owner: 财务}}
    -- file: ddl/tables.sql
    CREATE TABLE ods.orders (id BIGINT, price INT COMMENT '单价 *分*', city STRING) PARTITIONED BY (dt STRING);
    CREATE TABLE dwd.orders (id BIGINT, cents INT, city STRING) PARTITIONED BY (dt STRING);
    CREATE VIEW dwd.large AS SELECT id, cents, dt FROM dwd.orders WHERE cents > 100;
    -- file: daily/orders.sql
    INSERT OVERWRITE TABLE dwd.orders PARTITION (dt = '${ds}')
    SELECT /* 订单😀 */ id, o.price AS cents, city FROM ods.orders o WHERE dt = '${ds}'
    -- file: daily/cities.sql
    WITH paid AS (SELECT city, cents FROM dwd.orders WHERE dt = '${ds}')
    INSERT OVERWRITE TABLE ads.cities SELECT city, sum(p.cents) AS total FROM paid p GROUP BY city
    -- file: daily/shell.sh
    set -e
    hive -e "INSERT OVERWRITE TABLE ads.shell SELECT '😀' AS face, cents FROM dwd.orders"
    -- file: daily/job.py
    from pyspark.sql import SparkSession
    SparkSession.builder.getOrCreate().sql(f"INSERT OVERWRITE TABLE ads.job SELECT max(cents) AS top FROM dwd.orders")
    -- file: daily/template.sql.j2
    {% set table = "dwd.orders" %}INSERT OVERWRITE TABLE ads.template SELECT min(cents) AS low FROM {{ table }}
"""
READERS = ["daily/cities.sql", "daily/job.py", "daily/shell.sh", "daily/template.sql.j2"]


@pytest.fixture
def editor(project):
    editor = Editor(project.add(SHOP))
    yield editor
    editor.close()


def errors(editor):
    editor.settle()
    return [line for line in editor.summary() if "missing-column" in line or "syntax" in line or "project" in line]


def test_an_unsaved_edit_shows_in_every_file_that_it_breaks(editor):
    assert errors(editor) == []
    editor.replace("ddl/tables.sql", "cents INT", "amount INT")
    assert {f"{path} missing-column cents" for path in READERS} <= set(errors(editor))
    editor.replace("ddl/tables.sql", "amount INT", "cents INT")
    assert errors(editor) == []


@pytest.mark.parametrize("encoding", ["utf-8", "gbk"])
def test_positions_hold_in_any_encoding_and_with_any_line_end(project, encoding):
    project.write("sqldag.yml", f"encoding: {encoding}")
    text = "-- 订单\r\nCREATE TABLE IF NOT EXISTS d.a (名称 STRING);\r\nINSERT OVERWRITE TABLE d.b SELECT '你好', nope FROM d.a"
    project.write("daily/订单 a.sql", "")
    (project.folder / "daily/订单 a.sql").write_bytes(text.replace("名称", "name").encode(encoding))
    project.encoding = encoding
    editor = Editor(project)
    assert errors(editor) == ["daily/订单 a.sql missing-column nope"]
    editor.replace("daily/订单 a.sql", "你好", "😀😀")
    assert errors(editor) == ["daily/订单 a.sql missing-column nope"]
    assert "d.a" in editor.ask("hover", "daily/订单 a.sql", "FROM d.|a")["contents"]["value"]
    editor.close()


def test_a_certain_fix_is_a_code_action(editor):
    editor.replace("daily/orders.sql", "id, o.price", "id， o.price")
    assert editor.ask("codeAction", "daily/orders.sql", "|INSERT") == []
    [action] = editor.ask("codeAction", "daily/orders.sql", "|，")
    editor.apply(action["edit"])
    assert errors(editor) == []


def test_hover(editor):
    def hover(path, marked):
        return editor.ask("hover", path, marked)["contents"]["value"]

    inherited = "`dwd.orders.cents` `int`\n\n单价 \\*分\\* (from `ods.orders.price`)\n\nComes from `ods.orders.price`"
    assert hover("daily/cities.sql", "p.ce|nts").lower() == inherited.lower()
    assert hover("daily/shell.sh", "|cents").lower() == inherited.lower()
    assert "Comes from `dwd.orders.cents`" in hover("daily/cities.sql", "AS to|tal")
    rows = [f"daily.orders,2026-03-0{day},2026-03-0{day}T01:00,2026-03-0{day}T02:1{day},success" for day in (1, 2, 3)]
    editor.project.write("history/runs.csv", "\n".join(["task,date,start,end,state", *rows]))
    assert hover("daily/job.py", "dwd.or|ders").split("\n- ")[1:] == [
        "Written by `daily.orders`",
        "Owner: `财务`",
        "Key: `id`, within each partition",
        "Partitioned by `dt`",
        "Usually ready at 02:12",
    ]
    assert editor.ask("hover", "daily/cities.sql", "GRO|UP") is None


def test_definitions_and_references(editor):
    def found(method, path, marked):
        return editor.places(editor.ask(method, path, marked, context={"includeDeclaration": False}))

    assert found("definition", "daily/cities.sql", "p.|cents") == ["ddl/tables.sql:2 cents"]
    assert found("definition", "daily/shell.sh", "dwd.|orders") == ["ddl/tables.sql:2 dwd.orders"]
    assert found("implementation", "daily/shell.sh", "dwd.|orders") == ["daily/orders.sql:1 dwd.orders"]
    assert found("definition", "daily/cities.sql", "FROM pa|id") == ["daily/cities.sql:1 paid"]
    assert found("references", "daily/cities.sql", "WITH |paid") == ["daily/cities.sql:2 paid"]
    assert found("references", "ddl/tables.sql", "|cents INT") == [
        f"{place} cents"
        for place in [
            "daily/cities.sql:1",
            "daily/cities.sql:2",
            "daily/job.py:2",
            "daily/orders.sql:2",
            "daily/shell.sh:2",
            "daily/template.sql.j2:1",
            "ddl/tables.sql:3",
            "ddl/tables.sql:3",
        ]
    ]


@pytest.mark.parametrize(
    ("path", "marked", "first", "never"),
    [
        ("a.sql", "SELECT o.| FROM dwd.orders o JOIN ods.orders s ON", ["id", "cents", "city", "dt"], "price"),
        ("a.sql", "SELECT id,, pr| FROM ods.orders WHERE (", ["price"], "cents"),
        ("a.sql", "WITH a AS (SELECT 1 + x AS one, o.* FROM ods.orders o) SELECT a.| FROM a", ["one", "id"], "x"),
        ("a.sql", "SELECT * FROM ods.orders WHERE id IN (SELECT | FROM dwd.large", ["id", "cents", "dt"], "ods"),
        ("a.sql", "SELECT 1 FROM dwd.|", ["large", "orders"], "cities"),
        ("a.sql", "SELECT 1 FROM ods.orders JOIN ads.ci|", ["cities"], "city"),
        ("a.sql", "USE ods; SELECT | FROM orders", ["id", "price"], "cents"),
        ("a.sql", "INSERT INTO dwd.orders (id, |", ["id", "cents"], "abs"),
        ("a.sql", "INSERT OVERWRITE TABLE dwd.orders PARTITION (d|", ["dt"], "day"),
        ("a.sql", "SELECT 1 FROM ods.orders o, dwd.|", ["large"], "price"),
        ("a.sql", "SELECT extract(day FROM |) FROM ods.orders", ["id"], "dwd.orders"),
        ("a.sql", "SELECT `o`.| FROM ods.orders o", ["id"], "abs"),
        ("a.sql", "SELECT date_su|", ["date_sub"], "sum"),
        ("a.sql", "SELECT 1 FROM t WHERE dt = '${ds_|", ["ds_nodash"], "dt"),
        ("a.sql", "SELECT 1 FROM ods.orders -- pr|", [], "price"),
        ("a.sh", 'db=dwd\nhive -e "SELECT ce| FROM ${db}.orders"', ["cents"], "price"),
        ("a.py", "spark.sql('SELECT pri| FROM ods.orders')", ["price"], "cents"),
    ],
)
def test_completion_in_text_that_does_not_parse(editor, path, marked, first, never):
    editor.type(f"daily/{path}", marked.replace("|", ""))
    labels = [item["label"] for item in editor.ask("completion", f"daily/{path}", marked)["items"]]
    assert labels[: len(first)] == first
    assert never not in labels


def test_a_column_is_renamed_through_its_ddl_its_writer_and_its_readers(editor):
    editor.project.write("tests/orders.yml", "expect: {dwd.orders: [{cents: 1}]}")
    editor.apply(editor.ask("rename", "daily/cities.sql", "p.c|ents", newName="amount"))
    assert {path: re.findall(r"\S*(?:amount|cents)(?: AS \w+)?", text) for path, text in editor.texts.items()} == {
        "sqldag.yml": ["[amount"],
        "ddl/tables.sql": ["amount", "amount AS cents", "amount"],
        "daily/orders.sql": ["amount"],
        "daily/cities.sql": ["amount", "sum(p.amount"],
        "daily/shell.sh": ["amount AS cents"],
        "daily/job.py": ["max(amount"],
        "daily/template.sql.j2": ["min(amount"],
    }
    assert errors(editor) == []
    assert "tests/orders.yml" in editor.shown[0]


@pytest.mark.parametrize(
    ("path", "text", "reason"),
    [
        ("a.sql", "INSERT OVERWRITE TABLE x.a SELECT * FROM dwd.orders", "this `*` gives x.a a column"),
        ("a.sql", "INSERT INTO x.a SELECT 1 FROM dwd.orders JOIN dwd.large USING (cents)", "another table too"),
        ("a.sql", "INSERT INTO x.a SELECT count(1) FROM (SELECT * EXCEPT (cents) FROM dwd.orders) o", "not certain"),
        ("a.sql", "INSERT INTO x.a SELECT cents FROM dwd.orders WHERE", "cannot be read in full"),
        ("a.sql", "INSERT INTO x.a SELECT max(amount) AS m FROM dwd.orders, x.unknown", "another value"),
        ("a.sql", "-- sqldag: {vars: {c: cents}}\nINSERT INTO x.a SELECT max(${c}) FROM dwd.orders", "typed out"),
        ("a.sql", "-- sqldag: {reads: [dwd.orders]}\nINSERT INTO x.a SELECT 1", "only its settings"),
        ("a.sql", "MERGE INTO dwd.orders t USING x.s s ON t.id = s.id WHEN MATCHED THEN UPDATE SET *", "MERGE"),
        ("a.sql", "MERGE INTO x.a t USING dwd.orders s ON t.id = s.id WHEN NOT MATCHED THEN INSERT *", "MERGE"),
        ("a.sql", "INSERT INTO x.a SELECT to_json(struct(*)) AS j FROM dwd.orders", "this struct"),
        ("a.sql", "INSERT INTO x.a SELECT k, v FROM dwd.orders UNPIVOT (v FOR k IN (cents))", "pivots"),
        ("a.sql", "INSERT OVERWRITE DIRECTORY '/out' USING parquet SELECT cents FROM dwd.orders", "exports"),
        ("a.sql", "INSERT INTO x.a SELECT /*+ REPARTITION(9, cents) */ id FROM dwd.orders", "not certain"),
        ("a.sql", "ALTER TABLE dwd.orders SET TBLPROPERTIES ('sorted' = 'id, cents')", "not certain"),
        ("a.sql", "INSERT INTO x.a SELECT id FROM dwd.orders {% if 0 %} WHERE cents > 0 {% endif %}", "not certain"),
        ("a.sh", "unused='SELECT cents FROM dwd.orders'\nhive -e 'INSERT INTO x.a SELECT 1'", "not certain"),
        ("a.sh", 'c=cents\nhive -e "INSERT INTO x.a SELECT max($c) FROM dwd.orders" > $c.log', "typed out"),
        ("a.py", "spark.sql('SELECT cents FROM dwd.orders').write.saveAsTable('x.a')", "this program"),
        ("a.py", "spark.table('x.s').write.saveAsTable('dwd.orders')", "DataFrame"),
        ("a.py", "spark.table('dwd.orders').select('cents').write.saveAsTable('x.a')", "this program"),
    ],
)
def test_a_rename_is_refused_where_a_use_is_uncertain(editor, path, text, reason):
    editor.type(f"daily/{path}", text)
    assert reason in editor.ask("rename", "ddl/tables.sql", "|cents INT", newName="amount")


def test_only_the_project_s_own_columns_are_renamed(editor):
    assert "no task writes" in editor.ask("rename", "ddl/tables.sql", "|price", newName="cost")
    assert "partition column" in editor.ask("rename", "daily/cities.sql", "|dt", newName="day")
    assert "already" in editor.ask("rename", "ddl/tables.sql", "|cents", newName="city")
    assert "none is named here" in editor.ask("prepareRename", "daily/cities.sql", "|paid")


def test_a_column_that_nothing_defines_is_not_renamed(editor):
    editor.type("daily/a.sql", "INSERT INTO x.a SELECT id, 1 + 1 FROM dwd.orders")
    editor.type("daily/b.sql", "INSERT INTO x.b SELECT max(two) AS m FROM x.a")
    assert "no DDL and no writer" in editor.ask("rename", "daily/b.sql", "|two", newName="sum")


def test_a_rename_names_the_excluded_scripts_that_it_leaves(editor):
    editor.replace("sqldag.yml", "templates:", "exclude: [daily/old.sql]\ntemplates:")
    editor.project.write("daily/old.sql", "SELECT cents FROM dwd.orders")
    editor.ask("rename", "ddl/tables.sql", "|cents INT", newName="amount")
    assert "daily/old.sql" in editor.shown[0]


def test_names_are_found_in_a_statement_that_is_not_finished(editor):
    editor.replace("daily/orders.sql", "WHERE dt = '${ds}'", "WHERE dt = ")
    assert "ods.orders.price" in editor.ask("hover", "daily/orders.sql", "o.pr|ice")["contents"]["value"]
    assert editor.places(editor.ask("definition", "daily/orders.sql", "ods.or|ders")) == ["ddl/tables.sql:1 ods.orders"]
    assert not [line for line in editor.summary() if "stale-setting" in line]


def test_a_writer_is_found_at_its_statement_and_not_at_its_variable(editor):
    editor.type("daily/a.sh", 'db=dwd\nhive -e "INSERT INTO ${db}.large2 SELECT 1 AS x"')
    editor.type("daily/b.sql", "INSERT INTO x.b SELECT x FROM dwd.large2")
    assert editor.places(editor.ask("implementation", "daily/b.sql", "dwd.|large2")) == ["daily/a.sh:2 large2"]


def test_it_outlives_broken_settings_and_a_switch_of_branch(editor):
    editor.replace("sqldag.yml", "sources:", "sorces:")
    assert errors(editor) == ["sqldag.yml project sorces"]
    editor.replace("sqldag.yml", "sorces:", "sources:")
    editor.project.shell("git init -qb main && git add -A && git commit -qm a && git switch -qc other")
    editor.project.replace("daily/cities.sql", "p.cents", "p.nope")
    editor.project.shell("git rm -q daily/job.py && git commit -qam b")
    while not any(finding["code"] == "missing-column" for finding in editor.findings.get("daily/cities.sql", [])):
        editor.receive()
    editor.project.shell("git switch -q main")
    assert errors(editor) == []


def test_random_edits_give_what_a_fresh_check_gives(project):
    chance = random.Random(7)
    editor = Editor(project.sample())
    paths = sorted(str(path.relative_to(project.folder)) for path in project.folder.glob("d*/**/*.*"))
    twin = project.scratch / "twin"
    shutil.copytree(project.folder, twin)
    counts = set()
    for _ in range(120):
        path = chance.choice(paths)
        words = re.split(r"(\w+)", editor.text(path))
        words[chance.randrange(1, len(words), 2)] = chance.choice(words[1::2])
        # Most edits are taken back sooner or later, or little would be left to read.
        for other, text in [(path, "".join(words)), *((it, None) for it in editor.texts if chance.random() < 0.3)]:
            editor.type(other, text or (project.folder / other).read_text())
            (twin / other).write_text(editor.texts[other])
        editor.settle()
        shown = [
            (path, it["code"], it["range"]["start"]["line"] + 1, it["message"])
            for path, own in editor.findings.items()
            for it in own
        ]
        fresh = project.json(f"-C {twin} --no-cache check", code=None)["findings"]
        assert sorted(shown) == sorted(
            (it["path"], it["rule"], it["line"], f"{it['message']}\nhelp: {it['help']}") for it in fresh
        )
        counts.add(len(fresh))
    assert len(counts) > 4
    editor.close()


@pytest.mark.slow
def test_memory_stays_flat(editor):
    def megabytes():
        return int(re.search(r"VmRSS:\s*(\d+)", Path(f"/proc/{editor.process.pid}/status").read_text())[1]) / 1024

    text, sizes = editor.text("daily/cities.sql"), []
    for number in range(10_000):
        editor.type("daily/cities.sql", text.replace("total", f"total_{number}"))
        editor.settle()
        if number in (999, 9999):
            sizes.append(megabytes())
    assert sizes[1] < sizes[0] + 10


NEOVIM = """
vim.cmd("edit daily/cities.sql")
local function wait(condition) assert(vim.wait(60000, condition)) end
local function errors() return vim.diagnostic.get(0, { severity = vim.diagnostic.severity.ERROR }) end
local function ask(method, more)
  local parameters = vim.tbl_extend("force", vim.lsp.util.make_position_params(0, "utf-16"), more)
  return select(2, next(vim.lsp.buf_request_sync(0, "textDocument/" .. method, parameters, 60000))).result
end
vim.cmd("2s/sum(p.cents)/\\\\/* 订单😀 *\\\\/ sum(p.nope)/")
wait(function() return #errors() > 0 end)
local found = errors()[1]
local seen = { finding = vim.fn.getline(found.lnum + 1):sub(found.col + 1, found.end_col) }
vim.cmd("2s/nope/cents/")
wait(function() return #errors() == 0 end)
vim.fn.search("p.\\\\zscents")
seen.hover = ask("hover", {}).contents.value
vim.lsp.util.apply_workspace_edit(ask("rename", { newName = "amount" }), "utf-16")
vim.cmd("wall")
vim.fn.writefile({ vim.fn.json_encode(seen) }, "../seen.json")
"""


def test_neovim(project):
    (project.scratch / "steps.lua").write_text(NEOVIM)
    plugin = REPOSITORY / "editors/neovim/sqldag.lua"
    ran = project.add(SHOP).run("nvim", "--headless", "--clean", f"+luafile {plugin}", "+luafile ../steps.lua", "+qa!")
    assert (project.scratch / "seen.json").exists(), ran.said
    seen = json.loads((project.scratch / "seen.json").read_text())
    assert seen["finding"] == "p.nope"
    assert "ods.orders.price" in seen["hover"]
    assert "/* 订单😀 */ sum(p.amount)" in (project.folder / "daily/cities.sql").read_text()
    assert "o.price AS amount" in (project.folder / "daily/orders.sql").read_text()
    project.shell("sqldag check")


def test_the_extension_for_vs_code_is_packaged(tmp_path):
    folder = tmp_path / "vscode"
    shutil.copytree(
        REPOSITORY / "editors/vscode", folder, ignore=shutil.ignore_patterns("node_modules", "out", "*.vsix")
    )
    subprocess.run("npm ci --silent && npm run lint && npm run package", shell=True, cwd=folder, check=True)
    package = zipfile.ZipFile(folder / "sqldag.vsix")
    main = json.loads(package.read("extension/package.json"))["main"].removeprefix("./")
    assert b'args: ["lsp"]' in package.read(f"extension/{main}")
