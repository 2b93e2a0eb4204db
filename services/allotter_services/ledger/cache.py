"""A bounded cache. Nothing may depend on what one holds: any of them can be cleared at any time."""

from typing import TypeVar

K = TypeVar("K")
V = TypeVar("V")


class Cache(dict[K, V]):
    """Forgets everything when full, which makes a hit as cheap as a dictionary's."""

    __slots__ = ("_limit", "_weight")

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._weight = 0

    def keep(self, key: K, value: V, weight: int = 1) -> V:
        if self._weight + weight > self._limit:
            self.clear()
        self._weight += weight
        self[key] = value
        return value

    def clear(self) -> None:
        super().clear()
        self._weight = 0
