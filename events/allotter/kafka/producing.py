"""A producer that keeps to the size that its topic allows."""

from contextlib import suppress
from typing import Any

from aiokafka import AIOKafkaProducer
from aiokafka.errors import TopicAuthorizationFailedError

from allotter import limits
from allotter.envelope import Headers
from allotter.errors import AllotterError
from allotter.kafka.configs import describe

# Kafka limits batches, so a limit of exactly 8 MiB would refuse a record of 8 MiB.
MESSAGE_BYTES = limits.RECORD_BYTES + 2**20
BATCH_BYTES = 512 * 2**10
FRAMING_BYTES = 1024  # around a lone record in its batch


def record_bytes(message_bytes: int) -> int:
    """The largest record that is sent to a topic with this `max.message.bytes`."""
    return min(limits.RECORD_BYTES, message_bytes - FRAMING_BYTES)


class Producer(AIOKafkaProducer):  # type: ignore[misc]
    """Once started, it knows the limit of `topic`. Without the right to read that, it leaves the check to Kafka."""

    def __init__(self, topic: str, **options: Any) -> None:
        super().__init__(**{"max_request_size": MESSAGE_BYTES, "max_batch_size": BATCH_BYTES} | options)
        self._topic = topic
        self.record_bytes = limits.RECORD_BYTES

    async def start(self) -> None:
        await super().start()
        with suppress(TopicAuthorizationFailedError):
            for topic in (await describe(self.client, [self._topic])).values():
                self.record_bytes = record_bytes(topic.message_bytes)
        batches = self._message_accumulator  # private to aiokafka, which is pinned
        batches._batch_size = min(batches._batch_size, self.record_bytes)

    async def send(self, topic: str, value: bytes | None = None, *arguments: Any, **named: Any) -> Any:
        self.check_size(value)
        return await super().send(topic, value, *arguments, **named)

    def check_size(self, value: bytes | None, headers: Headers = ()) -> None:
        """A batch that Kafka refuses takes the producer's other sends with it, so call this before filling one."""
        size = len(value or b"") + sum(len(name) + len(text or b"") for name, text in headers)
        if size > self.record_bytes and self.record_bytes < limits.RECORD_BYTES:
            raise AllotterError(
                f"the record is {size} bytes, and max.message.bytes of {self._topic} allows {self.record_bytes}"
            )
