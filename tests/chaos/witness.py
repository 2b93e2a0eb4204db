"""A consumer that follows the decisions through every fault, as one that acts on them would."""

import asyncio
import threading
from contextlib import aclosing, suppress

from allotter import Client, Unreachable


class Witness(threading.Thread):
    """`seen` is every decision so far. Whatever it has seen must still be in the log at the end."""

    def __init__(self, settings):
        super().__init__(daemon=True)
        self.seen = []
        self._settings = settings
        self._ending = threading.Event()

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self._ending.set()
        self.join()

    @property
    def decided_offset(self):
        return int(self.seen[-1]["causeoffset"]) if self.seen else -1

    def run(self):
        asyncio.run(self._watch())

    async def _watch(self):
        following = asyncio.create_task(self._follow())
        while not (self._ending.is_set() or following.done()):
            await asyncio.sleep(0.2)
        following.cancel()
        with suppress(asyncio.CancelledError):
            await following

    async def _follow(self):
        while True:
            with suppress(Unreachable):
                async with Client(self._settings) as client, aclosing(client.follow(len(self.seen) + 1)) as decisions:
                    async for decision in decisions:
                        self.seen.append(decision)
            await asyncio.sleep(0.5)
