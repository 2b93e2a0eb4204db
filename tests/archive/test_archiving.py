import shutil
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from allotter import AllotterError, kafka
from allotter.archive import stores
from allotter.times import parse_time
from allotter_services.archive import archiver, locks, trimming
from allotter_services.recovery import store
from tests.allocator.driving import host, kind_of, request
from tests.allocator.logs import restored
from tests.archive.pools import Written, hosts, jobs, killed_after
from tests.support.pools import run_apart

WHOLE = 10**6  # bytes in a segment


@pytest.fixture
def pool(pool):
    return pool.decide(*hosts(), *jobs(0, 8))


def test_what_is_younger_than_the_cutoff_stays_in_kafka_and_the_last_command_always_does(pool, tmp_path):
    old = pool.decisions()
    pool.decide(*jobs(8, 10))
    exports, ids = pool.exports(), pool.kafka_ids()

    assert "None is old enough" in pool.run("archive", tmp_path).stderr
    assert pool.kafka_ids() == ids
    assert pool.archive(tmp_path, cutoff=parse_time(old[-1]["time"])).added == 0
    assert pool.kafka_ids() == ids[len(old) :]
    pool.run("archive", f"file://{tmp_path}/", "--keep", "0")
    (command,) = pool.records(pool.topics.commands)
    assert {decision["causeoffset"] for decision in pool.decisions()} == {str(command.offset)}
    assert pool.exports() == exports


def test_a_trimmed_pool_has_a_snapshot_so_that_services_start_without_the_archive(pool, tmp_path):
    pool.archive(tmp_path / "archive", segment_bytes=WHOLE)
    shutil.rmtree(tmp_path / "archive")

    assert restored(pool).sequence == pool.engine.ledger.sequence
    with pytest.raises(AllotterError, match=f"cannot read the archive's {tmp_path}/archive/"):
        pool.run("audit", "--no-views")


def test_an_archiver_that_is_killed_at_any_step_loses_nothing_and_is_run_again(pool, tmp_path):
    exports = pool.exports()
    steps = [(stores.Folder, "_write"), (archiver, "move_head"), (store, "write"), (trimming, "delete_records")]

    for owner, name in steps:
        with killed_after(owner, name):
            pool.archive(tmp_path, segment_bytes=6000)
        assert pool.exports() == exports
    assert pool.archive(tmp_path).kept_from == pool.kafka_ids()[0] > 1
    assert pool.exports() == exports


def test_archivers_that_run_at_once_make_one_archive(pool, tmp_path):
    exports = pool.exports()
    with ThreadPoolExecutor() as threads:
        outcomes = list(threads.map(lambda size: pool.archive(tmp_path, segment_bytes=size), [1500, 2500, 4000]))

    assert sum(outcome.added for outcome in outcomes) == pool.engine.ledger.sequence
    assert len({outcome.place for outcome in outcomes}) == 1
    assert pool.exports() == exports and pool.kafka_ids()[0] > 1


def test_nothing_is_trimmed_unless_the_files_read_back(pool, tmp_path, monkeypatch):
    write = stores.Folder._write
    monkeypatch.setattr(stores.Folder, "_write", lambda self, name, data: write(self, name, data[:-1]))

    with pytest.raises(AllotterError, match="does not read back"):
        pool.archive(tmp_path)
    assert pool.kafka_ids()[0] == 1 and pool.opened_archive() is None


def test_a_file_that_is_damaged_while_kafka_has_its_content_is_written_again_before_the_trim(pool, tmp_path):
    exports = pool.exports()
    pool.archive(tmp_path, cutoff=0)
    (decisions,), (commands,) = tmp_path.rglob("0000001.*.decisions.*"), tmp_path.rglob("0000002.*.commands.*")
    decisions.write_bytes(b"rot")
    commands.unlink()

    assert pool.archive(tmp_path).kept_from > pool.opened_archive().segment(2).last
    assert pool.exports() == exports


def test_nothing_is_trimmed_while_a_file_of_it_is_damaged_and_cannot_be_written_again(pool, tmp_path):
    cutoff = parse_time(pool.decisions()[-1]["time"])
    kept = pool.decide(*jobs(8, 10)).archive(tmp_path, cutoff, segment_bytes=WHOLE).kept_from
    next(tmp_path.rglob("*.commands.*")).unlink()

    with pytest.raises(AllotterError, match=r"cannot read the archive's .*commands"):
        pool.archive(tmp_path)
    assert pool.kafka_ids()[0] == kept


def test_a_damaged_file_is_named_unless_others_can_stand_in(pool, tmp_path):
    questions = [("history", "job-3"), ("state", "--at", 12)]
    answers = [pool.run(*question).stdout for question in questions]
    pool.archive(tmp_path)

    def damage(pattern):
        for path in list(tmp_path.rglob(pattern)):
            path.write_bytes(path.read_bytes()[:-2] + b"00" if pattern.endswith(".json") else b"\0" * 5000)

    damage("*.names")
    damage("*state.jsonl.gz")
    assert [pool.run(*question).stdout for question in questions] == answers
    for pattern in ("0000002.*.decisions.jsonl.zst", "0000001.json"):
        damage(pattern)
        with pytest.raises(AllotterError, match=f"{pattern.replace('*', '.*')} is damaged"):
            pool.run("export", "decisions")


def test_an_archive_moves_once_it_is_copied_whole_and_is_found_again_if_kafka_forgets_it(pool, tmp_path):
    exports = pool.exports()
    pool.archive(old := tmp_path / "old")
    shutil.copytree(old, new := tmp_path / "new", ignore=shutil.ignore_patterns("0000002.*.commands.*"))
    with pytest.raises(AllotterError, match=f"the pool's archive is at {old}; to move it"):
        pool.archive(new)

    shutil.rmtree(new)
    old.rename(new)
    pool.archive(new)
    assert pool.exports() == exports

    pool.delete_topics(pool.topics.archive)
    with pytest.raises(AllotterError, match="no longer holds decision 1"):
        pool.archive(tmp_path / "elsewhere")
    pool.archive(new)
    assert pool.exports() == exports


def test_a_pool_that_is_made_again_leaves_the_old_archive_alone(pool, tmp_path):
    pool.archive(tmp_path, segment_bytes=WHOLE)
    files = {path: path.read_bytes() for path in tmp_path.rglob("*.*")}
    assert "Its archive stays" in pool.run("pool", "delete", pool.name, "--yes").stderr

    again = Written(pool.settings).create()
    assert "no decisions to archive" in again.run("archive", tmp_path).stderr
    assert again.decide(host(), request("a")).archive(tmp_path).archived == 2
    assert {path: path.read_bytes() for path in files} == files


def test_a_pool_that_is_being_restored_is_not_archived(pool, tmp_path):
    run_apart(locks.lock(pool.settings))

    with pytest.raises(AllotterError, match=r"a restore or a repair of .* is unfinished"):
        pool.archive(tmp_path)
    assert pool.opened_archive() is None


def test_a_log_that_contradicts_itself_is_not_archived_or_backed_up(pool, tmp_path):
    pool.send(b"hello", topic=pool.topics.decisions)

    for arguments in (["archive", tmp_path, "--keep", "0"], ["backup", tmp_path / "backup"]):
        with pytest.raises(AllotterError, match="is not a decision; `allotter pool repair`"):
            pool.run(*arguments)
    assert not list(tmp_path.iterdir())


def test_a_place_that_cannot_keep_an_archive_is_refused(pool, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    refusals = {
        "": "give a folder",
        "memory://x": "must outlive this process",
        "s3://key:secret@bucket/x": "may hold no password",
        "nonsense://x": "Protocol not known",
        tmp_path / "file": "cannot write the archive's",
    }
    for url, message in refusals.items():
        with pytest.raises(AllotterError, match=message):
            pool.run("archive", url, "--keep", "0")
    with pytest.raises(AllotterError, match="--keep: "):
        pool.run("archive", tmp_path, "--keep", "soon")
    monkeypatch.setitem(sys.modules, "fsspec", None)
    with pytest.raises(AllotterError, match=r"pip install 'allotter\[archive\]'"):
        pool.run("archive", "s3://bucket/x")
    assert pool.kafka_ids()[0] == 1


@pytest.mark.parametrize("url", ["{folder}", "memory://{folder}"])
def test_a_store_gives_back_files_and_their_parts(url, tmp_path):
    files = stores.open_store(url.format(folder=tmp_path))
    files.write("a/b/c.json", b"old")
    files.write("a/b/c.json", b"0123456789")

    assert (files.read("a/b/c.json", 2, 5), files.names("a*/*/*")) == (b"234", ["a/b/c.json"])


def test_an_allocator_with_no_snapshot_goes_on_from_the_archive_with_its_duplicate_window(served_settings, tmp_path):
    pool = Written(served_settings, "archived").create()
    first = request("first")
    pool.ask(host(), first, *jobs(0, 8))
    pool.archive(tmp_path)
    pool.ask(request("later"))
    pool.delete_topics(pool.topics.snapshots)

    async def fence():
        producer = kafka.new_producer(
            pool.settings, transactional_id=f"{pool.settings.topic_prefix}.archived.allocator"
        )
        async with kafka.started(producer, pool.settings):
            pass

    run_apart(fence())  # so that the owner drops its state
    (reply,) = pool.ask(first)

    assert (kind_of(reply), reply["data"]["reason"]["first_reply"]) == ("command.ignored", "2")
    pool.assert_sound()
