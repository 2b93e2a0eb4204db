"""One pool's life in one process: recover, stand by, own, and after any fault start over."""

import asyncio
import logging
import time

from allotter.errors import AllotterError, NoSuchPool
from allotter.kafka.reading import Rewritten
from allotter.settings import Settings
from allotter_services.allocator import metrics
from allotter_services.allocator.batches import Poison
from allotter_services.allocator.decision_log import DecisionLog, recovering
from allotter_services.allocator.membership import HEARTBEAT_SECONDS, Membership
from allotter_services.allocator.metrics import PoolStatus, Role
from allotter_services.allocator.options import Options
from allotter_services.allocator.owner import CoreRaised, Owner
from allotter_services.allocator.sizes import TooLarge
from allotter_services.allocator.snapshotting import Snapshotter
from allotter_services.allocator.state import PoolState
from allotter_services.allocator.topic_checks import CHECK_SECONDS, TopicChecks, UnsafeTopics, checking_topics
from allotter_services.codec.errors import TooOld
from allotter_services.recovery.errors import LogLost

log = logging.getLogger(__name__)

_STANDBY_POLL_SECONDS = 0.05
_WARM_SECONDS = 1
# Over one heartbeat, so that a member that was replaced learns of it before it tries to fence its successor.
_RETRY_SECONDS = 2.5 * HEARTBEAT_SECONDS
_STOPPED_RETRY_SECONDS = 30
# The faults that starting over does not mend, and their label in the metrics.
_STOPPING: dict[type, str] = {
    LogLost: "log",
    Rewritten: "log",
    UnsafeTopics: "settings",
    TooLarge: "settings",
    TooOld: "version",
}


class Worker:
    """Serves the pool that `settings` names. No fault leaves it, so none reaches another pool."""

    def __init__(self, settings: Settings, options: Options, membership: Membership, status: PoolStatus) -> None:
        self._settings = settings
        self._options = options
        self._membership = membership
        self._status = status
        self._poison = Poison()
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
        settings, status = self._settings, self._status
        async with checking_topics(settings) as topics, recovering(settings) as decided:
            await decided.catch_up()
            self._membership.accept(settings.pool)
            while await self._stand_by(decided, topics):
                async with Snapshotter(settings, decided, self._options.snapshot_seconds) as snapshotter:
                    await Owner(settings, decided, topics, status, snapshotter).serve(self._owns, self._poison)
                status.role = Role.STANDBY
                log.info("stepped down", extra={"pool": settings.pool, "sequence": decided.sequence})

    async def _stand_by(self, decided: DecisionLog, topics: TopicChecks) -> bool:
        """Follow the log until the group gives this process the pool. No producer starts here: that would fence."""
        warm_until = 0.0
        while not self._stopping:
            topics.require_safe()
            decided.state.check()
            if self._owns() and await self._membership.confirm({self._settings.pool: decided.next_command}):
                return True
            if not self._owns():
                if time.monotonic() >= warm_until:
                    await decided.state.call(PoolState.warm)
                    warm_until = time.monotonic() + _WARM_SECONDS
                self._status.role = Role.STANDBY
            await decided.poll(_STANDBY_POLL_SECONDS)
        return False

    def _owns(self) -> bool:
        return not self._stopping and self._settings.pool in self._membership.assigned

    def _note_fault(self, error: Exception) -> float:
        """Returns how many seconds to wait before starting over."""
        status, fields = self._status, {"pool": self._settings.pool}
        again = status.role is Role.STOPPED and status.fault == str(error)
        status.role, status.fault = Role.STOPPED if type(error) in _STOPPING else Role.RECOVERING, str(error)
        if isinstance(error, TooOld):
            self._membership.decline(self._settings.pool)
        elif isinstance(error, NoSuchPool):
            self._membership.accept(self._settings.pool)
        if isinstance(error, CoreRaised):
            self._poison = error.poison
            cause, seconds = "core", 0.0
        elif isinstance(error, UnsafeTopics) and again:
            return CHECK_SECONDS  # looking costs little, and the operator waits for it
        elif type(error) in _STOPPING:
            log.error("stopped serving the pool: %s", error, extra=fields)
            # The pool may only have been deleted and made again, which one fresh look shows.
            cause, seconds = _STOPPING[type(error)], _STOPPED_RETRY_SECONDS if again else _RETRY_SECONDS
        elif isinstance(error, AllotterError):
            log.warning("starting over: %s", error, extra=fields)
            cause, seconds = "kafka", _RETRY_SECONDS
        else:
            log.error("starting over", exc_info=error, extra=fields)
            cause, seconds = "unexpected", _RETRY_SECONDS
        metrics.FAULTS.labels(self._settings.pool, cause).inc()
        return seconds
