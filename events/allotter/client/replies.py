"""One reader of new decisions, which hands each to the calls that wait for it."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager

from allotter import kafka
from allotter.archive import DecisionReader
from allotter.decisions import GRANTED, QUEUED, Decision
from allotter.envelope import decode_decision
from allotter.errors import AllotterError
from allotter.kafka.positions import id_of, last_record
from allotter.settings import Settings

# A command's (source, id), or an allocation's id.
_Key = tuple[str, str] | str


class Inbox:
    """Receives the reply to one command, and then every decision on the allocation that the command made."""

    def __init__(self, key: _Key) -> None:
        self.key = key
        self.items: asyncio.Queue[Decision | AllotterError] = asyncio.Queue()

    def __aiter__(self) -> "Inbox":
        return self

    async def __anext__(self) -> Decision:
        item = await self.items.get()
        if isinstance(item, AllotterError):
            raise item
        return item


class Replies:
    """Connects on first use, and again after a failure. It outlasts outages: each caller has its own deadline."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._inboxes: dict[_Key, set[Inbox]] = {}
        self._reading: asyncio.Task[None] | None = None
        self._opened: asyncio.Future[kafka.TopicReader]

    async def open(self) -> kafka.TopicReader:
        """Once this returns, no later decision is missed."""
        if self._reading is None or self._reading.done():
            self._opened = asyncio.get_running_loop().create_future()
            self._reading = asyncio.create_task(self._read())
        return await asyncio.shield(self._opened)

    async def close(self) -> None:
        if self._reading:
            self._reading.cancel()
            await asyncio.wait([self._reading])
            self._fail(AllotterError("the client was closed"))

    @contextmanager
    def expect(self, source: str, id: str) -> Iterator[Inbox]:
        inbox = Inbox((source, id))
        self._inboxes.setdefault(inbox.key, set()).add(inbox)
        try:
            yield inbox
        finally:
            sharing = self._inboxes.get(inbox.key, set())
            sharing.discard(inbox)
            if not sharing:
                self._inboxes.pop(inbox.key, None)

    async def _read(self) -> None:
        topic = self._settings.topics().decisions
        try:
            async with kafka.open_reader(self._settings, topic) as reader:
                last = await last_record(reader)  # by its id, the archive stands in if a trim overtakes this reader
                decisions = DecisionReader(reader, self._settings)
                decisions.seek(await reader.position(), ((last and id_of(last.value)) or 0) + 1)
                self._opened.set_result(reader)
                while True:
                    for record in await decisions.poll(outage=None):
                        if self._inboxes:
                            self._deliver(decode_decision(record.value or b""))
        except AllotterError as error:
            self._fail(error)
        except Exception as error:
            self._fail(AllotterError(f"cannot read {topic}: {error!r}"))

    def _deliver(self, decision: Decision) -> None:
        allocation_id = decision["data"].get("allocation_id")
        for inbox in self._inboxes.get(allocation_id or "", ()):
            inbox.items.put_nowait(decision)
        if not decision["reply"]:
            return
        for inbox in self._inboxes.pop((decision["causesource"], decision["causeid"]), ()):
            inbox.items.put_nowait(decision)
            if allocation_id and decision["type"] in (GRANTED, QUEUED):
                inbox.key = allocation_id
                self._inboxes.setdefault(allocation_id, set()).add(inbox)

    def _fail(self, error: AllotterError) -> None:
        if not self._opened.done():
            self._opened.set_exception(error)
            self._opened.exception()  # its callers may all have gone
        while self._inboxes:
            for inbox in self._inboxes.popitem()[1]:
                inbox.items.put_nowait(error)
