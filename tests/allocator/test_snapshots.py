import json
import os
import random

import pytest

from allotter.errors import AllotterError
from allotter.kafka.producing import MESSAGE_BYTES
from allotter_services.allocator.snapshotting import is_due
from allotter_services.codec.checkpoints import dump
from allotter_services.operations.forking import call_in_fork
from allotter_services.recovery.errors import LogLost
from allotter_services.recovery.follower import following
from allotter_services.recovery.packing import pack
from tests.allocator.driving import Pool, host, kind_of, release, request
from tests.allocator.logs import Scribe, restored
from tests.support.pools import run_apart
from tests.support.waiting import wait_until

MIB = 2**20


def recovered(pool):
    async def recover():
        async with following(pool.settings) as follower:
            await follower.catch_up()
            return follower.ledger

    return run_apart(recover())


def manifests(pool):
    return [json.loads(record.value) for record in pool.records(pool.topics.snapshots) if record.key == b"manifest"]


def append_manifest(pool, manifest):
    pool.send(json.dumps(manifest).encode(), topic=pool.topics.snapshots, key=b"manifest")


def test_the_newest_snapshot_and_the_log_after_it_give_the_whole_state(pool):
    scribe = Scribe(pool).record(host(), request("a")).snapshot().record(request("b")).snapshot().record(release("a"))

    assert restored(pool).sequence == 3
    assert list(dump(recovered(pool))) == list(dump(scribe.engine.ledger))


def test_a_snapshot_may_be_larger_than_a_record(pool):
    noise = random.Random(1)
    requests = [request(f"job-{number}", metadata={"noise": noise.randbytes(2000).hex()}) for number in range(5000)]
    scribe = Scribe(pool).record(host(cpu=5000), *requests).snapshot()

    assert len(pack(scribe.engine.ledger)) > MESSAGE_BYTES
    assert len(restored(pool).allocations) == 5000


def test_each_bad_snapshot_is_refused_with_its_cause_in_favour_of_an_older_one(pool, caplog):
    scribe = Scribe(pool).record(host()).snapshot().record(request("a")).snapshot()
    older, newer = manifests(pool)
    flipped = bytearray(pack(scribe.engine.ledger))
    flipped[len(flipped) // 2] ^= 1
    faults = {
        "checksum": {"chunks": pool.send(bytes(flipped), topic=pool.topics.snapshots)},
        "chunks are gone": {"chunks": [1000]},
        "format is 99": {"format": 99},
        "beyond the end": {"anchor": newer["anchor"] | {"offset": 2}},
        "another log": {"anchor": newer["anchor"] | {"sha256": older["anchor"]["sha256"]}},
        "does not end with": {"anchor": newer["anchor"] | {"sequence": 7}},
        "unreadable manifest": {"anchor": None},
    }
    append_manifest(pool, older)
    for fault in reversed(faults.values()):
        append_manifest(pool, newer | fault)
    pool.send(*[b"a chunk of a snapshot that was cut short"] * 9, None, topic=pool.topics.snapshots, key=b"chunk")

    assert restored(pool).sequence == 1
    for cause, message in zip(faults, caplog.messages, strict=True):
        assert cause in message


def test_a_snapshot_of_an_earlier_pool_of_the_same_name_is_refused(pool):
    Scribe(pool).record(host("old")).snapshot()
    pool.delete_topics(pool.topics.commands, pool.topics.decisions)
    Scribe(pool.create()).record(host("new"), request("a"))

    assert list(recovered(pool).hosts) == ["new"]


def test_the_log_stands_in_for_a_lost_snapshots_topic(pool):
    Scribe(pool).record(host(), request("a")).snapshot()
    pool.delete_topics(pool.topics.snapshots)

    assert list(recovered(pool).allocations) == ["a"]


def test_a_snapshot_cannot_bridge_decisions_that_were_removed_after_it(pool):
    Scribe(pool).record(host()).snapshot().record(request("a"), request("b"))
    pool.delete_records(pool.topics.decisions, before=2)

    with pytest.raises(LogLost, match="retention has removed"):
        restored(pool)


def test_a_follower_applies_whole_commands_only(pool):
    scribe = Scribe(pool).record(host(cpu=1), request("a"), request("b"))
    scribe.write(scribe.decide(release("a"))[:1])

    assert list(recovered(pool).allocations) == ["a"]


def test_an_owner_keeps_two_snapshots_and_restarts_from_the_newest(settings, start_allocator):
    pool = Pool(settings).create()
    allocator = start_allocator("--snapshot-interval", 0)
    first = request("a")
    for sequence, sent in enumerate([host(cpu=2), first, request("b"), request("c")], start=1):
        pool.send(sent)
        wait_until(lambda sequence=sequence: len(allocator.logged("wrote a snapshot")) == sequence)
    assert [manifest["anchor"]["sequence"] for manifest in manifests(pool)] == [3, 4]

    allocator.kill()
    pool.delete_records(pool.topics.decisions, before=-1)  # all of them
    start_allocator()
    pool.ask(first, release("b"))

    after = [(decision["id"], kind_of(decision)) for decision in pool.decisions()]
    assert after == [("5", "command.ignored"), ("6", "allocation.released"), ("7", "allocation.granted")]


@pytest.mark.parametrize(
    ("log", "state", "seconds", "due"),
    [
        (0, MIB, 10**6, False),
        (1, MIB, 29, False),
        (1, MIB, 30, True),
        (63 * MIB, MIB, 0, False),
        (64 * MIB, MIB, 0, True),
        (399 * MIB, 100 * MIB, 700, False),
        (400 * MIB, 100 * MIB, 0, True),
        (1, 100 * MIB, 750, True),
    ],
)
def test_a_larger_state_is_snapshotted_less_often(log, state, seconds, due):
    assert is_due(log, state, seconds, interval=30) is due


def test_a_fork_sees_the_state_as_it_was_at_the_call():
    state = bytearray(b"before")
    result = call_in_fork(lambda: bytes(state) * MIB)
    state[:] = b"after"

    assert result.result() == b"before" * MIB


def test_a_fork_that_fails_or_is_killed_gives_an_error_and_never_a_result():
    with pytest.raises(AllotterError, match="ZeroDivisionError"):
        call_in_fork(lambda: 1 / 0).result()
    with pytest.raises(AllotterError, match="status -9"):
        call_in_fork(lambda: os.kill(os.getpid(), 9)).result()
