import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from allotter import limits
from allotter.commands import Request, parse_command
from allotter.envelope import Envelope, command_event, decode_decision, encode, read_record

seeded = settings(derandomize=True, deadline=None, database=None)
EVENT = {"specversion": "1.0", "id": "r-1", "source": "/ci", "type": "allotter.host.resume", "data": {"name": "n1"}}
HEADERS = [(f"ce_{name}", value.encode()) for name, value in EVENT.items() if name != "data"]


def test_structured_and_binary_mode_give_the_same_command():
    expected = Envelope(7, 1000, "/ci", "r-1", "allotter.host.resume", {"name": "n1"})
    assert read_record(encode(EVENT), [("traceparent", b"\xff")], 7, 1000) == expected
    assert read_record(encode(EVENT["data"]), HEADERS, 7, 1000) == expected


def test_a_command_is_sent_with_only_the_fields_that_were_set():
    request = Request(name="job", resources={"gpu": 0.5}, where={"traits": ["A"]})
    envelope = read_record(encode(command_event(request, source="/ci", id="1")), [], 0, 0)
    assert envelope.data == {"name": "job", "resources": {"gpu": 0.5}, "where": {"traits": ["A"]}}
    assert parse_command(envelope.type, envelope.data) == request


@pytest.mark.parametrize(
    ("value", "headers", "cause"),
    [
        (None, [], "null"),
        (b"", [], "not valid JSON"),
        (b"\xff\xfe", [], "not valid JSON"),
        (b'{"data": NaN}', [], "not valid JSON"),
        pytest.param(b"[" * 100_000, [], "not valid JSON", id="deep"),
        (b"[1]", [], "not a JSON object"),
        pytest.param(b" " * (limits.RECORD_BYTES + 1), [], "limit", id="large"),
        (encode(EVENT | {"id": 1}), [], "'id'"),
        (encode(EVENT | {"source": ""}), [], "'source'"),
        (encode(EVENT | {"specversion": "0.3"}), [], "'specversion'"),
        (b"{}", [("ce_type", b"\xff")], "not UTF-8"),
    ],
)
def test_a_record_that_cannot_be_read_says_why(value, headers, cause):
    assert cause in read_record(value, headers, 0, 0).fault


@pytest.mark.parametrize(("value", "headers"), [(b"{broken", HEADERS), (encode(EVENT | {"type": None}), [])])
def test_a_faulty_record_keeps_the_id_by_which_its_sender_finds_the_rejection(value, headers):
    envelope = read_record(value, headers, 0, 0)
    assert (envelope.source, envelope.id, bool(envelope.fault)) == ("/ci", "r-1", True)


@seeded
@given(st.data(), st.lists(st.sampled_from([*HEADERS, ("ce_id", None), ("ce_data", b"\x00")])))
def test_a_damaged_record_is_read_or_faulted_and_can_be_answered(data, headers):
    value = bytearray(encode(EVENT))
    value[data.draw(st.slices(len(value)).filter(lambda cut: cut.step in (None, 1)))] = data.draw(st.binary(max_size=4))
    envelope = read_record(bytes(value), headers, 3, 4)
    assert envelope.fault or (envelope.source and envelope.id and envelope.type)
    assert json.loads(encode({"id": envelope.id, "fault": envelope.fault})) == {
        "id": envelope.id,
        "fault": envelope.fault,
    }


def test_integers_of_any_size_survive_in_metadata():
    event = {"data": {"metadata": {"serial": 2**70}}}
    assert decode_decision(encode(event)) == event
