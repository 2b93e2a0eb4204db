"""Checks the calendar's promises by plain sums over claims, with none of the product's own arithmetic."""

from collections import Counter

from allotter import decisions
from allotter.times import parse_time
from allotter_services.core.model.calendar import STARTED


def check_calendar(ledger):
    for booking in ledger.bookings.values():
        _check_room(ledger, booking)
        assert booking.phase == STARTED or not booking.work
    for window in ledger.windows.values():
        for host in [it for it in ledger.hosts.values() if not it.mismatch(window.where)]:
            assert not (window.starts_at <= ledger.time and host.allocations), f"{host.name} works during {window.name}"
            for booking in ledger.booked.get(host.name, {}).values():
                assert not window.overlaps(max(booking.starts_at, ledger.time), booking.ends_at)


def check_grant(ledger, decision):
    """Work that cannot be evicted runs into no maintenance, and booked work keeps to its booking."""
    data = decision["data"]
    if decision["type"] != decisions.GRANTED or "adopted" in data.get("request", ()):
        return
    request = data["request"] if "request" in data else ledger.waiting[data["name"]].request.written
    now, until = parse_time(decision["time"]), parse_time(data["ends_at"]) if "ends_at" in data else 2**62
    if "booking" in request:
        booking = ledger.bookings[request["booking"]]
        assert booking.starts_at <= now < until <= booking.ends_at
        used, booked = ledger.types.write(booking.used), booking.charge.written
        assert all(
            used.get(name, 0) + amount <= booked.get(name, 2**62) + 1e-6 for name, amount in data["charge"].items()
        )
    if "booking" in request or not request.get("preemptible", True):
        for member in data["members"]:
            assert not any(window.overlaps(now, until) for window in ledger.hosts[member["host"]].windows)


def _check_room(ledger, booking):
    """At its start, its room is there beside that of other bookings and the work that could not be evicted."""
    moment, taken = max(booking.starts_at, ledger.time), Counter()
    for other in ledger.bookings.values():
        if other.starts_at <= moment < other.ends_at:
            within = sum((_sums(it.members) for it in other.work.values() if _runs(it, moment)), Counter())
            # A device may have shrunk under the booking's own work, which then has all of it.
            taken += _sums(other.members) | Counter(
                {key: min(it, _capacity(ledger, *key)) for key, it in within.items()}
            )
    for work in ledger.allocations.values():
        is_firm = not (work.request.preemptible and ledger.policy.preempt)
        if is_firm and not work.request.booking and _runs(work, moment):
            taken += _sums(work.members)
    for host, path, name in _sums(booking.members):
        tree = ledger.hosts[host].tree
        assert tree.providers[tree.index[path]].healthy and not ledger.hosts[host].silent
        assert taken[host, path, name] <= _capacity(ledger, host, path, name), f"{booking.name} lacks {name}"


def _capacity(ledger, host, path, name):
    tree = ledger.hosts[host].tree
    stock = tree.frame.stocks[tree.index[path]].get(name)
    return stock.capacity if stock else 0


def _runs(work, moment):
    return work.grant.ends_at is None or work.grant.ends_at > moment


def _sums(members):
    sums = Counter()
    for claim in (claim for member in members for claim in member.claims):
        sums.update({(claim.host, claim.path, name): amount for name, amount in claim.amounts.held.items()})
    return sums
