"""What a request obtains."""

import asyncio
import math
import threading
import time
from datetime import datetime
from typing import Generic, TypeVar

from allotter.client.clock import PoolClock
from allotter.decisions import Decision, Member, Reason

Event = TypeVar("Event", asyncio.Event, threading.Event)


class Grant:
    """An `allocation.granted` decision, with the parts that most callers want."""

    def __init__(self, decision: Decision) -> None:
        self.decision = decision
        self.name: str = decision["data"]["name"]
        self.allocation_id: str = decision["data"]["allocation_id"]
        self.members: list[Member] = decision["data"]["members"]

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.name!r}, allocation_id={self.allocation_id!r})"


class Lease(Grant, Generic[Event]):
    """A grant that the client keeps renewed.

    `revoking` is set while the work should stop: under notice, once it has ended, or when it could not be renewed in
    time. `reason` says why, and `deadline` by when; `grace` is the pool's usual notice in seconds, once it has given
    one. `ended` is set once its resources may be someone else's. `changed` is set after each decision on it, renewal
    and lapse, and is the holder's to clear.
    """

    def __init__(self, decision: Decision, new_event: type[Event], clock: PoolClock) -> None:
        super().__init__(decision)
        self.revoking: Event = new_event()
        self.ended: Event = new_event()
        self.changed: Event = new_event()
        self.reason: Reason | None = None
        self.deadline: datetime | None = None
        self.grace: float | None = None
        self._clock = clock
        self._lapses = math.inf  # as time.monotonic() tells it

    def seconds_until(self, moment: datetime) -> float:
        """The least time left until the pool's clock shows `moment`, however wrong this machine's clock is."""
        return self._clock.earliest(moment) - time.monotonic()

    def seconds_until_lapse(self) -> float:
        """The least time for which the lease runs if no further renewal arrives. Infinite if it has no term."""
        return self._lapses - time.monotonic()
