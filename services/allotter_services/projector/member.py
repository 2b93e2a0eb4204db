"""The Faust agent, which hands each batch to its pool, and the consumer group, which says which pools are ours."""

import asyncio
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Generic, Protocol, TypeVar

from faust.types import TP, StreamT

from allotter.settings import Settings
from allotter_services.projector.faust_driver import DecisionsApp
from allotter_services.projector.fetching import Batch, Cursor


class Recipient(Protocol):
    """What takes the decisions of one pool."""

    @property
    def cursor(self) -> Cursor | None: ...

    def take(self, batch: Batch) -> None: ...

    def stop(self) -> None: ...


R = TypeVar("R", bound=Recipient)


class Member(Generic[R]):
    """One of the projectors that share a prefix's pools. It makes a recipient for each pool that it is given."""

    def __init__(self, settings: Settings, new_recipient: Callable[[str], R]) -> None:
        self._settings = settings
        self._new_recipient = new_recipient
        self.pools: dict[str, R] = {}  # replaced, never changed, because other threads read it
        self.joined = False

    async def run(self) -> None:
        """Until cancelled. Raises if Faust crashes, which would otherwise leave the process alive and idle."""
        with TemporaryDirectory(prefix="allotter-projector-") as scratch:
            app = DecisionsApp(self._settings, self._cursor_of, Path(scratch))
            app.agent(app.batches, name="project")(self._project)
            app.on_partitions_assigned.connect(self._on_assigned)  # type: ignore[arg-type]
            running = asyncio.create_task(_until_stopped(app))
            try:
                await asyncio.shield(running)  # Faust's services swallow a cancellation
                raise RuntimeError("Faust stopped") from app.crash_reason
            finally:
                self._hold([])
                await app.stop()

    async def _project(self, stream: StreamT[Batch]) -> None:
        async for event in stream.events():
            if recipient := self.pools.get(_pool_of(event.message.topic)):
                recipient.take(event.message.value)

    def _cursor_of(self, topic: str) -> Cursor | None:
        recipient = self.pools.get(_pool_of(topic))
        return recipient.cursor if recipient else None

    async def _on_assigned(self, _app: DecisionsApp, assigned: set[TP], **_: Any) -> None:
        self._hold([_pool_of(partition.topic) for partition in assigned])
        self.joined = True

    def _hold(self, pools: list[str]) -> None:
        """A rebalance revokes every pool and returns most of them. Those keep their ledgers."""
        for pool in self.pools.keys() - set(pools):
            self.pools[pool].stop()
        self.pools = {pool: self.pools.get(pool) or self._new_recipient(pool) for pool in pools}


async def _until_stopped(app: DecisionsApp) -> None:
    await app.start()
    await app.wait_until_stopped()


def _pool_of(topic: str) -> str:
    return topic.split(".")[-2]
