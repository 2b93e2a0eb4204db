"""The steps that searches may still take. Steps are counted, not timed, so that a replay stops where the pool did."""

import numpy as np

from allotter_services.core.placement.kernels.layout import EFFORT


class Effort:
    """Only searches that meet a dead end spend any, and what those found is forgotten at each `allow`.

    So the count does not depend on what is cached.
    """

    def __init__(self) -> None:
        self.array = np.zeros(1, EFFORT)
        self._words = self.array.view(np.int64).data
        self.round = 0

    @property
    def left(self) -> int:
        return self._words[0]

    def allow(self, steps: int) -> None:
        self._words[0] = steps
        self.round += 1

    def spend(self, steps: int) -> None:
        self._words[0] -= steps
