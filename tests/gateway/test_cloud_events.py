"""Whole CloudEvents, in both modes of their HTTP binding."""

import json
from base64 import b64encode

import pytest

from tests.gateway.stack import refusal

COMMANDS = "/v1/pools/main/commands"
STRUCTURED = {"Content-Type": "application/CloudEvents+json; charset=utf-8"}


def event_of(name, **more):
    attributes = {"time": "2026-01-01T00:00:00Z", "subject": name, "traceparent": "00-1-2-01"}
    return (
        {"specversion": "1.0", "type": "allotter.allocation.request", "source": "/ci", "id": name} | attributes | more
    )


def data_of(name):
    return {"name": name, "resources": {"cpu": 0.01}}


def as_headers(event):
    return {f"ce-{attribute}": value for attribute, value in event.items()}


def test_each_form_of_an_event_is_the_same_command_and_the_caller_owns_it(gateway, name):
    bob, event, data = gateway.as_("bob"), event_of(name), data_of(name)
    packed = {"data_base64": b64encode(json.dumps(data).encode()).decode(), "datacontenttype": "application/json"}
    first = bob.post(COMMANDS, json=event | packed, headers=STRUCTURED).json()
    assert (first["type"], first["data"]["owner"]) == ("allotter.allocation.granted", "/gateway/bob")
    assert first["causeid"] == f"/ci {name}"
    misleading = as_headers(event_of("another")) | STRUCTURED
    assert bob.post(COMMANDS, json=event | {"data": data}, headers=misleading).json() == first
    for source in ("/ci", "%2Fci", '"/c\\i"'):
        assert bob.post(COMMANDS, json=data, headers=as_headers(event | {"source": source})).json() == first


def test_two_sources_may_use_one_id(gateway, name):
    for source in ("/a", "/gateway/alice"):
        event = event_of(name, source=source, data=data_of(name + source))
        reply = gateway.as_("bob").post(COMMANDS, json=event, headers=STRUCTURED).json()
        assert (reply["subject"], reply["causesource"]) == (name + source, "/gateway/bob")


def test_an_event_in_binary_mode_needs_no_body(gateway, name):
    headers = as_headers(event_of(name, type="allotter.clock.tick"))
    assert gateway.as_("ops").post(COMMANDS, headers=headers).json()["type"] == "allotter.command.ignored"
    assert refusal(gateway.as_("bob").post(COMMANDS, headers=headers)) == (403, "forbidden")


@pytest.mark.parametrize(
    ("headers", "status", "cause"),
    [
        ({"Content-Type": "application/cloudevents-batch+json"}, 415, "each event by itself"),
        (as_headers(event_of("a")) | {"Content-Type": "text/plain"}, 415, "application/json"),
        (as_headers(event_of("a", id="%ff")), 400, "UTF-8"),
        (as_headers(event_of("a", specversion="0.3")), 422, "specversion"),
        ({"ce-specversion": "1.0", "ce-type": "allotter.clock.tick", "ce-source": "/ci"}, 422, "'id'"),
    ],
)
def test_a_faulty_event_is_refused_with_its_cause(gateway, headers, status, cause):
    response = gateway.as_("ops").post(COMMANDS, json={}, headers=headers)
    assert response.status_code == status
    assert cause in response.json()["message"]
