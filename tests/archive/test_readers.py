"""Every reader of history gives the same on an archived pool as it did before."""

import asyncio
import json
from contextlib import aclosing
from itertools import islice
from types import SimpleNamespace

import pytest

from allotter import BlockingClient, kafka
from allotter.archive import DecisionReader
from allotter.client.replies import Replies
from allotter.envelope import encode
from allotter_services.codec import checkpoints
from allotter_services.gateway.news import is_news
from allotter_services.gateway.pacing import Pacer
from allotter_services.gateway.streaming import stories
from allotter_services.gateway.streaming.feed import Feed
from allotter_services.gateway.streaming.history import History
from allotter_services.history import name_index
from allotter_services.history.pool_log import PoolLog
from allotter_services.history.shortcuts import stretches_with
from allotter_services.recovery.follower import following
from tests.allocator.driving import request
from tests.archive.pools import Written, hosts, jobs
from tests.history.records import ODD_RECORDS
from tests.support.pools import run_apart
from tests.support.waiting import PATIENCE

QUESTIONS = [
    "export commands",
    "export decisions",
    "replay --verify --json",
    "audit --no-views --json",
    "history job-7 --json",
    "history job-39 --json",
    "history n1/gpu1 --json",
    "state --json",
    "state --json --at 1",
    "state --json --at 77",
    "state --json --at {time}",
]


@pytest.fixture(scope="module")
def log(module_settings, tmp_path_factory):
    """A pool that has an archive of over 16 segments and no snapshot, and what it answered before."""
    pool = Written(module_settings).create()
    for value, headers in islice(ODD_RECORDS.values(), 0, None, 5):
        pool.send(value, headers=headers)
    pool.decide(*hosts(), *jobs(0, 20)).decide(*jobs(20, 40))
    decisions = pool.decisions()
    time = decisions[40]["time"]
    answers = {question: pool.run(*question.format(time=time).split()).stdout for question in QUESTIONS}
    pool.archive(tmp_path_factory.mktemp("archive"))
    pool.delete_topics(pool.topics.snapshots)
    assert pool.opened_archive().count > 16 and len(pool.decisions()) <= 3
    return SimpleNamespace(pool=pool, answers=answers, decisions=decisions, time=time)


@pytest.mark.parametrize("question", QUESTIONS)
def test_a_command_answers_as_before(log, question):
    assert log.pool.run(*question.format(time=log.time).split()).stdout == log.answers[question]


def test_the_past_is_read_from_a_near_checkpoint_and_a_name_from_its_own_segments(log):
    with PoolLog(log.pool.settings) as pool_log:
        ledger, _ = pool_log.resume(lambda sequence, _: sequence <= 100)
    archive = log.pool.opened_archive()
    segments = map(archive.segment, range(1, archive.count + 1))
    with_job = [it.number for it in segments if any(b'"subject":"job-7"' in value for value in archive.decisions(it))]

    assert 60 < ledger.sequence <= 100
    assert name_index.segments_with(archive, "job-7") == with_job


@pytest.mark.parametrize("start", [1, 58])
def test_the_client_follows_from_an_archived_decision(log, start):
    with BlockingClient(log.pool.settings) as client:
        assert list(islice(client.follow(start), len(log.decisions) + 1 - start)) == log.decisions[start - 1 :]


def test_a_group_resumes_within_the_archive(log):
    def take(count):
        with BlockingClient(log.pool.settings) as client:
            return list(islice(client.follow(group=log.pool.name), count))

    assert take(30) == log.decisions[:30]
    assert take(len(log.decisions) - 29) == log.decisions[29:]  # the last that was taken did not count as handled


async def test_the_gateway_streams_from_an_archived_decision(log):
    events = []
    async with aclosing(History(log.pool.settings)) as history:
        while len(events) + 2 < len(log.decisions):
            events += await history.batch(3 + len(events), events[-1] if events else None)
    assert [json.loads(event.text.partition(b"data: ")[2]) for event in events] == log.decisions[2:]


@pytest.mark.parametrize(("kind", "name"), [("allocation", "job-2"), ("host", "n1"), ("allocation", "never")])
async def test_the_gateway_finds_a_names_history_in_the_archive(log, monkeypatch, kind, name):
    monkeypatch.setattr(stories, "STRETCH", 3)
    found, last, calls = [], len(log.decisions), 0
    mentions = await asyncio.to_thread(stretches_with, log.pool.settings, name)
    async with aclosing(Feed(log.pool.settings, Pacer(step=1, rest=0))) as feed:
        await feed.catch_up()
        while last > 0:
            story = await stories.older_story(mentions, feed, kind, name, last)
            found, last, calls = story.decisions + found, story.first - 1, calls + 1
    wanted = [it for it in log.decisions if is_news(it) and stories.is_about(it, kind, name)]
    assert ([it["id"] for it in found], bool(found)) == ([it["id"] for it in wanted], name != "never")
    assert kind == "host" or calls < len(log.decisions) / 3 / 2


@pytest.mark.parametrize("remember_commands", [True, False])
async def test_the_state_is_recovered_with_no_snapshot(log, remember_commands):
    async with following(log.pool.settings, remember_commands=remember_commands) as follower:
        assert follower.ledger.sequence
        await follower.catch_up()
    whole = checkpoints.load(json.loads(encode(list(checkpoints.dump(log.pool.engine.ledger)))), remember_commands)
    assert list(checkpoints.dump(follower.ledger)) == list(checkpoints.dump(whole))


def test_a_reader_that_is_overtaken_goes_on_in_the_archive(pool, tmp_path):
    for start in range(0, 12, 3):
        pool.decide(*hosts(), *jobs(start, start + 3))

    async def read():
        options = {"max_partition_fetch_bytes": 1, "fetch_max_wait_ms": 10}  # one transaction at a time
        async with kafka.open_reader(pool.settings, pool.topics.decisions, **options) as topic:
            ids = []
            async for records in DecisionReader(topic, pool.settings).read_to(max_records=2):
                if not ids:
                    await asyncio.to_thread(pool.archive, tmp_path, segment_bytes=10**6)
                ids += [(int(json.loads(record.value)["id"]), record.offset) for record in records]
            return ids

    ids, offsets = zip(*run_apart(read()), strict=True)
    assert ids == tuple(range(1, pool.engine.ledger.sequence + 1))
    assert offsets[0] == 0 and -1 in offsets


async def test_a_call_that_is_overtaken_gets_its_reply_from_the_archive(pool, tmp_path):
    pool.decide(*hosts())
    event = json.loads(asked := request("asked"))
    replies = Replies(pool.settings)
    try:
        reader = await replies.open()
        with replies.expect(event["source"], event["id"]) as inbox:
            reader.consumer.pause(reader.partition)
            await asyncio.to_thread(lambda: pool.decide(asked, *jobs(0, 2)).archive(tmp_path))
            reader.seek(await reader.position())  # drops whatever a fetch in flight has brought
            reader.consumer.resume(reader.partition)
            reply = await asyncio.wait_for(anext(inbox), PATIENCE)
    finally:
        await replies.close()

    assert (reply["subject"], reply["id"]) == ("asked", "3") and pool.kafka_ids()[0] > 3


async def test_a_reader_follows_an_archive_that_moves(pool, tmp_path):
    old, new = tmp_path / "old", tmp_path / "new"
    await asyncio.to_thread(lambda: pool.decide(*hosts(), *jobs(0, 3)).archive(old, segment_bytes=1500))
    async with kafka.open_reader(pool.settings, pool.topics.decisions, fetch_max_wait_ms=10) as topic:
        await (decisions := DecisionReader(topic, pool.settings)).find(1)
        await asyncio.to_thread(pool.archive, old.rename(new))
        ids = [json.loads(it.value)["id"] async for records in decisions.read_to() for it in records]

    assert ids == list("12345")


def test_readers_that_began_before_the_trim_end_where_the_log_ended(pool, tmp_path):
    pool.decide(*hosts()).decide(*jobs(0, 4))
    with PoolLog(pool.settings) as log:
        pool.archive(tmp_path, segment_bytes=1)
        decisions, commands = log.decisions(), log.commands()
        assert (next(decisions)["id"], next(commands).offset) == ("1", 0)
        pool.decide(*jobs(4, 8)).archive(tmp_path, segment_bytes=10**6)

        assert [decision["id"] for decision in decisions] == ["2", "3", "4", "5", "6"]
        assert [command.offset for command in commands][:5] == [1, 2, 3, 4, 5]
