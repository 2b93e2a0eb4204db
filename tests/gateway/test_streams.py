import json
from contextlib import aclosing, contextmanager

import pytest

from allotter import BlockingClient
from allotter.commands import Tick
from allotter_services.gateway.problems import Refused
from allotter_services.gateway.streaming.streams import Streams, Subscription
from allotter_services.gateway.tokens import ANONYMOUS
from tests.gateway.stack import refusal
from tests.support.waiting import wait_until
from tests.views.logs import append


@contextmanager
def following(caller, headers=None, **query):
    """The id that the stream opens with, and an iterator of its decisions."""
    with caller.stream("GET", f"{caller.root}/decisions", params=query, headers=headers) as response:
        assert response.headers["Content-Type"].startswith("text/event-stream")
        events = events_in(response.iter_lines())
        yield next(events)["id"], (decision_in(event) for event in events if "data" in event)


def events_in(lines):
    while True:
        yield dict(line.split(": ", 1) for line in iter(lines.__next__, ""))


def decision_in(event):
    decision = json.loads(event["data"])
    assert event["id"] == decision["id"]
    return decision


def test_a_stream_starts_now_and_says_where_that_is(gateway):
    ops = gateway.as_("ops")
    before = ops.decide("clock.tick")
    with following(gateway.as_("reader")) as (opening, decisions):
        after = ops.decide("clock.tick")
        assert (opening, next(decisions)) == (before["id"], after)


def test_a_stream_resumes_after_the_last_event_id_with_no_gap(gateway):
    ops = gateway.as_("ops")
    first, second, third = (ops.decide("clock.tick") for _ in range(3))
    with following(ops, **{"from": first["id"]}) as (_, decisions):
        assert next(decisions) == first
    with following(ops, {"Last-Event-ID": first["id"]}, **{"from": first["id"]}) as (_, decisions):
        assert [next(decisions), next(decisions)] == [second, third]


def test_a_waiting_request_can_follow_its_own_name_to_its_grant(gateway, name):
    ops = gateway.as_("ops")
    queued = ops.decide("allocation.request", name=name, resources={"fpga": 1})
    ops.decide("inventory.update", name="with-a-card", resources={"fpga": 1})
    with following(ops, {"Last-Event-ID": queued["id"]}, subject=name) as (_, decisions):
        assert next(decisions)["type"] == "allotter.allocation.granted"


def test_a_position_that_the_log_never_reached_is_refused(gateway):
    reader = gateway.as_("reader")
    assert refusal(reader.get(f"{reader.root}/decisions?from={10**30}")) == (416, "beyond_the_log")


def test_a_reader_that_leaves_frees_its_stream(gateway):
    reader = gateway.as_("reader")
    with following(reader):
        wait_until(lambda: "allotter_gateway_streams 1.0" in reader.get("/metrics").text)
    wait_until(lambda: "allotter_gateway_streams 0.0" in reader.get("/metrics").text)


def test_a_reader_that_leaves_a_busy_stream_is_no_error(gateway, stack_settings):
    with BlockingClient(stack_settings, pool="other") as client:
        client.publish([Tick()] * 2000)
        client.submit(Tick())
    reader = gateway.as_("reader", "other")
    for _ in range(3):
        with following(reader, **{"from": 1}) as (_, decisions):
            assert next(decisions)["id"] == "1"
    wait_until(lambda: "allotter_gateway_streams 0.0" in reader.get("/metrics").text)
    assert "Exception in ASGI application" not in gateway.child.output()


def starting_at(start, subject=None):
    return Subscription(start, subject, heartbeat_seconds=0.01, reader=lambda: ANONYMOUS)


async def opened(streams, pool):
    feed = streams.feed(pool)
    await feed.catch_up()
    return feed


async def test_a_quiet_stream_has_heartbeats_that_say_how_far_it_has_come(gateway, stack_settings):
    async with aclosing(Streams(stack_settings)) as streams:
        feed = await opened(streams, "main")
        with streams.open(feed, starting_at(feed.latest + 1, "nobody")) as events:
            assert await anext(events) == b"id: %d\nretry: 1000\n\n" % feed.latest
            tick = gateway.as_("ops").decide("clock.tick")
            await feed.catch_up()
            assert await anext(events) == b"id: %b\n\n" % tick["id"].encode()
            assert await anext(events) == b": heartbeat\nid: %b\n\n" % tick["id"].encode()


async def test_streams_are_bounded(gateway, stack_settings):
    async with aclosing(Streams(stack_settings, most=1)) as streams:
        feed = await opened(streams, "main")
        with streams.open(feed, starting_at(1)), pytest.raises(Refused) as caught, streams.open(feed, starting_at(1)):
            pass
    assert caught.value.status == 429


async def test_a_stream_that_falls_out_of_memory_misses_nothing(gateway, stack_settings, monkeypatch):
    monkeypatch.setattr("allotter_services.gateway.streaming.feed._RECENT_BYTES", 2000)
    monkeypatch.setattr("allotter_services.gateway.streaming.history._CACHE_BYTES", 2000)
    monkeypatch.setattr("allotter_services.gateway.streaming.history._RECORDS_PER_READ", 40)
    async with aclosing(Streams(stack_settings)) as streams:
        feed = await opened(streams, "other")
        first, seen = feed.latest + 1, []
        with streams.open(feed, starting_at(first)) as events, BlockingClient(stack_settings, pool="other") as client:
            client.publish([Tick()] * 150)
            last = int(client.submit(Tick())["id"])
            await feed.catch_up()
            while last not in seen:
                lines = (await anext(events)).splitlines()
                assert b"event: problem" not in lines
                seen += [int(json.loads(line[6:])["id"]) for line in lines if line.startswith(b"data: ")]
    assert seen == list(range(first, last + 1))


async def test_a_log_that_cannot_be_read_ends_its_streams_with_the_cause(settings, pool):
    async with aclosing(Streams(settings)) as streams:
        with streams.open(await opened(streams, pool), starting_at(1)) as events:
            await append(settings, [b"not a decision"])
            *_, last = [event async for event in events]
    assert last.startswith(b"event: problem\n")
    assert b"is not a decision" in last
