"""The file of a backup. This is a stored format: `tests/formats/archive` holds a sample of each version.

It is one line that names the format, then frames, then the SHA-256 of all that. A frame is a letter, a length and its
content. Decisions and commands are packed as in an archive's segments.
"""

import hashlib
import os
import re
import struct
from collections.abc import Iterator
from typing import BinaryIO

import msgspec
from msgspec import Struct

from allotter.archive import formats
from allotter.archive.formats import Command
from allotter.envelope import decode_decision, encode
from allotter.errors import AllotterError

FORMAT = 1

_FRAME = struct.Struct("<cQ")
_DECISIONS, _COMMANDS, _STATE, _ABOUT = b"D", b"C", b"S", b"A"
_FRAME_BYTES = 8 * 2**20
_RECORD_OVERHEAD = 64
_CHECKSUM_BYTES = 32


class Base(Struct, frozen=True):
    """Where the log in a repair's file starts, by id and by offset, and how many segments the archive keeps."""

    sequence: int
    offset: int
    segments: int


class About(Struct, frozen=True):
    pool: str
    decisions: int
    commands: int
    base: Base | None = None


class BackupWriter:
    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._checksum = hashlib.sha256()
        self._decisions: list[bytes] = []
        self._commands: list[Command] = []
        self._buffered = self._decision_count = self._command_count = 0
        self._write(b"allotter backup %d\n" % FORMAT)

    def add_decision(self, value: bytes) -> None:
        self._decisions.append(value)
        self._grow(value)

    def add_command(self, command: Command) -> None:
        self._commands.append(command)
        self._grow(command.value or b"")

    def add_state(self, packed: bytes) -> None:
        self._frame(_STATE, packed)

    def finish(self, pool: str, base: Base | None = None) -> About:
        self._flush()
        about = About(pool, self._decision_count, self._command_count, base)
        self._frame(_ABOUT, msgspec.json.encode(about))
        self._file.write(self._checksum.digest())
        return about

    def _grow(self, value: bytes) -> None:
        self._buffered += _RECORD_OVERHEAD + len(value)
        if self._buffered >= _FRAME_BYTES:
            self._flush()

    def _flush(self) -> None:
        if self._decisions:
            self._frame(_DECISIONS, formats.pack_decisions(self._decisions))
        if self._commands:
            self._frame(_COMMANDS, formats.pack_commands(self._commands))
        self._decision_count += len(self._decisions)
        self._command_count += len(self._commands)
        self._decisions, self._commands, self._buffered = [], [], 0

    def _frame(self, kind: bytes, content: bytes) -> None:
        self._write(_FRAME.pack(kind, len(content)))
        self._write(content)

    def _write(self, data: bytes) -> None:
        self._checksum.update(data)
        self._file.write(data)


class Backup:
    """Opening it checks every byte. The file must be seekable."""

    def __init__(self, file: BinaryIO, name: str) -> None:
        self._file = file
        if not (header := re.fullmatch(rb"allotter backup (\d+)\n", file.readline(32))):
            raise AllotterError(f"{name} is not a file that `allotter backup` wrote, or its start is damaged")
        if (format := int(header[1])) > FORMAT:
            raise AllotterError(f"{name} has format {format}, and this version reads up to {FORMAT}; upgrade it")
        self._start, self._end = header.end(), file.seek(0, os.SEEK_END) - _CHECKSUM_BYTES
        if not self._is_whole():
            raise AllotterError(f"{name} is cut short or damaged: its checksum does not match")
        self.about = msgspec.json.decode(next(self._frames(_ABOUT)), type=About)

    def decisions(self, pool: str) -> Iterator[list[bytes]]:
        """As a pool of this name would have written them."""
        for values in map(formats.unpack_decisions, self._frames(_DECISIONS)):
            yield values if pool == self.about.pool else [_renamed(value, pool) for value in values]

    def commands(self) -> Iterator[list[Command]]:
        return map(formats.unpack_commands, self._frames(_COMMANDS))

    def state(self) -> bytes | None:
        """After the last decision, packed as a snapshot."""
        return next(self._frames(_STATE), None)

    def _is_whole(self) -> bool:
        checksum = hashlib.sha256()
        self._file.seek(0)
        for start in range(0, self._end, _FRAME_BYTES):
            checksum.update(self._file.read(min(_FRAME_BYTES, self._end - start)))
        return self._file.read(_CHECKSUM_BYTES + 1) == checksum.digest()

    def _frames(self, wanted: bytes) -> Iterator[bytes]:
        position = self._start
        while position < self._end:
            self._file.seek(position)
            kind, length = _FRAME.unpack(self._file.read(_FRAME.size))
            position += _FRAME.size + length
            if kind == wanted:
                yield self._file.read(length)


def _renamed(value: bytes, pool: str) -> bytes:
    """A decision names its pool as its source, and as its subject if it has no other."""
    decision = decode_decision(value)
    decision["source"] = f"/allotter/{pool}"
    if "name" not in decision["data"]:
        decision["subject"] = pool
    return encode(decision)
