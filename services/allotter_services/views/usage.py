"""Answering a question of usage from the books in Redis."""

import asyncio
import time
from typing import cast

from redis.asyncio import Redis

from allotter.times import format_time
from allotter_services.accounts.book import Book, Fields
from allotter_services.accounts.head import Head, read_head
from allotter_services.accounts.question import Question
from allotter_services.accounts.report import Report
from allotter_services.views.connection import answered
from allotter_services.views.results import NoView, Position, Row

CATCH_UP_SECONDS = 5
_POLL_SECONDS = 0.05
_PAGES_AT_ONCE = 32  # Redis serves no one else while it copies them


class Books:
    """One pool's books, which its projector's accountant keeps a little behind the view."""

    def __init__(self, pool: str, key: str, client: Redis) -> None:
        self._pool, self._key, self._client = pool, key, client

    async def answer(self, question: Question, sequence: int) -> tuple[Position, Row]:
        """Books that are behind the view's `sequence` answer too, with their own position."""
        names = ["current_at", *Book.open_fields(question.book)]
        head, fields = await self._read(names)
        if head is None or (current_at := fields["current_at"]) is None:
            progress = f"it has come to decision {head.sequence} of {sequence}" if head else "is a projector running?"
            raise NoView(f"the usage of pool {self._pool!r} is yet to be summed from its log; {progress}")
        with answered(self._client):
            seconds, microseconds = await self._client.time()
        age = max(seconds * 1000 + microseconds // 1000 - int(current_at), 0) / 1000
        now = max(head.time, int(current_at))
        report = await asyncio.to_thread(lambda: Report(question, head, Book.load(question.book, fields), now))
        pages = await self._closed_pages(report.pages, head)
        return Position(head.sequence, format_time(head.time), age), await asyncio.to_thread(report.answer, pages)

    async def reach(self, sequence: int) -> None:
        """Wait a few seconds at most for the books to hold this decision."""
        deadline = time.monotonic() + CATCH_UP_SECONDS
        while time.monotonic() < deadline:
            head, fields = await self._read(["current_at"])
            if head and head.sequence >= sequence and fields["current_at"]:
                return
            await asyncio.sleep(_POLL_SECONDS)

    async def _closed_pages(self, names: list[str], first: Head) -> Fields:
        pages: Fields = {}
        for start in range(0, len(names), _PAGES_AT_ONCE):
            head, fields = await self._read(names[start : start + _PAGES_AT_ONCE])
            if head is None or head.build != first.build or not all(fields.values()):
                raise NoView(f"Redis has just lost the usage of pool {self._pool!r}, which is being summed again")
            pages |= fields
        return pages

    async def _read(self, names: list[str]) -> tuple[Head | None, Fields]:
        fields = await read_fields(self._client, self._key, ["head", *names])
        return read_head(fields.pop("head")), fields


async def read_fields(client: Redis, key: str, names: list[str]) -> Fields:
    with answered(client):
        return cast(Fields, dict(zip(names, await client.hmget(key, names), strict=True)))
