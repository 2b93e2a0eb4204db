"""Streams commands through a stack, and reads back what the pool then holds."""

from collections.abc import Callable, Sequence

from allotter import Client
from allotter.commands import Command
from allotter.envelope import command_event
from allotter.settings import Settings
from allotter_services.views.keys import Table
from allotter_services.views.reader import Views
from allotter_services.views.results import Contents

_BATCH = 200
_PATIENCE_SECONDS = 120


async def stream(settings: Settings, commands: Sequence[Command], decided: Callable[[int], None]) -> Contents:
    """`decided` is told the size of each batch as its decisions are committed."""
    # With fixed ids, a second demo in one folder is a duplicate of the first.
    events = [command_event(command, source="/demo", id=str(number)) for number, command in enumerate(commands)]
    async with Client(settings) as client, Views(settings) as views:
        for start in range(0, len(events), _BATCH):
            batch = events[start : start + _BATCH]
            await client.publish(batch[:-1])
            await client.submit(batch[-1], timeout=_PATIENCE_SECONDS)
            decided(len(batch))
        view = views.of()
        await view.reach(await client.position(), _PATIENCE_SECONDS)
        return await view.contents(Table.ALLOCATIONS, Table.WAITING)
