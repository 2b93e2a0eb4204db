"""Tables that NumPy and the kernels see as rows, and compiled Python as a vector of words."""

from collections.abc import Sequence
from math import prod
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from allotter_services.core.model.vectors import Vector, zeros
from allotter_services.core.placement.kernels.layout import Array


class Arena:
    """A table that grows at its end. `rows` is then replaced, and may be longer than `size`."""

    def __init__(self, dtype: DTypeLike) -> None:
        self.rows = new_table(dtype, 64)
        self.size = 0

    def extend(self, rows: Sequence[Any]) -> int:
        """Returns where they start."""
        start, self.size = self.size, self.size + len(rows)
        self.rows = grown(self.rows, self.size)
        self.rows[start : self.size] = rows
        return start


def new_table(dtype: DTypeLike, *shape: int) -> Array:
    """Full of zeros. Every field of `dtype` is a word."""
    count = prod(shape) * np.dtype(dtype).itemsize // 8
    words = zeros(max(1, count))
    address = np.frombuffer(words.memory(), np.int64).ctypes.data
    interface = {"version": 3, "shape": (count,), "typestr": np.dtype(np.int64).str, "data": (address, False)}
    owner = SimpleNamespace(__array_interface__=interface, words=words)  # the table keeps it, and so the memory, alive
    return np.asarray(owner).view(dtype).reshape(shape)


def words_of(rows: Array) -> Vector:
    """The memory of a table that `new_table` made."""
    owner: Any = rows
    while isinstance(owner, np.ndarray):
        owner = owner.base
    words: Vector = owner.words
    return words


def grown(rows: Array, length: int) -> Array:
    """The table itself if it is long enough, or else a copy that is, padded with zeros."""
    if length <= len(rows):
        return rows
    larger = new_table(rows.dtype, max(length, len(rows) * 3 // 2), *rows.shape[1:])
    larger[: len(rows)] = rows
    return larger
