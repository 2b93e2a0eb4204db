"""A ledger kept beside the books, to take them up from. The pool's snapshots are soon too new for that."""

import asyncio
from functools import partial

from allotter_services.accounts.book import Fields
from allotter_services.codec.checkpoints import FORMAT, READABLE_FORMATS
from allotter_services.core.state.ledger import Ledger
from allotter_services.operations.forking import call_in_fork
from allotter_services.projector.accountant.trail import Trail
from allotter_services.recovery.errors import BadSnapshot
from allotter_services.recovery.packing import Anchor, Manifest, digest, pack, unpack

LEAST_DECISIONS = 20_000
_DECISIONS_PER_ROW = 4  # so that packing costs a fixed share of the work, however large the pool


class Checkpoints:
    def __init__(self, trail: Trail) -> None:
        self._trail = trail
        self._sequence = 0
        self._packing: tuple[Anchor, asyncio.Future[bytes]] | None = None

    def take_changes(self) -> Fields:
        """One is given out only once the ledger has passed it, so the head is always checked against the log."""
        ledger, last = self._trail.ledger, self._trail.last
        if self._packing is None and last and self._is_due(ledger):
            anchor = Anchor.at(ledger.sequence, max(last.offset, 0), last.value or b"")  # -1 if it is archived
            self._packing = anchor, asyncio.wrap_future(call_in_fork(partial(pack, ledger)))
            self._sequence = ledger.sequence
        if self._packing is None or not self._packing[1].done() or ledger.sequence == self._sequence:
            return {}
        (anchor, packing), self._packing = self._packing, None
        manifest = Manifest(format=FORMAT, anchor=anchor, chunks=[0], sha256=digest(packing.result()))
        return {"ledger": packing.result(), "manifest": manifest.model_dump_json().encode()}

    def _is_due(self, ledger: Ledger) -> bool:
        rows = len(ledger.hosts) + len(ledger.allocations) + len(ledger.waiting)
        return ledger.sequence - self._sequence >= max(LEAST_DECISIONS, _DECISIONS_PER_ROW * rows)


def read_checkpoint(packed: bytes, encoded_manifest: bytes) -> tuple[Ledger, int]:
    """The ledger, and the offset to read on from."""
    manifest = Manifest.model_validate_json(encoded_manifest)
    if manifest.format not in READABLE_FORMATS:
        raise BadSnapshot(f"its format is {manifest.format}")
    return unpack(packed, manifest, remember_commands=False), manifest.anchor.offset + 1
