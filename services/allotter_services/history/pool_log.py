"""The logs of a live pool, each read to where it ends when reading starts."""

import asyncio
import sys
from collections.abc import AsyncGenerator, Generator, Iterator
from contextlib import aclosing, closing

from aiokafka import ConsumerRecord
from rich.progress import Progress

from allotter import kafka
from allotter.decisions import Decision
from allotter.envelope import Envelope, decode_decision, read_record
from allotter.errors import AllotterError
from allotter.files import export_record
from allotter.kafka.header_names import tolerate_header_names
from allotter.settings import Settings
from allotter_services.history.log import Log, checked_decision
from allotter_services.recovery.stamps import Stamps


class PoolLog(Log):
    """Its iterators block and run event loops of their own, so async code uses them in a thread."""

    def __init__(self, settings: Settings, progress: Progress | None = None) -> None:
        super().__init__(progress)
        self.pool = settings.pool
        self._settings = settings
        self._topics = settings.topics()
        tolerate_header_names()

    def commands(self) -> Iterator[Envelope]:
        for record in self._records(self._topics.commands):
            yield read_record(record.value, record.headers, record.offset, record.timestamp)

    def decisions(self) -> Iterator[Decision]:
        for record in self._records(self._topics.decisions):
            try:
                yield checked_decision(decode_decision(record.value or b""))
            except ValueError as error:
                raise AllotterError(f"{self._topics.decisions}, offset {record.offset}: {error}") from None

    def place(self, command: Envelope) -> str:
        return f"offset {command.offset}"

    def exported_commands(self) -> Iterator[bytes]:
        for record in self._records(self._topics.commands, whole=False):
            yield export_record(self.pool, record.value, record.headers, record.offset, record.timestamp)

    def exported_decisions(self) -> Iterator[bytes]:
        for record in self._records(self._topics.decisions, whole=False):
            yield record.value or b"null"

    def _records(self, topic: str, *, whole: bool = True) -> Iterator[ConsumerRecord]:
        return self.enter_context(closing(_blocking(self._batches(topic, whole))))

    async def _batches(self, topic: str, whole: bool) -> AsyncGenerator[list[ConsumerRecord]]:
        async with kafka.open_reader(self._settings, topic) as reader:
            beginning, end = await reader.beginning(), await reader.end()
            if beginning:
                lost = f"retention has removed the records of {topic} before offset {beginning}"
                if whole:
                    raise AllotterError(f"{lost}, and this needs the log from its start")
                print(f"allotter: {lost}", file=sys.stderr)
            task = self._progress.add_task(topic, total=end)
            stamps = Stamps(self._settings)
            async with aclosing(reader.read_to(end)) as batches:
                async for batch in batches:
                    self._progress.update(task, completed=batch[0].offset)
                    if topic == self._topics.commands:
                        for record, time in zip(batch, await stamps.times(batch), strict=True):
                            if time != record.timestamp:
                                record.timestamp = time
                    yield batch


def _blocking(batches: AsyncGenerator[list[ConsumerRecord]]) -> Generator[ConsumerRecord]:
    with asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
        try:
            while batch := runner.run(_next(batches)):
                yield from batch
        finally:
            runner.run(batches.aclose())


async def _next(batches: AsyncGenerator[list[ConsumerRecord]]) -> list[ConsumerRecord] | None:
    return await anext(batches, None)
