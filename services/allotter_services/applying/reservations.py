"""How dynamic reservations differ from the files. One that changes is deleted and made again."""

from collections.abc import Iterator

from allotter.commands import CreateReservation, DeleteReservation, RemoveInventory, UpdateInventory
from allotter.decisions import RESERVATION_CREATED
from allotter_services.applying.hosts import Fleet
from allotter_services.applying.plans import Change, Data, Plan, event
from allotter_services.applying.wanted import Scratch, Wanted
from allotter_services.core.model.resources import ResourceTypes, Tally, add_to

_TERMS = ("host", "role", "from_role", "principal")


def plan_reservations(plan: Plan, fleet: Fleet, wanted: Wanted, scratch: Scratch) -> tuple[list[Data], list[Data]]:
    """The deletions, and the creations."""
    types, deleted, created = ResourceTypes(plan.resource_types), [], []
    for name, command in wanted.reservations.items():
        row = fleet.reservations.get(name)
        before = row and _terms(row) | {"resources": types.write(_sum(row, types))}
        after = _terms(command.model_dump()) | {"resources": command.resources} if command else None
        if row and command and _terms(row) == _terms(command.model_dump()):
            trial = _reserved_again(command, row, fleet, scratch, types)
            if trial and _sum(trial, types) == _sum(row, types):
                continue
        goes_with_its_host = row and wanted.reports.get(row["host"], True) is None
        if command or (row and not goes_with_its_host):
            losses = ("deletes it before it makes it again",) if row and command else ()
            plan.changes.append(Change("reservation", name, before, after, losses))
        if row and (command or not goes_with_its_host):
            deleted.append(row)
        if command:
            created.append(event(CreateReservation, command.model_dump(exclude_unset=True)))
    plan.faults += _in_use(deleted, fleet)
    deleted.sort(key=lambda row: -row["role"].count("/"))  # one may have been carved out of another
    return [event(DeleteReservation, {"name": row["name"]}) for row in deleted], created


def _terms(fields: Data) -> Data:
    return {name: fields[name] for name in _TERMS if fields.get(name) and (name, fields[name]) != ("from_role", "*")}


def _sum(reservation: Data, types: ResourceTypes) -> Tally:
    held: Tally = {}
    for claim in reservation["claims"]:
        add_to(held, types.read(claim["resources"]).held)
    return held


def _reserved_again(
    command: CreateReservation, row: Data, fleet: Fleet, scratch: Scratch, types: ResourceTypes
) -> Data | None:
    """What the command takes of a host that has only what the reservation holds now, with its devices whole.

    A row has claims and not what was asked for, and `gpu: 0.5` also claims half of a card's memory.
    """
    providers = {it["name"]: it["resources"] for it in fleet.hosts[row["host"]]["providers"]}
    children = []
    for number, claim in enumerate(row["claims"]):
        stocks = providers.get(claim["provider"], {})
        is_of_device = any(name in types.devices for name in claim["resources"])
        whole = {name: it["total"] for name, it in stocks.items() if is_of_device and name in types.devices}
        children.append({"name": str(number), "resources": claim["resources"] | whole})
    name = scratch.unused_name()
    scratch.send(UpdateInventory, {"name": name, "children": children})
    reply = scratch.send(CreateReservation, {"name": name, "host": name, "role": "x", "resources": command.resources})
    scratch.send(RemoveInventory, {"name": name})
    return reply["data"] if reply["type"] == RESERVATION_CREATED else None


def _in_use(deleted: list[Data], fleet: Fleet) -> Iterator[str]:
    names = {row["name"] for row in deleted}
    for host in dict.fromkeys(row["host"] for row in deleted):
        staying = [row for row in fleet.reserved_on[host] if row["name"] not in names]
        users = [(f"reservation {row['name']}", claim) for row in staying for claim in row["claims"]]
        users += [(f"allocation {holder}", claim) for holder, claim in fleet.claims_on.get(host, ())]
        for name, user in {claim.get("reservation"): user for user, claim in users}.items():
            if name in names:
                yield f"reservation {name} is in use by {user}"
