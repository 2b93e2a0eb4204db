"""Working out why each request waits now and when it will start, in forks that together get a share of one core."""

import asyncio
import logging
import time
from contextlib import suppress
from functools import cache, partial
from typing import NoReturn

from msgspec import Raw
from msgspec.json import decode, encode
from redis.asyncio import Redis

from allotter.errors import Unreachable
from allotter_services.core.state.ledger import Ledger
from allotter_services.operations.forking import call_in_fork
from allotter_services.views.connection import answered
from allotter_services.views.keys import Keys

log = logging.getLogger(__name__)

SHARE_OF_A_CORE = 0.1
_LEAST_RUN_SECONDS = 1  # of processor time
_RUN_PER_COPY = 3
_GLANCE_SECONDS = 0.5


class Forecaster:
    """Its pools take turns."""

    def __init__(self, client: Redis) -> None:
        self._client = client
        self._turn = asyncio.Lock()
        self._rested_at = 0.0

    async def keep(self, pool: str, ledger: Ledger, keys: Keys) -> NoReturn:
        """Renew a pool's outlook whenever its ledger has moved and there is time."""
        sequence, is_empty = -1, False
        while True:
            await asyncio.sleep(_GLANCE_SECONDS)
            if ledger.sequence == sequence or (is_empty and not ledger.waiting):
                continue
            try:
                worked_at, outlook = await self._work_out(ledger) if ledger.waiting else (ledger.sequence, {})
            except Exception as error:
                log.error("cannot work out expected starts", extra={"pool": pool, "cause": error})
                worked_at, outlook = ledger.sequence, {}
            with suppress(Unreachable):  # which the books report
                await self._write(keys, outlook)
                sequence, is_empty = worked_at, not outlook

    async def _work_out(self, ledger: Ledger) -> tuple[int, dict[str, Raw]]:
        async with self._turn:
            await asyncio.to_thread(_load_scheduler)
            await asyncio.sleep(self._rested_at - time.monotonic())
            sequence, began, spent = ledger.sequence, time.monotonic(), None
            try:
                # Shielded, so that the fork's output is collected even if its pool goes.
                forked = await asyncio.shield(asyncio.wrap_future(call_in_fork(partial(_outlook_of, ledger))))
                spent, outlook = decode(forked, type=tuple[float, dict[str, Raw]])
                return sequence, outlook
            finally:
                self._rested_at = began + (spent or time.monotonic() - began) / SHARE_OF_A_CORE

    async def _write(self, keys: Keys, outlook: dict[str, Raw]) -> None:
        write = self._client.pipeline(transaction=True)
        write.unlink(keys.outlook)
        if outlook:
            write.hset(keys.outlook, mapping={name: bytes(entry) for name, entry in outlook.items()})
        with answered(self._client):
            await write.execute()


@cache
def _load_scheduler() -> None:
    """Only once something waits, since it takes seconds and memory. Every fork then has it."""
    import allotter_services.codec.outlook  # noqa: F401
    from allotter_services.codec.engine import warm_up

    warm_up()


def _outlook_of(ledger: Ledger) -> bytes:
    """With the processor time that it took, which in a fork counts from nothing."""
    from allotter_services.codec.outlook import outlook

    @cache
    def limit() -> float:
        """First asked for once the ledger is copied, which tells how large the pool is."""
        copying = time.process_time()
        return copying + max(_LEAST_RUN_SECONDS, _RUN_PER_COPY * copying)

    found = outlook(ledger, lambda: limit() > time.process_time())
    entries = {name: {"allocation_id": str(ledger.waiting[name].id), **entry} for name, entry in found.items()}
    return encode([time.process_time(), entries])
