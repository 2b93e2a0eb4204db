from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.gateway.conftest import POOLS
from tests.gateway.stack import refusal

CPU = {"cpu": 1}
TOO_MUCH = {"cpu": 5000}


def test_a_request_is_answered_with_its_decision(gateway, name):
    grant = gateway.as_("bob").decide("allocation.request", "first", name=name, resources={"gpu": 0.5})
    assert (grant["type"], grant["causeid"], grant["reply"]) == ("allotter.allocation.granted", "first", True)
    assert grant["data"]["members"][0]["claims"][0]["resources"] == {"gpu": 0.5}


def test_a_retry_gets_the_first_answer_and_does_nothing(gateway, name):
    bob = gateway.as_("bob")
    grant = bob.decide("allocation.request", name, name=name, resources=CPU)
    bob.decide("allocation.release", name=name)
    assert bob.decide("allocation.request", name, name=name, resources=CPU) == grant
    latest = gateway.as_("ops").decide("clock.tick")["id"]
    assert refusal(bob.get(f"{bob.root}/allocations/{name}?at_least={latest}")) == (404, "unknown_name")


def test_retries_that_overlap_all_get_the_one_answer(gateway, name):
    bob = gateway.as_("bob")
    with ThreadPoolExecutor(4) as threads:
        replies = list(
            threads.map(lambda _: bob.decide("allocation.request", name, name=name, resources=CPU), range(4))
        )
    assert replies[0]["type"] == "allotter.allocation.granted"
    assert replies == [replies[0]] * 4


def test_each_callers_ids_are_its_own(gateway, name):
    for caller in ("bob", "portal"):
        grant = gateway.as_(caller).decide("allocation.request", name, name=f"{name}-{caller}", resources=CPU)
        assert (grant["subject"], grant["causesource"]) == (f"{name}-{caller}", f"/gateway/{caller}")


def test_a_denial_is_an_answer_and_a_rejection_a_conflict(gateway, name):
    bob = gateway.as_("bob")
    denial = bob.decide("allocation.request", name=name, resources=TOO_MUCH, wait=False)
    assert denial["type"] == "allotter.allocation.denied"
    rejection, retry = (bob.submit("allocation.request", name, name=name, resources={"gpuz": 1}) for _ in range(2))
    assert (rejection.status_code, rejection.json()["data"]["reason"]["code"]) == (409, "unknown_resource")
    assert (retry.status_code, retry.json()) == (409, rejection.json())


def test_metadata_comes_back_as_it_was_sent(gateway, name):
    metadata = {"huge": 2**70, "none": None, "text": "<b>\u2028\n"}
    bob = gateway.as_("bob")
    grant = bob.decide("allocation.request", name=name, resources=CPU, metadata=metadata)
    assert grant["data"]["metadata"] == metadata
    assert bob.view(f"allocations/{name}", at_least=grant["id"])["item"]["metadata"] == metadata


def test_a_null_that_deletes_an_entry_reaches_the_allocator(gateway, name):
    ops = gateway.as_("ops")
    ops.decide("pool.configure", profiles={name: {"resources": CPU}})
    ops.decide("pool.configure", profiles={name: None})
    assert ops.submit("allocation.request", name=name, profile=name).json()["data"]["reason"]["code"] == "unknown_name"


def test_any_token_may_ask_why_a_request_waits(gateway, name):
    gateway.as_("bob").decide("allocation.request", name=name, resources=TOO_MUCH)
    reader = gateway.as_("reader")
    explained = reader.post(f"{reader.root}/explain", json={"name": name}).json()["data"]
    assert (explained["state"], explained["reason"]["code"]) == ("waiting", "never_fits")


def test_a_dry_run_says_what_would_happen_and_takes_nothing(gateway, name):
    bob = gateway.as_("bob")
    preview = bob.post(f"{bob.root}/dry-run", json={"name": name, "resources": CPU}).json()
    assert (preview["data"]["outcome"], preview["data"]["members"][0]["host"]) == ("granted", "n1")
    assert bob.get(f"{bob.root}/allocations/{name}?at_least={preview['id']}").status_code == 404


def test_every_pool_is_reached_and_no_other(gateway):
    assert gateway.as_("reader").get("/v1/pools").json() == {"items": POOLS}
    assert gateway.as_("ops", "other").decide("clock.tick")["source"] == "/allotter/other"
    for pool in ("absent", "not.a.pool"):
        ops = gateway.as_("ops", pool)
        for response in (ops.submit("clock.tick"), ops.get(f"{ops.root}/hosts"), ops.get(f"{ops.root}/decisions")):
            assert refusal(response) == (404, "no_such_pool")


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        (b"", 400, "not valid JSON"),
        (b'{"type": "\xff"}', 400, "not valid JSON"),
        (b'{"type": "\\ud800"}', 400, "not valid JSON"),
        (b"[" * 100_000, 400, "nests deeper than the limit"),
        (b"[]", 422, "one JSON object"),
        (b"{}", 422, "type: is required"),
        (b'{"type": "allotter.clock.tock"}', 422, "did you mean 'allotter.clock.tick'"),
        (b'{"type": "allotter.clock.tick", "id": 7}', 422, "id: should be text"),
        (b'{"type": "allotter.clock.tick", "ID": "7"}', 422, "'ID': unknown field"),
        (b'{"type": "allotter.allocation.request", "data": {"name": "a", "queu": "b"}}', 422, "did you mean 'queue'"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_faulty_body_is_refused_with_its_cause(gateway, body, status, cause):
    ops = gateway.as_("ops")
    response = ops.post(f"{ops.root}/commands", content=body, headers={"Content-Type": "application/json"})
    assert response.status_code == status
    assert cause in response.json()["message"]


def test_metrics_count_by_route_and_hold_no_names(gateway, name):
    reader = gateway.as_("reader")
    reader.get(f"{reader.root}/hosts/{name}")
    reader.get(f"/{name}")
    metrics = reader.get("/metrics").text
    assert 'allotter_gateway_requests_total{route="get_host",status="404"}' in metrics
    assert name not in metrics
