"""Writes a pool's topics as they once were: the decisions in order, and each command at its offset and its time."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Iterator
from contextlib import asynccontextmanager
from functools import partial
from itertools import groupby

from aiokafka.errors import InvalidProducerEpoch, ProducerFenced
from aiokafka.producer.message_accumulator import BatchBuilder
from aiokafka.record.default_records import DefaultRecordBatch

from allotter import kafka
from allotter.archive.formats import Command
from allotter.envelope import STRUCTURED_HEADERS, Headers
from allotter.errors import AllotterError
from allotter.kafka.connections import OUTAGE_SECONDS
from allotter.kafka.producing import BATCH_BYTES
from allotter.settings import Settings
from allotter_services.recovery.stamps import RESTORED

_GZIP = DefaultRecordBatch.CODEC_GZIP
_FILLERS_PER_TRANSACTION = 200_000
_GLANCE_SECONDS = 0.002
_ATTEMPTS = 8
_PAUSE_SECONDS = 0.5

# A record's time (or None for now), key, value and headers.
_Content = tuple[int | None, bytes | None, bytes | None, Headers]


class Rewriter:
    """It has the pool's transactional id, so no earlier owner can write another decision."""

    def __init__(self, settings: Settings, owner: kafka.Producer, sender: kafka.Producer, reader: kafka.TopicReader):
        self._settings, self._topics = settings, settings.topics()
        self._owner, self._sender = owner, sender
        self._commands = reader
        self._end = 0

    async def settle(self) -> None:
        """End whatever transaction an earlier writer left open, as a new owner does."""
        settings, topic = self._settings, self._topics.decisions
        async with kafka.open_reader(
            settings, topic, isolation_level="read_uncommitted", fetch_max_wait_ms=10
        ) as reader:
            end = await reader.end()
        await self._transact(topic, [self._owner.create_batch()])
        async with kafka.open_reader(settings, topic, fetch_max_wait_ms=10) as reader:
            await self._await_end(reader, end + 1)
        self._end = await self._commands.end()

    async def write_decisions(self, values: list[bytes]) -> None:
        contents = ((None, None, value, STRUCTURED_HEADERS) for value in values)
        batches = _batches(contents, self._owner.record_bytes, is_transactional=True)
        await self._transact(self._topics.decisions, batches)

    async def write_commands(self, commands: list[Command]) -> None:
        for _, numbered in groupby(enumerate(commands), key=lambda it: it[1].offset - it[0]):
            run = [command for _, command in numbered]
            await self.skip_to(run[0].offset)
            contents = ((it.time, RESTORED + b"%d" % it.offset, it.value, it.headers) for it in run)
            for batch in _batches(contents, self._sender.record_bytes, is_transactional=False):
                async with kafka.answered(self._settings, OUTAGE_SECONDS):
                    sent = await (await self._sender.send_batch(batch, self._topics.commands, partition=0))
                self._require_at(sent.offset)
                self._end += batch.record_count()

    async def skip_to(self, offset: int) -> None:
        """Use up the offsets that senders' transactions once took: n of them by n - 1 aborted records and a marker."""
        while self._end < offset:
            count = min(offset - self._end, _FILLERS_PER_TRANSACTION)
            fillers = ((0, RESTORED, b"", ()) for _ in range(count - 1))
            batches = _batches(fillers, self._sender.record_bytes, is_transactional=True)
            await self._transact(self._topics.commands, batches, commit=False)
            self._end += count
            self._require_at(await self._await_end(self._commands, self._end))
        self._require_at(offset)

    async def _await_end(self, reader: kafka.TopicReader, least: int) -> int:
        """A transaction's marker is written only after Kafka has answered its end."""
        async with kafka.answered(self._settings, OUTAGE_SECONDS):
            while (end := await reader.end()) < least:
                await asyncio.sleep(_GLANCE_SECONDS)
        return end

    def _require_at(self, offset: int) -> None:
        if offset != self._end:
            raise AllotterError(
                f"another program has written to {self._topics.commands}, at about offset {min(offset, self._end)}; "
                f"stop it and try again, which for a restore needs `allotter pool delete {self._settings.pool}` first"
            )

    async def _transact(self, topic: str, batches: Iterable[BatchBuilder], commit: bool = True) -> None:
        owner = self._owner
        async with kafka.answered(self._settings, OUTAGE_SECONDS):
            await owner.begin_transaction()
            for batch in batches:
                await (await owner.send_batch(batch, topic, partition=0))
            await (owner.commit_transaction() if commit else owner.abort_transaction())


async def rewrite(settings: Settings, write: Callable[[Rewriter], Awaitable[None]]) -> None:
    """An allocator may take the pool over until it notices the lock, so `write` may be called again."""
    for attempts_left in reversed(range(_ATTEMPTS)):
        try:
            async with _rewriter(settings) as rewriter:
                await write(rewriter)
            return
        except AllotterError as error:
            if not (attempts_left and isinstance(error.__cause__, ProducerFenced | InvalidProducerEpoch)):
                raise
            await asyncio.sleep(_PAUSE_SECONDS)


async def fence(settings: Settings) -> None:
    """Keep the present owner, if there is one, from writing another decision."""
    await rewrite(settings, lambda _: asyncio.sleep(0))


@asynccontextmanager
async def _rewriter(settings: Settings) -> AsyncIterator[Rewriter]:
    topics = settings.topics()
    fencing = kafka.new_producer(
        settings,
        topics.decisions,
        transactional_id=f"{settings.topic_prefix}.{settings.pool}.allocator",
        retry_backoff_ms=20,
    )
    async with (
        kafka.started(fencing, settings) as owner,
        kafka.started(kafka.new_producer(settings), settings) as sender,
        kafka.open_reader(
            settings, topics.commands, isolation_level="read_uncommitted", fetch_max_wait_ms=10
        ) as reader,
    ):
        reader.consumer.pause(reader.partition)  # it is only asked for the end
        rewriter = Rewriter(settings, owner, sender, reader)
        await rewriter.settle()
        yield rewriter


def _batches(contents: Iterable[_Content], most: int, *, is_transactional: bool) -> Iterator[BatchBuilder]:
    """At least one, even if it is empty. An empty batch takes a record of any size. Every consumer reads gzip."""
    new_batch = partial(BatchBuilder, min(most, BATCH_BYTES), _GZIP, is_transactional=is_transactional)
    batch = new_batch()
    for time, key, value, headers in contents:
        while batch.append(timestamp=time, key=key, value=value, headers=list(headers)) is None:
            yield batch
            batch = new_batch()
    yield batch
