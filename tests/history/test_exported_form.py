"""An exported record is decided just as the record itself was."""

import io
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from allotter import limits
from allotter.envelope import read_record
from allotter.files import entries_in, export_record, read_envelopes
from tests.history.records import ODD_RECORDS, binary_mode, event

OFFSET, TIME = 41, 1_767_225_600_123


def assert_survives(value, headers):
    [entry] = entries_in(io.StringIO(export_record("lab", value, headers, OFFSET, TIME).decode() + "\n"))
    original = read_record(value, headers, OFFSET, TIME)
    assert entry.exported_from == "lab"
    assert repr(list(read_envelopes([entry]))) == repr([(1, original)])  # repr tells 1 from 1.0 and True
    assert repr(read_record(*entry.to_record(source="/new", id="new"), OFFSET, TIME)) == repr(original)


@pytest.mark.parametrize("name", ODD_RECORDS)
def test_an_odd_record_survives_export_for_replay_and_for_publish(name):
    assert_survives(*ODD_RECORDS[name])


@pytest.mark.parametrize("spare", [0, -1])
def test_a_record_at_the_size_limit_survives_export(spare):
    padding = limits.RECORD_BYTES - len(event("big", '""')) - spare
    assert_survives(event("big", f'"{"x" * padding}"'), [])


json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=4), inner, max_size=3),
    max_leaves=8,
).map(json.dumps)


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(
    value=st.binary() | json_values.map(str.encode) | json_values.map(lambda data: event("any", data)),
    headers=st.sampled_from([[], binary_mode("any")]),
)
def test_any_record_survives_export(value, headers):
    assert_survives(value, headers)


def test_a_readable_command_is_exported_as_a_cloud_event():
    assert json.loads(export_record("lab", *ODD_RECORDS["binary mode"], OFFSET, TIME)) == {
        "specversion": "1.0",
        "id": "b1",
        "source": "/odd",
        "type": "allotter.allocation.request",
        "time": "2026-01-01T00:00:00.123Z",
        "offset": "41",
        "exportedfrom": "lab",
        "data": {"name": "binary", "resources": {"cpu": 1}},
    }
