"""Reading a pool's view through the gateway, with the calls and the results of `View`."""

import time
from typing import Any

from msgspec import Raw
from msgspec.json import decode

from allotter.client.gateway.problems import code_of
from allotter.client.gateway.session import Session
from allotter.errors import AllotterError
from allotter.times import format_time
from allotter_services.accounts.question import Question
from allotter_services.views.filters import EVERY_ROW, Filter
from allotter_services.views.keys import Table
from allotter_services.views.results import Contents, NoView, Page, Position, Row, ViewBehind

_LARGEST_PAGE = 1000
WHOLE_TABLE_SECONDS = 150
_ERRORS = {"no_view": NoView, "view_behind": ViewBehind}


class RemoteView:
    def __init__(self, pool: str, session: Session) -> None:
        self.pool = pool
        self._session = session

    async def position(self) -> Position:
        return (await self.capacity())[0]

    async def reach(self, sequence: int, seconds: float) -> Position:
        """The gateway waits a few seconds each time that it is asked."""
        deadline = time.monotonic() + seconds
        while True:
            try:
                return _position(decode(await self._get("capacity", at_least=sequence)))
            except (NoView, ViewBehind):
                if time.monotonic() > deadline:
                    raise

    async def capacity(self) -> tuple[Position, Row]:
        row = decode(await self._get("capacity"))
        return _position(row), {field: row[field] for field in row if field not in ("age_seconds", "stale")}

    async def queues(self) -> tuple[Position, list[Row]]:
        answer = decode(await self._get("queues"))
        return _position(answer), answer["items"]

    async def calendar(self) -> tuple[Position, Row]:
        answer = decode(await self._get("calendar"))
        return _position(answer), _without_position(answer)

    async def find(self, table: Table, name: str) -> tuple[Position, Row | None]:
        # Dots are escaped too, or a name such as `..` would be taken for a step in the path.
        escaped = "".join(f"%{byte:02X}" for byte in name.encode(errors="surrogateescape"))
        try:
            answer = decode(await self._get(f"{table}/{escaped}"))
        except AllotterError as error:
            if code_of(error) != "unknown_name":
                raise
            return await self.position(), None
        return _position(answer), answer["item"]

    async def page(self, table: Table, *, after: str | None = None, limit: int = 100, only: Filter = EVERY_ROW) -> Page:
        if limit > _LARGEST_PAGE:
            return (await self.contents(table, only=only)).page(table, after, limit)
        start = {} if after is None else {"after": after}
        answer = decode(await self._get(table, limit=limit, **start, **query_of(only)))
        return Page(_position(answer), answer["items"], answer["total"], answer["next_after"])

    async def contents(self, *tables: Table, only: Filter = EVERY_ROW) -> Contents:
        fields = decode(
            await self._get("contents", table=list(map(str, tables)), **query_of(only)), type=dict[str, Raw]
        )
        encoded = {table: list(map(bytes, decode(fields.pop(table), type=list[Raw]))) for table in tables}
        rest = {name: decode(value) for name, value in fields.items()}
        return Contents(_position(rest), rest["capacity"], rest["queues"], encoded)

    async def usage(self, question: Question) -> tuple[Position, Row]:
        times = {"from": question.start, "to": question.end}
        query: Row = {name: format_time(it) for name, it in times.items() if it is not None}
        if question.step:
            query["step"] = f"{question.step}ms"
        elif question.period:
            query["zone"] = question.zone.key if question.zone else _local_zone()
        query |= {"by": ",".join(question.by), "user": list(question.users), "queue": list(question.queues)}
        answer = decode(await self._get("usage", **query))
        return _position(answer), _without_position(answer)

    async def _get(self, path: str, **query: Any) -> bytes:
        try:
            return await self._session.get(f"pools/{self.pool}/{path}", query, seconds=WHOLE_TABLE_SECONDS)
        except AllotterError as error:
            if own := _ERRORS.get(code_of(error)):
                raise own(str(error)) from None
            raise


def _position(answer: Row) -> Position:
    return Position(answer["sequence"], answer["time"], answer["age_seconds"])


def _without_position(answer: Row) -> Row:
    return {field: answer[field] for field in answer if field not in _position(answer).as_json()}


def _local_zone() -> str:
    from tzlocal import get_localzone_name

    try:
        return get_localzone_name() or "UTC"
    except LookupError:
        raise AllotterError("this machine's time zone has no name to tell the gateway; give --zone") from None


def query_of(only: Filter) -> dict[str, Any]:
    labels = [f"{name}={value}" for name, values in only.labels.items() for value in values]
    return {"user": list(only.users), "queue": list(only.queues), "host": list(only.hosts), "label": labels}
