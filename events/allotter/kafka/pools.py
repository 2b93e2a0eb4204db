"""Creating, correcting, finding and deleting the topics of pools."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence

from aiokafka import AIOKafkaClient, TopicPartition
from aiokafka.admin import AIOKafkaAdminClient, NewTopic, RecordsToDelete
from aiokafka.errors import (
    InvalidConfigurationError,
    PolicyViolationError,
    TopicAlreadyExistsError,
    UnknownTopicOrPartitionError,
    for_code,
)

from allotter.errors import AllotterError, NoSuchPool
from allotter.kafka import requirements
from allotter.kafka.configs import Described, alter, count_brokers, describe
from allotter.kafka.connections import OUTAGE_SECONDS, answered, client_of, new_admin, new_consumer, started
from allotter.settings import Settings
from allotter.topics import commands_pattern

Report = Callable[[str], None]

_REPLICAS = 3
_GLANCE_SECONDS = 0.05


async def create_pool(settings: Settings, pool: str | None = None, report: Report = lambda _: None) -> bool:
    """Create whichever of a pool's topics are missing, and correct the others. False if none was missing.

    Raises if a topic stays unsafe, or differs from what `settings` asks for. Lesser differences go to `report`.
    """
    topics = settings.topics(pool)
    async with started(new_admin(settings), settings) as admin, answered(settings, OUTAGE_SECONDS):
        client = client_of(admin)
        replicas = await _replicas(settings, client)
        if (settings.min_insync_replicas or 1) > replicas:
            raise AllotterError(f"{replicas} replicas cannot keep {settings.min_insync_replicas} in sync")
        created, faults = False, []
        # The commands come last, because services find a pool by them.
        for name in (topics.snapshots, topics.decisions, topics.commands):
            if name not in await describe(client, [name]):
                created |= await _create(settings, admin, name, replicas)
            topic = await _corrected(settings, client, name, report)
            faults += requirements.dangers(settings, topic)
            if (asked := settings.min_insync_replicas) and str(asked) != topic.configs["min.insync.replicas"]:
                faults.append(f"{name} does not have min.insync.replicas={asked}")
            differs = f"{name} has a replication factor of {topic.replicas}, not {replicas}"
            if settings.replication_factor and topic.replicas != replicas:
                faults.append(differs)
            elif topic.replicas < replicas:
                report(f"{differs}; Kafka's kafka-reassign-partitions adds replicas.")
    if faults:
        raise AllotterError(f"cannot correct the pool {topics.pool}: {'; '.join(faults)}")
    return created


async def create_topic(settings: Settings, name: str, unusual: Mapping[str, str] | None = None) -> None:
    """One topic of a pool, unless it exists. Its settings are then corrected, unless some are to be `unusual`."""
    async with started(new_admin(settings), settings) as admin, answered(settings, OUTAGE_SECONDS):
        client = client_of(admin)
        if name not in await describe(client, [name]):
            await _create(settings, admin, name, await _replicas(settings, client), unusual)
        await (_once_shown(client, name, {}) if unusual else _corrected(settings, client, name, lambda _: None))


async def configure_topic(settings: Settings, name: str, key: str, value: str) -> str | None:
    """Change one setting, and wait until it shows. Returns the cluster's reason if it refuses."""
    async with started(new_admin(settings), settings) as admin, answered(settings, OUTAGE_SECONDS):
        if not (refusal := await alter(client_of(admin), name, key, value)):
            await _once_shown(client_of(admin), name, {key: value})
        return refusal


async def describe_topic(settings: Settings, name: str) -> Described | None:
    async with started(new_admin(settings), settings) as admin, answered(settings):
        return (await describe(client_of(admin), [name])).get(name)


async def delete_records(settings: Settings, name: str, before: int) -> None:
    async with started(new_admin(settings), settings) as admin, answered(settings, OUTAGE_SECONDS):
        await admin.delete_records({TopicPartition(name, 0): RecordsToDelete(before_offset=before)})


async def delete_topics(settings: Settings, names: Sequence[str]) -> None:
    """Delete in turn whichever of these exist, and wait until they no longer show."""
    async with started(new_admin(settings), settings) as admin, answered(settings, OUTAGE_SECONDS):
        for name in names:
            ((_, code),) = (await admin.delete_topics([name])).topic_error_codes
            if code not in (0, UnknownTopicOrPartitionError.errno):
                raise AllotterError(f"Kafka at {settings.kafka} did not delete {name}: {for_code(code).__name__}")
        for _ in range(int(5 / _GLANCE_SECONDS)):
            if not (left := sorted({*names} & {*await admin.list_topics()})):
                return
            await asyncio.sleep(_GLANCE_SECONDS)
    raise AllotterError(
        f"{left[0]} was deleted, but is still there: Kafka may have made it again for a client that still uses it; "
        "stop that client, and delete the pool again"
    )


async def existing_topics(settings: Settings) -> list[str]:
    """Those of the pool's topics that are there, with the commands first. Raises if there is none."""
    topics, found = settings.topics(), await _all_topics(settings)
    possible = (topics.commands, topics.decisions, topics.snapshots, topics.index, topics.archive)
    if names := [name for name in possible if name in found]:
        return names
    raise NoSuchPool(f"Kafka at {settings.kafka} has no pool {settings.pool}")


async def list_pools(settings: Settings) -> list[str]:
    pattern = re.compile(commands_pattern(settings.topic_prefix))
    return sorted(match[1] for topic in await _all_topics(settings) if (match := pattern.match(topic)))


async def require_topic(settings: Settings, topic: str, all_topics: Callable[[], Awaitable[Collection[str]]]) -> None:
    async with answered(settings):
        if topic not in await all_topics():
            raise no_such_topic(settings, topic)


def no_such_topic(settings: Settings, topic: str) -> NoSuchPool:
    pool = topic.split(".")[-2]
    return NoSuchPool(
        f"Kafka at {settings.kafka} has no topic {topic}; create the pool with `allotter pool create {pool}`"
    )


async def _all_topics(settings: Settings) -> set[str]:
    # A consumer tries every broker, where the admin client asks one that may have just died.
    async with started(new_consumer(settings), settings) as consumer, answered(settings):
        return set(await consumer.topics())


async def _replicas(settings: Settings, client: AIOKafkaClient) -> int:
    return settings.replication_factor or min(_REPLICAS, await count_brokers(client))


async def _create(
    settings: Settings, admin: AIOKafkaAdminClient, name: str, replicas: int, unusual: Mapping[str, str] | None = None
) -> bool:
    """A managed cluster may forbid large records or some settings, so ask for less until it agrees."""
    best = requirements.new_configs(settings, name, replicas)
    least = {key: value for key, value in best.items() if key.startswith(("cleanup.", "retention.", "message."))}
    sizes = [{"max.message.bytes": str(size)} for size in requirements.MESSAGE_SIZES]
    for configs in [*(some | size for some in (best, least) for size in sizes), least]:
        topic = NewTopic(name, 1, replicas, None, {**configs, **(unusual or {})})
        _, code, *message = (await admin.create_topics([topic])).topic_errors[0]
        if code not in (PolicyViolationError.errno, InvalidConfigurationError.errno):
            break
    if code not in (0, TopicAlreadyExistsError.errno):
        cause = next(filter(None, message), for_code(code).__name__)
        raise AllotterError(f"Kafka at {settings.kafka} did not create {name}: {cause}")
    return bool(code == 0)


async def _corrected(settings: Settings, client: AIOKafkaClient, name: str, report: Report) -> Described:
    changes = {}
    for shortfall in requirements.shortfalls(settings, await _once_shown(client, name, {})):
        for value in shortfall.cures:
            if not (refusal := await alter(client, name, shortfall.key, value)):
                changes[shortfall.key] = value
                report(f"{shortfall}; changed it to {value}.")
                break
        else:
            report(f"{shortfall}, which Kafka will not change: {refusal}")
    return await _once_shown(client, name, changes)


async def _once_shown(client: AIOKafkaClient, name: str, configs: dict[str, str]) -> Described:
    """Brokers learn of a change a moment after it is made."""
    while not ((topic := (await describe(client, [name])).get(name)) and configs.items() <= topic.configs.items()):
        await asyncio.sleep(_GLANCE_SECONDS)
    return topic
