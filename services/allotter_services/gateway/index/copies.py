"""Keeping each pool's indexes in step with its view, for as long as someone asks for them."""

import asyncio
from abc import ABC, abstractmethod
from typing import Generic, TypeVar

from allotter_services.gateway.index.hosts import HostIndex
from allotter_services.gateway.index.work import WorkIndex
from allotter_services.gateway.shared_call import SharedCall
from allotter_services.views.keys import WORK_CHANGES_KEPT, Table
from allotter_services.views.reader import View
from allotter_services.views.results import Changes

Index = TypeVar("Index", HostIndex, WorkIndex)

_IDLE_SECONDS = 600


class _Copy(ABC, Generic[Index]):
    """Rows are read a few at a time, which holds up neither Redis nor the gateway's other callers.

    So an index has every change up to its position, and perhaps some later ones.
    """

    tables: tuple[Table, ...]
    rows_at_once: int

    def __init__(self, view: View) -> None:
        self.current: SharedCall[tuple[Index, Changes]] = SharedCall(self._catch_up)
        self._view = view
        self._last: tuple[Index, Changes] | None = None

    @abstractmethod
    async def _emptied(self) -> Index: ...

    @abstractmethod
    async def _to_read(self, index: Index, before: Changes, now: Changes) -> list[str] | None:
        """The names that bring the index up to date, or None if it must be made anew."""

    async def _catch_up(self) -> tuple[Index, Changes]:
        now = await self._view.changes(self.tables[0], self._last[1].position.sequence if self._last else None)
        names = None
        if self._last:
            index, before = self._last
            if before.build == now.build and before.position.sequence <= now.position.sequence:
                names = await self._to_read(index, before, now)
        if names is None:
            index = await self._emptied()
            names = [name for table in self.tables for name in await self._view.names(table)]
        for start in range(0, len(names), self.rows_at_once):
            some = names[start : start + self.rows_at_once]
            position, rows = await self._view.encoded(self.tables, some)
            for name, row in zip(some, rows, strict=True):
                index.put(name, row, position.sequence)
        self._last = index, now
        return self._last


class _Hosts(_Copy[HostIndex]):
    tables = (Table.HOSTS,)
    rows_at_once = 100

    async def _emptied(self) -> HostIndex:
        return HostIndex((await self._view.capacity())[1]["types"])

    async def _to_read(self, index: HostIndex, before: Changes, now: Changes) -> list[str] | None:
        if now.position.sequence == before.position.sequence:
            return []
        if (await self._view.capacity())[1]["types"] != index.types:
            return None
        if now.host_removed_at <= before.position.sequence:
            return now.names
        return [*now.names, *index.hosts.keys() - await self._view.names(Table.HOSTS)]


class _Work(_Copy[WorkIndex]):
    tables = (Table.ALLOCATIONS, Table.WAITING)
    rows_at_once = 1000

    async def _emptied(self) -> WorkIndex:
        return WorkIndex()

    async def _to_read(self, index: WorkIndex, before: Changes, now: Changes) -> list[str] | None:
        return now.names if now.position.sequence - before.position.sequence < WORK_CHANGES_KEPT else None


class Indexes:
    def __init__(self) -> None:
        self._copies: dict[str, tuple[_Hosts, _Work, asyncio.TimerHandle]] = {}

    async def hosts(self, view: View) -> tuple[HostIndex, Changes]:
        return await (await self._of(view))[0].current()

    async def work(self, view: View) -> tuple[WorkIndex, Changes]:
        return await (await self._of(view))[1].current()

    async def _of(self, view: View) -> tuple[_Hosts, _Work]:
        if view.pool not in self._copies:
            await view.position()  # so that callers cannot fill the gateway with made-up pools
        if view.pool in self._copies:
            hosts, work, expiry = self._copies[view.pool]
            expiry.cancel()
        else:
            hosts, work = _Hosts(view), _Work(view)
        expiry = asyncio.get_running_loop().call_later(_IDLE_SECONDS, self._copies.pop, view.pool)
        self._copies[view.pool] = hosts, work, expiry
        return hosts, work
