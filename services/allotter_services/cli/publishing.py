"""Sending files of commands, and summing up what became of them."""

import asyncio
import pickle
import tempfile
from collections import Counter
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import AsyncExitStack, aclosing
from typing import IO, NamedTuple

from allotter import TimedOut, limits
from allotter.client.gateway.limits import BODY_BYTES
from allotter.client.gateway.problems import refusal_behind
from allotter.client.outgoing import Record, fresh_id, prepare
from allotter.client.transport import transport_for
from allotter.commands import InvalidCommand, Tick, parse_command
from allotter.decisions import REJECTED, Decision
from allotter.envelope import STRUCTURED_HEADERS, read_record
from allotter.errors import AllotterError
from allotter.files import display_name, read_entries
from allotter.settings import Settings
from allotter_services.cli.terminal import note

_BATCH_BYTES = 2**20
_DUPLICATES_NAMED = 10
_QUIET_SECONDS = 10


class Place(NamedTuple):
    file: str
    line: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


class Spool:
    """Every record of the files, kept on disk until all are known to be readable. A pipe cannot be read twice."""

    def __init__(self, file: IO[bytes], check: Callable[[Record], str | None]) -> None:
        self._check = check
        self._file = file
        self.batch_count = 0
        self.faults = 0
        self.largest: tuple[int, Place, Record] | None = None

    def fill(self, paths: list[str], source: str) -> None:
        batch, size = [], 0
        for place, record in self._records(paths, source):
            batch.append((place, record))
            own_size = len(record[0] or b"") + sum(len(name) + len(text or b"") for name, text in record[1])
            if not self.largest or own_size > self.largest[0]:
                self.largest = own_size, place, record
            size += own_size + 1
            if size >= _BATCH_BYTES:
                self._keep(batch)
                batch, size = [], 0
        self._keep(batch)

    def batches(self) -> Iterator[list[tuple[Place, Record]]]:
        self._file.seek(0)
        return (pickle.load(self._file) for _ in range(self.batch_count))

    def _records(self, paths: list[str], source: str) -> Iterator[tuple[Place, Record]]:
        for path in paths:
            name = display_name(path)
            for entry in read_entries(path):
                place, fault = Place(name, entry.line), entry.fault
                if not fault:
                    value, headers = entry.to_record(source=source, id=fresh_id())
                    # An exported record keeps its own headers, so that it is decided as it was.
                    record = value, headers if entry.record else STRUCTURED_HEADERS
                    if not (fault := self._check(record)):
                        yield place, record
                        continue
                self.faults += 1
                note(f"{place}: {fault}")

    def _keep(self, batch: list[tuple[Place, Record]]) -> None:
        if not batch or self.faults:
            return
        try:
            pickle.dump(batch, self._file)
            self._file.flush()
        except OSError as error:
            raise AllotterError(
                f"nothing was sent: cannot write in {tempfile.gettempdir()}: {error.strerror}"
            ) from None
        self.batch_count += 1


def _fault_for_kafka(record: Record, limit: int = limits.RECORD_BYTES) -> str | None:
    size = len(record[0] or b"")
    return f"the command is {size} bytes, and the limit is {limit}" if size > limit else None


def _fault_for_gateway(record: Record) -> str | None:
    """It refuses an invalid command where the allocator would reject it, and that would leave a file half sent."""
    envelope = read_record(*record, 0, 0)
    try:
        parse_command(envelope.type, envelope.data)
    except InvalidCommand as error:
        return envelope.fault or str(error)
    return _fault_for_kafka(record, BODY_BYTES - len(b"[]"))


class Publication:
    """What is known of the commands that were sent."""

    def __init__(self) -> None:
        self.sent = self.rejected = self.duplicates = 0
        self.undecided: dict[int, Place] = {}  # by offset
        self.outcomes: Counter[str] = Counter()

    def record(self, decision: Decision) -> None:
        offset = int(decision["causeoffset"])
        if offset not in self.undecided:
            return
        place = self.undecided.pop(offset) if decision["causelast"] else self.undecided[offset]
        if not decision["reply"]:
            return
        self.outcomes[decision["type"].removeprefix("allotter.")] += 1
        reason = decision["data"].get("reason", {})
        self.duplicates += "first_reply" in reason
        if decision["type"] == REJECTED:
            self.rejected += 1
            note(f"{place}: rejected: {reason['message']}")
        elif "first_reply" in reason and self.duplicates <= _DUPLICATES_NAMED:
            note(f"{place}: ignored: {reason['message']}")

    def summary(self) -> str:
        text = f"Sent {_count(self.sent, 'command')}"
        if self.outcomes:
            text += ": " + ", ".join(f"{count} {kind}" for kind, count in self.outcomes.most_common())
        if self.duplicates > _DUPLICATES_NAMED:
            text += f". {self.duplicates} were duplicates"
        return f"{text}."


def publish_files(settings: Settings, paths: list[str], source: str, *, wait: bool, timeout: float | None) -> bool:
    """Whether no command is known to be rejected. If a line of any file cannot be read, nothing is sent."""
    prepare(Tick(), source)  # refuses a bad source before it spoils every line
    with tempfile.TemporaryFile() as file:
        spool = Spool(file, _fault_for_gateway if settings.uses_gateway else _fault_for_kafka)
        spool.fill(paths, source)
        if spool.faults:
            raise AllotterError(f"nothing was sent, because of {_count(spool.faults, 'bad line')}")
        publication = asyncio.run(_publish(settings, spool, wait, timeout))
    note(publication.summary())
    return not publication.rejected


async def _publish(settings: Settings, spool: Spool, wait: bool, timeout: float | None) -> Publication:
    publication = Publication()
    if spool.largest and spool.batch_count > 1 and not settings.uses_gateway:
        await _check_against_topic(settings, *spool.largest[1:])
    transport = transport_for(settings)
    async with AsyncExitStack() as stack:
        stack.push_async_callback(transport.close)
        await transport.open()
        start = await transport.position() + 1 if wait else 0
        for batch in spool.batches():
            places, records = zip(*batch, strict=True)
            try:
                offsets = await transport.publish(records)
            except AllotterError as error:
                raise _stopped(error, places) from error
            publication.sent += len(offsets)
            if wait:
                publication.undecided.update(zip(offsets, places, strict=True))
        if publication.undecided:
            decisions = await stack.enter_async_context(aclosing(transport.follow(start, None)))
            await _await_decisions(decisions, publication, timeout)
    return publication


async def _check_against_topic(settings: Settings, place: Place, record: Record) -> None:
    """The topic's limit may be lower than ours, and the sender checks only one batch at a time."""
    from allotter.client.sender import Sender

    async with aclosing(Sender(settings)) as sender:
        producer = await sender.open()
        try:
            producer.check_size(*record)
        except AllotterError as error:
            raise AllotterError(f"nothing was sent: {place}: {error}") from None


def _stopped(error: AllotterError, places: Sequence[Place]) -> AllotterError:
    if (refusal := refusal_behind(error)) and refusal.index is not None:
        return type(error)(f"{places[refusal.index]}: {refusal}; nothing from {places[refusal.sent]} on was sent")
    return type(error)(f"{error}; the commands from {places[0]} on may not be sent")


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
        left, first = len(publication.undecided), next(iter(publication.undecided.values()), None)
        raise TimedOut(f"after {timeout:g} s, {left} of {publication.sent} sent are undecided, from {first}") from None
    finally:
        reading.cancel()
        await asyncio.wait([reading])


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
