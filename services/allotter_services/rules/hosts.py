"""The operator's commands about a host: labels, drains and resumes."""

from typing import Any

from allotter import decisions
from allotter.commands import ConfigureHost, Drain, Resume
from allotter.decisions import Reason
from allotter.times import format_time, parse_duration
from allotter_services.ledger.allocations import Allocation
from allotter_services.ledger.claims import claims_of, full_path, hosts_of, is_within
from allotter_services.ledger.hosts import Host
from allotter_services.ledger.state import State
from allotter_services.rules import lifecycle
from allotter_services.rules.pool import Pool
from allotter_services.rules.refusals import Ignored, unknown


def configure_host(pool: Pool, command: ConfigureHost) -> None:
    host, _ = find_provider(pool.ledger, command.name)
    labels = host.labels if command.labels is None else command.labels
    traits = sorted(set(host.traits if command.traits is None else command.traits))
    change_host(pool, host.name, decisions.HOST_CONFIGURED, {"name": host.name, "labels": labels, "traits": traits})


def drain(pool: Pool, command: Drain) -> None:
    host, path = find_provider(pool.ledger, command.name)
    asked = None if command.deadline is None else pool.ledger.time + parse_duration(command.deadline)
    # Only a resume withdraws a notice, so a second drain can only bring the deadline forward.
    deadline = min((due for due in (asked, host.drains.get(path)) if due is not None), default=None)
    data = {"name": command.name} | ({} if deadline is None else {"deadline": format_time(deadline)})
    change_host(pool, host.name, decisions.HOST_DRAINING, data)
    for allocation in list(host.allocations.values()):
        _notify_of_drain(pool, allocation, host, path)


def resume(pool: Pool, command: Resume) -> None:
    name, _, path = command.name.partition("/")
    host = pool.ledger.hosts.get(name)
    if host is None or path not in host.drains or command.name != full_path(name, path):
        find_provider(pool.ledger, command.name)
        raise Ignored("nothing_to_do", f"there is no drain of {command.name!r} itself")
    change_host(pool, name, decisions.HOST_RESUMED, {"name": command.name})
    for allocation in list(host.allocations.values()):
        lifecycle.withdraw_notices(pool, allocation, lambda notice: notice.reason.get("provider") == command.name)


def change_host(pool: Pool, name: str, kind: str, data: dict[str, Any], reply: bool = True) -> None:
    """Emit a change to a host. Room kept there is dropped first, and chosen again on the host as it then is."""
    for room in pool.ledger.hosts[name].rooms if name in pool.ledger.hosts else ():
        lifecycle.drop_room(pool, room)
    pool.emit(kind, data["name"], data, reply)
    pool.inventory_changed(name)


def notify_of_drains(pool: Pool, allocation: Allocation) -> None:
    for host in map(pool.ledger.hosts.__getitem__, hosts_of(allocation.members)):
        for path in host.drains:
            _notify_of_drain(pool, allocation, host, path)


def find_provider(ledger: State, provider: str) -> tuple[Host, str]:
    name, _, path = provider.partition("/")
    if (host := ledger.hosts.get(name)) is None:
        raise unknown("host", name)
    if path not in host.tree.index or provider != full_path(name, path):
        raise unknown("provider", provider)
    return host, path


def _notify_of_drain(pool: Pool, allocation: Allocation, host: Host, path: str) -> None:
    deadline, provider = host.drains[path], full_path(host.name, path)
    is_covered = not path or any(
        it.host == host.name and is_within(it.path, path) for it in claims_of(allocation.members)
    )
    if deadline is not None and is_covered and allocation.name in pool.ledger.allocations:
        reason: Reason = {"code": "drained", "message": f"{provider} is being drained", "provider": provider}
        lifecycle.give_notice(pool, allocation, deadline, reason)
