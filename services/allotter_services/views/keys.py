"""The names of a pool's keys. Users' names are only ever fields and members, so they cannot shape a key."""

from dataclasses import dataclass
from enum import StrEnum

FORMAT = 2  # rises when readers come to rely on something that older projectors did not write
WORK_CHANGES_KEPT = 100_000  # how many decisions back `changed_work` reaches


class Table(StrEnum):
    """The kinds of row that a pool has many of, each known by its name."""

    HOSTS = "hosts"
    ALLOCATIONS = "allocations"
    WAITING = "waiting"
    RESERVATIONS = "reservations"


@dataclass(frozen=True, slots=True)
class Keys:
    stem: str

    @classmethod
    def of(cls, prefix: str, pool: str) -> "Keys":
        # The braces keep all of a pool's keys in one hash slot.
        return cls(f"{prefix}:{{{pool}}}")

    @property
    def position(self) -> str:
        """A hash that says how far the view has come. It exists only while the view is whole."""
        return f"{self.stem}:position"

    @property
    def capacity(self) -> str:
        return f"{self.stem}:capacity"

    @property
    def queues(self) -> str:
        return f"{self.stem}:queues"

    def rows(self, table: Table) -> str:
        """A hash from each name to its row."""
        return f"{self.stem}:{table}"

    def names(self, table: Table) -> str:
        """A sorted set of the table's names, for paging."""
        return f"{self.stem}:{table}:names"

    @property
    def changed_hosts(self) -> str:
        """A sorted set of hosts, scored by the position at which each was last written."""
        return f"{self.stem}:hosts:changed"

    @property
    def changed_work(self) -> str:
        """A sorted set of the work that lately came, changed or went, scored by the position at which it did."""
        return f"{self.stem}:work:changed"

    @property
    def calendar(self) -> str:
        return f"{self.stem}:calendar"

    @property
    def outlook(self) -> str:
        """A hash from a waiting request's name to its present reason and expected start."""
        return f"{self.stem}:outlook"

    @property
    def usage(self) -> str:
        """A hash with the books. They are kept apart from the view, and outlast its rebuilds."""
        return f"{self.stem}:usage"

    @property
    def writer(self) -> str:
        """Whose turn it is to write."""
        return f"{self.stem}:writer"

    @property
    def draft(self) -> "Keys":
        """Where a view is built, out of its readers' sight."""
        return Keys(f"{self.stem}:draft")

    def of_view(self) -> list[str]:
        """Every key of a view, in the order that the projector's scripts take them."""
        tables = [key for table in Table for key in (self.rows(table), self.names(table))]
        return [
            self.position,
            self.capacity,
            self.queues,
            self.changed_hosts,
            *tables,
            self.changed_work,
            self.calendar,
        ]
