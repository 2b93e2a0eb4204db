"""Has each pool's index extended as its log grows, with processor time that nothing else wants."""

import asyncio
import logging
from functools import partial

from allotter.errors import AllotterError
from allotter.settings import Settings
from allotter_services.archive.indexing import extend_index
from allotter_services.core.state.ledger import Ledger
from allotter_services.operations.apart import call_apart

log = logging.getLogger(__name__)

LEAST_DECISIONS = 10_000  # for a run, which starts a process
_NICENESS = 19
_GLANCE_SECONDS = 0.5
_REST_SECONDS = 10
_RETRY_SECONDS = 300


class Indexer:
    """Its pools take turns."""

    def __init__(self) -> None:
        self._turn = asyncio.Lock()

    async def keep(self, settings: Settings, ledger: Ledger) -> None:
        """Until the pool has an archive."""
        indexed: int | None = 0
        last_cause = ""
        while indexed is not None:
            while ledger.sequence < indexed + LEAST_DECISIONS:
                await asyncio.sleep(_GLANCE_SECONDS)
            try:
                async with self._turn:
                    indexed, last_cause = await call_apart(partial(extend_index, settings), _NICENESS), ""
            except (AllotterError, OSError) as error:
                if last_cause != (last_cause := str(error)):
                    facts = {"pool": settings.pool, "cause": last_cause}
                    log.warning("cannot index the log, so `history` and `state` will be slow", extra=facts)
            await asyncio.sleep(_RETRY_SECONDS if last_cause else _REST_SECONDS)
