"""Reads a pool's decisions as one log: from the archive where Kafka has been trimmed, and from Kafka after that."""

import asyncio
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing, suppress
from typing import NamedTuple, Protocol

from allotter import kafka
from allotter.archive.errors import BadArchive, Removed
from allotter.archive.segments import Archive, open_archive
from allotter.kafka.connections import OUTAGE_SECONDS
from allotter.kafka.positions import first_record, id_of
from allotter.kafka.reading import POLL_SECONDS, Trimmed
from allotter.settings import Settings


class Record(Protocol):
    """Reading on at `offset` + 1 passes over no decision."""

    @property
    def offset(self) -> int: ...

    @property
    def value(self) -> bytes | None: ...


class _Archived(NamedTuple):
    offset: int
    value: bytes


class DecisionReader:
    """Kafka may be trimmed at any time, so wherever that overtakes this reader, it goes on in the archive.

    `settings` names the pool. The archive is not looked for while Kafka has what is due.
    """

    def __init__(self, reader: kafka.TopicReader, settings: Settings) -> None:
        self._reader = reader
        self._settings = settings
        self._due = 1  # the id that is next, unless `_last` says
        self._last: Record | None = None
        self._archive: Archive | None = None
        self._archived = range(0)  # the ids to read there before Kafka takes over
        self._offset = 0  # and where it does

    def seek(self, offset: int, sequence: int) -> None:
        """To an offset from which the decision `sequence` is the first."""
        self._reader.seek(offset)
        self._due, self._last, self._archived = sequence, None, range(0)

    async def find(self, sequence: int) -> None:
        """Make this decision the next. It need not be written yet."""
        while True:
            with suppress(Trimmed):
                return await self._find(max(sequence, 1))

    async def check(self) -> None:
        """Raises now, as reading would later, if the next decision is neither in Kafka nor in an archive."""
        if await self._reader.position() < await self._reader.beginning():
            await self._find_again()

    async def poll(
        self, seconds: float = POLL_SECONDS, max_records: int | None = None, outage: float | None = OUTAGE_SECONDS
    ) -> Sequence[Record]:
        if self._archived:
            return await self._from_archive(max_records)
        try:
            return self._noted(await self._reader.poll(seconds, max_records, outage))
        except Trimmed:
            await self._find_again()
            return []

    async def read_to(self, end: int | None = None, max_records: int | None = None) -> AsyncGenerator[Sequence[Record]]:
        """Batches up to the offset `end`, by default the present end; or further, if Kafka is trimmed past it."""
        end = await self._reader.end() if end is None else end
        while True:
            while self._archived:
                yield await self._from_archive(max_records)
            try:
                async with aclosing(self._reader.read_to(end, max_records)) as batches:
                    async for records in batches:
                        yield self._noted(records)
                return
            except Trimmed:
                await self._find_again()

    def _noted(self, records: Sequence[Record]) -> Sequence[Record]:
        self._last = records[-1] if records else self._last
        return records

    async def _find_again(self) -> None:
        await self.find((id_of(self._last.value) or 0) + 1 if self._last else self._due)

    async def _find(self, sequence: int) -> None:
        reader = self._reader
        beginning = await reader.beginning()
        first = await first_record(reader, beginning) if beginning else None
        held = id_of(first.value) if first else None
        if not beginning or (held is not None and held <= sequence):
            self.seek(await kafka.seek_decision(reader, sequence), sequence)
            return
        # Kafka is trimmed only after the head has moved, so an archive that is opened now reaches that far.
        if not (self._archive and held and self._archive.sequence >= held):
            self._archive = await open_archive(self._settings)
        reach = self._archive.sequence + 1 if self._archive else 1
        if reach <= sequence and (held or sequence == 1):
            raise _removed(reader.partition.topic, sequence, held)
        self._offset = 0 if held and reach < held else beginning  # from 0, it looks again and meets the gap
        self.seek(self._offset, sequence)
        self._archived = range(sequence, min(held or reach, reach))

    async def _from_archive(self, max_records: int | None) -> Sequence[Record]:
        assert self._archive
        ids = self._archived
        try:
            values = (await asyncio.to_thread(self._archive.decisions_from, ids.start))[: len(ids)][:max_records]
        except BadArchive:
            before, self._archive = self._archive, await open_archive(self._settings)
            if not self._archive or self._archive.head.url == before.head.url:
                self._archive = before
                raise
            return await self._from_archive(max_records)  # from where it has been moved to
        self._archived, self._due = ids[len(values) :], ids.start + len(values)
        records = [_Archived(-1, value) for value in values]
        if not self._archived:
            records[-1] = _Archived(self._offset - 1, values[-1])
        return records


def _removed(topic: str, sequence: int, held: int | None) -> Removed:
    left = f"the next that it has is {held}" if held else "it has none"
    return Removed(
        f"{topic} no longer holds decision {sequence}; {left}. Either retention has removed it, "
        f"or it is archived and this user may not read {topic.removesuffix('decisions')}archive",
        held,
    )
