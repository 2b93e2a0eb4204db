"""The decisions of a live pool as the gateway shows them, read to where they end when reading starts."""

from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from typing import NoReturn

from rich.progress import Progress

from allotter import AllotterError, BlockingClient, Decision, Settings
from allotter.envelope import Envelope
from allotter_services.history.log import Log, checked_decision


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
        end = client.position()
        task = self._progress.add_task("decisions", total=end)
        for decision in islice(self.enter_context(closing(client.follow())), end):
            self._progress.advance(task)
            yield checked_decision(decision)

    def place(self, command: Envelope) -> str:
        return f"offset {command.offset}"
