"""Records as aiokafka's compiled reader makes them. The name patched here is private to aiokafka, which is pinned."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from aiokafka.consumer.fetcher import PartitionRecords


class Record(Protocol):
    """What a service may use of a record, whether or not it was copied."""

    offset: int
    timestamp: int
    timestamp_type: int
    key: bytes | None
    value: bytes | None
    headers: Sequence[tuple[str, bytes | None]]


class Stored(NamedTuple):
    """As much of a record as a decision needs."""

    offset: int
    value: bytes | None


def skip_record_copies() -> None:
    """From now on, no consumer in this process makes `ConsumerRecord` copies, which is most of its work."""
    PartitionRecords._consumer_record = lambda self, partition, record: record
