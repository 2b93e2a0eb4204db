"""Searching a stretch of a pool's log."""

import asyncio
from collections.abc import Awaitable, Callable

from allotter import AllotterError, Unreachable
from allotter_services.gateway.streaming.cache import Event

Batches = Callable[[int, Event | None], Awaitable[list[Event]]]


async def search(batches: Batches, first: int, last: int, keep: Callable[[Event], bool]) -> list[Event] | None:
    """The news among these ids that `keep` takes, oldest first. None if the log no longer reaches back so far."""
    found: list[Event] = []
    previous = None
    try:
        while first <= last:
            events = await batches(first, previous)
            found += [event for event in events if event.id <= last and event.is_news and keep(event)]
            previous, first = events[-1], events[-1].id + 1
            await asyncio.sleep(0)  # a batch that is in memory does not yield
    except Unreachable:
        raise
    except AllotterError:
        return None
    return found
