"""Every private name of Faust that the projector relies on. They are why its version is pinned."""

import logging
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, cast

import faust
from aiokafka import AIOKafkaConsumer, ConsumerRecord
from faust.app import BootStrategy
from faust.transport.drivers import aiokafka as driver
from faust.types import TP

from allotter import kafka
from allotter.settings import Settings
from allotter.topics import commands_pattern
from allotter_services.projector.fetching import Batch, Cursor, fetch

_SESSION_SECONDS = 6
_HEARTBEAT_SECONDS = 1
_FAUST_LOG = logging.getLogger("faust")  # or its chatter would pass for ours


class _WithoutProducer(BootStrategy):
    enable_kafka_producer = False


class DecisionsApp(faust.App):
    """An app whose topic `batches` has a `Batch` for each fetch of a decisions topic that is assigned to it."""

    logger = _FAUST_LOG
    BootStrategy = _WithoutProducer

    def __init__(self, settings: Settings, cursor_of: Callable[[str], Cursor | None], scratch: Path) -> None:
        super().__init__(
            f"{settings.topic_prefix}.projectors",
            datadir=scratch,
            store="memory://",
            web_enabled=False,
            topic_disable_leader=True,
            topic_allow_declare=False,
            reply_create_topic=False,
            table_standby_replicas=0,
            key_serializer="raw",
            value_serializer="raw",
            stream_buffer_maxsize=16,
            stream_wait_empty=False,
        )
        self.settings = settings
        self.cursor_of = cursor_of
        self.pattern = commands_pattern(settings.topic_prefix).removesuffix("commands$") + "decisions$"
        # Cursors keep the progress. Faust's own acknowledgements would pile up at each transaction marker.
        self.batches = self.topic(pattern=self.pattern, acks=False)

    def _new_transport(self) -> "_Transport":
        return _Transport(self.conf.broker_consumer, self)


class _Thread(driver.AIOKafkaConsumerThread):
    logger = _FAUST_LOG
    app: DecisionsApp

    def _create_worker_consumer(self, transport: driver.Transport) -> AIOKafkaConsumer:
        """Faust's own would deliver aborted decisions."""
        return kafka.new_consumer(
            self.app.settings,
            group_id=self.app.conf.id,
            session_timeout_ms=_SESSION_SECONDS * 1000,
            heartbeat_interval_ms=_HEARTBEAT_SECONDS * 1000,
        )

    async def subscribe(self, topics: Iterable[str]) -> None:
        """Faust drops a topic's pattern, which is what finds new pools."""
        consumer = self._ensure_consumer()
        await self.call_thread(consumer.subscribe, pattern=self.app.pattern, listener=self._rebalance_listener)

    async def on_partitions_assigned(self, assigned: set[TP], generation_id: int = 0) -> None:
        """Faust routes messages by a topic's list of names alone."""
        for channel in self.app.topics:
            channel.topics = [partition.topic for partition in assigned]
        await super().on_partitions_assigned(assigned, generation_id)

    async def _fetch_records(
        self, consumer: AIOKafkaConsumer, active_partitions: set[TP], *_: Any, **__: Any
    ) -> dict[TP, list[ConsumerRecord]]:
        """One message for each batch: an agent takes only a few thousand messages a second."""
        cursors = {
            partition: cursor
            for partition in consumer.assignment()
            if partition in active_partitions and (cursor := self.app.cursor_of(partition.topic))
        }
        return {partition: [_record(partition, batch)] for partition, batch in (await fetch(consumer, cursors)).items()}

    async def on_thread_stop(self) -> None:
        """Faust would wait for ever for a lost broker."""
        if self._consumer:
            await kafka.stop(self._consumer)
        await super().on_thread_stop()


class _Consumer(driver.Consumer):
    logger = _FAUST_LOG

    def _new_consumer_thread(self) -> _Thread:
        return _Thread(self, loop=self.loop, beacon=self.beacon)


class _Transport(driver.Transport):
    Consumer = _Consumer


def _record(partition: TP, batch: Batch) -> ConsumerRecord:
    # Always at offset 0, because Faust drops a message that is older than the last, and a cursor may go back.
    return ConsumerRecord(partition.topic, partition.partition, 0, 0, 0, None, cast(bytes, batch), None, 0, 0, ())
