"""What is reserved for each role over a whole pool, static and dynamic together."""

from collections.abc import Iterable

from allotter_services.ledger.hosts import Host
from allotter_services.ledger.ledger import Ledger
from allotter_services.views.results import Row

_Lot = tuple[str, str, int, int]  # role, type, size, used


class RoleTotals:
    """Kept up host by host, so that a write costs what it changed and not the size of the pool."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._counted: dict[str, list[_Lot]] = {}
        self._totals: dict[tuple[str, str], tuple[int, int]] = {}
        self.recount(ledger.hosts)

    def recount(self, hosts: Iterable[str]) -> None:
        for name in hosts:
            self._add(self._counted.pop(name, ()), -1)
            if (host := self._ledger.hosts.get(name)) and host.lots.reserved:
                self._counted[name] = _reserved_lots(host)
                self._add(self._counted[name], +1)

    def row(self) -> Row:
        roles: Row = {}
        number = self._ledger.types.number
        for (role, kind), (total, used) in sorted(self._totals.items()):
            roles.setdefault(role, {})[kind] = {"total": number(kind, total), "used": number(kind, used)}
        return roles

    def _add(self, lots: Iterable[_Lot], sign: int) -> None:
        for role, kind, size, taken in lots:
            total, used = self._totals.pop((role, kind), (0, 0))
            if (amounts := (total + sign * size, used + sign * taken)) != (0, 0):
                self._totals[role, kind] = amounts


def _reserved_lots(host: Host) -> list[_Lot]:
    """Like capacity, they leave out unhealthy providers."""
    return [
        (lot.role, kind, lot.size, host.usage.cells[lot.cell])
        for provider, stocks in zip(host.tree.providers, host.lots.by_provider, strict=True)
        for kind, lots in stocks.items()
        for lot in lots
        if lot.role and provider.healthy
    ]
