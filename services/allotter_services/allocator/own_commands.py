"""Only what is in the log may change a decision. So the owner appends commands that tell of time and of Kafka."""

import asyncio
import time
import uuid
from typing import Any, Self

from allotter import kafka
from allotter.commands import Command, ConfigurePool, Tick
from allotter.commands.pool import Policy
from allotter.envelope import STRUCTURED_HEADERS, command_event, encode
from allotter.settings import Settings
from allotter_services.allocator.topic_checks import TopicChecks
from allotter_services.recovery.stamps import Stamps

_LONGEST_WAIT = 0.1
# Timers that fall due together share a tick, and ticks cannot flood the log.
_SPACING = 0.05


class OwnCommands:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._producer = kafka.new_producer(settings)
        self._last_offset = -1
        self._not_before = 0.0
        self._broker_ahead = 0.0  # seconds; the broker's clock stamps a tick, and may differ from ours
        self._limits: tuple[int, int] | None = None  # the pool's and its topic's, when last compared

    async def __aenter__(self) -> Self:
        await kafka.start(self._producer, self._settings)
        return self

    async def __aexit__(self, *_: object) -> None:
        await kafka.stop(self._producer)

    async def tick_if_due(self, due: int | None, next_offset: int) -> float:
        """Returns how many seconds to wait for commands before asking again."""
        if due is None or next_offset <= self._last_offset:
            return _LONGEST_WAIT
        seconds = max(due / 1000 - time.time() - self._broker_ahead, self._not_before - time.monotonic())
        if seconds > 0:
            return min(seconds, _LONGEST_WAIT)
        await self.tick()
        return _LONGEST_WAIT

    async def tick(self) -> None:
        sent = await self._append(Tick())
        self._last_offset = sent.offset
        self._broker_ahead = sent.timestamp / 1000 - time.time()
        self._not_before = time.monotonic() + _SPACING

    async def record_limit(self, recorded: int, allowed: int) -> None:
        """Make `policy.record_bytes` what the decisions topic allows, with one command for each change of either."""
        if recorded != allowed and (recorded, allowed) != self._limits:
            await self._append(ConfigurePool(policy=Policy(record_bytes=allowed)))
        self._limits = recorded, allowed

    async def _append(self, command: Command) -> Any:
        value = encode(command_event(command, source=f"/allotter/{self._settings.pool}", id=uuid.uuid4().hex))
        topic = self._settings.topics().commands
        async with kafka.answered(self._settings):
            return await self._producer.send_and_wait(topic, value, partition=0, headers=list(STRUCTURED_HEADERS))


class TickedStamps(Stamps):
    """Appends a tick where no stamp of the broker follows yet, so that every later reader finds the same bound."""

    def __init__(self, settings: Settings, own: OwnCommands, topics: TopicChecks) -> None:
        super().__init__(settings)
        self._own, self._topics = own, topics

    async def unbounded(self) -> bool:
        await self._topics.look()  # the setting may have been changed a moment ago
        await self._own.tick()
        await asyncio.sleep(_LONGEST_WAIT)  # a sender's open transaction can hide the tick for a while
        return True
