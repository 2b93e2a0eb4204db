"""The ledger: a pool's state, and the one way to change it."""

from collections.abc import Callable
from typing import Any

from allotter import decisions
from allotter.decisions import Decision
from allotter.times import parse_time
from allotter_services.ledger import apply_allocations, apply_inventory
from allotter_services.ledger.duplicates import RecentCommands, command_key
from allotter_services.ledger.errors import unknown_type
from allotter_services.ledger.state import State


def _configured(state: State, data: dict[str, Any]) -> None:
    state.use_configuration(state.configuration.changed(data))


_EFFECTS: dict[str, Callable[[State, dict[str, Any]], None]] = {
    decisions.GRANTED: apply_allocations.granted,
    decisions.QUEUED: apply_allocations.queued,
    decisions.DENIED: apply_allocations.denied,
    decisions.RENEWED: apply_allocations.renewed,
    decisions.RELEASED: apply_allocations.ended,
    decisions.REVOKED: apply_allocations.ended,
    decisions.REVOKING: apply_allocations.notices_changed,
    decisions.REPRIEVED: apply_allocations.notices_changed,
    decisions.ROOM_KEPT: apply_allocations.room_kept,
    decisions.ROOM_DROPPED: apply_allocations.room_dropped,
    decisions.POOL_CONFIGURED: _configured,
    decisions.INVENTORY_UPDATED: apply_inventory.updated,
    decisions.INVENTORY_REMOVED: apply_inventory.removed,
    decisions.HOST_CONFIGURED: apply_inventory.configured,
    decisions.HOST_DRAINING: apply_inventory.draining,
    decisions.HOST_RESUMED: apply_inventory.resumed,
    decisions.HOST_SILENT: apply_inventory.silent,
    decisions.RESERVATION_CREATED: apply_inventory.reservation_created,
    decisions.RESERVATION_DELETED: apply_inventory.reservation_deleted,
}
_NO_EFFECT = frozenset((decisions.EXPLAINED, decisions.PREVIEWED, decisions.REJECTED, decisions.IGNORED))


class Ledger(State):
    """Only a ledger that will decide commands needs to `remember_commands`."""

    def __init__(self, remember_commands: bool = True) -> None:
        super().__init__()
        self.offset = -1  # of the command that caused the last decision
        self.whole = True  # whether that decision was its command's last
        self.recent = RecentCommands() if remember_commands else None

    def apply(self, decision: Decision) -> None:
        """The ledger keeps parts of `decision["data"]`, which must not be changed afterwards."""
        self.time = parse_time(decision["time"])
        self.record(int(decision["id"]), decision["type"], decision["data"])
        if decision["reply"] and self.recent is not None:
            self.recent.note(command_key(decision["causesource"], decision["causeid"]), self.sequence)
        self.offset, self.whole = int(decision["causeoffset"]), decision["causelast"]

    def record(self, sequence: int, kind: str, data: dict[str, Any]) -> None:
        """The part of `apply` that does not come from the envelope."""
        self.sequence = sequence
        if effect := _EFFECTS.get(kind):
            effect(self, data)
        elif kind not in _NO_EFFECT:
            raise unknown_type(sequence, kind)
