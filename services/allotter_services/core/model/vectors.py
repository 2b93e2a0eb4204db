"""Runs of 64-bit integers. Compiled code reads and writes one in place, where an array would box each value."""

from collections.abc import Iterator

from librt.vecs import vec
from mypy_extensions import i64, mypyc_attr


@mypyc_attr(acyclic=True)
class Vector:
    """Its length is fixed. A value that does not fit raises an error, and never wraps."""

    def __init__(self, words: vec[i64]) -> None:
        self._words = words

    def __len__(self) -> int:
        return len(self._words)

    def __iter__(self) -> Iterator[int]:
        return iter(self._words)

    def __getitem__(self, at: int) -> int:
        return self._words[at]

    def __setitem__(self, at: int, value: int) -> None:
        self._words[at] = value

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Vector) and self.memory() == other.memory()

    def copy(self) -> "Vector":
        return Vector(self._words[:])

    def memory(self) -> memoryview:
        return memoryview(self._words)

    def write(self, at: int, values: list[int]) -> None:
        words = self._words
        for value in values:
            words[at] = value
            at += 1

    def paste(self, at: int, other: "Vector") -> None:
        words = self._words
        for value in other._words:
            words[at] = value
            at += 1

    def move(self, start: i64, end: i64, to: i64) -> None:
        """Copy a run to another place, which it may overlap."""
        words = self._words
        for step in range(end - start):
            offset = step if to < start else end - start - 1 - step
            words[to + offset] = words[start + offset]


def zeros(length: int) -> Vector:
    return Vector(vec[i64]([0] * length))
