"""Keeps everyone else away from a pool's commands while they are rewritten, by settings that outlive a kill.

Kafka refuses a record without a key on a compacted topic, and no sender of allotter's gives one. The lag keeps Kafka
from compacting. An allocator stops a pool that has either that setting, or the senders' own timestamps.
"""

from allotter.errors import AllotterError, Unreachable
from allotter.kafka.pools import configure_topic, create_pool, create_topic, describe_topic
from allotter.settings import Settings

_FOR_EVER = str(2**62)
_TIMESTAMPS = "message.timestamp.type"
_LAG = "min.compaction.lag.ms"
_OWN_TIMES = {_TIMESTAMPS: "CreateTime"}
_NO_SENDERS = {_LAG: _FOR_EVER, "cleanup.policy": "compact,delete"}


async def refuse_senders(settings: Settings) -> None:
    """Where the cluster allows that. Elsewhere, a sender is noticed only by what it has written."""
    for key, value in _NO_SENDERS.items():
        if await configure_topic(settings, settings.topics().commands, key, value):
            return


async def admit_senders(settings: Settings) -> None:
    await configure_topic(settings, settings.topics().commands, "cleanup.policy", "delete")


async def lock(settings: Settings) -> None:
    """Make the topics that are missing, and let commands be written with the times that they had."""
    topics = settings.topics()
    for name in (topics.snapshots, topics.decisions):
        await create_topic(settings, name)
    try:
        await create_topic(settings, topics.commands, _OWN_TIMES | _NO_SENDERS)
    except Unreachable:
        raise
    except AllotterError:
        await create_topic(settings, topics.commands, _OWN_TIMES)
    await refuse_senders(settings)
    if refusal := await configure_topic(settings, topics.commands, _TIMESTAMPS, _OWN_TIMES[_TIMESTAMPS]):
        await unlock(settings)
        raise AllotterError(f"Kafka does not let {topics.commands} keep the commands' own times: {refusal}")
    await configure_topic(settings, topics.commands, "message.timestamp.after.max.ms", _FOR_EVER)  # from Kafka 3.6 on


async def unlock(settings: Settings) -> None:
    """The timestamps come last, so that an unlock that is cut short still counts as an unfinished rewrite."""
    await admit_senders(settings)
    await create_pool(settings)


async def is_rewriting(settings: Settings) -> bool:
    """Whether the topics are being written anew, or were when that was interrupted."""
    topic = await describe_topic(settings, settings.topics().commands)
    return topic is not None and topic.configs[_TIMESTAMPS] != "LogAppendTime" and topic.configs.get(_LAG) == _FOR_EVER
