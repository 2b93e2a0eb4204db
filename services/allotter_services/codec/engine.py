"""The engine as the services use it: commands in, decisions in their wire form out."""

from collections.abc import Sequence
from typing import Any

from allotter import commands, limits
from allotter.decisions import Decision
from allotter.envelope import Envelope
from allotter_services.codec.writing import DecisionWriter
from allotter_services.core.engine import Core, Failure
from allotter_services.core.state.ledger import Ledger


class Engine:
    """Once an engine has a ledger, only `decide` may change it."""

    def __init__(self, pool: str, ledger: Ledger | None = None, steps: int = limits.STEPS_PER_COMMAND) -> None:
        self.pool, self.ledger = pool, ledger or Ledger()
        self._core, self._writer = Core(self.ledger, steps), DecisionWriter(pool)

    def decide(self, command: Envelope, failures: Sequence[Failure] = ()) -> list[Decision]:
        """The command's decisions, already applied.

        If this raises, restore the ledger, and ask a new engine with this one's `failure` added to `failures`.
        `core.engine.MOST_FAILURES` of them always get a rejection.
        """
        return self._writer.write(command, self._core.decide(command, failures))

    @property
    def failure(self) -> Failure:
        return self._core.failure

    def next_due(self) -> int | None:
        """When the pool next needs a tick."""
        return self._core.next_due()


def warm_up() -> None:
    """Compile the kernels, or load them from disk, by deciding a few commands on a pool of no consequence."""
    engine = Engine("warm-up")
    script: list[tuple[type[commands.Command], dict[str, Any]]] = [
        (
            commands.ConfigurePool,
            {"resource_types": {"x": {}}, "profiles": {"p": {"max_concurrent": 1}}, "policy": {"hold_after": 0}},
        ),
        (commands.UpdateInventory, {"name": "h", "resources": {"x": 2}}),
        *[(commands.Request, {"name": name, "profile": "p", "resources": {"x": 1}}) for name in "ab"],
        (commands.Request, {"name": "c", "count": 2, "resources": {"x": 1}}),
        (commands.Release, {"name": "a"}),
        (commands.Request, {"name": "d", "priority": 1, "resources": {"x": 2}}),
    ]
    for offset, (model, data) in enumerate(script):
        engine.decide(Envelope(offset, 0, "/warm-up", str(offset), model.TYPE, data))
