"""Decides commands. The decisions depend on the command log alone."""

from collections.abc import Callable
from typing import Any, Final

from allotter import commands, limits
from allotter.commands import InvalidCommand, parse_command
from allotter.decisions import Decision
from allotter.envelope import Envelope
from allotter_services.ledger.ledger import Ledger
from allotter_services.rules import (
    adoption,
    allocations,
    configuration,
    hosts,
    inventory,
    questions,
    requests,
    reservations,
)
from allotter_services.rules.deadlines import decide_what_is_due
from allotter_services.rules.pool import VERSION, Pool
from allotter_services.rules.refusals import Ignored, Refusal, Rejected
from allotter_services.rules.sharing.serving import settle

__all__ = ["VERSION", "Engine"]


def _tick(pool: Pool, command: commands.Tick) -> None:
    raise Ignored("nothing_to_do", "a tick only moves time")


_REVIEW_PERIOD: Final = 60_000  # the first command of each minute looks harder for victims: see `sharing.reviews`
# The rules of these two parse the command themselves, and mostly need not.
_REQUEST: Final = commands.Request.TYPE
_RELEASE: Final = commands.Release.TYPE
_RULES: dict[str, Callable[[Pool, Any], None]] = {
    commands.ConfigurePool.TYPE: configuration.configure_pool,
    commands.ConfigureQueue.TYPE: configuration.configure_queue,
    commands.Tick.TYPE: _tick,
    commands.UpdateInventory.TYPE: inventory.update_inventory,
    commands.RemoveInventory.TYPE: inventory.remove_inventory,
    commands.ConfigureHost.TYPE: hosts.configure_host,
    commands.Drain.TYPE: hosts.drain,
    commands.Resume.TYPE: hosts.resume,
    commands.CreateReservation.TYPE: reservations.create_reservation,
    commands.DeleteReservation.TYPE: reservations.delete_reservation,
    commands.Adopt.TYPE: adoption.adopt,
    commands.Renew.TYPE: allocations.renew,
    commands.DryRun.TYPE: questions.dry_run,
    commands.Explain.TYPE: questions.explain,
}


class Engine:
    """Once an engine has a ledger, only `decide` and `refuse` may change it."""

    def __init__(self, pool: str, ledger: Ledger | None = None) -> None:
        self.pool, self.ledger = pool, ledger or Ledger()
        self._pool = Pool(pool, self.ledger)

    def decide(self, envelope: Envelope) -> list[Decision]:
        """The command's decisions, already applied. If this raises, the ledger has to be restored."""
        pool, ledger = self._pool, self.ledger
        is_new_period = envelope.time // _REVIEW_PERIOD > ledger.time // _REVIEW_PERIOD
        pool.begin(envelope)
        if ledger.timers.due:
            decide_what_is_due(pool)
        if is_new_period:
            pool.opened().thorough = True
        if is_new_period or ledger.time >= pool.backlog.next_hold_at:
            settle(pool, ledger.time)
        try:
            self._follow(envelope)
        except Refusal as refusal:
            self._turn_down(envelope, refusal)
        except InvalidCommand as error:
            self._turn_down(envelope, Rejected(error.code, str(error)))
        if pool.openings or ledger.rooms or ledger.time >= pool.backlog.next_hold_at:
            settle(pool, ledger.time)
        return pool.finish()

    def refuse(self, envelope: Envelope) -> list[Decision]:
        """Reject a command that made `decide` raise."""
        self._pool.begin(envelope)
        self._turn_down(envelope, Rejected("internal_error", "deciding this command failed, and nothing was changed"))
        return self._pool.finish()

    def next_due(self) -> int | None:
        """When the next deadline falls due. A hold needs no tick: it is placed before whatever comes next."""
        first = self.ledger.timers.first()
        return first[0] if first else None

    def warm_up(self) -> None:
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
        ]
        for offset, (model, data) in enumerate(script):
            engine.decide(Envelope(offset, 0, "/warm-up", str(offset), model.TYPE, data))

    def _follow(self, envelope: Envelope) -> None:
        if first := self._pool.first_reply():
            raise Ignored(
                "duplicate", f"this command was already answered, by decision {first}", first_reply=str(first)
            )
        if envelope.fault is not None:
            raise Rejected("unreadable", envelope.fault)
        if envelope.type == _REQUEST:
            requests.request(self._pool, envelope.data)
        elif envelope.type == _RELEASE:
            allocations.release(self._pool, envelope.data)
        else:
            command = parse_command(envelope.type, envelope.data)
            _RULES[envelope.type](self._pool, command)

    def _turn_down(self, envelope: Envelope, refusal: Refusal) -> None:
        name = envelope.data.get("name") if isinstance(envelope.data, dict) else None
        data: dict[str, Any] = (
            {"name": name} if isinstance(name, str) and 0 < len(name) <= 4 * limits.NAME_LENGTH else {}
        )
        data |= {"command": envelope.type} if envelope.type else {}
        self._pool.emit(refusal.kind, data.get("name", self._pool.name), data | {"reason": refusal.reason}, reply=True)
