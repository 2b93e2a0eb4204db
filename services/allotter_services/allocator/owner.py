"""The commit order: how one process comes to be a pool's only writer, and how it writes.

1. Start the pool's transactional producer, which fences every earlier one.
2. Commit an empty transaction, and read the decisions to their end. The ledger is now the committed state.
3. Check that the last command decided is still in the log, and read on from it.
   Decide, begin, send, await every send, commit.
4. On any error or missed deadline, raise. The caller drops the producer and the ledger, and starts over.

The next commands are decided while the last transaction commits, and the next transaction takes all that is decided by
then. So batches grow with the load, and a lone command waits for nothing, unless its sender allows it.
"""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from itertools import islice

from aiokafka.producer.message_accumulator import BatchBuilder

from allotter import kafka
from allotter.settings import Settings
from allotter_services.allocator.batches import Poison
from allotter_services.allocator.commands import open_commands
from allotter_services.allocator.decision_log import DecisionLog
from allotter_services.allocator.feeding import Feed
from allotter_services.allocator.metrics import PoolStatus, Role
from allotter_services.allocator.outbox import Outbox
from allotter_services.allocator.own_commands import OwnCommands, TickedStamps
from allotter_services.allocator.sends import pack
from allotter_services.allocator.snapshotting import Snapshotter
from allotter_services.allocator.state import PoolState
from allotter_services.allocator.topic_checks import TopicChecks

log = logging.getLogger(__name__)

# An open transaction holds every reader back, so the broker aborts one after this long.
_TRANSACTION_SECONDS = 10
# 64 MiB. One command's decisions span transactions only if they are more; any prefix of the log is a valid history.
_SENDS_PER_TRANSACTION = 128
# Deciding waits for Kafka once it is this far ahead.
_BATCHES_AHEAD = 16


class CoreRaised(Exception):
    """A command left the ledger part-changed. All before it is committed."""

    def __init__(self, poison: Poison) -> None:
        self.poison = poison


class Owner:
    """One unbroken term as a pool's writer. If `serve` returns, the state is the committed one."""

    def __init__(
        self,
        settings: Settings,
        decided: DecisionLog,
        checks: TopicChecks,
        status: PoolStatus,
        snapshotter: Snapshotter,
    ) -> None:
        self._settings = settings
        self._topics = settings.topics()
        self._decided = decided
        self._checks = checks
        self._status = status
        self._snapshotter = snapshotter
        self._producer = kafka.new_producer(
            settings,
            self._topics.decisions,
            transactional_id=f"{settings.topic_prefix}.{settings.pool}.allocator",
            transaction_timeout_ms=_TRANSACTION_SECONDS * 1000,
            retry_backoff_ms=20,
        )
        self._outbox = Outbox()
        self._committing: asyncio.Task[None] | None = None

    async def serve(self, owns: Callable[[], bool], poison: Poison) -> None:
        """Decide commands for as long as `owns()`, setting aside whatever made `poison` raise."""
        settings, decided = self._settings, self._decided
        async with self._sole_writer(), OwnCommands(settings) as own:
            stamps = TickedStamps(settings, own, self._checks)
            async with open_commands(settings, decided, stamps) as commands:
                first = await decided.state.call(PoolState.start_deciding, poison, self._checks.sizes)
                await own.record_limit(first.record_bytes, self._checks.sizes.record_bytes)
                self._status.next_offset = decided.next_command
                self._status.role = Role.OWNER
                log.info("took over", extra={"pool": settings.pool, "sequence": decided.sequence})
                await self._decide_while(owns, Feed(commands, stamps, decided.state, first), own)
        await decided.state.call(PoolState.stop_deciding)
        decided.rewind()

    @asynccontextmanager
    async def _sole_writer(self) -> AsyncIterator[None]:
        async with kafka.started(self._producer, self._settings):
            end = await self._uncommitted_end()
            # A restarted broker can leave the last owner's transaction open, and our first commit would then commit
            # its records too (KAFKA-20734). Let that happen now, before we read the log.
            await self._transact([self._producer.create_batch()])
            await self._decided.catch_up(end)
            await self._decided.catch_up()
            try:
                yield
            finally:
                if self._committing:
                    self._committing.cancel()
                    await asyncio.gather(self._committing, return_exceptions=True)

    async def _uncommitted_end(self) -> int:
        """Just after the last owner's commit, the committed end may still hide it. This end cannot."""
        topic = self._topics.decisions
        async with kafka.open_reader(self._settings, topic, isolation_level="read_uncommitted") as reader:
            return await reader.end()

    async def _decide_while(self, owns: Callable[[], bool], feed: Feed, own: OwnCommands) -> None:
        while owns():
            self._checks.require_safe()
            await own.record_limit(feed.latest.record_bytes, self._checks.sizes.record_bytes)
            seconds = await own.tick_if_due(feed.latest.next_due, await feed.position()) if feed.is_idle else 0
            await feed.hand_over(seconds, self._checks.sizes)
            self._status.lag = await feed.lag()
            is_keeping_up = feed.is_keeping_up
            await self._collect(feed, leave=0 if is_keeping_up else 1)
            if is_keeping_up or len(self._outbox.batches) >= _BATCHES_AHEAD:
                await self._await_commit()
            if self._snapshotter.is_due():
                await self._collect(feed, leave=0)
                await self._all_committed()  # a snapshot holds committed state alone
                self._snapshotter.start()
            self._status.observe(self._decided.state)
        await self._collect(feed, leave=0)
        await self._all_committed()

    async def _collect(self, feed: Feed, leave: int) -> None:
        """Start to commit what is decided, until only `leave` turns of deciding are still under way."""
        self._keep_committing()
        while feed.turns > leave:
            if (batch := await feed.next_batch()).values:
                self._outbox.add(batch)
            self._keep_committing()
            if batch.poison is not None:
                await self._all_committed()
                raise CoreRaised(batch.poison)

    def _keep_committing(self) -> None:
        """Raises if the last commit failed, so that nothing is written after it."""
        if self._committing and self._committing.done():
            self._committing.result()
            self._committing = None
        if self._outbox.is_due and not self._committing:
            self._committing = asyncio.create_task(self._commit_all())

    async def _all_committed(self) -> None:
        self._outbox.hurry()
        self._keep_committing()
        await self._await_commit()

    async def _await_commit(self) -> None:
        if self._committing:
            await self._committing

    async def _commit_all(self) -> None:
        while self._outbox.is_due:
            batches = self._outbox.take()
            values = [value for batch in batches for value in batch.values]
            heartbeats = sum(batch.heartbeats for batch in batches)
            began, sends = time.monotonic(), pack(values, heartbeats, self._checks.sizes.record_bytes)
            while transaction := list(islice(sends, _SENDS_PER_TRANSACTION)):
                last_offset = await self._transact(transaction)
            self._decided.advance(last_offset, values[-1], sum(map(len, values)))
            self._status.committed(batches, time.monotonic() - began)

    async def _transact(self, sends: list[BatchBuilder]) -> int:
        """Commit these records, and return the offset of the last."""
        producer = self._producer
        async with kafka.answered(self._settings, _TRANSACTION_SECONDS):
            await producer.begin_transaction()
            for send in sends:
                # A send that fails does not fail the commit, so each is awaited.
                sent = await (await producer.send_batch(send, self._topics.decisions, partition=0))
            await producer.commit_transaction()
        return int(sent.offset + send.record_count() - 1) if sent else -1
