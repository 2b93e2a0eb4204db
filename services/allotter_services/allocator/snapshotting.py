"""When the owner takes a snapshot, and how it does so without pausing."""

import asyncio
import logging
import time
from typing import Self

from allotter.settings import Settings
from allotter_services.allocator import metrics
from allotter_services.allocator.decision_log import DecisionLog
from allotter_services.allocator.state import PoolState
from allotter_services.recovery import store
from allotter_services.recovery.packing import Anchor, unpacked_size

log = logging.getLogger(__name__)

# A restart reads at most this many times the state's size in log, and a snapshot costs at most the inverse in work.
_LOG_PER_STATE = 4
_SMALL_STATE_BYTES = 4 * 2**20
_LEAST_LOG_BYTES = 64 * 2**20  # a fork slows the owner however small the state
_GLANCE_SECONDS = 0.05


def is_due(log_bytes: int, state_bytes: int, seconds: float, interval: float) -> bool:
    """After this much log and time since the last snapshot. A larger state waits longer in proportion, for either."""
    scale = max(1, state_bytes / _SMALL_STATE_BYTES)
    has_grown = log_bytes >= max(_LEAST_LOG_BYTES, state_bytes * _LOG_PER_STATE)
    return has_grown or (log_bytes > 0 and seconds >= scale * interval)


class Snapshotter:
    """A snapshot that fails costs only a longer restart, so it is logged and stops nothing."""

    def __init__(self, settings: Settings, decided: DecisionLog, interval: float) -> None:
        self._settings = settings
        self._decided = decided
        self._interval = interval
        self._began = time.monotonic()
        self._writing: asyncio.Task[None] | None = None

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        if self._writing:
            self._writing.cancel()
            await asyncio.wait([self._writing])

    def is_due(self) -> bool:
        if self._writing and not self._writing.done():
            return False
        decided, seconds = self._decided, time.monotonic() - self._began
        return is_due(decided.bytes_since_snapshot, decided.snapshot_bytes, seconds, self._interval)

    def start(self) -> None:
        """Snapshot the ledger as it is at this call."""
        decided = self._decided
        self._began, decided.bytes_since_snapshot = time.monotonic(), 0
        forked = decided.state.call(PoolState.start_packing)
        self._writing = asyncio.create_task(self._write(forked, decided.anchor))

    async def _write(self, forked: "asyncio.Future[None]", anchor: Anchor) -> None:
        settings = self._settings
        try:
            await forked
            while (packed := await self._decided.state.call(PoolState.packed)) is None:
                await asyncio.sleep(_GLANCE_SECONDS)
            self._decided.snapshot_bytes = unpacked_size(packed)
            await store.write(settings, packed, anchor)
            metrics.SNAPSHOTS.labels(settings.pool, "written").inc()
            await store.trim(settings)
        except Exception as error:
            metrics.SNAPSHOTS.labels(settings.pool, "failed").inc()
            log.warning("a snapshot failed: %s", error, extra={"pool": settings.pool})
        else:
            log.info(
                "wrote a snapshot", extra={"pool": settings.pool, "sequence": anchor.sequence, "bytes": len(packed)}
            )
