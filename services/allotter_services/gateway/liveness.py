"""Whether a pool's allocator is at work. A view cannot tell: that of a pool whose allocator has stopped is current."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Literal

from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.coordinator.protocol import ConsumerProtocolMemberAssignment
from aiokafka.errors import GroupAuthorizationFailedError

from allotter import AllotterError, Settings, kafka
from allotter.kafka.connections import new_admin
from allotter_services.gateway.problems import Refused
from allotter_services.gateway.streaming.feed import Feed

log = logging.getLogger(__name__)

# `absent`: no allocator has the pool. `stalled`: commands go unanswered. `unknown`: Kafka does not say.
Liveness = Literal["working", "absent", "stalled", "unknown"]

_PAUSE_SECONDS = 1
_ANSWER_SECONDS = 4
_REBALANCE_SECONDS = 2.5  # while a group rebalances, no member has a pool
_STALLED_SECONDS = 5
_LINGER_SECONDS = 30


class AllocatorWatches:
    """Watches a pool for as long as someone asks after it, so that no caller waits for Kafka."""

    def __init__(
        self, settings: Settings, feed: Callable[[str], Awaitable[Feed]], tick: Callable[[str], Awaitable[None]]
    ) -> None:
        self._settings, self._feed, self._tick = settings, feed, tick
        self._asked_at: dict[str, float] = {}
        self._found: dict[str, Liveness] = {}
        self._tasks: dict[str, asyncio.Task[None]] = {}

    def liveness(self, pool: str) -> Liveness | None:
        """Ask only for a pool that has a view. None until the first look is over."""
        self._asked_at[pool] = time.monotonic()
        if pool not in self._tasks:
            self._tasks[pool] = asyncio.create_task(self._keep_watching(pool))
        return self._found.get(pool)

    async def aclose(self) -> None:
        for task in (tasks := list(self._tasks.values())):
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    def _is_wanted(self, pool: str) -> bool:
        return time.monotonic() < self._asked_at[pool] + _LINGER_SECONDS

    async def _keep_watching(self, pool: str) -> None:
        settings = self._settings
        try:
            while self._is_wanted(pool):
                try:
                    async with (
                        kafka.started(new_admin(settings), settings) as admin,
                        kafka.started(kafka.new_consumer(settings), settings) as consumer,
                    ):
                        await self._watch(pool, admin, consumer)
                except (AllotterError, Refused) as error:
                    log.debug("cannot watch the allocator", extra={"pool": pool, "cause": str(error)})
                    self._found[pool] = "unknown"
                    await asyncio.sleep(_PAUSE_SECONDS)
        finally:
            del self._tasks[pool], self._asked_at[pool]
            self._found.pop(pool, None)

    async def _watch(self, pool: str, admin: AIOKafkaAdminClient, consumer: AIOKafkaConsumer) -> None:
        commands = TopicPartition(self._settings.topics(pool).commands, 0)
        latest, answered_end, has_ticked = -1, 0, False
        owned_at = answered_at = time.monotonic()
        while self._is_wanted(pool):
            async with kafka.answered(self._settings, _ANSWER_SECONDS):
                end = (await consumer.end_offsets([commands]))[commands]
                decided = (await self._feed(pool)).latest
                if decided != latest:
                    latest, answered_end, has_ticked = decided, end, False
                    owned_at = time.monotonic()
                elif await self._is_owned(admin, commands):
                    owned_at = time.monotonic()
                now = time.monotonic()
                if end == answered_end:
                    answered_at = now
                elif not has_ticked and now - answered_at > _STALLED_SECONDS / 2:
                    # What came may be only a transaction's marker, which gets no answer. A tick gets one.
                    await self._tick(pool)
                    has_ticked = True
            is_stalled = now - answered_at > _STALLED_SECONDS
            is_absent = now - owned_at > _REBALANCE_SECONDS
            self._found[pool] = "absent" if is_absent else "stalled" if is_stalled else "working"
            await asyncio.sleep(_PAUSE_SECONDS)

    async def _is_owned(self, admin: AIOKafkaAdminClient, commands: TopicPartition) -> bool:
        """Taken to be so if Kafka will not describe the allocators' group. Unanswered commands still tell then."""
        with suppress(GroupAuthorizationFailedError):
            [answer] = await admin.describe_consumer_groups([f"{self._settings.topic_prefix}.allocators"])
            [group] = answer.to_object()["groups"]
            shares = [member["member_assignment"] for member in group["members"] if member["member_assignment"]]
            owned = [it for share in shares for it in ConsumerProtocolMemberAssignment.decode(share).partitions()]
            return bool(group["error_code"]) or commands in owned
        return True
