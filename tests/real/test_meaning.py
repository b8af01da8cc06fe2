"""sqldag's analysis against Spark's own analyser and metastore. The tools take longer samples by themselves."""

import re

from conftest import BINARY, ENVIRONMENTS, REPOSITORY, shared
from test_spark import ask_spark


def tool(project, name, *arguments):
    python = ENVIRONMENTS / "spark/bin/python"
    return project.run(python, "-B", REPOSITORY / "tools" / name, *arguments, SQLDAG_BINARY=str(BINARY)).stdout


def test_the_catalogue_agrees_with_spark(project):
    assert "0 wrong" in tool(project, "functions.py", "--share", "0.03")


def test_the_sample_has_the_tables_that_spark_s_parser_finds(project):
    assert re.search(r"\{'exact': \d\d+}", tool(project, "tables.py", REPOSITORY / "sample_repo"))


def test_slips_in_the_sample_are_caught(project):
    assert re.search(r"caught \d{3} of", tool(project, "slips.py", REPOSITORY / "sample_repo"))


def test_slips_in_the_corpus_are_caught(project):
    said = tool(project, "slips.py", shared("corpus/hive"), "--scripts", "25", "--most", "2", "--least", "0.95")
    assert re.search(r"caught \d{2,} of", said)


def test_the_manual_s_query_exports_spark_s_metastore(project):
    [query] = re.findall(r"```sql\n(.*?)```", (REPOSITORY / "docs/meaning.md").read_text(), flags=re.DOTALL)
    tables = """
        CREATE DATABASE s;
        CREATE TABLE s.o (id BIGINT, amount DECIMAL(16, 2), pay STRUCT<fee: INT>) PARTITIONED BY (dt STRING, hr INT);
        CREATE TABLE s.j (id BIGINT) USING json
    """
    answer = ask_spark(project, run=[tables], metastore=query)
    project.write("ddl/metastore.csv", answer["metastore"])
    project.write("daily/a.sql", "CREATE TABLE d.a AS SELECT * FROM s.o; CREATE TABLE d.b AS SELECT id FROM s.j")
    exported, other = project.json("lineage daily/a.sql")["scripts"][0]["outputs"]
    assert exported["columns"] == ["id", "amount", "pay", "dt", "hr"]
    assert exported["types"] == ["BIGINT", "DECIMAL(16, 2)", "STRUCT<fee: INT>", "STRING", "INT"]
    assert (other["types"], project.json("check")["findings"]) == (["?"], [])
    lines = [line.split() for line in (REPOSITORY / "src/bind/functions/hive.txt").read_text().splitlines()[1:]]
    listed = {name: kind for name, since, kind, *_ in lines if since <= "2.3"}
    assert {name for name in answer["hive"] if name.isidentifier()} - set(listed) == set()
    assert {listed[name] for name, kind in answer["hive"].items() if kind == "generator"} == {"generator"}
