"""What one run gives to each of its measures."""

import asyncio
import shutil
import sys
import tempfile
from collections.abc import Coroutine
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import Self, TypeVar

from allotter.errors import AllotterError
from allotter_services.local.servers import Kafka, Redis
from benchmarks.harness.traces import Trace, generated_trace, openb_trace
from tests.support.servers import shared_kafka

T = TypeVar("T")


class Run:
    """A server starts when a measure first asks for it, and stops when the run ends."""

    def __init__(self, openb: Path | None, quick: bool) -> None:
        self.openb, self.quick = openb, quick
        self.folder = Path(tempfile.mkdtemp(prefix="allotter-benchmarks-"))
        self._servers = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._servers.close()
        shutil.rmtree(self.folder)

    def size(self, full: T, *, quick: T) -> T:
        return quick if self.quick else full

    def on_servers(self, work: Coroutine[None, None, T]) -> T:
        _ = self.kafka, self.redis  # first, because installing one takes an event loop of its own
        return asyncio.run(work)

    @cached_property
    def trace(self) -> Trace:
        trace = openb_trace(self.openb, "default") if self.openb else generated_trace()
        return self.size(trace, quick=trace.thinned())

    @cached_property
    def kafka(self) -> str:
        """A broker of the run's own on the full JVM. A quick run makes do with the one that tests use."""
        if self.quick:
            return self._servers.enter_context(shared_kafka(self.folder / "kafka"))
        return self._servers.enter_context(Kafka(self.folder / "kafka")).address

    @cached_property
    def redis(self) -> str:
        (folder := self.folder / "redis").mkdir()
        return self._servers.enter_context(Redis(folder, arguments=["--save", ""])).url


def say(progress: str) -> None:
    print(f"  {progress}", file=sys.stderr, flush=True)


def confirm(holds: object, claim: str) -> None:
    """A figure counts only if the work that it stands for was done."""
    if not holds:
        raise AllotterError(f"the measure is void unless {claim}")
