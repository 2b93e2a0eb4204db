"""Time enters only through the log. So when something falls due on a quiet topic, the owner appends a tick."""

import time
import uuid
from typing import Self

from allotter import kafka
from allotter.commands import Tick
from allotter.envelope import command_event, encode
from allotter.settings import Settings

_LONGEST_WAIT = 0.1
# Timers that fall due together share a tick, and ticks cannot flood the log.
_SPACING = 0.05


class Ticker:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._producer = kafka.new_producer(settings)
        self._last_offset = -1
        self._not_before = 0.0
        self._broker_ahead = 0.0  # seconds; the broker's clock stamps a tick, and may differ from ours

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
        await self._tick()
        return _LONGEST_WAIT

    async def _tick(self) -> None:
        event = command_event(Tick(), source=f"/allotter/{self._settings.pool}", id=uuid.uuid4().hex)
        async with kafka.answered(self._settings):
            sent = await self._producer.send_and_wait(self._settings.topics().commands, encode(event), partition=0)
        self._last_offset = sent.offset
        self._broker_ahead = sent.timestamp / 1000 - time.time()
        self._not_before = time.monotonic() + _SPACING
