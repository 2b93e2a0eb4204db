"""Pools are damaged as in the allocator's tests, and in ways that only an archive allows."""

import io

import pytest
from aiokafka.admin import NewPartitions

from allotter import AllotterError, kafka
from allotter.envelope import read_record
from allotter_services.archive import locks
from allotter_services.archive.backup_file import Backup
from allotter_services.archive.repair import mending
from allotter_services.archive.restore import write_backup
from allotter_services.codec.engine import Engine
from allotter_services.recovery.follower import following
from tests.allocator import test_damaged_logs as damages
from tests.allocator.driving import command, host, kind_of, release, request
from tests.allocator.logs import Scribe
from tests.archive.pools import Written, killed_after
from tests.support.pools import run_apart
from tests.support.waiting import wait_until


def a_command_in_a_second_partition(pool):
    async def send():
        async with kafka.started(kafka.new_producer(pool.settings), pool.settings) as producer:
            await producer.send_and_wait(pool.topics.commands, request("b"), partition=1)

    Scribe(pool).record(host(), request("a"))
    pool.administer(lambda admin: admin.create_partitions({pool.topics.commands: NewPartitions(2)}))
    wait_until(lambda: pool.described(pool.topics.commands).partitions == 2)
    run_apart(send())


def a_decision_that_cannot_be_applied(pool):
    scribe = Scribe(pool).record(host(), request("a"))
    (released,) = scribe.decide(release("a"))
    pool.send(b"hello", topic=pool.topics.decisions)
    scribe.write([released | {"data": released["data"] | {"name": "nobody"}}])


def all_removed_but_a_snapshot_and_the_last(pool):
    Scribe(pool).record(host(), request("a")).snapshot().record(request("b"), request("c"))
    pool.delete_records(pool.topics.decisions, before=3)
    pool.delete_records(pool.topics.commands, before=3)


def both_topics_lost_after_archiving(pool):
    pool.decide(host(), request("a"), request("b")).archive("archive", segment_bytes=1)
    pool.delete_topics(pool.topics.commands, pool.topics.decisions)
    pool.create().send(request("c"))


def decided_otherwise_after_archiving(pool):
    pool.decide(host(), request("a")).archive("archive", cutoff=0)
    before = pool.backup()
    pool.decide(request("forgotten")).archive("archive", cutoff=0)
    pool.delete_topics(pool.topics.commands, pool.topics.decisions)
    with pytest.raises(AllotterError, match="has an archive"):
        pool.run("restore", "-", input=before)
    run_apart(locks.lock(pool.settings))
    run_apart(write_backup(pool.settings, Backup(io.BytesIO(before), "backup")))
    run_apart(locks.unlock(pool.settings))
    twin = Written(pool.settings)
    for record in pool.records(pool.topics.commands):
        twin.engine.decide(read_record(record.value, record.headers, record.offset, record.timestamp))
    twin.decide(request("b"))
    with pytest.raises(AllotterError, match="changed decision 3, which is archived"):
        pool.run("history", "b")


# What the repair says, and what is allocated once the pool has gone on.
CASES = {
    damages.offsets_reused: (["lost the command at offset 0", "content of 2 decided commands"], "a"),
    damages.decision_missing: (["decision 3 where 2 is due", "may be running: b", "then: 2 commands"], "a b"),
    damages.undecided_command_removed: (["any commands at offsets 1 to 1"], "kept"),
    damages.cut_within_a_command_that_was_decided_otherwise: (["ends within a command"], "a b"),
    a_command_in_a_second_partition: (["has 2 partitions", "nothing"], "a b"),
    a_decision_that_cannot_be_applied: (["b'hello'", "decision 3 cannot be applied", "2 records"], ""),
    all_removed_but_a_snapshot_and_the_last: (["after decision 2,", "offsets 2 to 2"], "a c"),
    both_topics_lost_after_archiving: (["which the archive has", "after decision 3,"], "a b c"),
    decided_otherwise_after_archiving: (["differ from decision 3 on"], "a b"),
}


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    "damage",
    [it if at < 2 else pytest.param(it, marks=pytest.mark.long) for at, it in enumerate(CASES)],
    ids=lambda damage: damage.__name__,
)
def test_a_repaired_pool_goes_on_from_what_could_be_trusted(damage, settings):
    shown, allocated = CASES[damage]
    damage(pool := Written(settings).create())

    said = pool.run("pool", "repair", input="yes\n").stdout

    assert [text for text in shown if text not in said] == []
    assert set(take_over(pool).allocations) == set(allocated.split())
    if damage is not all_removed_but_a_snapshot_and_the_last:
        pool.assert_sound()


def take_over(pool):
    """Decides the rest as a new owner does, after the same checks, and gives the state."""

    async def recover():
        async with (
            following(pool.settings) as follower,
            kafka.open_reader(pool.settings, pool.topics.commands) as commands,
        ):
            await follower.catch_up()
            assert await commands.beginning() <= follower.ledger.offset + 1 <= await commands.end()
            return follower.ledger

    pool.engine = Engine(pool.name, run_apart(recover()))
    return pool.decide(command("clock.tick")).engine.ledger


def test_an_allocator_that_has_stopped_a_pool_serves_it_after_the_repair(served_settings):
    pool = Written(served_settings, "stopped").create()
    pool.ask(first := host(), request("a"), request("b"))
    damages.replace_commands(pool, first, request("c"))

    pool.run("pool", "repair", "--yes")

    assert [kind_of(reply) for reply in pool.ask(first, release("c"))] == ["command.ignored", "allocation.released"]
    assert "Not compared: 3 commands that Kafka had lost" in pool.run("replay", "--verify").stdout
    pool.assert_sound()
    assert pool.backup()


def test_nothing_changes_without_a_fault_or_without_a_yes(pool, tmp_path):
    damages.cut_within_a_command(pool)  # which the next owner completes
    assert "needs no repair" in pool.run("pool", "repair", "--yes").stderr

    pool.send(b"hello", topic=pool.topics.decisions)
    exports = pool.exports()
    with pytest.raises(AllotterError, match="nothing was changed"):
        pool.run("pool", "repair", pool.name, input="\n")
    assert pool.exports() == exports and not list(tmp_path.iterdir())


@pytest.mark.long
def test_the_file_of_an_interrupted_repair_never_replaces_a_pool_that_has_gone_on(pool):
    damages.decision_missing(pool)
    with killed_after(mending, "delete_topics"):
        pool.run("pool", "repair", "--yes")
    exports = pool.create().decide(host(), request("new")).exports()

    with pytest.raises(AllotterError, match="is sound or has gone on since"):
        pool.run("pool", "repair", "--yes")
    assert pool.exports() == exports


def test_an_interrupted_repair_is_finished_from_its_file_and_keeps_what_it_set_aside(pool, tmp_path, monkeypatch):
    damages.decision_missing(pool)
    commands, decisions = pool.exports()
    with killed_after(mending, "write_backup"):
        pool.run("pool", "repair", "--yes")
    with monkeypatch.context() as patch, pytest.raises(AllotterError, match="a repair in the folder that has"):
        patch.chdir(tmp_path.parent)
        pool.run("pool", "repair", "--yes")

    assert "was interrupted" in pool.run("pool", "repair", "--yes").stdout

    (aside,) = tmp_path.iterdir()
    assert pool.exports()[0] == commands
    assert pool.exports()[1] + aside.read_text() == decisions
