"""The steps that searches may still take. Steps are counted, not timed, so that a replay stops where the pool did."""

from allotter_services.core.placement.arena import new_table, words_of
from allotter_services.core.placement.kernels.layout import EFFORT


class Effort:
    """Only searches that meet a dead end spend any, and what those found is forgotten at each `allow`.

    So the count does not depend on what is cached.
    """

    def __init__(self) -> None:
        self.array = new_table(EFFORT, 1)
        self._words = words_of(self.array)
        self.round = 0

    @property
    def left(self) -> int:
        return self._words[0]

    def allow(self, steps: int) -> None:
        self._words[0] = steps
        self.round += 1

    def spend(self, steps: int) -> None:
        self._words[0] -= steps
