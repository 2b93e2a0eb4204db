"""The life of one pool in the accountant: open its books, follow its log, and after a fault start again."""

import asyncio
import logging
import time
from contextlib import aclosing
from typing import NoReturn

from redis.asyncio import Redis

from allotter import kafka
from allotter.errors import AllotterError
from allotter.settings import Settings
from allotter_services.accounts.bookkeeper import Bookkeeper
from allotter_services.projector.accountant.checkpoints import Checkpoints
from allotter_services.projector.accountant.forecasting import Forecaster
from allotter_services.projector.accountant.indexer import Indexer
from allotter_services.projector.accountant.opening import open_books
from allotter_services.projector.accountant.store import Overtaken, Store
from allotter_services.projector.accountant.trail import Trail
from allotter_services.views.keys import Keys

log = logging.getLogger(__name__)

_REST_SECONDS = 0.1  # lets changes add up to one write
_FIRST_RETRY_SECONDS = 0.5
_LONGEST_RETRY_SECONDS = 30


class Keeping:
    """`current_at` is when the books last held the whole log, and at first, when the pool arrived."""

    def __init__(self, settings: Settings, client: Redis, forecaster: Forecaster, indexer: Indexer) -> None:
        self._settings, self._client, self._forecaster, self._indexer = settings, client, forecaster, indexer
        self._keys = Keys.of(settings.topic_prefix, settings.pool)
        self.current_at = time.time()

    async def run(self) -> NoReturn:
        last_cause = ""
        while True:
            began = time.time()
            try:
                await self._keep()
            except Exception as error:
                is_known = isinstance(error, AllotterError | Overtaken)
                if (cause := str(error) if is_known else repr(error)) != last_cause or self.current_at >= began:
                    facts = {"pool": self._settings.pool, "cause": cause}
                    log.warning("the books must be opened again", extra=facts, exc_info=None if is_known else error)
                # Wait as long as the attempt took, so that a fault deep in a long log does not hold a core.
                spent = 0 if self.current_at >= began else time.time() - began
                delay, last_cause = min(max(spent, _FIRST_RETRY_SECONDS), _LONGEST_RETRY_SECONDS), cause
            await asyncio.sleep(delay)

    async def _keep(self) -> None:
        store = Store(self._client, self._keys)
        saved = await store.load()
        async with kafka.open_reader(self._settings, self._settings.topics().decisions) as reader:
            trail, keeper = await open_books(self._settings, reader, saved)
            del saved  # its checkpoint is large
            await self._follow(trail, keeper, store)

    async def _follow(self, trail: Trail, keeper: Bookkeeper, store: Store) -> NoReturn:
        checkpoints = Checkpoints(trail)

        async def write(current_at: float | None) -> None:
            fields = keeper.take_changes() | checkpoints.take_changes()
            await store.write(keeper.head, fields, current_at)

        async def catch_up() -> None:
            began = time.time()
            async with aclosing(trail.catch_up(keeper.note)) as steps:
                async for _ in steps:
                    await write(None)
            await write(began)
            self.current_at = began

        await catch_up()
        forecasting = asyncio.create_task(self._forecaster.keep(self._settings.pool, trail.ledger, self._keys))
        indexing = asyncio.create_task(self._indexer.keep(self._settings, trail.ledger))
        try:
            while True:
                await trail.await_more(keeper.note)
                await asyncio.sleep(_REST_SECONDS)
                await catch_up()
        finally:
            forecasting.cancel()
            indexing.cancel()
