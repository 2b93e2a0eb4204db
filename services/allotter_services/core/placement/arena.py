"""A table that grows at its end."""

from array import array
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from allotter_services.core.placement.kernels.layout import Array


class Arena:
    """`rows` is replaced when it grows, and may be longer than `size`."""

    def __init__(self, dtype: DTypeLike) -> None:
        self.rows: Array = np.zeros(64, dtype)
        self.size = 0

    def extend(self, rows: Sequence[Any]) -> int:
        """Returns where they start."""
        start, self.size = self.size, self.size + len(rows)
        self.rows = grown(self.rows, self.size)
        self.rows[start : self.size] = rows
        return start


def words_of(rows: Array) -> "memoryview[int]":
    """A table's own memory. Reading and writing it so is five times as quick as through NumPy."""
    return rows.reshape(-1).view(np.int64).data.cast("B").cast("q")


def write_words(table: "memoryview[int]", at: int, words: list[int]) -> None:
    table[at : at + len(words)] = array("q", words)


def grown(rows: Array, length: int) -> Array:
    """The array itself if it is long enough, or else a copy that is, padded with zeros."""
    if length <= len(rows):
        return rows
    larger = np.zeros((max(length, len(rows) * 3 // 2), *rows.shape[1:]), rows.dtype)
    larger[: len(rows)] = rows
    return larger
