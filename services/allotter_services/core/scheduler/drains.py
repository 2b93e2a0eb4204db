"""The notice that drains and maintenance give to running work."""

from allotter_services.core.model.allocations import Allocation, Notice
from allotter_services.core.model.calendar import PLANNED
from allotter_services.core.model.claims import claims_of, full_path, hosts_of, is_within
from allotter_services.core.model.reasons import Drained
from allotter_services.core.state.hosts import Host
from allotter_services.core.state.ledger import Ledger


def first_drain(ledger: Ledger, allocation: Allocation) -> Notice | None:
    hosts, ends_at = [ledger.hosts[name] for name in hosts_of(allocation.members)], allocation.grant.ends_at
    notices = [drain_notice(allocation, host, path) for host in hosts for path in host.drains]
    notices += [
        Notice(window.starts_at, Drained(provider=host.name, maintenance=window.name))
        for host in hosts
        for window in host.windows
        if window.phase != PLANNED and (ends_at is None or ends_at > window.starts_at)
    ]
    return min(filter(None, notices), key=lambda notice: notice.deadline, default=None)


def drain_notice(allocation: Allocation, host: Host, path: str) -> Notice | None:
    deadline, claims = host.drains[path], claims_of(allocation.members_on(host.name))
    is_covered = not path or any(it.host == host.name and is_within(it.path, path) for it in claims)
    if deadline is None or not is_covered:
        return None
    return Notice(deadline, Drained(provider=full_path(host.name, path)))
