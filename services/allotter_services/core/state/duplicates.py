"""The window of recent commands, within which one that is sent again has no second effect.

At full speed it holds tens of millions, so each takes only 16 bytes of a bucket: a digest, and the id of its reply.
"""

from collections import deque
from collections.abc import Iterator
from hashlib import blake2b
from typing import Final

from allotter import limits

_LONGEST_KEY: Final = 64
# Of a digest's 96 bits, 16 choose the bucket and the rest are kept.
_MARK_BYTES: Final = 10
_REPLY_BYTES: Final = 6
_ENTRY_BYTES: Final = _MARK_BYTES + _REPLY_BYTES
_HASHER: Final = blake2b(digest_size=_MARK_BYTES + 2)
# Commands leave the window a span of this many decisions at a time.
SPAN: Final = 1024
_LEAST_MILLISECONDS: Final = limits.DUPLICATE_WINDOW_MINUTES * 60_000

# The id at which a span starts, how many commands it answered, and the time of the last.
Span = tuple[int, int, int]


class RecentCommands:
    """It holds the last `least` commands, and all of the last minutes unless those are more than `most`."""

    def __init__(self, least: int = limits.DUPLICATE_WINDOW, most: int = limits.LARGEST_DUPLICATE_WINDOW) -> None:
        self._least, self._most = least, most
        self._buckets: list[bytearray | None] = [None] * 2**16  # entries, oldest first
        self._closed: deque[Span] = deque()
        self._closed_commands = 0
        self._start = self._commands = self._time = 0  # the span that is still open
        self._oldest = 0  # entries with an earlier reply count for nothing, and go when their bucket is next written
        self._key, self._digest, self._reply = "", b"", 0  # the last that was looked up

    def first_reply(self, key: str) -> int | None:
        if not key:
            return None
        self._key, self._reply = key, 0
        hasher = _HASHER.copy()  # twice as quick as a new one
        hasher.update(key.encode())
        self._digest = digest = hasher.digest()
        if (bucket := self._buckets[_bucket_of(digest)]) is not None:
            at: int = bucket.rfind(digest[:_MARK_BYTES])
            if at % _ENTRY_BYTES == 0 and (reply := _reply_at(bucket, at)) >= self._oldest:
                self._reply = reply
        return self._reply or None

    def note(self, key: str, reply: int, time: int) -> None:
        """A duplicate or a nameless record counts as a command too."""
        if key and not (self._reply if key == self._key else self.first_reply(key)):
            self._add(reply)
        self._key = ""
        if reply >= self._start + SPAN:
            self._open_span(reply - reply % SPAN, time)
        self._commands, self._time = self._commands + 1, time

    def spans(self) -> list[Span]:
        return [*self._closed, (self._start, self._commands, self._time)]

    def buckets(self) -> Iterator[tuple[int, bytes]]:
        for number, bucket in enumerate(self._buckets):
            if bucket and (entries := bytes(bucket[self._expired_bytes(bucket) :])):
                yield number, entries

    def restore_spans(self, spans: list[Span]) -> None:
        self._closed, self._oldest = deque(spans[:-1]), spans[0][0]
        self._closed_commands = sum([commands for _, commands, _ in self._closed])
        self._start, self._commands, self._time = spans[-1]

    def restore_bucket(self, number: int, entries: bytes) -> None:
        self._buckets[number] = bytearray(entries)

    def _add(self, reply: int) -> None:
        number, entry = _bucket_of(self._digest), self._digest[:_MARK_BYTES] + reply.to_bytes(_REPLY_BYTES)
        if (bucket := self._buckets[number]) is None:
            self._buckets[number] = bytearray(entry)
            return
        if self._oldest and (expired := self._expired_bytes(bucket)):
            del bucket[:expired]
        bucket.extend(entry)

    def _expired_bytes(self, bucket: bytearray) -> int:
        at = 0
        while at < len(bucket) and _reply_at(bucket, at) < self._oldest:
            at += _ENTRY_BYTES
        return at

    def _open_span(self, start: int, now: int) -> None:
        closed = self._closed
        closed.append((self._start, self._commands, self._time))
        self._closed_commands += self._commands
        self._start, self._commands = start, 0
        while True:
            _, commands, time = closed[0]
            later = self._closed_commands - commands
            if later < (self._least if time < now - _LEAST_MILLISECONDS else self._most):
                break
            closed.popleft()
            self._closed_commands = later
        self._oldest = closed[0][0]


def command_key(source: str, identifier: str) -> str:
    """One string for the pair. Snapshots of format 1 hold these keys."""
    if not (source and identifier):
        return ""
    key = f"{len(source)}:{source}{identifier}"
    return key if len(key) <= _LONGEST_KEY else blake2b(key.encode(), digest_size=16).hexdigest()


def _bucket_of(digest: bytes) -> int:
    return digest[_MARK_BYTES] << 8 | digest[_MARK_BYTES + 1]


def _reply_at(bucket: bytearray, at: int) -> int:
    return int.from_bytes(bucket[at + _MARK_BYTES : at + _ENTRY_BYTES])
