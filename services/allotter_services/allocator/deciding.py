"""Turns records of commands into records of decisions. It runs in a thread, and touches no server."""

import logging
import time
from collections import Counter, deque
from dataclasses import dataclass, field

from allotter import limits
from allotter.decisions import Decision
from allotter.envelope import decode_decision, encode, read_record
from allotter_services.recovery.errors import LogLost
from allotter_services.recovery.records import Record
from allotter_services.rules.engine import Engine

log = logging.getLogger(__name__)

# Under a backlog, this much work shares one transaction. A lone command waits for nothing.
_BATCH_SECONDS = 0.1


@dataclass(slots=True)
class Batch:
    """The decisions on whole commands. `oldest` is when the first of those was appended, in milliseconds."""

    oldest: int
    values: list[bytes] = field(default_factory=list)
    types: Counter[str] = field(default_factory=Counter)
    commands: int = 0
    next_offset: int = 0


class Decider:
    """`recorded` is what the log already has of the next command. `poison` is the offset of one that raised before.

    Once a command raises, `failed_at` is its offset, and the ledger may be part-changed and must be dropped.
    """

    def __init__(self, engine: Engine, recorded: list[Decision], poison: int | None) -> None:
        self.engine = engine
        self.failed_at: int | None = None
        self._recorded = recorded
        self._poison = poison

    def decide(self, records: deque[Record]) -> Batch:
        """Take records from the left until none is left, time is up, or one raises."""
        batch, types, waiting = Batch(records[0].timestamp), [], len(records)
        deadline = time.monotonic() + _BATCH_SECONDS
        while records and time.monotonic() < deadline:
            record = records[0]
            offset: int = record.offset
            try:
                envelope = read_record(record.value, record.headers, offset, record.timestamp)
                decisions = self.engine.refuse(envelope) if offset == self._poison else self.engine.decide(envelope)
                batch.values += [_record_value(decision) for decision in decisions]
            except Exception:
                if offset == self._poison:
                    raise
                log.exception("a command made the core raise", extra={"pool": self.engine.pool, "offset": offset})
                self.failed_at = offset
                break
            for decision in decisions:
                types.append(decision["type"])
            records.popleft()
            batch.next_offset = offset + 1
        batch.commands = waiting - len(records)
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


def _record_value(decision: Decision) -> bytes:
    value = encode(decision)
    if len(value) > limits.RECORD_BYTES:  # Kafka would refuse it on every try
        raise ValueError(f"a decision of {len(value)} bytes is past the limit of {limits.RECORD_BYTES}")
    # The encoder's result sits in a buffer of several KiB. Keeping thousands of those costs more than the encoding.
    return bytes(memoryview(value))
