import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from allotter import limits
from allotter.commands import COMMANDS, InvalidCommand, Request, Tick, UpdateInventory, parse_command
from allotter.envelope import encode

EXAMPLES = Path(__file__).parents[2] / "schemas" / "examples"
scalars = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(max_size=5)
values = st.recursive(
    scalars, lambda inner: st.lists(inner) | st.dictionaries(st.text(max_size=3), inner), max_leaves=4
)


def refusal(kind, data):
    with pytest.raises(InvalidCommand) as error:
        parse_command(kind, data)
    return error.value


def nested(depth):
    return {"a": nested(depth - 1)} if depth else 1


def test_an_unknown_type_is_named_with_the_nearest_known_one():
    error = refusal("allotter.alocation.request", {})
    assert (error.code, f"did you mean '{Request.TYPE}'" in str(error)) == ("unknown_command", True)


def test_a_type_that_shares_only_the_prefix_gets_no_suggestion():
    with pytest.raises(InvalidCommand, match=r"^'allotter\.nope' is not a command type$"):
        parse_command("allotter.nope", {})


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"resorces": {}}, "resorces: unknown field; did you mean 'resources'?"),
        ({"groups": [{"resources": {}, "where": {"trait": []}}]}, "groups.0.where.trait: unknown field"),
        ({"groups": [{}]}, "groups.0.resources: is required"),
        ({"resources": {"gpu": True}}, "resources.gpu: should be a number or a string, not True"),
        ({"resources": {"gpu": None}}, "resources.gpu: should be a number or a string, not null"),
        ({"count": "2"}, "count: should be a valid integer"),
        ({"count": limits.GANG_SIZE + 1}, f"count: should be less than or equal to {limits.GANG_SIZE}"),
        ({"where": []}, "where: should be an object"),
        ({"lease": 0}, "lease: must be longer than 0"),
        ({"role": "ads//web"}, "role: 'ads//web' is not a role"),
        ({"metadata": {"text": "x" * limits.METADATA_BYTES}}, f"the limit is {limits.METADATA_BYTES}"),
        ({"metadata": nested(limits.METADATA_DEPTH + 1)}, "metadata: is nested more than"),
    ],
)
def test_a_bad_field_is_named_by_its_path(fields, message):
    error = refusal(Request.TYPE, {"name": "job", **fields})
    assert error.code == "invalid"
    assert message in str(error)


def test_a_fault_inside_a_stock_is_named_instead_of_the_other_ways_to_write_an_amount():
    error = refusal(UpdateInventory.TYPE, {"name": "n1", "resources": {"cpu": {"total": 4, "ration": 2}}})
    assert str(error) == "resources.cpu.ration: unknown field; did you mean 'ratio'?"


def test_only_a_tick_needs_no_data():
    assert parse_command(Tick.TYPE, None) == Tick()
    assert str(refusal(Request.TYPE, None)) == "data must be an object, not null"


def test_labels_are_text_however_yaml_reads_them():
    request = parse_command(Request.TYPE, {"name": "job", "where": {"labels": {"numa": 0, "spot": [True]}}})
    assert request.where.labels == {"numa": ["0"], "spot": ["true"]}


@settings(derandomize=True, deadline=None, database=None, max_examples=300)
@given(st.data())
def test_any_value_in_any_field_is_accepted_or_refused_by_that_fields_name(data):
    kind = data.draw(st.sampled_from([kind for kind in COMMANDS if kind != Tick.TYPE]))
    example = json.loads((EXAMPLES / f"{kind.removeprefix('allotter.')}.json").read_text())["data"]
    field = data.draw(st.sampled_from(list(COMMANDS[kind].model_fields)))
    try:
        command = parse_command(kind, example | {field: data.draw(values)})
    except InvalidCommand as error:
        assert str(error).startswith(field)
    else:
        assert parse_command(kind, json.loads(encode(command.model_dump(mode="json", exclude_unset=True)))) == command


@pytest.mark.parametrize(
    "fields",
    [
        {"traits": [0] * 500, "children": [{"name": "c", "traits": [0] * 500}] * 400},
        {"labels": {str(at): [] for at in range(200_000)}},
        {"children": [{"name": "c", "resources": {str(at): None for at in range(250)}}] * 800},
        {str(at): 0 for at in range(200_000)},
    ],
)
def test_many_wrong_values_are_refused_without_describing_each(fields):
    with pytest.raises(ValidationError) as error:
        UpdateInventory.model_validate({"name": "n1", **fields})
    assert error.value.error_count() < 20
