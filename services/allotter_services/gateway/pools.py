"""The gateway's connections: one client for each pool that has been used, and the views of them all."""

import asyncio
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from typing import Any

from allotter import Client, Decision, NoSuchPool, Refusal, Settings, TimedOut, Unreachable, kafka
from allotter.client.outgoing import fresh_id
from allotter.commands import Command, Tick
from allotter.envelope import command_event
from allotter_services.gateway.index.copies import Indexes
from allotter_services.gateway.liveness import AllocatorWatches
from allotter_services.gateway.past import Past
from allotter_services.gateway.problems import Refused
from allotter_services.gateway.shared_call import SharedCall
from allotter_services.gateway.streaming.feed import Feed
from allotter_services.gateway.streaming.streams import MOST_STREAMS, Streams
from allotter_services.views.reader import View, Views
from allotter_services.views.results import NoView, Row, ViewBehind

KAFKA_SECONDS = 4
_CATCH_UP_SECONDS = 5


class Pools:
    def __init__(self, settings: Settings, views: Views, most_streams: int = MOST_STREAMS) -> None:
        self.settings = settings.model_copy(update={"gateway": None})  # its own clients talk to Kafka
        self.streams = Streams(self.settings, most_streams)
        self.names = SharedCall(self._list_names)
        self.indexes = Indexes()
        self.past = Past(self.settings)
        self.watches = AllocatorWatches(self.settings, self.feed, self._tick)
        self._views = views
        self._clients: dict[str, Client] = {}

    async def aclose(self) -> None:
        await self.watches.aclose()
        await asyncio.gather(self.streams.aclose(), *(client.close() for client in self._clients.values()))

    async def check_servers(self) -> None:
        """Raises one `Unreachable` that names each server that is away."""
        outcomes = await asyncio.gather(self.names(), self._views.ping(), return_exceptions=True)
        if faults := [str(outcome) for outcome in outcomes if isinstance(outcome, Exception)]:
            raise Unreachable("; ".join(faults))

    async def _list_names(self) -> list[str]:
        async with kafka.answered(self.settings, KAFKA_SECONDS):
            return await kafka.list_pools(self.settings)

    async def require(self, pool: str) -> None:
        if pool not in await self.names():
            raise NoSuchPool(f"there is no pool {pool!r}; create it with `allotter pool create {pool}`")

    async def client(self, pool: str) -> Client:
        """Only a pool that exists gets one, so callers cannot fill the gateway with made-up names."""
        if pool not in self._clients:
            await self.require(pool)
            self._clients.setdefault(pool, Client(self.settings, pool=pool))
        return self._clients[pool]

    @asynccontextmanager
    async def view(self, pool: str) -> AsyncIterator[View]:
        try:
            yield self._views.of(pool)
        except NoView:
            with suppress(Unreachable):  # Redis cannot tell a wrong name from a view that is still being built
                await self.require(pool)
            raise

    async def profile(self, pool: str, name: str) -> Mapping[str, Any]:
        async with self.view(pool) as view:
            _, row = await view.capacity()
        if name not in row["profiles"]:
            raise Refused(422, "unknown_name", f"the view of pool {pool!r} has no profile {name!r}")
        return dict(row["profiles"][name])

    async def work(self, pool: str, names: Sequence[str]) -> list[Row]:
        """The live and waiting work of these names."""
        async with self._current_view(pool) as view:
            return await view.find_work(names)

    async def queue_of_booking(self, pool: str, name: str) -> str | None:
        async with self._current_view(pool) as view:
            _, calendar = await view.calendar()
        return next((booking["queue"] for booking in calendar["bookings"] if booking["name"] == name), None)

    @asynccontextmanager
    async def _current_view(self, pool: str) -> AsyncIterator[View]:
        """Once it holds every decision so far."""
        latest = (await self.feed(pool)).latest
        async with self.view(pool) as view:
            try:
                await view.reach(latest, _CATCH_UP_SECONDS)
            except ViewBehind as error:
                raise Refused(503, "no_view", f"cannot tell whose work this is: {error}") from None
            yield view

    async def feed(self, pool: str) -> Feed:
        """The pool's feed, once it has read all that is committed now."""
        await self.client(pool)
        feed = self.streams.feed(pool)
        await feed.catch_up()
        return feed

    async def publish(self, pool: str, events: list[dict[str, Any]], *, seconds: float) -> list[int]:
        client = await self.client(pool)
        async with kafka.answered(self.settings, seconds):
            return await client.publish(events)

    async def _tick(self, pool: str) -> None:
        await self.publish(pool, [command_event(Tick(), source="/gateway", id=fresh_id())], seconds=KAFKA_SECONDS)

    async def submit(self, pool: str, command: Command, *, source: str, id: str, seconds: float) -> Decision:
        """The command's first reply, whatever it says."""
        client = await self.client(pool)
        try:
            async with kafka.answered(self.settings, seconds + KAFKA_SECONDS):  # `timeout` leaves out connecting
                return await client.submit(command, source=source, id=id, timeout=seconds)
        except Refusal as refusal:
            return refusal.decision
        except TimedOut as error:
            raise Refused(504, "no_reply", str(error), id=id) from None
        except Unreachable as error:
            raise Refused(503, "unreachable", str(error), id=id) from None
