"""Reports from hosts, and their removal."""

from typing import Any

import orjson

from allotter import decisions
from allotter.commands import RemoveInventory, UpdateInventory
from allotter.times import parse_duration, to_seconds
from allotter_services.ledger.allocations import Allocation
from allotter_services.ledger.claims import claims_of, full_path
from allotter_services.ledger.hosts import Host
from allotter_services.rules import lifecycle
from allotter_services.rules.hosts import change_host
from allotter_services.rules.pool import Pool
from allotter_services.rules.refusals import Ignored, Rejected
from allotter_services.rules.reservations import place_static
from allotter_services.rules.resolving.amounts import resolve_where
from allotter_services.rules.resolving.reports import flatten_report


def update_inventory(pool: Pool, command: UpdateInventory) -> None:
    name, host = command.name, pool.ledger.hosts.get(command.name)
    report = _resolve(pool, command, host)
    if len(text := orjson.dumps(report)) > (most := pool.largest_data):
        raise Rejected("too_large", f"the report is {len(text)} bytes once spelt out, and the limit is {most}")
    if host and not host.silent and command.generation is not None and command.generation < (host.generation or 0):
        raise Ignored("stale_report", f"generation {command.generation} of {name} is older than {host.generation}")
    data: dict[str, Any] = {"name": name}
    data |= {} if command.generation is None else {"generation": command.generation}
    data |= {} if command.ttl is None else {"ttl": to_seconds(parse_duration(command.ttl))}
    data |= {} if host and host.source == pool.envelope.source else {"source": pool.envelope.source}
    if (
        host is None
        or text != host.report
        or (command.generation not in (None, host.generation) and _was_programmed(host))
    ):
        if host:
            reported = {provider["path"]: provider for provider in report["providers"]}
            if not command.replace and host.source not in (None, pool.envelope.source):
                _refuse_to_revoke(host, reported)
            _revoke_holders(pool, host, reported)
        change_host(pool, name, decisions.INVENTORY_UPDATED, data | {"report": report})
        pool.opened().quotas = True
    elif host.silent:
        change_host(pool, name, decisions.INVENTORY_UPDATED, data)
    else:
        pool.emit(decisions.INVENTORY_UPDATED, name, data, reply=True)


def remove_inventory(pool: Pool, command: RemoveInventory) -> None:
    if (host := pool.ledger.hosts.get(command.name)) is None:
        raise Ignored("unknown_name", f"there is no host {command.name!r}")
    _revoke_holders(pool, host, {})
    for reservation in reversed(list(host.reservations.values())):
        data = {"name": reservation.name, "host": host.name, "role": reservation.role}
        change_host(pool, host.name, decisions.RESERVATION_DELETED, data, reply=False)
    change_host(pool, host.name, decisions.INVENTORY_REMOVED, {"name": host.name})
    pool.opened().quotas = True
    if len(pool.ledger.touched) > 2 * len(pool.ledger.hosts) + 1024:
        pool.matcher.present()  # with no requests, nothing else would take the names of hosts that are gone


def _was_programmed(host: Host) -> bool:
    """Whether a function is believed loaded that the last report did not have, so that repeating it is news."""
    reported = {at: provider.function for at, provider in enumerate(host.tree.providers) if provider.function}
    return reported != host.usage.functions


def _resolve(pool: Pool, command: UpdateInventory, host: Host | None) -> dict[str, Any]:
    flat = flatten_report(command, pool.ledger.types)
    report: dict[str, Any] = {"providers": flat.providers}
    if flat.reservations:
        report["reservations"] = place_static(pool.ledger, command.name, flat, host)
    if command.shared_with is not None:
        report["shared_with"] = resolve_where(command.shared_with)
    return report


def _refuse_to_revoke(host: Host, reported: dict[str, dict[str, Any]]) -> None:
    if lost := [it.name for it in host.allocations.values() if _loss(it, host, reported)]:
        work = lost[0] + (f" and {len(lost) - 1} more" if len(lost) > 1 else "")
        cause = f"it would revoke {work}, and the last report of {host.name} came from {host.source}"
        raise Rejected("other_source", f"{cause}; if that is meant, send it with replace: true")


def _revoke_holders(pool: Pool, host: Host, reported: dict[str, dict[str, Any]]) -> None:
    """They go before the report does, so that no allocation ever claims a provider that is gone."""
    for allocation in list(host.allocations.values()):
        if loss := _loss(allocation, host, reported):
            provider = full_path(host.name, loss[0])
            lifecycle.end(
                pool, allocation, {"code": "provider_lost", "message": f"{provider} {loss[1]}", "provider": provider}
            )


def _loss(allocation: Allocation, host: Host, reported: dict[str, dict[str, Any]]) -> tuple[str, str] | None:
    """The path of a provider that the allocation loses, and how."""
    needs = [(claim.path, claim.function) for claim in claims_of(allocation.members) if claim.host == host.name]
    for path, function in [("", None), *needs]:
        if path not in reported:
            return path, "was removed"
        if not reported[path].get("healthy", True):
            return path, "is unhealthy"
        if function and reported[path].get("function") != function:
            return path, f"does not hold the function {function}"
    return None
