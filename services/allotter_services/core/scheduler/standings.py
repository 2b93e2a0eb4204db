"""Where each queue stands: what it will use once its nominations are met, and what its holds keep."""

from typing import Final

from allotter_services.core.model.allocations import Allocation, Earmark
from allotter_services.core.model.resources import Tally, add_to, add_under
from allotter_services.core.placement.kernels.layout import UNLIMITED
from allotter_services.core.placement.kernels.occupants import SHARE_BITS
from allotter_services.core.placement.occupants import FOREVER
from allotter_services.core.state.changes import Changes, Follower
from allotter_services.core.state.ledger import Ledger
from allotter_services.core.state.queues import Queue

_HALF: Final[int] = 2 ** (SHARE_BITS - 1)


class Hold:
    """A hold, with when it can be met. `waits` has that time for each host, and the size of the work in the way."""

    def __init__(self, earmark: Earmark) -> None:
        self.earmark, self.waiter = earmark, earmark.waiter
        self.waits: dict[str, tuple[int, int]] = {}
        self.least_charges: list[Tally] = []  # of its members, once known
        self.met_at = 0
        self.lends_all = False  # to any work that can be evicted
        self.is_firm = False  # it has waited `hold_limit`, and is no larger than a guarantee on its path

    @property
    def takes_guests(self) -> bool:
        return self.lends_all or self.is_firm

    @property
    def lend_until(self) -> int:
        return 0 if self.met_at == FOREVER else self.met_at


class Standing:
    """Everything beneath a queue counts for it too."""

    def __init__(self, queue: Queue, parent: "Standing | None") -> None:
        self.queue = queue
        self.lineage: list[Standing] = [*parent.lineage, self] if parent else [self]
        self.nominations = 0
        self.incoming: Tally = {}  # their charges
        self.leaving: Tally = {}  # and of their victims
        self.incoming_fixed: Tally = {}
        self.incoming_by_user: dict[str, Tally] = {}  # kept only under a user limit
        self.leaving_by_user: dict[str, Tally] = {}
        self.holds: dict[str, Hold] = {}  # by leaf
        self.hold: Hold | None = None  # a leaf's own
        self.earmark_priorities: dict[int, int] = {}  # how many of a leaf's earmarks that could yield have each
        self.eased: Tally = {}  # by how much its use has fallen since the last pass
        self.known_share = -1

    def use(self, name: str) -> int:
        return self.queue.used.get(name, 0) + self.incoming.get(name, 0) - self.leaving.get(name, 0)

    @property
    def lowest(self) -> int:
        """The lowest priority of a leaf's work and earmarks that could be evicted."""
        lowest = UNLIMITED
        for priority in self.queue.preemptible:
            lowest = min(lowest, priority)
        for priority in self.earmark_priorities:
            lowest = min(lowest, priority)
        return lowest


class Standings(Follower):
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._start()

    def _start(self) -> None:
        ledger = self._ledger
        self.of: dict[str, Standing] = {}
        for path, queue in ledger.queues.items():
            self.of[path] = Standing(queue, self.of[queue.parent.path] if queue.parent else None)
        self.holds: dict[str, Hold] = {}  # by leaf
        self.leaving: dict[str, Allocation] = {}
        self.guests: dict[int, dict[str, Allocation]] = {}  # by the id of the request that lent them room
        self._stale: dict[Standing, None] = {}
        self._quota_revision = -1
        self.fixed_eased = False  # whether work that cannot be evicted has ended
        self.eased: dict[Standing, None] = {}  # since the last pass
        self.grown: dict[Standing, None] = {}
        for allocation in ledger.allocations.values():
            if allocation.notices:
                self._recount(allocation)
            for lender in allocation.grant.lent_by:
                self.guests.setdefault(lender, {})[allocation.name] = allocation
        for earmark in ledger.earmarks.values():
            self._count_earmark(earmark, +1)
        self.forget_wakeups()

    def follow(self, changes: Changes) -> None:
        before = changes.configuration_before
        if before is not None and before.queues is not self._ledger.configuration.queues:
            self._start()
        if (earmark := changes.unearmarked) is not None:
            self._count_earmark(earmark, -1)
        if (started := changes.started) is not None:
            self._note(started, started.charge, +1)
            for lender in started.grant.lent_by:
                self.guests.setdefault(lender, {})[started.name] = started
        if (ended := changes.ended) is not None:
            self._note(ended, ended.charge, -1)
            self._count_leaving(ended, False)
            for lender in ended.grant.lent_by:
                del self.guests[lender][ended.name]
                if not self.guests[lender]:
                    del self.guests[lender]
        if (earmark := changes.earmarked) is not None:
            self._count_earmark(earmark, +1)
        if changes.noticed is not None:
            self._recount(changes.noticed)

    def share(self, standing: Standing) -> int:
        """Rises with its dominant share of its guarantee. Queues with none come last, by their share of the pool."""
        ledger = self._ledger
        self._follow_quotas()
        if len(self.of) == 1:  # it is compared with none
            return 0
        if standing.known_share < 0:
            has_guarantee, share = any(amount for amount in standing.queue.guarantee.values()), 0
            for name, whole in (standing.queue.guarantee if has_guarantee else ledger.capacity).items():
                if whole:
                    use = standing.use(name)
                    share = max(share, use * _HALF // (use + whole))
            standing.known_share = share if has_guarantee else _HALF + share
        return standing.known_share

    def order(self, standing: Standing) -> int:
        """Queues are served by their share; under a fair policy, those with no guarantee left go by recent use."""
        ledger, share = self._ledger, self.share(standing)
        if ledger.policy.order != "fair" or share < _HALF // 2:
            return share
        return _HALF + ledger.recent_use.share((standing.queue.path, None), ledger.time, ledger.capacity)

    def work_of(self, booking: str) -> list[Allocation]:
        return list(self._ledger.bookings[booking].work.values())

    def take_stale(self) -> dict[Standing, None]:
        """Those that have changed since the last call."""
        self._follow_quotas()
        stale, self._stale = self._stale, {}
        return stale

    def touch(self, standing: Standing) -> None:
        standing.known_share, self._stale[standing] = -1, None

    def touch_all(self) -> None:
        for standing in self.of.values():
            self.touch(standing)

    def ease(self, leaf: Standing, charge: Tally) -> None:
        for standing in leaf.lineage:
            add_to(standing.eased, charge)
            self.eased[standing] = None

    def forget_wakeups(self) -> None:
        for standing in self.eased:
            standing.eased = {}
        self.eased, self.grown, self.fixed_eased = {}, {}, False

    def _follow_quotas(self) -> None:
        ledger = self._ledger
        if ledger.quotas_are_stale:
            ledger.refresh_quotas()
        if self._quota_revision != ledger.quota_revision:
            self._quota_revision = ledger.quota_revision
            self.touch_all()

    def _note(self, allocation: Allocation, charge: Tally, sign: int) -> None:
        """Its queue has come to use that much more, or less; or with a sign of 0, as much as before."""
        leaf, is_watched = self.of[allocation.queue], bool(self._ledger.waiting)
        for standing in leaf.lineage:
            self.touch(standing)
            if is_watched and sign > 0:
                self.grown[standing] = None
        if is_watched and sign < 0 and (self._ledger.has_limits or self._ledger.has_guarantees):
            self.ease(leaf, charge)
            self.fixed_eased = self.fixed_eased or not allocation.request.preemptible

    def _count_earmark(self, earmark: Earmark, sign: int) -> None:
        waiter, leaf = earmark.waiter, self.of[earmark.waiter.queue]
        # No one gains by a new hold.
        self._note(waiter, earmark.charge, sign if earmark.is_nomination else min(sign, 0))
        if waiter.request.preemptible:
            add_to(leaf.earmark_priorities, {waiter.request.priority: sign})
        if not earmark.is_nomination:
            leaf.hold = hold = Hold(earmark) if sign > 0 else None
            for holds in [self.holds, *[standing.holds for standing in leaf.lineage]]:
                if hold is None:
                    del holds[waiter.queue]
                else:
                    holds[waiter.queue] = hold
            return
        for standing in leaf.lineage:
            standing.nominations += sign
            add_to(standing.incoming, earmark.charge, sign)
            if not waiter.request.preemptible and waiter.request.booking is None:
                add_to(standing.incoming_fixed, earmark.charge, sign)
            if standing.queue.has_user_limit:
                add_under(standing.incoming_by_user, waiter.request.user, earmark.charge, sign)
        for victim in earmark.victims.values():
            self._recount(victim)

    def _recount(self, allocation: Allocation) -> None:
        is_leaving = allocation.name in self._ledger.nominations or allocation.notice("preempted") is not None
        if is_leaving != (allocation.name in self.leaving):
            self._note(allocation, allocation.charge, -1 if is_leaving else +1)
            self._count_leaving(allocation, is_leaving)

    def _count_leaving(self, allocation: Allocation, is_leaving: bool) -> None:
        if is_leaving:
            self.leaving[allocation.name] = allocation
        elif not self.leaving or self.leaving.pop(allocation.name, None) is None:
            return
        for standing in self.of[allocation.queue].lineage:
            add_to(standing.leaving, allocation.charge, 1 if is_leaving else -1)
            if standing.queue.has_user_limit:
                add_under(standing.leaving_by_user, allocation.request.user, allocation.charge, 1 if is_leaving else -1)
