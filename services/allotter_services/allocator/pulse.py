"""An owner's sign of life, several times a second. A group's session is too slow: brokers allow none under 6 s.

It is the note on an offset commit, so it needs no topic or right of its own, and compaction removes it.
"""

import asyncio
import itertools
import time
from collections import deque
from contextlib import suppress

import msgspec
from aiokafka.errors import KafkaError

from allotter_services.allocator.coordinator import NO_OFFSET, Coordinator

PULSE_SECONDS = 0.2
_GAPS_REMEMBERED = 50
_GAPS_ALLOWED = 3


class Pulse(msgspec.Struct, frozen=True):
    """`patience` is the seconds after which its member may be taken for dead, unless another pulse has come."""

    member: str
    generation: int
    number: int
    patience: float


def read_pulse(note: str) -> Pulse | None:
    try:
        return msgspec.json.decode(note, type=Pulse)
    except msgspec.DecodeError:
        return None


class Pulser:
    """An allocator whose pulses have lately been slow, because it or Kafka is busy, asks for more patience."""

    def __init__(self, least_patience: float) -> None:
        self._least_patience = least_patience
        self._gaps = deque([0.0], maxlen=_GAPS_REMEMBERED)

    async def run(self, coordinator: Coordinator, topic: str) -> None:
        with suppress(KafkaError):
            if await coordinator.members() == [coordinator.member]:
                return  # no one watches, and a newcomer starts a new generation
        for number in itertools.count():
            began, patience = time.monotonic(), max(self._least_patience, _GAPS_ALLOWED * max(self._gaps))
            pulse = Pulse(coordinator.member, coordinator.generation, number, round(patience, 2))
            with suppress(KafkaError):  # the consumer finds the coordinator, or joins, again
                await coordinator.commit(topic, NO_OFFSET, msgspec.json.encode(pulse).decode())
            await asyncio.sleep(PULSE_SECONDS)
            self._gaps.append(time.monotonic() - began)
