"""Asks real Spark about SQL, within pyspark's own environment. Takes a JSON request on stdin."""

import csv
import io
import json
import re
import sys
from pathlib import Path

from pyspark.sql import SparkSession

CHANGING = {"CreateTable", "CreateTableAsSelect", "CreateView", "DropTable", "DropView", "RenameTable", "TruncateTable"}
CHANGING |= {"DropPartitions", "MergeIntoTable", "UpdateTable", "DeleteFromTable", "AddColumns", "ReplaceColumns"}
CHANGING |= {"AlterColumn", "RenameColumn", "DropColumns"}

request = json.load(sys.stdin)
builder = SparkSession.builder.master("local[1]").config("spark.ui.enabled", "false").enableHiveSupport()
spark = builder.config("spark.sql.shuffle.partitions", "1").getOrCreate()
parser = spark._jsparkSession.sessionState().sqlParser()
COMMAND = spark._jvm.java.lang.Class.forName("org.apache.spark.sql.catalyst.plans.logical.Command")


def parses(statement):
    try:
        parser.parsePlan(statement)
    except Exception as error:  # noqa: BLE001
        return "Parse" not in type(error).__name__
    return True


def hive_parses(statement):
    try:
        spark._jvm.org.apache.hadoop.hive.ql.parse.ParseDriver().parse(statement)
    except Exception as error:  # noqa: BLE001
        assert "ParseException" in str(error)
        return False
    return True


def kind_and_targets(statement):
    """The kind of a statement that is no query, the tables that it would change, and whether it names a folder."""
    try:
        plan = parser.parsePlan(statement)
    except Exception:  # noqa: BLE001
        return None
    nodes, targets, text = [plan], [], plan.toString()
    while nodes:
        node = nodes.pop()
        children = [node.children().apply(at) for at in range(node.children().size())]
        if node.nodeName() == "InsertIntoStatement":
            targets.append(node.table().tableName())
        elif node.nodeName() in ("Union", "UnresolvedWith"):
            nodes += children
        elif node.nodeName() == "InsertIntoDir":
            targets.append("a folder")
        elif node.nodeName() in CHANGING:
            named = re.search(
                r"Unresolved\w+ \[(.*?)\]", node.children().apply(0).toString() if children else node.name().toString()
            )
            targets.append(named[1].replace(", ", "."))
            if node.nodeName() == "RenameTable":
                targets.append(node.newName().mkString("."))
            if node.nodeName().startswith("CreateTable"):
                specification = node.tableSpec()
                has_options = specification.optionExpression().options().size() or specification.properties().size()
                targets += ["a folder"] if specification.location().isDefined() or has_options else []
    is_command = COMMAND.isInstance(plan)
    return {
        "command": plan.nodeName() if is_command else None,
        "targets": targets,
        "starts_a_program": "ScriptTransformation" in text,
    }


def statements(script):
    return [own for own in re.sub(r"(?m)^--.*$", "", script).split(";") if own.strip()]


def exported(query):
    """Spark's metastore is a Derby database, which only the class loader that opened it can read."""
    loader = spark._jsparkSession.sharedState().externalCatalog().unwrapped().client().clientLoader().classLoader()
    driver = loader.loadClass("org.apache.derby.jdbc.EmbeddedDriver").newInstance()
    connection = driver.connect("jdbc:derby:;databaseName=metastore_db", spark._jvm.java.util.Properties())
    rows, text = connection.createStatement().executeQuery(query), io.StringIO()
    writer = csv.writer(text)
    writer.writerow(rows.getMetaData().getColumnLabel(column) for column in range(1, 6))
    while rows.next():
        writer.writerow(rows.getString(column) for column in range(1, 6))
    return text.getvalue()


def hive_functions():
    registry = spark._jvm.org.apache.hadoop.hive.ql.exec.FunctionRegistry
    kinds = {name: registry.getFunctionInfo(name) for name in registry.getFunctionNames()}
    return {name: "generator" if info.isGenericUDTF() else "other" for name, info in kinds.items()}


for name, value in request.get("variables", {}).items():
    spark.conf.set(name, value)
for script in request.get("run", []):
    for statement in statements(script):
        spark.sql(statement)
answer = {
    "parses": [parses(statement) for statement in request.get("parse", [])],
    "hive_parses": [hive_parses(statement) for statement in request.get("hive_parse", [])],
    "plans": [kind_and_targets(statement) for statement in request.get("plan", [])],
    "columns": [spark.sql(query).columns for query in request.get("columns", [])],
    "rows": [[[str(cell) for cell in row] for row in spark.sql(query).collect()] for query in request.get("rows", [])],
}
if "metastore" in request:
    answer |= {"metastore": exported(request["metastore"]), "hive": hive_functions()}
Path(sys.argv[1]).write_text(json.dumps(answer))
