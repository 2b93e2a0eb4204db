"""Opens a pool's commands where its decisions leave off, or says why that cannot be done."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from allotter import kafka
from allotter.settings import Settings
from allotter_services.ledger.ledger import Ledger
from allotter_services.recovery.errors import LogLost


@asynccontextmanager
async def open_commands(settings: Settings, ledger: Ledger) -> AsyncIterator[kafka.TopicReader]:
    topic, undecided = settings.topics().commands, ledger.offset + 1
    async with kafka.open_reader(settings, topic) as reader:
        reader.consumer.pause(reader.partition)  # or each question would wait behind a fetch
        beginning, end = await reader.beginning(), await reader.end()
        if (partitions := len(reader.consumer.partitions_for_topic(topic))) != 1:
            raise LogLost(f"{topic} has {partitions} partitions, and a pool's order needs exactly one")
        if beginning > undecided:
            raise LogLost(f"retention has removed offsets {undecided} to {beginning - 1} of {topic}, still undecided")
        if end < undecided:
            raise LogLost(f"{topic} ends at offset {end}, but commands up to {ledger.offset} are decided")
        reader.seek(undecided)
        reader.consumer.resume(reader.partition)
        yield reader
