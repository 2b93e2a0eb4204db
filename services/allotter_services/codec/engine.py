"""The engine as the services use it: commands in, decisions in their wire form out."""

from collections.abc import Sequence
from typing import Any, Final

from allotter import commands, decisions, limits
from allotter.decisions import Decision
from allotter.envelope import Envelope
from allotter.times import format_time
from allotter_services.codec.forecast import Forecast, is_foreseeable
from allotter_services.codec.reading import apply_decision
from allotter_services.codec.writing import DecisionWriter
from allotter_services.core.engine import Core, Failure
from allotter_services.core.state.ledger import Ledger

_QUESTIONS: Final = frozenset({commands.Explain.TYPE, commands.DryRun.TYPE})


class Engine:
    """Once an engine has a ledger, only `decide` and `follow` may change it."""

    def __init__(self, pool: str, ledger: Ledger | None = None, steps: int = limits.STEPS_PER_COMMAND) -> None:
        self.pool, self.ledger = pool, ledger or Ledger()
        self._core, self._writer = Core(self.ledger, steps), DecisionWriter(pool)
        self._forecast: tuple[int, Forecast] | None = None  # and its time. It is kept while nothing changes

    def decide(self, command: Envelope, failures: Sequence[Failure] = ()) -> list[Decision]:
        """The command's decisions, already applied.

        If this raises, restore the ledger, and ask a new engine with this one's `failure` added to `failures`.
        `core.engine.MOST_FAILURES` of them always get a rejection.
        """
        written = self._writer.write(command, self._core.decide(command, failures))
        if command.type not in _QUESTIONS or len(written) > 1:
            self._forecast = None
        if command.type in _QUESTIONS:
            self._foresee(command, next(decision for decision in written if decision["reply"]))
        return written

    def _foresee(self, command: Envelope, reply: Decision) -> None:
        """In a small pool, a forecast replaces the core's own estimate, which looks at no other waiting request."""
        ledger, data = self.ledger, reply["data"]
        is_waiting = data.get("outcome") == "queued" or data.get("state") == "waiting"
        if not is_waiting or data["reason"]["code"] == "never_fits" or not is_foreseeable(ledger):
            return
        if reply["type"] == decisions.PREVIEWED:
            forecast = Forecast(ledger)
            forecast.ask(commands.Request.TYPE, command.data)
        elif self._forecast is not None and self._forecast[0] == ledger.time:
            forecast = self._forecast[1]
        else:
            forecast = Forecast(ledger)
            self._forecast = ledger.time, forecast
        if (start := forecast.start_of(data["name"])) is not None:
            data["expected_start"] = format_time(start)

    def follow(self, decision: Decision) -> None:
        """Apply one that another allocator decided under the same version, and keep the indexes in step."""
        self._forecast = None
        self._core.follow(apply_decision(self.ledger, decision), decision["causelast"])

    def warm(self) -> None:
        """Build the indexes, or bring them up to date. For a long backlog that takes seconds."""
        self._core.warm()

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
