"""Reports from hosts, and their removal."""

from typing import Any

from msgspec.json import encode

from allotter.commands import RemoveInventory, UpdateInventory
from allotter.times import parse_duration
from allotter_services.core.handlers.hosts import NO_TAINTS, change_host
from allotter_services.core.handlers.reservations import place_static
from allotter_services.core.handlers.resolving.amounts import resolve_where
from allotter_services.core.handlers.resolving.reports import flatten_report
from allotter_services.core.model import events
from allotter_services.core.model.allocations import Allocation
from allotter_services.core.model.claims import claims_of, full_path
from allotter_services.core.model.reasons import ProviderLost
from allotter_services.core.model.refusals import Ignored, Rejected, invalid
from allotter_services.core.scheduler import lifecycle
from allotter_services.core.state.hosts import Host
from allotter_services.core.state.ledger import Ledger
from allotter_services.core.state.recorder import Recorder


def update_inventory(command: UpdateInventory, recorder: Recorder) -> None:
    name, host = command.name, recorder.ledger.hosts.get(command.name)
    report = _resolve(recorder.ledger, command, host)
    if len(text := encode(report)) > (most := recorder.ledger.policy.largest_data):
        raise Rejected("too_large", f"the report is {len(text)} bytes once spelt out, and the limit is {most}")
    if host and not host.silent and command.generation is not None and command.generation < (host.generation or 0):
        raise Ignored("stale_report", f"generation {command.generation} of {name} is older than {host.generation}")
    ttl = None if command.ttl is None else parse_duration(command.ttl)
    source = None if host and host.source == recorder.source else recorder.source
    if host and text == host.report and (command.generation in (None, host.generation) or not was_programmed(host)):
        repeated = events.Reported(name, command.generation, ttl, source, None)
        if host.silent:
            change_host(recorder, name, repeated)
        else:
            recorder.emit(repeated, is_reply=True)
        return
    if host:
        reported = {provider["path"]: provider for provider in report["providers"]}
        if source and host.source and not command.replace:
            _refuse_to_revoke(host, reported)
        _revoke_holders(recorder, host, reported)
    change_host(recorder, name, events.Reported(name, command.generation, ttl, source, report))


def remove_inventory(command: RemoveInventory, recorder: Recorder) -> None:
    if (host := recorder.ledger.hosts.get(command.name)) is None:
        raise Ignored("unknown_name", f"there is no host {command.name!r}")
    _revoke_holders(recorder, host, {})
    for reservation in reversed(list(host.reservations.values())):
        change_host(recorder, host.name, events.Unreserved(reservation), is_reply=False)
    change_host(recorder, host.name, events.Removed(host.name))


def was_programmed(host: Host) -> bool:
    """Whether a function is believed loaded that the last report did not have, so that repeating it is news."""
    reported = {at: provider.function for at, provider in enumerate(host.tree.providers) if provider.function}
    return reported != host.usage.functions


def _resolve(ledger: Ledger, command: UpdateInventory, host: Host | None) -> dict[str, Any]:
    flat = flatten_report(command, ledger.types)
    report: dict[str, Any] = {"providers": flat.providers}
    if flat.reservations:
        report["reservations"] = place_static(ledger, command.name, flat, host)
    if command.shared_with is not None:
        report["shared_with"] = resolve_where(command.shared_with)
    if command.taints:
        if command.shared_with is not None:
            raise invalid("taints", NO_TAINTS)
        report["taints"] = sorted(set(command.taints))
    return report


def _refuse_to_revoke(host: Host, reported: dict[str, dict[str, Any]]) -> None:
    if lost := [it.name for it in host.allocations.values() if _loss(it, host, reported)]:
        work = lost[0] + (f" and {len(lost) - 1} more" if len(lost) > 1 else "")
        cause = f"it would revoke {work}, and the last report of {host.name} came from {host.source}"
        raise Rejected("other_source", f"{cause}; if that is meant, send it with replace: true")


def _revoke_holders(recorder: Recorder, host: Host, reported: dict[str, dict[str, Any]]) -> None:
    """They go before the report does, so that no allocation ever claims a provider that is gone."""
    for allocation in list(host.allocations.values()):
        if loss := _loss(allocation, host, reported):
            lifecycle.end(recorder, allocation, loss)


def _loss(allocation: Allocation, host: Host, reported: dict[str, dict[str, Any]]) -> ProviderLost | None:
    needs = [(claim.path, claim.function) for claim in claims_of(allocation.members) if claim.host == host.name]
    for path, function in [("", None), *needs]:
        provider = full_path(host.name, path)
        if path not in reported:
            return ProviderLost(provider=provider)
        if not reported[path].get("healthy", True):
            return ProviderLost(provider=provider, is_unhealthy=True)
        if function and reported[path].get("function") != function:
            return ProviderLost(provider=provider, function=function)
    return None
