"""The decisions of a live pool as the gateway shows them, read to where they end when reading starts."""

from collections.abc import Iterator
from contextlib import aclosing, closing
from itertools import islice
from typing import Any, NoReturn

from msgspec.json import decode
from rich.progress import Progress

from allotter import AllotterError, BlockingClient, Decision, Settings
from allotter.client.gateway.session import Session
from allotter.envelope import Envelope
from allotter_services.history import blocking
from allotter_services.history.log import Log, checked_decision
from allotter_services.views.filters import Filter
from allotter_services.views.remote import WHOLE_TABLE_SECONDS, query_of


class GatewayLog(Log):
    has_commands = False

    def __init__(self, settings: Settings, progress: Progress | None = None) -> None:
        super().__init__(progress)
        self.pool = settings.pool
        self._settings = settings

    def commands(self) -> NoReturn:
        raise AllotterError("the gateway does not serve a pool's commands; give --kafka to read them there")

    def decisions(self) -> Iterator[Decision]:
        client = self.enter_context(BlockingClient(self._settings))
        yield from self._read(client, [(1, client.position())])

    def mentioning(self, name: str) -> Iterator[Decision]:
        items = self._get("mentions", name=name.encode(errors="replace").decode())["items"]
        stretches = [(it["first"], it["last"]) for it in items]
        return self._read(self.enter_context(BlockingClient(self._settings)), stretches)

    def described_at(self, at: str | None, only: Filter) -> dict[str, Any]:
        """As `describe_state` gives it. The gateway has the checkpoints, so it rebuilds the state."""
        return self._get("state", **query_of(only), **({} if at is None else {"at": at}))

    def place(self, command: Envelope) -> str:
        return f"offset {command.offset}"

    def _read(self, client: BlockingClient, stretches: list[tuple[int, int]]) -> Iterator[Decision]:
        task = self._progress.add_task("decisions", total=sum(last + 1 - first for first, last in stretches))
        for first, last in stretches:
            with closing(client.follow(first)) as decisions:
                for decision in islice(decisions, last + 1 - first):
                    self._progress.advance(task)
                    yield checked_decision(decision)

    def _get(self, route: str, **query: Any) -> dict[str, Any]:
        async def get() -> bytes:
            async with aclosing(Session(self._settings)) as session:
                return await session.get(f"pools/{self.pool}/{route}", query, seconds=WHOLE_TABLE_SECONDS)

        return decode(blocking.run(get()), type=dict[str, Any])
