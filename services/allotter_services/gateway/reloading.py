"""Taking up a changed tokens file or certificate with no restart."""

import asyncio
import logging
from collections.abc import Callable, Sequence
from pathlib import Path

from allotter import AllotterError
from allotter_services.gateway.metrics import FAULTY_FILES

log = logging.getLogger(__name__)

_LOOK_SECONDS = 0.25


class Reloader:
    """It compares contents, so an edit, a rename and a moved link are all seen. A fault leaves the old in force."""

    def __init__(self, what: str, paths: Sequence[Path], load: Callable[[], None]) -> None:
        self._what, self._paths, self._load = what, paths, load
        self._is_pipe = any(path.exists() and not path.is_file() for path in paths)  # which can be read only once
        self._loaded = None if self._is_pipe else self._contents()
        load()
        FAULTY_FILES.labels(what).set(0)

    async def run(self) -> None:
        seen = self._loaded
        while not self._is_pipe:
            await asyncio.sleep(_LOOK_SECONDS)
            before, seen = seen, await asyncio.to_thread(self._contents)
            if seen == before != self._loaded:  # the same twice, so that it is not still being written
                self._loaded = seen
                await self._reload()

    async def _reload(self) -> None:
        try:
            await asyncio.to_thread(self._load)
        except AllotterError as error:
            FAULTY_FILES.labels(self._what).set(1)
            log.error("cannot reload the %s, so the old stays in force", self._what, extra={"cause": str(error)})
        else:
            FAULTY_FILES.labels(self._what).set(0)
            log.info("reloaded the %s", self._what)

    def _contents(self) -> list[bytes] | None:
        try:
            return [path.read_bytes() for path in self._paths]
        except OSError:
            return None
