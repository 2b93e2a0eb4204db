"""The connection to the pool. Commands go in batches, and the mirror shows one's outcome before the next is made."""

import asyncio
from contextlib import aclosing

from allotter import Client, Settings, TimedOut
from allotter.commands import Command, Tick
from allotter.decisions import DENIED, REJECTED, Decision, Reason
from allotter_services.kubernetes.api.connection import Json
from allotter_services.kubernetes.pool.mirror import Mirror
from allotter_services.views.keys import Table
from allotter_services.views.opening import open_view

_VIEW_SECONDS = 60
_QUIET_SECONDS = 30


def command(kind: type[Command], **data: object) -> Json:
    """The allocator validates it, and a rejection is shown on the pod that it was for."""
    return {"type": kind.TYPE, "data": data}


class Link:
    def __init__(self, settings: Settings, client: Client, mirror: Mirror) -> None:
        self._settings, self._client, self._mirror = settings, client, mirror
        self._position = 0
        self._decided = -1  # the offset of the last command that the mirror shows
        self._progress = asyncio.Event()
        self._refusals: dict[int, Reason] | None = None  # by offset, while a batch is out

    async def load(self) -> dict[str, list[str]]:
        """Fills the mirror, and gives each host's traits. The tick is decided after whatever an earlier leader sent."""
        tick = await self._client.submit(Tick())
        async with open_view(self._settings) as view:
            await view.reach(int(tick["id"]), _VIEW_SECONDS)
            contents = await view.contents(Table.HOSTS, Table.ALLOCATIONS, Table.WAITING)
        rows = [*contents.rows(Table.ALLOCATIONS), *contents.rows(Table.WAITING)]
        self._mirror.load(contents.capacity["configuration"], rows)
        self._position = contents.position.sequence
        return {host["name"]: host["traits"] for host in contents.rows(Table.HOSTS)}

    async def follow(self) -> None:
        """A command's decisions are applied together, so that a victim's end is never seen without its successor."""
        unfinished: list[Decision] = []
        async with aclosing(self._client.follow(self._position + 1)) as decisions:
            async for decision in decisions:
                unfinished.append(decision)
                if decision["causelast"]:
                    self._apply(unfinished)
                    unfinished = []

    async def settle(self, commands: list[Json]) -> list[tuple[Json, Reason]]:
        """Sends the commands, waits until all are decided, and gives those that were rejected or denied."""
        refusals = self._refusals = {}
        offsets = await self._client.publish(commands)
        while self._decided < offsets[-1]:
            self._progress.clear()
            try:
                await asyncio.wait_for(self._progress.wait(), _QUIET_SECONDS)
            except TimeoutError:
                raise TimedOut(f"no decision in {_QUIET_SECONDS} s; is an allocator running?") from None
        self._refusals = None
        return [(it, refusals[offset]) for it, offset in zip(commands, offsets, strict=True) if offset in refusals]

    def _apply(self, decisions: list[Decision]) -> None:
        self._decided = int(decisions[-1]["causeoffset"])
        for decision in decisions:
            self._mirror.apply(decision)
            if decision["reply"] and decision["type"] in (REJECTED, DENIED) and self._refusals is not None:
                self._refusals[self._decided] = decision["data"]["reason"]
        self._progress.set()
