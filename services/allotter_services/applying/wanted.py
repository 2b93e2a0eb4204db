"""What files ask of a pool. They are decided in a scratch pool, so the rules settle spellings and units."""

from collections.abc import Container, Iterable, Iterator
from dataclasses import asdict, dataclass, field, replace
from itertools import count
from typing import Any

from allotter.commands import (
    COMMANDS,
    Command,
    ConfigureHost,
    ConfigurePool,
    ConfigureQueue,
    CreateReservation,
    DeleteReservation,
    RemoveInventory,
    UpdateInventory,
    parse_command,
)
from allotter.decisions import REJECTED
from allotter.envelope import Envelope
from allotter.errors import AllotterError
from allotter.files import display_name, read_entries
from allotter_services.applying.configuration import ENTRY_PARTS, operators_part, with_deletions
from allotter_services.applying.plans import Data
from allotter_services.codec.rows import host_row
from allotter_services.core.model.claims import write_reservation
from allotter_services.history.log import refusal, reply_among
from allotter_services.history.replay import Replay

Placed = tuple[str, Envelope]  # a command, after its file and line

CONFIGURING = (ConfigurePool.TYPE, ConfigureQueue.TYPE)
_OF_HOSTS = (UpdateInventory, RemoveInventory, ConfigureHost, CreateReservation, DeleteReservation)
_TAKEN = (*CONFIGURING, *(model.TYPE for model in _OF_HOSTS))


@dataclass
class Wanted:
    """By name. None is for what the files remove."""

    configuration: Data = field(default_factory=dict)
    reports: dict[str, UpdateInventory | None] = field(default_factory=dict)
    host_rows: dict[str, Data] = field(default_factory=dict)  # of the hosts that are reported
    reserved_on: dict[str, list[Data]] = field(default_factory=dict)  # the rows of their dynamic reservations
    tags: dict[str, Data] = field(default_factory=dict)  # the fields of host.configure
    reservations: dict[str, CreateReservation | None] = field(default_factory=dict)
    faults: list[str] = field(default_factory=list)


def read_commands(paths: Iterable[str]) -> Iterator[Placed]:
    offsets = count()
    for path in paths:
        for entry in read_entries(path):
            offset = next(offsets)
            source = "/file" if "id" in entry.event else "/file/place"
            envelope = entry.to_envelope(source=source, id=str(offset), offset=offset, time=0)
            yield f"{display_name(path)}:{entry.line}", envelope


class Scratch:
    """A pool that starts with a live pool's configuration, and nothing else."""

    def __init__(self, replay: Replay, configuration: Data) -> None:
        self.replay = replay
        self._ids = count()
        if (reply := self.send(ConfigurePool, operators_part(configuration)))["type"] == REJECTED:
            raise AllotterError(f"this version cannot read the pool's configuration: {refusal(reply)}")

    def send(self, model: type[Command], data: Data) -> Any:
        """The reply."""
        return reply_among(self.replay.decide(Envelope(0, 0, "/apply", str(next(self._ids)), model.TYPE, data)))

    def unused_name(self) -> str:
        """Of a host, or of a reservation."""
        ledger = self.replay.ledger
        return next(
            name for name in map(str, self._ids) if name not in ledger.hosts and name not in ledger.reservations
        )


def work_out(commands: Iterable[Placed], scratch: Scratch, present: Data, hosts: Container[str]) -> Wanted:
    """`present` and `hosts` are the live pool's. A part of the configuration that the files give, they give whole."""
    wanted, named = Wanted(), dict[str, set[str]]()
    for place, command in commands:
        if command.type in COMMANDS and command.type not in _TAKEN:
            wanted.faults.append(f"{place}: apply does not take {command.type}; send it with `allotter publish`")
            continue
        if command.type == ConfigurePool.TYPE and isinstance(command.data, dict):
            command = replace(command, data=_as_whole(command.data, named, present))
        reply = reply_among(scratch.replay.decide(command))
        code = reply["data"].get("reason", {}).get("code")
        if reply["type"] == REJECTED and not _may_suit_the_pool(command, code, wanted, hosts):
            wanted.faults.append(f"{place}: {refusal(reply)}")
        elif code not in ("duplicate", "stale_report"):
            _note(parse_command(command.type, command.data), wanted)
    own = operators_part(present)
    left_out = {part: dict.fromkeys(own[part].keys() - named[part]) for part in ENTRY_PARTS if part in named}
    if not wanted.faults and (reply := scratch.send(ConfigurePool, left_out))["type"] == REJECTED:
        wanted.faults.append(f"the files leave out what they use: {refusal(reply)}")
    ledger = scratch.replay.ledger
    wanted.configuration = asdict(ledger.configuration)
    for name, host in ledger.hosts.items():
        wanted.host_rows[name] = host_row(ledger, host)
        wanted.reserved_on[name] = list(map(write_reservation, host.reservations.values()))
    return wanted


def _as_whole(data: Data, named: dict[str, set[str]], present: Data) -> Data:
    """Notes the entries that it names. The first tree deletes the live pool's queues that it leaves out."""
    is_first_tree = "queues" not in named
    for part, entries in data.items():
        if isinstance(entries, dict):
            named.setdefault(part, set()).update(entries)
    if is_first_tree and data.get("queues"):
        return data | {"queues": with_deletions(data["queues"], present["queues"])}
    return data


def _may_suit_the_pool(command: Envelope, code: str, wanted: Wanted, hosts: Container[str]) -> bool:
    """The scratch pool lacks the hosts and the reservations that the files do not give."""
    if command.type not in (ConfigureHost.TYPE, CreateReservation.TYPE) or code not in ("unknown_name", "does_not_fit"):
        return False
    data: Any = command.data
    if code == "does_not_fit":
        return data.get("from_role") not in (None, "*")
    host = data.get("host", data["name"])
    return host in hosts and host not in wanted.reports


def _note(command: Command, wanted: Wanted) -> None:
    match command:
        case UpdateInventory():
            wanted.reports[command.name] = command
        case RemoveInventory():
            wanted.reports[command.name] = None
            wanted.tags.pop(command.name, None)
            for name in [name for name, it in wanted.reservations.items() if it and it.host == command.name]:
                wanted.reservations[name] = None
        case ConfigureHost():
            wanted.tags.setdefault(command.name, {}).update(command.model_dump(exclude_none=True, exclude={"name"}))
        case CreateReservation():
            wanted.reservations[command.name] = command
        case DeleteReservation():
            wanted.reservations[command.name] = None
