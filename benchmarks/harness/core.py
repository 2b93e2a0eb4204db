"""Drives the engine in this process, and counts the processor time that it takes."""

import time
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from allotter.commands import Tick
from allotter.decisions import IGNORED, REJECTED, Decision
from allotter.envelope import Envelope
from allotter_services.codec.engine import Engine
from allotter_services.core.state.ledger import Ledger
from benchmarks.harness.commands import SOURCE, Command
from benchmarks.run import confirm


@dataclass
class Cost:
    """Of some commands. `decided` counts their decisions by type."""

    seconds: float = 0
    commands: int = 0
    decided: Counter[str] = field(default_factory=Counter)

    def __add__(self, other: "Cost") -> "Cost":
        return Cost(self.seconds + other.seconds, self.commands + other.commands, self.decided + other.decided)

    @property
    def each_command(self) -> float:
        return self.seconds / self.commands

    @property
    def each_decision(self) -> float:
        return self.seconds / self.decided.total()


class Core:
    """What is timed is `Engine.decide`: validation, rules, matching and the ledger, but no JSON."""

    def __init__(self, *setup: Command, remember_commands: bool = True) -> None:
        self.engine = Engine("benchmark", Ledger(remember_commands))
        self.ledger = self.engine.ledger
        self.now = 0  # log time, in milliseconds; each command adds one
        self.latest: list[Decision] = []
        self.decide(setup)

    def decide(self, commands: Iterable[Command]) -> Cost:
        envelopes, decide, kinds = [self._envelope(*command) for command in commands], self.engine.decide, []
        began = time.process_time()
        for envelope in envelopes:
            self.latest = decide(envelope)
            for decision in self.latest:
                kinds.append(decision["type"])
        cost = Cost(time.process_time() - began, len(envelopes), Counter(kinds))
        confirm(not cost.decided[REJECTED] + cost.decided[IGNORED], "no command is rejected or ignored")
        return cost

    def let_pass(self, milliseconds: int) -> None:
        self.now += milliseconds
        self.latest = self.engine.decide(self._envelope(Tick.TYPE, {}))

    def gpus_allocated(self) -> float:
        """As a percentage of the cluster's."""
        return 100 * self.ledger.used["gpu"] / self.ledger.capacity["gpu"]

    def _envelope(self, kind: str, data: object) -> Envelope:
        self.now += 1
        return Envelope(self.now, self.now, SOURCE, f"c-{self.now}", kind, data)
