"""A host as the map draws it: how much of each device is used and free, and whether what is free is stranded."""

from typing import NamedTuple

from msgspec import Struct

from allotter_services.gateway.index.availability import HostState, Split, Standing, device_type, state_of
from allotter_services.views.results import Row

# Free devices are stranded when the host has left less than this part of their proportional share of another type.
_STRANDED_BELOW = 0.25
_KEPT: tuple[Standing, ...] = ("unavailable", "reserved", "held", "booked", "tainted")


class Device(Struct, omit_defaults=True, gc=False):
    """`used` and `free` are fractions, and `kept` says what keeps the rest. A device is free whole if `free` is 1."""

    type: str
    model: str
    used: float = 0
    free: float = 0
    kept: Standing | None = None
    shared: bool = False  # held in fractions, or by its parts


class Tile(Struct, omit_defaults=True):
    """`load` has the used fraction of each type outside the devices. `stranded_by` names the one that is too short."""

    name: str
    state: HostState
    load: dict[str, float]
    devices: list[Device]
    stranded_by: str | None = None
    tainted: bool = False


class _Found(NamedTuple):
    type: str
    model: str
    provider: Row
    parts: list[str]


def tile_of(host: Row, splits: dict[str, dict[str, Split]], sums: dict[str, Split], types: Row) -> Tile:
    """`sums` adds up the `splits` of the host's providers."""
    found = _outermost_devices(host, types)
    within = {name for device in found for path in (device.provider["name"], *device.parts) for name in splits[path]}
    others = {name: split for name, split in sums.items() if split and name not in within}
    devices = [_device(device, splits) for device in found]
    load = {name: _fraction(split, "used") for name, split in others.items()}
    return Tile(host["name"], state_of(host), load, devices, _stranded_by(devices, others), bool(host.get("taints")))


def _outermost_devices(host: Row, types: Row) -> list[_Found]:
    found = []
    parts_beneath: dict[str, list[str]] = {}
    models = {host["name"]: host["labels"].get("model")}
    for provider in host["providers"]:  # parents come first
        path, parent = provider["name"], provider["name"].rpartition("/")[0]
        model = models.setdefault(path, provider.get("labels", {}).get("model") or models.get(parent))
        if (parts := parts_beneath.get(parent)) is not None:
            parts_beneath[path] = parts
            if provider["resources"]:
                parts.append(path)
        elif kind := device_type(provider, types):
            found.append(_Found(kind, model or "", provider, parts_beneath.setdefault(path, [])))
    return found


def _device(found: _Found, splits: dict[str, dict[str, Split]]) -> Device:
    """A device is as full as the fullest of its types. One that its parts take is the mean of those."""
    own = list(splits[found.provider["name"]].values())
    by_parts = any("excluded" in split for split in own)
    providers = [list(splits[path].values()) for path in found.parts] if by_parts else [own]
    used = sum(max(_fraction(it, "used", "excluded") for it in stocks) for stocks in providers) / len(providers)
    free = sum(min(_fraction(it, "free") for it in stocks) for stocks in providers) / len(providers)
    kept = next((standing for standing in _KEPT for stocks in providers for it in stocks if standing in it), None)
    shared = by_parts or 0 < used < 1 or "holders" in found.provider
    return Device(found.type, found.model, used, free, kept if used + free < 1 else None, shared)


def _stranded_by(devices: list[Device], others: dict[str, Split]) -> str | None:
    free = sum(device.free for device in devices)
    if not free or not others:
        return None
    scarcest = min(others, key=lambda name: _fraction(others[name], "free"))
    return scarcest if _fraction(others[scarcest], "free") < _STRANDED_BELOW * free / len(devices) else None


def _fraction(split: Split, *standings: Standing) -> float:
    """To three places, but never rounded to all or nothing."""
    part = sum([split[standing] for standing in standings if standing in split])
    if not part or len(split) == 1:
        return 1 if part else 0
    return min(max(round(part / sum(split.values()), 3), 0.001), 0.999)
