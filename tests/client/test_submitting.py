import asyncio

import pytest
from confluent_kafka import Consumer, Producer
from pydantic_core import from_json, to_json

from allotter import AllotterError, Denied, Rejected, TimedOut, Withdrawn
from allotter.commands import DryRun, Explain, Release, Request, Tick
from allotter.decisions import GRANTED, IGNORED, QUEUED, REJECTED
from tests.support.waiting import eventually, wait_until

pytestmark = pytest.mark.usefixtures("n1")


def gpus(name, amount, **fields):
    return Request(name=name, resources={"gpu": amount}, **fields)


async def test_a_request_gets_its_grant(client):
    grant = await client.request(gpus("half", 0.5))
    assert (grant.name, grant.allocation_id) == ("half", grant.decision["id"])
    assert grant.members == [{"host": "n1", "claims": [{"provider": "n1/gpu0", "resources": {"gpu": 0.5}}]}]


async def test_concurrent_calls_each_get_their_own_reply(client):
    names = [f"small-{number}" for number in range(300)]
    calls = (client.submit(Request(name=name, resources={"cpu": 0.01}), id="1", source=f"/{name}") for name in names)
    replies = await asyncio.gather(*calls)
    assert [(reply["subject"], reply["causesource"]) for reply in replies] == [(name, f"/{name}") for name in names]


async def test_a_retry_gets_the_first_reply_and_takes_nothing_more(client):
    together = await asyncio.gather(*(client.submit(gpus("once", 1), id="once") for _ in range(2)))
    later = await client.submit(gpus("once", 1), id="once")
    assert later["type"] == GRANTED
    assert together == [later, later]
    assert (await client.submit(gpus("other", 1)))["type"] == GRANTED


async def test_a_denial_and_a_rejection_are_distinct_and_carry_their_reasons(client):
    for _ in range(2):  # the retry is refused as the first call was
        with pytest.raises(Denied) as denial:
            await client.request(gpus("large", 3, wait=False), id="large")
        assert denial.value.code == "never_fits"
    with pytest.raises(Rejected, match="resorces") as rejection:
        await client.submit({"type": Request.TYPE, "data": {"name": "typo", "resorces": {}}})
    assert (rejection.value.code, rejection.value.decision["type"]) == ("invalid", REJECTED)


async def test_a_request_that_timed_out_still_waits_and_its_retry_gets_the_grant(client):
    await client.request(gpus("first", 2))
    assert (await client.submit(gpus("second", 2), id="second"))["type"] == QUEUED
    with pytest.raises(TimedOut):
        await client.request(gpus("second", 2), id="second", timeout=0.2)
    await client.submit(Release(name="first"))
    assert (await client.request(gpus("second", 2), id="second")).name == "second"


async def test_a_waiting_request_is_denied_when_its_max_wait_ends(client):
    with pytest.raises(Denied, match="max_wait"):
        await client.request(gpus("impatient", 3, max_wait="100ms"))


async def test_a_request_that_someone_else_releases_is_withdrawn(client):
    async def released():
        return (await client.submit(Release(name="unwanted")))["type"] != IGNORED

    waiting = asyncio.create_task(client.request(gpus("unwanted", 3)))
    await eventually(released)
    with pytest.raises(Withdrawn, match="unwanted"):
        await waiting


async def test_a_dry_run_is_never_taken_for_a_grant(client):
    with pytest.raises(AllotterError, match=r"request\.previewed"):
        await client.request(DryRun(name="trial", resources={"gpu": 1}))
    with pytest.raises(Rejected):
        await client.submit(Explain(name="trial"))


async def test_published_commands_are_decided_in_order_at_the_offsets_returned(client):
    start = await client.position() + 1
    padded = [{"type": Tick.TYPE, "id": f"tick-{number}", "note": "x" * 500} for number in range(3000)]
    offsets = await client.publish(padded)
    decisions = client.follow(start)
    seen = [await anext(decisions) for _ in padded]
    assert [(d["causeid"], int(d["causeoffset"])) for d in seen] == [
        (command["id"], offset) for command, offset in zip(padded, offsets, strict=True)
    ]


def test_another_library_with_default_settings_can_ask_and_read_its_grant(served):
    data = {"name": "foreign", "resources": {"gpu": 1}}
    producer = Producer({"bootstrap.servers": served.kafka})
    event = {"specversion": "1.0", "id": "r-17", "source": "/ci", "type": "allotter.allocation.request", "data": data}
    producer.produce(served.topics().commands, to_json(event))
    assert producer.flush(60) == 0

    def reply():
        decisions = (from_json(message.value()) for message in consumer.consume(10_000, 0.1))
        return next((decision for decision in decisions if decision["causeid"] == "r-17"), None)

    consumer = Consumer({"bootstrap.servers": served.kafka, "group.id": served.pool, "auto.offset.reset": "earliest"})
    try:
        consumer.subscribe([served.topics().decisions])
        grant = wait_until(reply)
    finally:
        consumer.close()
    assert (grant["type"], grant["data"]["members"][0]["host"]) == ("allotter.allocation.granted", "n1")
