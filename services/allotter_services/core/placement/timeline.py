"""Each host over time, for holds, bookings and estimates: when its work leaves, and what the calendar keeps of it."""

from collections.abc import Iterable
from typing import Final

import numpy as np

from allotter_services.core.model.allocations import Allocation, Earmark
from allotter_services.core.model.calendar import PLANNED, STARTED, STARTING, Booking, Period
from allotter_services.core.model.claims import Members, hosts_of, members_by_host
from allotter_services.core.model.requests import Request
from allotter_services.core.placement.columns import Columns
from allotter_services.core.placement.departures import (
    Departure,
    Wait,
    departures_from,
    wait_for_headroom,
    wait_for_room,
)
from allotter_services.core.placement.fences import Fence
from allotter_services.core.placement.kernels.layout import UNLIMITED, Array
from allotter_services.core.placement.kernels.timeline import keep_clear_hosts
from allotter_services.core.placement.occupants import FOREVER, Occupant, hosts_under
from allotter_services.core.placement.peaks import Peak, all_of, crowded_out, peaks_of
from allotter_services.core.placement.shapes import Gang
from allotter_services.core.placement.step_table import StepTable
from allotter_services.core.state.changes import Changes, Follower
from allotter_services.core.state.hosts import Host
from allotter_services.core.state.ledger import Ledger
from allotter_services.core.state.lots import Usage

# Each takes an exact search for victims. If bookings are starting on more, an eviction there waits for their start.
_MOST_STARTING_HOSTS: Final = 16


class RequestFence(Fence):
    """For work that starts now. If it can be evicted, it heeds only what is already starting."""

    def __init__(
        self, ledger: Ledger, timeline: "Timeline", until: int, is_firm: bool, booking: Booking | None
    ) -> None:
        super().__init__(ledger, until)
        self._ledger, self._timeline, self._is_firm, self.booking = ledger, timeline, is_firm, booking
        self._gone: set[Occupant] = set()
        self._is_net = True

    def work_out(self, host: Host) -> Usage | None:
        loads = self._timeline.loads(host, self._is_firm, self.booking)
        floor = next((load for moment, load in reversed(loads) if moment < self.until), None)
        if floor is not None and self.is_starting_on(host.name):
            for peak in self._timeline.peaks(host, self.booking):
                if peak.is_starting and peak.moment < self.until:
                    floor = floor.at_least(peak.full_load(host, self._gone, self._is_net))
        return floor

    def is_starting_on(self, name: str) -> bool:
        """All work has to fit beside a booking that is starting, so on its hosts an eviction lowers the floor."""
        return name in self._timeline.starting_hosts()

    def count_apart(self) -> None:
        """Count nominations and their victims as the planned view does, so that each can be taken away by itself."""
        if self._is_net and self._timeline.starting_hosts():
            self._is_net, self._floors = False, {}

    def suppose_gone(self, occupant: Occupant, is_gone: bool = True) -> None:
        if is_gone:
            self._gone.add(occupant)
        else:
            self._gone.discard(occupant)
        for name in hosts_under(occupant):
            if self.is_starting_on(name):
                self._floors.pop(name, None)

    def closes(self, name: str) -> bool:
        return _closes_at(self.hosts[name], self._is_firm) < self.until

    def cause(self, name: str) -> Period:
        """The first window or booking that it heeds on a host that has a floor."""
        periods: list[Period] = [*self.hosts[name].windows, *self._ledger.booked.get(name, {}).values()]
        heeded = [it for it in periods if it is not self.booking and (self._is_firm or it.phase == STARTING)]
        return min(heeded, key=lambda it: (it.starts_at, it.timer, it.name))

    def narrow(self, columns: Columns, gang: Gang, among: Array, may_evict: bool = False) -> Array | None:
        """Those of these hosts that may do, or None if none will. Empty is every host."""
        if self.booking is not None:
            return _rows_among(columns, self.booking.by_host, among)
        clear = self._timeline.clear_hosts(columns, gang, self._is_firm, self.until, among)
        starting = self._timeline.starting_hosts()
        if clear is among or not may_evict or len(starting) > _MOST_STARTING_HOSTS:
            return clear
        rows = _rows_among(columns, starting, among)
        return rows if clear is None else clear if rows is None else np.union1d(clear, rows)


class Timeline(Follower):
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._departures: dict[str, list[Departure]] = {}  # by host
        self._peaks: dict[str, list[Peak]] = {}
        self._loads: dict[tuple[str, bool], list[tuple[int, Usage]]] = {}  # and by whether the work is firm
        self._tables: dict[bool, StepTable] = {}
        self._firsts: tuple[int, int] | None = None  # the earliest start of all, and of those that are starting
        self._unbooked: tuple[Columns, Array] | None = None
        self._starting: dict[str, None] | None = None

    def follow(self, changes: Changes) -> None:
        if self._departures and (changes.started or changes.ended or changes.inventory):
            for name in changes.hosts:
                self._departures.pop(name, None)
        if changes.noticed is not None:
            for name in hosts_of(changes.noticed.members):
                self._departures.pop(name, None)
        if changes.calendar or changes.inventory:
            self._unbooked = self._starting = None
            self._firsts = None if changes.calendar else self._firsts
            for name in changes.replanned + changes.inventory:
                self._peaks.pop(name, None)
                self._forget(name)
            if any(len(it.stale) > 2 * it.rows + 1024 for it in self._tables.values()):
                self._tables = {}  # the names of hosts that are gone would pile up
        elif changes.configuration_before is not None:
            self._loads, self._tables = {}, {}
        if self._peaks and (changes.started is not None or changes.ended is not None):
            for name in changes.hosts:
                if name in self._peaks:
                    self._forget(name)

    def fence(self, asking: Allocation, delay: int = 0) -> RequestFence | None:
        """For a request that would start after this delay. None if nothing is in its way."""
        ledger = self._ledger
        fence = self._fence(asking.request, delay) if ledger.bookings or ledger.windows else None
        if fence is not None and (own := ledger.earmarks.get(asking.name)) is not None and own.is_nomination:
            fence.suppose_gone(own)
        return fence

    def _fence(self, request: Request, delay: int) -> RequestFence | None:
        ledger = self._ledger
        until = ledger.time + delay + request.duration if request.duration else UNLIMITED
        if request.booking is not None:
            booking = ledger.bookings[request.booking]
            return RequestFence(ledger, self, min(until, booking.ends_at), True, booking)
        is_firm = ledger.policy.is_firm(request)
        if self._firsts is None:
            periods: list[Period] = [*ledger.bookings.values(), *ledger.windows.values()]
            starting = [it.starts_at for it in periods if it.phase == STARTING]
            self._firsts = min([it.starts_at for it in periods]), min(starting, default=UNLIMITED)
        first = self._firsts[0] if is_firm else self._firsts[1]
        return RequestFence(ledger, self, until, is_firm, None) if first < until else None

    def departures(self, host: Host) -> list[Departure]:
        if (known := self._departures.get(host.name)) is None:
            known = self._departures[host.name] = departures_from(host)
        return known

    def wait_on(self, name: str, members: Members, waiter: Allocation) -> Wait:
        host = self._ledger.hosts[name]
        return wait_for_room(self._ledger, host, self.departures(host), members, waiter)

    def wait_for(self, members: Members, waiter: Allocation) -> Wait:
        """On the host that is ready last."""
        return max([self.wait_on(name, there, waiter) for name, there in members_by_host(members).items()])

    def met_at(self, hold: Earmark) -> int:
        return max(self.wait_for(hold.members, hold.waiter)[0], wait_for_headroom(self._ledger, hold))

    def delay_of(self, members: Members, waiter: Allocation) -> int:
        """How long until it could start there. If that is not known, it might be at once."""
        moment = self.wait_for(members, waiter)[0]
        return 0 if moment == FOREVER else max(0, moment - self._ledger.time)

    def firm_work(self, host: Host) -> list[Allocation]:
        return [it for it in host.allocations.values() if self._ledger.policy.is_firm(it.request)]

    def in_the_way(self, booking: Booking, host: Host) -> list[Allocation]:
        """The work that has to leave its room as it starts."""
        moment, others = booking.starts_at, self._ledger.booked[host.name].values()
        starting = [it for it in others if it is booking or (it.phase == STARTING and it.overlaps(moment, moment + 1))]
        usage = Peak(host, moment, starting).load(host, self.firm_work(host))
        guests = [it for it in host.allocations.values() if not self._ledger.policy.is_firm(it.request)]
        return crowded_out(host, booking, usage, guests)

    def ends_on(self, host: Host) -> set[int]:
        """The moments at which something that a booking would have to go around leaves the host."""
        periods: list[Period] = [*host.windows, *self._ledger.booked.get(host.name, {}).values()]
        return {it.ends_at for it in periods} | {it.grant.ends_at for it in self.firm_work(host) if it.grant.ends_at}

    def loads(self, host: Host, is_firm: bool, own: Booking | None) -> list[tuple[int, Usage]]:
        """By moment, the most that bookings, windows and firm work take up to then."""
        if not (host.name in self._ledger.booked or host.windows):
            return []
        if own is not None:
            return self._add_up(host, self.peaks(host, own), True, may_evict_firm=True)
        if (known := self._loads.get((host.name, is_firm))) is None:
            known = self._loads[host.name, is_firm] = self._add_up(host, self.peaks(host, None), is_firm)
        return known

    def peaks(self, host: Host, own: Booking | None) -> list[Peak]:
        """Leaving out the room of a request's `own` booking."""
        if (bookings := self._ledger.booked.get(host.name)) is None:
            return []
        if own is not None:
            return peaks_of(host, [it for it in bookings.values() if it is not own and it.starts_at < own.ends_at], 0)
        if host.name not in self._peaks:
            self._peaks[host.name] = peaks_of(host, bookings.values(), 0)
        return self._peaks[host.name]

    def clear_hosts(self, columns: Columns, gang: Gang, is_firm: bool, until: int, among: Array) -> Array | None:
        table = self._table(columns, is_firm)
        kept: Array | None = None
        for component in gang.components:
            count = keep_clear_hosts(columns.tables, component.shape.program, table.steps, until, among, table.kept)
            if not count:
                return None
            kept = table.kept[:count].copy() if kept is None else np.union1d(kept, table.kept[:count])
        return among if kept is not None and len(kept) == table.rows else kept

    def starting_hosts(self) -> dict[str, None]:
        if self._starting is None:
            bookings = [it for it in self._ledger.bookings.values() if it.phase == STARTING]
            self._starting = {name: None for it in bookings for name in it.by_host}
        return self._starting

    def unbooked(self, columns: Columns) -> Array:
        """The hosts on which no booking has started. It is empty if that is all of them, or none."""
        if self._unbooked is None or self._unbooked[0] is not columns:
            started = {name for it in self._ledger.bookings.values() if it.phase == STARTED for name in it.by_host}
            names = [name for name in columns.entries if name not in started] if started else []
            self._unbooked = columns, columns.rows_of(names)
        return self._unbooked[1]

    def _add_up(
        self, host: Host, peaks: list[Peak], is_firm: bool, may_evict_firm: bool = False
    ) -> list[tuple[int, Usage]]:
        closes_at = _closes_at(host, is_firm)
        loads: list[tuple[int, Usage]] = []
        for peak in peaks:
            if peak.moment < closes_at and (is_firm or peak.is_starting):
                load = peak.load(host, self.firm_work(host))
                load = peak.within_room(load) if peak.is_starting or may_evict_firm else load
                loads.append((peak.moment, load.at_least(loads[-1][1]) if loads else load))
        return loads if closes_at == UNLIMITED else [*loads, (closes_at, all_of(host))]

    def _table(self, columns: Columns, is_firm: bool) -> StepTable:
        ledger, table = self._ledger, self._tables.get(is_firm)
        if table is None or table.columns is not columns or table.rows != len(columns.by_row):
            table = self._tables[is_firm] = StepTable(columns)
            table.stale = {name: None for name, host in ledger.hosts.items() if host.windows or name in ledger.booked}
        if table.stale:
            for name in table.stale:
                if (entry := columns.entries.get(name)) is not None:
                    table.write(entry.row, entry.host, self._present_loads(entry.host, is_firm))
            table.stale = {}
        return table

    def _present_loads(self, host: Host, is_firm: bool) -> list[tuple[int, Usage]]:
        """With all the work that a starting booking has beside it."""
        loads = self.loads(host, is_firm, None)
        for peak in [it for it in self.peaks(host, None) if it.is_starting]:
            load = peak.within_room(peak.load(host, host.allocations.values()))
            loads = [(moment, it.at_least(load) if moment >= peak.moment else it) for moment, it in loads]
        return loads

    def _forget(self, name: str) -> None:
        self._loads.pop((name, False), None)
        self._loads.pop((name, True), None)
        for table in self._tables.values():
            table.stale[name] = None


def _rows_among(columns: Columns, hosts: Iterable[str], among: Array) -> Array | None:
    rows = columns.rows_of(hosts)
    rows = np.intersect1d(rows, among) if len(among) and len(rows) else rows
    return rows if len(rows) else None


def _closes_at(host: Host, is_firm: bool) -> int:
    """When the first window that such work heeds starts."""
    for window in host.windows:
        if is_firm or window.phase != PLANNED:
            return window.starts_at
    return UNLIMITED
