"""The fields that decisions, view rows and checkpoints write alike for an allocation."""

from typing import Any

from allotter.times import format_time, parse_time
from allotter_services.codec.sentences import read_reason, write_reason
from allotter_services.core.model.allocations import NO_GRANT, Allocation, Grant, Notice
from allotter_services.core.model.claims import read_members
from allotter_services.core.state.ledger import Ledger

Data = dict[str, Any]


def write_allocation(allocation: Allocation, grant: Grant = NO_GRANT) -> Data:
    """What every decision about it has."""
    data: Data = {
        "name": allocation.name,
        "allocation_id": str(allocation.id),
        "queue": allocation.queue,
        "owner": allocation.owner,
    }
    if allocation.request.user:
        data["user"] = allocation.request.user
    if allocation.profile:
        data["profile"] = allocation.profile
    if allocation.metadata is not None:
        data["metadata"] = allocation.metadata
    if grant is not NO_GRANT:
        data["granted_at"], data["charge"] = format_time(grant.granted_at), grant.charge.written
        if grant.lease_until is not None:
            data["lease_until"] = format_time(grant.lease_until)
        if grant.ends_at is not None:
            data["ends_at"] = format_time(grant.ends_at)
        if grant.lent_by:
            data["lent_by"] = [str(identifier) for identifier in grant.lent_by]
    return data


def read_allocation(ledger: Ledger, data: Data, since: int) -> Allocation:
    request = ledger.requests.read(data["request"])
    name, identifier, profile = data["name"], int(data["allocation_id"]), data.get("profile")
    return Allocation(name, identifier, data["queue"], data["owner"], profile, data.get("metadata"), request, since)


def read_grant(ledger: Ledger, data: Data, granted_at: int) -> Grant:
    members = read_members(data["members"], ledger.types)
    # Engine 1 recorded no charge, and its rule was the present one.
    charge = ledger.charger.charge_to_record(members)
    if "charge" in data and data["charge"] != charge.written:
        charge = ledger.types.read(data["charge"])
    lease_until, ends_at = read_time(data, "lease_until"), read_time(data, "ends_at")
    lent_by = tuple([int(identifier) for identifier in data["lent_by"]]) if "lent_by" in data else ()
    return Grant(members, charge, granted_at, data.get("alternative", 0), lease_until, ends_at, lent_by)


def read_time(data: Data, field: str) -> int | None:
    return parse_time(data[field]) if field in data else None


def write_notices(notices: tuple[Notice, ...]) -> Data:
    """The notice in force, and all of them."""
    written = [{"deadline": format_time(it.deadline), "reason": write_reason(it.reason)} for it in notices]
    return written[0] | {"notices": written}


def read_notices(data: Data) -> tuple[Notice, ...]:
    return tuple([Notice(parse_time(it["deadline"]), read_reason(it["reason"])) for it in data.get("notices", ())])
