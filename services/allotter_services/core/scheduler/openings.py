"""What has happened, since the backlog was last served, that could let a waiting request in."""

from allotter_services.core.model.allocations import Allocation
from allotter_services.core.state.queues import Queue


class Openings:
    def __init__(self) -> None:
        self.hosts: dict[str, None] = {}  # with more room, or newly usable
        self.queues: dict[str, Queue] = {}  # now charged less
        self.displaced: list[Allocation] = []  # preemptors that lost the room kept for them
        self.lost_hold = False
        self.quotas = False  # limits and guarantees may have moved
        self.everything = False  # the pool was configured anew
        self.borrowing = False  # a queue is further over its guarantee, so more can be reclaimed from it
        self.thorough = False  # it is time to look for victims with more than the usual effort

    def add(self, other: "Openings") -> None:
        self.hosts.update(other.hosts)
        self.queues.update(other.queues)
        self.displaced += other.displaced
        self.lost_hold |= other.lost_hold
        self.quotas |= other.quotas
        self.everything |= other.everything
        self.borrowing |= other.borrowing
        self.thorough |= other.thorough
