"""Logs in files: one of commands, one of decisions, or both in either order."""

import os
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import BinaryIO, TextIO

from rich.progress import Progress

from allotter.decisions import Decision
from allotter.envelope import Envelope
from allotter.errors import AllotterError
from allotter.files import Entry, display_name, entries_in, open_text, read_envelopes
from allotter_services.history.log import Log, checked_decision

_ENTRIES_TO_TELL_BY = 100


class FileLog(Log):
    """Each file is read once, since it may be a pipe. `pool` is the one that the files name, or else the default."""

    def __init__(self, paths: Sequence[str], default_pool: str, progress: Progress | None = None) -> None:
        super().__init__(progress)
        self._files: dict[str, _File] = {}
        self._line = 0
        files = [_File(path, self.enter_context(open_watched(path, self._progress))) for path in paths]
        for file in sorted(files, key=lambda file: file.kind is None):
            kind = file.kind or ("decisions" if "commands" in self._files else "commands")
            if kind in self._files:
                raise AllotterError(f"{self._files[kind].name} and {file.name} both hold {kind}; give one of each")
            self._files[kind] = file
        self.has_commands, self.has_decisions = "commands" in self._files, "decisions" in self._files
        self.pool = next((file.pool for file in files if file.pool), default_pool)

    def commands(self) -> Iterator[Envelope]:
        for line, envelope in read_envelopes(self._entries("commands")):
            self._line = line
            yield envelope

    def decisions(self) -> Iterator[Decision]:
        for entry in self._entries("decisions"):
            try:
                if entry.fault:
                    raise ValueError(entry.fault)
                yield checked_decision(entry.event)
            except ValueError as error:
                raise AllotterError(f"{self._files['decisions'].name}:{entry.line}: {error}") from None

    def place(self, command: Envelope) -> str:
        return f"{self._files['commands'].name}:{self._line}"

    def _entries(self, kind: str) -> Iterator[Entry]:
        if kind not in self._files:
            raise AllotterError(f"this needs a file of {kind}, such as `allotter export {kind}` writes")
        return self._files[kind].entries


class _File:
    """A file whose first readable entry has told what it holds. One with no such entry may stand for either."""

    def __init__(self, path: str, stream: TextIO) -> None:
        self.name = display_name(path)
        self.kind: str | None = None
        self.pool: str | None = None
        entries = entries_in(stream)
        head = []
        for entry in islice(entries, _ENTRIES_TO_TELL_BY):
            head.append(entry)
            if "causeoffset" in entry.event:
                self.kind, self.pool = "decisions", str(entry.event.get("source")).removeprefix("/allotter/")
            elif not entry.fault:
                self.kind, self.pool = "commands", entry.exported_from
            if self.kind:
                break
        self.entries = chain(head, entries)


def open_watched(path: str, progress: Progress) -> TextIO:
    """A file with a bar of its own. A pipe has no size, so its bar shows only the time."""

    def watch(file: BinaryIO) -> BinaryIO:
        size = os.fstat(file.fileno()).st_size if file.seekable() else None
        task = progress.add_task(repr(display_name(path))[1:-1], total=size)
        return progress.wrap_file(file, task_id=task) if size and not progress.disable else file

    return open_text(path, watch)
