"""The books in Redis, kept from a log in Kafka."""

import asyncio
import json
import os
import signal
from contextlib import asynccontextmanager
from copy import deepcopy
from dataclasses import replace

import psutil
import pytest
from aiokafka import TopicPartition
from aiokafka.admin import RecordsToDelete

from allotter import kafka
from allotter.envelope import encode
from allotter.kafka.connections import new_admin
from allotter.times import parse_time
from allotter_services.accounts.question import Question
from allotter_services.history.past import Moment, ledger_at
from allotter_services.projector.accountant import checkpoints, trail
from allotter_services.projector.accountant.forecasting import Forecaster
from allotter_services.projector.accountant.indexer import Indexer
from allotter_services.projector.accountant.keeping import Keeping
from allotter_services.recovery import store as snapshots
from allotter_services.recovery.packing import Anchor, pack
from allotter_services.views.connection import connect
from allotter_services.views.keys import Keys
from allotter_services.views.results import NoView
from allotter_services.views.usage import Books
from tests.accounts.oracle import Oracle, figures_of
from tests.accounts.workloads import random_log, random_questions
from tests.support.waiting import eventually
from tests.views.logs import append

LOG_SEED = 1


class Live:
    """A pool whose log is written by the test. Its work is counted until the log's last decision."""

    def __init__(self, settings, client):
        self.settings, self.client, self.log = settings, client, []
        self.key = Keys.of(settings.topic_prefix, settings.pool).usage
        self.forecaster = Forecaster(client)
        self.books = Books(settings.pool, self.key, client)

    async def grow(self, log, length=None):
        """To the end of the command that has this decision."""
        end = next(at for at in range(length or len(log), len(log) + 1) if log[at - 1]["causelast"])
        await append(self.settings, map(encode, log[len(self.log) : end]))
        self.log = log[:end]

    @asynccontextmanager
    async def kept(self):
        task = asyncio.create_task(Keeping(self.settings, self.client, self.forecaster, Indexer()).run())
        try:
            yield
        finally:
            task.cancel()
            await asyncio.wait([task])

    async def head(self):
        return json.loads(await self.client.hget(self.key, "head") or "{}")

    async def caught_up(self):
        async def is_current():
            try:
                position, _ = await self.books.answer(Question(), 0)
            except NoView:
                return False
            return (position.sequence, position.time) == (len(self.log), self.log[-1]["time"])

        await eventually(is_current)

    async def check(self, questions=3):
        await self.caught_up()
        end = parse_time(self.log[-1]["time"])
        for question in random_questions(len(self.log), self.log, questions):
            question = replace(question, end=min(question.end or end, end))
            _, answer = await self.books.answer(question, 0)
            assert figures_of(answer) == Oracle(question).sum(self.log), question

    async def trim(self, offset):
        partition = TopicPartition(self.settings.topics().decisions, 0)
        async with kafka.started(new_admin(self.settings), self.settings) as admin:
            await admin.delete_records({partition: RecordsToDelete(before_offset=offset)})


@pytest.fixture
async def live(settings, pool, small_pages, monkeypatch):
    monkeypatch.setattr(trail, "_RECORDS_PER_STEP", 25)
    monkeypatch.setattr(checkpoints, "LEAST_DECISIONS", 40)
    monkeypatch.setattr(checkpoints, "_DECISIONS_PER_ROW", 0)
    async with connect(settings) as client:
        yield Live(settings, client)


async def test_each_decision_is_posted_once_through_deaths_rivals_and_the_loss_of_redis(live):
    log = random_log(LOG_SEED)
    await live.grow(log, 150)
    async with live.kept():  # stopped as soon as it has written anything
        await eventually(live.head)
    build = (await live.head())["build"]
    async with live.kept(), live.kept():
        for length in (180, 210, 240):
            await live.grow(log, length)
            await live.check()
        assert (await live.head())["build"] == build
        await live.client.delete(live.key)
        await live.grow(log)
        await live.check(questions=12)


async def test_books_are_taken_up_from_their_checkpoint_without_the_log_s_start(live):
    log = random_log(LOG_SEED)
    await live.grow(log, 100)
    async with live.kept():
        while not await live.client.hexists(live.key, "ledger"):
            await live.grow(log, len(live.log) + 1)
            await live.caught_up()
    await live.trim(30)
    await live.grow(log)
    async with live.kept():
        await live.check()


async def test_books_of_another_log_or_format_are_begun_again(live):
    await live.grow(random_log(LOG_SEED))
    async with live.kept():
        await live.caught_up()
    for change in ({"format": 0}, {"time": 1}, {"sequence": 10**6}):
        before = await live.head()
        await live.client.hset(live.key, "head", json.dumps(before | change))
        async with live.kept():
            await live.check(questions=1)
        assert (await live.head())["build"] != before["build"]


async def test_books_that_begin_after_retention_say_what_is_lost(live):
    log = random_log(LOG_SEED)
    await live.grow(log, 120)
    start = len(live.log)
    packed = pack(ledger_at(deepcopy(log), Moment(sequence=start)))
    await snapshots.write(live.settings, packed, Anchor.at(start, start - 1, encode(log[start - 1])))
    await live.grow(log)
    await live.trim(50)
    async with live.kept():
        await live.caught_up()
    began, end = parse_time(log[start - 1]["time"]), parse_time(log[-1]["time"])
    _, whole = await live.books.answer(Question(), 0)
    assert whole["lost_before"] == whole["from"] == log[start - 1]["time"]
    _, since = await live.books.answer(question := Question(["user", "host"], began + 1, end), 0)
    assert "lost_before" not in since
    assert figures_of(since) == Oracle(question).sum(log)


async def test_the_projector_keeps_the_books_and_replaces_an_accountant_that_dies(live, services, cli):
    log = random_log(LOG_SEED)
    await live.grow(log, 150)
    projector = psutil.Process(services.start("projector").pid)
    await live.caught_up()
    [accountant] = projector.children()
    os.kill(accountant.pid, signal.SIGKILL)
    await live.grow(log)
    await live.caught_up()

    answer = json.loads(cli("usage", "--by", "queue,user", "--json").stdout)
    now = parse_time(answer["to"])
    assert now > parse_time(log[-1]["time"]), "work that runs is counted until now"
    assert figures_of(answer) == Oracle(Question(["queue", "user"])).sum(log, now)

    [accountant] = projector.children()
    projector.kill()
    await eventually(lambda: not accountant.is_running() or accountant.status() == psutil.STATUS_ZOMBIE)
