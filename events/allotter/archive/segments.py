"""The segments of one archive, by number, id, offset or time."""

from bisect import bisect_left
from collections.abc import Callable
from functools import cached_property, lru_cache

from allotter.archive import formats
from allotter.archive.errors import BadArchive
from allotter.archive.formats import Command, File, Head, Segment
from allotter.archive.head import read_head
from allotter.archive.stores import Store, open_store
from allotter.settings import Settings


class Archive:
    """As far as its head reached when it was opened. Its calls block, and each checks what it reads."""

    def __init__(self, head: Head) -> None:
        self.head = head
        self.count = head.last.number if head.last else 0
        self.sequence = head.last.last if head.last else 0  # the id of its last decision
        self.offset = head.last.offset if head.last else -1  # of its last command
        self.segment = lru_cache(256)(self._segment)
        self.decisions = lru_cache(1)(self._decisions)

    @cached_property
    def store(self) -> Store:
        return open_store(f"{self.head.url}/{self.head.folder}")

    def first_where(self, reaches: Callable[[Segment], bool]) -> int:
        """The number of the first segment that reaches some place in the log, or one more than the last."""
        return 1 + bisect_left(range(1, self.count + 1), True, key=lambda number: reaches(self.segment(number)))

    def decisions_from(self, sequence: int) -> list[bytes]:
        """From this archived decision to the end of its segment."""
        segment = self.segment(self.first_where(lambda it: it.last >= sequence))
        return self.decisions(segment)[sequence - segment.first :]

    def commands_from(self, offset: int) -> list[Command]:
        """From this archived offset to the end of its segment."""
        segment = self.segment(self.first_where(lambda it: it.offset >= offset))
        return [it for it in formats.unpack_commands(self.read(segment.commands)) if it.offset >= offset]

    def read(self, file: File) -> bytes:
        data = self.read_part(file, 0, file.size)
        if formats.digest(data) != file.sha256:
            raise self.damaged(file.name)
        return data

    def read_part(self, file: File, start: int, end: int) -> bytes:
        """This alone is for the caller to check."""
        return self.store.read(file.name, start, end)

    def damaged(self, name: str) -> BadArchive:
        return BadArchive(f"the archive's {self.store.url}/{name} is damaged")

    def _segment(self, number: int) -> Segment:
        if self.head.last and number == self.count:  # its own file is written only after the head has moved
            return self.head.last
        name = file_name(number, "json")
        try:
            segment = formats.unseal(self.store.read(name), Segment)
        except ValueError:
            raise self.damaged(name) from None
        if segment.number != number:
            raise self.damaged(name)
        return segment

    def _decisions(self, segment: Segment) -> list[bytes]:
        return formats.unpack_decisions(self.read(segment.decisions))


def file_name(segment: int, ending: str) -> str:
    return f"{segment // 1000:04}/{segment:07}.{ending}"


async def open_archive(settings: Settings) -> Archive | None:
    head = await read_head(settings)
    return Archive(head) if head else None
