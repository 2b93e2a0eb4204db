"""The window of recent commands, within which one that is sent again has no second effect."""

from collections import deque
from collections.abc import Iterator
from hashlib import blake2b
from typing import Final

from allotter import limits

_LONGEST_KEY: Final = 64


class RecentCommands:
    def __init__(self, size: int = limits.DUPLICATE_WINDOW) -> None:
        self._size = size
        self._first_replies: dict[str, int] = {}
        self._order: deque[str] = deque()  # a duplicate or a nameless record takes a place, with an empty key

    def first_reply(self, key: str) -> int | None:
        return self._first_replies.get(key)

    def note(self, key: str, reply: int) -> None:
        if key and self._first_replies.setdefault(key, reply) != reply:
            key = ""
        self._order.append(key)
        if len(self._order) > self._size:
            self._first_replies.pop(self._order.popleft(), None)

    def __iter__(self) -> Iterator[tuple[str, int]]:
        for key in self._order:
            yield key, self._first_replies.get(key, 0)


def command_key(source: str, identifier: str) -> str:
    """One short string for the pair, so that the window's memory does not depend on its senders."""
    if not (source and identifier):
        return ""
    key = f"{len(source)}:{source}{identifier}"
    return key if len(key) <= _LONGEST_KEY else blake2b(key.encode(), digest_size=16).hexdigest()
