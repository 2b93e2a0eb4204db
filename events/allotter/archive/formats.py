"""What an archive stores. This is a stored format: `tests/formats/archive` holds a sample of each version."""

import hashlib
from collections.abc import Iterable
from typing import TypeVar

import cramjam
import msgspec
from msgspec import Raw, Struct

from allotter.errors import AllotterError

FORMAT = 1

T = TypeVar("T")


class Command(Struct, array_like=True, gc=False):
    """A record of the commands topic, with the time at which it counts."""

    offset: int
    time: int
    value: bytes | None
    headers: list[tuple[str, bytes | None]]


class File(Struct, frozen=True):
    """Its name is within the archive's folder, and is never used again."""

    name: str
    size: int
    sha256: str


class Checkpoint(Struct, frozen=True):
    """The state after the last decision of `segment`, packed as a snapshot of this `format` is."""

    file: File
    format: int
    segment: int
    state_bytes: int  # before compression
    log_bytes: int  # as the segment has it


class Segment(Struct, frozen=True):
    """Whole commands, and their decisions from the id `first` to `last`. Segments are numbered from 1."""

    number: int
    first: int
    last: int
    time: int  # of the last decision
    offset: int  # of the last command
    sha256: str  # of the last decision, which tells this log from another of the same name
    log_bytes: int  # in the decisions from the pool's first to `last`
    decisions: File
    commands: File
    names: File
    checkpoint: Checkpoint | None  # the latest so far
    full_checkpoint: Checkpoint | None  # the latest that has the duplicate window too


class Head(Struct, frozen=True):
    """Where a pool's archive is, and how far it reaches."""

    url: str
    folder: str
    last: Segment | None = None


class _Sealed(Struct):
    format: int
    sha256: str
    content: Raw


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def seal(content: Struct) -> bytes:
    """As JSON, with its format and a checksum."""
    text = msgspec.json.encode(content)
    return msgspec.json.encode(_Sealed(FORMAT, digest(text), Raw(text)))


def unseal(data: bytes, kind: type[T]) -> T:
    """Raises ValueError if it is damaged."""
    sealed = msgspec.json.decode(data, type=_Sealed)
    if sealed.format > FORMAT:
        raise AllotterError(
            f"the archive has format {sealed.format}, and this version reads up to {FORMAT}; upgrade it"
        )
    if digest(bytes(sealed.content)) != sealed.sha256:
        raise ValueError("its checksum does not match")
    return msgspec.json.decode(sealed.content, type=kind)


def pack_decisions(values: Iterable[bytes]) -> bytes:
    """JSON Lines in Zstandard. JSON has a line end only where a space would do."""
    return bytes(cramjam.zstd.compress(b"\n".join([value.replace(b"\n", b" ") for value in values]) + b"\n"))


def unpack_decisions(packed: bytes) -> list[bytes]:
    return bytes(cramjam.zstd.decompress(packed)).split(b"\n")[:-1]


def pack_commands(commands: list[Command]) -> bytes:
    """MessagePack in Zstandard, since a record may hold any bytes."""
    return bytes(cramjam.zstd.compress(msgspec.msgpack.encode(commands)))


def unpack_commands(packed: bytes) -> list[Command]:
    return msgspec.msgpack.decode(bytes(cramjam.zstd.decompress(packed)), type=list[Command])
