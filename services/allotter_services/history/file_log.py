"""Logs in files: of commands, of decisions, or both. Files of one kind are read in turn."""

import os
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import BinaryIO, TextIO

from rich.progress import Progress

from allotter.decisions import Decision
from allotter.envelope import Envelope
from allotter.errors import AllotterError
from allotter.files import Timeline, display_name, entries_in, open_text
from allotter_services.history.log import Log, checked_decision

_ENTRIES_TO_TELL_BY = 100


class FileLog(Log):
    """Each file is read once, since it may be a pipe. `pool` is the one that the files name, or else the default."""

    def __init__(self, paths: Sequence[str], default_pool: str, progress: Progress | None = None) -> None:
        super().__init__(progress)
        self._name, self._line = "", 0
        files = [_File(path, self.enter_context(open_watched(path, self._progress))) for path in paths]
        self._files = files
        self.has_commands = any(file.kind == "commands" for file in files)
        self.has_decisions = any(file.kind == "decisions" for file in files)
        self.pool = next((file.pool for file in files if file.pool), default_pool)

    def commands(self) -> Iterator[Envelope]:
        timeline = Timeline()
        for file in self._of("commands"):
            self._name = file.name
            for self._line, envelope in timeline.envelopes(file.entries):
                yield envelope

    def decisions(self) -> Iterator[Decision]:
        for file in self._of("decisions"):
            for entry in file.entries:
                try:
                    if entry.fault:
                        raise ValueError(entry.fault)
                    yield checked_decision(entry.event)
                except ValueError as error:
                    raise AllotterError(f"{file.name}:{entry.line}: {error}") from None

    def place(self, command: Envelope) -> str:
        return f"{self._name}:{self._line}"

    def _of(self, kind: str) -> list["_File"]:
        files = [file for file in self._files if file.kind == kind]
        if not (files := files or [file for file in self._files if file.is_empty]):
            raise AllotterError(f"this needs a file of {kind}, such as `allotter export {kind}` writes")
        return files


class _File:
    """A file whose first readable entry has told what it holds. An empty one may stand for either kind."""

    def __init__(self, path: str, stream: TextIO) -> None:
        self.name = display_name(path)
        self.kind = "commands"
        self.pool: str | None = None
        entries = entries_in(stream)
        head = []
        for entry in islice(entries, _ENTRIES_TO_TELL_BY):
            head.append(entry)
            if "causeoffset" in entry.event:
                self.kind, self.pool = "decisions", str(entry.event.get("source")).removeprefix("/allotter/")
                break
            if not entry.fault:
                self.pool = entry.exported_from
                break
        self.is_empty = not head
        self.entries = chain(head, entries)


def open_watched(path: str, progress: Progress) -> TextIO:
    """A file with a bar of its own. A pipe has no size, so its bar shows only the time."""

    def watch(file: BinaryIO) -> BinaryIO:
        size = os.fstat(file.fileno()).st_size if file.seekable() else None
        task = progress.add_task(repr(display_name(path))[1:-1], total=size)
        return progress.wrap_file(file, task_id=task) if size and not progress.disable else file

    return open_text(path, watch)
