"""What takes room on a host: work that runs, and earmarks."""

from typing import Final

from allotter_services.core.model.allocations import Allocation, Earmark
from allotter_services.core.model.claims import hosts_of
from allotter_services.core.model.resources import Tally
from allotter_services.core.placement.kernels import occupants as layout
from allotter_services.core.placement.kernels.layout import UNLIMITED
from allotter_services.core.state.hosts import Host
from allotter_services.core.state.ledger import Ledger

Occupant = Allocation | Earmark

FOREVER: Final[int] = layout.FOREVER
_DEVICE: Final[int] = 2**layout.DEVICE_SHIFT
_MOST_DEVICES: Final[int] = layout.MOST_DEVICES


def leaves_at(allocation: Allocation) -> int:
    """When it ends at the latest."""
    ends_at = allocation.grant.ends_at or FOREVER
    return min(ends_at, allocation.notices[0].deadline) if allocation.notices else ends_at


def owner_of(occupant: Occupant) -> Allocation:
    """Whose room it is."""
    return occupant.waiter if isinstance(occupant, Earmark) else occupant


def occupants_of(host: Host) -> list[Occupant]:
    """In the order of their positions."""
    return [*host.allocations.values(), *host.earmarks]


def hosts_under(occupant: Occupant) -> list[str]:
    if isinstance(occupant, Earmark):
        return list(occupant.by_host)
    members = occupant.members
    return [members[0].host] if len(members) == 1 and members[0].footprint is not None else list(hosts_of(members))


def size_of(charge: Tally, ledger: Ledger) -> int:
    """How much work an allocation stands for: its devices, and then the first other type declared."""
    types, devices, other, first = ledger.types, 0, 0, UNLIMITED
    for name, amount in charge.items():
        if name in types.counters:
            devices += amount
        elif name not in types.devices and types.columns[name] < first:
            first, other = types.columns[name], amount if types[name].unit is None else amount // types[name].scale
    return min(devices, _MOST_DEVICES) * _DEVICE + min(other, _DEVICE // 2)
