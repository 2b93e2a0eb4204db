"""Running and waiting work, by the few fields that it is filtered, sorted and found by. It holds no metadata."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from operator import attrgetter
from sys import intern
from typing import Literal

from msgspec import Struct
from msgspec.json import Decoder

State = Literal["running", "revoking", "waiting"]
Order = Literal["name", "-name", "user", "-user", "queue", "-queue", "since", "-since", "ends", "-ends"]
_NEVER = "~"  # sorts after every time


class _Claim(Struct):
    provider: str


class _Member(Struct):
    host: str
    claims: list[_Claim]


class _Row(Struct):
    allocation_id: str
    queue: str
    since: str
    user: str = ""
    ends_at: str = _NEVER
    deadline: str = _NEVER
    members: list[_Member] | None = None


_decode = Decoder(_Row).decode


class Entry(Struct, gc=False):
    name: str
    folded: str
    state: State
    user: str
    queue: str
    hosts: tuple[str, ...]  # shared providers too
    since: str
    ends: str


@dataclass(frozen=True)
class Query:
    """A queue includes those beneath it, and `running` includes `revoking`. `name` is part of one, in any case."""

    state: State | None = None
    user: str | None = None
    queue: str | None = None
    host: str | None = None
    name: str | None = None


class WorkIndex:
    def __init__(self) -> None:
        self.entries: dict[str, Entry] = {}
        self.users: Counter[str] = Counter()
        self._waiting: dict[str, Entry] = {}
        self._on_host: dict[str, dict[str, Entry]] = {}

    def put(self, name: str, row: bytes | None, _read_at: int) -> None:
        if name in self.entries:
            self._remove(self.entries.pop(name))
        if row:
            self._add(_entry(name, _decode(row)))

    def select(self, query: Query, order: Order) -> list[Entry]:
        among = self._waiting if query.state == "waiting" else self.entries
        found: Iterable[Entry] = (self._on_host.get(query.host, {}) if query.host else among).values()
        if query.user:
            found = [it for it in found if it.user == query.user]
        if query.queue:
            beneath = f"{query.queue}."
            found = [it for it in found if it.queue == query.queue or it.queue.startswith(beneath)]
        if query.state:
            states = ("running", "revoking") if query.state == "running" else (query.state,)
            found = [it for it in found if it.state in states]
        if query.name:
            part = query.name.casefold()
            found = [it for it in found if part in it.folded]
        return sorted(found, key=attrgetter(order.removeprefix("-")), reverse=order.startswith("-"))

    def _add(self, entry: Entry) -> None:
        self.entries[entry.name] = entry
        self.users[entry.user] += 1
        if entry.state == "waiting":
            self._waiting[entry.name] = entry
        for host in entry.hosts:
            self._on_host.setdefault(host, {})[entry.name] = entry

    def _remove(self, entry: Entry) -> None:
        self.users[entry.user] -= 1
        if not self.users[entry.user]:
            del self.users[entry.user]
        self._waiting.pop(entry.name, None)
        for host in entry.hosts:
            del self._on_host[host][entry.name]
            if not self._on_host[host]:
                del self._on_host[host]


def _entry(name: str, row: _Row) -> Entry:
    state: State = "waiting" if row.members is None else "running" if row.deadline == _NEVER else "revoking"
    hosts = {member.host for member in row.members or ()}
    hosts.update(claim.provider.partition("/")[0] for member in row.members or () for claim in member.claims)
    places, ends = tuple(map(intern, hosts)), min(row.ends_at, row.deadline)
    since = f"{row.since} {row.allocation_id:0>20}"  # many start in one millisecond
    return Entry(name, name.casefold(), state, intern(row.user), intern(row.queue), places, since, ends)
