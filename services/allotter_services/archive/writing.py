"""Writes the files of one segment, with a checkpoint where one is due."""

import uuid

from allotter.archive import Archive, formats
from allotter.archive.formats import Checkpoint, File, Segment, digest
from allotter.archive.segments import file_name
from allotter_services.archive.segmenting import Draft
from allotter_services.codec.checkpoints import FORMAT
from allotter_services.core.state.ledger import Ledger
from allotter_services.history import name_index
from allotter_services.recovery.packing import pack, unpacked_size

# A question about the past applies at most this many times the state's size in decisions, and one segment more.
LOG_PER_CHECKPOINT = 2
# The duplicate window is large and compresses badly, and only an archiver or an allocator needs it.
_LOG_PER_FULL_CHECKPOINT = 16


def write_segment(archive: Archive, draft: Draft, ledger: Ledger) -> Segment:
    """The segment that follows the archive's last. `ledger` stands at its end."""
    number, before = archive.count + 1, archive.head.last
    log_bytes = (before.log_bytes if before else 0) + sum(map(len, draft.decisions))
    checkpoint, full = (before.checkpoint, before.full_checkpoint) if before else (None, None)
    writer = uuid.uuid4().hex[:12]

    def write(ending: str, data: bytes) -> File:
        archive.store.write(name := file_name(number, f"{writer}.{ending}"), data)
        return File(name, len(data), digest(data))

    def write_state(ending: str, packed: bytes) -> Checkpoint:
        return Checkpoint(write(ending, packed), FORMAT, number, unpacked_size(packed), log_bytes)

    if is_due(checkpoint, log_bytes, LOG_PER_CHECKPOINT):
        checkpoint = write_state("state.jsonl.gz", pack(ledger, with_commands=False))
    if is_due(full, log_bytes, _LOG_PER_FULL_CHECKPOINT):
        full = write_state("full-state.jsonl.gz", pack(ledger))
    return Segment(
        number=number,
        first=archive.sequence + 1,
        last=ledger.sequence,
        time=ledger.time,
        offset=ledger.offset,
        sha256=digest(draft.decisions[-1]),
        log_bytes=log_bytes,
        decisions=write("decisions.jsonl.zst", formats.pack_decisions(draft.decisions)),
        commands=write("commands.msgpack.zst", formats.pack_commands(draft.commands)),
        names=write("names", name_index.build(archive, draft.names)),
        checkpoint=checkpoint,
        full_checkpoint=full,
    )


def is_due(last: Checkpoint | None, log_bytes: int, log_per_state: int) -> bool:
    return last is None or log_bytes - last.log_bytes >= log_per_state * last.state_bytes
