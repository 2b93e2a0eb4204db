"""Reading a pool's view. Each read of rows is one atomic step in Redis, and none writes anything."""

import asyncio
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import Any, Self

from msgspec.json import decode
from redis.asyncio import Redis
from redis.asyncio.client import Pipeline

from allotter.errors import AllotterError
from allotter.settings import Settings
from allotter_services.accounts.question import Question
from allotter_services.views.connection import answered, connect, ping
from allotter_services.views.filters import EVERY_ROW, Filter
from allotter_services.views.keys import FORMAT, Keys, Table
from allotter_services.views.outlook import add_outlooks, with_outlook
from allotter_services.views.results import Changes, Contents, NoView, Page, Position, Row, ViewBehind
from allotter_services.views.usage import Books

LARGEST_PAGE = 10_000
_WHOLE_TABLE_SECONDS = 120
_COPIES_AT_ONCE = 2  # whole tables may take gigabytes
_FIRST_POLL_SECONDS = 0.01
_LONGEST_POLL_SECONDS = 0.25

# The rows, in the hash KEYS[2], of the names that ZRANGE finds in KEYS[1].
_ROWS_IN_RANGE = """#!lua flags=no-writes
local rows = {}
for i, name in ipairs(redis.call('ZRANGE', KEYS[1], unpack(ARGV))) do
  rows[i] = redis.call('HGET', KEYS[2], name)
end
return rows
"""


class Views:
    """The views of every pool in one Redis. Use it with `async with`; tasks may share it."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._client = connect(settings)
        self._patient_client = connect(settings, seconds=_WHOLE_TABLE_SECONDS)
        self._copies = asyncio.Semaphore(_COPIES_AT_ONCE)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._client.aclose()
        await self._patient_client.aclose()

    async def ping(self) -> None:
        await ping(self._client)

    def of(self, pool: str | None = None) -> "View":
        topics = self._settings.topics(pool)
        return View(topics.pool, Keys.of(topics.prefix, topics.pool), self._client, self._patient_client, self._copies)


class View:
    """One pool's view. Reads raise `NoView` while there is no whole one, and `Unreachable` without Redis."""

    def __init__(self, pool: str, keys: Keys, client: Redis, patient_client: Redis, copies: asyncio.Semaphore) -> None:
        self.pool = pool
        self._keys = keys
        self._client = client
        self._patient_client = patient_client
        self._copies = copies

    async def position(self) -> Position:
        position, _ = await self._read(lambda _: None)
        return position

    async def reach(self, sequence: int, seconds: float) -> Position:
        """Wait until there is a view that holds the decision with this id."""
        pause = _FIRST_POLL_SECONDS
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while True:
                    with suppress(NoView):
                        if (position := await self.position()).sequence >= sequence:
                            return position
                    await asyncio.sleep(pause)
                    pause = min(2 * pause, _LONGEST_POLL_SECONDS)
        if (position := await self.position()).sequence < sequence:
            raise ViewBehind(f"the view of pool {self.pool!r} is at decision {position.sequence}, not {sequence}")
        return position

    async def capacity(self) -> tuple[Position, Row]:
        position, [row] = await self._read(lambda read: read.get(self._keys.capacity))
        return position, decode(row)

    async def queues(self) -> tuple[Position, list[Row]]:
        position, [rows] = await self._read(lambda read: read.get(self._keys.queues))
        return position, decode(rows)

    async def calendar(self) -> tuple[Position, Row]:
        position, [entries] = await self._read(lambda read: read.get(self._keys.calendar))
        if entries is None:
            raise NoView(f"the view of pool {self.pool!r} has lost its calendar, and is being built again")
        return position, decode(entries)

    async def find(self, table: Table, name: str) -> tuple[Position, Row | None]:
        position, [row] = await self._read(lambda read: read.hget(self._keys.rows(table), name))
        return position, row and (await self._present(table, [row]))[0]

    async def find_work(self, names: Sequence[str]) -> list[Row]:
        """The allocations and waiting requests that have any of these names."""
        keys = [self._keys.rows(Table.ALLOCATIONS), self._keys.rows(Table.WAITING)]
        _, [live, waiting] = await self._read(lambda read: [read.hmget(key, list(names)) for key in keys])
        return [*map(decode, filter(None, live)), *await self._present(Table.WAITING, filter(None, waiting))]

    async def page(self, table: Table, *, after: str | None = None, limit: int = 100, only: Filter = EVERY_ROW) -> Page:
        """Rows in the order of their names. A row that lives throughout is on exactly one page."""
        if not 1 <= limit <= LARGEST_PAGE:
            raise AllotterError(f"a page has 1 to {LARGEST_PAGE} rows, not {limit}")
        if only:
            return (await self.contents(table, only=only)).page(table, after, limit)
        names, rows = self._keys.names(table), self._keys.rows(table)
        span = ("-" if after is None else f"({after}", "+", "BYLEX", "LIMIT", "0", str(limit + 1))
        position, [found, total] = await self._read(
            lambda read: (read.eval(_ROWS_IN_RANGE, 2, names, rows, *span), read.hlen(rows))
        )
        page = await self._present(table, found[:limit])
        return Page(position, page, total, page[-1]["name"] if len(found) > limit else None)

    async def changes(self, table: Table, since: int | None) -> Changes:
        """Of the hosts, or for any other table, of all work. With no `since`, it has no names."""
        keys = self._keys
        changed = keys.changed_hosts if table is Table.HOSTS else keys.changed_work
        after = "+inf" if since is None else f"({since}"
        position, [names, (build, removed_at)] = await self._read(
            lambda read: (
                read.zrangebyscore(changed, after, "+inf"),
                read.hmget(keys.position, "build", "changes_since"),
            )
        )
        return Changes(position, build.decode(), [name.decode() for name in names], int(removed_at))

    async def names(self, table: Table) -> list[str]:
        _, [names] = await self._read(lambda read: read.hkeys(self._keys.rows(table)))
        return [name.decode() for name in names]

    async def encoded(self, tables: Sequence[Table], names: list[str]) -> tuple[Position, list[bytes | None]]:
        """For each name, its row as stored in the first of these tables that has one."""
        position, found = await self._read(lambda read: [read.hmget(self._keys.rows(it), names) for it in tables])
        return position, [next(filter(None, rows), None) for rows in zip(*found, strict=True)]

    async def contents(self, *tables: Table, only: Filter = EVERY_ROW) -> Contents:
        """Capacity, queues and the rows of these tables. Redis serves no one else while it copies them whole."""
        await self.position()  # so that a frozen Redis is reported in seconds
        async with self._copies:
            contents = await self._copy(only.tables_for(tables))
            return await asyncio.to_thread(only.select, contents, tables) if only else contents

    async def usage(self, question: Question) -> tuple[Position, Row]:
        books = Books(self.pool, self._keys.usage, self._client)
        await books.reach(sequence := (await self.position()).sequence)
        async with self._copies:
            return await books.answer(question, sequence)

    async def _present(self, table: Table, encoded: Iterable[bytes]) -> list[Row]:
        """The rows, and those of waiting requests with their outlooks."""
        rows = list(map(decode, encoded))
        if table is not Table.WAITING or not rows:
            return rows
        _, [outlooks] = await self._read(lambda read: read.hmget(self._keys.outlook, [row["name"] for row in rows]))
        return list(map(with_outlook, rows, outlooks))

    async def _copy(self, tables: Sequence[Table]) -> Contents:
        keys = self._keys

        def ask(read: Pipeline) -> None:
            read.mget(keys.capacity, keys.queues)
            for table in tables:
                read.hgetall(keys.rows(table))
            if Table.WAITING in tables:
                read.hgetall(keys.outlook)

        position, [(capacity, queues), *found] = await self._read(ask, self._patient_client)
        if Table.WAITING in tables:
            await asyncio.to_thread(add_outlooks, found[tables.index(Table.WAITING)], found.pop())
        encoded = {table: [rows[name] for name in sorted(rows)] for table, rows in zip(tables, found, strict=True)}
        return Contents(position, decode(capacity), decode(queues), encoded)

    async def _read(self, ask: Callable[[Pipeline], object], client: Redis | None = None) -> tuple[Position, list[Any]]:
        """The answers to the commands that `ask` queues, in one transaction with the position."""
        read = (client or self._client).pipeline(transaction=True)
        read.hmget(self._keys.position, ["sequence", "time", "current_at", "format"])
        read.time()
        ask(read)
        with answered(self._client):
            (sequence, time, current_at, form), (seconds, microseconds), *answers = await read.execute()
        if sequence is None:
            raise NoView(f"Redis has no view of pool {self.pool!r}: the pool is unknown, or no projector has built it")
        if int(form or 1) < FORMAT:
            raise NoView(f"an older release wrote the view of pool {self.pool!r}: upgrade the projector to rebuild it")
        age = seconds * 1000 + microseconds // 1000 - int(current_at)
        return Position(int(sequence), time.decode(), max(age, 0) / 1000), answers
