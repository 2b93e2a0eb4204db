"""Questions of usage after a long history against a short one.

Each history is a year of 200 hosts with 8 GPUs, 20 queues and 100 users. Only the number of jobs differs.
"""

import random
import time
from collections.abc import Iterator
from itertools import count, islice
from statistics import median
from zoneinfo import ZoneInfo

from msgspec.json import encode

from allotter.times import format_time, parse_time
from allotter_services.accounts.question import Question
from allotter_services.core.engine import VERSION
from allotter_services.views.connection import connect
from allotter_services.views.keys import Keys
from allotter_services.views.reader import View, Views
from benchmarks.harness import services
from benchmarks.harness.link import PATIENCE
from benchmarks.report import Row, against
from benchmarks.run import Run, confirm, say
from tests.support.waiting import eventually

_START, _YEAR = parse_time("2025-01-01T00:00:00Z"), 365 * 86_400_000
_HOSTS, _QUEUES, _USERS = 200, 20, 100
_QUESTIONS = ("queue,day", "user,model,month", "host,month", "user,host")


def measure(run: Run) -> Iterator[Row]:
    few, many = run.size((40_000, 400_000), quick=(500, 1000))
    (short, _), (long, size) = (run.on_servers(_ask_after(run, jobs)) for jobs in (few, many))
    for by in _QUESTIONS:
        measured = f"Usage by `{by}` after {many:,} jobs against {few:,}"
        yield Row(measured, against(long[by], short[by]), long[by] / short[by], at_most=2)
    yield Row("The slowest of those questions", "", max(long.values()), "s", at_most=1)
    yield Row("The books in Redis, for each job", f"{size / 2**20:,.0f} MiB in all", size / many, "bytes")


async def _ask_after(run: Run, jobs: int) -> tuple[dict[str, float], int]:
    """The seconds that each question takes, and the size of the books."""
    async with services.projector(run) as link, Views(link.settings) as views, connect(link.settings) as redis:
        settings, log, sequence = link.settings, _decisions(jobs), 0
        key = Keys.of(settings.topic_prefix, settings.pool).usage
        while batch := list(islice(log, 100_000)):
            await link.preload(settings.topics().decisions, batch)
            await views.of().reach(sequence := sequence + len(batch), PATIENCE)
            say(f"{sequence:,} decisions")

        async def is_summed() -> bool:
            position, answer = await views.of().usage(Question())
            return position.sequence == sequence and sum(row["started"] for row in answer["rows"]) == jobs

        await eventually(is_summed, PATIENCE, "every job to be in the books")
        return {by: await _seconds(views.of(), by) for by in _QUESTIONS}, await redis.memory_usage(key, samples=0)


async def _seconds(view: View, by: str) -> float:
    chance, times = random.Random(0), []
    for _ in range(5):
        start, end = _START + chance.randrange(_YEAR // 50), _START + _YEAR - chance.randrange(_YEAR // 50)
        began = time.perf_counter()
        _, answer = await view.usage(Question(by.split(","), start, end, ZoneInfo("UTC")))
        times.append(time.perf_counter() - began)
        confirm(answer["rows"], "the answer has rows")
    return median(times)


def _decisions(jobs: int) -> Iterator[bytes]:
    ids = count(1)
    for at, kind, data in _events(jobs):
        number = str(next(ids))
        cause = {"causeid": number, "causesource": "/benchmark", "causeoffset": number, "engine": VERSION}
        event = {"id": number, "type": f"allotter.{kind}", "time": format_time(at), "reply": True, "causelast": True}
        yield encode(event | cause | {"data": data})


def _events(jobs: int) -> Iterator[tuple[int, str, dict[str, object]]]:
    """Each job takes a GPU at random, and ends the job that had it."""
    chance, holders = random.Random(0), dict[tuple[int, int], str]()
    yield _START, "pool.configured", {"queues": {f"team{at}": {} for at in range(_QUEUES)}}
    for host in range(_HOSTS):
        labels = {"model": ("T4", "A100", "H100")[host % 3]}
        gpus = [{"path": f"gpu{at}", "resources": {"gpu": 1, "gpu_memory": 81920}, "labels": labels} for at in range(8)]
        providers = [{"path": "", "resources": {"cpu": 128, "memory": 2**20}}, *gpus]
        yield _START, "inventory.updated", {"name": f"n{host}", "report": {"providers": providers}}
    for job in range(jobs):
        at, user = _START + job * _YEAR // jobs, chance.randrange(_USERS)
        host, gpu = place = chance.randrange(_HOSTS), chance.randrange(8)
        if place in holders:
            yield at, "allocation.released", {"name": holders[place]}
        holders[place] = f"job-{job}"
        claims = [
            {
                "provider": f"n{host}",
                "resources": {"cpu": chance.choice([4, 8]), "memory": chance.choice([2**14, 2**15])},
            },
            {"provider": f"n{host}/gpu{gpu}", "resources": {"gpu": 1, "gpu_memory": 81920}},
        ]
        who = {"queue": f"team{user % _QUEUES}", "owner": "/benchmark", "request": {"user": f"user{user}"}}
        placed = {
            "name": holders[place],
            "allocation_id": str(job),
            "members": [{"host": f"n{host}", "claims": claims}],
        }
        yield at, "allocation.granted", who | placed
