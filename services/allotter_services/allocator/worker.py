"""One pool's life in one process: recover, stand by, own, and after any fault start over."""

import asyncio
import logging

from allotter.errors import AllotterError
from allotter.settings import Settings
from allotter_services.allocator import metrics
from allotter_services.allocator.membership import HEARTBEAT_SECONDS, Membership
from allotter_services.allocator.metrics import PoolStatus, Role
from allotter_services.allocator.options import Options
from allotter_services.allocator.owner import CoreRaised, Owner
from allotter_services.allocator.snapshotting import Snapshotter
from allotter_services.recovery.errors import LogLost
from allotter_services.recovery.follower import Follower, following

log = logging.getLogger(__name__)

_STANDBY_POLL_SECONDS = 0.1
# Over one heartbeat, so that a member that was replaced learns of it before it tries to fence its successor.
_RETRY_SECONDS = 2.5 * HEARTBEAT_SECONDS
_STOPPED_RETRY_SECONDS = 30


class Worker:
    """Serves the pool that `settings` names. No fault leaves it, so none reaches another pool."""

    def __init__(self, settings: Settings, options: Options, membership: Membership, status: PoolStatus) -> None:
        self._settings = settings
        self._options = options
        self._membership = membership
        self._status = status
        self._poison: int | None = None
        self._stopping = False
        self._task = asyncio.create_task(self._run())

    async def stop(self, seconds: float) -> None:
        """An owner has `seconds` to commit what it has decided."""
        self._stopping = True
        if self._status.role is Role.OWNER:
            await asyncio.wait([self._task], timeout=seconds)
        self._task.cancel()
        await asyncio.wait([self._task])

    async def _run(self) -> None:
        while not self._stopping:
            try:
                await self._serve()
            except Exception as error:
                await asyncio.sleep(self._note_fault(error))

    async def _serve(self) -> None:
        async with following(self._settings) as follower:
            await follower.catch_up()
            while await self._stand_by(follower):
                async with Snapshotter(self._settings, follower, self._options.snapshot_seconds) as snapshotter:
                    await Owner(self._settings, follower, self._status, snapshotter).serve(self._owns, self._poison)
                self._status.role = Role.STANDBY
                log.info("stepped down", extra={"pool": self._settings.pool, "sequence": follower.ledger.sequence})

    async def _stand_by(self, follower: Follower) -> bool:
        """Follow the log until the group gives this process the pool. No producer starts here: that would fence."""
        while not self._stopping:
            if await self._membership.confirm({self._settings.pool: follower.ledger.offset + 1}):
                return True
            if not self._owns():
                self._status.role = Role.STANDBY
            await follower.poll(_STANDBY_POLL_SECONDS)
        return False

    def _owns(self) -> bool:
        return not self._stopping and self._settings.pool in self._membership.assigned

    def _note_fault(self, error: Exception) -> float:
        """Returns how many seconds to wait before starting over."""
        status, fields = self._status, {"pool": self._settings.pool}
        again, status.fault = status.role is Role.STOPPED, str(error)
        status.role = Role.STOPPED if isinstance(error, LogLost) else Role.RECOVERING
        if isinstance(error, CoreRaised):
            self._poison = error.offset
            cause, seconds = "core", 0.0
        elif isinstance(error, LogLost):
            log.error("stopped serving the pool: %s", error, extra=fields)
            # The pool may only have been deleted and made again, which one fresh look shows.
            cause, seconds = "log", _STOPPED_RETRY_SECONDS if again else _RETRY_SECONDS
        elif isinstance(error, AllotterError):
            log.warning("starting over: %s", error, extra=fields)
            cause, seconds = "kafka", _RETRY_SECONDS
        else:
            log.error("starting over", exc_info=error, extra=fields)
            cause, seconds = "unexpected", _RETRY_SECONDS
        metrics.FAULTS.labels(self._settings.pool, cause).inc()
        return seconds
