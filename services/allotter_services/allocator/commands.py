"""Opens a pool's commands where its decisions leave off, or says why that cannot be done."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from allotter import kafka
from allotter.envelope import decode_decision, read_record
from allotter.settings import Settings
from allotter_services.allocator.decision_log import DecisionLog
from allotter_services.core.engine import VERSION
from allotter_services.recovery.errors import LogLost
from allotter_services.recovery.packing import Cause
from allotter_services.recovery.stamps import Stamps

_OFFSETS_COMPARED = 2000


@asynccontextmanager
async def open_commands(settings: Settings, decided: DecisionLog, stamps: Stamps) -> AsyncIterator[kafka.TopicReader]:
    topic, last = settings.topics().commands, decided.cause
    undecided = decided.next_command
    async with kafka.open_reader(settings, topic) as reader:
        reader.consumer.pause(reader.partition)  # or each question would wait behind a fetch
        beginning, end = await reader.beginning(), await reader.end()
        if beginning > undecided:
            raise LogLost(f"retention has removed offsets {undecided} to {beginning - 1} of {topic}, still undecided")
        if end < undecided:
            raise LogLost(f"{topic} ends at offset {end}, but commands up to {undecided - 1} are decided")
        reader.seek(undecided)
        reader.consumer.resume(reader.partition)
        if last and beginning < undecided and await _compare(reader, stamps, [last]) < last.time:
            # A clock was set back, so a record that came later need not show it by its time. Compare more of them.
            earlier = [cause for cause in await _latest_causes(settings, decided) if beginning <= cause.offset]
            await _compare(reader, stamps, earlier or [last])
        yield reader


async def _compare(reader: kafka.TopicReader, stamps: Stamps, causes: list[Cause]) -> int:
    """Raises unless the log holds these commands. Leaves the reader after the last, and returns its time.

    A log that was cut short gives its offsets out again. A command that is sent again has its old id, but a later time.
    """
    reader.seek(causes[0].offset)
    found = {}
    async for records in reader.read_to(causes[-1].offset + 1):
        for record, time in zip(records, await stamps.times(records), strict=True):
            command = read_record(record.value, record.headers, record.offset, time)
            found[record.offset] = command.source, command.id, time
    for cause in causes:
        if cause.offset not in found or not cause.is_same(*found[cause.offset], VERSION):
            raise LogLost(
                f"the record at offset {cause.offset} of {reader.partition.topic} is not the command that was decided "
                "there: Kafka has lost records, and given their offsets to others"
            )
    return found[causes[-1].offset][2]


async def _latest_causes(settings: Settings, decided: DecisionLog) -> list[Cause]:
    async with kafka.open_reader(settings, settings.topics().decisions) as reader:
        reader.seek(max(await reader.beginning(), decided.offset - _OFFSETS_COMPARED))
        batches = reader.read_to(decided.offset)
        return [Cause.of(decode_decision(record.value)) async for records in batches for record in records]
