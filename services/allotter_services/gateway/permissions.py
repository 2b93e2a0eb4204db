"""Which commands a caller may send, and what is pinned in them first."""

from collections.abc import Awaitable, Callable, Iterable, Mapping
from typing import Any

from allotter.commands import Command, Explain, Release, Renew, Request
from allotter_services.gateway.problems import Refused
from allotter_services.gateway.tokens import Caller

# The fields of the profile of this name.
FindProfile = Callable[[str], Awaitable[Mapping[str, Any]]]

_DEFAULT_QUEUE = "default"
_NO_ROLE = "*"


async def permitted(caller: Caller, command: Command, find_profile: FindProfile) -> Command:
    """The command as it is to be sent. Whatever is not named here is for administrators, new commands included."""
    if caller.may == "admin" or isinstance(command, Explain):
        return command
    if caller.may == "submit" and isinstance(command, Request):  # a dry run is one too
        return await _within_scope(caller, command, find_profile)
    if caller.may == "submit" and isinstance(command, Release | Renew):
        if command.if_owner not in (None, caller.source):
            raise forbidden(caller, "may release and renew only what it submitted")
        return command.model_copy(update={"if_owner": caller.source})
    raise forbidden(caller, f"may not send {command.TYPE}")


def forbidden(caller: Caller, what: str) -> Refused:
    return Refused(403, "forbidden", f"the token of {caller.name!r} {what}")


async def _within_scope(caller: Caller, request: Request, find_profile: FindProfile) -> Request:
    """What is checked is also spelt out in the request, so a profile that changes meanwhile cannot supply another."""
    profile = await find_profile(request.profile) if request.profile and not (request.queue and request.role) else {}
    queue = request.queue or profile.get("queue") or _DEFAULT_QUEUE
    role = request.role or profile.get("role") or _NO_ROLE
    if not _covers(caller.queues, queue, "."):
        raise forbidden(caller, f"may not use the queue {queue!r}; it may use {', '.join(caller.queues)}")
    if role != _NO_ROLE and not _covers(caller.roles, role, "/"):
        raise forbidden(caller, f"may not use the role {role!r}; it may use {', '.join(caller.roles) or 'none'}")
    if request.user not in (None, caller.name) and not caller.any_user:
        raise forbidden(caller, f"may not submit for the user {request.user!r}")
    return request.model_copy(update={"queue": queue, "role": role, "user": request.user or caller.name})


def _covers(allowed: Iterable[str], path: str, separator: str) -> bool:
    return any(path == top or path.startswith(top + separator) for top in allowed)
