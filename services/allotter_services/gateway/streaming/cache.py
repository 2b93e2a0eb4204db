"""Decisions kept in memory, each encoded once however many streams send it."""

from collections import OrderedDict
from dataclasses import dataclass

from allotter import AllotterError, Decision
from allotter.archive.decisions import Record
from allotter.envelope import decode_decision, encode
from allotter_services.gateway.news import is_news
from allotter_services.gateway.privacy import may_hold_metadata, without_metadata
from allotter_services.gateway.tokens import Caller

# The most that a stream takes at once, and so the most that a stalled reader holds on to.
_BATCH_BYTES = 64 * 2**10
_FORM = b"id: %d\ndata: %b\n\n"


@dataclass(frozen=True, slots=True)
class Event:
    """A decision as a server-sent event. `public` is for those who do not oversee its work."""

    id: int
    offset: int
    subject: str
    text: bytes
    public: bytes
    owner: str | None
    queue: str | None
    is_news: bool

    @classmethod
    def of(cls, record: Record) -> "Event":
        try:
            decision = decode_decision(record.value or b"")
            id, subject, data = int(decision["id"]), decision["subject"], decision["data"]
        except (ValueError, TypeError, KeyError):
            raise AllotterError(f"the record at offset {record.offset} of the decisions is not a decision") from None
        public = text = _FORM % (id, encode(decision))
        if may_hold_metadata(text):
            public = _FORM % (id, encode({**decision, "data": without_metadata(data)}))
        return cls(id, record.offset, subject, text, public, data.get("owner"), data.get("queue"), is_news(decision))

    @property
    def size(self) -> int:
        return len(self.text) + (0 if self.public is self.text else len(self.public))

    def decision(self) -> Decision:
        """Without any metadata."""
        return decode_decision(self.public.partition(b"data: ")[2])

    def text_for(self, caller: Caller) -> bytes:
        return self.text if self.public is self.text or caller.oversees(self.owner, self.queue) else self.public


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
            self._room -= event.size
        while self._room < 0 and len(self._events) > 1:
            self._room += self._events.popitem(last=False)[1].size

    def batch(self, start: int) -> list[Event]:
        """Consecutive events from this id on. Empty if that one is not here."""
        events: list[Event] = []
        size = 0
        while size < _BATCH_BYTES and (event := self._events.get(start + len(events))):
            events.append(event)
            size += event.size
        return events
