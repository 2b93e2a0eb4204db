"""A table that grows at its end."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from struct import Struct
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


def write_words(table: "memoryview[int]", at: int, words: list[int]) -> None:
    _packer(len(words))(table, 8 * at, *words)


@lru_cache(maxsize=256)
def _packer(count: int) -> Callable[..., None]:
    return Struct(f"{count}q").pack_into


def grown(array: Array, length: int) -> Array:
    """The array itself if it is long enough, or else a copy that is, padded with zeros."""
    if length <= len(array):
        return array
    larger = np.zeros((max(length, len(array) * 3 // 2), *array.shape[1:]), array.dtype)
    larger[: len(array)] = array
    return larger
