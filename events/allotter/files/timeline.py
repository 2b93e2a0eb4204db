"""The log that files of commands stand for."""

from collections.abc import Iterable, Iterator

from allotter import limits
from allotter.envelope import Envelope
from allotter.files.entries import Entry
from allotter.times import format_time


class Timeline:
    """Takes files in turn. What a command leaves out follows from the one before."""

    def __init__(self, source: str = "/file") -> None:
        self._source = source
        self._files = 0
        self._offset, self._time = -1, 0
        self._recent_ids: set[int] = set()  # as hashes, in two generations, so that memory is bounded
        self._older_ids: set[int] = set()

    def envelopes(self, entries: Iterable[Entry]) -> Iterator[tuple[int, Envelope]]:
        """One file's commands, each with its line."""
        self._files += 1
        file = f"{self._files}:" if self._files > 1 else ""
        # Line numbers have a source of their own, lest line 3 pass for a duplicate of a command whose id is "3".
        line_source = f"{self._source}/line"
        line = on_this_line = 0
        for entry in entries:
            on_this_line = on_this_line + 1 if entry.line == line else 1
            line = entry.line
            self._offset = max(self._offset + 1, entry.offset or 0)
            if entry.time is not None:
                self._advance(entry, entry.time)
            source = self._source if "id" in entry.event else line_source
            number = f"{file}{line}" if on_this_line == 1 else f"{file}{line}.{on_this_line}"
            yield line, entry.to_envelope(source=source, id=number, offset=self._offset, time=self._time)

    def _advance(self, entry: Entry, time: int) -> None:
        if entry.exported_from or entry.record:  # a broker's clock may step back
            self._time = time
            return
        # A command that is sent again keeps its old time, and is ignored as a duplicate.
        event = entry.event
        is_excused = entry.fault or ("id" in event and self._has_seen(hash((event.get("source"), event["id"]))))
        if time >= self._time:
            self._time = time
        elif not is_excused:
            times = f"from {format_time(self._time)} to {format_time(time)}"
            entry.fault = f"time runs backwards, {times}; sort the commands by time"

    def _has_seen(self, identity: int) -> bool:
        if identity in self._recent_ids or identity in self._older_ids:
            return True
        if len(self._recent_ids) == limits.DUPLICATE_WINDOW:
            self._recent_ids, self._older_ids = set(), self._recent_ids
        self._recent_ids.add(identity)
        return False


def read_envelopes(entries: Iterable[Entry], source: str = "/file") -> Iterator[tuple[int, Envelope]]:
    """The log that one file stands for, with each command's line."""
    return Timeline(source).envelopes(entries)
