"""What an archive alone tells: the state at its end, and where a time falls in it."""

import logging
from bisect import bisect_left, bisect_right

from allotter.archive import Archive
from allotter.decisions import Decision
from allotter.envelope import decode_decision
from allotter.times import parse_time
from allotter_services.core.state.ledger import Ledger
from allotter_services.history.log import apply_recorded
from allotter_services.recovery import checkpoints
from allotter_services.recovery.errors import BadSnapshot
from allotter_services.recovery.packing import unpack

log = logging.getLogger(__name__)


def state_after(archive: Archive) -> Ledger:
    """With its duplicate window."""
    ledger = _latest_checkpoint(archive)
    while ledger.sequence < archive.sequence:
        for value in archive.decisions_from(ledger.sequence + 1):
            apply_recorded(ledger, decode_decision(value))
    return ledger


def first_decision_after(archive: Archive, time: int) -> Decision:
    """That of the first command after this time, or else of the last command."""
    values = archive.decisions(archive.segment(min(archive.first_where(lambda it: it.time > time), archive.count)))
    later = bisect_right(values, time, key=lambda value: parse_time(decode_decision(value)["time"]))
    offset = _cause_of(values[min(later, len(values) - 1)])
    return decode_decision(values[bisect_left(values, offset, key=_cause_of)])


def _cause_of(value: bytes) -> int:
    return int(decode_decision(value)["causeoffset"])


def _latest_checkpoint(archive: Archive) -> Ledger:
    for checkpoint in checkpoints.newest_first(archive, full=True):
        try:
            return unpack(*checkpoints.read(archive, checkpoint))
        except BadSnapshot as fault:
            log.warning("refused a checkpoint: %s", fault)
    return Ledger()
