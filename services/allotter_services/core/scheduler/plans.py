"""What a request's turn comes to."""

from collections.abc import Sequence

from allotter_services.core.model.allocations import Allocation, Earmark
from allotter_services.core.model.claims import Members
from allotter_services.core.model.reasons import Preempting, Reason


class Plan:
    """Where a request goes, who has to leave first, and which earmarks yield to it."""

    def __init__(
        self, members: Members, alternative: int, victims: Sequence[Allocation] = (), yielding: Sequence[Earmark] = ()
    ) -> None:
        self.members, self.alternative, self.victims, self.yielding = members, alternative, victims, yielding

    def reason(self) -> Preempting:
        return Preempting(victims=tuple([victim.name for victim in self.victims]))


class Unmet:
    """With `goes_on`, the turn was cut short, and is to go on at the next tick."""

    def __init__(self, reason: Reason, waits: bool, goes_on: bool = False) -> None:
        self.reason, self.waits, self.goes_on = reason, waits, goes_on
