"""What a request could get of each of a host's stocks, and what keeps the rest from it."""

from collections.abc import Iterator
from typing import Literal

from allotter_services.views.results import Row

# A device goes whole or by its parts, so a claim on either leaves the other `excluded`.
Standing = Literal["used", "excluded", "unavailable", "reserved", "held", "booked", "tainted", "free"]
Split = dict[Standing, float]  # one stock's total, with no zeros
HostState = Literal["ready", "draining", "silent", "unhealthy", "maintenance"]


def state_of(host: Row) -> HostState:
    if not host["healthy"]:
        return "unhealthy"
    if host["silent"]:
        return "silent"
    if host.get("maintenance"):
        return "maintenance"
    return "draining" if host["name"] in host["draining"] else "ready"


def device_type(provider: Row, types: Row) -> str | None:
    """`types` is that of the capacity row."""
    for name in provider["resources"]:
        if device := types.get(name, {}).get("device"):
            return str(device)
    return None


def splits_of(host: Row, types: Row) -> dict[str, dict[str, Split]]:
    """By provider and type."""
    closed = tuple(f"{path}/" for path in (host["draining"] if state_of(host) == "ready" else [host["name"]]))
    blocked = dict(_blocked(host, types))
    is_open: Standing = "tainted" if host.get("taints") else "free"
    splits = {}
    for provider in host["providers"]:
        path = provider["name"]
        is_closed = not provider.get("healthy", True) or f"{path}/".startswith(closed)
        idle = blocked.get(path) if blocked.get(path) == "excluded" or not is_closed else "unavailable"
        splits[path] = {name: _split(stock, idle, is_open) for name, stock in provider["resources"].items()}
    return splits


def _blocked(host: Row, types: Row) -> Iterator[tuple[str, Standing]]:
    """The providers that a device above or a part beneath keeps from use. A later entry overrides an earlier."""
    pairs = list(_devices_and_parts(host, types))
    causes: dict[str, Standing] = {"booked": "booked", "held": "held", "used": "excluded"}
    for field, standing in causes.items():
        for device, part in pairs:
            for one, other in ((device, part), (part, device)):
                if any(stock.get(field) for stock in one["resources"].values()):
                    yield other["name"], standing


def _devices_and_parts(host: Row, types: Row) -> Iterator[tuple[Row, Row]]:
    devices_over: dict[str, list[Row]] = {}  # by path, the devices at or above it
    for provider in host["providers"]:  # parents come first
        above = devices_over.get(provider["name"].rpartition("/")[0], [])
        yield from ((device, provider) for device in above)
        devices_over[provider["name"]] = [*above, provider] if device_type(provider, types) else above


def _split(stock: Row, idle_as: Standing | None, open_as: Standing) -> Split:
    used = min(stock["used"], stock["total"])  # a host that shrank may have more in use than it has
    idle = stock["total"] - used
    if idle_as:
        split: Split = {"used": used, idle_as: idle}
    else:
        reserved = min(idle, sum(max(lot["total"] - lot["used"], 0) for lot in stock.get("reserved", ())))
        booked = min(idle - reserved, stock.get("booked", 0))
        held = min(idle - reserved - booked, stock.get("held", 0))
        split = {"used": used, "reserved": reserved, "booked": booked, "held": held}
        split[open_as] = idle - reserved - booked - held
    return {standing: amount for standing, amount in split.items() if amount > 1e-9}  # less is a rounding error
