"""Names that keep the tests on one pair of servers apart."""

import asyncio
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from aiokafka.admin import AIOKafkaAdminClient

from allotter.settings import Settings


@contextmanager
def private_settings(kafka, redis):
    """Settings with a topic prefix and a pool name of their own. Topics under that prefix are deleted afterwards."""
    tag = uuid.uuid4().hex[:10]
    settings = Settings(kafka=kafka, redis=redis, topic_prefix=f"test-{tag}", pool=f"pool-{tag}")
    try:
        yield settings
    finally:
        run_apart(_delete_topics(settings))


def run_apart(coroutine):
    """Runs a coroutine to its end on a loop of its own, whether or not this thread has one."""
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(asyncio.run, coroutine).result()


async def _delete_topics(settings):
    admin = AIOKafkaAdminClient(bootstrap_servers=settings.kafka)
    try:
        await admin.start()
        if topics := [topic for topic in await admin.list_topics() if topic.startswith(settings.topic_prefix)]:
            await admin.delete_topics(topics)
    finally:
        await admin.close()
