"""Keeps a ranking of the hosts for each recent shape, so that only those changed since are scored again."""

from typing import Final

import numpy as np

from allotter_services.core.model.cache import Cache
from allotter_services.core.placement.arena import new_table, words_of
from allotter_services.core.placement.effort import Effort
from allotter_services.core.placement.kernels.layout import NONE, SOME_HOSTS, Array, Ranking, Verdict

_RANKED_HOSTS: Final = 2**24  # summed over the cached rankings, each of which counts for at least `_SMALLEST`
_SMALLEST: Final = 2**13


class Rankings:
    def __init__(self, hosts: int, types: int, effort: Effort) -> None:
        self._hosts, self._types, self._effort = hosts, types, effort
        self._cached: Cache[object, Ranking] = Cache(_RANKED_HOSTS)
        self._costly: dict[object, Ranking] = {}  # those with results that took counted steps, in this round
        self._round = effort.round
        self._replace_spare()

    def of(self, key: object, is_new: bool) -> Ranking:
        """Many shapes come only once, so a new one borrows the spare ranking."""
        if self._costly:
            if self._round != self._effort.round:
                for ranking in self._costly.values():
                    ranking.seen[0] = NONE
                self._costly.clear()
            elif (costly := self._costly.get(key)) is not None:
                return costly
        if is_new:
            self._spare_seen[0] = NONE
            return self._spare
        if (known := self._cached.get(key)) is not None:
            return known
        return self._cached.keep(key, self._new(np.array([NONE])), max(self._hosts, _SMALLEST))

    def of_some_hosts(self) -> Ranking:
        """For one search among a few hosts, which alone are scored."""
        self._spare_seen[0] = SOME_HOSTS
        return self._spare

    def note_costly(self, key: object, ranking: Ranking) -> None:
        self._costly[key], self._round = ranking, self._effort.round
        if ranking is self._spare:
            self._replace_spare()

    def _replace_spare(self) -> None:
        self._spare = self._new(new_table(np.int64, 1))
        self._spare_seen = words_of(self._spare.seen)

    def _new(self, seen: Array) -> Ranking:
        scores, tree = np.zeros(self._hosts, np.int64), np.zeros(self._hosts, np.int32)
        return Ranking(scores, tree, np.zeros(Verdict.RESOURCE + self._types, np.int64), seen)
