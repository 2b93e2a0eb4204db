"""Losing a rack of 40 hosts from a contended cluster, against the work that it held and against the backlog."""

from collections.abc import Iterator
from statistics import median

from allotter.commands import RemoveInventory
from allotter.decisions import REVOKED
from benchmarks.harness.contention import Contention
from benchmarks.report import LINEAR, Row, against
from benchmarks.run import Run, confirm


def measure(run: Run) -> Iterator[Row]:
    hosts, size, many, few = run.size((1200, 40, 100_000, 1000), quick=(20, 5, 300, 30))
    racks = run.size(3, quick=1)  # of each kind; the crowded ones come first
    busy, calm = (Contention(hosts, waiting, crowded=racks * size) for waiting in (many, few))
    crowded, plain, plain_when_calm = [], [], []
    for rack in range(racks):
        crowded.append(_lose(busy, rack, size, held=80 * size))
        plain.append(_lose(busy, racks + rack, size, held=8 * size))
        _lose(calm, rack, size, held=80 * size)
        plain_when_calm.append(_lose(calm, racks + rack, size, held=8 * size))
    heavy, light, quiet = map(median, (crowded, plain, plain_when_calm))
    name = f"Losing {size} hosts that hold {80 * size:,} allocations against {8 * size:,}, with {many:,} waiting"
    yield Row(name, against(heavy, light), heavy / light, at_most=LINEAR)
    name = f"Losing {size} hosts that hold {8 * size:,} allocations, with {many:,} waiting against {few:,}"
    yield Row(name, against(light, quiet), light / quiet, at_most=3)


def _lose(pool: Contention, rack: int, size: int, held: int) -> float:
    cost = pool.decide((RemoveInventory.TYPE, {"name": f"n{at}"}) for at in range(rack * size, (rack + 1) * size))
    confirm(cost.decided[REVOKED] == held, f"the rack's {held} allocations are revoked: {dict(cost.decided)}")
    return cost.seconds
