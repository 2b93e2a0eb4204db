"""A pool that has no archive answers from its index as it does from its whole log."""

import asyncio
import os
from functools import partial
from types import SimpleNamespace

import pytest

from allotter import AllotterError
from allotter_services.archive import indexing
from allotter_services.archive.indexing import extend_index
from allotter_services.history import log_index
from allotter_services.history.log_index import open_index
from allotter_services.history.pool_log import PoolLog
from allotter_services.history.shortcuts import stretches_with
from allotter_services.operations.apart import call_apart
from allotter_services.projector.accountant import indexer
from tests.allocator.driving import host, request
from tests.archive.pools import Written, hosts, jobs, killed_after

QUESTIONS = ["history job-7", "history job-29", "history n1/gpu1", "state --at 1", "state --at 70", "state --at {time}"]


@pytest.fixture(scope="module", autouse=True)
def small_chunks():
    with pytest.MonkeyPatch.context() as patch:
        for module in (indexing, log_index):
            patch.setattr(module, "CHUNK_BYTES", 1500)
        yield


@pytest.fixture(scope="module")
def log(module_settings):
    """A pool with over 16 segments, which two runs have written and a killed one has not spoilt."""
    pool = Written(module_settings).create().decide(*hosts(), *jobs(0, 15)).decide(*jobs(15, 30))
    time = pool.decisions()[20]["time"]
    answers = {question: ask(pool, question, time) for question in QUESTIONS}
    with killed_after(indexing._Writer, "_file", calls=8):
        extend_index(pool.settings, 4)
    indexed = extend_index(pool.settings, 4)
    return SimpleNamespace(pool=pool, answers=answers, time=time, indexed=indexed)


def ask(pool, question, time):
    return pool.run(*question.format(time=time).split(), "--json").stdout


@pytest.mark.parametrize("question", QUESTIONS)
def test_a_command_answers_as_before(log, question):
    assert ask(log.pool, question, log.time) == log.answers[question]


def test_the_past_is_read_from_a_near_checkpoint_and_a_name_from_its_own_segments(log):
    with open_index(log.pool.settings) as index, PoolLog(log.pool.settings) as pool_log:
        assert index.count > 16
        ledger, _ = pool_log.resume(lambda sequence, _: sequence <= 60)
    *closed, tail = stretches_with(log.pool.settings, "job-7")
    read = {sequence for first, last in closed for sequence in range(first, last + 1)}
    wanted = {int(it["id"]) for it in log.pool.decisions() if it["subject"] == "job-7"}

    assert 30 < ledger.sequence <= 60
    assert wanted <= read and len(read) <= 7 * len(wanted) and tail == (log.indexed + 1, None)


@pytest.mark.long
def test_an_index_that_is_cut_or_of_another_log_is_not_used_and_is_begun_again(pool):
    extend_index(pool.decide(host(), request("a"), request("b"), request("c")).settings, 1)
    pool.delete_records(pool.topics.index, before=pool.records(pool.topics.index)[-1].offset)
    assert "granted" in pool.run("history", "a").stdout
    assert extend_index(pool.settings, 1) == 4 and stretches_with(pool.settings, "a") == [(2, 2), (5, None)]

    pool.delete_topics(pool.topics.commands, pool.topics.decisions)
    again = Written(pool.settings).create().decide(host(), request("x"), request("y"), request("a"))
    assert stretches_with(again.settings, "a") == [(1, None)]
    assert "x" in again.run("state", "--at", 2).stdout.split()
    assert extend_index(again.settings, 1) == 4 and stretches_with(again.settings, "a") == [(4, None)]


@pytest.mark.long
def test_an_archive_takes_the_place_of_the_index_and_a_deleted_pool_gets_none(pool, tmp_path):
    extend_index(pool.decide(*hosts()).settings, 1)
    pool.archive(tmp_path)
    assert extend_index(pool.settings) is None and pool.records(pool.topics.index) == []

    pool.run("pool", "delete", pool.name, "--yes")
    with pytest.raises(AllotterError, match="has no topic"):
        extend_index(pool.settings)
    assert pool.topics.index not in pool.administer(lambda admin: admin.list_topics())


async def test_the_projector_has_a_long_log_indexed(monkeypatch, settings):
    async def call(function, niceness):
        calls.append(ledger.sequence)
        return results.pop(0)

    calls, results, ledger = [], [10_000, None], SimpleNamespace(sequence=9_999)
    for name, value in {"call_apart": call, "_GLANCE_SECONDS": 0, "_REST_SECONDS": 0}.items():
        monkeypatch.setattr(indexer, name, value)
    keeping = asyncio.create_task(indexer.Indexer().keep(settings, ledger))
    for ledger.sequence in (9_999, 10_000, 19_999, 20_000):
        for _ in range(5):
            await asyncio.sleep(0)
    await keeping

    assert calls == [10_000, 20_000]


async def test_a_call_apart_gives_its_result_or_its_error():
    assert await call_apart(partial(os.nice, 0), niceness=19) == 19
    with pytest.raises(AllotterError, match=r"ValueError\(.*soon"):
        await call_apart(partial(int, "soon"), niceness=0)
    with pytest.raises(AllotterError, match="ended with status 3"):
        await call_apart(partial(os._exit, 3), niceness=0)
