"""Looks at a pool's topics again and again, since anyone with the right may have made them, or may change them."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from aiokafka import AIOKafkaClient

from allotter import kafka
from allotter.errors import AllotterError, Unreachable
from allotter.kafka.configs import describe
from allotter.kafka.connections import client_of, new_admin
from allotter.kafka.pools import no_such_topic
from allotter.kafka.requirements import dangers
from allotter.settings import Settings
from allotter_services.allocator.sizes import Sizes

CHECK_SECONDS = 2


class UnsafeTopics(AllotterError):
    """Under these settings the pool could lose commands or end live work."""


class TopicChecks:
    sizes: Sizes

    def __init__(self, settings: Settings, client: AIOKafkaClient) -> None:
        self._settings = settings
        self._client = client
        self._fault: Exception | None = None

    def require_safe(self) -> None:
        """Raises what the last look found."""
        if self._fault:
            raise self._fault

    async def look(self) -> None:
        settings, topics = self._settings, self._settings.topics()
        try:
            async with kafka.answered(settings):
                described = await describe(self._client, [topics.commands, topics.decisions])
        except Unreachable:
            raise
        except AllotterError as error:
            raise UnsafeTopics(str(error)) from None
        if topics.commands not in described:
            raise no_such_topic(settings, topics.commands)
        found = [danger for topic in described.values() for danger in dangers(settings, topic)]
        if topics.decisions not in described:
            found.append(f"there is no topic {topics.decisions}")
        if found:
            raise UnsafeTopics(f"{'; '.join(found)}. `allotter pool create {topics.pool}` corrects what it can")
        self.sizes = Sizes.of(described[topics.decisions])

    async def keep_looking(self) -> None:
        try:
            while True:
                await asyncio.sleep(CHECK_SECONDS)
                with suppress(Unreachable):
                    await self.look()
        except Exception as error:
            self._fault = error


@asynccontextmanager
async def checking_topics(settings: Settings) -> AsyncIterator[TopicChecks]:
    """Raises unless they are safe now."""
    async with kafka.started(new_admin(settings), settings) as admin:
        checks = TopicChecks(settings, client_of(admin))
        await checks.look()
        looking = asyncio.create_task(checks.keep_looking())
        try:
            yield checks
        finally:
            looking.cancel()
