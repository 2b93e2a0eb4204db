"""What the pool counts on each host on behalf of pods. It learns of all other use from the hosts' reports."""

from collections.abc import Iterator
from typing import NamedTuple

from allotter_services.kubernetes.agenda import Agenda
from allotter_services.kubernetes.pool.seats import Seat


class Holding(NamedTuple):
    seat: Seat
    occupant: str | None = None  # the uid of the bound pod that it accounts for
    is_next: bool = False  # a pod is to have it as soon as others have left the node


class Holdings:
    def __init__(self, agenda: Agenda) -> None:
        self._agenda = agenda
        self._by_name: dict[str, list[Holding]] = {}
        self._by_host: dict[str, dict[str, list[Holding]]] = {}

    def of(self, name: str) -> list[Holding]:
        return self._by_name.get(name, [])

    def on(self, host: str) -> Iterator[Holding]:
        for holdings in self._by_host.get(host, {}).values():
            yield from holdings

    def devices_on(self, host: str) -> set[str]:
        return {device for holding in self.on(host) for device in holding.seat.devices}

    def record(self, name: str, holdings: list[Holding]) -> None:
        if holdings == self.of(name):
            return
        for host in {it.seat.host for it in self._by_name.pop(name, ())}:
            del self._by_host[host][name]
            if not self._by_host[host]:
                del self._by_host[host]
            self._agenda.mark_host(host)
        for holding in holdings:
            self._by_name.setdefault(name, []).append(holding)
            self._by_host.setdefault(holding.seat.host, {}).setdefault(name, []).append(holding)
            self._agenda.mark_host(holding.seat.host)
