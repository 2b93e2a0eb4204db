"""The checkpoints of an archive, which stand in for snapshots that are lost or too late."""

from collections.abc import Callable, Iterator

from allotter.archive import Archive, BadArchive
from allotter.archive.formats import Checkpoint
from allotter_services.recovery.errors import BadSnapshot
from allotter_services.recovery.packing import Anchor, Manifest, require_readable

# Whether the state after the decision with this id and time is early enough.
IsEarly = Callable[[int, int], bool]


def newest_first(archive: Archive, is_early: IsEarly | None = None, *, full: bool) -> Iterator[Checkpoint]:
    """Only a `full` one has the duplicate window."""
    number = archive.first_where(lambda it: not is_early(it.last, it.time)) - 1 if is_early else archive.count
    while number:
        segment = archive.segment(number)
        if not (checkpoint := segment.full_checkpoint if full else segment.checkpoint):
            return
        yield checkpoint
        number = checkpoint.segment - 1


def read(archive: Archive, checkpoint: Checkpoint) -> tuple[bytes, Manifest]:
    """As a snapshot. An archive knows no offsets of decisions, so the anchor's is 0."""
    require_readable(checkpoint.format)
    try:
        segment, packed = archive.segment(checkpoint.segment), archive.read(checkpoint.file)
    except BadArchive as error:
        raise BadSnapshot(str(error)) from None
    anchor = Anchor(sequence=segment.last, offset=0, sha256=segment.sha256)
    return packed, Manifest(format=checkpoint.format, anchor=anchor, chunks=[0], sha256=checkpoint.file.sha256)
