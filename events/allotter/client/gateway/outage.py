"""Trying again while the gateway, or Kafka behind it, is away."""

import asyncio
import random
import time

from allotter.errors import Unreachable

OUTAGE_SECONDS = 30.0
_RETRY_SECONDS = (0.1, 0.5)


class Outage:
    """`patience` is how long one may last, in seconds. With None, any is outlasted."""

    def __init__(self, patience: float | None = OUTAGE_SECONDS) -> None:
        self._patience = patience
        self._began: float | None = None

    async def outlast(self, error: Unreachable) -> None:
        """Pause before the next try, or raise the error if the outage has gone on too long."""
        if self._began is None:
            self._began = time.monotonic()
        if self._patience is not None and time.monotonic() - self._began > self._patience:
            raise error
        await asyncio.sleep(random.uniform(*_RETRY_SECONDS))

    def end(self) -> None:
        self._began = None
