import json

from conftest import REPOSITORY


def test_each_output_fits_its_schema(project):
    """The snapshots are what the commands print for the sample."""
    names = {"impact_table": "impact", "impact_column": "impact", "explain": "explain_rule", "graph_as": "graph"}
    names |= {"history": "history_import"}
    schema = REPOSITORY / "docs/outputs.schema.json"
    covered = set()
    for snapshot in (REPOSITORY / "tests/cli/snapshots").glob("*_json.snap"):
        name = snapshot.stem.split("__")[-1].removesuffix("_json")
        text = snapshot.read_text()
        output, _ = json.JSONDecoder().raw_decode(text, text.index("\n{") + 1)
        project.write(f"{name}.json", json.dumps({names.get(name, name): output}))
        covered.add(names.get(name, name))
    project.write("explain_all.json", json.dumps({"explain": project.json("explain")}))
    # The last two need Spark, so test_try.py holds them against the schema.
    assert covered | {"explain", "test", "try"} == set(json.loads(schema.read_text())["properties"])
    project.shell(f"check-jsonschema --schemafile '{schema}' *.json")
