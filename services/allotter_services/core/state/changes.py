"""The change feed. Whatever is derived from the ledger follows it, so no module invalidates another's cache."""

from typing import Final

from mypy_extensions import mypyc_attr

from allotter_services.core.model.allocations import Allocation, Earmark, Notice
from allotter_services.core.model.configuration import Configuration

_NO_EARMARKS: Final[list[Earmark]] = []


@mypyc_attr(acyclic=True)
class Changes:
    """What one event changed."""

    def __init__(self) -> None:
        self.hosts: list[str] = []  # changed in any way, or gone
        self.inventory: tuple[str, ...] = ()  # those of them that now offer something else
        self.capacity = False  # whether that may have moved guarantees and limits
        self.queued: Allocation | None = None
        self.dequeued: Allocation | None = None
        self.started: Allocation | None = None
        self.ended: Allocation | None = None
        self.was_victim = False  # whether a nomination was waiting for that
        self.unblocked: list[Earmark] = _NO_EARMARKS  # those that now wait for no one
        self.noticed: Allocation | None = None
        self.notices_before: tuple[Notice, ...] = ()
        self.earmarked: Earmark | None = None
        self.unearmarked: Earmark | None = None
        self.calendar = False  # whether any booking or window changed
        self.replanned: tuple[str, ...] = ()  # the hosts on which one did
        self.configuration_before: Configuration | None = None


class Follower:
    """Keeps something derived in step with the ledger."""

    def follow(self, changes: Changes) -> None:
        raise NotImplementedError
