"""What a request obtains."""

import asyncio
import threading
from datetime import datetime
from typing import Generic, TypeVar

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
    time. `reason` says why, and `deadline` by when. `ended` is set once its resources may be someone else's.
    """

    def __init__(self, decision: Decision, new_event: type[Event]) -> None:
        super().__init__(decision)
        self.revoking: Event = new_event()
        self.ended: Event = new_event()
        self.reason: Reason | None = None
        self.deadline: datetime | None = None
