"""What one turn of deciding gives."""

from collections import Counter
from dataclasses import dataclass, field

from allotter_services.allocator.queue_counts import QueueCounts
from allotter_services.core.engine import Failure


@dataclass(frozen=True, slots=True)
class Poison:
    """A command that made the core raise, and what was being decided each time."""

    offset: int = -1
    failures: tuple[Failure, ...] = ()


@dataclass(slots=True)
class Batch:
    """The decisions on whole commands, and how the pool stands after them."""

    oldest: int = 0  # when the first of the commands was appended, in milliseconds
    values: list[bytes] = field(default_factory=list)
    types: Counter[str] = field(default_factory=Counter)
    queues: QueueCounts = field(default_factory=QueueCounts)
    commands: int = 0
    heartbeats: int = 0  # commands that only renewed a lease or repeated a report
    is_unhurried: bool = False  # it has only those, and no one waits for any
    next_offset: int = 0
    poison: Poison | None = None  # of a command that raised
    next_due: int | None = None
    record_bytes: int = 0  # as the pool's policy has it
