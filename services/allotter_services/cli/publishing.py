"""Sending a file of commands, and summing up what became of them."""

import asyncio
import queue
import threading
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import aclosing, suppress
from typing import TextIO

from allotter import Client, TimedOut, limits
from allotter.client.outgoing import fresh_id, prepare
from allotter.client.sender import Sender
from allotter.commands import Tick
from allotter.decisions import REJECTED, Decision
from allotter.errors import AllotterError
from allotter.files import Entry, display_name, entries_in, open_text
from allotter.settings import Settings
from allotter_services.cli.terminal import note

_ENTRIES_AHEAD = 4000
_DUPLICATES_NAMED = 10
_QUIET_SECONDS = 10


class Publication:
    """What is known of each line of one file."""

    def __init__(self, path: str) -> None:
        self.name = display_name(path)
        self.sent = self.unsent = self.duplicates = 0
        self.undecided: dict[int, int] = {}  # the line of each offset
        self.outcomes: Counter[str] = Counter()

    def skip(self, line: int, fault: str) -> None:
        self.unsent += 1
        note(f"{self.name}:{line}: not sent: {fault}")

    def record(self, decision: Decision) -> None:
        offset = int(decision["causeoffset"])
        if offset not in self.undecided:
            return
        line = self.undecided.pop(offset) if decision["causelast"] else self.undecided[offset]
        if not decision["reply"]:
            return
        self.outcomes[decision["type"].removeprefix("allotter.")] += 1
        reason = decision["data"].get("reason", {})
        self.duplicates += "first_reply" in reason
        if decision["type"] == REJECTED:
            note(f"{self.name}:{line}: rejected: {reason['message']}")
        elif "first_reply" in reason and self.duplicates <= _DUPLICATES_NAMED:
            note(f"{self.name}:{line}: ignored: {reason['message']}")

    def summary(self) -> str:
        text = f"Sent {_count(self.sent, 'command')}"
        if self.outcomes:
            text += ": " + ", ".join(f"{count} {kind}" for kind, count in self.outcomes.most_common())
        if self.duplicates > _DUPLICATES_NAMED:
            text += f". {self.duplicates} were duplicates"
        return text + (f". Skipped {_count(self.unsent, 'bad line')}." if self.unsent else ".")


async def publish_file(settings: Settings, path: str, source: str, *, wait: bool, timeout: float | None) -> bool:
    """Whether every command could be sent."""
    prepare(Tick(), source)  # refuses a bad source before it spoils every line
    publication, stream = Publication(path), open_text(path)
    async with Client(settings) as client, aclosing(Sender(settings)) as sender:
        await sender.open()
        start = await client.position() + 1 if wait else 0
        async for entries in _as_they_come(stream):
            await _send(sender, publication, entries, source, remember=wait)
        if publication.undecided:
            await _await_decisions(client.follow(start), publication, timeout)
    note(publication.summary())
    return not publication.unsent


async def _send(sender: Sender, publication: Publication, entries: list[Entry], source: str, *, remember: bool) -> None:
    records, lines = [], []
    for entry in entries:
        if entry.fault:
            publication.skip(entry.line, entry.fault)
            continue
        record = entry.to_record(source=source, id=fresh_id())
        if (size := len(record.value or b"")) > limits.RECORD_BYTES:
            publication.skip(entry.line, f"the command is {size} bytes, and the limit is {limits.RECORD_BYTES}")
            continue
        records.append(record)
        lines.append(entry.line)
    try:
        offsets = await sender.send_all(records)
    except AllotterError as error:
        raise type(error)(f"{error}; {publication.name} may not be sent from line {entries[0].line} on") from error
    publication.sent += len(offsets)
    if remember:
        publication.undecided.update(zip(offsets, lines, strict=True))


async def _await_decisions(decisions: AsyncIterator[Decision], publication: Publication, timeout: float | None) -> None:
    async def read() -> None:
        while publication.undecided:
            publication.record(await anext(decisions))

    reading = asyncio.create_task(read())
    try:
        async with asyncio.timeout(timeout):
            while not reading.done():
                left = len(publication.undecided)
                await asyncio.wait([reading], timeout=_QUIET_SECONDS)
                if publication.undecided:
                    hint = "; is an allocator running?" if len(publication.undecided) == left else "."
                    note(f"Waiting for {_count(len(publication.undecided), 'command')} to be decided{hint}")
        reading.result()
    except TimeoutError:
        left, first = len(publication.undecided), min(publication.undecided.values(), default=0)
        raise TimedOut(
            f"after {timeout:g} s, {left} of {publication.sent} sent are undecided, from line {first}"
        ) from None
    finally:
        reading.cancel()
        await asyncio.wait([reading])


async def _as_they_come(stream: TextIO) -> AsyncIterator[list[Entry]]:
    """Large batches from a file, and each line at once from a slow pipe, whose reads must not block the sender."""
    ready: queue.Queue[Entry | Exception | None] = queue.Queue(_ENTRIES_AHEAD)

    def read() -> None:
        try:
            with stream:
                for entry in entries_in(stream):
                    ready.put(entry)
            ready.put(None)
        except Exception as error:
            ready.put(error)

    def take() -> list[Entry | Exception | None]:
        with suppress(queue.Empty):
            return [ready.get(timeout=0.2), *(ready.get() for _ in range(ready.qsize()))]
        return []

    threading.Thread(target=read, daemon=True).start()
    while True:
        items = await asyncio.to_thread(take)
        if entries := [item for item in items if isinstance(item, Entry)]:
            yield entries
        if items and isinstance(items[-1], Exception):
            raise items[-1]
        if items and items[-1] is None:
            return


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
