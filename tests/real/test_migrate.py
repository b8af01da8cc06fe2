"""What `migrate` prints, and what `schema_changes: apply` does, on real Spark and real Hive."""

import json
import random
import re

import pytest
from airflow_home import AirflowHome
from conftest import ENVIRONMENTS, REPOSITORY
from test_clients import CLIENTS
from test_spark import VARIABLES, ask_spark, definitions

# Each type with a value, and with the types that a change may give it. The value stays the same in each of those.
TYPES = {
    "INT": ("7", ["BIGINT", "SMALLINT"]),
    "BIGINT": ("8", ["INT"]),
    "FLOAT": ("1.5", ["DOUBLE"]),
    "DECIMAL(6,2)": ("2.25", ["DECIMAL(12,2)"]),
    "VARCHAR(9)": ("'a b'", ["VARCHAR(20)", "STRING"]),
    "STRING": ("'x'", []),
}
WORDS = ["date", "user", "order", "amount", "tax", "fee", "city", "kind", "rate", "note", "size", "rank"]
COMMENTS = ["", " COMMENT 'plain'", " COMMENT 'it\\'s'", " COMMENT \"a 'b'\""]


class Pair:
    """A random table, a random change of it, and the row that must come through."""

    def __init__(self, number, storages):
        chance, self.name = random.Random(number), f"d.t{number}"
        names = iter(chance.sample(WORDS, len(WORDS)))
        self.old = [[next(names), chance.choice(list(TYPES)), chance.choice(COMMENTS)] for _ in range(3)]
        # Each new column also holds the value that it must have.
        self.new = [[*column, TYPES[column[1]][0].strip("'")] for column in self.old]
        self.storage, self.partitions = chance.choice(storages), [["dt"], ["dt"], []][number % 3]
        self.new_partitions = self.partitions
        changes = ["append", "append", "comment", "retype", "retype", "insert", "rename", "drop", "move", "unpartition"]
        change, at = changes[number % len(changes)], chance.randrange(3)
        if change == "comment":
            self.new[at][2] = " COMMENT 'changed'"
        elif change == "retype":
            for column in self.new:
                column[1] = chance.choice([*TYPES[column[1]][1][: 1 + number % 2], column[1]])
        elif change == "insert":
            self.new.insert(at, [next(names), "DATE", "", None])
        elif change == "rename":
            self.new[at][0] = next(names)
        elif change == "drop":
            del self.new[at if number % 20 > 9 else -1]
        elif change == "move":
            self.new.append(self.new.pop(0))
        elif change == "unpartition":
            self.new_partitions = []
        if change == "append" or chance.random() < 0.5:
            self.new.append([next(names), "ARRAY<STRING>", chance.choice(COMMENTS), None])

    def ddl(self, columns, partitions):
        listed = ", ".join(f"`{column[0]}` {column[1]}{column[2]}" for column in columns)
        partitioned = " PARTITIONED BY (dt STRING)" if partitions else ""
        # Spark wants USING before the partitions, and Hive wants its clauses after them.
        clauses = f" {self.storage}{partitioned}" if "USING" in self.storage else f"{partitioned} {self.storage}"
        return f"CREATE TABLE IF NOT EXISTS {self.name} ({listed}){clauses};\n"

    def partition(self):
        return " PARTITION (dt = '1')" if self.partitions else ""

    def wanted_columns(self):
        return [[name, kind.lower()] for name, kind, *_ in self.new] + [["dt", "string"]] * len(self.new_partitions)

    def wanted_row(self, null):
        return [null if column[3] is None else column[3] for column in self.new] + ["1"] * len(self.new_partitions)


def planned(project, dialect, pairs):
    """Commits the first of each pair, writes the second, and gives the first DDL and the steps."""
    old = "".join(pair.ddl(pair.old, pair.partitions) for pair in pairs)
    project.add(f"-- file: sqldag.yml\ndialect: {dialect}\n-- file: daily/r.sql\nINSERT INTO e.u SELECT 1\n")
    project.write("ddl/d.sql", old)
    project.shell("git init -qb main && git add . && git commit -qm first")
    project.write("ddl/d.sql", "".join(pair.ddl(pair.new, pair.new_partitions) for pair in pairs))
    return old, project.json("migrate --base main")["steps"]


def before_the_partitions(rows):
    rows = [[cell.strip() for cell in row[:2]] for row in rows]
    return rows[: next((at for at, row in enumerate(rows) if row[0][:1] in ("", "#")), len(rows))]


def test_the_steps_take_a_random_table_to_another_on_spark(project):
    pairs = [Pair(number, ["STORED AS PARQUET", "STORED AS TEXTFILE", "USING orc"]) for number in range(20)]
    old, steps = planned(project, "spark", pairs)
    values = [", ".join(TYPES[column[1]][0] for column in pair.old) for pair in pairs]
    rows = [
        f"INSERT INTO {pair.name}{pair.partition()} VALUES ({own})" for pair, own in zip(pairs, values, strict=True)
    ]
    assert {step["safe"] for step in steps} == {True, False}
    assert not any(re.match("DROP|INSERT", step["sql"]) for step in steps if step["safe"])
    queries = [f"{query} {pair.name}" for pair in pairs for query in ("DESCRIBE", "SELECT * FROM")]
    run = ["CREATE DATABASE d", old, *rows, *(step["sql"] for step in steps)]
    found = ask_spark(project, run=run, rows=queries)["rows"]
    for pair, described, kept in zip(pairs, found[::2], found[1::2], strict=True):
        assert (before_the_partitions(described), kept) == (pair.wanted_columns(), [pair.wanted_row("None")]), pair.name


def test_hive_parses_every_step_and_its_alters_keep_the_rows(project):
    """A rebuild needs MapReduce, which is not here, so those steps are only parsed."""
    pairs = [Pair(number, ["ROW FORMAT DELIMITED FIELDS TERMINATED BY ','"]) for number in range(40)]
    old, steps = planned(project, "hive", pairs)
    statements = [step["sql"] for step in steps if not step["sql"].startswith("SET ")]
    parsed = ask_spark(project, hive_parse=[*statements, "ALTER TABLE d.t ADD COLUMNS (date INT)"])["hive_parses"]
    assert [sql for sql, parses in zip(statements, parsed, strict=False) if not parses] == []
    assert not parsed[-1]

    rebuilt = {step["table"] for step in steps if step["sql"].startswith("DROP TABLE")}
    altered, script = [pair for pair in pairs if pair.name not in rebuilt], "CREATE DATABASE d;\n" + old
    assert len(altered) > 20
    for pair in altered:
        project.write(pair.name, ",".join(TYPES[column[1]][0].strip("'") for column in pair.old) + "\n")
        script += f"LOAD DATA LOCAL INPATH '{pair.name}' INTO TABLE {pair.name}{pair.partition()};\n"
        script += "".join(f"{step['sql']};\n" for step in steps if step["table"] == pair.name)
        # Hive notes the columns of each partition apart, so only its DESCRIBE shows that CASCADE was there.
        script += (
            f"SELECT 'next';\nDESCRIBE {pair.name}{pair.partition()};\nSELECT 'next';\nSELECT * FROM {pair.name};\n"
        )
    project.write("hive/all.sql", script.replace("INPATH '", "INPATH '../"))
    hive = CLIENTS["hive"].replace(" -v ", " ") + " --hiveconf hive.metastore.warehouse.dir=$PWD/warehouse -f all.sql"
    ran = project.shell(f"cd hive && {hive}")
    assert "FAILED" not in ran.said
    found = [[line.split("\t") for line in part.splitlines()] for part in ran.stdout.split("next\n")[1:]]
    for pair, described, kept in zip(altered, found[::2], found[1::2], strict=True):
        wanted = pair.wanted_row("NULL")
        assert (before_the_partitions(described), kept) == (pair.wanted_columns(), [wanted]), pair.name


def test_the_tutorials_report_and_a_column_through_three_tables_give_the_right_numbers(project):
    project.sample().shell("git init -qb main && git add . && git commit -qm first")
    production = [*definitions(project), (project.folder / "seed/seed.sql").read_text()]
    tutorial = (REPOSITORY / "docs/tutorial.md").read_text()
    for block in re.findall(r"(?s)```sh\n(.*?)```", tutorial.split("## 2.")[1].split("## 3.")[0]):
        project.shell(block.replace("   # fails", " || true"))
    project.replace(
        "ddl/dws.sql",
        "paid DECIMAL(16, 2), refunded DECIMAL(16, 2))",
        "paid DECIMAL(16, 2), refunded DECIMAL(16, 2), payments BIGINT)",
    )
    project.replace(
        "daily/dws/order_totals.sql",
        "sum(amount) AS amount FROM dwd.payments",
        "sum(amount) AS amount, count(*) AS n FROM dwd.payments",
    )
    project.replace("daily/dws/order_totals.sql", "0) AS refunded", "0) AS refunded, coalesce(p.n, 0) AS payments")
    project.replace("ddl/dws.sql", "AS net, dt", "AS net, payments, dt")
    project.replace("daily/dws/region_sales.sql", "AS refunded", "AS refunded, sum(payments) AS payments")
    project.replace("ddl/ads.sql", "net_day_before DECIMAL(16, 2)", "net_day_before DECIMAL(16, 2), payments BIGINT")
    project.replace("daily/ads/revenue.sql", "AS net_day_before", "AS net_day_before, today.payments")
    project.shell("sqldag check --base main")
    steps = project.shell("sqldag migrate --base main").stdout
    graph, order = project.json("graph"), []

    def add(task):
        for edge in graph["edges"]:
            if edge["to"] == task and edge["kind"] == "same-run" and edge["from"].startswith("daily."):
                add(edge["from"])
        if task not in order:
            order.append(task)

    add("daily.ads.revenue")
    add("daily.ads.region_refunds")
    night = [project.shell(f"sqldag render {task} --date 2026-06-01").stdout for task in order]
    queries = [
        "SELECT region, int(net), payments FROM ads.revenue",
        "SELECT region, int(refunded) FROM ads.region_refunds",
    ]
    found = ask_spark(
        project, variables=VARIABLES, run=[*production, steps, *night], rows=[f"{it} ORDER BY 1" for it in queries]
    )
    assert found["rows"] == [[["north", "350", "3"], ["south", "45", "1"]], [["north", "0"], ["south", "15"]]]


APPLIED = """
    -- file: sqldag.yml
    schema_changes: apply
    -- file: ddl/d.sql
    CREATE TABLE d.t (id INT) PARTITIONED BY (dt STRING) STORED AS PARQUET;
    CREATE VIEW d.v AS SELECT * FROM d.t;
    -- file: daily/w.sql
    INSERT OVERWRITE TABLE d.t PARTITION (dt = '${ds}') SELECT 1 AS id
    """


def add_a_column(project):
    project.replace("ddl/d.sql", "(id INT)", "(id INT, n BIGINT COMMENT '数量; {{ no template }}')")
    project.replace("daily/w.sql", "1 AS id", "1 AS id, 5 AS n")
    project.shell("sqldag generate")


def test_a_task_creates_and_extends_its_table_on_spark(project):
    airflow = AirflowHome(project.add(APPLIED), 2)
    options = "--master 'local[1]' --conf spark.ui.enabled=false"
    spark = f"PATH={ENVIRONMENTS}/spark/bin:$PATH SPARK_LOCAL_IP=127.0.0.1 exec spark-sql {options}"
    project.program("spark-sql", f'#!/bin/sh\n{spark} "$@"')
    ask_spark(project, run=["CREATE DATABASE d"])
    airflow.deploy()
    assert airflow.play(("warehouse", "2026-03-02T00:00+00:00", [])) == [{"daily.w": "success"}]
    add_a_column(project)
    assert airflow.play(("warehouse", "2026-03-03T00:00+00:00", [])) == [{"daily.w": "success"}]
    [rows] = ask_spark(project, rows=["SELECT * FROM d.v ORDER BY dt"])["rows"]
    assert rows == [["1", "None", "2026-03-01"], ["1", "5", "2026-03-02"]]


@pytest.mark.parametrize("major", [2, 3])
def test_a_night_with_no_change_starts_no_engine_for_it_and_an_unsafe_table_is_not_written(project, major):
    airflow = AirflowHome(project.add(APPLIED), major)
    engine, columns = project.scratch / "bin/spark-sql", project.scratch / "columns"
    describe = f'if "DESCRIBE" in open(sys.argv[-1]).read(): print("sqldag-table:0\\n" + open("{columns}").read())\n'
    engine.write_text(engine.read_text() + describe)
    columns.write_text("id\tint\t\ndt\tstring\t\n# Partition Information\t\t\ndt\tstring\t")
    airflow.deploy()

    def night(day):
        (project.scratch / "calls").write_text("")
        [states] = airflow.play(("warehouse", f"2026-03-0{day}T00:00+00:00", []))
        return states["daily.w"], [" ".join(script.split()[:2]) for _, script in airflow.calls("daily.w")]

    assert night(2) == ("success", ["CREATE TABLE", "CREATE OR", "INSERT OVERWRITE"])
    assert night(3) == ("success", ["INSERT OVERWRITE"])
    add_a_column(project)
    columns.write_text("| col_name | data_type | comment |\n| id | int | |\n| other | int | |\n| dt | string | |")
    assert night(4) == ("failed", ["CREATE TABLE"])
    assert "No safe ALTER leads there" in (project.scratch / "airflow.log").read_text()
    columns.write_text("| col_name | data_type | comment |\n| id | int | |\n| dt | string | |")
    assert night(5) == ("success", ["CREATE TABLE", "ALTER TABLE", "INSERT OVERWRITE"])


def test_the_dag_and_migrate_agree_on_what_is_widening(project):
    kinds = [
        "tinyint",
        "int",
        "bigint",
        "float",
        "double",
        "decimal(6,2)",
        "decimal(9,2)",
        "decimal(9,3)",
        "varchar(3)",
        "varchar(9)",
        "string",
        "date",
    ]
    pairs = [(old, new) for old in kinds for new in kinds if old != new]

    def write(side):
        tables = [f"CREATE TABLE d.t{at} (c {pair[side]}) STORED AS PARQUET;" for at, pair in enumerate(pairs)]
        project.write("ddl/d.sql", "\n".join(tables))

    write(0)
    project.add("-- file: sqldag.yml\ndialect: hive\n-- file: daily/r.sql\nINSERT INTO e.u SELECT 1\n")
    project.shell("git init -qb main && git add . && git commit -qm first")
    write(1)
    safe = {step["table"] for step in project.json("migrate --base main")["steps"] if step["safe"]}
    code = """if True:
        import json, sys
        from runtime.neutral.schemas import is_widening
        print(*(f"d.t{at}" for at, pair in enumerate(json.load(sys.stdin)) if is_widening(*pair)))"""
    python, path = ENVIRONMENTS / "airflow3/bin/python", str(REPOSITORY / "src/airflow")
    widened = project.run(python, "-B", "-c", code, stdin=json.dumps(pairs), PYTHONPATH=path).stdout.split()
    assert len(safe) == 8
    assert set(widened) == safe
