"""Topics that someone else made, or changed."""

import json
import random
import time

import pytest
from aiokafka.admin import NewPartitions, NewTopic

from allotter import AllotterError, BlockingClient
from tests.allocator.driving import Pool, host, kind_of, request
from tests.allocator.logs import Scribe, restored
from tests.support.cli import json_lines, run_cli
from tests.support.waiting import wait_until

MIB = 2**20
UNSAFE = [
    ("commands", "message.timestamp.type", "CreateTime"),
    ("commands", "retention.ms", "604800000"),
    ("decisions", "retention.bytes", "1000000000"),
    ("decisions", "cleanup.policy", "compact"),
    ("decisions", "max.message.bytes", "100000"),
]


def stop_of(allocator, pool):
    (line,) = wait_until(lambda: [line for line in allocator.logged("stopped serving") if line["pool"] == pool.name])
    return line["message"]


def made_by_hand(settings, name):
    """With Kafka's defaults, and one setting of its maker's own."""
    pool = Pool(settings, name)
    names = (pool.topics.snapshots, pool.topics.decisions, pool.topics.commands)
    topics = [NewTopic(name, 1, 1, topic_configs={"segment.ms": "123456789"}) for name in names]
    pool.administer(lambda admin: admin.create_topics(topics))
    pool.described(pool.topics.commands)
    return pool


def limited(pool, size):
    for topic in (pool.topics.commands, pool.topics.decisions, pool.topics.snapshots):
        pool.configure(topic, {"max.message.bytes": str(size)})
    return pool


def gang(name):
    return request(name, count=10_000, resources={"cpu": 1, "memory": 1})


def large_host():
    return host("a-host-with-a-name-that-takes-up-some-room", cpu=30_000, memory=30_000)


def test_a_setting_that_becomes_unsafe_stops_the_pool_and_is_named(module_settings, allocator):
    pools = {change: Pool(module_settings, f"unsafe-{at}").create() for at, change in enumerate(UNSAFE)}
    for (topic, key, value), pool in pools.items():
        pool.ask(host())
        pool.configure(getattr(pool.topics, topic), {key: value})

    for (topic, key, value), pool in pools.items():
        assert f"{topic} has {key}={value}" in stop_of(allocator, pool)
        pool.create()
    for pool in pools.values():
        assert kind_of(pool.ask(request("a"))[0]) == "allocation.granted"


def test_topics_with_kafkas_defaults_are_served_once_corrected_and_a_wrong_clock_ends_no_lease(
    module_settings, allocator, tmp_path
):
    pool = made_by_hand(module_settings, "by-hand")
    pool.send(host(), request("leased", lease="10m"))
    ahead = pool.send(request("ahead"), stamp=int(time.time() + 50 * 60) * 1000)
    assert "message.timestamp.type=CreateTime" in stop_of(allocator, pool)
    assert pool.decisions() == []

    said = run_cli("pool", "create", pool.name, settings=pool.settings).stderr

    assert f"{pool.topics.decisions} has retention.ms=604800000; changed it to -1." in said
    assert pool.described(pool.topics.commands).configs["segment.ms"] == "123456789"
    assert kind_of(pool.replies(ahead)[0]) == "allocation.granted"
    pool.ask(request("later"))
    assert "allocation.revoking" not in map(kind_of, pool.decisions())
    pool.assert_sound()
    assert replay_of_export(pool, tmp_path) == pool.decisions()


def replay_of_export(pool, folder):
    (folder / "commands.jsonl").write_text(run_cli("export", "commands", settings=pool.settings).stdout)
    return json_lines(run_cli("replay", folder / "commands.jsonl", "--json").stdout)


def test_what_cannot_be_corrected_is_an_error_that_names_it(pool, cli):
    pool.administer(lambda admin: admin.create_partitions({pool.topics.decisions: NewPartitions(2)}))
    wait_until(lambda: pool.described(pool.topics.decisions).partitions == 2)

    result = cli("pool", "create", "--replication-factor", 3, check=False)

    assert result.returncode == 1
    assert f"{pool.topics.decisions} has 2 partitions" in result.stderr
    assert f"{pool.topics.commands} has a replication factor of 1, not 3" in result.stderr


@pytest.mark.long
def test_the_record_limit_follows_the_topic_and_the_log_replays(settings, start_allocator, tmp_path):
    pool = limited(Pool(settings).create(), MIB)
    early = pool.send(large_host(), gang("before-the-limit-is-recorded"))
    allocator = start_allocator()

    grant = pool.replies(early)[1]
    refusal, after = pool.ask(gang("too-large"), request("after"))

    assert kind_of(grant) == kind_of(after) == "allocation.granted"
    assert len(json.dumps(grant, separators=",:")) > MIB
    assert refusal["data"]["reason"]["code"] == "too_large"
    assert not allocator.logged("starting over")

    pool.create()  # which raises the limit
    wait_until(lambda: [kind_of(it) for it in pool.decisions()].count("pool.configured") == 2)
    assert kind_of(pool.ask(gang("fits"))[0]) == "allocation.granted"
    pool.assert_sound()
    assert replay_of_export(pool, tmp_path) == pool.decisions()


def test_a_decision_that_kafka_can_never_take_costs_only_its_command(settings, start_allocator):
    pool = limited(Pool(settings).create(), MIB)
    pool.configure(pool.topics.decisions, {"compression.type": "uncompressed"})
    offsets = pool.send(large_host(), gang("too-large"), request("after"))
    allocator = start_allocator()

    assert [kind_of(reply) for reply in pool.replies(offsets)[1:]] == ["command.rejected", "allocation.granted"]
    assert "max.message.bytes" in allocator.wait_for_log("made the core raise")["traceback"]


def test_batches_and_snapshots_keep_to_a_small_limit(pool):
    noise = random.Random(1)
    commands = [request(f"job-{n}", metadata={"noise": noise.randbytes(2000).hex()}) for n in range(200)]
    Scribe(limited(pool, 100_000)).record(host(), *commands).snapshot()
    assert len(restored(pool).allocations) == 200

    with BlockingClient(pool.settings) as client:
        assert len(client.publish([json.loads(value) for value in commands])) == 200
        with pytest.raises(AllotterError, match=r"max\.message\.bytes"):
            client.publish([{"type": "small", "data": ""}, {"type": "large", "data": "x" * 100_000}])
    assert len(pool.records(pool.topics.commands)) == 401
