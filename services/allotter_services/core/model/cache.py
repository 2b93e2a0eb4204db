"""A bounded cache. Nothing may depend on what one holds: any of them can be cleared at any time."""

from typing import Generic, TypeVar

K = TypeVar("K")
V = TypeVar("V")


class Cache(Generic[K, V]):
    """Forgets everything when full, which makes a hit as cheap as a dictionary's."""

    def __init__(self, limit: int) -> None:
        self._values: dict[K, V] = {}
        self._limit = limit
        self._weight = 0

    def get(self, key: K) -> V | None:
        return self._values.get(key)

    def keep(self, key: K, value: V, weight: int = 1) -> V:
        if self._weight + weight > self._limit:
            self.clear()
        self._weight += weight
        self._values[key] = value
        return value

    def clear(self) -> None:
        self._values.clear()
        self._weight = 0
