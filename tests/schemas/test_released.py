import copy

import pytest

from tests.schemas.released import breaks, present, released

REQUEST, GRANT = "command allotter.allocation.request", "decision allotter.allocation.granted"


@pytest.fixture(scope="module")
def before():
    return present()


@pytest.fixture
def now(before):
    return copy.deepcopy(before)


def test_no_released_schema_is_broken(now):
    assert breaks(released(), now) == []


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        (lambda now: now["decision envelope"]["properties"].pop("causeid"), "causeid is gone"),
        (lambda now: now.pop(GRANT), "granted is gone"),
        (lambda now: now["reason codes"].remove("preempted"), "preempted is gone"),
        (lambda now: now[REQUEST]["properties"].pop("lease"), "request.lease is gone"),
        (lambda now: now[REQUEST]["required"].append("queue"), "its required changed"),
        (lambda now: now[REQUEST]["properties"]["name"].update(maxLength=8), "name: its maxLength changed"),
        (lambda now: now[REQUEST]["properties"]["lease"]["anyOf"].pop(1), "lease: its type changed"),
        (lambda now: now["#/definitions/Group"]["properties"]["count"].update(default=2), "its default changed"),
        (lambda now: now["#/definitions/Queue"]["properties"].pop("limit"), "queues.*.limit is gone"),
        (lambda now: now[GRANT]["required"].remove("members"), "its required changed"),
        (
            lambda now: now["#/definitions/Claim"]["properties"]["group"].update(type="number"),
            "group: its type changed",
        ),
    ],
)
def test_a_breaking_change_is_found(before, now, change, fault):
    change(now)
    assert any(fault in found for found in breaks(before, now))


def test_additions_break_nothing(before, now):
    now["reason codes"].append("new")
    now[REQUEST]["properties"] |= {"new": {"type": "string"}, "name": {"type": "string"}}
    now[GRANT]["properties"]["new"] = {"type": "string"}
    now[GRANT]["required"].append("new")
    assert breaks(before, now) == []
