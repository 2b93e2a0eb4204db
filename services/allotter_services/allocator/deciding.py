"""Turns records of commands into records of decisions. It touches no server."""

import logging
import time
from collections import deque

from allotter.decisions import GRANTED, INVENTORY_UPDATED, RENEWED, REVOKED, Decision
from allotter.envelope import UNHURRIED, Headers, decode_decision, encode, read_record
from allotter_services.allocator.batches import Batch, Poison
from allotter_services.allocator.sizes import Sizes, TooLarge
from allotter_services.codec.engine import Engine
from allotter_services.core.engine import MOST_FAILURES
from allotter_services.recovery.errors import LogLost

log = logging.getLogger(__name__)

# Under a backlog, this much work shares one transaction. A lone command waits for nothing.
_BATCH_SECONDS = 0.1

# A record's value, headers, offset and time.
Command = tuple[bytes | None, Headers, int, int]


class Decider:
    """`recorded` is what the log already has of the next command. `poison` is one that raised before.

    Once a command raises, no more are decided: the ledger may be part-changed, and must be dropped.
    """

    def __init__(self, engine: Engine, recorded: list[Decision], poison: Poison) -> None:
        self.engine = engine
        self._recorded = recorded
        self._poison = poison
        self._failed: Poison | None = None
        self._waiting: deque[Command] = deque()

    def decide(self, commands: list[Command], sizes: Sizes) -> Batch:
        """Add these to the commands that wait, and decide until none is left, time is up, or one raises."""
        waiting, types = self._waiting, []
        waiting.extend(commands)
        batch, before = Batch(waiting[0][3] if waiting else 0), len(waiting)
        values, most, next_offset, unhurried = batch.values, sizes.record_bytes, 0, 0
        deadline = time.monotonic() + _BATCH_SECONDS
        while waiting and self._failed is None and time.monotonic() < deadline:
            value, headers, offset, stamp = waiting[0]
            failures = self._poison.failures if offset == self._poison.offset else ()
            try:
                envelope = read_record(value, headers, offset, stamp)
                decisions = self.engine.decide(envelope, failures)
                encoded = [encode(decision) for decision in decisions]
                for index in range(len(encoded)):
                    if len(encoded[index]) > most:
                        _require_fit(decisions[index], encoded[index], sizes)
            except TooLarge:
                raise
            except Exception:
                if len(failures) == MOST_FAILURES:
                    raise
                log.exception("a command made the core raise", extra={"pool": self.engine.pool, "offset": offset})
                self._failed = Poison(offset, (*failures, self.engine.failure))
                break
            values += encoded
            for decision in decisions:
                types.append(kind := decision["type"])
                if kind in (GRANTED, REVOKED):
                    batch.queues.count(decision, self.engine.ledger)
                elif kind == RENEWED or (kind == INVENTORY_UPDATED and "report" not in decision["data"]):
                    batch.heartbeats += 1
                    unhurried += envelope.id.endswith(UNHURRIED)
            waiting.popleft()
            next_offset = offset + 1
        batch.commands, batch.next_offset, batch.poison = before - len(waiting), next_offset, self._failed
        batch.is_unhurried = unhurried == len(values)
        if self._recorded and batch.values:
            known = self._check_recorded(batch.values)
            del batch.values[:known], types[:known]
        batch.types.update(types)
        return batch

    def _check_recorded(self, values: list[bytes]) -> int:
        """How many of these decisions the log already has."""
        recorded, self._recorded = self._recorded, []
        if recorded != [decode_decision(value) for value in values[: len(recorded)]]:
            first = recorded[0]
            raise LogLost(
                f"the log ends within the command at offset {first['causeoffset']}, and deciding that again does not "
                f"give the decisions recorded from {first['id']} on; start the version with engine {first['engine']}"
            )
        return len(recorded)


def _require_fit(decision: Decision, value: bytes, sizes: Sizes) -> None:
    """Rejecting a command avoids its own reply. Any other decision would only come again, so it stops the pool."""
    try:
        sizes.require_fit(value)
    except TooLarge as error:
        if decision["reply"]:
            raise ValueError(str(error)) from None
        raise
