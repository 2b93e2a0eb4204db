"""The life of one pool in this projector: recover its ledger, follow its log, and after a fault start again."""

import asyncio
import logging
import time

from redis.asyncio import Redis

from allotter.errors import AllotterError
from allotter.settings import Settings
from allotter_services.projector import metrics
from allotter_services.projector.fetching import Batch, Cursor
from allotter_services.projector.replica import Replica
from allotter_services.projector.synchroniser import Synchroniser
from allotter_services.recovery.follower import following
from allotter_services.views.keys import Keys

log = logging.getLogger(__name__)

_FIRST_RETRY_SECONDS = 1
_LONGEST_RETRY_SECONDS = 30


class Projection:
    def __init__(self, settings: Settings, pool: str, client: Redis) -> None:
        self._settings = settings
        self._pool = pool
        self._synchroniser = Synchroniser(pool, client, Keys.of(settings.topic_prefix, pool))
        self._replica: Replica | None = None
        self._fault: str | None = None
        self._task = asyncio.create_task(self._run())
        metrics.AGE.labels(pool).set_function(lambda: time.time() - self._synchroniser.current_at)

    @property
    def cursor(self) -> Cursor | None:
        """None while the ledger is being recovered, when Faust should fetch nothing."""
        replica = self._replica
        return replica.cursor if replica else None

    @property
    def trouble(self) -> str | None:
        return self._fault or self._synchroniser.trouble

    def take(self, batch: Batch) -> None:
        """Never raises, since that would restart the agent that every pool shares."""
        if self._replica is None:
            return
        try:
            metrics.DECISIONS.labels(self._pool).inc(self._replica.take(batch))
        except Exception as error:
            # Cancelled at once, so that a ledger left in the middle of a command is never written.
            self._task.cancel()
            self._task = asyncio.create_task(self._run(delay=self._give_up(error, 0)))

    def stop(self) -> None:
        self._task.cancel()
        self._replica = None
        metrics.forget(self._pool)

    async def _run(self, delay: float = 0) -> None:
        while True:
            await asyncio.sleep(delay)
            try:
                self._replica, self._fault = await self._recover(), None
                await self._synchroniser.keep(self._replica)
            except Exception as error:
                delay = self._give_up(error, delay)

    async def _recover(self) -> Replica:
        began = time.time()
        async with following(self._settings, self._pool, remember_commands=False) as follower:
            await follower.catch_up()
            return Replica(follower.ledger, Cursor(follower.offset, current_at=began))

    def _give_up(self, error: Exception, last_delay: float) -> float:
        """Drop the ledger, and return the seconds to wait before recovering it."""
        self._replica, self._fault = None, str(error) if isinstance(error, AllotterError) else repr(error)
        metrics.FAULTS.labels(self._pool).inc()
        traceback = None if isinstance(error, AllotterError) else error
        log.error("cannot follow the log", extra={"pool": self._pool, "cause": self._fault}, exc_info=traceback)
        return min(max(2 * last_delay, _FIRST_RETRY_SECONDS), _LONGEST_RETRY_SECONDS)
