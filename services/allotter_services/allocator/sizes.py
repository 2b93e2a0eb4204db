"""How large a decision may be in a pool's topic."""

import zlib
from dataclasses import dataclass

from allotter import limits
from allotter.errors import AllotterError
from allotter.kafka.configs import Described
from allotter.kafka.producing import record_bytes


class TooLarge(AllotterError):
    """Kafka would refuse this decision on every try."""


@dataclass(frozen=True, slots=True)
class Sizes:
    """The rules keep to `record_bytes` once it is in the log. Larger decisions on earlier commands go compressed."""

    topic: str
    record_bytes: int
    keeps_gzip: bool

    @classmethod
    def of(cls, topic: Described) -> "Sizes":
        keeps_gzip = topic.configs.get("compression.type", "producer") in ("producer", "gzip")
        return cls(topic.name, record_bytes(topic.message_bytes), keeps_gzip)

    def require_fit(self, value: bytes) -> None:
        if len(value) > limits.RECORD_BYTES:
            raise ValueError(f"a decision of {len(value)} bytes is past the limit of {limits.RECORD_BYTES}")
        # The quickest level, so that the one which is sent is smaller still.
        if len(zlib.compress(value, 1) if self.keeps_gzip else value) > self.record_bytes:
            raise TooLarge(
                f"a decision is {len(value)} bytes, and max.message.bytes of {self.topic} allows {self.record_bytes}"
            )
