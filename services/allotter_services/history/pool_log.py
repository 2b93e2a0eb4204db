"""The logs of a live pool, with its archive, each read to where they end when reading starts."""

import asyncio
import sys
from bisect import bisect_right
from collections.abc import AsyncGenerator, Callable, Iterable, Iterator, Sequence
from contextlib import aclosing, closing
from functools import partial
from typing import TypeVar

from rich.progress import Progress

from allotter import kafka
from allotter.archive import DecisionReader, Removed
from allotter.archive.decisions import Record
from allotter.archive.formats import Command
from allotter.decisions import Decision
from allotter.envelope import Envelope, decode_decision, read_record
from allotter.errors import AllotterError
from allotter.files import export_record
from allotter.kafka.header_names import tolerate_header_names
from allotter.kafka.positions import id_of, last_record
from allotter.settings import Settings
from allotter_services.core.state.ledger import Ledger
from allotter_services.history import blocking
from allotter_services.history.log import Log, Stretch, checked_decision
from allotter_services.history.shortcuts import indexed_state, stretches_with
from allotter_services.recovery.checkpoints import IsEarly
from allotter_services.recovery.joined_commands import read_commands
from allotter_services.recovery.packing import unpack
from allotter_services.recovery.snapshots import find_start

T = TypeVar("T")


class PoolLog(Log):
    """Its iterators block and run event loops of their own, so async code uses them in a thread."""

    def __init__(self, settings: Settings, progress: Progress | None = None) -> None:
        super().__init__(progress)
        self.pool = settings.pool
        self._settings = settings
        self._topics = settings.topics()
        tolerate_header_names()

    def commands(self) -> Iterator[Envelope]:
        for command in _whole(self.command_records()):
            yield read_record(command.value, command.headers, command.offset, command.time)

    def decisions(self) -> Iterator[Decision]:
        return self._checked(_whole(self.decision_records()))

    def resume(self, is_early: IsEarly) -> tuple[Ledger, Iterator[Decision]]:
        load = partial(asyncio.to_thread, partial(unpack, remember_commands=False))
        start = blocking.run(find_start(self._settings, None, load, is_early=is_early, full=False))
        ledger = start.loaded or indexed_state(self._settings, is_early) or Ledger(remember_commands=False)
        return ledger, self._checked(self.decision_records(ledger.sequence + 1))

    def mentioning(self, name: str) -> Iterator[Decision]:
        has_one_spelling = name.isascii() and name.isprintable() and not {*name} & {'"', "\\"}  # in JSON
        text = f'"{name}'.encode() if has_one_spelling else b""
        records = self._records(self._decision_batches(stretches_with(self._settings, name)))
        return self._checked(record for record in _whole(records) if text in (record.value or b""))

    def place(self, command: Envelope) -> str:
        return f"offset {command.offset}"

    def exported_commands(self) -> Iterator[bytes]:
        for command in _what_is_left(self.command_records, 0):
            yield export_record(self.pool, command.value, command.headers, command.offset, command.time)

    def exported_decisions(self) -> Iterator[bytes]:
        for record in _what_is_left(self.decision_records, 1):
            yield record.value or b"null"

    def command_records(self, offset: int = 0) -> Iterator[Command]:
        return self._records(self._command_batches(offset))

    def decision_records(self, sequence: int = 1) -> Iterator[Record]:
        """As they are, whether or not they are decisions."""
        return self._records(self._decision_batches([(sequence, None)]))

    def _records(self, batches: AsyncGenerator[Sequence[T]]) -> Iterator[T]:
        return self.enter_context(closing(blocking.each_of(batches)))

    def _checked(self, records: Iterable[Record]) -> Iterator[Decision]:
        for record in records:
            try:
                yield checked_decision(decode_decision(record.value or b""))
            except ValueError as error:
                raise AllotterError(f"{self._topics.decisions}, offset {record.offset}: {error}") from None

    async def _command_batches(self, offset: int) -> AsyncGenerator[Sequence[Command]]:
        async with kafka.open_reader(self._settings, self._topics.commands, fetch_max_wait_ms=10) as reader:
            end = await reader.end()
            task = self._progress.add_task(self._topics.commands, total=end - offset)
            async with aclosing(read_commands(self._settings, reader, offset, end)) as batches:
                async for batch in batches:
                    self._progress.update(task, completed=batch[0].offset - offset)
                    yield batch

    async def _decision_batches(self, stretches: list[Stretch]) -> AsyncGenerator[Sequence[Record]]:
        topic = self._topics.decisions
        async with kafka.open_reader(self._settings, topic, fetch_max_wait_ms=10) as reader:
            newest = await last_record(reader)
            end, latest = await reader.position(), newest and id_of(newest.value)
            total = latest and sum((last or latest) + 1 - first for first, last in stretches)
            task, decisions = self._progress.add_task(topic, total=total), DecisionReader(reader, self._settings)
            for first, last in stretches:
                await decisions.find(first)
                async with aclosing(decisions.read_to(end)) as batches:
                    async for batch in batches:
                        # If Kafka is trimmed past its `end`, only the id tells where in the archive the log ended.
                        stop = last or (latest if batch[0].offset < 0 else None)
                        self._progress.advance(task, len(batch))
                        if stop and (id_of(batch[-1].value) or 0) >= stop:
                            yield batch[: bisect_right(batch, stop, key=lambda it: id_of(it.value) or 0)]
                            break
                        yield batch


def _whole(records: Iterable[T]) -> Iterator[T]:
    try:
        yield from records
    except Removed as error:
        raise AllotterError(f"{error}; this needs the log from its start") from None


def _what_is_left(read: Callable[[int], Iterator[T]], start: int | None) -> Iterator[T]:
    while start is not None:
        try:
            yield from read(start)
            return
        except Removed as error:
            print(f"allotter: {error}", file=sys.stderr)
            start = error.next
