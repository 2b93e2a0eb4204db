"""Commands about an allocation that exists: release and renewal."""

from typing import cast

from allotter import decisions
from allotter.commands import Release, Renew, parse_command
from allotter.commands.allocations import Guarded
from allotter.times import format_time
from allotter_services.ledger.allocations import Allocation
from allotter_services.rules import lifecycle
from allotter_services.rules.pool import Pool
from allotter_services.rules.refusals import Rejected


def release(pool: Pool, data: object) -> None:
    """Most releases hold only a name that the ledger knows, and so need no other validation."""
    name = data.get("name") if isinstance(data, dict) and len(data) == 1 else None
    allocation = pool.ledger.find(name) if isinstance(name, str) else None
    if allocation is None:
        command = cast(Release, parse_command(Release.TYPE, data))
        _release_all(pool, command, command.names or [command.name or ""])
    else:
        _release(pool, allocation, reply=True)


def _release_all(pool: Pool, command: Release, names: list[str]) -> None:
    """The first release is the reply. Each name that is not found gets a decision that says so."""
    found = {name: it for name in names if (it := pool.ledger.find(name)) and _is_meant(it, command)}
    for at, allocation in enumerate(found.values()):
        _release(pool, allocation, reply=at == 0)
    for at, name in enumerate([name for name in dict.fromkeys(names) if name not in found]):
        reason = {"code": "unknown_name", "message": _not_found("live or waiting", name, command)}
        data = {"name": name, "command": Release.TYPE, "reason": reason}
        pool.emit(decisions.IGNORED, name, data, reply=at == 0 and not found)


def _release(pool: Pool, allocation: Allocation, reply: bool) -> None:
    if allocation.members:
        lifecycle.end(pool, allocation, reply=reply)
    else:
        lifecycle.withdraw(pool, allocation, reply)


def renew(pool: Pool, command: Renew) -> None:
    allocation = pool.ledger.allocations.get(command.name)
    if allocation is None or not _is_meant(allocation, command):
        raise Rejected("unknown_name", _not_found("live", command.name, command))
    data, had_lapsed = allocation.write(), allocation.has_notice("expired")
    if allocation.request.lease:
        data["lease_until"] = format_time(pool.ledger.time + allocation.request.lease)
    if others := [notice for notice in allocation.notices if notice.code != "expired"]:
        data["deadline"] = format_time(others[0].deadline)
    pool.emit(decisions.RENEWED, allocation.name, data, reply=True)
    if had_lapsed and others:
        lifecycle.announce_notices(pool, allocation, allocation.notices)


def _is_meant(allocation: Allocation, command: Guarded) -> bool:
    return command.if_id in (None, str(allocation.id)) and command.if_owner in (None, allocation.owner)


def _not_found(state: str, name: str, command: Guarded) -> str:
    with_id = f" with the id {command.if_id!r}" if command.if_id else ""
    of_owner = f" asked for by {command.if_owner!r:.300}" if command.if_owner is not None else ""
    return f"there is no {state} allocation {name!r}{with_id}{of_owner}"
