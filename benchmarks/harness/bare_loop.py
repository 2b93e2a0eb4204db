"""The bare transport loop: the ceiling for any allocator on aiokafka. It runs as a process, set by `ALLOTTER_*`.

It takes up to 1,000 commands at a time, parses nothing, and commits one fixed record for each in one transaction.
"""

import asyncio

from aiokafka.producer import sender

from allotter import kafka
from allotter.settings import Settings

READY = "serving"

# 480 bytes, and a reply to whoever counts replies.
_RECORD = b'{"type":"bare","reply":true,"data":"'.ljust(478, b"x") + b'"}'
_BATCH = 1000


async def serve(settings: Settings) -> None:
    sender.BACKOFF_OVERRIDE = 0.001  # as in the allocator
    topics = settings.topics()
    producer = kafka.new_producer(settings, transactional_id=f"{settings.topic_prefix}.bare", retry_backoff_ms=20)
    async with kafka.started(producer, settings), kafka.open_reader(settings, topics.commands) as commands:
        print(READY, flush=True)
        while True:
            fetched = await commands.consumer.getmany(timeout_ms=500, max_records=_BATCH)
            if records := fetched.get(commands.partition):
                batch = producer.create_batch()  # 512 KiB, which holds them all
                for _ in records:
                    batch.append(timestamp=None, key=None, value=_RECORD)
                await producer.begin_transaction()
                await (await producer.send_batch(batch, topics.decisions, partition=0))
                await producer.commit_transaction()


if __name__ == "__main__":
    asyncio.run(serve(Settings()))
