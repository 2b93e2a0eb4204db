"""A ledger as bytes: its rows as JSON Lines, in gzip. A manifest says what they are, and where in the log."""

import gzip
import io
from typing import Self

import msgspec
from pydantic import BaseModel, Field, NonNegativeInt

from allotter.archive.formats import digest as digest
from allotter.decisions import Decision
from allotter.envelope import decode_decision, encode
from allotter.times import parse_time
from allotter_services.codec import checkpoints
from allotter_services.core.state.ledger import Ledger
from allotter_services.recovery.errors import BadSnapshot


class Cause(BaseModel, frozen=True):
    """What decisions tell of their command. `sender` is its source and id, and `time` is no earlier than its own."""

    offset: int
    time: int
    sender: tuple[str, str] | None = None
    engine: str | None = None

    @classmethod
    def of(cls, decision: Decision) -> Self:
        return cls(
            offset=int(decision["causeoffset"]),
            time=parse_time(decision["time"]),
            sender=(decision["causesource"], decision["causeid"]),
            engine=decision["engine"],
        )

    def is_same(self, source: str, id: str, time: int, engine: str) -> bool:
        """Whether the record at this offset, as `engine` reads it, was decided. A repeat of it has a later time."""
        if self.engine != engine and time == self.time:  # another version may read another id from the same record
            return True
        return time <= self.time and self.sender in (None, (source, id))


class Anchor(BaseModel, frozen=True):
    """The last decision that a snapshot includes. Its digest tells this log from another of the same name."""

    sequence: NonNegativeInt
    offset: NonNegativeInt
    sha256: str
    cause: Cause | None = None  # for when the decision itself is trimmed; version 1.0 wrote none

    @classmethod
    def at(cls, sequence: int, offset: int, record_value: bytes) -> Self:
        cause = Cause.of(decode_decision(record_value))
        return cls(sequence=sequence, offset=offset, sha256=digest(record_value), cause=cause)


class Manifest(BaseModel, frozen=True):
    """`chunks` are the offsets, in the snapshots topic, of the records that hold the packed ledger."""

    format: int
    anchor: Anchor
    chunks: list[NonNegativeInt] = Field(min_length=1)
    sha256: str


def require_readable(format: int) -> None:
    if format not in checkpoints.READABLE_FORMATS:
        raise BadSnapshot(f"its format is {format}, and this version reads up to {checkpoints.FORMAT}")


def pack(ledger: Ledger, with_commands: bool = True) -> bytes:
    packed = io.BytesIO()
    with gzip.GzipFile(fileobj=packed, mode="wb", compresslevel=1, mtime=0) as file, io.BufferedWriter(file) as lines:
        lines.writelines(encode(row) + b"\n" for row in checkpoints.dump(ledger, with_commands))
    return packed.getvalue()


def unpacked_size(packed: bytes) -> int:
    return int.from_bytes(packed[-4:], "little")  # gzip ends with it


def unpack(packed: bytes, manifest: Manifest, *, remember_commands: bool = True) -> Ledger:
    if digest(packed) != manifest.sha256:
        raise BadSnapshot("its checksum does not match")
    try:
        with io.BufferedReader(gzip.GzipFile(fileobj=io.BytesIO(packed))) as lines:
            ledger = checkpoints.load(map(msgspec.json.decode, lines), remember_commands=remember_commands)
    except Exception as error:  # whatever is wrong with it, the log can stand in
        raise BadSnapshot(f"it does not load: {error!r}") from error
    if ledger.sequence != manifest.anchor.sequence or not ledger.whole:
        raise BadSnapshot("it does not end with the command that its manifest names")
    return ledger
