"""Questions about a pool's past. They read Kafka and the archive, so they take turns, away from the event loop."""

import asyncio
from functools import partial

from allotter import Settings
from allotter.envelope import encode
from allotter_services.gateway.privacy import pool_row_for, shown_to
from allotter_services.gateway.tokens import Caller
from allotter_services.history.log import Stretch
from allotter_services.history.past import Moment, describe_state, state_at
from allotter_services.history.pool_log import PoolLog
from allotter_services.history.shortcuts import stretches_with
from allotter_services.operations.apart import call_apart
from allotter_services.views.filters import Filter
from allotter_services.views.keys import Table

_SEARCHES_AT_ONCE = 2
_NICENESS = 5


class Past:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._searches = asyncio.Semaphore(_SEARCHES_AT_ONCE)
        self._rebuilding = asyncio.Lock()

    async def stretches_with(self, pool: str, name: str) -> list[Stretch]:
        async with self._searches:
            return await asyncio.to_thread(stretches_with, self._of(pool), name)

    async def state_at(self, pool: str, moment: Moment, only: Filter, caller: Caller) -> bytes:
        """As JSON. A ledger may be large, so there is one at a time, in a process of its own."""
        async with self._rebuilding:
            return await call_apart(partial(_state_at, self._of(pool), moment, only, caller), _NICENESS)

    def _of(self, pool: str) -> Settings:
        return self._settings.model_copy(update={"pool": pool})


def _state_at(settings: Settings, moment: Moment, only: Filter, caller: Caller) -> bytes:
    with PoolLog(settings) as log:
        state = describe_state(state_at(log, moment), only)
    tables = {str(table): [shown_to(caller, row) for row in state[table]] for table in Table}
    return encode(pool_row_for(caller, state) | tables)
