"""The state at an archive's end, from the archive alone."""

import logging

from allotter.archive import Archive
from allotter.envelope import decode_decision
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


def _latest_checkpoint(archive: Archive) -> Ledger:
    for checkpoint in checkpoints.newest_first(archive, full=True):
        try:
            return unpack(*checkpoints.read(archive, checkpoint))
        except BadSnapshot as fault:
            log.warning("refused a checkpoint: %s", fault)
    return Ledger()
