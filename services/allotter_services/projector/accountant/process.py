"""The projector's side: starting the accountant, telling it which pools are ours, and starting it again if it dies."""

import asyncio
import logging
import sys
import time
from asyncio.subprocess import PIPE
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import partial
from typing import NoReturn

from msgspec.json import decode, encode
from pydantic import SecretStr

from allotter.settings import Settings
from allotter_services.projector import metrics

log = logging.getLogger(__name__)

LONGEST_LINE = 2**24
_WORD_SECONDS = 0.25
_RESTART_SECONDS = 1
_END_SECONDS = 5


class Accountant:
    def __init__(self, settings: Settings, pools: Callable[[], Collection[str]]) -> None:
        self._settings, self._pools = settings, pools
        self._current_at: dict[str, float] = {}

    async def run(self) -> NoReturn:
        while True:
            try:
                cause = f"it ended with status {await self._run_once()}"
            except OSError as error:
                cause = str(error)
            log.error("the accountant must be started again", extra={"cause": cause})
            await asyncio.sleep(_RESTART_SECONDS)

    async def _run_once(self) -> int:
        command = (sys.executable, "-P", "-m", __name__.rpartition(".")[0])
        process = await asyncio.create_subprocess_exec(*command, stdin=PIPE, stdout=PIPE, limit=LONGEST_LINE)
        assert process.stdin and process.stdout
        try:
            with suppress(ConnectionError, asyncio.IncompleteReadError):
                await self._converse(process.stdin, process.stdout)
            return await process.wait()
        finally:
            with suppress(ProcessLookupError):
                process.kill()
            with suppress(TimeoutError):  # reaped here, so that nothing outlives the projector
                await asyncio.wait_for(process.wait(), _END_SECONDS)

    async def _converse(self, says: asyncio.StreamWriter, hears: asyncio.StreamReader) -> NoReturn:
        level = logging.getLevelName(log.getEffectiveLevel()).lower()
        says.write(encode({"settings": dict(self._settings), "log_level": level}, enc_hook=_as_text) + b"\n")
        while True:
            self._watch(pools := list(self._pools()))
            says.write(encode(pools) + b"\n")
            await says.drain()
            self._current_at |= decode(await hears.readuntil())
            await asyncio.sleep(_WORD_SECONDS)

    def _watch(self, pools: list[str]) -> None:
        for pool in self._current_at.keys() - set(pools):
            metrics.USAGE_AGE.remove(pool)
            del self._current_at[pool]
        for pool in set(pools) - self._current_at.keys():
            self._current_at[pool] = time.time()
            metrics.USAGE_AGE.labels(pool).set_function(partial(self._age_of, pool))

    def _age_of(self, pool: str) -> float:
        now = time.time()
        return now - self._current_at.get(pool, now)


def _as_text(value: object) -> str:
    return value.get_secret_value() if isinstance(value, SecretStr) else str(value)
