import json
import re
from pathlib import Path

import jsonschema_rs
import pytest
import yaml

from allotter import decisions
from allotter.commands import COMMANDS
from allotter.reasons import REASON_CODES
from allotter_services.schemas.events import command_schemas, decision_schemas, short_name
from allotter_services.schemas.examples import events_of
from allotter_services.schemas.folder import STORY, generated_files

ROOT = Path(__file__).parents[2]
FOLDER = ROOT / "schemas"
MANUAL = ROOT / "docs" / "events.md"


def closed(schema):
    """The schema, with every field that it does not declare forbidden."""
    if isinstance(schema, list):
        return [closed(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    forbidding = {"additionalProperties": False} if "properties" in schema else {}
    return {keyword: closed(value) for keyword, value in schema.items()} | forbidding


@pytest.fixture(scope="module")
def faults_of():
    validators = {
        kind: jsonschema_rs.Draft7Validator(closed(schema), validate_formats=True)
        for kind, schema in (command_schemas() | decision_schemas()).items()
    }
    return lambda event: [
        f"{event['type']} {error.instance_path}: {error.message}"
        for error in validators[event["type"]].iter_errors(json.loads(json.dumps(event)))
    ]


def test_the_folder_is_what_the_models_generate():
    files = [path for path in FOLDER.rglob("*") if path.suffix in (".json", ".yaml") and path.name != STORY]
    written = {path.relative_to(FOLDER).as_posix(): path.read_text(encoding="utf-8") for path in files}
    generated = generated_files(FOLDER)
    stale = [name for name in sorted(written | generated) if written.get(name) != generated.get(name)]
    assert stale == [], "run `make schemas`"


def test_real_events_of_every_type_match_their_schemas_and_hold_no_undeclared_field(faults_of):
    events = [*events_of(FOLDER / STORY), *events_of(Path(__file__).with_name("rarer_fields.yaml"))]
    assert {event["type"] for event in events} == {*COMMANDS, *decisions.DATA}
    assert [fault for event in events for fault in faults_of(event)] == []
    assert {event["data"]["reason"]["code"] for event in events if "reason" in event["data"]} <= set(REASON_CODES)


def test_a_misspelt_or_missing_field_does_not_match(faults_of):
    for name, field in (("allocation.request", "resources"), ("allocation.granted", "members")):
        event = json.loads((FOLDER / "examples" / f"{name}.json").read_text())
        event["data"]["misspelt"] = event["data"].pop(field)
        assert "misspelt" in str(faults_of(event))


def test_the_asyncapi_document_refers_to_the_schema_of_every_event():
    channels = yaml.safe_load((FOLDER / "asyncapi.yaml").read_text())["channels"]
    for channel, kinds in (("commands", COMMANDS), ("decisions", decisions.DATA)):
        payloads = [FOLDER / message["payload"]["$ref"] for message in channels[channel]["messages"].values()]
        assert [json.loads(path.read_text())["properties"]["type"]["const"] for path in payloads] == list(kinds)


def test_the_manual_names_every_type_and_field():
    def fields_of(schema):
        parts = schema.values() if isinstance(schema, dict) else schema if isinstance(schema, list) else ()
        return {*(schema.get("properties", ()) if isinstance(schema, dict) else ())}.union(*map(fields_of, parts))

    schemas = command_schemas() | decision_schemas()
    quoted = set(re.findall(r"[\w.]+", " ".join(re.findall(r"`([^`\n]+)`", MANUAL.read_text()))))
    assert {*map(short_name, schemas), *fields_of(list(schemas.values()))} - quoted == set()


def test_the_commands_in_the_manual_are_accepted(tmp_path):
    (tmp_path / "manual.yaml").write_text("".join(re.findall(r"```yaml\n(.*?)```", MANUAL.read_text(), re.S)))
    events = list(events_of(tmp_path / "manual.yaml"))
    assert [event["data"] for event in events if event["type"] == decisions.REJECTED] == []
    assert decisions.GRANTED in {event["type"] for event in events}
