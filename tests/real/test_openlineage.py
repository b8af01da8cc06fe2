import json
import os
import subprocess
from pathlib import Path

from jsonschema import Draft202012Validator, FormatChecker
from referencing import Registry, Resource

CRATE = "datafusion-openlineage", "0.0.7"


def specification(folder):
    """OpenLineage's schemas, from a crate that carries them."""
    subprocess.run(["cargo", "info", "@".join(CRATE)], cwd=folder, check=True, capture_output=True)
    sources = Path(os.environ.get("CARGO_HOME", Path.home() / ".cargo")) / "registry/src"
    files = sources.glob(f"*/{'-'.join(CRATE)}/tests/schemas/openlineage/**/*.json")
    schemas = [json.loads(file.read_text()) for file in files]
    return Registry().with_resources((schema["$id"], Resource.from_contents(schema)) for schema in schemas)


def test_events_and_facets_follow_the_specification(project):
    registry = specification(project.scratch)
    events = json.loads(project.sample().shell("sqldag graph --format openlineage").stdout)
    for event in events:
        holders = [event["job"], *event["inputs"], *event["outputs"]]
        facets = [(facet, facet["_schemaURL"]) for own in holders for facet in own.get("facets", {}).values()]
        for value, schema in [(event, event["schemaURL"]), *facets]:
            Draft202012Validator({"$ref": schema}, registry=registry, format_checker=FormatChecker()).validate(value)
    [revenue] = [event["outputs"][0] for event in events if event["job"]["name"] == "daily.ads.revenue"]
    inputs = revenue["facets"]["columnLineage"]["fields"]["net"]["inputFields"]
    assert [field["field"] for field in inputs] == ["paid", "refunded"], "a view is seen through"
