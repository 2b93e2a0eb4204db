"""One allocator serves every pool here, so each test also shows that a new pool is picked up."""

import json
from importlib.metadata import version

import psutil
import pytest
from aiokafka import TopicPartition
from aiokafka.producer import message_accumulator, producer
from aiokafka.record.default_records import _DefaultRecordBatchBuilderPy

from allotter import kafka, limits
from allotter.times import parse_time
from tests.allocator.driving import SESSION_SECONDS, Pool, command, host, kind_of, request
from tests.support.pools import run_apart
from tests.support.waiting import wait_until


def test_each_bad_record_is_rejected_with_its_cause_and_the_next_is_served(served):
    bad = {
        b'{"specversion": "1.0", "id": ': "not valid JSON",
        None: "null",
        b"\xff\xfe": "not valid JSON",
        command("allocation.demand", name="a"): "allocation.demand",
        request("b", wiat=False): "wiat",
        request("c", resources={"cpu": -1}): "negative",
        b" " * (limits.RECORD_BYTES + 1): "limit",
    }
    _, *rejections, grant = served.ask(host(), *bad, request("good"))

    assert [kind_of(reply) for reply in rejections] == ["command.rejected"] * len(bad)
    for reply, cause in zip(rejections, bad.values(), strict=True):
        assert cause in reply["data"]["reason"]["message"]
    assert kind_of(grant) == "allocation.granted"
    served.assert_sound()


def test_commands_are_read_under_every_codec_and_in_binary_mode(served):
    offsets = served.send(host())
    for codec in ("gzip", "snappy", "lz4", "zstd"):
        offsets += served.send(request(codec, metadata={"padding": "x" * 1000}), compression_type=codec)
    attributes = {"specversion": "1.0", "id": "b-1", "source": "/test", "type": "allotter.allocation.request"}
    headers = [(f"ce_{name}", value.encode()) for name, value in attributes.items()]
    offsets += served.send(json.dumps({"name": "binary", "resources": {"cpu": 1}}).encode(), headers=headers)

    granted = [reply["subject"] for reply in served.replies(offsets) if kind_of(reply) == "allocation.granted"]
    assert granted == ["gzip", "snappy", "lz4", "zstd", "binary"]


class NotUtf8(str):
    def encode(self, *_):
        return b"\xff\xfe"


@pytest.mark.parametrize("codec", [None, "gzip"])
def test_a_header_name_that_is_not_utf8_loses_no_command_of_its_batch(served, monkeypatch, codec):

    # Only the builder that is written in Python lets a name choose its own bytes.
    for module in (producer, message_accumulator):
        monkeypatch.setattr(module, "DefaultRecordBatchBuilder", _DefaultRecordBatchBuilderPy)
    replies = served.ask(host(), request("a"), request("b"), headers=[(NotUtf8("??"), b"x")], compression_type=codec)

    assert [kind_of(reply) for reply in replies] == ["inventory.updated", "allocation.granted", "allocation.granted"]
    assert served.records(served.topics.decisions)[0].headers == (("content-type", b"application/cloudevents+json"),)
    served.assert_sound()
    assert served.records(served.topics.commands)[0].headers == (("\ufffd\ufffd", b"x"),)


def test_a_command_of_an_aborted_transaction_is_never_decided(served):
    async def abort():
        sender = kafka.new_producer(served.settings, transactional_id=served.topics.commands)
        async with kafka.started(sender, served.settings):
            await sender.begin_transaction()
            await sender.send_and_wait(served.topics.commands, request("aborted"))
            await sender.abort_transaction()

    run_apart(abort())
    served.ask(host(), request("sent"))

    assert [decision["subject"] for decision in served.decisions()] == ["n1", "sent"]


def test_a_lease_expires_with_no_other_traffic_and_that_log_replays_exactly(served):
    *_, grant = served.ask(command("pool.configure", policy={"grace": "300ms"}), host(), request("a", lease="500ms"))
    wait_until(lambda: "allocation.revoked" in map(kind_of, served.decisions()))

    notice, end = (decision for decision in served.decisions() if kind_of(decision).startswith("allocation.revok"))
    assert parse_time(notice["time"]) >= parse_time(grant["data"]["lease_until"])
    assert parse_time(end["time"]) >= parse_time(notice["data"]["deadline"])
    assert end["data"]["reason"]["code"] == "expired"
    assert len(served.records(served.topics.commands)) == 3 + 2, "one tick for the notice, and one for the end"
    served.assert_sound()


def test_a_gang_of_4096_is_granted(served):
    served.send(*(host(f"n{number}", cpu=64, gpu=8) for number in range(512)))
    (grant,) = served.ask(request("gang", count=4096, resources={"cpu": 4, "gpu": 1}))

    assert len(grant["data"]["members"]) == 4096
    served.assert_sound()


def test_a_command_that_makes_the_core_raise_is_rejected_and_changes_nothing(served, allocator):
    replies = served.ask(host(cpu=2), request("before"), request("poison-1"), request("poison-2"), request("after"))

    outcomes = [(kind_of(reply), reply["data"].get("reason", {}).get("code")) for reply in replies[1:]]
    granted, rejected = ("allocation.granted", None), ("command.rejected", "internal_error")
    assert outcomes == [granted, rejected, rejected, granted]
    assert [decision["id"] for decision in served.decisions()] == ["1", "2", "3", "4", "5"]
    logged = allocator.logged("made the core raise")
    assert [(line["pool"], line["offset"]) for line in logged] == [(served.name, at) for at in (2, 3)]
    assert "ZeroDivisionError" in logged[0]["traceback"]


def test_a_timer_that_makes_the_core_raise_is_set_aside_and_commands_go_on(served, allocator):
    served.ask(host(), command("inventory.update", name="poison", ttl="50ms"))
    wait_until(lambda: "timer.postponed" in map(kind_of, served.decisions()), what="the timer to be set aside")

    assert [kind_of(reply) for reply in served.ask(request("a"), request("b"))] == ["allocation.granted"] * 2
    assert "command.rejected" not in map(kind_of, served.decisions())


def test_a_command_that_holds_the_interpreter_past_the_session_stops_nothing_else(served, allocator, slow):
    other = Pool(served.settings, f"{served.name}-other").create()
    served.ask(host())
    other.ask(host())
    joins, faults = len(allocator.logged("joined the group")), len(allocator.logged("starting over"))

    slow.touch()
    offsets = served.send(request("slow"))
    wait_until(slow.with_suffix(".began").exists)
    wait_until(lambda: allocator.metric("allotter_busy_seconds", pool=served.name) > 1.5 * SESSION_SECONDS)
    other.ask(request("quick"))
    assert len(served.decisions()) == 1
    slow.unlink()

    assert kind_of(served.replies(offsets)[0]) == "allocation.granted"
    assert (len(allocator.logged("joined the group")), len(allocator.logged("starting over"))) == (joins, faults)


def test_a_pool_whose_process_is_killed_recovers_without_the_allocator_ending(served, allocator):
    served.ask(host(cpu=1), request("a"))
    processes = psutil.Process(allocator.pid).children()
    max(processes, key=psutil.Process.create_time).kill()

    assert kind_of(served.ask(request("b"))[0]) == "allocation.queued"
    assert "has ended" in allocator.wait_for_log("starting over")["traceback"]


def test_metrics_give_decisions_latency_lag_backlog_and_capacity(served, allocator):
    served.ask(host(cpu=2), request("a"), request("b", resources={"cpu": 2}))
    pool = served.name

    wait_until(lambda: allocator.metric("allotter_sequence", pool=pool) == 3)
    assert allocator.metric("allotter_commands_total", pool=pool) == 3
    assert allocator.metric("allotter_decisions_total", pool=pool, type="allocation.granted") == 1
    assert allocator.metric("allotter_decision_latency_seconds_count", pool=pool) >= 1
    wait_until(lambda: allocator.metric("allotter_command_lag", pool=pool) == 0)
    assert allocator.metric("allotter_waiting_requests", pool=pool) == 1
    assert allocator.metric("allotter_capacity", pool=pool, resource="cpu") == 2
    assert allocator.metric("allotter_used", pool=pool, resource="cpu") == 1
    assert allocator.metric("allotter_build_info", service="allocator", version=version("allotter")) == 1
    assert allocator.get("/healthz").status_code == 200
    wait_until(lambda: run_apart(committed_offset(served)) == 3, what="the group's offset, which lag tools read")


def test_metrics_give_each_queue_s_use_guarantee_backlog_waits_and_evictions(served, allocator):
    odd = 'x"}\n\x1b'
    tree = {"lab": {"guarantee": {"cpu": 2}, "limit": {"cpu": 3}, "queues": {"a": {}}}, odd: {}}

    def metric(name, queue, **labels):
        return allocator.metric(f"allotter_queue_{name}", pool=served.name, queue=queue, **labels)

    served.ask(
        command("pool.configure", queues=tree, policy={"preempt": False}),
        host(cpu=1),
        request("first", queue=odd),
        request("second", queue="lab.a"),
    )
    wait_until(lambda: metric("longest_wait_seconds", "lab"))
    assert [metric("waiting_requests", queue) for queue in ("lab", "lab.a")] == [1, 1]
    assert [metric(name, "lab", resource="cpu") for name in ("used", "guarantee", "limit")] == [0, 1, 3]
    assert metric("evictions_total", "lab.a", reason="preempted") == 0

    served.ask(command("host.drain", name="n1", deadline=0), host("n2", cpu=1))
    wait_until(lambda: metric("used", "lab", resource="cpu") == 1)
    shown = r'x"}\n\x1b'
    assert metric("evictions_total", shown, reason="drained") == metric("wait_seconds_bucket", shown, le="0.0") == 1
    queued, granted = (parse_time(it["time"]) for it in served.decisions() if it["subject"] == "second")
    assert metric("wait_seconds_count", "lab.a") == metric("allocations", "lab") == 1
    assert metric("wait_seconds_sum", "lab.a") == (granted - queued) / 1000
    assert metric("longest_wait_seconds", "lab") == metric("waiting_requests", "lab") == 0


async def committed_offset(pool):
    consumer = kafka.new_consumer(pool.settings, group_id=f"{pool.settings.topic_prefix}.allocators")
    async with kafka.started(consumer, pool.settings):
        return await consumer.committed(TopicPartition(pool.topics.commands, 0))
