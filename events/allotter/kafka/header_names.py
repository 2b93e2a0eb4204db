"""Lets aiokafka read a record whose header name is not UTF-8. Unaided, it raises there on every try.

The names used here are private to aiokafka, which is pinned.
"""

from collections import deque
from typing import Any

from aiokafka.consumer import fetcher
from aiokafka.record.default_records import DefaultRecordBatch, _DefaultRecordBatchPy
from aiokafka.record.memory_records import _MemoryRecordsPy


def tolerate_header_names() -> None:
    """From now on, every consumer in this process reads such a name with replacement characters."""
    fetcher.MemoryRecords = _Batches


class _Batches(_MemoryRecordsPy):  # type: ignore[misc]
    """Hands on the compiled reader of each batch, unless a trial shows that it would raise."""

    def next_batch(self) -> Any:
        data = self._next_slice
        batch = super().next_batch()
        try:
            if isinstance(batch, DefaultRecordBatch):
                deque(DefaultRecordBatch(data), maxlen=0)
        except UnicodeDecodeError:
            return _LenientBatch(data)
        return batch


class _LenientBatch(_DefaultRecordBatchPy):  # type: ignore[misc]
    _buffer: bytearray

    def _maybe_uncompress(self) -> None:
        super()._maybe_uncompress()
        self._buffer = _LenientBytes(self._buffer)


class _LenientBytes(bytearray):
    def __getitem__(self, index: Any) -> Any:
        item = super().__getitem__(index)
        return _LenientBytes(item) if isinstance(item, bytearray) else item

    def decode(self, encoding: str = "utf-8", errors: str = "replace") -> str:
        return super().decode(encoding, errors)
