"""Commands about an allocation that exists: release and renewal."""

from typing import cast

from allotter.commands import Release, Renew, parse_command
from allotter.commands.allocations import Guarded
from allotter_services.core.model import events
from allotter_services.core.model.allocations import Allocation
from allotter_services.core.model.refusals import Ignored, Rejected
from allotter_services.core.scheduler import lifecycle
from allotter_services.core.state.recorder import Recorder


def release(data: object, recorder: Recorder) -> None:
    """Most releases hold only a name that the ledger knows, and so need no other validation."""
    name = data.get("name") if isinstance(data, dict) and len(data) == 1 else None
    allocation = recorder.ledger.find(name) if isinstance(name, str) else None
    if allocation is None:
        command = cast(Release, parse_command(Release.TYPE, data))
        _release_all(recorder, command, command.names or [command.name or ""])
    else:
        lifecycle.end(recorder, allocation, is_reply=True)


def _release_all(recorder: Recorder, command: Release, names: list[str]) -> None:
    """The first release is the reply. Each name that is not found gets a decision that says so."""
    found = {name: it for name in names if (it := recorder.ledger.find(name)) and _is_meant(it, command)}
    for at, allocation in enumerate(found.values()):
        lifecycle.end(recorder, allocation, is_reply=at == 0)
    for at, name in enumerate([name for name in dict.fromkeys(names) if name not in found]):
        reason = Ignored("unknown_name", _not_found("live or waiting", name, command)).reason
        recorder.emit(events.Refused(False, reason, Release.TYPE, name), is_reply=at == 0 and not found)


def renew(command: Renew, recorder: Recorder) -> None:
    allocation = recorder.ledger.allocations.get(command.name)
    if allocation is None or not _is_meant(allocation, command):
        raise Rejected("unknown_name", _not_found("live", command.name, command))
    lease, had_lapsed = allocation.request.lease, allocation.notice("expired")
    grant = allocation.grant.renewed(recorder.ledger.time + lease if lease else None)
    others = [notice for notice in allocation.notices if notice is not had_lapsed]
    recorder.emit(events.Renewed(allocation, grant, others[0].deadline if others else None), is_reply=True)
    if had_lapsed and others and others[0].deadline > had_lapsed.deadline:
        lifecycle.announce_notices(recorder, allocation, allocation.notices, moves_deadline=True)


def _is_meant(allocation: Allocation, command: Guarded) -> bool:
    return command.if_id in (None, str(allocation.id)) and command.if_owner in (None, allocation.owner)


def _not_found(state: str, name: str, command: Guarded) -> str:
    with_id = f" with the id {command.if_id!r}" if command.if_id else ""
    of_owner = f" asked for by {command.if_owner!r:.300}" if command.if_owner is not None else ""
    return f"there is no {state} allocation {name!r}{with_id}{of_owner}"
