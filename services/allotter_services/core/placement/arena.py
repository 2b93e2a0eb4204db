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

    def __init__(self, dtype: DTypeLike, has_words: bool = False) -> None:
        self.rows: Array = new_table(dtype, 64) if has_words else np.zeros(64, dtype)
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
    words: Vector = _owner(rows).words
    return words


def grown(rows: Array, length: int) -> Array:
    """The table itself if it is long enough, or else a copy that is, padded with zeros."""
    if length <= len(rows):
        return rows
    shape = [max(length, len(rows) * 3 // 2), *rows.shape[1:]]
    # NumPy's own zeros take no memory until they are written.
    larger = np.zeros(shape, rows.dtype) if _owner(rows) is None else new_table(rows.dtype, *shape)
    larger[: len(rows)] = rows
    return larger


def _owner(rows: Array) -> Any:
    owner: Any = rows
    while isinstance(owner, np.ndarray):
        owner = owner.base
    return owner
