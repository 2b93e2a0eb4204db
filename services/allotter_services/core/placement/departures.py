"""When room comes free: the work of a host, or under a limit, in the order in which it leaves."""

from allotter_services.core.model.allocations import Allocation, Earmark
from allotter_services.core.model.claims import Members, claims_of
from allotter_services.core.placement.occupants import FOREVER, leaves_at, size_of
from allotter_services.core.state.hosts import Host
from allotter_services.core.state.ledger import Ledger

Wait = tuple[int, int]  # until when, and the size of the work in the way


class Departure:
    """By its duration or its notice. `cells` is what it then frees of the host."""

    def __init__(self, host: Host, work: Allocation) -> None:
        self.work, self.at, self.cells = work, leaves_at(work), host.cells_of(work.members_on(host.name))


def departures_from(host: Host) -> list[Departure]:
    departures = [Departure(host, work) for work in host.allocations.values()]
    return [departures[place] for _, place in sorted([(it.at, place) for place, it in enumerate(departures)])]


def wait_for_room(
    ledger: Ledger, host: Host, departures: list[Departure], members: Members, waiter: Allocation
) -> Wait:
    """For these members' part of a host. The waiter's guests can go at any time."""
    short, moment, size = _shortage(host, members), 0, 0
    for it in departures:
        if it.work.grant.lent_by and waiter.id in it.work.grant.lent_by:
            _relieves(it, short)
    for it in departures:
        if short and waiter.id not in it.work.grant.lent_by and _relieves(it, short):
            moment, size = it.at, size + size_of(it.work.charge, ledger)
    return FOREVER if short else moment, size


def wait_for_headroom(ledger: Ledger, earmark: Earmark) -> int:
    """Until its queues and its user have the headroom for it."""
    moment, user = 0, earmark.waiter.request.user
    for queue in ledger.queues[earmark.waiter.queue].lineage:
        by_user = queue.used_by_user.get(user, {})
        for limit, used, only_of in ((queue.limit, queue.used, None), (queue.user_limit, by_user, user)):
            for name, most in limit.items():
                short = used.get(name, 0) + earmark.charge[name] - most if name in earmark.charge else 0
                for ends_at, _, allocation in queue.ending:
                    if short <= 0:
                        break
                    if only_of in (None, allocation.request.user) and name in allocation.charge:
                        moment, short = max(moment, ends_at), short - allocation.charge[name]
                if short > 0:
                    return FOREVER
    return moment


def _shortage(host: Host, members: Members) -> dict[int, int]:
    """By cell. A device goes whole or by its parts, so all that is taken of a rival is short too."""
    taken, sizes = host.usage.cells, host.lots.cell_sizes
    short = {cell: taken[cell] + amount - sizes[cell] for cell, amount in host.cells_of(members).items()}
    for claim in claims_of(members) if host.tree.frame.has_parts else []:
        for rival in host.tree.frame.rivals(host.tree.index[claim.path]) if claim.host == host.name else []:
            short.update({lot.cell: taken[lot.cell] for lots in host.lots.by_provider[rival].values() for lot in lots})
    return {cell: amount for cell, amount in short.items() if amount > 0}


def _relieves(departure: Departure, short: dict[int, int]) -> bool:
    """Takes what it frees off the shortage. False if that is nothing."""
    cells = [cell for cell in short if cell in departure.cells]
    for cell in cells:
        short[cell] -= departure.cells[cell]
        if short[cell] <= 0:
            del short[cell]
    return bool(cells)
