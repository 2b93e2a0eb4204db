"""Decisions kept in memory, each encoded once however many streams send it."""

from collections import OrderedDict
from dataclasses import dataclass

from aiokafka import ConsumerRecord

from allotter import AllotterError
from allotter.envelope import decode_decision, encode

# The most that a stream takes at once, and so the most that a stalled reader holds on to.
_BATCH_BYTES = 64 * 2**10


@dataclass(frozen=True, slots=True)
class Event:
    """A decision as a server-sent event."""

    id: int
    offset: int
    subject: str
    text: bytes

    @classmethod
    def of(cls, record: ConsumerRecord) -> "Event":
        try:
            decision = decode_decision(record.value)
            id, subject = int(decision["id"]), decision["subject"]
        except (ValueError, TypeError, KeyError):
            raise AllotterError(f"the record at offset {record.offset} of {record.topic} is not a decision") from None
        return cls(id, record.offset, subject, b"id: %d\ndata: %b\n\n" % (id, encode(decision)))


class EventCache:
    """Drops the events that were added first, but never the last one."""

    def __init__(self, most_bytes: int) -> None:
        self._room = most_bytes
        self._events: OrderedDict[int, Event] = OrderedDict()

    def get(self, id: int) -> Event | None:
        return self._events.get(id)

    def add(self, event: Event) -> None:
        if event.id not in self._events:
            self._events[event.id] = event
            self._room -= len(event.text)
        while self._room < 0 and len(self._events) > 1:
            self._room += len(self._events.popitem(last=False)[1].text)

    def batch(self, start: int) -> list[Event]:
        """Consecutive events from this id on. Empty if that one is not here."""
        events: list[Event] = []
        size = 0
        while size < _BATCH_BYTES and (event := self._events.get(start + len(events))):
            events.append(event)
            size += len(event.text)
        return events
