"""Hands a pool's commands to the process that decides them, far enough ahead that it never waits for Kafka."""

import asyncio
from collections import deque

from allotter import kafka
from allotter_services.allocator.batches import Batch
from allotter_services.allocator.sizes import Sizes
from allotter_services.allocator.state import PoolState
from allotter_services.allocator.state_process import StateProcess
from allotter_services.recovery.stamps import Stamps

_FETCHES_AHEAD = 3
# With fewer commands to decide, running ahead of the commit only makes tiny batches, which slow it down.
_BACKLOG = 500


class Feed:
    """`latest` is the last batch that was taken."""

    def __init__(self, commands: kafka.TopicReader, stamps: Stamps, state: StateProcess, first: Batch) -> None:
        self.latest = first
        self._commands, self._stamps, self._state = commands, stamps, state
        self._undecided = 0
        self._fetch_ends: deque[int] = deque()  # the last offset of each fetch that is not wholly decided
        self._turns: deque[asyncio.Future[Batch]] = deque()

    @property
    def turns(self) -> int:
        """How many batches are asked for and not yet taken."""
        return len(self._turns)

    @property
    def is_idle(self) -> bool:
        return not self._undecided

    @property
    def is_keeping_up(self) -> bool:
        return self._undecided < _BACKLOG

    async def position(self) -> int:
        return await self._commands.position()

    async def lag(self) -> int:
        unread = (self._commands.consumer.highwater(self._commands.partition) or 0) - await self.position()
        return self._undecided + max(0, unread)

    async def hand_over(self, seconds: float, sizes: Sizes) -> None:
        """Pass on what arrives within `seconds`, and ask for another batch if anything is undecided."""
        commands = []
        if len(self._fetch_ends) < _FETCHES_AHEAD and (records := await self._commands.poll(seconds, outage=None)):
            times = await self._stamps.times(records)
            commands = [(it.value, it.headers, it.offset, time) for it, time in zip(records, times, strict=True)]
            self._fetch_ends.append(records[-1].offset)
            self._undecided += len(records)
        if self._undecided:
            self._turns.append(self._state.call(PoolState.decide, commands, sizes))

    async def next_batch(self) -> Batch:
        self.latest = batch = await self._turns.popleft()
        self._undecided -= batch.commands
        while self._fetch_ends and self._fetch_ends[0] < batch.next_offset:
            self._fetch_ends.popleft()
        return batch
