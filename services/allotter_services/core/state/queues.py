"""The queue tree: what each queue was promised, and what it is charged."""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, Final, Literal

from allotter.amounts import from_number
from allotter_services.core.model.allocations import Allocation
from allotter_services.core.model.resources import ResourceTypes, Tally, add_to, add_under
from allotter_services.core.model.selectors import Selector

HOUR: Final = 3_600_000


@dataclass(frozen=True, slots=True)
class Share:
    kind: Literal["absolute", "percent", "weight"]
    value: Fraction  # a held amount, a fraction of 1, or a weight


@dataclass(frozen=True, slots=True)
class Budget:
    amounts: Tally  # held amounts times milliseconds
    per: str


@dataclass(slots=True, eq=False)
class Queue:
    path: str
    parent: "Queue | None"
    shares: dict[str, dict[str, Share]]  # as configured: guarantee, limit and user_limit, each by type
    max_priority: int | None
    stopped: bool
    where: Selector
    has_user_limit: bool
    is_limited: bool
    budget: Budget | None
    max_duration: int | None
    is_fair: bool  # its own order, or else that of the nearest queue above that has one
    budgeted: tuple["Queue", ...] = ()  # those of its lineage with a budget
    children: list["Queue"] = field(default_factory=list)
    lineage: tuple["Queue", ...] = ()  # from the top down, itself included
    # Effective amounts, which follow the pool's capacity: see `quotas`.
    guarantee: Tally = field(default_factory=dict)
    limit: Tally = field(default_factory=dict)
    user_limit: Tally = field(default_factory=dict)
    # Everything beneath a queue counts for it too.
    used: Tally = field(default_factory=dict)
    used_by_user: dict[str, Tally] = field(default_factory=dict)  # kept only under a user limit
    fixed: Tally = field(default_factory=dict)  # the part of `used` that cannot be evicted, and names no booking
    booked: Tally = field(default_factory=dict)  # the part that names one
    ending: list[tuple[int, int, Allocation]] = field(default_factory=list)  # by end and id, only under a limit
    running: int = 0
    waiting: int = 0
    preemptible: dict[int, dict[str, Allocation]] = field(default_factory=dict)  # by priority, oldest grant first

    def post(self, allocation: Allocation, sign: int) -> None:
        """Count a live allocation of this leaf in or out."""
        request, charge = allocation.request, allocation.charge
        for queue in self.lineage:
            queue.running += sign
            add_to(queue.used, charge, sign)
            if queue.has_user_limit:
                add_under(queue.used_by_user, request.user, charge, sign)
            if queue.is_limited and (ends_at := allocation.grant.ends_at) is not None:
                at = bisect_left(queue.ending, (ends_at, allocation.id))
                queue.ending[at : at + (sign < 0)] = [(ends_at, allocation.id, allocation)] if sign > 0 else []
            if request.booking is not None:
                add_to(queue.booked, charge, sign)
            elif not request.preemptible:
                add_to(queue.fixed, charge, sign)
        if not request.preemptible or request.booking is not None:
            return
        peers = self.preemptible.get(request.priority)
        if peers is None:
            peers = self.preemptible[request.priority] = {}
        if sign > 0:
            peers[allocation.name] = allocation
        else:
            del peers[allocation.name]
            if not peers:
                del self.preemptible[request.priority]

    def post_waiter(self, sign: int) -> None:
        for queue in self.lineage:
            queue.waiting += sign


def read_queues(written: dict[str, Any], types: ResourceTypes) -> dict[str, Queue]:
    """Every queue by path, parents first."""
    return {queue.path: queue for queue in _read_level(written, None, types)}


def _read_level(written: dict[str, Any], parent: Queue | None, types: ResourceTypes) -> Iterator[Queue]:
    for name, fields in written.items():
        shares = {
            part: {kind: _read_share(share, types[kind].scale) for kind, share in fields.get(part, {}).items()}
            for part in ("guarantee", "limit", "user_limit")
        }
        path = f"{parent.path}.{name}" if parent else name
        queue = Queue(
            path,
            parent,
            shares,
            fields.get("max_priority"),
            "stopped" in fields,
            fields.get("where", {}),
            bool(shares["user_limit"]),
            bool(shares["limit"] or shares["user_limit"]),
            _read_budget(fields["budget"], types) if "budget" in fields else None,
            from_number(fields["max_duration"], 1000) if "max_duration" in fields else None,
            fields["order"] == "fair" if "order" in fields else parent is not None and parent.is_fair,
        )
        queue.lineage = (*parent.lineage, queue) if parent else (queue,)
        queue.budgeted = tuple([above for above in queue.lineage if above.budget is not None])
        if parent:
            parent.children.append(queue)
        yield queue
        yield from _read_level(fields.get("queues", {}), queue, types)


def _read_budget(written: dict[str, Any], types: ResourceTypes) -> Budget:
    return Budget({name: held * HOUR for name, held in types.read(written["hours"]).held.items()}, written["per"])


def _read_share(written: float | str, scale: int) -> Share:
    if not isinstance(written, str):
        return Share("absolute", Fraction(from_number(written, scale)))
    number = Fraction(written[:-1])
    return Share("percent", number / 100) if written.endswith("%") else Share("weight", number)
