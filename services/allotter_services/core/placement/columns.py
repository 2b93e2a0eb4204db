"""The ledger's inventory, laid out for the kernels."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Final

import numpy as np

from allotter_services.core.model.cache import Cache
from allotter_services.core.model.claims import is_within
from allotter_services.core.model.providers import Frame, Provider
from allotter_services.core.model.resources import ResourceTypes, Tally, add_to
from allotter_services.core.placement.arena import Arena
from allotter_services.core.placement.kernels.layout import HOST, LOT, NONE, PROVIDER, STOCK, Array, Tables, Verdict
from allotter_services.core.placement.kernels.tags import TAG
from allotter_services.core.placement.words import host_tag, name_words, selector_words, tag_words, text_words, word_of
from allotter_services.core.state.hosts import Host
from allotter_services.core.state.lots import Lots

_NO_ROWS: Final = np.zeros(0, np.int64)
_NO_HOST: Final = (Verdict.ABSENT, 0, 0, 0, 0, 0, 0, NONE, 0, 0, NONE)


@dataclass(slots=True, eq=False)
class Entry:
    """Where one revision of a host lies in the columns."""

    host: Host
    revision: int
    row: int
    providers_at: int
    cells_at: int
    frame: Frame
    alone: Array  # its row, as the only host to search


class Columns:
    """A changed host is appended anew. Once most rows are dead, the matcher starts new columns."""

    def __init__(self, types: ResourceTypes) -> None:
        self.types = types
        self.type_names = list(types)
        self.type_columns = types.columns
        self.entries: dict[str, Entry] = {}
        self.by_row: list[Entry | None] = []
        self.shared: dict[str, Entry] = {}
        self.cell_count = self.hosts_with_parts = self.hosts_with_steps = 0
        self.types_of_parts: Tally = {}  # on how many hosts
        self.most_providers = self.most_stocks = 1  # on one host
        self._free_rows: list[int] = []
        self._hosts, self._providers, self._stocks = Arena(HOST), Arena(PROVIDER), Arena(STOCK)
        self._lots, self._words = Arena(LOT), Arena(np.int64)
        self._makes: Cache[Lots, list[tuple[int, int, int]]] = Cache(1024)
        self._tags: Cache[Provider, tuple[int, int]] = Cache(2**12)
        self._domains: Cache[str, dict[str, Array]] = Cache(16)
        self._dead = 0
        self.publish()

    @property
    def is_mostly_dead(self) -> bool:
        return self._dead > len(self.entries) + 1024

    def put(self, host: Host) -> Entry:
        row = self._release(host.name)
        tags = tag_words(*host.tags()[0]) + host_tag(host.name)
        name = name_words(host.name)
        entry = Entry(
            host,
            host.revision,
            row,
            self._put_providers(host, (self._words.extend(tags), len(tags) // TAG)),
            self.cell_count,
            host.tree.frame,
            np.array([row], np.int64),
        )
        self.cell_count += host.lots.count
        self._count(entry.frame, +1)
        status = Verdict.FITS if host.tree.providers[0].healthy else Verdict.UNHEALTHY
        serves_at = NONE
        if host.shared_with is not None:
            status, serves_at = Verdict.ABSENT, self._words.extend(selector_words(host.shared_with))
            self.shared[host.name] = entry
        providers, taints = len(host.tree.providers), host.all_taints()
        taint_words = [len(taints)] + [word for taint in taints for word in text_words(taint)]
        self._hosts.rows[row] = (
            status, host.is_closed, entry.providers_at, providers, entry.cells_at,
            self._words.extend(name), len(name), serves_at, host.lots.reserved, entry.frame.has_parts,
            self._words.extend(taint_words) if taints else NONE,
        )  # fmt: skip
        self.most_providers = max(self.most_providers, providers)
        self.most_stocks = max(self.most_stocks, host.lots.count)
        self.entries[host.name] = self.by_row[row] = entry
        return entry

    def remove(self, name: str) -> None:
        row = self._release(name)
        self._hosts.rows[row], self.by_row[row] = _NO_HOST, None
        self._free_rows.append(row)

    def publish(self) -> None:
        """Bring `tables` up to date after hosts were put or removed."""
        if not self.by_row:
            self._add_rows()
        shared = [self.shared[name] for name in sorted(self.shared)]
        shared_types = np.zeros(len(self.type_names), np.bool_)
        for entry in shared:
            shared_types[[self.type_columns[name] for own in entry.host.tree.frame.stocks for name in own]] = True
        supplied = [name for entry in shared for name in entry.host.capacity()]
        self.shared_types = set(supplied)
        self.contested_types = {name for name in supplied if supplied.count(name) > 1 or self._is_also_local(name)}
        self.supplier_providers = self.most_providers + sum(len(entry.host.tree.providers) for entry in shared)
        self.supplier_stocks = self.most_stocks + sum(entry.host.lots.count for entry in shared)
        self.tables = Tables(
            self._hosts.rows, self._providers.rows, self._stocks.rows, self._lots.rows, self._words.rows,
            np.array([entry.row for entry in shared], np.int64), shared_types,
        )  # fmt: skip
        self._domains.clear()

    def rows_of(self, names: Iterable[str]) -> Array:
        found = [self.entries[name] for name in names if name in self.entries]
        if len(found) > 1:
            return np.array([entry.row for entry in found], np.int64)
        return found[0].alone if found else _NO_ROWS

    def domains(self, label: str) -> dict[str, Array]:
        """The rows of the hosts with each value of a label."""
        if (known := self._domains.get(label)) is not None:
            return known
        rows: dict[str, list[int]] = {}
        for entry in self.entries.values():
            if (value := entry.host.label(label)) is not None:
                rows.setdefault(value, []).append(entry.row)
        return self._domains.keep(label, {value: np.array(rows[value], np.int64) for value in sorted(rows)})

    def _count(self, frame: Frame, sign: int) -> None:
        self.hosts_with_parts += sign * frame.has_parts
        self.hosts_with_steps += sign * frame.has_steps
        add_to(self.types_of_parts, frame.types_of_parts(), sign)

    def _is_also_local(self, name: str) -> bool:
        return any(it.host.shared_with is None and name in it.host.lots.cell_types for it in self.entries.values())

    def _release(self, name: str) -> int:
        """The host's row, with its old entry gone; or a free row."""
        self.shared.pop(name, None)
        if old := self.entries.pop(name, None):
            self._dead += 1
            self._count(old.frame, -1)
            return old.row
        if not self._free_rows:
            self._add_rows()
        return self._free_rows.pop()

    def _add_rows(self) -> None:
        # Rankings are sized by the rows, so they come in steps.
        start, count = len(self.by_row), max(8, len(self.by_row) // 8)
        self._hosts.extend([_NO_HOST] * count)
        self.by_row += [None] * count
        self._free_rows += range(start + count - 1, start - 1, -1)

    def _put_providers(self, host: Host, root_tags: tuple[int, int]) -> int:
        frame, rows = host.tree.frame, []
        make = self._makes.get(host.lots) or self._makes.keep(host.lots, self._put_stocks(host))
        for at, (provider, (stocks_at, stocks, counter)) in enumerate(zip(host.tree.providers, make, strict=True)):
            tags = (self._tags.get(provider) or self._put_tags(provider)) if at else root_tags
            # A drain of the root closes the host instead, so that a reason can say that it would have fitted.
            draining = any(path and is_within(provider.path, path) for path in host.drains)
            state = provider.healthy, draining, frame.is_device[at], counter, frame.children[at]
            rows.append((frame.parents[at], stocks_at, stocks, *tags, *state))
        return self._providers.extend(rows)

    def _put_tags(self, provider: Provider) -> tuple[int, int]:
        words = tag_words(provider.traits, provider.labels)
        return self._tags.keep(provider, (self._words.extend(words), len(words) // TAG))

    def _put_stocks(self, host: Host) -> list[tuple[int, int, int]]:
        """For each provider: where its stocks start, how many there are, and the type that counts it."""
        make = []
        for stocks, lots in zip(host.tree.frame.stocks, host.lots.by_provider, strict=True):
            kinds = sorted(map(self.types.__getitem__, stocks), key=lambda kind: not kind.counts_devices)
            rows = []
            for kind in kinds:
                stock, own = stocks[kind.name], lots[kind.name]
                lots_at = self._lots.extend([(word_of(lot.role) if lot.role else 0, lot.size) for lot in own])
                columns = self.type_columns[kind.name], self.type_columns.get(kind.device or "", NONE)
                bounds = stock.capacity, stock.min, stock.max, stock.step, kind.scale
                rows.append((*columns, *bounds, own[0].cell, lots_at, len(own)))
            counter = self.type_columns[kinds[0].name] if kinds and kinds[0].counts_devices else NONE
            make.append((self._stocks.extend(rows) if rows else 0, len(rows), counter))
        return make
