"""Keeping a pool's view equal to its ledger, whatever happens to Redis."""

import asyncio
import logging
import time

from redis.asyncio import Redis

from allotter.errors import Unreachable
from allotter_services.projector import metrics
from allotter_services.projector.replica import Replica
from allotter_services.projector.writer import Fenced, Step, ViewLost, Writer
from allotter_services.views.keys import Keys, Table
from allotter_services.views.rows import entries

log = logging.getLogger(__name__)

_ROWS_PER_DRAFT_STEP = 2000
_RETRY_SECONDS = 0.5
_FENCED_SECONDS = 3  # a few heartbeats, in which Kafka tells a stale projector that the pool has moved
# Resting in proportion to the cost of a write lets a busy host's changes add up to one row.
_REST_PER_SECOND_OF_WORK = 4
_SHORTEST_REST_SECONDS = 0.005
_LONGEST_REST_SECONDS = 0.5


class Synchroniser:
    def __init__(self, pool: str, client: Redis, keys: Keys) -> None:
        self._pool = pool
        self._client = client
        self._keys = keys
        self.trouble: str | None = "its view is not built yet"
        self.current_at = time.time()  # when the view last held the whole log; at first, when the pool arrived

    async def keep(self, replica: Replica) -> None:
        """Build the view, write each change to it, and build it again whenever it is lost."""
        while True:
            writer = Writer(self._client, self._keys)
            try:
                await self._rebuild(writer, replica)
                while True:
                    await replica.moved()
                    await asyncio.sleep(await self._write_changes(writer, replica))
            except Fenced:
                self._report("another projector has claimed its view")
                await asyncio.sleep(_FENCED_SECONDS)
                await replica.reach_end()  # which a projector that Kafka no longer serves never does
            except (ViewLost, Unreachable) as error:
                self._report(str(error))
                await asyncio.sleep(_RETRY_SECONDS)

    async def _rebuild(self, writer: Writer, replica: Replica) -> None:
        ledger = replica.ledger
        replica.take_changes()  # every row is written anyway, and they must not pile up while Redis is away
        shown = await writer.claim()
        if shown > ledger.sequence:
            await replica.reach_end()  # so that readers never see the position go back
        if shown > ledger.sequence:
            facts = {"pool": self._pool, "view": shown, "log": ledger.sequence}
            log.warning("the view is beyond the end of the log, and is replaced", extra=facts)
        for table in Table:
            names = list(entries(ledger, table))
            for start in range(0, len(names), _ROWS_PER_DRAFT_STEP):
                part = {table: names[start : start + _ROWS_PER_DRAFT_STEP]}
                await writer.write(writer.prepare(replica, part))
        # The ledger has moved on meanwhile. Only this step brings all the rows to one position.
        step = writer.prepare(replica, replica.take_changes())
        await writer.write(step)
        await writer.publish()
        self._note(step)
        metrics.REBUILDS.labels(self._pool).inc()
        log.info("built the view", extra={"pool": self._pool, "sequence": step.sequence})

    async def _write_changes(self, writer: Writer, replica: Replica) -> float:
        """Returns the seconds to rest."""
        began = time.perf_counter()
        step = writer.prepare(replica, replica.take_changes())
        rest = (time.perf_counter() - began) * _REST_PER_SECOND_OF_WORK
        await writer.write(step)
        self._note(step)
        return min(max(rest, _SHORTEST_REST_SECONDS), _LONGEST_REST_SECONDS)

    def _note(self, step: Step) -> None:
        self.trouble, self.current_at = None, step.current_at
        metrics.SEQUENCE.labels(self._pool).set(step.sequence)

    def _report(self, trouble: str) -> None:
        if trouble != self.trouble:
            log.warning("the view must be built again", extra={"pool": self._pool, "cause": trouble})
        self.trouble = trouble
