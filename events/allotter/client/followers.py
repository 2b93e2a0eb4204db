"""Closing a client's iterators along with it."""

import asyncio
import weakref
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress

from allotter.decisions import Decision


class Followers:
    """The iterators that a client has handed out, so that closing it leaves none of their connections behind."""

    def __init__(self) -> None:
        # Weakly, so that one dropped by a `break` leaves its group at once.
        self._open: dict[asyncio.Event, weakref.ref[AsyncGenerator[Decision]]] = {}

    def track(self, decisions: AsyncGenerator[Decision]) -> AsyncGenerator[Decision]:
        async def tracked() -> AsyncGenerator[Decision]:
            closed = asyncio.Event()
            self._open[closed] = reference
            try:
                async with aclosing(decisions):
                    async for decision in decisions:
                        yield decision
            finally:
                del self._open[closed]
                closed.set()

        follower = tracked()
        reference = weakref.ref(follower)
        return follower

    async def aclose(self) -> None:
        for closed, reference in list(self._open.items()):
            if follower := reference():
                with suppress(RuntimeError):  # another task is waiting in it, and ending it is up to that task
                    await follower.aclose()
            else:  # asyncio is closing it
                await closed.wait()
