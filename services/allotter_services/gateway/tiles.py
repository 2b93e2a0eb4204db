"""A host as the map draws it: how full each device is, and whether what is free of them is stranded."""

from typing import Literal

from typing_extensions import TypedDict

from allotter_services.views.results import Row

# What work on a device also needs of the host.
_COMPANIONS = ("cpu", "memory")
# Free devices are stranded when less than this part of their proportional share of a companion is left.
_STRANDED_BELOW = 0.25


class Device(TypedDict):
    """`used` is a fraction. A device is `shared` if it is held in fractions, or through the parts beneath it."""

    type: str
    used: float
    state: Literal["free", "shared", "taken", "unavailable"]


class Tile(TypedDict):
    """`load` has the used fractions of CPU and memory. `stranded_by` names the one that strands the free devices."""

    name: str
    state: Literal["ready", "draining", "silent", "unhealthy"]
    load: dict[str, float]
    devices: list[Device]
    stranded_by: str | None


def tile_of(host: Row, pool: Row) -> Tile:
    device_of = {name: stock["device"] for name, stock in pool["resources"].items() if "device" in stock}
    load = {name: _fraction(host["resources"][name]) for name in _COMPANIONS if name in host["resources"]}
    devices = _devices(host, device_of)
    return {
        "name": host["name"],
        "state": _state(host),
        "load": load,
        "devices": devices,
        "stranded_by": _stranded_by(devices, load),
    }


def _state(host: Row) -> Literal["ready", "draining", "silent", "unhealthy"]:
    if not host["healthy"]:
        return "unhealthy"
    if host["silent"]:
        return "silent"
    return "draining" if host["name"] in host["draining"] else "ready"


def _devices(host: Row, device_of: dict[str, str]) -> list[Device]:
    """The outermost devices. What lies beneath one is its parts."""
    closed = (f"{host['name']}/",) if host["silent"] else tuple(f"{path}/" for path in host["draining"])
    found: list[tuple[str, Row, list[Row]]] = []
    parts_beneath: dict[str, list[Row]] = {}
    for provider in host["providers"]:  # parents come first
        path = provider["name"]
        if (parts := parts_beneath.get(path.rpartition("/")[0])) is not None:
            parts_beneath[path] = parts
            if provider["resources"]:
                parts.append(provider)
        elif kind := next((name for name in provider["resources"] if device_of.get(name) == name), None):
            found.append((kind, provider, parts_beneath.setdefault(path, [])))
    return [_device(kind, own, parts, closed=f"{own['name']}/".startswith(closed)) for kind, own, parts in found]


def _device(kind: str, provider: Row, parts: list[Row], *, closed: bool) -> Device:
    in_parts = sum(map(_fullest, parts)) / len(parts) if parts else 0
    used = max(_fullest(provider), in_parts)
    if closed or not provider.get("healthy", True):
        return {"type": kind, "used": used, "state": "unavailable"}
    if not used:
        return {"type": kind, "used": used, "state": "free"}
    shared = used < 1 or in_parts or provider.get("holders", 0) > 1
    return {"type": kind, "used": used, "state": "shared" if shared else "taken"}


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
