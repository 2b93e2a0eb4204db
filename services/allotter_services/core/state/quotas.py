"""Effective guarantees and limits, worked out top down from the pool's capacity."""

from collections.abc import Iterable
from fractions import Fraction
from math import lcm

from allotter_services.core.model.resources import Tally
from allotter_services.core.state.queues import Queue, Share


def work_out_quotas(queues: Iterable[Queue], capacity: Tally, working: Tally) -> None:
    """`queues` has parents before their children. Guarantees divide the `working` capacity, which takes work."""
    queues = list(queues)
    for queue in queues:
        queue.guarantee = {}
        queue.limit = {
            name: _amount(it, _ceiling(queue.parent, name, capacity)) for name, it in queue.shares["limit"].items()
        }
        queue.user_limit = {
            name: _amount(share, _ceiling(queue, name, capacity)) for name, share in queue.shares["user_limit"].items()
        }
    top = [queue for queue in queues if queue.parent is None]
    for name in dict.fromkeys(name for queue in queues for name in queue.shares["guarantee"]):
        _divide(top, name, working.get(name, 0))


def guarantee_share(queue: Queue, name: str) -> Share | None:
    """A parent that names no guarantee of a type has the sum of its children's absolute ones."""
    if share := queue.shares["guarantee"].get(name):
        return share
    total = absolute_guarantees(queue.children, name)
    return Share("absolute", Fraction(total)) if total else None


def absolute_guarantees(queues: list[Queue], name: str) -> int:
    shares = (guarantee_share(queue, name) for queue in queues)
    return sum(int(share.value) for share in shares if share and share.kind == "absolute")


def _divide(siblings: list[Queue], name: str, whole: int) -> None:
    """Absolute amounts first, scaled down together if need be; then percentages of the rest; then weights."""
    shares = {queue: share for queue in siblings if (share := guarantee_share(queue, name))}
    amounts: dict[Queue, int] = {}
    for kind in ("absolute", "percent", "weight"):
        values = {queue: share.value for queue, share in shares.items() if share.kind == kind}
        # In whole numbers, as fractions would take twenty times as long.
        unit = lcm(*[value.denominator for value in values.values()])
        parts = {queue: value.numerator * (unit // value.denominator) for queue, value in values.items()}
        left = whole - sum(amounts.values())
        full = max(sum(parts.values()), unit * {"absolute": left, "percent": 1, "weight": 0}[kind])
        amounts |= {queue: left * part // full if full else 0 for queue, part in parts.items()}
    for queue in siblings:
        amount = min([amounts.get(queue, 0), *(above.limit[name] for above in queue.lineage if name in above.limit)])
        if queue in shares:
            queue.guarantee[name] = amount
        if queue.children:
            _divide(queue.children, name, amount)


def _ceiling(queue: Queue | None, name: str, capacity: Tally) -> int:
    """The nearest limit at or above a queue, or else the pool's capacity."""
    while queue and name not in queue.limit:
        queue = queue.parent
    return queue.limit[name] if queue else capacity.get(name, 0)


def _amount(share: Share, whole: int) -> int:
    return int(share.value * whole if share.kind == "percent" else share.value)
