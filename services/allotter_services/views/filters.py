"""Choosing a view's rows by user, queue, host and label."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from msgspec.json import decode

from allotter.errors import AllotterError
from allotter_services.views.keys import Table
from allotter_services.views.results import Contents, Row


@dataclass(frozen=True)
class Filter:
    """A row must meet each field that is given, in any one of that field's values, and each of the labels.

    A queue includes those beneath it. A host may be a provider's path. A label is met by the host or by a device.
    Hosts meet `users` and `queues` through the work that they run. A waiting request is on no host.
    """

    users: Sequence[str] = ()
    queues: Sequence[str] = ()
    hosts: Sequence[str] = ()
    labels: Mapping[str, Sequence[str]] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return bool(self.users or self.queues or self.hosts or self.labels)

    def tables_for(self, wanted: Sequence[Table]) -> list[Table]:
        """What must be read to choose rows of these tables."""
        if self and Table.RESERVATIONS in wanted:
            raise AllotterError("reservations cannot be filtered")
        hosts = [Table.HOSTS] if self.labels and Table.ALLOCATIONS in wanted else []
        allocations = [Table.ALLOCATIONS] if (self.users or self.queues) and Table.HOSTS in wanted else []
        return list(dict.fromkeys([*wanted, *hosts, *allocations]))

    def select(self, contents: Contents, wanted: Sequence[Table]) -> Contents:
        """The rows of the wanted tables that pass, from contents that have the `tables_for` them."""
        if not self:
            return contents
        choose = {Table.ALLOCATIONS: self._allocations, Table.WAITING: self._waiting, Table.HOSTS: self._hosts}
        return replace(contents, encoded={table: choose[table](contents) for table in wanted})

    def _waiting(self, contents: Contents) -> list[bytes]:
        rows = [] if self.hosts or self.labels else contents.encoded[Table.WAITING]
        return [row for row in rows if self._has_account(decode(row))]

    def _allocations(self, contents: Contents) -> list[bytes]:
        hosts = contents.rows(Table.HOSTS) if self.labels else ()
        labelled = {path for host in hosts for path in self._labelled(host)}

        def passes(allocation: Row) -> bool:
            if not self._has_account(allocation):
                return False
            places = _places(allocation) if self.hosts or self.labels else set()
            if self.hosts:
                places = {place for place in places if is_within(place, self.hosts, "/")}
            return not labelled.isdisjoint(places) if self.labels else bool(places or not self.hosts)

        return [row for row in contents.encoded[Table.ALLOCATIONS] if passes(decode(row))]

    def _hosts(self, contents: Contents) -> list[bytes]:
        by_account = bool(self.users or self.queues)
        work = filter(self._has_account, contents.rows(Table.ALLOCATIONS)) if by_account else ()
        in_use = {_host_of(place) for allocation in work for place in _places(allocation)}
        named = set(map(_host_of, self.hosts))

        def passes(host: Row) -> bool:
            if (named and host["name"] not in named) or (by_account and host["name"] not in in_use):
                return False
            return not self.labels or bool(self._labelled(host))

        return [row for row in contents.encoded[Table.HOSTS] if passes(decode(row))]

    def _has_account(self, allocation: Row) -> bool:
        if self.users and user_of(allocation) not in self.users:
            return False
        return not self.queues or is_within(allocation["queue"], self.queues, ".")

    def _labelled(self, host: Row) -> list[str]:
        """The paths of the providers that have all the labels, their own or inherited."""
        labels = {host["name"]: host["labels"]}
        for provider in host["providers"][1:]:  # parents come first
            labels[provider["name"]] = labels[provider["name"].rpartition("/")[0]] | provider.get("labels", {})
        return [path for path, own in labels.items() if all(own.get(key) in self.labels[key] for key in self.labels)]


def labels_from(words: Iterable[str]) -> dict[str, list[str]]:
    """From `NAME=VALUE,VALUE`. A name that comes again gains values."""
    labels: dict[str, list[str]] = {}
    for word in words:
        name, equals, values = word.partition("=")
        if not (name.strip() and equals):
            raise AllotterError(f"{word!r:.100} is not a label such as rack=r1,r2")
        labels.setdefault(name.strip(), []).extend(value.strip() for value in values.split(","))
    return labels


def user_of(allocation: Mapping[str, Any]) -> str | None:
    user: str | None = allocation.get("user") or allocation["request"].get("user")
    return user


def is_within(path: str, tops: Iterable[str], separator: str) -> bool:
    return any(path == top or path.startswith(top + separator) for top in tops)


def _places(allocation: Row) -> set[str]:
    """Its hosts, and the providers that it claims."""
    members = allocation["members"]
    return {member["host"] for member in members} | {claim["provider"] for each in members for claim in each["claims"]}


def _host_of(path: str) -> str:
    return path.partition("/")[0]


EVERY_ROW = Filter()
