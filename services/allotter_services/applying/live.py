"""Reading a live pool, and sending it a plan: through Kafka and Redis, or through the gateway."""

import asyncio
from collections.abc import Sequence
from contextlib import aclosing

from allotter import AllotterError, Client, TimedOut
from allotter.client.outgoing import CLI_SOURCE
from allotter.decisions import IGNORED, REJECTED, Decision
from allotter.settings import Settings
from allotter_services.applying.plans import Data
from allotter_services.views.keys import Table
from allotter_services.views.opening import open_view
from allotter_services.views.results import Contents

_CATCH_UP_SECONDS = 10
_QUIET_SECONDS = 30


async def read_pool(settings: Settings, tables: Sequence[Table] = ()) -> Contents:
    """A view that holds every decision made so far."""
    async with Client(settings) as client, open_view(settings) as view:
        await view.reach(await client.position(), _CATCH_UP_SECONDS)
        contents = await view.contents(*tables)
    if "configuration" not in contents.capacity:
        cause = "it needs an admin token, and " if settings.uses_gateway else "it needs "
        raise AllotterError(f"the pool's configuration is not shown: {cause}a projector of this version")
    return contents


async def send_stages(settings: Settings, stages: list[list[Data]]) -> tuple[int, list[Decision]]:
    """How many commands were accepted, and the refusals of the stage that it stopped at."""
    accepted = 0
    async with Client(settings, source=CLI_SOURCE) as client:
        for stage in stages:
            refusals = [reply for reply in await _replies(client, stage) if reply["type"] in (REJECTED, IGNORED)]
            accepted += len(stage) - len(refusals)
            if refusals:
                return accepted, refusals
    return accepted, []


async def _replies(client: Client, commands: list[Data]) -> list[Decision]:
    start, replies = await client.position() + 1, []
    undecided = set(await client.publish(commands))
    async with aclosing(client.follow(start)) as decisions:
        while undecided:
            try:
                decision = await asyncio.wait_for(anext(decisions), _QUIET_SECONDS)
            except TimeoutError:
                raise TimedOut(f"{len(undecided)} commands are sent but undecided; is an allocator running?") from None
            if decision["reply"] and int(decision["causeoffset"]) in undecided:
                undecided.remove(int(decision["causeoffset"]))
                replies.append(decision)
    return replies
