"""Writing one pool's view: first a draft, which is published when whole, and from then on the view itself."""

import secrets
import time
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from msgspec.json import encode
from redis.asyncio import Redis
from redis.commands.core import AsyncScript

from allotter.times import format_time
from allotter_services.codec.rows import calendar_rows, pool_row, queue_rows
from allotter_services.projector import scripts
from allotter_services.projector.replica import Replica
from allotter_services.views.connection import answered
from allotter_services.views.keys import FORMAT, WORK_CHANGES_KEPT, Keys, Table
from allotter_services.views.rows import describer, entries


class ViewLost(Exception):
    """Redis no longer holds what this writer wrote."""


class Fenced(Exception):
    """Another projector has claimed the view."""


@dataclass(frozen=True, slots=True)
class Step:
    """One atomic write, as of one position of the ledger."""

    sequence: int
    current_at: float
    arguments: list[bytes]
    sizes: list[int]  # of the tables and the calendar afterwards, once the view is whole


class Writer:
    """One build of a view. After any failure, what Redis holds is unknown: make a new one."""

    def __init__(self, client: Redis, keys: Keys) -> None:
        self._client = client
        self._keys = keys
        self._claim, self._write, self._publish = map(
            client.register_script, (scripts.CLAIM, scripts.WRITE, scripts.PUBLISH)
        )
        self._identity = secrets.token_hex(8)
        self._turns = 0
        self._published = False
        self._changes_since = 0
        self._calendar_revision = -1

    async def claim(self) -> int:
        """Fence every earlier writer and start an empty draft. Returns the sequence that readers are shown."""
        keys = self._keys
        with answered(self._client):
            return int(await self._claim([keys.writer, keys.position, *keys.draft.of_view()], [self._turn()]) or 0)

    def prepare(self, replica: Replica, names: Mapping[Table, Collection[str]]) -> Step:
        """The step that brings these rows, the summaries and the position up to the ledger."""
        ledger, current_at = replica.ledger, replica.cursor.current_at
        tables, rows = [], []
        for table in Table:
            present, row_of = entries(ledger, table), describer(ledger, table)
            put = [name for name in names.get(table, ()) if name in present]
            drop = [name for name in names.get(table, ()) if name not in present]
            tables.append({"table": table.value, "put": put, "drop": drop})
            rows += [encode(row_of(present[name])) for name in put]
            if not self._published or (table is Table.HOSTS and drop):
                self._changes_since = ledger.sequence
        step = {
            "tables": tables,
            "sequence": str(ledger.sequence),  # Lua would round a long number
            "time": format_time(ledger.time),
            "changes_since": str(self._changes_since),
            "work": list(names.get(Table.ALLOCATIONS, ())) if self._published else [],
            "forget_work_until": str(ledger.sequence - WORK_CHANGES_KEPT),
            "format": str(FORMAT),
            "build": self._identity,
            "age_ms": max(time.time() - current_at, 0) * 1000,
        }
        summaries = [encode(pool_row(ledger)), encode(queue_rows(ledger))]
        if replica.calendar_revision != self._calendar_revision:  # it may be long, and seldom changes
            self._calendar_revision = replica.calendar_revision
            rows.append(encode(calendar_rows(ledger)))
        sizes = [*(len(entries(ledger, table)) for table in Table), 1]
        return Step(ledger.sequence, current_at, [encode(step), *summaries, *rows], sizes)

    async def write(self, step: Step) -> None:
        target = self._keys if self._published else self._keys.draft
        sizes = await self._take_turn(self._write, target.of_view(), step.arguments)
        if self._published and sizes != step.sizes:
            raise ViewLost("rows were deleted or evicted")

    async def publish(self) -> None:
        """Put the draft in the view's place."""
        await self._take_turn(self._publish, self._keys.of_view() + self._keys.draft.of_view(), [])
        self._published = True

    async def _take_turn(self, script: AsyncScript, keys: list[str], arguments: list[bytes]) -> list[int]:
        expected = self._turn()
        self._turns += 1
        with answered(self._client):
            answer: list[int] | bytes = await script([self._keys.writer, *keys], [expected, self._turn(), *arguments])
        if isinstance(answer, list):
            return answer
        if answer and not answer.startswith(self._identity.encode()):
            raise Fenced
        raise ViewLost("Redis was flushed or restarted")

    def _turn(self) -> str:
        return f"{self._identity}:{self._turns}"
