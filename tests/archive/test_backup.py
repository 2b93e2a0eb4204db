import json
from itertools import islice
from types import SimpleNamespace

import pytest

from allotter import AllotterError, BlockingClient, Unreachable, kafka
from allotter_services.archive import backup_file, locks
from allotter_services.archive.rewriting import Rewriter
from tests.allocator.driving import host, kind_of, request
from tests.archive.pools import Written, hosts, jobs, killed_after
from tests.history.records import ODD_RECORDS
from tests.support.pools import run_apart


@pytest.fixture(scope="module")
def source(module_settings, tmp_path_factory):
    """A pool that is partly archived, has gaps in its offsets and an undecided command; and its backup."""
    pool, folder, first = Written(module_settings).create(), tmp_path_factory.mktemp("backup"), request("first")
    pool.transact(pool.topics.commands, ([b"aborted"] * 3, False), (hosts(), True))
    for value, headers in islice(ODD_RECORDS.values(), 0, None, 5):
        pool.send(value, headers=headers)
    pool.decide(first, *jobs(0, 10)).archive(folder, segment_bytes=8000)
    pool.decide(*jobs(10, 14)).send(request("undecided"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(backup_file, "_FRAME_BYTES", 8000)
        pool.run("backup", folder / "backup")
    return SimpleNamespace(pool=pool, file=folder / "backup", first=first, exports=pool.exports())


@pytest.fixture
def target(settings, source):
    """The same name under another prefix, as on another cluster. It does not exist yet."""
    return Written(settings, source.pool.name)


def test_a_restored_pool_has_the_same_log_byte_for_byte(source, target):
    target.run("restore", "-", input=source.pool.run("backup", "-").stdout_bytes, env={"ALLOTTER_POOL": None})

    assert target.exports() == source.exports
    assert target.kafka_ids()[0] == 1
    with pytest.raises(AllotterError, match="already holds the whole of this backup"):
        target.run("restore", source.file)


def test_a_copy_under_a_running_allocator_goes_on_with_the_same_ids_and_duplicate_window(source, served_settings):
    copy = Written(served_settings, "copy").create()
    copy.run("restore", source.file)
    duplicate, granted = copy.ask(source.first, host("n3"))

    before = [json.loads(line) for line in source.exports[1].splitlines()]
    (first_reply,) = (it["id"] for it in before if it["subject"] == "first")
    after = copy.decisions()
    assert duplicate["data"]["reason"]["first_reply"] == first_reply and kind_of(granted) == "inventory.updated"
    assert [(it["id"], it["time"], it["causeoffset"], it["data"]) for it in after[: len(before)]] == [
        (it["id"], it["time"], it["causeoffset"], it["data"]) for it in before
    ]
    with BlockingClient(copy.settings) as client:
        assert next(client.follow(len(before) + 1))["subject"] == "undecided"
    copy.assert_sound()


def test_an_interrupted_restore_takes_no_commands_and_is_run_again(source, target):
    def die_after(name, calls):
        with killed_after(Rewriter, name, calls):
            target.run("restore", source.file)

    die_after("write_decisions", 1)
    with pytest.raises(Unreachable, match="while the pool is restored"), BlockingClient(target.settings) as client:
        client.publish([json.loads(host())])
    die_after("skip_to", 2)
    target.run("pool", "create")  # as an allocator's message advises
    die_after("write_commands", 1)
    with killed_after(locks, "admit_senders"):
        target.run("restore", source.file)
    assert target.exports() == source.exports

    target.send(late := host("late"), key=None)
    target.run("restore", source.file)
    assert target.records(target.topics.commands)[-1].value == late
    assert not run_apart(locks.is_rewriting(target.settings))


def test_a_pool_in_use_is_refused_and_left_as_it_is(source, pool):
    pool.send(host())

    for used in (pool, source.pool):
        with pytest.raises(AllotterError, match="is not empty"):
            used.run("restore", source.file)
        assert not run_apart(locks.is_rewriting(used.settings))
    assert source.pool.exports() == source.exports


def test_a_cut_or_damaged_backup_is_refused_before_anything_is_written(source, target, tmp_path):
    whole = source.file.read_bytes()
    cuts = [whole[:size] for size in (0, 10, 18, 30, len(whole) // 2, len(whole) - 32, len(whole) - 1)]
    flips = [
        whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :]
        for at in (*range(0, len(whole), 997), 16, -1 % len(whole))
    ]

    for content in (*cuts, *flips, whole + b"\n", source.exports[0].encode()):
        (tmp_path / "bad").write_bytes(content)
        with pytest.raises(AllotterError, match=r"bad is (cut short or damaged|not a file that)"):
            target.run("restore", tmp_path / "bad")
    with pytest.raises(AllotterError, match="has format 7"):
        target.run("restore", "-", input=whole.replace(b"backup 1", b"backup 7"))
    with pytest.raises(AllotterError, match=r"cannot read .*: No such file"):
        target.run("restore", tmp_path / "missing")
    assert run_apart(kafka.list_pools(target.settings)) == []


def test_a_backup_that_would_not_be_whole_fails_and_leaves_the_last_one(pool, tmp_path):
    pool.decide(*hosts()).run("backup", file := tmp_path / "backup")
    last = file.read_bytes()
    pool.delete_records(pool.topics.commands, before=1)

    with pytest.raises(AllotterError, match="a backup needs the log from its start"):
        pool.run("backup", file)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == {file: last}


def test_a_backup_of_less_than_is_archived_fails(pool, tmp_path):
    pool.decide(*hosts()).archive(tmp_path / "archive")
    pool.delete_topics(pool.topics.commands, pool.topics.decisions)

    with pytest.raises(AllotterError, match="lost or changed decision 2, which is archived; `allotter pool repair`"):
        pool.create().run("backup", tmp_path / "backup")


def test_a_backup_is_as_private_as_the_one_that_it_replaces(pool, tmp_path):
    (file := tmp_path / "backup").touch(0o600)
    pool.run("backup", file)

    assert (file.stat().st_mode & 0o777, file.read_bytes()[:15]) == (0o600, b"allotter backup")
