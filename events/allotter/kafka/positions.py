"""Finding decisions by id. Transaction markers and aborted records take offsets too, so an id is not an offset."""

from collections.abc import AsyncGenerator
from contextlib import aclosing

from allotter.decisions import Decision
from allotter.envelope import decode_decision
from allotter.kafka.reading import TopicReader, open_reader
from allotter.settings import Settings


async def seek_decision(reader: TopicReader, sequence: int) -> int:
    """Bisect the log, and leave the reader where this decision is next, or at the end if it is not written yet."""
    low, end = await reader.beginning(), await reader.end()
    # Each decision takes an offset, so ids that are n apart are at least n offsets apart.
    low, high = max(low, sequence - 1), end
    while low < high:
        middle = (low + high) // 2
        found = await _first_from(reader, middle, end)
        if found is None:
            high = middle
            continue
        offset, decision = found
        ahead = sequence - int(decision["id"])
        if ahead >= 0:
            low = offset + ahead
        if ahead <= 0:
            high = min(middle, offset + ahead)
    reader.seek(min(low, end))
    return min(low, end)


async def last_decision(reader: TopicReader) -> Decision | None:
    """The newest committed decision. The reader is left at the end."""
    beginning, end = await reader.beginning(), await reader.end()
    high, span, last = end, 16, None
    while last is None and high > beginning:
        low = max(beginning, high - span)
        reader.seek(low)
        async for records in reader.read_to(high):
            last = records[-1]
        high, span = low, span * 4
    reader.seek(end)
    return decode_decision(last.value) if last else None


async def read_decisions(settings: Settings, pool: str | None = None, start: int = 1) -> AsyncGenerator[list[Decision]]:
    """Batches of a pool's decisions, from the id `start` to the present end."""
    async with open_reader(settings, settings.topics(pool).decisions) as reader:
        end = await reader.end()
        if start > 1:
            await seek_decision(reader, start)
        async for records in reader.read_to(end):
            yield [decode_decision(record.value) for record in records]


async def _first_from(reader: TopicReader, offset: int, end: int) -> tuple[int, Decision] | None:
    reader.seek(offset)
    async with aclosing(reader.read_to(end, max_records=1)) as batches:
        records = await anext(batches, None)
    return (records[0].offset, decode_decision(records[0].value)) if records else None
