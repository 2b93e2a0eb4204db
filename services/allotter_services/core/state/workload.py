"""The shapes that the pool is asked for, learned from the requests it has answered."""

from typing import Final

from allotter_services.core.model.requests import Demand
from allotter_services.core.model.resources import Tally

_REMEMBERED_SHAPES: Final = 512
_FIRST_UPDATE: Final = 16
_UPDATE_PERIOD: Final = 16_384
_LONGEST_KEY: Final = 2048


class Workload:
    """New weights void every cached score, so `common` changes only at fixed counts of requests."""

    def __init__(self) -> None:
        self.seen = 0
        self.counts: dict[bytes, int] = {}  # by a demand's key
        self.common: tuple[tuple[bytes, int], ...] = ()
        self.capacity: Tally = {}  # the pool's, when `common` was learned

    def observe(self, demand: Demand, capacity: Tally) -> None:
        self.seen = seen = self.seen + 1
        if len(demand.key) <= _LONGEST_KEY:
            self.counts[demand.key] = self.counts.get(demand.key, 0) + 1
        if seen % _UPDATE_PERIOD == 0 or (_FIRST_UPDATE <= seen < _UPDATE_PERIOD and seen.bit_count() == 1):
            self._learn(capacity)

    def forget(self) -> None:
        self.seen, self.counts, self.common, self.capacity = 0, {}, (), {}

    def _learn(self, capacity: Tally) -> None:
        ranked = tuple(sorted(self.counts.items(), key=lambda shape: (-shape[1], shape[0]))[:_REMEMBERED_SHAPES])
        if self.seen <= _UPDATE_PERIOD or capacity.keys() != self.capacity.keys() or _differ(ranked, self.common):
            self.common, self.capacity = ranked, dict(capacity)
        if self.seen >= _UPDATE_PERIOD:
            self.counts = {key: count // 2 for key, count in ranked if count > 1}


def _differ(one: tuple[tuple[bytes, int], ...], other: tuple[tuple[bytes, int], ...]) -> bool:
    """Whether a tenth of the requests or more have moved to other shapes."""
    counts, total, other_total = dict(other), sum(count for _, count in one), sum(count for _, count in other)
    shared = sum(min(count * other_total, counts.get(key, 0) * total) for key, count in one)
    return 10 * shared <= 9 * total * other_total
