"""A `duration` ends only when a command comes. So this decides the jobs, and adds the ticks that a live pool would."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import count

from allotter import decisions as kinds
from allotter.commands import Tick
from allotter.envelope import Envelope
from allotter_services.codec.engine import Engine
from allotter_services.importers.conversion import Conversion, Event
from allotter_services.importers.slurm.cluster import some

Timed = tuple[int, Event]

TICK: Event = {"type": Tick.TYPE, "data": {}}
_SPACING = 50  # between ticks that go on with deferred work, as in the allocator


def with_ticks(commands: list[Timed], conversion: Conversion, place: str) -> Iterator[Timed]:
    """Also warns of each job that the pool would never run."""
    pool = _Pool()
    for event in conversion.events():
        pool.decide(0, event)
    for time, event in commands:
        while (due := pool.next_tick()) is not None and due < time:
            yield pool.decide(due, TICK)
        yield pool.decide(time, event)
    ledger = pool.engine.ledger
    while (ledger.allocations or ledger.deferral) and (due := pool.next_tick()) is not None:
        yield pool.decide(due, TICK)
    for reason, names in pool.rejected.items():
        conversion.warn(place, f"the pool rejects {some(names)}: {reason}")
    if ledger.waiting:
        cause = "as when their nodes have since been removed or made smaller"
        conversion.warn(place, f"these jobs fit no hosts of their partition, {cause}: {some([*ledger.waiting])}")


class _Pool:
    def __init__(self) -> None:
        self.engine = Engine("import")
        self.rejected: defaultdict[str, list[str]] = defaultdict(list)
        self._offsets = count()
        self._last_tick = -1

    def decide(self, time: int, event: Event) -> Timed:
        offset = next(self._offsets)
        for decision in self.engine.decide(Envelope(offset, time, "/file", str(offset), event["type"], event["data"])):
            if decision["type"] == kinds.REJECTED:
                self.rejected[decision["data"]["reason"]["message"]].append(decision["subject"])
        self._last_tick = time if event is TICK else self._last_tick
        return time, event

    def next_tick(self) -> int | None:
        if (due := self.engine.next_due()) is None:
            return None
        due = max(due, self.engine.ledger.time)
        return due if due > self._last_tick else self._last_tick + _SPACING
