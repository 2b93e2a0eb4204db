"""The consumer group, which says who should write each pool. Who can is up to the pool's transactional id."""

import asyncio
import logging
import re
import time
from collections.abc import Iterable, Mapping

from aiokafka import AIOKafkaConsumer, ConsumerRebalanceListener, TopicPartition
from aiokafka.errors import GroupAuthorizationFailedError, InvalidSessionTimeoutError, KafkaError

from allotter import kafka
from allotter.errors import AllotterError, Unreachable
from allotter.settings import Settings
from allotter.topics import commands_pattern
from allotter_services.allocator.coordinator import Coordinator
from allotter_services.allocator.lookout import Lookout
from allotter_services.allocator.options import Options
from allotter_services.allocator.pulse import Pulser

log = logging.getLogger(__name__)

HEARTBEAT_SECONDS = 0.4
_REBALANCE_SECONDS = 3  # under the clients' request timeout, which a join would otherwise outlast
_ANSWER_SECONDS = 5


class Membership(ConsumerRebalanceListener):  # type: ignore[misc]
    """`assigned` outlives a rebalance, so that an owner works through one. `settled` is false while one lasts."""

    def __init__(self, settings: Settings, options: Options) -> None:
        self.assigned: set[str] = set()
        self.settled = False
        self._settings = settings
        self._options = options
        self._pulser = Pulser(options.silence_seconds)
        self._duties: list[asyncio.Task[None]] = []
        self._pattern = re.compile(commands_pattern(settings.topic_prefix))
        # Pools are dealt out in the order of these ids, so a newcomer does not take a lone pool from its warm owner.
        self._client_id = f"allocator-{time.time_ns()}"
        self._consumer = self._new_consumer()
        self.declined: set[str] = set()

    @property
    def pools(self) -> set[str]:
        """Every pool under the prefix, as last seen."""
        return self._pools_of(self._consumer.subscription()) | self.declined

    def decline(self, pool: str) -> None:
        """Have the group give this pool to some other member."""
        self.declined.add(pool)

    def accept(self, pool: str) -> None:
        self.declined.discard(pool)

    async def run(self) -> None:
        """Stay in the group. Cancelling this leaves it, and the others take over at once."""
        while True:
            try:
                await self._stay()
            except (GroupAuthorizationFailedError, InvalidSessionTimeoutError) as error:
                raise AllotterError(f"Kafka at {self._settings.kafka} refuses this group member: {error}") from None
            except (KafkaError, Unreachable) as error:
                log.warning("rejoining the group: %s", error)
            finally:
                self._end_duties()
            self.settled = False
            await asyncio.sleep(1)
            self._consumer = self._new_consumer()

    async def confirm(self, next_offsets: Mapping[str, int]) -> bool:
        """Whether these pools are this member's. It commits their offsets, which only a present member may do.

        Those offsets serve lag tools alone: progress is the decision log.
        """
        if not (self.settled and next_offsets.keys() <= self.assigned):
            return False
        offsets = {TopicPartition(self._settings.topics(pool).commands, 0): at for pool, at in next_offsets.items()}
        try:
            async with asyncio.timeout(_ANSWER_SECONDS):
                await self._consumer.commit(offsets)
        except (KafkaError, TimeoutError):
            return False
        return self.settled and next_offsets.keys() <= self.assigned

    async def check_kafka(self) -> None:
        """Raises `Unreachable` unless a broker answers."""
        async with kafka.answered(self._settings, _ANSWER_SECONDS):
            await self._consumer.topics()

    def on_partitions_revoked(self, revoked: Iterable[TopicPartition]) -> None:
        self.settled = False

    def on_partitions_assigned(self, assigned: set[TopicPartition]) -> None:
        self._consumer.pause(*assigned)  # each pool is read by a consumer of its own
        self.assigned = self._pools_of(partition.topic for partition in assigned if partition.partition == 0)
        self.settled = True
        log.info("joined the group", extra={"pools": ",".join(sorted(self.assigned))})
        self._begin_duties()

    def _begin_duties(self) -> None:
        """Until the next generation: give a pulse on one of this member's pools, and watch those of the others."""
        self._end_duties()
        coordinator, topics = Coordinator(self._consumer), self._settings.topics
        others = self._pools_of(self._consumer.subscription()) - self.assigned
        duties = [Lookout(coordinator, map(topics, others)).run()]
        if self.assigned and self._options.silence_seconds < self._options.session_seconds:
            duties.append(self._pulser.run(coordinator, topics(min(self.assigned)).decisions))
        self._duties = [asyncio.create_task(duty) for duty in duties]

    def _end_duties(self) -> None:
        while self._duties:
            self._duties.pop().cancel()

    async def _stay(self) -> None:
        async with kafka.started(self._consumer, self._settings):
            subscribed = None
            while True:  # a consumer that is not polled leaves its group
                if subscribed != (pattern := self._subscription()):
                    self._consumer.subscribe(pattern=pattern, listener=self)
                    subscribed = pattern
                await self._consumer.getmany(timeout_ms=1000)

    def _subscription(self) -> str:
        declined = (re.escape(self._settings.topics(pool).commands) for pool in sorted(self.declined))
        return "".join(f"(?!{topic}$)" for topic in declined) + self._pattern.pattern

    def _pools_of(self, topics: Iterable[str]) -> set[str]:
        return {match[1] for topic in topics if (match := self._pattern.match(topic))}

    def _new_consumer(self) -> AIOKafkaConsumer:
        return kafka.new_consumer(
            self._settings,
            group_id=f"{self._settings.topic_prefix}.allocators",
            client_id=self._client_id,
            session_timeout_ms=int(self._options.session_seconds * 1000),
            heartbeat_interval_ms=int(HEARTBEAT_SECONDS * 1000),
            rebalance_timeout_ms=_REBALANCE_SECONDS * 1000,
            metadata_max_age_ms=1000,  # how soon a new pool is seen
            auto_offset_reset="latest",
        )
