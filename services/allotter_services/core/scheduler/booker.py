"""Finds room for bookings: when they are made, when they lose some, and so as to spare work when they start."""

from typing import Final

import numpy as np

from allotter import limits
from allotter_services.core.model.calendar import Booking
from allotter_services.core.model.claims import Member, Members, hosts_of, without_footprints
from allotter_services.core.model.resources import Tally, exceeds
from allotter_services.core.placement.gangs import Filling, place_gang, place_within
from allotter_services.core.placement.kernels.layout import UNLIMITED, Array, Verdict
from allotter_services.core.placement.matcher import Matcher
from allotter_services.core.placement.misses import Miss
from allotter_services.core.placement.periods import PeriodFence
from allotter_services.core.placement.placer import EVERYWHERE, FEW_HOSTS, NO_BUDGET, Placer
from allotter_services.core.placement.shapes import Gang
from allotter_services.core.scheduler.allowances import Allowances
from allotter_services.core.scheduler.catalogue import Catalogue
from allotter_services.core.state.fit import fits_on
from allotter_services.core.state.ledger import Ledger

_STEPS_PER_HOST: Final = 8  # whose calendar is read


class Booker:
    """It changes nothing. Searches spend the steps that `begin` allows."""

    def __init__(self, ledger: Ledger, matcher: Matcher, catalogue: Catalogue, allowances: Allowances) -> None:
        self._ledger, self._matcher, self._catalogue, self._allowances = ledger, matcher, catalogue, allowances

    def begin(self) -> None:
        self._matcher.vacant().effort.allow(limits.STEPS_PER_COMMAND)

    @property
    def steps_taken(self) -> int:
        return limits.STEPS_PER_COMMAND - self._matcher.vacant().effort.left

    def place(self, booking: Booking, since: int, until: int, spares_from: int = UNLIMITED) -> Members | Miss:
        """All its members, for this period. It also goes around the work of the priorities that it spares."""
        placer, gang = self._matcher.vacant(), self._gang(booking)
        budget = self._allowances.headroom(booking, since, until)[0]
        if exceeds(gang.least_charge, budget):
            return Miss(Verdict.BUDGET.value, charge=gang.least_charge, is_proof=False)
        fence = PeriodFence(self._ledger, booking, since, until, spares_from)
        room = self._room(placer, gang, fence, EVERYWHERE)
        if (total := sum(room.values())) < gang.count:
            return Miss(Verdict.PROMISED.value, placed=total, is_proof=False)
        placer.view.put_fence(fence)
        outcome = place_gang(placer, gang, budget, placer.columns.rows_of([it for it in room if room[it]]), False)
        placer.view.put_fence(None)
        return outcome

    def earliest(self, booking: Booking, since: int) -> int | None:
        """The first later start that would do. Room can only grow when something ends, and only on its own hosts."""
        placer, gang, timeline = self._matcher.vacant(), self._gang(booking), self._matcher.timeline
        length, ends = booking.ends_at - booking.starts_at, dict[int, list[str]]()
        room = self._room(placer, gang, PeriodFence(self._ledger, booking, since, since + length), EVERYWHERE)
        for host in self._ledger.hosts.values():
            for moment in timeline.ends_on(host):
                if moment > since:
                    ends.setdefault(moment, []).append(host.name)
        total = sum(room.values())
        for moment in sorted(ends):
            fence = PeriodFence(self._ledger, booking, moment, moment + length)
            for name in [name for name in ends[moment] if name in room]:
                before, room[name] = room[name], fence.most_members(name, gang, placer.columns.shared_types)
                total += room[name] - before
                placer.effort.spend(_STEPS_PER_HOST + len(self._ledger.booked.get(name, ())))
            if placer.effort.left <= 0:
                return None
            placer.effort.spend(len(self._ledger.bookings) * self._ledger.has_limits)
            if total >= gang.count and not isinstance(self.place(booking, moment, moment + length), Miss):
                return moment
        return None

    def sound_members(self, booking: Booking, doubted: dict[str, None]) -> Members:
        """Those whose place can still be promised. Only those on doubted hosts are looked at."""
        ledger, placer, shape = self._ledger, self._matcher.vacant(), self._gang(booking).shape
        fence, taken, sound = self._fence(booking), dict[str, Members](), list[Member]()
        for member in booking.members:
            names = hosts_of((member,))
            if not doubted.keys().isdisjoint(names):
                if not self._is_there(member):
                    continue
                there = {name: (*taken.get(name, ()), member) for name in names}
                if not all(fits_on(ledger.hosts[name], there[name], fence.usage(name)) for name in names):
                    continue
                self.begin()
                if isinstance(placer.place(shape, NO_BUDGET, placer.columns.rows_of([member.host])), Miss):
                    continue  # the host is no longer selected, or has a new taint
                taken |= there
            sound.append(member)
        headroom = self.headroom(booking)[0] if ledger.has_limits else {}
        while headroom and exceeds(ledger.charger.charge(without_footprints(tuple(sound))), headroom):
            sound.pop()
        return tuple(sound)

    def refilled(self, booking: Booking, kept: Members, among: Array) -> Members:
        """With as many more members as there is room for on these hosts, or with all of them anew."""
        request = booking.terms.request
        members = (
            self._rearranged(booking, self._fence(booking), kept, [], among) if kept or not request.colocate else ()
        )
        if len(members) < request.count and request.colocate and not booking.work:
            anew = self.place(booking, self._since(booking), booking.ends_at)
            return members if isinstance(anew, Miss) else anew
        return members

    def out_of_the_way(self, booking: Booking, crowded: dict[str, None], spares_from: int) -> Members:
        """With those of its members on crowded hosts moved, where they can be, to room with no work that it spares."""
        placer, gang = self._matcher.present(), self._gang(booking)
        anew = self.place(booking, self._since(booking), booking.ends_at, spares_from) if gang.colocate else None
        if isinstance(anew, tuple):
            return anew
        idle = placer.count_members(gang.shape, 1, EVERYWHERE)[0].nonzero()[0]
        is_small = len(self._ledger.hosts) <= FEW_HOSTS
        among = EVERYWHERE if is_small else np.union1d(idle, placer.columns.rows_of(crowded))
        movers = [it for it in booking.members if not crowded.keys().isdisjoint(hosts_of((it,)))]
        return self._rearranged(booking, self._fence(booking, spares_from), booking.members, movers, among)

    def headroom(self, booking: Booking) -> tuple[Tally, dict[str, str]]:
        return self._allowances.headroom(booking, self._since(booking), booking.ends_at)

    def _rearranged(
        self, booking: Booking, fence: PeriodFence, kept: Members, movers: list[Member], among: Array
    ) -> Members:
        """Each mover gets a new place within the fence, or keeps its own. Then missing members are added."""
        placer, gang = self._matcher.vacant(), self._gang(booking)
        room = self._room(placer, gang, fence, among)
        names, hosts = [name for name in room if room[name]], self._ledger.hosts
        if label := gang.colocate:
            names = [name for name in names if hosts[name].label(label) == hosts[kept[0].host].label(label)]
        if not names:
            return kept
        rows, mark = placer.columns.rows_of(names), placer.view.mark()
        placer.view.put_fence(fence)
        filling = Filling(placer, gang, self.headroom(booking)[0])
        filling.add(without_footprints(kept))
        for mover in [filling.members[kept.index(it)] for it in movers]:
            filling.add((mover,), -1)
            found = place_within(placer, gang.shape, filling.budget, rows)
            filling.add((mover,) if isinstance(found, Miss) else found)
        while len(filling.members) < gang.count and not movers:
            if isinstance(found := place_within(placer, gang.shape, filling.budget, rows), Miss):
                break
            filling.add(found)
        members = filling.close()
        placer.view.undo(mark)
        placer.view.put_fence(None)
        return members

    def _room(self, placer: Placer, gang: Gang, fence: PeriodFence, among: Array) -> dict[str, int]:
        """For each host that could ever take a member, an upper bound on how many it could in this period."""
        by_row = placer.count_members(gang.shape, gang.components[0].most_per_host, among)[0]
        room: dict[str, int] = {}
        for row in by_row.nonzero()[0].tolist():
            if (entry := placer.columns.by_row[row]) is not None:
                room[entry.host.name] = fence.most_members(entry.host.name, gang, placer.columns.shared_types)
        placer.effort.spend(_STEPS_PER_HOST * len(room))
        return room

    def _is_there(self, member: Member) -> bool:
        hosts = self._ledger.hosts
        for claim in member.claims:
            host = hosts.get(claim.host)
            if host is None or (at := host.tree.index.get(claim.path)) is None or not host.tree.providers[at].healthy:
                return False
            if not claim.amounts.held.keys() <= host.tree.frame.stocks[at].keys():
                return False
        return member.host in hosts

    def _fence(self, booking: Booking, spares_from: int = UNLIMITED) -> PeriodFence:
        return PeriodFence(self._ledger, booking, self._since(booking), booking.ends_at, spares_from)

    def _since(self, booking: Booking) -> int:
        return max(booking.starts_at, self._ledger.time)

    def _gang(self, booking: Booking) -> Gang:
        return self._catalogue.gangs(booking.terms)[0]
