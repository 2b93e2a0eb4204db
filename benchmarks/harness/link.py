"""Times a running process as it drains a preloaded topic.

Records are preloaded in an open transaction, which hides them from the process. The clock starts at the commit, so
neither start-up nor loading is counted, and while it runs this side only asks for an offset now and then.
"""

import asyncio
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count, groupby

import psutil
from aiokafka import AIOKafkaProducer
from aiokafka.producer.message_accumulator import BatchBuilder
from msgspec.json import decode

from allotter import kafka
from allotter.settings import Settings
from allotter_services.local.child import Child
from benchmarks.harness.commands import SOURCE, Command, record_value
from benchmarks.run import confirm

PATIENCE = 600  # seconds

_GLANCE_SECONDS = 0.01
_QUIET_SECONDS = 0.3
_OURS = f'"causesource":"{SOURCE}"'.encode()


@dataclass(frozen=True)
class Drained:
    seconds: float
    commands: int
    decisions: list[bytes]

    @property
    def rate(self) -> float:
        return self.commands / self.seconds


def count_types(decisions: list[bytes]) -> Counter[str]:
    return Counter(decode(decision)["type"] for decision in decisions)


def is_reply(decision: bytes) -> bool:
    return b'"reply":true' in decision


class Link:
    """`producer` is transactional, and `reader` follows the pool's decisions."""

    def __init__(self, settings: Settings, child: Child, producer: AIOKafkaProducer, reader: kafka.TopicReader) -> None:
        self.settings, self.child, self._reader = settings, child, reader
        self._producer, self._numbers = producer, count()
        reader.consumer.pause(reader.partition)

    def value_of(self, command: Command) -> bytes:
        return record_value(command, next(self._numbers))

    @contextmanager
    def reading(self) -> Iterator[kafka.TopicReader]:
        """Outside this block the reader fetches nothing, and so takes no time from the process."""
        self._reader.consumer.resume(self._reader.partition)
        yield self._reader
        self._reader.consumer.pause(self._reader.partition)

    async def preload(self, topic: str, values: Iterable[bytes]) -> float:
        """Returns the moment at which the records were let through."""
        await self._producer.begin_transaction()
        for batch in self._batches(values):
            await (await self._producer.send_batch(batch, topic, partition=0))
        began = time.perf_counter()
        await self._producer.commit_transaction()
        return began

    async def drain(self, commands: list[Command]) -> Drained:
        """The time runs until the last of their decisions is committed."""
        least_end, decisions = await self._reader.position() + len(commands), []
        began = await self.preload(self.settings.topics().commands, map(self.value_of, commands))
        while (replies := sum(map(is_reply, decisions))) < len(commands):
            end, ended = await self._settled_end(least_end)
            with self.reading() as reader:
                decisions += [record.value async for records in reader.read_to(end) for record in records]
            least_end = end + 1
        confirm(replies == len(commands), "each command gets one reply")
        return Drained(ended - began, len(commands), decisions)

    async def drain_timed(self, timed: list[tuple[float, Command]], untimed: int) -> Drained:
        """Each command is appended at its time in seconds. The clock starts when the first `untimed` are decided."""
        await self._producer.begin_transaction()
        topic, start = self.settings.topics().commands, time.perf_counter()
        for slot, together in groupby(timed, key=lambda it: int(it[0] / _GLANCE_SECONDS)):
            await asyncio.sleep(start + slot * _GLANCE_SECONDS - time.perf_counter())
            for batch in self._batches(self.value_of(command) for _, command in together):
                await (await self._producer.send_batch(batch, topic, partition=0))
        await self._producer.commit_transaction()
        decisions, replies, marks = list[bytes](), 0, list[tuple[float, int]]()
        with self.reading() as reader:
            while replies < len(timed):
                await self._wait_for_more()
                batch = [record.value async for records in reader.read_to(await reader.end()) for record in records]
                decisions += batch
                replies += sum(is_reply(it) and _OURS in it for it in batch)  # the allocator's ticks get replies too
                marks += [(time.perf_counter(), replies)] if replies >= untimed else []
        (began, before), (ended, _) = marks[0], marks[-1]
        confirm(before < len(timed), "the commands that are timed take more than one transaction")
        return Drained(ended - began, len(timed) - before, decisions)

    async def _wait_for_more(self) -> None:
        since = time.perf_counter()
        while await self._reader.end() <= await self._reader.position():
            self._confirm_alive(since)
            await asyncio.sleep(_GLANCE_SECONDS)

    def _confirm_alive(self, moved: float) -> None:
        if not self.child.running or time.perf_counter() > moved + PATIENCE:
            confirm(False, f"{self.child.name} goes on deciding; it last said: {self.child.output()[-500:]}")

    async def rest(self) -> None:
        """Wait for a snapshot that is still being written, which would slow whatever is measured next."""
        while any(pool.children() for pool in psutil.Process(self.child.pid).children()):
            await asyncio.sleep(0.1)

    async def _settled_end(self, least: int) -> tuple[int, float]:
        """The end of the committed decisions once it has stopped moving, and when it got there."""
        end, moved = -1, time.perf_counter()
        while end < least or time.perf_counter() < moved + _QUIET_SECONDS:
            await asyncio.sleep(_GLANCE_SECONDS)
            if (latest := await self._reader.end()) != end:
                end, moved = latest, time.perf_counter()
            self._confirm_alive(moved)
        return end, moved

    def _batches(self, values: Iterable[bytes]) -> Iterator[BatchBuilder]:
        batch = self._producer.create_batch()
        for value in values:
            while not batch.append(timestamp=None, key=None, value=value):
                yield batch
                batch = self._producer.create_batch()
        yield batch
