"""The index of a pool that has no archive: an archive's names and checkpoints, kept in a topic. It is safe to lose.

A segment is the chunks of its files and then its entry, which says where earlier entries are. So the last entry leads
to all that a reader needs, and neither a writer that is killed nor two at once can spoil it.
"""

from collections.abc import Iterator
from contextlib import AsyncExitStack, contextmanager
from functools import lru_cache
from threading import Lock

from aiokafka import ConsumerRecord
from msgspec import Struct

from allotter import kafka
from allotter.archive import Archive, BadArchive
from allotter.archive.formats import File, Head, Segment, seal, unseal
from allotter.errors import AllotterError
from allotter.kafka.positions import first_record
from allotter.settings import Settings
from allotter_services.history import blocking, name_index

CHUNK_BYTES = 256 * 2**10  # under the least record limit
CHUNK, ENTRY = b"chunk", b"entry"
# In place of a segment's decisions and commands, which stay in their own topics.
NO_FILE = File("", 0, "")


class _Entry(Struct):
    segment: Segment
    earlier: dict[int, int]  # the offsets of the entries whose names cover all before, by number


class Records:
    """Those of the index topic, by offset. Its calls block, and take turns."""

    def __init__(self, reader: kafka.TopicReader, run: blocking.Run) -> None:
        self.topic: str = reader.partition.topic
        self._reader, self._run, self._turn = reader, run, Lock()
        self._end = run(reader.end())

    def last_entry(self) -> int | None:
        offsets = range(self._run(self._reader.beginning()), self._end)
        return next((offset for offset in reversed(offsets) if self.at(offset).key == ENTRY), None)

    def at(self, offset: int) -> ConsumerRecord:
        try:
            with self._turn:
                self._end = self._end if offset < self._end else self._run(self._reader.end())
                record = self._run(first_record(self._reader, offset, self._end))
        except AllotterError as error:
            raise BadArchive(str(error)) from None
        if record is None:
            raise BadArchive(f"{self.topic} has no record at offset {offset}")
        return record


class LogIndex(Archive):
    """As of the entry at `offset`, or empty. A file's name is the offsets of its chunks."""

    def __init__(self, records: Records, offset: int | None) -> None:
        self._records, self._last = records, offset
        self._entry = lru_cache(256)(self._read_entry)
        super().__init__(Head("", "", None if offset is None else self._entry(offset).segment))

    def at(self, offset: int | None) -> "LogIndex":
        return LogIndex(self._records, offset)

    def entry_for(self, segment: Segment) -> bytes:
        """The segment follows this index's last."""
        return seal(_Entry(segment, {number: self._offset_of(number) for number in name_index.covering(self.count)}))

    def read_part(self, file: File, start: int, end: int) -> bytes:
        first, skip = divmod(start, CHUNK_BYTES)
        offsets = file.name.split()[first : (end - 1) // CHUNK_BYTES + 1]
        return b"".join(self._records.at(int(offset)).value or b"" for offset in offsets)[skip : skip + end - start]

    def damaged(self, name: str) -> BadArchive:
        return BadArchive(f"{self._records.topic} is damaged at offset {name.partition(' ')[0]}")

    def _segment(self, number: int) -> Segment:
        return self._entry(self._offset_of(number)).segment

    def _offset_of(self, number: int) -> int:
        assert self._last is not None
        offset, reached = self._last, self.count
        while reached != number:
            earlier = self._entry(offset).earlier
            reached = min(it for it in earlier if it >= number)
            if self._entry(offset := earlier[reached]).segment.number != reached:
                raise self.damaged(str(offset))
        return offset

    def _read_entry(self, offset: int) -> _Entry:
        try:
            return unseal(self._records.at(offset).value or b"", _Entry)
        except ValueError:
            raise self.damaged(str(offset)) from None


@contextmanager
def open_index(settings: Settings) -> Iterator[LogIndex]:
    """Raises NoSuchPool if its topic is not there, or not for this user to see. It may be of another log."""
    options = {"fetch_max_wait_ms": 1, "max_partition_fetch_bytes": 1}  # one record at a time
    with blocking.running() as run:
        closing = AsyncExitStack()
        try:
            reader = run(closing.enter_async_context(kafka.open_reader(settings, settings.topics().index, **options)))
            records = Records(reader, run)
            yield LogIndex(records, records.last_entry())
        finally:
            run(closing.aclose())
