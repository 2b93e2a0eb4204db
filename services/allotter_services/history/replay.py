"""Deciding a log with no server, just as the allocator would."""

import logging
from collections.abc import Iterable, Iterator
from tempfile import SpooledTemporaryFile
from typing import Self

import msgspec

from allotter.decisions import Decision
from allotter.envelope import Envelope, decode_decision, encode
from allotter_services.codec import checkpoints
from allotter_services.codec.engine import Engine
from allotter_services.codec.reading import apply_decision
from allotter_services.core.engine import MOST_FAILURES, Failure
from allotter_services.core.state.ledger import Ledger
from allotter_services.history.log import apply_recorded

JOURNAL_BYTES = 256 * 2**20
_IN_MEMORY_BYTES = 8 * 2**20

logger = logging.getLogger(__name__)


class Replay:
    """An engine that outlives a command that makes it raise.

    Such a command may leave the ledger part-changed. So a snapshot and the decisions since are kept, on disk once they
    are long, and the ledger is built again from them.
    """

    def __init__(self, pool: str) -> None:
        self.ledger = Ledger()
        self._pool = pool
        self._engine: Engine | None = None
        self._snapshot = SpooledTemporaryFile(_IN_MEMORY_BYTES)  # noqa: SIM115
        self._journal = SpooledTemporaryFile(_IN_MEMORY_BYTES)  # noqa: SIM115

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._snapshot.close()
        self._journal.close()

    def decide(self, command: Envelope) -> list[Decision]:
        failures: list[Failure] = []
        while True:
            engine = self._engine = self._engine or Engine(self._pool, self.ledger)
            try:
                decisions = engine.decide(command, failures)
                records = _records(decisions, self.ledger.policy.record_bytes)
            except Exception:
                if len(failures) == MOST_FAILURES:
                    raise
                logger.exception("deciding the command at offset %d failed", command.offset)
                failures.append(engine.failure)
                self._restore()
            else:
                self._keep(records)
                return decisions

    def next_due(self) -> int | None:
        """When the pool next needs a tick, as of the last `decide`."""
        return self._engine.next_due() if self._engine else None

    def accept(self, decisions: list[Decision]) -> None:
        """Let one command's recorded decisions stand, without deciding it."""
        self._engine = None  # an engine does not notice changes that it did not make
        for decision in decisions:
            apply_recorded(self.ledger, decision)
        self._keep(map(encode, decisions))

    def _keep(self, records: Iterable[bytes]) -> None:
        self._journal.write(b"\n".join(records) + b"\n")
        if self._journal.tell() > JOURNAL_BYTES:
            self._take_snapshot()

    def _take_snapshot(self) -> None:
        for file in (self._snapshot, self._journal):
            file.seek(0)
            file.truncate()
        for row in checkpoints.dump(self.ledger):
            self._snapshot.write(encode(row) + b"\n")

    def _restore(self) -> None:
        self._engine = None
        has_snapshot = self._snapshot.tell() > 0
        self._snapshot.seek(0)
        self._journal.seek(0)
        self.ledger = checkpoints.load(map(msgspec.json.decode, self._snapshot)) if has_snapshot else Ledger()
        for line in self._journal:
            apply_decision(self.ledger, decode_decision(line))
        self._take_snapshot()  # so that a run of such commands does not read the journal once for each


def replay(pool: str, commands: Iterable[Envelope]) -> Iterator[tuple[Envelope, list[Decision]]]:
    with Replay(pool) as replaying:
        for command in commands:
            yield command, replaying.decide(command)


def _records(decisions: list[Decision], most: int) -> list[bytes]:
    records = list(map(encode, decisions))
    if max(map(len, records)) > most:  # Kafka would not take it, so the allocator refuses the command
        raise ValueError(f"a decision is past the limit of {most} bytes")
    return records
