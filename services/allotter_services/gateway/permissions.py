"""Which commands a caller may send, and what is pinned in them first."""

from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from allotter.commands import Command, Explain, Release, Renew, Request, UpdateInventory
from allotter_services.gateway.ownership import FindWork, guarded
from allotter_services.gateway.problems import forbidden
from allotter_services.gateway.tokens import Caller
from allotter_services.views.filters import is_within

# The fields of the profile of this name.
FindProfile = Callable[[str], Awaitable[Mapping[str, Any]]]

_DEFAULT_QUEUE = "default"
_NO_ROLE = "*"


async def permitted(caller: Caller, command: Command, find_profile: FindProfile, find_work: FindWork) -> Command:
    """The command as it is to be sent. Whatever is not named here is for administrators, new commands included."""
    if caller.may == "admin" or (caller.reads and isinstance(command, Explain)):
        return command
    if caller.submits and isinstance(command, Request):  # a dry run is one too
        return await _within_scope(caller, command, find_profile)
    if caller.submits and isinstance(command, Release | Renew):
        return await guarded(caller, command, find_work)
    if caller.may == "report" and isinstance(command, UpdateInventory):
        return _of_own_host(caller, command)
    raise forbidden(caller, f"may not send {command.TYPE}")


def _of_own_host(caller: Caller, report: UpdateInventory) -> UpdateInventory:
    if report.name != (host := caller.host or caller.name):
        raise forbidden(caller, f"may report only the host {host!r}, not {report.name!r}")
    if report.shared_with is not None:
        raise forbidden(caller, "may not offer resources to other hosts")
    return report


async def _within_scope(caller: Caller, request: Request, find_profile: FindProfile) -> Request:
    """What is checked is also spelt out in the request, so a profile that changes meanwhile cannot supply another."""
    profile = await find_profile(request.profile) if request.profile and not (request.queue and request.role) else {}
    queue = request.queue or profile.get("queue") or (caller.queues[0] if len(caller.queues) == 1 else _DEFAULT_QUEUE)
    role = request.role or profile.get("role") or _NO_ROLE
    if not is_within(queue, caller.queues, "."):
        raise forbidden(caller, f"may not use the queue {queue!r}; it may use {', '.join(caller.queues)}")
    if role != _NO_ROLE and not is_within(role, caller.roles, "/"):
        raise forbidden(caller, f"may not use the role {role!r}; it may use {', '.join(caller.roles) or 'none'}")
    if request.user not in (None, caller.name) and not caller.any_user:
        raise forbidden(caller, f"may not submit for the user {request.user!r}")
    return request.model_copy(update={"queue": queue, "role": role, "user": request.user or caller.name})
