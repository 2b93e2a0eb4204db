"""Creating and finding the topics of pools."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Collection

from aiokafka.admin import NewTopic
from aiokafka.errors import TopicAlreadyExistsError, for_code

from allotter.errors import AllotterError, NoSuchPool
from allotter.kafka.connections import MESSAGE_BYTES, OUTAGE_SECONDS, answered, new_admin, new_consumer, started
from allotter.settings import Settings
from allotter.topics import commands_pattern


async def create_pool(settings: Settings, pool: str | None = None) -> bool:
    """Create whichever of a pool's topics are missing, and wait until they show. False if none was."""
    topics = _new_topics(settings, pool)
    async with started(new_admin(settings), settings) as admin, answered(settings, OUTAGE_SECONDS):
        created = False
        for topic in topics:
            _, code, *message = (await admin.create_topics([topic])).topic_errors[0]
            if code not in (0, TopicAlreadyExistsError.errno):
                cause = next(filter(None, message), for_code(code).__name__)
                raise AllotterError(f"Kafka at {settings.kafka} did not create {topic.name}: {cause}")
            created |= code == 0
        while not {topic.name for topic in topics} <= set(await admin.list_topics()):
            await asyncio.sleep(0.05)
    return created


async def list_pools(settings: Settings) -> list[str]:
    # A consumer tries every broker, where the admin client asks one that may have just died.
    async with started(new_consumer(settings), settings) as consumer, answered(settings):
        topics = await consumer.topics()
    pattern = re.compile(commands_pattern(settings.topic_prefix))
    return sorted(match[1] for topic in topics if (match := pattern.match(topic)))


async def require_topic(settings: Settings, topic: str, all_topics: Callable[[], Awaitable[Collection[str]]]) -> None:
    """Look among all topics: asking for this one by name would have some brokers create it, with their defaults."""
    async with answered(settings):
        if topic in await all_topics():
            return
    pool = topic.split(".")[-2]
    raise NoSuchPool(
        f"Kafka at {settings.kafka} has no topic {topic}; create the pool with `allotter pool create {pool}`"
    )


def _new_topics(settings: Settings, pool: str | None) -> list[NewTopic]:
    names = settings.topics(pool)
    shared = {
        "cleanup.policy": "delete",
        "retention.ms": "-1",
        "retention.bytes": "-1",
        "max.message.bytes": str(MESSAGE_BYTES),
        "min.insync.replicas": str(settings.min_insync_replicas),
    }
    own = {
        names.snapshots: {"segment.bytes": str(64 * 2**20)},  # old snapshots leave the disk a segment at a time
        names.decisions: {},
        names.commands: {"message.timestamp.type": "LogAppendTime"},  # last, because services find a pool by it
    }
    return [NewTopic(name, 1, settings.replication_factor, topic_configs=shared | extra) for name, extra in own.items()]
