"""Every host's tile, and the pool's totals of what is free."""

import heapq
from collections import Counter
from dataclasses import dataclass
from typing import Any

from msgspec import Raw
from msgspec.json import decode, encode

from allotter_services.gateway.index.availability import Split, splits_of
from allotter_services.gateway.index.tiles import Tile, tile_of
from allotter_services.views.results import Row

Model = tuple[str, str]  # a type of device, and its `model` label or nothing
_SCALE = 1000  # totals are whole thousandths, so that adding and removing hosts leaves no rounding error


@dataclass(frozen=True, slots=True)
class Summary:
    tile: Raw
    read_at: int  # its last change was at or before this position
    resources: dict[str, Split]
    models: dict[Model, dict[str, float]]
    stranded_by: str | None


def describe(host: Row, types: Row) -> tuple[dict[str, dict[str, Split]], dict[str, Split], Tile]:
    """A host's splits by provider and type, their sums by type, and its tile."""
    splits = splits_of(host, types)
    sums: dict[str, Split] = {}
    for own in splits.values():
        for name, split in own.items():
            total = sums.setdefault(name, {})
            for standing, amount in split.items():
                total[standing] = total.get(standing, 0) + amount
    return splits, sums, tile_of(host, splits, sums, types)


class HostIndex:
    def __init__(self, types: Row) -> None:
        self.types = types
        self.hosts: dict[str, Summary] = {}
        self._resources: dict[str, Counter[str]] = {}
        self._models: dict[Model, Counter[str]] = {}
        self._having_free: dict[Model, dict[str, tuple[float, float, str]]] = {}  # each with its rank

    def put(self, name: str, row: bytes | None, read_at: int) -> None:
        if name in self.hosts:
            self._count(name, self.hosts.pop(name), -1)
        if row:
            _, sums, tile = describe(decode(row), self.types)
            self.hosts[name] = Summary(Raw(encode(tile)), read_at, sums, _by_model(tile), tile.stranded_by)
            self._count(name, self.hosts[name], +1)

    def tiles(self, since: int | None) -> list[Raw]:
        return [host.tile for host in self.hosts.values() if since is None or host.read_at > since]

    def resources(self) -> dict[str, dict[str, float]]:
        """By type, how much has each standing."""
        return {name: _unscaled(self._resources[name]) for name in self.types if any(self._total_of(name))}

    def models(self, hosts: int) -> list[Row]:
        """How many devices of each model have each standing, and the few `hosts` that have the most free."""
        return [
            {"type": model[0], "model": model[1], **_unscaled(totals), **self.having_free(model, hosts)}
            for model, totals in sorted(self._models.items(), key=lambda item: (-item[1]["total"], item[0]))
            if totals["total"]
        ]

    def having_free(self, model: Model, limit: int, offset: int = 0) -> Row:
        ranks = self._having_free.get(model, {})
        items = []
        for *_, name in heapq.nsmallest(offset + limit, ranks.values())[offset:]:
            host = self.hosts[name]
            left = {kind: round(split.get("free", 0), 3) for kind, split in host.resources.items()}
            figures = {field: round(host.models[model].get(field, 0), 3) for field in ("free", "free_shares")}
            items.append({"name": name, **figures, "left": left, "stranded_by": host.stranded_by})
        return {"hosts": items, "host_count": len(ranks)}

    def _total_of(self, name: str) -> list[int]:
        return list(self._resources.get(name, {}).values())

    def _count(self, name: str, host: Summary, sign: int) -> None:
        _add(self._resources, host.resources, sign)
        _add(self._models, host.models, sign)
        for model, figures in host.models.items():
            ranks = self._having_free.setdefault(model, {})
            if sign < 0:
                ranks.pop(name, None)
            elif "free" in figures or "free_shares" in figures:
                ranks[name] = (-figures.get("free", 0), -figures.get("free_shares", 0), name)


def _by_model(tile: Tile) -> dict[Model, dict[str, float]]:
    """`free` counts whole devices, `stranded` some of those, and `free_shares` what is free of the others."""
    models: dict[Model, dict[str, float]] = {}
    for device in tile.devices:
        figures = models.setdefault((device.type, device.model), {})
        is_whole = device.free == 1
        parts = (
            ("total", 1),
            ("used", device.used),
            ("free" if is_whole else "free_shares", device.free),
            ("stranded", is_whole and bool(tile.stranded_by)),
            (device.kept, 1 - device.used - device.free),
        )
        for field, amount in parts:
            if field and amount:
                figures[field] = figures.get(field, 0) + amount
    return models


def _add(totals: dict[Any, Counter[str]], amounts: dict[Any, Any], sign: int) -> None:
    for key, figures in amounts.items():
        if (total := totals.get(key)) is None:
            total = totals[key] = Counter()
        for field, amount in figures.items():
            total[field] += sign * round(amount * _SCALE)


def _unscaled(totals: Counter[str]) -> dict[str, float]:
    return {field: amount / _SCALE for field, amount in totals.items() if amount}
