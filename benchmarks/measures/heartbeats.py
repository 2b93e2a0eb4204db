"""What quiet hosts and renewed leases write to a broker's disk, against sending them as version 1.0 did.

A fleet's heartbeats are sent for a while at their true rate, each in a batch of its own, as separate machines do.
For the baseline, the broker stores them uncompressed, and each has a transaction of its own. Many rounds of the whole
fleet's heartbeats are also indexed and archived, checkpoints included.
"""

import asyncio
import random
import uuid
from collections.abc import Callable, Iterator
from contextlib import aclosing
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path

from allotter import Client
from allotter.client.leases import DEFAULT_LEASE
from allotter.client.outgoing import fresh_id, prepare, unhurried_id
from allotter.client.schedule import Schedule
from allotter.commands import Renew, Request, UpdateInventory
from allotter.settings import Settings
from allotter.times import parse_duration
from allotter_services.agent.gpus import Gpus
from allotter_services.agent.nvml import Gpu, Survey
from allotter_services.archive.indexing import extend_index
from allotter_services.cli.commands.agent import DEFAULT_HEARTBEAT
from allotter_services.local.servers import SMALL_JVM, Kafka
from allotter_services.runner import job
from benchmarks.harness.commands import Data
from benchmarks.harness.core import Core
from benchmarks.harness.logs import archived_bytes, write_log
from benchmarks.report import Row, against
from benchmarks.run import Run, confirm
from tests.allocator.driving import Allocator, Pool

FLEET = 1000
_BASELINE_BEATS = 20
_YEAR = 365 * 86_400
_FIRST_HOST = UpdateInventory(name="first", resources={"cpu": 10**6, "gpu": 1000, "gpu_memory": "80Gi"})

# An event with no id.
Event = Data


@dataclass(frozen=True)
class Kind:
    """`pause` is the default seconds between two heartbeats, and `old_pause` what it was in version 1.0."""

    name: str
    pause: float
    old_pause: float
    events: Callable[[int], tuple[Event, Event]]  # a member's first command, and its heartbeat


def measure(run: Run) -> Iterator[Row]:
    heartbeat = parse_duration(DEFAULT_HEARTBEAT) / 1000
    kinds = [
        Kind("quiet hosts of eight GPUs", heartbeat, 60, partial(_host, gpus=8)),
        Kind("quiet hosts with no GPU", heartbeat, 60, partial(_host, gpus=0)),
        Kind("leases of the Python client", _pause(DEFAULT_LEASE), 20, _lease),
        Kind("leases of `allotter run`", _pause(job.DEFAULT_LEASE), 120, _lease),
    ]
    folder, seconds = run.folder / "heartbeats", run.size(30, quick=2)
    with Kafka(folder, java_options=SMALL_JVM) as broker:
        settings = Settings(kafka=broker.address)
        with Allocator(settings, folder, session=None):
            for number, kind in enumerate(kinds):
                pool = Pool(settings, f"pool-{number}").create()
                now, old = asyncio.run(_bytes_each(pool, folder, kind, seconds))
                yearly, old_yearly = (FLEET * _YEAR * rate / 1e9 for rate in (now / kind.pause, old / kind.old_pause))
                figures = f"{yearly:.0f} GB against {old_yearly:.0f} GB; each {now:.0f} B against {old:.0f} B"
                yield Row(f"A year of {FLEET:,} {kind.name}, on disk", figures, yearly / old_yearly, at_most=0.1)
                indexed, stored = _stored_each(run, Pool(settings, f"archived-{number}"), kind)
                yield Row(f"A heartbeat of {kind.name}, in the index", "", indexed, "B")
                yield Row(f"A heartbeat of {kind.name}, archived", f"{stored:.0f} B against {old:.0f} B", stored / old)
    yield _processor_time(run.size(5000, quick=50))


async def _bytes_each(pool: Pool, folder: Path, kind: Kind, seconds: float) -> tuple[float, float]:
    """Now, and as before."""
    async with Client(pool.settings) as client:
        await client.submit(_FIRST_HOST)
        members = [kind.events(at) for at in range(round(FLEET * seconds / kind.pause))]
        replies = await asyncio.gather(*(client.submit(first) for first, _ in members))
        beats = [_answering(beat, reply["id"]) for (_, beat), reply in zip(members, replies, strict=True)]

        start, last = _bytes_of(pool, folder), await client.position() + len(beats)
        for beat in beats:
            await client.publish([beat | {"id": unhurried_id()}])
            await asyncio.sleep(kind.pause / FLEET)
        async with aclosing(client.follow(last)) as decisions:
            await anext(decisions)
        now = (_bytes_of(pool, folder) - start) / len(beats)

        for topic in (pool.topics.commands, pool.topics.decisions):
            pool.configure(topic, {"compression.type": "uncompressed"})
        start, beats = _bytes_of(pool, folder), beats[:_BASELINE_BEATS]
        for beat in beats:
            await client.submit(beat)
        return now, (_bytes_of(pool, folder) - start) / len(beats)


def _stored_each(run: Run, pool: Pool, kind: Kind) -> tuple[float, float]:
    """In the index, and in an archive. Each command has one decision, so member N's grant has the id N + 2."""
    members, rounds = [kind.events(at) for at in range(FLEET)], run.size(50, quick=1)
    beats = [_answering(beat, str(at + 2)) for at, (_, beat) in enumerate(members)]
    events = chain([_FIRST_HOST], (first for first, _ in members), beats * rounds)
    values = (prepare(event, "/benchmark", unhurried_id()).value for event in events)
    decisions, _ = write_log(run, pool.settings, values, milliseconds_apart=round(1000 * kind.pause / FLEET))
    confirm(decisions == 1 + FLEET * (1 + rounds), "each command has one decision")
    extend_index(pool.settings)
    indexed = sum(len(record.value) for record in pool.records(pool.topics.index))
    return indexed / decisions, archived_bytes(run, pool.settings) / decisions


def _answering(beat: Event, reply_id: str) -> Event:
    return beat | {"data": beat["data"] | {"if_id": reply_id}} if beat["type"] == Renew.TYPE else beat


def _bytes_of(pool: Pool, folder: Path) -> int:
    topics = (pool.topics.commands, pool.topics.decisions)
    return sum(file.stat().st_size for topic in topics for file in folder.glob(f"data/{topic}-0/*.log"))


def _pause(lease: str) -> float:
    return Schedule(parse_duration(lease) / 1000).pause


def _report(number: int, gpus: int) -> Data:
    """As the agent's."""
    chance = random.Random(number)
    cards = {
        at: Gpu(f"GPU-{uuid.UUID(int=chance.getrandbits(128))}", "NVIDIA H100 80GB HBM3", 81_559 * 2**20, None)
        for at in range(gpus)
    }
    report = {"name": f"node-{number:04}", "ttl": "420s", "resources": {"cpu": 192, "memory": 1_547_823}}
    return report | ({"children": Gpus().providers(Survey(cards))} if gpus else {})


def _host(number: int, gpus: int) -> tuple[Event, Event]:
    report = _report(number, gpus)
    event = {"source": f"/agent/{report['name']}", "type": UpdateInventory.TYPE, "data": report}
    return event, event


def _lease(number: int) -> tuple[Event, Event]:
    source, name = f"/python#{fresh_id()[:12]}", f"job-{fresh_id()[:8]}"
    request = {"name": name, "resources": {"cpu": 4, "gpu": 1}, "lease": "1h"}
    asking = {"source": source, "type": Request.TYPE, "data": request}
    return asking, {"source": source, "type": Renew.TYPE, "data": {"name": name}}


def _processor_time(hosts: int) -> Row:
    reports = [(UpdateInventory.TYPE, _report(number, gpus=8)) for number in range(hosts)]
    requests = [(Request.TYPE, {"name": f"job-{number}", "resources": {"gpu": 1}}) for number in range(hosts)]
    core = Core(*reports)
    report, request = core.decide(reports).each_command, core.decide(requests).each_command
    return Row("An unchanged report against a request", against(report, request), report / request, at_most=2)
