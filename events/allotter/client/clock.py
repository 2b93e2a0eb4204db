"""The pool's time, which the broker stamps, in terms of this machine's monotonic clock."""

import time
from datetime import datetime

from allotter.decisions import Decision

_DRIFT = 1e-4  # the most by which two clocks are taken to differ in rate


class PoolClock:
    """A command is stamped after it is sent, so each reply bounds how far the pool's clock is ahead."""

    def __init__(self, reply: Decision, sent: float) -> None:
        self._ahead, self._measured = _stamp(reply) - sent, sent

    def learn(self, reply: Decision, sent: float) -> None:
        """A command that was held up in an outage gives a loose bound, so an earlier one may still be the better."""
        earlier = self._ahead + _DRIFT * abs(sent - self._measured)
        stamp = _stamp(reply)
        was_set_forward = earlier < stamp - time.monotonic()
        self._ahead, self._measured = stamp - sent if was_set_forward else min(earlier, stamp - sent), sent

    def earliest(self, moment: datetime) -> float:
        """The earliest `time.monotonic()` at which the pool's clock may show `moment`."""
        return moment.timestamp() - self._ahead


def _stamp(decision: Decision) -> float:
    return datetime.fromisoformat(decision["time"]).timestamp()
