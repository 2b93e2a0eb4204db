"""Watches the other allocators' pulses, and takes one that has fallen silent out of the group.

A mistake costs only a takeover, since the new owner fences the old. Even so, silence counts only while Kafka answers
this process promptly. In any doubt, the group's session decides.
"""

import asyncio
import logging
import math
import time
from collections.abc import Iterable

from aiokafka.errors import KafkaError

from allotter.topics import Topics
from allotter_services.allocator.coordinator import Coordinator
from allotter_services.allocator.pulse import Pulse, read_pulse

log = logging.getLogger(__name__)

_LOOK_SECONDS = 0.125
# A look that takes longer counts as this long: what held it up may have held the pulse up too.
_PROMPT_SECONDS = 0.4


class Silences:
    """How long each pulse has stood unchanged."""

    def __init__(self) -> None:
        self._seconds: dict[Pulse, float] = {}
        self._is_excusing = False

    def note(self, pulses: Iterable[Pulse], seconds: float) -> list[Pulse]:
        """Takes what a look found, `seconds` after the last. Returns the pulses that have outlasted their patience."""
        before, seconds = self._seconds, min(seconds, _PROMPT_SECONDS)
        first = -math.inf if self._is_excusing else 0.0
        self._seconds = {pulse: before[pulse] + seconds if pulse in before else first for pulse in pulses}
        self._is_excusing = False
        return [pulse for pulse, silence in self._seconds.items() if silence >= pulse.patience]

    def start_again(self) -> None:
        self._seconds = {}

    def excuse(self) -> None:
        """After an outage others may take longer to find Kafka again. Watch each only from its next pulse on."""
        self._seconds, self._is_excusing = {}, True


class Lookout:
    """For one generation of the group, and the pools that others own in it."""

    def __init__(self, coordinator: Coordinator, pools: Iterable[Topics]) -> None:
        self._coordinator = coordinator
        self._pools = {topics.decisions: topics for topics in pools}
        self._silences = Silences()

    async def run(self) -> None:
        looked = time.monotonic()
        while self._pools:
            await asyncio.sleep(_LOOK_SECONDS)
            try:
                pulses = await self._pulses()
                before, looked = looked, time.monotonic()
                for pulse in self._silences.note(pulses, looked - before):
                    await self._remove_unless_held_up(pulse, pulses[pulse])
            except KafkaError:
                self._silences.excuse()

    async def _pulses(self) -> dict[Pulse, Topics]:
        committed, generation = await self._coordinator.committed(self._pools), self._coordinator.generation
        found = ((read_pulse(note), self._pools[topic]) for topic, (_, note) in committed.items())
        return {pulse: topics for pulse, topics in found if pulse and pulse.generation == generation}

    async def _remove_unless_held_up(self, pulse: Pulse, topics: Topics) -> None:
        """A coordinator may answer reads while its writes wait for a replica. Ours would wait behind the pulse."""
        coordinator, began = self._coordinator, time.monotonic()
        ((offset, _),) = (await coordinator.committed([topics.commands])).values()
        await coordinator.commit(topics.commands, offset)
        if time.monotonic() - began > pulse.patience / 2:
            self._silences.start_again()
        elif pulse in await self._pulses():
            await coordinator.remove(pulse.member)
            log.warning("removed a silent allocator from the group", extra={"member": pulse.member})
