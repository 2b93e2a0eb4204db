"""Finding decisions by id. Transaction markers and aborted records take offsets too, so an id is not an offset."""

from contextlib import aclosing, suppress

from aiokafka import ConsumerRecord

from allotter.decisions import Decision
from allotter.envelope import decode_decision
from allotter.kafka.reading import TopicReader, Trimmed


async def seek_decision(reader: TopicReader, sequence: int) -> int:
    """Bisect the log, and leave the reader where this decision is next, or at the end if it is not written yet."""
    low, end = await reader.beginning(), await reader.end()
    # Each decision takes an offset, so ids that are n apart are at least n offsets apart.
    middle, high = low, end if sequence > 1 else low
    while low < high:
        record = await first_record(reader, middle, end)
        while record and id_of(record.value) is None:  # which whoever reads on will meet
            record = await first_record(reader, record.offset + 1, end)
        if record is None:
            high = middle
        else:
            ahead = sequence - int(decode_decision(record.value)["id"])
            if ahead >= 0:
                low = record.offset + ahead
            if ahead <= 0:
                high = min(middle, record.offset + ahead)
        middle = (low + high) // 2
    reader.seek(min(low, end))
    return min(low, end)


async def last_decision(reader: TopicReader) -> Decision | None:
    """The newest committed decision. The reader is left at the end."""
    last = await last_record(reader)
    return decode_decision(last.value) if last else None


async def last_record(reader: TopicReader) -> ConsumerRecord | None:
    while True:
        with suppress(Trimmed):
            return await _last_record(reader)


async def first_record(reader: TopicReader, offset: int, end: int | None = None) -> ConsumerRecord | None:
    reader.seek(offset)
    async with aclosing(reader.read_to(end, max_records=1)) as batches:
        records = await anext(batches, None)
    return records[0] if records else None


def id_of(value: bytes | None) -> int | None:
    """None for a record that is not a decision."""
    try:
        return int(decode_decision(value or b"")["id"])
    except (ValueError, TypeError, KeyError):
        return None


async def _last_record(reader: TopicReader) -> ConsumerRecord | None:
    beginning, end = await reader.beginning(), await reader.end()
    high, span, last = end, 16, None
    while last is None and high > beginning:
        low = max(beginning, high - span)
        reader.seek(low)
        async for records in reader.read_to(high):
            last = records[-1]
        high, span = low, span * 4
    reader.seek(end)
    return last
