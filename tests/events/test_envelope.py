import io
import json
from base64 import b64encode

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from allotter import limits
from allotter.commands import Request, parse_command
from allotter.envelope import (
    JSON_DEPTH,
    STRUCTURED_HEADERS,
    Envelope,
    command_event,
    decode_decision,
    encode,
    read_record,
)
from allotter.files import entries_in, export_record, read_envelopes

seeded = settings(derandomize=True, deadline=None, database=None)
EVENT = {"specversion": "1.0", "id": "r-1", "source": "/ci", "type": "allotter.host.resume", "data": {"name": "n1"}}
HEADERS = [(f"ce_{name}", value.encode()) for name, value in EVENT.items() if name != "data"]


def packed(content, **more):
    return encode({**EVENT, "data": None, "data_base64": b64encode(content).decode(), **more})


def typed(media_type):
    return [("content-type", media_type)]


def replayed(value, headers):
    [(_, envelope)] = read_envelopes(entries_in(io.StringIO(export_record("lab", value, headers, 7, 1000).decode())))
    return envelope


@pytest.mark.parametrize(
    ("value", "headers"),
    [
        (encode(EVENT), []),
        (encode(EVENT), STRUCTURED_HEADERS),
        (encode(EVENT), [("traceparent", b"\xff")]),
        (encode(EVENT), typed(b"application/json")),
        (encode(EVENT), [*STRUCTURED_HEADERS, *HEADERS]),
        (
            encode(EVENT),
            [*HEADERS, ("ce_id", b"\xff"), ("Content-Type", b"Application/CloudEvents+JSON; charset=UTF-8")],
        ),
        (encode(EVENT | {"data_base64": None}), []),
        (packed(b'{"name": "n1"}', datacontenttype="application/json"), STRUCTURED_HEADERS),
        (encode(EVENT["data"]), HEADERS),
        (encode(EVENT["data"]), [*typed(b"application/json"), *HEADERS]),
    ],
)
def test_every_valid_form_gives_the_same_command_also_after_export(value, headers):
    expected = Envelope(7, 1000, "/ci", "r-1", "allotter.host.resume", {"name": "n1"})
    assert read_record(value, headers, 7, 1000) == replayed(value, headers) == expected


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
        pytest.param(b"[" * 100_000, [], "nests deeper", id="deep"),
        (b"[1]", [], "not a JSON object"),
        pytest.param(b" " * (limits.RECORD_BYTES + 1), [], "limit", id="large"),
        (encode(EVENT | {"id": 1}), [], "'id'"),
        (encode(EVENT | {"source": ""}), [], "'source'"),
        (encode(EVENT | {"specversion": "0.3"}), [], "'specversion'"),
        (b"{}", [("ce_type", b"\xff")], "not UTF-8"),
        (encode([EVENT]), typed(b"application/cloudevents-batch+json"), "cloudevents-batch+json"),
        (encode(EVENT), typed(b"application/cloudevents+avro"), "cloudevents+avro"),
        (encode(EVENT["data"]), [*STRUCTURED_HEADERS, *HEADERS], "'type'"),
        (packed(b"{}", data={}), [], "both"),
        (packed(b"{broken"), [], "'data_base64' holds is not valid JSON"),
        (packed(b"", data_base64="{}"), [], "not Base64"),
        (packed(b"", data_base64=7), [], "not Base64"),
    ],
)
def test_a_record_that_cannot_be_read_says_why_also_after_export(value, headers, cause):
    envelope = read_record(value, headers, 7, 1000)
    assert cause in envelope.fault
    assert replayed(value, headers) == envelope


@pytest.mark.parametrize("value", [b"{broken", b"[1,]", b'"\\ud800"', b"\xff", b"9" * 5000])
def test_a_fault_is_in_our_own_words(value):
    assert read_record(value, [], 0, 0).fault == "the record is not valid JSON"


@pytest.mark.parametrize("text", ["", "[" * 300, "]" * 300, '"]', "\\", '\\"['])
def test_depth_has_an_exact_limit_whatever_the_strings_hold(text):
    def nested(depth):
        return (b"[%b," % encode(text)) * depth + b"0" + b"]" * depth

    assert read_record(nested(JSON_DEPTH), HEADERS, 0, 0).fault is None
    assert "nests deeper" in read_record(nested(JSON_DEPTH + 1), HEADERS, 0, 0).fault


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
