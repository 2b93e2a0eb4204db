"""A host as the map draws it: how full each device is, and whether what is free of them is stranded."""

from typing import Literal, NamedTuple

from typing_extensions import TypedDict

from allotter_services.views.results import Row

# Free devices are stranded when the host has left less than this part of their proportional share of another type.
_STRANDED_BELOW = 0.25

HostState = Literal["ready", "draining", "silent", "unhealthy"]


class Device(TypedDict):
    """`used` is a fraction. A `full` device is held whole; a `shared` one in fractions, or by its parts."""

    type: str
    used: float
    state: Literal["free", "shared", "full", "unavailable"]


class Tile(TypedDict):
    """`load` has the used fraction of each type outside the devices. `stranded_by` names the one that is too short."""

    name: str
    state: HostState
    load: dict[str, float]
    devices: list[Device]
    stranded_by: str | None


class _Found(NamedTuple):
    type: str
    provider: Row
    parts: list[Row]


def tile_of(host: Row, pool: Row) -> Tile:
    found = _outermost_devices(host, pool["resources"])
    within = {
        name for device in found for provider in (device.provider, *device.parts) for name in provider["resources"]
    }
    load = {name: _fraction(stock) for name, stock in host["resources"].items() if name not in within}
    closed = tuple(f"{path}/" for path in ([host["name"]] if host["silent"] else host["draining"]))
    devices = [_device(device, closed) for device in found]
    return {
        "name": host["name"],
        "state": _state(host),
        "load": load,
        "devices": devices,
        "stranded_by": _stranded_by(devices, load),
    }


def _state(host: Row) -> HostState:
    if not host["healthy"]:
        return "unhealthy"
    if host["silent"]:
        return "silent"
    return "draining" if host["name"] in host["draining"] else "ready"


def _outermost_devices(host: Row, types: dict[str, Row]) -> list[_Found]:
    found = []
    parts_beneath: dict[str, list[Row]] = {}
    for provider in host["providers"]:  # parents come first
        path, stocks = provider["name"], provider["resources"]
        if (parts := parts_beneath.get(path.rpartition("/")[0])) is not None:
            parts_beneath[path] = parts
            if stocks:
                parts.append(provider)
        elif kind := next((types[name]["device"] for name in stocks if "device" in types.get(name, ())), None):
            found.append(_Found(kind, provider, parts_beneath.setdefault(path, [])))
    return found


def _device(found: _Found, closed: tuple[str, ...]) -> Device:
    kind, provider, parts = found
    used = max(_fullest(provider), sum(map(_fullest, parts)) / len(parts) if parts else 0)
    if not provider.get("healthy", True) or f"{provider['name']}/".startswith(closed):
        return {"type": kind, "used": used, "state": "unavailable"}
    held_whole = _fullest(provider) == 1 and provider.get("holders", 1) == 1
    return {"type": kind, "used": used, "state": "full" if held_whole else "shared" if used else "free"}


def _stranded_by(devices: list[Device], load: dict[str, float]) -> str | None:
    free = sum(1 - device["used"] for device in devices if device["state"] != "unavailable")
    if not free or not load:
        return None
    scarcest = max(load, key=load.__getitem__)
    return scarcest if 1 - load[scarcest] < _STRANDED_BELOW * free / len(devices) else None


def _fullest(provider: Row) -> float:
    return max(map(_fraction, provider["resources"].values()), default=0)


def _fraction(stock: Row) -> float:
    """A host that shrank may have more in use than it has."""
    return min(float(stock["used"] / stock["total"]), 1) if stock["total"] else float(stock["used"] > 0)
