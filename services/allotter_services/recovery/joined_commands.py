"""Reads a pool's commands as one log: from the archive where Kafka has been trimmed, and from Kafka after that."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress

from allotter import kafka
from allotter.archive import Removed, open_archive
from allotter.archive.formats import Command
from allotter.kafka.reading import Trimmed
from allotter.settings import Settings
from allotter_services.recovery.stamps import Stamps


async def read_commands(
    settings: Settings, reader: kafka.TopicReader, offset: int, end: int
) -> AsyncGenerator[list[Command]]:
    """Batches from `offset` to just before `end`, or further if Kafka is trimmed past that meanwhile."""
    stamps = Stamps(settings)
    while offset < end:
        if offset < (beginning := await reader.beginning()):
            archive = await open_archive(settings)
            if not archive or archive.offset < offset:
                lost = f"retention has removed the records of {reader.partition.topic} before offset {beginning}"
                raise Removed(f"{lost}, and no archive that this user may read has them", beginning)
            while offset < beginning and offset <= archive.offset:
                commands = await asyncio.to_thread(archive.commands_from, offset)
                offset = commands[-1].offset + 1
                yield commands
            continue
        reader.seek(offset)
        with suppress(Trimmed):
            async with aclosing(reader.read_to(end)) as batches:
                async for records in batches:
                    times = await stamps.times(records)
                    offset = records[-1].offset + 1
                    yield [
                        Command(record.offset, time, record.value, list(record.headers))
                        for record, time in zip(records, times, strict=True)
                    ]
            return
