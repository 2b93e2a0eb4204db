"""When a lease is renewed. Each renewal stays in the pool's log for good, so a long term gets few."""

import math

from allotter.envelope import UNHURRIED_SECONDS

_SLACK_SECONDS = 60
# With this much of a lease left, a few seconds either way do not matter.
_AMPLE_SECONDS = 30


class Schedule:
    """A renewal is due with a third of the term left. A short term keeps more: a minute, or two thirds of it."""

    def __init__(self, term: float) -> None:
        self._slack = max(term / 3, min(_SLACK_SECONDS, 2 * term / 3))
        self.pause = term - self._slack

    def due(self, lapses: float) -> float:
        """With time to spare, a client's renewals fall on the same moments, and so share a compressed batch."""
        due = lapses - self._slack
        return math.floor(due / UNHURRIED_SECONDS) * UNHURRIED_SECONDS if self._slack > _AMPLE_SECONDS else due

    def is_unhurried(self, seconds_left: float) -> bool:
        return min(self._slack, seconds_left) > _AMPLE_SECONDS
